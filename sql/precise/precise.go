// Package precise gives the elementary functions rounded to the nearest float.
//
// Package math may be a unit off in the last place, so its answers would differ
// from those of the C library behind other databases, and between processors.
// These are computed with about twice the digits of a float, then rounded once.
package precise

import "math"

// wide is the number hi + lo, where hi is that sum rounded.
type wide struct{ hi, lo float64 }

var (
	one  = wide{hi: 1}
	ln2  = wide{0.6931471805599453, 2.3190468138462996e-17}
	ln10 = wide{2.302585092994046, -2.1707562233822494e-16}
	// halfPi is a sum, long enough to reduce any angle below maxAngle.
	halfPi = [...]float64{1.5707963267948966, 6.123233995736766e-17, -1.4973849048591698e-33}
)

const (
	maxAngle = 1 << 45
	// A series stops at a term that is this small beside its sum.
	negligible = 0x1p-80
)

func exactSum(a, b float64) wide {
	sum := a + b
	part := sum - a
	return wide{sum, (a - (sum - part)) + (b - part)}
}

func exactProduct(a, b float64) wide {
	product := float64(a * b)
	return wide{product, math.FMA(a, b, -product)}
}

func (a wide) neg() wide { return wide{-a.hi, -a.lo} }

func (a wide) add(b wide) wide {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a wide) mul(b wide) wide {
	product := exactProduct(a.hi, b.hi)
	return exactSum(product.hi, product.lo+a.hi*b.lo+a.lo*b.hi)
}

func (a wide) div(b wide) wide {
	quotient := a.hi / b.hi
	rest := a.add(b.mul(wide{hi: -quotient}))
	return exactSum(quotient, rest.hi/b.hi)
}

func (a wide) sqrt() wide {
	root := math.Sqrt(a.hi)
	return exactSum(root, a.add(exactProduct(-root, root)).hi/(2*root))
}

// sine returns sin(x + quarters * π/2).
func sine(x float64, quarters int64) wide {
	turns := math.Round(x * (2 / math.Pi))
	r := wide{hi: x}
	for _, part := range halfPi {
		r = r.add(exactProduct(-turns, part))
	}
	quarters += int64(turns)
	term, power := r, 1.0
	if quarters&1 == 1 {
		term, power = one, 0
	}
	sum, step := term, r.mul(r).neg()
	for ; math.Abs(term.hi) > negligible*math.Abs(sum.hi); power += 2 {
		term = term.mul(step).div(wide{hi: (power + 1) * (power + 2)})
		sum = sum.add(term)
	}
	if quarters&2 == 2 {
		return sum.neg()
	}
	return sum
}

func reducible(x float64) bool { return x != 0 && math.Abs(x) < maxAngle }

// Sin returns the sine of x radians.
func Sin(x float64) float64 {
	if !reducible(x) {
		return math.Sin(x)
	}
	return sine(x, 0).hi
}

// Cos returns the cosine of x radians.
func Cos(x float64) float64 {
	if !reducible(x) {
		return math.Cos(x)
	}
	return sine(x, 1).hi
}

// Tan returns the tangent of x radians.
func Tan(x float64) float64 {
	if !reducible(x) {
		return math.Tan(x)
	}
	return sine(x, 0).div(sine(x, 1)).hi
}

// angle corrects math's estimate by the angle that is left after turning the
// point back by it.
func angle(y, x wide) float64 {
	estimate := math.Atan2(y.hi, x.hi)
	sin, cos := sine(estimate, 0), sine(estimate, 1)
	rest := y.mul(cos).add(x.mul(sin).neg()).hi / (x.hi*cos.hi + y.hi*sin.hi)
	if estimate == 0 || math.IsNaN(rest) {
		return estimate
	}
	return estimate + rest
}

// Atan2 returns the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angle(wide{hi: y}, wide{hi: x}) }

// Atan returns the angle whose tangent is x.
func Atan(x float64) float64 { return Atan2(x, 1) }

// otherLeg returns sqrt(1 - x²).
func otherLeg(x float64) wide {
	if math.Abs(x) == 1 {
		return wide{}
	}
	return one.add(exactProduct(-x, x)).sqrt()
}

// Asin returns the angle whose sine is x.
func Asin(x float64) float64 { return angle(wide{hi: x}, otherLeg(x)) }

// Acos returns the angle whose cosine is x.
func Acos(x float64) float64 { return angle(otherLeg(x), wide{hi: x}) }

func positive(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

// ln sums the series of 2 atanh((m-1)/(m+1)) for x's mantissa m.
func ln(x float64) wide {
	m, exponent := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, exponent = m*2, exponent-1
	}
	power := wide{hi: m - 1}.div(exactSum(m, 1))
	sum, step := power, power.mul(power)
	for n := 3.0; math.Abs(power.hi) > negligible*math.Abs(sum.hi); n += 2 {
		power = power.mul(step)
		sum = sum.add(power.div(wide{hi: n}))
	}
	return sum.add(sum).add(ln2.mul(wide{hi: float64(exponent)}))
}

func logarithm(x float64, lnBase wide) float64 {
	if !positive(x) {
		return math.Log(x)
	}
	return ln(x).div(lnBase).hi
}

// Log returns the natural logarithm.
func Log(x float64) float64 { return logarithm(x, one) }

// Log2 returns the binary logarithm.
func Log2(x float64) float64 { return logarithm(x, ln2) }

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 { return logarithm(x, ln10) }

// Pow returns x to the power y.
func Pow(x, y float64) float64 {
	estimate := math.Pow(x, y)
	size := math.Abs(estimate)
	if !positive(size) || !positive(math.Abs(x)) || !positive(math.Abs(y)) {
		return estimate
	}
	missing := ln(math.Abs(x)).mul(wide{hi: y}).add(ln(size).neg())
	return math.FMA(estimate, missing.hi, estimate)
}
