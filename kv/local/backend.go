package local

import "github.com/varodb/varo/kv"

// Backend is an ordered byte map that takes large batches and serves snapshots.
// It needs no transactions and no log of its own.
type Backend interface {
	// Apply writes a batch, atomically for snapshots and for crashes. It keeps
	// no reference to the batch. Calls do not overlap.
	Apply(Batch) error

	// Snapshot captures the batches applied so far. It never overlaps Apply.
	Snapshot() Snapshot

	// Checkpoint makes at least what the snapshot holds survive a crash. It may
	// overlap Apply.
	Checkpoint(Snapshot) error

	// LogBudget is how many bytes of log make a checkpoint worth its cost.
	LogBudget() int64

	// Close follows the release of every snapshot.
	Close() error
}

// Ingester is a Backend that also takes writes as files. Transactions on it may
// be larger than memory.
type Ingester interface {
	// CreateTable starts a file of writes.
	CreateTable(path string) (TableWriter, error)

	// Ingest applies finished tables in order, atomically for snapshots and
	// durably, and then removes the paths. It never overlaps Apply or Snapshot,
	// and may be repeated after an error.
	Ingest(paths []string) error
}

// TableWriter writes a table of either ranges or keys, which ascend.
type TableWriter interface {
	Clear(Span) error
	// Set deletes key if value is nil.
	Set(key, value []byte) error
	// Finish completes the file and syncs it.
	Finish() error
	Close()
}

// Batch is the net effect of some commits. Cleared applies first.
type Batch struct {
	Cleared []Span     // Ascending and disjoint.
	Entries []kv.Entry // Ascending. A nil value deletes.
}

// Snapshot is a fixed state of a backend. It is safe for concurrent use.
type Snapshot interface {
	// Get and GetMany return values that are immutable, and nil if absent.
	Get(key []byte) ([]byte, error)
	GetMany(keys, values [][]byte) error

	// Scan fills chunk with the first entries of r: at most r.Expect, and no
	// more once they reach ChunkBytes.
	Scan(r kv.Range, chunk *Chunk) error

	Release()
}

// ChunkBytes is the size of keys and values at which a Chunk is full.
const ChunkBytes = 128 << 10

// Chunk receives part of a scan. Its entries are valid until it is used again.
type Chunk struct {
	Entries []kv.Entry // In scan order.
	More    bool       // The range may hold more. Entries is then not empty.
	Buffer  []byte     // For the backend to keep the entries in, if it must.
}
