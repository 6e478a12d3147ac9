package local

import (
	"math"
	"sync"
	"sync/atomic"
)

// cache keeps parts of the backend in Go: points for Get, leaves for Scan. It
// knows nothing of single commits, which readers lay over it from memtables.
//
// Each item is immutable and true of every base from its since to the latest.
// That holds because advance patches or drops all that a batch touches before
// the batch's base is published, and only readers of the latest base may fill.
type cache struct {
	// mu orders fills and patches. Readers do not take it.
	mu sync.Mutex
	// latest is the base that may fill, or advancing.
	latest atomic.Uint64
	points pointCache
	leaves leafCache
	// Points may always have a third of budgetBytes, and leaves the rest. Each
	// borrows what the other does not use.
	budgetBytes int64
}

const advancing = math.MaxUint64

func (c *cache) init(budgetBytes int) {
	c.budgetBytes = int64(budgetBytes)
	c.points.init(budgetBytes / 3)
	c.leaves.init(budgetBytes - budgetBytes/3)
}

func (c *cache) pointLimit() int64 {
	return c.budgetBytes - min(c.leaves.bytes.Load(), int64(c.leaves.shareBytes))
}

func (c *cache) leafLimit() int {
	return int(c.budgetBytes - min(c.points.bytes.Load(), c.points.shareBytes))
}

// trim evicts until both are within their limits.
func (c *cache) trim() {
	c.points.evict(c.pointLimit())
	c.leaves.evict(c.leafLimit())
}

// invitesLeaves tells whether leaves of base are worth loading ahead of need.
func (c *cache) invitesLeaves(base uint64) bool {
	return c.latest.Load() == base && c.leaves.bytes.Load() < int64(c.leaves.shareBytes)*7/8
}

// lockForFill takes mu if what was read from base may enter the cache.
func (c *cache) lockForFill(base uint64) bool {
	if c.latest.Load() != base {
		return false
	}
	c.mu.Lock()
	if c.latest.Load() != base {
		c.mu.Unlock()
		return false
	}
	return true
}

// fillPoint returns the cached copy, or nil.
func (c *cache) fillPoint(key []byte, hash uint64, value []byte, base uint64) *point {
	if !c.points.admits(hash, value, c.pointLimit()) || !c.lockForFill(base) {
		return nil
	}
	defer c.mu.Unlock()
	defer c.trim()
	if p, _ := c.points.find(key, hash); p != nil {
		return p
	}
	return c.points.insert(key, hash, value, base)
}

// fillLeaf may evict up to allowance bytes, and returns as leafCache.add does.
func (c *cache) fillLeaf(l *leaf, allowance int) (evicted int, hadRoom bool) {
	if !c.lockForFill(l.since) {
		return 0, false
	}
	defer c.mu.Unlock()
	defer c.trim()
	return c.leaves.add(l, c.leafLimit(), allowance)
}

// advance brings the cache to the base that batch leads to.
func (c *cache) advance(batch Batch, base uint64) {
	c.latest.Store(advancing)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.points.patch(batch, base)
	c.leaves.patch(batch, base)
	c.trim()
	c.latest.Store(base)
}
