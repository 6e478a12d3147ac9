package sdk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"uuid"
)

// notification is a change as it arrives. Its reader decodes the rest.
type notification struct {
	ID     uuid.UUID `cbor:"id"`
	Action Action    `cbor:"action"`
	Record part      `cbor:"record"`
	Result part      `cbor:"result"`
	Cursor string    `cbor:"cursor"`
	Reason string    `cbor:"reason"`

	sizeBytes int
}

// gap stands in a backlog where changes may be missing.
var gap = new(notification)

var errUnsubscribed = fmt.Errorf("the subscription is %w", ErrClosed)

const (
	// cursorVariable carries the cursor from which a live query starts.
	cursorVariable = "sdk_cursor"
	// shutdownReason kills a live query that the next connection can resume.
	shutdownReason = "the server is shutting down"
)

var (
	// readyRecord marks a notification that is no change. It follows the snapshot
	// and the replayed changes of a query with SINCE, and may bring a cursor.
	readyRecord, _ = marshal(ID("$live", "ready"))
	// sinceWord is in every statement that has a SINCE clause of its own.
	sinceWord = regexp.MustCompile(`(?i)\bSINCE\b`)
)

// stream is a subscription across the live queries that serve it in turn. At
// most one is being started at a time: by Live, by the client as it restores a
// connection, or, only while the stream is paused, by catchUp.
type stream struct {
	client    *Client
	statement string
	vars      Vars

	mu           sync.Mutex // Guards the fields below. Taken before the client's.
	selected     selection
	backlog      []*notification
	backlogBytes int
	arrived      chan struct{} // Closes, and is made anew, to wake the readers that wait.
	awaited      bool
	// cursor is the last to have arrived. The backlog drops nothing before it.
	cursor string
	// ready is set once the live query has sent its snapshot.
	ready bool
	// conn and id name the live query, if there is one.
	conn *connection
	id   uuid.UUID
	// paused is set from an overflow until the next live query has started.
	paused, catchingUp bool
	ended              error
}

// since returns the statement that starts at a cursor. Without one, SINCE NONE
// asks the server for one, so that even a quiet subscription can resume.
func (s *stream) since(cursor string) (string, Vars) {
	switch {
	case cursor != "":
		vars := maps.Clone(s.vars)
		vars[cursorVariable] = cursor
		return s.statement + "\nSINCE $" + cursorVariable, vars
	case sinceWord.MatchString(s.statement):
		return s.statement, s.vars
	}
	return s.statement + "\nSINCE NONE", s.vars
}

// firstRequest starts the live query, and asks where it runs.
func (s *stream) firstRequest() request {
	text, vars := s.since("")
	r := queryRequest(text+"\n;{ namespace: $session.ns, database: $session.db }", vars)
	r.then = func(conn *connection, reply []byte) error {
		results, err := decodeResults(reply, nil)
		if err == nil && len(results) != 2 {
			err = fmt.Errorf("%w: a subscription takes one statement, and %d ran", ErrInvalid, len(results)-1)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if err == nil {
			err = results[1].Decode(&s.selected)
		}
		if err == nil {
			return s.attach(conn, results[0])
		}
		for _, result := range results {
			if result.isLive {
				conn.notify("kill", result.Value)
			}
		}
		return err
	}
	return r
}

// attach makes a live query the stream's own. s.mu is held.
func (s *stream) attach(conn *connection, started Result) error {
	if err := started.Decode(&s.id); err != nil {
		return err
	}
	s.conn, s.paused, s.catchingUp = conn, false, false
	s.ready = s.cursor != "" || sinceWord.MatchString(s.statement)
	if s.ended != nil {
		s.detach()
		return nil
	}
	conn.route(s.id, s)
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	s.client.streams[s] = struct{}{}
	return nil
}

// detach ends the live query, if there is one. s.mu is held.
func (s *stream) detach() {
	if s.conn != nil {
		s.conn.route(s.id, nil)
		s.conn.notify("kill", s.id)
		s.conn = nil
	}
}

// resume starts the next live query. If the server refuses, the stream ends; an
// error is about the connection.
func (s *stream) resume(ctx context.Context, conn *connection) error {
	s.mu.Lock()
	cursor, selected := s.cursor, s.selected
	s.mu.Unlock()
	_, err := conn.roundTrip(ctx, s.resumeRequest(selected, cursor))
	if isRefusal(err) && cursor != "" { // The cursor has expired, or the feed is gone.
		_, err = conn.roundTrip(ctx, s.resumeRequest(selected, ""))
	}
	if isRefusal(err) {
		s.end(fmt.Errorf("subscribe again: %w", err))
		return nil
	}
	return err
}

func (s *stream) resumeRequest(selected selection, cursor string) request {
	text, vars := s.since(cursor)
	r := queryRequest("USE NS "+quote(selected.Namespace, "`")+" DB "+quote(selected.Database, "`")+"; "+text, vars)
	r.then = func(conn *connection, reply []byte) error {
		results, err := decodeResults(reply, nil)
		if err != nil {
			return err
		}
		if len(results) != 2 {
			return fmt.Errorf("%w: got %d results for a live query", ErrInvalid, len(results))
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.cursor = cursor
		if cursor == "" && s.ended == nil && (len(s.backlog) == 0 || s.backlog[len(s.backlog)-1] != gap) {
			s.append(gap)
		}
		return s.attach(conn, results[1])
	}
	return r
}

// catchUp resumes a paused stream whose backlog has been read.
func (s *stream) catchUp() {
	c := s.client
	for c.ctx.Err() == nil {
		conn, err := c.acquire(c.ctx)
		if err == nil && s.resume(c.ctx, conn) == nil {
			return
		}
		if err == nil && !conn.isBroken() {
			s.end(errors.New("subscribe again: the server's answer cannot be read"))
			return
		}
	}
}

// push takes a notification from the connection's reader, and never waits.
func (s *stream) push(n *notification) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.conn == nil || n.ID != s.id:
	case n.Action == killed:
		s.conn.route(s.id, nil)
		s.conn = nil
		if n.Reason != shutdownReason {
			s.finish(fmt.Errorf("%w: %s", ErrKilled, cmp.Or(n.Reason, "by a KILL statement")))
		}
	case bytes.Equal(n.Record, readyRecord):
		s.ready, s.cursor = true, n.Cursor
	case s.backlogBytes == 0 || s.backlogBytes+n.sizeBytes <= s.client.options.BacklogBytes:
		s.append(n)
	case !s.ready:
		// Starting again would only send the same rows again.
		s.finish(fmt.Errorf("%w: its snapshot does not fit in Options.BacklogBytes", ErrKilled))
	default:
		s.paused = true
		s.detach()
	}
}

func (s *stream) append(n *notification) {
	s.backlog, s.backlogBytes, s.cursor = append(s.backlog, n), s.backlogBytes+n.sizeBytes, cmp.Or(n.Cursor, s.cursor)
	s.wake()
}

func (s *stream) wake() {
	if s.awaited {
		close(s.arrived)
		s.arrived, s.awaited = make(chan struct{}), false
	}
}

func (s *stream) pop(ctx context.Context) (*notification, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ctx.Err() == nil && len(s.backlog) == 0 && s.ended == nil {
		arrived := s.arrived
		s.awaited = true
		s.mu.Unlock()
		select {
		case <-arrived:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if len(s.backlog) == 0 {
		return nil, s.ended
	}
	n := s.backlog[0]
	s.backlog[0] = nil
	s.backlog, s.backlogBytes = s.backlog[1:], s.backlogBytes-n.sizeBytes
	if len(s.backlog) == 0 && s.paused && !s.catchingUp && s.ended == nil {
		s.catchingUp = true
		go s.catchUp()
	}
	return n, nil
}

func (s *stream) isPaused() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.paused
}

// end stops the stream. Its reader gets the backlog, and then why.
func (s *stream) end(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(why)
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finish(errUnsubscribed)
	s.ended, s.backlog = errUnsubscribed, nil
}

// finish is end with s.mu held.
func (s *stream) finish(why error) {
	if s.ended == nil {
		s.ended = why
	}
	s.detach()
	s.wake()
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	delete(s.client.streams, s)
}

func (c *Client) listStreams() []*stream {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.streams))
}

func (c *Client) endStreams(why error, chosen func(*stream) bool) {
	for _, s := range c.listStreams() {
		if chosen(s) {
			s.end(why)
		}
	}
}

func anyStream(*stream) bool { return true }
