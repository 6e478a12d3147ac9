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
	"sync/atomic"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

// Available tells whether this build includes RocksDB.
const Available = true

const dataFolder = "rocksdb"

const (
	minMemtableBytes  = 1 << 20
	maxMemtableBytes  = 64 << 20
	maxUncountedBytes = 256 << 20
	minLogBudget      = 32 << 20
	maxLevel0Files    = 96
)

// Open returns the store in opts.Dir, and creates it if there is none.
func Open(opts Options) (*local.Store, error) {
	budget := cmp.Or(opts.CacheBytes, local.DefaultCacheBytes)
	b := newBackend(NativeBytes(budget), opts.DirectIO)
	if err := b.open(opts); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	opts.CacheBytes = budget - NativeBytes(budget)
	return local.Open(b, opts.Options)
}

// newBackend leaves a quarter of budget, up to a limit, for what RocksDB does
// not count: the buffers of compactions and table writers, and its allocator.
func newBackend(budget int64, directIO bool) *backend {
	b := &backend{memtableBytes: min(max(budget/8, minMemtableBytes), maxMemtableBytes)}
	b.configure(max(budget-2*b.memtableBytes-min(budget/4, maxUncountedBytes), minMemtableBytes), directIO)
	return b
}

func (b *backend) open(opts Options) (err error) {
	if b.lock, err = opts.Layout().Claim(storedir.RocksDB); err != nil {
		return err
	}
	path := filepath.Join(opts.Dir, dataFolder)
	if err := storedir.Create(path); err != nil {
		return err
	}
	if opts.ColdDir != "" {
		if err := b.configureTiers(path, opts); err != nil {
			return err
		}
	}
	if b.db, err = grocksdb.OpenDb(b.options, path); err != nil {
		return classify(err)
	}
	b.family = b.db.GetDefaultColumnFamily()
	if b.tiers != nil {
		b.startDemoting()
	}
	return nil
}

type backend struct {
	lock          io.Closer
	memtableBytes int64
	blockCache    *grocksdb.Cache
	options       *grocksdb.Options
	writeOptions  *grocksdb.WriteOptions
	db            *grocksdb.DB
	family        *grocksdb.ColumnFamilyHandle
	tiers         *tiers // Nil without a cold tier.
	// readsWait is set while batched reads take the time of a disk.
	readsWait atomic.Bool
	// encoded is Apply's buffer.
	encoded []byte
}

func (b *backend) configure(blockCacheBytes int64, directIO bool) {
	b.blockCache = grocksdb.NewHyperClockCache(int(blockCacheBytes), 0)

	// Indexes and filters are partitioned and live in the block cache, so memory
	// does not grow with the data.
	table := grocksdb.NewDefaultBlockBasedTableOptions()
	defer table.Destroy()
	table.SetBlockCache(b.blockCache)
	table.SetBlockSize(4 << 10)
	table.SetIndexBlockRestartInterval(16) // Its entries then hold only what differs from the one before.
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
	o.SetBottommostCompressionOptions(grocksdb.CompressionOptions{WindowBits: -14, Level: 1}, true)
	o.SetMaxBackgroundJobs(max(2, runtime.GOMAXPROCS(0)/2))
	// An ingested commit may put dozens of disjoint files on level 0. They should
	// not stop writers, and their compaction has a buffer for each.
	o.SetLevel0SlowdownWritesTrigger(maxLevel0Files)
	o.SetLevel0StopWritesTrigger(maxLevel0Files)
	o.CompactionReadaheadSize(256 << 10)
	o.SetBytesPerSync(1 << 20) // A long writeback would stall the log's syncs.
	o.SetUseDirectReads(directIO)
	o.SetUseDirectIOForFlushAndCompaction(directIO)
	o.SetKeepLogFileNum(4)
	o.SetMaxLogFileSize(8 << 20)
	b.options = o

	b.writeOptions = grocksdb.NewDefaultWriteOptions()
	b.writeOptions.DisableWAL(true)
	b.writeOptions.SetNoSlowdown(true)
}

func (b *backend) LogBudget() int64 { return max(2*b.memtableBytes, minLogBudget) }

func (b *backend) Close() error {
	if b.db != nil {
		b.stopDemoting()
		b.family.Destroy()
		b.db.Close()
	}
	b.writeOptions.Destroy()
	b.options.Destroy()
	b.blockCache.Destroy()
	if b.lock == nil {
		return nil
	}
	return errors.Join(b.closeColdCache(), b.lock.Close())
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
