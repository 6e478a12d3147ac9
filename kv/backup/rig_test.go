package backup

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/backup/backuptest"
	"github.com/varodb/varo/kv/open"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %v", err, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

// The forms of a store's URL, given a directory.
const (
	memForm    = "mem://%s/hot"
	rocksForm  = "rocksdb://%s/hot"
	tieredForm = "rocksdb://%s/hot?cold=%[1]s/cold&hot-size=16MiB&wal=%[1]s/wal"
)

// smallBudget makes a commit of 2 MiB spill, and be ingested.
var smallBudget = open.Options{CacheBytes: 8 << 20}

func eachKind(t *testing.T, test func(*rig)) {
	for name, form := range map[string]string{"mem": memForm, "rocksdb": rocksForm, "tiered": tieredForm} {
		if form == rocksForm && testing.Short() {
			continue // A tiered store takes the same paths, and more.
		}
		t.Run(name, func(t *testing.T) { test(newRig(t, form)) })
	}
}

// rig is a store, its archive, and a model of what the store has held.
type rig struct {
	*testing.T
	place     backuptest.Place
	archive   *Archive
	form, dir string
	store     *Store
	random    *rand.ChaCha8
	model     map[string]string
	moments   []moment
}

type moment struct {
	at    time.Time
	model map[string]string
}

func newRig(t *testing.T, form string) *rig {
	if form != memForm && !open.HasRocksDB {
		t.Skip("this build has no RocksDB")
	}
	r := &rig{T: t, place: backuptest.New(t), form: form, dir: t.TempDir(), random: rand.NewChaCha8([32]byte{}), model: map[string]string{}}
	r.archive = r.withKey("")
	return r
}

func (r *rig) withKey(key string) *Archive {
	var path string
	if key != "" {
		path = filepath.Join(r.TempDir(), "key")
		check(r.T, os.WriteFile(path, []byte(key), 0o600))
	}
	archive, err := OpenArchive(r.place.URL, path)
	check(r.T, err)
	return archive
}

func (r *rig) url() string    { return fmt.Sprintf(r.form, r.dir) }
func (r *rig) newURL() string { return fmt.Sprintf(r.form, r.TempDir()) }

func (r *rig) open(url string, restoreIfEmpty bool) (*Store, error) {
	store, err := Open(r.Context(), r.archive, url, smallBudget, Options{
		Interval: 5 * time.Millisecond, RestoreIfEmpty: restoreIfEmpty, TemporaryDirectory: r.TempDir(), Logger: slog.New(slog.DiscardHandler),
	})
	if err == nil {
		r.Cleanup(func() { _ = store.Close() })
	}
	return store, err
}

// start opens the store, and waits until its timeline has a base.
func (r *rig) start() {
	r.Helper()
	var err error
	r.store, err = r.open(r.url(), false)
	check(r.T, err)
	eventually(r.T, "the first base", func() bool { return r.store.lastBase.Load() != 0 })
}

func (r *rig) stop() { check(r.T, r.store.Close()) }

func (r *rig) caughtUp() {
	r.Helper()
	eventually(r.T, "the archive catches up", func() bool { return r.store.backlog() == 0 && !r.store.failing.Load() })
}

func (r *rig) base() {
	r.Helper()
	_, err := r.store.takeBase(r.Context(), r.store.currentState())
	check(r.T, err)
}

// write replaces the keys under a prefix in one commit, and notes the moment.
func (r *rig) write(store kv.Store, prefix string, keys, valueBytes int) {
	r.Helper()
	maps.DeleteFunc(r.model, func(key, _ string) bool { return key[:1] == prefix })
	txn, err := store.Begin()
	check(r.T, err)
	all := kv.Prefix([]byte(prefix))
	check(r.T, txn.DeleteRange(all.Start, all.End))
	r.fill(txn, prefix, keys, valueBytes)
}

func (r *rig) fill(txn kv.Txn, prefix string, keys, valueBytes int) {
	r.Helper()
	for i := range keys {
		key, value := fmt.Sprintf("%s%06d", prefix, i), make([]byte, valueBytes)
		_, _ = r.random.Read(value)
		r.model[key] = string(value)
		check(r.T, txn.Put([]byte(key), value))
	}
	check(r.T, txn.Commit())
	r.moments = append(r.moments, moment{time.Now(), maps.Clone(r.model)})
}

func (r *rig) small(prefix string) { r.write(r.store, prefix, 1+int(r.random.Uint64()%20), 50) }
func (r *rig) large(prefix string) { r.write(r.store, prefix, 2500, 1000) }

// startWithSettledFile ingests one file, which no later write overlaps.
func (r *rig) startWithSettledFile() {
	r.start()
	txn, err := r.store.Begin()
	check(r.T, err)
	r.fill(txn, "z", 2500, 1000)
	r.settle()
}

// settle takes bases until three in a row upload almost nothing, since RocksDB
// rewrites an ingested file in its own time.
func (r *rig) settle() {
	quiet := 0
	eventually(r.T, "bases are incremental", func() bool {
		r.small("a")
		r.base()
		timelines, err := r.archive.List(r.Context())
		check(r.T, err)
		bases := timelines[0].Bases
		if quiet++; bases[len(bases)-1].Bytes < 2_500_000 || bases[len(bases)-1].NewBytes > 50_000 {
			quiet = 0
		}
		return quiet == 3
	})
}

func (r *rig) wantHolds(store kv.Store, want map[string]string) {
	r.Helper()
	txn, err := store.Snapshot()
	check(r.T, err)
	defer txn.Cancel()
	got := map[string]string{}
	check(r.T, txn.Scan(kv.Range{Start: []byte("a"), End: []byte("~")}, func(batch []kv.Entry) (bool, error) {
		for _, entry := range batch {
			got[string(entry.Key)] = string(entry.Value)
		}
		return true, nil
	}))
	if !maps.Equal(got, want) {
		r.Fatalf("the store's %d keys are not the model's %d", len(got), len(want))
	}
}

func (r *rig) restore(url string, opts RestoreOptions) error {
	opts.Store = smallBudget
	_, err := r.archive.Restore(r.Context(), url, opts)
	return err
}

func (r *rig) wantRestores(opts RestoreOptions, want map[string]string) {
	r.Helper()
	url := r.newURL()
	check(r.T, r.restore(url, opts))
	store, err := open.Existing(url, smallBudget)
	check(r.T, err)
	defer func() { check(r.T, store.Close()) }()
	r.wantHolds(store, want)
}

// wantMoments restores each moment from one on, and the latest state.
func (r *rig) wantMoments(from int) {
	r.Helper()
	for _, m := range r.moments[from:] {
		r.wantRestores(RestoreOptions{Time: m.at}, m.model)
	}
	r.wantRestores(RestoreOptions{}, r.model)
	_, err := r.archive.Verify(r.Context())
	check(r.T, err)
}

func (r *rig) entries(folder string) []entry {
	entries, err := r.archive.list(r.Context(), folder, folder, "")
	check(r.T, err)
	return entries
}
