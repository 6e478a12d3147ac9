package live

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/varodb/varo/sql/value"
)

const (
	// MaxSubscriptions is how many live queries one session may have.
	MaxSubscriptions = 100_000
	// maxHeldBytes bounds the changes that wait for Start, each of which also
	// counts heldOverheadBytes.
	maxHeldBytes      = 16 << 20
	heldOverheadBytes = 160
)

// Subscriber holds the subscriptions of one session. It is safe for concurrent use.
type Subscriber struct {
	hub     *Hub
	sink    Sink
	session value.Value
	// hasSubscribed spares most sessions the hub's lock in CatchUp.
	hasSubscribed atomic.Bool

	byID          map[uuid.UUID]*Subscription
	dirty, closed bool
}

// Subscription is a running live query.
type Subscription struct {
	owner  *Subscriber
	query  Query
	group  *group // nil once it has ended.
	expiry *time.Timer
	// stopped is set by Stop, and closed in place of a Killed notification.
	stopped chan struct{}
	position

	started   bool
	held      []*Message
	heldBytes int
}

// NewSubscriber returns the subscriber of a session, whose notifications go to sink.
func (h *Hub) NewSubscriber(sink Sink, sessionID value.Value) *Subscriber {
	return &Subscriber{hub: h, sink: sink, session: sessionID}
}

// Subscribe starts collecting changes for q, and holds them back until Start.
func (r *Subscriber) Subscribe(q Query) (*Subscription, error) {
	h := r.hub
	h.mu.Lock()
	defer h.unlock()
	switch {
	case h.closed:
		return nil, errClosed
	case r.closed:
		return nil, errors.New("the session has ended")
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
	if h.tables[q.Table] == nil {
		h.tables[q.Table] = newTable()
	}
	if r.byID == nil {
		r.byID = make(map[uuid.UUID]*Subscription)
	}
	s := &Subscription{owner: r, query: q}
	h.tables[q.Table].add(s)
	r.byID[q.ID] = s
	r.hasSubscribed.Store(true)
	if !q.Expires.IsZero() {
		s.expiry = time.AfterFunc(time.Until(q.Expires), s.expire)
	}
	return s, nil
}

// Kill ends a subscription, after the changes that are already durable. It
// reports false if the subscriber has none with that id.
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
	r.hub.endInOrder("", s)
	// Until it ends, only the hub's tables know of it.
	delete(r.byID, id)
	return true
}

// KillAll ends every subscription at once, as when the session signs out.
func (r *Subscriber) KillAll(reason string) {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	for _, s := range r.byID {
		s.end(reason)
	}
}

// Close drops every subscription without a word. The sink is not called again.
func (r *Subscriber) Close() {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	r.closed = true
	for _, s := range r.byID {
		s.remove()
	}
}

// Start lets notifications through. Call it once LIVE's own reply is queued.
func (s *Subscription) Start() {
	s.owner.hub.mu.Lock()
	defer s.owner.hub.unlock()
	held := s.held
	s.started, s.held = true, nil
	for _, message := range held {
		if err := s.notify(message); err != nil {
			s.remove()
			s.tellEnded(err.Error())
			return
		}
	}
}

// Cancel drops a subscription whose LIVE statement did not commit, without a word.
func (s *Subscription) Cancel() {
	s.owner.hub.mu.Lock()
	defer s.owner.hub.unlock()
	s.held = nil
	s.remove()
}

func (s *Subscription) expire() {
	s.owner.hub.mu.Lock()
	defer s.owner.hub.unlock()
	s.end("the session has expired")
}

// The methods below are called with the hub's lock held.

func (s *Subscription) offer(message *Message, rowBytes int) {
	s.owner.hub.offered++
	if s.started {
		if err := s.notify(message); err != nil {
			s.end(err.Error())
		}
		return
	}
	if s.heldBytes += rowBytes + heldOverheadBytes; s.heldBytes > maxHeldBytes {
		s.end("too many changes arrived before the reply to LIVE was sent")
		return
	}
	s.held = append(s.held, message)
}

func (s *Subscription) notify(message *Message) error {
	r := s.owner
	if r.closed {
		return nil
	}
	if !r.dirty {
		r.dirty = true
		r.hub.dirty = append(r.hub.dirty, r)
	}
	return r.sink.Notify(Notification{ID: s.query.ID, Session: r.session, Message: message})
}

func (s *Subscription) end(reason string) {
	if s.group != nil {
		s.remove()
		s.tellEnded(reason)
	}
}

func (s *Subscription) tellEnded(reason string) {
	if s.stopped != nil && reason == "" {
		return
	}
	message := &Message{Action: Killed, Reason: reason}
	if !s.started {
		s.held = append(s.held, message)
		return
	}
	_ = s.notify(message) // A sink that refuses this has lost its connection.
}

func (s *Subscription) remove() {
	if s.group == nil {
		return
	}
	h := s.owner.hub
	if s.expiry != nil {
		s.expiry.Stop()
	}
	if s.stopped != nil {
		close(s.stopped)
	}
	delete(s.owner.byID, s.query.ID)
	t := h.tables[s.query.Table]
	if t.remove(s); len(t.buckets) == 0 {
		delete(h.tables, s.query.Table)
	}
	if len(h.tables) == 0 {
		h.stopWatching()
	}
}
