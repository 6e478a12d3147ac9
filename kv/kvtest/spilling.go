package kvtest

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/varodb/varo/kv"
)

// RunSpilling checks a store whose transactions may be larger than memory.
func RunSpilling(t *testing.T, opener Opener) {
	s := suite{opener}
	t.Run("Model", func(t *testing.T) {
		s.modelWith(t, 2, Config{WriteSetBytes: 2 << 10, CacheBytes: smallCache, NeverSync: true}, Config{WriteSetBytes: 24 << 10, NeverSync: true})
	})
	tight := suite{func(config Config) (kv.Store, error) {
		config.WriteSetBytes = 16 << 10
		return opener(config)
	}}
	t.Run("ScanIgnoresLaterWrites", tight.scanIgnoresLaterWrites)
	t.Run("LargeValues", tight.largeValues)
	t.Run("HugeCommit", s.hugeCommit)
	t.Run("OpenWriteSetsShareMemory", s.openWriteSetsShareMemory)
	t.Run("AmongOtherCommits", tight.amongOtherCommits)
	t.Run("CancelledCommit", tight.cancelledCommit)
	t.Run("FailedSync", tight.failedSyncOfLargeCommit)
	t.Run("CrashBeforeIngestion", tight.crashBeforeIngestion)
}

// addToAll adds 1 to each of rows counters, in a scattered order.
func addToAll(txn kv.Txn, rows int) (err error) {
	for i := 0; i < rows && err == nil; i++ {
		err = add(txn, numbered("r", i*7919%rows), 1)
	}
	return err
}

// level returns the number that all of rows counters hold.
func level(t failer, txn kv.Txn, rows int) int {
	t.Helper()
	all, err := collect(txn, kv.Prefix([]byte("r")))
	must(t, err)
	if len(all) == 0 {
		return 0
	}
	wantEqual(t, "rows", len(all), rows)
	for _, entry := range all {
		wantEqual(t, "a row", entry.Value, all[0].Value)
	}
	return decode(all[0].Value)
}

func wantNoBulkFiles(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(filepath.Join(dir, "bulk"))
	must(t, err)
	wantEqual(t, "files left", len(left), 0)
}

func (s suite) hugeCommit(t *testing.T) {
	const rows = 30_000
	config := Config{Dir: t.TempDir(), WriteSetBytes: 256 << 10}
	store := s.open(t, config)
	must(t, update(store, func(txn kv.Txn) error { return addToAll(txn, rows) }))
	commits, old := watch(t, store), begin(t, store.Snapshot)
	loser, bystander := begin(t, store.Begin), begin(t, store.Begin)
	must(t, errors.Join(add(loser, numbered("r", 77), 1), add(bystander, []byte("s"), 1)))

	must(t, update(store, func(txn kv.Txn) error {
		must(t, addToAll(txn, rows))
		point := txn.Savepoint()
		must(t, addToAll(txn, rows))
		wantEqual(t, "own writes", level(t, txn, rows), 3)
		txn.RollbackTo(point)
		return nil
	}))
	wantEqual(t, "old and new", []int{level(t, old, rows), level(t, begin(t, store.Snapshot), rows)}, []int{1, 2})
	wantError(t, loser.Commit(), kv.ErrConflict)
	must(t, bystander.Commit())

	seen := 0
	for more := true; more; {
		commit := <-commits
		if commit.Seq != 2 || len(commit.Changes) > rows/10 {
			t.Fatalf("commit %d came with %d changes", commit.Seq, len(commit.Changes))
		}
		for _, change := range commit.Changes {
			wantEqual(t, "change", change, kv.Change{Key: numbered("r", seen), Before: encode(1), After: encode(2)})
			seen++
		}
		more = commit.More
	}
	wantEqual(t, "changes", seen, rows)
	wantEqual(t, "next commit", (<-commits).Seq, 3)
	wantNoBulkFiles(t, config.Dir)
	must(t, store.Close())
	wantEqual(t, "after reopening", level(t, begin(t, s.open(t, config).Snapshot), rows), 2)
}

func liveHeapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func (s suite) openWriteSetsShareMemory(t *testing.T) {
	const budget, writers, rows = 4 << 20, 32, 500
	store := s.open(t, Config{WriteSetBytes: budget})
	before := liveHeapBytes()
	txns := make([]kv.Txn, writers)
	for i := range txns {
		txns[i] = begin(t, store.Begin)
		for row := range rows {
			must(t, txns[i].Put(numbered("r", i*rows+row), bytes.Repeat(encode(7), 128)))
		}
	}
	if grown := liveHeapBytes() - before; grown > budget+writers*64<<10 {
		t.Fatalf("the write sets take %d bytes", grown)
	}
	together(t, writers, func(i int) error { return txns[i].Commit() })
	wantEqual(t, "rows", level(t, begin(t, store.Snapshot), writers*rows), 7)
}

func (s suite) amongOtherCommits(t *testing.T) {
	const rows, rounds = 200, 10
	store := s.open(t, Config{CacheBytes: smallCache})
	var large, small atomic.Int64
	together(t, 5, func(worker int) (err error) {
		for i := 0; worker < 2 && i < rounds && err == nil; i++ {
			err = update(store, func(txn kv.Txn) error { return errors.Join(addToAll(txn, rows), add(txn, []byte("n"), 1)) })
			large.Add(1)
		}
		for worker >= 2 && large.Load() < 2*rounds && err == nil {
			err = errors.Join(increment(store, "n"), update(store, func(txn kv.Txn) error {
				first, err := txn.Get(numbered("r", 0))
				last, lastErr := txn.Get(numbered("r", rows-1))
				if !bytes.Equal(first, last) {
					t.Error("a reader saw part of a commit")
				}
				return errors.Join(err, lastErr)
			}))
			small.Add(1)
		}
		if err != nil {
			large.Store(2 * rounds)
		}
		return err
	})
	wantEqual(t, "rows", level(t, begin(t, store.Snapshot), rows), 2*rounds)
	wantEqual(t, "commits", counter(t, store, "n"), int(large.Load()+small.Load()))
}

func (s suite) cancelledCommit(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	store := s.open(t, config)
	ctx, cancel := context.WithCancel(t.Context())
	wantError(t, store.Update(ctx, func(txn kv.Txn) error {
		defer cancel()
		return addToAll(txn, 500)
	}), context.Canceled)
	wantEqual(t, "rows", level(t, begin(t, store.Snapshot), 500), 0)
	wantNoBulkFiles(t, config.Dir)
}

func (s suite) failedSyncOfLargeCommit(t *testing.T) {
	injected := errors.New("injected failure")
	var failing atomic.Bool
	config := Config{Dir: t.TempDir(), BeforeSync: func() error {
		if failing.Load() {
			return injected
		}
		return nil
	}}
	store := s.open(t, config)
	large := func(txn kv.Txn) error { return addToAll(txn, 500) }
	failing.Store(true)
	wantError(t, update(store, large), injected)
	wantEqual(t, "rows", level(t, begin(t, store.Snapshot), 500), 0)
	failing.Store(false)
	eventually(t, "the store recovers", func() bool { return store.Health() == nil })
	wantNoBulkFiles(t, config.Dir)
	must(t, errors.Join(update(store, large), store.Close()))
	wantEqual(t, "rows", level(t, begin(t, s.open(t, config).Snapshot), 500), 1)
}

// crashBeforeIngestion copies the directory while the log syncs a large commit.
func (s suite) crashBeforeIngestion(t *testing.T) {
	var armed atomic.Bool
	dir, logged, unlogged := t.TempDir(), t.TempDir(), t.TempDir()
	store := s.open(t, Config{Dir: dir, BeforeSync: func() error {
		if !armed.Swap(false) {
			return nil
		}
		return errors.Join(os.CopyFS(logged, os.DirFS(dir)), os.CopyFS(filepath.Join(unlogged, "bulk"), os.DirFS(filepath.Join(dir, "bulk"))))
	}})
	must(t, errors.Join(increment(store, "n"), s.open(t, Config{Dir: unlogged}).Close()))
	armed.Store(true)
	must(t, update(store, func(txn kv.Txn) error { return addToAll(txn, 500) }))

	for range 2 {
		store = s.open(t, Config{Dir: logged})
		wantEqual(t, "state", []int{counter(t, store, "n"), level(t, begin(t, store.Snapshot), 500)}, []int{1, 1})
		wantNoBulkFiles(t, logged)
		must(t, errors.Join(increment(store, "later"), store.Close()))
	}
	wantEqual(t, "rows without the frame", level(t, begin(t, s.open(t, Config{Dir: unlogged}).Snapshot), 500), 0)
	wantNoBulkFiles(t, unlogged)
}
