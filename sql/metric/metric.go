// Package metric holds the distance kernels that vector functions and vector
// indexes share, so that both give the same answer for the same numbers.
//
// Both vectors must have the same length. Sums run in float64 from the first
// element to the last, as SurrealDB's do, except in the kernels named Fast.
package metric

import (
	"math"

	"github.com/varodb/varo/sql/precise"
)

// Float is the type of a vector's elements.
type Float interface{ ~float32 | ~float64 }

// Dot returns the inner product.
func Dot[T Float](a, b []T) float64 {
	b = b[:len(a)]
	var sum float64
	for i, x := range a {
		// The conversion rounds the product, which rules out a fused
		// multiply-add and so gives the same bits on every processor.
		sum += float64(float64(x) * float64(b[i]))
	}
	return sum
}

// Magnitude returns the length of a vector.
func Magnitude[T Float](a []T) float64 { return math.Sqrt(Dot(a, a)) }

// Euclidean returns the straight-line distance.
func Euclidean[T Float](a, b []T) float64 {
	b = b[:len(a)]
	var sum float64
	for i, x := range a {
		d := float64(x) - float64(b[i])
		sum += float64(d * d)
	}
	return math.Sqrt(sum)
}

// Manhattan returns the sum of the differences.
func Manhattan[T Float](a, b []T) float64 {
	b = b[:len(a)]
	var sum float64
	for i, x := range a {
		sum += math.Abs(float64(x) - float64(b[i]))
	}
	return sum
}

// Chebyshev returns the largest difference.
func Chebyshev[T Float](a, b []T) float64 {
	b = b[:len(a)]
	var largest float64
	for i, x := range a {
		if d := math.Abs(float64(x) - float64(b[i])); d > largest {
			largest = d
		}
	}
	return largest
}

// Minkowski returns the distance of the given order.
func Minkowski[T Float](a, b []T, order float64) float64 {
	b = b[:len(a)]
	var sum float64
	for i, x := range a {
		sum += math.Pow(math.Abs(float64(x)-float64(b[i])), order)
	}
	return precise.Pow(sum, 1/order)
}

// Hamming returns the number of positions that differ.
func Hamming[T Float](a, b []T) float64 {
	b = b[:len(a)]
	differing := 0
	for i, x := range a {
		if x != b[i] {
			differing++
		}
	}
	return float64(differing)
}

// CosineSimilarity returns the cosine of the angle, or NaN for a zero vector.
func CosineSimilarity[T Float](a, b []T) float64 {
	b = b[:len(a)]
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab += float64(x * y)
		aa += float64(x * x)
		bb += float64(y * y)
	}
	return ab / (math.Sqrt(aa) * math.Sqrt(bb))
}

// PearsonSimilarity returns the linear correlation, or NaN for a constant vector.
func PearsonSimilarity[T Float](a, b []T) float64 {
	b = b[:len(a)]
	n := float64(len(a))
	var meanA, meanB float64
	for i := range a {
		meanA += float64(a[i])
		meanB += float64(b[i])
	}
	meanA, meanB = meanA/n, meanB/n
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i])-meanA, float64(b[i])-meanB
		ab += float64(x * y)
		aa += float64(x * x)
		bb += float64(y * y)
	}
	return ab / n / (math.Sqrt(aa/n) * math.Sqrt(bb/n))
}

// JaccardSimilarity treats the vectors as sets, of any lengths, and returns
// the size of their intersection over that of their union.
func JaccardSimilarity[T Float](a, b []T) float64 {
	const inA, inB = 1, 2
	seen := make(map[T]uint8, len(a))
	for _, x := range a {
		seen[x] = inA
	}
	shared := 0
	for _, x := range b {
		if seen[x] == inA {
			shared++
		}
		seen[x] |= inB
	}
	return float64(shared) / float64(len(seen))
}

// FastDot is Dot in the vectors' own precision, with four independent sums.
// It suits ranking candidates; its last digits differ from Dot's.
func FastDot[T Float](a, b []T) T {
	b = b[:len(a)]
	var s0, s1, s2, s3 T
	for len(a) >= 8 && len(b) >= 8 {
		s0 += a[0]*b[0] + a[4]*b[4]
		s1 += a[1]*b[1] + a[5]*b[5]
		s2 += a[2]*b[2] + a[6]*b[6]
		s3 += a[3]*b[3] + a[7]*b[7]
		a, b = a[8:], b[8:]
	}
	for i, x := range a {
		s0 += x * b[i]
	}
	return s0 + s1 + s2 + s3
}

// FastSquaredEuclidean is the square of Euclidean, summed as FastDot sums.
func FastSquaredEuclidean[T Float](a, b []T) T {
	b = b[:len(a)]
	var s0, s1, s2, s3 T
	for len(a) >= 4 && len(b) >= 4 {
		d0, d1, d2, d3 := a[0]-b[0], a[1]-b[1], a[2]-b[2], a[3]-b[3]
		s0 += d0 * d0
		s1 += d1 * d1
		s2 += d2 * d2
		s3 += d3 * d3
		a, b = a[4:], b[4:]
	}
	for i, x := range a {
		d := x - b[i]
		s0 += d * d
	}
	return s0 + s1 + s2 + s3
}
