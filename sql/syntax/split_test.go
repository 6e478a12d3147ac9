package syntax

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

func split(t *testing.T, text string) (pieces []Piece) {
	for piece, err := range SplitStatements(iotest.OneByteReader(strings.NewReader(text))) {
		if err != nil {
			t.Fatal(err)
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

func TestSplitKeepsStatementsWhole(t *testing.T) {
	statements := []string{
		`'a;\';' + ";" + ` + "`;` + ⟨;⟩", "{ 1; [2, { 3; }] }", "1 /* ; */ + -- ;\n2", "a = /;\\/'/", "RETURN /;/", "value / 2", "value/2",
		"function(1) { i--; return '}' /* } */ }", "IF a THEN 1; ELSE IF b THEN 2; END", "IF a { 1 }",
		"DEFINE EVENT IF NOT EXISTS a ON b THEN 1", "DEFINE EVENT a ON b WHEN IF c { 1 } THEN 2",
	}
	for _, example := range examples(t, "canonical.txt") {
		statements = append(statements, example.text, example.want)
	}
	pieces := split(t, strings.Join(statements, ";"))
	for i, want := range statements {
		if i >= len(pieces) || pieces[i].Text != want {
			t.Fatalf("%s is not piece %d of %v", want, i, pieces[min(i, len(pieces)-1)])
		}
	}
}

func TestSplitCountsLines(t *testing.T) {
	for text, want := range map[string][]Piece{
		"# a\n\n1;;\n/* b\n*/ 'c\n' ; 2 -- d": {{"1", 3}, {"'c\n'", 5}, {"2", 6}},
		"1; -- /* a":                          {{"1", 1}},
		"1;\n'a;":                             {{"1", 1}, {"'a;", 2}},
		"1;\n/* a;":                           {{"1", 1}, {"/* a;", 2}},
		"1;+":                                 {{"1", 1}, {"+", 1}},
		"1;-":                                 {{"1", 1}, {"-", 1}},
		"1;\x01;":                             {{"1", 1}, {"\x01", 1}},
	} {
		if got := split(t, text); !slices.Equal(got, want) {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestSplitYieldsNoPartOfAFailedRead(t *testing.T) {
	broken := errors.New("broken")
	var texts []string
	var last error
	for piece, err := range SplitStatements(io.MultiReader(strings.NewReader("1; DELETE a"), iotest.ErrReader(broken))) {
		texts, last = append(texts, piece.Text), err
	}
	if !slices.Equal(texts, []string{"1", ""}) || !errors.Is(last, broken) {
		t.Errorf("got %q, %v", texts, last)
	}
}
