//go:build rocksdb

package rocksdb

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

// Available tells whether this build includes RocksDB.
const Available = true

const (
	minMemtableBytes = 1 << 20
	maxMemtableBytes = 64 << 20
	minLogBudget     = 32 << 20
)

// Open returns the store in opts.Dir, and creates it if there is none.
func Open(opts Options) (*local.Store, error) {
	lock, err := storedir.Claim(opts.Dir, storedir.RocksDB)
	if err != nil {
		return nil, err
	}
	budget := cmp.Or(opts.CacheBytes, local.DefaultCacheBytes)
	b := &backend{lock: lock, memtableBytes: min(max(budget/16, minMemtableBytes), maxMemtableBytes)}
	b.configure(max(budget/2-2*b.memtableBytes, minMemtableBytes), opts.DirectIO)
	path := filepath.Join(opts.Dir, "rocksdb")
	if err = storedir.Create(path); err == nil {
		b.db, err = grocksdb.OpenDb(b.options, path)
	}
	if err != nil {
		return nil, errors.Join(classify(err), b.Close())
	}
	b.family = b.db.GetDefaultColumnFamily()
	opts.CacheBytes = (budget + 1) / 2
	return local.Open(b, opts.Options)
}

type backend struct {
	lock          io.Closer
	memtableBytes int64
	blockCache    *grocksdb.Cache
	options       *grocksdb.Options
	writeOptions  *grocksdb.WriteOptions
	db            *grocksdb.DB
	family        *grocksdb.ColumnFamilyHandle
}

func (b *backend) configure(blockCacheBytes int64, directIO bool) {
	b.blockCache = grocksdb.NewHyperClockCache(int(blockCacheBytes), 0)

	// Indexes and filters are partitioned and live in the block cache, so memory
	// does not grow with the data.
	table := grocksdb.NewDefaultBlockBasedTableOptions()
	defer table.Destroy()
	table.SetBlockCache(b.blockCache)
	table.SetBlockSize(8 << 10)
	table.SetCacheIndexAndFilterBlocks(true)
	table.SetIndexType(grocksdb.KTwoLevelIndexSearchIndexType)
	table.SetPartitionFilters(true)
	// Every insert first looks for its key, so all levels have filters: Bloom
	// where files are short-lived, and the smaller Ribbon below.
	table.SetFilterPolicy(grocksdb.NewRibbonHybridFilterPolicy(10, 2))

	o := grocksdb.NewDefaultOptions()
	o.SetCreateIfMissing(true)
	o.SetBlockBasedTableFactory(table)
	o.SetWriteBufferSize(uint64(b.memtableBytes))
	o.SetMaxWriteBufferNumber(2)
	o.SetMemTablePrefixBloomSizeRatio(0.02)
	o.SetMemtableWholeKeyFiltering(true)
	o.SetAllowConcurrentMemtableWrites(false)
	o.SetMaxBytesForLevelBase(uint64(8 * b.memtableBytes))
	o.SetCompression(grocksdb.LZ4Compression)
	o.SetBottommostCompression(grocksdb.ZSTDCompression)
	o.SetMaxBackgroundJobs(max(2, runtime.GOMAXPROCS(0)/2))
	// An ingested commit may put dozens of disjoint files on level 0. They should
	// not stop writers, and their compaction has a buffer for each.
	o.SetLevel0SlowdownWritesTrigger(48)
	o.SetLevel0StopWritesTrigger(96)
	o.CompactionReadaheadSize(256 << 10)
	o.SetBytesPerSync(1 << 20) // A long writeback would stall the log's syncs.
	o.SetUseDirectReads(directIO)
	o.SetUseDirectIOForFlushAndCompaction(directIO)
	o.SetKeepLogFileNum(4)
	o.SetMaxLogFileSize(8 << 20)
	b.options = o

	b.writeOptions = grocksdb.NewDefaultWriteOptions()
	b.writeOptions.DisableWAL(true)
}

func (b *backend) Apply(batch local.Batch) error {
	writes := grocksdb.NewWriteBatch()
	defer writes.Destroy()
	for _, span := range batch.Cleared {
		writes.DeleteRange(span.Start, span.End)
	}
	for _, entry := range batch.Entries {
		if entry.Value == nil {
			writes.Delete(entry.Key)
		} else {
			writes.Put(entry.Key, entry.Value)
		}
	}
	return classify(b.db.Write(b.writeOptions, writes))
}

// Checkpoint flushes RocksDB's memtables. A batch is never split between two,
// so a crash keeps whole batches.
func (b *backend) Checkpoint(local.Snapshot) error {
	options := grocksdb.NewDefaultFlushOptions()
	defer options.Destroy()
	options.SetWait(true)
	return classify(b.db.Flush(options))
}

func (b *backend) LogBudget() int64 { return max(2*b.memtableBytes, minLogBudget) }

func (b *backend) Close() error {
	if b.db != nil {
		b.family.Destroy()
		b.db.Close()
	}
	b.writeOptions.Destroy()
	b.options.Destroy()
	b.blockCache.Destroy()
	return b.lock.Close()
}

// classify marks corruption, which RocksDB's C API reports only as text.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case strings.HasPrefix(err.Error(), "Corruption:"):
		return fmt.Errorf("%w: rocksdb: %w", kv.ErrCorrupt, err)
	}
	return fmt.Errorf("rocksdb: %w", err)
}
