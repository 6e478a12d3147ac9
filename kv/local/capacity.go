package local

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
)

// Resident is a Backend that keeps its data in memory. The keys and values of its
// chunks are immutable, and so stay valid.
type Resident interface {
	// ResidentBytes is the memory that the data takes.
	ResidentBytes() int64
}

// EntryOverheadBytes is what a Resident spends on an entry beside its key and value.
const EntryOverheadBytes = 80

// tidyingBytes is how much a commit that deletes may add even to a full store.
const tidyingBytes = 64 << 10

// checkCapacity refuses resolved writes that would take the data past its limit.
// Commits that are still in a memtable do not count yet, and the cache's budget
// covers them.
func (s *Store) checkCapacity(w *writeSet) error {
	if s.resident == nil || s.opts.DataBytes == 0 {
		return nil
	}
	growth := w.growth()
	fits := func() bool { return s.resident.ResidentBytes()+growth <= s.opts.DataBytes }
	if growth <= 0 || fits() {
		return nil
	}
	// Deletes that made room may not have reached the backend.
	if err := s.flushAll(); err != nil || fits() {
		return err
	}
	return fmt.Errorf("%w: the memory limit leaves %s for its data; delete some, raise the limit, or use RocksDB",
		kv.ErrFull, humanize.IBytes(uint64(s.opts.DataBytes)))
}

// growth estimates what the writes add to the data. It is 0 if they mainly remove,
// whatever they add to record that.
func (w *writeSet) growth() int64 {
	var bytes, watchedBytes int
	deletes := false
	for _, change := range w.changes {
		watchedBytes += len(change.After) - len(change.Before)
		if change.Before != nil {
			bytes -= len(change.Key) + len(change.Before) + EntryOverheadBytes
		}
	}
	for _, op := range w.ops {
		if op.Kind == commitlog.Put {
			bytes += len(op.Key) + len(op.Value) + EntryOverheadBytes
		} else {
			deletes = true
		}
	}
	if deletes && (watchedBytes < 0 || watchedBytes == 0 && bytes < tidyingBytes) {
		return 0
	}
	return int64(bytes)
}
