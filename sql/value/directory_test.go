package value_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

// drawObject draws objects of both sides of the size that gets a directory.
func drawObject(t *rapid.T, levels int) value.Value {
	fields := make([]value.Field, rapid.IntRange(0, 40>>(2-levels)).Draw(t, "fields"))
	for i := range fields {
		fields[i] = value.Field{Name: drawName(t), Value: value.String(strings.Repeat("x", rapid.IntRange(0, 30).Draw(t, "size")))}
		if levels > 0 && rapid.IntRange(0, 7).Draw(t, "nests") == 0 {
			fields[i].Value = drawObject(t, levels-1)
		}
	}
	return value.ObjectOf(fields...)
}

// Names that differ only in their second letter have one tag.
func drawName(t *rapid.T) string {
	return rapid.StringMatching("(a[a-d]aaa)?[ab]{0,2}").Draw(t, "name")
}

func TestRecordReadsAsItsObject(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		object := drawObject(t, 2)
		stored, err := value.EncodeRecord(new([]byte), object)
		if err != nil {
			t.Fatal(err)
		}
		record, names := value.Encoded(stored), []string{drawName(t), drawName(t), drawName(t)}
		value.Warm([][]byte{stored}, names)
		sent, _ := value.AppendCBOR(nil, record)
		plain, _ := value.AppendCBOR(nil, object)
		if decoded, err := value.DecodeRecord(stored); err != nil || !value.Identical(decoded, object) || !bytes.Equal(sent, plain) {
			t.Fatalf("%s came back as %s, %v", object, record, err)
		}

		got, taken := record.Descend(names)
		want := object
		for _, name := range names[:taken] {
			want = want.Get(name)
		}
		if !value.Identical(got, want) {
			t.Fatalf("%q of %s: got %s, want %s", names[:taken], object, got, want)
		}

		var fields value.Fields
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		for _, name := range names {
			fields.Set(name, object.Get(name))
		}
		if picked, ok := new(value.Picker).Pick(record.Detached(), names); !ok || !value.Identical(picked, value.Object(fields)) {
			t.Fatalf("picked %s of %s", picked, object)
		}
	})
}

func TestFieldContainsIsContains(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		items := rapid.SliceOfN(valuetest.Value(), 1, 5).Draw(t, "items")
		holder := rapid.SampledFrom([]value.Value{value.Array(items[1:]), value.Set(slices.Clone(items[1:])), items[len(items)-1]}).Draw(t, "holder")
		item := rapid.SampledFrom(items).Draw(t, "item")
		record := value.ObjectOf(value.Field{Name: "a", Value: holder}).Detached()
		if record.IsEncoded() && (record.FieldContains("a", item) != value.Contains(holder, item) || record.FieldContains("b", item)) {
			t.Fatalf("%s in %s", item, record)
		}
	})
}

func TestPickedObjectsKeepTheirBytes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var picker value.Picker
		var picked []value.Value
		sizes := rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 200), rapid.IntRange(0, 40_000))).Draw(t, "sizes")
		field := func(i int) value.Field {
			return value.Field{Name: "a", Value: value.String(strings.Repeat(string(rune('a'+i%26)), sizes[i]))}
		}
		for i := range sizes {
			object, _ := picker.Pick(value.ObjectOf(field(i), value.Field{Name: "b", Value: value.Null}).Detached(), []string{"a"})
			picked = append(picked, object)
		}
		for i, object := range picked {
			if !value.Identical(object, value.ObjectOf(field(i))) {
				t.Fatalf("object %d was overwritten", i)
			}
		}
	})
}

func TestDirectoryBytesArePinned(t *testing.T) {
	var fields value.Fields
	for _, name := range []string{"age", "bio", "city", "id", "name", "x"} {
		fields.Set(name, value.String(strings.Repeat("-", 20)))
	}
	stored, _ := value.EncodeRecord(new([]byte), value.Object(fields))
	if got, want := fmt.Sprintf("% x", stored[:22]), "fe 06 00 14 7d fa 5a 1c f0 01 00 1a 00 33 00 4d 00 65 00 7f 00 a6"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	stored[9]++
	if _, err := value.DecodeRecord(stored); err == nil {
		t.Error("a wrong offset went unnoticed")
	}
}

func TestRowsOfOneShapeDecodeLikeAnyOther(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		shapes := rapid.SliceOfN(rapid.SliceOfN(rapid.Custom(drawName), 4, 14), 1, 3).Draw(t, "shapes")
		var rows []cbor.RawMessage
		var want []value.Value
		for i := range 300 {
			names := shapes[i/7%len(shapes)]
			row, fields := []byte{0xA0 | byte(len(names))}, []value.Field{}
			for n, name := range names {
				row = append(append(append(row, 0x60|byte(len(name))), name...), 0x19, byte(i), byte(n))
				fields = append(fields, value.Field{Name: name, Value: value.Int(int64(i%256<<8 | n))})
			}
			rows, want = append(rows, row), append(want, value.ObjectOf(fields...))
		}
		message, _ := cbor.Marshal(rows)
		if got, err := value.DecodeCBOR(message); err != nil || !value.Identical(got, value.Array(want)) {
			t.Fatalf("%q: %v", shapes, err)
		}
	})
}
