package exec

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var errNotSingle = errors.New("ONLY needs a single result; add LIMIT 1 if any of several will do")

// selection is a compiled SELECT. Rows stream from the sources through the
// filter and SPLIT into one of three ends: groups, a sort, or the result.
type selection struct {
	query
	sources      []evalFunc
	projection   *projection
	split        []splitField
	grouping     *grouping
	ordering     *ordering
	start, limit evalFunc
	omit, fetch  placeList
	listed       bool // Its caller takes rows from Tx.listed, so they may spill.
	// sourceIsCount says that the one source gives only how many rows it has.
	sourceIsCount bool

	// lastSize is how many rows the latest run gave, so the next can make room.
	lastSize atomic.Int64
}

type splitField struct {
	read  evalFunc
	place place
}

func (c *compiler) selectStatement(e *syntax.Select) evalFunc {
	if e.Explain != nil {
		plain := *e
		plain.Explain = nil
		return c.explained(&plain, e.Explain.Full, planAsValue)
	}
	listed := c.listed == e && !e.Only
	if len(e.From) == 1 {
		defer func(outer syntax.Expr) { c.listed = outer }(c.listed)
		c.listed = e.From[0]
	}
	s := c.selection(e)
	s.listed = listed
	// A source that is written out and has no row can never give ONLY its one.
	if e.Only && len(e.From) == 1 {
		if source, ok := analyze.Folded(e.From[0]); ok && isDeadEnd(source) {
			return failing(errNotSingle)
		}
	}
	return c.overSources(e, s, func(t *Tx, sources []value.Value, source *spill.List) (value.Value, error) {
		return s.rows(t, sources, source, e.Only)
	})
}

// overSources compiles a statement that runs on the values of its FROM clause.
func (c *compiler) overSources(e *syntax.Select, s *selection, run func(*Tx, []value.Value, *spill.List) (value.Value, error)) evalFunc {
	return c.bounded(e.Timeout, e.Version, func(t *Tx) (result value.Value, err error) {
		outer, height := t.enterStatement(), len(t.stack)
		sources, err := t.push(s.sources)
		if source := t.takeListed(); err == nil {
			result, err = run(t, sources, source)
		}
		t.pop(height)
		t.leaveStatement(outer)
		return result, err
	})
}

func (c *compiler) selection(e *syntax.Select) *selection {
	s, enclosing := &selection{}, c.group
	c.group = nil
	s.start, s.limit = c.value(e.Start), c.value(e.Limit)
	s.omit, s.fetch = c.placeList(e.Omit, "OMIT"), c.placeList(e.Fetch, "FETCH")
	c.query(&s.query, e.Where, e.With)
	if e.Group != nil {
		s.grouping = c.grouping(e)
	} else {
		s.projection = c.projection(&e.Projection)
	}
	for _, column := range e.Projection.Columns {
		s.need.Add(column.Expr)
		s.need.All = s.need.All || column.Expr == nil
	}
	for _, path := range e.Split {
		path = analyze.SourcePath(&e.Projection, path)
		s.split = append(s.split, splitField{c.path(path), c.place(path.Parts)})
		s.need.Add(path)
	}
	if e.Group != nil {
		for _, key := range e.Group.Keys {
			s.need.Add(key)
		}
	}
	writes := analyze.MayWrite(e)
	if e.Order != nil {
		s.ordering = c.ordering(e, &s.need)
		if !writes {
			s.order = s.ordering.stored
		}
	}
	s.anyOrder = !writes && (s.grouping != nil && s.grouping.onlyCounts ||
		e.Order == nil && e.Limit == nil && e.Start == nil && e.Group == nil && !e.Only)
	if s.search != nil {
		c.rankSearch(s, e)
	}
	if e.Where == nil {
		s.firstRead = s.need.First()
	}
	c.group = enclosing
	if inner, ok := analyze.CountedSubquery(e); ok && s.grouping != nil && s.grouping.onlyCounts {
		s.sources, s.sourceIsCount = []evalFunc{c.rowCount(inner)}, true
	} else {
		s.sources = c.exprs(e.From)
	}
	return s
}

// window is the rows that START and LIMIT leave, by position.
type window struct{ from, to int }

// want is how many rows fill the window, or 0 if it has no end.
func (w window) want() int {
	if w.to == math.MaxInt {
		return 0
	}
	return w.to
}

func (s *selection) window(t *Tx) (w window, err error) {
	if w.from, err = t.count(s.start, "START", 0); err != nil {
		return w, err
	}
	limit, err := t.count(s.limit, "LIMIT", math.MaxInt)
	w.to = w.from + min(limit, math.MaxInt-w.from)
	return w, err
}

func (t *Tx) count(eval evalFunc, clause string, otherwise int) (int, error) {
	if eval == nil {
		return otherwise, nil
	}
	v, err := eval(t)
	if err != nil || v.IsNone() {
		return otherwise, err
	}
	if v.IsNumber() {
		if n, whole := v.AsInt(); whole && n >= 0 {
			return int(n), nil
		}
	}
	return 0, fmt.Errorf("%s needs a whole number that is not negative, but found %s", clause, v)
}

// selectRun is one run of a selection.
type selectRun struct {
	*selection
	t *Tx
	window
	sorter  *sorter // Nil while rows arrive in their final order.
	seen    int
	counts  bool        // Rows go to a tally, and not to the results.
	source  *spill.List // Stands in for the sources.
	results spill.List
}

func (s *selection) begin(t *Tx, source *spill.List) (run selectRun, err error) {
	run = selectRun{selection: s, t: t, source: source, results: t.work.List(s.listed)}
	if run.window, err = s.window(t); err == nil {
		s.query.start(t)
	}
	return run, err
}

// rows runs the selection over the values of its FROM clause, or over source.
func (s *selection) rows(t *Tx, sources []value.Value, source *spill.List, only bool) (value.Value, error) {
	run, err := s.begin(t, source)
	if err != nil {
		return value.None, err
	}
	if s.ordering != nil {
		run.sorter = s.ordering.sorter(t, run.want())
		run.sorter.sorted.Expect(int(s.lastSize.Load()))
	}
	if s.grouping != nil {
		err = run.group(sources)
	} else {
		err = run.feed(sources, run.take)
	}
	if source != nil {
		source.Claim().Close()
	}
	if err == nil && run.sorter != nil {
		err = run.drainSorter()
	}
	if err != nil {
		return value.None, err
	}
	if size := int64(run.results.Len()); size > 1 && size != s.lastSize.Load() {
		s.lastSize.Store(size)
	}
	return t.shaped(&run.results, only, run.finish())
}

// take is the end for rows that are not grouped.
func (r *selectRun) take(row value.Value) (more bool, err error) {
	if r.sorter != nil {
		return true, r.sorter.add(r.t, row, r.projection)
	}
	if r.seen++; r.seen > r.from && r.seen <= r.to {
		if row, err = r.projection.apply(r.t, row); err == nil {
			err = r.results.Add(row)
		}
	}
	return r.seen < r.to && err == nil, err
}

// expect makes room for a batch of rows, and for as many more as the last run had.
func (r *selectRun) expect(rows int) {
	if rows != 1 {
		r.results.Expect(rows, r.likelyRows())
	}
}

func (r *selectRun) likelyRows() int { return min(int(r.lastSize.Load()), r.to-r.from) }

func (r *selectRun) drainSorter() error {
	sorter := r.sorter
	r.sorter = nil
	r.results.Expect(0, r.likelyRows())
	if r.grouping != nil || r.ordering.projectsFirst {
		return sorter.each(r.takeProjected)
	}
	take := r.take
	return sorter.each(func(row value.Value) (bool, error) { return r.t.offer(row, nil, take) })
}

// takeProjected is take for rows that have their final columns.
func (r *selectRun) takeProjected(row value.Value) (more bool, err error) {
	if r.seen++; r.seen > r.from && r.seen <= r.to {
		err = r.results.Add(row)
	}
	return r.seen < r.to && err == nil, err
}
