package keys_test

import (
	"bytes"
	"encoding/hex"
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func TestKeyOrderIsValueOrder(t *testing.T) {
	values := rapid.SliceOfN(rapid.OneOf(valuetest.Number(), valuetest.Value()), 10, 40)
	property.Check(t, func(t *rapid.T) {
		items := values.Draw(t, "items")
		for _, a := range items {
			for _, b := range items {
				x, y, order := keys.AppendValue(nil, a), keys.AppendValue(nil, b), value.Compare(a, b)
				if bytes.Compare(x, y) != order || order != 0 && bytes.HasPrefix(x, y) || x[0] == 0 || x[0] == 0xFF {
					t.Fatalf("%s and %s compare as %d, but their keys are %x and %x", a, b, order, x, y)
				}
			}
		}
	})
}

func TestRecordKeysReadBack(t *testing.T) {
	numbers := rapid.Map(rapid.SliceOfN(valuetest.Number(), 1, 8), value.Array)
	recordKeys := rapid.OneOf(valuetest.RecordKey(), numbers)
	property.Check(t, func(t *rapid.T) {
		key := recordKeys.Draw(t, "key")
		encoded := keys.AppendRecordKey(nil, key)
		got, rest, err := keys.DecodeRecordKey(append(encoded, "rest"...))
		// Encoding it again shows that each number kept its kind.
		if err != nil || string(rest) != "rest" || !value.Same(got, key) || !bytes.Equal(keys.AppendRecordKey(nil, got), encoded) {
			t.Fatalf("%x reads as %s then %q (%v)", encoded, got, rest, err)
		}
		cut := rapid.IntRange(0, len(encoded)-1).Draw(t, "cut")
		if _, _, err := keys.DecodeRecordKey(encoded[:cut]); !errors.Is(err, kv.ErrCorrupt) {
			t.Fatalf("a cut key gives %v", err)
		}
	})
}

func TestRecordRangeHoldsWhatItsSpanDoes(t *testing.T) {
	recordKeys, kinds := valuetest.RecordKey(), rapid.SampledFrom([]value.BoundKind{value.Unbounded, value.Included, value.Excluded})
	property.Check(t, func(t *rapid.T) {
		table := keys.Space(rapid.Uint32().Draw(t, "table"))
		pool := rapid.SliceOfN(recordKeys, 2, 12).Draw(t, "keys")
		pool = append(pool, value.Array([]value.Value{value.Int(1)}), value.Array([]value.Value{value.Float(1)}))
		bound := func() value.Bound {
			return value.Bound{Kind: kinds.Draw(t, "kind"), Value: rapid.SampledFrom(pool).Draw(t, "end")}
		}
		span := &value.Span{Begin: bound(), End: bound()}
		r := keys.RecordRange(table, span)
		for _, key := range pool {
			k := keys.AppendRecord(nil, table, key)
			if holds(r, k) != span.Contains(key) {
				t.Fatalf("%s and the range %s disagree", key, value.Range(span.Begin, span.End))
			}
			if got, ok := keys.SplitRecord(k); !ok || got != table || !holds(keys.SpaceRange(table), k) || holds(keys.SpaceRange(table+1), k) {
				t.Fatalf("%x is not in the space %d alone", k, table)
			}
		}
	})
}

func holds(r kv.Range, k []byte) bool {
	return bytes.Compare(r.Start, k) <= 0 && bytes.Compare(k, r.End) < 0
}

// These bytes are on users' disks.
func TestStoredBytes(t *testing.T) {
	for want, got := range map[string][]byte{
		"0207721c11":         keys.AppendRecord(nil, 7, value.Int(17)),
		"0207723061010100":   keys.AppendRecord(nil, 7, value.String("a\x00")),
		"020772341c05000001": keys.AppendRecord(nil, 7, value.Array([]value.Value{value.Float(5)})),
		"1c01040064":         keys.AppendValue(nil, value.Float(1.5)),
		"19fefbff9b":         keys.AppendValue(nil, value.Float(-1.5)),
	} {
		if hex.EncodeToString(got) != want {
			t.Errorf("got %x, want %s", got, want)
		}
	}
}

func BenchmarkAppendValue(b *testing.B) {
	buffer := make([]byte, 0, 64)
	for _, v := range []value.Value{value.Int(123456), value.Float(19.99), value.String("kitchen on the left")} {
		b.Run(v.Kind().String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				keys.AppendValue(buffer, v)
			}
		})
	}
}
