package value

import (
	"encoding/binary"
	"math"
)

// AppendFloats appends the elements of v, and reports false unless it is an
// array of numbers.
func (v Value) AppendFloats(floats []float64) ([]float64, bool) {
	if v.kind != KindArray {
		return floats, false
	}
	for _, item := range v.Items() {
		if !item.IsNumber() {
			return floats, false
		}
		floats = append(floats, item.AsFloat())
	}
	return floats, true
}

// AppendFloatsOf is AppendFloats on a field. It reads a stored record in place.
func (v Value) AppendFloatsOf(floats []float64, field string) ([]float64, bool) {
	if !v.IsEncoded() {
		return v.Get(field).AppendFloats(floats)
	}
	b := v.stored()
	at := findStored(b, field)
	if at == 0 || b[at]&majorMask != majorArray {
		return floats, false
	}
	count, at := storedHead(b, at)
	for range count {
		if b[at] == cborFloat64 {
			floats, at = append(floats, math.Float64frombits(binary.BigEndian.Uint64(b[at+1:]))), at+9
			continue
		}
		var item Value
		if item, at = readStored(b, at); !item.IsNumber() {
			return floats, false
		}
		floats = append(floats, item.AsFloat())
	}
	return floats, true
}
