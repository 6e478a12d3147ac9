//go:build !rocksdb

package rocksdb

import (
	"errors"

	"github.com/varodb/varo/kv/local"
)

// Available tells whether this build includes RocksDB.
const Available = false

// Open reports that this build has no RocksDB.
func Open(Options) (*local.Store, error) {
	return nil, errors.New("this build has no RocksDB: build with -tags rocksdb, or use mem://DIR")
}
