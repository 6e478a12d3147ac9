package sdk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"uuid"

	"github.com/gorilla/websocket"
)

// maxQueuedCalls is how many calls wait for the writer before callers do.
const maxQueuedCalls = 1024

// connection is one socket's life. A reader, a writer and a watcher serve it,
// and none of them ever waits for a caller to take a reply.
type connection struct {
	ws       *websocket.Conn
	raw      batchedConn
	outgoing chan *call
	writing  sync.Mutex // Admits one goroutine to ws.WriteMessage.
	lastID   atomic.Uint64
	// refusal is set while the client's sign-in could not be restored here.
	refusal atomic.Pointer[error]

	running  sync.WaitGroup
	breaking sync.Once
	cause    error         // Set before broken closes.
	broken   chan struct{} // Closes at the first failure.
	finished chan struct{} // Closes once no more hooks run.

	mu      sync.Mutex       // Guards the fields below. Taken after any other lock.
	pending map[uint64]*call // nil once finished.
	streams map[uuid.UUID]*stream
}

func newConnection() *connection {
	return &connection{
		outgoing: make(chan *call, maxQueuedCalls), broken: make(chan struct{}), finished: make(chan struct{}),
		pending: map[uint64]*call{}, streams: map[uuid.UUID]*stream{},
	}
}

// request is what a caller asks of the server.
type request struct {
	method string
	params []any
	txn    *uuid.UUID
	// abortable requests are stopped on the server when their context ends.
	abortable bool
	// then runs on a successful reply, before the next message is read, even if the
	// caller has left. So what the client believes changes in the server's order.
	then func(c *connection, result []byte) error
}

// The states of a call. The writer and the caller race to leave queued, so a
// withdrawn call is known to have had no effect.
const (
	queued = iota
	sent
	withdrawn
)

// call is a request on its way.
type call struct {
	opcode  int
	message []byte
	then    func(*connection, []byte) error
	state   atomic.Int32
	done    chan struct{} // Closes once result and err are set.
	result  []byte
	err     error
}

type requestEnvelope struct {
	ID        uint64     `cbor:"id"`
	Method    string     `cbor:"method"`
	Params    []any      `cbor:"params"`
	Txn       *uuid.UUID `cbor:"txn,omitempty"`
	Abortable bool       `cbor:"abortable,omitempty"`
}

// unsentError is the failure of a call that never left, and so may be sent again.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

func (c *connection) roundTrip(ctx context.Context, r request) ([]byte, error) {
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	id, abortable := c.lastID.Add(1), r.abortable && ctx.Done() != nil
	message, err := marshal(&requestEnvelope{id, r.method, r.params, r.txn, abortable})
	if err != nil {
		return nil, err
	}
	pending := &call{opcode: websocket.BinaryMessage, message: message, then: r.then, done: make(chan struct{})}
	switch calls := c.expect(id, pending); {
	case calls == 0:
		return nil, unsentError{c.cause}
	case calls == 1 && c.writeAlone(pending):
	default:
		select {
		case c.outgoing <- pending:
		case <-pending.done:
		case <-ctx.Done():
		}
	}
	select {
	case <-pending.done:
		return pending.result, pending.err
	case <-ctx.Done():
	}
	if pending.state.CompareAndSwap(queued, withdrawn) {
		c.take(id)
		return nil, ctx.Err()
	}
	if abortable {
		c.notify("abort", id)
	}
	return nil, unknownOutcome{ctx.Err()}
}

// notify sends a request that only tidies up, so that its outcome does not matter.
func (c *connection) notify(method string, param any) {
	go func() { _, _ = c.roundTrip(context.Background(), request{method: method, params: []any{param}}) }()
}

// expect returns how many calls now wait for a reply, which is 0 once finished.
func (c *connection) expect(id uint64, pending *call) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending != nil {
		c.pending[id] = pending
	}
	return len(c.pending)
}

func (c *connection) take(id uint64) *call {
	c.mu.Lock()
	defer c.mu.Unlock()
	pending := c.pending[id]
	delete(c.pending, id)
	return pending
}

// receive hands on one message. An error ends the connection.
func (c *connection) receive(message []byte) error {
	var reply struct {
		ID     uint64 `cbor:"id"`
		Result part   `cbor:"result"`
		Error  *struct {
			Code          int
			Kind, Message string
			Details       part
		} `cbor:"error"`
	}
	if err := decoding.Unmarshal(message, &reply); err != nil {
		return fmt.Errorf("read the server's message: %w", err)
	}
	var refusal error
	if e := reply.Error; e != nil {
		refusal = newError(e.Kind, e.Message, e.Code, e.Details)
	}
	switch {
	case reply.ID == 0 && refusal != nil:
		// Some call will get no other answer, and nothing says which.
		return errors.New("the server could not read a request: " + refusal.Error())
	case reply.ID == 0:
		return c.deliver(reply.Result)
	}
	if pending := c.take(reply.ID); pending != nil {
		if pending.result, pending.err = reply.Result, refusal; refusal == nil && pending.then != nil {
			pending.err = pending.then(c, reply.Result)
		}
		close(pending.done)
	}
	return nil
}

func (c *connection) deliver(message []byte) error {
	n := notification{sizeBytes: len(message)}
	if err := decoding.Unmarshal(message, &n); err != nil {
		return fmt.Errorf("read a notification: %w", err)
	}
	c.mu.Lock()
	s := c.streams[n.ID]
	c.mu.Unlock()
	if s != nil {
		s.push(&n)
	}
	return nil
}

// route sends a live query's notifications to s, or nowhere if s is nil.
func (c *connection) route(id uuid.UUID, s *stream) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.streams[id] = s; s == nil {
		delete(c.streams, id)
	}
}

func (c *connection) isBroken() bool {
	select {
	case <-c.broken:
		return true
	default:
		return false
	}
}

// fail ends the connection. Only the first cause counts.
func (c *connection) fail(cause error) {
	c.breaking.Do(func() {
		if c.cause = cause; !errors.Is(cause, ErrClosed) {
			c.cause = fmt.Errorf("%w: %w", ErrDisconnected, cause)
		}
		close(c.broken)
		_ = c.raw.Close() // The first cause says more.
	})
}

// finish fails the calls that are left once the connection's goroutines end.
func (c *connection) finish() {
	c.running.Wait()
	c.mu.Lock()
	left := c.pending
	c.pending = nil
	c.mu.Unlock()
	for _, pending := range left {
		if pending.err = (unsentError{c.cause}); !pending.state.CompareAndSwap(queued, withdrawn) && pending.state.Load() == sent {
			pending.err = unknownOutcome{c.cause}
		}
		close(pending.done)
	}
	close(c.finished)
}
