package server

import (
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/value"
)

// Notify queues a live query's notification. The part that subscribers share is
// encoded once, by the first socket of each format.
func (c *socket) Notify(n live.Notification) error {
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
	e.object(5 + present(optionalString(n.Reason)))
	e.field("id", value.UUID(n.ID))
	e.field("session", session)
	head := len(e.buf)
	e.mark('}')
	e.mark('}')

	limitBytes := c.server.opts.Limits.BacklogBytes
	if n.Action == live.Killed {
		limitBytes = 0
	}
	return c.out.post(c.opcode(), limitBytes, e.buf[:head], shared, e.buf[head:])
}

// Flush starts sending the queued notifications.
func (c *socket) Flush() { c.out.flush() }

// encodeMessage writes the fields of a notification that follow its ids.
func encodeMessage(f format, m *live.Message) ([]byte, error) {
	e := encoder{format: f, buf: make([]byte, 0, 256)}
	e.field("action", value.String(m.Action))
	e.optionalField("reason", optionalString(m.Reason))
	e.field("record", m.Record)
	e.key("result")
	err := e.value(m.Result)
	return e.buf, err
}
