// Package fulltext is an inverted index that ranks by BM25. It lives in the
// store, so it is exact in every snapshot, statistics included.
//
// Writers put a record's terms in the backlog (see package backlog). Steps turn
// the backlog into immutable segments, and merge small segments into larger
// ones. A segment numbers its documents in the order of their record keys.
//
//	'h'                   → the manifest: statistics and the list of segments
//	'l' record key        → the record's segment, number and length
//	's' segment 'k' chunk → the record keys of 32 documents
//	's' segment 't' page  → the terms whose hash selects this page, with postings
//	's' segment 'p' list  → one list of postings that is too long for its page
//	's' segment 'x'       → a bit for each document that has been replaced
package fulltext

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/fulltext/analysis"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Index names an index and holds its BM25 parameters. Records are given to it,
// and returned, as encoded record keys.
type Index struct {
	Space keys.Space
	K1, B float64
}

// Put indexes a record's document in place of any it had, and returns the
// weight added to the backlog. A document without terms still counts in the
// statistics.
func (ix Index) Put(tx kv.Txn, record []byte, doc Document) (int, error) {
	return backlog.Put(tx, ix.Space, record, doc.encode())
}

// Delete removes a record, and returns the weight added to the backlog.
func (ix Index) Delete(tx kv.Txn, record []byte) (int, error) {
	return backlog.Put(tx, ix.Space, record, nil)
}

// Texts returns the searchable texts of a value: its strings, numbers and
// bools, at any depth and in order.
func Texts(v value.Value) []string { return appendTexts(nil, v) }

func appendTexts(texts []string, v value.Value) []string {
	switch {
	case v.Kind() == value.KindString || v.Kind() == value.KindBool || v.IsNumber():
		texts = append(texts, v.RawString())
	case v.IsList():
		for _, item := range v.Items() {
			texts = appendTexts(texts, item)
		}
	case v.Kind() == value.KindObject:
		for _, field := range v.Fields() {
			texts = appendTexts(texts, field.Value)
		}
	}
	return texts
}

// Document is what the index knows of a record's texts.
type Document struct {
	counts map[string]uint32
	length uint32
}

// NewDocument analyses the texts of one record.
func NewDocument(a *analysis.Analyzer, texts []string) (Document, error) {
	size := 0
	for _, text := range texts {
		size += len(text)
	}
	doc := Document{counts: make(map[string]uint32, min(size/6, 1024))}
	for _, text := range texts {
		err := a.Document(text, func(t analysis.Token) {
			doc.counts[t.Term]++
			doc.length++
		})
		if err != nil {
			return Document{}, err
		}
		if doc.length > analysis.MaxTokens {
			return Document{}, analysis.ErrTooManyTokens
		}
	}
	return doc, nil
}

// encode returns a backlog entry: the length, then each term and its count.
func (d Document) encode() []byte {
	size := binary.MaxVarintLen32
	for term := range d.counts {
		size += len(term) + 2
	}
	entry := binary.AppendUvarint(make([]byte, 0, size), uint64(d.length))
	for term, count := range d.counts {
		entry = binary.AppendUvarint(appendSized(entry, term), uint64(count))
	}
	return entry
}

func appendSized[T string | []byte](dst []byte, content T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(content))), content...)
}

// decoder reads what this package wrote.
type decoder []byte

func (d *decoder) uint() uint64 {
	if b := (*d)[0]; b < 0x80 {
		*d = (*d)[1:]
		return uint64(b)
	}
	n, size := binary.Uvarint(*d)
	*d = (*d)[size:]
	return n
}

func (d *decoder) take(n int) []byte {
	content := (*d)[:n]
	*d = (*d)[n:]
	return content
}

func (d *decoder) sized() []byte { return d.take(int(d.uint())) }

// MaxQueryTerms is the most terms that a query may have.
const MaxQueryTerms = 1024

// ErrTooManyTerms refuses a query of more than MaxQueryTerms terms.
var ErrTooManyTerms = fmt.Errorf("the full-text query has more than %d terms", MaxQueryTerms)

// Query is the terms to look for.
type Query struct {
	terms   []string // Distinct.
	places  map[string]int
	written []int // The place of each term as written; a repeated one scores again.
	anyTerm bool
}

// NewQuery analyses a query that needs all of its terms, or any one of them.
func NewQuery(a *analysis.Analyzer, text string, anyTerm bool) (*Query, error) {
	q := &Query{anyTerm: anyTerm, places: map[string]int{}}
	err := a.Query(text, func(t analysis.Token) {
		place, known := q.places[t.Term]
		if !known {
			place = len(q.terms)
			q.places[t.Term] = place
			q.terms = append(q.terms, t.Term)
		}
		q.written = append(q.written, place)
	})
	if len(q.written) > MaxQueryTerms {
		return nil, ErrTooManyTerms
	}
	return q, err
}

// Matches reports whether a document satisfies the query.
func (q *Query) Matches(doc Document) bool { return q.satisfied(q.countsIn(doc)) }

func (q *Query) countsIn(doc Document) []uint32 {
	counts := make([]uint32, len(q.terms))
	for i, term := range q.terms {
		counts[i] = doc.counts[term]
	}
	return counts
}

func (q *Query) satisfied(counts []uint32) bool {
	if q.anyTerm {
		return slices.ContainsFunc(counts, isPositive)
	}
	return len(counts) > 0 && !slices.Contains(counts, 0)
}

func isPositive(count uint32) bool { return count > 0 }

// bm25 scores with the statistics of one snapshot. It is SurrealDB's variant:
// a term's frequency is damped by its logarithm, and its rarity is never below 0.
type bm25 struct {
	k1, b, meanLength float64
}

func rarity(documents, withTerm int) float64 {
	return max(0, math.Log((float64(documents-withTerm)+0.5)/(float64(withTerm)+0.5)))
}

var dampedCounts = func() (table [256]float64) {
	for n := range table {
		table[n] = dampSlowly(uint32(n))
	}
	return table
}()

func damp(count uint32) float64 {
	if count < uint32(len(dampedCounts)) {
		return dampedCounts[count]
	}
	return dampSlowly(count)
}

//go:noinline
func dampSlowly(count uint32) float64 { return 1 + math.Log(float64(count)) }

// term returns what one term adds to a document's score.
func (s *bm25) term(rarity float64, count, length uint32) float64 {
	if count == 0 || rarity == 0 {
		return 0
	}
	damped := damp(count)
	// The conversions forbid fused operations, which round differently.
	norm := 1 - s.b + float64(s.b/s.meanLength*float64(length))
	return rarity * (s.k1 + 1) * damped / (damped + float64(s.k1*norm))
}

// monotonic reports whether a score rises with the count and falls with the
// length, without which no block of postings can be skipped.
func (s *bm25) monotonic() bool { return s.k1 >= 0 && s.b >= 0 && s.b <= 1 }
