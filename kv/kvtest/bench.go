package kvtest

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/varodb/varo/kv"
)

// The benchmarks' keys are shaped like the engine's: a table, then an id.
const (
	recordPrefix = "\x02\x01\x01\x07r"
	indexPrefix  = "\x02\x01\x01\x07i\x01"
	rooms        = 10_000
)

var catalogKeys = [][]byte{[]byte("\x01root-version"), []byte("\x01db-version")}

func appendID(dst []byte, prefix string, id int) []byte {
	return binary.BigEndian.AppendUint64(append(dst, prefix...), uint64(id))
}

func appendIndexKey(dst []byte, id, kind int) []byte {
	return appendID(append(append(dst, indexPrefix...), byte(kind%4)), "", id)
}

// Benchmark measures the shapes of work that the engine asks of a store.
func Benchmark(b *testing.B, opener Opener) {
	s := suite{opener}
	b.Run("Create/1", func(b *testing.B) { s.benchWrites(b, 1, writeRoom(func(n int) int { return rooms + n })) })
	b.Run("Create/100", func(b *testing.B) { s.benchWrites(b, 100, writeRoom(func(n int) int { return rooms + n })) })
	b.Run("Update/100", func(b *testing.B) { s.benchWrites(b, 100, writeRoom(func(int) int { return rand.IntN(rooms) })) })
	b.Run("HotKey/32", func(b *testing.B) {
		s.benchWrites(b, 32, func(txn kv.Txn, _ int, key []byte) error { return add(txn, append(key, "hot"...), 1) })
	})
	b.Run("Snapshot", s.benchSnapshot)
	b.Run("Get", s.benchGet)
	b.Run("IndexFetch", s.benchIndexFetch)
	b.Run("Scan", s.benchScan)
	b.Run("LargeTransaction", s.benchLargeTransaction)
	b.Run("DrainInTransaction", s.benchDrain)
}

func (s suite) loaded(b *testing.B, rows, rowBytes int) kv.Store {
	store := s.open(b, Config{})
	must(b, update(store, func(txn kv.Txn) error {
		for _, key := range catalogKeys {
			must(b, txn.Put(key, encode(1)))
		}
		for id := range rows {
			must(b, txn.Put(appendID(nil, recordPrefix, id), make([]byte, rowBytes)))
			must(b, txn.Put(appendIndexKey(nil, id, id), nil))
		}
		return nil
	}))
	flush(b, store)
	b.ReportAllocs()
	return store
}

func readCatalog(txn kv.Txn) error {
	_, first := txn.Get(catalogKeys[0])
	_, second := txn.Get(catalogKeys[1])
	return errors.Join(first, second)
}

// writeRoom writes a record and moves its index entry.
func writeRoom(pick func(n int) int) func(kv.Txn, int, []byte) error {
	return func(txn kv.Txn, n int, buffer []byte) error {
		id := pick(n)
		key := appendID(buffer, recordPrefix, id)
		before, err := txn.Get(key)
		after := make([]byte, 80)
		after[0] = byte(n)
		err = errors.Join(err, readCatalog(txn), txn.Replace(key, before, after))
		if before != nil {
			err = errors.Join(err, txn.Delete(appendIndexKey(buffer, id, int(before[0]))))
		}
		return errors.Join(err, txn.Put(appendIndexKey(buffer, id, n), nil))
	}
}

func (s suite) benchWrites(b *testing.B, writers int, write func(txn kv.Txn, n int, buffer []byte) error) {
	store := s.loaded(b, rooms, 80)
	defer store.Watch(func([]*kv.Commit) {}, func(err error) { b.Error(err) })()
	var next atomic.Int64
	b.ResetTimer()
	defer reportCPU(b)()
	together(b, writers, func(int) (err error) {
		n, buffer := 0, make([]byte, 0, 64)
		attempt := func(txn kv.Txn) error { return write(txn, n, buffer) }
		for n = int(next.Add(1)); n <= b.N && err == nil; n = int(next.Add(1)) {
			err = update(store, attempt)
		}
		return err
	})
	flush(b, store)
}

func benchReads(b *testing.B, store kv.Store, read func(kv.Txn) error) {
	once := func() {
		txn, err := store.Snapshot()
		must(b, err)
		must(b, read(txn))
		txn.Cancel()
	}
	once()
	defer reportCPU(b)()
	for b.Loop() {
		once()
	}
}

func (s suite) benchSnapshot(b *testing.B) { benchReads(b, s.loaded(b, rooms, 80), readCatalog) }

func (s suite) benchGet(b *testing.B) {
	var key []byte
	benchReads(b, s.loaded(b, rooms, 80), func(txn kv.Txn) error {
		key = appendID(key[:0], recordPrefix, rand.IntN(rooms))
		_, err := txn.Get(key)
		return err
	})
}

func (s suite) benchIndexFetch(b *testing.B) {
	r := kv.Prefix([]byte(indexPrefix + "\x02"))
	keys, values := make([][]byte, rooms), make([][]byte, rooms)
	benchReads(b, s.loaded(b, rooms, 80), func(txn kv.Txn) error {
		return txn.Scan(r, func(batch []kv.Entry) (bool, error) {
			for i, entry := range batch {
				keys[i] = append(append(keys[i][:0], recordPrefix...), entry.Key[len(r.Start):]...)
			}
			return true, txn.GetMany(keys[:len(batch)], values)
		})
	})
}

func (s suite) benchScan(b *testing.B) {
	const rows = 100_000
	r := kv.Prefix([]byte(recordPrefix))
	benchReads(b, s.loaded(b, rows, 400), func(txn kv.Txn) error {
		return txn.Scan(r, func([]kv.Entry) (bool, error) { return true, nil })
	})
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N)/rows, "ns/row")
}

// benchLargeTransaction is one transaction of b.N reads, writes and short scans.
func (s suite) benchLargeTransaction(b *testing.B) {
	store := s.loaded(b, rooms, 80)
	b.ResetTimer()
	defer reportCPU(b)()
	must(b, update(store, func(txn kv.Txn) error {
		r := kv.Prefix([]byte(recordPrefix))
		r.Expect = 1
		for range b.N {
			r.Start = appendID(r.Start[:0], recordPrefix, rooms+rand.IntN(b.N))
			must(b, add(txn, r.Start, 1))
			must(b, txn.Scan(r, func([]kv.Entry) (bool, error) { return false, nil }))
		}
		return nil
	}))
}

// benchDrain is one transaction that deletes the first of b.N rows until none is
// left, with a new scan each time.
func (s suite) benchDrain(b *testing.B) {
	store := s.loaded(b, b.N, 8)
	b.ResetTimer()
	defer reportCPU(b)()
	must(b, update(store, func(txn kv.Txn) (err error) {
		r := kv.Prefix([]byte(recordPrefix))
		r.Expect = 1
		for i := 0; i < b.N && err == nil; i++ {
			err = txn.Scan(r, func(batch []kv.Entry) (bool, error) { return false, txn.Delete(batch[0].Key) })
		}
		return err
	}))
}
