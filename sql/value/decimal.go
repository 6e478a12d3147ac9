package value

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"unsafe"

	"github.com/cockroachdb/apd/v3"
)

// A decimal is a coefficient of 96 bits with up to 28 digits after the point.
const (
	decimalBits   = 96
	decimalScale  = 28
	decimalDigits = 29
)

// DecimalContext computes with more digits than a decimal holds, so that
// Decimal does the only rounding that shows. It must not be changed.
var DecimalContext = &apd.Context{
	Precision:   64,
	MaxExponent: apd.MaxExponent,
	MinExponent: apd.MinExponent,
	Traps:       apd.DefaultTraps,
	Rounding:    apd.RoundHalfEven,
}

var errDecimalRange = errors.New("the number is outside the range of a decimal")

// Decimal returns the decimal nearest to d, which it may keep. It fails if d is
// too large or not finite.
func Decimal(d *apd.Decimal) (Value, error) {
	wholeDigits := d.NumDigits() + int64(d.Exponent)
	if d.Form != apd.Finite || wholeDigits > decimalDigits && !d.IsZero() {
		return None, errDecimalRange
	}
	if d.IsZero() || wholeDigits < -decimalScale {
		d = apd.New(0, min(max(d.Exponent, -decimalScale), 0))
	}
	fitted := d
	exponent := min(max(d.Exponent, -decimalScale, int32(wholeDigits)-decimalDigits), 0)
	for ; fitted.Exponent > 0 || fitted.Exponent < -decimalScale || fitted.Coeff.BitLen() > decimalBits; exponent++ {
		fitted = new(apd.Decimal)
		if _, err := DecimalContext.Quantize(fitted, d, exponent); err != nil || exponent > 0 {
			return None, errDecimalRange
		}
		fitted.Negative = fitted.Negative && !fitted.IsZero()
	}
	return Value{kind: KindDecimal, ptr: unsafe.Pointer(fitted)}, nil
}

// Decimal returns a decimal, which must not be changed.
func (v Value) Decimal() *apd.Decimal {
	v.expect(v.kind == KindDecimal)
	return (*apd.Decimal)(v.ptr)
}

// AsDecimal returns any finite number as a decimal of unlimited size, which
// must not be changed. A float stands for its shortest round-trip digits, except
// that a whole one below 2^64 stands for itself, so that it equals its int.
func (v Value) AsDecimal() (*apd.Decimal, bool) {
	switch v.kind {
	case KindDecimal:
		return v.Decimal(), true
	case KindInt:
		return apd.New(v.Int(), 0), true
	case KindFloat:
		f, d := v.Float(), new(apd.Decimal)
		if size := math.Abs(f); size < 0x1p64 && size == math.Trunc(size) {
			d.Coeff.SetUint64(uint64(size))
			d.Negative = f < 0
			return d, true
		}
		_, err := d.SetFloat64(f)
		return d, err == nil && d.Form == apd.Finite
	}
	return nil, false
}

// maxDecimalText bounds the quadratic work of reading digits.
const maxDecimalText = 1024

// ParseDecimal reads a decimal without its suffix, and keeps trailing zeros.
func ParseDecimal(s string) (Value, error) {
	if len(s) <= maxDecimalText {
		if d, _, err := apd.NewFromString(strings.ReplaceAll(s, "_", "")); err == nil {
			return Decimal(d)
		}
	}
	return None, fmt.Errorf("%s is not a decimal", brief(String(s)))
}

// Normalized returns a decimal without its trailing zeros, as a literal reads,
// and any other value as it is.
func (v Value) Normalized() Value {
	if v.kind != KindDecimal || v.Decimal().Exponent == 0 {
		return v
	}
	reduced, _ := new(apd.Decimal).Reduce(v.Decimal())
	normal, _ := Decimal(reduced) // The same number still fits.
	return normal
}
