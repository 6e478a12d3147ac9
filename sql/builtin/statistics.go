package builtin

import (
	"container/heap"
	"math"
	"slices"

	"github.com/varodb/varo/sql/aggregate"
	"github.com/varodb/varo/sql/value"
)

func init() {
	declare("math::sum(numbers array<number>) number", "The sum, computed exactly and rounded once.", "([1, 2, 3]) => 6", aggregated("math::sum"))
	declare("math::mean(numbers array<number>) number", "The average.", "([1, 2]) => 1.5f", moment("math::mean", (*calculator).mean))
	declare("math::variance(numbers array<number>) number", "The sample variance.", "([1, 3, 5]) => 4f", moment("math::variance", (*calculator).variance))
	declare("math::stddev(numbers array<number>) number", "The sample standard deviation.", "([1, 3, 5]) => 2f", moment("math::stddev", (*calculator).deviation))
	declare("math::product(numbers array<number>) number", "The product.",
		"([2, 3, 4]) => 24", func(_ Env, a []value.Value) (value.Value, error) {
			var c calculator
			product := value.Int(1)
			for _, n := range a[0].Items() {
				product = c.mul(product, n)
			}
			return c.result(product)
		})
	declare("math::max(numbers array<number>) number", "The greatest number, or negative infinity when there is none.",
		"([1, 3, 2]) => 3", func(_ Env, a []value.Value) (value.Value, error) {
			return greatest(a[0].Items(), value.Float(math.Inf(-1))), nil
		})
	declare("math::min(numbers array<number>) number", "The least number, or infinity when there is none.",
		"([2, 1, 3]) => 1", func(_ Env, a []value.Value) (value.Value, error) {
			return least(a[0].Items(), value.Float(math.Inf(1))), nil
		})
	declare("math::spread(numbers array<number>) number", "The greatest number minus the least.",
		"([4, 1, 9]) => 8", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Subtract(greatest(a[0].Items(), notANumber), least(a[0].Items(), notANumber))
		})
	declare("math::mode(numbers array<number>) number", "The most frequent number; of several, the greatest.",
		"([1, 2, 2, 3]) => 2", func(_ Env, a []value.Value) (value.Value, error) {
			t := tallyOf(a[0].Items())
			mode, most := notANumber, 0
			for i, n := range t.counts {
				if n >= most {
					mode, most = t.values[i], n
				}
			}
			return mode, nil
		})
	declare("math::median(numbers array<number>) option<float>", "The middle number, or the average of the middle two.",
		"([1, 9, 2, 4]) => 3f", func(_ Env, a []value.Value) (value.Value, error) {
			sorted := sortedFloats(a[0])
			half := len(sorted) / 2
			switch {
			case len(sorted) == 0:
				return value.None, nil
			case len(sorted)%2 == 1:
				return value.Float(sorted[half]), nil
			}
			return value.Float((sorted[half-1] + sorted[half]) / 2), nil
		})
	declare("math::percentile(numbers array<number>, percent number) float", "The number below which a share of them lies, interpolated between neighbours.",
		"([1, 2, 3, 4], 50) => 2.5f", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Float(percentile(sortedFloats(a[0]), a[1].AsFloat())), nil
		})
	declare("math::nearestrank(numbers array<number>, percent number) number", "The least of the numbers that has more than a share of them at or below it.",
		"([1, 2, 3, 4], 50) => 3", func(_ Env, a []value.Value) (value.Value, error) {
			sorted, percent := slices.SortedStableFunc(slices.Values(a[0].Items()), value.Compare), a[1].AsFloat()
			if len(sorted) == 0 || !isPercent(percent) {
				return notANumber, nil
			}
			return sorted[min(int(float64(len(sorted))*(percent/100)), len(sorted)-1)], nil
		})
	declare("math::interquartile(numbers array<number>) float", "The third quartile minus the first.",
		"([1, 2, 3, 4]) => 1.5f", ofQuartiles(func(first, _, third float64) float64 { return third - first }))
	declare("math::midhinge(numbers array<number>) float", "The average of the first and third quartiles.",
		"([1, 2, 3, 9]) => 3.125f", ofQuartiles(func(first, _, third float64) float64 { return (first + third) / 2 }))
	declare("math::trimean(numbers array<number>) float", "The average of the median and the midhinge.",
		"([1, 2, 3, 9]) => 2.8125f", ofQuartiles(func(first, median, third float64) float64 { return ((first+third)/2 + median) / 2 }))
	declare("math::top(numbers array<number>, count int) array<number>", "The greatest numbers, the least of them first and the rest unsorted.",
		"([4, 1, 9], 2) => [4, 9]", extremes(value.Compare))
	declare("math::bottom(numbers array<number>, count int) array<number>", "The least numbers, the greatest of them first and the rest unsorted.",
		"([4, 1, 9], 2) => [4, 1]", extremes(reversed(value.Compare)))
}

func appendFloats(dst []float64, numbers []value.Value) []float64 {
	dst = slices.Grow(dst, len(numbers))
	for _, n := range numbers {
		dst = append(dst, n.AsFloat())
	}
	return dst
}

// sortedFloats puts NaN last, as SurrealQL's order does.
func sortedFloats(numbers value.Value) []float64 {
	sorted := appendFloats(nil, numbers.Items())
	slices.Sort(sorted)
	for i, x := range sorted {
		if !math.IsNaN(x) {
			return append(sorted[i:], sorted[:i]...)
		}
	}
	return sorted
}

func isPercent(x float64) bool { return x >= 0 && x <= 100 }

func percentile(sorted []float64, percent float64) float64 {
	if len(sorted) == 0 || !isPercent(percent) {
		return math.NaN()
	}
	whole, fraction := math.Modf(percent / 100 * float64(len(sorted)-1))
	below := sorted[int(whole)]
	if fraction == 0 {
		return below
	}
	return below + float64((sorted[int(whole)+1]-below)*fraction)
}

func ofQuartiles(f func(first, median, third float64) float64) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		sorted := sortedFloats(a[0])
		return value.Float(f(percentile(sorted, 25), percentile(sorted, 50), percentile(sorted, 75))), nil
	}
}

// extremes keeps the last numbers of an order. They come in the layout of a
// binary heap, which is the order that SurrealDB's users see.
func extremes(compare order) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		if a[1].Int() < 1 {
			return value.None, invalid("count must be at least 1")
		}
		kept := &valueHeap{compare: compare}
		for _, n := range a[0].Items() {
			if heap.Push(kept, n); int64(kept.Len()) > a[1].Int() {
				heap.Pop(kept)
			}
		}
		return value.Array(kept.items), nil
	}
}

type valueHeap struct {
	items   []value.Value
	compare order
}

func (h *valueHeap) Len() int           { return len(h.items) }
func (h *valueHeap) Less(i, j int) bool { return h.compare(h.items[i], h.items[j]) < 0 }
func (h *valueHeap) Swap(i, j int)      { h.items[i], h.items[j] = h.items[j], h.items[i] }
func (h *valueHeap) Push(v any)         { h.items = append(h.items, v.(value.Value)) }

func (h *valueHeap) Pop() any {
	h.items = h.items[:len(h.items)-1]
	return nil
}

// aggregated folds the array as a grouped SELECT would, so the two always agree.
func aggregated(name string) body {
	f := aggregate.Lookup(name)
	return func(_ Env, a []value.Value) (value.Value, error) {
		total := f.New()
		for _, n := range a[0].Items() {
			if err := total.Add(n); err != nil {
				return value.None, err
			}
		}
		return total.Result()
	}
}

// moment is aggregated, which always gives a float, except that no numbers give
// NaN and decimals give a decimal.
func moment(name string, ofDecimals func(*calculator, []value.Value) value.Value) body {
	ofOthers := aggregated(name)
	return func(env Env, a []value.Value) (value.Value, error) {
		switch kinds := kindsOf(a[0].Items()); {
		case kinds == 0:
			return notANumber, nil
		case kinds&(1<<value.KindDecimal) == 0:
			return ofOthers(env, a)
		}
		var c calculator
		return c.result(ofDecimals(&c, a[0].Items()))
	}
}

func (c *calculator) mean(numbers []value.Value) value.Value {
	sum := value.Int(0)
	for _, n := range numbers {
		sum = c.add(sum, n)
	}
	return c.apply(value.Divide, sum, count(len(numbers)))
}

func (c *calculator) variance(numbers []value.Value) value.Value {
	gaps := c.each(value.Subtract, numbers, c.mean(numbers)).Items()
	return c.apply(value.Divide, c.dot(gaps, gaps), count(max(len(numbers)-1, 1)))
}

func (c *calculator) deviation(numbers []value.Value) (root value.Value) {
	if variance := c.variance(numbers); c.err == nil {
		root, c.err = squareRoot(variance)
	}
	return root
}
