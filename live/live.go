// Package live delivers committed changes to subscribers. Once Subscribe has
// returned, a subscription gets every matching durable change exactly once and
// in commit order. If that cannot be kept, it ends with a KILLED notification
// that says why. Commits never wait for a subscriber, and the cost of a change
// does not grow with subscriptions whose equality it does not meet.
//
// One goroutine follows the store's commits and hands each change straight to
// the sinks. A subscription that needs more, be it the present rows or changes
// from the table's feed, is served by a goroutine of its session, at the pace
// of its reader, until it has caught up.
package live

import (
	"context"
	"time"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// The actions of events and notifications.
const (
	Create = "CREATE"
	Update = "UPDATE"
	Delete = "DELETE"
	Killed = "KILLED"
)

// ReadyRecord is the record of the notification that tells a subscriber it has
// caught up. That notification is an UPDATE because SurrealDB's SDKs pass on no
// action that they do not know.
var ReadyRecord = value.Record("$live", value.String("ready"))

// Query describes a subscription.
type Query struct {
	ID    uuid.UUID
	Table keys.Space
	// Text is the statement, as INFO shows it.
	Text string
	// After is a commit that the subscription must not hear of, nor of earlier ones.
	After uint64
	// Expires ends the subscription. The zero time means never.
	Expires time.Time
	// UserKey, if set, is the key of a record whose deletion ends the subscription.
	UserKey string

	// View is what the subscriber sees in the transaction of its statement.
	View *View
	// Review returns the view as the definitions in snapshot have it, or why the
	// subscription cannot go on. renewed is what Renew was last given, or nil. It
	// is called under the hub's lock, so it evaluates no user's code.
	Review func(snapshot kv.Txn, renewed *auth.Identity) (*View, error)
	// Definitions are the keys whose change calls for a Review. They are the same
	// for all queries on a table.
	Definitions [][]byte

	// Mirror says that Project also accepts a change for the row it began with.
	Mirror bool
	// Marks asks for notifications of ReadyRecord.
	Marks bool
	// Since, if set, is where in the feed the subscription begins. Without it, a
	// Mirror begins with the present rows.
	Since feed.Cursor
}

// View is what a subscriber sees under one version of the definitions. Its
// functions are safe for concurrent use, and stop soon after ctx ends.
type View struct {
	// Equal, if set, holds for a stored row of every change that Project accepts.
	Equal *Equality
	// ShareKey is the same for views of one table whose Project gives the same
	// answers, unless one is Personal, so that one call and one encoding serve
	// them all. An empty key is never shared.
	ShareKey string
	// Feed is that of the table's cursors, or 0 if it has no change feed.
	Feed uint64
	// Project returns what the subscriber sees of a change. An error ends the
	// subscription. It must not keep the event.
	Project func(ctx context.Context, e *Event) (Sight, error)
	// Rows passes on the id and the projection of each row that matches.
	Rows func(ctx context.Context, snapshot kv.Txn, emit func(record, result value.Value) error) error
}

// Sight is what a subscriber sees of a change.
type Sight struct {
	// Action is empty if the subscriber sees nothing.
	Action string
	Result value.Value
	// Personal says that the answer, or the error, depends on who asked.
	Personal bool
}

// Equality says that a top-level field equals a value.
type Equality struct {
	Field string
	Value value.Value
}

// Event is a committed change to one record.
type Event struct {
	Action string
	// Before and After are the stored rows, or NONE where there is none.
	Before, After value.Value
	// Cursor is that of the event's notification.
	Cursor feed.Cursor

	commit   *kv.Commit
	snapshot kv.Txn
}

// Row is the row that a filter sees: the new one, or the old one of a delete.
func (e *Event) Row() value.Value {
	if e.Action == Delete {
		return e.Before
	}
	return e.After
}

// Snapshot reads the store as it was just after the commit, or as it is now for
// an event from the feed. The hub ends the transaction; the caller must not.
func (e *Event) Snapshot() (kv.Txn, error) {
	if e.snapshot == nil {
		snapshot, err := e.commit.Read()
		if err != nil {
			return nil, err
		}
		e.snapshot = snapshot
	}
	return e.snapshot, nil
}

func (e *Event) load(before, after []byte) {
	e.Before, e.After, e.Action = value.None, value.None, Update
	if before != nil {
		e.Before = value.Encoded(before)
	} else {
		e.Action = Create
	}
	if after != nil {
		e.After = value.Encoded(after)
	} else {
		e.Action = Delete
	}
}

// message returns nil if the subscriber sees nothing.
func (e *Event) message(sight Sight) *Message {
	if sight.Action == "" {
		return nil
	}
	return &Message{Action: sight.Action, Record: e.Row().Get("id"), Result: sight.Result, Cursor: e.Cursor}
}

// Notification is one message for one subscription.
type Notification struct {
	ID uuid.UUID
	// Session is the id that the subscriber was created with.
	Session value.Value
	// Paced says that the notification can wait, so the sink may answer Full.
	Paced bool
	// Opens is set on the first offer of a subscription's first notification, if
	// that follows LIVE's reply at once. It is Paced.
	Opens bool
	*Message
}

// Message is the part of a notification that all who see the same thing share.
type Message struct {
	Action string
	// Record and Result are NONE when the action is Killed.
	Record, Result value.Value
	// Cursor, if set, resumes a subscription just after this message.
	Cursor feed.Cursor
	// Reason says why a subscription ended, unless its owner killed it.
	Reason string
	// Encoded is where sinks keep the message's wire form, one for each format,
	// so that it is encoded once. Only Notify may touch it.
	Encoded [2][]byte

	at    feed.Cursor // Resumes just before the message.
	bytes int         // What holding it costs.
}

func readyMessage(cursor feed.Cursor) *Message {
	var result value.Fields
	if cursor.Feed != 0 {
		result.Set("cursor", cursor.Value())
	}
	return &Message{Action: Update, Record: ReadyRecord, Result: value.Object(result), Cursor: cursor, at: cursor}
}

// Sink takes the notifications of a connection. The hub makes one call at a
// time, under its lock, so neither method may block or call the hub.
type Sink interface {
	// Notify queues n. After an error, such as a full buffer, a notification with
	// a cursor is offered again as Paced. Otherwise the error ends the subscription
	// and is its reason. There is always room for a Killed notification.
	Notify(n Notification) error
	// Flush starts sending what is queued. It follows each batch of Notify calls.
	Flush()
}

// Full is a sink's request to offer a Paced notification again once it is closed.
type Full <-chan struct{}

func (Full) Error() string { return "the connection has no room for a notification" }
