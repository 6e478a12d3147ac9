package local

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/varodb/varo/kv"
)

const (
	maxLeafEntries    = 512
	leafOverheadBytes = 192
	nearEntries       = 7
)

// leaf is every entry of a span of a base, packed flat so that the collector
// has no pointers to follow. It is immutable.
type leaf struct {
	span  Span
	since uint64
	data  []byte
	// bounds holds where each key and each value starts, then where data ends.
	bounds []int
	used   atomic.Bool
}

// newLeaf copies span and entries, which ascend.
func newLeaf(span Span, entries []kv.Entry, since uint64) *leaf {
	size := 0
	for _, entry := range entries {
		size += len(entry.Key) + len(entry.Value)
	}
	data, bounds := make([]byte, 0, size), make([]int, 1, 2*len(entries)+1)
	for _, entry := range entries {
		keyEnd := len(data) + len(entry.Key)
		data = append(append(data, entry.Key...), entry.Value...)
		bounds = append(bounds, keyEnd, len(data))
	}
	span = Span{bytes.Clone(span.Start), bytes.Clone(span.End)}
	return &leaf{span: span, since: since, data: data, bounds: bounds}
}

func (l *leaf) len() int { return len(l.bounds) / 2 }

func (l *leaf) cost() int {
	return leafOverheadBytes + len(l.span.Start) + len(l.span.End) + cap(l.data) + 8*cap(l.bounds)
}

func (l *leaf) key(i int) []byte { return l.data[l.bounds[2*i]:l.bounds[2*i+1]] }

// search returns the position of the first entry at or after key.
func (l *leaf) search(key []byte) int {
	return sort.Search(l.len(), func(i int) bool { return !less(l.key(i), key) })
}

// value returns key's value, or nil.
func (l *leaf) value(key []byte) []byte {
	at := l.search(key)
	if at == l.len() || !bytes.Equal(l.key(at), key) {
		return nil
	}
	return slices.Clip(l.data[l.bounds[2*at+1]:l.bounds[2*at+2]])
}

// unpinned copies a small value of the leaf, which would keep all of it in memory.
func (l *leaf) unpinned(value []byte) []byte {
	if len(value) < len(l.data)/4 {
		return bytes.Clone(value)
	}
	return value
}

// positions returns the bounds of the entries that lie in span.
func (l *leaf) positions(span Span) (from, to int) {
	to = l.len()
	if less(l.span.Start, span.Start) {
		from = l.search(span.Start)
	}
	if less(span.End, l.span.End) {
		// A span is mostly short, so its end is sought near its start first.
		near := min(from+nearEntries, to)
		if near == to || !less(l.key(near), span.End) {
			to = near
		}
		to = from + sort.Search(to-from, func(i int) bool { return !less(l.key(from+i), span.End) })
	}
	return from, to
}

// entries overwrites dst with the entries at positions from up to to.
func (l *leaf) entries(dst []kv.Entry, from, to int) []kv.Entry {
	dst = slices.Grow(dst[:0], to-from)[:to-from]
	data, bounds := l.data, l.bounds[2*from:2*to+1]
	for i := range dst {
		key, value, end := bounds[2*i], bounds[2*i+1], bounds[2*i+2]
		dst[i].Key, dst[i].Value = data[key:value:value], data[value:end:end]
	}
	return dst
}

// leads tells whether a scan of rest begins inside the leaf.
func (l *leaf) leads(rest Span, reverse bool) bool {
	if reverse {
		return less(l.span.Start, rest.End) && !less(l.span.End, rest.End)
	}
	return !less(rest.Start, l.span.Start) && less(rest.Start, l.span.End)
}

// leafCache holds disjoint leaves and evicts by the clock algorithm. All but
// find and get need the cache's lock.
type leafCache struct {
	// treeMu guards changes to tree against get. It comes after the cache's lock.
	treeMu sync.RWMutex
	// tree is keyed by each leaf's end.
	tree       *btree.BTreeG[leafRef]
	shareBytes int
	bytes      atomic.Int64
	hand       []byte
}

// leafRef is a leaf's place in the tree. head is the first bytes of its end, which
// settle most comparisons without a visit to other memory.
type leafRef struct {
	head [2]uint64
	end  []byte
	leaf *leaf
}

func refTo(end []byte, l *leaf) leafRef {
	var head [16]byte
	copy(head[:], end)
	return leafRef{[2]uint64{binary.BigEndian.Uint64(head[:]), binary.BigEndian.Uint64(head[8:])}, end, l}
}

func (a leafRef) less(b leafRef) bool {
	switch {
	case a.head[0] != b.head[0]:
		return a.head[0] < b.head[0]
	case a.head[1] != b.head[1]:
		return a.head[1] < b.head[1]
	}
	return less(a.end, b.end)
}

func (c *leafCache) init(shareBytes int) {
	c.shareBytes = shareBytes
	c.tree = btree.NewBTreeGOptions(leafRef.less, btree.Options{NoLocks: true})
}

// endingAfter returns the first leaf that ends after key, or at it if orAt.
func (c *leafCache) endingAfter(key []byte, orAt bool) (found *leaf) {
	c.tree.Ascend(refTo(key, nil), func(ref leafRef) bool {
		if orAt || less(key, ref.end) {
			found = ref.leaf
		}
		return found == nil
	})
	return found
}

// find returns the leaf in which a scan of rest begins, or nil.
func (c *leafCache) find(rest Span, reverse bool, base uint64) *leaf {
	from := rest.Start
	if reverse {
		from = rest.End
	}
	c.treeMu.RLock()
	l := c.endingAfter(from, reverse)
	c.treeMu.RUnlock()
	if l == nil || l.since > base || !l.leads(rest, reverse) {
		return nil
	}
	return l
}

// gapEnd returns where the first leaf that ends after key starts, or limit if that is sooner.
func (c *leafCache) gapEnd(key, limit []byte) []byte {
	c.treeMu.RLock()
	defer c.treeMu.RUnlock()
	if l := c.endingAfter(key, false); l != nil && less(l.span.Start, limit) {
		return l.span.Start
	}
	return limit
}

// get is find for a scan. Other reads do not count as a use, which would have
// each batch of updates rewrite the leaves of its table.
func (c *leafCache) get(rest Span, reverse bool, base uint64) *leaf {
	l := c.find(rest, reverse, base)
	if l != nil && !l.used.Load() {
		l.used.Store(true)
	}
	return l
}

// swap takes old out of the tree, unless nil, and puts the leaves in.
func (c *leafCache) swap(old *leaf, leaves ...*leaf) {
	c.treeMu.Lock()
	defer c.treeMu.Unlock()
	if old != nil {
		c.tree.Delete(refTo(old.span.End, nil))
		c.bytes.Add(-int64(old.cost()))
	}
	for _, l := range leaves {
		c.tree.Set(refTo(l.span.End, l))
		c.bytes.Add(int64(l.cost()))
	}
}

// overlapping yields the leaves that overlap span. The loop may swap them.
func (c *leafCache) overlapping(span Span) func(func(*leaf) bool) {
	return func(yield func(*leaf) bool) {
		l := c.endingAfter(span.Start, false)
		for l != nil && less(l.span.Start, span.End) && yield(l) {
			l = c.endingAfter(l.span.End, false)
		}
	}
}

// add caches l if that evicts no more than allowance bytes, and returns how
// many it evicted and whether l had room. It absorbs the leaves inside l and yields to those that
// reach beyond it, so small leaves merge and large ones stay.
func (c *leafCache) add(l *leaf, limitBytes, allowance int) (evicted int, hadRoom bool) {
	if l.cost() > c.shareBytes/4 || int(c.bytes.Load())+l.cost() > limitBytes+max(allowance, 0) {
		return 0, false
	}
	span := l.span
	for other := range c.overlapping(l.span) {
		startsBefore, endsAfter := less(other.span.Start, l.span.Start), less(l.span.End, other.span.End)
		if startsBefore {
			span.Start = other.span.End
		}
		if endsAfter {
			span.End = other.span.Start
		}
		if !startsBefore && !endsAfter {
			c.swap(other)
		}
	}
	if span.empty() {
		return 0, true
	}
	if less(l.span.Start, span.Start) || less(span.End, l.span.End) {
		from, to := l.positions(span)
		l = newLeaf(span, l.entries(nil, from, to), l.since)
	}
	evicted = c.evict(limitBytes - l.cost())
	c.swap(nil, l)
	return evicted, true
}

// evict shrinks the cache to target bytes, and returns how many it freed.
func (c *leafCache) evict(target int) int {
	before := c.bytes.Load()
	for c.bytes.Load() > int64(target) {
		l := c.endingAfter(c.hand, false)
		if l == nil {
			c.hand = nil
			continue
		}
		if c.hand = l.span.End; !l.used.Swap(false) {
			c.swap(l)
		}
	}
	return int(before - c.bytes.Load())
}

// patch rewrites the leaves that batch touches. It drops those not read since
// their last rewrite, so writes do not pay for scans that have stopped.
func (c *leafCache) patch(batch Batch, base uint64) {
	for _, span := range batch.Cleared {
		for l := range c.overlapping(span) {
			c.swap(l)
		}
	}
	var old, merged []kv.Entry
	for writes := batch.Entries; len(writes) > 0; {
		l := c.endingAfter(writes[0].Key, false)
		if l == nil {
			break
		}
		from, to := searchEntries(writes, l.span.Start), searchEntries(writes, l.span.End)
		switch {
		case from == to:
		case !l.used.Load() || to-from > 16*maxLeafEntries:
			c.swap(l)
		default:
			old = l.entries(old, 0, l.len())
			merged = mergeEntries(merged[:0], old, writes[from:to])
			c.swap(l, splitLeaves(l.span, merged, base)...)
		}
		writes = writes[to:]
	}
}

func searchEntries(entries []kv.Entry, key []byte) int {
	return sort.Search(len(entries), func(i int) bool { return !less(entries[i].Key, key) })
}

// mergeEntries appends old as writes leave it.
func mergeEntries(dst, old, writes []kv.Entry) []kv.Entry {
	for _, write := range writes {
		at := searchEntries(old, write.Key)
		dst, old = append(dst, old[:at]...), old[at:]
		if len(old) > 0 && bytes.Equal(old[0].Key, write.Key) {
			old = old[1:]
		}
		if write.Value != nil {
			dst = append(dst, write)
		}
	}
	return append(dst, old...)
}

// splitLeaves packs entries into leaves, halving any that has grown too large.
func splitLeaves(span Span, entries []kv.Entry, since uint64) []*leaf {
	size := 0
	for _, entry := range entries {
		size += len(entry.Key) + len(entry.Value)
	}
	if len(entries) < 2 || len(entries) <= 2*maxLeafEntries && size <= 2*ChunkBytes {
		return []*leaf{newLeaf(span, entries, since)}
	}
	half := len(entries) / 2
	return append(splitLeaves(Span{span.Start, entries[half].Key}, entries[:half], since),
		splitLeaves(Span{entries[half].Key, span.End}, entries[half:], since)...)
}
