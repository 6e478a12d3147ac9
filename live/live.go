// Package live delivers committed changes to subscribers. Once Subscribe has
// returned, a subscription gets every matching durable change exactly once and
// in commit order. If that cannot be kept, it ends with a KILLED notification
// that says why. Commits never wait for a subscriber, and the cost of a change
// does not grow with subscriptions whose equality it does not meet.
package live

import (
	"time"

	"github.com/google/uuid"

	"github.com/varodb/varo/kv"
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

// Query describes a subscription.
type Query struct {
	ID    uuid.UUID
	Table keys.Space
	// Text is the statement, as INFO shows it.
	Text string
	// After is the last commit that the subscription must not hear of.
	After uint64
	// Equal, if set, holds for the stored row of every change that Project accepts.
	Equal *Equality
	// ShareKey is the same for queries on one table whose Project gives the same
	// answers, so that one call and one encoding serve them all. An empty key is
	// never shared.
	ShareKey string
	// Expires ends the subscription. The zero time means never.
	Expires time.Time
	// Project returns what the subscriber sees of a change, or false if nothing.
	// An error ends the subscription. All calls come from one goroutine, so a
	// slow one delays every subscriber. It must not keep the event.
	Project func(*Event) (result value.Value, ok bool, err error)
}

// Equality says that a top-level field equals a value.
type Equality struct {
	Field string
	Value value.Value
}

// Event is a committed change to one record.
type Event struct {
	Action string
	// Record is the record's id.
	Record value.Value
	// Before and After are the stored rows, or NONE where there is none.
	Before, After value.Value
	// Seq and Time are the commit's.
	Seq  uint64
	Time time.Time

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

// Snapshot reads the store as it was just after the commit. The hub ends the
// transaction; the caller must not.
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

// Notification is one message for one subscription.
type Notification struct {
	ID uuid.UUID
	// Session is the id that the subscriber was created with.
	Session value.Value
	*Message
}

// Message is the part of a notification that all who see the same thing share.
type Message struct {
	Action string
	// Record and Result are NONE when the action is Killed.
	Record, Result value.Value
	// Reason says why a subscription ended, unless its owner killed it.
	Reason string
	// Encoded is where sinks keep the message's wire form, one for each format,
	// so that it is encoded once. Only Notify may touch it.
	Encoded [2][]byte
}

// Sink takes the notifications of a connection. The hub makes one call at a
// time, under its lock, so neither method may block or call the hub.
type Sink interface {
	// Notify queues n. An error, such as a full buffer, ends the subscription and
	// is its reason. There is always room for a Killed notification.
	Notify(n Notification) error
	// Flush starts sending what is queued. It follows each batch of Notify calls.
	Flush()
}
