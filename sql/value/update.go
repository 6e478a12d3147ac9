package value

import "slices"

// Increment is the += assignment. It adds elements to an array or a set, and
// takes a missing value for zero or an empty array.
func Increment(old, by Value) (Value, error) {
	switch {
	case old.IsList():
		return listOf(old.kind, slices.Concat(old.Items(), spread(by))), nil
	case !old.IsNone():
		return Add(old, by)
	case by.IsNumber() || by.IsList() || by.kind == KindDuration:
		return by, nil
	}
	return Array([]Value{by}), nil
}

// Decrement is the -= assignment. From an array or a set it removes one element
// for each that is given.
func Decrement(old, by Value) (Value, error) {
	switch {
	case old.IsList():
		return listOf(old.kind, withoutEach(old.Items(), spread(by))), nil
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
		return listOf(old.kind, Distinct(slices.Concat(old.Items(), spread(by)))), nil
	case old.IsNone():
		return Array(Distinct(spread(by))), nil
	}
	return None, &OperandError{"+?=", old, by}
}

func spread(v Value) []Value {
	if v.IsList() {
		return v.Items()
	}
	return []Value{v}
}

func listOf(kind Kind, items []Value) Value {
	if kind == KindSet {
		return Set(items)
	}
	return Array(items)
}

// sortedPositions returns the positions of items in stable sort order.
func sortedPositions(items []Value) []int {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return Compare(items[i], items[j]) })
	return order
}

func withoutMarked(items []Value, marked []bool) []Value {
	kept := make([]Value, 0, len(items))
	for i, item := range items {
		if !marked[i] {
			kept = append(kept, item)
		}
	}
	return kept
}

// Distinct returns a new slice of the first of each run of Same items, in their
// original order.
func Distinct(items []Value) []Value {
	order, repeated := sortedPositions(items), make([]bool, len(items))
	for i := 1; i < len(order); i++ {
		repeated[order[i]] = Same(items[order[i-1]], items[order[i]])
	}
	return withoutMarked(items, repeated)
}

// withoutEach removes the first remaining match of each unwanted value.
func withoutEach(items, unwanted []Value) []Value {
	unwanted = slices.SortedFunc(slices.Values(unwanted), Compare)
	removed := make([]bool, len(items))
	for _, i := range sortedPositions(items) {
		if at, found := slices.BinarySearchFunc(unwanted, items[i], Compare); found {
			removed[i], unwanted = true, unwanted[at+1:]
		}
	}
	return withoutMarked(items, removed)
}

// Merge returns base with the fields of patch. Objects merge at every depth, and
// a field that patch sets to NONE is removed. Any other patch replaces base.
func Merge(base, patch Value) Value {
	if patch.kind != KindObject {
		return patch
	}
	old, changes := Fields(nil), patch.Fields()
	if base.kind == KindObject {
		old = base.Fields()
	}
	merged := make(Fields, 0, len(old)+len(changes))
	for _, change := range changes {
		at, found := old.search(change.Name)
		merged, old = append(merged, old[:at]...), old[at:]
		if found {
			change.Value, old = Merge(old[0].Value, change.Value), old[1:]
		} else {
			change.Value = Merge(None, change.Value)
		}
		if !change.Value.IsNone() {
			merged = append(merged, change)
		}
	}
	return Object(append(merged, old...))
}
