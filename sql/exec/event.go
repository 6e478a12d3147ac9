package exec

import (
	"context"
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// event is a compiled DEFINE EVENT.
type event struct {
	*catalog.Event
	when evalFunc
	then []evalFunc
}

func (c *compiler) event(def *catalog.Event) *event {
	ev := &event{Event: def, when: c.value(def.Def.When)}
	for _, action := range def.Def.Then {
		ev.then = append(ev.then, c.value(action))
	}
	return ev
}

// occurrence is what an event is told of a change.
type occurrence struct {
	before, after, input value.Value
	ofGroup              bool // Of a grouped view, whose $before and $after have no id.
}

func (tb *table) occurrence(before, after, input value.Value) occurrence {
	return occurrence{before, after, input, tb.Def.View != nil && tb.Def.View.Group != nil}
}

func (o occurrence) action() (name string, row value.Value) {
	switch {
	case o.before.IsNone():
		return live.Create, o.after
	case o.after.IsNone():
		return live.Delete, o.before
	}
	return live.Update, o.after
}

// during runs an event's code with its variables, and without permissions.
func (t *Tx) during(o occurrence, eval evalFunc) (value.Value, error) {
	action, row := o.action()
	if o.ofGroup {
		o.before, o.after = o.before.Without("id"), o.after.Without("id")
	}
	outer, authority, cascade := len(t.vars), t.authority, t.cascade
	t.vars = append(t.vars, binding{"event", value.String(action)}, binding{"value", row},
		binding{"before", o.before}, binding{"after", o.after}, binding{"input", o.input})
	t.trusted, t.guardedAt, t.cascade = true, outer+1, nil
	v, err := t.detachedOn(row, eval)
	t.unbind(outer)
	t.authority, t.cascade = authority, cascade
	return v, err
}

func (t *Tx) fireEvents(ch *change) (err error) {
	if len(ch.table.events) == 0 {
		return nil
	}
	o := ch.table.occurrence(ch.before, ch.after, ch.input)
	for _, row := range []*value.Value{&o.before, &o.after} {
		if !row.IsNone() {
			if *row, err = t.judged(ch.table, *row, allFields); err != nil {
				return err
			}
		}
	}
	for _, ev := range ch.table.events {
		due, err := t.during(o, ev.when)
		switch {
		case err != nil || !due.Truthy():
		case ev.Def.Async != nil:
			err = t.queueEvent(ch.table, ev, o)
		default:
			err = t.runEvent(ev, o)
		}
		if err != nil {
			return t.eventFailed(ev, err)
		}
	}
	return nil
}

func (t *Tx) eventFailed(ev *event, cause error) error {
	if cause == errTooDeep || fault.From(cause).Kind != fault.KindInternal {
		return cause
	}
	// Not wrapped: a unique violation in an event is not the statement's own.
	return fmt.Errorf("the event %s failed: %s", ev.Name, cause.Error())
}

func (t *Tx) runEvent(ev *event, o occurrence) error {
	for _, action := range ev.then {
		if _, err := t.during(o, action); err != nil {
			return err
		}
	}
	return nil
}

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
