//go:build rocksdb

package rocksdb

/*
#include <stdlib.h>

#include "read.h"
*/
import "C"

import (
	"errors"
	"math"
	"path/filepath"
	"time"
	"unsafe"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv/coldcache"
	"github.com/varodb/varo/kv/storedir"
)

const (
	coldPathID = 1
	// Each level from the second on is this many times the one above.
	levelRatio    = 10
	maxHotLevel   = 4
	minTableBytes = 4 << 20
	maxTableBytes = 64 << 20
	demoteRetry   = time.Second
	// Level 0 is compacted when it has this many files, each a memtable.
	level0Files = 4
	cacheName   = "cold.cache"
	// The cache gets one part in cacheShare. It holds a hot record with all its
	// neighbours in the block, where a level holds it alone.
	cacheShare = 4
	// A cold read costs its latency whatever its size, so a scan that leaves its
	// first block takes a large step.
	coldReadahead = "block_based_table_factory={num_file_reads_for_auto_readahead=1;initial_auto_readahead_size=32768}"
)

// tiers is the state of a store whose lower levels are on another volume.
type tiers struct {
	coldDir      string
	lastHotLevel int
	env          coldEnv
	wanted       chan struct{}
	stop, done   chan struct{}
}

func (b *backend) isCold(dir string) bool { return b.tiers != nil && dir == b.tiers.coldDir }

// configureTiers splits the hot tier between the upper levels, which hold what
// was written lately, and a cache of the cold files, which holds what is read most.
func (b *backend) configureTiers(hotDir string, opts Options) error {
	coldDir := filepath.Join(opts.ColdDir, storedir.ColdFolder)
	if err := storedir.Create(coldDir); err != nil {
		return err
	}
	tuned, err := grocksdb.GetOptionsFromString(b.options, coldReadahead)
	if err != nil {
		return classify(err)
	}
	b.options.Destroy()
	b.options = tuned
	// The cache's index is paid for by the block cache, and may take a third of it.
	blockCacheBytes := b.blockCache.GetCapacity()
	pages := min(opts.HotBytes/cacheShare/coldcache.PageBytes, int64(blockCacheBytes/3/coldcache.IndexBytesPerPage))
	b.blockCache.SetCapacity(blockCacheBytes - uint64(pages)*coldcache.IndexBytesPerPage)
	cache := coldcache.New(coldcache.Options{
		Path: filepath.Join(opts.Dir, cacheName), Bytes: pages * coldcache.PageBytes, DirectIO: opts.DirectIO, Stats: opts.ColdStats,
	})
	b.tiers = &tiers{coldDir: coldDir, env: installColdEnv(b.options, coldDir, cache)}
	b.sizeHotLevels(hotDir, opts.HotBytes-pages*coldcache.PageBytes)
	// A compacted file's blocks leave the cache at once, to make room for cold ones.
	C.rocksdb_options_set_uncache_aggressiveness((*C.rocksdb_options_t)(handle(b.options)), 300)
	return nil
}

// sizeHotLevels makes a whole number of levels fill hotBytes.
func (b *backend) sizeHotLevels(hotDir string, hotBytes int64) {
	t := b.tiers
	b.memtableBytes, t.lastHotLevel = min(b.memtableBytes, hotBytes/4/level0Files), 1
	level0Bytes, shares := level0Files*b.memtableBytes, int64(1)
	for next := int64(levelRatio); t.lastHotLevel < maxHotLevel && (hotBytes-level0Bytes)/(shares+next) >= level0Bytes; next *= levelRatio {
		shares, t.lastHotLevel = shares+next, t.lastHotLevel+1
	}
	level1Bytes := (hotBytes - level0Bytes) / shares
	// RocksDB puts a level on a path only if all of it fits, and reckons level 0
	// as large as level 1.
	paths := grocksdb.NewDBPathsFromData([]string{hotDir, t.coldDir}, []uint64{uint64(shares+2) * uint64(level1Bytes), math.MaxInt64})
	defer grocksdb.DestroyDBPaths(paths)
	b.options.SetDBPaths(paths)
	b.options.SetLevelCompactionDynamicLevelBytes(false)
	b.options.SetWriteBufferSize(uint64(b.memtableBytes))
	b.options.SetLevel0FileNumCompactionTrigger(level0Files)
	b.options.SetMaxBytesForLevelBase(uint64(level1Bytes))
	b.options.SetMaxBytesForLevelMultiplier(levelRatio)
	b.options.SetTargetFileSizeBase(uint64(min(max(level1Bytes/4, minTableBytes), maxTableBytes)))
}

func (b *backend) closeColdCache() error {
	if b.tiers == nil {
		return nil
	}
	return b.tiers.env.close()
}

// startDemoting moves files off the hot tier in the background. RocksDB puts an
// ingested file there whatever its level, and may never compact it.
func (b *backend) startDemoting() {
	t := b.tiers
	t.wanted, t.stop, t.done = make(chan struct{}, 1), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(t.done)
		for {
			var retry <-chan time.Time
			if b.demote() != nil { // As when a compaction is using the file.
				retry = time.After(demoteRetry)
			}
			select {
			case <-t.wanted:
			case <-retry:
			case <-t.stop:
				return
			}
		}
	}()
}

func (b *backend) demoteSoon() {
	if b.tiers != nil {
		select {
		case b.tiers.wanted <- struct{}{}:
		default:
		}
	}
}

func (b *backend) stopDemoting() {
	if b.tiers != nil {
		b.db.DisableManualCompaction()
		close(b.tiers.stop)
		<-b.tiers.done
	}
}

func (b *backend) demote() (err error) {
	live := b.db.LiveFiles()
	defer live.Destroy()
	for i := range live.Count() {
		if live.Level(i) > b.tiers.lastHotLevel && !b.isCold(live.Directory(i)) {
			err = errors.Join(err, b.rewriteCold(live.Name(i), live.Level(i)))
		}
	}
	return err
}

func (b *backend) rewriteCold(name string, level int) error {
	options := C.rocksdb_compaction_options_create()
	defer C.rocksdb_compaction_options_destroy(options)
	C.rocksdb_compaction_options_set_output_file_size_limit(options, maxTableBytes)
	input := C.CString(name)
	defer C.free(unsafe.Pointer(input))
	var message *C.char
	C.rocksdb_compact_files((*C.rocksdb_t)(handle(b.db)), options, &input, 1, C.int(level), coldPathID, nil, nil, nil, &message)
	return takeError(message)
}
