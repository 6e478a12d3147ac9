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
	heldInterval = 2 * time.Millisecond
)

// submission is a proposal of this node that the log has yet to decide. Store.mu guards it.
type submission struct {
	proposal // Its Base is the node's head.
	own      *reservation
	sent     bool
	outcome  chan error
}

// submit returns once the log holds p, or never can, or cannot be read.
func (s *Store) submit(p *proposal, era uint64, own *reservation) error {
	for {
		s.mu.Lock()
		head, gone, closed := s.head.Seq, s.era != era, s.ctx.Err() != nil
		if p.Base == head && !gone && !closed {
			waiting := &submission{proposal: *p, own: own, outcome: make(chan error, 1)}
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

// decidedBy takes the next commit. A conflict is final even for a proposal that
// is posted, since every round checks it against the same log.
func (p *submission) decidedBy(c *commit) bool {
	if bytes.Equal(c.ID, p.ID) {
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
	head, posted, own, held := s.gather()
	if len(posted)+len(own) == 0 {
		if held && s.sleep(heldInterval) {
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
	switch appended, err := s.append(round); {
	case err != nil:
		return false, err
	case appended:
		s.apply(commits)
		return true, nil
	}
	if notes := s.undecided(own); len(notes) > 0 {
		if err := s.exchangeNotes(notes); err != nil {
			return false, err
		}
	}
	if err := s.sync(); err != nil || s.last() != head {
		return true, err
	}
	return true, s.checkPlace()
}

// dropSettled deletes the notes that were refused at head, unless head was out of date.
func (s *Store) dropSettled(head *commit, keys [][]byte) error {
	if err := s.sync(); err != nil || s.last() != head {
		return err
	}
	changes := make([]kv.Entry, len(keys))
	for i, key := range keys {
		changes[i].Key = key
	}
	return s.exchangeNotes(changes)
}

// gather returns the proposals for a round after head, and whether reservations hold back others.
func (s *Store) gather() (head *commit, posted []kv.Entry, own []*proposal, held bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.pending {
		if s.heldBack(p) {
			held = true
		} else {
			p.sent = true
			own = append(own, new(p.proposal))
		}
	}
	return s.head, s.posted, own, held
}

// undecided returns notes for those of own that are pending and not posted.
func (s *Store) undecided(own []*proposal) (notes []kv.Entry) {
	s.mu.RLock()
	own = slices.DeleteFunc(own, func(p *proposal) bool {
		return !slices.ContainsFunc(s.pending, func(waiting *submission) bool { return bytes.Equal(waiting.ID, p.ID) }) ||
			slices.ContainsFunc(s.posted, func(note kv.Entry) bool { return bytes.Equal(note.Key[1:], p.ID) })
	})
	s.mu.RUnlock()
	for _, p := range own {
		notes = append(notes, kv.Entry{Key: noteKey(proposalNote, p.ID), Value: encode(p)})
	}
	return notes
}

// plan numbers the proposals that hold, the posted ones first.
func (s *Store) plan(head *commit, posted []kv.Entry, own []*proposal) (round *Round, commits []*commit, err error) {
	all, notes := make([]*proposal, len(posted)), map[*proposal][]byte{}
	for i, note := range posted {
		if all[i], err = decode[proposal](note.Value); err != nil {
			return nil, nil, err
		}
		notes[all[i]] = note.Key
	}
	all = append(all, own...)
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
		} else if !errors.Is(err, kv.ErrConflict) {
			return nil, nil, err
		}
		if key := notes[p]; key != nil {
			round.Settled = append(round.Settled, key)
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

// append may report false for a round that is in the log, if an answer was lost.
func (s *Store) append(round *Round) (appended bool, err error) {
	var notes []kv.Entry
	err = s.call(func(ctx context.Context) (err error) {
		appended, notes, err = s.backend.Append(ctx, round)
		return err
	})
	if err != nil {
		return false, err
	}
	return appended, s.takeNotes(notes)
}
