// Package value holds SurrealQL's values and all that depends on nothing else:
// their order, arithmetic, casts, and their text, CBOR and JSON forms.
//
// Values are immutable. A constructor keeps the slice it is given and an
// accessor returns the value's own, so neither may be changed afterwards.
package value

import (
	"math"
	"unsafe"
)

// Kind is the run-time type of a value.
type Kind uint8

// The kinds, in the order in which values of different kinds sort. The three
// kinds of number sort together.
const (
	KindNone Kind = iota
	KindNull
	KindBool
	KindInt
	KindFloat
	KindDecimal
	KindString
	KindDuration
	KindDatetime
	KindUUID
	KindArray
	KindSet
	KindObject
	KindGeometry
	KindBytes
	KindTable
	KindRecord
	KindFile
	KindRegex
	KindRange
	KindClosure
)

// Value is any SurrealQL value; the zero Value is NONE. It fits in registers,
// and scalars, strings and slices enter it without an allocation. Compare
// values with Equal, never with ==.
type Value struct {
	ptr  unsafe.Pointer // First byte or element, or the boxed payload.
	num  uint64         // Bits of a number, seconds, or the length behind ptr.
	aux  uint32         // Nanoseconds, objectEncoded, or twice the depth.
	kind Kind
}

// The values that carry nothing.
var (
	None = Value{}
	Null = Value{kind: KindNull}
)

// Bool returns true or false.
func Bool(b bool) Value {
	if b {
		return Value{kind: KindBool, num: 1}
	}
	return Value{kind: KindBool}
}

// Int returns an int.
func Int(n int64) Value { return Value{kind: KindInt, num: uint64(n)} }

// Float returns a float.
func Float(f float64) Value { return Value{kind: KindFloat, num: math.Float64bits(f)} }

// String returns a string, which must be valid UTF-8.
func String(s string) Value { return text(KindString, s) }

// Table returns the name of a table.
func Table(name string) Value { return text(KindTable, name) }

func text(kind Kind, s string) Value {
	return Value{kind: kind, ptr: unsafe.Pointer(unsafe.StringData(s)), num: uint64(len(s))}
}

// Bytes returns a byte string.
func Bytes(b []byte) Value { return slice(KindBytes, b) }

// Array returns an array.
func Array(items []Value) Value { return list(KindArray, items) }

func list(kind Kind, items []Value) Value {
	var deepest uint32
	for i := range items {
		deepest = max(deepest, items[i].depth())
	}
	return slice(kind, items).above(deepest)
}

func slice[T any](kind Kind, items []T) Value {
	return Value{kind: kind, ptr: unsafe.Pointer(unsafe.SliceData(items)), num: uint64(len(items))}
}

// RecordID names a record. Key is an int, string, UUID, array or object, or a
// range of those, which names many records.
type RecordID struct {
	Table string
	Key   Value
}

// Record returns a record id.
func Record(table string, key Value) Value { return (&RecordID{table, key}).Value() }

// Value returns id as a value, after which it must not change.
func (id *RecordID) Value() Value {
	return Value{kind: KindRecord, ptr: unsafe.Pointer(id)}.above(id.Key.depth())
}

// BoundKind says whether a range has an end, and whether it holds it.
type BoundKind uint8

// The kinds of bound.
const (
	Unbounded BoundKind = iota
	Included
	Excluded
)

// Bound is one end of a range.
type Bound struct {
	Kind  BoundKind
	Value Value
}

// Span is the content of a range value.
type Span struct {
	Begin, End Bound
}

// Range returns a range.
func Range(begin, end Bound) Value {
	return Value{kind: KindRange, ptr: unsafe.Pointer(&Span{begin, end})}.above(max(begin.Value.depth(), end.Value.depth()))
}

// Callable is the content of a closure value. The executor implements it.
type Callable interface {
	// Source is the closure as SurrealQL.
	Source() string
}

// Closure returns a closure.
func Closure(c Callable) Value { return Value{kind: KindClosure, ptr: unsafe.Pointer(&c)} }

// Kind returns the value's run-time type. Each accessor below may be called
// only on the kinds that it names.
func (v Value) Kind() Kind { return v.kind }

// IsNone reports whether v is NONE.
func (v Value) IsNone() bool { return v.kind == KindNone }

// IsNullish reports whether v is NONE or NULL.
func (v Value) IsNullish() bool { return v.kind <= KindNull }

// IsNumber reports whether v is an int, a float or a decimal.
func (v Value) IsNumber() bool { return v.kind >= KindInt && v.kind <= KindDecimal }

// IsList reports whether v is an array or a set.
func (v Value) IsList() bool { return v.kind == KindArray || v.kind == KindSet }

// Bool returns a bool.
func (v Value) Bool() bool { return v.num != 0 }

// Int returns an int.
func (v Value) Int() int64 { return int64(v.num) }

// Float returns a float.
func (v Value) Float() float64 { return math.Float64frombits(v.num) }

// Str returns the text of a string or the name of a table.
func (v Value) Str() string {
	v.expect(v.kind == KindString || v.kind == KindTable)
	return unsafe.String((*byte)(v.ptr), v.num)
}

// Bytes returns a byte string.
func (v Value) Bytes() []byte {
	v.expect(v.kind == KindBytes)
	return unsafe.Slice((*byte)(v.ptr), v.num)
}

// Items returns the elements of an array or a set.
func (v Value) Items() []Value {
	v.expect(v.IsList())
	return unsafe.Slice((*Value)(v.ptr), v.num)
}

// Record returns a record id.
func (v Value) Record() *RecordID {
	v.expect(v.kind == KindRecord)
	return (*RecordID)(v.ptr)
}

// Range returns the bounds of a range.
func (v Value) Range() *Span {
	v.expect(v.kind == KindRange)
	return (*Span)(v.ptr)
}

// Closure returns a closure.
func (v Value) Closure() Callable {
	v.expect(v.kind == KindClosure)
	return *(*Callable)(v.ptr)
}

// expect turns a wrong accessor into a panic, which fails one query, instead of
// a read through a pointer of another type.
func (v Value) expect(rightKind bool) {
	if !rightKind {
		panic("value: accessor called on the wrong kind")
	}
}
