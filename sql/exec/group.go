package exec

import (
	"bytes"
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// grouping is a compiled GROUP BY, for a SELECT or a view. Each source row gives
// the keys and one argument for each aggregate; the projection then makes a row
// from a group's keys and results, which it finds in t.scope.group.
type grouping struct {
	keys       []evalFunc
	keyTexts   []string
	funcs      []*aggregate.Func
	args       []evalFunc
	projection *projection
	gathers    bool  // Some aggregate keeps all its values.
	onlyCounts bool  // It is count() GROUP ALL, which needs no rows.
	err        error // Why the columns cannot be grouped.
}

// groupValues are the keys and aggregate results of one group.
type groupValues struct{ keys, results []value.Value }

func (c *compiler) grouping(e *syntax.Select) *grouping {
	g := &grouping{onlyCounts: len(e.Group.Keys) == 0}
	for _, key := range e.Group.Keys {
		source := sourceExpr(&e.Projection, key)
		g.keys, g.keyTexts = append(g.keys, c.value(source)), append(g.keyTexts, syntax.Print(source))
	}
	for _, column := range e.Projection.Columns {
		if column.Expr == nil {
			return ungroupable("* cannot be selected with GROUP")
		}
		if mentionsGroupRow(column.Expr) {
			return ungroupable("$this and $parent have no single row to refer to in a column of a GROUP")
		}
	}
	g.projection = c.projectionWith(&e.Projection, func(column syntax.Expr) evalFunc {
		c.group = g
		defer func() { c.group = nil }()
		if _, isKey := g.keyOf(column); !isKey && !hasAggregate(column) && usesRow(column) {
			return c.aggregated(aggregate.Collect, column)
		}
		return c.value(column)
	})
	return g
}

func ungroupable(reason string) *grouping {
	return &grouping{projection: &projection{}, err: errors.New(reason)}
}

func mentionsGroupRow(column syntax.Expr) (found bool) {
	syntax.Walk(column, func(node syntax.Expr) bool {
		if inner, ok := node.(*syntax.Select); ok {
			found = found || mentions(inner, "parent")
			return false
		}
		found = found || isThis(node)
		return true
	})
	return found
}

func (g *grouping) keyOf(e syntax.Expr) (int, bool) {
	if len(g.keyTexts) == 0 {
		return 0, false
	}
	at := slices.Index(g.keyTexts, syntax.Print(e))
	return at, at >= 0
}

func hasAggregate(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		found = found || ok && aggregate.Lookup(call.Name) != nil
		_, isSubquery := node.(*syntax.Select)
		return !isSubquery
	})
	return found
}

// groupedExpr compiles a part of a grouped column that a key or an aggregate
// answers. It returns nil for any other, which then compiles as usual.
func (c *compiler) groupedExpr(e syntax.Expr) evalFunc {
	if at, ok := c.group.keyOf(e); ok {
		return func(t *Tx) (value.Value, error) { return t.scope.group.keys[at], nil }
	}
	switch e := e.(type) {
	case *syntax.Path:
		if e.Start == nil {
			return c.aggregated(aggregate.Collect, e)
		}
	case *syntax.Call:
		f := aggregate.Lookup(e.Name)
		switch {
		case f == nil:
		case len(e.Args) == 0 && e.Name == "count":
			return c.aggregated(f, nil)
		case len(e.Args) == 0:
		case isCollecting(e.Args[0]):
			// As in array::distinct(array::group(name)): an ordinary call on the gathered array.
		case len(e.Args) == 1:
			return c.aggregated(f, e.Args[0])
		default:
			return c.callWith(e.Name, append([]evalFunc{c.aggregated(aggregate.Collect, e.Args[0])}, c.exprs(e.Args[1:])...))
		}
	}
	return nil
}

func isCollecting(e syntax.Expr) bool {
	return anyNode(e, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		return ok && call.Name == "array::group"
	})
}

// aggregated adds an aggregate of arg, or of true when arg is nil.
func (c *compiler) aggregated(f *aggregate.Func, arg syntax.Expr) evalFunc {
	g, eval := c.group, constant(value.Bool(true))
	if arg != nil {
		eval, g.onlyCounts = c.ungrouped(arg), false
	}
	at := len(g.funcs)
	g.gathers = g.gathers || f.Gathers
	g.funcs, g.args = append(g.funcs, f), append(g.args, eval)
	return func(t *Tx) (value.Value, error) { return t.scope.group.results[at], nil }
}

// ungrouped compiles an expression on single rows.
func (c *compiler) ungrouped(e syntax.Expr) evalFunc {
	defer func(group *grouping) { c.group = group }(c.group)
	c.group = nil
	return c.value(e)
}

// row makes the row of a group.
func (g *grouping) row(t *Tx, group groupValues) (value.Value, error) {
	outer := t.scope.group
	t.scope.group = &group
	row, err := t.on(value.None, g.projection.build)
	t.scope.group = outer
	return row, err
}

type openGroup struct {
	keys         []value.Value
	accumulators []aggregate.Accumulator
	bytes        int64
}

// groupBytes is about what a group takes, and again for each of its aggregates.
const groupBytes = 128

func (g *grouping) open(t *Tx, keys []value.Value) *openGroup {
	group := &openGroup{slices.Clone(keys), make([]aggregate.Accumulator, len(g.funcs)), groupBytes * int64(1+len(g.funcs))}
	for _, key := range keys {
		group.bytes += 2 * (value.Size + t.work.Footprint(key))
	}
	for i, f := range g.funcs {
		group.accumulators[i] = f.New()
	}
	return group
}

func (o *openGroup) close() (group groupValues, err error) {
	group = groupValues{o.keys, make([]value.Value, len(o.accumulators))}
	for i, accumulator := range o.accumulators {
		if group.results[i], err = accumulator.Result(); err != nil {
			break
		}
	}
	return group, err
}

// groupTable gathers rows into groups. Once it is full, it sets aside the rows
// that would make it grow, and deals with them one group at a time at the end.
// Each group still gets its rows in the order in which they came.
type groupTable struct {
	*grouping
	t      *Tx
	groups map[string]*openGroup
	room   spill.Room
	bytes  int64
	full   bool
	// A tuple is a row's encoded key, its keys, and its arguments.
	tuple []value.Value
	key   []byte
	aside spill.Sorter
}

// group is the end for grouped rows. Groups come out in the order of their keys.
func (r *selectRun) group(sources []value.Value) error {
	g, t := r.grouping, r.t
	if g.err != nil {
		return g.err
	}
	// A table that the caller may not select from gives no group at all.
	if tb, _, err := t.onlyTable(sources); err != nil || tb != nil && t.restricted(auth.View) && tb.permissions.selecting.none() {
		return err
	}
	if g.onlyCounts {
		return r.countGroup(sources)
	}
	width := 1 + len(g.keys) + len(g.args)
	table := &groupTable{
		grouping: g, t: t, groups: map[string]*openGroup{}, room: t.work.Room(),
		tuple: make([]value.Value, 1, width), aside: t.work.Sorter(width, 0, spill.ByBytes),
	}
	defer table.room.Close()
	if len(g.keys) == 0 {
		table.groups[""] = g.open(t, nil)
	}
	if err := r.feed(sources, table.add); err != nil {
		return err
	}
	mark := t.work.Mark()
	return table.drain(func(open *openGroup) (bool, error) {
		defer t.work.Rewind(mark)
		group, err := open.close()
		if err = cmp.Or(err, t.tick()); err != nil {
			return false, err
		}
		return r.takeGroup(group)
	})
}

// add takes the current row.
func (g *groupTable) add(value.Value) (more bool, err error) {
	if g.tuple, err = g.t.appendEach(g.tuple[:1], g.keys); err != nil {
		return false, err
	}
	g.key = g.key[:0]
	for _, v := range g.tuple[1:] {
		g.key = keys.AppendValue(g.key, v)
	}
	if g.tuple, err = g.t.appendEach(g.tuple, g.args); err != nil {
		return false, err
	}
	group := g.groups[string(g.key)]
	if g.full && (group == nil || g.gathers) {
		g.tuple[0] = value.Bytes(slices.Clone(g.key))
		return true, g.aside.Add(g.tuple)
	}
	if group == nil {
		group = g.begin(g.tuple)
		g.groups[string(g.key)] = group
	}
	err = g.feed(group, g.tuple)
	g.full = g.full || !g.room.Fits(g.bytes)
	return true, err
}

// begin opens the group of a tuple.
func (g *groupTable) begin(tuple []value.Value) *openGroup {
	group := g.open(g.t, tuple[1:1+len(g.keys)])
	for i, key := range group.keys {
		group.keys[i] = key.Detached()
	}
	g.bytes += group.bytes
	return group
}

func (g *groupTable) feed(group *openGroup, tuple []value.Value) error {
	for i, arg := range tuple[1+len(g.keys):] {
		if g.funcs[i].Gathers {
			bytes := 2*value.Size + g.t.work.Footprint(arg)
			arg, group.bytes, g.bytes = arg.Detached(), group.bytes+bytes, g.bytes+bytes
		}
		if err := group.accumulators[i].Add(arg); err != nil {
			return err
		}
	}
	return nil
}

// drain merges the groups in the table with those of the rows set aside.
func (g *groupTable) drain(visit func(*openGroup) (more bool, err error)) error {
	waiting, more := slices.Sorted(maps.Keys(g.groups)), true
	var current *openGroup
	// emit passes on the current group, and the first count of those waiting.
	emit := func(count int) (err error) {
		for ; more && err == nil && (current != nil || count > 0); current = nil {
			if current == nil {
				current, waiting, count = g.groups[waiting[0]], waiting[1:], count-1
			}
			more, err = visit(current)
			g.bytes, *current = g.bytes-current.bytes, openGroup{}
		}
		return err
	}
	var currentKey []byte
	err := g.aside.Drain(func(tuple []value.Value) (bool, error) {
		if key := tuple[0].Bytes(); current == nil || !bytes.Equal(key, currentKey) {
			before, found := slices.BinarySearch(waiting, string(key))
			if err := emit(before); err != nil || !more {
				return false, err
			}
			if currentKey = key; found {
				current, waiting = g.groups[waiting[0]], waiting[1:]
			} else {
				current = g.begin(tuple)
			}
		}
		return true, cmp.Or(g.feed(current, tuple), g.room.Require(g.bytes), g.t.tick())
	})
	if err != nil {
		return err
	}
	return emit(len(waiting))
}

func (r *selectRun) takeGroup(group groupValues) (more bool, err error) {
	row, err := r.grouping.row(r.t, group)
	switch {
	case err != nil:
		return false, err
	case r.sorter == nil:
		return r.takeProjected(row)
	}
	err = r.sorter.add(r.t, row, nil)
	return err == nil, err
}
