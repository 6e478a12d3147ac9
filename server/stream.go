package server

import (
	"cmp"
	"net"
	"net/http"
	"slices"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// A reply with many rows leaves in parts, at the pace of its reader, and so is
// never whole in memory.
const (
	partBytes    = 128 << 10
	rowsPerBatch = 256
)

// valueOrRows writes rows as an array, or v if there are none. If it returns an
// error, it has written nothing. A failure on the way is left in e.broken.
func (e *encoder) valueOrRows(v value.Value, rows *spill.List) error {
	if rows == nil {
		return e.value(v)
	}
	start := len(e.buf)
	for _, row := range rows.Unstorable() {
		if row.IsEncoded() {
			continue
		}
		err := e.value(row)
		if e.buf = e.buf[:start]; err != nil {
			return err
		}
	}
	e.array(rows.Len())
	first := true
	err := rows.Batches(rowsPerBatch, func(batch []value.Value) (bool, error) {
		value.WarmObjects(batch)
		for _, row := range batch {
			if len(e.buf) >= partBytes {
				e.broken = cmp.Or(e.broken, e.sendPart())
			}
			if !first {
				e.mark(',')
			}
			first = false
			if err := cmp.Or(e.broken, e.value(row)); err != nil {
				return false, err
			}
		}
		return true, nil
	})
	e.broken = cmp.Or(e.broken, err)
	e.mark(']')
	return nil
}

// streams reports whether the reply to request should leave in parts. A large one
// also does when it would add to a backlog: it then waits as rows, which the
// engine has counted.
func (c *socket) streams(request *call) bool {
	return request.results.Large() &&
		(slices.ContainsFunc(request.results, func(r sql.Result) bool { return r.Rows != nil }) || c.out.congested())
}

// stream sends a reply as the fragments of one message (RFC 6455, section 5.4).
func (c *socket) stream(request *call) {
	if !c.out.beginStream() {
		return
	}
	frame, opcode := newFrame(c.format), c.opcode()
	defer frame.release()
	send := func(final bool) error {
		const continuation, finalBit = 0, 0x80
		if frame.seal(opcode); !final {
			frame.buf[frame.start] &^= finalBit
		}
		err := c.out.writePart(frame.bytes())
		frame.buf, opcode = frame.buf[:maxFrameHeaderBytes], continuation
		return err
	}
	frame.sendPart = func() error { return send(false) }
	c.encodeReply(&frame.encoder, request)
	err := frame.broken
	if err == nil {
		err = send(true)
	}
	c.out.endStream(err)
	c.server.noteBrokenReply(err)
}

func (s *Server) noteBrokenReply(err error) {
	if err != nil {
		s.opts.Logger.Warn("a reply broke off", "error", err)
	}
}

// congested reports whether the peer, or all peers together, have much left to read.
func (o *outbox) congested() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.pendingBytes >= pauseBytes || o.server.full()
}

// beginStream sends what is queued and makes the caller the only writer, unless
// the outbox is closed.
func (o *outbox) beginStream() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.writing {
		o.changed.Wait()
	}
	if o.closed {
		return false
	}
	if o.writing = true; len(o.queue) > 0 {
		o.writeBatch()
	}
	o.streaming = true
	return true
}

// interject takes a ping or a pong to send between two fragments, if a message is
// being streamed.
func (o *outbox) interject(opcode byte, payload []byte) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.streaming && len(o.interjected) < smallFrameBytes {
		o.interjected = append(appendFrameHeader(o.interjected, opcode, len(payload)), payload...)
	}
	return o.streaming
}

func (o *outbox) writePart(fragment []byte) error {
	o.mu.Lock()
	frames := net.Buffers{o.interjected, fragment}
	o.interjected = nil
	o.writes++
	o.mu.Unlock()
	_, err := frames.WriteTo(o.conn)
	return err
}

// endStream lets others write again. After half a message, nobody can.
func (o *outbox) endStream(err error) {
	if err != nil {
		o.fail()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.interjected) > 0 {
		chunk := o.chunk()
		chunk.buf = append(chunk.buf, o.interjected...)
		o.count(len(o.interjected))
	}
	if o.closed = o.closed || err != nil; err != nil {
		for _, b := range o.queue {
			b.release()
		}
		o.queue = nil
		o.count(-o.pendingBytes)
	}
	o.interjected, o.streaming, o.writing = nil, false, false
	o.changed.Broadcast()
	o.startWriter()
}

// respondIn sends what encode writes.
func (x *httpCall) respondIn(status int, f format, encode func(*encoder)) {
	b := newBuffer(&replyBuffers, f)
	defer b.release()
	began := false
	b.sendPart = func() error {
		if !began {
			x.Header().Set("Content-Type", f.mediaType())
			x.WriteHeader(status)
		}
		_, err := x.Write(b.buf)
		b.buf, began = b.buf[:0], true
		return err
	}
	if encode(&b.encoder); b.broken == nil && began {
		b.broken = b.sendPart()
	}
	if b.broken != nil {
		x.server.noteBrokenReply(b.broken)
		panic(http.ErrAbortHandler) // Or the client could take a part for the whole.
	}
	if !began {
		x.respond(status, f.mediaType(), b.buf)
	}
}
