package server

import (
	"context"
	"sync"

	"github.com/varodb/varo/sql/value"
)

// abortTable holds the requests of one socket that abort can stop. A client asks
// for that, so that other requests do not pay for a context of their own.
type abortTable struct {
	mu   sync.Mutex // Guards byID.
	byID map[int64]context.CancelFunc
}

// add runs in the socket's reader, so an abort finds each request that was sent before it.
func (t *abortTable) add(request *call) {
	if !request.abortable {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if request.id.Kind() != value.KindInt || t.byID[request.id.Int()] != nil {
		request.abortable, request.err = false, invalidRequest("an abortable request needs an integer id that is not in use")
		return
	}
	if t.byID == nil {
		t.byID = make(map[int64]context.CancelFunc)
	}
	own := *request.client
	own.ctx, t.byID[request.id.Int()] = context.WithCancel(own.ctx)
	request.client = &own
}

func (t *abortTable) remove(request *call) {
	if request.abortable {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.byID[request.id.Int()]()
		delete(t.byID, request.id.Int())
	}
}

// abort succeeds also if the request has just finished.
func abort(c *call) (value.Value, error) {
	switch {
	case c.aborts == nil:
		return value.None, invalidRequest("abort needs a WebSocket; over HTTP, close the connection")
	case c.param(0).Kind() != value.KindInt:
		return value.None, c.badParams()
	}
	c.aborts.mu.Lock()
	defer c.aborts.mu.Unlock()
	if cancel := c.aborts.byID[c.param(0).Int()]; cancel != nil {
		cancel()
	}
	return value.None, nil
}
