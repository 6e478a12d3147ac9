package exec

import (
	"math"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// rowCount compiles the number of rows that a SELECT gives.
func (c *compiler) rowCount(e *syntax.Select) evalFunc {
	s := c.selection(e)
	s.anyOrder = true
	return c.overSources(e, s, func(t *Tx, sources []value.Value, source *spill.List) (value.Value, error) {
		run, err := s.begin(t, source)
		if err != nil {
			return value.None, err
		}
		count, err := run.count(sources, run.to)
		return value.Int(int64(max(count-run.from, 0))), err
	})
}

// countGroup is group for count() GROUP ALL.
func (r *selectRun) countGroup(sources []value.Value) (err error) {
	var count int
	if r.sourceIsCount {
		count = int(sources[0].Int())
	} else if count, err = r.count(sources, math.MaxInt); err != nil {
		return err
	}
	_, err = r.takeGroup(groupValues{results: slices.Repeat([]value.Value{value.Int(int64(count))}, len(r.grouping.funcs))})
	return err
}

// count counts up to atMost matching rows, from keys alone where that can be done.
func (r *selectRun) count(sources []value.Value, atMost int) (count int, err error) {
	t := r.t
	r.counts = true
	tally := func(value.Value) (bool, error) {
		count++
		return count < atMost, nil
	}
	tb, ids, err := t.onlyTable(sources)
	switch {
	case err != nil || atMost == 0:
		return 0, err
	case tb == nil || ids != nil || r.search != nil || len(r.split) > 0:
		err = r.feed(sources, tally)
		return count, err
	}
	var s scan
	if err := t.openScan(&s, &r.query, tb, nil, window{to: atMost}.want()); err != nil {
		return 0, err
	}
	if s.filter == nil && (!t.restricted(auth.View) || tb.permissions.selecting.full) {
		return s.access.Count(t.txn, atMost)
	}
	err = s.rows(t, tally)
	return count, err
}
