package exec

import (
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
	syntax.OpInside:       flipped(value.Contains),
	syntax.OpNotInside:    flipped(negated(value.Contains)),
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
	if settles := shortCircuits[e.Op]; settles != nil {
		return func(t *Tx) (value.Value, error) {
			if v, err := left(t); err != nil || settles(v) {
				return v, err
			}
			return right(t)
		}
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
