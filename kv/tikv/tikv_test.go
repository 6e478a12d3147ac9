//go:build tikv

package tikv

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pingcap/kvproto/pkg/kvrpcpb"
	"github.com/tikv/client-go/v2/config"
	tikverr "github.com/tikv/client-go/v2/error"
	"github.com/tikv/client-go/v2/oracle"
	"github.com/tikv/client-go/v2/testutils"
	client "github.com/tikv/client-go/v2/tikv"
	"github.com/tikv/client-go/v2/tikvrpc"
	pd "github.com/tikv/pd/client"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/kvtest"
	"github.com/varodb/varo/kv/shared"
)

var quiet = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) {
	forwardLog(quiet)
	// The mock is slow to resolve all of a region's locks, so the client names them more often.
	config.UpdateGlobal(func(c *config.Config) { c.TiKVClient.ResolveLockLiteThreshold = 1024 })
	os.Exit(m.Run())
}

// cluster is the client's in-process TiKV. It closes with its last node.
type cluster struct {
	*testutils.MockClient
	placement pd.Client
	nodes     atomic.Int64
	// losesAnswers is how many commits are applied and then answered with a failure.
	losesAnswers atomic.Int64
	// dropsEnds leaves the locks of transactions behind, as the death of their node does.
	dropsEnds atomic.Bool
}

// newCluster splits the kinds of key, and the suite's own keys, over many regions.
func newCluster() (*cluster, error) {
	rpc, regions, placement, err := testutils.NewMockTiKV("", nil)
	if err != nil {
		return nil, err
	}
	var splits [][]byte
	for _, at := range []string{"d", "daccount00000150", "dk", "dm00000050", "dr00005000", "e", "h", "l", "n", "n\x20", "o", "p"} {
		splits = append(splits, []byte(allStores+"default/"+at))
	}
	testutils.BootstrapWithMultiRegions(regions, splits...)
	return &cluster{MockClient: rpc, placement: placement}, nil
}

func (c *cluster) Close() error {
	if c.nodes.Add(-1) > 0 {
		return nil
	}
	return c.MockClient.Close()
}

func (c *cluster) SendRequest(ctx context.Context, address string, request *tikvrpc.Request, timeout time.Duration) (*tikvrpc.Response, error) {
	if request.Type == tikvrpc.CmdResolveLock {
		// TiKV resolves just the keys that are named. The mock would walk all versions in their region.
		if r := request.ResolveLock(); len(r.Keys) > 0 && r.CommitVersion > 0 {
			return &tikvrpc.Response{Resp: &kvrpcpb.ResolveLockResponse{}}, c.MvccStore.Commit(r.Keys, r.StartVersion, r.CommitVersion)
		}
	}
	if c.dropsEnds.Load() && (request.Type == tikvrpc.CmdCommit || request.Type == tikvrpc.CmdBatchRollback) {
		return nil, context.Canceled
	}
	response, err := c.MockClient.SendRequest(ctx, address, request, timeout)
	if request.Type == tikvrpc.CmdCommit && c.losesAnswers.Add(-1) >= 0 {
		return nil, context.Canceled // The client tries any other failure again by itself.
	}
	return response, err
}

func (c *cluster) join(name string) (shared.Backend, error) {
	c.nodes.Add(1)
	node, err := client.NewTestTiKVStore(c, c.placement, nil, nil, 0)
	if err != nil {
		return nil, err
	}
	return join(node, settings{name: name, gc: gcIfAlone}, quiet)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (c *cluster) open(t *testing.T, name string) (*shared.Store, *backend) {
	b := must(c.join(name))
	store := must(shared.Open(b, shared.Options{}))
	t.Cleanup(func() { check(t, store.Close()) })
	return store, b.(*backend)
}

func TestStore(t *testing.T) {
	kvtest.RunShared(t, func() (func() (shared.Backend, error), error) {
		c, err := newCluster()
		return func() (shared.Backend, error) { return c.join("default") }, err
	})
}

func get(store kv.Store, key string) []byte {
	txn := must(store.Snapshot())
	defer txn.Cancel()
	return must(txn.Get([]byte(key)))
}

// A value larger than TiKV's largest request is stored, and in the end nothing of it is left.
func TestGarbageIsDeleted(t *testing.T) {
	c := must(newCluster())
	store, b := c.open(t, "default")
	other, _ := c.open(t, "default")
	large := bytes.Repeat([]byte("0123456789"), 900<<10)
	update := func(attempt func(kv.Txn) error) { check(t, store.Update(t.Context(), attempt)) }
	update(func(txn kv.Txn) (err error) {
		for i := 0; i < 2*sweepBatch+1 && err == nil; i++ {
			err = errors.Join(txn.Put(fmt.Append(nil, "cleared", i), nil), txn.Put(fmt.Append(nil, "deleted", i), nil))
		}
		return errors.Join(err, txn.Put([]byte("kept"), large), txn.Put([]byte("cleared"), large[:2*pieceBytes]))
	})
	if !bytes.Equal(get(other, "kept"), large) {
		t.Fatal("the large value differs")
	}
	update(func(txn kv.Txn) (err error) {
		for i := 0; i < 2*sweepBatch+1 && err == nil; i++ {
			err = txn.Delete(fmt.Append(nil, "deleted", i))
		}
		return errors.Join(err, txn.DeleteRange([]byte("c"), []byte("d")), txn.Put([]byte("kept"), nil))
	})
	update(func(txn kv.Txn) error { return txn.Put([]byte("cleared7"), nil) })

	const want = "cddfhl" // The two keys, the state and the last entry.
	var kinds string
	for deadline := time.Now().Add(time.Minute); kinds != want; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the kinds of the stored keys are %q, want %q", kinds, want)
		}
		check(t, b.transact(t.Context(), func(stored *txn) error {
			kinds = ""
			for _, e := range stored.scan(kv.Prefix(b.prefix), 100) {
				kinds += strings.Trim(string(e.Key[len(b.prefix)]), string(notesKind))
			}
			return nil
		}))
	}
}

func TestUndeterminedRoundHappensOnce(t *testing.T) {
	c := must(newCluster())
	b := must(c.join("default"))
	defer func() { check(t, b.Close()) }()
	round := &shared.Round{Ends: []byte("id"), First: 1, Entries: [][]byte{[]byte("entry")}}
	c.losesAnswers.Store(1)
	if _, err := b.Append(t.Context(), round, 10); !errors.Is(err, kv.ErrUnavailable) || !tikverr.IsErrorUndetermined(err) {
		t.Fatalf("got %v, want an undetermined result that may be tried again", err)
	}
	if reply := must(b.Append(t.Context(), round, 10)); reply.Appended || len(reply.Log) != 1 || string(reply.Log[0]) != "entry" {
		t.Fatalf("the second try gave %+v", reply)
	}
}

func TestDeadNodesLocksExpire(t *testing.T) {
	c := must(newCluster())
	b := must(c.join("default"))
	defer func() { check(t, b.Close()) }()
	round := func(id string) *shared.Round {
		return &shared.Round{Ends: []byte(id), First: 1, Entries: [][]byte{[]byte(id)}}
	}
	c.dropsEnds.Store(true)
	if _, err := b.Append(t.Context(), round("dead"), 10); err == nil {
		t.Fatal("the round did not fail")
	}
	c.dropsEnds.Store(false)
	if !must(b.Append(t.Context(), round("alive"), 10)).Appended || string(must(b.Last(t.Context()))) != "alive" {
		t.Fatal("the next round is not in the log")
	}
}

func TestNamesKeepStoresApart(t *testing.T) {
	c := must(newCluster())
	first, _ := c.open(t, "a")
	second, _ := c.open(t, "ad")
	check(t, first.Update(t.Context(), func(txn kv.Txn) error { return txn.Put([]byte("k"), nil) }))
	if get(first, "k") == nil || get(second, "k") != nil || len(second.Nodes()) != 1 {
		t.Fatal("the stores are mixed")
	}
}

func TestSafePoint(t *testing.T) {
	c := must(newCluster())
	_, b := c.open(t, "default")
	ctx, start := t.Context(), time.Now().Truncate(time.Second)
	step := func(what string, policy gcPolicy, elapsed time.Duration, wantErr error, wantPoint time.Duration) {
		t.Helper()
		err := b.collect(ctx, policy, start.Add(elapsed))
		point := must(c.placement.UpdateGCSafePoint(ctx, 0))
		saved := must(b.cluster.GetSafePointKV().Get(client.GcSavedSafePoint))
		if got := oracle.GetTimeFromTS(point).Sub(start); err != wantErr || got != wantPoint || saved != fmt.Sprint(point) {
			t.Fatalf("%s: the safe point is at %v, saved as %s, with error %v", what, got, saved, err)
		}
	}
	// All of it lies in the past, or the transactions here would be below the safe point.
	start = start.Add(-24 * time.Hour)
	step("alone", gcIfAlone, 0, nil, -gcLifetime)
	step("too soon", gcIfAlone, gcInterval/2, nil, -gcLifetime)

	must(c.placement.UpdateServiceGCSafePoint(ctx, "backup", 60, oracle.GoTimeToTS(start)))
	step("held by a service", gcIfAlone, time.Hour, nil, 0)
	must(c.placement.UpdateServiceGCSafePoint(ctx, "backup", 0, 0))

	for i, foreign := range []string{"mDBs", "z"} {
		change := func(write func(*txn)) {
			check(t, b.transact(ctx, func(other *txn) error { write(other); return nil }))
		}
		change(func(other *txn) { other.set([]byte(foreign), []byte("v")) })
		step("beside "+foreign, gcIfAlone, time.Duration(2+i)*time.Hour, errNotAlone, 0)
		if i == 0 {
			change(func(other *txn) { other.delete([]byte(foreign)) })
		}
	}
	step("told to", gcAlways, 4*time.Hour, nil, 4*time.Hour-gcLifetime)
}

func TestURL(t *testing.T) {
	s := must(parse("tikv://pd1,pd2:1,[::1]/?name=a&gc=off&ca=c.pem&cert=d.pem&key=e.pem"))
	if got := fmt.Sprint(s); got != "{[pd1:2379 pd2:1 [::1]:2379] a off {c.pem d.pem e.pem []}}" {
		t.Errorf("got %s", got)
	}
	for rest, want := range map[string]string{
		"": "addresses of PD", "pd,": "addresses of PD", "user:secret@pd": "no user", "pd/path": "or path",
		"pd?sync=never": "does not take it", "pd?gc=maybe": "not auto, on or off", "pd?name=a/b": "letters",
		"pd?ca=": "one value", "pd?gc=on&gc=off": "one value", "pd?ca=c&cert=d": "go together", "pd?cert=d&key=e": `need "ca"`,
	} {
		if _, err := parse("tikv://" + rest); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %q", rest, err, want)
		}
	}
}

func TestConnectFails(t *testing.T) {
	defer forwardLog(quiet)
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { check(t, listener.Close()) }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	var logged bytes.Buffer
	url, log := "tikv://"+listener.Addr().String(), slog.New(slog.NewTextHandler(&logged, nil))
	if _, err := Connect(url+"?ca="+t.TempDir()+"/absent", log); err == nil || !strings.Contains(err.Error(), "ca certificate") {
		t.Errorf("without its CA file: got %v", err)
	}
	if _, err := Connect(url, log); err == nil || !strings.Contains(err.Error(), "reach PD") || !strings.Contains(logged.String(), "from=tikv") {
		t.Errorf("without PD: got %v, and the log has %q", err, &logged)
	}
}
