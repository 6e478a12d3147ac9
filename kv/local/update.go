package local

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/varodb/varo/kv"
)

const (
	keyQueues = 256
	// conflictsBeforeReserving is how often an attempt may lose before it stops
	// competing and shuts the others out.
	conflictsBeforeReserving = 3
	// slowAttempt is too much work to lose more than once.
	slowAttempt = 50 * time.Millisecond
	// maxLapses is how many reservations an Update may outlast and still try
	// again. One outlasts them all if its attempt commits a separate write to a
	// key that it has read.
	maxLapses = 2

	minQueuePatience   = 10 * time.Millisecond
	minReservationTime = 250 * time.Millisecond
)

// reservation holds back the commits that write to spans, so that an attempt
// which reads only there cannot lose.
//
// Stopping all commits would be simpler, but an attempt may wait for another
// transaction, such as a sequence's, on its own goroutine or behind a lock. For
// the same reason no wait in this file is without a time limit.
type reservation struct {
	spans sortedSpans
	ended chan struct{}
	// end reports whether the reservation lasted until it was first called.
	end func() bool
}

// contender is an Update's standing against other writers.
type contender struct {
	conflicts int
	contested conflict
	longest   time.Duration // Of its lost attempts.
	// footprint is what its lost attempts read, since it became starved.
	footprint    spanSet
	reservations int
	lapses       int
}

func (c *contender) starved() bool {
	return c.conflicts >= conflictsBeforeReserving || c.longest >= slowAttempt
}

// Update implements kv.Store.
func (s *Store) Update(ctx context.Context, attempt func(kv.Txn) error) error {
	var c contender
	for {
		if err := ctx.Err(); err != nil {
			return err
		}
		at, retry, err := s.try(ctx, &c, attempt)
		if retry {
			continue
		}
		if at.era != nil {
			if lost := s.awaitDurable(at); lost != nil {
				return lost
			}
		}
		return err
	}
}

// try runs one attempt. It gives up its place in the queues before the sync, so
// the next contender builds on its commit.
func (s *Store) try(ctx context.Context, c *contender, attempt func(kv.Txn) error) (at position, retry bool, err error) {
	var held *reservation
	if c.conflicts > 0 {
		queue := s.keyQueue[c.contested%keyQueues]
		if c.enter(ctx, queue) {
			defer func() { <-queue }()
		}
		if c.starved() && c.enter(ctx, s.reservationQueue) {
			held = s.reserve(c)
			defer func() {
				if !held.end() {
					c.lapses++
				}
			}()
		}
	}
	start := time.Since(s.opened) // Reads one clock, where time.Now reads two.
	t, err := s.begin(&s.applied)
	if err != nil {
		return position{}, false, err
	}
	defer t.Cancel()
	at = t.position()
	if err := attempt(t); err != nil {
		return at, false, err
	}
	if t.view == nil {
		return at, false, kv.ErrFinished
	}
	if at, err = s.commit(ctx, t, held); err == nil {
		return at, false, nil
	}
	contested, lost := errors.AsType[conflict](err)
	if !lost || t.writes.hadEffect || c.lapses >= maxLapses {
		return at, false, err
	}
	c.contested, c.longest = contested, max(c.longest, time.Since(s.opened)-start)
	if c.conflicts++; c.starved() {
		for _, read := range t.writes.reads.spans {
			c.footprint.add(read)
		}
	}
	return at, true, nil
}

// enter waits its turn in queue, and tells whether it got it.
func (c *contender) enter(ctx context.Context, queue chan<- struct{}) bool {
	select {
	case queue <- struct{}{}:
		return true
	default:
	}
	patience := time.NewTimer(minQueuePatience*time.Duration(c.conflicts) + 8*c.longest)
	defer patience.Stop()
	select {
	case queue <- struct{}{}:
		return true
	case <-patience.C:
	case <-ctx.Done():
	}
	return false
}

// reserve takes over the caller's place in the reservation queue. An attempt
// that keeps reading new keys reserves ever wider spans, and at last them all.
func (s *Store) reserve(c *contender) *reservation {
	r := &reservation{ended: make(chan struct{})}
	if limit := maxSpans >> (3 * c.reservations); limit > 0 {
		r.spans = c.footprint.fold(limit)
	} else {
		r.spans = sortedSpans{{End: afterAllKeys}}
	}
	c.reservations++
	s.mu.Lock()
	s.reserved = r
	s.mu.Unlock()

	lift := sync.OnceFunc(func() {
		s.mu.Lock()
		s.reserved = nil
		s.mu.Unlock()
		close(r.ended)
		<-s.reservationQueue
	})
	lapse := time.AfterFunc(minReservationTime+4*c.longest, lift)
	r.end = func() bool {
		defer lift()
		return lapse.Stop()
	}
	return r
}
