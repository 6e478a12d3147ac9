package kvtest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/storedir"
)

// childDirVariable makes the test binary write to a store until it is killed.
const childDirVariable = "KVTEST_CHILD_DIR"

// RunDurable checks a store that keeps a directory and a commit log. It must be
// all that its test function does, since it runs that test again as a child.
func RunDurable(t *testing.T, opener Opener) {
	s := suite{opener}
	if dir := os.Getenv(childDirVariable); dir != "" {
		s.writeUntilKilled(t, dir)
	}
	parent := t.Name()
	t.Run("Kill", func(t *testing.T) { s.kill(t, parent) })
	t.Run("Reopen", s.reopen)
	t.Run("TornTail", s.tornTail)
	t.Run("FailedSync", s.failedSync)
	t.Run("Checkpoint", s.checkpoint)
	t.Run("PowerLoss", s.powerLoss)
	t.Run("LostLogTail", s.lostLogTail)
	t.Run("DamagedFiles", s.damagedFiles)
}

func (s suite) writeUntilKilled(t *testing.T, dir string) {
	store := s.open(t, Config{Dir: dir, CacheBytes: 4 * smallCache})
	seq := int(begin(t, store.Snapshot).Seq())
	together(t, 8, func(worker int) error {
		random := rand.New(rand.NewPCG(uint64(seq), uint64(worker)))
		for i := 0; ; i++ {
			receipt := fmt.Sprintf("receipt-%d-%d-%d", seq, worker, i)
			if err := transfer(store, random, []byte(receipt)); err != nil {
				return err
			}
			fmt.Println(receipt)
		}
	})
}

func (s suite) kill(t *testing.T, test string) {
	dir := t.TempDir()
	var receipts []string
	for round := range 3 {
		child := exec.Command(os.Args[0], "-test.run=^"+test+"$", "-test.timeout=1m")
		child.Env = append(os.Environ(), childDirVariable+"="+dir)
		output, err := child.StdoutPipe()
		must(t, errors.Join(err, child.Start()))
		var secondOpen error
		for lines, n := bufio.NewScanner(output), 0; lines.Scan(); n++ {
			receipts = append(receipts, lines.Text())
			if n == 100+250*round {
				_, secondOpen = s.opener(Config{Dir: dir})
				must(t, child.Process.Kill())
			}
		}
		if err := child.Wait(); child.ProcessState.Exited() {
			t.Fatalf("the child ended by itself: %v\n%s", err, strings.Join(receipts, "\n"))
		}
		wantError(t, secondOpen, storedir.ErrLocked)
	}
	wantReceipts(t, s.open(t, Config{Dir: dir}), receipts)
}

func (s suite) reopen(t *testing.T) {
	config := Config{Dir: t.TempDir()}
	for round := range 4 {
		config.NeverSync = round == 1
		store := s.open(t, config)
		wantEqual(t, "sequence number", begin(t, store.Snapshot).Seq(), uint64(2*round))
		wantEqual(t, "counter", counter(t, store, "n"), round)
		entries, err := collect(begin(t, store.Snapshot), kv.Prefix([]byte("r")))
		must(t, err)
		if round > 0 {
			wantEqual(t, "entries", entries, []kv.Entry{{Key: numbered("r", round-1), Value: []byte{}}})
		}
		must(t, increment(store, "n"))
		must(t, update(store, func(txn kv.Txn) error {
			return errors.Join(txn.DeleteRange([]byte("r"), []byte("s")), txn.Put(numbered("r", round), nil))
		}))
		must(t, store.Close())
	}
}

// tornTail gives a new store the log of another, damaged in or before its last
// commit. That is all there is after a crash ahead of the first checkpoint.
func (s suite) tornTail(t *testing.T) {
	source := t.TempDir()
	store := s.open(t, Config{Dir: source})
	for i := range 3 {
		must(t, update(store, func(txn kv.Txn) error {
			return errors.Join(add(txn, []byte("n"), 1), txn.Put([]byte("mark"), numbered("commit", i)))
		}))
	}
	must(t, store.Close())
	segments, err := filepath.Glob(filepath.Join(source, "log", "*.log"))
	must(t, err)
	log, err := os.ReadFile(segments[0])
	must(t, err)

	withLog := func(log []byte) Config {
		config := Config{Dir: t.TempDir()}
		must(t, s.open(t, config).Close())
		must(t, os.WriteFile(filepath.Join(config.Dir, "log", filepath.Base(segments[0])), log, 0o600))
		return config
	}
	config := withLog(log[:bytes.Index(log, numbered("commit", 2))])
	for want := 2; want <= 3; want++ {
		store = s.open(t, config)
		wantEqual(t, "counter", counter(t, store, "n"), want)
		must(t, errors.Join(increment(store, "n"), store.Close()))
	}

	log[bytes.Index(log, numbered("commit", 1))] ^= 1
	_, err = s.opener(withLog(log))
	wantError(t, err, kv.ErrCorrupt)
}

func (s suite) failedSync(t *testing.T) {
	injected := errors.New("injected failure")
	var failing atomic.Bool
	syncing, fail := make(chan struct{}, 1), make(chan struct{})
	config := Config{Dir: t.TempDir(), BeforeSync: func() error {
		if !failing.Load() {
			return nil
		}
		select {
		case syncing <- struct{}{}:
		default:
		}
		<-fail
		return injected
	}}
	store := s.open(t, config)
	commits := watch(t, store)
	must(t, increment(store, "n"))

	failing.Store(true)
	results := make(chan error)
	go func() { results <- increment(store, "n") }()
	<-syncing
	dependants := []func(kv.Txn) error{
		func(txn kv.Txn) error { return add(txn, []byte("n"), 1) },
		func(kv.Txn) error { return nil },
		func(kv.Txn) error { return errors.New("an error drawn from an unsynced commit") },
		kv.Txn.BeforeEffect,
	}
	for _, dependant := range dependants {
		saw := make(chan uint64)
		go func() {
			results <- update(store, func(txn kv.Txn) error { saw <- txn.Seq(); return dependant(txn) })
		}()
		if seq := <-saw; seq < 2 {
			t.Fatalf("an attempt began at commit %d, not on the unsynced one", seq)
		}
	}
	wantEqual(t, "counter during the sync", counter(t, store, "n"), 1)
	close(fail)
	for range len(dependants) + 1 {
		wantError(t, <-results, injected)
	}
	wantError(t, store.Health(), injected)
	wantError(t, increment(store, "n"), injected)
	flush(t, store)
	wantEqual(t, "counter after the failure", counter(t, store, "n"), 1)

	failing.Store(false)
	eventually(t, "the store recovers", func() bool { return store.Health() == nil })
	must(t, update(store, func(txn kv.Txn) error { return add(txn, []byte("n"), 10) }))
	for _, want := range []int{1, 11} {
		wantEqual(t, "watched value", decode((<-commits).Changes[0].After), want)
	}
	must(t, store.Close())
	wantEqual(t, "counter after reopening", counter(t, s.open(t, config), "n"), 11)
}

// checkpoint writes until the store has dropped the start of its log.
func (s suite) checkpoint(t *testing.T) {
	config := Config{Dir: t.TempDir(), NeverSync: true}
	store := s.open(t, config)
	must(t, increment(store, "early"))
	first, err := filepath.Glob(filepath.Join(config.Dir, "log", "*.log"))
	must(t, err)
	writes, filler := 0, make([]byte, 2<<20)
	eventually(t, "the first segment goes", func() bool {
		must(t, update(store, func(txn kv.Txn) error {
			return errors.Join(add(txn, []byte("n"), 1), txn.Put([]byte("filler"+strconv.Itoa(writes%3)), filler))
		}))
		writes++
		_, err := os.Stat(first[0])
		return err != nil
	})
	must(t, store.Close())
	store = s.open(t, config)
	wantEqual(t, "counters", []int{counter(t, store, "early"), counter(t, store, "n")}, []int{1, writes})
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for tries := 0; !done(); tries++ {
		if tries == 3000 {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}
