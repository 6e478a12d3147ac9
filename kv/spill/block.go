package spill

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"hash/maphash"
	"sort"
	"sync"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	byteOrder  = binary.LittleEndian
	hashSeed   = maphash.MakeSeed()
)

const (
	presentFlag byte = 1 << iota
	watchedFlag
)

// block is entries that can be searched in place:
//
//	block = entry* end[4]* count[4] crc[4]
//	entry = uvarint(key length) key uvarint(clock) flags[1] value
type block struct{ data, ends []byte }

func parseBlock(raw []byte) (b block, intact bool) {
	body, trailer := raw[:len(raw)-8], raw[len(raw)-8:]
	if crc32.Checksum(raw[:len(raw)-4], castagnoli) != byteOrder.Uint32(trailer[4:]) {
		return block{}, false
	}
	split := len(body) - 4*int(byteOrder.Uint32(trailer))
	return block{body[:split], body[split:]}, true
}

func (b block) len() int { return len(b.ends) / 4 }

func (b block) cut(i int) (key, rest []byte) {
	var start uint32
	if i > 0 {
		start = byteOrder.Uint32(b.ends[4*i-4:])
	}
	end := byteOrder.Uint32(b.ends[4*i:])
	length, n := binary.Uvarint(b.data[start:])
	keyStart := int(start) + n
	keyEnd := keyStart + int(length)
	return b.data[keyStart:keyEnd:keyEnd], b.data[keyEnd:end:end]
}

func (b block) entry(i int) Entry {
	key, rest := b.cut(i)
	clock, n := binary.Uvarint(rest)
	e := Entry{Key: key, Clock: clock, Watched: rest[n]&watchedFlag != 0}
	if rest[n]&presentFlag != 0 {
		e.Value = rest[n+1:]
	}
	return e
}

// search returns the first of n entries at or after key, or n.
func (b block) search(key []byte, n int) int {
	return sort.Search(n, func(i int) bool {
		found, _ := b.cut(i)
		return bytes.Compare(found, key) >= 0
	})
}

func (b *block) add(e Entry) {
	var flags byte
	if e.Value != nil {
		flags |= presentFlag
	}
	if e.Watched {
		flags |= watchedFlag
	}
	b.data = append(binary.AppendUvarint(b.data, uint64(len(e.Key))), e.Key...)
	b.data = append(append(binary.AppendUvarint(b.data, e.Clock), flags), e.Value...)
	b.ends = byteOrder.AppendUint32(b.ends, uint32(len(b.data)))
}

// finish returns the encoded block, which is valid until the next add.
func (b *block) finish() []byte {
	raw := byteOrder.AppendUint32(append(b.data, b.ends...), uint32(b.len()))
	raw = byteOrder.AppendUint32(raw, crc32.Checksum(raw, castagnoli))
	b.data, b.ends = raw[:0], b.ends[:0]
	return raw
}

// filter is a Bloom filter that tests one word for each key.
type filter []byte

const filterBitsPerKey = 16

func hashKey(key []byte) uint64 { return maphash.Bytes(hashSeed, key) }

func newFilter(hashes []uint64) filter {
	f := make(filter, 8*(1+len(hashes)*filterBitsPerKey/64))
	for _, hash := range hashes {
		word, bits := f.locate(hash)
		byteOrder.PutUint64(word, byteOrder.Uint64(word)|bits)
	}
	return f
}

func (f filter) locate(hash uint64) (word []byte, bits uint64) {
	for shift := 0; shift < 30; shift += 6 {
		bits |= 1 << (hash >> shift & 63)
	}
	return f[8*((hash>>32)*uint64(len(f)/8)>>32):], bits
}

func (f filter) mayHold(hash uint64) bool {
	word, bits := f.locate(hash)
	return byteOrder.Uint64(word)&bits == bits
}

// Cache keeps recently read blocks for any number of stacks. When half of its
// budget is full, it forgets the blocks not read since the time before.
type Cache struct {
	BudgetBytes int

	mu            sync.Mutex
	recent, older map[blockID]block
	recentBytes   int
}

type blockID struct {
	run    uint64
	offset int64
}

func (c *Cache) get(id blockID) (block, bool) {
	c.mu.Lock()
	b, recent := c.recent[id]
	older := false
	if !recent {
		b, older = c.older[id]
	}
	c.mu.Unlock()
	if older {
		c.add(id, b)
	}
	return b, recent || older
}

func (c *Cache) add(id blockID, b block) {
	size := cap(b.data)
	if size > c.BudgetBytes/2 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.recentBytes += size; c.recent == nil || c.recentBytes > c.BudgetBytes/2 {
		c.recent, c.older, c.recentBytes = map[blockID]block{}, c.recent, size
	}
	c.recent[id] = b
}
