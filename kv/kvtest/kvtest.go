// Package kvtest is the one suite that every store passes, and the benchmarks
// that every store is measured by.
package kvtest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"testing"
	"testing/synctest"

	"github.com/varodb/varo/kv"
)

// Config is what the suite asks of a store that it opens.
type Config struct {
	Dir        string
	CacheBytes int64 // 0 for the store's default.
	// WriteSetBytes is the memory for uncommitted writes, or 0 for the default.
	WriteSetBytes int64
	// NeverSync asks for commits that are logged but not synced.
	NeverSync bool
	// BeforeSync runs before each sync of commits, and fails it with its error.
	BeforeSync func() error
}

// Opener opens the store under test.
type Opener func(Config) (kv.Store, error)

// smallCache makes a store flush and evict all the time.
const smallCache = 32 << 10

type suite struct{ opener Opener }

// Run checks the contract of package kv.
func Run(t *testing.T, opener Opener) {
	s := suite{opener}
	t.Run("Model", s.model)
	t.Run("Limits", s.limits)
	t.Run("LargeValues", s.largeValues)
	t.Run("LargeTransaction", s.largeTransaction)
	t.Run("AscendingReads", s.ascendingReads)
	t.Run("ScanIgnoresLaterWrites", s.scanIgnoresLaterWrites)
	t.Run("WriteSkew", s.writeSkew)
	t.Run("Phantom", s.phantom)
	t.Run("OldTransaction", s.oldTransaction)
	t.Run("Increments", s.increments)
	t.Run("Transfers", s.transfers)
	t.Run("NoStarvation", s.noStarvation)
	t.Run("SelfConflict", func(t *testing.T) { synctest.Test(t, s.selfConflict) })
	t.Run("EffectIsNotRetried", s.effectIsNotRetried)
	t.Run("PanicReleases", s.panicReleases)
	t.Run("WatchOrder", s.watchOrder)
	t.Run("SlowWatcher", s.slowWatcher)
	t.Run("Close", s.close)
}

func (s suite) open(t testing.TB, config Config) kv.Store {
	t.Helper()
	if config.Dir == "" {
		config.Dir = t.TempDir()
	}
	store, err := s.opener(config)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	if err != nil {
		t.Helper()
		t.Fatalf("unexpected error: %v", err)
	}
}

func wantError(t failer, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got error %v, want %v", err, want)
	}
}

func wantEqual[T any](t failer, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// flush moves recent commits out of the store's write buffer, if it has one.
func flush(t failer, store kv.Store) {
	if buffered, ok := store.(interface{ Flush() error }); ok {
		must(t, buffered.Flush())
	}
}

func begin(t testing.TB, start func() (kv.Txn, error)) kv.Txn {
	t.Helper()
	txn, err := start()
	must(t, err)
	t.Cleanup(txn.Cancel)
	return txn
}

func update(store kv.Store, attempt func(kv.Txn) error) error {
	return store.Update(context.Background(), attempt)
}

func put(store kv.Store, key, value string) error {
	return update(store, func(txn kv.Txn) error { return txn.Put([]byte(key), []byte(value)) })
}

func numbered(prefix string, n int) []byte { return fmt.Appendf(nil, "%s%08d", prefix, n) }

func decode(value []byte) int {
	if value == nil {
		return 0
	}
	return int(binary.BigEndian.Uint64(value))
}

func encode(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func add(txn kv.Txn, key []byte, delta int) error {
	before, err := txn.Get(key)
	if err != nil {
		return err
	}
	return txn.Replace(key, before, encode(decode(before)+delta))
}

func increment(store kv.Store, key string) error {
	return update(store, func(txn kv.Txn) error { return add(txn, []byte(key), 1) })
}

// counter reads a number from the latest snapshot.
func counter(t testing.TB, store kv.Store, key string) int {
	t.Helper()
	txn := begin(t, store.Snapshot)
	defer txn.Cancel()
	value, err := txn.Get([]byte(key))
	must(t, err)
	return decode(value)
}

func collect(txn kv.Txn, r kv.Range) (all []kv.Entry, err error) {
	err = txn.Scan(r, func(batch []kv.Entry) (bool, error) {
		all = append(all, batch...)
		return true, nil
	})
	return all, err
}

// together runs n goroutines and waits for them.
func together(t failer, n int, work func(worker int) error) {
	t.Helper()
	errs := make(chan error, n)
	for worker := range n {
		go func() { errs <- work(worker) }()
	}
	var all error
	for range n {
		all = errors.Join(all, <-errs)
	}
	must(t, all)
}
