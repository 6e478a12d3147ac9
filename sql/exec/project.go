package exec

import (
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// projection is the compiled list after SELECT or RETURN.
type projection struct {
	whole bool     // It is just *.
	build evalFunc // Of the current row.
}

// apply projects row, which must be the current row.
func (p *projection) apply(t *Tx, row value.Value) (value.Value, error) {
	if p.whole {
		return row, nil
	}
	return p.build(t)
}

// column adds one column of the current row to the object being built.
type column func(t *Tx, object value.Value) (value.Value, error)

func (c *compiler) projection(p *syntax.Projection) *projection {
	return c.projectionWith(p, c.value)
}

// projectionWith compiles a projection whose columns compile turns into code.
func (c *compiler) projectionWith(p *syntax.Projection, compile func(syntax.Expr) evalFunc) *projection {
	named := slices.DeleteFunc(slices.Clone(p.Columns), func(column syntax.Column) bool { return column.Expr == nil })
	star := len(named) < len(p.Columns)
	switch {
	case len(named) == 0:
		return &projection{whole: true}
	case p.Value || !star && len(named) == 1 && named[0].Alias == nil && analyze.IsThis(named[0].Expr):
		return &projection{build: compile(named[0].Expr)}
	}
	if names, flat := analyze.FlatNames(named); flat && !star {
		evals := make([]evalFunc, len(named))
		for i, column := range named {
			evals[i] = compile(column.Expr)
		}
		return &projection{build: picking(named, newLayout(names).object(evals))}
	}
	var columns []column
	for _, column := range named {
		columns = append(columns, c.column(column, compile))
	}
	return &projection{build: func(t *Tx) (object value.Value, err error) {
		if object = value.Object(nil); star && t.row.this.Kind() == value.KindObject {
			object = t.row.this
		}
		for _, add := range columns {
			if object, err = add(t, object); err != nil {
				return value.None, err
			}
		}
		return object, nil
	}}
}

// picking gives build a short cut if the columns only name fields: those of a
// stored row are copied as they are.
func picking(columns []syntax.Column, build evalFunc) evalFunc {
	var names []string
	for _, column := range columns {
		path, ok := analyze.FieldNames(column.Expr)
		if !ok || len(path) > 1 || column.Alias != nil {
			return build
		}
		names = append(names, path[0])
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	return func(t *Tx) (value.Value, error) {
		if picked, ok := t.picked.Pick(t.row.this, names); ok {
			return picked, nil
		}
		return build(t)
	}
}

func (c *compiler) column(e syntax.Column, compile func(syntax.Expr) evalFunc) column {
	if names, ok := analyze.NamedFields(e.Expr); ok && e.Alias == nil {
		return c.namedColumns(c.expr(names))
	}
	parts := analyze.AliasedLookups(e.Expr)
	if last := len(parts) - 1; last < 0 || e.Alias != nil || len(parts[last].Expr.(*syntax.Path).Parts) < len(e.Expr.(*syntax.Path).Parts) {
		parts = append(parts, e)
	}
	evals, places := make([]evalFunc, len(parts)), make([]place, len(parts))
	for i, part := range parts {
		evals[i], places[i] = compile(part.Expr), c.place(analyze.ColumnPath(part).Parts)
	}
	return func(t *Tx, object value.Value) (_ value.Value, err error) {
		for i, eval := range evals {
			if object, err = t.addColumn(object, places[i], eval); err != nil {
				break
			}
		}
		return object, err
	}
}

func (t *Tx) addColumn(object value.Value, p place, eval evalFunc) (value.Value, error) {
	v, err := eval(t)
	if err != nil {
		return value.None, err
	}
	return t.editAt(object, p, assigning(v))
}

// namedColumns compiles type::field() and type::fields(), whose columns have
// the names of the fields they read.
func (c *compiler) namedColumns(names evalFunc) column {
	return func(t *Tx, object value.Value) (value.Value, error) {
		paths, err := t.namedPaths(names, "type::field()")
		for _, path := range paths {
			var c compiler
			if object, err = t.addColumn(object, c.place(syntax.ColumnName(path).Parts), c.path(path)); err != nil {
				break
			}
		}
		return object, err
	}
}
