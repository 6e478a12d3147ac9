package sdk

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"uuid"

	"github.com/fxamacker/cbor/v2"
)

// The tags of the protocol.
const (
	tagDatetimeText = 0
	tagNone         = 6
	tagTable        = 7
	tagRecord       = 8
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

// CBOR's major types, in the top three bits of an item's first byte, and two whole items.
const (
	majorUnsigned = 0x00
	majorBytes    = 0x40
	majorText     = 0x60
	majorTag      = 0xC0

	cborNull      = 0xF6
	cborUndefined = 0xF7
)

// maxNesting is above what the server stores or sends.
const maxNesting = 2048

var encoding, decoding = newModes()

func newModes() (cbor.EncMode, cbor.DecMode) {
	tags := cbor.NewTagSet()
	var failures []error
	for number, example := range map[uint64]any{
		tagTable: Table(""), tagRecord: RecordID{}, tagDecimal: Decimal(""), tagDuration: time.Duration(0),
		tagRegex: Regex(""), tagUUID: uuid.UUID{}, tagRange: Range{}, tagFile: File{}, tagSet: Set{},
		tagPoint: Point{}, tagPoint + 1: Line{}, tagPoint + 2: Polygon{}, tagPoint + 3: MultiPoint{},
		tagPoint + 4: MultiLine{}, tagPoint + 5: MultiPolygon{}, tagPoint + 6: Collection{},
	} {
		options := cbor.TagOptions{EncTag: cbor.EncTagRequired, DecTag: cbor.DecTagOptional}
		failures = append(failures, tags.Add(options, reflect.TypeOf(example), number))
	}
	enc, encErr := cbor.EncOptions{
		Time: cbor.TimeRFC3339Nano, TimeTag: cbor.EncTagRequired,
		NilContainers: cbor.NilContainerAsEmpty, OmitEmpty: cbor.OmitEmptyGoValue,
	}.EncModeWithTags(tags)
	dec, decErr := cbor.DecOptions{
		MaxNestedLevels: maxNesting, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
		IntDec: cbor.IntDecConvertSignedOrFail, DefaultMapType: reflect.TypeFor[map[string]any](),
	}.DecModeWithTags(tags)
	if err := errors.Join(append(failures, encErr, decErr)...); err != nil {
		panic(err)
	}
	return enc, dec
}

func marshal(v any) (Raw, error) {
	data, err := encoding.Marshal(v)
	if err != nil {
		return nil, fmt.Errorf("encode a value: %w", err)
	}
	return rewrite(data, toWire), nil
}

func unmarshal(data []byte, into any) error {
	if raw, ok := into.(*Raw); ok {
		*raw = data
		return nil
	}
	if err := decoding.Unmarshal(rewrite(data, fromWire), into); err != nil {
		return fmt.Errorf("decode a value: %w", err)
	}
	return nil
}

func decode[T any](data []byte, err error) (result T, _ error) {
	if err == nil {
		err = unmarshal(data, &result)
	}
	return result, err
}

func isNothing(data []byte) bool {
	return len(data) == 0 || data[0] == cborNull || data[0] == cborUndefined || bytes.Equal(data, None)
}

// part is a piece of a received message. Unlike a Raw it is not copied, which is
// safe since a message's memory is never reused.
type part []byte

func (p *part) UnmarshalCBOR(data []byte) error {
	*p = data[:len(data):len(data)]
	return nil
}

// head is the start of a CBOR item.
type head struct {
	major    byte
	argument uint64
	size     int
}

func readHead(data []byte) (h head, ok bool) {
	if len(data) == 0 {
		return h, false
	}
	h = head{major: data[0] & 0xE0, argument: uint64(data[0] & 0x1F), size: 1}
	switch {
	case h.argument < 24:
		return h, true
	case h.argument > 27: // An indefinite length; the parts have heads of their own.
		h.argument = 0
		return h, true
	}
	h.size, h.argument = 1+1<<(h.argument-24), 0
	if h.size > len(data) {
		return h, false
	}
	for _, b := range data[1:h.size] {
		h.argument = h.argument<<8 | uint64(b)
	}
	return h, true
}

// A translation returns what stands for the item at the start of data, and that
// item's size; or nil to leave it. It may use the capacity of scratch.
type translation func(scratch, data []byte) (replacement []byte, size int)

// rewrite bridges the protocol and the CBOR library, which cannot be taught the
// protocol's forms of NONE, time.Time and time.Duration. Containers count items
// and not bytes, so a flat walk can swap one item for another. data is returned
// as it is if nothing changes; what is malformed is left for the decoder.
func rewrite(data []byte, translate translation) []byte {
	var out, scratch []byte
	copied := 0
	for at := 0; at < len(data); {
		if first := data[at]; first == cborUndefined || first == majorTag|tagNone || first == majorTag|tagDatetime || first == majorTag|tagDuration {
			if replacement, size := translate(scratch[:0], data[at:]); replacement != nil {
				if out == nil {
					out = make([]byte, 0, len(data)+len(replacement))
				}
				out = append(append(out, data[copied:at]...), replacement...)
				at, copied, scratch = at+size, at+size, replacement
				continue
			}
		}
		h, ok := readHead(data[at:])
		isString := h.major == majorBytes || h.major == majorText
		if !ok || isString && h.argument > uint64(len(data)) {
			break
		}
		if at += h.size; isString {
			at += int(h.argument)
		}
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// fromWire turns NONE into undefined, a datetime into RFC 3339 text and a
// duration into nanoseconds.
func fromWire(scratch, data []byte) ([]byte, int) {
	switch data[0] {
	case majorTag | tagNone:
		if bytes.HasPrefix(data, None) {
			return append(scratch, cborUndefined), len(None)
		}
	case majorTag | tagDatetime:
		seconds, nanos, size := readTwoIntegers(data[1:])
		if t := time.Unix(int64(seconds), int64(nanos)).UTC(); size > 0 && 0 <= t.Year() && t.Year() <= 9999 {
			return sealText(t.AppendFormat(openText(scratch, tagDatetimeText), time.RFC3339Nano)), 1 + size
		}
	case majorTag | tagDuration:
		seconds, nanos, size := readTwoIntegers(data[1:])
		total := seconds*uint64(time.Second) + nanos
		switch {
		case size == 0:
		case seconds > math.MaxInt64/uint64(time.Second) || total > math.MaxInt64:
			// Past 292 years, it decodes only into an any, as a cbor.Tag.
			return sealText(fmt.Appendf(openText(scratch, tagDurationText), "%ds%dns", seconds, nanos)), 1 + size
		default:
			return appendUnsigned(append(scratch, data[0]), total), 1 + size
		}
	}
	return nil, 0
}

// toWire undoes fromWire, except for datetimes, which the server takes as text.
func toWire(scratch, data []byte) ([]byte, int) {
	if data[0] == cborUndefined {
		return append(scratch, None...), 1
	}
	if h, ok := readHead(data[1:]); ok && data[0] == majorTag|tagDuration && h.major == majorUnsigned {
		const arrayOfTwo = 0x82
		scratch = appendUnsigned(append(scratch, data[0], arrayOfTwo), h.argument/uint64(time.Second))
		return appendUnsigned(scratch, h.argument%uint64(time.Second)), 1 + h.size
	}
	return nil, 0
}

// readTwoIntegers reads an array of up to two integers, in two's complement. Its
// size is 0 if data holds anything else.
func readTwoIntegers(data []byte) (first, second uint64, size int) {
	const emptyArray, majorNegative = 0x80, 0x20
	var numbers [2]uint64
	if len(data) == 0 || data[0] < emptyArray || data[0] > emptyArray+2 {
		return 0, 0, 0
	}
	size = 1
	for i := range data[0] - emptyArray {
		h, ok := readHead(data[size:])
		if !ok || h.major > majorNegative {
			return 0, 0, 0
		}
		if numbers[i], size = h.argument, size+h.size; h.major == majorNegative {
			numbers[i] = ^h.argument
		}
	}
	return numbers[0], numbers[1], size
}

func appendUnsigned(dst []byte, n uint64) []byte {
	const eightBytes = 27
	return binary.BigEndian.AppendUint64(append(dst, majorUnsigned|eightBytes), n)
}

// openText starts a tagged text of under 256 bytes, and sealText fills in its length.
func openText(empty []byte, tag byte) []byte {
	const oneByte = 24
	return append(empty, majorTag|tag, majorText|oneByte, 0)
}

func sealText(item []byte) []byte {
	item[2] = byte(len(item) - 3)
	return item
}
