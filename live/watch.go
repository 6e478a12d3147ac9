package live

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
)

// watch is one spell of following the commit stream. All but deliver and lose
// are called with the hub's lock held.
type watch struct {
	hub  *Hub
	stop func()

	// Guarded by Hub.mu.
	delivered uint64
	endings   []ending        // Waiting for the stream to catch up.
	renewed   []*Subscription // Waiting for a review before the next commit.
	waiters   []waiter
	timer     filterTimer

	// The change in hand, and scratch space of the delivering goroutine.
	event    Event
	at, next feed.Cursor // The places around the change, without a Feed.
	bytes    int
	inParts  bool
	groups   []*group
	members  []*Subscription
	key      []byte
}

// ending ends a subscription once it has heard of all commits up to seq.
type ending struct {
	subscription *Subscription
	seq          uint64
	reason       string
}

func newWatch(h *Hub) *watch {
	w := &watch{hub: h}
	w.timer.init(&h.mu)
	return w
}

func (w *watch) current() bool { return w.hub.watch == w }

// lose sends to the feed those who have one, and ends the others.
func (w *watch) lose(cause error) {
	h := w.hub
	h.mu.Lock()
	defer h.unlock()
	if !w.current() {
		return
	}
	reason := "changes were lost: " + cause.Error()
	h.stopWatching()
	if h.startWatching() != nil {
		h.endAll(reason)
		return
	}
	for _, e := range w.endings {
		e.subscription.end(reason)
	}
	for _, t := range h.tables {
		for _, s := range t.subscriptions() {
			// Only the stream tells that a user's record was deleted.
			if s.view.Feed == 0 || s.query.UserKey != "" || s.feedAfter > w.delivered {
				s.end(reason)
			} else {
				s.fallBehind(feed.CursorAfter(s.view.Feed, max(w.delivered, s.after)))
			}
		}
	}
}

func (w *watch) deliver(commits []*kv.Commit) {
	w.hub.mu.Lock()
	defer w.hub.unlock()
	w.timer.start()
	defer w.timer.stop()
	for _, commit := range commits {
		w.event = Event{commit: commit}
		if w.inParts = w.inParts || commit.More; w.current() {
			w.survey(commit)
		}
		for i := 0; i < len(commit.Changes) && w.current(); i++ {
			w.dispatch(commit.Seq, &commit.Changes[i])
		}
		if w.event.snapshot != nil {
			w.event.snapshot.Cancel()
		}
		if w.event = (Event{}); commit.More {
			continue
		}
		w.delivered, w.inParts = max(w.delivered, commit.Seq), false
		w.wakeWaiters()
		w.endings = slices.DeleteFunc(w.endings, func(e ending) bool {
			if e.seq <= w.delivered {
				e.subscription.end(e.reason)
			}
			return e.seq <= w.delivered
		})
	}
}

// survey counts a commit's changes to each table, and has its new definitions
// apply before any of them is matched.
func (w *watch) survey(commit *kv.Commit) {
	h := w.hub
	var stale []*Subscription
	if !w.inParts {
		stale, w.renewed = w.renewed, nil
	}
	for i := range commit.Changes {
		change := &commit.Changes[i]
		space, isRecord := keys.SplitRecord(change.Key)
		if !isRecord {
			for _, t := range h.tables {
				if slices.ContainsFunc(t.definitions, func(key []byte) bool { return bytes.Equal(key, change.Key) }) {
					stale = append(stale, t.subscriptions()...)
				}
			}
			continue
		}
		if change.After == nil {
			for s := range h.users[string(change.Key)] {
				if s.query.After < commit.Seq {
					w.endings = append(w.endings, ending{s, commit.Seq, "the record of the session's user was deleted"})
				}
			}
		}
		if t := h.tables[space]; t != nil && !bytes.Equal(change.Before, change.After) {
			if t.changed != commit.Seq {
				t.changed, t.changes, t.dispatched = commit.Seq, 0, 0
			}
			t.changes++
		}
	}
	for _, s := range stale {
		switch snapshot, err := w.event.Snapshot(); {
		case s.group == nil:
		case err != nil:
			s.end("changes were lost: " + err.Error())
		case s.reviewed < commit.Seq:
			s.review(snapshot)
		case s.identity != s.owner.renewed:
			w.renewed = append(w.renewed, s)
		}
	}
}

// dispatch offers one change to those who may want it.
func (w *watch) dispatch(seq uint64, change *kv.Change) {
	space, isRecord := keys.SplitRecord(change.Key)
	t := w.hub.tables[space]
	if !isRecord || t == nil || bytes.Equal(change.Before, change.After) {
		return
	}
	w.at, w.next = feed.Cursor{Seq: seq, Index: t.dispatched}, feed.CursorAfter(0, seq)
	if t.dispatched++; t.dispatched < t.changes {
		w.next = feed.Cursor{Seq: seq, Index: t.dispatched}
	}
	w.event.load(change.Before, change.After)
	w.bytes = len(change.Before) + len(change.After)
	w.groups, w.key = t.appendMatches(w.groups[:0], w.key, &w.event)
	for _, g := range w.groups {
		w.offer(g, seq)
	}
	clear(w.groups)
}

// offer asks one member what it sees, and the others only if that is personal.
func (w *watch) offer(g *group, seq uint64) {
	at := slices.IndexFunc(g.members, func(s *Subscription) bool { return w.wants(s, seq) })
	if at < 0 {
		return
	}
	first := g.members[at]
	message, personal, err := w.see(first, seq)
	if message == nil && err == nil && !personal {
		return
	}
	w.members = append(w.members[:0], g.members...)
	for _, s := range w.members {
		if !w.wants(s, seq) {
			continue
		}
		message, err := message, err
		if personal && s != first {
			if message, _, err = w.see(s, seq); !w.wants(s, seq) {
				continue
			}
		}
		if err != nil {
			s.fail(err)
		} else if message != nil {
			s.offer(message)
		}
	}
	clear(w.members)
}

// wants reports whether a commit is for the stream to deliver to s. The changes
// of one that comes in parts are not in the feed's order, and cursors count in
// that, so those who have cursors get it from the feed.
func (w *watch) wants(s *Subscription, seq uint64) bool {
	if s.group == nil || s.after >= seq || s.flow == skipping || !w.current() {
		return false
	}
	if w.inParts && s.feedAt(seq) != 0 {
		s.fallBehind(feed.Cursor{Feed: s.view.Feed, Seq: seq})
		return false
	}
	return true
}

// see runs Project, and releases the hub's lock meanwhile.
func (w *watch) see(s *Subscription, seq uint64) (message *Message, personal bool, err error) {
	view := s.view
	w.event.Cursor = w.next
	w.event.Cursor.Feed = s.feedAt(seq)
	ctx, began := w.timer.enter()
	w.hub.mu.Unlock()
	sight, err := view.see(ctx, &w.event)
	if message = w.event.message(sight); message != nil {
		message.at, message.bytes = w.at, w.bytes+heldOverheadBytes+int(sight.Result.Footprint(maxHeldBytes))
		message.at.Feed = message.Cursor.Feed
	}
	w.hub.mu.Lock()
	if w.timer.leave(began, &s.debt) {
		err = errTooSlow
	}
	return message, sight.Personal, err
}

// see runs Project. A panic in it ends that query's subscriptions and no others.
func (v *View) see(ctx context.Context, e *Event) (sight Sight, err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fmt.Errorf("internal error in a live query: %v", failure)
		}
	}()
	return v.Project(ctx, e)
}
