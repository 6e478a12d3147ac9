package analyze

import (
	"slices"

	"github.com/varodb/varo/sql/syntax"
)

// IsThis reports whether e is $this.
func IsThis(e syntax.Expr) bool {
	param, ok := e.(*syntax.Param)
	return ok && param.Name == "this"
}

// ColumnPath is where a column puts its value.
func ColumnPath(column syntax.Column) *syntax.Path {
	if column.Alias != nil {
		return column.Alias
	}
	return syntax.ColumnName(column.Expr)
}

// FlatNames returns the columns' names if each is one known top-level field.
func FlatNames(columns []syntax.Column) (flat []string, ok bool) {
	for _, column := range columns {
		names, ok := FieldNames(ColumnPath(column))
		if _, dynamic := NamedFields(column.Expr); !ok || len(names) != 1 || dynamic && column.Alias == nil || len(AliasedLookups(column.Expr)) > 0 {
			return nil, false
		}
		flat = append(flat, names[0])
	}
	return flat, true
}

// AliasedLookups returns a column for each step like ->(edge AS name) in e.
func AliasedLookups(e syntax.Expr) (columns []syntax.Column) {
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

// aliased returns the column that a path of ORDER, GROUP or SPLIT names or
// leads into by its alias, and the parts of the path beyond the alias.
func aliased(p *syntax.Projection, path *syntax.Path) (e syntax.Expr, beyond []syntax.Part, ok bool) {
	for _, column := range slices.Backward(p.Columns) {
		if column.Expr == nil {
			continue
		}
		name := ColumnPath(column).Parts
		if _, plain := column.Expr.(*syntax.Path); plain && column.Alias == nil {
			continue
		}
		if len(name) <= len(path.Parts) && syntax.PrintParts(name) == syntax.PrintParts(path.Parts[:len(name)]) {
			return column.Expr, path.Parts[len(name):], true
		}
	}
	return nil, nil, false
}

// SourceExpr returns what a path of ORDER, GROUP or SPLIT is on the source row.
func SourceExpr(p *syntax.Projection, path *syntax.Path) syntax.Expr {
	e, beyond, ok := aliased(p, path)
	if !ok {
		return path
	}
	if len(beyond) == 0 {
		return e
	}
	if _, plain := FieldNames(e); plain {
		return &syntax.Path{Parts: slices.Concat(e.(*syntax.Path).Parts, beyond)}
	}
	return &syntax.Path{Start: e, Parts: beyond}
}

// SourcePath is SourceExpr where only a path into the row will do.
func SourcePath(p *syntax.Projection, path *syntax.Path) *syntax.Path {
	if source, ok := SourceExpr(p, path).(*syntax.Path); ok && source.Start == nil {
		return source
	}
	return path
}

// NamedFields returns the argument of type::field() or type::fields().
func NamedFields(e syntax.Expr) (syntax.Expr, bool) {
	call, ok := e.(*syntax.Call)
	if !ok || len(call.Args) != 1 || call.Name != "type::field" && call.Name != "type::fields" {
		return nil, false
	}
	return call.Args[0], true
}
