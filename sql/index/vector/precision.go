package vector

import "math"

// floatMetric returns the metric that an index of F32 or F64 sums in that
// precision, or nil. The order of operations is SurrealDB's, so that distances
// agree to the last digit. The conversions forbid fused operations.
func floatMetric[T element](name string) func(a, b []T) float64 {
	switch name {
	case "EUCLIDEAN":
		return func(a, b []T) float64 {
			var sum T
			for i, x := range a {
				sum += T((x - b[i]) * (x - b[i]))
			}
			return math.Sqrt(float64(sum))
		}
	case "MANHATTAN":
		return func(a, b []T) float64 {
			var sum T
			for i, x := range a {
				sum += max(x-b[i], b[i]-x)
			}
			return float64(sum)
		}
	case "CHEBYSHEV":
		return func(a, b []T) float64 {
			var most T
			for i, x := range a {
				most = max(most, x-b[i], b[i]-x)
			}
			return float64(most)
		}
	case "COSINE":
		return func(a, b []T) float64 {
			return 1 - dotInLanes(a, b)/(math.Sqrt(dotInLanes(a, a))*math.Sqrt(dotInLanes(b, b)))
		}
	}
	return nil
}

func dotInLanes[T element](a, b []T) float64 {
	var lanes [8]T
	for ; len(a) >= len(lanes); a, b = a[len(lanes):], b[len(lanes):] {
		for i := range lanes {
			lanes[i] += T(a[i] * b[i])
		}
	}
	var sum T
	for i := range 4 {
		sum += lanes[i] + lanes[i+4]
	}
	for i, x := range a {
		sum += T(x * b[i])
	}
	return float64(sum)
}
