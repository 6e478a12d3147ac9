package precise

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestLastDigits(t *testing.T) {
	for i, c := range []struct{ got, want float64 }{
		{Sin(math.Pi), 1.2246467991473532e-16},
		{Sin(1e10), -0.4875060250875107},
		{Cos(math.Pi / 2), 6.123233995736766e-17},
		{Tan(math.Pi / 4), 0.9999999999999999},
		{Log2(10), 3.321928094887362},
		{Log10(1e15), 15},
		{Pow(1.07, 10), 1.9671513572895665},
		{Pow(-1.07, 11), -2.1048519522998363},
		{Pow(10, 308), 1e308},
	} {
		if c.got != c.want {
			t.Errorf("case %d: got %v, want %v", i, c.got, c.want)
		}
	}
}

func TestCloseToPackageMath(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	inputs := []float64{0, math.Copysign(0, -1), 1, -1, 2, 1e-300, 1e300, math.MaxFloat64, math.Inf(1), math.Inf(-1), math.NaN()}
	for range 2000 {
		inputs = append(inputs, random.NormFloat64()*3)
	}
	for name, pair := range map[string][2]func(float64) float64{
		"Sin": {Sin, math.Sin}, "Cos": {Cos, math.Cos}, "Tan": {Tan, math.Tan},
		"Asin": {Asin, math.Asin}, "Acos": {Acos, math.Acos}, "Atan": {Atan, math.Atan},
		"Log": {Log, math.Log}, "Log2": {Log2, math.Log2}, "Log10": {Log10, math.Log10},
		"Pow": {func(x float64) float64 { return Pow(x, x) }, func(x float64) float64 { return math.Pow(x, x) }},
	} {
		for _, x := range inputs {
			got, want := pair[0](x), pair[1](x)
			if math.IsNaN(got) != math.IsNaN(want) || math.Abs(got-want) > 1e-11*math.Abs(want) || math.IsInf(got, 0) != math.IsInf(want, 0) {
				t.Errorf("%s(%v) = %v, want about %v", name, x, got, want)
			}
		}
	}
}
