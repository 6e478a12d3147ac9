package local

import (
	"bytes"
	"math"
	"slices"

	"github.com/varodb/varo/kv"
)

// Estimates of what a node and a version cost beside their key and value.
const (
	nodeBytes    = 128
	versionBytes = 40
)

// memtable holds versioned writes over some older state, for one writer and
// lock-free readers. The store keeps recent commits in memtables, versioned by
// sequence number. A transaction keeps its own writes in one, versioned by a
// counter. It keeps the keys and values it is given.
type memtable struct {
	index   hashIndex[node]
	ordered skiplist
	// unordered waits for order, which a transaction calls only if it scans.
	unordered []*node
	// cleared cuts the key space into pieces at the bounds of deleted ranges. A
	// node's versions say when the piece from its key to the next was deleted.
	// A write survives a range delete of the same version.
	cleared skiplist

	nodes    slab[node]
	versions slab[version]
	bytes    int
}

func (m *memtable) find(key []byte, hash uint64) *node {
	slots := m.index.slots()
	n, at := probe(slots, hash, hash)
	for n != nil && string(n.key) != string(key) {
		n, at = probe(slots, hash, at+1)
	}
	return n
}

// get returns key's value as of seq, if this table decides it.
func (m *memtable) get(key []byte, hash, seq uint64) (value []byte, decided bool) {
	var v *version
	if n := m.find(key, hash); n != nil {
		v = n.at(seq)
	}
	return m.resolve(key, v, seq)
}

// resolve weighs a key's version, which may be nil, against the range deletes.
func (m *memtable) resolve(key []byte, v *version, seq uint64) (value []byte, decided bool) {
	if !m.cleared.empty() {
		if piece := m.cleared.floor(key); piece != nil {
			if deleted := piece.at(seq); deleted != nil && (v == nil || v.seq < deleted.seq) {
				return nil, true
			}
		}
	}
	if v == nil {
		return nil, false
	}
	return v.value, true
}

// set writes a version of key. Scans see a new key only after order.
func (m *memtable) set(key []byte, hash, seq uint64, value []byte) *node {
	n := m.find(key, hash)
	if n == nil {
		n = m.nodes.one()
		n.key, n.hash = key, hash
		m.index.insert(hash, n)
		m.unordered = append(m.unordered, n)
		m.bytes += nodeBytes
	}
	m.bytes += len(key)
	m.push(n, seq, value)
	return n
}

func (m *memtable) push(n *node, seq uint64, value []byte) {
	v := m.versions.one()
	v.seq, v.value, v.older = seq, value, n.newest.Load()
	n.newest.Store(v)
	m.bytes += versionBytes + cap(value)
}

func (m *memtable) order() {
	if len(m.unordered) == 0 {
		return
	}
	slices.SortFunc(m.unordered, func(a, b *node) int { return bytes.Compare(a.key, b.key) })
	m.ordered.insert(m.unordered...)
	m.unordered = emptied(m.unordered)
}

func (m *memtable) clear(span Span, seq uint64) {
	m.cut(span.End)
	m.cut(span.Start)
	for piece := range m.cleared.within(span) {
		m.push(piece, seq, nil)
	}
}

// cut starts a piece at key, with the history of the piece that it splits.
func (m *memtable) cut(key []byte) {
	whole := m.cleared.floor(key)
	if whole != nil && bytes.Equal(whole.key, key) {
		return
	}
	piece := m.nodes.one()
	piece.key = key
	if whole != nil {
		piece.newest.Store(whole.newest.Load())
	}
	m.cleared.insert(piece)
	m.bytes += nodeBytes + len(key)
}

// clearedAfter tells whether a range delete later than seq overlaps span.
func (m *memtable) clearedAfter(span Span, seq uint64) bool {
	if m.cleared.empty() {
		return false
	}
	if piece := m.cleared.floor(span.Start); piece != nil && piece.changedAfter(seq) {
		return true
	}
	for piece := range m.cleared.within(span) {
		if piece.changedAfter(seq) {
			return true
		}
	}
	return false
}

// changedAfter tells whether a write later than seq falls in span.
func (m *memtable) changedAfter(span Span, seq uint64) bool {
	if span.point() {
		if n := m.find(span.Start, hashKey(span.Start)); n != nil && n.changedAfter(seq) {
			return true
		}
	} else {
		for n := range m.ordered.within(span) {
			if n.changedAfter(seq) {
				return true
			}
		}
	}
	return m.clearedAfter(span, seq)
}

// dropAfter forgets every write later than seq.
func (m *memtable) dropAfter(seq uint64) {
	for n := range m.ordered.all {
		n.dropAfter(seq)
	}
	for piece := range m.cleared.all {
		piece.dropAfter(seq)
	}
}

// appendBatch appends the table's net effect to a batch.
func (m *memtable) appendBatch(batch Batch) Batch {
	for piece := range m.cleared.all {
		if piece.changedAfter(0) {
			batch.Cleared = append(batch.Cleared, Span{piece.key, piece.following().key})
		}
	}
	for n := range m.ordered.all {
		if v := n.newest.Load(); v != nil {
			value, _ := m.resolve(n.key, v, math.MaxUint64)
			batch.Entries = append(batch.Entries, kv.Entry{Key: n.key, Value: value})
		}
	}
	return batch
}

// reset empties a table that has no readers.
func (m *memtable) reset() {
	m.index.reset()
	m.ordered.reset()
	m.cleared.reset()
	m.nodes.reset()
	m.versions.reset()
	m.unordered, m.bytes = emptied(m.unordered), 0
}
