package server

import (
	"encoding/binary"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/value"
)

const (
	// Notifications that can wait are queued while the backlog is below pacedBytes.
	pacedBytes = 128 << 10
	// Those that a feed can give again take one part in feedShare of the backlog,
	// which leaves the rest to those that it cannot.
	feedShare = 16
)

// Notify queues a live query's notification. The part that subscribers share is
// encoded once, by the first socket of each format.
func (c *socket) Notify(n live.Notification) error {
	limitBytes := c.server.opts.Limits.BacklogBytes
	if n.Opens {
		if received := c.receipts.request(c); received != nil {
			return live.Full(received)
		}
	}
	switch {
	case n.Paced:
		if room := c.out.roomBelow(min(pacedBytes, limitBytes/feedShare)); room != nil {
			return live.Full(room)
		}
		limitBytes = 0
	case n.Action == live.Killed:
		limitBytes = 0
	case n.Cursor.Feed != 0:
		limitBytes /= feedShare
	}
	shared := n.Encoded[c.format]
	if shared == nil {
		var err error
		if shared, err = encodeMessage(c.format, n.Message); err != nil {
			return err
		}
		n.Encoded[c.format] = shared
	}
	session := n.Session
	if value.Same(session, c.sessionID) {
		session = value.None
	}

	e := &c.envelope
	e.format, e.buf = c.format, e.buf[:0]
	e.object(1 + present(session))
	e.optionalField("session", session)
	e.key("result")
	e.object(5 + present(optionalString(n.Reason)) + int(min(n.Cursor.Feed, 1)))
	e.field("id", value.UUID(n.ID))
	e.field("session", session)
	head := len(e.buf)
	e.mark('}')
	e.mark('}')

	return c.out.post(c.opcode(), limitBytes, e.buf[:head], shared, e.buf[head:])
}

// receipts tells when the client has read the replies to its LIVE statements, by
// a ping that follows them. SurrealDB's JavaScript SDK drops notifications that
// it reads together with that reply, and a snapshot would always come so.
type receipts struct {
	mu             sync.Mutex // Taken after the live hub's lock, and before the outbox's.
	sent, received uint64     // Counts of replies.
	waiting        []receipt
}

type receipt struct {
	replies  uint64
	received chan struct{}
}

// replied is called once a reply to LIVE is queued.
func (r *receipts) replied() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sent++
}

// request returns a channel that closes once all replies so far are read, or nil if they are.
func (r *receipts) request(c *socket) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.received >= r.sent {
		return nil
	}
	if last := len(r.waiting) - 1; last < 0 || r.waiting[last].replies < r.sent {
		if c.out.post(websocket.PingMessage, 0, binary.BigEndian.AppendUint64(nil, r.sent)) != nil {
			return nil // The notification meets the same error.
		}
		r.waiting = append(r.waiting, receipt{r.sent, make(chan struct{})})
	}
	return r.waiting[len(r.waiting)-1].received
}

// pong takes the payload of a pong.
func (r *receipts) pong(payload string) {
	if len(payload) != 8 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.received = binary.BigEndian.Uint64([]byte(payload))
	for ; len(r.waiting) > 0 && r.waiting[0].replies <= r.received; r.waiting = r.waiting[1:] {
		close(r.waiting[0].received)
	}
}

// Flush starts sending the queued notifications.
func (c *socket) Flush() { c.out.flush() }

// encodeMessage writes the fields of a notification that follow its ids.
func encodeMessage(f format, m *live.Message) ([]byte, error) {
	e := encoder{format: f, buf: make([]byte, 0, 256)}
	e.field("action", value.String(m.Action))
	e.optionalField("cursor", m.Cursor.Value())
	e.optionalField("reason", optionalString(m.Reason))
	e.field("record", m.Record)
	e.key("result")
	err := e.value(m.Result)
	return e.buf, err
}
