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

	"github.com/varodb/varo/kv/storedir"
)

const (
	coldPathID = 1
	// Each level from the second on is this many times the one above.
	levelRatio    = 10
	maxHotLevel   = 4
	maxTableBytes = 64 << 20
	demoteRetry   = time.Second
)

// tiers is the state of a store whose lower levels are on another volume.
type tiers struct {
	coldDir      string
	lastHotLevel int
	wanted       chan struct{}
	stop, done   chan struct{}
}

func (b *backend) isCold(dir string) bool { return b.tiers != nil && dir == b.tiers.coldDir }

// configureTiers sizes the levels so that a whole number of them fills the hot
// tier. RocksDB puts a level there only if all of it fits, and reckons level 0
// as large as level 1.
func (b *backend) configureTiers(hotDir string, opts Options) error {
	t := &tiers{coldDir: filepath.Join(opts.ColdDir, storedir.ColdFolder), lastHotLevel: 1}
	if err := storedir.Create(t.coldDir); err != nil {
		return err
	}
	b.tiers, b.memtableBytes = t, min(b.memtableBytes, opts.HotBytes/8)
	shares := int64(2)
	for next := int64(levelRatio); t.lastHotLevel < maxHotLevel && opts.HotBytes/(shares+next) >= 4*b.memtableBytes; next *= levelRatio {
		shares, t.lastHotLevel = shares+next, t.lastHotLevel+1
	}
	paths := grocksdb.NewDBPathsFromData([]string{hotDir, t.coldDir}, []uint64{uint64(opts.HotBytes), math.MaxInt64})
	defer grocksdb.DestroyDBPaths(paths)
	b.options.SetDBPaths(paths)
	b.options.SetLevelCompactionDynamicLevelBytes(false)
	b.options.SetWriteBufferSize(uint64(b.memtableBytes))
	b.options.SetMaxBytesForLevelBase(uint64(opts.HotBytes / shares))
	b.options.SetMaxBytesForLevelMultiplier(levelRatio)
	b.options.SetTargetFileSizeBase(uint64(min(opts.HotBytes/shares/2, maxTableBytes)))
	// A compacted file's blocks leave the cache at once, to make room for cold ones.
	C.rocksdb_options_set_uncache_aggressiveness((*C.rocksdb_options_t)(handle(b.options)), 300)
	return nil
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
