package spill

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"sort"
	"sync/atomic"

	"github.com/varodb/varo/kv"
)

const (
	blockBytes       = 8 << 10
	blocksPerSection = 128
	keysPerSection   = 2048
	writeBufferBytes = 64 << 10
)

var runIDs atomic.Uint64

// run is a file of entries, by key and then newest first. It is cut into
// sections, each of data blocks and an index block. The index has the last key
// and place of each data block, and then the section's filter.
type run struct {
	id       uint64
	file     *os.File
	first    []byte
	sections []section
	// Its live entries have clocks from floor to ceiling.
	floor, ceiling uint64
	merges         int
	entries, bytes int64
}

type section struct {
	last  []byte
	index place
}

type place struct{ offset, size int64 }

// runWriter takes entries in a run's order, and drops the versions that no one
// can read any more.
type runWriter struct {
	run      *run
	out      *bufio.Writer
	distinct func(older, newer uint64) bool

	pending     Entry // Waits for the older versions that it absorbs.
	data, index block
	last        []byte
	hashes      []uint64
}

// writeRun makes a run of what fill adds. Its file has no name, so a crash
// leaves nothing behind.
func writeRun(dir string, distinct func(older, newer uint64) bool, fill func(add func(Entry)) error) (*run, error) {
	file, err := os.CreateTemp(dir, "*.run")
	if err != nil {
		return nil, err
	}
	r := &run{id: runIDs.Add(1), file: file, floor: Latest}
	w := runWriter{run: r, out: bufio.NewWriterSize(file, writeBufferBytes), distinct: distinct}
	if err = os.Remove(file.Name()); err == nil {
		err = errors.Join(fill(w.add), w.finish())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return r, nil
}

func (w *runWriter) add(e Entry) {
	w.run.floor, w.run.ceiling = min(w.run.floor, e.Clock), max(w.run.ceiling, e.Clock)
	if bytes.Equal(e.Key, w.pending.Key) && !w.distinct(e.Clock, w.pending.Clock) {
		w.pending.Watched = w.pending.Watched || e.Watched
		return
	}
	w.writePending()
	w.pending = e
}

func (w *runWriter) writePending() {
	if w.pending.Key == nil {
		return
	}
	if w.run.entries++; w.run.first == nil {
		w.run.first = bytes.Clone(w.pending.Key)
	}
	w.data.add(w.pending)
	w.last, w.hashes = w.pending.Key, append(w.hashes, hashKey(w.pending.Key))
	if len(w.data.data) < blockBytes {
		return
	}
	if w.endBlock(); w.index.len() >= blocksPerSection || len(w.hashes) >= keysPerSection {
		w.endSection()
	}
}

func (w *runWriter) write(b *block) place {
	raw := b.finish()
	at := place{w.run.bytes, int64(len(raw))}
	w.run.bytes += at.size
	_, _ = w.out.Write(raw) // The error stays for Flush.
	return at
}

func (w *runWriter) endBlock() {
	at := w.write(&w.data)
	w.index.add(Entry{Key: w.last, Clock: uint64(at.offset), Value: byteOrder.AppendUint64(nil, uint64(at.size))})
}

func (w *runWriter) endSection() {
	w.index.add(Entry{Value: newFilter(w.hashes)})
	w.run.sections = append(w.run.sections, section{bytes.Clone(w.last), w.write(&w.index)})
	w.hashes = w.hashes[:0]
}

func (w *runWriter) finish() error {
	if w.writePending(); w.data.len() > 0 {
		w.endBlock()
	}
	if w.index.len() > 0 {
		w.endSection()
	}
	return w.out.Flush()
}

// read goes through the cache, unless that is nil.
func (r *run) read(at place, cache *Cache) (block, error) {
	id := blockID{r.id, at.offset}
	if cache != nil {
		if b, ok := cache.get(id); ok {
			return b, nil
		}
	}
	raw := make([]byte, at.size)
	if _, err := r.file.ReadAt(raw, at.offset); err != nil {
		return block{}, fmt.Errorf("read spilled writes: %w", err)
	}
	b, intact := parseBlock(raw)
	if !intact {
		return block{}, fmt.Errorf("%w: spilled writes fail their checksum", kv.ErrCorrupt)
	}
	if cache != nil {
		cache.add(id, b)
	}
	return b, nil
}

// sectionOf returns the first section that ends at or after key.
func (r *run) sectionOf(key []byte) int {
	return sort.Search(len(r.sections), func(i int) bool { return bytes.Compare(r.sections[i].last, key) >= 0 })
}

// mayHold consults the filter. It leaves an error for the read that follows.
func (r *run) mayHold(key []byte, hash uint64, cache *Cache) bool {
	at := r.sectionOf(key)
	if at == len(r.sections) || bytes.Compare(key, r.first) < 0 {
		return false
	}
	index, err := r.read(r.sections[at].index, cache)
	return err != nil || filter(index.entry(index.len()-1).Value).mayHold(hash)
}

// cursor stands on one entry of a run. Its methods report false at the end of
// the run, and after an error.
type cursor struct {
	run       *run
	cache     *Cache
	direction int // 1 or -1.
	entry     Entry
	err       error

	section, slot, at int
	index, data       block
}

func (c *cursor) slots() int { return c.index.len() - 1 }

func (c *cursor) loadIndex() bool {
	if c.section < 0 || c.section == len(c.run.sections) {
		return false
	}
	c.index, c.err = c.run.read(c.run.sections[c.section].index, c.cache)
	return c.err == nil
}

func (c *cursor) loadData() bool {
	e := c.index.entry(c.slot)
	c.data, c.err = c.run.read(place{int64(e.Clock), int64(byteOrder.Uint64(e.Value))}, c.cache)
	return c.err == nil
}

// seek goes to the first entry at or after key, or in reverse the last before.
func (c *cursor) seek(key []byte) bool {
	if c.section = c.run.sectionOf(key); c.direction < 0 {
		c.section = min(c.section, len(c.run.sections)-1)
	}
	if !c.loadIndex() {
		return false
	}
	if c.slot = c.index.search(key, c.slots()-1); !c.loadData() {
		return false
	}
	if c.at = c.data.search(key, c.data.len()); c.direction > 0 {
		c.at--
	}
	return c.next()
}

func (c *cursor) next() bool {
	if c.at += c.direction; c.at < 0 || c.at == c.data.len() {
		if c.slot += c.direction; c.slot < 0 || c.slot == c.slots() {
			if c.section += c.direction; !c.loadIndex() {
				return false
			}
			c.slot = c.edge(c.slots())
		}
		if !c.loadData() {
			return false
		}
		c.at = c.edge(c.data.len())
	}
	c.entry = c.data.entry(c.at)
	return true
}

// edge is where the cursor enters a list of n items.
func (c *cursor) edge(n int) int {
	if c.direction < 0 {
		return n - 1
	}
	return 0
}
