package value

import (
	"fmt"
	"math"
)

// Contains reports whether v lies in the range.
func (s *Span) Contains(v Value) bool {
	return s.Begin.admits(v, 1) && s.End.admits(v, -1)
}

// admits reports whether v is on the given side of the bound, or on it.
func (b Bound) admits(v Value, side int) bool {
	if b.Kind == Unbounded {
		return true
	}
	order := Compare(v, b.Value)
	return order == side || order == 0 && b.Kind == Included
}

// Ints returns the first and last int of a range of whole numbers. An open end
// is the least or greatest int. The range is empty when first > last.
func (s *Span) Ints() (first, last int64, err error) {
	first, last = math.MinInt64, math.MaxInt64
	beginOK, endOK := true, true
	if s.Begin.Kind != Unbounded {
		first, beginOK = s.Begin.Value.AsInt()
	}
	if s.End.Kind != Unbounded {
		last, endOK = s.End.Value.AsInt()
	}
	if !beginOK || !endOK {
		return 0, 0, fmt.Errorf("%s is not a range of ints", brief(Range(s.Begin, s.End)))
	}
	if s.Begin.Kind == Excluded {
		if first == math.MaxInt64 {
			return 1, 0, nil
		}
		first++
	}
	if s.End.Kind == Excluded {
		if last == math.MinInt64 {
			return 1, 0, nil
		}
		last--
	}
	return first, last, nil
}

// Slice returns the positions that the range picks among n elements, as in
// items[from:to]. It fails unless they all exist.
func (s *Span) Slice(n int) (from, to int, ok bool) {
	first, last, err := s.Ints()
	if s.Begin.Kind == Unbounded {
		first = 0
	}
	if s.End.Kind == Unbounded {
		last = int64(n) - 1
	}
	if err != nil || first < 0 || last >= int64(n) || first > last+1 {
		return 0, 0, false
	}
	return int(first), int(last + 1), true
}

// Items returns the ints of a range that has both ends, up to MaxGenerated.
func (s *Span) Items() ([]Value, error) {
	first, last, err := s.Ints()
	if err != nil || first > last {
		return nil, err
	}
	if s.Begin.Kind == Unbounded || s.End.Kind == Unbounded || uint64(last-first) >= MaxGenerated {
		return nil, fmt.Errorf("the range %s is open or has more than %d elements", brief(Range(s.Begin, s.End)), MaxGenerated)
	}
	items := make([]Value, last-first+1)
	for i := range items {
		items[i] = Int(first + int64(i))
	}
	return items, nil
}
