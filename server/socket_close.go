package server

import (
	"errors"
	"io"
	"os"
	"time"

	"github.com/gorilla/websocket"
)

const (
	// pingsPerTimeout is how many pings a peer misses before it counts as dead.
	pingsPerTimeout = 8
	// lingerTime is how long a closing socket waits for the peer to close too.
	lingerTime = 250 * time.Millisecond
)

// control sends a control frame, unless the peer is too far behind to see it soon.
func (c *socket) control(opcode byte, payload []byte) {
	if !c.out.interject(opcode, payload) && c.out.post(opcode, pauseBytes, payload) == nil {
		c.out.flush()
	}
}

// ping cuts off a peer that has stopped answering or reading.
func (c *socket) ping() {
	c.pingMu.Lock()
	defer c.pingMu.Unlock()
	if c.ctx.Err() != nil {
		return
	}
	progress := c.out.progress()
	if c.stuckPings++; progress == 0 || progress != c.lastProgress {
		c.stuckPings = 0
	}
	c.lastProgress = progress
	if c.silentPings++; c.heard.Swap(false) || c.paused.Load() {
		c.silentPings = 0
	}
	if max(c.silentPings, c.stuckPings) >= pingsPerTimeout {
		c.server.opts.Logger.Debug("closing an unresponsive connection", "peer", c.ws.RemoteAddr())
		c.cancel()
		return
	}
	c.control(websocket.PingMessage, nil)
	c.pingTimer.Reset(c.server.opts.Limits.PeerTimeout / pingsPerTimeout)
}

// drain makes the socket close once its requests in flight are answered.
func (c *socket) drain() {
	c.draining.Store(true)
	if err := c.out.conn.SetReadDeadline(time.Now()); err != nil {
		c.cancel()
	}
}

// finish frees all that the socket holds. cause is why reading ended.
func (c *socket) finish(cause error) {
	draining := errors.Is(cause, errDraining)
	if draining {
		c.paused.Store(true)
		c.server.busy.Go(c.discardInput)
	} else {
		if closed, ok := errors.AsType[*websocket.CloseError](cause); ok && closed.Code != websocket.CloseAbnormalClosure {
			c.sayGoodbye(closed.Code, "", lingerTime)
		} else if code, refused := closeCodeOf(cause); refused {
			// The message's id is unknown, so only a close can fail the call that sent it.
			c.sayGoodbye(code, "the memory limit leaves no room for this message", lingerTime)
			if c.out.conn.SetReadDeadline(time.Now().Add(lingerTime)) == nil {
				_, _ = io.Copy(io.Discard, c.out.conn) // See discardInput.
			}
		}
		c.cancel()
	}
	for range cap(c.slots) {
		c.slots <- struct{}{}
	}
	c.held.cancelAll(nil)
	c.sessions.closeAll()
	c.session.Close()
	if draining {
		c.sayGoodbye(websocket.CloseGoingAway, cause.Error(), c.server.opts.Limits.PeerTimeout)
		select {
		case <-c.ctx.Done():
		case <-time.After(lingerTime):
		}
	}
	c.cancel()
	c.out.close()
	c.pingMu.Lock()
	c.pingTimer.Stop()
	c.pingMu.Unlock()
	c.server.forget(c)
}

// discardInput notices when the peer leaves a draining socket. Input left unread
// would also make the close a reset, and the peer could lose its last replies.
func (c *socket) discardInput() {
	defer c.cancel()
	for c.out.conn.SetReadDeadline(time.Time{}) == nil {
		if _, err := io.Copy(io.Discard, c.out.conn); !errors.Is(err, os.ErrDeadlineExceeded) {
			return
		}
	}
}

// sayGoodbye sends what is queued and a close frame, if the peer reads them in time.
func (c *socket) sayGoodbye(code int, reason string, patience time.Duration) {
	if c.out.conn.SetWriteDeadline(time.Now().Add(patience)) == nil &&
		c.out.post(websocket.CloseMessage, 0, websocket.FormatCloseMessage(code, reason)) == nil {
		c.out.close()
	}
}
