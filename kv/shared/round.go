package shared

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
)

const (
	// roundBytes is the size at which a round takes no more commits.
	roundBytes = 4 << 20
	// heldInterval is how often the committer looks whether a reservation has ended.
	heldInterval = time.Millisecond
)

// submission is a proposal of this node that the log has yet to decide. Store.mu guards it.
type submission struct {
	proposal // Its Base is the node's head.
	sent     bool
	postedAt time.Time
	outcome  chan error
}

// submit returns once the log holds p, or never can, or cannot be read.
func (s *Store) submit(p *proposal, era uint64) error {
	for {
		s.mu.Lock()
		head, gone, closed := s.head.Seq, s.era != era, s.ctx.Err() != nil
		if p.Base == head && !gone && !closed {
			waiting := &submission{proposal: *p, outcome: make(chan error, 1)}
			s.pending = append(s.pending, waiting)
			s.mu.Unlock()
			signal(s.wake)
			return <-waiting.outcome
		}
		s.mu.Unlock()
		if closed {
			return kv.ErrClosed
		} else if gone {
			return errSnapshotGone
		}
		if err := s.checkUpTo(p, head); err != nil {
			return err
		}
	}
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// decide tells p of the next commit. A conflict is final even for a proposal that
// is posted, since every round checks it against the same log. mu is held.
func (s *Store) decide(p *submission, c *commit) (decided bool) {
	if bytes.Equal(c.ID, p.ID) {
		if !p.postedAt.IsZero() {
			s.pace.waited(time.Since(p.postedAt))
		}
		if p.Reservation != nil {
			delete(s.reservations, string(noteKey(reservationNote, p.Reservation)))
		}
		p.outcome <- nil
		return true
	}
	if err := p.check(c); err != nil {
		p.outcome <- err
		return true
	}
	p.Base = c.Seq
	return false
}

// abandon fails all submissions. mu is held.
func (s *Store) abandon(cause error) {
	for _, p := range s.pending {
		if p.sent {
			p.outcome <- fmt.Errorf("%w: %v", kv.ErrUnknownOutcome, cause)
		} else {
			p.outcome <- cause
		}
	}
	s.pending = nil
}

// commitRounds is the committer. It runs rounds while there are proposals.
func (s *Store) commitRounds() {
	for s.ctx.Err() == nil {
		select {
		case <-s.wake:
		case <-s.ctx.Done():
		}
		var err error
		for more := true; more && err == nil; {
			if more, err = s.runRound(); err == nil && s.ctx.Err() != nil {
				err = kv.ErrClosed
			}
		}
		if err != nil {
			s.mu.Lock()
			s.abandon(err)
			s.posted = nil
			s.mu.Unlock()
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandon(kv.ErrClosed)
}

// runRound reports whether it found anything to do.
func (s *Store) runRound() (more bool, err error) {
	if left, err := s.leaveToOthers(); left || err != nil {
		return true, err
	}
	head, posted, own, held := s.gather()
	if len(posted)+len(own) == 0 {
		if held && !s.nap(heldInterval) {
			err = errors.Join(s.exchangeNotes(nil), s.sync())
		}
		return held, err
	}
	round, commits, err := s.plan(head, posted, own)
	if err != nil {
		return false, err
	}
	if len(commits) == 0 {
		return true, s.dropSettled(head, round.Settled)
	}
	if err := s.append(round, commits); err != nil || s.last() != head {
		return true, err
	}
	return true, s.checkPlace()
}

// dropSettled deletes the notes that were refused at head, unless head was out of date.
func (s *Store) dropSettled(head *commit, keys [][]byte) error {
	if err := s.sync(); err != nil || s.last() != head {
		return err
	}
	return s.exchangeNotes(Deletions(keys))
}

// gather returns copies of the proposals for a round after head, and whether
// reservations hold back others.
func (s *Store) gather() (head *commit, posted, own []*proposal, held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	admit := func(p *proposal) bool {
		back := s.heldBack(p)
		held = held || back
		return !back
	}
	for _, p := range s.posted {
		if admit(p) {
			posted = append(posted, new(*p))
		}
	}
	for _, p := range s.pending {
		if admit(&p.proposal) {
			p.sent, own = true, append(own, new(p.proposal))
		}
	}
	return s.head, posted, own, held
}

// plan numbers the proposals that hold, the posted ones first.
func (s *Store) plan(head *commit, posted, own []*proposal) (round *Round, commits []*commit, err error) {
	all, isPosted := slices.Concat(posted, own), map[*proposal]bool{}
	for _, p := range posted {
		isPosted[p] = true
	}
	// Only a round's first commit may delete ranges.
	if at := slices.IndexFunc(all, func(p *proposal) bool { return len(p.Clears) > 0 }); at > 0 {
		all[0], all[at] = all[at], all[0]
	}
	round = &Round{Follows: present(head.ID), First: head.Seq + 1}
	last, size := head, int64(0)
	for _, p := range all {
		if size > roundBytes || len(commits) > 0 && len(p.Clears) > 0 {
			continue
		}
		err := s.checkUpTo(p, head.Seq)
		if p.Base > head.Seq {
			err = errSnapshotGone // Its node sends it again, unless the log has gone back.
		}
		for i := 0; i < len(commits) && err == nil; i++ {
			err = p.check(commits[i])
		}
		if err == nil {
			last = p.after(last)
			commits, size = append(commits, last), size+last.size()
			round.add(last)
			if p.Reservation != nil {
				round.Settled = append(round.Settled, noteKey(reservationNote, p.Reservation))
			}
		} else if !errors.Is(err, kv.ErrConflict) {
			return nil, nil, err
		}
		if isPosted[p] {
			round.Settled = append(round.Settled, noteKey(proposalNote, p.ID))
		}
	}
	return round, commits, nil
}

func (r *Round) add(c *commit) {
	r.Ends, r.Entries = c.ID, append(r.Entries, encode(c))
	for _, cleared := range c.Clears {
		r.Clears = append(r.Clears, kv.Range{Start: cleared.Start, End: cleared.End})
	}
	for _, w := range c.Writes {
		r.Versions = append(r.Versions, Version{w.Key, w.Value, c.Seq})
	}
}

// append moves the head, over the round or over those that came first. A round that
// seems lost is among the latter if the answer to an earlier try went missing.
func (s *Store) append(round *Round, commits []*commit) error {
	var reply Reply
	began := time.Now()
	err := s.call(func(ctx context.Context) (err error) {
		reply, err = s.backend.Append(ctx, round, logPage)
		return err
	})
	if err != nil {
		return err
	}
	took := time.Since(began)
	if reply.Appended {
		s.apply(commits)
	} else if err := s.takeLog(reply.Log); err != nil {
		return err
	}
	if err := s.takeNotes(reply.Notes); err != nil {
		return err
	}
	s.ranRound(reply.Appended, took)
	return nil
}
