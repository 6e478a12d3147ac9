package backup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/varodb/varo/kv/open"
)

func (r *rig) tableBytes(folder string) (total int64) {
	paths, _ := filepath.Glob(filepath.Join(r.dir, folder, "*.sst"))
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil {
			total += info.Size()
		}
	}
	return total
}

// startWithColdFile ends with a base that has a file on the cold tier.
func (r *rig) startWithColdFile() {
	r.startWithSettledFile()
	eventually(r.T, "the ingested file is cold", func() bool {
		return r.tableBytes("cold/cold") > 2_500_000 && r.tableBytes("hot/rocksdb") < 100_000
	})
	r.settle()
}

func TestLowerLevelsAreCold(t *testing.T) {
	r := newRig(t, tieredForm)
	store, err := open.Local(r.url()+"&sync=never", smallBudget)
	check(t, err)
	for i := range 200 {
		txn, err := store.Begin()
		check(t, err)
		for range 200 {
			key, value := fmt.Sprintf("a%x", r.random.Uint64()), make([]byte, 1000+i)
			_, _ = r.random.Read(value)
			r.model[key] = string(value)
			check(t, txn.Put([]byte(key), value))
		}
		check(t, txn.Commit())
	}
	check(t, store.Checkpoint())
	eventually(t, "the hot tier fits its size", func() bool { return r.tableBytes("hot/rocksdb") <= 16<<20 })
	r.wantHolds(store, r.model)
	check(t, store.Close())
}

func TestMissingTierIsAnError(t *testing.T) {
	r, other := newRig(t, tieredForm), t.TempDir()
	r.startWithColdFile()
	r.stop()
	for _, url := range []string{fmt.Sprintf(tieredForm, other), "rocksdb://" + other + "/plain"} {
		store, err := open.Store(url, smallBudget)
		check(t, err)
		check(t, store.Close())
	}
	for url, want := range map[string]string{
		"@/hot":                          "add cold=DIR",
		"@/hot?cold=@/cold&hot-size=1GB": "add wal=DIR",
		"@/hot?cold=@/none&hot-size=1GB&wal=@/wal":       "is the volume mounted",
		"@/hot?cold=@/cold&hot-size=1GB&wal=@/none":      "is the volume mounted",
		"@/hot?cold=@/wal&hot-size=1GB&wal=@/cold":       "holds a store's wal files",
		"@/hot?cold=#/cold&hot-size=1GB&wal=#/wal":       "another store",
		"@/hot?cold=#/cold&hot-size=1GB&wal=@/wal":       "different stores",
		"@/new?cold=@/cold&hot-size=1GB&wal=@/wal":       "local disk was lost",
		"#/plain?wal=@/none":                             "created without",
		"@/hot?cold=@/cold":                              "go together",
		"@/hot?cold=@/cold&hot-size=1MB":                 "at least 16 MiB",
		"@/hot?cold=@/hot/cold&hot-size=1GB&wal=@/other": "overlaps",
	} {
		_, err := open.Store("rocksdb://"+strings.NewReplacer("@", r.dir, "#", other).Replace(url), smallBudget)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", url, err, want)
		}
	}
	if err := r.restore("rocksdb://"+t.TempDir(), RestoreOptions{}); err == nil || !strings.Contains(err.Error(), "add cold=DIR") {
		t.Errorf("restoring without a cold tier: %v", err)
	}
	check(t, os.RemoveAll(filepath.Join(other, "hot")))
	if err := r.restore(fmt.Sprintf(tieredForm, other), RestoreOptions{}); err == nil {
		t.Error("a restore took another store's volumes")
	}
	r.wantRestores(RestoreOptions{}, r.model)
}

func TestLostLocalDiskLosesNothing(t *testing.T) {
	r := newRig(t, tieredForm)
	r.startWithColdFile()
	r.large("a")
	r.small("b")
	r.caughtUp()
	r.place.Interrupt()
	r.large("c")
	r.small("a")
	r.stop()
	r.place.Resume()
	check(t, os.RemoveAll(filepath.Join(r.dir, "hot")))
	wantError(t, r.restore(r.url(), RestoreOptions{Time: r.moments[0].at}), ErrNotEmpty)

	// The cold file must be reused, since the archive no longer has it.
	var m manifest
	check(t, r.archive.readJSON(t.Context(), r.store.currentState().Base, &m))
	for _, f := range m.Files {
		if strings.HasPrefix(f.Name, "cold/") && f.Size > 2_500_000 {
			check(t, r.archive.objects.Delete(t.Context(), f.Chunks[0].Object))
		}
	}
	wantError(t, r.restore(r.newURL(), RestoreOptions{}), ErrGap)

	store, err := r.open(r.url(), true)
	check(t, err)
	r.wantHolds(store, r.model)
	r.store = store
	r.caughtUp()
	if timeline := store.currentState().Timeline; timeline != 1 {
		t.Errorf("the store is on timeline %d", timeline)
	}
}

func TestLostLocalDiskWithoutALogVolume(t *testing.T) {
	r := newRig(t, "rocksdb://%s/hot?cold=%[1]s/cold&hot-size=16MiB")
	r.startWithColdFile()
	r.small("a")
	r.stop()
	check(t, os.RemoveAll(filepath.Join(r.dir, "hot")))
	check(t, r.restore(r.url(), RestoreOptions{}))
	r.start()
	r.wantHolds(r.store, r.model)
	r.small("b")
	r.stop()
	r.wantMoments(len(r.moments) - 2)
}
