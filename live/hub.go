package live

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Hub matches a store's commits against subscriptions. It watches the store only
// while there are any, so a server without them pays nothing.
type Hub struct {
	store    kv.Store
	stopping sync.WaitGroup // Watches that are being stopped.

	// mu guards the fields below and all subscribers, subscriptions and groups.
	// It is taken before any lock of a sink, and is not held during Project.
	mu     sync.Mutex
	tables map[keys.Space]*table
	watch  *watch
	dirty  []*Subscriber // Those with notifications that are not yet flushed.
	closed bool
	// offered counts the changes that were given to a subscription.
	offered uint64
}

// watch is one spell of following the commit stream.
type watch struct {
	stop      func()
	delivered uint64   // Guarded by Hub.mu, as are endings and waiters.
	endings   []ending // Waiting for the stream to catch up.
	waiters   []waiter

	// Scratch space of the delivering goroutine.
	event   Event
	matches []match
	key     []byte
}

// ending ends a subscription once it has heard of all commits up to seq.
type ending struct {
	subscription *Subscription
	seq          uint64
	reason       string
}

// match is a group that may want the present event.
type match struct {
	group   *group
	project func(*Event) (value.Value, bool, error)
}

var errClosed = errors.New("the server is shutting down")

// NewHub returns a hub for store's commits.
func NewHub(store kv.Store) *Hub {
	return &Hub{store: store, tables: make(map[keys.Space]*table)}
}

// Close ends every subscription, and returns once the store is no longer watched.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.endAll(errClosed.Error())
	h.unlock()
	h.stopping.Wait()
}

// EndTable ends the subscriptions to a table, after the changes that are already
// durable. Call it once the table's removal has committed.
func (h *Hub) EndTable(space keys.Space, reason string) {
	h.mu.Lock()
	defer h.unlock()
	if t := h.tables[space]; t != nil {
		h.endInOrder(reason, t.subscriptions()...)
	}
}

// List returns an object that maps the id of each subscription to a table to
// its statement.
func (h *Hub) List(space keys.Space) value.Value {
	h.mu.Lock()
	defer h.unlock()
	var fields []value.Field
	if t := h.tables[space]; t != nil {
		for _, s := range t.subscriptions() {
			if s.owner.byID[s.query.ID] == s {
				fields = append(fields, value.Field{Name: s.query.ID.String(), Value: value.String(s.query.Text)})
			}
		}
	}
	return value.ObjectOf(fields...)
}

// Totals returns how many subscriptions are open, and how many changes all have been given.
func (h *Hub) Totals() (subscriptions int, changes uint64) {
	h.mu.Lock()
	defer h.unlock()
	for _, t := range h.tables {
		subscriptions += len(t.subscriptions())
	}
	return subscriptions, h.offered
}

// unlock releases mu, after flushing what was queued under it.
func (h *Hub) unlock() {
	for _, subscriber := range h.dirty {
		subscriber.dirty = false
		subscriber.sink.Flush()
	}
	clear(h.dirty)
	h.dirty = h.dirty[:0]
	h.mu.Unlock()
}

func (h *Hub) durableSeq() (uint64, error) {
	snapshot, err := h.store.Snapshot()
	if err != nil {
		return 0, err
	}
	defer snapshot.Cancel()
	return snapshot.Seq(), nil
}

func (h *Hub) startWatching() error {
	w := &watch{}
	w.stop = h.store.Watch(
		func(commits []*kv.Commit) { h.deliver(w, commits) },
		func(err error) { h.lose(w, err) })
	h.watch = w
	var err error
	if w.delivered, err = h.durableSeq(); err != nil {
		h.stopWatching()
	}
	return err
}

// stopWatching does not wait, since it may be called by the watch itself.
func (h *Hub) stopWatching() {
	h.stopping.Go(h.watch.stop)
	h.watch = nil
}

func (h *Hub) lose(w *watch, err error) {
	h.mu.Lock()
	defer h.unlock()
	if h.watch == w {
		h.endAll("changes were lost: " + err.Error())
	}
}

func (h *Hub) endAll(reason string) {
	for _, t := range h.tables {
		for _, s := range t.subscriptions() {
			s.end(reason)
		}
	}
}

// endInOrder ends subscriptions once they have heard of all that is durable now.
func (h *Hub) endInOrder(reason string, subscriptions ...*Subscription) {
	seq, err := h.durableSeq()
	for _, s := range subscriptions {
		switch {
		case s.group == nil:
		case err != nil:
			s.end("changes were lost: " + err.Error())
		case seq <= h.watch.delivered:
			s.end(reason)
		default:
			h.watch.endings = append(h.watch.endings, ending{s, seq, reason})
		}
	}
}

func (h *Hub) deliver(w *watch, commits []*kv.Commit) {
	h.mu.Lock()
	defer h.unlock()
	for _, commit := range commits {
		w.event = Event{Seq: commit.Seq, Time: commit.Time, commit: commit}
		for i := 0; i < len(commit.Changes) && h.watch == w; i++ {
			h.dispatch(w, &commit.Changes[i])
		}
		if w.event.snapshot != nil {
			w.event.snapshot.Cancel()
		}
		if w.event = (Event{}); commit.More {
			continue
		}
		w.delivered = max(w.delivered, commit.Seq)
		w.wakeWaiters()
		w.endings = slices.DeleteFunc(w.endings, func(e ending) bool {
			if e.seq <= w.delivered {
				e.subscription.end(e.reason)
			}
			return e.seq <= w.delivered
		})
	}
}

// dispatch offers one change to those who may want it.
func (h *Hub) dispatch(w *watch, change *kv.Change) {
	space, isRecord := keys.SplitRecord(change.Key)
	t := h.tables[space]
	if !isRecord || t == nil || !w.event.load(change) {
		return
	}
	w.matches, w.key = t.appendMatches(w.matches[:0], w.key, w.event.Row())
	if len(w.matches) == 0 {
		return
	}
	w.event.Record = w.event.Row().Get("id")
	for _, m := range w.matches {
		h.mu.Unlock()
		result, ok, err := m.see(&w.event)
		h.mu.Lock()
		switch {
		case err != nil:
			m.group.each(w.event.Seq, func(s *Subscription) { s.end(err.Error()) })
		case ok:
			message := &Message{Action: w.event.Action, Record: w.event.Record, Result: result}
			size := len(change.Before) + len(change.After)
			m.group.each(w.event.Seq, func(s *Subscription) { s.offer(message, size) })
		}
	}
	clear(w.matches)
}

// see runs Project. A panic in it ends that query's subscriptions and no others.
func (m match) see(e *Event) (result value.Value, ok bool, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("internal error in a live query: %v", failure)
		}
	}()
	return m.project(e)
}

// load reports false for a record that one commit both created and deleted.
func (e *Event) load(change *kv.Change) bool {
	e.Before, e.After, e.Action = value.None, value.None, Update
	if change.Before != nil {
		e.Before = value.Encoded(change.Before)
	} else {
		e.Action = Create
	}
	if change.After != nil {
		e.After = value.Encoded(change.After)
	} else {
		e.Action = Delete
	}
	return change.Before != nil || change.After != nil
}
