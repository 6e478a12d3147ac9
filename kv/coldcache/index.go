package coldcache

import (
	"container/heap"
	"math"
	"sync"
	"sync/atomic"
)

const (
	noSlot = math.MaxUint32
	// maxRivals is how many pages a newcomer is compared with.
	maxRivals = 8
	// lead is how many more reads it needs than its rival. With 1, chance alone
	// admits pages that are read once: under Zipfian reads that wrote three times
	// as much, for no more hits.
	lead = 3
)

// fileID is never 0.
type fileID uint32

type page struct {
	file   fileID
	number uint32
}

func (p page) plus(pages int) page { return page{p.file, p.number + uint32(pages)} }

// place is where the cache's file holds a page.
type place struct{ slot, checksum uint32 }

// slot is a page's worth of the cache's file. It is free if it has neither a
// page nor pins.
type slot struct {
	page     page
	checksum uint32
	// pins counts the reads and writes under way, which hold no lock.
	pins uint16
	kept bool
}

// index says which page each slot holds. When all are taken, a hand goes round
// them, and a page enters only in place of one that is read less often. So pages
// that are read once, as by a long scan, cost no write and evict nothing of use.
type index struct {
	capacity  int
	usedPages *atomic.Int64

	mu        sync.Mutex // Guards all below.
	slots     []slot
	free      freeSlots
	hand      int
	keptPages int
	// slotOf is one map, since a map for each file would keep its largest size.
	slotOf map[page]uint32
	reads  frequencies
}

func newIndex(capacity int, usedPages *atomic.Int64) *index {
	return &index{
		capacity: capacity, usedPages: usedPages, slots: make([]slot, 0, capacity),
		slotOf: make(map[page]uint32), reads: newFrequencies(capacity),
	}
}

// remove frees the slots of consecutive pages, which are not pinned.
func (x *index) remove(first page, count int) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range count {
		if at, cached := x.slotOf[first.plus(i)]; cached {
			x.vacate(at)
			heap.Push(&x.free, at)
		}
	}
}

// pin counts a read of consecutive pages. If it has them all, it fills places
// and holds their slots until unpin.
func (x *index) pin(first page, places []place) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range places {
		x.reads.add(first.plus(i))
	}
	for i := range places {
		at, ok := x.slotOf[first.plus(i)]
		if !ok {
			return false
		}
		places[i] = place{at, x.slots[at].checksum}
	}
	for _, at := range places {
		x.slots[at.slot].pins++
	}
	return true
}

func (x *index) unpin(places []place) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, at := range places {
		if at.slot == noSlot {
			continue
		}
		s := &x.slots[at.slot]
		if s.pins--; s.pins == 0 && s.page.file == 0 {
			heap.Push(&x.free, at.slot)
		}
	}
}

// discard forgets what pinned slots hold.
func (x *index) discard(places []place) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, at := range places {
		x.vacate(at.slot)
	}
}

// reserve pins an empty slot for each of consecutive pages that deserves one,
// and gives the others noSlot.
func (x *index) reserve(first page, places []place, isTail bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i := range places {
		places[i].slot = noSlot
		if _, cached := x.slotOf[first.plus(i)]; cached {
			continue
		}
		if at := x.emptySlot(first.plus(i), isTail); at != noSlot {
			places[i].slot, x.slots[at].pins = at, 1
		}
	}
}

// publish enters the pages that have been written to reserved slots.
func (x *index) publish(first page, places []place, isTail bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for i, at := range places {
		p := first.plus(i)
		if _, present := x.slotOf[p]; !present && at.slot != noSlot {
			x.slotOf[p] = at.slot
			x.slots[at.slot].page, x.slots[at.slot].checksum = p, at.checksum
			x.usedPages.Add(1)
		}
		if at, present := x.slotOf[p]; present && isTail && x.mayKeep() && !x.slots[at].kept {
			x.slots[at].kept = true
			x.keptPages++
		}
	}
}

// mayKeep leaves an eighth to compete for, even if tails could fill the cache.
func (x *index) mayKeep() bool { return x.keptPages < x.capacity*7/8 }

func (x *index) emptySlot(newcomer page, isTail bool) uint32 {
	if len(x.free) > 0 {
		return heap.Pop(&x.free).(uint32)
	}
	if len(x.slots) < x.capacity {
		x.slots = append(x.slots, slot{})
		return uint32(len(x.slots) - 1)
	}
	worth := x.reads.estimate(newcomer)
	if isTail && x.mayKeep() {
		worth = math.MaxInt
	}
	for steps, rivals := 0, 0; steps < len(x.slots) && rivals < maxRivals; steps++ {
		x.hand = (x.hand + 1) % len(x.slots)
		s := x.slots[x.hand]
		if s.kept || s.pins > 0 {
			continue
		}
		if rivals++; x.reads.estimate(s.page)+lead <= worth {
			x.vacate(uint32(x.hand))
			return uint32(x.hand)
		}
	}
	return noSlot
}

func (x *index) vacate(at uint32) {
	s := &x.slots[at]
	if s.page.file == 0 {
		return
	}
	if s.kept {
		x.keptPages--
	}
	delete(x.slotOf, s.page)
	x.usedPages.Add(-1)
	*s = slot{pins: s.pins}
}

// freeSlots is a heap. The lowest comes first, so that the pages of one read
// mostly get neighbouring slots.
type freeSlots []uint32

func (h freeSlots) Len() int           { return len(h) }
func (h freeSlots) Less(i, j int) bool { return h[i] < h[j] }
func (h freeSlots) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *freeSlots) Push(at any)       { *h = append(*h, at.(uint32)) }

func (h *freeSlots) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
