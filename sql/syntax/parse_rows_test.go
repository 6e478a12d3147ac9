package syntax

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func TestParseBulkAgreesWithParse(t *testing.T) {
	agree := func(t interface{ Fatalf(string, ...any) }, text string) {
		want, wantErr := Parse(text)
		got, err := ParseBulk(text)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("%s: the error is %v, want %v", text, err, wantErr)
		}
		for i := range want {
			if insert, ok := want[i].(*Insert); ok {
				if rows, ok := constant(insert.Value); ok {
					insert.Value, got[i].(*Insert).Value = &Literal{Value: rows}, literalOf(got[i].(*Insert).Value)
				}
			}
			if Print(got[i]) != Print(want[i]) {
				t.Fatalf("%s parses as %s, want %s", text, Print(got[i]), Print(want[i]))
			}
		}
	}
	for _, text := range []string{
		"INSERT INTO t [{ b: 1, a: 2, b: 3, }, {},]", "insert relation into $t { in: a:1, out: b:[1, 'x'] }", "INSERT [{ a: 1 + 2 }]",
		"INSERT [{ a: 'x'.len(), b: [1][0], c: 1..2, d: {1, 2} }]", "INSERT IGNORE [{ id: t:1 }]", "INSERT [{ id: t:1 }] RETURN NONE",
		"INSERT INTO t [{ a: 1 }", "INSERT INTO t [{ a 1 }]", "INSERT INTO t [,]", "INSERT INTO t { a: 1 }; RETURN 2",
		"INSERT INTO t " + strings.Repeat("[", 2*MaxNesting),
	} {
		agree(t, text)
	}
	property.Check(t, func(t *rapid.T) {
		rows := value.Array(rapid.SliceOfN(valuetest.Object(), 0, 3).Draw(t, "rows"))
		agree(t, "INSERT INTO t "+Print(&Literal{Value: rows}))
	})
}

func literalOf(e Expr) Expr {
	v, _ := constant(e)
	return &Literal{Value: v}
}

// A reader that gives one byte at a time leaves skipData nothing to skip.
func TestSkippingDataSplitsTheSame(t *testing.T) {
	tokens := []string{"[", "]", "{", "}", "(", ")", ",", ",", ";", "\n", " ", "'", `"`, `\`, "`", "⟨", "⟩", "/", "*", "-", "#", "a", "1", "function", "IN"}
	property.Check(t, func(t *rapid.T) {
		text := "[1," + strings.Join(rapid.SliceOfN(rapid.SampledFrom(tokens), 0, 40).Draw(t, "tokens"), "")
		split := func(r io.Reader) (outcomes []string) {
			for piece, err := range SplitStatements(r) {
				outcomes = append(outcomes, fmt.Sprint(piece, err))
			}
			return outcomes
		}
		whole, slow := split(strings.NewReader(text)), split(iotest.OneByteReader(strings.NewReader(text)))
		if !slices.Equal(whole, slow) {
			t.Fatalf("got %v, want %v", whole, slow)
		}
	})
}
