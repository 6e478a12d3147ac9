//go:build rocksdb && linux

package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
)

const valueBytes, maxScan = 1000, 100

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

func (o *options) tieredURL(dir string) string {
	return fmt.Sprintf("rocksdb://%s/hot?cold=%[1]s%[2]stiered&hot-size=%[3]dMiB&wal=%[1]s/wal", dir, slowFolder, o.hotMiB)
}

// layouts returns a store with all files on the slow volume, and a tiered one.
// Direct I/O keeps the page cache from adding to the memory of either.
func (o *options) layouts(dir string) [2]string {
	return [2]string{"rocksdb://" + dir + slowFolder + "all?direct-io=true", o.tieredURL(dir) + "&direct-io=true"}
}

// load writes the first records, and waits for the compactions.
func load(ctx context.Context, store kv.Store, records uint64) (err error) {
	const batch = 100
	random := rand.New(rand.NewPCG(1, records))
	for first := uint64(0); first < records && err == nil; first += batch {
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

// loadLayouts fills the stores that ycsb copies, unless that has been done.
func (o *options) loadLayouts(ctx context.Context) error {
	mark := filepath.Join(o.loaded, fmt.Sprintf("loaded-%d", o.records()))
	if _, err := os.Stat(mark); err == nil {
		return nil
	}
	if entries, _ := os.ReadDir(o.loaded); len(entries) > 0 {
		return fmt.Errorf("%s is not empty, and does not hold %d loaded records", o.loaded, o.records())
	}
	for _, url := range o.layouts(o.loaded) {
		store, err := open.Store(url, o.storeOptions())
		if err != nil {
			return err
		}
		if err := errors.Join(load(ctx, store, o.records()), store.Close()); err != nil {
			return err
		}
	}
	return os.WriteFile(mark, nil, 0o600)
}

// outcome is how one workload went on one layout.
type outcome struct{ perSecond, slowReadsPerLookup float64 }

// ycsb runs on the store itself, without the server, so that reads decide.
func (o *options) ycsb(ctx context.Context) error {
	if err := o.loadLayouts(ctx); err != nil {
		return err
	}
	if err := os.CopyFS(o.Dir, os.DirFS(o.loaded)); err != nil {
		return err
	}
	syscall.Sync()
	var outcomes [2][]outcome
	for i, url := range o.layouts(o.Dir) {
		store, err := open.Store(url, o.storeOptions())
		if err != nil {
			return err
		}
		outcomes[i], err = o.runMixes(ctx, store)
		if err := errors.Join(err, store.Close()); err != nil {
			return err
		}
	}
	fmt.Printf("\n%d records, a hot tier of %d MiB, caches of %d MiB, %d clients, and 1 ms for each slow read. Reads include those of compactions.\n",
		o.records(), o.hotMiB, o.cacheMiB, o.ycsbClients)
	fmt.Printf("Each workload warms up for %d lookups at full speed, and is timed for %v.\n\n", o.warmUp, o.ycsbDuration)
	fmt.Println("| YCSB | All slow, a second | Tiered, a second | Ratio | Slow reads a lookup, all slow | Tiered |\n|---|---|---|---|---|---|")
	for m, mix := range mixes {
		slow, tiered := outcomes[0][m], outcomes[1][m]
		fmt.Printf("| %s | %.0f | %.0f | %.2fx | %.2f | %.2f |\n",
			mix.name, slow.perSecond, tiered.perSecond, tiered.perSecond/slow.perSecond, slow.slowReadsPerLookup, tiered.slowReadsPerLookup)
	}
	return nil
}

func (o *options) runMixes(ctx context.Context, store kv.Store) (outcomes []outcome, err error) {
	defer setReadDelay(0)
	w := workload{store: store, loaded: o.records()}
	for _, w.mix = range mixes {
		setReadDelay(0)
		warmUp := int64(o.warmUp)
		if w.scan > 0 {
			warmUp /= maxScan / 2
		}
		if err := w.run(ctx, o.clients, func() bool { return w.lookups.Load() < warmUp }); err != nil {
			return nil, err
		}
		harness.AwaitIdle(ctx, os.Getpid())
		setReadDelay(time.Millisecond)
		takeSlowReads()
		began := time.Now()
		if err := w.run(ctx, o.ycsbClients, func() bool { return time.Since(began) < o.ycsbDuration }); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, outcome{float64(w.done.Load()) / time.Since(began).Seconds(), float64(takeSlowReads()) / float64(w.lookups.Load())})
	}
	return outcomes, nil
}

// workload runs mixes on one store.
type workload struct {
	mix
	store    kv.Store
	loaded   uint64
	inserted atomic.Uint64
	// runs seeds each run apart, so that none repeats the keys of its warm-up.
	runs          uint64
	done, lookups atomic.Int64 // In the latest run.
}

func (w *workload) run(ctx context.Context, clients int, goesOn func() bool) error {
	w.runs++
	w.done.Store(0)
	w.lookups.Store(0)
	group, ctx := errgroup.WithContext(ctx)
	for i := range clients {
		group.Go(func() (err error) {
			random := rand.New(rand.NewPCG(uint64(i), w.runs))
			// Go's generator needs an exponent above 1, where YCSB's is 0.99.
			zipf := rand.NewZipf(random, 1.001, 1, w.loaded-1)
			for ; err == nil && goesOn(); w.done.Add(1) {
				record, roll := zipf.Uint64(), random.IntN(100)
				if w.readsLatest {
					record = w.loaded + w.inserted.Load() - 1 - record
				}
				if roll < w.insert {
					record = w.loaded + w.inserted.Add(1) - 1
				} else if roll >= w.update {
					w.lookups.Add(1)
				}
				err = w.store.Update(ctx, func(txn kv.Txn) error { return w.operate(txn, roll, key(record), random) })
			}
			return err
		})
	}
	return group.Wait()
}

func (m mix) operate(txn kv.Txn, roll int, key []byte, random *rand.Rand) error {
	if roll < m.update+m.insert {
		return txn.Put(key, value(random))
	}
	if m.scan > 0 {
		left := 1 + random.IntN(maxScan)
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
