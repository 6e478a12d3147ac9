package value

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/paulmach/orb"
)

// Size is how many bytes a Value itself takes.
const Size = int64(unsafe.Sizeof(Value{}))

const (
	fieldBytes = int64(unsafe.Sizeof(Field{}))
	// boxBytes stands for a small payload behind a pointer.
	boxBytes = 64
	// regexBytesPerByte is a usual ratio of a compiled pattern to its text.
	regexBytesPerByte = 128
)

// Footprint estimates the bytes that v refers to. A part that occurs twice counts
// twice, as it does once encoded. It stops counting soon after limit.
func (v Value) Footprint(limit int64) int64 {
	if v.kind == KindString || v.IsEncoded() {
		return int64(v.num)
	}
	return v.footprint(limit)
}

func (v Value) footprint(limit int64) (total int64) {
	switch v.kind {
	case KindNone, KindNull, KindBool, KindInt, KindFloat, KindDuration, KindDatetime:
		return 0
	case KindBytes, KindTable:
		return int64(v.num)
	case KindArray, KindSet:
		items := v.Items()
		total = Size * int64(len(items))
		for i := 0; i < len(items) && total <= limit; i++ {
			total += items[i].Footprint(limit - total)
		}
		return total
	case KindObject:
		fields := v.Fields()
		for i := 0; i < len(fields) && total <= limit; i++ {
			total += fieldBytes + int64(len(fields[i].Name)) + fields[i].Value.Footprint(limit-total)
		}
		return total
	case KindRecord:
		return fieldBytes + int64(len(v.Record().Table)) + v.Record().Key.Footprint(limit)
	case KindRange:
		total = boxBytes + v.Range().Begin.Value.Footprint(limit)
		return total + v.Range().End.Value.Footprint(limit-total)
	case KindGeometry:
		return geometryFootprint(v.Geometry())
	case KindFile:
		bucket, key := v.File()
		return boxBytes + int64(len(bucket)+len(key))
	case KindRegex:
		return regexBytesPerByte * int64(1+len(v.Regex().String()))
	}
	return boxBytes
}

func geometryFootprint(g orb.Geometry) int64 {
	const pointBytes = int64(unsafe.Sizeof(orb.Point{}))
	switch g := g.(type) {
	case orb.LineString:
		return boxBytes + pointBytes*int64(len(g))
	case orb.Ring:
		return geometryFootprint(orb.LineString(g))
	case orb.MultiPoint:
		return geometryFootprint(orb.LineString(g))
	case orb.Polygon:
		return partsFootprint(g)
	case orb.MultiLineString:
		return partsFootprint(g)
	case orb.MultiPolygon:
		return partsFootprint(g)
	case orb.Collection:
		return partsFootprint(g)
	}
	return pointBytes
}

func partsFootprint[T orb.Geometry](parts []T) (total int64) {
	for _, part := range parts {
		total += geometryFootprint(part)
	}
	return boxBytes + total
}

// Branches reports whether two or more of the direct parts of v have parts of
// their own. A value that does not branch is hardly larger than its largest part.
func (v Value) Branches() bool {
	nested := 0
	switch {
	case v.depth() < 2:
	case v.IsList():
		for _, item := range v.Items() {
			nested += int(min(item.depth(), 1))
		}
	case v.kind == KindObject:
		for _, field := range v.Fields() {
			nested += int(min(field.Value.depth(), 1))
		}
	default:
		return true
	}
	return nested > 1
}

// Stored returns the value that AppendCBOR wrote to cbor. The bytes are trusted,
// and the value refers to them.
func Stored(cbor []byte) Value {
	if cbor[0]&majorMask == majorMap {
		return Encoded(cbor)
	}
	v, _ := readStored(cbor, 0)
	return v
}

// Detached returns an identical value in memory of its own, so that it does not
// keep alive the larger block that it was read from. A value that cannot be
// stored is returned as it is.
func (v Value) Detached() Value {
	switch {
	case v.kind <= KindDecimal || v.kind == KindDuration || v.kind == KindDatetime:
		return v
	case v.kind == KindString:
		return String(strings.Clone(v.Str()))
	case v.IsEncoded():
		return Encoded(bytes.Clone(v.stored()))
	}
	var scratch [256]byte
	cbor, err := AppendCBOR(scratch[:0], v)
	if err != nil {
		return v
	}
	return Stored(bytes.Clone(cbor))
}

// DecodedFootprint estimates what DecodeCBOR allocates for untrusted bytes.
func DecodedFootprint(cbor []byte) (total int64) {
	for at := 0; at < len(cbor); total += Size + 8 {
		if size := itemSizes[cbor[at]]; size != 0 {
			at += int(size)
			continue
		}
		d := decoder{input: cbor, at: at}
		if d.skip(cborBreak) {
			at++
			continue
		}
		if h := d.head(); (h.major() == majorBytes || h.major() == majorText) && !h.indefinite() {
			d.take(h.n)
		}
		at = d.at
	}
	return total
}
