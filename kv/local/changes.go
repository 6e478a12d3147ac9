package local

import (
	"bytes"
	"sync/atomic"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/spill"
)

// A part of a large commit's changes ends at this count or this size.
const (
	partChanges = 512
	partBytes   = 1 << 20
	// imagesPerRead is small, since a before-image may be of any size.
	imagesPerRead = 16
)

// spilledChanges is an ingested commit's changes, which stay on disk until each
// watcher has them. Before-images come from the backend as it was.
type spilledChanges struct {
	before  *view
	writes  *spilled
	ranges  *memtable
	holders atomic.Int64
}

// newSpilledChanges takes the spilled writes away from w.
func newSpilledChanges(before *view, w *writeSet) *spilledChanges {
	c := &spilledChanges{before: before, writes: w.spilled, ranges: new(memtable)}
	for _, entry := range w.log {
		c.ranges.clear(Span{entry.key, entry.value}, entry.clock)
	}
	w.spilled = nil
	c.holders.Store(1)
	before.hold(1, 0)
	return c
}

func (c *spilledChanges) release() {
	if c.holders.Add(-1) == 0 {
		c.writes.Close()
		c.before.hold(-1, 0)
	}
}

// each passes visit the changes in one part or more.
func (c *spilledChanges) each(visit func(part []kv.Change) error) error {
	var part []kv.Change
	var keys [][]byte // Of the last changes, which lack their before-images.
	size := 0
	readImages := func() error {
		images, err := c.before.readBase(keys)
		for i, image := range images {
			part[len(part)-len(keys)+i].Before, size = image, size+len(image)
		}
		keys = keys[:0]
		return err
	}
	err := c.writes.netWrites(c.ranges, func(e spill.Entry) error {
		if !e.Watched {
			return nil
		}
		// Copies, so that a kept change does not keep its block.
		change := kv.Change{Key: bytes.Clone(e.Key), After: bytes.Clone(e.Value)}
		part, keys, size = append(part, change), append(keys, change.Key), size+len(e.Value)
		if len(keys) < imagesPerRead && size < partBytes {
			return nil
		}
		if err := readImages(); err != nil || len(part) < partChanges && size < partBytes {
			return err
		}
		full := part
		part, size = nil, 0
		return visit(full)
	})
	if err == nil {
		err = readImages()
	}
	if err != nil {
		return err
	}
	return visit(part)
}
