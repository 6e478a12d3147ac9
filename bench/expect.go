package main

import (
	"errors"
	"fmt"
	"slices"
)

var errUnordered = errors.New("the rows are out of order")

func ids(rows []row) []int {
	list := make([]int, len(rows))
	for i, r := range rows {
		list[i] = r.Int("id")
	}
	return list
}

func expectIDs(rows []row, want []int) error {
	if got := ids(rows); !slices.Equal(got, want) {
		return fmt.Errorf("got %d rows %v, want %d rows %v", len(got), got[:min(5, len(got))], len(want), want[:min(5, len(want))])
	}
	return nil
}

// expectIDSet is expectIDs for rows in any order; want ascends.
func expectIDSet(rows []row, want []int) error {
	slices.SortFunc(rows, func(a, b row) int { return a.Int("id") - b.Int("id") })
	return expectIDs(rows, want)
}

// expectSomeOf wants count different rows out of allowed, which ascends.
func expectSomeOf(rows []row, allowed []int, count int) error {
	got := slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(ids(rows)))), func(id int) bool {
		_, found := slices.BinarySearch(allowed, id)
		return !found
	})
	if len(got) != count || len(rows) != count {
		return fmt.Errorf("got %d rows, of which %d are right; want %d", len(rows), len(got), count)
	}
	return nil
}

func expectRow(rows []row, want row) error {
	if len(rows) != 1 {
		return fmt.Errorf("got %d rows, want 1", len(rows))
	}
	for name, v := range want {
		if n, ok := v.(int); ok {
			v = float64(n)
		}
		if rows[0][name] != v {
			return fmt.Errorf("%s is %v, want %v", name, rows[0][name], v)
		}
	}
	return nil
}

// expectEach wants some rows, all with the same value in a field.
func expectEach(rows []row, name string, want int) error {
	if len(rows) == 0 || slices.ContainsFunc(rows, func(r row) bool { return r.Int(name) != want }) {
		return fmt.Errorf("got %d rows, and want some that all have %s = %d", len(rows), name, want)
	}
	return nil
}
