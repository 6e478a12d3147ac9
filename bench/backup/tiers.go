//go:build rocksdb && linux

package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/backup"
	"github.com/varodb/varo/kv/backup/objects"
	"github.com/varodb/varo/kv/open"
)

const valueBytes = 1000

// mix is a YCSB workload, in percent. The rest are reads.
type mix struct {
	name                         string
	update, insert, scan, modify int
	readsLatest                  bool
}

// The order is YCSB's own, which leaves the inserts for last.
var mixes = []mix{
	{name: "A", update: 50}, {name: "B", update: 5}, {name: "C"}, {name: "F", modify: 50},
	{name: "D", insert: 5, readsLatest: true}, {name: "E", insert: 5, scan: 95},
}

// key scatters record numbers over the key space.
func key(record uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte("user"), record*0x9E3779B97F4A7C15)
}

// value does not compress, so that sizes on disk are the stated ones.
func value(random *rand.Rand) (v []byte) {
	for v = make([]byte, 0, valueBytes); len(v) < valueBytes; {
		v = binary.LittleEndian.AppendUint64(v, random.Uint64())
	}
	return v
}

func (o *options) records() uint64 { return uint64(o.hotMiB) << 20 * 10 / valueBytes }

func (o *options) storeOptions() open.Options {
	return open.Options{CacheBytes: int64(o.cacheMiB) << 20, Sync: "never"}
}

func (o *options) tieredURL(name string) string {
	return fmt.Sprintf("rocksdb://%s/%s-hot?cold=%[1]s%[3]s%[2]s&hot-size=%[4]dMiB&wal=%[1]s/%[2]s-wal", o.Dir, name, slowFolder, o.hotMiB)
}

func (o *options) load(ctx context.Context, store kv.Store) (err error) {
	const batch = 100
	random := rand.New(rand.NewPCG(1, 1))
	for first := uint64(0); first < o.records() && err == nil; first += batch {
		err = store.Update(ctx, func(txn kv.Txn) (err error) {
			for record := first; record < first+batch && err == nil; record++ {
				err = txn.Put(key(record), value(random))
			}
			return err
		})
	}
	harness.AwaitIdle(ctx, os.Getpid())
	return err
}

// ycsb runs on the store itself, without the server, so that reads decide.
func (o *options) ycsb(ctx context.Context) error {
	var rates, reads [2][]float64
	for i, url := range []string{"rocksdb://" + o.Dir + slowFolder + "all", o.tieredURL("tiered")} {
		store, err := open.Store(url, o.storeOptions())
		if err != nil {
			return err
		}
		var records atomic.Uint64
		records.Store(o.records())
		err = o.load(ctx, store)
		setReadDelay(time.Millisecond)
		for m := 0; m < len(mixes) && err == nil; m++ {
			var done, lookups int64
			takeSlowReads()
			done, lookups, err = o.runMix(ctx, store, mixes[m], &records)
			rates[i], reads[i] = append(rates[i], float64(done)/o.ycsbDuration.Seconds()), append(reads[i], float64(takeSlowReads())/float64(lookups))
		}
		setReadDelay(0)
		if err := errors.Join(err, store.Close()); err != nil {
			return err
		}
	}
	fmt.Printf("\n%d records, a hot tier of %d MiB, caches of %d MiB, and 1 ms for each slow read. Reads include those of compactions.\n\n",
		o.records(), o.hotMiB, o.cacheMiB)
	fmt.Println("| YCSB | All slow, a second | Tiered, a second | Ratio | Slow reads a lookup, all slow | Tiered |\n|---|---|---|---|---|---|")
	for m, mix := range mixes {
		fmt.Printf("| %s | %.0f | %.0f | %.2fx | %.2f | %.2f |\n", mix.name, rates[0][m], rates[1][m], rates[1][m]/rates[0][m], reads[0][m], reads[1][m])
	}
	return nil
}

func (o *options) runMix(ctx context.Context, store kv.Store, m mix, records *atomic.Uint64) (int64, int64, error) {
	var done, lookups atomic.Int64
	end := time.Now().Add(o.ycsbDuration)
	group, ctx := errgroup.WithContext(ctx)
	for i := range o.clients {
		group.Go(func() (err error) {
			random := rand.New(rand.NewPCG(uint64(i), uint64(m.name[0])))
			// Go's generator needs an exponent above 1, where YCSB's is 0.99.
			zipf := rand.NewZipf(random, 1.001, 1, o.records()-1)
			for ; err == nil && time.Now().Before(end); done.Add(1) {
				record, roll := zipf.Uint64(), random.IntN(100)
				if m.readsLatest {
					record = records.Load() - 1 - record
				}
				if roll < m.insert {
					record = records.Add(1) - 1
				} else if roll >= m.update {
					lookups.Add(1)
				}
				err = store.Update(ctx, func(txn kv.Txn) error { return m.operate(txn, roll, key(record), random) })
			}
			return err
		})
	}
	err := group.Wait()
	return done.Load(), lookups.Load(), err
}

func (m mix) operate(txn kv.Txn, roll int, key []byte, random *rand.Rand) error {
	if roll < m.update+m.insert {
		return txn.Put(key, value(random))
	}
	if m.scan > 0 {
		left := 1 + random.IntN(100)
		return txn.Scan(kv.Range{Start: key, End: []byte("v"), Expect: left}, func(batch []kv.Entry) (bool, error) {
			left -= len(batch)
			return left > 0, nil
		})
	}
	if _, err := txn.Get(key); err != nil || roll >= m.modify {
		return err
	}
	return txn.Put(key, value(random))
}

// recovery loses the local disk of a tiered store, and compares its recovery
// with a restore from the log alone.
func (o *options) recovery(ctx context.Context) error {
	archiveURL, url := o.newArchiveURL(), o.tieredURL("lost")
	archive, err := backup.OpenArchive(archiveURL, "")
	if err != nil {
		return err
	}
	store, err := backup.Open(ctx, archive, url, o.storeOptions(), backup.Options{BaseInterval: 2 * time.Second, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	err = o.load(ctx, store)
	// One more commit asks for a base of the compacted files.
	err = errors.Join(err, store.Update(ctx, func(txn kv.Txn) error { return txn.Delete(key(0)) }))
	if err == nil {
		_, err = awaitBase(ctx, archive, store.Log().Durable())
	}
	if err := errors.Join(err, store.Close(), os.RemoveAll(o.Dir+"/lost-hot")); err != nil {
		return err
	}
	timeRestore := func(url string) (float64, error) {
		began := time.Now()
		_, err := archive.Restore(ctx, url, backup.RestoreOptions{})
		return time.Since(began).Seconds(), err
	}
	recovered, err := timeRestore(url)
	if err := errors.Join(err, deleteBases(ctx, archiveURL)); err != nil {
		return err
	}
	replayed, err := timeRestore(o.tieredURL("replayed"))
	if err == nil {
		fmt.Printf("\nWith %d MiB of data and a fresh base, recovery took %.2f s, and replaying the log %.2f s: %.1fx.\n", 10*o.hotMiB, recovered, replayed, replayed/recovered)
	}
	return err
}

func deleteBases(ctx context.Context, archiveURL string) error {
	store, err := objects.Open(archiveURL)
	if err != nil {
		return err
	}
	bases, err := store.List(ctx, "bases/", "")
	for _, base := range bases {
		err = errors.Join(err, store.Delete(ctx, base.Name))
	}
	return err
}
