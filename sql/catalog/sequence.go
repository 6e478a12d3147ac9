package catalog

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
)

// maxReservations bounds what Sequences remembers. Forgetting a reservation
// only leaves a gap.
const maxReservations = 1 << 16

// Sequences hands out the values of one store's sequences. It reserves a batch
// at a time in a durable transaction of its own, so no value repeats after a
// cancelled transaction or a crash, or on another node. The zero value is
// ready, and safe for concurrent use.
type Sequences struct {
	mu           sync.Mutex // Guards the map; never held with a reservation's.
	reservations map[string]*reservation
}

// reservation is the values that this process may hand out.
type reservation struct {
	mu         sync.Mutex
	next, left int64
}

// position is the first value that nobody has reserved.
type position struct {
	next  int64
	state byte
}

// The states of a position.
const (
	unused    = iota // START still decides the first value.
	running          // A new START has no effect, since values must not repeat.
	exhausted        // The largest int is taken.
)

// Next returns the next value of seq, which tx has read from the catalog.
func (s *Sequences) Next(ctx context.Context, store kv.Store, tx kv.Txn, seq *Sequence) (int64, error) {
	r := s.reservation(seq)
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.left == 0 {
		first, count, err := reserveApart(ctx, store, seq)
		if err != nil {
			return 0, err
		}
		if count == 0 {
			// Only tx sees the sequence, so its position stands or falls with tx.
			if first, count, err = reserve(tx, seq, 1); count == 0 && err == nil {
				err = fault.NotFound("sequence", seq.Name)
			}
			return first, err
		}
		r.next, r.left = first, count
	}
	n := r.next
	r.next++
	r.left--
	return n, nil
}

func (s *Sequences) reservation(seq *Sequence) *reservation {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.reservations[seq.nonce]
	if r == nil {
		if s.reservations == nil || len(s.reservations) >= maxReservations {
			s.reservations = map[string]*reservation{}
		}
		r = &reservation{}
		s.reservations[seq.nonce] = r
	}
	return r
}

func reserveApart(ctx context.Context, store kv.Store, seq *Sequence) (first, count int64, err error) {
	if seq.Def.Timeout != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, seq.Timeout, fault.TimedOut(seq.Timeout))
		defer cancel()
	}
	err = store.Update(ctx, func(tx kv.Txn) (err error) {
		first, count, err = reserve(tx, seq, max(seq.Batch, 1))
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = context.Cause(ctx)
	}
	return first, count, err
}

// reserve takes up to batch values, or none if tx does not see the sequence.
func reserve(tx kv.Txn, seq *Sequence, batch int64) (first, count int64, err error) {
	p, found, err := seq.position(tx)
	if !found || err != nil {
		return 0, 0, err
	}
	if p.state == exhausted {
		return 0, 0, fmt.Errorf("the sequence '%s' has no values left", seq.Name)
	}
	first, count = p.next, batch
	if first > math.MaxInt64-batch {
		count, p = math.MaxInt64-first+1, position{math.MaxInt64, exhausted}
	} else {
		p = position{first + batch, running}
	}
	return first, count, writePosition(tx, seq.Space, seq.nonce, p)
}

// LastReserved returns a value that none handed out so far exceeds. used is
// false if none has been.
func (seq *Sequence) LastReserved(tx kv.Txn) (last int64, used bool, err error) {
	p, found, err := seq.position(tx)
	if p.state == running {
		p.next--
	}
	return p.next, found && p.state != unused, err
}

// A position is stored as 8 bytes of next, 1 of state, and the nonce.
const positionBytes = 9

func (seq *Sequence) position(tx kv.Txn) (p position, found bool, err error) {
	stored, err := tx.Get(keys.AppendSpace(nil, seq.Space, sectionCounters))
	if len(stored) < positionBytes || string(stored[positionBytes:]) != seq.nonce {
		return p, false, err
	}
	p = position{int64(binary.BigEndian.Uint64(stored)), stored[8]}
	if p.state == unused {
		p.next = seq.Start
	}
	return p, true, nil
}

func writePosition(tx kv.Txn, space keys.Space, nonce string, p position) error {
	stored := append(binary.BigEndian.AppendUint64(nil, uint64(p.next)), p.state)
	return tx.Put(keys.AppendSpace(nil, space, sectionCounters), append(stored, nonce...))
}
