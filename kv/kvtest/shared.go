package kvtest

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

// NewBackend makes an empty backend, and returns the way to connect a node to it.
type NewBackend func() (connect func() (shared.Backend, error), err error)

// RunShared checks the contract on one node of a shared store, and then on several.
// With -short it does only the second.
func RunShared(t *testing.T, create NewBackend) {
	if !testing.Short() {
		runOnOneNode(t, create)
	}
	runOnThreeNodes(t, create)
}

func runOnOneNode(t *testing.T, create NewBackend) {
	Run(t, func(config Config) (kv.Store, error) {
		connect, err := create()
		if err != nil {
			return nil, err
		}
		backend, err := connect()
		if err != nil {
			return nil, err
		}
		return shared.Open(backend, shared.Options{CacheBytes: config.CacheBytes, WriteSetBytes: config.WriteSetBytes})
	})
}

func runOnThreeNodes(t *testing.T, create NewBackend) {
	for name, test := range map[string]func(*testing.T, [3]*node){
		"NodesAgree": nodesAgree, "NodesSkewNoWrite": nodesSkewNoWrite, "LostAnswers": lostAnswers,
		"UnknownOutcome": unknownOutcome, "FailedReadFailsCommit": failedReadFailsCommit, "Trimming": trimming, "LeasePasses": leasePasses,
		"NodesSeeAcknowledged": nodesSeeAcknowledged, "ViewMovesPastUnrelatedCommits": viewMovesPastUnrelatedCommits,
		"NewKeysAreCheckedTogether": newKeysAreCheckedTogether, "LoserIsCarried": loserIsCarried,
	} {
		t.Run(name, func(t *testing.T) {
			connect, err := create()
			must(t, err)
			var nodes [3]*node
			for i := range nodes {
				backend, err := connect()
				must(t, err)
				nodes[i] = &node{backend: &faultyBackend{Backend: backend}}
				nodes[i].Store, err = shared.Open(nodes[i].backend, shared.Options{})
				must(t, err)
				t.Cleanup(func() { must(t, nodes[i].Close()) })
			}
			test(t, nodes)
		})
	}
}

type node struct {
	*shared.Store
	backend *faultyBackend
}

// faultyBackend loses the answers to every third Append, if told with what error.
// It cannot read the key "unreadable".
type faultyBackend struct {
	shared.Backend
	failure       atomic.Pointer[error]
	appends, gets atomic.Int64
	// rival, if set, commits just before each Append.
	rival atomic.Pointer[node]
}

func (b *faultyBackend) Append(ctx context.Context, round *shared.Round, logLimit int) (shared.Reply, error) {
	if rival := b.rival.Load(); rival != nil {
		if err := increment(rival, "rounds"); err != nil {
			return shared.Reply{}, err
		}
	}
	reply, err := b.Backend.Append(ctx, round, logLimit)
	if failure := b.failure.Load(); failure != nil && b.appends.Add(1)%3 == 1 {
		return shared.Reply{}, *failure
	}
	return reply, err
}

func (b *faultyBackend) Get(ctx context.Context, seq uint64, keys, values [][]byte) (shared.Bounds, error) {
	b.gets.Add(1)
	if string(keys[0]) == "unreadable" {
		return shared.Bounds{}, errUnreadable
	}
	return b.Backend.Get(ctx, seq, keys, values)
}

var errUnreadable = errors.New("injected failure of a read")

func failedReadFailsCommit(t *testing.T, nodes [3]*node) {
	wantError(t, update(nodes[0], func(txn kv.Txn) error {
		_, err := txn.Get([]byte("unreadable"))
		wantError(t, err, errUnreadable)
		return txn.Put([]byte("k"), nil)
	}), errUnreadable)
}

// nodesAgree has all nodes write one counter and many accounts, while one watches.
func nodesAgree(t *testing.T, nodes [3]*node) {
	const workers, each = 9, 12
	commits := watch(t, nodes[0])
	together(t, workers, func(worker int) (err error) {
		store, random := nodes[worker%3], rand.New(rand.NewPCG(1, uint64(worker)))
		for i := 0; i < each && err == nil; i++ {
			err = errors.Join(increment(store, "counter"), transfer(store, random, numbered("receipt", worker)))
		}
		return errors.Join(err, audit(store, worker%2 == 0))
	})
	for seq, n := uint64(1), 0; seq <= 2*workers*each; seq++ {
		commit := <-commits
		wantEqual(t, "sequence number", commit.Seq, seq)
		if change := commit.Changes[0]; string(change.Key) == "counter" {
			n++
			wantEqual(t, "images", []int{decode(change.Before), decode(change.After)}, []int{n - 1, n})
		}
	}
	for _, n := range nodes {
		wantEqual(t, "counter", counter(t, n, "counter"), workers*each)
	}
}

func nodesSkewNoWrite(t *testing.T, nodes [3]*node) {
	first, second := begin(t, nodes[0].Begin), begin(t, nodes[1].Begin)
	for txn, key := range map[kv.Txn]string{first: "ka", second: "kb"} {
		_, err := collect(txn, kv.Prefix([]byte("k")))
		must(t, errors.Join(err, txn.Put([]byte(key), nil)))
	}
	must(t, first.Commit())
	wantError(t, second.Commit(), kv.ErrConflict)
}

// lostAnswers writes blindly, so nothing but its id keeps a commit from happening twice.
func lostAnswers(t *testing.T, nodes [3]*node) {
	const workers, each = 6, 20
	for _, n := range nodes {
		n.backend.failure.Store(&kv.ErrUnavailable)
	}
	together(t, workers, func(worker int) (err error) {
		for i := 0; i < each && err == nil; i++ {
			err = update(nodes[worker%3], func(txn kv.Txn) error { return txn.PutStamped([]byte("s"), nil) })
		}
		return err
	})
	stamped, err := kv.Count(begin(t, nodes[0].Snapshot), kv.Prefix([]byte("s")))
	must(t, err)
	wantEqual(t, "commits", stamped, workers*each)
}

// loserIsCarried has a node lose every round, so only another's can hold its commits.
func loserIsCarried(t *testing.T, nodes [3]*node) {
	nodes[0].backend.rival.Store(nodes[1])
	incrementTogether(t, nodes[0], 3, 5)
	nodes[0].backend.rival.Store(nil)
	must(t, nodes[1].Close())
	must(t, increment(nodes[0], "counter"))
	wantEqual(t, "counter", counter(t, nodes[2], "counter"), 16)
}

func unknownOutcome(t *testing.T, nodes [3]*node) {
	nodes[0].backend.failure.Store(new(errors.New("injected failure")))
	wantError(t, increment(nodes[0], "n"), kv.ErrUnknownOutcome)
	must(t, increment(nodes[0], "n"))
	wantEqual(t, "counter", counter(t, nodes[1], "n"), 2)
}

// trimming goes as far as the oldest snapshot of any node, and on when that ends.
func trimming(t *testing.T, nodes [3]*node) {
	backend, key := nodes[0].backend, [][]byte{[]byte("kept")}
	awaitFloor := func(want uint64) {
		eventually(t, "the floor rises", func() bool {
			bounds, err := backend.Get(t.Context(), want, key, make([][]byte, 1))
			must(t, err)
			return bounds.Floor == want
		})
	}
	must(t, errors.Join(put(nodes[0], "kept", "old"), put(nodes[0], "deleted", ""), put(nodes[0], "cleared", "")))
	old := begin(t, nodes[1].Snapshot)
	must(t, update(nodes[2], func(txn kv.Txn) error {
		return errors.Join(txn.DeleteRange([]byte("c"), []byte("d")), txn.Delete([]byte("deleted")), txn.Put(key[0], []byte("new")))
	}))
	awaitFloor(3)
	all := kv.Range{Start: []byte("a"), End: []byte("z")}
	entries, err := collect(old, all)
	must(t, err)
	wantEqual(t, "the old snapshot", len(entries), 3)
	old.Cancel()
	awaitFloor(4)
	eventually(t, "only the last version is stored", func() bool {
		before, _, err := backend.Scan(t.Context(), 3, all, 10)
		must(t, err)
		now, _, err := backend.Scan(t.Context(), 4, all, 10)
		must(t, err)
		return !slices.ContainsFunc(before, func(e kv.Entry) bool { return e.Value != nil }) &&
			reflect.DeepEqual(now, []kv.Entry{{Key: key[0], Value: []byte("new")}})
	})
}

func leasePasses(t *testing.T, nodes [3]*node) {
	wantEqual(t, "leaders", []bool{nodes[0].Leads(), nodes[1].Leads(), nodes[2].Leads()}, []bool{true, false, false})
	must(t, nodes[0].Close())
	eventually(t, "the next node leads", func() bool { return nodes[1].Leads() && len(nodes[2].Nodes()) == 2 })
}
