package value_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
	"testing"

	"github.com/fxamacker/cbor/v2"
	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func encode(v value.Value) []byte {
	b, err := value.AppendCBOR(nil, v)
	if err != nil {
		panic(err)
	}
	return b
}

func TestCBORRoundTrip(t *testing.T) {
	decoder, err := cbor.DecOptions{MaxNestedLevels: value.MaxDepth}.DecMode()
	if err != nil {
		t.Fatal(err)
	}
	// The library writes the shortest floats and its own order of keys.
	encoder, err := cbor.CanonicalEncOptions().EncMode()
	if err != nil {
		t.Fatal(err)
	}
	values := valuetest.Value()
	property.Check(t, func(t *rapid.T) {
		v := values.Draw(t, "v")
		var generic any
		if err := decoder.Unmarshal(encode(v), &generic); err != nil {
			t.Fatal(err)
		}
		foreign, err := encoder.Marshal(generic)
		if err != nil {
			t.Fatal(err)
		}
		for _, b := range [][]byte{encode(v), foreign} {
			if got, err := value.DecodeCBOR(b); err != nil || !value.Identical(got, v) {
				t.Fatalf("%x reads as %s (%v)", b, got, err)
			}
		}
	})
}

func TestEncodedObjectsReadInPlace(t *testing.T) {
	objects := valuetest.Object()
	property.Check(t, func(t *rapid.T) {
		v, name := objects.Draw(t, "v"), valuetest.Text().Draw(t, "name")
		stored := value.Encoded(encode(v))
		for _, f := range append(v.CloneFields(1), value.Field{Name: name}) {
			want, present := v.Lookup(f.Name)
			if got, found := stored.Lookup(f.Name); found != present || !value.Identical(got, want) {
				t.Fatalf("field %q is %s", f.Name, got)
			}
		}
		if !value.Identical(stored, v) || !bytes.Equal(encode(array(stored)), encode(array(v))) {
			t.Fatalf("the stored object is %s", stored)
		}
	})
}

var wireForms = map[string]string{
	"c6f6": "NONE", "c601": "NONE", "c882617401": "t:1", "cc820102": "d'1970-01-01T00:00:01.000000002Z'",
	"c074323032302d30312d30315430303a30303a30305a": "d'2020-01-01T00:00:00Z'",
	"ce80": "0ns", "ce8101": "1s", "cd623168": "1h", "ca63312e35": "1.5dec", "d83182d83201f6": "1..",
	"d83883020102": "{1, 2}", "d858820102": "(1, 2)", "f93e00": "1.5f", "9f0102ff": "[1, 2]", "7f61616162ff": "'ab'",
	"a3616201616102616203": "{ a: 2, b: 3 }",
	"":                     "error", "0101": "error", "61ff": "error", "1bffffffffffffffff": "error", "9b7fffffffffffffff": "error",
	"a10101": "error", "cf01": "error", "c8826174f5": "error", "cc8101": "error", "d82541ff": "error", "ff": "error", "d8598101": "error",
}

func TestWireForms(t *testing.T) {
	for text, want := range wireForms {
		b, err := hex.DecodeString(text)
		if err != nil {
			t.Fatal(err)
		}
		got, err := value.DecodeCBOR(b)
		expect(t, text, got, err, want)
	}
}

func TestWhatIsStoredCanBeRead(t *testing.T) {
	deepest := datetime("2020-01-01")
	for range value.MaxDepth {
		deepest = object("a", deepest)
	}
	stored := encode(deepest)
	if got, err := value.DecodeCBOR(stored); err != nil || !value.Identical(got, deepest) {
		t.Errorf("the deepest value does not read back: %v", err)
	}
	if _, err := value.DecodeCBOR(append([]byte{0x81}, stored...)); !errors.Is(err, value.ErrTooDeep) {
		t.Errorf("decoding one level more gives %v", err)
	}
	for _, v := range []value.Value{deepest, value.Encoded(stored)} {
		if _, err := value.AppendCBOR(nil, array(v)); !errors.Is(err, value.ErrTooDeep) {
			t.Errorf("storing one level more gives %v", err)
		}
		if _, err := value.AppendReplyCBOR(nil, array(v)); err != nil {
			t.Errorf("the deepest value cannot be sent: %v", err)
		}
	}
}

func TestRegexesAreLimited(t *testing.T) {
	long := must(value.Regex(strings.Repeat("a", 10_000)))
	if _, err := value.AppendCBOR(nil, array(long, long)); err == nil {
		t.Error("20,000 bytes of regexes are stored")
	}
	if _, err := value.DecodeCBOR(append([]byte{0x82}, bytes.Repeat(encode(long), 2)...)); err == nil {
		t.Error("20,000 bytes of regexes are compiled")
	}
}

func FuzzDecodeCBOR(f *testing.F) {
	for text := range wireForms {
		b, _ := hex.DecodeString(text)
		f.Add(b)
	}
	for seed := range 30 {
		f.Add(encode(valuetest.Value().Example(seed)))
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		v, err := value.DecodeCBOR(b)
		if err != nil {
			return
		}
		stored, err := value.AppendCBOR(nil, object("v", v))
		if errors.Is(err, value.ErrTooDeep) {
			return
		}
		if got := value.Encoded(stored).Get("v"); !value.Identical(got, v) {
			t.Fatalf("%s is stored as %s", v, got)
		}
	})
}

func BenchmarkValue(b *testing.B) {
	room := object("active", true, "created", datetime("2020-01-01"), "id", value.Record("room", value.Int(17)),
		"name", strings.Repeat("n", 30), "price", 9.5, "room_type", 1)
	stored := value.Encoded(encode(room))
	rows := make([]value.Value, 2500)
	for i := range rows {
		rows[i] = stored
	}
	buffer, wire, integer := make([]byte, 0, 1<<20), encode(room), &value.Type{Kind: value.TypeInt}
	for name, work := range map[string]func(){
		"GetFirstField": func() { stored.Get("active") },
		"GetSixthField": func() { stored.Get("room_type") },
		"Fields":        func() { stored.Fields() },
		"Encode":        func() { _, _ = value.AppendCBOR(buffer, room) },
		"Decode":        func() { _, _ = value.DecodeCBOR(wire) },
		"Send2500Rows":  func() { _, _ = value.AppendReplyCBOR(buffer, value.Array(rows)) },
		"Compare":       func() { value.Compare(value.Int(1), value.Int(2)) },
		"Equal":         func() { value.Equal(value.String("abc"), value.String("abd")) },
		"Add":           func() { _, _ = value.Add(value.Int(1), value.Int(2)) },
		"Coerce":        func() { _, _ = value.Coerce(value.Int(1), integer) },
		"RandomKey":     func() { value.RandomKey() },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				work()
			}
		})
	}
}
