package exec

import (
	"errors"
	"fmt"
	"uuid"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// A script's query can put these statements in any expression.
var errLiveInReadOnly = errors.New("a PERMISSIONS clause, a view, a live query or EXPLAIN cannot start or kill a live query")

// changeVariables describe the change in hand, unless the caller has set them.
var changeVariables = []string{"event", "value", "before", "after"}

// liveQuery is a compiled LIVE SELECT.
type liveQuery struct {
	// Live has no SINCE clause, which says where to begin and not what is seen.
	*syntax.Live
	text               string
	from, where, since evalFunc
	projection         *projection
	fetch              placeList
	rows               query // Finds the rows of WITH SNAPSHOT.

	varies, usesCursor, usesChange bool
}

func (c *compiler) live(e *syntax.Live) evalFunc {
	if analyze.Contains[*syntax.Nearest](e.Where) {
		return failing(fault.Unsupported("a nearest-neighbour search in a live query"))
	}
	seen := *e
	seen.Since = nil
	q := &liveQuery{
		Live: &seen, text: syntax.Print(&seen), from: c.value(e.From), where: c.value(e.Where), since: c.value(e.Since),
		projection: c.projection(&e.Projection), fetch: c.placeList(e.Fetch, "FETCH"),
		varies: analyze.Varies(&seen), usesCursor: analyze.Mentions(&seen, "cursor"), usesChange: analyze.Mentions(&seen, changeVariables...),
	}
	if e.Snapshot {
		// The planner would take the variables of a change for constants.
		if !analyze.Mentions(e.Where, changeVariables...) {
			c.query(&q.rows, e.Where, nil)
		}
		q.rows.need.All = true
	}
	return q.subscribe
}

func (q *liveQuery) subscribe(t *Tx) (value.Value, error) {
	switch {
	case t.readOnly:
		return value.None, errLiveInReadOnly
	case t.session.Live == nil:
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
	request := live.Query{
		ID: uuid.New(), Table: tb.Space, Text: q.text, After: t.txn.Seq(), Expires: t.session.Identity.Expires,
		Definitions: catalog.VersionKeys(t.session.Namespace, t.session.Database), Mirror: q.Snapshot, Marks: q.Snapshot || q.since != nil,
	}
	if request.Since, err = q.cursor(t, tb); err != nil {
		return value.None, err
	}
	if request.UserKey, err = t.userKey(); err != nil {
		return value.None, err
	}
	w := q.newWatcher(t, tb)
	request.View, request.Review = w.view(t, tb), w.review
	subscription, err := t.session.Live.Subscribe(request)
	if err != nil {
		return value.None, err
	}
	t.lives = append(t.lives, subscription)
	t.afterCommit = append(t.afterCommit, func() error {
		subscription.Commit()
		return nil
	})
	return value.UUID(request.ID), nil
}

// feedOf gives a restored store's feeds new ids, since a client may hold a
// cursor from after the moment that was restored.
func (e *Engine) feedOf(tb *table) uint64 {
	run := tb.db.FeedOf(tb.Table)
	if store, ok := e.store.(kv.Restorable); ok && run != 0 {
		return max(1, run^store.Restoration())
	}
	return run
}

// cursor evaluates SINCE. NONE and NULL mean from now on.
func (q *liveQuery) cursor(t *Tx, tb *table) (feed.Cursor, error) {
	if q.since == nil {
		return feed.Cursor{}, nil
	}
	given, err := q.since(t)
	if err != nil || given.IsNullish() {
		return feed.Cursor{}, err
	}
	run := t.engine.feedOf(tb)
	cursor, err := feed.ParseCursor(given, run)
	if err != nil {
		return cursor, err
	}
	return cursor, cursor.Check(t.txn, tb.Space, run)
}

// userKey returns the key of a record user's own record, or nothing.
func (t *Tx) userKey() (string, error) {
	user := t.session.Identity.Record
	if user.Kind() != value.KindRecord {
		return "", nil
	}
	tb, err := t.existingTable(user.Record().Table)
	if tb == nil {
		return "", err
	}
	return string(keys.AppendRecord(nil, tb.Space, user.Record().Key)), nil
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

// kill takes effect at the commit, so that its transaction can be retried or cancelled.
func (c *compiler) kill(e *syntax.Kill) evalFunc {
	eval := c.expr(e.ID)
	return func(t *Tx) (value.Value, error) {
		if t.readOnly {
			return value.None, errLiveInReadOnly
		}
		given, err := eval(t)
		if err != nil {
			return value.None, err
		}
		subscriber := t.session.Live
		id, err := value.Cast(given, &value.Type{Kind: value.TypeUUID})
		if err != nil || subscriber == nil || !subscriber.Has(id.UUID()) {
			return value.None, fmt.Errorf("this session has no live query %s", given)
		}
		t.afterCommit = append(t.afterCommit, func() error {
			subscriber.Kill(id.UUID())
			return nil
		})
		return value.None, nil
	}
}
