package builtin

import (
	cryptorand "crypto/rand"
	"math"
	"math/big"
	"math/rand/v2"
	"sync"
	"time"
	"uuid"

	"github.com/oklog/ulid/v2"

	"github.com/varodb/varo/sql/value"
)

// Package rand's generator is ChaCha8 seeded by the system, so one result
// tells nothing about the next.

const (
	idAlphabet     = "0123456789abcdefghijklmnopqrstuvwxyz"
	stringAlphabet = idAlphabet + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

var errBothBounds = invalid("takes both bounds or neither")

func init() {
	declare("rand() float", "A float from 0 up to 1.", "() < 1 => true", randFloat).volatile()
	declare("rand::float(from? number, to? number) float", "A float between two bounds, or from 0 up to 1.", "(1, 2) IN 1..=2 => true", randFloat).volatile()
	declare("rand::bool() bool", "Either `true` or `false`.",
		"().is_bool() => true", func(Env, []value.Value) (value.Value, error) { return value.Bool(rand.IntN(2) == 0), nil }).volatile()
	declare("rand::int(from? int, to? int) int", "An int between two bounds, both included, or any int.",
		"(1, 6) IN 1..=6 => true", func(_ Env, a []value.Value) (value.Value, error) {
			switch len(a) {
			case 0:
				return value.Int(between(math.MinInt64, math.MaxInt64)), nil
			case 1:
				return value.None, errBothBounds
			}
			return value.Int(between(a[0].Int(), a[1].Int())), nil
		}).volatile()
	declare("rand::enum(choices... any) any", "One of the arguments, or one element of a single array.",
		"('a', 'b') IN ['a', 'b'] => true", func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) == 1 {
				a = spread(a[0], arrayKind)
			}
			return itemOr(a, rand.IntN(max(len(a), 1)), value.None), nil
		}).volatile()
	declare("rand::id(length? int, longest? int) string", "Lower-case letters and digits: 20, so many, or a number between two bounds; at most 64.",
		"().len() => 20", randText(idAlphabet, 20, 64)).volatile()
	declare("rand::string(length? int, longest? int) string", "Letters and digits: 32, so many, or a number between two bounds; at most 65,536.",
		"(8).len() => 8", randText(stringAlphabet, 32, 1<<16)).volatile()
	declare("rand::duration(from duration, to duration) duration", "A duration between two bounds.", "(1s, 1m) IN 1s..=1m => true", randDuration).volatile()
	declare("rand::time(from? int|datetime, to? int|datetime) datetime", "A whole second between two datetimes or Unix times, or in the years 0 to 9999.",
		"(d'2024-02-01', d'2024-03-01').year() => 2024", randTime).volatile()

	declare("rand::uuid(time? datetime) uuid", "A UUID of version 7, which sorts by the time given or else by now.",
		"().is_uuid() => true", func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) == 0 {
				return value.UUID(uuid.NewV7()), nil
			}
			// Both formats start with 48 bits of milliseconds.
			id, err := newULID(a[0].Time())
			id[6], id[8] = id[6]&0x0F|0x70, id[8]&0x3F|0x80
			return value.UUID(uuid.UUID(id)), err
		}).volatile().alias("rand::uuid::v7")
	declare("rand::uuid::v4() uuid", "A wholly random UUID.",
		"().is_uuid() => true", func(Env, []value.Value) (value.Value, error) {
			return value.UUID(uuid.NewV4()), nil
		}).volatile()
	declare("rand::ulid(time? datetime) string", "A ULID, which sorts by the time given or else by now.",
		"().is_ulid() => true", func(_ Env, a []value.Value) (value.Value, error) {
			if len(a) == 0 {
				id, err := ulid.New(ulid.Now(), ascending())
				return value.String(id.String()), err
			}
			id, err := newULID(a[0].Time())
			return value.String(id.String()), err
		}).volatile()
}

// ascending makes the ULIDs of one millisecond sort in the order of their making.
var ascending = sync.OnceValue(func() *ulid.LockedMonotonicReader {
	return &ulid.LockedMonotonicReader{MonotonicReader: ulid.Monotonic(cryptorand.Reader, 0)}
})

// newULID counts a time before 1970 as the start of that year.
func newULID(t time.Time) (ulid.ULID, error) {
	return ulid.New(uint64(max(t.UnixMilli(), 0)), cryptorand.Reader)
}

// between includes both bounds, and takes them in either order.
func between(a, b int64) int64 {
	low, choices := min(a, b), uint64(max(a, b)-min(a, b))+1
	if choices == 0 {
		return int64(rand.Uint64())
	}
	return low + int64(rand.Uint64N(choices))
}

func randFloat(_ Env, a []value.Value) (value.Value, error) {
	share := rand.Float64()
	switch len(a) {
	case 0:
		return value.Float(share), nil
	case 1:
		return value.None, errBothBounds
	}
	low, high := min(a[0].AsFloat(), a[1].AsFloat()), max(a[0].AsFloat(), a[1].AsFloat())
	return value.Float(max(low, min(low*(1-share)+high*share, high))), nil
}

func randText(alphabet string, usual, limit int64) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		shortest := itemOr(a, 0, value.Int(usual))
		longest := itemOr(a, 1, shortest)
		if shortest.Int() < 0 || shortest.Int() > longest.Int() || longest.Int() > limit {
			return value.None, invalid("lengths must be from 0 to %d, the shorter first", limit)
		}
		text := make([]byte, between(shortest.Int(), longest.Int()))
		for i := range text {
			text[i] = alphabet[rand.IntN(len(alphabet))]
		}
		return value.String(string(text)), nil
	}
}

func randDuration(_ Env, a []value.Value) (value.Value, error) {
	second := big.NewInt(nanosPerSecond)
	nanos := func(v value.Value) *big.Int {
		n := new(big.Int).SetUint64(v.Dur().Secs)
		return n.Add(n.Mul(n, second), big.NewInt(int64(v.Dur().Nanos)))
	}
	low, high := nanos(least(a, value.None)), nanos(greatest(a, value.None))
	if low.Cmp(high) == 0 {
		return a[0], nil
	}
	n, err := cryptorand.Int(cryptorand.Reader, high.Sub(high, low))
	if err != nil {
		return value.None, err
	}
	secs, rest := n.QuoRem(n.Add(n, low), second, new(big.Int))
	return value.Duration(value.Dur{Secs: secs.Uint64(), Nanos: uint32(rest.Uint64())}), nil
}

func randTime(_ Env, a []value.Value) (value.Value, error) {
	if len(a) == 1 {
		return value.None, errBothBounds
	}
	bounds := [2]int64{calendar{0, 1, 1}.time().Unix(), calendar{10000, 1, 1}.time().Unix() - 1}
	for i, bound := range a {
		if bound.Kind() == value.KindDatetime {
			bounds[i] = bound.Time().Unix()
		} else if bounds[i] = bound.Int(); bounds[i] < value.FirstDatetime.Time().Unix() || bounds[i] > value.LastDatetime.Time().Unix() {
			return value.None, errTimeRange
		}
	}
	return datetime(time.Unix(between(bounds[0], bounds[1]), 0))
}
