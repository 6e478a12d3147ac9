package shared

import (
	"context"
	"slices"
)

// cache holds the values that some keys have at the node's head. Store.mu guards it.
type cache struct {
	items           map[string]item
	bytes, maxBytes int64
}

// item has been a key's value since a commit. A nil value means absent.
type item struct {
	value []byte
	since uint64
}

func (c *cache) remove(key string) {
	if old, found := c.items[key]; found {
		c.bytes -= int64(len(key) + len(old.value) + overheadBytes)
		delete(c.items, key)
	}
}

// put evicts at random, which is the order of a map.
func (c *cache) put(key string, it item) {
	c.remove(key)
	size := int64(len(key) + len(it.value) + overheadBytes)
	if size > c.maxBytes/8 {
		return
	}
	for victim := range c.items {
		if c.bytes+size <= c.maxBytes {
			break
		}
		c.remove(victim)
	}
	if c.items == nil {
		c.items = map[string]item{}
	}
	c.items[key], c.bytes = it, c.bytes+size
}

func (c *cache) apply(commit *commit) {
	if len(commit.Clears) > 0 {
		for key := range c.items {
			if commit.Clears.contain([]byte(key)) {
				c.remove(key)
			}
		}
	}
	for _, w := range commit.Writes {
		if _, found := c.items[string(w.Key)]; found {
			c.put(string(w.Key), item{w.Value, commit.Seq})
		}
	}
}

// maxCheckedCommits bounds the search for a later write of a key that is to be cached.
const maxCheckedCommits = 256

// readKeys sets values[i], for each i in wanted, to what keys[i] is in t's snapshot.
func (t *txn) readKeys(keys, values [][]byte, wanted []int) error {
	s := t.store
	s.mu.RLock()
	gone := s.era != t.era
	wanted = slices.DeleteFunc(wanted, func(i int) bool {
		it, found := s.cache.items[string(keys[i])]
		values[i] = it.value
		return found && it.since <= t.seq
	})
	s.mu.RUnlock()
	if gone {
		return errSnapshotGone
	}
	if len(wanted) == 0 {
		return nil
	}
	missed, found := make([][]byte, len(wanted)), make([][]byte, len(wanted))
	for at, i := range wanted {
		missed[at] = keys[i]
	}
	err := t.read(func(ctx context.Context) (uint64, error) { return s.backend.Get(ctx, t.seq, missed, found) })
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	later, whole := s.recentAfter(t.seq)
	cacheable := whole && s.era == t.era && len(later) <= maxCheckedCommits
	for at, i := range wanted {
		values[i] = found[at]
		if cacheable && !slices.ContainsFunc(later, func(c *commit) bool { return c.writes(keys[i]) }) {
			s.cache.put(string(keys[i]), item{found[at], t.seq})
		}
	}
	return nil
}

// read runs a read of the backend, and voids it if the snapshot has been trimmed.
func (t *txn) read(run func(context.Context) (floor uint64, err error)) error {
	err := t.store.call(func(ctx context.Context) error {
		floor, err := run(ctx)
		if err == nil && floor > t.seq {
			return errSnapshotGone
		}
		return err
	})
	if err != nil {
		t.failure = err
	}
	return err
}
