package kvtest

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/varodb/varo/kv"
)

func (s suite) limits(t *testing.T) {
	store := s.open(t, Config{})
	txn := begin(t, store.Begin)
	longest := bytes.Repeat([]byte{0xFF}, kv.MaxKeyBytes)
	tooLong := append(longest[:len(longest):len(longest)], 0xFF)
	must(t, txn.Put(longest, nil))
	wantError(t, txn.Put(tooLong, nil), kv.ErrKeyTooLong)
	wantError(t, txn.PutStamped(longest[kv.StampBytes-1:], nil), kv.ErrKeyTooLong)
	if txn.Put(nil, nil) == nil || txn.Delete([]byte("\x00head")) == nil {
		t.Fatal("a write to the store's own keys was accepted")
	}
	must(t, txn.Commit())
	txn.Cancel()
	_, err := txn.Get(longest)
	wantError(t, err, kv.ErrFinished)
	wantError(t, txn.Commit(), kv.ErrFinished)

	flush(t, store)
	all, err := collect(begin(t, store.Snapshot), kv.Range{End: tooLong})
	must(t, err)
	wantEqual(t, "all entries", all, []kv.Entry{{Key: longest, Value: []byte{}}})
}

func (s suite) largeValues(t *testing.T) {
	store := s.open(t, Config{})
	var want []kv.Entry
	var keys, values [][]byte
	for i, size := range []int{10, 3 << 20, 0, 100 << 10, 100 << 10, 200 << 10} {
		entry := kv.Entry{Key: numbered("v", i), Value: bytes.Repeat([]byte{byte(i)}, size)}
		want, keys, values = append(want, entry), append(keys, entry.Key), append(values, nil)
		must(t, put(store, string(entry.Key), string(entry.Value)))
	}
	flush(t, store)
	txn := begin(t, store.Snapshot)
	for range 2 {
		got, err := collect(txn, kv.Prefix([]byte("v")))
		must(t, errors.Join(err, txn.GetMany(keys, values)))
		wantEqual(t, "entries", len(got), len(want))
		for i, entry := range want {
			if !bytes.Equal(got[i].Value, entry.Value) || !bytes.Equal(values[i], entry.Value) {
				t.Fatalf("value %d differs", i)
			}
		}
	}
}

// largeTransaction reads enough keys to coarsen a read set, and scans across
// long runs of its own deletes.
func (s suite) largeTransaction(t *testing.T) {
	const rows = 70_000
	store := s.open(t, Config{})
	txn := begin(t, store.Begin)
	loser := begin(t, store.Begin)
	for i := range rows {
		key := numbered("r", i*7919%rows)
		_, err := loser.Get(key)
		must(t, errors.Join(err, add(txn, key, 1)))
	}
	for i := 100; i < 10_000; i++ {
		must(t, txn.Delete(numbered("r", i)))
	}
	for _, reverse := range []bool{false, true} {
		all, err := collect(txn, kv.Range{Start: []byte("r"), End: numbered("r", 10_100), Reverse: reverse})
		must(t, err)
		wantEqual(t, "rows", len(all), 200)
	}
	must(t, put(store, "unrelated", ""))
	must(t, txn.Commit())
	must(t, loser.Put([]byte("x"), nil))
	wantError(t, loser.Commit(), kv.ErrConflict)
}

// ascendingReads gives a store that reads ahead every chance to be wrong.
func (s suite) ascendingReads(t *testing.T) {
	const rows = 2000
	store := s.open(t, Config{CacheBytes: smallCache})
	want := func(i int) []byte { return [][]byte{encode(i), {}, nil}[i%3] }
	must(t, update(store, func(txn kv.Txn) (err error) {
		for i := 0; i < rows && err == nil; i++ {
			err = txn.Replace(appendID(nil, "k", i), nil, want(i))
		}
		return err
	}))
	flush(t, store)
	txn := begin(t, store.Begin)
	must(t, put(store, string(appendID(nil, "k", 1001)), "later"))
	flush(t, store)
	for i := range rows {
		value, err := txn.Get(appendID(nil, "k", i))
		must(t, err)
		wantEqual(t, "value", value, want(i))
	}
	must(t, txn.Put([]byte("x"), nil))
	wantError(t, txn.Commit(), kv.ErrConflict)
}

func (s suite) scanIgnoresLaterWrites(t *testing.T) {
	txn := begin(t, s.open(t, Config{}).Begin)
	for i := range 300 {
		must(t, txn.Put(numbered("k", 2*i), []byte("old")))
	}
	r, seen := kv.Prefix([]byte("k")), 0
	must(t, txn.Scan(r, func(batch []kv.Entry) (bool, error) {
		clear(r.End)
		for _, entry := range batch {
			wantEqual(t, "entry", entry, kv.Entry{Key: numbered("k", 2*seen), Value: []byte("old")})
			seen++
		}
		_, err := collect(txn, kv.Prefix([]byte("k")))
		return true, errors.Join(err, txn.DeleteRange([]byte("k"), []byte("l")),
			txn.Put(numbered("k", 2*seen+1), nil), txn.Put(numbered("k", 2*seen+2), nil))
	}))
	wantEqual(t, "entries", seen, 300)
}

func (s suite) close(t *testing.T) {
	store := s.open(t, Config{})
	must(t, put(store, "a", "1"))
	flush(t, store)
	reader, writer := begin(t, store.Snapshot), begin(t, store.Begin)
	must(t, writer.Put([]byte("b"), nil))
	must(t, store.Close())

	_, err := collect(reader, kv.Prefix([]byte("a")))
	wantError(t, err, kv.ErrClosed)
	wantError(t, writer.Commit(), kv.ErrClosed)
	wantError(t, put(store, "a", "2"), kv.ErrClosed)
	wantError(t, store.Health(), kv.ErrClosed)
	_, err = store.Snapshot()
	wantError(t, err, kv.ErrClosed)
}

// watch returns the store's commits. Their Read must not be called.
func watch(t testing.TB, store kv.Store) <-chan kv.Commit {
	commits := make(chan kv.Commit, 1024)
	t.Cleanup(store.Watch(func(batch []*kv.Commit) {
		for _, commit := range batch {
			commits <- *commit
		}
	}, func(err error) { t.Errorf("the watcher was lost: %v", err) }))
	return commits
}

func (s suite) watchOrder(t *testing.T) {
	const writers, each = 8, 100
	store := s.open(t, Config{CacheBytes: smallCache})
	var previous kv.Commit
	check := func(commit *kv.Commit) error {
		n, change := int(commit.Seq), commit.Changes[0]
		if commit.Seq != previous.Seq+1 || commit.Time.Before(previous.Time) || decode(change.Before) != n-1 || decode(change.After) != n {
			return fmt.Errorf("commit %+v follows %+v", *commit, previous)
		}
		previous = *commit
		txn, err := commit.Read()
		if err != nil {
			return err
		}
		defer txn.Cancel()
		value, err := txn.Get(change.Key)
		if err == nil && decode(value) != n {
			err = fmt.Errorf("the snapshot of commit %d reads %d", n, decode(value))
		}
		return err
	}
	results := make(chan error, writers*each+1)
	defer store.Watch(func(batch []*kv.Commit) {
		for _, commit := range batch {
			results <- check(commit)
		}
	}, func(err error) { results <- err })()
	incrementTogether(t, store, writers, each)
	for range writers * each {
		must(t, <-results)
	}
}

func (s suite) slowWatcher(t *testing.T) {
	store := s.open(t, Config{CacheBytes: smallCache, NeverSync: true})
	stuck, resume, lost := make(chan struct{}), make(chan struct{}), make(chan error)
	defer store.Watch(func([]*kv.Commit) {
		close(stuck) // A second delivery would panic.
		<-resume
	}, func(err error) { lost <- err })()
	must(t, put(store, "k", ""))
	<-stuck
	for range 8 {
		must(t, put(store, "k", string(make([]byte, 512<<10))))
	}
	close(resume)
	if <-lost == nil {
		t.Fatal("the watcher was lost without a reason")
	}
}
