package live

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/value"
)

// MaxSubscriptions is how many live queries one session may have.
const MaxSubscriptions = 100_000

// Subscriber holds the subscriptions that a session makes as one caller. It is
// safe for concurrent use.
type Subscriber struct {
	hub     *Hub
	sink    Sink
	session value.Value
	// hasSubscribed spares most sessions the hub's lock in CatchUp.
	hasSubscribed atomic.Bool

	byID      map[uuid.UUID]*Subscription
	renewed   *auth.Identity
	heldBytes int
	// behind is those that wait their turn to catch up. catchingUp is set while a
	// goroutine serves them.
	behind     []*Subscription
	catchingUp bool
	refusal    error // Why it takes no more subscriptions.

	dirty, closed bool
}

// NewSubscriber returns the subscriber of a session, whose notifications go to sink.
func (h *Hub) NewSubscriber(sink Sink, sessionID value.Value) *Subscriber {
	return &Subscriber{hub: h, sink: sink, session: sessionID}
}

// Subscribe starts collecting changes for q, and holds them back until both
// Commit and Start.
func (r *Subscriber) Subscribe(q Query) (*Subscription, error) {
	h := r.hub
	h.mu.Lock()
	defer h.unlock()
	switch {
	case h.closed:
		return nil, errClosed
	case r.refusal != nil:
		return nil, r.refusal
	case r.byID[q.ID] != nil:
		return nil, fmt.Errorf("live query %s already exists", q.ID)
	case len(r.byID) >= MaxSubscriptions:
		return nil, fmt.Errorf("a session may have at most %d live queries", MaxSubscriptions)
	}
	if h.watch == nil {
		if err := h.startWatching(); err != nil {
			return nil, fmt.Errorf("watch the store: %w", err)
		}
	}
	s := &Subscription{owner: r, query: q, view: q.View, needsRows: q.Mirror && q.Since.Feed == 0, needsMark: q.Marks}
	s.add()
	// The stream brings every later commit, and so every later definition.
	snapshot, err := h.store.Snapshot()
	if err != nil {
		s.remove()
		return nil, err
	}
	defer snapshot.Cancel()
	s.review(snapshot)
	s.after = max(q.After, snapshot.Seq())
	if s.next = q.Since; s.next.Feed == 0 {
		s.next = feed.CursorAfter(s.view.Feed, s.after)
	}
	if s.needsRows || q.Since.Feed != 0 {
		s.flow = skipping
	}
	if r.renewed != nil {
		q.Expires = r.renewed.Expires
	}
	s.expireAt(q.Expires)
	return s, nil
}

// Has reports whether the subscriber has a subscription.
func (r *Subscriber) Has(id uuid.UUID) bool {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	return r.byID[id] != nil
}

// Kill ends a subscription, after the changes that are already durable unless it
// is still catching up. It reports false if the subscriber has none with that id.
func (r *Subscriber) Kill(id uuid.UUID) bool { return r.kill(id, nil) }

// Stop is Kill without the Killed notification. The channel closes once the sink
// has had the subscription's last change.
func (r *Subscriber) Stop(id uuid.UUID) (stopped <-chan struct{}, found bool) {
	done := make(chan struct{})
	return done, r.kill(id, done)
}

func (r *Subscriber) kill(id uuid.UUID, stopped chan struct{}) bool {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	s := r.byID[id]
	if s == nil {
		return false
	}
	s.stopped = stopped
	r.hub.endInOrder(s, "")
	// Until it ends, only the hub's tables know of it.
	delete(r.byID, id)
	return true
}

// Renew lets the subscriptions go on under a new token of the same caller.
func (r *Subscriber) Renew(id *auth.Identity) {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	for _, s := range r.byID {
		// A review may move a subscription to another group, which is safe only
		// between commits.
		if s.identity == r.renewed {
			r.hub.watch.renewed = append(r.hub.watch.renewed, s)
		}
		s.expireAt(id.Expires)
	}
	r.renewed = id
}

// Replace ends every subscription at once, as when the session signs out, and
// returns the subscriber for who the session is now. A LIVE that began earlier
// is refused.
func (r *Subscriber) Replace(reason string) *Subscriber {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	if r.closed {
		return r
	}
	r.refusal = errors.New(reason)
	for _, s := range r.byID {
		s.end(reason)
	}
	return r.hub.NewSubscriber(r.sink, r.session)
}

// Close drops every subscription without a word. The sink is not called again.
func (r *Subscriber) Close() {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	r.closed, r.refusal = true, errors.New("the session has ended")
	for _, s := range r.byID {
		s.remove()
	}
}

// expireAt is called with the hub's lock held.
func (s *Subscription) expireAt(deadline time.Time) {
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.expiry = nil; deadline.IsZero() {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(deadline), func() {
		s.owner.hub.mu.Lock()
		defer s.owner.hub.unlock()
		if s.expiry == timer {
			s.end("the session has expired")
		}
	})
	s.expiry = timer
}
