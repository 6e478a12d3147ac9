package shared

import (
	"bytes"
	"context"
	"errors"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/varodb/varo/kv"
)

const (
	// An Update reserves what it reads after this many conflicts, or one this costly.
	lossesBeforeReserving = 3
	costlyAttempt         = 50 * time.Millisecond
	// A reservation lasts this long, and four times the longest attempt that lost.
	minReservation = 250 * time.Millisecond
	// maxSlowness bounds what a slow backend adds to the longest attempt.
	maxSlowness = 5 * time.Second
	// An Update reports the conflict once this many attempts have used up most of
	// their reservations, as those do that wait for their own rival.
	maxLapses = 3
)

// reservation asks all nodes to hold back the commits that write where an Update
// keeps losing. It lapses, because the Update may itself wait for one of them.
type reservation struct {
	_ struct{} `cbor:",toarray"`
	// ID sorts by age. The older of two reservations passes the other.
	ID    []byte
	Reads spans
	Lasts time.Duration
	Try   int // Makes each renewal a new note.
}

// heldBack reports whether p writes into another's reservation. mu is held.
func (s *Store) heldBack(p *proposal) bool {
	for _, r := range s.reservations {
		if time.Since(r.since) < r.note.Lasts && (p.Reservation == nil || bytes.Compare(r.note.ID, p.Reservation) < 0) &&
			(&commit{Clears: p.Clears, Writes: p.Writes}).touches(r.note.Reads) != nil {
			return true
		}
	}
	return false
}

// turns queues the Updates of one node that lost on the same key.
type turns struct {
	once  sync.Once
	seed  maphash.Seed
	slots [256]struct {
		held   chan struct{}
		passed atomic.Uint64
	}
}

// await gives up on a queue that stands still, as its holder may wait for the caller.
func (q *turns) await(ctx context.Context, key []byte) (leave func()) {
	q.once.Do(func() {
		q.seed = maphash.MakeSeed()
		for i := range q.slots {
			q.slots[i].held = make(chan struct{}, 1)
		}
	})
	slot := &q.slots[maphash.Bytes(q.seed, key)%uint64(len(q.slots))]
	for moving := true; moving && ctx.Err() == nil; {
		passed := slot.passed.Load()
		select {
		case slot.held <- struct{}{}:
			slot.passed.Add(1)
			return func() { <-slot.held }
		case <-time.After(time.Second):
			moving = slot.passed.Load() != passed
		case <-ctx.Done():
		}
	}
	return func() {}
}

// Update runs attempt until its writes commit. It runs it again only when the log
// shows that they never will.
func (s *Store) Update(ctx context.Context, attempt func(kv.Txn) error) error {
	var own *reservation
	var longest time.Duration
	var lapsesAt time.Time
	defer func() {
		if own != nil {
			_ = s.exchangeNotes([]kv.Entry{{Key: noteKey(reservationNote, own.ID)}}) // Or else it lapses.
		}
	}()
	assumed := assumptions{mayBeBehind: true, mayGuess: true}
	for losses, lapses := 0, 0; ; {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// A commit that is sent during an outage would have an unknown outcome.
		if own != nil || s.Health() != nil {
			if err := s.sync(); err != nil {
				return err
			}
		}
		t := s.atHead()
		t.assumptions = assumed
		took, lostOn, err := t.try(attempt, own)
		if err == errBehind || err == errWrongGuess {
			assumed.mayBeBehind, assumed.mayGuess = t.mayBeBehind, assumed.mayGuess && err == errBehind
			continue
		}
		if err == nil && len(t.undo) > 0 {
			own = nil // The commit's round has ended it.
		}
		if lostOn == nil || t.hadEffect {
			return err
		}
		if own != nil && took > own.Lasts/2 {
			if lapses++; lapses == maxLapses {
				return err
			}
		}
		if own != nil && time.Now().After(lapsesAt) {
			longest = max(longest, min(own.Lasts/2, maxSlowness)) // The backend may be what is slow.
		}
		if losses++; losses == 1 {
			leave := s.turns.await(ctx, lostOn.key)
			defer leave()
		}
		if longest = max(longest, took); losses >= lossesBeforeReserving || longest > costlyAttempt {
			lasts := minReservation + 4*longest
			lapsesAt = time.Now().Add(lasts)
			if own, err = s.reserve(own, t.reads, lasts); err != nil {
				return err
			}
		}
	}
}

// try runs attempt and commits it. lostOn is set if the commit conflicted.
func (t *txn) try(attempt func(kv.Txn) error, own *reservation) (took time.Duration, lostOn *conflict, err error) {
	defer t.Cancel()
	began := time.Now()
	if err := attempt(t); err != nil {
		return 0, nil, t.stand(err)
	}
	took = time.Since(began)
	if err = t.commit(own); errors.Is(err, kv.ErrConflict) {
		lostOn = &conflict{}
		errors.As(err, lostOn)
	}
	return took, lostOn, err
}

// reserve renews old, which may be nil, and adds reads to it.
func (s *Store) reserve(old *reservation, reads spans, lasts time.Duration) (*reservation, error) {
	if old == nil {
		id := uuid.NewV7()
		old = &reservation{ID: id[:]}
	}
	r := &reservation{ID: old.ID, Reads: slices.Concat(old.Reads, reads).bounded(), Lasts: lasts, Try: old.Try + 1}
	return r, s.exchangeNotes([]kv.Entry{{Key: noteKey(reservationNote, r.ID), Value: encode(r)}})
}
