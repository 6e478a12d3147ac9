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

// ContainsAll is the CONTAINSALL operator.
func ContainsAll(a, b Value) bool {
	if !b.IsList() {
		return containsWhole(a, b)
	}
	return !slices.ContainsFunc(b.Items(), func(item Value) bool { return !Contains(a, item) })
}

// ContainsAny is the CONTAINSANY operator.
func ContainsAny(a, b Value) bool {
	if !b.IsList() {
		return containsWhole(a, b)
	}
	return slices.ContainsFunc(b.Items(), func(item Value) bool { return Contains(a, item) })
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
