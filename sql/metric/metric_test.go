package metric

import (
	"math/rand/v2"
	"testing"
)

func TestKernels(t *testing.T) {
	a, b := []float32{1, 2, 2}, []float32{4, 2, -2}
	for name, c := range map[string]struct{ got, want float64 }{
		"dot":       {Dot(a, b), 4},
		"magnitude": {Magnitude(a), 3},
		"euclidean": {Euclidean(a, b), 5},
		"manhattan": {Manhattan(a, b), 7},
		"chebyshev": {Chebyshev(a, b), 4},
		"minkowski": {Minkowski(a, b, 2), 5},
		"hamming":   {Hamming(a, b), 2},
		"cosine":    {CosineSimilarity(a, a), 1},
		"pearson":   {PearsonSimilarity(a[:2], b[:2]), -1},
		"jaccard":   {JaccardSimilarity(a, b), 0.25},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}

// Small whole numbers add up exactly in any order.
func TestFastKernelsAtEveryLength(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var a, b []float32
	for range 40 {
		a, b = append(a, float32(random.IntN(20))), append(b, float32(random.IntN(20)))
		if got, want := float64(FastDot(a, b)), Dot(a, b); got != want {
			t.Errorf("dot of %d: got %v, want %v", len(a), got, want)
		}
		if got, want := float64(FastSquaredEuclidean(a, b)), Dot(a, a)+Dot(b, b)-2*Dot(a, b); got != want {
			t.Errorf("squared distance of %d: got %v, want %v", len(a), got, want)
		}
	}
}
