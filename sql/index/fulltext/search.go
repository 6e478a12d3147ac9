package fulltext

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/topk"
)

// Hit is a record that matches a query.
type Hit struct {
	Record []byte
	Score  float32
}

// byRank puts high scores first, and equal ones in the order of their records.
func byRank(a, b Hit) int {
	if order := cmp.Compare(b.Score, a.Score); order != 0 {
		return order
	}
	return bytes.Compare(a.Record, b.Record)
}

// Search is a query on the index as it was when the search began. Later writes
// of the same transaction do not show in it.
type Search struct {
	// Backlog is the weight of the entries that the search had to read.
	Backlog int

	*body
	query    *Query
	bm25     bm25
	rarities []float64 // By term.
	lists    [][]list  // By segment and term.
	recent   []Hit     // The matches in the backlog, in the order of their records.
	backlog  *backlogSummary
}

// Search begins a search.
func (ix Index) Search(tx kv.Txn, q *Query) (*Search, error) {
	b, err := openBody(tx, ix.Space)
	if err != nil {
		return nil, err
	}
	s := &Search{body: b, query: q}
	recent, err := s.readBacklog()
	if err != nil {
		return nil, err
	}
	if _, err := b.override(recent.records); err != nil {
		return nil, err
	}

	// Large segments come first, because they raise the bar for the rest soonest.
	slices.SortFunc(b.segments, func(x, y segment) int { return y.docs - x.docs })
	documents, withTerm := recent.documents, recent.withTerm
	lists := make([]list, len(b.segments)*len(q.terms))
	s.lists = make([][]list, len(b.segments))
	for i := range b.segments {
		seg := &b.segments[i]
		if err := b.loadDead(seg); err != nil {
			return nil, err
		}
		documents += seg.live()
		s.lists[i], lists = lists[:len(q.terms)], lists[len(q.terms):]
		for t, term := range q.terms {
			if s.lists[i][t], err = b.postings(seg, []byte(term)); err != nil {
				return nil, err
			}
			withTerm[t] += s.lists[i][t].live(seg.deadDocs)
		}
	}

	// The parameters are defined in single precision.
	s.bm25 = bm25{float64(float32(ix.K1)), float64(float32(ix.B)), float64(b.length+recent.length) / float64(documents)}
	s.rarities = make([]float64, len(q.terms))
	for t, n := range withTerm {
		s.rarities[t] = rarity(documents, n)
	}
	s.backlog = recent
	for _, m := range recent.matches {
		if q.satisfied(m.counts) {
			s.recent = append(s.recent, Hit{m.record, s.score(m.counts, m.length)})
		}
	}
	return s, nil
}

// backlogSummary is what the backlog adds to a search.
type backlogSummary struct {
	records   [][]byte
	documents int
	length    uint64
	withTerm  []int
	matches   []backlogMatch // Of any term.
}

type backlogMatch struct {
	record []byte
	counts []uint32
	length uint32
}

func (s *Search) readBacklog() (*backlogSummary, error) {
	q := s.query
	sum := &backlogSummary{withTerm: make([]int, len(q.terms))}
	counts := make([]uint32, len(q.terms))
	var initials [256]bool // Spares most terms a lookup.
	for _, term := range q.terms {
		initials[term[0]] = true
	}
	return sum, backlog.Scan(s.tx, s.space, func(record, entry []byte) (bool, error) {
		s.Backlog += backlog.Weight(entry)
		sum.records = append(sum.records, record)
		if len(entry) == 0 {
			return true, nil
		}
		d := decoder(entry)
		length := d.uint()
		sum.documents++
		sum.length += length
		clear(counts)
		for len(d) > 0 {
			term, count := d.sized(), d.uint()
			if !initials[term[0]] {
				continue
			}
			if t, wanted := q.places[string(term)]; wanted {
				counts[t] = uint32(count)
				sum.withTerm[t]++
			}
		}
		if slices.ContainsFunc(counts, isPositive) {
			sum.matches = append(sum.matches, backlogMatch{record, slices.Clone(counts), uint32(length)})
		}
		return true, nil
	})
}

// Score returns what the query's terms score in a document, even one that lacks
// some of them.
func (s *Search) Score(doc Document) float32 { return s.score(s.query.countsIn(doc), doc.length) }

// LookUp is Score and Query.Matches for a record's document in the index.
func (s *Search) LookUp(record []byte) (score float32, matches bool, err error) {
	if _, overridden := slices.BinarySearchFunc(s.backlog.records, record, bytes.Compare); overridden {
		i, found := slices.BinarySearchFunc(s.backlog.matches, record, func(m backlogMatch, record []byte) int {
			return bytes.Compare(m.record, record)
		})
		if !found {
			return 0, false, nil
		}
		m := s.backlog.matches[i]
		return s.score(m.counts, m.length), s.query.satisfied(m.counts), nil
	}
	location, err := s.tx.Get(s.locationKey(record))
	if location == nil {
		return 0, false, err
	}
	segment, doc, length := s.locate(location)
	counts := make([]uint32, len(s.query.terms))
	for t := range counts {
		l := &s.lists[segment][t]
		if i, found := sort.Find(l.size, func(i int) int { return doc - l.doc(i) }); found {
			counts[t], _ = l.at(i)
		}
	}
	return s.score(counts, length), s.query.satisfied(counts), nil
}

func (s *Search) score(counts []uint32, length uint32) float32 {
	sum := 0.0
	for _, t := range s.query.written {
		sum += s.bm25.term(s.rarities[t], counts[t], length)
	}
	return float32(sum)
}

// Ranked visits the hits by descending score, and those of equal score in the
// order of their records, until visit returns false. It looks for expect hits
// at first, and for more each time that visit wants more.
func (s *Search) Ranked(expect int, visit func(Hit) (bool, error)) error {
	for seen, want := 0, max(expect, 1); ; want *= 8 {
		best := topk.New(want, byRank)
		for _, hit := range s.recent {
			best.Offer(hit)
		}
		for i := range s.segments {
			if err := s.newScan(i).offerTo(best); err != nil {
				return err
			}
		}
		hits := best.Sorted()
		for _, hit := range hits[seen:] {
			if more, err := visit(hit); !more || err != nil {
				return err
			}
		}
		if seen = len(hits); seen < want {
			return nil
		}
	}
}
