package shared

import (
	"context"
	"slices"
)

// maxCheckedCommits bounds the search for a later write of a key that is to be cached.
const maxCheckedCommits = 256

// readStored returns what keys are in t's snapshot.
func (t *txn) readStored(keys [][]byte) ([][]byte, error) {
	values, all := make([][]byte, len(keys)), make([]int, len(keys))
	for i := range all {
		all[i] = i
	}
	return values, t.readKeys(keys, values, all)
}

// readKeys sets values[i], for each i in wanted, to what keys[i] is in t's snapshot.
func (t *txn) readKeys(keys, values [][]byte, wanted []int) error {
	missed, err := t.readCached(keys, values, wanted)
	for ; len(missed) > 0 && err == nil; missed = missed[min(len(missed), maxPage):] {
		err = t.fetch(keys, values, missed[:min(len(missed), maxPage)])
	}
	return err
}

// readCached is readKeys for the cache, and returns the part of wanted that it lacks.
func (t *txn) readCached(keys, values [][]byte, wanted []int) (missed []int, err error) {
	s := t.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.era != t.era {
		t.failure = errSnapshotGone
		return nil, t.failure
	}
	return slices.DeleteFunc(wanted, func(i int) bool {
		it, found := s.cache.items[string(keys[i])]
		if found = found && it.since <= t.seq; found {
			values[i] = it.value
		}
		return found
	}), nil
}

// fetch is readKeys for the backend, and caches what it reads.
func (t *txn) fetch(keys, values [][]byte, wanted []int) error {
	s := t.store
	asked, found := make([][]byte, len(wanted)), make([][]byte, len(wanted))
	for at, i := range wanted {
		asked[at] = keys[i]
	}
	head, err := t.read(func(ctx context.Context) (Bounds, error) { return s.backend.Get(ctx, t.seq, asked, found) })
	if err != nil {
		return err
	}
	s.mu.Lock()
	later, whole := s.recentAfter(t.seq)
	cacheable := whole && s.era == t.era && len(later) <= maxCheckedCommits
	for at, i := range wanted {
		values[i] = found[at]
		if cacheable && !slices.ContainsFunc(later, func(c *commit) bool { return c.writes(keys[i]) }) {
			s.cache.put(string(keys[i]), item{found[at], t.seq})
		}
	}
	s.mu.Unlock()
	t.catchUpTo(head)
	return t.void
}

// read runs a read of the backend, and voids it if the snapshot has been trimmed.
func (t *txn) read(run func(context.Context) (Bounds, error)) (head uint64, err error) {
	err = t.store.call(func(ctx context.Context) error {
		bounds, err := run(ctx)
		if head = bounds.Head; err == nil && bounds.Floor > t.seq {
			return errSnapshotGone
		}
		return err
	})
	if err != nil {
		t.failure = err
	}
	return head, err
}
