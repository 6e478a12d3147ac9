package backup

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/storedir"
)

func TestEveryMomentRestores(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.small("a")
		r.large("b")
		r.small("a")
		r.base()
		r.small("b")
		r.stop()
		r.start()
		r.large("a")
		r.small("c")
		r.stop()
		if ingests := len(r.entries(ingestFolder)); r.form != memForm && ingests != 2 {
			r.Errorf("%d commits were ingested, want 2", ingests)
		}
		r.wantMoments(0)
	})
}

func TestBacklogOutlastsCheckpointsAndRestarts(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.place.Interrupt()
		r.large("a")
		for range 8 {
			r.write(r.store, "b", 200, 1000)
			check(r.T, r.store.Log().Prepare())
		}
		check(r.T, r.store.Checkpoint())
		eventually(r.T, "the lag shows", func() bool { return r.store.failing.Load() && r.store.lag() > 0 && r.store.backlog() == 9 })
		r.stop()
		var err error
		r.store, err = r.open(r.url(), false)
		check(r.T, err)
		r.small("a")
		r.place.Resume()
		r.caughtUp()
		r.wantRestores(RestoreOptions{Time: r.moments[0].at}, r.moments[0].model)
		r.wantMoments(8)
		r.small("a")
		check(r.T, r.store.Checkpoint())
		eventually(r.T, "the backlog leaves the disk", func() bool {
			logs, _ := filepath.Glob(r.store.layout.LogHome() + "/log/*.log")
			kept, _ := filepath.Glob(r.store.layout.LogHome() + "/kept/*")
			return len(logs) == 1 && len(kept) == 0
		})
	})
}

func TestBaseUploadsOnlyNewFiles(t *testing.T) {
	r := newRig(t, rocksForm)
	r.startWithSettledFile()
	r.wantMoments(len(r.moments) - 1)
}

func TestRestoreNamesWhatIsWrong(t *testing.T) {
	r := newRig(t, memForm)
	check(t, r.archive.objects.Prepare())
	wantError(t, r.restore(r.newURL(), RestoreOptions{}), ErrNoBackup)
	r.start()
	r.small("a")
	r.base()
	for range 3 {
		r.small("b")
		r.caughtUp()
	}
	r.stop()
	wantError(t, r.restore(r.url(), RestoreOptions{}), ErrNotEmpty)
	if err := r.restore(r.newURL(), RestoreOptions{Time: time.Unix(1, 0)}); err == nil || !strings.Contains(err.Error(), "before the archive began") {
		t.Errorf("restoring a moment before the archive: %v", err)
	}

	ctx, objects, url := t.Context(), r.archive.objects, r.newURL()
	for _, victim := range []entry{r.entries(segmentFolder)[2], r.entries(chunkFolder)[0]} {
		wantRefusal := func(want error) {
			t.Helper()
			wantError(t, r.restore(url, RestoreOptions{}), want)
			_, err := r.archive.Verify(ctx)
			wantError(t, err, want)
		}
		data, err := objects.Read(ctx, victim.name, nil)
		check(t, err)
		check(t, objects.Delete(ctx, victim.name))
		wantRefusal(ErrGap)
		data[len(data)/2] ^= 1
		check(t, objects.Create(ctx, victim.name, data))
		wantRefusal(ErrDamaged)
		data[len(data)/2] ^= 1
		check(t, objects.Delete(ctx, victim.name))
		check(t, objects.Create(ctx, victim.name, data))
	}
	if _, err := open.Existing(url, smallBudget); err == nil {
		t.Error("a failed restore left a store")
	}
	check(t, r.restore(url, RestoreOptions{}))
}

func TestKilledRestoreIsRefusedAndRedone(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.small("a")
		r.stop()
		r.dir = r.TempDir()
		site, err := surveySite(r.url())
		check(r.T, err)
		lock, err := site.claim()
		check(r.T, err)
		check(r.T, os.WriteFile(filepath.Join(site.layout.Dir, "checkpoint"), []byte("half"), 0o600))
		check(r.T, lock.Close())
		if _, err := open.Store(r.url(), smallBudget); err == nil || !strings.Contains(err.Error(), "has not finished") {
			r.Fatalf("opening half a store: %v", err)
		}
		store, err := r.open(r.url(), true)
		check(r.T, err)
		r.wantHolds(store, r.model)
	})
}

func TestEncryption(t *testing.T) {
	r := newRig(t, memForm)
	key := strings.Repeat("k", minKeyBytes)
	r.archive = r.withKey(key)
	r.start()
	r.small("a")
	r.base()
	r.stop()
	for _, e := range append(r.entries(segmentFolder), r.entries(chunkFolder)...) {
		data, err := r.archive.objects.Read(t.Context(), e.name, nil)
		if check(t, err); bytes.Contains(data, []byte(r.model["a000000"])) {
			t.Errorf("%s holds a value in the clear", e.name)
		}
	}
	for _, wrong := range []string{"", key + "x"} {
		r.archive = r.withKey(wrong)
		wantError(t, r.restore(r.newURL(), RestoreOptions{}), ErrKey)
		_, err := r.open(r.url(), false)
		wantError(t, err, ErrKey)
	}
	r.archive = r.withKey(key + "\n")
	r.wantMoments(0)
}

func TestRestoredServerStartsATimeline(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.small("a")
		r.small("b")
		r.caughtUp()
		old, oldModel := r.store, r.model
		r.dir, r.model = r.TempDir(), maps.Clone(r.moments[0].model)
		check(r.T, r.restore(r.url(), RestoreOptions{Time: r.moments[0].at}))
		r.start()
		r.small("c")
		r.stop()
		r.wantMoments(0)

		// Without its own base, the new timeline is reached through the old.
		check(r.T, r.archive.objects.Delete(r.Context(), r.store.currentState().Base))
		r.wantMoments(2)

		newModel := r.model
		r.model = oldModel
		r.write(old, "d", 1, 1)
		check(r.T, old.Close())
		r.wantRestores(RestoreOptions{}, newModel)
		r.wantRestores(RestoreOptions{Timeline: 1}, oldModel)
	})
}

func TestTwoServersCannotShareAnArchive(t *testing.T) {
	r := newRig(t, memForm)
	r.start()
	r.small("a")
	r.stop()
	strangerURL := r.newURL()
	_, err := r.open(strangerURL, false)
	wantError(t, err, ErrConflict)
	check(t, r.restore(strangerURL, RestoreOptions{})) // The refusal left it empty.

	unrelatedURL := r.newURL()
	unrelated, err := open.Store(unrelatedURL, smallBudget)
	check(t, err)
	check(t, unrelated.Close())
	_, err = r.open(unrelatedURL, true)
	wantError(t, err, ErrConflict)

	// A copy of the directory knows the timeline. Only one of the two goes on.
	copyDir := t.TempDir()
	check(t, os.CopyFS(copyDir, os.DirFS(r.dir)))
	copyURL := "mem://" + copyDir + "/hot"
	twin, err := r.open(copyURL, false)
	check(t, err)
	r.start()
	r.small("b")
	r.caughtUp()
	want := maps.Clone(r.model)
	r.write(twin, "c", 1, 1)
	r.write(twin, "d", 1, 1)
	eventually(t, "the copy is refused", twin.failing.Load)
	check(t, twin.Close())
	_, err = r.open(copyURL, false)
	wantError(t, err, ErrConflict)
	r.wantRestores(RestoreOptions{}, want)
}

func TestCommitsWithoutABackupStartATimeline(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.small("a")
		r.stop()
		for range 2 {
			plain, err := open.Local(r.url(), smallBudget)
			check(r.T, err)
			r.write(plain, "b", 3, 10)
			check(r.T, plain.Checkpoint())
			check(r.T, plain.Close())
		}
		r.moments = r.moments[:1]
		r.start()
		r.small("c")
		r.stop()
		if got := r.store.currentState().Timeline; got != 2 {
			r.Errorf("the store is on timeline %d", got)
		}
		r.wantMoments(0)
	})
}

func TestMemoryStoreRestoresItself(t *testing.T) {
	r := newRig(t, memForm)
	for _, prefix := range []string{"a", "b", "c"} {
		store, err := r.open("memory", true)
		check(t, err)
		r.wantHolds(store, r.model)
		r.write(store, prefix, 5, 10)
		check(t, store.Close())
		if names, err := storedir.Contents(filepath.Dir(store.scratch)); err != nil || len(names) > 0 {
			t.Errorf("the backlog's directory is left with %v, %v", names, err)
		}
	}
	r.wantMoments(0)
}

func TestPruningKeepsTheWindow(t *testing.T) {
	eachKind(t, func(r *rig) {
		r.start()
		r.large("a")
		r.base()
		r.small("a")
		r.base()
		r.large("b")
		r.stop()
		r.dir = r.TempDir()
		check(r.T, r.restore(r.url(), RestoreOptions{}))
		r.start()
		r.small("b")
		r.base()
		r.small("c")
		r.caughtUp()
		unpublished := entryName(chunkFolder, 2, 1000, 1)
		check(r.T, r.archive.create(r.Context(), unpublished, new(buffer)))
		for _, from := range []int{1, 2, 4} {
			pruned, err := r.archive.Prune(r.Context(), r.moments[from].at)
			if check(r.T, err); pruned.Objects == 0 && from != 2 {
				r.Errorf("pruning up to moment %d deleted nothing", from)
			}
			r.wantMoments(from)
		}
		check(r.T, r.archive.read(r.Context(), unpublished, new(buffer)))
		wantError(r.T, r.restore(r.newURL(), RestoreOptions{Time: r.moments[0].at}), ErrGap)
		if bases, segments := r.entries(baseFolder), r.entries(segmentFolder); len(bases) != 1 || len(segments) != 1 {
			r.Errorf("%d bases and %d segments are left", len(bases), len(segments))
		}
		r.stop()
		r.start()
		r.small("d")
		r.base()
		r.wantMoments(5)
	})
}
