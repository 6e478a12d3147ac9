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
	spans    []Span
	keys     slab[byte]
	keyBytes int // At least what the spans' keys take.
}

// pointSpan returns the span of key alone, copied into keys.
func pointSpan(keys *slab[byte], key []byte) Span {
	end := keys.take(len(key) + 1)
	return Span{end[:copy(end, key)], end}
}

func (s *spanSet) addKey(key []byte) { s.push(pointSpan(&s.keys, key)) }

func (s *spanSet) add(span Span) {
	s.push(Span{s.keys.clone(span.Start), s.keys.clone(span.End)})
}

func (s *spanSet) push(span Span) {
	s.keyBytes += len(span.Start) + len(span.End)
	if s.spans = append(s.spans, span); len(s.spans) >= maxSpans {
		s.fold(maxSpans / 2)
	}
}

// fold sorts the set into at most limit spans. The result is immutable for as
// long as the set is not reset.
func (s *spanSet) fold(limit int) sortedSpans {
	spans := slices.Clone(s.spans)
	slices.SortFunc(spans, func(a, b Span) int { return bytes.Compare(a.Start, b.Start) })
	s.spans, s.keys = union(spans, nil, limit), slab[byte]{}
	s.spans, s.keyBytes = slices.Clone(s.spans), 0
	for _, span := range s.spans {
		s.keyBytes += len(span.Start) + len(span.End)
	}
	return s.spans
}

// union returns at most limit spans that cover a and b, whose starts ascend. It
// copies the keys, to let go of those that are merged away.
func union(a, b []Span, limit int) sortedSpans {
	merged := make(sortedSpans, 0, len(a)+len(b))
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && less(b[0].Start, a[0].Start) {
			a, b = b, a
		}
		if last := len(merged) - 1; last < 0 || less(merged[last].End, a[0].Start) {
			merged = append(merged, a[0])
		} else if less(merged[last].End, a[0].End) {
			merged[last].End = a[0].End
		}
		a = a[1:]
	}
	merged = coarsen(merged, limit)
	var keys slab[byte]
	for i, span := range merged {
		if merged[i].End = keys.clone(span.End); bytes.HasPrefix(span.End, span.Start) {
			merged[i].Start = merged[i].End[:len(span.Start)]
		} else {
			merged[i].Start = keys.clone(span.Start)
		}
	}
	clear(merged[len(merged):cap(merged)])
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
	s.spans, s.keyBytes = emptied(s.spans), 0
	s.keys.reset()
}
