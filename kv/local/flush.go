package local

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
)

// headKey holds the sequence number and time of the backend's last commit. It
// is written in the same batch, so it tells where replay of the log resumes.
var headKey = []byte("\x00head")

const headBytes = 16

func encodeHead(seq uint64, unixNano int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, seq), uint64(unixNano))
}

// freeze starts a new generation. The caller holds the lock.
func (s *Store) freeze() {
	next := *s.view.Load()
	fresh := &generation{id: next.generations[0].id + 1}
	fresh.index.likely = next.generations[0].index.count
	next.generations = append([]*generation{fresh}, next.generations...)
	s.view.Store(&next)
}

// flushAll moves every commit made so far into the backend.
func (s *Store) flushAll() error {
	// While the backend fails, more generations would only stop writers sooner.
	if err := s.flushFrozen(); err != nil {
		return err
	}
	s.mu.Lock()
	if s.view.Load().generations[0].last != 0 {
		s.freeze()
	}
	s.mu.Unlock()
	return s.flushFrozen()
}

// flushFrozen moves the generations that are frozen by now into the backend.
func (s *Store) flushFrozen() (err error) {
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	s.releaseRetired()
	for frozen := len(s.view.Load().generations) - 1; frozen > 0 && err == nil; frozen-- {
		err = s.flushOldest()
		s.mu.Lock()
		s.flushFailure = err
		close(s.flushed)
		s.flushed = make(chan struct{})
		s.mu.Unlock()
	}
	return err
}

func (s *Store) flushOldest() error {
	s.mu.Lock()
	v := s.view.Load()
	g := v.generations[len(v.generations)-1]
	last := position{v.era, g.last}
	s.mu.Unlock()
	// The backend takes only durable commits. A failure drops the others from g.
	if s.awaitDurable(last) != nil {
		return s.flushOldest()
	}

	entries := append(make([]kv.Entry, 0, g.index.count+1), kv.Entry{Key: headKey, Value: encodeHead(last.seq, g.lastUnixNano)})
	batch := g.appendBatch(Batch{Entries: entries})
	s.releaseRetired() // A backend may have work to do for each snapshot that is open.
	if err := s.backend.Apply(batch); err != nil {
		return fmt.Errorf("write to the backend: %w", err)
	}
	flushed := &base{Snapshot: s.backend.Snapshot(), seq: last.seq}
	s.noteMissed(batch)
	s.cache.advance(batch, flushed.seq)

	s.mu.Lock()
	next := *s.view.Load()
	next.generations, next.base = slices.Clone(next.generations[:len(next.generations)-1]), flushed
	s.view.Store(&next)
	s.mu.Unlock()

	s.retiredBases, s.retiredGenerations = append(s.retiredBases, v.base), append(s.retiredGenerations, g)
	s.releaseRetired()
	return nil
}

// noteMissed keeps the batch's keys for the writers that began before its
// generation did, since they will validate after it has left the view.
func (s *Store) noteMissed(batch Batch) {
	if s.releaseRetired(); len(s.retiredGenerations) == 0 {
		return
	}
	var keys slab[byte]
	points := make([]Span, len(batch.Entries))
	for i, entry := range batch.Entries {
		points[i] = pointSpan(&keys, entry.Key)
	}
	s.addMissed(union(points, batch.Cleared, maxSpans))
}

func (s *Store) addMissed(written sortedSpans) {
	for _, g := range s.retiredGenerations {
		missed := written
		if earlier := g.missed.Load(); earlier != nil {
			missed = union(*earlier, written, maxSpans)
		}
		g.missed.Store(&missed)
	}
}

func (s *Store) releaseRetired() {
	s.retiredGenerations = slices.DeleteFunc(s.retiredGenerations, func(g *generation) bool { return g.writers.Load() == 0 })
	s.retiredBases = slices.DeleteFunc(s.retiredBases, func(b *base) bool {
		unused := b.pins.Load() == 0
		if unused {
			b.Release()
		}
		return unused
	})
}

// checkpoint makes the backend durable, and lets go of the log that it covers.
func (s *Store) checkpoint() error {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	v, _ := s.pin(&s.durable, 0)
	defer v.hold(-1, 0)
	if v.base.seq > s.checkpointed {
		if err := s.backend.Checkpoint(v.base.Snapshot); err != nil {
			return fmt.Errorf("checkpoint: %w", err)
		}
		s.checkpointed = v.base.seq
	}
	return s.log.Release(s.checkpointed)
}

// tendLog trims the log, or tries to bring it back after a failure.
func (s *Store) tendLog() {
	s.mu.Lock()
	failed := s.logFailure != nil
	s.mu.Unlock()
	var err error
	if failed {
		err = s.restartLog()
	} else if s.log.SealedBytes() >= s.backend.LogBudget() {
		err = s.checkpoint()
	} else if s.opts.Retain {
		err = s.releaseLog()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkpointFailure = err; failed && err == nil {
		for _, tables := range s.refusedTables {
			tables.remove()
		}
		s.logFailure, s.refusedTables = nil, nil
	}
}

func (s *Store) restartLog() error {
	if s.opts.SyncInterval != SyncEveryCommit {
		// Commits were acknowledged that the failed file may not hold.
		if err := s.Checkpoint(); err != nil {
			return err
		}
	}
	return s.log.Restart()
}

// syncLog is the periodic sync of a store that does not sync each commit.
func (s *Store) syncLog() {
	if s.log.Sync() == nil {
		return
	}
	s.logMu.Lock()
	defer s.logMu.Unlock()
	// The log repeats its failure, unless it has been restarted meanwhile.
	if err := s.log.Sync(); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fail(err)
	}
}
