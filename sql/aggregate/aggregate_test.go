package aggregate_test

import (
	"math"
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func fold(t rapid.TB, name string, items []value.Value) value.Value {
	accumulator := aggregate.Lookup(name).New()
	for _, item := range items {
		if err := accumulator.Add(item); err != nil {
			t.Fatal(err)
		}
	}
	result, err := accumulator.Result()
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestResults(t *testing.T) {
	i, f := value.Int, value.Float
	one, err := value.ParseDecimal("1")
	if err != nil {
		t.Fatal(err)
	}
	mixed := []value.Value{i(4), value.None, i(2), value.String("a"), i(2)}
	for _, c := range []struct {
		name  string
		items []value.Value
		want  string
	}{
		{"count", mixed, "4"}, {"math::sum", mixed, "8"}, {"math::mean", mixed, "2.6666666666666665f"},
		{"math::variance", mixed, "1.3333333333333333f"}, {"math::stddev", mixed, "1.1547005383792515f"},
		{"math::min", mixed, "2"}, {"math::max", mixed, "4"}, {"math::median", mixed, "2"},
		{"array::group", mixed, "[4, NONE, 2, 'a', 2]"}, {"array::distinct", mixed, "[4, NONE, 2, 'a']"}, {"array::join", mixed, "'4NONE2a2'"},
		{"math::sum", nil, "0"}, {"math::mean", nil, "NaN"}, {"math::min", nil, "Infinity"}, {"math::variance", nil, "0f"}, {"math::median", nil, "NONE"},
		{"math::sum", []value.Value{f(1e16), i(1), f(-1e16)}, "1f"},
		{"math::sum", []value.Value{one, f(0.1)}, "1.1dec"},
		{"math::sum", []value.Value{i(math.MaxInt64), i(1)}, "9223372036854775808dec"},
		{"math::sum", []value.Value{f(math.Inf(1)), f(math.Inf(-1))}, "NaN"},
		{"math::variance", []value.Value{f(1e9 + 0.5), f(1e9 + 1.5)}, "0.5f"},
		{"math::max", []value.Value{f(1), one, i(1)}, "1"},
	} {
		if got := fold(t, c.name, c.items); got.String() != c.want {
			t.Errorf("%s of %s is %s, want %s", c.name, c.items, got, c.want)
		}
	}
}

func TestOrderDoesNotMatter(t *testing.T) {
	values := rapid.SliceOfN(rapid.OneOf(valuetest.Number(), valuetest.Scalar()), 0, 12)
	property.Check(t, func(t *rapid.T) {
		items := values.Draw(t, "items")
		shuffled := rapid.Permutation(items).Draw(t, "shuffled")
		for _, name := range []string{"math::sum", "math::mean", "math::variance", "math::min", "math::max", "math::median", "time::max"} {
			if a, b := fold(t, name, items), fold(t, name, shuffled); !value.Identical(a, b) {
				t.Fatalf("%s is %s or %s", name, a, b)
			}
		}
	})
}

func TestSumIsRoundedOnce(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		var items []value.Value
		total := new(big.Rat)
		for _, f := range rapid.SliceOfN(rapid.Float64(), 1, 20).Draw(t, "floats") {
			items = append(items, value.Float(f))
			total.Add(total, new(big.Rat).SetFloat64(f))
		}
		for _, n := range rapid.SliceOfN(valuetest.Int(), 0, 5).Draw(t, "ints") {
			items = append(items, n)
			total.Add(total, big.NewRat(n.Int(), 1))
		}
		if want, _ := total.Float64(); fold(t, "math::sum", items).Float() != want {
			t.Fatalf("the sum is %s, want %v", fold(t, "math::sum", items), want)
		}
	})
}

func Benchmark100000Rows(b *testing.B) {
	ints, floats := make([]value.Value, 100_000), make([]value.Value, 100_000)
	for i := range ints {
		ints[i], floats[i] = value.Int(int64(i*7919%1000)), value.Float(float64(i*7919%1000)/7)
	}
	for _, name := range []string{"math::sum", "math::variance", "math::max"} {
		for _, items := range [][]value.Value{ints, floats} {
			b.Run(name+"/"+items[0].Kind().String(), func(b *testing.B) {
				for b.Loop() {
					fold(b, name, items)
				}
			})
		}
	}
}
