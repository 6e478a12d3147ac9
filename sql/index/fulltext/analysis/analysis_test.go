package analysis

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/syntax"
)

type filters = []syntax.AnalyzerFilter

func anyPath(path string) (string, error) { return path, nil }

func terms(t *testing.T, def *syntax.DefineAnalyzer, text string) string {
	t.Helper()
	a, err := New(def, anyPath)
	if err != nil {
		t.Fatal(err)
	}
	var terms []string
	if err := a.Document(text, func(token Token) { terms = append(terms, token.Term) }); err != nil {
		t.Fatal(err)
	}
	return strings.Join(terms, "|")
}

func TestTokenizers(t *testing.T) {
	const text = " aB1 helloWORLDFoo x_y ..,a-b€c 12.5½ É漢字😀z"
	for tokenizers, want := range map[string]string{
		"":            " aB1 helloWORLDFoo x_y ..,a-b|c 12.5½ É漢字|z",
		"BLANK":       "aB1|helloWORLDFoo|x_y|..,a-b|c|12.5½|É漢字|z",
		"CAMEL":       "a|B1|hello|WORLDFoo|x_|y|..,|a-|b|c|12.5½|É漢字|z",
		"CLASS":       "aB|1|helloWORLDFoo|x|_|y|..,|a|-|b|c|12|.|5½|É漢字|z",
		"PUNCT":       " aB1 helloWORLDFoo x|_|y |.|.|,|a|-|b|c 12|.|5½ É漢字|z",
		"BLANK PUNCT": "aB1|helloWORLDFoo|x|_|y|.|.|,|a|-|b|c|12|.|5½|É漢字|z",
		"CLASS CAMEL": "a|B|1|hello|WORLDFoo|x|_|y|..,|a|-|b|c|12|.|5½|É漢字|z",
	} {
		if got := terms(t, &syntax.DefineAnalyzer{Tokenizers: strings.Fields(tokenizers)}, text); got != want {
			t.Errorf("%s gives %q, want %q", tokenizers, got, want)
		}
	}
}

func TestFilters(t *testing.T) {
	mapping := filepath.Join(t.TempDir(), "forms.txt")
	if err := os.WriteFile(mapping, []byte("\uFEFFswim\tswam\r\n\r\ndrive\tdrove\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		filters    filters
		text, want string
	}{
		{filters{{Name: "LOWERCASE"}}, "Ab éßİΣΑΣ", "ab|éßi̇σας"},
		{filters{{Name: "UPPERCASE"}}, "Ab éß", "AB|ÉSS"},
		{filters{{Name: "ASCII"}}, "éßİΣ 北京", "essIS|Bei Jing"},
		{filters{{Name: "NGRAM", Min: 2, Max: 3}}, "a éßcd", "éß|éßc|ßc|ßcd|cd"},
		{filters{{Name: "NGRAM", Min: 3, Max: 2}}, "abcd", ""},
		{filters{{Name: "EDGENGRAM", Min: 2, Max: 3}, {Name: "UPPERCASE"}}, "a ab abcd", "AB|AB|ABC"},
		{filters{{Name: "SNOWBALL", Arg: "ENGLISH"}}, "Running cats Running", "run|cat|run"},
		{filters{{Name: "SNOWBALL", Arg: "GERMAN"}}, "Sollen trinken", "soll|trink"},
		{filters{{Name: "SNOWBALL", Arg: "GREEK"}}, "άνθρωποι ανθρώπων", "ανθρωπ|ανθρωπ"},
		{filters{{Name: "LOWERCASE"}, {Name: "MAPPER", Arg: mapping}}, "He Drove and swam", "he|drive|and|swim"},
	} {
		if got := terms(t, &syntax.DefineAnalyzer{Tokenizers: []string{"BLANK"}, Filters: c.filters}, c.text); got != c.want {
			t.Errorf("%v gives %q, want %q", c.filters, got, c.want)
		}
	}
}

func TestMapperFilesAreChecked(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "forms.txt")
	if err := os.WriteFile(path, []byte("one term\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	mapper := func(path string) *syntax.DefineAnalyzer {
		return &syntax.DefineAnalyzer{Filters: filters{{Name: "MAPPER", Arg: path}}}
	}
	refused := errors.New("refused")
	if _, err := New(mapper(path), func(string) (string, error) { return "", refused }); !errors.Is(err, refused) {
		t.Errorf("a path that is not allowed gives %v", err)
	}
	for _, bad := range []string{path, dir, filepath.Join(dir, "missing")} {
		if _, err := New(mapper(bad), anyPath); err == nil {
			t.Errorf("%s is accepted", bad)
		}
	}
}

func TestEndlessGramsAreRefused(t *testing.T) {
	a, err := New(&syntax.DefineAnalyzer{Filters: filters{{Name: "NGRAM", Min: 1, Max: 60000}}}, anyPath)
	if err != nil {
		t.Fatal(err)
	}
	if err := a.Document(strings.Repeat("a", 1<<20), func(Token) {}); !errors.Is(err, ErrTooManyTokens) {
		t.Errorf("got %v", err)
	}
}
