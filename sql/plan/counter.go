package plan

import (
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// counter is a COUNT index whose condition is the query's, provided that the
// query's operands have the values written in the index.
type counter struct {
	index     *catalog.Index
	constants []constant
}

type constant struct {
	operand int
	value   value.Value
}

func (b *builder) counter(ix *catalog.Index) (counter, bool) {
	var operands []syntax.Expr
	var values []value.Value

	// same accepts only conditions that depend on the stored row alone: any other
	// can change its answer while the index does not hear of it.
	var same func(indexed, asked syntax.Expr) bool
	same = func(indexed, asked syntax.Expr) bool {
		if v, ok := analyze.Folded(indexed); ok {
			operands, values = append(operands, asked), append(values, v)
			return asked != nil && b.Fixed(asked)
		}
		switch indexed := indexed.(type) {
		case nil:
			return asked == nil
		case *syntax.Path:
			path := b.storedPath(indexed)
			return len(indexed.Parts) == 1 && path != "" && path == b.storedPath(asked)
		case *syntax.Unary:
			asked, ok := asked.(*syntax.Unary)
			return ok && indexed.Op == asked.Op && same(indexed.Operand, asked.Operand)
		case *syntax.Binary:
			asked, ok := asked.(*syntax.Binary)
			return ok && indexed.Op == asked.Op && same(indexed.Left, asked.Left) && same(indexed.Right, asked.Right)
		}
		return false
	}
	if !same(ix.Def.Count.Where, b.Where) {
		return counter{}, false
	}
	c := counter{index: ix}
	for i, operand := range operands {
		c.constants = append(c.constants, constant{b.operand(operand), values[i]})
	}
	return c, true
}

func (c counter) applies(operands []value.Value) bool {
	return !slices.ContainsFunc(c.constants, func(k constant) bool { return !value.Identical(operands[k.operand], k.value) })
}
