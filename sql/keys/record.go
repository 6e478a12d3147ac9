package keys

import (
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/value"
)

// AppendRecordKey appends the key of a record id so that DecodeRecordKey gives it
// back. Keys sort as values do, and then by the kinds of their numbers, so [5]
// and [5f] are neighbours but two keys.
func AppendRecordKey(dst []byte, key value.Value) []byte {
	switch key.Kind() {
	case value.KindInt, value.KindString, value.KindUUID:
		return appendKeyOrder(dst, key)
	}
	numbers := make([]byte, 0, 16)
	dst = appendValue(dst, key, &numbers)
	return append(dst, numbers...)
}

// appendKeyOrder appends the part of a record key that equal keys share.
func appendKeyOrder(dst []byte, key value.Value) []byte {
	if key.Kind() == value.KindInt {
		return appendInt(dst, key.Int())
	}
	return AppendValue(dst, key)
}

// AppendRecords appends the prefix of all records of a table.
func AppendRecords(dst []byte, table Space) []byte { return AppendSpace(dst, table, SectionRecords) }

// AppendRecord appends the key under which a record is stored.
func AppendRecord(dst []byte, table Space, key value.Value) []byte {
	return AppendRecordKey(AppendRecords(dst, table), key)
}

// RecordRange returns the records of a table whose keys lie in a range, or all of
// them for nil. The bounds are record keys. Start is never after End.
func RecordRange(table Space, keys *value.Span) kv.Range {
	r := kv.Prefix(AppendRecords(nil, table))
	if keys == nil {
		return r
	}
	if keys.Begin.Kind != value.Unbounded {
		r.Start = boundary(table, keys.Begin, value.Excluded)
	}
	if keys.End.Kind != value.Unbounded {
		r.End = boundary(table, keys.End, value.Included)
	}
	if string(r.Start) > string(r.End) {
		r.End = r.Start
	}
	return r
}

// boundary returns the position before the records that equal a bound, or after
// them if the bound is of the given kind.
func boundary(table Space, b value.Bound, after value.BoundKind) []byte {
	key := appendKeyOrder(AppendRecords(nil, table), b.Value)
	if b.Kind == after {
		return kv.AppendPrefixEnd(key[:0], key)
	}
	return key
}

// SplitRecord returns the space of a key that is in the section of records.
func SplitRecord(k []byte) (table Space, ok bool) {
	table, ok = SpaceOf(k)
	if !ok || len(k) == int(k[0])+1 || k[k[0]] != SectionRecords {
		return 0, false
	}
	return table, true
}

// SpaceOf returns the space of a key that begins with a space and a section.
func SpaceOf(k []byte) (Space, bool) {
	if len(k) == 0 || k[0] == 0 || k[0] > 5 || len(k) <= int(k[0]) {
		return 0, false
	}
	return Space(bigEndian(k[1:k[0]])), true
}
