package live

import (
	"errors"
	"sync"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Hub matches a store's commits against subscriptions. It watches the store only
// while there are any, so a server without them pays nothing.
type Hub struct {
	store   kv.Store
	workers sync.WaitGroup // Watches that are being stopped, and sessions that catch up.

	// mu guards the fields below and all subscribers, subscriptions and groups.
	// It is taken before any lock of a sink, and is not held during Project or Rows.
	mu     sync.Mutex
	tables map[keys.Space]*table
	users  map[string]map[*Subscription]struct{} // By Query.UserKey.
	watch  *watch
	dirty  []*Subscriber // Those with notifications that are not yet flushed.
	closed bool
	// offered counts the changes that were given to a subscription.
	offered uint64
}

var errClosed = errors.New("the server is shutting down")

// NewHub returns a hub for store's commits.
func NewHub(store kv.Store) *Hub {
	return &Hub{store: store, tables: map[keys.Space]*table{}, users: map[string]map[*Subscription]struct{}{}}
}

// Close ends every subscription, and returns once the store is no longer read.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.endAll(errClosed.Error())
	h.unlock()
	h.workers.Wait()
}

// List returns an object that maps the id of each subscription to a table to
// its statement.
func (h *Hub) List(space keys.Space) value.Value {
	h.mu.Lock()
	defer h.unlock()
	var fields []value.Field
	for _, s := range h.tables[space].subscriptions() {
		if s.owner.byID[s.query.ID] == s {
			fields = append(fields, value.Field{Name: s.query.ID.String(), Value: value.String(s.query.Text)})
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

// AdvanceCursors marks a new cursor for those whose filter has passed over
// changes. Call it now and then, or their last one expires while they listen.
func (h *Hub) AdvanceCursors() {
	h.mu.Lock()
	defer h.unlock()
	for _, t := range h.tables {
		for _, s := range t.subscriptions() {
			if s.query.Marks && s.flow == direct && s.group != nil && s.view.Feed != 0 &&
				max(s.next.Seq, s.feedAfter) <= min(t.changed, h.watch.delivered) {
				s.deliver(readyMessage(feed.CursorAfter(s.view.Feed, h.watch.delivered)))
			}
		}
	}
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

// The methods below are called with mu held.

func (h *Hub) durableSeq() (uint64, error) {
	snapshot, err := h.store.Snapshot()
	if err != nil {
		return 0, err
	}
	defer snapshot.Cancel()
	return snapshot.Seq(), nil
}

func (h *Hub) startWatching() error {
	w := newWatch(h)
	w.stop = h.store.Watch(w.deliver, w.lose)
	h.watch = w
	var err error
	if w.delivered, err = h.durableSeq(); err != nil {
		h.stopWatching()
	}
	return err
}

// stopWatching does not wait, since it may be called by the watch itself.
func (h *Hub) stopWatching() {
	h.watch.timer.interrupt()
	h.workers.Go(h.watch.stop)
	h.watch = nil
}

func (h *Hub) endAll(reason string) {
	for _, t := range h.tables {
		for _, s := range t.subscriptions() {
			s.end(reason)
		}
	}
}

// endInOrder ends a subscription once it has heard of all that is durable now.
func (h *Hub) endInOrder(s *Subscription, reason string) {
	switch seq, err := h.durableSeq(); {
	case err != nil:
		s.end("changes were lost: " + err.Error())
	case seq <= h.watch.delivered:
		s.end(reason)
	default:
		h.watch.endings = append(h.watch.endings, ending{s, seq, reason})
	}
}
