//go:build rocksdb

package rocksdb

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
)

const tuningRows = 200_000

func randomKey(n int) []byte {
	return fmt.Appendf(nil, "\x02\x07r%x", sha256.Sum256(fmt.Append(nil, n)))
}

// document repeats its key and has some prose, as the engine's records do.
func document(key []byte, random *rand.Rand) []byte {
	doc := fmt.Appendf(nil, "age%d city%d email user%d@example.com id%s score%d bio", random.IntN(80), random.IntN(500), random.IntN(1e7), key[3:], random.Uint32())
	for range 25 {
		doc = fmt.Appendf(doc, " w%x", random.IntN(1+random.IntN(2000))*2654435)
	}
	return doc
}

// BenchmarkTuning measures the configuration beside each alternative, on random
// keys with a block cache a tenth of the data. docs/storage.md has the figures.
func BenchmarkTuning(b *testing.B) {
	random, size := rand.New(rand.NewPCG(1, 2)), 0
	rows := make([]kv.Entry, tuningRows)
	for i := range rows {
		rows[i].Key = randomKey(i)
		rows[i].Value = document(rows[i].Key, random)
		size += len(rows[i].Key) + len(rows[i].Value)
	}
	for _, variant := range []struct{ name, options string }{
		{"chosen", ""},
		{"page cache", "use_direct_reads=false;use_direct_io_for_flush_and_compaction=false"},
		{"LRU cache", fmt.Sprintf("block_based_table_factory={block_cache=%d}", size/10)},
		{"8K blocks", "block_based_table_factory={block_size=8192}"},
		{"16K blocks", "block_based_table_factory={block_size=16384}"},
		{"last level raw", "bottommost_compression=kNoCompression"},
		{"last level LZ4", "bottommost_compression=kLZ4Compression"},
		{"dictionary", "bottommost_compression_opts={enabled=true;level=3;max_dict_bytes=32768;max_dict_buffer_bytes=4194304}"},
		{"upper levels raw", "compression=kNoCompression"},
		{"upper levels zstd", "compression=kZSTD"},
		{"no last filter", "optimize_filters_for_hits=true"},
		{"Bloom only", "block_based_table_factory={filter_policy=bloomfilter:10}"},
	} {
		b.Run(variant.name, func(b *testing.B) {
			db := newBackend(int64(size/5), true)
			options, err := grocksdb.GetOptionsFromString(db.options, variant.options)
			check(b, err)
			db.options = options
			check(b, db.open(Options{Dir: b.TempDir()}))
			defer func() { check(b, db.Close()) }()
			measureLoad(b, db, rows)
			measureReads(b, db, rows)
		})
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func measureLoad(b *testing.B, db *backend, rows []kv.Entry) {
	start := time.Now()
	for part := range slices.Chunk(rows, 5000) {
		sorted := slices.SortedFunc(slices.Values(part), func(a, b kv.Entry) int { return bytes.Compare(a.Key, b.Key) })
		check(b, db.Apply(local.Batch{Entries: sorted}))
	}
	check(b, db.Checkpoint(nil))
	db.db.CompactRange(grocksdb.Range{})
	b.ReportMetric(float64(time.Since(start).Microseconds())/tuningRows, "µs/write")
	size, _ := db.db.GetIntProperty("rocksdb.live-sst-files-size")
	b.ReportMetric(float64(size)/tuningRows, "B/row")
	b.ReportMetric(0, "ns/op")
}

func measureReads(b *testing.B, db *backend, rows []kv.Entry) {
	s := db.Snapshot().(*snapshot)
	defer s.Release()
	keys, values := make([][]byte, 100), make([][]byte, 100)
	measure := func(unit string, key func() []byte, read func(keys, values [][]byte) error) {
		const rounds = 100
		var took time.Duration
		for range rounds {
			for i := range keys {
				keys[i] = key()
			}
			start := time.Now()
			check(b, read(keys, values))
			took += time.Since(start)
		}
		b.ReportMetric(float64(took.Microseconds())/rounds/float64(len(keys)), unit)
	}
	present := func() []byte { return rows[rand.IntN(len(rows))].Key }
	oneByOne := func(keys, values [][]byte) (err error) {
		for i := 0; i < len(keys) && err == nil; i++ {
			values[i], err = s.Get(keys[i])
		}
		return err
	}
	measure("µs/batched", present, s.getInTurn)
	measure("µs/hit", present, oneByOne)
	measure("µs/laned", present, s.GetMany)
	measure("µs/miss", func() []byte { return randomKey(-1 - rand.IntN(1e9)) }, oneByOne)
	measure("µs/cached", func() []byte { return rows[rand.IntN(20)].Key }, oneByOne)
}

// BenchmarkBatchSize compares the two ways for ascending batches to reach disk.
func BenchmarkBatchSize(b *testing.B) {
	for _, rows := range []int{1000, 10_000, 50_000} {
		for name, writeSetBytes := range map[string]int64{"log": 1 << 30, "ingest": int64(rows) * 800} {
			b.Run(fmt.Sprint(rows, "/", name), func(b *testing.B) {
				const total = 200_000
				store, err := Open(Options{Dir: filepath.Join(b.TempDir(), "store"), WriteSetBytes: writeSetBytes})
				check(b, err)
				random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
				for from := 0; from < total; from += rows {
					check(b, store.Update(b.Context(), func(txn kv.Txn) (err error) {
						for i := from; i < from+rows && err == nil; i++ {
							key := fmt.Appendf(nil, "row%09d", i)
							err = errors.Join(txn.Put(key, document(key, random)), txn.Put(fmt.Appendf(nil, "index%d/%d", i%1000, i), nil))
						}
						return err
					}))
				}
				check(b, store.Close())
				b.ReportMetric(float64(time.Since(start).Microseconds())/total, "µs/row")
			})
		}
	}
}
