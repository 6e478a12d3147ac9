// Package rocksdb is the store that keeps its data on disk, in RocksDB. It
// needs cgo and the build tag rocksdb.
//
// RocksDB's own log is off. Commits are made durable by the commit log of
// kv/local, and reach RocksDB later in large sorted batches.
package rocksdb

import (
	"github.com/varodb/varo/kv/coldcache"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

// MinHotBytes is the smallest hot tier.
const MinHotBytes = 16 << 20

// NativeBytes is the part of a budget that RocksDB itself takes. It is half of a
// small one. A large one goes mostly to the caches in Go, which are much faster.
func NativeBytes(budget int64) int64 { return min(budget/2, 192<<20+budget/8) }

// Options tunes a RocksDB store. CacheBytes is shared between the caches in Go
// and RocksDB's block cache and memtables.
type Options struct {
	local.Options
	// DirectIO bypasses the operating system's page cache.
	DirectIO bool
	// ColdDir, if set, takes the levels that do not fit in HotBytes.
	ColdDir  string
	HotBytes int64
	// ColdStats, if set, counts the reads of ColdDir.
	ColdStats *coldcache.Stats
}

// Layout returns the store's directories.
func (o Options) Layout() storedir.Layout {
	return storedir.Layout{Dir: o.Dir, Cold: o.ColdDir, Log: o.LogDir}
}
