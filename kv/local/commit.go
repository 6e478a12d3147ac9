package local

import (
	"context"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
)

// maxGenerations makes writers wait when flushing falls behind.
const maxGenerations = 3

// conflict is kv.ErrConflict with the hash of the contested key or range start.
type conflict uint64

func (conflict) Error() string { return kv.ErrConflict.Error() }
func (conflict) Unwrap() error { return kv.ErrConflict }

// commit validates t and applies its writes, and returns the position that must
// be durable before anyone is told. held is the caller's reservation, if any.
//
// What must stay true:
//   - Commits are serial in sequence order. Under the lock, a commit is refused
//     if any write later than its snapshot falls in what it read.
//   - No one sees part of a commit. applied moves only after the writes are in
//     the memtable, and readers ignore versions later than their snapshot.
//   - The log has the same order, because frames join it under the same lock.
func (s *Store) commit(ctx context.Context, t *txn, held *reservation) (position, error) {
	w := t.writes
	if w != nil && w.spilled != nil {
		return s.commitSpilled(ctx, t, held)
	}
	if w == nil || len(w.log) == 0 {
		return t.position(), nil
	}
	w.resolve()
	if err := s.checkCapacity(w); err != nil {
		return t.position(), err
	}
	now := time.Now().UnixNano()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.admit(ctx, t, held, w.touches); err != nil {
		return t.position(), err
	}
	frame := commitlog.Frame{Seq: s.applied.Load() + 1, UnixNano: max(now, s.lastUnixNano), Ops: w.ops}
	frameBytes := s.apply(frame)
	s.pending.add(frame, w, frameBytes)
	if s.log == nil {
		s.publish(&s.pending)
	} else {
		s.pending.frames = frame.Append(s.pending.frames)
	}
	return position{s.view.Load().era, frame.Seq}, nil
}

// admit returns once the store can take t, which it has validated. It lets go of
// the lock to wait. touches tells whether t writes in some spans.
func (s *Store) admit(ctx context.Context, t *txn, held *reservation, touches func(sortedSpans) bool) error {
	for {
		t.writes.setStamps(s.applied.Load() + 1)
		var wake <-chan struct{}
		switch r := s.reserved; {
		case s.closed.Load():
			return kv.ErrClosed
		case s.logFailure != nil:
			return s.logFailure
		case s.ingestFailure != nil:
			return s.ingestFailure
		case s.gate != nil:
			wake = s.gate
		case len(s.view.Load().generations) > maxGenerations:
			if s.flushFailure != nil {
				return s.flushFailure
			}
			wake = s.flushed
		case r != nil && r != held && touches(r.spans):
			wake = r.ended
		default:
			if err := t.position().lost(); err != nil {
				return err
			}
			return s.validate(t)
		}
		s.mu.Unlock()
		select {
		case <-wake:
		case <-s.closing:
		case <-ctx.Done():
		}
		s.mu.Lock()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// validate looks for each read in the writes since t's snapshot. However old
// that is, they lie in its own generations, the current ones and one summary.
func (s *Store) validate(t *txn) error {
	if t.seq == s.applied.Load() {
		return nil
	}
	reads, own := t.writes.reads.spans, t.view.generations[0]
	for _, g := range t.view.generations {
		if err := g.validate(reads, t.seq); err != nil {
			return err
		}
	}
	for _, g := range s.view.Load().generations {
		if g.id <= own.id {
			break
		}
		if err := g.validate(reads, t.seq); err != nil {
			return err
		}
	}
	if missed := own.missed.Load(); missed != nil {
		for _, read := range reads {
			if missed.overlaps(read) {
				return conflict(hashKey(read.Start))
			}
		}
	}
	return nil
}

func (g *generation) validate(reads []Span, seq uint64) error {
	if g.last <= seq {
		return nil
	}
	for _, read := range reads {
		if g.changedAfter(read, seq) {
			return conflict(hashKey(read.Start))
		}
	}
	return nil
}

// apply makes a commit visible to writers, and returns the memory it takes.
func (s *Store) apply(frame commitlog.Frame) int {
	g := s.view.Load().generations[0]
	before := g.bytes
	var room [warmedKeys]uint64
	for ops := range slices.Chunk(frame.Ops, warmedKeys) {
		hashes := hashEach(&room, ops, func(op *commitlog.Op) []byte { return op.Key })
		g.index.warm(hashes)
		for i, op := range ops {
			if op.Kind == commitlog.DeleteRange {
				g.clear(Span{op.Key, op.Value}, frame.Seq)
			} else {
				g.set(op.Key, hashes[i], frame.Seq, op.Value)
			}
		}
	}
	g.order()
	g.last, g.lastUnixNano, s.lastUnixNano = frame.Seq, frame.UnixNano, frame.UnixNano
	s.applied.Store(frame.Seq)
	if g.bytes >= s.generationBytes {
		s.freeze()
		nudge(s.flushWanted)
	}
	return g.bytes - before
}

// nudge wakes the goroutine that receives from wake, without waiting for it.
func nudge(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
