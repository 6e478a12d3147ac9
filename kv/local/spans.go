package local

import (
	"bytes"
	"slices"
	"sort"
)

// Span is the keys from Start up to but not including End.
type Span struct{ Start, End []byte }

// The keys below firstUserKey belong to the store.
var firstUserKey = []byte{1}

func less(a, b []byte) bool { return string(a) < string(b) }

func (s Span) empty() bool { return !less(s.Start, s.End) }

// point tells whether the span holds Start alone.
func (s Span) point() bool {
	n := len(s.Start)
	return len(s.End) == n+1 && s.End[n] == 0 && bytes.Equal(s.End[:n], s.Start)
}

// successor returns the first key after key.
func successor(key []byte) []byte { return append(slices.Clip(key), 0) }

// sortedSpans are ascending and disjoint.
type sortedSpans []Span

// from returns the spans that end after key.
func (s sortedSpans) from(key []byte) sortedSpans {
	return s[sort.Search(len(s), func(i int) bool { return less(key, s[i].End) }):]
}

func (s sortedSpans) contains(key []byte) bool {
	rest := s.from(key)
	return len(rest) > 0 && !less(key, rest[0].Start)
}

func (s sortedSpans) overlaps(other Span) bool {
	rest := s.from(other.Start)
	return len(rest) > 0 && less(rest[0].Start, other.End)
}

// maxSpans bounds a spanSet, and with it the cost of validating a transaction.
const maxSpans = 1 << 16

// spanSet is a set of keys in bounded memory. Past maxSpans it coarsens: it
// comes to hold keys that were not added, but never loses one.
type spanSet struct {
	spans []Span
	keys  slab[byte]
}

func (s *spanSet) addKey(key []byte) {
	end := s.keys.take(len(key) + 1)
	end[copy(end, key)] = 0
	s.push(Span{end[:len(key)], end})
}

func (s *spanSet) add(span Span) {
	s.push(Span{s.keys.clone(span.Start), s.keys.clone(span.End)})
}

func (s *spanSet) push(span Span) {
	if s.spans = append(s.spans, span); len(s.spans) >= maxSpans {
		s.fold(maxSpans / 2)
	}
}

// fold sorts the set into at most limit spans. The result is immutable for as
// long as the set is not reset.
func (s *spanSet) fold(limit int) sortedSpans {
	spans := slices.Clone(s.spans)
	slices.SortFunc(spans, func(a, b Span) int { return bytes.Compare(a.Start, b.Start) })
	merged := spans[:0]
	for _, span := range spans {
		if last := len(merged) - 1; last < 0 || less(merged[last].End, span.Start) {
			merged = append(merged, span)
		} else if less(merged[last].End, span.End) {
			merged[last].End = span.End
		}
	}
	merged = coarsen(merged, limit)
	// Fresh copies let go of the keys that were merged away.
	s.keys = slab[byte]{}
	for i, span := range merged {
		merged[i] = Span{s.keys.clone(span.Start), s.keys.clone(span.End)}
	}
	clear(spans[len(merged):])
	s.spans = merged
	return merged
}

// coarsen closes gaps until limit spans remain. Gaps whose sides share the
// longest prefix go first, so a span grows within a table before it crosses
// into another.
func coarsen(spans sortedSpans, limit int) sortedSpans {
	excess := len(spans) - limit
	if excess <= 0 {
		return spans
	}
	shared := make([]int, len(spans)-1)
	for i := range shared {
		shared[i] = sharedPrefix(spans[i].End, spans[i+1].Start)
	}
	ranked := slices.Sorted(slices.Values(shared))[len(shared)-excess:]
	threshold := ranked[0]
	ties := sort.SearchInts(ranked, threshold+1)
	out := spans[:1]
	for i, span := range spans[1:] {
		if shared[i] == threshold {
			ties--
		}
		if shared[i] > threshold || shared[i] == threshold && ties >= 0 {
			out[len(out)-1].End = span.End
		} else {
			out = append(out, span)
		}
	}
	return out
}

func sharedPrefix(a, b []byte) int {
	n := 0
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func (s *spanSet) reset() {
	s.spans = emptied(s.spans)
	s.keys.reset()
}
