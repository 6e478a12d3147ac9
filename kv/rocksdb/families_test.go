//go:build rocksdb

package rocksdb

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/linxGnu/grocksdb"
)

// BenchmarkFamilies measures records and their index entries in one column family,
// and with the entries in a second that has no filters. docs/storage.md has the figures.
func BenchmarkFamilies(b *testing.B) {
	const rows, batchRows, teamRows = 2 * tuningRows, 5000, 20
	entry := func(team int) []byte { return fmt.Appendf(nil, "\x02\x08w%06d", team) }
	for _, families := range []int{1, 2} {
		b.Run(fmt.Sprint(families), func(b *testing.B) {
			tuned := newBackend(rows*100, true)
			defer func() { check(b, tuned.Close()) }()
			// The families share the budget for memtables, and must flush together.
			shared := fmt.Sprintf("create_missing_column_families=true;atomic_flush=true;write_buffer_size=%d;", tuned.memtableBytes/int64(families))
			var options []*grocksdb.Options
			for _, own := range []string{"", "block_based_table_factory={filter_policy=nullptr}"}[:families] {
				o, err := grocksdb.GetOptionsFromString(tuned.options, shared+own)
				check(b, err)
				options = append(options, o)
			}
			db, handles, err := grocksdb.OpenDbColumnFamilies(options[0], b.TempDir(), []string{"default", "index"}[:families], options)
			check(b, err)
			defer db.Close()
			records, index := handles[0], handles[families-1]

			random, start := rand.New(rand.NewPCG(1, 2)), time.Now()
			for from := 0; from < rows; from += batchRows {
				batch := grocksdb.NewWriteBatch()
				for n := from; n < from+batchRows; n++ {
					key := randomKey(n)
					batch.PutCF(records, key, document(key, random))
					batch.PutCF(index, append(entry(random.IntN(rows/teamRows)), key[3:]...), nil)
				}
				check(b, db.Write(tuned.writeOptions, batch))
				batch.Destroy()
			}
			settle := grocksdb.NewWaitForCompactOptions()
			settle.SetFlush(true)
			check(b, db.WaitForCompact(settle))
			b.ReportMetric(float64(time.Since(start).Microseconds())/rows, "µs/write")

			const lookups = 500
			read := grocksdb.NewDefaultReadOptions()
			start = time.Now()
			for range lookups {
				team, it := entry(random.IntN(rows/teamRows)), db.NewIteratorCF(read, index)
				for it.Seek(team); it.ValidForPrefix(team); it.Next() {
					record, err := db.GetCF(read, records, append([]byte("\x02\x07r"), it.KeySlice().Data()[len(team):]...))
					check(b, err)
					record.Free()
				}
				it.Close()
			}
			b.ReportMetric(float64(time.Since(start).Microseconds())/lookups, "µs/lookup")
			var size uint64
			for _, handle := range handles {
				own, _ := db.GetIntPropertyCF("rocksdb.live-sst-files-size", handle)
				size += own
				handle.Destroy()
			}
			b.ReportMetric(float64(size)/rows, "B/row")
			b.ReportMetric(0, "ns/op")
		})
	}
}
