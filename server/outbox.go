package server

import (
	"encoding/binary"
	"errors"
	"net"
	"runtime"
	"sync"
)

const (
	maxFrameHeaderBytes = 10
	// Queued messages up to smallFrameBytes are packed into chunks of about
	// chunkBytes. Larger ones stay in the buffer they were encoded in.
	smallFrameBytes = 4 << 10
	chunkBytes      = 32 << 10
	// A socket starts no request while it has pauseBytes left to send.
	pauseBytes = 4 << 20
	// Once all sockets together have queued their share of the memory limit,
	// each may hold only fairBacklogBytes.
	fairBacklogBytes = 256 << 10
)

var errBacklog = errors.New("the connection does not read its notifications fast enough")

// outbox sends WebSocket frames in the order they are queued. It has no goroutine
// of its own: whoever finds it idle writes, and what others queue meanwhile
// leaves in one further system call.
//
// It frames messages itself, because gorilla writes each one separately and
// copies it first.
type outbox struct {
	conn   net.Conn
	fail   func()   // Called when a write fails.
	server *backlog // pendingBytes, summed over the server.

	mu           sync.Mutex // Guards the fields below. Taken after the live hub's lock.
	changed      sync.Cond  // A write has ended.
	queue        []*buffer
	pendingBytes int // Queued or being written.
	writing      bool
	writes       uint64
	closed       bool          // Nothing more is queued.
	room         chan struct{} // If set, it is closed when a write ends.
	streaming    bool          // The writer sends one message in fragments.
	interjected  []byte        // Control frames for between two of them.

	// These belong to whoever set writing.
	batch  []*buffer
	vector [][]byte
}

// newFrame returns a buffer to encode a message into, with room for its header.
func newFrame(f format) *buffer {
	b := newBuffer(&replyBuffers, f)
	b.buf = append(b.buf, make([]byte, maxFrameHeaderBytes)...)
	return b
}

// seal puts the header in front of a buffer from newFrame.
func (b *buffer) seal(opcode byte) {
	var space [maxFrameHeaderBytes]byte
	header := appendFrameHeader(space[:0], opcode, len(b.buf)-maxFrameHeaderBytes)
	b.start = maxFrameHeaderBytes - len(header)
	copy(b.buf[b.start:], header)
}

// appendFrameHeader starts a final, unmasked frame (RFC 6455, section 5.2).
func appendFrameHeader(dst []byte, opcode byte, size int) []byte {
	const final = 0x80
	switch {
	case size < 126:
		return append(dst, final|opcode, byte(size))
	case size <= 0xFFFF:
		return binary.BigEndian.AppendUint16(append(dst, final|opcode, 126), uint16(size))
	}
	return binary.BigEndian.AppendUint64(append(dst, final|opcode, 127), uint64(size))
}

// send queues a sealed frame, and writes it unless a write is under way. With
// gather, it first lets other goroutines that are ready add to the queue.
func (o *outbox) send(frame *buffer, gather bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		frame.release()
		return
	}
	o.count(len(frame.bytes()))
	if o.writing && len(frame.bytes()) <= smallFrameBytes {
		chunk := o.chunk()
		chunk.buf = append(chunk.buf, frame.bytes()...)
		frame.release()
		return
	}
	o.queue = append(o.queue, frame)
	if o.writing {
		return
	}
	o.writing = true
	if gather {
		o.mu.Unlock()
		runtime.Gosched()
		o.mu.Lock()
	}
	o.writeBatch()
	o.writing = false
	o.startWriter()
}

// post queues a message given in parts, and never blocks. It refuses one that
// takes the backlog past limitBytes, unless that is 0.
func (o *outbox) post(opcode byte, limitBytes int, parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		return net.ErrClosed
	}
	if backlog := o.pendingBytes + size; limitBytes > 0 &&
		(backlog > limitBytes || backlog > fairBacklogBytes && o.server.full()) {
		return errBacklog
	}
	chunk := o.chunk()
	before := len(chunk.buf)
	chunk.buf = appendFrameHeader(chunk.buf, opcode, size)
	for _, part := range parts {
		chunk.buf = append(chunk.buf, part...)
	}
	o.count(len(chunk.buf) - before)
	if o.pendingBytes >= chunkBytes {
		o.startWriter()
	}
	return nil
}

// flush starts sending what post has queued.
func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.startWriter()
}

// waitForRoom blocks while the peer has much left to read.
func (o *outbox) waitForRoom() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.pendingBytes >= pauseBytes || o.pendingBytes >= fairBacklogBytes && o.server.full() {
		o.changed.Wait()
	}
}

// roomBelow returns nil if at most limitBytes are left to send, and otherwise a
// channel that closes when that is worth asking again.
func (o *outbox) roomBelow(limitBytes int) <-chan struct{} {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pendingBytes <= limitBytes {
		return nil
	}
	if o.room == nil {
		o.room = make(chan struct{})
	}
	return o.room
}

// close returns once all that is queued has been written, or has failed.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
	for o.startWriter(); o.pendingBytes > 0; {
		o.changed.Wait()
	}
}

// progress identifies the write that is under way, or is 0.
func (o *outbox) progress() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.writing {
		return 0
	}
	return o.writes + 1
}

// The methods below are called with mu held.

func (o *outbox) count(bytes int) {
	o.pendingBytes += bytes
	o.server.bytes.Add(int64(bytes))
}

// chunk returns the buffer at the end of the queue that takes small messages.
func (o *outbox) chunk() *buffer {
	if last := len(o.queue) - 1; last >= 0 && o.queue[last].pool == &chunkBuffers && len(o.queue[last].buf) < chunkBytes {
		return o.queue[last]
	}
	chunk := newBuffer(&chunkBuffers, formatCBOR)
	o.queue = append(o.queue, chunk)
	return chunk
}

func (o *outbox) startWriter() {
	if !o.writing && len(o.queue) > 0 {
		o.writing = true
		go o.writeAll()
	}
}

func (o *outbox) writeAll() {
	o.mu.Lock()
	defer o.mu.Unlock()
	for len(o.queue) > 0 {
		o.writeBatch()
	}
	o.writing = false
}

// writeBatch writes the queue, and releases mu meanwhile.
func (o *outbox) writeBatch() {
	o.batch, o.queue = o.queue, o.batch[:0]
	size := o.pendingBytes
	o.mu.Unlock()

	err := o.write()
	for _, b := range o.batch {
		b.release()
	}
	clear(o.batch)
	if err != nil {
		o.fail()
	}

	o.mu.Lock()
	o.closed = o.closed || err != nil
	o.writes++
	o.count(-size)
	o.changed.Broadcast()
	if o.room != nil {
		close(o.room)
		o.room = nil
	}
}

func (o *outbox) write() error {
	if len(o.batch) == 1 {
		_, err := o.conn.Write(o.batch[0].bytes())
		return err
	}
	o.vector = o.vector[:0]
	for _, b := range o.batch {
		o.vector = append(o.vector, b.bytes())
	}
	vector := net.Buffers(o.vector)
	_, err := vector.WriteTo(o.conn)
	return err
}
