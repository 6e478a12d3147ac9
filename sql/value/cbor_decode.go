package value

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
	"uuid"

	"github.com/x448/float16"
)

// DecodeCBOR reads one value from untrusted bytes, which it may keep. Its time
// and memory are linear in their length.
func DecodeCBOR(b []byte) (Value, error) {
	d := decoder{input: b}
	if len(b) >= minShapedBytes {
		d.shapes = new([8]shape)
	}
	v := d.value(MaxDepth)
	if d.left() > 0 {
		d.fail(errors.New("bytes follow the value"))
	}
	if d.err != nil {
		return None, fmt.Errorf("invalid CBOR: %w", d.err)
	}
	return v, nil
}

var errTruncated = errors.New("the input ends early")

// A decoder keeps its first error and then reads nothing more.
type decoder struct {
	input []byte
	at    int
	// promised counts the items that open containers have room for and have yet
	// to read. Each needs a byte, which bounds what a false length can allocate.
	promised   int
	regexBytes int
	// shapes, in a long input, has the last object for some numbers of fields.
	shapes *[8]shape
	err    error
}

func (d *decoder) left() int { return len(d.input) - d.at }

func (d *decoder) fail(err error) Value {
	if d.err == nil {
		d.err = err
	}
	d.at = len(d.input)
	return None
}

// accept takes the result of a constructor that can fail.
func (d *decoder) accept(v Value, err error) Value {
	if err != nil {
		return d.fail(err)
	}
	return v
}

type head struct {
	first byte
	n     uint64
}

func (h head) major() byte      { return h.first & majorMask }
func (h head) indefinite() bool { return h.first&^majorMask == 31 }

func (d *decoder) head() head {
	if d.left() == 0 {
		d.fail(errTruncated)
		return head{first: cborNull}
	}
	first := d.input[d.at]
	d.at++
	h := head{first, uint64(first &^ majorMask)}
	switch {
	case h.n < 24:
	case h.n < 28:
		argument := d.take(1 << (h.n - 24))
		h.n = 0
		for _, b := range argument {
			h.n = h.n<<8 | uint64(b)
		}
	case !h.indefinite() || h.major() < majorBytes || h.major() > majorMap:
		d.fail(fmt.Errorf("no item starts with the byte %#x", h.first))
	}
	return h
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(d.left()) {
		d.fail(errTruncated)
		return nil
	}
	d.at += int(n)
	return d.input[d.at-int(n) : d.at]
}

// skip consumes the next byte if it is b.
func (d *decoder) skip(b byte) bool {
	if d.left() == 0 || d.input[d.at] != b {
		return false
	}
	d.at++
	return true
}

// value reads a value that may nest levels deep.
func (d *decoder) value(levels int) Value {
	h := d.head()
	switch h.major() {
	case majorUnsigned, majorNegative:
		return d.integer(h)
	case majorBytes:
		return Bytes(d.content(h))
	case majorText:
		return String(d.text(h))
	case majorArray:
		return Array(elements(d, h, levels, (*decoder).value))
	case majorMap:
		return d.object(elements(d, h, levels, (*decoder).field))
	case majorTag:
		return d.tagged(h.n, levels)
	}
	switch h.first {
	case cborFalse, cborTrue:
		return Bool(h.first == cborTrue)
	case cborNull, cborUndefined:
		return Null
	case cborFloat16:
		return Float(float64(float16.Frombits(uint16(h.n)).Float32()))
	case cborFloat32:
		return Float(float64(math.Float32frombits(uint32(h.n))))
	case cborFloat64:
		return Float(math.Float64frombits(h.n))
	}
	return d.fail(fmt.Errorf("the simple value %d has no meaning", h.n))
}

func (d *decoder) integer(h head) Value {
	switch {
	case h.n > math.MaxInt64:
		return d.fail(errors.New("an integer does not fit in 64 bits"))
	case h.major() == majorNegative:
		return Int(^int64(h.n))
	}
	return Int(int64(h.n))
}

func (d *decoder) content(h head) []byte {
	if !h.indefinite() {
		return d.take(h.n)
	}
	var joined []byte
	for d.err == nil && !d.skip(cborBreak) {
		chunk := d.expect(h.major())
		if chunk.indefinite() {
			d.fail(errors.New("a chunk of a string has no length"))
		}
		joined = append(joined, d.take(chunk.n)...)
	}
	return joined
}

func (d *decoder) text(h head) string {
	content := d.content(h)
	if !utf8.Valid(content) {
		d.fail(errors.New("a string is not UTF-8"))
	}
	return aliasString(content)
}

var majorNames = [...]string{"an unsigned integer", "a negative integer", "a byte string", "a string", "an array"}

func (d *decoder) expect(major byte) head {
	h := d.head()
	if h.major() != major {
		d.fail(fmt.Errorf("expected %s", majorNames[major>>5]))
	}
	return h
}

func (d *decoder) string() string { return d.text(d.expect(majorText)) }

func (d *decoder) field(levels int) Field { return Field{d.string(), d.value(levels)} }

// minShapedBytes is the length from which an input is likely to hold many rows.
const minShapedBytes = 4 << 10

// shape is the names of an object as they came, and the swaps that sort them.
// Rows mostly repeat the shape of the row before, which spares their sorting.
type shape struct {
	names []string
	swaps []int
}

func (d *decoder) object(fields []Field) Value {
	if d.shapes == nil || len(fields) < 4 {
		return ObjectOf(fields...)
	}
	s := &d.shapes[len(fields)%len(d.shapes)]
	if !slices.EqualFunc(s.names, fields, func(name string, f Field) bool { return name == f.Name }) {
		s.names, s.swaps = s.names[:0], nil
		for _, f := range fields {
			s.names = append(s.names, f.Name)
		}
		return ObjectOf(fields...)
	}
	if s.swaps == nil {
		s.swaps = sortingSwaps(s.names)
	}
	for i, j := range s.swaps {
		if i != j {
			fields[i], fields[j] = fields[j], fields[i]
		}
	}
	return ObjectOf(fields...)
}

// sortingSwaps returns, for each position in turn, the one to swap it with so
// that names end up in a stable order.
func sortingSwaps(names []string) []int {
	swaps := make([]int, len(names))
	for i := range swaps {
		swaps[i] = i
	}
	slices.SortStableFunc(swaps, func(a, b int) int { return strings.Compare(names[a], names[b]) })
	holder, place := make([]int, len(names)), make([]int, len(names))
	for i := range holder {
		holder[i], place[i] = i, i
	}
	for i, wanted := range swaps {
		j := place[wanted]
		swaps[i], holder[j], place[holder[i]] = j, holder[i], j
	}
	return swaps
}

// elements reads the content of the array or map that h opens.
func elements[T any](d *decoder, h head, levels int, read func(*decoder, int) T) []T {
	var items []T
	switch {
	case levels == 0:
		d.fail(ErrTooDeep)
	case h.indefinite():
		for d.err == nil && !d.skip(cborBreak) {
			items = append(items, read(d, levels-1))
		}
	case h.n > uint64(max(d.left()-d.promised, 0)):
		d.fail(errTruncated)
	default:
		items = make([]T, h.n)
		d.promised += len(items)
		for i := 0; i < len(items) && d.err == nil; i++ {
			d.promised--
			items[i] = read(d, levels-1)
		}
	}
	return items
}

// pair reads an array of two, or of fewer if short allows; the rest stay zero.
func pair[T any](d *decoder, levels int, short bool, read func(*decoder, int) T) (first, second T) {
	if levels > 0 && d.skip(majorArray|2) {
		first = read(d, levels-1)
		return first, read(d, levels-1)
	}
	var both [2]T
	items := elements(d, d.expect(majorArray), levels, read)
	if len(items) > 2 || len(items) < 2 && !short {
		d.fail(errors.New("expected an array of two"))
	}
	copy(both[:], items)
	return both[0], both[1]
}

func (d *decoder) tagged(tag uint64, levels int) Value {
	switch tag {
	case tagNone:
		if !d.skip(cborNull) {
			if levels == 0 {
				return d.fail(ErrTooDeep)
			}
			d.value(levels - 1)
		}
		return None
	case tagTable:
		return Table(d.string())
	case tagDatetimeText:
		return d.accept(ParseDatetime(d.string()))
	case tagUUIDText:
		return d.accept(ParseUUID(d.string()))
	case tagDecimal:
		return d.accept(ParseDecimal(d.string()))
	case tagDurationText:
		return d.accept(ParseDuration(d.string()))
	case tagRegex:
		pattern := d.string()
		if d.regexBytes += len(pattern); d.regexBytes > maxRegexBytes {
			return d.fail(errRegexBytes)
		}
		return d.accept(Regex(pattern))
	case tagUUID:
		if id := d.content(d.expect(majorBytes)); len(id) == len(uuid.UUID{}) {
			return UUID(uuid.UUID(id))
		}
		return d.fail(errors.New("a UUID needs 16 bytes"))
	case tagDatetime:
		return d.datetime()
	case tagDuration:
		return d.duration()
	case tagFile:
		return File(pair(d, 1, false, func(d *decoder, _ int) string { return d.string() }))
	case tagRecord:
		return d.record(levels)
	case tagRange:
		return Range(pair(d, levels, false, (*decoder).bound))
	case tagSet:
		return Set(elements(d, d.expect(majorArray), levels, (*decoder).value))
	}
	if tag < tagPoint || tag > tagPoint+rankCollection {
		return d.fail(fmt.Errorf("the tag %d has no meaning", tag))
	}
	g, ok := geometryOf(int(tag-tagPoint), Array(elements(d, d.expect(majorArray), levels, (*decoder).value)))
	if !ok {
		return d.fail(errors.New("a geometry has the wrong parts"))
	}
	return g
}

func (d *decoder) datetime() Value {
	secs, nanos := pair(d, 1, false, (*decoder).value)
	if secs.kind == KindInt && nanos.kind == KindInt && nanos.num < nanosPerSecond {
		if v, ok := UnixDatetime(secs.Int(), uint32(nanos.num)); ok {
			return v
		}
	}
	return d.fail(errors.New("a datetime is out of range"))
}

func (d *decoder) duration() Value {
	secs, nanos := pair(d, 1, true, func(d *decoder, _ int) uint64 { return d.expect(majorUnsigned).n })
	length, ok := Dur{Secs: secs}.Plus(Dur{nanos / nanosPerSecond, uint32(nanos % nanosPerSecond)})
	if !ok {
		return d.fail(errors.New("a duration is out of range"))
	}
	return Duration(length)
}

func (d *decoder) record(levels int) Value {
	if d.left() > 0 && d.input[d.at]&majorMask == majorText {
		return d.accept(Cast(String(d.string()), &Type{Kind: TypeRecord}))
	}
	table, key := pair(d, levels, false, (*decoder).value)
	if table.kind != KindString && table.kind != KindTable {
		return d.fail(errors.New("the table of a record id is not a string"))
	}
	return Record(table.Str(), d.accept(RecordKey(key)))
}

func (d *decoder) bound(levels int) Bound {
	switch h := d.head(); {
	case h.first == cborNull:
	case h.major() == majorTag && h.n == tagIncluded:
		return Bound{Included, d.value(levels)}
	case h.major() == majorTag && h.n == tagExcluded:
		return Bound{Excluded, d.value(levels)}
	default:
		d.fail(errors.New("expected the bound of a range"))
	}
	return Bound{}
}
