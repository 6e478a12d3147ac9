package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// eventQueue is the prefix, in the root's space, of the ASYNC events that are
// committed but have not yet run.
func eventQueue() []byte { return keys.AppendSpace(nil, 0, 'e') }

func (t *Tx) queueEvent(tb *table, ev *event, o occurrence) error {
	if t.eventDepth > ev.Def.Async.MaxDepth {
		return fmt.Errorf("asynchronous events are nested more than MAXDEPTH %d deep", ev.Def.Async.MaxDepth)
	}
	id := t.session.Identity
	queued, err := value.AppendCBOR(nil, value.ObjectOf(
		text("ns", tb.db.Namespace), text("db", tb.db.Name), text("table", tb.Name), text("event", ev.Name), text("access", id.Access),
		value.Field{Name: "auth", Value: id.Record}, value.Field{Name: "token", Value: id.Token},
		value.Field{Name: "before", Value: o.before}, value.Field{Name: "after", Value: o.after}, value.Field{Name: "input", Value: o.input},
		value.Field{Name: "depth", Value: value.Int(int64(t.eventDepth + 1))}))
	if err != nil {
		return err
	}
	if !t.wakesEvents {
		t.afterCommit, t.wakesEvents = append(t.afterCommit, t.engine.wakeEvents), true
	}
	return t.txn.PutStamped(eventQueue(), queued)
}

func (e *Engine) wakeEvents() error {
	select {
	case e.eventsQueued <- struct{}{}:
	default:
	}
	return nil
}

// runQueuedEvents runs the ASYNC events in commit order, until none is left.
func (e *Engine) runQueuedEvents(ctx context.Context) error {
	for {
		var next []kv.Entry
		err := e.Read(ctx, internalSession("", ""), func(t *Tx) error {
			return t.txn.Scan(kv.Prefix(eventQueue()), func(batch []kv.Entry) (bool, error) {
				next = slices.Clone(batch)
				return false, nil
			})
		})
		for i := 0; i < len(next) && err == nil; i++ {
			err = e.runQueuedEvent(ctx, next[i].Key, value.Encoded(next[i].Value))
		}
		if err != nil || len(next) == 0 {
			return err
		}
	}
}

// runQueuedEvent runs an event in the transaction that takes it off the queue,
// so its writes happen once.
func (e *Engine) runQueuedEvent(ctx context.Context, key []byte, queued value.Value) error {
	ns, db, name := queued.Get("ns").Str(), queued.Get("db").Str(), queued.Get("event").Str()
	identity := auth.RecordUser(ns, db, queued.Get("access").Str(), queued.Get("auth"))
	identity.Token = queued.Get("token")
	return e.Write(ctx, Session{Namespace: ns, Database: db, Identity: identity}, func(t *Tx) error {
		if still, err := t.txn.Get(key); still == nil {
			return err
		}
		tb, err := t.existingTable(queued.Get("table").Str())
		if err != nil {
			return err
		}
		if tb != nil {
			t.eventDepth = int(queued.Get("depth").Int())
			if at := slices.IndexFunc(tb.events, func(ev *event) bool { return ev.Name == name }); at >= 0 {
				t.tryEvent(tb.events[at], tb.occurrence(queued.Get("before"), queued.Get("after"), queued.Get("input")))
			}
		}
		if err := t.interrupted(); err != nil {
			return err
		}
		return t.txn.Delete(key)
	})
}

// tryEvent runs an event as often as its RETRY allows, and logs a last failure.
func (t *Tx) tryEvent(ev *event, o occurrence) {
	for retries := 0; ; retries++ {
		err := t.undoable(func() error { return t.runEvent(ev, o) })
		if err == nil || t.ctx.Err() != nil {
			return
		}
		if ev.Def.Async == nil || retries >= ev.Def.Async.Retry {
			t.engine.options.Logger.Error("an asynchronous event failed", "event", ev.Name, "error", err)
			return
		}
	}
}
