package similarity

import (
	"math"
	"slices"
	"strings"
	"unicode"
)

// Jaro scores from 0 to 1 by the characters that lie near an equal one.
func Jaro(a, b []rune) float64 {
	if len(a) == 0 && len(b) == 0 {
		return 1
	}
	reach := max(max(len(a), len(b))/2-1, 0)
	taken := make([]bool, len(b))
	var matched []rune
	for i, r := range a {
		for j := max(i-reach, 0); j <= min(i+reach, len(b)-1); j++ {
			if b[j] == r && !taken[j] {
				taken[j], matched = true, append(matched, r)
				break
			}
		}
	}
	if len(matched) == 0 {
		return 0
	}
	misplaced, next := 0, 0
	for j, r := range b {
		if taken[j] {
			if matched[next] != r {
				misplaced++
			}
			next++
		}
	}
	m := float64(len(matched))
	return (m/float64(len(a)) + m/float64(len(b)) + (m-float64(misplaced/2))/m) / 3
}

// JaroWinkler raises a high Jaro score for up to four equal first characters.
func JaroWinkler(a, b []rune) float64 {
	score := Jaro(a, b)
	if score <= 0.7 {
		return score
	}
	prefix := 0
	for prefix < min(len(a), len(b), 4) && a[prefix] == b[prefix] {
		prefix++
	}
	return score + float64(0.1*float64(prefix)*(1-score))
}

// SorensenDice scores from 0 to 1 by the pairs of neighbours that both texts
// have, without white space. It takes linear time.
func SorensenDice(a, b []rune) float64 {
	a, b = slices.DeleteFunc(slices.Clone(a), unicode.IsSpace), slices.DeleteFunc(slices.Clone(b), unicode.IsSpace)
	if slices.Equal(a, b) {
		return 1
	}
	if len(a) < 2 || len(b) < 2 {
		return 0
	}
	pairs := make(map[[2]rune]int, len(a))
	for i := range len(a) - 1 {
		pairs[[2]rune(a[i:])]++
	}
	shared := 0
	for i := range len(b) - 1 {
		if pair := [2]rune(b[i:]); pairs[pair] > 0 {
			pairs[pair]--
			shared++
		}
	}
	return float64(2*shared) / float64(len(a)+len(b)-2)
}

// The weights of Fuzzy, which are those of the fuzzy finders fzf and skim.
const (
	matchScore       = 16
	gapStart, gapRun = -3, -1
	otherCase        = -2
	wordBonus        = 8
	punctuationBonus = 7
	camelBonus       = 6
	runBonus         = 4
	impossible       = math.MinInt / 2
)

// Fuzzy scores the best way to find the pattern's characters in the text, in
// order and in either ASCII case. It is 0 when there is none. Runs and the
// starts of words count for more, and gaps for less.
func Fuzzy(text, pattern []rune) int {
	if len(pattern) == 0 {
		return 0
	}
	// For the pattern so far, here[j] is the best score that matches its last
	// character at text[j-1], and before[j] the best that does so earlier.
	here, before := slices.Repeat([]int{impossible}, len(text)+1), slices.Repeat([]int{gapRun}, len(text)+1)
	nextHere, nextBefore := make([]int, len(text)+1), make([]int, len(text)+1)
	for _, wanted := range pattern {
		nextHere[0], nextBefore[0] = impossible, impossible
		for j, r := range text {
			nextHere[j+1] = impossible
			if foldASCII(r) == foldASCII(wanted) {
				bonus := placeBonus(text, j)
				nextHere[j+1] = matchScore + max(here[j]+max(bonus, runBonus), before[j]+bonus)
				if r != wanted {
					nextHere[j+1] += otherCase
				}
			}
			nextBefore[j+1] = gapRun + max(nextHere[j]+gapStart, nextBefore[j])
		}
		here, before, nextHere, nextBefore = nextHere, nextBefore, here, before
	}
	if best := slices.Max(here); best > impossible/2 {
		return best
	}
	return 0
}

func isUpper(r rune) bool { return r >= 'A' && r <= 'Z' }

func foldASCII(r rune) rune {
	if isUpper(r) {
		return r + 'a' - 'A'
	}
	return r
}

func placeBonus(text []rune, at int) int {
	if at == 0 {
		return 2 * wordBonus
	}
	switch previous := text[at-1]; {
	case strings.ContainsRune(` /\|()[]{}`, previous):
		return wordBonus
	case previous <= unicode.MaxASCII && (unicode.IsPunct(previous) || unicode.IsSymbol(previous)):
		return punctuationBonus
	case isUpper(text[at]) && !isUpper(previous):
		return camelBonus
	}
	return 0
}
