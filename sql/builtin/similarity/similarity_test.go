package similarity

import (
	"testing"

	"pgregory.net/rapid"
)

// byDefinition fills the whole table, trying every swap that is allowed.
func byDefinition(a, b []rune, allowed swaps) int {
	table := make([][]int, len(a)+1)
	for i := range table {
		table[i] = make([]int, len(b)+1)
		for j := range table[i] {
			if i == 0 || j == 0 {
				table[i][j] = i + j
				continue
			}
			best := 1 + min(table[i-1][j], table[i][j-1], table[i-1][j-1])
			if a[i-1] == b[j-1] {
				best = min(best, table[i-1][j-1])
			}
			for k := range i - 1 {
				for l := range j - 1 {
					between := i - k - 2 + j - l - 2
					if a[k] == b[j-1] && b[l] == a[i-1] && (allowed == anySwaps || allowed == adjacentSwaps && between == 0) {
						best = min(best, table[k][l]+between+1)
					}
				}
			}
			table[i][j] = best
		}
	}
	return table[len(a)][len(b)]
}

func TestEditsAgreeWithTheDefinition(t *testing.T) {
	texts := rapid.SliceOfN(rapid.SampledFrom([]rune("abcé")), 0, 9)
	for seed := range 3000 {
		a, b := texts.Example(2*seed), texts.Example(2*seed+1)
		for _, allowed := range []swaps{noSwaps, adjacentSwaps, anySwaps} {
			if got, want := edits(a, b, allowed), byDefinition(a, b, allowed); got != want {
				t.Fatalf("%q to %q with swaps %d: got %d, want %d", string(a), string(b), allowed, got, want)
			}
		}
	}
}
