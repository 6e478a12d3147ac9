package shared

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
)

const (
	// logPage is how many entries of the log one call reads.
	logPage = 256
	// minQueueBytes is the least that is kept of recent commits, and for a watcher.
	minQueueBytes = 1 << 20
)

var errLostPlace = errors.New("this node lost its place in the shared store's log")

func (s *Store) queueBytes() int64 { return max(s.options.CacheBytes/4, minQueueBytes) }

func (s *Store) last() *commit {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.head
}

// sync learns of all that was committed before it was called. Callers who arrive
// during one read of the log share the next.
func (s *Store) sync() error {
	begun := s.syncsBegun.Load()
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if s.syncsDone <= begun {
		s.syncsDone = s.syncsBegun.Add(1)
		s.syncErr = s.follow()
	}
	return s.syncErr
}

func (s *Store) follow() error {
	for {
		commits, err := s.readLog(s.last().Seq)
		if err != nil {
			return err
		}
		if !s.apply(commits) {
			return s.rejoin()
		}
		if len(commits) < logPage {
			return nil
		}
	}
}

func (s *Store) readLog(after uint64) (commits []*commit, err error) {
	var entries [][]byte
	err = s.call(func(ctx context.Context) (err error) {
		entries, err = s.backend.Log(ctx, after, logPage)
		return err
	})
	if err != nil {
		return nil, err
	}
	return decodeLog(entries)
}

func decodeLog(entries [][]byte) (commits []*commit, err error) {
	commits = make([]*commit, len(entries))
	for i := 0; i < len(entries) && err == nil; i++ {
		commits[i], err = decode[commit](entries[i])
	}
	return commits, err
}

// takeLog applies a page of the log that came with the answer to another call.
func (s *Store) takeLog(entries [][]byte) error {
	commits, err := decodeLog(entries)
	if err != nil || s.apply(commits) && len(commits) < logPage {
		return err
	}
	return s.sync()
}

func (s *Store) readLast() (*commit, error) {
	var entry []byte
	err := s.call(func(ctx context.Context) (err error) {
		entry, err = s.backend.Last(ctx)
		return err
	})
	if entry == nil || err != nil {
		return &commit{}, err
	}
	return decode[commit](entry)
}

// apply moves the head over commits, and reports whether they follow from it.
func (s *Store) apply(commits []*commit) bool {
	if len(commits) == 0 {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range commits {
		if c.Seq <= s.head.Seq {
			continue
		}
		if !bytes.Equal(c.Follows, s.head.ID) {
			return false
		}
		s.head, s.recent, s.recentBytes = c, append(s.recent, c), s.recentBytes+c.size()
		for s.recentBytes > s.queueBytes() {
			s.recentBytes -= s.recent[0].size()
			s.recent[0], s.recent = nil, s.recent[1:]
		}
		s.pace.movedAt = time.Now()
		s.cache.apply(c)
		for w := range s.watchers {
			w.add(c)
		}
		s.pending = slices.DeleteFunc(s.pending, func(p *submission) bool { return s.decide(p, c) })
	}
	return true
}

// rejoin starts from the end of the log, and forgets all that went before.
func (s *Store) rejoin() error {
	last, err := s.readLast()
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.head, s.recent, s.recentBytes, s.cache = last, nil, 0, cache{maxBytes: s.cache.maxBytes}
	s.era++
	s.abandon(errLostPlace)
	for w := range s.watchers {
		w.lose(errLostPlace)
	}
	return nil
}

// checkPlace rejoins a log that has gone back, as after a restore or a failover
// to a replica that lagged.
func (s *Store) checkPlace() error {
	known := s.last()
	last, err := s.readLast()
	if err != nil || last.Seq > known.Seq || bytes.Equal(last.ID, known.ID) {
		return err
	}
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	return s.rejoin()
}

// recentAfter returns the commits after seq, if they are all in memory. mu is held.
func (s *Store) recentAfter(seq uint64) (commits []*commit, whole bool) {
	if seq > s.head.Seq || s.head.Seq-seq > uint64(len(s.recent)) {
		return nil, false
	}
	return s.recent[len(s.recent)-int(s.head.Seq-seq):], true
}

// conflict is a transaction's loss to a commit that wrote key.
type conflict struct{ key []byte }

func (conflict) Error() string { return kv.ErrConflict.Error() }
func (conflict) Unwrap() error { return kv.ErrConflict }

// check reports a conflict if c wrote what p read, or is p itself.
func (p *proposal) check(c *commit) error {
	if key := c.touches(p.Reads); key != nil || bytes.Equal(c.ID, p.ID) {
		return conflict{key}
	}
	return nil
}

// checkUpTo moves p's base up to seq, or reports the conflict that keeps it from there.
func (s *Store) checkUpTo(p *proposal, seq uint64) (err error) {
	for p.Base < seq {
		s.mu.RLock()
		commits, whole := s.recentAfter(p.Base)
		commits = slices.Clone(commits)
		s.mu.RUnlock()
		if !whole {
			if commits, err = s.readLog(p.Base); err != nil {
				return err
			}
		}
		if len(commits) == 0 || commits[0].Seq != p.Base+1 {
			return errSnapshotGone
		}
		for _, c := range commits[:min(uint64(len(commits)), seq-p.Base)] {
			if err := p.check(c); err != nil {
				return err
			}
			p.Base = c.Seq
		}
	}
	return nil
}
