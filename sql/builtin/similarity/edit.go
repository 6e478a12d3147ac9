// Package similarity measures how alike two texts are, by characters.
//
// Most measures take time in proportion to the product of the two lengths, and
// memory in proportion to their sum. Callers bound that product by MaxWork.
package similarity

// MaxWork is the largest product of lengths that takes well under a second.
const MaxWork = 1 << 26

// Levenshtein counts the insertions, deletions and substitutions from a to b.
func Levenshtein(a, b []rune) int { return edits(a, b, noSwaps) }

// OptimalAlignment also lets two neighbours swap, if nothing else touches them.
func OptimalAlignment(a, b []rune) int { return edits(a, b, adjacentSwaps) }

// DamerauLevenshtein lets neighbours swap without that restriction.
func DamerauLevenshtein(a, b []rune) int { return edits(a, b, anySwaps) }

type swaps int

const (
	noSwaps swaps = iota
	adjacentSwaps
	anySwaps
)

// edits keeps three rows of the table. That is enough for unrestricted swaps
// too, since a swap only pays when one side of it is adjacent (Zhao and Sahni).
func edits(a, b []rune, allowed swaps) int {
	far := len(a) + len(b) // No distance is greater.
	older, above, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	// inColumn[j]-i is the cost before a swap of b[j-2:j] with a gap in a.
	inColumn := make([]int, len(b)+1)
	for j := range above {
		above[j], inColumn[j] = j, far
	}
	for i := 1; i <= len(a); i++ {
		row[0] = i
		inRow := far // The same for a swap of a[i-2:i] with a gap in b.
		for j := 1; j <= len(b); j++ {
			if a[i-1] == b[j-1] {
				row[j] = above[j-1]
				if j > 1 {
					inColumn[j] = above[j-2] - i
				}
				if i > 1 {
					inRow = older[j-1] - j
				}
				continue
			}
			row[j] = 1 + min(above[j-1], above[j], row[j-1])
			endsColumn, endsRow := j > 1 && a[i-1] == b[j-2], i > 1 && a[i-2] == b[j-1]
			switch {
			case allowed == adjacentSwaps && endsColumn && endsRow:
				row[j] = min(row[j], older[j-2]+1)
			case allowed == anySwaps && endsColumn:
				row[j] = min(row[j], inColumn[j]+i)
			case allowed == anySwaps && endsRow:
				row[j] = min(row[j], inRow+j)
			}
		}
		older, above, row = above, row, older
	}
	return above[len(b)]
}
