package sdk_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/varodb/varo/sdk"
)

type person struct {
	ID   sdk.RecordID `json:"id"`
	Name string       `json:"name"`
	Age  int          `json:"age,omitempty"`
}

func TestRecords(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	ctx, db := f.ctx, f.db
	const table = "a; REMOVE TABLE `b`"
	id := sdk.ID(table, "x'; --")
	f.same(must(sdk.Create[person](ctx, db, id, person{Name: "Ann", Age: 1})), person{id, "Ann", 1})
	f.is(errorOf(sdk.Create[person](ctx, db, id, nil)), sdk.ErrAlreadyExists)
	f.same(must(sdk.Merge[person](ctx, db, id, sdk.Vars{"age": 2})), person{id, "Ann", 2})
	f.same(must(sdk.Patch[person](ctx, db, id, sdk.Operation{Op: "replace", Path: "/age", Value: 3})), person{id, "Ann", 3})
	f.same(must(sdk.Update[person](ctx, db, id, person{Name: "Bo"})), person{id, "Bo", 0})
	f.same(must(sdk.Select[person](ctx, db, sdk.Table(table))), []person{must(sdk.Get[person](ctx, db, id))})
	f.same(must(sdk.Delete[person](ctx, db, id)).Name, "Bo")
	f.is(errorOf(sdk.Get[person](ctx, db, id)), sdk.ErrNotFound)
	f.is(errorOf(sdk.Update[person](ctx, db, id, person{})), sdk.ErrNotFound)
	f.same(must(sdk.Upsert[person](ctx, db, id, person{Name: "Cy"})).Name, "Cy")

	people := []person{{sdk.ID("p", 1), "a", 1}, {sdk.ID("p", 2), "b", 2}}
	f.same(must(sdk.Insert(ctx, db, "p", people)), people)
	fromTwo := sdk.ID("p", sdk.Range{Begin: sdk.Bound{Value: 2}})
	f.same(must(sdk.Select[person](ctx, db, fromTwo)), people[1:])
	f.is(errorOf(sdk.Delete[person](ctx, db, fromTwo)), sdk.ErrInvalid)
	type edge struct{ In, Out sdk.RecordID }
	f.same(must(sdk.Relate[edge](ctx, db, people[0].ID, sdk.Table("knows"), people[1].ID, nil)), edge{people[0].ID, people[1].ID})
	f.same(must(sdk.Run[string](ctx, db, "string::repeat", "ab", 2)), "abab")
}

func TestErrors(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	results, err := f.db.Query(f.ctx, "RETURN 1; BEGIN; CREATE t:1; CREATE t:1; RETURN 2; COMMIT", nil)
	f.is(err, sdk.ErrAlreadyExists)
	refusal, _ := errors.AsType[*sdk.Error](err)
	f.same([]any{refusal.Details, refusal.Fields}, []any{[]string{"Record"}, map[string]any{"id": "t:1"}})
	f.is(results[0].Err, nil)
	f.is(results[2].Err, sdk.ErrNotExecuted)
	f.is(errorOf(f.db.Query(f.ctx, "SELECT FROM", nil)), sdk.ErrInvalid)
	f.is(errorOf(f.db.Query(f.ctx, "THROW 'no'", nil)), sdk.ErrThrown)
	err = errorOf(f.db.SignIn(f.ctx, sdk.Credentials{Username: "nobody", Password: "wrong"}))
	f.is(err, sdk.ErrNotAllowed)
	f.is(err, &sdk.Error{Kind: "NotAllowed", Details: []string{"Auth", "InvalidAuth"}})
	f.same(errors.Is(err, sdk.ErrNotFound), false)

	for _, bad := range []string{"127.0.0.1:1", "ftp://127.0.0.1", "ws://me:hunter2@127.0.0.1:1", "ws://me:hunter2@127.0.0.1:x"} {
		if _, err := sdk.Connect(f.ctx, bad, sdk.Options{}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", bad, err)
		}
	}
	f.db.Close()
	f.is(f.db.Ping(f.ctx), sdk.ErrClosed)
}

func TestConcurrentCallsGetTheirOwnReplies(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	var callers sync.WaitGroup
	for caller := range 400 {
		callers.Go(func() {
			for n := range 5 {
				want := strings.Repeat("x", n*caller*30)
				f.same(must(sdk.Query[string](f.ctx, f.db, "$v", sdk.Vars{"v": want})) == want, true)
			}
		})
	}
	callers.Wait()
}

func TestEndingAContextStopsTheQueryOnTheServer(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	f.run(f.db, "DEFINE TABLE t")
	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t", nil))
	// The socket runs 256 requests at once, so sleepers that went on would block it.
	for range 300 {
		ctx, cancel := context.WithCancel(f.ctx)
		go func() {
			must(sub.Next(f.ctx))
			cancel()
		}()
		_, err := f.db.Query(ctx, "CREATE t; SLEEP 1h; CREATE t:late", nil)
		f.is(err, context.Canceled)
		f.is(err, sdk.ErrOutcomeUnknown)
	}
	f.expect("t:late.exists()", false)
}

func TestTransactions(t *testing.T) {
	f := newFixture(t, sdk.Options{TransactionAttempts: 1000})
	id := sdk.ID("p", 1)
	f.run(f.db, "CREATE p:1 SET age = 0")
	grow := func(tx *sdk.Tx) error {
		p, err := sdk.Get[person](f.ctx, tx, id)
		if err != nil {
			return err
		}
		return errorOf(sdk.Merge[person](f.ctx, tx, id, sdk.Vars{"age": p.Age + 1}))
	}
	var workers sync.WaitGroup
	for range 20 {
		workers.Go(func() { f.same(f.db.Transact(f.ctx, grow), nil) })
	}
	workers.Wait()
	failure := errors.New("changed my mind")
	f.is(f.db.Transact(f.ctx, func(tx *sdk.Tx) error { return errors.Join(grow(tx), failure) }), failure)
	f.expect("p:1.age", int64(20))

	loser := must(f.db.Begin(f.ctx))
	f.is(grow(loser), nil)
	f.is(f.db.Transact(f.ctx, grow), nil)
	f.is(loser.Commit(f.ctx), sdk.ErrConflict)
	f.is(grow(loser), sdk.ErrTxDone)

	lost := must(f.db.Begin(f.ctx))
	f.is(grow(lost), nil)
	f.reconnect(func() {})
	err := lost.Commit(f.ctx)
	f.is(err, sdk.ErrDisconnected)
	f.same(errors.Is(err, sdk.ErrOutcomeUnknown), false)
	f.expect("p:1.age", int64(21))
}

func TestReconnectionRestoresTheSession(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	f.is(errors.Join(f.db.Set(f.ctx, "kept", time.Minute), f.db.Set(f.ctx, "gone", 1), f.db.Unset(f.ctx, "gone")), nil)
	f.reconnect(func() {
		ctx, cancel := context.WithTimeout(f.ctx, 20*time.Millisecond)
		defer cancel()
		f.is(f.db.Ping(ctx), sdk.ErrDisconnected)
	})
	f.expect("[$kept, $gone, $session.db, $token.ID]", []any{time.Minute, nil, f.database, "root"})

	f.cut()
	ctx, cancel := context.WithTimeout(f.ctx, 20*time.Millisecond)
	defer cancel()
	f.is(f.db.Invalidate(ctx), sdk.ErrDisconnected)
	f.reconnect(func() {})
	f.is(errorOf(f.db.Query(f.ctx, "1", nil)), sdk.ErrAuth)
}

func TestACallInFlightIsNotRepeated(t *testing.T) {
	f := newFixture(t, sdk.Options{PeerTimeout: time.Second})
	f.deaf.Store(true)
	_, err := f.db.Query(f.ctx, "UPSERT t:1 SET n += 1", nil)
	f.is(err, sdk.ErrOutcomeUnknown)
	f.is(err, sdk.ErrDisconnected)
	f.expect("t:1.n", int64(1))
}

func TestCallsGiveUpOnAServerThatStaysAway(t *testing.T) {
	f := newFixture(t, sdk.Options{ConnectTimeout: time.Second})
	f.cut()
	f.until(func() bool { return !errors.Is(f.db.Ping(f.ctx), sdk.ErrOutcomeUnknown) })
	f.mend()
	f.expect("1", int64(1))
}

func TestReconnectionRenewsARefusedToken(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	admin := f.connect(sdk.Options{})
	// Each definition has a new signing key, which voids the tokens before it.
	const define = `DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNUP (CREATE user SET name = $name)
		SIGNIN (SELECT * FROM user WHERE name = $name)`
	f.run(admin, define+" WITH REFRESH; DEFINE TABLE user PERMISSIONS FULL")
	ann := sdk.Credentials{Namespace: "test", Database: f.database, Access: "account", Vars: sdk.Vars{"name": "ann"}}
	first := must(f.db.SignUp(f.ctx, ann))
	f.reconnect(func() { f.run(admin, define+" WITH REFRESH") })
	f.expect("[$auth.name, count(SELECT * FROM user)]", []any{"ann", int64(1)})
	f.same(f.db.Tokens().Refresh == first.Refresh, false)

	f.run(admin, define)
	must(f.db.SignIn(f.ctx, ann))
	f.reconnect(func() { f.run(admin, define) })
	f.expect("$auth.name", "ann")

	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM user", nil))
	f.reconnect(func() { f.run(admin, "REMOVE ACCESS account ON DATABASE") })
	f.is(errorOf(f.db.Query(f.ctx, "1", nil)), sdk.ErrSignedOut)
	f.is(errorOf(sub.Next(f.ctx)), sdk.ErrSignedOut)
	f.is(f.db.Authenticate(f.ctx, rootToken), nil)
	f.expect("1", int64(1))
}

func BenchmarkGet(b *testing.B) {
	ctx := b.Context()
	db := must(sdk.Connect(ctx, endpoint, sdk.Options{Token: rootToken, Namespace: "test", Database: "bench"}))
	defer db.Close()
	id := must(sdk.Create[person](ctx, db, sdk.Table("person"), person{Name: "Ann", Age: 30})).ID
	b.ReportAllocs()
	b.SetParallelism(32)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			must(sdk.Get[person](ctx, db, id))
		}
	})
}
