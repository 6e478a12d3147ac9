package analysis

import (
	"fmt"
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/danish"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/finnish"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/hungarian"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/norwegian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/romanian"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/blevesearch/snowballstem/tamil"
	"github.com/blevesearch/snowballstem/turkish"

	"github.com/varodb/varo/sql/index/fulltext/analysis/greek"
)

var stemmers = map[string]func(*snowballstem.Env) bool{
	"ARABIC":     arabic.Stem,
	"DANISH":     danish.Stem,
	"DUTCH":      dutch.Stem,
	"ENGLISH":    english.Stem,
	"FINNISH":    finnish.Stem,
	"FRENCH":     french.Stem,
	"GERMAN":     german.Stem,
	"GREEK":      greek.Stem,
	"HUNGARIAN":  hungarian.Stem,
	"ITALIAN":    italian.Stem,
	"NORWEGIAN":  norwegian.Stem,
	"PORTUGUESE": portuguese.Stem,
	"ROMANIAN":   romanian.Stem,
	"RUSSIAN":    russian.Stem,
	"SPANISH":    spanish.Stem,
	"SWEDISH":    swedish.Stem,
	"TAMIL":      tamil.Stem,
	"TURKISH":    turkish.Stem,
}

// maxStemmedBytes is the length beyond which a term is no word, and is left
// unstemmed: the stemmers copy the whole term for each letter they change.
const maxStemmedBytes = 256

// newStemmer returns a function that lowers the case of a term and stems it.
func newStemmer(language string) (func(string) string, error) {
	stem := stemmers[strings.ToUpper(language)]
	if stem == nil {
		return nil, fmt.Errorf("there is no stemmer for the language %s", language)
	}
	// Most of a text is a few thousand words, so a small table spares most runs.
	type stemmed struct{ term, stem string }
	recent, seed := make([]atomic.Pointer[stemmed], 1<<13), maphash.MakeSeed()
	return func(term string) string {
		if len(term) > maxStemmedBytes {
			return toLower(term)
		}
		slot := &recent[maphash.String(seed, term)%uint64(len(recent))]
		if s := slot.Load(); s != nil && s.term == term {
			return s.stem
		}
		term = strings.Clone(term) // The table must not keep the whole text alive.
		env := snowballstem.NewEnv(toLower(term))
		stem(env)
		slot.Store(&stemmed{term, env.Current()})
		return env.Current()
	}, nil
}
