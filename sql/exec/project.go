package exec

import (
	"slices"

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
	case p.Value || !star && len(named) == 1 && named[0].Alias == nil && isThis(named[0].Expr):
		return &projection{build: compile(named[0].Expr)}
	}
	if names, flat := flatNames(named); flat && !star {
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
		path, ok := fieldNames(column.Expr)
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

func isThis(e syntax.Expr) bool {
	param, ok := e.(*syntax.Param)
	return ok && param.Name == "this"
}

// columnPath is where a column puts its value.
func columnPath(column syntax.Column) *syntax.Path {
	if column.Alias != nil {
		return column.Alias
	}
	return syntax.ColumnName(column.Expr)
}

// flatNames returns the columns' names if each is one known top-level field.
func flatNames(columns []syntax.Column) (flat []string, ok bool) {
	for _, column := range columns {
		names, ok := fieldNames(columnPath(column))
		if _, dynamic := namedFields(column.Expr); !ok || len(names) != 1 || dynamic && column.Alias == nil || len(aliasedLookups(column.Expr)) > 0 {
			return nil, false
		}
		flat = append(flat, names[0])
	}
	return flat, true
}

// aliasedLookups returns a column for each step like ->(edge AS name) in e.
func aliasedLookups(e syntax.Expr) (columns []syntax.Column) {
	path, ok := e.(*syntax.Path)
	if !ok {
		return nil
	}
	for i, part := range path.Parts {
		if lookup, ok := part.(*syntax.LookupPart); ok && lookup.Alias != nil {
			columns = append(columns, syntax.Column{Expr: &syntax.Path{Start: path.Start, Parts: path.Parts[:i+1]}, Alias: lookup.Alias})
		}
	}
	return columns
}

func (c *compiler) column(e syntax.Column, compile func(syntax.Expr) evalFunc) column {
	if names, ok := namedFields(e.Expr); ok && e.Alias == nil {
		return c.namedColumns(c.expr(names))
	}
	parts := aliasedLookups(e.Expr)
	if last := len(parts) - 1; last < 0 || e.Alias != nil || len(parts[last].Expr.(*syntax.Path).Parts) < len(e.Expr.(*syntax.Path).Parts) {
		parts = append(parts, e)
	}
	evals, places := make([]evalFunc, len(parts)), make([]place, len(parts))
	for i, part := range parts {
		evals[i], places[i] = compile(part.Expr), c.place(columnPath(part).Parts)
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

// aliased returns the column that a path of ORDER, GROUP or SPLIT names or
// leads into by its alias, and the parts of the path beyond the alias.
func aliased(p *syntax.Projection, path *syntax.Path) (e syntax.Expr, beyond []syntax.Part, ok bool) {
	for _, column := range slices.Backward(p.Columns) {
		if column.Expr == nil {
			continue
		}
		name := columnPath(column).Parts
		if _, plain := column.Expr.(*syntax.Path); plain && column.Alias == nil {
			continue
		}
		if len(name) <= len(path.Parts) && syntax.PrintParts(name) == syntax.PrintParts(path.Parts[:len(name)]) {
			return column.Expr, path.Parts[len(name):], true
		}
	}
	return nil, nil, false
}

// sourceExpr returns what a path of ORDER, GROUP or SPLIT is on the source row.
func sourceExpr(p *syntax.Projection, path *syntax.Path) syntax.Expr {
	e, beyond, ok := aliased(p, path)
	if !ok {
		return path
	}
	if len(beyond) == 0 {
		return e
	}
	if _, plain := fieldNames(e); plain {
		return &syntax.Path{Parts: slices.Concat(e.(*syntax.Path).Parts, beyond)}
	}
	return &syntax.Path{Start: e, Parts: beyond}
}

// sourcePath is sourceExpr where only a path into the row will do.
func sourcePath(p *syntax.Projection, path *syntax.Path) *syntax.Path {
	if source, ok := sourceExpr(p, path).(*syntax.Path); ok && source.Start == nil {
		return source
	}
	return path
}
