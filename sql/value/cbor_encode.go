package value

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/paulmach/orb"
)

// CBOR's major types, in the top three bits of an item's first byte.
const (
	majorUnsigned = iota << 5
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple

	majorMask = 0xE0
)

// Whole first bytes.
const (
	cborFalse     = 0xF4
	cborTrue      = 0xF5
	cborNull      = 0xF6
	cborUndefined = 0xF7
	cborFloat16   = 0xF9
	cborFloat32   = 0xFA
	cborFloat64   = 0xFB
	cborBreak     = 0xFF
)

// The tags of the protocol. The seven geometries follow tagPoint by rank.
const (
	tagDatetimeText = 0
	tagNone         = 6
	tagTable        = 7
	tagRecord       = 8
	tagUUIDText     = 9
	tagDecimal      = 10
	tagDatetime     = 12
	tagDurationText = 13
	tagDuration     = 14
	tagRegex        = 35
	tagUUID         = 37
	tagRange        = 49
	tagIncluded     = 50
	tagExcluded     = 51
	tagFile         = 55
	tagSet          = 56
	tagPoint        = 88
)

// ErrClosure refuses to store or send a closure.
var ErrClosure = errors.New("a closure cannot be stored or sent")

// AppendCBOR appends v in the form in which it is stored and sent. Identical
// values give the same bytes. It refuses closures, and whatever DecodeCBOR would.
func AppendCBOR(dst []byte, v Value) ([]byte, error) {
	var e encoder
	dst = e.value(dst, v, MaxDepth)
	return dst, e.err
}

// AppendReplyCBOR is AppendCBOR for what is sent and never stored. It leaves room
// for an envelope around the deepest record, and copies records unread.
func AppendReplyCBOR(dst []byte, v Value) ([]byte, error) {
	e := encoder{reply: true}
	dst = e.value(dst, v, 2*MaxDepth)
	return dst, e.err
}

type encoder struct {
	reply      bool
	regexBytes int
	err        error
}

// value appends v, which may nest levels deep.
func (e *encoder) value(dst []byte, v Value, levels int) []byte {
	switch v.kind {
	case KindNone:
		return append(dst, majorTag|tagNone, cborNull)
	case KindNull:
		return append(dst, cborNull)
	case KindBool:
		return append(dst, cborFalse+byte(v.num))
	case KindInt:
		return appendCBORInt(dst, v.Int())
	case KindFloat:
		return appendCBORFloat(dst, v.Float())
	case KindString:
		return appendCBORText(dst, v.Str())
	case KindArray, KindSet, KindObject, KindRecord, KindRange, KindGeometry:
		if levels == 0 {
			e.err = ErrTooDeep
			return dst
		}
		return e.container(dst, v, levels-1)
	case KindRegex:
		if e.regexBytes += len(v.Regex().String()); e.regexBytes > maxRegexBytes && !e.reply {
			e.err = errRegexBytes
		}
	case KindClosure:
		e.err = ErrClosure
		return dst
	}
	return appendCBORLeaf(dst, v)
}

func (e *encoder) container(dst []byte, v Value, levels int) []byte {
	switch v.kind {
	case KindObject:
		if v.aux == objectEncoded && (e.reply || nestsWithin(v.encoded(), levels+1)) {
			return append(dst, v.encoded()...)
		}
		fields := v.Fields()
		dst = appendHead(dst, majorMap, uint64(len(fields)))
		for i := range fields {
			dst = e.value(appendCBORText(dst, fields[i].Name), fields[i].Value, levels)
		}
		return dst
	case KindRecord:
		dst = appendCBORText(append(dst, majorTag|tagRecord, majorArray|2), v.Record().Table)
		return e.value(dst, v.Record().Key, levels)
	case KindRange:
		dst = append(appendHead(dst, majorTag, tagRange), majorArray|2)
		return e.bound(e.bound(dst, v.Range().Begin, levels), v.Range().End, levels)
	case KindGeometry:
		return e.container(appendHead(dst, majorTag, uint64(tagPoint+GeometryRank(v))), geometryParts(v), levels)
	case KindSet:
		dst = appendHead(dst, majorTag, tagSet)
	}
	dst = appendHead(dst, majorArray, v.num)
	for _, item := range v.Items() {
		dst = e.value(dst, item, levels)
	}
	return dst
}

func (e *encoder) bound(dst []byte, b Bound, levels int) []byte {
	switch b.Kind {
	case Included:
		return e.value(appendHead(dst, majorTag, tagIncluded), b.Value, levels)
	case Excluded:
		return e.value(appendHead(dst, majorTag, tagExcluded), b.Value, levels)
	}
	return append(dst, cborNull)
}

// geometryParts returns the array under a geometry's tag: the two floats of a
// point, or the geometries that make up any other.
func geometryParts(v Value) Value {
	switch g := v.Geometry().(type) {
	case orb.Point:
		return pointArray(g)
	case orb.LineString:
		return geometries(g)
	case orb.Polygon:
		return arrayOf(g, func(ring orb.Ring) Value { return Geometry(orb.LineString(ring)) })
	case orb.MultiPoint:
		return geometries(g)
	case orb.MultiLineString:
		return geometries(g)
	case orb.MultiPolygon:
		return geometries(g)
	}
	return geometries(v.Geometry().(orb.Collection))
}

func geometries[T orb.Geometry](parts []T) Value {
	return arrayOf(parts, func(part T) Value { return Geometry(part) })
}

func appendCBORLeaf(dst []byte, v Value) []byte {
	switch v.kind {
	case KindDecimal:
		return appendCBORText(append(dst, majorTag|tagDecimal), v.Decimal().Text('f'))
	case KindDatetime:
		dst = appendCBORInt(append(dst, majorTag|tagDatetime, majorArray|2), v.Int())
		return appendHead(dst, majorUnsigned, uint64(v.aux))
	case KindDuration:
		dst = append(dst, majorTag|tagDuration)
		switch {
		case v.aux != 0:
			return appendHead(appendHead(append(dst, majorArray|2), majorUnsigned, v.num), majorUnsigned, uint64(v.aux))
		case v.num != 0:
			return appendHead(append(dst, majorArray|1), majorUnsigned, v.num)
		}
		return append(dst, majorArray)
	case KindUUID:
		id := v.UUID()
		return append(append(appendHead(dst, majorTag, tagUUID), majorBytes|16), id[:]...)
	case KindTable:
		return appendCBORText(append(dst, majorTag|tagTable), v.Str())
	case KindFile:
		bucket, key := v.File()
		return appendCBORText(appendCBORText(append(appendHead(dst, majorTag, tagFile), majorArray|2), bucket), key)
	case KindRegex:
		return appendCBORText(appendHead(dst, majorTag, tagRegex), v.Regex().String())
	}
	return append(appendHead(dst, majorBytes, v.num), v.Bytes()...)
}

func appendCBORInt(dst []byte, n int64) []byte {
	if n < 0 {
		return appendHead(dst, majorNegative, uint64(^n))
	}
	return appendHead(dst, majorUnsigned, uint64(n))
}

func appendCBORFloat(dst []byte, f float64) []byte {
	bits := math.Float64bits(f)
	if math.IsNaN(f) {
		bits = 0x7FF8 << 48
	}
	return binary.BigEndian.AppendUint64(append(dst, cborFloat64), bits)
}

func appendCBORText(dst []byte, s string) []byte {
	return append(appendHead(dst, majorText, uint64(len(s))), s...)
}

func appendHead(dst []byte, major byte, n uint64) []byte {
	switch {
	case n < 24:
		return append(dst, major|byte(n))
	case n <= math.MaxUint8:
		return append(dst, major|24, byte(n))
	case n <= math.MaxUint16:
		return append(dst, major|25, byte(n>>8), byte(n))
	case n <= math.MaxUint32:
		return binary.BigEndian.AppendUint32(append(dst, major|26), uint32(n))
	}
	return binary.BigEndian.AppendUint64(append(dst, major|27), n)
}
