package plan

import (
	"slices"
	"sync"

	"github.com/varodb/varo/kv"
)

// batchRows is the most records that are fetched at once.
const batchRows = 256

// fetcher turns record keys into batches of records for a visitor.
type fetcher struct {
	tx     kv.Txn
	prefix []byte // Of the table's records.
	visit  func(records [][]byte) (bool, error)
	// size begins at what the caller wants, and doubles with each batch.
	size    int
	stopped bool

	buffer        []byte // Holds the bytes of keys.
	keys, records [][]byte
}

var fetchers = sync.Pool{New: func() any { return new(fetcher) }}

func newFetcher(tx kv.Txn, prefix []byte, want int, visit func([][]byte) (bool, error)) *fetcher {
	f := fetchers.Get().(*fetcher)
	f.tx, f.prefix, f.visit, f.size = tx, prefix, visit, batchRows
	if want > 0 {
		f.size = min(want, batchRows)
	}
	return f
}

func (f *fetcher) release() {
	*f = fetcher{buffer: f.buffer[:0], keys: f.keys[:0], records: f.records[:0]}
	fetchers.Put(f)
}

// add queues a record, and reports whether the visitor wants more.
func (f *fetcher) add(recordKey []byte) (more bool, err error) {
	start := len(f.buffer)
	f.buffer = append(append(f.buffer, f.prefix...), recordKey...)
	f.keys = append(f.keys, f.buffer[start:])
	if len(f.keys) < f.size {
		return true, nil
	}
	return f.flush()
}

func (f *fetcher) flush() (more bool, err error) {
	if len(f.keys) == 0 {
		return !f.stopped, nil
	}
	f.records = slices.Grow(f.records[:0], len(f.keys))[:len(f.keys)]
	if err := f.tx.GetMany(f.keys, f.records); err != nil {
		return false, err
	}
	f.buffer, f.keys, f.size = f.buffer[:0], f.keys[:0], min(2*f.size, batchRows)
	// A listed record may never have existed, and the visitor may delete others.
	return f.deliver(slices.DeleteFunc(f.records, func(record []byte) bool { return record == nil }))
}

func (f *fetcher) deliver(records [][]byte) (more bool, err error) {
	if len(records) == 0 {
		return true, nil
	}
	more, err = f.visit(records)
	f.stopped = !more
	clear(records) // An idle fetcher must not keep them alive.
	return more, err
}

// stream visits the records of s in the order of its keys.
func (f *fetcher) stream(s *span, reverse bool) error {
	keys := kv.Range{Start: s.start, End: s.end, Reverse: reverse}
	if f.size < batchRows {
		keys.Expect = f.size
	}
	if s.index == nil {
		return f.tx.Scan(keys, f.deliverEntries)
	}
	return f.tx.Scan(keys, func(batch []kv.Entry) (bool, error) {
		for _, e := range batch {
			if more, err := f.add(e.Key[s.recordKeyOffset(e):]); !more || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// deliverEntries visits records that a scan of the table has already read.
func (f *fetcher) deliverEntries(batch []kv.Entry) (bool, error) {
	f.records = f.records[:0]
	for _, e := range batch {
		f.records = append(f.records, e.Value)
	}
	return f.deliver(f.records)
}
