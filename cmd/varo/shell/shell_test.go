package shell

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rivo/uniseg"
	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func TestEnterRunsOnlyFinishedInput(t *testing.T) {
	for input, want := range map[string][2]bool{ // Without and with --multi.
		"": {true, true}, `\d t`: {true, true}, "SELECT * FROM t": {true, false}, "SELECT * FROM t; -- why": {true, true},
		"SELECT *": {}, "SELECT * FROM t WHERE -- why": {}, "RETURN 'a;": {}, "RETURN { a: 1;": {}, "/* a;": {},
		"IF true THEN 1;": {}, "RETURN 1 +\n2 +": {}, "RETURN 'é' +": {},
		"SELECT * FORM t": {true, false}, "SELECT * FROM;": {true, true}, "RETURN 1 -- ;": {true, false}, "RETURN 1)": {true, false},
	} {
		if got := [2]bool{isFinished(input, false), isFinished(input, true)}; got != want {
			t.Errorf("%q: got %v, want %v", input, got, want)
		}
	}
}

func TestKeywordsAreSorted(t *testing.T) {
	if !slices.IsSorted(keywords) {
		t.Error("binary search needs them sorted")
	}
}

func TestDataNeverControlsTheTerminal(t *testing.T) {
	text := rapid.StringOf(rapid.RuneFrom([]rune("a '\"\\\x00\a\b\t\n\r\x1b\x7f\u009b\u202e\u2028界é")))
	property.Check(t, func(t *rapid.T) {
		name, content := text.Draw(t, "name"), text.Draw(t, "content")
		row := value.ObjectOf(value.Field{Name: name, Value: value.String(content)}, value.Field{Name: "id", Value: value.Record("t", value.String(content))})
		rows, width := value.Array([]value.Value{row, row}), rapid.IntRange(31, 100).Draw(t, "width")
		printed := map[Format]string{}
		for _, format := range []Format{Table, SurrealQL, JSON} {
			s := Shell{Format: format, width: func() int { return width }}
			if printed[format] = s.render(rows); strings.ContainsAny(printed[format], "\x00\a\b\t\r\x1b\x7f\u009b\u202e\u2028") {
				t.Fatalf("%s prints %q", format, printed[format])
			}
		}
		if back, err := syntax.ParseValue(printed[SurrealQL]); err != nil || !value.Identical(back, rows) {
			t.Fatalf("%s reads back as %v, %v", printed[SurrealQL], back, err)
		}
		var back []map[string]string
		if err := json.Unmarshal([]byte(printed[JSON]), &back); err != nil || back[0][name] != content {
			t.Fatalf("%s reads back as %q, %v", printed[JSON], back, err)
		}
		grid := strings.Split(printed[Table], "\n")[:6]
		for _, line := range grid {
			if got := uniseg.StringWidth(line); got > width || got != uniseg.StringWidth(grid[0]) {
				t.Fatalf("in %d columns:\n%s", width, printed[Table])
			}
		}
	})
}

func TestTablesSayWhatTheyLeaveOut(t *testing.T) {
	rows, err := syntax.ParseValue("[{ id: t:1, text: 'a rather long piece of text' }, { id: t:2, n: 1.5 }, { id: t:3 }]")
	if err != nil {
		t.Fatal(err)
	}
	for width, want := range map[int]string{
		30: `
┌─────┬─────┬────────────────┐
│ id  │ n   │ text           │
├─────┼─────┼────────────────┤
│ t:1 │     │ a rather long… │
│ t:2 │ 1.5 │                │
└─────┴─────┴────────────────┘
The first 2 of 3 rows; \rows 0 shows all.
Some values are cut to fit; \format surql shows them whole.`,
		20: `
─[ row 1 ]─
id   │ t:1
text │ a rather long piece of text
─[ row 2 ]─
id │ t:2
n  │ 1.5
The first 2 of 3 rows; \rows 0 shows all.`,
	} {
		s := Shell{Format: Table, maxRows: 2, width: func() int { return width }}
		if got := "\n" + s.render(rows); got != want {
			t.Errorf("in %d columns:%s\nwant:%s", width, got, want)
		}
	}
}

func TestHistoryKeepsNoSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "history")
	if err := os.WriteFile(path, []byte(strings.Repeat("\"old\"\n", 2*maxHistoryEntries)), 0o644); err != nil {
		t.Fatal(err)
	}
	h, err := openHistory(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{
		"DEFINE USER a ON ROOT PASSWORD 'x'", "define user a on root passhash 'x'", "DEFINE ACCESS a ON DB TYPE JWT ALGORITHM HS512 KEY 'x'",
		"CREATE user SET pass = 'x'", "LET $api_key = 'x'", "RETURN crypto::argon2::generate('x')", "RETURN 'eyJhbGciOiJIUzUxMiJ9.x'",
		"RETURN 'surreal-bearer-x'", "http::get('https://me:x@a.test')", "SELECT *\nFROM passenger",
	} {
		if _, err := h.Write(entry); err != nil {
			t.Fatal(err)
		}
	}
	info, statErr := h.file.Stat()
	kept, readErr := os.ReadFile(path)
	if err := errors.Join(statErr, readErr, h.file.Close()); err != nil {
		t.Fatal(err)
	}
	if want := strings.Repeat("\"old\"\n", maxHistoryEntries) + `"SELECT *\nFROM passenger"` + "\n"; string(kept) != want || info.Mode().Perm() != 0o600 {
		t.Errorf("the file has mode %v, and ends with %s", info.Mode(), kept[len(kept)-100:])
	}
}
