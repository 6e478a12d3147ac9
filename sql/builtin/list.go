package builtin

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// This file holds what arrays and sets have in common.

// like wraps items, which the caller owns, in a list of the same kind as model.
func like(model value.Value, items []value.Value) value.Value {
	if model.Kind() == value.KindSet {
		return value.Set(items)
	}
	return value.Array(items)
}

func count(n int) value.Value { return value.Int(int64(n)) }

func mapItems[T any](items []T, convert func(T) value.Value) value.Value {
	out := make([]value.Value, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return value.Array(out)
}

// position resolves an index that counts from the end when negative.
func position(index int64, length int) (int, bool) {
	if index < 0 {
		index += int64(length)
	}
	return int(index), index >= 0 && index < int64(length)
}

// window resolves the arguments (), (start), (start, end) or (range) against a
// length. Negative positions count from the end, and both ends are clamped.
func window(bounds []value.Value, length int) (from, to int, err error) {
	var span value.Span
	if len(bounds) > 0 && bounds[0].Kind() == value.KindRange {
		if len(bounds) > 1 {
			return 0, 0, invalid("a range takes no end after it")
		}
		span = *bounds[0].Range()
	} else {
		span = spanOf(bounds)
	}
	if from, err = edge(span.Begin, value.Excluded, 0, length); err != nil {
		return 0, 0, err
	}
	to, err = edge(span.End, value.Included, length, length)
	return from, max(from, to), err
}

func spanOf(bounds []value.Value) (span value.Span) {
	if len(bounds) > 0 {
		span.Begin = value.Bound{Kind: value.Included, Value: bounds[0]}
	}
	if len(bounds) > 1 {
		span.End = value.Bound{Kind: value.Excluded, Value: bounds[1]}
	}
	return span
}

// edge is the offset of a bound, which lies after its element when it is of
// the kind after.
func edge(bound value.Bound, after value.BoundKind, unbounded, length int) (int, error) {
	if bound.Kind == value.Unbounded {
		return unbounded, nil
	}
	n, ok := wholeNumber(bound.Value)
	if !ok {
		return 0, invalid("the ends of the range must be whole numbers")
	}
	if n < 0 {
		n += int64(length)
	}
	n = min(n, int64(length))
	if bound.Kind == after {
		n++
	}
	return int(max(0, min(n, int64(length)))), nil
}

// A tally counts equal values, which keeps comparisons of lists at n log n.
type tally struct {
	values []value.Value
	counts []int
}

func tallyOf(items []value.Value) tally {
	sorted := slices.Clone(items)
	slices.SortStableFunc(sorted, value.Compare)
	t := tally{sorted[:0], make([]int, 0, len(items))}
	for _, v := range sorted {
		if last := len(t.values) - 1; last >= 0 && value.Same(t.values[last], v) {
			t.counts[last]++
		} else {
			t.values, t.counts = append(t.values, v), append(t.counts, 1)
		}
	}
	return t
}

func (t tally) has(v value.Value) bool {
	_, found := slices.BinarySearchFunc(t.values, v, value.Compare)
	return found
}

// take removes one occurrence of v, and reports whether there was one.
func (t tally) take(v value.Value) bool {
	i, found := slices.BinarySearchFunc(t.values, v, value.Compare)
	if !found || t.counts[i] == 0 {
		return false
	}
	t.counts[i]--
	return true
}

func appendWhere(dst, items []value.Value, keep func(value.Value) bool) []value.Value {
	for _, v := range items {
		if keep(v) {
			dst = append(dst, v)
		}
	}
	return dst
}

func without(items, others []value.Value) []value.Value {
	excluded := tallyOf(others)
	return appendWhere(nil, items, func(v value.Value) bool { return !excluded.has(v) })
}

// spread returns the elements of v if it is of one of the kinds, or else v alone.
func spread(v value.Value, kinds kindSet) []value.Value {
	if kinds.has(v) {
		return v.Items()
	}
	return []value.Value{v}
}

const (
	arrayKind = kindSet(1 << value.KindArray)
	listKinds = arrayKind | 1<<value.KindSet
)

// flattened opens one level. An array opens only arrays, a set both kinds.
func flattened(list value.Value) []value.Value {
	var out []value.Value
	for _, v := range list.Items() {
		if v.Kind() == value.KindArray || v.Kind() == list.Kind() {
			out = append(out, v.Items()...)
		} else {
			out = append(out, v)
		}
	}
	return out
}

// search visits the position of each element of a[0] for which the test a[1]
// gives the wanted outcome, until visit returns false. The test is a closure,
// a value to equal, or absent, which asks whether the element is truthy.
func search(env Env, a []value.Value, wanted bool, visit func(i int) bool) error {
	items := a[0].Items()
	for i, v := range items {
		var passed bool
		switch {
		case len(a) == 1:
			passed = v.Truthy()
		case a[1].Kind() != value.KindClosure:
			passed = value.Same(v, a[1])
		default:
			// The array is already in hand, so its slot carries the argument.
			list := a[0]
			a[0] = v
			result, err := invokeStep(env, i, a[1], a[:1])
			a[0] = list
			if err != nil {
				return err
			}
			passed = result.Truthy()
		}
		if passed == wanted && !visit(i) {
			break
		}
	}
	return nil
}

func invokeStep(env Env, step int, closure value.Value, args []value.Value) (value.Value, error) {
	if err := interrupted(env, step); err != nil {
		return value.None, err
	}
	return env.Invoke(closure, args...)
}

// firstMatch returns -1 when no element gives the wanted outcome.
func firstMatch(env Env, a []value.Value, wanted bool) (int, error) {
	found := -1
	err := search(env, a, wanted, func(i int) bool {
		found = i
		return false
	})
	return found, err
}

func listAll(env Env, a []value.Value) (value.Value, error) {
	i, err := firstMatch(env, a, false)
	return value.Bool(i < 0), err
}

func listAny(env Env, a []value.Value) (value.Value, error) {
	i, err := firstMatch(env, a, true)
	return value.Bool(i >= 0), err
}

func listFind(env Env, a []value.Value) (value.Value, error) {
	i, err := firstMatch(env, a, true)
	if i < 0 {
		return value.None, err
	}
	return a[0].Items()[i], nil
}

func listFilter(env Env, a []value.Value) (value.Value, error) {
	var out []value.Value
	err := search(env, a, true, func(i int) bool {
		out = append(out, a[0].Items()[i])
		return true
	})
	return like(a[0], out), err
}

// withIndex appends the position to a closure's arguments. Sets have none.
func withIndex(args []value.Value, list value.Value, i int) []value.Value {
	if list.Kind() == value.KindSet {
		return args
	}
	return append(args, count(i))
}

func listMap(env Env, a []value.Value) (_ value.Value, err error) {
	out := make([]value.Value, len(a[0].Items()))
	args := make([]value.Value, 0, 2)
	for i, v := range a[0].Items() {
		if out[i], err = invokeStep(env, i, a[1], withIndex(append(args, v), a[0], i)); err != nil {
			return value.None, err
		}
	}
	return like(a[0], out), nil
}

func fold(env Env, list value.Value, skip int, total, closure value.Value) (_ value.Value, err error) {
	args := make([]value.Value, 0, 3)
	for i, v := range list.Items()[skip:] {
		if total, err = invokeStep(env, i, closure, withIndex(append(args, total, v), list, i)); err != nil {
			return value.None, err
		}
	}
	return total, nil
}

func listFold(env Env, a []value.Value) (value.Value, error) { return fold(env, a[0], 0, a[1], a[2]) }

func listReduce(env Env, a []value.Value) (value.Value, error) {
	if len(a[0].Items()) == 0 {
		return value.None, nil
	}
	return fold(env, a[0], 1, a[0].Items()[0], a[1])
}

func itemAt(list value.Value, index int64) value.Value {
	if i, ok := position(index, len(list.Items())); ok {
		return list.Items()[i]
	}
	return value.None
}

func listAt(_ Env, a []value.Value) (value.Value, error)    { return itemAt(a[0], a[1].Int()), nil }
func listFirst(_ Env, a []value.Value) (value.Value, error) { return itemAt(a[0], 0), nil }
func listLast(_ Env, a []value.Value) (value.Value, error)  { return itemAt(a[0], -1), nil }
func listLen(_ Env, a []value.Value) (value.Value, error)   { return count(len(a[0].Items())), nil }

func listIsEmpty(_ Env, a []value.Value) (value.Value, error) {
	return value.Bool(len(a[0].Items()) == 0), nil
}

func listFlatten(_ Env, a []value.Value) (value.Value, error) {
	return like(a[0], flattened(a[0])), nil
}

func listJoin(_ Env, a []value.Value) (value.Value, error) { return join(a[0].Items(), a[1].Str()) }

func listSlice(_ Env, a []value.Value) (value.Value, error) {
	from, to, err := window(a[1:], len(a[0].Items()))
	if err != nil {
		return value.None, err
	}
	return like(a[0], slices.Clone(a[0].Items()[from:to])), nil
}

// greatest returns the last of the largest values, or empty when there are none.
func greatest(items []value.Value, empty value.Value) value.Value {
	best := empty
	for i, v := range items {
		if i == 0 || value.Compare(v, best) >= 0 {
			best = v
		}
	}
	return best
}

// least returns the first of the smallest values, or empty when there are none.
func least(items []value.Value, empty value.Value) value.Value {
	if len(items) == 0 {
		return empty
	}
	return slices.MinFunc(items, value.Compare)
}

func listMax(_ Env, a []value.Value) (value.Value, error) {
	return greatest(a[0].Items(), value.None), nil
}

func listMin(_ Env, a []value.Value) (value.Value, error) {
	return least(a[0].Items(), value.None), nil
}

func listComplement(_ Env, a []value.Value) (value.Value, error) {
	return like(a[0], without(a[0].Items(), a[1].Items())), nil
}

func listDifference(_ Env, a []value.Value) (value.Value, error) {
	left, right := tallyOf(a[0].Items()), tallyOf(a[1].Items())
	out := appendWhere(nil, a[0].Items(), func(v value.Value) bool { return !right.take(v) })
	return like(a[0], appendWhere(out, a[1].Items(), func(v value.Value) bool { return !left.take(v) })), nil
}

func listIntersect(_ Env, a []value.Value) (value.Value, error) {
	right := tallyOf(a[1].Items())
	return like(a[0], appendWhere(nil, a[0].Items(), func(v value.Value) bool { return right.take(v) })), nil
}

func listUnion(_ Env, a []value.Value) (value.Value, error) {
	return like(a[0], value.Distinct(slices.Concat(a[0].Items(), a[1].Items()))), nil
}

// extended returns list followed by those of the additions that it lacks.
func extended(list value.Value, additions []value.Value) value.Value {
	return like(list, slices.Concat(list.Items(), value.Distinct(without(additions, list.Items()))))
}
