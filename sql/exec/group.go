package exec

import (
	"errors"
	"slices"

	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/analyze"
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
		source := analyze.SourceExpr(&e.Projection, key)
		g.keys, g.keyTexts = append(g.keys, c.value(source)), append(g.keyTexts, syntax.Print(source))
	}
	for _, column := range e.Projection.Columns {
		if column.Expr == nil {
			return ungroupable("* cannot be selected with GROUP")
		}
		if analyze.MentionsGroupRow(column.Expr) {
			return ungroupable("$this and $parent have no single row to refer to in a column of a GROUP")
		}
	}
	g.projection = c.projectionWith(&e.Projection, func(column syntax.Expr) evalFunc {
		c.group = g
		defer func() { c.group = nil }()
		if _, isKey := g.keyOf(column); !isKey && !analyze.HasAggregate(column) && analyze.UsesRow(column) {
			return c.aggregated(aggregate.Collect, column)
		}
		return c.value(column)
	})
	return g
}

func ungroupable(reason string) *grouping {
	return &grouping{projection: &projection{}, err: errors.New(reason)}
}

func (g *grouping) keyOf(e syntax.Expr) (int, bool) {
	if len(g.keyTexts) == 0 {
		return 0, false
	}
	at := slices.Index(g.keyTexts, syntax.Print(e))
	return at, at >= 0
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
		case analyze.IsCollecting(e.Args[0]):
			// As in array::distinct(array::group(name)): an ordinary call on the gathered array.
		case len(e.Args) == 1:
			return c.aggregated(f, e.Args[0])
		default:
			return c.callWith(e.Name, append([]evalFunc{c.aggregated(aggregate.Collect, e.Args[0])}, c.exprs(e.Args[1:])...))
		}
	}
	return nil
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
