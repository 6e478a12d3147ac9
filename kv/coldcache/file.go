package coldcache

import (
	"io"
	"slices"
	"sync"
)

// maxCachedRead keeps a huge value from taking the cache, and a buffer its size.
const maxCachedRead = 512 << 10

// File reads one slow file through the cache. It is safe for concurrent use.
//
// If its first read reaches the end of the file, what that covers is the tail,
// which is never evicted. That is how RocksDB opens a table: one read of all
// that follows the data blocks.
type File struct {
	cache *Cache
	slow  io.ReaderAt
	size  int64
	id    fileID

	firstRead sync.Once
	tailStart int64
}

// Open starts to cache a file of the given size, which must never change.
func (c *Cache) Open(slow io.ReaderAt, size int64) *File {
	return &File{cache: c, slow: slow, size: size, id: fileID(c.opened.Add(1)), tailStart: size}
}

// Close frees the file's pages. No read may be under way.
func (f *File) Close() {
	const batch = 1024 // Reads of other files wait for no more than this.
	for number := int64(0); number*PageBytes < f.size; number += batch {
		f.cache.index.remove(page{f.id, uint32(number)}, batch)
	}
}

// ReadAt implements io.ReaderAt.
func (f *File) ReadAt(p []byte, offset int64) (int, error) {
	if !f.inTail(p, offset) && len(p) > maxCachedRead {
		return f.readSlow(p, offset)
	}
	return f.readCached(p, offset)
}

// StreamAt is ReadAt for bytes that will not be read again, such as a
// compaction's. It uses the cache for the tail alone.
func (f *File) StreamAt(p []byte, offset int64) (int, error) {
	if f.inTail(p, offset) {
		return f.readCached(p, offset)
	}
	f.cache.stats.StreamedReads.Add(1)
	return f.slow.ReadAt(p, offset)
}

func (f *File) inTail(p []byte, offset int64) bool {
	f.firstRead.Do(func() {
		if offset+int64(len(p)) >= f.size {
			f.tailStart = offset
		}
	})
	return offset >= f.tailStart
}

func (f *File) readSlow(p []byte, offset int64) (int, error) {
	f.cache.stats.Misses.Add(1)
	return f.slow.ReadAt(p, offset)
}

// scratch is the memory of one read: whole pages, and the place of each.
type scratch struct {
	pages  []byte
	places []place
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (s *scratch) resize(count int) {
	if cap(s.pages) < count*PageBytes {
		s.pages = alignedPages(count)
	}
	s.pages, s.places = s.pages[:count*PageBytes], slices.Grow(s.places[:0], count)[:count]
}

func (f *File) readCached(p []byte, offset int64) (int, error) {
	end := min(offset+int64(len(p)), f.size)
	if offset < 0 || offset >= end {
		return f.readSlow(p, offset)
	}
	first := page{f.id, uint32(offset / PageBytes)}
	mem := scratches.Get().(*scratch)
	defer scratches.Put(mem)
	mem.resize(int((end-1)/PageBytes - offset/PageBytes + 1))
	if !f.hit(first, mem) && !f.fetch(first, mem, offset >= f.tailStart) {
		// The failure may lie outside p, so the caller's own read decides.
		return f.readSlow(p, offset)
	}
	n := copy(p[:end-offset], mem.pages[offset%PageBytes:])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// hit serves all of the pages or none, since one slow read costs the same for all.
func (f *File) hit(first page, mem *scratch) bool {
	c := f.cache
	if !c.index.pin(first, mem.places) {
		return false
	}
	intact := c.load(mem.pages, mem.places)
	if intact {
		c.stats.Hits.Add(1)
	} else {
		c.stats.Faults.Add(1)
		c.index.discard(mem.places)
	}
	c.index.unpin(mem.places)
	return intact
}

// fetch reads the pages from the slow file, and stores those worth a slot.
func (f *File) fetch(first page, mem *scratch, isTail bool) bool {
	c, start := f.cache, int64(first.number)*PageBytes
	if n, _ := f.readSlow(mem.pages, start); int64(n) < min(int64(len(mem.pages)), f.size-start) {
		return false
	}
	c.index.reserve(first, mem.places, isTail)
	if c.store(mem.pages, mem.places) {
		c.index.publish(first, mem.places, isTail)
	} else {
		c.stats.Faults.Add(1)
	}
	c.index.unpin(mem.places)
	return true
}
