package value

import (
	"slices"
	"strings"
	"unsafe"
)

// objectEncoded in aux marks an object whose ptr and num are its stored bytes.
const objectEncoded = 1

// Field is one member of an object.
type Field struct {
	Name  string
	Value Value
}

// Fields are the members of an object, unique and sorted by name.
type Fields []Field

func (f Fields) search(name string) (at int, found bool) {
	low, high := 0, len(f)
	for low < high {
		middle := int(uint(low+high) >> 1)
		if f[middle].Name < name {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low, low < len(f) && f[low].Name == name
}

// Lookup returns the value of a field, and whether it is present.
func (f Fields) Lookup(name string) (Value, bool) {
	// Equality rejects most names by their length, which beats ordering them.
	if len(f) <= 12 {
		for i := range f {
			if f[i].Name == name {
				return f[i].Value, true
			}
		}
	} else if i, found := f.search(name); found {
		return f[i].Value, true
	}
	return None, false
}

// Get returns the value of a field, or NONE.
func (f Fields) Get(name string) Value {
	v, _ := f.Lookup(name)
	return v
}

// Clone returns a copy that the caller owns.
func (f Fields) Clone() Fields { return slices.Clone(f) }

// Set adds or replaces a field in place. It keeps a field set to NONE.
func (f *Fields) Set(name string, v Value) {
	if i, found := f.search(name); found {
		(*f)[i].Value = v
	} else {
		*f = slices.Insert(*f, i, Field{name, v})
	}
}

// Delete removes a field in place.
func (f *Fields) Delete(name string) {
	if i, found := f.search(name); found {
		*f = slices.Delete(*f, i, i+1)
	}
}

// Object returns an object of fields that are already sorted and unique.
func Object(f Fields) Value {
	var deepest uint32
	for i := range f {
		deepest = max(deepest, f[i].Value.depth())
	}
	return slice(KindObject, f).above(deepest)
}

// ObjectOf returns an object of fields in any order, which it sorts in place.
// Of fields with one name, the last wins.
func ObjectOf(f ...Field) Value {
	ordered := true
	for i := 1; i < len(f) && ordered; i++ {
		ordered = f[i-1].Name < f[i].Name
	}
	if ordered {
		return Object(f)
	}
	slices.SortStableFunc(f, func(a, b Field) int { return strings.Compare(a.Name, b.Name) })
	unique := f[:0]
	for i, field := range f {
		if i+1 == len(f) || f[i+1].Name != field.Name {
			unique = append(unique, field)
		}
	}
	return Object(unique)
}

// Encoded returns the object that EncodeRecord or AppendCBOR wrote. The bytes are
// trusted, and read in place whenever a field is asked for.
func Encoded(record []byte) Value {
	v := slice(KindObject, record)
	v.aux = objectEncoded
	return v
}

// IsEncoded reports whether v is an object that is read in place from its stored bytes.
func (v Value) IsEncoded() bool { return v.kind == KindObject && v.aux == objectEncoded }

// SharesBytes reports whether two encoded objects are views of the same memory.
func (v Value) SharesBytes(other Value) bool { return v.ptr == other.ptr && v.num == other.num }

// stored returns the bytes of an encoded object, and encoded only their CBOR.
func (v Value) stored() []byte  { return unsafe.Slice((*byte)(v.ptr), v.num) }
func (v Value) encoded() []byte { return cborOf(v.stored()) }

// Lookup returns a field of an object, and whether it is present. Other kinds
// have no fields.
func (v Value) Lookup(name string) (Value, bool) {
	switch {
	case v.kind != KindObject:
		return None, false
	case v.aux == objectEncoded:
		return lookupStored(v.stored(), name)
	}
	return Fields(unsafe.Slice((*Field)(v.ptr), v.num)).Lookup(name)
}

// Get returns a field of an object, or NONE.
func (v Value) Get(name string) Value {
	field, _ := v.Lookup(name)
	return field
}

// Descend is Get for the first of names, and for as many more as it finds objects
// for in stored bytes. It returns how many it took.
func (v Value) Descend(names []string) (_ Value, taken int) {
	if !v.IsEncoded() {
		return v.Get(names[0]), 1
	}
	for b := v.stored(); ; {
		at := findStored(b, names[taken])
		if taken++; at == 0 {
			return None, taken
		}
		if b = b[at:]; taken == len(names) || b[0]&majorMask != majorMap {
			v, _ = readStored(b, 0)
			return v, taken
		}
	}
}

// Fields returns the members of an object, which must not be changed. It
// allocates for an encoded object.
func (v Value) Fields() Fields {
	v.expect(v.kind == KindObject)
	if v.aux == objectEncoded {
		return storedFields(v.encoded(), 0)
	}
	return unsafe.Slice((*Field)(v.ptr), v.num)
}

// CloneFields returns a copy of an object's members that the caller owns, with
// room for extra more. Other kinds have no members.
func (v Value) CloneFields(extra int) Fields {
	switch {
	case v.kind != KindObject:
		return make(Fields, 0, extra)
	case v.aux == objectEncoded:
		return storedFields(v.encoded(), extra)
	}
	return append(make(Fields, 0, int(v.num)+extra), v.Fields()...)
}

// With returns a copy of an object with a field added or replaced.
func (v Value) With(name string, field Value) Value {
	f := v.CloneFields(1)
	f.Set(name, field)
	return Object(f)
}

// WithAll is With for several fields, which it sorts in place. NONE removes a field.
func (v Value) WithAll(changes []Field) Value {
	if len(changes) == 0 {
		return v
	}
	return overlay(v.Fields(), ObjectOf(changes...).Fields(), func(_, change Value) Value { return change })
}

// overlay returns old with changes, each through combine. A result of NONE removes the field.
func overlay(old, changes Fields, combine func(old, change Value) Value) Value {
	merged := make(Fields, 0, len(old)+len(changes))
	for _, change := range changes {
		at, found := old.search(change.Name)
		merged, old = append(merged, old[:at]...), old[at:]
		var before Value
		if found {
			before, old = old[0].Value, old[1:]
		}
		if change.Value = combine(before, change.Value); !change.Value.IsNone() {
			merged = append(merged, change)
		}
	}
	return Object(append(merged, old...))
}

// Without returns an object that lacks a field.
func (v Value) Without(name string) Value {
	if _, found := v.Lookup(name); !found {
		return v
	}
	f := v.CloneFields(0)
	f.Delete(name)
	return Object(f)
}

// Len returns the number of fields of an object, of elements of an array or a
// set, or of bytes of a string or a byte string. It is 0 for other kinds.
func (v Value) Len() int {
	switch v.kind {
	case KindObject:
		if v.aux == objectEncoded {
			count, _ := storedHead(v.encoded(), 0)
			return int(count)
		}
		return int(v.num)
	case KindArray, KindSet, KindString, KindBytes:
		return int(v.num)
	}
	return 0
}
