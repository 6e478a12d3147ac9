package local

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
)

// era is the time between two log failures. A failure discards the unsynced
// commits and their sequence numbers are used again, so a number names a commit
// only together with its era.
type era struct{ end atomic.Pointer[eraEnd] }

type eraEnd struct {
	durable uint64
	cause   error
}

// position names a commit that may not be durable yet.
type position struct {
	era *era
	seq uint64
}

// lost returns why the commit was discarded, if it was.
func (p position) lost() error {
	if end := p.era.end.Load(); end != nil && p.seq > end.durable {
		return end.cause
	}
	return nil
}

// backlog is consecutive commits on their way to the log and the watchers.
type backlog struct {
	frames  []byte
	commits []commitNote
	changes []kv.Change
	bytes   int
}

type commitNote struct {
	seq      uint64
	unixNano int64
	changes  int
	keyOrder bool            // Of the changes.
	spilled  *spilledChanges // In place of changes, for an ingested commit.
}

func (b *backlog) add(frame commitlog.Frame, w *writeSet, bytes int) {
	b.commits = append(b.commits, commitNote{seq: frame.Seq, unixNano: frame.UnixNano, changes: len(w.changes), keyOrder: w.reloaded})
	b.changes = append(b.changes, w.changes...)
	b.bytes += bytes
	for _, change := range w.changes {
		b.bytes += len(change.Before)
	}
}

func (b *backlog) last() uint64 { return b.commits[len(b.commits)-1].seq }

func (b *backlog) reset() {
	// A large buffer is kept only while groups go on filling it.
	if cap(b.frames) > min(max(1<<20, 8*len(b.frames)), 8<<20) {
		b.frames = nil
	}
	*b = backlog{frames: b.frames[:0], commits: emptied(b.commits), changes: emptied(b.changes)}
}

// group is the waiters for one write to the log.
type group struct {
	done sync.WaitGroup
	last uint64 // Its last commit, once it is being written.
}

// awaitDurable returns once the commit is durable, or with why it never will be.
//
// The first waiter for the pending commits leads their group: it waits for the
// write in progress, then writes and syncs all that has gathered. There is no
// timer and no log goroutine, so a lone writer never changes goroutine.
func (s *Store) awaitDurable(p position) error {
	if s.durable.Load() >= p.seq {
		return p.lost()
	}
	s.mu.Lock()
	g, lead := s.gathering, false
	switch {
	case s.durable.Load() >= p.seq || p.lost() != nil:
		s.mu.Unlock()
		return p.lost()
	case s.writing != nil && p.seq <= s.writing.last:
		g = s.writing
	case g == nil:
		g, lead = new(group), true
		g.done.Add(1)
		s.gathering = g
	}
	s.mu.Unlock()
	if lead {
		s.writeGroup(g)
	}
	g.done.Wait()
	return p.lost()
}

func (s *Store) writeGroup(g *group) {
	defer g.done.Done()
	s.logMu.Lock()
	defer s.logMu.Unlock()
	if s.crowded {
		// A sync costs as much CPU as many commits. Writers that are ready to run
		// get to join; if there are none, this returns at once.
		runtime.Gosched()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.gathering = nil; len(s.pending.commits) == 0 {
		return // A failure has discarded them.
	}
	s.pending, s.inFlight = s.inFlight, s.pending
	s.writing, g.last, s.crowded = g, s.inFlight.last(), len(s.inFlight.commits) > 1

	s.mu.Unlock()
	err := s.log.Append(s.inFlight.frames, g.last)
	s.mu.Lock()

	if s.writing = nil; err != nil {
		s.fail(err)
	} else {
		s.publish(&s.inFlight)
	}
}

// publish shows durable commits to readers and watchers, and empties b.
func (s *Store) publish(b *backlog) {
	s.durable.Store(b.last())
	s.notifyWatchers(b)
	b.reset()
}

// fail discards every commit that is not durable, and refuses more until the
// log is restarted. The caller holds both locks.
func (s *Store) fail(cause error) {
	s.logFailure = fmt.Errorf("write the commit log: %w", cause)
	durable, next := s.durable.Load(), *s.view.Load()
	next.era.end.Store(&eraEnd{durable, s.logFailure})
	for _, g := range next.generations {
		if g.last > durable {
			g.dropAfter(durable)
			g.last = durable
		}
	}
	s.pending.reset()
	s.inFlight.reset()
	s.applied.Store(durable)
	next.era = new(era)
	s.view.Store(&next)
}
