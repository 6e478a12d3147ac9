package builtin

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/sql/value"
)

// Reading and searching.
func init() {
	declare("array::all(array array, test? any) bool", "Whether every element is truthy, equals a value or passes a closure.",
		"([1, 2], |$n| $n > 0) => true", listAll).alias("array::every")
	declare("array::any(array array, test? any) bool", "Whether some element is truthy, equals a value or passes a closure.",
		"([1, 2], 3) => false", listAny).alias("array::some").alias("array::includes")
	declare("array::at(array array, index int) any", "The element at a position; a negative one counts from the end.", "([1, 2, 3], -1) => 3", listAt)
	declare("array::filter(array array, test any) array", "The elements that equal a value or pass a closure.", "([1, 2, 3], |$n| $n > 1) => [2, 3]", listFilter)
	declare("array::filter_index(array array, test any) array<int>", "The positions of the elements that equal a value or pass a closure.",
		"(['a', 'b', 'a'], 'a') => [0, 2]", func(env Env, a []value.Value) (value.Value, error) {
			var out []value.Value
			err := search(env, a, true, func(i int) bool {
				out = append(out, count(i))
				return true
			})
			return value.Array(out), err
		})
	declare("array::find(array array, test any) any", "The first element that equals a value or passes a closure.", "([1, 2, 3], |$n| $n > 1) => 2", listFind)
	declare("array::find_index(array array, test any) option<int>", "The position of the first element that equals a value or passes a closure.",
		"(['a', 'b'], 'b') => 1", func(env Env, a []value.Value) (value.Value, error) {
			i, err := firstMatch(env, a, true)
			if i < 0 {
				return value.None, err
			}
			return count(i), nil
		}).alias("array::index_of")
	declare("array::first(array array) any", "The first element.", "([1, 2]) => 1", listFirst)
	declare("array::last(array array) any", "The last element.", "([1, 2]) => 2", listLast).alias("array::pop")
	declare("array::len(array array) int", "The number of elements.", "([1, 1, 2]) => 3", listLen)
	declare("array::is_empty(array array) bool", "Whether the array has no elements.", "([]) => true", listIsEmpty)
	declare("array::join(array array, separator string) string", "The elements as text, with a separator between them.", "(['a', 1], '-') => 'a-1'", listJoin)
	declare("array::matches(array array, item any) array<bool>", "For each element, whether it equals the value.",
		"([1, 2], 2) => [false, true]", func(_ Env, a []value.Value) (value.Value, error) {
			return mapItems(a[0].Items(), func(v value.Value) value.Value { return value.Bool(value.Same(v, a[1])) }), nil
		})
	declare("array::max(array array) any", "The greatest element, of any type.", "([1, 'a', 3]) => 'a'", listMax)
	declare("array::min(array array) any", "The least element, of any type.", "([2, 'a', 1]) => 1", listMin)
	declare("array::slice(array array, start? int|range, end? int) array", "The elements from start up to, but without, end; negative positions count from the end.", "([1, 2, 3, 4], 1, -1) => [2, 3]", listSlice)
	declare("array::map(array array, convert function) array", "The results of a closure of the element and its position.", "([5, 5], |$n, $i| $n + $i) => [5, 6]", listMap)
	declare("array::fold(array array, initial any, step function) any", "Combines the elements with a closure of the total, the element and its position.", "([1, 2], 10, |$sum, $n| $sum + $n) => 13", listFold)
	declare("array::reduce(array array, step function) any", "Like `array::fold`, starting from the first element.", "([2, 3], |$a, $b| $a * $b) => 6", listReduce)
}

// Changed copies.
func init() {
	declare("array::add(array array, item any) array", "Appends a value, or each element of an array, unless it is already there.",
		"([1, 2], [2, 3]) => [1, 2, 3]", func(_ Env, a []value.Value) (value.Value, error) {
			return extended(a[0], spread(a[1], arrayKind)), nil
		})
	declare("array::append(array array, item any) array", "Adds a value at the end.",
		"([1], 2) => [1, 2]", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Array(slices.Concat(a[0].Items(), a[1:])), nil
		}).alias("array::push")
	declare("array::prepend(array array, item any) array", "Adds a value at the start.",
		"([1], 2) => [2, 1]", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Array(slices.Concat(a[1:], a[0].Items())), nil
		})
	declare("array::insert(array array, item any, index? int) array", "Adds a value before a position, or at the end. A position outside the array changes nothing.",
		"([1, 3], 2, 1) => [1, 2, 3]", func(_ Env, a []value.Value) (value.Value, error) {
			items := a[0].Items()
			at := len(items)
			if len(a) > 2 {
				at, _ = position(a[2].Int(), len(items))
			}
			if at < 0 || at > len(items) {
				return a[0], nil
			}
			return value.Array(slices.Concat(items[:at], a[1:2], items[at:])), nil
		})
	declare("array::remove(array array, index int) array", "Removes the element at a position, if there is one.",
		"([1, 2, 3], -1) => [1, 2]", func(_ Env, a []value.Value) (value.Value, error) {
			items := a[0].Items()
			at, ok := position(a[1].Int(), len(items))
			if !ok {
				return a[0], nil
			}
			return value.Array(slices.Concat(items[:at], items[at+1:])), nil
		})
	declare("array::fill(array array, item any, start? int|range, end? int) array", "Overwrites the elements from start up to, but without, end.",
		"([1, 2, 3], 0, 1) => [1, 0, 0]", edited(func(items, a []value.Value) error {
			from, to, err := window(a[2:], len(items))
			for i := from; i < to; i++ {
				items[i] = a[1]
			}
			return err
		}))
	declare("array::swap(array array, from int, to int) array", "Exchanges two elements.",
		"([1, 2, 3], 0, -1) => [3, 2, 1]", edited(func(items, a []value.Value) error {
			i, hasFrom := position(a[1].Int(), len(items))
			j, hasTo := position(a[2].Int(), len(items))
			if !hasFrom || !hasTo {
				return invalid("both positions must lie within the array's %d elements", len(items))
			}
			items[i], items[j] = items[j], items[i]
			return nil
		}))
	declare("array::reverse(array array) array", "The elements from last to first.",
		"([1, 2]) => [2, 1]", edited(func(items, _ []value.Value) error {
			slices.Reverse(items)
			return nil
		}))
	declare("array::shuffle(array array) array", "The elements in random order.",
		"([1, 2, 3]).sort() => [1, 2, 3]", edited(func(items, _ []value.Value) error {
			rand.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
			return nil
		})).volatile()

	declare("array::sort(array array, order? any) array", "Sorts upwards, or downwards when order is `false` or `'desc'`.", "([1, 3, 2], 'desc') => [3, 2, 1]", sortedBy(value.Compare))
	declare("array::sort::asc(array array) array", "Sorts upwards.", "([2, 1]) => [1, 2]", sortedBy(value.Compare))
	declare("array::sort::desc(array array) array", "Sorts downwards.", "([1, 2]) => [2, 1]", sortedBy(reversed(value.Compare)))
	declare("array::sort_lexical(array array, order? any) array", "Like `array::sort`, with accents and case counting last.",
		"(['z', 'é', 'a']) => ['a', 'é', 'z']", sortedBy(textOrder(true, false)))
	declare("array::sort_natural(array array, order? any) array", "Like `array::sort`, with digits in text compared as numbers.",
		"(['a10', 'a2']) => ['a2', 'a10']", sortedBy(textOrder(false, true)))
	declare("array::sort_natural_lexical(array array, order? any) array", "Sorts both naturally and lexically.",
		"(['z', 'é10', 'é2']) => ['é2', 'é10', 'z']", sortedBy(textOrder(true, true)))
}

// edited returns a body that changes a copy of the array a[0].
func edited(edit func(items, a []value.Value) error) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		items := slices.Clone(a[0].Items())
		return value.Array(items), edit(items, a)
	}
}

type order = func(a, b value.Value) int

func reversed(compare order) order { return func(a, b value.Value) int { return compare(b, a) } }

func textOrder(collate, numeric bool) order {
	return func(a, b value.Value) int {
		if a.Kind() == value.KindString && b.Kind() == value.KindString {
			return value.CompareText(a.Str(), b.Str(), collate, numeric)
		}
		return value.Compare(a, b)
	}
}

func sortedBy(upwards order) body {
	downwards := reversed(upwards)
	return edited(func(items, a []value.Value) error {
		if len(a) > 1 && (value.Same(a[1], value.Bool(false)) || value.Same(a[1], value.String("desc"))) {
			slices.SortStableFunc(items, downwards)
		} else {
			slices.SortStableFunc(items, upwards)
		}
		return nil
	})
}

// Arrays as bags, and element by element.
func init() {
	declare("array::complement(array array, other array) array", "The elements that the other array lacks.", "([1, 2, 3], [3, 4]) => [1, 2]", listComplement)
	declare("array::difference(array array, other array) array", "The elements of either array that have no partner in the other.", "([1, 2], [2, 3]) => [1, 3]", listDifference)
	declare("array::intersect(array array, other array) array", "The elements that have a partner in the other array.", "([1, 2, 2], [2, 3]) => [2]", listIntersect)
	declare("array::union(array array, other array) array", "The elements of both arrays, each once.", "([1, 2], [2, 3]) => [1, 2, 3]", listUnion)
	declare("array::distinct(array array) array", "The first of each group of equal elements.",
		"([2, 1, 2]) => [2, 1]", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Array(value.Distinct(a[0].Items())), nil
		})
	declare("array::flatten(array array) array", "Replaces nested arrays by their elements, one level deep.", "([[1], [2, [3]]]) => [1, 2, [3]]", listFlatten)
	declare("array::group(array array) array", "Flattens one level, then drops repeats.",
		"([[1, 2], [2, 3]]) => [1, 2, 3]", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Array(value.Distinct(flattened(a[0]))), nil
		})

	declare("array::boolean_not(array array) array<bool>", "For each element, whether it is falsy.",
		"([0, 'a']) => [true, false]", func(_ Env, a []value.Value) (value.Value, error) {
			return mapItems(a[0].Items(), func(v value.Value) value.Value { return value.Bool(!v.Truthy()) }), nil
		})
	declare("array::boolean_and(left array, right array) array<bool>", "At each position, whether both elements are truthy.",
		"([1, 1], [1]) => [true, false]", zipped(func(l, r value.Value) value.Value { return value.Bool(l.Truthy() && r.Truthy()) }))
	declare("array::boolean_or(left array, right array) array<bool>", "At each position, whether either element is truthy.",
		"([0, 0], [1]) => [true, false]", zipped(func(l, r value.Value) value.Value { return value.Bool(l.Truthy() || r.Truthy()) }))
	declare("array::boolean_xor(left array, right array) array<bool>", "At each position, whether exactly one element is truthy.",
		"([1, 1], [1]) => [false, true]", zipped(func(l, r value.Value) value.Value { return value.Bool(l.Truthy() != r.Truthy()) }))
	declare("array::logical_and(left array, right array) array", "At each position, `left && right`; a missing element is NULL.",
		"([0, 1], [2, 3]) => [0, 3]", zipped(func(l, r value.Value) value.Value { return choose(l.Truthy(), r, l) }))
	declare("array::logical_or(left array, right array) array", "At each position, `left || right`; a missing element is NULL.",
		"([0, 1], [2, 3]) => [2, 1]", zipped(func(l, r value.Value) value.Value { return choose(l.Truthy(), l, r) }))
	declare("array::logical_xor(left array, right array) array", "At each position the only truthy element, `false` if both are, or else the left one.",
		"([0, 1], [2, 3]) => [2, false]", zipped(func(l, r value.Value) value.Value {
			return choose(r.Truthy(), choose(l.Truthy(), value.Bool(false), r), l)
		}))
}

func choose(condition bool, then, otherwise value.Value) value.Value {
	if condition {
		return then
	}
	return otherwise
}

func itemOr(items []value.Value, i int, missing value.Value) value.Value {
	if i < len(items) {
		return items[i]
	}
	return missing
}

func zipped(combine func(l, r value.Value) value.Value) body {
	return func(_ Env, a []value.Value) (value.Value, error) {
		left, right := a[0].Items(), a[1].Items()
		out := make([]value.Value, max(len(left), len(right)))
		for i := range out {
			out[i] = combine(itemOr(left, i, value.Null), itemOr(right, i, value.Null))
		}
		return value.Array(out), nil
	}
}

// Generating and reshaping.
func init() {
	declare("array::range(start int|range, end? int) array<int>", "The integers from start up to, but without, end, or those of a range.",
		"(1, 4) => [1, 2, 3]", arrayRange)
	declare("array::sequence(first int, length? int) array<int>", "Consecutive integers. A single argument is their number, counted from 0.",
		"(5, 3) => [5, 6, 7]", func(_ Env, a []value.Value) (value.Value, error) {
			first, length := int64(0), max(a[len(a)-1].Int(), 0)
			if len(a) > 1 {
				first = a[0].Int()
			}
			if length > 0 && first > math.MaxInt64-(length-1) {
				return value.None, invalid("the sequence would pass the largest integer")
			}
			return integers(first, length)
		})
	declare("array::repeat(item any, times int) array", "An array that holds the value so many times.",
		"('a', 2) => ['a', 'a']", func(_ Env, a []value.Value) (value.Value, error) {
			if a[1].Int() < 0 {
				return value.None, invalid("times must not be negative")
			}
			return generate(a[1].Int(), 1, func(int) value.Value { return a[0] })
		})
	declare("array::concat(arrays... array) array", "The elements of all the arrays, in order.",
		"([1], [1, 2]) => [1, 1, 2]", func(_ Env, a []value.Value) (value.Value, error) {
			total := 0
			for _, array := range a {
				total += len(array.Items())
			}
			if total > MaxGeneratedItems {
				return value.None, errArrayTooLong
			}
			return value.Array(flattened(value.Array(a))), nil
		})
	declare("array::combine(array array, other array) array<array>", "Every pair of an element of each array.",
		"([1, 2], [3]) => [[1, 3], [2, 3]]", func(_ Env, a []value.Value) (value.Value, error) {
			left, right := a[0].Items(), a[1].Items()
			return generate(int64(len(left))*int64(len(right)), 2, func(i int) value.Value {
				return value.Array([]value.Value{left[i/len(right)], right[i%len(right)]})
			})
		})
	declare("array::clump(array array, size int) array<array>", "Cuts the array into pieces of a size; the last may be shorter.",
		"([1, 2, 3], 2) => [[1, 2], [3]]", func(_ Env, a []value.Value) (value.Value, error) {
			if a[1].Int() < 1 {
				return value.None, errSize
			}
			return mapItems(slices.Collect(slices.Chunk(a[0].Items(), int(a[1].Int()))), value.Array), nil
		})
	declare("array::windows(array array, size int) array<array>", "Every run of consecutive elements of a size.",
		"([1, 2, 3], 2) => [[1, 2], [2, 3]]", func(_ Env, a []value.Value) (value.Value, error) {
			items, size := a[0].Items(), a[1].Int()
			if size < 1 {
				return value.None, errSize
			}
			return generate(max(int64(len(items))-size+1, 0), size, func(i int) value.Value { return value.Array(items[i : i+int(size)]) })
		})
	declare("array::transpose(rows array) array<array>", "Turns rows into columns, with NONE where a row is short.",
		"([[1, 2], [3, 4]]) => [[1, 3], [2, 4]]", arrayTranspose)
}

var errSize = invalid("size must be at least 1")

// generate builds an array of elements that each stand for weight values.
func generate(length, weight int64, element func(i int) value.Value) (value.Value, error) {
	if exceeds(length, weight, MaxGeneratedItems) {
		return value.None, errArrayTooLong
	}
	out := make([]value.Value, length)
	for i := range out {
		out[i] = element(i)
	}
	return value.Array(out), nil
}

func integers(first, length int64) (value.Value, error) {
	return generate(length, 1, func(i int) value.Value { return value.Int(first + int64(i)) })
}

func arrayRange(_ Env, a []value.Value) (value.Value, error) {
	span := spanOf(a)
	if (a[0].Kind() == value.KindRange) != (len(a) == 1) {
		return value.None, invalid("takes a range, or a start and an end")
	} else if len(a) == 1 {
		span = *a[0].Range()
	}
	first, last, err := span.Ints()
	switch {
	case err != nil:
		return value.None, err
	case first > last:
		return value.Array(nil), nil
	case uint64(last-first) >= MaxGeneratedItems:
		return value.None, errArrayTooLong
	}
	return integers(first, last-first+1)
}

func arrayTranspose(_ Env, a []value.Value) (value.Value, error) {
	rows := make([][]value.Value, len(a[0].Items()))
	width := 0
	for i, row := range a[0].Items() {
		rows[i] = spread(row, arrayKind)
		width = max(width, len(rows[i]))
	}
	return generate(int64(width), int64(len(rows)), func(column int) value.Value {
		return mapItems(rows, func(row []value.Value) value.Value { return itemOr(row, column, value.None) })
	})
}
