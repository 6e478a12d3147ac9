package local

import (
	"bytes"
	"slices"
	"sync"

	"github.com/varodb/varo/kv"
)

const (
	defaultFirstBatch = 64
	minLeafEntries    = 16
	aheadLeafEntries  = 128
)

// scanner walks a range one window at a time. It takes a window's entries from
// a leaf, then lays each memtable over them, oldest first. Every step may
// shrink the window to bound its own work.
type scanner struct {
	reverse bool
	limit   int  // The most entries in a batch.
	rest    Span // What is still to be scanned.
	window  Span // The leading part of rest that batch covers.
	batch   []kv.Entry

	leaf *leaf
	// allowance is how many more bytes of the cache this scan may evict.
	allowance int
	// inPlace is set once the cache has refused a leaf of a Resident backend, whose
	// entries need no copy to last.
	inPlace bool

	gathered memtable // The transaction's spilled writes in the window.

	spare  []kv.Entry
	bounds []byte
	chunk  Chunk
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

func (t *txn) Scan(r kv.Range, visit func([]kv.Entry) (bool, error)) error {
	if t.view == nil {
		return kv.ErrFinished
	}
	s := scanners.Get().(*scanner)
	defer s.release()
	s.begin(r, t.view.store.scanAllowance())
	var ownWrites uint64
	if t.writes != nil {
		t.writes.table.order()
		ownWrites = t.writes.clock
		t.writes.scans = append(t.writes.scans, ownWrites)
		defer t.endScan()
	}
	for !s.rest.empty() {
		if t.view == nil {
			return kv.ErrFinished
		}
		if s.window = s.rest; t.writes != nil && s.skipHollow(&t.writes.hollows, ownWrites) {
			continue
		}
		if t.writes != nil && t.writes.spilled != nil {
			if err := s.gatherSpilled(t.writes.spilled, ownWrites); err != nil {
				return err
			}
		}
		if err := s.readBase(t.view); err != nil {
			return err
		}
		for _, g := range slices.Backward(t.view.generations) {
			s.overlay(&g.ordered, &g.memtable, t.seq, g.clearedAfter(s.window, 0))
		}
		if t.writes != nil {
			s.overlayOwn(t.writes, ownWrites)
		}
		s.advance()
		s.limit = min(4*s.limit, maxLeafEntries)
		if len(s.batch) > 0 {
			if more, err := visit(s.batch); err != nil || !more {
				return err
			}
		}
	}
	return nil
}

// scanAllowance is how many bytes of the cache one scan may evict. A Resident
// backend is scanned in place for less than it costs to copy.
func (s *Store) scanAllowance() int {
	if s.resident != nil {
		return s.cache.leaves.shareBytes / 256
	}
	return s.cache.leaves.shareBytes / 8
}

func (t *txn) endScan() {
	if t.writes != nil {
		t.writes.scans = t.writes.scans[:len(t.writes.scans)-1]
	}
}

func (s *scanner) begin(r kv.Range, allowance int) {
	r.Start = userStart(r.Start)
	// The visitor may reuse the memory of the bounds.
	s.bounds = append(append(s.bounds[:0], r.Start...), r.End...)
	s.rest = Span{s.bounds[:len(r.Start)], s.bounds[len(r.Start):]}
	s.reverse, s.allowance, s.inPlace, s.limit = r.Reverse, allowance, false, defaultFirstBatch
	if r.Expect > 0 {
		s.limit = min(r.Expect, maxLeafEntries)
	}
}

func (s *scanner) advance() {
	if s.reverse {
		s.rest.End = s.window.Start
	} else {
		s.rest.Start = s.window.End
	}
}

// skipHollow jumps over a hollow at which the scan stands, and tells whether it
// did. Otherwise it ends the window at the next one.
func (s *scanner) skipHollow(h *hollows, clock uint64) bool {
	next, ok := h.next(s.rest, s.reverse)
	if !ok || next.clock > clock {
		return false
	}
	if s.reverse {
		s.window.Start = next.End
	} else {
		s.window.End = next.Start
	}
	if !s.window.empty() {
		return false
	}
	s.window = next.Span
	s.advance()
	return true
}

func (s *scanner) release() {
	if s.leaf = nil; s.gathered.bytes > 0 {
		s.gathered.reset()
	}
	if cap(s.chunk.Buffer) > 4*ChunkBytes {
		s.chunk = Chunk{}
	}
	scanners.Put(s)
}

// findLeaf leaves s.leaf nil if the backend is to be read in place.
func (s *scanner) findLeaf(v *view) (err error) {
	if s.leaf != nil && s.leaf.leads(s.rest, s.reverse) {
		return nil
	}
	cache := &v.store.cache
	if s.leaf = cache.leaves.get(s.rest, s.reverse, v.base.seq); s.leaf != nil || s.inPlace {
		return nil
	}
	span, entries := s.rest, max(s.limit, minLeafEntries)
	if cache.invitesLeaves(v.base.seq) && !s.reverse && len(span.Start) > kindBytes && span.Start[0] != 0xFF {
		// Short scans would otherwise each call the backend, and leave a leaf of their own.
		if end := cache.leaves.gapEnd(span.End, kv.AppendPrefixEnd(nil, span.Start[:kindBytes])); less(span.End, end) {
			span.End, entries = end, max(entries, aheadLeafEntries)
		}
	}
	if s.leaf, err = v.loadLeaf(span, s.reverse, entries, &s.chunk); err != nil {
		return err
	}
	evicted, hadRoom := cache.fillLeaf(s.leaf, s.allowance)
	s.allowance, s.inPlace = s.allowance-evicted, !hadRoom && v.store.resident != nil
	return nil
}

func (s *scanner) readInPlace(v *view) (err error) {
	s.window, err = v.readChunk(s.window, s.reverse, s.limit, &s.chunk)
	s.batch = append(s.batch[:0], s.chunk.Entries...)
	return err
}

// readBase fills the window with the base's entries.
func (s *scanner) readBase(v *view) error {
	if err := s.findLeaf(v); err != nil {
		return err
	}
	l := s.leaf
	if l == nil {
		return s.readInPlace(v)
	}
	if less(s.window.Start, l.span.Start) {
		s.window.Start = l.span.Start
	}
	if less(l.span.End, s.window.End) {
		s.window.End = l.span.End
	}
	from, to := l.positions(s.window)
	if to-from > s.limit && s.reverse {
		from = to - s.limit
		s.window.Start = l.key(from)
	} else if to-from > s.limit {
		to = from + s.limit
		s.window.End = l.key(to)
	}
	if s.batch = l.entries(s.batch, from, to); s.reverse {
		slices.Reverse(s.batch)
	}
	return nil
}

// step returns the node after n in scan order, or the first if n is nil, as
// long as it lies in the window.
func (s *scanner) step(list *skiplist, n *node) *node {
	switch {
	case s.reverse && n == nil:
		n, _ = list.seek(s.window.End)
	case s.reverse:
		n, _ = list.seek(n.key)
	case n == nil:
		_, n = list.seek(s.window.Start)
	default:
		n = n.following()
	}
	if n == nil || less(n.key, s.window.Start) || !less(n.key, s.window.End) {
		return nil
	}
	return n
}

// gap is a run of deleted keys that comes before position at of a batch.
type gap struct{ at, keys int }

// overlayOwn applies the transaction's writes as of clock, and notes the read.
func (s *scanner) overlayOwn(w *writeSet, clock uint64) {
	var widest gap
	cleared := w.table.clearedAfter(s.window, 0)
	if w.spilled != nil {
		widest, cleared = s.overlay(&s.gathered.ordered, &w.table, clock, cleared), false
	}
	if inMemory := s.overlay(&w.table.ordered, &w.table, clock, cleared); inMemory.keys > widest.keys {
		widest = inMemory
	}
	// The batch may have changed under the gap, but any gap in it is a hollow.
	widest.at = min(widest.at, len(s.batch))
	w.reads.add(s.window)
	if clock != w.clock || widest.keys == 0 || widest.keys < minHollowKeys && w.hollows.tree == nil {
		return
	}
	span, below, above := s.window, widest.at-1, widest.at
	if s.reverse {
		below, above = above, below
	}
	if below >= 0 && below < len(s.batch) {
		span.Start = successor(s.batch[below].Key)
	}
	if above >= 0 && above < len(s.batch) {
		span.End = s.batch[above].Key
	}
	w.hollows.add(span, clock)
}

// overlay applies writes as of seq to the batch. m's range deletes apply to the
// writes, and if cleared is set to the batch too.
func (s *scanner) overlay(writes *skiplist, m *memtable, seq uint64, cleared bool) (widest gap) {
	n := s.step(writes, nil)
	if n == nil && !cleared {
		return gap{}
	}
	under, out := s.batch, s.spare[:0]
	var previous []byte
	var run gap
	for steps := 0; n != nil || len(under) > 0; steps++ {
		order := s.compare(under, n)
		var entry kv.Entry
		var v *version
		if order <= 0 {
			entry, under = under[0], under[1:]
		}
		if order >= 0 {
			entry.Key, v, n = n.key, n.at(seq), s.step(writes, n)
		}
		if len(out) == s.limit || steps == 4*maxLeafEntries {
			s.cutBetween(previous, entry.Key)
			break
		}
		if v != nil || cleared {
			if value, decided := m.resolve(entry.Key, v, seq); decided {
				entry.Value = value
			}
		}
		if previous = entry.Key; entry.Value != nil {
			out = append(out, entry)
			run = gap{at: len(out)}
		} else if run.keys++; run.keys > widest.keys {
			widest = run
		}
	}
	s.batch, s.spare = out, s.batch
	return widest
}

// compare is negative if the first of under comes first in scan order, and
// positive if n does.
func (s *scanner) compare(under []kv.Entry, n *node) int {
	switch {
	case n == nil:
		return -1
	case len(under) == 0:
		return 1
	case s.reverse:
		return bytes.Compare(n.key, under[0].Key)
	}
	return bytes.Compare(under[0].Key, n.key)
}

// cutBetween ends the window so that it holds last and not next.
func (s *scanner) cutBetween(last, next []byte) {
	if s.reverse {
		s.window.Start = last
	} else {
		s.window.End = next
	}
}
