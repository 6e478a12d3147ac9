package syntax

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/value"
)

func mustParse(t testing.TB, text string) Expr {
	t.Helper()
	tree, err := ParseExpr(text)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

type example struct{ text, want string }

// examples reads a file that has a text on each line. The line after it, if it
// begins with =>, is what to expect; without one, the text itself is.
func examples(t testing.TB, name string) (all []example) {
	content, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(content)) {
		line = strings.ReplaceAll(strings.TrimSpace(line), "⏎", "\n")
		if want, ok := strings.CutPrefix(line, "=> "); ok {
			all[len(all)-1].want = want
		} else if line != "" && line[0] != '#' {
			all = append(all, example{line, line})
		}
	}
	return all
}

func TestCanonicalText(t *testing.T) {
	for _, example := range examples(t, "canonical.txt") {
		tree := mustParse(t, example.text)
		if got := Print(tree); got != example.want {
			t.Errorf("%s\n got %s\nwant %s", example.text, got, example.want)
		} else if !sameTree(tree, mustParse(t, got)) {
			t.Errorf("%s parses to another tree than %s", got, example.text)
		}
	}
}

func TestMistakes(t *testing.T) {
	for _, example := range examples(t, "mistakes.txt") {
		_, err := Parse(example.text)
		mistake, ok := errors.AsType[*Error](err)
		if !ok {
			t.Errorf("%s: got %v", example.text, err)
		} else if got := fmt.Sprintf("%d: %s", mistake.Column, mistake.Message); got != example.want {
			t.Errorf("%s\n got %s\nwant %s", example.text, got, example.want)
		}
	}
}

func TestErrorShowsThePlace(t *testing.T) {
	_, err := Parse("RETURN 1;\n\tSELECT 'é' FORM a;\nRETURN 2")
	want := "Parse error at line 2, column 13: expected FROM, found `FORM`\n  \tSELECT 'é' FORM a;\n  \t           ^"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
	_, err = Parse(strings.Repeat("1;", 5000) + "\xff" + strings.Repeat("1;", 5000))
	if err == nil || len(err.Error()) > 500 || !strings.Contains(err.Error(), "column 10001: the text is not valid UTF-8") {
		t.Errorf("got %v", err)
	}
}

func TestPrecedence(t *testing.T) {
	for text, grouped := range map[string]string{
		"a OR b AND c = d < e + f * g ** h ?? i": "a OR (b AND (c = (d < (e + (f * (g ** (h ?? i)))))))",
		"a - b - c":                              "(a - b) - c",
		"a ** b ** c":                            "(a ** b) ** c",
		"-a ** b":                                "(-a) ** b",
		"<int> a ?? b":                           "(<int> a) ?? b",
		"<array> a..b":                           "<array> (a..b)",
		"a + b..c.d":                             "a + (b..(c.d))",
		"-1.abs()":                               "(-1).abs()",
		"a = b @@ c":                             "(a = b) @@ c",
		"|| a + b":                               "|| (a + b)",
		"a.. AND b":                              "(a..) AND b",
	} {
		if !sameTree(mustParse(t, text), mustParse(t, grouped)) {
			t.Errorf("%s does not group as %s", text, grouped)
		}
	}
}

func TestBareNames(t *testing.T) {
	var tables []string
	Walk(mustParse(t, "SELECT a FROM b, [c], d.e, (UPDATE g SET f[h] = 1) WHERE i"), func(e Expr) bool {
		if table, ok := e.(*TableName); ok {
			tables = append(tables, table.Name)
		}
		return true
	})
	if got := strings.Join(tables, " "); got != "b c g" {
		t.Errorf("the tables are %s", got)
	}
}

func TestLimits(t *testing.T) {
	const many = 100_000
	for _, opener := range []string{
		"(", "[", "{", "{a:", "!", "<int>", "|| ", "RETURN ", "IF ", "a:[", "a[", "count(", "a.{b:", "->(a WHERE ",
		"SELECT * FROM ", "1+", "1..", "a OR ",
	} {
		if _, err := Parse(strings.Repeat(opener, many) + "1"); err == nil || !strings.Contains(err.Error(), "more than") {
			t.Errorf("%s…: got %v", opener, err)
		}
	}
	for _, text := range []string{
		"a" + strings.Repeat(".b", many),
		"$a" + strings.Repeat("()", many),
		"a" + strings.Repeat(".{b", many),
		"a" + strings.Repeat(".{1}(", many),
		"a" + strings.Repeat("->(b AS c", many),
		"<" + strings.Repeat("array<", many),
		"SELECT * FROM a ORDER BY a" + strings.Repeat(".b", many),
		strings.Repeat("(", 100) + "1" + strings.Repeat(strings.Repeat("+1", 100)+")", 100),
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), "more than") {
			t.Errorf("%.30s…: got %v", text, err)
		}
	}
	if _, err := Parse("DEFINE TABLE a" + strings.Repeat(" DROP", many)); err == nil || !strings.Contains(err.Error(), "too many clauses") {
		t.Errorf("got %v", err)
	}
	for _, text := range []string{
		strings.Repeat("[", value.MaxDepth) + strings.Repeat("]", value.MaxDepth),
		"a" + strings.Repeat(" OR a.b = 1", 4000),
		"UPDATE a SET a = 1" + strings.Repeat(", a.b = c.d + 1", 20_000),
		"IF a {1}" + strings.Repeat(" ELSE IF a {1}", 10_000),
	} {
		mustParse(t, Print(mustParse(t, text)))
	}
}

func TestParseValue(t *testing.T) {
	const text = "{ a: [1, -2.5f, 'b:1'], c: d:[1]..=[2], e: {1, 2} }"
	if v, err := ParseValue(text); err != nil || v.String() != text {
		t.Errorf("got %v, %v", v, err)
	}
	for _, text := range []string{"", "a", "$a", "1 + 1", "[count()]", "a:rand()", "1; 2", "CREATE a"} {
		if v, err := ParseValue(text); err == nil {
			t.Errorf("%s gives %v", text, v)
		}
	}
}

func TestParseJSON(t *testing.T) {
	for text, want := range map[string]string{
		`{"a": [1, 2.5e1, null, true], "b:1": "\ud83d\ude00\/"}`: `{ a: [1, 25f, NULL, true], "b:1": '😀/' }`,
		`["a:1", "a:['b:2']", "2020-01-02T03:04:05Z"]`:           `[a:1, a:['b:2'], d'2020-01-02T03:04:05Z']`,
		`"00000000-0000-0000-0000-000000000001"`:                 `u'00000000-0000-0000-0000-000000000001'`,
		`["http://a", "a: b", "a:b c", "a:b#c", "a:rand()"]`:     `['http://a', 'a: b', 'a:b c', 'a:b#c', 'a:rand()']`,
	} {
		if v, err := ParseJSON([]byte(text)); err != nil || v.String() != want {
			t.Errorf("%s: got %v, %v", text, v, err)
		}
	}
}

func TestParsePath(t *testing.T) {
	if path, err := ParsePath("select.b[*]"); err != nil || Print(path) != "`select`.b.*" {
		t.Errorf("got %v, %v", path, err)
	}
	if _, err := ParsePath("a + 1"); err == nil {
		t.Error("a sum parses as a path")
	}
}

func FuzzParse(f *testing.F) {
	for _, example := range append(examples(f, "canonical.txt"), examples(f, "mistakes.txt")...) {
		f.Add(example.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		statements, err := Parse(text)
		if err != nil || len(text) > 400 { // Near a limit, the parentheses that printing adds can pass it.
			return
		}
		for _, statement := range statements {
			printed := Print(statement)
			if again := Print(mustParse(t, printed)); again != printed {
				t.Fatalf("%s\nprints again as\n%s", printed, again)
			}
		}
		checkCached(t, newTreeCache(1<<20), text)
	})
}

func BenchmarkParse(b *testing.B) {
	for name, text := range map[string]string{
		"create": "CREATE room:17 SET name = $name, room_type = 1",
		"select": "SELECT a, b FROM room WHERE a > 1 AND b = 'x' ORDER BY a LIMIT 10",
		"insert": "INSERT INTO a [" + strings.Repeat("{ id: 12345, name: 'Some Name', tags: ['a', 'b'], score: 1.5, active: true },", 10_000) + "]",
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				mustParse(b, text)
			}
		})
	}
}
