package exec

import (
	"fmt"

	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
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
	outer, authority, interrupted := len(t.vars), t.authority, t.cascade
	t.vars = append(t.vars, binding{"event", value.String(action)}, binding{"value", row},
		binding{"before", o.before}, binding{"after", o.after}, binding{"input", o.input})
	t.trusted, t.guardedAt, t.cascade = true, outer+1, cascade{}
	v, err := t.detachedOn(row, eval)
	t.unbind(outer)
	t.authority, t.cascade = authority, interrupted
	return v, err
}

func (t *Tx) fireEvents(ch *change) (err error) {
	if len(ch.table.events) == 0 {
		return nil
	}
	o := ch.table.occurrence(ch.before, ch.after, ch.input)
	for _, row := range []*value.Value{&o.before, &o.after} {
		if !row.IsNone() {
			if *row, err = t.judged(ch.table, *row, analyze.AllFields); err != nil {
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
