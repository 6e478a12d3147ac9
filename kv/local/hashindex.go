package local

import (
	"hash/maphash"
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

// insert adds an item whose key is not in the index.
func (x *hashIndex[T]) insert(hash uint64, item *T) {
	slots := x.slots()
	if x.count++; 2*x.count > len(slots) {
		grown := make([]hashSlot[T], max(2*len(slots), minHashSlots))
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
	if slots := x.slots(); len(slots) > 4*minHashSlots {
		x.table.Store(nil)
	} else if x.count > 0 {
		clear(slots)
	}
	x.count = 0
}
