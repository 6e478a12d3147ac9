package shared

import (
	"context"
	"time"

	"github.com/varodb/varo/kv"
)

const (
	// One lost round means only that the node's head was old.
	lossesBeforePosting = 2
	// A posting node looks at the log this many times in the usual wait for a commit,
	pollsPerWait = 8
	// and runs a round itself after this many waits, or one in which the log stood still.
	waitsBeforeRound = 3
	minWait, maxWait = 500 * time.Microsecond, 50 * time.Millisecond
)

// pace is what the committer has learnt of the other nodes' rounds. Store.mu guards it.
type pace struct {
	losses  int           // The rounds that this node has lost in a row.
	wait    time.Duration // How long a posted proposal usually takes.
	movedAt time.Time     // When this node last saw the log grow.
}

func (p *pace) posting() bool { return p.losses >= lossesBeforePosting }

func (p *pace) waited(d time.Duration) { p.wait = min(max((7*p.wait+d)/8, minWait), maxWait) }

// leaveToOthers takes the place of a round while another node keeps running them:
// it posts what is new, and reads the log. It reports false when it is time for a
// round after all, as that node may have gone idle or died.
func (s *Store) leaveToOthers() (left bool, err error) {
	fresh, pause, left := s.unposted()
	if len(fresh) > 0 {
		err = s.post(fresh)
	} else if left && !s.nap(pause) {
		err = s.sync()
	}
	return left, err
}

func (s *Store) post(proposals []*proposal) error {
	notes := make([]kv.Entry, len(proposals))
	for i, p := range proposals {
		notes[i] = kv.Entry{Key: noteKey(proposalNote, p.ID), Value: encode(p)}
	}
	var entries [][]byte
	err := s.call(func(ctx context.Context) (err error) {
		entries, err = s.backend.Post(ctx, notes, s.last().Seq, logPage)
		return err
	})
	if err != nil {
		return err
	}
	return s.takeLog(entries)
}

// unposted marks the submissions that are to be posted now, and returns them. They
// are posted even if a round is due, or a node that always loses would starve.
func (s *Store) unposted() (fresh []*proposal, pause time.Duration, leave bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.pace.movedAt) > s.pace.wait && s.pace.posting() {
		s.pace.losses = 0 // The others have gone quiet.
	}
	if !s.pace.posting() {
		return nil, 0, false
	}
	leave = len(s.pending) > 0
	for _, p := range s.pending {
		if s.heldBack(&p.proposal) {
			leave = false // A round's turn finds out when the reservation ends.
			continue
		}
		if p.postedAt.IsZero() {
			p.sent, p.postedAt, fresh = true, now, append(fresh, new(p.proposal))
		}
		// A reservation may be keeping the others idle.
		leave = leave && p.Reservation == nil && now.Sub(p.postedAt) <= waitsBeforeRound*s.pace.wait
	}
	return fresh, s.pace.wait / pollsPerWait, leave
}

// nap sleeps for d, and reports whether a new submission or Close cut that short.
func (s *Store) nap(d time.Duration) (woken bool) {
	select {
	case <-time.After(d):
		return false
	case <-s.wake:
	case <-s.ctx.Done():
	}
	return true
}

// ranRound learns from a round, after the notes that it returned have been taken.
func (s *Store) ranRound(appended bool, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pace.losses++; appended {
		s.pace.losses = 0
		return
	}
	s.pace.waited(2 * took)
	s.pace.movedAt = time.Now()
	for _, p := range s.pending {
		if p.postedAt = (time.Time{}); s.posted[string(p.ID)] != nil {
			p.postedAt = time.Now()
		}
	}
	if s.pace.posting() {
		s.posted = nil // They are for the node that runs the rounds.
	}
}
