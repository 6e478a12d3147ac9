package exec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/index/topk"
	"github.com/varodb/varo/sql/index/vector"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// defaultEffort is the width of a search by <|k|> alone.
const defaultEffort = 40

// patience is how many rows the graph may propose for each one wanted, before
// the filter counts as narrow.
const patience = 32

var errNearestPlace = errors.New("<|k|> may stand once in a WHERE clause, alone or joined to the rest by AND")

// nearest is a compiled <|k|>. As a condition it holds for any row whose
// distance can be measured; nearestRows then keeps the k nearest of the rows
// that meet the whole WHERE clause.
type nearest struct {
	*syntax.Nearest
	field, query evalFunc
	column       string
	plainField   string // The field's name, if it is one of the row itself.
}

// nearestRun is the state of a nearest in one run of its statement.
type nearestRun struct {
	target value.Value // NONE until the query is evaluated.

	// For a named metric.
	metric      func(a, b []float64) float64
	point, room []float64

	// For the metric of an index.
	index  *index
	search vector.Search

	// distance is that of the row last measured; while pinned, of the current row.
	distance float64
	pinned   bool
	accepted int // How many rows have met the WHERE clause.
}

func (c *compiler) newNearest(e *syntax.Nearest) *nearest {
	n := &nearest{Nearest: e, field: c.expr(e.Left), query: c.expr(e.Right), column: columnName(e.Left)}
	if names, ok := analyze.FieldNames(e.Left); ok && len(names) == 1 {
		n.plainField = names[0]
	}
	if analyze.UsesRow(e.Right) {
		n.query = failing(errors.New("the right side of <|k|> may not depend on the row"))
	}
	return n
}

func (c *compiler) nearest(e *syntax.Nearest) evalFunc {
	return func(t *Tx) (value.Value, error) {
		run := t.scope.search
		if run == nil || run.nearest == nil || run.nearest.Nearest != e {
			return value.None, errNearestPlace
		}
		measured, err := t.measureRow(run)
		return value.Bool(measured), err
	}
}

// openNearest prepares to measure the rows of a table, which may be nil. It
// returns the index that gives the metric, unless the operator names one.
func (t *Tx) openNearest(run *searchRun, tb *table) (_ *index, err error) {
	n, state := run.nearest, &run.vectors
	if state.target.IsNone() {
		target, err := n.query(t)
		if err != nil {
			return nil, err
		}
		var ok bool
		if state.point, ok = target.AppendFloats(nil); !ok {
			return nil, fmt.Errorf("the right side of <|k|> must be an array of numbers, but is %s", target)
		}
		if n.Distance != nil {
			if state.metric, err = vector.Metric(*n.Distance); err != nil {
				return nil, err
			}
		}
		state.target = target
	}
	if n.Distance != nil {
		return nil, nil
	}
	ix := tb.vectorIndex(n.column)
	if ix == nil {
		return nil, fmt.Errorf("%s has no HNSW index; define one, or name a metric as in <|%d,EUCLIDEAN|>", syntax.Print(n.Left), n.K)
	}
	if ix != state.index {
		graph, err := t.hnsw(ix)
		if err != nil {
			return nil, err
		}
		if state.search, err = graph.Search(t.txn, state.target); err != nil {
			return nil, err
		}
		state.index = ix
		t.engine.backlogs.Saw(ix.Space, graph, state.search.Backlog())
	}
	return ix, nil
}

// measureRow finds the current row's distance, if it has a vector that fits.
func (t *Tx) measureRow(run *searchRun) (bool, error) {
	state := &run.vectors
	if state.pinned {
		return true, nil
	}
	if run.scanned == nil {
		tb, err := t.rowTable(run)
		if err == nil {
			_, err = t.openNearest(run, tb)
		}
		if err != nil {
			return false, err
		}
	}
	var ok bool
	if name := run.nearest.plainField; name != "" && state.metric != nil && t.row.this.Kind() == value.KindObject {
		state.room, ok = t.row.this.AppendFloatsOf(state.room[:0], name)
	} else if v, err := run.nearest.field(t); err != nil {
		return false, err
	} else if state.metric != nil {
		state.room, ok = v.AppendFloats(state.room[:0])
	} else {
		state.distance, ok = state.search.Distance(v)
		return ok, nil
	}
	if ok = ok && len(state.room) == len(state.point); ok {
		state.distance = state.metric(state.point, state.room)
	}
	return ok, nil
}

// nearestRecords passes on the records that the index proposes, until k of
// them have met the WHERE clause. If few do, and another index can find those
// that do, it passes on all of these instead.
func (t *Tx) nearestRecords(run *searchRun, s *scan, visit recordVisitor) error {
	n, state := run.nearest, &run.vectors
	if n.K == 0 {
		return nil
	}
	goal := state.accepted + n.K
	f := hitReader[float64]{t: t, table: s.table, size: n.K}
	f.tell = func(distance float64) { state.distance, state.pinned = distance, true }
	f.visit = func(records [][]byte) (bool, error) {
		more, err := visit(records)
		state.pinned = false
		return more && state.accepted < goal, err
	}
	effort := n.Effort
	if effort == 0 {
		effort = defaultEffort
	}
	var proposed [][]byte
	var other recordSource
	err := state.search.Nearest(n.K, effort, func(hit vector.Hit) (more bool, err error) {
		if len(proposed) == patience*n.K {
			if other, err = t.narrowSource(run, s); other != nil || err != nil {
				return false, err
			}
		}
		if len(proposed) <= patience*n.K {
			proposed = append(proposed, hit.Record)
		}
		return f.add(hit.Record, hit.Distance)
	})
	if err == nil {
		err = f.flush()
	}
	if err != nil || other == nil || f.stopped {
		return err
	}
	slices.SortFunc(proposed, bytes.Compare)
	return other(func(records [][]byte) (bool, error) {
		return visit(slices.DeleteFunc(slices.Clone(records), func(record []byte) bool {
			t.key = keys.AppendRecordKey(t.key[:0], value.Encoded(record).Get("id").Record().Key)
			_, seen := slices.BinarySearchFunc(proposed, t.key, bytes.Compare)
			return seen
		}))
	})
}

// recordSource passes on stored records.
type recordSource func(recordVisitor) error

// narrowSource returns the rows that other indexes give for the rest of the
// WHERE clause, or nil if that would take the whole table.
func (t *Tx) narrowSource(run *searchRun, s *scan) (recordSource, error) {
	other := &scan{query: s.query, table: s.table}
	if err := t.planScan(other); err != nil {
		return nil, err
	}
	if !other.access.ScansTable() {
		return func(visit recordVisitor) error { return other.plannedRecords(t, visit) }, nil
	}
	if other.route = (&searchRoute{anyOf: t.covering(run, s, s.cond)}); other.route.anyOf != nil {
		return func(visit recordVisitor) error { return t.matchingRecords(other, visit) }, nil
	}
	return nil, nil
}

// nearestRows passes on the rows that feed gives. If the query has <|k|> it
// passes on only the k nearest, in order; of equally near rows, the first given.
func (q *query) nearestRows(t *Tx, feed func(rowSink) error, sink rowSink) error {
	if q.search == nil || q.search.nearest == nil {
		return feed(sink)
	}
	type neighbour struct {
		row      value.Value
		distance float64
		arrival  int
	}
	best := topk.New(q.search.nearest.K, func(a, b neighbour) int {
		if order := vector.CompareDistances(a.distance, b.distance); order != 0 {
			return order
		}
		return a.arrival - b.arrival
	})
	state := &t.searchRun(q.search).vectors
	err := feed(func(row value.Value) (bool, error) {
		state.accepted++
		best.Offer(neighbour{row, state.distance, state.accepted})
		return true, nil
	})
	if err != nil {
		return err
	}
	defer func() { state.pinned = false }()
	for _, n := range best.Sorted() {
		state.distance, state.pinned = n.distance, true
		if more, err := t.offer(n.row, nil, sink); !more {
			return err
		}
	}
	return nil
}
