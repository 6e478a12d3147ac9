package exec

import (
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

type (
	relation   = func(a, b value.Value) bool
	arithmetic = func(a, b value.Value) (value.Value, error)
)

func negated(r relation) relation { return func(a, b value.Value) bool { return !r(a, b) } }
func flipped(r relation) relation { return func(a, b value.Value) bool { return r(b, a) } }

var relations = map[syntax.Op]relation{
	syntax.OpEqual:        value.Equal,
	syntax.OpExactEqual:   value.Same,
	syntax.OpNotEqual:     negated(value.Equal),
	syntax.OpAllEqual:     value.AllEqual,
	syntax.OpAnyEqual:     value.AnyEqual,
	syntax.OpLess:         func(a, b value.Value) bool { return value.Compare(a, b) < 0 },
	syntax.OpLessEqual:    func(a, b value.Value) bool { return value.Compare(a, b) <= 0 },
	syntax.OpGreater:      func(a, b value.Value) bool { return value.Compare(a, b) > 0 },
	syntax.OpGreaterEqual: func(a, b value.Value) bool { return value.Compare(a, b) >= 0 },
	syntax.OpContains:     value.Contains,
	syntax.OpContainsNot:  negated(value.Contains),
	syntax.OpContainsAll:  value.ContainsAll,
	syntax.OpContainsAny:  value.ContainsAny,
	syntax.OpContainsNone: negated(value.ContainsAny),
	syntax.OpAllInside:    flipped(value.ContainsAll),
	syntax.OpAnyInside:    flipped(value.ContainsAny),
	syntax.OpNoneInside:   flipped(negated(value.ContainsAny)),
	syntax.OpOutside:      negated(value.Intersects),
	syntax.OpIntersects:   value.Intersects,
}

var arithmetics = map[syntax.Op]arithmetic{
	syntax.OpAdd:       value.Add,
	syntax.OpSubtract:  value.Subtract,
	syntax.OpMultiply:  value.Multiply,
	syntax.OpDivide:    value.Divide,
	syntax.OpRemainder: value.Remainder,
	syntax.OpPower:     value.Power,
}

// shortCircuits says, for each lazy operator, when its left operand is the result.
var shortCircuits = map[syntax.Op]func(left value.Value) bool{
	syntax.OpOr:             value.Value.Truthy,
	syntax.OpTruthyCoalesce: value.Value.Truthy,
	syntax.OpAnd:            func(left value.Value) bool { return !left.Truthy() },
	syntax.OpNullCoalesce:   func(left value.Value) bool { return !left.IsNullish() },
}

func (c *compiler) binary(e *syntax.Binary) evalFunc {
	left, right := c.expr(e.Left), c.expr(e.Right)
	eval := operation(e, left, right)
	switch e.Op {
	case syntax.OpContains:
		return c.searchingField(e.Left, right, eval)
	case syntax.OpInside:
		return c.searchingField(e.Right, left, eval)
	}
	return eval
}

// searchingField gives contains a short cut if holder is a field of a stored row.
func (c *compiler) searchingField(holder syntax.Expr, item, contains evalFunc) evalFunc {
	names, ok := analyze.FieldNames(holder)
	if !ok || len(names) > 1 || c.group != nil {
		return contains
	}
	return func(t *Tx) (value.Value, error) {
		if !t.row.this.IsEncoded() {
			return contains(t)
		}
		v, err := item(t)
		return value.Bool(err == nil && t.row.this.FieldContains(names[0], v)), err
	}
}

func operation(e *syntax.Binary, left, right evalFunc) evalFunc {
	if settles := shortCircuits[e.Op]; settles != nil {
		return func(t *Tx) (value.Value, error) {
			if v, err := left(t); err != nil || settles(v) {
				return v, err
			}
			return right(t)
		}
	}
	if e.Op == syntax.OpInside || e.Op == syntax.OpNotInside {
		return inside(left, right, e.Op == syntax.OpInside)
	}
	relate, calculate := relations[e.Op], arithmetics[e.Op]
	return func(t *Tx) (value.Value, error) {
		a, err := left(t)
		if err != nil {
			return value.None, err
		}
		b, err := right(t)
		switch {
		case err != nil:
			return value.None, err
		case relate != nil:
			return value.Bool(relate(a, b)), nil
		}
		return t.made(calculate(a, b))
	}
}

// inside compiles IN, or NOT IN if wanted is false.
func inside(left, right evalFunc, wanted bool) evalFunc {
	return func(t *Tx) (value.Value, error) {
		item, err := left(t)
		if err != nil {
			return value.None, err
		}
		holder, err := right(t)
		if err != nil {
			return value.None, err
		}
		if holder.IsList() && holder.Len() >= value.WorthSorting {
			return value.Bool(t.searched.contains(holder, item) == wanted), nil
		}
		return value.Bool(value.Contains(holder, item) == wanted), nil
	}
}

// searchedLists are the long lists that IN met last. One that is searched for
// row after row gets sorted, so the time does not grow with rows times elements.
type searchedLists []searchedList

type searchedList struct {
	items    []value.Value // Lists are immutable, so their address tells them apart.
	searches int
	search   func(value.Value) bool
}

const maxSearchedLists = 4

func (s *searchedLists) contains(list, item value.Value) bool {
	items := list.Items()
	at := slices.IndexFunc(*s, func(l searchedList) bool { return &l.items[0] == &items[0] && len(l.items) == len(items) })
	met := searchedList{items: items}
	if at >= 0 {
		met = (*s)[at]
		*s = slices.Delete(*s, at, at+1)
	} else if len(*s) == maxSearchedLists {
		*s = slices.Delete(*s, 0, 1)
	}
	if met.searches++; met.searches == value.WorthSorting {
		met.search = value.Searcher(list)
	}
	if *s = append(*s, met); met.search != nil {
		return met.search(item)
	}
	return value.Contains(list, item)
}

func (c *compiler) unary(e *syntax.Unary) evalFunc {
	operand := c.expr(e.Operand)
	switch e.Op {
	case '!':
		return then(operand, func(v value.Value) (value.Value, error) { return value.Bool(!v.Truthy()), nil })
	case '-':
		return then(operand, value.Negate)
	}
	return operand
}
