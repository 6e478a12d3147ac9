// Package valuetest generates values for property tests. It draws mostly from
// small pools, so that equal values, equal numbers of different kinds and
// neighbours at the edges of each representation turn up often.
package valuetest

import (
	"math"
	"time"
	"uuid"

	"github.com/cockroachdb/apd/v3"
	"github.com/paulmach/orb"
	"pgregory.net/rapid"

	"github.com/varodb/varo/sql/value"
)

// A Generator draws values.
type Generator = *rapid.Generator[value.Value]

func must(v value.Value, err error) value.Value {
	if err != nil {
		panic(err)
	}
	return v
}

// Int draws ints.
func Int() Generator {
	edges := []int64{math.MinInt64, math.MaxInt64, 1 << 53, 1<<53 + 1, -1<<53 - 1, 1 << 62, 1<<62 + 1, 255, 256, -255, -256}
	return rapid.Map(rapid.OneOf(rapid.Int64Range(-3, 5), rapid.SampledFrom(edges), rapid.Int64()), value.Int)
}

// Float draws floats, NaN and the infinities among them.
func Float() Generator {
	edges := []float64{
		math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0.1, -0.1, 0.05, 1e16, 1e23, 0x1p53, 0x1p62,
		0x1p63, -0x1p63, 0x1p64, -0x1p64, math.MaxFloat64, math.SmallestNonzeroFloat64,
	}
	halves := rapid.Map(rapid.IntRange(-6, 10), func(n int) float64 { return float64(n) / 2 })
	return rapid.Map(rapid.OneOf(halves, rapid.SampledFrom(edges), rapid.Float64()), value.Float)
}

// Decimal draws decimals, some with trailing zeros.
func Decimal() Generator {
	edges := []string{
		"0.1", "-0.1", "0.10", "0.05", "0.1000000000000000055511151231", "1e23", "1e-28", "9007199254740993",
		"4611686018427387904", "4611686018427388000", "9223372036854775808", "-9223372036854775808",
		"18446744073709551615.5", "18446744073709551616", "18446744073709552000", "79228162514264337593543950335",
	}
	return rapid.OneOf(
		rapid.Map(rapid.Int64Range(-6, 10), func(n int64) value.Value { return must(value.Decimal(apd.New(5*n, -1))) }),
		rapid.Map(rapid.SampledFrom(edges), func(s string) value.Value { return must(value.ParseDecimal(s)) }),
		rapid.Custom(func(t *rapid.T) value.Value {
			return must(value.Decimal(apd.New(rapid.Int64().Draw(t, "digits"), rapid.Int32Range(-28, 9).Draw(t, "exponent"))))
		}),
	)
}

// Number draws ints, floats and decimals.
func Number() Generator { return rapid.OneOf(Int(), Float(), Decimal()) }

// Text draws valid UTF-8, with quotes, control characters and keywords.
func Text() *rapid.Generator[string] {
	edges := []string{"", "a", "ab", "b", "1", "a b", "a\x00", "a\x01", "\x00", "it's", `"'\`, "`⟩", "é", "select", "NaN", "a/~b"}
	return rapid.OneOf(rapid.SampledFrom(edges), rapid.StringMatching(`[ab]{0,3}`), rapid.String())
}

func nanos(t *rapid.T) uint32 {
	return rapid.SampledFrom([]uint32{0, 0, 1, 1000, 5e8, 999_999_999}).Draw(t, "nanos")
}

// Datetime draws datetimes.
func Datetime() Generator {
	secs := rapid.OneOf(rapid.Int64Range(-2, 2), rapid.Int64Range(value.FirstDatetime.Time().Unix(), value.LastDatetime.Time().Unix()))
	return rapid.Custom(func(t *rapid.T) value.Value {
		return value.Datetime(time.Unix(secs.Draw(t, "secs"), int64(nanos(t))))
	})
}

func uuids() Generator {
	return rapid.Map(rapid.Byte(), func(b byte) value.Value { return value.UUID(uuid.UUID{b & 1, 15: b}) })
}

func geometries() Generator {
	return rapid.Custom(func(t *rapid.T) value.Value {
		p := orb.Point{float64(rapid.IntRange(-2, 2).Draw(t, "x")) / 2, float64(rapid.IntRange(0, 1).Draw(t, "y"))}
		line, polygon := orb.LineString{p, {3, 4}}, orb.Polygon{{p, {3, 4}, {5, 0}, p}}
		return value.Geometry(rapid.SampledFrom([]orb.Geometry{
			p, line, polygon, orb.MultiPoint{p, p}, orb.MultiLineString{line}, orb.MultiPolygon{polygon}, orb.Collection{p, line},
		}).Draw(t, "shape"))
	})
}

// Scalar draws values that hold no others.
func Scalar() Generator {
	return rapid.OneOf(
		Number(), rapid.Map(Text(), value.String), Number(),
		rapid.SampledFrom([]value.Value{value.None, value.Null, value.Bool(false), value.Bool(true)}),
		Datetime(), uuids(), geometries(),
		rapid.Custom(func(t *rapid.T) value.Value {
			return value.Duration(value.Dur{Secs: rapid.Uint64().Draw(t, "secs"), Nanos: nanos(t)})
		}),
		rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 3), value.Bytes),
		rapid.Map(Text(), value.Table),
		rapid.Map(Text(), func(key string) value.Value { return value.File("bucket", key) }),
		rapid.Map(rapid.SampledFrom([]string{"a", "^a+$", `\d`}), func(s string) value.Value { return must(value.Regex(s)) }),
	)
}

// Value draws values of every kind but closures, nested up to two levels.
func Value() Generator { return nested(nested(Scalar())) }

// Object draws objects of any values.
func Object() Generator { return objects(Value()) }

// RecordKey draws the keys that a stored record can have.
func RecordKey() Generator { return recordKeys(nested(Scalar())) }

func arrays(item Generator) Generator { return rapid.Map(rapid.SliceOfN(item, 0, 3), value.Array) }

func objects(item Generator) Generator {
	names := Text()
	field := rapid.Custom(func(t *rapid.T) value.Field {
		return value.Field{Name: names.Draw(t, "name"), Value: item.Draw(t, "value")}
	})
	return rapid.Map(rapid.SliceOfN(field, 0, 4), func(f []value.Field) value.Value { return value.ObjectOf(f...) })
}

func recordKeys(item Generator) Generator {
	return rapid.OneOf(Int(), rapid.Map(Text(), value.String), arrays(item), objects(item), uuids())
}

func nested(item Generator) Generator {
	key := recordKeys(item)
	bound := func(t *rapid.T) value.Bound {
		if kind := value.BoundKind(rapid.IntRange(0, 2).Draw(t, "bound")); kind != value.Unbounded {
			return value.Bound{Kind: kind, Value: item.Draw(t, "end")}
		}
		return value.Bound{}
	}
	return rapid.OneOf(
		item, arrays(item), item, objects(item),
		rapid.Map(rapid.SliceOfN(item, 0, 3), value.Set),
		rapid.Custom(func(t *rapid.T) value.Value {
			return value.Record(rapid.SampledFrom([]string{"t", "u"}).Draw(t, "table"), key.Draw(t, "key"))
		}),
		rapid.Custom(func(t *rapid.T) value.Value { return value.Range(bound(t), bound(t)) }),
	)
}
