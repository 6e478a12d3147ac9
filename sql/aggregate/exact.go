package aggregate

import (
	"math"
	"math/big"
	"math/bits"

	"github.com/cockroachdb/apd/v3"

	"github.com/varodb/varo/sql/value"
)

// unrounded adds and multiplies decimals with as many digits as that takes.
var unrounded = apd.BaseContext

// exact is a sum that loses nothing, kept in three parts that each have a quick
// addition.
type exact struct {
	high int64 // With low, a 128-bit integer.
	low  uint64
	// partials do not overlap and grow in size (Shewchuk, "Adaptive Precision
	// Floating-Point Arithmetic"), so there are seldom more than three.
	partials []float64
	rest     *apd.Decimal // What fits neither; nil is zero.
}

// addInt adds n times sign, which is 1 or -1.
func (e *exact) addInt(n, sign int64) {
	var carry uint64
	if sign > 0 {
		e.low, carry = bits.Add64(e.low, uint64(n), 0)
	} else {
		e.low, carry = bits.Sub64(e.low, uint64(n), 0)
	}
	e.high += sign * (n>>63 + int64(carry))
}

// addFloat adds a finite float.
func (e *exact) addFloat(x float64) error {
	if math.Abs(x) > 0x1p900 { // Partials must not overflow.
		return e.addDecimal(decimalOfFloat(x), 1)
	}
	kept := e.partials[:0]
	for _, y := range e.partials {
		sum := x + y
		share := sum - x
		if lost := (x - (sum - share)) + (y - share); lost != 0 {
			kept = append(kept, lost)
		}
		x = sum
	}
	if x != 0 {
		kept = append(kept, x)
	}
	e.partials = kept
	return nil
}

func (e *exact) addDecimal(d *apd.Decimal, sign int64) (err error) {
	if e.rest == nil {
		e.rest = new(apd.Decimal)
	}
	if sign > 0 {
		_, err = unrounded.Add(e.rest, e.rest, d)
	} else {
		_, err = unrounded.Sub(e.rest, e.rest, d)
	}
	return err
}

// addSquare adds the square of a finite number times sign.
func (e *exact) addSquare(v value.Value, sign int64) error {
	var d *apd.Decimal
	switch f := math.Abs(v.AsFloat()); {
	case v.Kind() == value.KindInt && f < 0x1p31:
		e.addInt(v.Int()*v.Int(), sign)
		return nil
	case v.Kind() != value.KindFloat:
		d, _ = v.AsDecimal()
	case f < 0x1p400 && f > 0x1p-400 || f == 0:
		// The fused product gives exactly what the rounded one loses.
		square := float64(f * f)
		if err := e.addFloat(float64(sign) * square); err != nil {
			return err
		}
		return e.addFloat(float64(sign) * math.FMA(f, f, -square))
	default:
		d = decimalOfFloat(f)
	}
	var square apd.Decimal
	if _, err := unrounded.Mul(&square, d, d); err != nil {
		return err
	}
	return e.addDecimal(&square, sign)
}

// decimalOfFloat returns every digit of a finite float: n/2^k is n*5^k/10^k.
func decimalOfFloat(f float64) *apd.Decimal {
	ratio := new(big.Rat).SetFloat64(f)
	k := int64(ratio.Denom().BitLen() - 1)
	digits := new(big.Int).Exp(big.NewInt(5), big.NewInt(k), nil)
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(digits.Mul(digits, ratio.Num())), int32(-k))
}

// whole returns the 128-bit integer.
func (e *exact) whole() *big.Int {
	n := big.NewInt(e.high)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(e.low))
}

// smallWhole returns the 128-bit integer if it fits in 64.
func (e *exact) smallWhole() (int64, bool) { return int64(e.low), e.high == int64(e.low)>>63 }

func (e *exact) ratio() *big.Rat {
	total := new(big.Rat).SetInt(e.whole())
	for _, partial := range e.partials {
		total.Add(total, new(big.Rat).SetFloat64(partial))
	}
	if e.rest != nil {
		rest, _ := new(big.Rat).SetString(e.rest.Text('f'))
		total.Add(total, rest)
	}
	return total
}

// float returns the float nearest to the sum.
func (e *exact) float() float64 {
	// One addition of two floats rounds correctly.
	if n, ok := e.smallWhole(); ok && e.rest == nil && n > -1<<53 && n < 1<<53 {
		switch {
		case len(e.partials) == 0:
			return float64(n)
		case len(e.partials) == 1:
			return float64(n) + e.partials[0]
		case len(e.partials) == 2 && n == 0:
			return e.partials[0] + e.partials[1]
		}
	}
	f, _ := e.ratio().Float64()
	return f
}

func (e *exact) state() value.Value {
	state := []value.Value{value.Int(e.high), value.Int(int64(e.low)), value.None}
	if e.rest != nil && !e.rest.IsZero() {
		state[2] = value.String(e.rest.String())
	}
	for _, partial := range e.partials {
		state = append(state, value.Float(partial))
	}
	return value.Array(state)
}

func (e *exact) restore(state value.Value) (err error) {
	items := state.Items()
	e.high, e.low = items[0].Int(), uint64(items[1].Int())
	for _, partial := range items[3:] {
		e.partials = append(e.partials, partial.Float())
	}
	if !items[2].IsNone() {
		e.rest, _, err = apd.NewFromString(items[2].Str())
	}
	return err
}
