package sdk

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"uuid"
)

// Action is what happened to a record.
type Action string

// The actions of a [Change].
const (
	Created Action = "CREATE"
	Updated Action = "UPDATE"
	Deleted Action = "DELETE"

	killed Action = "KILLED"
)

// Change is one notification of a live query.
type Change[T any] struct {
	Action Action
	Record RecordID
	// Value is the new row, or for Deleted the old one.
	Value T
	// Cursor is set on a table with a CHANGEFEED. A query that ends in
	// SINCE $cursor starts just after this change.
	Cursor string
}

// Subscription is a running live query. It holds at most Options.BacklogBytes of
// unread changes. Past that, as after a reconnection, it goes on from its last
// cursor if it has one, and otherwise marks the gap with [ErrMissedChanges].
type Subscription[T any] struct{ stream *stream }

var liveStatement = regexp.MustCompile(`(?i)^\s*LIVE\b`)

// Live starts a subscription to one LIVE SELECT statement. It keeps the
// selection and the variables that it starts with, and ctx limits only its start.
func Live[T any](ctx context.Context, c *Client, statement string, vars Vars) (*Subscription[T], error) {
	if !liveStatement.MatchString(statement) {
		return nil, fmt.Errorf("%w: the statement must start with LIVE", ErrInvalid)
	}
	s := &stream{client: c, statement: strings.TrimRight(statement, "; \t\r\n"), vars: Vars{}, arrived: make(chan struct{})}
	c.mu.Lock()
	for name, v := range c.session.vars {
		s.vars[name] = v
	}
	c.mu.Unlock()
	for name, v := range vars {
		var err error
		if s.vars[name], err = marshal(v); err != nil {
			return nil, err
		}
	}
	if _, err := c.send(ctx, s.firstRequest()); err != nil {
		s.close()
		return nil, withoutEffect(err)
	}
	return &Subscription[T]{s}, nil
}

// Next waits for the next change. The subscription goes on after ctx's error,
// [ErrMissedChanges] and a change that does not decode as a T. Once it has ended,
// and its backlog is read, Next returns why.
func (s *Subscription[T]) Next(ctx context.Context) (Change[T], error) {
	change, _, err := s.next(ctx)
	return change, err
}

func (s *Subscription[T]) next(ctx context.Context) (change Change[T], more bool, err error) {
	n, err := s.stream.pop(ctx)
	if err != nil {
		return change, false, err
	}
	if n == gap {
		return change, true, ErrMissedChanges
	}
	change.Action, change.Cursor = n.Action, n.Cursor
	err = errors.Join(unmarshal(n.Record, &change.Record), unmarshal(n.Result, &change.Value))
	return change, true, err
}

// All yields what Next returns, until ctx or the subscription ends. The last
// error says which, unless it was Close. Leaving the loop does not close it.
func (s *Subscription[T]) All(ctx context.Context) iter.Seq2[Change[T], error] {
	return func(yield func(Change[T], error) bool) {
		for {
			change, more, err := s.next(ctx)
			if err == errUnsubscribed || !yield(change, err) || !more {
				return
			}
		}
	}
}

// ID returns the id of the present live query, which each resumption replaces.
func (s *Subscription[T]) ID() uuid.UUID {
	s.stream.mu.Lock()
	defer s.stream.mu.Unlock()
	return s.stream.id
}

// Close ends the subscription and drops its backlog, without waiting for the server.
func (s *Subscription[T]) Close() { s.stream.close() }
