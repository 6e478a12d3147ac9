package analyze

import (
	"slices"

	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/syntax"
)

// MentionsGroupRow reports whether a column refers to a single row, which a group lacks.
func MentionsGroupRow(column syntax.Expr) (found bool) {
	syntax.Walk(column, func(node syntax.Expr) bool {
		if inner, ok := node.(*syntax.Select); ok {
			found = found || Mentions(inner, "parent")
			return false
		}
		found = found || IsThis(node)
		return true
	})
	return found
}

// HasAggregate reports whether e calls an aggregate outside any subquery.
func HasAggregate(e syntax.Expr) (found bool) {
	syntax.Walk(e, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		found = found || ok && aggregate.Lookup(call.Name) != nil
		_, isSubquery := node.(*syntax.Select)
		return !isSubquery
	})
	return found
}

// IsCollecting reports whether e calls array::group.
func IsCollecting(e syntax.Expr) bool {
	return AnyNode(e, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		return ok && call.Name == "array::group"
	})
}

// CountedSubquery returns the only source of a SELECT that just counts, if that
// source's rows can be counted without being made.
func CountedSubquery(e *syntax.Select) (*syntax.Select, bool) {
	if len(e.From) != 1 || e.Where != nil || len(e.Split) > 0 {
		return nil, false
	}
	inner, ok := e.From[0].(*syntax.Select)
	if !ok || inner.Explain != nil || inner.Only || inner.Group != nil || inner.Projection.Value ||
		len(inner.Split)+len(inner.Fetch)+len(inner.Omit) > 0 || inner.Order != nil || MayWrite(inner) {
		return nil, false
	}
	return inner, !slices.ContainsFunc(inner.Projection.Columns, func(column syntax.Column) bool {
		_, isLiteral := column.Expr.(*syntax.Literal)
		names, _ := FieldNames(column.Expr)
		return column.Expr != nil && (column.Alias != nil && len(column.Alias.Parts) > 1 || !isLiteral && len(names) != 1)
	})
}
