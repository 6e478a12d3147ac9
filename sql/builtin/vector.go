package builtin

import (
	"math"
	"slices"
	"sync"

	"github.com/varodb/varo/sql/metric"
	"github.com/varodb/varo/sql/precise"
	"github.com/varodb/varo/sql/value"
)

const twoVectors = "(a array<number>, b array<number>) "

// Arithmetic, which keeps ints and decimals as they are.
func init() {
	declare("vector::add"+twoVectors+"array<number>", "Adds element by element.", "([1, 2], [3, 4]) => [4, 6]", elementwise(value.Add))
	declare("vector::subtract"+twoVectors+"array<number>", "Subtracts element by element.", "([3, 4], [1, 1]) => [2, 3]", elementwise(value.Subtract))
	declare("vector::multiply"+twoVectors+"array<number>", "Multiplies element by element.", "([1, 2], [3, 4]) => [3, 8]", elementwise(value.Multiply))
	declare("vector::divide"+twoVectors+"array<number>", "Divides element by element; dividing by zero gives NaN.", "([6, 1f], [3, 4]) => [2, 0.25f]", elementwise(quotient))
	declare("vector::scale(a array<number>, factor number) array<number>", "Multiplies each element by a number.",
		"([1, 2], 3) => [3, 6]", func(_ Env, a []value.Value) (value.Value, error) {
			var c calculator
			return c.result(c.each(value.Multiply, a[0].Items(), a[1]))
		})
	declare("vector::magnitude(a array<number>) float", "The length.",
		"([3, 4]) => 5f", func(_ Env, a []value.Value) (value.Value, error) { return magnitude(a[0].Items()), nil })
	declare("vector::normalize(a array<number>) array<number>", "The vector of length 1 in the same direction.",
		"([3, 4]) => [0.6f, 0.8f]", func(_ Env, a []value.Value) (value.Value, error) {
			var c calculator
			return c.result(c.each(quotient, a[0].Items(), magnitude(a[0].Items())))
		})
	declare("vector::dot"+twoVectors+"number", "The inner product.", "([1, 2], [3, 4]) => 11", ofVectors((*calculator).dot))
	declare("vector::project"+twoVectors+"array<number>", "The part of a that lies along b.",
		"([2, 3], [4, 0]) => [2f, 0f]", ofVectors(func(c *calculator, a, b []value.Value) value.Value {
			squared := value.Float(measure(b, b, metric.Dot))
			return c.each(value.Multiply, b, c.apply(quotient, c.dot(a, b), squared))
		}))
	declare("vector::cross"+twoVectors+"array<number>", "The cross product in three dimensions.",
		"([1, 0, 0], [0, 1, 0]) => [0, 0, 1]", ofVectors(func(c *calculator, a, b []value.Value) value.Value {
			if len(a) != 3 {
				c.err = invalid("the vectors must have 3 dimensions")
				return value.None
			}
			return mapItems([][2]int{{1, 2}, {2, 0}, {0, 1}}, func(at [2]int) value.Value {
				return c.sub(c.mul(a[at[0]], b[at[1]]), c.mul(a[at[1]], b[at[0]]))
			})
		}))
	declare("vector::angle"+twoVectors+"float", "The angle between the vectors, in radians.",
		"([1, 0], [0, 1]) => 1.5707963267948966f", measured(func(a, b []float64) float64 {
			// Rounding can put the cosine of parallel vectors just past 1.
			return precise.Acos(max(-1, min(metric.CosineSimilarity(a, b), 1)))
		}))
}

// Distances and similarities.
func init() {
	declare("vector::distance::euclidean"+twoVectors+"float", "The straight-line distance.", "([0, 0], [3, 4]) => 5f", measured(metric.Euclidean))
	declare("vector::distance::chebyshev"+twoVectors+"float", "The largest difference in one dimension.", "([1, 2], [3, 9]) => 7f", measured(metric.Chebyshev))
	declare("vector::distance::manhattan"+twoVectors+"number", "The sum of the differences.",
		"([1, 2], [3, 9]) => 9", ofVectors(func(c *calculator, a, b []value.Value) value.Value {
			return c.total(a, b, metric.Manhattan, func(x, y value.Value) (value.Value, error) {
				gap, err := value.Subtract(x, y)
				if err != nil {
					return value.None, err
				}
				return absolute(gap)
			})
		}))
	declare("vector::distance::hamming"+twoVectors+"int", "The number of dimensions that differ.",
		"([1, 2], [1, 3]) => 1", ofVectors(func(_ *calculator, a, b []value.Value) value.Value {
			differing := 0
			for i := range a {
				if !value.Same(a[i], b[i]) {
					differing++
				}
			}
			return count(differing)
		}))
	declare("vector::distance::minkowski(a array<number>, b array<number>, order number) float", "The distance of an order: 1 is Manhattan and 2 is Euclidean.",
		"([0, 0], [3, 4], 2) => 5f", func(env Env, a []value.Value) (value.Value, error) {
			return measured(func(x, y []float64) float64 { return metric.Minkowski(x, y, a[2].AsFloat()) })(env, a)
		})
	declare("vector::distance::mahalanobis(a array<number>, b array<number>, covariance array<array>) float", "The distance in units of a covariance matrix, which must be symmetric and positive definite.",
		"([0, 0], [6, 4], [[4, 0], [0, 1]]) => 5f", mahalanobis)
	declare("vector::distance::knn(reference? int) option<number>", "The distance that the `<|k|>` operator found for the current row.",
		"CREATE p:1 SET at = [3, 4]; SELECT VALUE vector::distance::knn() FROM p WHERE at <|1,EUCLIDEAN|> [0, 0] => [5f]",
		func(env Env, _ []value.Value) (value.Value, error) { return env.NearestDistance() }).volatile()

	declare("vector::similarity::cosine"+twoVectors+"number", "The cosine of the angle between the vectors.",
		"([1, 0], [3, 4]) => 0.6f", ofVectors(func(c *calculator, a, b []value.Value) value.Value {
			if (kindsOf(a)|kindsOf(b))&(1<<value.KindDecimal) == 0 {
				return value.Float(measure(a, b, metric.CosineSimilarity))
			}
			return c.apply(quotient, c.dot(a, b), c.mul(magnitude(a), magnitude(b)))
		}))
	declare("vector::similarity::jaccard"+twoVectors+"float", "The share of all their distinct numbers that both hold.",
		"([1, 2, 3], [2, 3, 4, 5]) => 0.4f", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Float(measure(a[0].Items(), a[1].Items(), metric.JaccardSimilarity)), nil
		})
	declare("vector::similarity::pearson"+twoVectors+"float", "The linear correlation.", "([1, 3], [8, 4]) => -1f", measured(metric.PearsonSimilarity))
	declare("vector::similarity::spearman"+twoVectors+"float", "The correlation of the ranks; equal numbers share the average rank.",
		"([1, 2], [10, 1000]) => 1f", measured(func(a, b []float64) float64 { return metric.PearsonSimilarity(ranks(a), ranks(b)) }))
}

var errDimensions = invalid("the vectors must have the same number of dimensions")

func ofVectors(f func(c *calculator, a, b []value.Value) value.Value) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		if len(a[0].Items()) != len(a[1].Items()) {
			return value.None, errDimensions
		}
		var c calculator
		return c.result(f(&c, a[0].Items(), a[1].Items()))
	}
}

type kernel = func(a, b []float64) float64

var floatBuffers = sync.Pool{New: func() any { return new([]float64) }}

func measure(a, b []value.Value, k kernel) float64 {
	buffer := floatBuffers.Get().(*[]float64)
	defer floatBuffers.Put(buffer)
	*buffer = appendFloats(appendFloats((*buffer)[:0], a), b)
	return k((*buffer)[:len(a)], (*buffer)[len(a):])
}

func measured(k kernel) body {
	return ofVectors(func(_ *calculator, a, b []value.Value) value.Value { return value.Float(measure(a, b, k)) })
}

func magnitude(a []value.Value) value.Value {
	return value.Float(measure(a, nil, func(a, _ []float64) float64 { return metric.Magnitude(a) }))
}

func quotient(a, b value.Value) (value.Value, error) {
	if b.AsFloat() == 0 {
		return notANumber, nil
	}
	return value.Divide(a, b)
}

func elementwise(op operator) body {
	return ofVectors(func(c *calculator, a, b []value.Value) value.Value {
		out := make([]value.Value, len(a))
		for i := range out {
			out[i] = c.apply(op, a[i], b[i])
		}
		return value.Array(out)
	})
}

func (c *calculator) each(op operator, vector []value.Value, operand value.Value) value.Value {
	return mapItems(vector, func(x value.Value) value.Value { return c.apply(op, x, operand) })
}

// total sums term over the dimensions, through the kernel when that gives a float.
func (c *calculator) total(a, b []value.Value, k kernel, term operator) value.Value {
	if kinds := kindsOf(a) | kindsOf(b); kinds&^(1<<value.KindInt) == 1<<value.KindFloat {
		return value.Float(measure(a, b, k))
	}
	sum := value.Int(0)
	for i := range a {
		sum = c.add(sum, c.apply(term, a[i], b[i]))
	}
	return sum
}

func (c *calculator) dot(a, b []value.Value) value.Value {
	return c.total(a, b, metric.Dot, value.Multiply)
}

func ranks(numbers []float64) []float64 {
	sorted := slices.Sorted(slices.Values(numbers))
	out := make([]float64, len(numbers))
	for i, x := range numbers {
		below, _ := slices.BinarySearch(sorted, x)
		through, _ := slices.BinarySearch(sorted, math.Nextafter(x, math.Inf(1)))
		out[i] = float64(below+through) / 2
	}
	return out
}

// mahalanobis factors the covariance into L·Lᵀ, row by row, and measures the
// vector that L maps to the difference.
func mahalanobis(env Env, a []value.Value) (value.Value, error) {
	from, to, matrix := a[0].Items(), a[1].Items(), a[2].Items()
	if len(from) != len(to) {
		return value.None, errDimensions
	}
	if len(matrix) != len(from) || slices.ContainsFunc(matrix, func(row value.Value) bool {
		return len(row.Items()) != len(from) || kindsOf(row.Items())&^numberKinds != 0
	}) {
		return value.None, invalid("the covariance must be %d rows of %[1]d numbers", len(from))
	}
	lower, solved := make([][]float64, len(from)), make([]float64, len(from))
	for i := range lower {
		if err := interrupted(env, i); err != nil {
			return value.None, err
		}
		row := appendFloats(nil, matrix[i].Items()[:i+1])
		for j := range i {
			if row[j] != matrix[j].Items()[i].AsFloat() {
				return value.None, invalid("the covariance must be symmetric")
			}
			row[j] = (row[j] - metric.Dot(row[:j], lower[j])) / lower[j][j]
		}
		if row[i] = math.Sqrt(row[i] - metric.Dot(row[:i], row)); math.IsNaN(row[i]) || row[i] == 0 {
			return value.None, invalid("the covariance must be positive definite")
		}
		lower[i] = row
		solved[i] = (from[i].AsFloat() - to[i].AsFloat() - metric.Dot(row[:i], solved)) / row[i]
	}
	return value.Float(metric.Magnitude(solved)), nil
}
