// Package coldcache keeps parts of immutable files from a slow volume on the
// local disk: the tail of each file, and the pages that are read most.
//
// A read gives the bytes and the errors of the slow file, and costs at most one
// read of it. The cache's own file is only ever trusted page by page, against
// checksums in memory. It starts empty, and knows a file by its handle and not
// by its name, so no crash, restore or reused name can make it stale.
package coldcache

import (
	"errors"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"sync/atomic"
	"unsafe"
)

// PageBytes is the unit that is cached. It suits direct I/O on common disks.
const PageBytes = 4 << 10

// IndexBytesPerPage is about the most memory that a page of capacity takes: its
// slot, its entry in a map and its frequency counters.
const IndexBytesPerPage = 64

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Options describes a cache.
type Options struct {
	// Path is the cache's file. What it holds is discarded.
	Path string
	// Bytes bounds that file.
	Bytes int64
	// DirectIO keeps that file out of the operating system's page cache.
	DirectIO bool
	// Stats, if set, is where the cache counts.
	Stats *Stats
}

// Cache is safe for concurrent use.
type Cache struct {
	path   string
	disk   *os.File // Nil if it could not be created.
	index  *index
	stats  *Stats
	opened atomic.Uint32 // Numbers the files.
}

// New returns an empty cache. If its file cannot be created or written, as on
// a full disk, reads go to the slow volume and Stats.Faults rises.
func New(opts Options) *Cache {
	c := &Cache{path: opts.Path, stats: opts.Stats}
	if c.stats == nil {
		c.stats = new(Stats)
	}
	c.index = newIndex(int(min(opts.Bytes/PageBytes, math.MaxInt32/countersPerSlot)), &c.stats.Pages)
	flags := os.O_RDWR | os.O_CREATE | os.O_TRUNC
	if opts.DirectIO {
		flags |= directFlag
	}
	c.disk, _ = os.OpenFile(opts.Path, flags, 0o600) // A nil file fails each use.
	return c
}

// Close removes the cache's file. It follows the closing of every File.
func (c *Cache) Close() error {
	if c.disk == nil {
		return nil
	}
	err := os.Remove(c.path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return errors.Join(err, c.disk.Close())
}

// load fills pages from the slots at places, and tells whether all are intact.
func (c *Cache) load(pages []byte, places []place) bool {
	if transfer(c.disk.ReadAt, pages, places) != nil {
		return false
	}
	for i, at := range places {
		if checksum(pages, i) != at.checksum {
			return false
		}
	}
	return true
}

// store writes the pages that have a slot, and notes their checksums in places.
func (c *Cache) store(pages []byte, places []place) bool {
	for i := range places {
		if places[i].slot != noSlot {
			places[i].checksum = checksum(pages, i)
		}
	}
	return transfer(c.disk.WriteAt, pages, places) == nil
}

func checksum(pages []byte, i int) uint32 {
	return crc32.Checksum(pages[i*PageBytes:][:PageBytes], castagnoli)
}

// transfer moves each run of neighbouring slots in one call.
func transfer(move func([]byte, int64) (int, error), pages []byte, places []place) error {
	for from, to := 0, 1; from < len(places); from, to = to, to+1 {
		if places[from].slot == noSlot {
			continue
		}
		for to < len(places) && places[to].slot == places[to-1].slot+1 {
			to++
		}
		if _, err := move(pages[from*PageBytes:to*PageBytes], int64(places[from].slot)*PageBytes); err != nil {
			return err
		}
	}
	return nil
}

// alignedPages returns memory that direct I/O accepts.
func alignedPages(count int) []byte {
	memory := make([]byte, (count+1)*PageBytes)
	skip := -uintptr(unsafe.Pointer(&memory[0])) % PageBytes
	return memory[skip:][:count*PageBytes]
}
