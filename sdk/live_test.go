package sdk_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/varodb/varo/sdk"
)

// hear expects changes of the records t:first to t:last, and nothing between them.
func (f *fixture) hear(sub *sdk.Subscription[any], first, last int) {
	f.Helper()
	for n := first; n <= last; n++ {
		if change, err := sub.Next(f.ctx); err != nil || change.Record != sdk.ID("t", n) {
			f.Fatalf("got %v, %v; want t:%d", change, err, n)
		}
	}
}

func (f *fixture) liveQueries() int {
	return must(sdk.Query[int](f.ctx, f.db, "(INFO FOR TABLE t).lives.len()", nil))
}

func TestSubscriptionEnds(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	f.run(f.db, "DEFINE TABLE t")
	subscribe := func() *sdk.Subscription[any] { return must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t;", nil)) }
	closed := subscribe()
	f.run(f.db, "CREATE t:1")
	for change, err := range closed.All(f.ctx) {
		f.same([]any{change.Action, err}, []any{sdk.Created, nil})
		closed.Close()
	}
	f.is(errorOf(closed.Next(f.ctx)), sdk.ErrClosed)
	f.is(errorOf(sdk.Live[any](f.ctx, f.db, "DELETE t", nil)), sdk.ErrInvalid)
	f.is(errorOf(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t; LIVE SELECT * FROM t", nil)), sdk.ErrInvalid)
	f.until(func() bool { return f.liveQueries() == 0 })

	removed := subscribe()
	f.run(f.db, "CREATE t:2; REMOVE TABLE t; DEFINE TABLE t")
	f.hear(removed, 2, 2)
	f.is(errorOf(removed.Next(f.ctx)), sdk.ErrKilled)
	orphan := subscribe()
	f.db.Close()
	f.is(errorOf(orphan.Next(f.ctx)), sdk.ErrClosed)
}

func TestSubscriptionReportsAGapAndKeepsItsPlace(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	writer := f.connect(sdk.Options{})
	f.run(writer, "DEFINE TABLE t")
	f.is(f.db.Set(f.ctx, "room", 1), nil)
	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t WHERE room = $room -- mine", nil))
	f.run(writer, "CREATE t:1 SET room = 1")
	f.hear(sub, 1, 1)
	f.is(errors.Join(f.db.Set(f.ctx, "room", 2), f.db.Use(f.ctx, "", "elsewhere")), nil)

	f.reconnect(func() { f.run(writer, "CREATE t:2 SET room = 1") })
	f.run(writer, "CREATE t:3 SET room = 2; CREATE t:4 SET room = 1")
	f.is(errorOf(sub.Next(f.ctx)), sdk.ErrMissedChanges)
	f.hear(sub, 4, 4)
	f.expect("$session.db", "elsewhere")
}

func TestAReaderThatFallsBehindIsBounded(t *testing.T) {
	f := newFixture(t, sdk.Options{BacklogBytes: 1000})
	f.run(f.db, "DEFINE TABLE t")
	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t", nil))
	f.run(f.db, "FOR $n IN 1..=500 { CREATE type::record('t', $n) }")
	f.until(func() bool { return f.liveQueries() == 0 })
	heard := 0
	for _, err := range sub.All(f.ctx) {
		if err != nil {
			f.is(err, sdk.ErrMissedChanges)
			break
		}
		heard++
	}
	f.same(0 < heard && heard < 50, true)
	f.run(f.db, "CREATE t:501")
	f.hear(sub, 501, 501)

	mirror := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t WITH SNAPSHOT", nil))
	f.until(func() bool { return f.liveQueries() == 1 })
	var last error
	for _, last = range mirror.All(f.ctx) {
	}
	f.is(last, sdk.ErrKilled)
}

func TestCursorsCloseEveryGap(t *testing.T) {
	f := newFixture(t, sdk.Options{BacklogBytes: 2000})
	writer := f.connect(sdk.Options{})
	f.run(writer, "DEFINE TABLE t CHANGEFEED 1h; CREATE t:0")
	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t WITH SNAPSHOT", nil))
	f.hear(sub, 0, 0)
	f.run(writer, "CREATE t:1")
	cursor := must(sub.Next(f.ctx)).Cursor
	for first := 2; first < 200; first += 50 {
		f.reconnect(func() {
			f.run(writer, fmt.Sprintf("FOR $n IN %d..%d { CREATE type::record('t', $n) }", first, first+50))
		})
		f.hear(sub, first, first+49)
	}

	later := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t SINCE $last", sdk.Vars{"last": cursor}))
	f.hear(later, 2, 201)
	f.reconnect(func() { f.run(writer, "REMOVE TABLE t; DEFINE TABLE t CHANGEFEED 1h") })
	f.is(errorOf(sub.Next(f.ctx)), sdk.ErrMissedChanges)
}

func TestSubscriptionOutlivesARestart(t *testing.T) {
	f := newFixture(t, sdk.Options{})
	store := "mem://" + t.TempDir() + "?sync=never"
	first := serve(store, "127.0.0.1:0")
	f.db = must(sdk.Connect(f.ctx, "http://"+first.address, sdk.Options{Credentials: root, Namespace: "a", Database: "b"}))
	defer f.db.Close()
	f.run(f.db, "DEFINE TABLE t CHANGEFEED 1h")
	sub := must(sdk.Live[any](f.ctx, f.db, "LIVE SELECT * FROM t", nil))
	f.run(f.db, "CREATE t:1")
	f.hear(sub, 1, 1)
	first.stop()
	defer serve(store, first.address).stop()
	f.until(func() bool { return f.db.Ping(f.ctx) == nil })
	f.run(f.db, "CREATE t:2")
	f.hear(sub, 2, 2)
}
