package server

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
)

// maxRequestsInFlight is for one socket. Past it, the socket is not read.
const maxRequestsInFlight = 256

// socket serves one WebSocket connection. One goroutine at a time is its reader.
// A client that waits for each reply has its requests run by the reader itself;
// one that sends ahead gets a goroutine for each.
type socket struct {
	client
	format format
	// plainSQL makes each message a query's text, and each reply its results.
	plainSQL bool

	ws     *websocket.Conn
	input  *bufio.Reader
	out    outbox
	reader reader
	// lastMessageBytes is the size of the last large message. It belongs to the reader.
	lastMessageBytes int
	// envelope is scratch space for Notify.
	envelope encoder
	receipts receipts
	// slots holds a token for each request in flight.
	slots  chan struct{}
	cancel context.CancelFunc

	sessions sessionTable
	held     transactionTable
	running  abortTable

	draining, subscribed atomic.Bool
	// heard is set by any input, and paused while none is being read.
	heard, paused atomic.Bool

	pingMu                  sync.Mutex // Guards the fields below.
	pingTimer               *time.Timer
	silentPings, stuckPings int
	lastProgress            uint64
}

var calls = sync.Pool{New: func() any { return new(call) }}

// serveSocket answers GET /rpc.
func serveSocket(x *httpCall) error {
	offered := websocket.Subprotocols(x.request)
	chosen := slices.IndexFunc(offered, func(name string) bool { return name == "cbor" || name == "json" })
	f := formatJSON
	switch {
	case chosen >= 0:
		x.Header().Set("Sec-WebSocket-Protocol", offered[chosen])
		if offered[chosen] == "cbor" {
			f = formatCBOR
		}
	case len(offered) > 0:
		return unsupportedMedia(offered[0])
	}
	return x.upgrade(&socket{format: f, slots: make(chan struct{}, maxRequestsInFlight)})
}

// serveSQLSocket answers GET /sql. Its replies have no ids, so they go in order.
func serveSQLSocket(x *httpCall) error {
	return x.upgrade(&socket{format: formatJSON, plainSQL: true, slots: make(chan struct{}, 1)})
}

// hijacker keeps the reader that gorilla takes over, which tells whether the
// client has sent ahead.
type hijacker struct {
	http.ResponseWriter
	input *bufio.Reader
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err == nil {
		h.input = buffers.Reader
	}
	return conn, buffers, err
}

func (x *httpCall) upgrade(c *socket) error {
	s := x.server
	c.client = x.client
	c.attached, c.transactions, c.aborts = &c.sessions, &c.held, &c.running
	if !c.plainSQL {
		c.sink = c
	}
	c.session = c.newSession(c.sessionID)
	if err := x.applyHeaders(c.session); err != nil {
		c.session.Close()
		return err
	}

	var refusal error
	upgrader := websocket.Upgrader{
		HandshakeTimeout: s.opts.Limits.PeerTimeout,
		WriteBufferPool:  new(sync.Pool), // Never drawn on; with it gorilla holds no buffer of its own.
		CheckOrigin:      func(r *http.Request) bool { return r.Header.Get("Origin") == "" || s.cors.OriginAllowed(r) },
		Error: func(_ http.ResponseWriter, _ *http.Request, status int, reason error) {
			refusal = &httpError{status, reason}
		},
	}
	writer := &hijacker{ResponseWriter: x.ResponseWriter}
	var err error
	if c.ws, err = upgrader.Upgrade(writer, x.request, x.Header()); err != nil {
		c.session.Close()
		return refusal
	}
	c.input = writer.input
	c.start()
	return nil
}

func (c *socket) start() {
	s := c.server
	c.ctx, c.cancel = context.WithCancel(s.ctx)
	context.AfterFunc(c.ctx, func() { _ = c.ws.Close() }) // Ends any read or write; nobody is left to tell.
	c.held.idle = s.opts.Limits.TransactionIdle
	c.out.conn, c.out.fail, c.out.server, c.out.changed.L = c.ws.NetConn(), c.cancel, &s.backlog, &c.out.mu
	c.reader.read = c.read

	c.ws.SetPingHandler(func(payload string) error {
		c.heard.Store(true)
		c.control(websocket.PongMessage, []byte(payload))
		return nil
	})
	c.ws.SetPongHandler(func(payload string) error {
		c.receipts.pong(payload)
		c.heard.Store(true)
		return nil
	})
	c.ws.SetCloseHandler(func(int, string) error { return nil })

	c.pingMu.Lock()
	c.pingTimer = time.AfterFunc(s.opts.Limits.PeerTimeout/pingsPerTimeout, c.ping)
	c.pingMu.Unlock()
	s.adopt(c)
	// A new goroutine lets net/http free what it holds for the handshake.
	go c.read()
}

// read serves requests until the socket ends or another goroutine takes over.
func (c *socket) read() {
	for {
		request := calls.Get().(*call)
		request.client, request.memory = &c.client, c.server.requests.Account()
		if err := c.receive(request); err != nil {
			request.memory.Close()
			c.finish(err)
			return
		}
		if request.name == "abort" && !request.abortable {
			// It needs no slot, so it can free one.
			c.out.waitForRoom()
			c.respond(request)
			continue
		}
		c.running.add(request)
		c.admit()
		switch {
		case request.method.ordered:
			c.serve(request)
		case len(c.slots) > 1 || c.input.Buffered() > 0:
			if c.mayRunAhead(request) {
				go c.serve(request)
			} else {
				c.serve(request)
			}
		default:
			turn := c.server.watchdog.leave(&c.reader)
			c.serve(request)
			if !c.reader.resume(turn) {
				return
			}
		}
	}
}

var (
	errTooLarge = errors.New("the message is too large")
	errDraining = errors.New("the server is shutting down")
)

// receive reads and decodes one request. An error means that the socket has ended.
func (c *socket) receive(request *call) error {
	message, err := c.readMessage(&request.memory)
	switch {
	case c.draining.Load():
		return errDraining
	case errors.Is(err, errTooLarge):
		request.err = invalidRequest(fmt.Sprintf("a message may have at most %d bytes", c.server.opts.Limits.MessageBytes))
	case err != nil:
		return err
	case c.plainSQL:
		request.setQuery(message)
	default:
		request.decode(c.format, message)
	}
	return nil
}

// readMessage returns the next message in memory of its own, since the engine
// may keep parts of it. The rest of one that is too large is skipped.
func (c *socket) readMessage(memory *budget.Account) ([]byte, error) {
	_, body, err := c.ws.NextReader()
	if err != nil {
		return nil, err
	}
	b := newBuffer(&chunkBuffers, c.format)
	for err == nil {
		c.heard.Store(true)
		if len(b.buf) == cap(b.buf) {
			if b.buf, err = grow(c.ctx, memory, b.buf, c.lastMessageBytes); err != nil {
				return nil, err
			}
		}
		var n int
		n, err = body.Read(b.buf[len(b.buf):cap(b.buf)])
		if b.buf = b.buf[:len(b.buf)+n]; int64(len(b.buf)) > c.server.opts.Limits.MessageBytes {
			return nil, errTooLarge
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	if len(b.buf) > chunkBytes {
		c.lastMessageBytes = len(b.buf)
		return b.buf, nil
	}
	defer b.release()
	return bytes.Clone(b.buf), nil
}

// admit waits until the socket may run one more request.
func (c *socket) admit() {
	c.paused.Store(true)
	c.out.waitForRoom()
	c.slots <- struct{}{}
	c.paused.Store(false)
}

func (c *socket) serve(request *call) {
	c.respond(request)
	<-c.slots
}

func (c *socket) respond(request *call) {
	request.run()
	c.running.remove(request)
	if c.streams(request) {
		c.stream(request)
	} else {
		frame := newFrame(c.format)
		c.encodeReply(&frame.encoder, request)
		frame.seal(c.opcode())
		// Yielding lets other replies, and the notifications that this request caused,
		// leave in the same write.
		c.out.send(frame, len(c.slots) > 1 || c.subscribed.Load())
	}
	if slices.ContainsFunc(request.results, func(r sql.Result) bool { return r.Type == "live" }) {
		c.subscribed.Store(true)
		c.receipts.replied()
	}
	request.results.Sent()
	request.close()
	*request = call{}
	calls.Put(request)
}

func (c *socket) encodeReply(e *encoder, request *call) {
	if !c.plainSQL {
		e.reply(request.id, request.sessionID, &request.answer)
	} else if request.err == nil {
		e.results(request.results)
	} else {
		e.failure(fault.From(request.err))
	}
}

func (c *socket) opcode() byte {
	if c.format == formatCBOR {
		return websocket.BinaryMessage
	}
	return websocket.TextMessage
}
