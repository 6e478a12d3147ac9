package local

import (
	"hash/maphash"
	"math/bits"
	"sync/atomic"
)

var hashSeed = maphash.MakeSeed()

// hashKey is never 0, which marks a free slot. One hash of a key serves the
// write set, the memtables and the point cache.
func hashKey(key []byte) uint64 { return maphash.Bytes(hashSeed, key) | 1<<63 }

// hashIndex is a linear-probing table for one writer and lock-free readers.
type hashIndex[T any] struct {
	table atomic.Pointer[[]hashSlot[T]]
	count int
	// likely is how many items there may come to be.
	likely int
}

type hashSlot[T any] struct {
	hash atomic.Uint64
	item atomic.Pointer[T]
}

const (
	minHashSlots  = 16
	hashSlotBytes = 16
)

func (x *hashIndex[T]) slots() []hashSlot[T] {
	if table := x.table.Load(); table != nil {
		return *table
	}
	return nil
}

// probe returns the next item with the given hash and its position, or nil.
// The first call passes the hash as from, and later ones the position plus one.
func probe[T any](slots []hashSlot[T], hash, from uint64) (*T, uint64) {
	for mask := uint64(len(slots) - 1); len(slots) > 0; from++ {
		slot := &slots[from&mask]
		switch slot.hash.Load() {
		case hash:
			return slot.item.Load(), from & mask
		case 0:
			return nil, 0
		}
	}
	return nil, 0
}

// warmedKeys is how many lookups wait for memory together.
const warmedKeys = 16

// warm brings the slots of some hashes into the processor's cache. Loads that do not
// depend on each other overlap, where a lookup at a time would wait for each in turn.
func (x *hashIndex[T]) warm(hashes []uint64) {
	slots := x.slots()
	for i := 0; i < len(hashes) && len(slots) > 0; i++ {
		slots[hashes[i]&uint64(len(slots)-1)].hash.Load()
	}
}

// hashEach returns the hashes of the keys of at most warmedKeys items, in room.
func hashEach[T any](room *[warmedKeys]uint64, items []T, key func(*T) []byte) []uint64 {
	for i := range items {
		room[i] = hashKey(key(&items[i]))
	}
	return room[:len(items)]
}

// insert adds an item whose key is not in the index.
func (x *hashIndex[T]) insert(hash uint64, item *T) {
	slots := x.slots()
	if x.count++; 2*x.count > len(slots) {
		grown := make([]hashSlot[T], max(2*len(slots), minHashSlots, x.leap(len(slots))))
		for i := range slots {
			if hash := slots[i].hash.Load(); hash != 0 {
				place(grown, hash, slots[i].item.Load())
			}
		}
		x.table.Store(&grown)
		slots = grown
	}
	place(slots, hash, item)
}

// leap spares an index that is filling up most of its doublings.
func (x *hashIndex[T]) leap(slots int) int {
	return min(32*slots, 1<<bits.Len(uint(2*x.likely)))
}

func place[T any](slots []hashSlot[T], hash uint64, item *T) {
	mask := uint64(len(slots) - 1)
	at := hash & mask
	for slots[at].hash.Load() != 0 {
		at = (at + 1) & mask
	}
	slots[at].item.Store(item)
	slots[at].hash.Store(hash)
}

// remove frees a position and shifts later items back. A concurrent reader may
// then miss an item or be handed another key's, so only a cache may remove.
func (x *hashIndex[T]) remove(hole uint64) {
	slots := x.slots()
	mask := uint64(len(slots) - 1)
	for at := (hole + 1) & mask; ; at = (at + 1) & mask {
		hash := slots[at].hash.Load()
		if hash == 0 {
			break
		}
		if (at-hash)&mask >= (at-hole)&mask {
			slots[hole].item.Store(slots[at].item.Load())
			slots[hole].hash.Store(hash)
			hole = at
		}
	}
	slots[hole].hash.Store(0)
	slots[hole].item.Store(nil)
	x.count--
}

// reset empties an index that has no readers.
func (x *hashIndex[T]) reset() {
	if slots := x.slots(); len(slots) > max(4*minHashSlots, min(8*x.count, maxPooledItems)) {
		x.table.Store(nil)
	} else if x.count > 0 {
		clear(slots)
	}
	x.count = 0
}
