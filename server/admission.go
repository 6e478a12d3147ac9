package server

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync/atomic"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// A request waits for its memory before it takes it: for its bytes, for the values
// that they decode to, and for the statements that those compile to. Meanwhile
// its connection is not read, which slows the client down.
const (
	// freeMessageBytes is the size up to which a message or a query counts for nothing.
	freeMessageBytes = 2 << 10
	// aheadBytes is what a request counts for when its client did not wait for the
	// one before: its goroutine, and what it may use without asking.
	aheadBytes = 16 << 10
)

// backlog is what all sockets together have queued.
type backlog struct {
	bytes      atomic.Int64
	limitBytes int64
}

func (b *backlog) full() bool { return b.bytes.Load() > b.limitBytes }

// maxLeapBytes bounds what is allocated on a guess.
const maxLeapBytes = 4 << 20

// grow doubles a full buffer, once there is memory for it. A large one leaps to
// its likely size, which spares the copies on the way.
func grow(ctx context.Context, memory *budget.Account, buf []byte, likelyBytes int) ([]byte, error) {
	more := max(len(buf), 512)
	if len(buf) < chunkBytes {
		return slices.Grow(buf, more), nil
	}
	if len(buf) > maxLeapBytes {
		more /= 2
	}
	more = max(more, min(likelyBytes+likelyBytes/16, maxLeapBytes)-len(buf))
	if err := memory.Await(ctx, int64(more)); err != nil {
		return nil, err
	}
	return append(make([]byte, 0, len(buf)+more), buf...), nil
}

// body reads the whole of the request's body.
func (x *httpCall) body() (body []byte, err error) {
	for n := 0; err == nil; body = body[:len(body)+n] {
		if len(body) == cap(body) {
			if body, err = grow(x.ctx, &x.memory, body, 0); err != nil {
				return nil, err
			}
		}
		n, err = x.Read(body[len(body):cap(body)])
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return body, err
}

// admitDecoded waits for the memory that data takes once decoded.
func admitDecoded(ctx context.Context, memory *budget.Account, f format, data []byte) error {
	switch {
	case len(data) <= freeMessageBytes:
		return nil
	case f == formatCBOR:
		return memory.Await(ctx, value.DecodedFootprint(data))
	}
	return memory.Await(ctx, syntax.Footprint(data))
}

// admitQuery waits for the memory that text takes once compiled.
func (c *call) admitQuery(text string) error {
	if len(text) <= freeMessageBytes {
		return nil
	}
	return c.memory.Await(c.ctx, syntax.Footprint(text))
}

// mayRunAhead reports whether there is memory to run request beside others of its
// connection. It leaves half to those that have nothing else running.
func (c *socket) mayRunAhead(request *call) bool {
	return request.memory.TakeBelow(aheadBytes, c.server.requests.Size()/2)
}

// closeCodeOf tells a peer whose message found no memory whether to try again.
func closeCodeOf(cause error) (code int, refused bool) {
	if errors.Is(cause, budget.ErrTooLarge) {
		return websocket.CloseMessageTooBig, true
	}
	return websocket.CloseTryAgainLater, errors.Is(cause, budget.ErrBusy)
}
