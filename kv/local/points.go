package local

import (
	"runtime"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/varodb/varo/kv"
)

// point is the header of a cached key, whose key and value follow it in the
// same allocation. The collector sees one object with no pointers.
type point struct {
	since      uint64
	used       atomic.Bool
	keyBytes   uint16
	present    bool
	valueBytes uint32
}

const pointHeaderBytes = int(unsafe.Sizeof(point{}))

func newPoint(key, value []byte, since uint64) *point {
	words := make([]uint64, (pointHeaderBytes+len(key)+len(value)+7)/8)
	p := (*point)(unsafe.Pointer(&words[0]))
	p.since, p.keyBytes, p.present, p.valueBytes = since, uint16(len(key)), value != nil, uint32(len(value))
	payload := p.payload()
	copy(payload[copy(payload, key):], value)
	return p
}

func (p *point) payload() []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(p)), p.size())[pointHeaderBytes:]
}

// value is nil for a key that is absent.
func (p *point) value() []byte {
	if !p.present {
		return nil
	}
	return p.payload()[p.keyBytes:]
}

func (p *point) size() int { return pointHeaderBytes + int(p.keyBytes) + int(p.valueBytes) }

// cost allows for the index, which is a quarter to half full.
func (p *point) cost() int64 { return int64(p.size() + 4*hashSlotBytes) }

// pointCache remembers the values of single keys, and that keys are absent. It
// evicts by the clock algorithm. All but get and admits need the cache's lock.
type pointCache struct {
	index      hashIndex[point]
	shareBytes int64
	bytes      atomic.Int64
	hand       uint64
	// missed holds fingerprints of recent misses.
	missed []atomic.Uint32
}

func (c *pointCache) init(shareBytes int) {
	c.shareBytes = int64(shareBytes)
	c.missed = make([]atomic.Uint32, max(1, min(shareBytes>>10, 1<<16)))
}

func (c *pointCache) find(key []byte, hash uint64) (*point, uint64) {
	slots := c.index.slots()
	p, at := probe(slots, hash, hash)
	for p != nil && string(p.payload()[:p.keyBytes]) != string(key) {
		p, at = probe(slots, hash, at+1)
	}
	return p, at
}

func (c *pointCache) get(key []byte, hash, base uint64) (value []byte, ok bool) {
	p, _ := c.find(key, hash)
	if p == nil || p.since > base {
		return nil, false
	}
	if !p.used.Load() {
		p.used.Store(true)
	}
	return p.value(), true
}

const (
	warmedBytes    = 512
	cacheLineBytes = 64
)

// warm is hashIndex.warm for the points too, and for valueBytes of their values.
func (c *pointCache) warm(hashes []uint64, valueBytes int) {
	var points [warmedKeys]*point
	slots := c.index.slots()
	for i, hash := range hashes {
		points[i], _ = probe(slots, hash, hash)
	}
	var sizes [warmedKeys]int
	for i, p := range points[:len(hashes)] {
		if p != nil {
			sizes[i] = min(p.size(), valueBytes)
		}
	}
	var touched byte
	for i, p := range points[:len(hashes)] {
		for at := cacheLineBytes; at < sizes[i]; at += cacheLineBytes {
			touched |= *(*byte)(unsafe.Add(unsafe.Pointer(p), at))
		}
	}
	runtime.KeepAlive(touched)
}

func (c *pointCache) fits(value []byte) bool {
	return int64(len(value)) <= min(c.shareBytes/16, 1<<20)
}

// admits takes a value at once while there is room. Otherwise, and for an
// absent key, it waits for a second miss, so that keys read once evict nothing
// and the check before each insert costs no allocation.
func (c *pointCache) admits(hash uint64, value []byte, limitBytes int64) bool {
	if !c.fits(value) {
		return false
	}
	if value != nil && c.bytes.Load() < limitBytes-limitBytes/16 {
		return true
	}
	fingerprint := uint32(hash >> 32)
	return c.missed[uint32(hash)%uint32(len(c.missed))].Swap(fingerprint) == fingerprint
}

func (c *pointCache) insert(key []byte, hash uint64, value []byte, base uint64) *point {
	p := newPoint(key, value, base)
	c.index.insert(hash, p)
	c.bytes.Add(p.cost())
	return p
}

func (c *pointCache) remove(p *point, at uint64) {
	c.index.remove(at)
	c.bytes.Add(-p.cost())
}

func (c *pointCache) evict(limitBytes int64) {
	slots := c.index.slots()
	for c.bytes.Load() > limitBytes {
		// A large odd stride visits every slot yet empties the table evenly. A
		// stride of one would leave long probe runs ahead of the hand.
		c.hand = (c.hand + 0x9E3779B97F4A7C15) & uint64(len(slots)-1)
		if p := slots[c.hand].item.Load(); p != nil && !p.used.Swap(false) {
			c.remove(p, c.hand)
		}
	}
}

// What was just written is likely to be read, so it enters while that evicts
// nothing. A value under minWrittenBytes is an index's, which only scans read.
const minWrittenBytes = 32

func (c *pointCache) patch(batch Batch, base uint64) {
	slots := c.index.slots()
	for at := 0; len(batch.Cleared) > 0 && at < len(slots); {
		p := slots[at].item.Load()
		if p != nil && sortedSpans(batch.Cleared).contains(p.payload()[:p.keyBytes]) {
			c.remove(p, uint64(at)) // Another point may shift into this slot.
		} else {
			at++
		}
	}
	var room [warmedKeys]uint64
	for entries := range slices.Chunk(batch.Entries, warmedKeys) {
		hashes := hashEach(&room, entries, func(e *kv.Entry) []byte { return e.Key })
		c.warm(hashes, 0)
		for i, entry := range entries {
			c.overwrite(entry, hashes[i], base)
		}
	}
}

func (c *pointCache) overwrite(entry kv.Entry, hash, base uint64) {
	switch old, at := c.find(entry.Key, hash); {
	case old == nil:
		if len(entry.Value) >= minWrittenBytes && c.fits(entry.Value) && c.bytes.Load() < c.shareBytes*7/8 {
			c.insert(entry.Key, hash, entry.Value, base)
		}
	case entry.Value == nil || !c.fits(entry.Value):
		c.remove(old, at)
	default:
		p := newPoint(entry.Key, entry.Value, base)
		p.used.Store(true)
		c.index.slots()[at].item.Store(p)
		c.bytes.Add(p.cost() - old.cost())
	}
}
