package memory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/buntdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
)

var errInjected = errors.New("injected failure")

type fault struct{ atomic.Bool }

func (f *fault) check() error {
	if f.Load() {
		return errInjected
	}
	return nil
}

type faultyBackend struct {
	local.Backend
	fault
}

func (b *faultyBackend) Apply(batch local.Batch) error {
	if err := b.check(); err != nil {
		return err
	}
	return b.Backend.Apply(batch)
}

func want(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got %v, want %v", err, target)
	}
}

func putRow(store kv.Store, n int) error {
	return store.Update(context.Background(), func(txn kv.Txn) error {
		return txn.Put(fmt.Appendf(nil, "row%d", n), make([]byte, 1000))
	})
}

func wantRows(t *testing.T, store kv.Store, rows int) {
	t.Helper()
	txn, err := store.Snapshot()
	want(t, err, nil)
	defer txn.Cancel()
	found := 0
	want(t, txn.Scan(kv.Prefix([]byte("row")), func(batch []kv.Entry) (bool, error) {
		found += len(batch)
		return true, nil
	}), nil)
	if found != rows {
		t.Fatalf("the store has %d rows, want %d", found, rows)
	}
}

func TestFailingBackendStopsWritersUntilItRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db, err := buntdb.Open(":memory:")
		want(t, err, nil)
		b := &faultyBackend{Backend: &backend{db: db}}
		b.Store(true)
		store, err := local.Open(b, local.Options{CacheBytes: 64 << 10})
		want(t, err, nil)
		rows := 0
		for rows < 100 && putRow(store, rows) == nil {
			rows++
		}
		want(t, putRow(store, rows), errInjected)
		want(t, store.Health(), errInjected)
		wantRows(t, store, rows)

		b.Store(false)
		time.Sleep(time.Second)
		want(t, errors.Join(store.Health(), putRow(store, rows)), nil)
		wantRows(t, store, rows+1)
		want(t, store.Close(), nil)
		time.Sleep(time.Second) // buntdb's goroutine ends on its next tick.
	})
}

func TestFailedPeriodicSyncLosesNoCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var f fault
		opts := local.Options{Dir: t.TempDir(), SyncInterval: 100 * time.Millisecond, BeforeSync: f.check}
		store, err := Open(opts)
		want(t, err, nil)
		f.Store(true)
		want(t, putRow(store, 0), nil)
		time.Sleep(time.Second)
		want(t, putRow(store, 1), errInjected)

		f.Store(false)
		time.Sleep(time.Second)
		want(t, errors.Join(putRow(store, 1), store.Close()), nil)
		store, err = Open(opts)
		want(t, err, nil)
		wantRows(t, store, 2)
		want(t, store.Close(), nil)
		time.Sleep(time.Second) // buntdb's goroutine ends on its next tick.
	})
}
