package keys

import (
	"bytes"
	"encoding/binary"
	"math"
	"strconv"

	"github.com/varodb/varo/sql/value"
)

// A number is its whole part and then its fraction, or, from 2^64 up, only
// digits. Digits are a biased exponent, which never starts with noFraction, and
// pairs of digits. All but the tag is inverted for a negative number.
const (
	noFraction   = 0x00
	exponentBias = 0x0400
)

func appendNumber(dst []byte, v value.Value) []byte {
	var scratch [48]byte
	var text []byte
	switch n, whole := v.AsInt(); {
	case whole:
		return append(appendInt(dst, n), noFraction^byte(n>>63))
	case v.Kind() == value.KindDecimal:
		text = v.Decimal().Append(scratch[:0], 'e')
	case math.IsNaN(v.Float()):
		return append(dst, tagNaN)
	case math.IsInf(v.Float(), 1):
		return append(dst, tagInfinity)
	case math.IsInf(v.Float(), -1):
		return append(dst, tagNegativeInfinity)
	case math.Abs(v.Float()) < 0x1p63:
		text = strconv.AppendFloat(scratch[:0], v.Float(), 'e', -1, 64)
	default:
		d, _ := v.AsDecimal()
		text = d.Append(scratch[:0], 'e')
	}
	text, negative := bytes.CutPrefix(text, []byte("-"))
	start := len(dst)
	if dst = appendMagnitude(dst, text); negative {
		negate(dst[start:])
	}
	return dst
}

func appendInt(dst []byte, n int64) []byte {
	if n < 0 {
		size := byteLength(uint64(-n))
		return appendBigEndian(append(dst, byte(tagNegative-size)), ^uint64(-n), size)
	}
	return appendWhole(dst, uint64(n))
}

func appendWhole(dst []byte, n uint64) []byte {
	size := byteLength(n)
	return appendBigEndian(append(dst, byte(tagPositive+size)), n, size)
}

// negate turns the encoding of a positive number into that of its negative.
func negate(b []byte) {
	b[0] = tagNegative + tagPositive - b[0]
	for i := 1; i < len(b); i++ {
		b[i] = ^b[i]
	}
}

// appendMagnitude appends a positive number given as d.ddde±x, and overwrites it.
func appendMagnitude(dst, text []byte) []byte {
	digits, exponent, _ := bytes.Cut(text, []byte("e"))
	if len(digits) > 1 {
		digits[1] = digits[0]
		digits = bytes.TrimRight(digits[1:], "0")
	}
	point, _ := strconv.Atoi(string(exponent))
	point++ // The number is 0.digits times ten to this power.

	var whole uint64
	for i := range point {
		digit := digitAt(digits, i)
		if whole > (math.MaxUint64-uint64(digit))/10 {
			return appendDigits(append(dst, tagPositiveHuge), digits, point)
		}
		whole = whole*10 + uint64(digit)
	}
	dst = appendWhole(dst, whole)
	if point >= len(digits) {
		return append(dst, noFraction)
	}
	fraction := bytes.TrimLeft(digits[max(point, 0):], "0")
	return appendDigits(dst, fraction, point-(len(digits)-len(fraction)))
}

func digitAt(digits []byte, i int) byte {
	if i >= len(digits) {
		return 0
	}
	return digits[i] - '0'
}

// appendDigits doubles each pair of digits, and adds one if more follow.
func appendDigits(dst, digits []byte, point int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(exponentBias+point))
	for i := 0; i < len(digits); i += 2 {
		dst = append(dst, 2*(10*digitAt(digits, i)+digitAt(digits, i+1))+1)
	}
	dst[len(dst)-1]--
	return dst
}
