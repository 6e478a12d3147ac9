// Package memory is the store that keeps all its data in memory, in buntdb.
// Given a directory it also keeps a commit log and a checkpoint there, and is
// then as durable as any store.
package memory

import (
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"unsafe"

	"github.com/tidwall/buntdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

const (
	// writesPerLock bounds how long a batch keeps readers out of buntdb.
	writesPerLock = 256
	minLogBudget  = 64 << 20
)

// Open returns the store in opts.Dir, or an empty one if there is no Dir.
func Open(opts local.Options) (*local.Store, error) {
	db, err := buntdb.Open(":memory:")
	if err != nil {
		return nil, err
	}
	b := &backend{db: db, dir: opts.Dir}
	if b.dir != "" {
		if b.lock, err = storedir.Claim(b.dir, storedir.Memory); err == nil {
			err = b.loadCheckpoint()
		}
		if err != nil {
			return nil, errors.Join(err, b.Close())
		}
	}
	return local.Open(b, opts)
}

// backend holds the latest state in buntdb, which has no snapshots. Each open
// snapshot instead collects the before-images of the writes since.
type backend struct {
	db        *buntdb.DB
	dir       string
	lock      io.Closer
	dataBytes atomic.Int64
	entries   atomic.Int64
	// snapshots belongs to Apply and Snapshot, which never overlap.
	snapshots []*snapshot
}

func (b *backend) Snapshot() local.Snapshot {
	s := &snapshot{db: b.db}
	b.snapshots = append(b.snapshots, s)
	return s
}

func (b *backend) Apply(batch local.Batch) error {
	b.snapshots = slices.DeleteFunc(b.snapshots, func(s *snapshot) bool { return s.released.Load() })
	for _, span := range batch.Cleared {
		if err := b.clear(span); err != nil {
			return err
		}
	}
	return b.write(batch.Entries)
}

func (b *backend) clear(span local.Span) error {
	for {
		var doomed []kv.Entry
		err := b.db.View(func(tx *buntdb.Tx) error {
			return tx.AscendRange("", asString(span.Start), asString(span.End), func(key, _ string) bool {
				doomed = append(doomed, kv.Entry{Key: asBytes(key)})
				return len(doomed) < writesPerLock
			})
		})
		if err != nil || len(doomed) == 0 {
			return err
		}
		if err := b.write(doomed); err != nil {
			return err
		}
	}
}

func (b *backend) write(entries []kv.Entry) error {
	for part := range slices.Chunk(entries, writesPerLock) {
		err := b.db.Update(func(tx *buntdb.Tx) error {
			for _, entry := range part {
				if err := b.set(tx, entry); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *backend) set(tx *buntdb.Tx, entry kv.Entry) (err error) {
	// An exact copy keeps the batch's larger blocks from staying alive.
	pair := asString(entry.Key) + asString(entry.Value)
	if len(entry.Value) == 0 {
		pair = string(entry.Key)
	}
	key := pair[:len(entry.Key)]
	old, existed, growth := "", true, 0
	if entry.Value != nil {
		old, existed, err = tx.Set(key, pair[len(key):], nil)
		growth = len(pair)
	} else if old, err = tx.Delete(key); errors.Is(err, buntdb.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var before []byte
	if existed {
		before, growth = asBytes(old), growth-len(key)-len(old)
	}
	b.dataBytes.Add(int64(growth))
	if !existed {
		b.entries.Add(1)
	} else if entry.Value == nil {
		b.entries.Add(-1)
	}
	for _, s := range b.snapshots {
		s.remember(key, before)
	}
	return nil
}

// ResidentBytes allows a sixteenth for the rounding of allocations.
func (b *backend) ResidentBytes() int64 {
	return b.dataBytes.Load()*17/16 + b.entries.Load()*local.EntryOverheadBytes
}

// LogBudget grows with the data, so checkpoints at most double what is written.
func (b *backend) LogBudget() int64 { return max(b.dataBytes.Load(), minLogBudget) }

func (b *backend) Close() error {
	err := b.db.Close()
	if b.lock != nil {
		err = errors.Join(err, b.lock.Close())
	}
	return err
}

// asString and asBytes share memory, which is safe as neither side changes it.
func asString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func asBytes(s string) []byte {
	if s == "" {
		return []byte{}
	}
	return unsafe.Slice(unsafe.StringData(s), len(s))
}
