package keys

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"uuid"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/value"
)

var errMalformed = fmt.Errorf("malformed record key: %w", kv.ErrCorrupt)

// DecodeRecordKey reads what AppendRecordKey wrote. Decimals come back without
// trailing zeros, and -0f as 0f.
func DecodeRecordKey(b []byte) (key value.Value, rest []byte, err error) {
	d := decoder{rest: b}
	if len(b) > 0 && b[0] > tagNegativeHuge && b[0] < tagPositiveHuge {
		key = signed(d.whole(d.byte()))
	} else {
		// The kinds of the numbers follow the value. Nearly always they are ints.
		key = d.value()
		kinds := d.take(d.numbers)
		if slices.ContainsFunc(kinds, func(kind byte) bool { return kind != 0 }) {
			again := decoder{rest: b, kinds: kinds}
			key = again.value()
			d.failed = d.failed || again.failed
		}
	}
	if d.failed {
		return value.None, nil, errMalformed
	}
	return key, d.rest, nil
}

// A decoder that has failed reads zeros, which end every list.
type decoder struct {
	rest    []byte
	kinds   []byte // Of each number; nil reads them all as ints.
	numbers int    // How many have been read.
	failed  bool
}

func (d *decoder) check(ok bool) {
	if !ok {
		d.failed, d.rest = true, nil
	}
}

func (d *decoder) take(n int) []byte {
	if d.check(n <= len(d.rest)); d.failed {
		return make([]byte, n)
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) byte() byte { return d.take(1)[0] }

func (d *decoder) name() (name string) {
	name, d.rest = DecodeName(d.rest)
	d.check(d.rest != nil)
	return name
}

func (d *decoder) value() value.Value { return d.tagged(d.byte()) }

func (d *decoder) tagged(tag byte) value.Value {
	switch tag {
	case tagNone:
		return value.None
	case tagNull:
		return value.Null
	case tagFalse, tagTrue:
		return value.Bool(tag == tagTrue)
	case tagString:
		return value.String(d.name())
	case tagDuration:
		return value.Duration(value.Dur{Secs: bigEndian(d.take(8)), Nanos: uint32(bigEndian(d.take(4)))})
	case tagDatetime:
		v, ok := value.UnixDatetime(int64(bigEndian(d.take(8))^signBit), uint32(bigEndian(d.take(4))))
		d.check(ok)
		return v
	case tagUUID:
		return value.UUID(uuid.UUID(d.take(16)))
	case tagArray:
		return value.Array(d.items())
	case tagSet:
		return value.Set(d.items())
	case tagObject:
		var fields value.Fields
		for d.byte() == tagField {
			fields = append(fields, value.Field{Name: d.name(), Value: d.value()})
		}
		return value.Object(fields)
	case tagGeometry:
		d.byte()
		v, ok := value.GeometryFromObject(d.value())
		d.check(ok)
		return v
	case tagBytes:
		return value.Bytes([]byte(d.name()))
	case tagTable:
		return value.Table(d.name())
	case tagRecord:
		return value.Record(d.name(), d.value())
	case tagFile:
		return value.File(d.name(), d.name())
	case tagRegex:
		v, err := value.Regex(d.name())
		d.check(err == nil)
		return v
	case tagRange:
		return value.Range(d.bound(), d.bound())
	}
	if d.check(tag >= tagNegativeInfinity && tag <= tagNaN); d.failed {
		return value.None
	}
	return d.number(tag)
}

func (d *decoder) items() (items []value.Value) {
	for tag := d.byte(); tag != tagEnd; tag = d.byte() {
		items = append(items, d.tagged(tag))
	}
	return items
}

func (d *decoder) bound() value.Bound {
	kind := value.BoundKind(d.byte())
	if kind == value.Unbounded {
		return value.Bound{}
	}
	return value.Bound{Kind: kind, Value: d.value()}
}

// whole reads a whole part. invert is what its bytes were xored with.
func (d *decoder) whole(tag byte) (magnitude uint64, invert byte) {
	if tag >= tagPositive {
		return bigEndian(d.take(int(tag - tagPositive))), 0
	}
	for _, c := range d.take(int(tagNegative - tag)) {
		magnitude = magnitude<<8 | uint64(^c)
	}
	return magnitude, 0xFF
}

func signed(magnitude uint64, invert byte) value.Value {
	if invert != 0 {
		return value.Int(-int64(magnitude))
	}
	return value.Int(int64(magnitude))
}

func (d *decoder) number(tag byte) value.Value {
	kind := value.KindInt
	if d.numbers < len(d.kinds) {
		kind += value.Kind(d.kinds[d.numbers])
	}
	d.numbers++

	var text string
	switch tag {
	case tagNaN:
		return value.Float(math.NaN())
	case tagInfinity, tagNegativeInfinity:
		return value.Float(math.Inf(int(tag) - tagPositive))
	case tagPositiveHuge, tagNegativeHuge:
		invert := byte(0)
		if tag == tagNegativeHuge {
			invert = 0xFF
		}
		digits, point := d.digits(d.byte()^invert, invert)
		text = "0." + digits + "e" + strconv.Itoa(point)
	default:
		magnitude, invert := d.whole(tag)
		fraction := ""
		if first := d.byte() ^ invert; first != noFraction {
			digits, point := d.digits(first, invert)
			fraction = "." + strings.Repeat("0", max(-point, 0)) + digits
		}
		if kind == value.KindInt {
			return signed(magnitude, invert)
		}
		text = strconv.FormatUint(magnitude, 10) + fraction
	}
	if tag <= tagNegative {
		text = "-" + text
	}
	if kind == value.KindDecimal {
		v, err := value.ParseDecimal(text)
		d.check(err == nil)
		return v.Normalized()
	}
	f, err := strconv.ParseFloat(text, 64)
	d.check(err == nil)
	return value.Float(f)
}

// digits reads what appendDigits wrote, after its first byte.
func (d *decoder) digits(first, invert byte) (digits string, point int) {
	point = int(first)<<8 + int(d.byte()^invert) - exponentBias
	var text []byte
	for more := true; more && !d.failed; {
		pair := d.byte() ^ invert
		text, more = append(text, '0'+pair/20, '0'+pair/2%10), pair%2 == 1
	}
	return string(text), point
}
