package exec

import (
	"context"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/value"
)

// run does work as the subscriber, and reports whether who that is mattered.
func (w *watcher) run(ctx context.Context, snapshot kv.Txn, work func(*Tx, *table) error) (personal bool, err error) {
	t := w.engine.newTx(ctx, w.session)
	defer t.release()
	t.request, t.readOnly = w.vars, true
	t.askedWho = true // Whether the subscriber still stands is its own affair.
	err = t.attempt(snapshot, func(t *Tx) error {
		t.askedWho = false
		tb, err := t.table(w.table)
		if err != nil {
			return err
		}
		return work(t, tb)
	})
	return t.askedWho, err
}

// project returns what the subscriber sees of a change.
func (w *watcher) project(ctx context.Context, event *live.Event) (sight live.Sight, err error) {
	snapshot, err := event.Snapshot()
	if err != nil {
		return sight, err
	}
	sight.Personal, err = w.run(ctx, snapshot, func(t *Tx, tb *table) (err error) {
		seen := seenChange{action: event.Action}
		if event.Action != live.Update || w.Snapshot || w.Diff || w.usesChange {
			if seen.before, err = t.presentIfAny(tb, event.Before); err != nil {
				return err
			}
		}
		if seen.after, err = t.presentIfAny(tb, event.After); err != nil {
			return err
		}
		if err := w.filter(t, &seen); err != nil || seen.action == "" {
			return err
		}
		if w.usesCursor {
			t.bind("cursor", event.Cursor.Value())
		}
		sight.Action = seen.action
		sight.Result, err = w.result(t, &seen)
		return err
	})
	return sight, err
}

func (t *Tx) presentIfAny(tb *table, stored value.Value) (value.Value, error) {
	if stored.IsNone() {
		return stored, nil
	}
	return t.present(tb, stored, analyze.AllFields)
}

// seenChange is a change whose rows are as the subscriber may see them, or NONE.
type seenChange struct {
	action        string
	before, after value.Value
}

func (c *seenChange) row() value.Value {
	if c.action == live.Delete {
		return c.before
	}
	return c.after
}

// filter leaves a change with no action if the subscriber is not to hear of it.
// For a mirror, it makes it a change to the set of matching rows.
func (w *watcher) filter(t *Tx, c *seenChange) error {
	if !w.Snapshot {
		matches, err := w.matches(t, *c)
		if !matches {
			c.action = ""
		}
		return err
	}
	// Each row is judged as the snapshot would judge it.
	was, err := w.matches(t, seenChange{action: live.Create, after: c.before})
	if err != nil {
		return err
	}
	is, err := w.matches(t, seenChange{action: live.Create, after: c.after})
	switch {
	case was && is:
	case was:
		c.action, c.after = live.Delete, value.None
	case is:
		c.action, c.before = live.Create, value.None
	default:
		c.action = ""
	}
	return err
}

func (w *watcher) matches(t *Tx, c seenChange) (bool, error) {
	if c.row().IsNone() {
		return false, nil
	}
	defer t.unbind(len(t.vars))
	w.enter(t, &c)
	return t.holds(w.where)
}

// enter makes a change's row the current one, and binds its variables.
func (w *watcher) enter(t *Tx, c *seenChange) {
	if t.row = (rowScope{this: c.row(), inRow: true}); !w.usesChange {
		return
	}
	for i, v := range []value.Value{value.String(c.action), c.row(), c.before, c.after} {
		if _, taken := w.vars.Lookup(changeVariables[i]); !taken {
			t.bind(changeVariables[i], v)
		}
	}
}

func (w *watcher) result(t *Tx, c *seenChange) (value.Value, error) {
	if w.Diff {
		return value.Diff(c.before, c.after), nil
	}
	defer t.unbind(len(t.vars))
	w.enter(t, c)
	row, err := w.projection.apply(t, c.row())
	if err != nil {
		return value.None, err
	}
	places, err := w.fetch.resolve(t)
	if err != nil {
		return value.None, err
	}
	return t.fetch(row, places)
}

// eachRow passes on the rows that match now, each as if it had just been created.
func (w *watcher) eachRow(ctx context.Context, snapshot kv.Txn, emit func(record, result value.Value) error) error {
	_, err := w.run(ctx, snapshot, func(t *Tx, tb *table) error {
		var s scan
		w.rows.start(t)
		if err := t.openScan(&s, &w.rows, tb, nil, 0); err != nil {
			return err
		}
		var stored value.Value
		var seen seenChange
		// The whole filter runs again, as it does for a change, so the two agree.
		see := func(t *Tx) (_ value.Value, err error) {
			seen = seenChange{action: live.Create}
			if seen.after, err = t.present(tb, stored, analyze.AllFields); err != nil {
				return value.None, err
			}
			if err := w.filter(t, &seen); err != nil || seen.action == "" {
				return value.None, err
			}
			if w.usesCursor {
				defer t.unbind(len(t.vars))
				t.bind("cursor", value.None)
			}
			return w.result(t, &seen)
		}
		return s.records(t, func(records [][]byte) (bool, error) {
			for _, record := range records {
				stored = value.Encoded(record)
				result, err := t.withinTime(live.RowTimeLimit, see)
				if err == nil && seen.action != "" {
					err = emit(stored.Get("id"), result)
				}
				if err != nil {
					return false, err
				}
			}
			return true, t.interrupted()
		})
	})
	return err
}
