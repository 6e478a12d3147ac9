package kvtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/kv"
)

func (s suite) writeSkew(t *testing.T) {
	store := s.open(t, Config{})
	first, second := begin(t, store.Begin), begin(t, store.Begin)
	for txn, key := range map[kv.Txn]string{first: "a", second: "b"} {
		must(t, txn.GetMany([][]byte{[]byte("a"), []byte("b")}, make([][]byte, 2)))
		must(t, txn.Put([]byte(key), nil))
	}
	must(t, first.Commit())
	wantError(t, second.Commit(), kv.ErrConflict)
}

func (s suite) phantom(t *testing.T) {
	store := s.open(t, Config{})
	for i := range 100 {
		must(t, put(store, string(numbered("p", 2*i)), ""))
	}
	for _, c := range []struct {
		reverse bool
		insert  int
		want    error
	}{{false, 1, kv.ErrConflict}, {false, 101, nil}, {true, 197, kv.ErrConflict}, {true, 103, nil}} {
		txn := begin(t, store.Begin)
		r := kv.Range{Start: []byte("p"), End: []byte("q"), Reverse: c.reverse, Expect: 3}
		must(t, txn.Scan(r, func([]kv.Entry) (bool, error) { return false, nil }))
		must(t, txn.Put([]byte("result"), nil))
		must(t, put(store, string(numbered("p", c.insert)), ""))
		wantError(t, txn.Commit(), c.want)
	}
}

// oldTransaction validates against commits that have long left the write buffer.
func (s suite) oldTransaction(t *testing.T) {
	store := s.open(t, Config{})
	outcomes := map[string]error{"untouched": nil, "written": kv.ErrConflict, "cleared": kv.ErrConflict}
	txns := map[string]kv.Txn{}
	for key := range outcomes {
		txns[key] = begin(t, store.Begin)
	}
	for round := range 6 {
		must(t, put(store, string(numbered("other", round)), ""))
		if round == 2 {
			must(t, put(store, "written", "1"))
			must(t, update(store, func(txn kv.Txn) error { return txn.DeleteRange([]byte("c"), []byte("d")) }))
		}
		flush(t, store)
	}
	for key, want := range outcomes {
		must(t, add(txns[key], []byte(key), 1))
		wantError(t, txns[key].Commit(), want)
	}
}

func incrementTogether(t testing.TB, store kv.Store, writers, each int) {
	together(t, writers, func(int) (err error) {
		for i := 0; i < each && err == nil; i++ {
			err = increment(store, "counter")
		}
		return err
	})
}

func (s suite) increments(t *testing.T) {
	store := s.open(t, Config{CacheBytes: smallCache})
	incrementTogether(t, store, 32, 100)
	wantEqual(t, "counter", counter(t, store, "counter"), 3200)
}

const accounts = 300

// transfer moves money between accounts, whose balances always add up to 0.
func transfer(store kv.Store, random *rand.Rand, receipt []byte) error {
	from, to, amount := numbered("account", random.IntN(accounts)), numbered("account", random.IntN(accounts)), random.IntN(100)
	return update(store, func(txn kv.Txn) error {
		return errors.Join(add(txn, from, -amount), add(txn, to, amount), txn.Put(receipt, nil))
	})
}

// audit adds up the accounts by scan and by key.
func audit(store kv.Store, reverse bool) error {
	txn, err := store.Snapshot()
	if err != nil {
		return err
	}
	defer txn.Cancel()
	r := kv.Prefix([]byte("account"))
	r.Reverse = reverse
	entries, err := collect(txn, r)
	keys, values := make([][]byte, accounts), make([][]byte, accounts)
	for i := range keys {
		keys[i] = numbered("account", i)
	}
	if err := errors.Join(err, txn.GetMany(keys, values)); err != nil {
		return err
	}
	scanned, fetched := 0, 0
	for _, entry := range entries {
		scanned += decode(entry.Value)
	}
	for _, value := range values {
		fetched += decode(value)
	}
	if scanned != 0 || fetched != 0 {
		return fmt.Errorf("at commit %d the accounts add up to %d by scan and %d by key", txn.Seq(), scanned, fetched)
	}
	return nil
}

func (s suite) transfers(t *testing.T) {
	for _, cacheBytes := range []int64{smallCache, 8 * smallCache} {
		store := s.open(t, Config{CacheBytes: cacheBytes, NeverSync: true})
		together(t, 6, func(worker int) (err error) {
			random := rand.New(rand.NewPCG(1, uint64(worker)))
			for i := 0; i < 500 && err == nil; i++ {
				if err = transfer(store, random, numbered("receipt", worker)); err == nil && i%10 == 0 {
					err = audit(store, worker%2 == 0)
				}
			}
			return err
		})
	}
}

// noStarvation pits a long attempt against a rival that keeps writing its key.
// The attempt also waits for independent transactions, which must get through.
func (s suite) noStarvation(t *testing.T) {
	store := s.open(t, Config{NeverSync: true})
	var won atomic.Bool
	attempts := 0
	together(t, 2, func(worker int) error {
		for worker == 1 && !won.Load() {
			if err := increment(store, "hot"); err != nil {
				return err
			}
		}
		if worker == 1 {
			return nil
		}
		defer won.Store(true)
		return update(store, func(txn kv.Txn) error {
			attempts++
			err := add(txn, []byte("hot"), 1)
			incrementTogether(t, store, 4, 50)
			return errors.Join(err, increment(store, "sequence"))
		})
	})
	if attempts > 12 {
		t.Fatalf("the attempt ran %d times", attempts)
	}
	wantEqual(t, "nested commits", counter(t, store, "sequence"), attempts)
	wantEqual(t, "commits of other goroutines", counter(t, store, "counter"), 200*attempts)
}

// selfConflict is an attempt that can never win, and must still end. It runs on
// synctest's clock, since it waits out every time limit.
func (s suite) selfConflict(t *testing.T) {
	t.Cleanup(func() { time.Sleep(time.Minute) }) // Lets a backend's tickers see that it has closed.
	store := s.open(t, Config{NeverSync: true})
	wantError(t, update(store, func(txn kv.Txn) error {
		return errors.Join(add(txn, []byte("k"), 1), increment(store, "k"))
	}), kv.ErrConflict)
}

func (s suite) effectIsNotRetried(t *testing.T) {
	store, attempts := s.open(t, Config{}), 0
	err := update(store, func(txn kv.Txn) error {
		attempts++
		return errors.Join(add(txn, []byte("k"), 10), txn.BeforeEffect(), increment(store, "k"))
	})
	wantError(t, err, kv.ErrConflict)
	wantEqual(t, "attempts and value", []int{attempts, counter(t, store, "k")}, []int{1, 1})
}

func (s suite) panicReleases(t *testing.T) {
	store, attempts := s.open(t, Config{}), 0
	defer func() {
		wantEqual(t, "panic", recover(), any("stop"))
		must(t, increment(store, "k"))
		wantEqual(t, "value", counter(t, store, "k"), 4)
	}()
	must(t, update(store, func(txn kv.Txn) error {
		must(t, add(txn, []byte("k"), 10))
		if attempts++; attempts == 4 {
			panic("stop")
		}
		return increment(store, "k")
	}))
}
