package sdk

import (
	"fmt"
	"strconv"

	"github.com/fxamacker/cbor/v2"
)

// Vars are the variables of a query, named without their $.
type Vars map[string]any

// None is SurrealQL's NONE, the absence of a value; nil is NULL. Both decode as nil.
var None = Raw{majorTag | tagNone, cborNull}

// Raw is a value that has not been decoded. It can be sent back unchanged.
type Raw []byte

// Decode stores the value in what into points to.
func (r Raw) Decode(into any) error { return unmarshal(r, into) }

// MarshalCBOR implements cbor.Marshaler. An empty Raw is NONE.
func (r Raw) MarshalCBOR() ([]byte, error) {
	if len(r) == 0 {
		return None, nil
	}
	return r, nil
}

// UnmarshalCBOR implements cbor.Unmarshaler.
func (r *Raw) UnmarshalCBOR(data []byte) error {
	*r = append((*r)[:0], rewrite(data, toWire)...)
	return nil
}

// Table is the name of a table.
type Table string

// Decimal is an exact number, such as "19.99".
type Decimal string

// MarshalCBOR implements cbor.Marshaler. An empty Decimal is 0.
func (d Decimal) MarshalCBOR() ([]byte, error) {
	if d == "" {
		d = "0"
	}
	return encoding.Marshal(cbor.Tag{Number: tagDecimal, Content: string(d)})
}

// UnmarshalCBOR implements cbor.Unmarshaler. It takes any number, since a sum of
// no decimals is the integer 0.
func (d *Decimal) UnmarshalCBOR(data []byte) error {
	if h, ok := readHead(data); ok && h.major == majorTag && h.argument == tagDecimal {
		return decoding.Unmarshal(data[h.size:], (*string)(d))
	}
	var number any
	if err := decoding.Unmarshal(data, &number); err != nil {
		return err
	}
	switch n := number.(type) {
	case nil:
	case int64:
		*d = Decimal(strconv.FormatInt(n, 10))
	case float64:
		*d = Decimal(strconv.FormatFloat(n, 'f', -1, 64))
	default:
		return fmt.Errorf("cannot decode a %T as a decimal", number)
	}
	return nil
}

// Set is a set of values. A set also decodes into any slice.
type Set []any

// Regex is a regular expression.
type Regex string

// File points to a file in a bucket.
type File struct {
	_           struct{} `cbor:",toarray"`
	Bucket, Key string
}

// Range is the values between two bounds. As the key of a [RecordID], it stands
// for the records whose keys lie in it.
type Range struct {
	_          struct{} `cbor:",toarray"`
	Begin, End Bound
}

// Bound is one end of a [Range]. The zero Bound leaves that end open.
type Bound struct {
	Value    any
	Excluded bool
}

// MarshalCBOR implements cbor.Marshaler.
func (b Bound) MarshalCBOR() ([]byte, error) {
	switch {
	case b.Value == nil:
		return []byte{cborNull}, nil
	case b.Excluded:
		return encoding.Marshal(cbor.Tag{Number: tagExcluded, Content: b.Value})
	}
	return encoding.Marshal(cbor.Tag{Number: tagIncluded, Content: b.Value})
}

// UnmarshalCBOR implements cbor.Unmarshaler.
func (b *Bound) UnmarshalCBOR(data []byte) error {
	var tag cbor.Tag
	err := decoding.Unmarshal(data, &tag)
	*b = Bound{tag.Content, tag.Number == tagExcluded}
	return err
}

// Point is a longitude and a latitude.
type Point struct {
	_    struct{} `cbor:",toarray"`
	X, Y float64
}

// The geometries that are made of others. A Polygon's first line is its outside.
type (
	Line         []Point
	Polygon      []Line
	MultiPoint   []Point
	MultiLine    []Line
	MultiPolygon []Polygon
	Collection   []any
)
