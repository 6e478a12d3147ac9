package value

import (
	"slices"
	"strings"
)

// Contains is the CONTAINS operator, and INSIDE with its operands swapped.
func Contains(a, b Value) bool {
	switch a.kind {
	case KindArray, KindSet:
		return AnyEqual(a, b)
	case KindString:
		return b.kind == KindString && strings.Contains(a.Str(), b.Str())
	case KindUUID:
		return b.kind == KindString && strings.Contains(a.RawString(), b.Str())
	case KindObject:
		if b.kind == KindString {
			_, found := a.Lookup(b.Str())
			return found
		}
	case KindRange:
		return a.Range().Contains(b)
	case KindGeometry:
		return b.kind == KindGeometry && geometryContains(a.Geometry(), b.Geometry())
	}
	return false
}

// FieldContains is Contains on a field of an encoded object. It searches an array
// in place, where reading the field would build it.
func (v Value) FieldContains(name string, item Value) bool {
	b := v.stored()
	at := findStored(b, name)
	if at == 0 || b[at]&majorMask != majorArray {
		return Contains(v.Get(name), item)
	}
	count, at := storedHead(b, at)
	for range count {
		var element Value
		if element, at = readStored(b, at); Equal(element, item) {
			return true
		}
	}
	return false
}

// ContainsAll is the CONTAINSALL operator.
func ContainsAll(a, b Value) bool {
	if !b.IsList() {
		return containsWhole(a, b)
	}
	contains := containsMany(a, b.Len())
	return !slices.ContainsFunc(b.Items(), func(item Value) bool { return !contains(item) })
}

// ContainsAny is the CONTAINSANY operator.
func ContainsAny(a, b Value) bool {
	if !b.IsList() {
		return containsWhole(a, b)
	}
	return slices.ContainsFunc(b.Items(), containsMany(a, b.Len()))
}

// WorthSorting is both the length of a list and the number of searches in it from
// which sorting it first takes less time.
const WorthSorting = 32

func containsMany(a Value, searches int) func(Value) bool {
	if searches >= WorthSorting && a.IsList() && a.Len() >= WorthSorting {
		return Searcher(a)
	}
	return func(item Value) bool { return Contains(a, item) }
}

// Searcher returns Contains for one list, in logarithmic time unless a regex takes part.
func Searcher(list Value) func(Value) bool {
	sorted := slices.Clone(list.Items())
	slices.SortFunc(sorted, Compare)
	hasRegex := slices.ContainsFunc(sorted, func(item Value) bool { return item.kind == KindRegex })
	return func(item Value) bool {
		if item.kind == KindRegex || hasRegex && item.kind == KindString {
			return AnyEqual(list, item)
		}
		_, found := slices.BinarySearchFunc(sorted, item, Compare)
		return found
	}
}

// containsWhole lets a lone string stand for a list of one against a string.
func containsWhole(a, b Value) bool { return a.kind == KindString && Contains(a, b) }

// AllEqual is the *= operator.
func AllEqual(a, b Value) bool {
	if !a.IsList() {
		return Equal(a, b)
	}
	return !slices.ContainsFunc(a.Items(), func(item Value) bool { return !Equal(item, b) })
}

// AnyEqual is the ?= operator.
func AnyEqual(a, b Value) bool {
	if !a.IsList() {
		return Equal(a, b)
	}
	return slices.ContainsFunc(a.Items(), func(item Value) bool { return Equal(item, b) })
}

// Intersects is the INTERSECTS operator, which holds only between geometries.
func Intersects(a, b Value) bool {
	return a.kind == KindGeometry && b.kind == KindGeometry && geometriesIntersect(a.Geometry(), b.Geometry())
}
