package exec

import (
	"errors"
	"fmt"
	"strings"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/index/topk"
	"github.com/varodb/varo/sql/index/vector"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// defaultEffort is the width of a search by <|k|> alone.
const defaultEffort = 40

var errNearestPlace = errors.New("<|k|> may stand once in a WHERE clause, alone or joined to the rest by AND")

// nearest is a compiled <|k|>. As a condition it holds for any row whose
// distance can be measured; nearestRows then keeps the k nearest of the rows
// that meet the whole WHERE clause.
type nearest struct {
	*syntax.Nearest
	field, query evalFunc
	column       string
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
	if usesRow(e.Right) {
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
		if state.point, ok = appendFloats(nil, target); !ok {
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

// appendFloats reports false unless v is an array of numbers.
func appendFloats(floats []float64, v value.Value) ([]float64, bool) {
	if v.Kind() != value.KindArray {
		return floats, false
	}
	for _, item := range v.Items() {
		if !item.IsNumber() {
			return floats, false
		}
		floats = append(floats, item.AsFloat())
	}
	return floats, true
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
	v, err := run.nearest.field(t)
	if err != nil {
		return false, err
	}
	var ok bool
	if state.metric == nil {
		state.distance, ok = state.search.Distance(v)
		return ok, nil
	}
	if state.room, ok = appendFloats(state.room[:0], v); !ok || len(state.room) != len(state.point) {
		return false, nil
	}
	state.distance = state.metric(state.point, state.room)
	return true, nil
}

// nearestRecords passes on the records that the index proposes, until k of
// them have met the WHERE clause.
func (t *Tx) nearestRecords(run *searchRun, s *scan, visit recordVisitor) error {
	n, state := run.nearest, &run.vectors
	goal := state.accepted + n.K
	f := fetcher[float64]{t: t, table: s.table, size: n.K}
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
	if err := state.search.Nearest(n.K, effort, func(hit vector.Hit) (bool, error) { return f.add(hit.Record, hit.Distance) }); err != nil {
		return err
	}
	return f.flush()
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

func (e *builtinEnv) NearestDistance() (value.Value, error) {
	t, run := e.tx(), e.scope.search
	if run == nil || run.nearest == nil {
		return value.None, errors.New("vector::distance::knn() needs <|k|> in the WHERE clause")
	}
	if measured, err := t.measureRow(run); !measured {
		return value.None, err
	}
	// Between whole numbers, these two metrics give whole numbers.
	if d := run.nearest.Distance; d != nil && (d.Name == "MANHATTAN" || d.Name == "HAMMING") {
		v, err := run.nearest.field(t)
		if err != nil {
			return value.None, err
		}
		return builtin.Lookup("vector::distance::"+strings.ToLower(d.Name)).Call(e, []value.Value{v, run.vectors.target})
	}
	return value.Float(run.vectors.distance), nil
}
