package aggregate

import (
	"bytes"

	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// A direction says which end of the order of values comes first. Equal values
// that differ, as 1 and 1f do, follow the order of their CBOR in both.
type direction int

const (
	least    direction = 1
	greatest direction = -1
)

func (d direction) compare(a, b value.Value) int {
	if order := value.Compare(a, b); order != 0 || value.Identical(a, b) {
		return order * int(d)
	}
	return bytes.Compare(appendTieBreak(nil, a), appendTieBreak(nil, b))
}

func appendTieBreak(dst []byte, v value.Value) []byte {
	dst, _ = value.AppendCBOR(dst, v) // Numbers and datetimes always encode.
	return dst
}

// extreme keeps the first value in its direction.
type extreme struct {
	takes     *value.Type
	direction direction
	first     value.Value
	found     bool
}

func ranking(name string, takes *value.Type, d direction, ofNothing value.Value) *Func {
	return &Func{Name: name, takes: takes, New: func() Accumulator {
		return &extreme{takes: takes, direction: d, first: ofNothing}
	}}
}

func (e *extreme) Add(v value.Value) error {
	if e.takes.Accepts(v) && (!e.found || e.direction.compare(v, e.first) < 0) {
		e.first, e.found = v, true
	}
	return nil
}

func (e *extreme) Result() (value.Value, error) { return e.first, nil }

func (e *extreme) AppendRank(dst []byte, v value.Value) ([]byte, bool) {
	if !e.takes.Accepts(v) {
		return dst, false
	}
	start := len(dst)
	if dst = keys.AppendValue(dst, v); e.direction == greatest {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return appendTieBreak(dst, v), true
}
