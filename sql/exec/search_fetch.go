package exec

import (
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/fulltext"
	"github.com/varodb/varo/sql/keys"
)

// maxFetch is the most records that a search asks the store for at once.
const maxFetch = 256

// hitReader reads the records that an index proposes, in batches. It passes them
// on one by one, each after it has told what the index knows of it.
type hitReader[Hit any] struct {
	t     *Tx
	table *table
	size  int
	tell  func(Hit)
	visit recordVisitor

	hits    []Hit
	queued  kv.Lookups
	stopped bool
}

func (f *hitReader[Hit]) add(record []byte, hit Hit) (more bool, err error) {
	f.queued.Add(func(dst []byte) []byte { return append(keys.AppendRecords(dst, f.table.Space), record...) })
	if f.hits = append(f.hits, hit); len(f.hits) >= min(f.size, maxFetch) {
		err = f.flush()
	}
	return !f.stopped && err == nil, err
}

func (f *hitReader[Hit]) flush() error {
	if len(f.hits) == 0 {
		return nil
	}
	records, err := f.queued.Read(f.t.txn)
	hits := f.hits
	f.hits = f.hits[:0]
	for i := 0; i < len(hits) && err == nil && !f.stopped; i++ {
		if records[i] == nil { // The statement itself has deleted it.
			continue
		}
		f.tell(hits[i])
		var more bool
		more, err = f.visit(records[i : i+1])
		f.stopped = !more
	}
	if err != nil {
		return err
	}
	return f.t.interrupted()
}

func (t *Tx) rankedRecords(s *scan, visit recordVisitor) error {
	search := s.route.ranked
	results, err := t.results(search)
	if err != nil {
		return err
	}
	f := hitReader[fulltext.Hit]{t: t, table: s.table, size: s.want, visit: visit, tell: func(hit fulltext.Hit) { search.hit = hit }}
	if err := results.Ranked(s.want, func(hit fulltext.Hit) (bool, error) { return f.add(hit.Record, hit) }); err != nil {
		return err
	}
	return f.flush()
}

// matchingRecords passes on the hits of any of the route's searches, in the
// order of their ids.
func (t *Tx) matchingRecords(s *scan, visit recordVisitor) error {
	searches := s.route.anyOf
	all := make([]*fulltext.Search, len(searches))
	for i, search := range searches {
		var err error
		if all[i], err = t.results(search); err != nil {
			return err
		}
	}
	type sourced struct {
		fulltext.Hit
		source int
	}
	f := hitReader[sourced]{t: t, table: s.table, size: maxFetch, visit: visit, tell: func(h sourced) { searches[h.source].hit = h.Hit }}
	if s.want > 0 && s.search.nearest == nil {
		f.size = s.want
	}
	err := fulltext.Union(all, func(hit fulltext.Hit, source int) (bool, error) { return f.add(hit.Record, sourced{hit, source}) })
	if err != nil {
		return err
	}
	return f.flush()
}
