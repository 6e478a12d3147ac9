// Package plan chooses how a statement reaches the rows of a table. The choice
// never changes the answer: an Access yields every row that meets the condition,
// once, in the order of a table scan or of a stable sort over one.
//
// Planning has three steps. Build looks at a statement's shape and pairs its
// conditions with indexes, once. Bind adds the values of one run. Prepare turns
// them into key ranges, and picks the best of the routes that the rules offer.
package plan

import (
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Query is what a statement asks of one table.
type Query struct {
	Table *catalog.Table
	Where syntax.Expr
	// Order is given only when its terms name stored fields of the source row,
	// and the statement writes nothing.
	Order []syntax.OrderTerm
	// AnyOrder says that the statement takes every row and orders none, or only
	// counts them, so that the ranges of an index may be read as they lie.
	AnyOrder bool
	Hint     *syntax.IndexHint
	// Usable is false for an index on fields that the caller may not see. Nil
	// allows all.
	Usable func(*catalog.Index) bool
	// Fixed says that an expression is the same for every row, and safe to
	// evaluate once beforehand.
	Fixed func(syntax.Expr) bool
}

// Plan is the part of planning that holds for every run. It is immutable.
type Plan struct {
	table    *catalog.Table
	records  span // The whole table.
	where    *clause
	order    []orderTerm
	anyOrder bool
	counters []counter
	operands []syntax.Expr
}

// orderTerm is a term of ORDER BY. Its path is empty when no key sorts that way.
type orderTerm struct {
	path       string
	descending bool
}

// Build plans q. It does not read the values of literals, which may be lifted.
func Build(q Query) *Plan {
	b := builder{Query: q, noIndex: q.Hint != nil && len(q.Hint.Names) == 0}
	p := &Plan{table: q.Table, records: recordSpan(q.Table.Space, nil), anyOrder: q.AnyOrder && len(q.Order) == 0}
	for _, ix := range q.Table.Indexes {
		switch {
		case !b.allows(ix):
		case ix.Def.Count == nil:
			b.indexes = append(b.indexes, ix)
		default:
			if c, ok := b.counter(ix); ok {
				p.counters = append(p.counters, c)
			}
		}
	}
	p.where = b.clause(q.Where, nil)
	for _, t := range q.Order {
		path := b.storedPath(t.Path)
		if t.Collate || t.Numeric {
			path = ""
		}
		p.order = append(p.order, orderTerm{path, t.Descending})
	}
	p.operands = b.operands
	return p
}

// Operands lists the expressions whose values Bind needs.
func (p *Plan) Operands() []syntax.Expr { return p.operands }

// Bind starts a run with the values of Operands, or with nil if one of them
// fails: the filter then meets that failure as it would without an index. want
// is how many rows the caller will likely take, or 0 for all.
func (p *Plan) Bind(operands []value.Value, want int) Access {
	return Access{plan: p, operands: operands, want: want}
}

// builder holds the state of one Build.
type builder struct {
	Query
	noIndex  bool
	indexes  []*catalog.Index
	operands []syntax.Expr
}

func (b *builder) allows(ix *catalog.Index) bool {
	return ix.Usable() && ix.Def.FullText == nil && ix.Def.HNSW == nil &&
		(b.Hint == nil || slices.Contains(b.Hint.Names, ix.Name)) &&
		(b.Usable == nil || b.Usable(ix))
}

func (b *builder) operand(e syntax.Expr) int {
	b.operands = append(b.operands, e)
	return len(b.operands) - 1
}

// storedPath names the path e, or returns "" if e is something else or may
// involve a computed field, which no index holds.
func (b *builder) storedPath(e syntax.Expr) string {
	path, ok := e.(*syntax.Path)
	if !ok || path.Start != nil || len(path.Parts) == 0 {
		return ""
	}
	first, ok := path.Parts[0].(*syntax.FieldPart)
	if !ok {
		return ""
	}
	for _, field := range b.Table.Fields {
		if root, ok := field.Path.Parts[0].(*syntax.FieldPart); field.Def.Computed != nil && (!ok || root.Name == first.Name) {
			return ""
		}
	}
	return syntax.PrintParts(path.Parts)
}
