package spill

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// Room is the memory of a holder that grows. One that can spill takes only from
// the first half of the pool, which leaves the other to those that cannot.
type Room struct {
	work  *Workspace
	claim *Claim
	bytes int64
}

// Room returns a room that has cost nothing yet.
func (w *Workspace) Room() Room { return Room{work: w, bytes: min(freeBytes, w.space.ShareBytes)} }

// Fits reports whether the holder may keep bytes in all, or had better spill.
func (r *Room) Fits(bytes int64) bool {
	return bytes <= r.bytes || r.growBelow(bytes, r.work.space.Pool.Size()/2)
}

func (r *Room) growBelow(bytes, ceiling int64) bool {
	share := r.work.space.ShareBytes
	if bytes > share {
		return false
	}
	wanted, account := min(2*bytes, share), &r.claimed().account
	if !account.TakeBelow(wanted-account.Held(), ceiling) {
		return false
	}
	r.bytes = wanted
	return true
}

// Require makes room for bytes in all, for a holder that cannot spill them.
func (r *Room) Require(bytes int64) error {
	if bytes <= r.bytes {
		return nil
	}
	wanted, account := bytes+min(bytes/8, 1<<20), &r.claimed().account
	err := r.work.take(account, wanted-account.Held())
	if err == nil {
		r.bytes = wanted
	}
	return err
}

func (r *Room) claimed() *Claim {
	if r.claim == nil {
		r.claim = r.work.claim()
	}
	return r.claim
}

func (r *Room) shrinkTo(bytes int64) {
	if r.claim != nil {
		r.claim.account.ShrinkTo(bytes)
		r.bytes = max(r.claim.account.Held(), r.work.Room().bytes)
	}
}

// Close frees the room.
func (r *Room) Close() { r.claim.Close() }

// buffer is the values that a list or a sorter has in memory.
//
// A value may pin the whole block that it was read from. So those since the last
// detach cost what they measure or what was read meanwhile, whichever is more.
// They are copied only when that matters.
type buffer struct {
	room   Room
	values []value.Value
	bytes  int64
	likely int // How many values there may be in the end.
	// values[:detached] have memory of their own, of detachedBytes.
	detached      int
	detachedBytes int64
	readFrom      int64 // ReadBytes when the first of the others came.
}

// slotBytes allows for the spare capacity of a growing slice, and for sorting.
const slotBytes = value.Size * 2

func (b *buffer) add(v value.Value) {
	w := b.room.work
	if len(b.values) == b.detached {
		b.readFrom = w.ReadBytes
	}
	if len(b.values) == cap(b.values) && len(b.values) >= 256 {
		b.grow(0)
	}
	b.values, b.bytes = append(b.values, v), b.bytes+slotBytes+w.Footprint(v)
}

// grow makes room for count more values, and for those that are likely to follow.
// append would copy a long list four times over.
func (b *buffer) grow(count int) {
	const maxLeap = 64
	have := len(b.values)
	guess := min(b.likely-have, maxLeap*(have+count), int(b.room.work.space.ShareBytes/8/slotBytes))
	b.values = slices.Grow(b.values, max(count, guess, have*3/4))
}

func (b *buffer) cost() int64 { return max(b.bytes, b.detachedBytes+b.room.work.ReadBytes-b.readFrom) }

// fits reports whether the values may stay in memory.
func (b *buffer) fits() bool { return b.cost() <= b.room.bytes || b.makeRoom() }

func (b *buffer) makeRoom() bool {
	cost := b.cost()
	if pinned := cost - b.bytes; pinned < b.bytes/4 {
		return b.room.Fits(cost)
	}
	// Mere pins get less of the pool, and most of them are in the store's cache anyway.
	if b.room.growBelow(cost, b.room.work.space.Pool.Size()/4) {
		return true
	}
	b.detach()
	b.room.shrinkTo(2 * b.bytes)
	return b.room.Fits(b.bytes)
}

func (b *buffer) detach() {
	for i, v := range b.values[b.detached:] {
		b.values[b.detached+i] = v.Detached()
	}
	b.measure(len(b.values))
	b.readFrom = b.room.work.ReadBytes
}

// measure counts the values anew, of which the first detached have their own memory.
func (b *buffer) measure(detached int) {
	b.bytes, b.detached, b.detachedBytes = 0, detached, 0
	for i, v := range b.values {
		if b.bytes += slotBytes + b.room.work.Footprint(v); i < detached {
			b.detachedBytes = b.bytes
		}
	}
}

func (b *buffer) empty() {
	clear(b.values)
	b.values = b.values[:0]
	b.measure(0)
}
