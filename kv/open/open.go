// Package open turns a store's URL into a running store.
package open

import (
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/memory"
)

// HasRocksDB tells whether this build includes the RocksDB backend.
const HasRocksDB = false

// Options holds what is not part of a store's URL.
type Options struct {
	// CacheBytes bounds the store's caches and write buffers. 0 picks a default.
	CacheBytes int64
}

// Store opens the store that url names.
func Store(url string, _ Options) (kv.Store, error) {
	if url == "memory" || url == "mem://" {
		return memory.New(), nil
	}
	return nil, fmt.Errorf("store %q is not supported", url)
}

// DefaultURL names the durable store in dir.
func DefaultURL(dir string) (string, error) { return "mem://" + dir, nil }
