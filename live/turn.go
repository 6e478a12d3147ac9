package live

import (
	"context"
	"errors"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/value"
)

// A snapshot keeps old versions alive, so it does not wait long for a reader. A
// replay lets go and takes a new one later; the rows have to come from one.
const (
	replayPatience = time.Second
	rowsPatience   = time.Minute
)

var errStalled = errors.New("the connection stopped reading the snapshot")

// turn is one attempt to bring a subscription up to the stream. It reads a
// snapshot while the stream holds all later changes, and then sends those. If
// they grow too many, the next turn finds them in the feed.
type turn struct {
	*Subscription
	ctx context.Context
}

// queueTurn queues a subscription for a turn. It is called with the hub's lock held.
func (r *Subscriber) queueTurn(s *Subscription) {
	s.interrupt = func() {}
	r.behind = append(r.behind, s)
	if !r.catchingUp {
		r.catchingUp = true
		r.hub.workers.Go(r.takeTurns)
	}
}

func (r *Subscriber) takeTurns() {
	r.hub.mu.Lock()
	defer r.hub.unlock()
	for len(r.behind) > 0 {
		s := r.behind[0]
		r.behind[0], r.behind = nil, r.behind[1:]
		if s.group == nil {
			continue
		}
		ctx, cancel := context.WithCancel(context.Background())
		s.interrupt = cancel
		err := turn{s, ctx}.take()
		cancel()
		switch s.interrupt = nil; {
		case err != nil:
			s.end(err.Error())
		case s.flow == holding:
			s.flow = direct
		default:
			r.queueTurn(s)
		}
	}
	r.behind, r.catchingUp = nil, false
}

// take is called with the hub's lock held, and releases it to read and to wait.
func (t turn) take() (err error) {
	if t.flow == skipping {
		err = t.readSnapshot()
	}
	if full, stalled := errors.AsType[Full](err); stalled {
		if t.needsRows {
			return errStalled
		}
		t.fallBehind(t.next)
		return t.await(full, nil)
	}
	if err == nil && t.needsMark {
		err = t.send(readyMessage(t.next), 0)
		t.needsMark = false
	}
	for err == nil && len(t.held) > 0 {
		// It stays held while it waits, in case the subscription ends meanwhile.
		if err = t.send(t.held[0], 0); err == nil && len(t.held) > 0 {
			t.owner.heldBytes -= t.held[0].bytes
			t.held[0], t.held = nil, t.held[1:]
		}
	}
	return err
}

func (t turn) readSnapshot() error {
	h := t.owner.hub
	snapshot, err := h.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Cancel()
	t.doubtUntil = 0
	if t.review(snapshot); t.group == nil {
		return t.ctx.Err()
	}
	t.after, t.flow, t.reading = snapshot.Seq(), holding, true
	view, from, rows := t.view, t.next, t.needsRows
	h.unlock()
	if rows {
		err = view.Rows(t.ctx, snapshot, func(record, result value.Value) error {
			return t.lockAndSend(&Message{Action: Create, Record: record, Result: result}, rowsPatience)
		})
	} else {
		err = t.replay(snapshot, view, from)
	}
	h.mu.Lock()
	if err == nil {
		t.next, t.needsRows, t.reading = feed.CursorAfter(view.Feed, snapshot.Seq()), false, false
	}
	return err
}

func (t turn) replay(snapshot kv.Txn, view *View, from feed.Cursor) error {
	if err := from.Check(snapshot, t.query.Table, view.Feed); err != nil {
		return err
	}
	event := Event{snapshot: snapshot}
	return feed.Replay(t.ctx, snapshot, t.query.Table, from, func(change feed.Change) error {
		event.load(change.Before, change.After)
		event.Cursor = change.Next
		ctx, cancel := context.WithTimeoutCause(t.ctx, RowTimeLimit, errTooSlow)
		sight, err := view.see(ctx, &event)
		cancel()
		if err != nil || sight.Action == "" {
			return err
		}
		return t.lockAndSend(event.message(sight), replayPatience)
	})
}

func (t turn) lockAndSend(message *Message, patience time.Duration) error {
	t.owner.hub.mu.Lock()
	defer t.owner.hub.unlock()
	return t.send(message, patience)
}

// send waits for room in the sink. If patience is not 0, it gives up after that
// long with the sink's Full.
func (t turn) send(message *Message, patience time.Duration) error {
	for t.ctx.Err() == nil {
		err := t.notify(message, true)
		full, isFull := err.(Full)
		if !isFull {
			t.next = message.Cursor
			return err
		}
		var timeout <-chan time.Time
		if patience > 0 {
			timeout = time.After(patience)
		}
		if err := t.await(full, timeout); err != nil {
			return err
		}
	}
	return t.ctx.Err()
}

func (t turn) await(full Full, timeout <-chan time.Time) error {
	t.owner.hub.unlock()
	defer t.owner.hub.mu.Lock()
	select {
	case <-full:
		return nil
	case <-timeout:
		return full
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
}
