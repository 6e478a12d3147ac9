package sdk

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	bufferBytes   = 32 << 10
	maxAloneBytes = 4 << 10
	// maxScratchBytes is the largest message whose buffer is used again.
	maxScratchBytes = 1 << 20
	// pingsPerTimeout is how many pings go unanswered before the server counts as gone.
	pingsPerTimeout = 4
)

// batchedConn gathers writes, so that concurrent calls share a system call.
type batchedConn struct {
	net.Conn
	heard atomic.Bool // Set by any input.

	mu      sync.Mutex // Guards the fields below.
	holding bool
	held    []byte
}

func (b *batchedConn) Read(p []byte) (int, error) {
	n, err := b.Conn.Read(p)
	b.heard.Store(true)
	return n, err
}

func (b *batchedConn) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holding && len(b.held)+len(p) <= bufferBytes {
		b.held = append(b.held, p...)
		return len(p), nil
	}
	if err := b.flush(); err != nil {
		return 0, err
	}
	return b.Conn.Write(p)
}

// SetWriteDeadline spares each frame a deadline; watch finds a stuck server.
func (b *batchedConn) SetWriteDeadline(time.Time) error { return nil }

// hold starts or ends a batch.
func (b *batchedConn) hold(holding bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.holding = holding
	return b.flush()
}

func (b *batchedConn) flush() (err error) {
	if len(b.held) > 0 {
		_, err = b.Conn.Write(b.held)
		b.held = b.held[:0]
	}
	return err
}

func dial(ctx context.Context, endpoint string, options *Options) (*connection, error) {
	c := newConnection()
	dialer := websocket.Dialer{
		Subprotocols: []string{"cbor"}, TLSClientConfig: options.TLS,
		ReadBufferSize: bufferBytes, WriteBufferSize: bufferBytes,
		NetDialContext: func(ctx context.Context, network, address string) (_ net.Conn, err error) {
			if c.raw.Conn, err = options.Dial(ctx, network, address); err != nil {
				return nil, err
			}
			return &c.raw, nil
		},
	}
	ws, response, err := dialer.DialContext(ctx, endpoint, options.Header)
	if err != nil {
		if response != nil {
			err = fmt.Errorf("%w: %s", err, response.Status)
		}
		return nil, fmt.Errorf("connect to %s: %w", endpoint, err)
	}
	c.ws = ws
	// The reader never writes: it must keep reading while the writer is blocked.
	ws.SetPingHandler(func(payload string) error {
		c.control(websocket.PongMessage, payload)
		return nil
	})
	ws.SetCloseHandler(func(int, string) error { return nil })
	c.running.Go(func() { c.fail(c.read()) })
	c.running.Go(func() { c.fail(c.write()) })
	c.running.Go(func() { c.fail(c.watch(options.PeerTimeout)) })
	go c.finish()
	return c, nil
}

// control sends a ping or a pong, unless so much is queued that it is not needed.
func (c *connection) control(opcode int, payload string) {
	select {
	case c.outgoing <- &call{opcode: opcode, message: []byte(payload)}:
	default:
	}
}

func (c *connection) write() error {
	for {
		var next *call
		select {
		case next = <-c.outgoing:
		case <-c.broken:
			return nil
		}
		if err := c.writeBatch(next); err != nil {
			return err
		}
	}
}

// writeBatch writes a call, and those queued behind it, in few system calls.
func (c *connection) writeBatch(next *call) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	if err := c.raw.hold(true); err != nil {
		return err
	}
	for ; ; next = <-c.outgoing {
		if err := c.writeCall(next); err != nil {
			return err
		}
		if len(c.outgoing) == 0 {
			return c.raw.hold(false)
		}
	}
}

func (c *connection) writeCall(next *call) error {
	if !next.state.CompareAndSwap(queued, sent) {
		return nil
	}
	return c.ws.WriteMessage(next.opcode, next.message)
}

// writeAlone spares the only call in flight the hand-over to the writer, and reports
// whether it did. The server has answered all others, so a small message finds room
// in the socket and cannot hold its caller past the end of its context.
func (c *connection) writeAlone(only *call) bool {
	if len(only.message) > maxAloneBytes || !c.writing.TryLock() {
		return false
	}
	defer c.writing.Unlock()
	if err := c.writeCall(only); err != nil {
		c.fail(err)
	}
	return true
}

func (c *connection) read() error {
	var scratch bytes.Buffer
	for {
		_, body, err := c.ws.NextReader()
		if err != nil {
			return err
		}
		scratch.Reset()
		if _, err := io.Copy(&scratch, body); err != nil {
			return err
		}
		message := scratch.Bytes()
		if len(message) > maxScratchBytes {
			scratch = bytes.Buffer{}
		} else {
			message = bytes.Clone(message)
		}
		if err := c.receive(message); err != nil {
			return err
		}
	}
}

// watch finds a server that has gone without closing the connection.
func (c *connection) watch(timeout time.Duration) error {
	ticker := time.NewTicker(max(timeout/pingsPerTimeout, time.Millisecond))
	defer ticker.Stop()
	for silent := 0; silent < pingsPerTimeout; {
		select {
		case <-ticker.C:
		case <-c.broken:
			return nil
		}
		if silent++; c.raw.heard.Swap(false) {
			silent = 0
		}
		c.control(websocket.PingMessage, "")
	}
	return fmt.Errorf("the server was silent for %s", timeout)
}
