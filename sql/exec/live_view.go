package exec

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// watcher is one session's live query. It does not change.
type watcher struct {
	*liveQuery
	engine  *Engine
	session Session
	vars    value.Fields

	// The table as it was at the start.
	table            string
	space, viewSpace keys.Space
	looks            string // Set for a mirror.
}

func (q *liveQuery) newWatcher(t *Tx, tb *table) *watcher {
	w := &watcher{liveQuery: q, engine: t.engine, session: t.session, vars: t.capture(q.Live), table: tb.Name, space: tb.Space, viewSpace: tb.ViewSpace}
	if !analyze.Mentions(q.Where, "cursor") { // Elsewhere it is the notification's.
		w.vars = slices.DeleteFunc(w.vars, func(f value.Field) bool { return f.Name == "cursor" })
	}
	if q.Snapshot {
		w.looks = w.looksOf(t, tb)
	}
	return w
}

// restricted is Tx.restricted for the subscriber, who is never trusted even if
// the code that said LIVE was.
func (w *watcher) restricted(t *Tx) bool {
	return !t.session.Identity.Bypasses(auth.View, w.session.Namespace, w.session.Database)
}

// looksOf is the text of the definitions that turn stored rows into those seen.
func (w *watcher) looksOf(t *Tx, tb *table) string {
	var text strings.Builder
	for _, rule := range tb.opaque(w.restricted(t)) {
		def := *rule.Def
		def.Comment = nil
		text.WriteString(syntax.Print(&def))
	}
	if permission := tb.Def.Permissions.Select; w.restricted(t) && !permission.Full {
		text.WriteString("WHERE ")
		if permission.Where != nil {
			text.WriteString(syntax.Print(permission.Where))
		}
	}
	return text.String()
}

func (w *watcher) review(snapshot kv.Txn, renewed *auth.Identity) (view *live.View, err error) {
	if renewed != nil && renewed != w.session.Identity {
		changed := *w
		changed.session.Identity, w = renewed, &changed
	}
	t := w.engine.newTx(w.engine.ctx, w.session)
	defer t.release()
	err = t.attempt(snapshot, func(t *Tx) error {
		tb, err := t.existingTable(w.table)
		switch {
		case err != nil:
			return err
		case tb == nil || tb.Space != w.space:
			return errors.New("the table was removed")
		case tb.ViewSpace != w.viewSpace && tb.ViewSpace != 0:
			return errors.New("the view was defined anew, and all its rows were replaced")
		case w.Snapshot && w.looksOf(t, tb) != w.looks:
			return errors.New("the table's permissions or computed fields have changed, so the snapshot no longer holds")
		}
		view = w.view(t, tb)
		return nil
	})
	return view, err
}

func (w *watcher) view(t *Tx, tb *table) *live.View {
	return &live.View{Equal: w.equality(t, tb), ShareKey: w.shareKey(t), Feed: t.engine.feedOf(tb), Project: w.project, Rows: w.eachRow}
}

// equality finds a field = value that every stored row that the subscriber sees meets.
func (w *watcher) equality(t *Tx, tb *table) *live.Equality {
	restricted := w.restricted(t)
	found := w.findEquality(w.Where, tb.opaque(restricted), w.vars)
	if found == nil && restricted {
		found = w.findEquality(tb.Def.Permissions.Select.Where, tb.computed, nil)
	}
	return found
}

func (w *watcher) findEquality(cond syntax.Expr, opaque []*fieldRule, vars value.Fields) *live.Equality {
	binary, ok := cond.(*syntax.Binary)
	switch {
	case ok && binary.Op == syntax.OpAnd:
		if found := w.findEquality(binary.Left, opaque, vars); found != nil {
			return found
		}
		return w.findEquality(binary.Right, opaque, vars)
	case !ok || binary.Op != syntax.OpEqual && binary.Op != syntax.OpExactEqual:
		return nil
	}
	for _, sides := range [][2]syntax.Expr{{binary.Left, binary.Right}, {binary.Right, binary.Left}} {
		names, isField := analyze.FieldNames(sides[0])
		v, known := analyze.Folded(sides[1])
		if param, ok := sides[1].(*syntax.Param); ok && !analyze.IsRowParam(param) {
			if v, known = vars.Lookup(param.Name); param.Name == "auth" {
				v, known = w.session.Identity.Record, true
			}
		}
		if isField && len(names) == 1 && known && !v.IsNone() && v.Kind() != value.KindRegex &&
			!slices.ContainsFunc(opaque, func(rule *fieldRule) bool { return rule.root == names[0] }) {
			return &live.Equality{Field: names[0], Value: v}
		}
	}
	return nil
}

// shareKey is the same for watchers with the same query, variables and rights.
// What else sets them apart shows at run time, as Tx.askedWho.
func (w *watcher) shareKey(t *Tx) string {
	vars, err := value.AppendCBOR(nil, value.Object(w.vars))
	if err != nil || w.varies {
		return ""
	}
	id := t.session.Identity
	return fmt.Sprintf("%d %t %v %q %s", id.Level, id.IsRecord(), id.Roles, w.text, vars)
}
