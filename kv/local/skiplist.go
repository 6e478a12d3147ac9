package local

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
)

// A quarter of each level's nodes reach the next, which suits 4^14 nodes.
const maxHeight = 14

// version is one value of a key. A nil value is a deletion.
type version struct {
	seq   uint64
	value []byte
	older *version
}

// node is a key and its versions, newest first.
type node struct {
	key    []byte
	next   []atomic.Pointer[node]
	newest atomic.Pointer[version]
	hash   uint64
}

// at returns the newest version no later than seq, or nil.
func (n *node) at(seq uint64) *version {
	v := n.newest.Load()
	for v != nil && v.seq > seq {
		v = v.older
	}
	return v
}

func (n *node) changedAfter(seq uint64) bool {
	v := n.newest.Load()
	return v != nil && v.seq > seq
}

func (n *node) dropAfter(seq uint64) { n.newest.Store(n.at(seq)) }

func (n *node) following() *node { return n.next[0].Load() }

// skiplist orders nodes for one writer and lock-free readers. Nodes never
// leave it.
type skiplist struct {
	head   [maxHeight]atomic.Pointer[node]
	height atomic.Int32
	links  slab[atomic.Pointer[node]]
}

func (l *skiplist) empty() bool { return l.head[0].Load() == nil }

// path holds, for each level, the links of the last node before some key.
type path [maxHeight][]atomic.Pointer[node]

// seek returns the last node before key and the first at or after it.
func (l *skiplist) seek(key []byte) (before, after *node) {
	return descend(l.head[:], int(l.height.Load())-1, key, nil)
}

// descend is seek from a node's links on one level. It notes its way in taken, unless that is nil.
func descend(links []atomic.Pointer[node], level int, key []byte, taken *path) (before, after *node) {
	for ; level >= 0; level-- {
		next := links[level].Load()
		for next != after && next != nil && less(next.key, key) {
			before, links = next, next.next
			next = links[level].Load()
		}
		after = next
		if taken != nil {
			taken[level] = links
		}
	}
	return before, after
}

// floor returns the last node at or before key.
func (l *skiplist) floor(key []byte) *node {
	before, after := l.seek(key)
	if after != nil && string(after.key) == string(key) {
		return after
	}
	return before
}

// insert links nodes whose keys are not in the list, and ascend. The search for each
// begins at the one before, and climbs only as far as the distance calls for.
func (l *skiplist) insert(nodes ...*node) {
	var last path
	for level := range last {
		last[level] = l.head[:]
	}
	for i, n := range nodes {
		height := min(1+bits.TrailingZeros32(rand.Uint32())/2, maxHeight)
		top := max(height, int(l.height.Load())) - 1
		if top == height-1 {
			l.height.Store(int32(height))
		}
		from := top
		for level := 0; i > 0 && level < top; level++ {
			if next := last[level][level].Load(); next == nil || less(n.key, next.key) {
				from = level
				break
			}
		}
		descend(last[from], from, n.key, &last)
		n.next = l.links.take(height)
		for level := range height {
			n.next[level].Store(last[level][level].Load())
			last[level][level].Store(n)
			last[level] = n.next
		}
	}
}

// within yields the nodes whose keys lie in span.
func (l *skiplist) within(span Span) func(func(*node) bool) {
	return func(yield func(*node) bool) {
		_, n := l.seek(span.Start)
		for n != nil && less(n.key, span.End) && yield(n) {
			n = n.following()
		}
	}
}

// all yields every node.
func (l *skiplist) all(yield func(*node) bool) {
	for n := l.head[0].Load(); n != nil && yield(n); {
		n = n.following()
	}
}

// reset empties a list that has no readers.
func (l *skiplist) reset() {
	if !l.empty() {
		clear(l.head[:])
		l.height.Store(0)
		l.links.reset()
	}
}
