package shell

import (
	"context"
	"errors"
	"sync"
	"uuid"

	"github.com/varodb/varo/sdk"
	"github.com/varodb/varo/sql/value"
)

// maxQueuedEvents is how many notifications wait to be printed. The SDK bounds the rest.
const maxQueuedEvents = 256

// event is a change, a gap or the end of a live query.
type event struct {
	id     uuid.UUID
	change sdk.Change[sdk.Raw]
	err    error
	isLast bool
}

// lives are the session's live queries, each with a goroutine that feeds events.
type lives struct {
	events chan event
	// wake is called after each event is queued.
	wake    func()
	running map[uuid.UUID]context.CancelFunc
	feeders *sync.WaitGroup
}

func newLives() lives {
	return lives{make(chan event, maxQueuedEvents), func() {}, map[uuid.UUID]context.CancelFunc{}, new(sync.WaitGroup)}
}

// start returns the live query's id.
func (l *lives) start(ctx context.Context, db *sdk.Client, text string) (value.Value, error) {
	sub, err := sdk.Live[sdk.Raw](ctx, db, text, nil)
	if err != nil {
		return value.None, err
	}
	id := sub.ID()
	ctx, l.running[id] = context.WithCancel(context.WithoutCancel(ctx))
	l.feeders.Go(func() {
		defer sub.Close()
		for e := (event{id: id}); !e.isLast; l.wake() {
			e.change, e.err = sub.Next(ctx)
			e.isLast = e.err != nil && !errors.Is(e.err, sdk.ErrMissedChanges)
			select {
			case l.events <- e:
			case <-ctx.Done():
				return
			}
		}
	})
	return value.UUID(id), nil
}

// stop ends all live queries, and returns how many there were.
func (l *lives) stop() int {
	count := len(l.running)
	for _, cancel := range l.running {
		cancel()
	}
	clear(l.running)
	l.feeders.Wait()
	return count
}

// announce prints an event.
func (s *Shell) announce(e event) {
	switch text, isResult := s.describe(e); {
	case isResult:
		s.print(text)
	case text != "":
		s.write(s.errOut, text)
	}
}

// describe takes note of an event, and returns what to print, which may be nothing.
func (s *Shell) describe(e event) (text string, isResult bool) {
	cancel, running := s.lives.running[e.id]
	if !running {
		return "", false
	}
	if e.isLast {
		cancel()
		delete(s.lives.running, e.id)
	}
	var row value.Value
	if e.err == nil {
		row, e.err = value.DecodeCBOR(e.change.Value)
	}
	if e.err != nil {
		s.failures++
		return s.paint(yellow, printable("live query "+e.id.String()+": "+e.err.Error())), false
	}
	action, record := string(e.change.Action), e.change.Record.String()
	if s.Format == Table {
		return s.paint(yellow, action) + " " + printable(record) + " " + s.colored(printable(row.String())), true
	}
	return s.render(value.ObjectOf(
		value.Field{Name: "action", Value: value.String(action)}, value.Field{Name: "id", Value: value.UUID(e.id)},
		value.Field{Name: "record", Value: value.String(record)}, value.Field{Name: "result", Value: row},
	)), true
}
