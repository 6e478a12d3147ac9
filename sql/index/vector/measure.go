package vector

import (
	"cmp"
	"fmt"
	"math"

	"github.com/varodb/varo/sql/metric"
	"github.com/varodb/varo/sql/syntax"
)

// point is a vector with what its metric works out only once.
type point[T element] struct {
	vector []T
	scale  float64 // For COSINE, one over the magnitude.
}

// measure is a metric.
type measure[T element] struct {
	// distance is what a user sees. It is NaN where the metric has no answer.
	distance func(a, b []T) float64
	// rank orders points as distance does, but sooner, and is never NaN.
	rank   func(a, b *point[T]) float64
	scaled bool
}

// Metric returns the function that an exact search measures with. Both vectors
// must have the same length. A similarity becomes a distance as 1 less itself.
func Metric(d syntax.Distance) (func(a, b []float64) float64, error) { return exactMetric[float64](d) }

func exactMetric[T element](d syntax.Distance) (func(a, b []T) float64, error) {
	switch d.Name {
	case "EUCLIDEAN":
		return metric.Euclidean[T], nil
	case "MANHATTAN":
		return metric.Manhattan[T], nil
	case "CHEBYSHEV":
		return metric.Chebyshev[T], nil
	case "HAMMING":
		return metric.Hamming[T], nil
	case "MINKOWSKI":
		return func(a, b []T) float64 { return metric.Minkowski(a, b, d.Order) }, nil
	case "COSINE":
		return func(a, b []T) float64 { return 1 - metric.CosineSimilarity(a, b) }, nil
	case "JACCARD":
		return func(a, b []T) float64 { return 1 - metric.JaccardSimilarity(a, b) }, nil
	case "PEARSON":
		return func(a, b []T) float64 { return 1 - metric.PearsonSimilarity(a, b) }, nil
	}
	return nil, fmt.Errorf("there is no distance %s", d.Name)
}

// CompareDistances orders distances, with NaN, which is no answer, last.
func CompareDistances(a, b float64) int { return cmp.Compare(-b, -a) }

func newMeasure[T element](d syntax.Distance) (measure[T], error) {
	exact, err := exactMetric[T](d)
	m := measure[T]{distance: exact, rank: func(a, b *point[T]) float64 { return orFarthest(exact(a.vector, b.vector)) }}
	dot, squaredDistance := metric.FastDot[T], metric.FastSquaredEuclidean[T]
	if fast, ok := any(dot32).(func(a, b []T) T); ok {
		dot, squaredDistance = fast, any(squaredDistance32).(func(a, b []T) T)
	}
	switch d.Name {
	case "EUCLIDEAN":
		m.rank = func(a, b *point[T]) float64 { return float64(squaredDistance(a.vector, b.vector)) }
	case "COSINE":
		m.scaled = true
		m.rank = func(a, b *point[T]) float64 { return orFarthest(1 - float64(dot(a.vector, b.vector))*a.scale*b.scale) }
	}
	return m, err
}

func orFarthest(distance float64) float64 {
	if math.IsNaN(distance) {
		return math.Inf(1)
	}
	return distance
}

func (m *measure[T]) point(vector []T) point[T] {
	p := point[T]{vector: vector}
	if m.scaled {
		p.scale = 1 / metric.Magnitude(vector)
	}
	return p
}
