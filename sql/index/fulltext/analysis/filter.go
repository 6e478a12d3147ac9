package analysis

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/mozillazg/go-unidecode"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/varodb/varo/sql/syntax"
)

// maxMapperBytes is the size of the largest MAPPER file.
const maxMapperBytes = 256 << 20

// filter rewrites each term or, when rewrite is nil, cuts it into n-grams.
type filter struct {
	rewrite  func(string) string
	min, max int
	edge     bool // Only the n-grams that begin the term.
}

func newFilter(def syntax.AnalyzerFilter, allowPath func(string) (string, error)) (f filter, err error) {
	switch def.Name {
	case "ASCII":
		f.rewrite = toASCII
	case "LOWERCASE":
		f.rewrite = toLower
	case "UPPERCASE":
		f.rewrite = toUpper
	case "NGRAM", "EDGENGRAM":
		f = filter{min: max(def.Min, 1), max: def.Max, edge: def.Name == "EDGENGRAM"}
	case "SNOWBALL":
		f.rewrite, err = newStemmer(def.Arg)
	case "MAPPER":
		if f.rewrite, err = newMapper(def.Arg, allowPath); err != nil {
			err = fmt.Errorf("read the mapper file %q: %w", def.Arg, err)
		}
	default:
		err = fmt.Errorf("there is no filter %s", def.Name)
	}
	return f, err
}

// cut visits the n-grams of a token, and reports whether visit accepted them all.
func (f filter) cut(t Token, visit func(Token) bool) bool {
	for rest := t.Term; rest != "" && f.min <= f.max; t.Skip++ {
		end, chars := 0, 0
		for end < len(rest) && chars < f.max {
			_, size := utf8.DecodeRuneInString(rest[end:])
			end += size
			chars++
			if t.Term = rest[:end]; chars >= f.min && !visit(t) {
				return false
			}
		}
		if f.edge || chars < f.min {
			break
		}
		_, size := utf8.DecodeRuneInString(rest)
		rest = rest[size:]
	}
	return true
}

func isASCII(s string) bool {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			return false
		}
	}
	return true
}

func toASCII(term string) string {
	if isASCII(term) {
		return term
	}
	// A transliterated syllable ends in a space.
	return strings.TrimRight(unidecode.Unidecode(term), " ")
}

// toLower and toUpper use the full mappings, by which ß becomes SS.
func toLower(term string) string {
	if isASCII(term) {
		return strings.ToLower(term)
	}
	return cases.Lower(language.Und).String(term)
}

func toUpper(term string) string {
	if isASCII(term) {
		return strings.ToUpper(term)
	}
	return cases.Upper(language.Und).String(term)
}

// newMapper reads lines of a base form, a tab, and a form that stands for it.
func newMapper(path string, allowPath func(string) (string, error)) (func(string) string, error) {
	path, err := allowPath(path)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxMapperBytes {
		return nil, fmt.Errorf("it is not a regular file of at most %d MiB", maxMapperBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	bases := map[string]string{}
	lines := bufio.NewScanner(file)
	for n := 1; lines.Scan(); n++ {
		line := strings.TrimSpace(strings.TrimPrefix(lines.Text(), "\uFEFF"))
		if line == "" {
			continue
		}
		base, form, ok := strings.Cut(line, "\t")
		if !ok || strings.Contains(form, "\t") || !utf8.ValidString(line) {
			return nil, fmt.Errorf("line %d is not two terms in UTF-8 with a tab between them", n)
		}
		bases[strings.TrimSpace(form)] = strings.TrimSpace(base)
	}
	return func(term string) string {
		if base, ok := bases[term]; ok {
			return base
		}
		return term
	}, lines.Err()
}
