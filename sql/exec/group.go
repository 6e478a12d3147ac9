package exec

import (
	"errors"
	"maps"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/keys"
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
}

func (g *grouping) open(keys []value.Value) *openGroup {
	group := &openGroup{slices.Clone(keys), make([]aggregate.Accumulator, len(g.funcs))}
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

// group is the end for grouped rows. Groups come out in the order of their keys.
func (r *selectRun) group(sources []value.Value) error {
	g, t := r.grouping, r.t
	if g.err != nil {
		return g.err
	}
	if counted, err := r.countOnly(sources); counted || err != nil {
		return err
	}
	groups := map[string]*openGroup{}
	if len(g.keys) == 0 {
		groups[""] = g.open(nil)
	}
	var key []byte
	var keyValues []value.Value
	err := r.feed(sources, func(value.Value) (_ bool, err error) {
		if keyValues, err = t.appendEach(keyValues[:0], g.keys); err != nil {
			return false, err
		}
		key = key[:0]
		for _, v := range keyValues {
			key = keys.AppendValue(key, v)
		}
		group := groups[string(key)]
		if group == nil {
			group = g.open(keyValues)
			groups[string(key)] = group
		}
		for i, arg := range g.args {
			v, err := arg(t)
			if err == nil {
				err = group.accumulators[i].Add(v)
			}
			if err != nil {
				return false, err
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		group, err := groups[key].close()
		if err != nil {
			return err
		}
		if more, err := r.takeGroup(group); !more {
			return err
		}
	}
	return nil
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

// countOnly answers count() GROUP ALL from keys alone, where that can be done.
// It also gives a table that the caller may not select from no group at all.
func (r *selectRun) countOnly(sources []value.Value) (counted bool, err error) {
	if len(sources) != 1 {
		return false, nil
	}
	name, ids, ok := tableOf(sources[0])
	if !ok {
		return false, nil
	}
	t := r.t
	tb, err := t.table(name)
	if err != nil {
		return false, err
	}
	if t.restricted(auth.View) && !tb.permissions.selecting.full {
		return tb.permissions.selecting.none(), nil
	}
	if !r.grouping.onlyCounts || ids != nil || r.search != nil {
		return false, nil
	}
	var s scan
	if err := t.openScan(&s, &r.query, tb, nil, 0); err != nil || s.filter != nil {
		return false, err
	}
	count, err := s.access.Count(t.txn)
	if err == nil {
		_, err = r.takeGroup(groupValues{results: slices.Repeat([]value.Value{value.Int(count)}, len(r.grouping.funcs))})
	}
	return true, err
}
