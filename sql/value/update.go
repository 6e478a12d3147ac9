package value

import (
	"cmp"
	"slices"
)

// Increment is the += assignment. It adds elements to an array or a set, and
// takes a missing value for zero or an empty array.
func Increment(old, by Value) (Value, error) {
	switch {
	case old.IsList():
		return listOf(old.kind, slices.Concat(old.Items(), elementsFor(old, by))), nil
	case !old.IsNone():
		return Add(old, by)
	case by.IsNumber() || by.kind == KindDuration:
		return by, nil
	}
	return Array(elementsFor(old, by)), nil
}

// Decrement is the -= assignment. From an array or a set it removes every element
// that matches one that is given.
func Decrement(old, by Value) (Value, error) {
	switch {
	case old.IsList():
		unwanted := slices.SortedFunc(slices.Values(elementsFor(old, by)), Compare)
		return list(old.kind, slices.DeleteFunc(slices.Clone(old.Items()), func(item Value) bool {
			_, found := slices.BinarySearchFunc(unwanted, item, Compare)
			return found
		})), nil
	case !old.IsNone():
		return Subtract(old, by)
	case by.IsNumber():
		return Subtract(Int(0), by)
	}
	return None, nil
}

// Extend is the +?= assignment, which adds elements and drops duplicates.
func Extend(old, by Value) (Value, error) {
	switch {
	case old.IsList():
		return listOf(old.kind, Distinct(slices.Concat(old.Items(), elementsFor(old, by)))), nil
	case old.IsNone():
		return Array(elementsFor(old, by)), nil
	}
	return None, &OperandError{"+?=", old, by}
}

// elementsFor returns the elements that an operand adds to or takes from old. A
// set is one element, except against another set.
func elementsFor(old, operand Value) []Value {
	if operand.kind == KindArray || operand.kind == KindSet && old.kind == KindSet {
		return operand.Items()
	}
	return []Value{operand}
}

func listOf(kind Kind, items []Value) Value {
	if kind == KindSet {
		return Set(items)
	}
	return Array(items)
}

// Distinct returns a new slice of items without those that are the Same as an
// earlier one.
func Distinct(items []Value) []Value {
	positions := make([]int, len(items))
	for i := range positions {
		positions[i] = i
	}
	slices.SortFunc(positions, func(i, j int) int { return cmp.Or(Compare(items[i], items[j]), i-j) })
	positions = slices.CompactFunc(positions, func(i, j int) bool { return Same(items[i], items[j]) })
	slices.Sort(positions)
	distinct := make([]Value, len(positions))
	for i, position := range positions {
		distinct[i] = items[position]
	}
	return distinct
}

// Merge returns base with the fields of patch. Objects merge at every depth, and
// a field that patch sets to NONE is removed. Any other patch replaces base.
func Merge(base, patch Value) Value {
	if patch.kind != KindObject {
		return patch
	}
	var old Fields
	if base.kind == KindObject {
		old = base.Fields()
	}
	return overlay(old, patch.Fields(), Merge)
}
