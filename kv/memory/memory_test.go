package memory

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/tidwall/buntdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/kvtest"
	"github.com/varodb/varo/kv/local"
)

var (
	logged   = kvtest.Local(Open)
	unlogged = kvtest.Local(func(opts local.Options) (*local.Store, error) {
		opts.Dir = ""
		return Open(opts)
	})
)

func TestUnlogged(t *testing.T)      { kvtest.Run(t, unlogged) }
func TestLogged(t *testing.T)        { kvtest.Run(t, logged) }
func TestDurable(t *testing.T)       { kvtest.RunDurable(t, logged) }
func TestFullDisk(t *testing.T)      { kvtest.RunFullDisk(t, logged) }
func BenchmarkUnlogged(b *testing.B) { kvtest.Benchmark(b, unlogged) }
func BenchmarkLogged(b *testing.B)   { kvtest.Benchmark(b, logged) }

func TestWritesThatCannotFitAreRefused(t *testing.T) {
	store, err := Open(local.Options{WriteSetBytes: 64 << 10})
	want(t, err, nil)
	err = store.Update(t.Context(), func(txn kv.Txn) (err error) {
		for i := 0; i < 100 && err == nil; i++ {
			err = txn.Put([]byte{'r', 'o', 'w', byte(i)}, make([]byte, 1000))
		}
		return err
	})
	want(t, err, kv.ErrTooLarge)
	want(t, putRow(store, 0), nil)
	wantRows(t, store, 1)
	want(t, store.Close(), nil)
}

func TestDamagedCheckpointIsRefused(t *testing.T) {
	db, err := buntdb.Open(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	b := &backend{db: db, dir: t.TempDir()}
	err = b.Apply(local.Batch{Entries: []kv.Entry{{Key: []byte("key"), Value: []byte("value")}}})
	if err := errors.Join(err, b.Checkpoint(b.Snapshot()), b.loadCheckpoint()); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(b.dir, checkpointName)
	whole, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i := range whole {
		flipped := append([]byte(nil), whole...)
		flipped[i] ^= 0x80
		for _, damaged := range [][]byte{whole[:i], flipped} {
			if err := errors.Join(os.WriteFile(path, damaged, 0o600), b.loadCheckpoint()); !errors.Is(err, kv.ErrCorrupt) {
				t.Fatalf("damage at byte %d: got %v", i, err)
			}
		}
	}
	if err := b.Close(); err != nil {
		t.Fatal(err)
	}
}
