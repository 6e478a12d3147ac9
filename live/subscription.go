package live

import (
	"context"
	"math"
	"time"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
)

const (
	// maxHeldBytes bounds the changes that a session's subscriptions hold back,
	// each of which also counts heldOverheadBytes.
	maxHeldBytes      = 16 << 20
	heldOverheadBytes = 256
)

// flow is what the stream does with a subscription's changes.
type flow uint8

const (
	// holding keeps them until what must come first has been sent.
	holding flow = iota
	// direct hands them to the sink.
	direct
	// skipping leaves them to be read from the rows or the feed.
	skipping
)

// Subscription is a running live query. The hub's lock guards it.
type Subscription struct {
	owner *Subscriber
	query Query
	group *group // nil once it has ended.
	position

	view      *View
	identity  *auth.Identity // What its last review was given.
	reviewed  uint64         // The commit of that review.
	feedAfter uint64         // The last commit that view.Feed may not hold in full.
	// A failed review of a commit before doubtUntil ends nothing, since the
	// transaction of LIVE may be the one that defines the table.
	doubtUntil uint64
	doubted    bool

	flow  flow
	after uint64      // The stream brings the commits that follow this one.
	next  feed.Cursor // All before it has been sent.
	held  []*Message
	last  []*Message // What is left to send if it ended before Start.
	debt  debt

	committed, started, opened bool
	needsRows, needsMark       bool
	reading                    bool // A turn has yet to send all that precedes what is held.
	// interrupt is set from when it waits its turn to catch up until it has.
	interrupt context.CancelFunc

	expiry *time.Timer
	// stopped is set by Stop, and closed in place of a Killed notification.
	stopped chan struct{}
}

// Commit says that the transaction of the LIVE statement has committed.
func (s *Subscription) Commit() {
	h := s.owner.hub
	h.mu.Lock()
	defer h.unlock()
	if s.committed, s.doubtUntil = true, 0; s.doubted && s.group != nil {
		snapshot, err := h.store.Snapshot()
		if err == nil {
			defer snapshot.Cancel()
			s.doubtUntil = snapshot.Seq() + 1
			_, err = s.query.Review(snapshot, s.owner.renewed)
		}
		if err != nil {
			h.endInOrder(s, err.Error())
		}
	}
	s.open()
}

// Cancel ends a subscription whose LIVE statement did not commit.
func (s *Subscription) Cancel() {
	s.owner.hub.mu.Lock()
	defer s.owner.hub.unlock()
	s.end("the transaction of the LIVE statement did not commit")
}

// Start says that LIVE's own reply is queued. Before it, the sink hears nothing.
func (s *Subscription) Start() {
	s.owner.hub.mu.Lock()
	defer s.owner.hub.unlock()
	if !s.started {
		s.started = true
		s.open()
	}
}

// The methods below are called with the hub's lock held.

// open sends what was held, once nothing stands in its way.
func (s *Subscription) open() {
	switch {
	case !s.started:
	case s.group == nil:
		s.sendLast(s.last)
		s.last = nil
	case !s.committed:
	case s.flow == skipping || s.needsMark:
		s.owner.queueTurn(s)
	default:
		held := s.takeHeld()
		s.flow = direct
		for i := 0; i < len(held) && s.flow == direct && s.group != nil; i++ {
			s.deliver(held[i])
		}
	}
}

// review brings the view in line with the definitions in snapshot.
func (s *Subscription) review(snapshot kv.Txn) {
	first := s.reviewed == 0
	s.reviewed, s.identity = snapshot.Seq(), s.owner.renewed
	view, err := s.query.Review(snapshot, s.identity)
	switch {
	case err == nil:
	case s.reviewed >= s.doubtUntil:
		s.end(err.Error())
		return
	default:
		view, s.doubted = &View{Project: s.view.Project, Rows: s.view.Rows}, true
	}
	if view.Feed != s.view.Feed && !first {
		s.feedAfter = s.reviewed
	}
	t := s.owner.hub.tables[s.query.Table]
	t.remove(s)
	s.view = view
	t.add(s)
}

// feedAt returns the Feed of the cursors in a commit, or 0 if it has none.
func (s *Subscription) feedAt(seq uint64) uint64 {
	if seq <= s.feedAfter {
		return 0
	}
	return s.view.Feed
}

func (s *Subscription) offer(message *Message) {
	s.owner.hub.offered++
	switch {
	case s.flow == direct:
		s.deliver(message)
	case s.owner.heldBytes+message.bytes <= maxHeldBytes:
		s.owner.heldBytes += message.bytes
		s.held = append(s.held, message)
	case message.at.Feed != 0:
		s.fallBehind(message.at)
	case s.interrupt != nil:
		s.end("too many changes arrived while the snapshot was being read; with a CHANGEFEED, a table has no such limit")
	default:
		s.end("too many changes arrived before the LIVE statement was committed and answered")
	}
}

func (s *Subscription) deliver(message *Message) {
	switch err := s.notify(message, false); {
	case err == nil:
		s.next = message.Cursor
	case message.at.Feed != 0:
		s.fallBehind(message.at)
	default:
		s.end(err.Error())
	}
}

// fallBehind leaves to the feed the changes from a place on, and those held.
func (s *Subscription) fallBehind(from feed.Cursor) {
	if s.flow == direct {
		s.next = from
	}
	s.takeHeld()
	if s.flow = skipping; s.started && s.committed && s.interrupt == nil {
		s.owner.queueTurn(s)
	}
}

func (s *Subscription) takeHeld() []*Message {
	held := s.held
	for _, message := range held {
		s.owner.heldBytes -= message.bytes
	}
	s.held = nil
	return held
}

func (s *Subscription) notify(message *Message, paced bool) error {
	r := s.owner
	if r.closed {
		return nil
	}
	if !r.dirty {
		r.dirty = true
		r.hub.dirty = append(r.hub.dirty, r)
	}
	opens := paced && s.query.Marks && !s.opened
	s.opened = true
	return r.sink.Notify(Notification{ID: s.query.ID, Session: r.session, Paced: paced, Opens: opens, Message: message})
}

// fail ends a subscription whose filter failed. Copies of a slow one go with it,
// or each would hold up everyone in turn.
func (s *Subscription) fail(err error) {
	if s.end(err.Error()); err == errTooSlow {
		for _, other := range s.owner.byID {
			if other.query.Text == s.query.Text {
				other.end(err.Error())
			}
		}
	}
}

func (s *Subscription) end(reason string) {
	if s.group == nil {
		return
	}
	// What is held may go ahead of Killed only if nothing is missing before it.
	var last []*Message
	if s.committed && s.flow == holding && !s.reading {
		if s.needsMark {
			last = append(last, readyMessage(s.next))
		}
		last = append(last, s.held...)
	}
	if s.stopped == nil || reason != "" {
		last = append(last, &Message{Action: Killed, Reason: reason})
	}
	if s.started {
		s.sendLast(last)
	} else {
		s.last = last
	}
	s.remove()
}

func (s *Subscription) sendLast(messages []*Message) {
	for _, message := range messages {
		if err := s.notify(message, false); err != nil {
			// A sink that refuses this has lost its connection.
			_ = s.notify(&Message{Action: Killed, Reason: err.Error()}, false)
			return
		}
	}
}

func (s *Subscription) add() {
	r, h, q := s.owner, s.owner.hub, &s.query
	s.doubtUntil = math.MaxUint64
	if h.tables[q.Table] == nil {
		h.tables[q.Table] = newTable(q.Definitions)
	}
	h.tables[q.Table].add(s)
	if r.byID == nil {
		r.byID = map[uuid.UUID]*Subscription{}
	}
	r.byID[q.ID] = s
	r.hasSubscribed.Store(true)
	if q.UserKey != "" {
		if h.users[q.UserKey] == nil {
			h.users[q.UserKey] = map[*Subscription]struct{}{}
		}
		h.users[q.UserKey][s] = struct{}{}
	}
}

// remove undoes add.
func (s *Subscription) remove() {
	h, q := s.owner.hub, &s.query
	s.expireAt(time.Time{})
	if s.interrupt != nil {
		s.interrupt()
	}
	if s.stopped != nil {
		close(s.stopped)
	}
	delete(s.owner.byID, q.ID)
	if delete(h.users[q.UserKey], s); len(h.users[q.UserKey]) == 0 {
		delete(h.users, q.UserKey)
	}
	t := h.tables[q.Table]
	if t.remove(s); len(t.buckets) == 0 {
		delete(h.tables, q.Table)
	}
	if len(h.tables) == 0 && h.watch != nil {
		h.stopWatching()
	}
	s.takeHeld()
}
