package keys

import (
	"encoding/binary"

	"github.com/varodb/varo/sql/value"
)

// The first byte of a value. These are stored, so they never change.
const (
	tagEnd   = 0x00 // Ends an array, a set or an object.
	tagField = 0x01 // Starts a field of an object.
	tagNone  = 0x02
	tagNull  = 0x03
	tagFalse = 0x04
	tagTrue  = 0x05

	// Numbers mirror around zero. A whole part of n bytes is n tags further out.
	tagNegativeInfinity = 0x10
	tagNegativeHuge     = 0x11
	tagNegative         = 0x1A
	tagPositive         = 0x1B
	tagPositiveHuge     = 0x24
	tagInfinity         = 0x25
	tagNaN              = 0x26

	tagString   = 0x30
	tagDuration = 0x31
	tagDatetime = 0x32
	tagUUID     = 0x33
	tagArray    = 0x34
	tagSet      = 0x35
	tagObject   = 0x36
	tagGeometry = 0x37
	tagBytes    = 0x38
	tagTable    = 0x39
	tagRecord   = 0x3A
	tagFile     = 0x3B
	tagRegex    = 0x3C
	tagRange    = 0x3D
	tagClosure  = 0x3E
)

const signBit = 1 << 63

// AppendValue appends v so that bytes compare as value.Compare does: 5, 5f and
// 5dec are one key. The first byte is never 0x00 or 0xFF.
func AppendValue(dst []byte, v value.Value) []byte { return appendValue(dst, v, nil) }

// appendValue also appends the kind of each number in v to numbers, if not nil.
func appendValue(dst []byte, v value.Value, numbers *[]byte) []byte {
	switch v.Kind() {
	case value.KindNone:
		return append(dst, tagNone)
	case value.KindNull:
		return append(dst, tagNull)
	case value.KindBool:
		if v.Bool() {
			return append(dst, tagTrue)
		}
		return append(dst, tagFalse)
	case value.KindInt, value.KindFloat, value.KindDecimal:
		if numbers != nil {
			*numbers = append(*numbers, byte(v.Kind()-value.KindInt))
		}
		return appendNumber(dst, v)
	case value.KindString:
		return AppendName(append(dst, tagString), v.Str())
	case value.KindDuration:
		return appendTime(append(dst, tagDuration), v.Dur().Secs, v.Dur().Nanos)
	case value.KindDatetime:
		t := v.Time()
		return appendTime(append(dst, tagDatetime), uint64(t.Unix())^signBit, uint32(t.Nanosecond()))
	case value.KindUUID:
		id := v.UUID()
		return append(append(dst, tagUUID), id[:]...)
	case value.KindArray:
		return appendItems(append(dst, tagArray), v.Items(), numbers)
	case value.KindSet:
		return appendItems(append(dst, tagSet), v.Items(), numbers)
	case value.KindObject:
		dst = append(dst, tagObject)
		for _, f := range v.Fields() {
			dst = appendValue(AppendName(append(dst, tagField), f.Name), f.Value, numbers)
		}
		return append(dst, tagEnd)
	case value.KindGeometry:
		return appendValue(append(dst, tagGeometry, byte(value.GeometryRank(v))), value.GeometryObject(v), numbers)
	case value.KindBytes:
		return AppendName(append(dst, tagBytes), string(v.Bytes()))
	case value.KindTable:
		return AppendName(append(dst, tagTable), v.Str())
	case value.KindRecord:
		return appendValue(AppendName(append(dst, tagRecord), v.Record().Table), v.Record().Key, numbers)
	case value.KindFile:
		bucket, key := v.File()
		return AppendName(AppendName(append(dst, tagFile), bucket), key)
	case value.KindRegex:
		return AppendName(append(dst, tagRegex), v.Regex().String())
	case value.KindRange:
		return appendBound(appendBound(append(dst, tagRange), v.Range().Begin, numbers), v.Range().End, numbers)
	}
	return AppendName(append(dst, tagClosure), v.Closure().Source())
}

func appendTime(dst []byte, secs uint64, nanos uint32) []byte {
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(dst, secs), nanos)
}

func appendItems(dst []byte, items []value.Value, numbers *[]byte) []byte {
	for _, item := range items {
		dst = appendValue(dst, item, numbers)
	}
	return append(dst, tagEnd)
}

func appendBound(dst []byte, b value.Bound, numbers *[]byte) []byte {
	if dst = append(dst, byte(b.Kind)); b.Kind == value.Unbounded {
		return dst
	}
	return appendValue(dst, b.Value, numbers)
}
