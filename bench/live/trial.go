package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

// trial is one workload on one server.
type trial struct {
	*options
	ctx    context.Context
	target harness.Target

	clients   []harness.Client
	listeners sync.WaitGroup
	// written numbers the writes, and heard counts their notifications.
	written, heard atomic.Int64
	// onHeard, if set before the first subscription, gets each notification's write.
	onHeard func(write int)
}

func (t *trial) connect(count int) ([]harness.Client, error) {
	first := len(t.clients)
	for range count {
		c, err := t.target.Connect(t.ctx, harness.AsRoot)
		if err != nil {
			return nil, err
		}
		t.clients = append(t.clients, c)
	}
	return t.clients[first:], nil
}

// close may be followed by more connections.
func (t *trial) close() {
	for _, c := range t.clients {
		c.Close()
	}
	t.listeners.Wait()
	t.clients = nil
}

// writers defines the table, and connects those who write to it.
func (t *trial) writers(count int) ([]harness.Client, error) {
	clients, err := t.connect(count)
	if err != nil {
		return nil, err
	}
	return clients, clients[0].Send(t.ctx, harness.SurrealQL("DEFINE TABLE OVERWRITE message"))
}

// Each row has tagPrefix and then the number of its write, so that a listener
// finds it without decoding.
const (
	tagPrefix = "write#"
	tagDigits = 9
)

// subscribe opens connections that each run their query, and then only listen.
func (t *trial) subscribe(connections int, query func(connection int) harness.Request) error {
	clients, err := t.connect(connections)
	for i := 0; i < len(clients) && err == nil; i++ {
		_, err = clients[i].Rows(t.ctx, query(i))
		t.listeners.Go(func() { harness.Listen(clients[i], t.hear) })
	}
	return err
}

func (t *trial) hear(message []byte) {
	_, tag, found := bytes.Cut(message, []byte(tagPrefix))
	if !found {
		return
	}
	if t.onHeard != nil {
		write, _ := strconv.Atoi(string(tag[:tagDigits]))
		t.onHeard(write)
	}
	t.heard.Add(1)
}

// subscribeToRooms makes one subscription to each room.
func (t *trial) subscribeToRooms() error {
	return t.subscribe(min(t.roomConnections, t.rooms), func(connection int) harness.Request {
		var text strings.Builder
		for room := connection; room < t.rooms; room += t.roomConnections {
			fmt.Fprintf(&text, "LET $r = %d; LIVE SELECT * FROM message WHERE room = $r;", room)
		}
		return harness.Request{Text: text.String()}
	})
}

func (t *trial) write(c harness.Client, write, room int) error {
	return c.Send(t.ctx, harness.SurrealQL("CREATE message SET room = %d, tag = '%s%0*d', text = 'Is anyone up for another round tonight?'",
		room, tagPrefix, tagDigits, write))
}

// drive has each writer take the next number and act on it, for duration or
// until act returns false. It returns how many numbers were taken.
func (t *trial) drive(writers []harness.Client, duration time.Duration, act func(c harness.Client, write int) (more bool, err error)) (int, error) {
	var group sync.WaitGroup
	failures := make([]error, len(writers))
	before, began := t.written.Load(), time.Now()
	for i, c := range writers {
		group.Go(func() {
			for more := true; more && failures[i] == nil && time.Since(began) < duration; {
				more, failures[i] = act(c, int(t.written.Add(1)-1))
			}
		})
	}
	group.Wait()
	return int(t.written.Load() - before), errors.Join(failures...)
}

// await returns once want notifications have come, or none has for a while.
func (t *trial) await(want int) error {
	const patience = 5 * time.Second
	last, since := t.heard.Load(), time.Now()
	for last < int64(want) && time.Since(since) < patience && t.ctx.Err() == nil {
		time.Sleep(time.Millisecond)
		if now := t.heard.Load(); now != last {
			last, since = now, time.Now()
		}
	}
	if last < int64(want) {
		return fmt.Errorf("%d of %d notifications arrived", last, want)
	}
	return nil
}
