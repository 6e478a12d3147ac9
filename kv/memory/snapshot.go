package memory

import (
	"errors"
	"sort"
	"sync/atomic"

	"github.com/tidwall/btree"
	"github.com/tidwall/buntdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
)

const entriesPerCheck = 16

type snapshot struct {
	db *buntdb.DB
	// before has the snapshot's value of each key written since, or nil if it
	// was absent. buntdb's lock guards it.
	before   btree.Map[string, []byte]
	released atomic.Bool
}

func (s *snapshot) Release() { s.released.Store(true) }

func (s *snapshot) remember(key string, value []byte) {
	// Batches ascend, so most keys go at the end without a search.
	if last, _, ok := s.before.Max(); !ok || last < key {
		s.before.Load(key, value)
	} else if _, known := s.before.Get(key); !known {
		s.before.Set(key, value)
	}
}

func (s *snapshot) get(tx *buntdb.Tx, key []byte) ([]byte, error) {
	if value, changed := s.before.Get(asString(key)); changed {
		return value, nil
	}
	value, err := tx.Get(asString(key))
	if errors.Is(err, buntdb.ErrNotFound) {
		return nil, nil
	}
	return asBytes(value), err
}

func (s *snapshot) Get(key []byte) (value []byte, err error) {
	err = s.db.View(func(tx *buntdb.Tx) (err error) {
		value, err = s.get(tx, key)
		return err
	})
	return value, err
}

func (s *snapshot) GetMany(keys, values [][]byte) error {
	return s.db.View(func(tx *buntdb.Tx) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			values[i], err = s.get(tx, keys[i])
		}
		return err
	})
}

func (s *snapshot) Scan(r kv.Range, chunk *local.Chunk) error {
	return s.db.View(func(tx *buntdb.Tx) error {
		m := merger{start: asString(r.Start), end: asString(r.End), reverse: r.Reverse, limit: r.Expect, chunk: chunk}
		chunk.Entries, chunk.More = chunk.Entries[:0], false
		m.seek(s.before.Iter())
		var err error
		switch {
		case r.Reverse:
			err = tx.DescendRange("", m.end, "", m.visit)
		case m.imagesLeft:
			err = tx.AscendRange("", m.start, m.end, m.visit)
		default:
			return m.copyUnchanged(tx)
		}
		for m.imagesLeft && !chunk.More {
			m.takeImage()
		}
		return err
	})
}

// merger fills a chunk from buntdb's entries, with before-images in their place.
type merger struct {
	start, end string
	reverse    bool
	limit      int
	chunk      *local.Chunk
	chunkBytes int

	images     btree.MapIter[string, []byte]
	imagesLeft bool
}

func (m *merger) inRange(key string) bool { return m.start <= key && key < m.end }

func (m *merger) seek(images btree.MapIter[string, []byte]) {
	m.images = images
	var found bool
	switch {
	case !m.reverse:
		found = m.images.Seek(m.start)
	case m.images.Seek(m.end):
		found = m.images.Prev()
	default:
		found = m.images.Last()
	}
	m.imagesLeft = found && m.inRange(m.images.Key())
}

func (m *merger) takeImage() {
	m.emit(m.images.Key(), m.images.Value())
	found := m.reverse && m.images.Prev() || !m.reverse && m.images.Next()
	m.imagesLeft = found && m.inRange(m.images.Key())
}

// copyUnchanged fills the chunk in ascending order from a range without before-images.
// It compares few keys with the range's end, as each is a cache miss.
func (m *merger) copyUnchanged(tx *buntdb.Tx) error {
	c := m.chunk
	var last string
	err := tx.AscendGreaterOrEqual("", m.start, func(key, value string) bool {
		last = key
		m.emit(key, asBytes(value))
		return !c.More && (len(c.Entries)%entriesPerCheck != 1 || key < m.end)
	})
	if last >= m.end {
		inRange := sort.Search(len(c.Entries), func(i int) bool { return asString(c.Entries[i].Key) >= m.end })
		c.Entries, c.More = c.Entries[:inRange], false
	}
	return err
}

func (m *merger) visit(key, value string) bool {
	if !m.inRange(key) {
		return key == m.end // A descent includes its first bound.
	}
	for m.imagesLeft && !m.chunk.More {
		image := m.images.Key()
		if image == key {
			m.takeImage()
			return !m.chunk.More
		}
		if (image < key) == m.reverse {
			break
		}
		m.takeImage()
	}
	m.emit(key, asBytes(value))
	return !m.chunk.More
}

func (m *merger) emit(key string, value []byte) {
	switch {
	case value == nil:
	case len(m.chunk.Entries) == m.limit || m.chunkBytes >= local.ChunkBytes:
		m.chunk.More = true
	default:
		m.chunk.Entries = append(m.chunk.Entries, kv.Entry{Key: asBytes(key), Value: value})
		m.chunkBytes += len(key) + len(value)
	}
}
