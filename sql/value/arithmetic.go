package value

import (
	"fmt"
	"math"
	"math/big"
	"slices"

	"github.com/cockroachdb/apd/v3"

	"github.com/varodb/varo/sql/precise"
)

// OperandError says that an operator does not apply to its operands, or that
// its result does not fit their type.
type OperandError struct {
	Operator    string
	Left, Right Value // Right is unused by negation, whose Operator is empty.
}

func (e *OperandError) Error() string {
	if e.Operator == "" {
		return "cannot negate " + brief(e.Left)
	}
	return fmt.Sprintf("cannot compute %s %s %s", brief(e.Left), e.Operator, brief(e.Right))
}

// An operator works on numbers in the widest of its operands' types: decimal,
// then float, then int.
type operator struct {
	symbol   string
	ints     func(a, b int64) (int64, bool)
	floats   func(a, b float64) float64
	decimals func(result, a, b *apd.Decimal) (apd.Condition, error)
}

var (
	addition       = operator{"+", addInts, func(a, b float64) float64 { return a + b }, DecimalContext.Add}
	subtraction    = operator{"-", subtractInts, func(a, b float64) float64 { return a - b }, DecimalContext.Sub}
	multiplication = operator{"*", multiplyInts, func(a, b float64) float64 { return a * b }, DecimalContext.Mul}
	division       = operator{"/", divideInts, func(a, b float64) float64 { return a / b }, divideDecimals}
	remainder      = operator{"%", remainderOfInts, math.Mod, DecimalContext.Rem}
	power          = operator{"**", powerOfInts, precise.Pow, powerOfDecimals}
)

func (op *operator) apply(a, b Value) (Value, error) {
	switch {
	case !a.IsNumber() || !b.IsNumber():
	case a.kind == KindDecimal || b.kind == KindDecimal:
		x, xOK := a.AsDecimal()
		y, yOK := b.AsDecimal()
		if !xOK || !yOK {
			break
		}
		result := new(apd.Decimal)
		if _, err := op.decimals(result, x, y); err != nil {
			break
		}
		if v, err := Decimal(result); err == nil {
			return v, nil
		}
	case a.kind == KindFloat || b.kind == KindFloat:
		return Float(op.floats(a.AsFloat(), b.AsFloat())), nil
	default:
		if n, ok := op.ints(a.Int(), b.Int()); ok {
			return Int(n), nil
		}
	}
	return None, &OperandError{op.symbol, a, b}
}

func addInts(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) }

func subtractInts(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) }

func multiplyInts(a, b int64) (int64, bool) {
	if a == 0 || int64(int32(a)) == a && int64(int32(b)) == b {
		return a * b, true
	}
	return a * b, a*b/a == b && (a != -1 || b != math.MinInt64)
}

func divideInts(a, b int64) (int64, bool) {
	if b == 0 || a == math.MinInt64 && b == -1 {
		return 0, false
	}
	return a / b, true
}

func remainderOfInts(a, b int64) (int64, bool) {
	quotient, ok := divideInts(a, b)
	return a - quotient*b, ok
}

func powerOfInts(base, exponent int64) (int64, bool) {
	if exponent < 0 && base != 1 && base != -1 {
		return 0, false
	}
	result, ok := int64(1), true
	for bits := uint64(exponent); bits != 0 && ok; {
		if bits&1 == 1 {
			result, ok = multiplyInts(result, base)
		}
		if bits >>= 1; bits != 0 && ok {
			base, ok = multiplyInts(base, base)
		}
	}
	return result, ok
}

func divideDecimals(result, a, b *apd.Decimal) (apd.Condition, error) {
	condition, err := DecimalContext.Quo(result, a, b)
	result.Reduce(result)
	return condition, err
}

func powerOfDecimals(result, base, exponent *apd.Decimal) (apd.Condition, error) {
	if exponent.IsZero() {
		result.SetInt64(1)
		return 0, nil
	}
	condition, err := DecimalContext.Pow(result, base, exponent)
	result.Reduce(result)
	return condition, err
}

// Add is the + operator. It also joins strings, arrays and objects.
func Add(a, b Value) (Value, error) {
	switch {
	case a.kind == KindInt && b.kind == KindInt:
		if n, ok := addInts(a.Int(), b.Int()); ok {
			return Int(n), nil
		}
	case a.kind == KindFloat && b.kind == KindFloat:
		return Float(a.Float() + b.Float()), nil
	case a.kind == KindString && b.kind == KindString:
		return String(a.Str() + b.Str()), nil
	case a.kind == KindArray && b.kind == KindArray:
		return Array(slices.Concat(a.Items(), b.Items())), nil
	case a.kind == KindObject && b.kind == KindObject:
		return ObjectOf(append(a.CloneFields(b.Len()), b.Fields()...)...), nil
	case a.kind == KindDuration && b.kind == KindDuration:
		sum, ok := a.Dur().Plus(b.Dur())
		return timeResult(Duration(sum), ok, a, "+", b)
	case a.kind == KindDuration && b.kind == KindDatetime:
		return Add(b, a)
	case a.kind == KindDatetime && b.kind == KindDuration:
		return shiftDatetime(a, "+", b, Dur.Plus)
	}
	return addition.apply(a, b)
}

// Subtract is the - operator.
func Subtract(a, b Value) (Value, error) {
	switch {
	case a.kind == KindDuration && b.kind == KindDuration:
		difference, ok := a.Dur().Minus(b.Dur())
		return timeResult(Duration(difference), ok, a, "-", b)
	case a.kind == KindDatetime && b.kind == KindDatetime:
		difference, ok := sinceFirstDatetime(a).Minus(sinceFirstDatetime(b))
		return timeResult(Duration(difference), ok, a, "-", b)
	case a.kind == KindDuration && b.kind == KindDatetime:
		return Subtract(b, a)
	case a.kind == KindDatetime && b.kind == KindDuration:
		return shiftDatetime(a, "-", b, Dur.Minus)
	}
	return subtraction.apply(a, b)
}

func sinceFirstDatetime(v Value) Dur { return Dur{uint64(v.Int() - minUnix), v.aux} }

func shiftDatetime(datetime Value, symbol string, by Value, shift func(Dur, Dur) (Dur, bool)) (Value, error) {
	since, ok := shift(sinceFirstDatetime(datetime), by.Dur())
	shifted, inRange := UnixDatetime(int64(since.Secs)+minUnix, since.Nanos)
	return timeResult(shifted, ok && inRange && since.Secs <= maxUnix-minUnix, datetime, symbol, by)
}

func timeResult(result Value, ok bool, a Value, symbol string, b Value) (Value, error) {
	if !ok {
		return None, fmt.Errorf("%s %s %s is negative or out of range", a, symbol, b)
	}
	return result, nil
}

// Multiply is the * operator.
func Multiply(a, b Value) (Value, error) {
	if a.kind == KindDuration && b.IsNumber() {
		return scaleDuration(a, "*", b, (*big.Rat).Mul)
	}
	return multiplication.apply(a, b)
}

// Divide is the / operator. Ints divide towards zero. A division that has no
// result, as by the int 0 or of other kinds, gives NaN and never an error.
func Divide(a, b Value) (Value, error) {
	quotient, err := division.apply(a, b)
	if a.kind == KindDuration && b.IsNumber() && b.Truthy() {
		quotient, err = scaleDuration(a, "/", b, (*big.Rat).Quo)
	}
	if err != nil {
		return Float(math.NaN()), nil
	}
	return quotient, nil
}

// scaleDuration computes exactly, then rounds to a nanosecond: down for an int,
// else to the nearest.
func scaleDuration(duration Value, symbol string, by Value, scale func(result, a, b *big.Rat) *big.Rat) (Value, error) {
	factor, finite := by.AsDecimal()
	if !finite || factor.Sign() < 0 {
		return timeResult(None, false, duration, symbol, by)
	}
	second := big.NewInt(nanosPerSecond)
	nanos := new(big.Int).SetUint64(duration.num)
	nanos.Mul(nanos, second).Add(nanos, big.NewInt(int64(duration.aux)))
	ratio, _ := new(big.Rat).SetString(factor.Text('f'))
	scale(ratio, new(big.Rat).SetInt(nanos), ratio)
	if by.kind != KindInt {
		ratio.Add(ratio, big.NewRat(1, 2))
	}
	secs, rest := nanos.QuoRem(nanos.Quo(ratio.Num(), ratio.Denom()), second, new(big.Int))
	return timeResult(Duration(Dur{secs.Uint64(), uint32(rest.Uint64())}), secs.IsUint64(), duration, symbol, by)
}

// Remainder is the % operator. Its result has the sign of a.
func Remainder(a, b Value) (Value, error) { return remainder.apply(a, b) }

// Power is the ** operator. Only a decimal base gives a decimal.
func Power(a, b Value) (Value, error) {
	if b.kind == KindDecimal && a.kind != KindDecimal {
		b = Float(b.AsFloat())
	}
	return power.apply(a, b)
}

// Negate is the unary - operator.
func Negate(a Value) (Value, error) {
	switch {
	case a.kind == KindInt && a.Int() != math.MinInt64:
		return Int(-a.Int()), nil
	case a.kind == KindFloat:
		return Float(-a.Float()), nil
	case a.kind == KindDecimal:
		return Decimal(new(apd.Decimal).Neg(a.Decimal()))
	}
	return None, &OperandError{Left: a}
}
