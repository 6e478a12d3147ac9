package spill

import (
	"cmp"
	"container/heap"
	"slices"

	"github.com/varodb/varo/sql/value"
)

// Sorter puts tuples of one width in order. Equal ones stay in the order in which
// they came. What does not fit is written out in sorted runs, which are merged.
type Sorter struct {
	buffer
	*Order
	width       int
	order       []ranked // Once sorted.
	comparisons int

	keep   int
	cutoff []value.Value // The last tuple wanted so far.

	tape *tape
	runs []int64 // Where each ends.
}

// Sorter returns an empty sorter. If keep is not 0, only the first keep tuples are
// wanted: it holds at most twice that many, and turns most away after one comparison.
func (w *Workspace) Sorter(width, keep int, order *Order) Sorter {
	return Sorter{room: w.Room(), width: width, keep: keep, Order: order}
}

// Expect says how many tuples are likely to come.
func (s *Sorter) Expect(likely int) {
	if s.keep == 0 {
		s.likely = likely * s.width
	}
}

// Empty reports whether nothing has been added.
func (s *Sorter) Empty() bool { return len(s.values) == 0 && s.tape == nil }

// Add adds a copy of tuple.
func (s *Sorter) Add(tuple []value.Value) error {
	if s.cutoff != nil && s.Compare(tuple, s.cutoff) >= 0 {
		return nil
	}
	for _, v := range tuple {
		s.add(v)
	}
	if s.keep > 0 && len(s.values)/2 >= max(min(s.keep, len(s.values)), 16)*s.width {
		if err := s.prune(); err != nil {
			return err
		}
	}
	if s.fits() {
		return nil
	}
	return s.writeRun()
}

// AddOwned is Add for a sorter of single values that pin nothing, and keeps them all.
func (s *Sorter) AddOwned(v value.Value) error {
	s.add(v)
	if s.detached, s.detachedBytes = len(s.values), s.bytes; s.fits() {
		return nil
	}
	return s.writeRun()
}

func (s *Sorter) tuple(at int) []value.Value { return s.values[at : at+s.width : at+s.width] }

// prune drops all but the first keep tuples, and leaves those in order of arrival.
func (s *Sorter) prune() error {
	if err := s.sort(); err != nil {
		return err
	}
	kept := s.order[:s.keep]
	s.cutoff = append(s.cutoff[:0], s.tuple(kept[s.keep-1].at)...)
	slices.SortFunc(kept, func(a, b ranked) int { return cmp.Compare(a.at, b.at) })
	detached := 0
	for _, t := range kept {
		if t.at < s.detached {
			detached++
		}
	}
	for i, t := range kept {
		copy(s.values[i*s.width:], s.tuple(t.at))
	}
	clear(s.values[s.keep*s.width:])
	s.values = s.values[:s.keep*s.width]
	s.measure(detached * s.width)
	return nil
}

func (s *Sorter) writeRun() (err error) {
	if s.tape == nil {
		if s.tape, err = s.room.work.newTape(); err != nil {
			return err
		}
	}
	err = s.sort()
	for i := 0; i < len(s.order) && err == nil; i++ {
		err = s.tape.write(s.tuple(s.order[i].at)...)
	}
	if err == nil {
		err = s.tape.flush()
	}
	s.runs = append(s.runs, s.tape.size)
	s.empty()
	return err
}

// Drain passes the tuples in order to visit, until that returns false or an error,
// and then frees the sorter. The values stay valid, but the tuple is reused.
func (s *Sorter) Drain(visit func(tuple []value.Value) (more bool, err error)) error {
	defer s.room.Close()
	switch {
	case s.tape != nil:
		return s.drainRuns(visit)
	case len(s.values) == 0:
		return nil
	case len(s.values) == s.width:
		_, err := visit(s.values)
		return err
	}
	if err := s.sort(); err != nil {
		return err
	}
	// Whoever keeps the values takes over what they pin.
	bytes := min(s.cost(), s.room.bytes) / int64(len(s.order))
	for _, t := range s.order {
		s.room.work.ReadBytes += bytes
		if more, err := visit(s.tuple(t.at)); !more || err != nil {
			return err
		}
	}
	return nil
}

func (s *Sorter) drainRuns(visit func([]value.Value) (bool, error)) error {
	if len(s.values) > 0 {
		if err := s.writeRun(); err != nil {
			return err
		}
	}
	s.values, s.order = nil, nil
	for {
		fanIn, err := s.fanIn()
		if err != nil {
			return err
		}
		if fanIn >= len(s.runs) {
			defer s.tape.room.Close()
			return s.merge(0, s.runs, visit)
		}
		if err := s.mergeInGroups(fanIn); err != nil {
			return err
		}
	}
}

// fanIn makes room to read as many runs at once as it can, and returns how many.
func (s *Sorter) fanIn() (int, error) {
	runs := len(s.runs)
	for runs > 2 && !s.room.Fits(int64(runs)*s.tape.largestBlock) {
		runs = runs * 3 / 4
	}
	return runs, s.room.Require(int64(runs) * s.tape.largestBlock)
}

// mergeInGroups makes one run of each fanIn neighbours.
func (s *Sorter) mergeInGroups(fanIn int) error {
	merged, err := s.room.work.newTape()
	if err != nil {
		return err
	}
	var from int64
	var runs []int64
	for group := range slices.Chunk(s.runs, fanIn) {
		err := s.merge(from, group, func(tuple []value.Value) (bool, error) { return true, merged.write(tuple...) })
		if err == nil {
			err = merged.flush()
		}
		if err != nil {
			return err
		}
		from, runs = group[len(group)-1], append(runs, merged.size)
	}
	s.tape.room.Close()
	s.tape, s.runs = merged, runs
	return nil
}

// merge visits the tuples of consecutive runs, of which the first begins at from.
func (s *Sorter) merge(from int64, ends []int64, visit func([]value.Value) (bool, error)) error {
	h := &runHeap{compare: s.Compare}
	for _, to := range ends {
		r := &run{tape: s.tape, from: from, to: to, head: make([]value.Value, s.width)}
		if err := r.advance(); err != nil {
			return err
		}
		h.runs, from = append(h.runs, r), to
	}
	for heap.Init(h); len(h.runs) > 0; {
		r := h.runs[0]
		s.room.work.ReadBytes += r.headBytes
		if more, err := visit(r.head); !more || err != nil {
			return err
		}
		if r.done() {
			heap.Pop(h)
		} else if err := r.advance(); err != nil {
			return err
		} else {
			heap.Fix(h, 0)
		}
	}
	return nil
}

// run is a sorted stretch of a tape, and its first tuple.
type run struct {
	reader
	head      []value.Value
	headBytes int64
}

func (r *run) advance() error {
	r.headBytes = 0
	for i := range r.head {
		v, bytes, err := r.next()
		if err != nil {
			return err
		}
		r.head[i], r.headBytes = v, r.headBytes+bytes
	}
	return nil
}

// runHeap has the run with the least head first; of equals, the earlier one.
type runHeap struct {
	runs    []*run
	compare func(a, b []value.Value) int
}

func (h *runHeap) Len() int      { return len(h.runs) }
func (h *runHeap) Swap(i, j int) { h.runs[i], h.runs[j] = h.runs[j], h.runs[i] }
func (h *runHeap) Push(r any)    { h.runs = append(h.runs, r.(*run)) }

func (h *runHeap) Less(i, j int) bool {
	order := h.compare(h.runs[i].head, h.runs[j].head)
	return order < 0 || order == 0 && h.runs[i].to < h.runs[j].to
}

func (h *runHeap) Pop() any {
	last := h.runs[len(h.runs)-1]
	h.runs = h.runs[:len(h.runs)-1]
	return last
}
