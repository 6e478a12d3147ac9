// Package spill keeps a transaction's versioned writes on disk, in sorted runs,
// and reads them back as of any version that is still wanted. It holds one key
// in memory for each MiB or 2,048 entries, and its files do not outlive the
// process. The keys and values it returns are immutable.
package spill

import (
	"bytes"
	"container/heap"
	"iter"
	"math"
	"slices"
	"sync/atomic"

	"github.com/varodb/varo/kv"
)

// Latest is the clock that sees every write.
const Latest = math.MaxUint64

// Runs of one size merge into one of the next when there are fanIn of them. A
// read looks at every run, so busyReads between pushes make them merge sooner.
const (
	fanIn     = 16
	busyFanIn = 4
	busyReads = 256
)

// Entry is one write. A nil Value is a deletion.
type Entry struct {
	Key, Value []byte
	Clock      uint64
	// Watched passes from a version to the later ones of its key.
	Watched bool
}

// Stack is the runs of one transaction. Reads may overlap each other only.
type Stack struct {
	Dir   string
	Cache *Cache
	// Distinct tells whether anyone may yet read or roll back to a clock from
	// older up to but not including newer.
	Distinct func(older, newer uint64) bool

	runs  []*run       // Oldest first.
	reads atomic.Int64 // Since the last push.
}

// Empty tells whether the stack holds no write.
func (s *Stack) Empty() bool { return len(s.runs) == 0 }

// Size returns upper bounds on how many entries and bytes the stack holds.
func (s *Stack) Size() (entries, bytes int64) {
	for _, r := range s.runs {
		entries, bytes = entries+r.entries, bytes+r.bytes
	}
	return entries, bytes
}

// Push adds entries that are later than all before, sorted by key and then
// newest first. After an error the stack holds what it did before.
func (s *Stack) Push(entries iter.Seq[Entry]) error {
	if err := s.compact(); err != nil {
		return err
	}
	return s.replace(0, 0, func(add func(Entry)) error {
		for e := range entries {
			add(e)
		}
		return nil
	})
}

func (s *Stack) compact() error {
	enough := fanIn
	if s.reads.Swap(0) >= busyReads {
		enough = busyFanIn
	}
	for !s.Empty() {
		merges := s.runs[len(s.runs)-1].merges
		top := s.runs[slices.IndexFunc(s.runs, func(r *run) bool { return r.merges == merges }):]
		if len(top) < enough {
			break
		}
		err := s.replace(len(top), merges+1, func(add func(Entry)) error {
			return merge(top, kv.Range{}, Latest, nil, func(e Entry) bool { add(e); return true })
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// replace puts a new run in the place of the newest n.
func (s *Stack) replace(n, merges int, fill func(add func(Entry)) error) error {
	r, err := writeRun(s.Dir, s.Distinct, fill)
	if err != nil {
		return err
	}
	r.merges = merges
	s.truncate(len(s.runs) - n)
	if s.runs = append(s.runs, r); r.entries == 0 {
		s.truncate(len(s.runs) - 1)
	}
	return nil
}

func (s *Stack) truncate(n int) {
	for _, r := range s.runs[n:] {
		_ = r.file.Close() // Nothing in it is wanted.
	}
	s.runs = slices.Delete(s.runs, n, len(s.runs))
}

// DropAfter forgets the writes later than clock, and tells whether there were any.
func (s *Stack) DropAfter(clock uint64) (dropped bool) {
	for last := len(s.runs) - 1; last >= 0 && s.runs[last].ceiling > clock; last-- {
		if s.runs[last].ceiling, dropped = clock, true; s.runs[last].floor > clock {
			s.truncate(last)
		}
	}
	return dropped
}

// Close frees the files.
func (s *Stack) Close() { s.truncate(0) }

// Get returns the latest write of key, if there is one.
func (s *Stack) Get(key []byte) (e Entry, found bool, err error) {
	s.reads.Add(1)
	hash := hashKey(key)
	for _, r := range slices.Backward(s.runs) {
		if !r.mayHold(key, hash, s.Cache) {
			continue
		}
		c := cursor{run: r, cache: s.Cache, direction: 1}
		for ok := c.seek(key); ok && bytes.Equal(c.entry.Key, key); ok = c.next() {
			if c.entry.Clock <= r.ceiling {
				return c.entry, true, nil
			}
		}
		if c.err != nil {
			return Entry{}, false, c.err
		}
	}
	return Entry{}, false, nil
}

// Scan passes visit the latest write of each key in r as of clock, until visit
// returns false. A nil r.End is no bound. Only a scan that gives r.Expect goes
// through the cache.
func (s *Stack) Scan(r kv.Range, clock uint64, visit func(Entry) bool) error {
	s.reads.Add(1)
	cache := s.Cache
	if r.Expect == 0 {
		cache = nil
	}
	var latest Entry
	more := true
	err := merge(s.runs, r, clock, cache, func(e Entry) bool {
		if !bytes.Equal(e.Key, latest.Key) {
			more, latest = latest.Key == nil || visit(latest), e
			return more
		}
		watched := latest.Watched || e.Watched
		if e.Clock > latest.Clock {
			latest = e
		}
		latest.Watched = watched
		return true
	})
	if err == nil && more && latest.Key != nil {
		visit(latest)
	}
	return err
}

// merge passes visit every live version in r as of clock.
func merge(runs []*run, r kv.Range, clock uint64, cache *Cache, visit func(Entry) bool) error {
	direction, from := 1, r.Start
	if r.Reverse {
		direction, from = -1, r.End
	}
	var open cursors
	for _, source := range runs {
		if source.floor > clock {
			break
		}
		c := &cursor{run: source, cache: cache, direction: direction}
		if c.seek(from) {
			open = append(open, c)
		} else if c.err != nil {
			return c.err
		}
	}
	for heap.Init(&open); len(open) > 0; {
		c := open[0]
		if key := c.entry.Key; bytes.Compare(key, r.Start) < 0 || r.End != nil && bytes.Compare(key, r.End) >= 0 {
			break
		}
		switch {
		case c.entry.Clock <= min(clock, c.run.ceiling) && !visit(c.entry):
			return nil
		case c.next():
			heap.Fix(&open, 0)
		case c.err != nil:
			return c.err
		default:
			heap.Pop(&open)
		}
	}
	return nil
}

// cursors is a heap in scan order.
type cursors []*cursor

func (h cursors) Len() int      { return len(h) }
func (h cursors) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h cursors) Less(i, j int) bool {
	a, b := &h[i].entry, &h[j].entry
	order := h[i].direction * bytes.Compare(a.Key, b.Key)
	return order < 0 || order == 0 && a.Clock > b.Clock
}

func (h *cursors) Push(c any) { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
