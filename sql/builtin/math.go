package builtin

import (
	"math"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/varodb/varo/sql/precise"
	"github.com/varodb/varo/sql/value"
)

var notANumber = value.Float(math.NaN())

func init() {
	for _, c := range []struct {
		name, doc string
		number    float64
	}{
		{"E", "Euler's number, e.", math.E},
		{"FRAC_1_PI", "1/π", 1 / math.Pi},
		{"FRAC_1_SQRT_2", "1/√2", 1 / math.Sqrt2},
		{"FRAC_2_PI", "2/π", 2 / math.Pi},
		{"FRAC_2_SQRT_PI", "2/√π", 2 / math.SqrtPi},
		{"FRAC_PI_2", "π/2", math.Pi / 2},
		{"FRAC_PI_3", "π/3", math.Pi / 3},
		{"FRAC_PI_4", "π/4", math.Pi / 4},
		{"FRAC_PI_6", "π/6", math.Pi / 6},
		{"FRAC_PI_8", "π/8", math.Pi / 8},
		{"INF", "Infinity.", math.Inf(1)},
		{"LN_10", "The natural logarithm of 10.", math.Ln10},
		{"LN_2", "The natural logarithm of 2.", math.Ln2},
		{"LOG10_2", "The decimal logarithm of 2.", math.Ln2 / math.Ln10},
		{"LOG10_E", "The decimal logarithm of e.", math.Log10E},
		{"LOG2_10", "The binary logarithm of 10.", math.Ln10 / math.Ln2},
		{"LOG2_E", "The binary logarithm of e.", math.Log2E},
		{"NEG_INF", "Negative infinity.", math.Inf(-1)},
		{"PI", "π", math.Pi},
		{"SQRT_2", "√2", math.Sqrt2},
		{"TAU", "2π", 2 * math.Pi},
	} {
		declareConstant("math::"+c.name, c.doc, value.Float(c.number))
	}
}

// Functions that always give a float.
func init() {
	declare("math::sin(radians number) float", "The sine.", "(1) => 0.8414709848078965f", ofFloat(precise.Sin))
	declare("math::cos(radians number) float", "The cosine.", "(0) => 1f", ofFloat(precise.Cos))
	declare("math::tan(radians number) float", "The tangent.", "(1) => 1.5574077246549023f", ofFloat(precise.Tan))
	declare("math::cot(radians number) float", "The cotangent.", "(1) => 0.6420926159343306f", ofFloat(func(x float64) float64 { return 1 / precise.Tan(x) }))
	declare("math::asin(n number) float", "The angle with this sine.", "(1) => 1.5707963267948966f", ofFloat(precise.Asin))
	declare("math::acos(n number) float", "The angle with this cosine.", "(1) => 0f", ofFloat(precise.Acos))
	declare("math::atan(n number) float", "The angle with this tangent.", "(1) => 0.7853981633974483f", ofFloat(precise.Atan))
	declare("math::acot(n number) float", "The angle, from 0 to π, with this cotangent.", "(0) => 1.5707963267948966f", ofFloat(func(x float64) float64 { return math.Pi/2 - precise.Atan(x) }))
	declare("math::deg2rad(degrees number) float", "Degrees as radians.", "(180) => 3.141592653589793f", ofFloat(radians))
	declare("math::rad2deg(radians number) float", "Radians as degrees.", "(math::PI) => 180f", ofFloat(degrees))
	declare("math::ln(n number) float", "The natural logarithm.", "(math::E) => 1f", ofFloat(precise.Log))
	declare("math::log2(n number) float", "The binary logarithm.", "(8) => 3f", ofFloat(precise.Log2))
	declare("math::log10(n number) float", "The decimal logarithm.", "(1000) => 3f", ofFloat(precise.Log10))
	declare("math::log(n number, base number) float", "The logarithm to a base.",
		"(16, 4) => 2f", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Float(precise.Log(a[0].AsFloat()) / precise.Log(a[1].AsFloat())), nil
		})
}

func radians(x float64) float64 { return x * (math.Pi / 180) }
func degrees(x float64) float64 { return x * (180 / math.Pi) }

func ofFloat(f func(float64) float64) body {
	return func(_ Env, a []value.Value) (value.Value, error) { return value.Float(f(a[0].AsFloat())), nil }
}

// Functions whose result follows the types of their arguments.
func init() {
	declare("math::abs(n number) number", "The number without its sign.",
		"(-2) => 2", func(_ Env, a []value.Value) (value.Value, error) { return absolute(a[0]) })
	declare("math::sign(n number) number", "-1, 0 or 1. A float zero has a sign too.",
		"(-2) => -1", func(_ Env, a []value.Value) (value.Value, error) {
			sign := int64(value.Compare(a[0], value.Int(0)))
			switch {
			case a[0].Kind() == value.KindInt:
				return value.Int(sign), nil
			case a[0].Kind() == value.KindDecimal:
				return value.Decimal(apd.New(sign, 0))
			case math.IsNaN(a[0].Float()):
				return a[0], nil
			}
			return value.Float(math.Copysign(1, a[0].Float())), nil
		})
	declare("math::ceil(n number) number", "Rounds up to a whole number.", "(1.2) => 2f", rounding(math.Ceil, apd.RoundCeiling))
	declare("math::floor(n number) number", "Rounds down to a whole number.", "(-1.2) => -2f", rounding(math.Floor, apd.RoundFloor))
	declare("math::round(n number) number", "Rounds to the nearest whole number. A half goes away from zero in a float, and to the even one in a decimal.",
		"(2.5) => 3f", rounding(math.Round, apd.RoundHalfEven))
	declare("math::fixed(n number, places int) number", "Rounds to so many places after the point, at least one.", "(3.14159, 2) => 3.14f", mathFixed)
	declare("math::sqrt(n number) number", "The square root: a decimal for a decimal, or else a float.",
		"(9) => 3f", func(_ Env, a []value.Value) (value.Value, error) { return squareRoot(a[0]) })
	declare("math::pow(base number, exponent number) number", "The same as `base ** exponent`.",
		"(2, 10) => 1024", func(_ Env, a []value.Value) (value.Value, error) { return value.Power(a[0], a[1]) })
	declare("math::clamp(n number, low number, high number) number", "The nearest number from low to high.",
		"(7, 1, 5) => 5", func(_ Env, a []value.Value) (value.Value, error) {
			if value.Compare(a[1], a[2]) > 0 {
				return value.None, invalid("low must not be greater than high")
			}
			switch {
			case kindsOf(a) == 1<<value.KindInt:
				return value.Int(min(max(a[0].Int(), a[1].Int()), a[2].Int())), nil
			case a[0].Kind() == value.KindDecimal:
				a[1] = greatest(a[:2], value.None)
				return value.Cast(least(a[1:], value.None), &value.Type{Kind: value.TypeDecimal})
			}
			return value.Float(min(max(a[0].AsFloat(), a[1].AsFloat()), a[2].AsFloat())), nil
		})
	declare("math::lerp(from number, to number, fraction number) number", "The number a fraction of the way from one to the other.",
		"(0, 10, 0.25) => 2.5f", interpolating(func(_ *calculator, gap value.Value) value.Value { return gap }))
	declare("math::lerpangle(from number, to number, fraction number) number", "Like `math::lerp` for degrees, the shorter way around the circle.",
		"(350, 10, 0.25) => 355f", interpolating(func(c *calculator, gap value.Value) value.Value {
			turn := value.Int(360)
			if gap = c.apply(value.Remainder, gap, turn); value.Compare(gap, value.Int(-180)) <= 0 {
				return c.add(gap, turn)
			} else if value.Compare(gap, value.Int(180)) > 0 {
				return c.sub(gap, turn)
			}
			return gap
		}))
}

func kindsOf(items []value.Value) (kinds kindSet) {
	for _, v := range items {
		kinds |= 1 << v.Kind()
	}
	return kinds
}

// A calculator does SurrealQL arithmetic and keeps the first error.
type calculator struct{ err error }

type operator = func(a, b value.Value) (value.Value, error)

func (c *calculator) apply(op operator, a, b value.Value) (result value.Value) {
	if c.err == nil {
		result, c.err = op(a, b)
	}
	return result
}

func (c *calculator) add(a, b value.Value) value.Value { return c.apply(value.Add, a, b) }
func (c *calculator) sub(a, b value.Value) value.Value { return c.apply(value.Subtract, a, b) }
func (c *calculator) mul(a, b value.Value) value.Value { return c.apply(value.Multiply, a, b) }

func (c *calculator) result(v value.Value) (value.Value, error) { return v, c.err }

// interpolating computes in floats, unless an argument is a decimal.
func interpolating(route func(c *calculator, gap value.Value) value.Value) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		if kindsOf(a)&(1<<value.KindDecimal) == 0 {
			a[0] = value.Float(a[0].AsFloat())
		}
		var c calculator
		return c.result(c.add(a[0], c.mul(route(&c, c.sub(a[1], a[0])), a[2])))
	}
}

func absolute(n value.Value) (value.Value, error) {
	if n.Kind() == value.KindFloat {
		return value.Float(math.Abs(n.Float())), nil
	}
	if value.Compare(n, value.Int(0)) < 0 {
		return value.Negate(n)
	}
	return n, nil
}

func squareRoot(n value.Value) (value.Value, error) {
	if n.Kind() != value.KindDecimal || n.Decimal().Sign() < 0 {
		return value.Float(math.Sqrt(n.AsFloat())), nil
	}
	var root apd.Decimal
	if _, err := value.DecimalContext.Sqrt(&root, n.Decimal()); err != nil {
		return value.None, err
	}
	result, err := value.Decimal(&root)
	return result.Normalized(), err
}

func rounding(float func(float64) float64, mode apd.Rounder) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		if a[0].Kind() == value.KindFloat {
			return value.Float(float(a[0].Float())), nil
		}
		return roundExact(a[0], 0, mode)
	}
}

// roundExact rounds an int or a decimal, and never adds places.
func roundExact(n value.Value, places int64, mode apd.Rounder) (value.Value, error) {
	if n.Kind() == value.KindInt || int64(-n.Decimal().Exponent) <= places {
		return n, nil
	}
	// Quantize gives zero, whatever the mode, for a number below a tenth of the
	// last place. Such a number rounds as that tenth does.
	d := n.Decimal()
	if d.NumDigits()+int64(d.Exponent) < -places {
		d = apd.New(int64(d.Sign()), int32(-places-1))
	}
	context := *value.DecimalContext
	context.Rounding = mode
	var rounded apd.Decimal
	if _, err := context.Quantize(&rounded, d, int32(-places)); err != nil {
		return value.None, err
	}
	return value.Decimal(&rounded)
}

func mathFixed(_ Env, a []value.Value) (value.Value, error) {
	const allPlaces = 1074 // Of the smallest float.
	places := a[1].Int()
	if places < 1 {
		return value.None, invalid("places must be at least 1")
	}
	if a[0].Kind() != value.KindFloat {
		return roundExact(a[0], places, apd.RoundHalfEven)
	}
	rounded, err := strconv.ParseFloat(strconv.FormatFloat(a[0].Float(), 'f', int(min(places, allPlaces)), 64), 64)
	return value.Float(rounded), err
}
