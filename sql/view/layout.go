package view

import (
	"crypto/sha256"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// The sections of a view's space.
const (
	sectionRows    = 'c' // source → contribution
	sectionGroups  = 'g' // group → state
	sectionMembers = 'm' // group, source → contribution
	sectionRanks   = 'o' // group, function, rank → [value, how many rows give it]
)

// The longest parts of a key, which together stay below kv.MaxKeyBytes.
const (
	maxGroupPart  = 96
	maxSourcePart = 1920
	maxIDBytes    = 1024
)

func (g Groups) key(section byte, parts ...[]byte) []byte {
	key := keys.AppendSpace(make([]byte, 0, 64), g.Space, section)
	for _, part := range parts {
		key = append(key, part...)
	}
	return key
}

func groupPart(key []value.Value) []byte {
	return shorten(keys.AppendValue(make([]byte, 0, 32), value.Array(key)), maxGroupPart)
}

func sourcePart(source value.Value) []byte {
	id := source.Record()
	return shorten(keys.AppendRecordKey(keys.AppendName(make([]byte, 0, 48), id.Table), id.Key), maxSourcePart)
}

// shorten replaces the end of a long part by a digest of all of it. A part that
// stays whole ends before where a digest starts, so none is a prefix of another.
func shorten(part []byte, most int) []byte {
	if len(part) <= most-sha256.Size {
		return part
	}
	digest := sha256.Sum256(part)
	return append(part[:most-sha256.Size], digest[:]...)
}

// groupID is the key in canonical form, or a digest of a key too long to store.
func groupID(key []value.Value) value.Value {
	id := canonical(value.Array(key))
	if encoded := keys.AppendRecordKey(nil, id); len(encoded) > maxIDBytes {
		digest := sha256.Sum256(encoded)
		return value.Array([]value.Value{value.Bytes(digest[:])})
	}
	return id
}

// canonical returns one value for all that equal v: each number becomes an int if
// it can, and else a float if it can.
func canonical(v value.Value) value.Value {
	switch v.Kind() {
	case value.KindFloat, value.KindDecimal:
		if n, whole := v.AsInt(); whole {
			return value.Int(n)
		}
		if f := value.Float(v.AsFloat()); value.Same(f, v) {
			return f
		}
		return v.Normalized()
	case value.KindArray, value.KindSet:
		items := make([]value.Value, v.Len())
		for i, item := range v.Items() {
			items[i] = canonical(item)
		}
		if v.Kind() == value.KindSet {
			return value.Set(items)
		}
		return value.Array(items)
	case value.KindObject:
		fields := v.CloneFields(0)
		for i := range fields {
			fields[i].Value = canonical(fields[i].Value)
		}
		return value.Object(fields)
	case value.KindRecord:
		return value.Record(v.Record().Table, canonical(v.Record().Key))
	case value.KindRange:
		span := *v.Range()
		span.Begin.Value, span.End.Value = canonical(span.Begin.Value), canonical(span.End.Value)
		return value.Range(span.Begin, span.End)
	}
	return v
}

func encode(items ...value.Value) ([]byte, error) {
	return value.AppendCBOR(make([]byte, 0, 64), value.Array(items))
}

// decode reads what encode wrote, which has a known number of items.
func decode(stored []byte, count int) ([]value.Value, error) {
	v, err := value.DecodeCBOR(stored)
	if err != nil || v.Kind() != value.KindArray || v.Len() != count {
		return nil, fmt.Errorf("the state of a view cannot be read: %w", kv.ErrCorrupt)
	}
	return v.Items(), nil
}

func (c *Contribution) encode() ([]byte, error) {
	if c == nil {
		return nil, nil
	}
	return encode(value.Array(c.Key), value.Array(c.Args))
}

func decodeContribution(stored []byte) (*Contribution, error) {
	if stored == nil {
		return nil, nil
	}
	items, err := decode(stored, 2)
	if err != nil {
		return nil, err
	}
	return &Contribution{Key: items[0].Items(), Args: items[1].Items()}, nil
}
