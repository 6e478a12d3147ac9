package local

import (
	"slices"
	"sync/atomic"

	"github.com/varodb/varo/kv"
)

// view is where the store's data lies at one time. With a sequence number from
// its base's on, it is a snapshot. It is immutable, though its first generation
// takes commits until the next view replaces it.
type view struct {
	store       *Store
	generations []*generation // Newest first.
	base        *base
	era         *era
}

// generation is a memtable of consecutive commits.
type generation struct {
	memtable
	id uint64
	// last and lastUnixNano describe its last commit, under the store's lock.
	// last is 0 while there is none.
	last         uint64
	lastUnixNano int64

	// writers counts the open writing transactions that began while this was the
	// newest generation. missed holds, for them, the keys written by later
	// generations that have since been flushed.
	writers atomic.Int64
	missed  atomic.Pointer[sortedSpans]
}

// base is the backend as of one commit.
type base struct {
	Snapshot
	seq  uint64
	pins atomic.Int64
}

// pin returns the current view, whose base stays readable until it is unpinned,
// and the value that seq had during that view.
func (s *Store) pin(seq *atomic.Uint64, writers int64) (*view, uint64) {
	for {
		v := s.view.Load()
		v.hold(1, writers)
		if at := seq.Load(); s.view.Load() == v {
			return v, max(at, v.base.seq) // An ingested commit changes the view first.
		}
		v.hold(-1, -writers)
	}
}

func (v *view) hold(pins, writers int64) {
	v.base.pins.Add(pins)
	if writers != 0 {
		v.generations[0].writers.Add(writers)
	}
}

// peek answers from memory, if it can.
func (v *view) peek(key []byte, hash, seq uint64) (value []byte, ok bool) {
	for _, g := range v.generations {
		if value, ok := g.get(key, hash, seq); ok {
			return value, true
		}
	}
	cache := &v.store.cache
	if value, ok = cache.points.get(key, hash, v.base.seq); ok || cache.leaves.bytes.Load() == 0 || !storable(key) {
		return value, ok
	}
	l := cache.leaves.find(Span{Start: key}, false, v.base.seq)
	if l == nil {
		return nil, false
	}
	value = l.value(key)
	if p := cache.fillPoint(key, hash, value, v.base.seq); p != nil {
		return p.value(), true
	}
	return l.unpinned(value), true
}

// warm hashes some keys, and readies the memory that peek will read for them.
func (v *view) warm(keys [][]byte, room *[warmedKeys]uint64) {
	hashes := hashEach(room, keys, func(key *[]byte) []byte { return *key })
	for _, g := range v.generations {
		g.index.warm(hashes)
	}
	v.store.cache.points.warm(hashes, warmedBytes)
}

func (v *view) get(key []byte, hash, seq uint64) ([]byte, error) {
	if value, ok := v.peek(key, hash, seq); ok || !storable(key) {
		return value, nil
	}
	return v.load(key, hash)
}

// load reads key from the backend, and offers it to the cache.
func (v *view) load(key []byte, hash uint64) ([]byte, error) {
	if err := v.store.enterBackend(); err != nil {
		return nil, err
	}
	defer v.store.leaveBackend()
	value, err := v.base.Get(key)
	if err == nil {
		v.store.cache.fillPoint(key, hash, value, v.base.seq)
	}
	return value, err
}

// readBase reads keys from the backend, past the cache.
func (v *view) readBase(keys [][]byte) ([][]byte, error) {
	if err := v.store.enterBackend(); err != nil {
		return nil, err
	}
	defer v.store.leaveBackend()
	values := make([][]byte, len(keys))
	return values, v.base.GetMany(keys, values)
}

// fetch reads keys[i] from the backend for each i in positions.
func (v *view) fetch(keys, values [][]byte, positions []int) error {
	wanted := make([][]byte, len(positions))
	for i, at := range positions {
		wanted[i] = keys[at]
	}
	found, err := v.readBase(wanted)
	if err != nil {
		return err
	}
	for i, at := range positions {
		values[at] = found[i]
		v.store.cache.fillPoint(wanted[i], hashKey(wanted[i]), found[i], v.base.seq)
	}
	return nil
}

// readChunk reads the first entries of a scan of span from the backend, and returns
// the part of span that they cover.
func (v *view) readChunk(span Span, reverse bool, limit int, chunk *Chunk) (Span, error) {
	if err := v.store.enterBackend(); err != nil {
		return span, err
	}
	defer v.store.leaveBackend()
	err := v.base.Scan(kv.Range{Start: span.Start, End: span.End, Reverse: reverse, Expect: limit}, chunk)
	if err != nil || !chunk.More {
		return span, err
	}
	last := chunk.Entries[len(chunk.Entries)-1].Key
	if reverse {
		return Span{last, span.End}, nil
	}
	return Span{span.Start, successor(last)}, nil
}

// loadLeaf is readChunk into a leaf.
func (v *view) loadLeaf(span Span, reverse bool, limit int, chunk *Chunk) (*leaf, error) {
	span, err := v.readChunk(span, reverse, limit, chunk)
	if err != nil {
		return nil, err
	}
	if reverse {
		slices.Reverse(chunk.Entries)
	}
	return newLeaf(span, chunk.Entries, v.base.seq), nil
}

// enterBackend keeps Close from freeing the backend until leaveBackend.
func (s *Store) enterBackend() error {
	s.backendMu.RLock()
	if s.backendClosed {
		s.backendMu.RUnlock()
		return kv.ErrClosed
	}
	return nil
}

func (s *Store) leaveBackend() { s.backendMu.RUnlock() }
