package local

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/kv"
)

// watcher is a queue of durable commits and a goroutine that delivers them.
type watcher struct {
	wake    chan struct{}
	stopped atomic.Bool

	// Guarded by the store's lock.
	queue   watchQueue
	dropped bool
}

type watchQueue struct {
	commits []commitNote
	changes []kv.Change
	// views are pinned, each for the commits from its first until the next's.
	views []watchedView
	// largestBytes is left out of the lag, so one huge commit loses no watcher.
	bytes, largestBytes int
}

type watchedView struct {
	*view
	first uint64
}

// Watch implements kv.Store. stop does not wait for a delivery in progress, so
// deliver may call it. Close ends a watcher once its queue is delivered.
func (s *Store) Watch(deliver func([]*kv.Commit), lost func(error)) (stop func()) {
	w := &watcher{wake: make(chan struct{}, 1)}
	s.mu.Lock()
	s.watchers = append(s.watchers, w)
	s.mu.Unlock()
	go s.runWatcher(w, deliver, lost)
	return func() {
		w.stopped.Store(true)
		nudge(w.wake)
	}
}

func (s *Store) notifyWatchers(b *backlog) {
	// Flushes take the lock to change the view, so its base is still older than b.
	v := s.view.Load()
	for _, w := range s.watchers {
		if w.dropped {
			continue
		}
		q := &w.queue
		q.bytes, q.largestBytes = q.bytes+b.bytes, max(q.largestBytes, b.bytes)
		if w.dropped = q.bytes-q.largestBytes > s.watchLagBytes; w.dropped {
			q.reset()
		} else {
			if len(q.views) == 0 || q.views[len(q.views)-1].view != v {
				v.hold(1, 0)
				q.views = append(q.views, watchedView{v, b.commits[0].seq})
			}
			if spilled := b.commits[0].spilled; spilled != nil {
				spilled.holders.Add(1)
			}
			q.commits, q.changes = append(q.commits, b.commits...), append(q.changes, b.changes...)
		}
		nudge(w.wake)
	}
}

func (s *Store) runWatcher(w *watcher, deliver func([]*kv.Commit), lost func(error)) {
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.queue.reset()
		s.watchers = slices.DeleteFunc(s.watchers, func(other *watcher) bool { return other == w })
	}()
	var taken watchQueue
	for closing := false; !closing; {
		select {
		case <-w.wake:
		case <-s.closing:
			closing = true
		}
		if w.stopped.Load() {
			return
		}
		s.mu.Lock()
		taken, w.queue = w.queue, taken
		dropped := w.dropped
		s.mu.Unlock()
		if dropped {
			lost(fmt.Errorf("the watcher fell more than %d bytes behind the commits", s.watchLagBytes))
			return
		}
		err := taken.deliverTo(deliver, &w.stopped)
		if taken.reset(); err != nil {
			if !w.stopped.Load() {
				lost(fmt.Errorf("read the changes of a large commit: %w", err))
			}
			return
		}
	}
}

// deliverTo passes on the queued commits, whose changes the receiver may keep.
func (q *watchQueue) deliverTo(deliver func([]*kv.Commit), stopped *atomic.Bool) error {
	var delivered atomic.Bool
	defer delivered.Store(true)
	commits, pointers := make([]kv.Commit, len(q.commits)), make([]*kv.Commit, 0, len(q.commits))
	changes, views := slices.Clone(q.changes), q.views
	for i, note := range q.commits {
		if len(views) > 1 && views[1].first == note.seq {
			views = views[1:]
		}
		v, seq := views[0].view, note.seq
		commits[i] = kv.Commit{
			Seq:     seq,
			Time:    time.Unix(0, note.unixNano),
			Changes: changes[:note.changes:note.changes],
			Read: func() (kv.Txn, error) {
				if v.hold(1, 0); delivered.Load() {
					v.hold(-1, 0) // The base may be gone.
					return nil, kv.ErrFinished
				}
				return &txn{view: v, seq: seq}, nil
			},
		}
		changes = changes[note.changes:]
		if note.keyOrder {
			deliverPart := func(changes []kv.Change) error {
				if stopped.Load() {
					return context.Canceled
				}
				part := commits[i]
				part.Changes, part.More = changes, true
				deliver(append(pointers, &part))
				pointers = nil
				return nil
			}
			if err := note.eachPart(commits[i].Changes, deliverPart); err != nil {
				return err
			}
			commits[i].Changes = nil
		}
		pointers = append(pointers, &commits[i])
	}
	if len(pointers) > 0 && !stopped.Load() {
		deliver(pointers)
	}
	return nil
}

func (n commitNote) eachPart(inMemory []kv.Change, visit func([]kv.Change) error) error {
	if n.spilled == nil {
		return visit(inMemory)
	}
	return n.spilled.each(visit)
}

func (q *watchQueue) reset() {
	for _, note := range q.commits {
		if note.spilled != nil {
			note.spilled.release()
		}
	}
	for _, v := range q.views {
		v.hold(-1, 0)
	}
	*q = watchQueue{commits: emptied(q.commits), changes: emptied(q.changes), views: emptied(q.views)}
}
