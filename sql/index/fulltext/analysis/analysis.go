// Package analysis turns text into the terms that a full-text index holds and
// a query looks for, as DEFINE ANALYZER describes.
package analysis

import (
	"fmt"

	"github.com/varodb/varo/sql/syntax"
)

// MaxTokens is the most tokens that one value may give.
const MaxTokens = 1 << 22

// ErrTooManyTokens refuses a value that gives more than MaxTokens tokens.
var ErrTooManyTokens = fmt.Errorf("the text gives more than %d tokens", MaxTokens)

// Token is a term and its place in the text, counted in characters.
type Token struct {
	Term string
	// Start and End bound the word that the term comes from.
	Start, End int
	// Skip is how far into the word an n-gram begins.
	Skip int
}

// Analyzer is a compiled definition. It is safe for concurrent use. It leaves
// the definition's FUNCTION to the caller, who applies it to the text first.
type Analyzer struct {
	tokenizer tokenizer
	filters   []filter
}

// New compiles a definition. allowPath resolves the path of a MAPPER file, or
// refuses it.
func New(def *syntax.DefineAnalyzer, allowPath func(string) (string, error)) (*Analyzer, error) {
	t, err := newTokenizer(def.Tokenizers)
	if err != nil {
		return nil, err
	}
	a := &Analyzer{tokenizer: t, filters: make([]filter, len(def.Filters))}
	for i, f := range def.Filters {
		if a.filters[i], err = newFilter(f, allowPath); err != nil {
			return nil, err
		}
	}
	return a, nil
}

// Document visits the tokens of a text that is to be searched.
func (a *Analyzer) Document(text string, visit func(Token)) error {
	return (&pass{filters: a.filters, grams: true, visit: visit}).run(a.tokenizer, text)
}

// Query visits the tokens of a query. Its words are not cut into n-grams: each
// is looked for whole among the n-grams of the documents.
func (a *Analyzer) Query(text string, visit func(Token)) error {
	return (&pass{filters: a.filters, visit: visit}).run(a.tokenizer, text)
}

// pass carries the words of one text through the filters.
type pass struct {
	filters []filter
	grams   bool
	visit   func(Token)
	tokens  int
	bytes   int
}

// maxGramBytes bounds the text of all n-grams of a value, which could otherwise
// grow with the cube of a word's length.
const maxGramBytes = 64 * MaxTokens

func (p *pass) run(t tokenizer, text string) error {
	if !t.split(text, func(word Token) bool { return p.filter(word, p.filters) }) {
		return ErrTooManyTokens
	}
	return nil
}

// filter reports whether the pass is still inside its limits.
func (p *pass) filter(t Token, filters []filter) bool {
	for i, f := range filters {
		if f.rewrite != nil {
			if t.Term = f.rewrite(t.Term); t.Term == "" {
				return true
			}
		} else if p.grams {
			return f.cut(t, func(gram Token) bool {
				p.bytes += len(gram.Term)
				return p.bytes <= maxGramBytes && p.filter(gram, filters[i+1:])
			})
		}
	}
	if p.tokens++; p.tokens > MaxTokens {
		return false
	}
	p.visit(t)
	return true
}
