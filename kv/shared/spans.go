package shared

import (
	"bytes"
	"slices"
	"sort"
)

// maxSpans bounds a read set. A coarser one can cause a needless conflict, and hides none.
const maxSpans = 1 << 15

// span is the keys from Start up to but not including End.
type span struct {
	_          struct{} `cbor:",toarray"`
	Start, End []byte
}

// justAfter returns the key that follows key.
func justAfter(key []byte) []byte { return append(slices.Clip(key), 0) }

func point(key []byte) span {
	end := justAfter(key)
	return span{Start: end[:len(key)], End: end}
}

func (s span) contains(key []byte) bool {
	return bytes.Compare(s.Start, key) <= 0 && bytes.Compare(key, s.End) < 0
}

// spans is a set of keys. Searching it needs it merged.
type spans []span

// merged sorts the spans in place, and joins those that meet.
func (s spans) merged() spans {
	slices.SortFunc(s, func(a, b span) int { return bytes.Compare(a.Start, b.Start) })
	joined := s[:0]
	for _, next := range s {
		if last := len(joined) - 1; last < 0 || bytes.Compare(joined[last].End, next.Start) < 0 {
			joined = append(joined, next)
		} else if bytes.Compare(joined[last].End, next.End) < 0 {
			joined[last].End = next.End
		}
	}
	return joined
}

// bounded is merged, and then closes the gaps between the most alike neighbours
// until at most maxSpans are left.
func (s spans) bounded() spans {
	if s = s.merged(); len(s) <= maxSpans {
		return s
	}
	likeness := make([]int, len(s)-1)
	for i := range likeness {
		for a, b := s[i].End, s[i+1].Start; likeness[i] < min(len(a), len(b)) && a[likeness[i]] == b[likeness[i]]; {
			likeness[i]++
		}
	}
	least := slices.Sorted(slices.Values(likeness))[maxSpans-1]
	for i, alike := range likeness {
		if alike >= least {
			s[i].End = s[i+1].Start
		}
	}
	return s.merged()
}

// reaching returns the first span that ends after key.
func (s spans) reaching(key []byte) int {
	return sort.Search(len(s), func(i int) bool { return bytes.Compare(s[i].End, key) > 0 })
}

func (s spans) contain(key []byte) bool {
	i := s.reaching(key)
	return i < len(s) && bytes.Compare(s[i].Start, key) <= 0
}

func (s spans) overlap(other span) bool {
	i := s.reaching(other.Start)
	return i < len(s) && bytes.Compare(s[i].Start, other.End) < 0
}
