package kvtest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/varodb/varo/kv"
)

// listing describes every file under dir.
func listing(dir string) (files string) {
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			files += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return nil
	})
	return files
}

// copyAtRest copies a running store's files during a moment when none changes.
func copyAtRest(to, from string) (err error) {
	for range 1000 {
		before := listing(from)
		if err = errors.Join(os.RemoveAll(to), os.CopyFS(to, os.DirFS(from))); err == nil && listing(from) == before {
			return nil
		}
	}
	return errors.Join(errors.New("the files keep changing"), err)
}

// powerLoss copies the files as a sync of the log begins. They lack what the
// backend has not checkpointed, and are all that a disk must hold until the next
// sync begins, so they must have every commit acknowledged by then.
func (s suite) powerLoss(t *testing.T) {
	type image struct {
		dir      string
		receipts []string
	}
	var mu sync.Mutex // Guards the three below.
	var images []image
	var receipts []string
	syncs, dir, spare := 0, t.TempDir(), t.TempDir()
	const syncsPerImage = 30
	store := s.open(t, Config{Dir: dir, CacheBytes: 4 * smallCache, BeforeSync: func() error {
		mu.Lock()
		defer mu.Unlock()
		if syncs++; syncs%syncsPerImage == 0 {
			return copyAtRest(filepath.Join(spare, fmt.Sprint(syncs)), dir)
		}
		if syncs > 1 && syncs%syncsPerImage == 1 {
			images = append(images, image{filepath.Join(spare, fmt.Sprint(syncs-1)), slices.Clone(receipts)})
		}
		return nil
	}})
	together(t, 4, func(worker int) error {
		random := rand.New(rand.NewPCG(1, uint64(worker)))
		for i := range 2*syncsPerImage + 2 {
			receipt := fmt.Sprintf("receipt-%d-%d", worker, i)
			if err := transfer(store, random, []byte(receipt)); err != nil {
				return err
			}
			mu.Lock()
			receipts = append(receipts, receipt)
			mu.Unlock()
		}
		return nil
	})
	must(t, store.Close())
	if len(images) < 2 {
		t.Fatalf("only %d syncs made these commits durable", syncs)
	}
	for _, image := range images {
		store := s.open(t, Config{Dir: image.dir})
		wantReceipts(t, store, image.receipts)
		must(t, store.Close())
	}
}

func wantReceipts(t *testing.T, store kv.Store, receipts []string) {
	t.Helper()
	must(t, audit(store, false))
	txn := begin(t, store.Snapshot)
	for _, receipt := range receipts {
		if value, err := txn.Get([]byte(receipt)); value == nil {
			t.Fatalf("%s was acknowledged and is lost: %v", receipt, err)
		}
	}
}

// lostLogTail gives a store that does not sync a log of which only the start
// reached the disk, whether its backend is behind that log or ahead of it.
func (s suite) lostLogTail(t *testing.T) {
	const commits = 20
	dir, running := t.TempDir(), filepath.Join(t.TempDir(), "running")
	store := s.open(t, Config{Dir: dir, NeverSync: true})
	for i := range commits {
		must(t, update(store, func(txn kv.Txn) error {
			return errors.Join(add(txn, []byte("n"), 1), txn.Put(numbered("commit", i), nil))
		}))
	}
	must(t, errors.Join(copyAtRest(running, dir), store.Close()))
	for _, dir := range []string{running, dir} {
		segments, err := filepath.Glob(filepath.Join(dir, "log", "*.log"))
		must(t, err)
		log, err := os.ReadFile(segments[0])
		must(t, err)
		// Pages reach the disk in any order, so later records may survive.
		clear(log[bytes.Index(log, numbered("commit", 5)):bytes.Index(log, numbered("commit", 9))])
		must(t, os.WriteFile(segments[0], log, 0o600))

		store := s.open(t, Config{Dir: dir})
		kept, err := collect(begin(t, store.Snapshot), kv.Prefix([]byte("commit")))
		must(t, err)
		if n := counter(t, store, "n"); n != len(kept) || n != 5 && n != commits {
			t.Fatalf("the counter is %d after %d commits", n, len(kept))
		}
		must(t, errors.Join(increment(store, "n"), store.Close()))
		wantEqual(t, "counter after reopening", counter(t, s.open(t, Config{Dir: dir}), "n"), len(kept)+1)
	}
}

// damagedFiles changes one byte at a time, in each file of a store.
func (s suite) damagedFiles(t *testing.T) {
	const rows, flipsPerFile = 300, 4
	source, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	store := s.open(t, Config{Dir: source})
	for range 3 {
		must(t, update(store, func(txn kv.Txn) error { return addToAll(txn, rows) }))
	}
	// Damage to the log's last record cannot be told from a torn write.
	must(t, errors.Join(put(store, "last", ""), store.Close()))
	refusals := 0
	must(t, fs.WalkDir(os.DirFS(source), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		whole, err := os.ReadFile(filepath.Join(source, name))
		used := len(bytes.TrimRight(whole, "\x00"))
		for flip := 0; flip < flipsPerFile && used > 0; flip++ {
			dir, damaged := t.TempDir(), bytes.Clone(whole)
			damaged[(flip*used+random.IntN(used))/flipsPerFile] ^= 0x10
			must(t, errors.Join(os.CopyFS(dir, os.DirFS(source)), os.WriteFile(filepath.Join(dir, name), damaged, 0o600)))
			if errors.Is(s.readAll(t, dir, rows, 3), kv.ErrCorrupt) {
				refusals++
			}
		}
		return err
	}))
	if refusals < flipsPerFile-1 {
		t.Fatalf("only %d damaged stores were reported as corrupt", refusals)
	}
}

// readAll fails the test on a wrong or missing row, and returns the store's errors.
func (s suite) readAll(t *testing.T, dir string, rows, want int) error {
	store, err := s.opener(Config{Dir: dir})
	if err != nil {
		return err
	}
	txn := begin(t, store.Snapshot)
	all, failure := collect(txn, kv.Prefix([]byte("r")))
	if failure == nil {
		wantEqual(t, "rows", len(all), rows)
	}
	for i, entry := range all {
		wantEqual(t, "scanned row", entry, kv.Entry{Key: numbered("r", i), Value: encode(want)})
	}
	for i := range rows {
		if value, err := txn.Get(numbered("r", i)); err != nil {
			failure = err
		} else {
			wantEqual(t, "row", value, encode(want))
		}
	}
	return errors.Join(failure, store.Close())
}
