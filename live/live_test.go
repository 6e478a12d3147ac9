package live_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"uuid"

	"go.uber.org/goleak"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

func TestMain(m *testing.M) {
	// buntdb's own goroutine notices a close only at its next tick.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/tidwall/buntdb.(*DB).backgroundManager"))
}

const table keys.Space = 7

type fixture struct {
	*testing.T
	store kv.Store
	hub   *live.Hub
}

func newFixture(t *testing.T) *fixture {
	store, err := open.Store("memory", open.Options{})
	f := &fixture{t, store, live.NewHub(store)}
	f.check(err)
	t.Cleanup(func() {
		f.hub.Close()
		f.check(store.Close())
	})
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// put sets a record's n, or deletes the record if n is NONE.
func put(tx kv.Txn, id int64, n value.Value) error {
	key := keys.AppendRecord(nil, table, value.Int(id))
	before, err := tx.Get(key)
	var after []byte
	if err == nil && !n.IsNone() {
		after, err = value.AppendCBOR(nil, value.Object(value.Fields{{Name: "id", Value: value.Record("t", value.Int(id))}, {Name: "n", Value: n}}))
	}
	return errors.Join(err, tx.Replace(key, before, after))
}

func (f *fixture) write(id int64, n value.Value) {
	f.check(f.store.Update(context.Background(), func(tx kv.Txn) error { return put(tx, id, n) }))
}

// listener is a subscriber that records what it hears.
type listener struct {
	*live.Subscriber
	id            uuid.UUID
	room          int
	heard         []string
	first, killed chan struct{}
	onChange      func()
}

func (l *listener) Notify(n live.Notification) error {
	if n.Action == live.Killed {
		l.heard = append(l.heard, strings.TrimSpace("KILLED "+n.Reason))
		close(l.killed)
		return nil
	}
	if n.Opens {
		close(l.first)
	}
	if len(l.heard) == l.room {
		return errors.New("full")
	}
	l.heard = append(l.heard, fmt.Sprint(n.Action, " ", n.Record, " ", n.Result))
	if l.onChange != nil {
		l.onChange()
	}
	return nil
}

func (l *listener) Flush() {}

func projectN(_ context.Context, e *live.Event) (live.Sight, error) {
	return live.Sight{Action: e.Action, Result: e.Row().Get("n")}, nil
}

// query is a subscription whose view never changes.
type query struct {
	live.View
	Marks   bool
	Since   feed.Cursor
	Text    string
	Expires time.Time
}

func seeing(project func(context.Context, *live.Event) (live.Sight, error)) query {
	return query{Project: project}
}

func sharing(key string) query { return query{ShareKey: key} }

func (f *fixture) subscribe(q query) (*listener, *live.Subscription) {
	l := &listener{id: uuid.New(), room: -1, first: make(chan struct{}), killed: make(chan struct{})}
	l.Subscriber = f.hub.NewSubscriber(l, value.None)
	if q.Project == nil {
		q.Project = projectN
	}
	s, err := l.Subscribe(live.Query{
		ID: l.id, Table: table, Text: q.Text, Expires: q.Expires, Marks: q.Marks, Since: q.Since, View: &q.View,
		Review: func(kv.Txn, *auth.Identity) (*live.View, error) { return &q.View, nil },
	})
	f.check(err)
	s.Commit()
	return l, s
}

func (f *fixture) listen(q query) *listener {
	l, s := f.subscribe(q)
	s.Start()
	return l
}

// all kills the subscription if it still runs, and returns all that it heard.
func (l *listener) all() []string {
	l.Kill(l.id)
	<-l.killed
	return l.heard
}

func (f *fixture) expect(l *listener, want ...string) {
	f.Helper()
	if got := l.all(); !slices.Equal(got, want) {
		f.Errorf("heard %q, want %q", got, want)
	}
}

func TestChangesArriveInOrderBeforeTheKill(t *testing.T) {
	f := newFixture(t)
	f.write(1, value.Int(0))
	l := f.listen(query{Text: "LIVE SELECT"})
	if got := f.hub.List(table).Get(l.id.String()); got.RawString() != "LIVE SELECT" {
		t.Errorf("listed as %s", got)
	}
	f.write(2, value.Int(1))
	f.write(2, value.Int(2))
	f.check(f.store.Update(context.Background(), func(tx kv.Txn) error {
		return errors.Join(put(tx, 3, value.Int(1)), put(tx, 3, value.None), put(tx, 2, value.None))
	}))
	f.expect(l, "CREATE t:2 1", "UPDATE t:2 2", "DELETE t:2 2", "KILLED")
	if l.Kill(l.id) || f.hub.List(table).Len() != 0 {
		t.Error("the subscription outlives its kill")
	}
}

func TestNothingArrivesBeforeStart(t *testing.T) {
	f := newFixture(t)
	held, subscription := f.subscribe(query{})
	cancelled, unwanted := f.subscribe(query{})
	witness := f.listen(query{})
	f.write(1, value.Int(1))
	witness.all()
	unwanted.Cancel()
	held.Replace("removed")
	if len(held.heard)+len(cancelled.heard) != 0 {
		t.Errorf("heard %q and %q", held.heard, cancelled.heard)
	}
	subscription.Start()
	f.expect(held, "CREATE t:1 1", "KILLED removed")
}

func TestAnIdleSubscribersCursorMovesOn(t *testing.T) {
	f := newFixture(t)
	idle := query{Marks: true, Feed: 1, Equal: &live.Equality{Field: "n", Value: value.Int(9)}}
	l := f.listen(idle)
	<-l.first
	f.hub.AdvanceCursors()
	witness := f.listen(query{})
	f.write(1, value.Int(1))
	witness.all()
	f.hub.AdvanceCursors()
	f.hub.AdvanceCursors()
	ready := func(seq uint64) string {
		return fmt.Sprintf("UPDATE %s { cursor: %s }", live.ReadyRecord, feed.CursorAfter(1, seq).Value())
	}
	f.expect(l, ready(0), ready(1), "KILLED")
}

func TestASubscriberThatOutlivesTheFeedIsTold(t *testing.T) {
	f := newFixture(t)
	f.write(1, value.Int(1))
	f.check(f.store.Update(context.Background(), func(tx kv.Txn) error { return feed.Trim(tx, table, feed.StampOf(1)) }))
	l := f.listen(query{Since: feed.CursorAfter(1, 0), Feed: 1})
	<-l.killed
	f.expect(l, "KILLED the cursor has expired: the changes that follow it have outlived the table's CHANGEFEED")
}

func TestOnlyMatchingGroupsAreAskedAndOnlyOnce(t *testing.T) {
	f := newFixture(t)
	var calls atomic.Int32
	var listeners []*listener
	for i := range 1000 {
		listeners = append(listeners, f.listen(query{
			Equal: &live.Equality{Field: "n", Value: value.Int(int64(i / 10))}, ShareKey: fmt.Sprint(i / 10),
			Project: func(ctx context.Context, e *live.Event) (live.Sight, error) {
				calls.Add(1)
				return projectN(ctx, e)
			}}))
	}
	f.write(1, value.Float(5))
	for i, l := range listeners {
		if i/10 == 5 {
			f.expect(l, "CREATE t:1 5f", "KILLED")
		} else {
			f.expect(l, "KILLED")
		}
	}
	if calls.Load() != 1 {
		t.Errorf("Project ran %d times", calls.Load())
	}
}

func TestABrokenPromiseEndsOnlyThatSubscription(t *testing.T) {
	f := newFixture(t)
	healthy := f.listen(sharing("all"))
	slow, subscription := f.subscribe(sharing("all"))
	slow.room = 1
	subscription.Start()
	failing := f.listen(seeing(func(context.Context, *live.Event) (live.Sight, error) { return live.Sight{}, errors.New("bad filter") }))
	panicking := f.listen(seeing(func(context.Context, *live.Event) (live.Sight, error) { panic("oops") }))
	expiring := f.listen(query{Expires: time.Unix(1, 0)})
	signedOut := f.listen(query{})
	signedOut.Replace("signed out")
	<-expiring.killed
	f.write(1, value.Int(1))
	f.write(1, value.Int(2))
	f.expect(healthy, "CREATE t:1 1", "UPDATE t:1 2", "KILLED")
	f.expect(slow, "CREATE t:1 1", "KILLED full")
	f.expect(failing, "KILLED bad filter")
	f.expect(panicking, "KILLED internal error in a live query: oops")
	f.expect(expiring, "KILLED the session has expired")
	f.expect(signedOut, "KILLED signed out")
}

func TestAStuckSubscriberDelaysNoWriterAndSeesItsOwnCommit(t *testing.T) {
	f := newFixture(t)
	release := make(chan struct{})
	l := f.listen(seeing(func(_ context.Context, e *live.Event) (live.Sight, error) {
		<-release
		snapshot, err := e.Snapshot()
		if err != nil {
			return live.Sight{}, err
		}
		row, err := snapshot.Get(keys.AppendRecord(nil, table, value.Int(1)))
		return live.Sight{Action: e.Action, Result: value.Encoded(row).Get("n")}, err
	}))
	for n := range int64(3) {
		f.write(1, value.Int(n))
	}
	close(release)
	f.expect(l, "CREATE t:1 0", "UPDATE t:1 1", "UPDATE t:1 2", "KILLED")
}

// Writers count up one row while subscribers come and go. Each must hear every
// number from when it joined to when it left, once and in order.
func TestJoinersHearAnUnbrokenRun(t *testing.T) {
	f := newFixture(t)
	key := keys.AppendRecord(nil, table, value.Int(1))
	read := func(tx kv.Txn) int64 {
		row, err := tx.Get(key)
		if err != nil {
			t.Error(err)
		}
		return value.Encoded(row).Get("n").Int()
	}
	current := func() int64 {
		tx, err := f.store.Snapshot()
		f.check(err)
		defer tx.Cancel()
		return read(tx)
	}
	f.write(1, value.Int(0))
	errAbandoned := errors.New("abandoned")
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 100 {
				l := f.listen(sharing([]string{"", "shared"}[random.IntN(2)]))
				joined := current()
				for range random.IntN(8) {
					outcome := []error{nil, nil, errAbandoned}[random.IntN(3)]
					err := f.store.Update(context.Background(), func(tx kv.Txn) error {
						return errors.Join(put(tx, 1, value.Int(read(tx)+1)), outcome)
					})
					if !errors.Is(err, outcome) {
						t.Error(err)
					}
				}
				left := current()
				checkRun(t, l.all(), joined, left)
			}
		})
	}
	group.Wait()
}

func checkRun(t *testing.T, heard []string, joined, left int64) {
	last := joined
	for i, line := range heard[:len(heard)-1] {
		var n int64
		if _, err := fmt.Sscanf(line, "UPDATE t:1 %d", &n); err != nil || n > last+1 || i > 0 && n != last+1 {
			t.Errorf("joined at %d and heard %q", joined, heard)
			return
		}
		last = n
	}
	if last < left && left > joined {
		t.Errorf("stayed from %d to %d and heard %q", joined, left, heard)
	}
}
