package exec

import (
	"fmt"
	"strings"

	"github.com/google/uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// liveQuery is a compiled LIVE SELECT.
type liveQuery struct {
	*syntax.Live
	from, where evalFunc
	projection  *projection
	fetch       placeList
}

func (c *compiler) live(e *syntax.Live) evalFunc {
	if e.Snapshot || e.Since != nil {
		return failing(fault.Unsupported("LIVE SELECT with WITH SNAPSHOT or SINCE"))
	}
	q := &liveQuery{e, c.value(e.From), c.value(e.Where), c.projection(&e.Projection), c.placeList(e.Fetch, "FETCH")}
	return q.subscribe
}

func (q *liveQuery) subscribe(t *Tx) (value.Value, error) {
	if t.session.Live == nil {
		return value.None, fault.ErrNoLiveQueries
	}
	from, err := q.from(t)
	if err != nil {
		return value.None, err
	}
	if from.Kind() != value.KindTable {
		return value.None, fmt.Errorf("LIVE SELECT needs a table, but found %s", from)
	}
	tb, err := t.table(from.Str())
	if err != nil {
		return value.None, err
	}
	w := &watcher{liveQuery: q, engine: t.engine, session: t.session, table: tb.Name, vars: t.capture(q.Live)}
	id := uuid.New()
	subscription, err := t.session.Live.Subscribe(live.Query{
		ID: id, Table: tb.Space, Text: syntax.Print(q.Live), After: t.txn.Seq(), Expires: t.session.Identity.Expires,
		Equal: w.equality(t, tb, q.Where), ShareKey: w.shareKey(t), Project: w.project,
	})
	if err != nil {
		return value.None, err
	}
	t.lives = append(t.lives, subscription)
	return value.UUID(id), nil
}

// capture returns the variables that e mentions, as they are now.
func (t *Tx) capture(e syntax.Expr) (vars value.Fields) {
	syntax.Walk(e, func(node syntax.Expr) bool {
		if param, ok := node.(*syntax.Param); ok {
			if v, ok := t.callerVariable(param.Name); ok {
				vars.Set(param.Name, v)
			}
		}
		return true
	})
	return vars
}

// cancelLives drops the subscriptions made since there were count of them.
func (t *Tx) cancelLives(count int) {
	for _, subscription := range t.lives[count:] {
		subscription.Cancel()
	}
	t.lives = t.lives[:count]
}

// watcher is one session's live query.
type watcher struct {
	*liveQuery
	engine  *Engine
	session Session
	table   string
	vars    value.Fields
}

// equality finds in cond a field = value that every matching stored row meets.
func (w *watcher) equality(t *Tx, tb *table, cond syntax.Expr) *live.Equality {
	binary, ok := cond.(*syntax.Binary)
	switch {
	case ok && binary.Op == syntax.OpAnd:
		if found := w.equality(t, tb, binary.Left); found != nil {
			return found
		}
		return w.equality(t, tb, binary.Right)
	case !ok || binary.Op != syntax.OpEqual && binary.Op != syntax.OpExactEqual:
		return nil
	}
	for _, sides := range [][2]syntax.Expr{{binary.Left, binary.Right}, {binary.Right, binary.Left}} {
		names, isField := fieldNames(sides[0])
		v, known := folded(sides[1])
		if param, ok := sides[1].(*syntax.Param); ok {
			if v, known = w.vars.Lookup(param.Name); param.Name == "auth" {
				v, known = w.session.Identity.Record, true
			}
		}
		if isField && len(names) == 1 && known && !v.IsNone() && v.Kind() != value.KindRegex && t.presentsField(tb, names[0]) {
			return &live.Equality{Field: names[0], Value: v}
		}
	}
	return nil
}

// presentsField reports whether the caller sees a field of a visible row as it is stored.
func (t *Tx) presentsField(tb *table, name string) bool {
	for _, rule := range tb.opaque(t.restricted(auth.View)) {
		if rule.root == name {
			return false
		}
	}
	return true
}

// shareKey is the same for watchers that are bound to see the same.
func (w *watcher) shareKey(t *Tx) string {
	asksWho := mentions(w.Live, "session", "auth", "token", "access") || varies(w.Live) || anyNode(w.Live, func(node syntax.Expr) bool {
		call, ok := node.(*syntax.Call)
		return ok && strings.HasPrefix(call.Name, "session::")
	})
	if asksWho || t.restricted(auth.View) {
		return ""
	}
	id, basis := w.session.Identity, ""
	if id.Proof != nil {
		basis = id.Proof.Basis()
	}
	return fmt.Sprintf("%s %q %s %q %s", id.Level, id.Name, basis, syntax.Print(w.Live), value.Object(w.vars))
}

// project returns what the subscriber sees of a change, as of its commit.
func (w *watcher) project(event *live.Event) (result value.Value, ok bool, err error) {
	snapshot, err := event.Snapshot()
	if err != nil {
		return value.None, false, err
	}
	t := w.engine.newTx(w.engine.ctx, w.session)
	defer t.release()
	t.request, t.readOnly = w.vars, true
	err = t.attempt(snapshot, func(t *Tx) (err error) {
		result, ok, err = w.see(t, event)
		return err
	})
	return result, ok, err
}

func (w *watcher) see(t *Tx, event *live.Event) (value.Value, bool, error) {
	tb, err := t.table(w.table)
	if err != nil {
		return value.None, false, err
	}
	row, err := t.present(tb, event.Row(), allFields)
	if row.IsNone() {
		return value.None, false, err
	}
	t.bind("event", value.String(event.Action))
	t.row = rowScope{this: row, inRow: true}
	if matches, err := t.holds(w.where); !matches {
		return value.None, false, err
	}
	if w.Diff {
		diff, err := w.diff(t, tb, event, row)
		return diff, err == nil, err
	}
	if row, err = w.projection.apply(t, row); err != nil {
		return value.None, false, err
	}
	places, err := w.fetch.resolve(t)
	if err == nil {
		row, err = t.fetch(row, places)
	}
	return row, err == nil, err
}

func (w *watcher) diff(t *Tx, tb *table, event *live.Event, row value.Value) (value.Value, error) {
	switch event.Action {
	case live.Create:
		return value.Diff(value.None, row), nil
	case live.Delete:
		return value.Diff(row, value.None), nil
	}
	before, err := t.present(tb, event.Before, allFields)
	return value.Diff(before, row), err
}

func (c *compiler) kill(e *syntax.Kill) evalFunc {
	eval := c.expr(e.ID)
	return func(t *Tx) (value.Value, error) {
		given, err := eval(t)
		if err != nil {
			return value.None, err
		}
		id, err := value.Cast(given, &value.Type{Kind: value.TypeUUID})
		if err != nil || t.session.Live == nil || !t.session.Live.Kill(id.UUID()) {
			return value.None, fmt.Errorf("this session has no live query %s", given)
		}
		return value.None, nil
	}
}
