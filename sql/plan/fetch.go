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

	queued  kv.Lookups
	records [][]byte // Scratch for deliverEntries.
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
	f.queued.Reset()
	*f = fetcher{queued: f.queued, records: f.records[:0]}
	fetchers.Put(f)
}

// add queues a record, and reports whether the visitor wants more.
func (f *fetcher) add(recordKey []byte) (more bool, err error) {
	f.queued.Add(func(dst []byte) []byte { return append(append(dst, f.prefix...), recordKey...) })
	if f.queued.Len() < f.size {
		return true, nil
	}
	return f.flush()
}

func (f *fetcher) flush() (more bool, err error) {
	if f.queued.Len() == 0 {
		return !f.stopped, nil
	}
	records, err := f.queued.Read(f.tx)
	if err != nil {
		return false, err
	}
	f.size = min(2*f.size, batchRows)
	// A listed record may never have existed, and the visitor may delete others.
	return f.deliver(slices.DeleteFunc(records, func(record []byte) bool { return record == nil }))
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
