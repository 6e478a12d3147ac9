package shared

import (
	"errors"
	"sync"
	"time"

	"github.com/varodb/varo/kv"
)

// pollInterval is how soon an idle watcher hears of another node's commit.
const pollInterval = 10 * time.Millisecond

var errTooSlow = errors.New("the watcher fell too far behind")

// watcher is a queue of commits. Store.mu guards it.
type watcher struct {
	store          *Store
	wake           chan struct{}
	queue          []*commit
	bytes, largest int64
	delivered      uint64
	lost           error
}

func (w *watcher) add(c *commit) {
	if w.lost != nil {
		return
	}
	size := c.size()
	w.queue, w.bytes, w.largest = append(w.queue, c), w.bytes+size, max(w.largest, size)
	if w.bytes-w.largest > w.store.queueBytes() {
		w.lose(errTooSlow)
	}
	signal(w.wake)
}

func (w *watcher) lose(cause error) {
	w.queue, w.lost = nil, cause
	signal(w.wake)
}

// Watch delivers the commits of all nodes. It rides out an outage of the backend.
func (s *Store) Watch(deliver func([]*kv.Commit), lost func(error)) (stop func()) {
	w := &watcher{store: s, wake: make(chan struct{}, 1)}
	s.mu.Lock()
	w.delivered, s.watchers[w] = s.head.Seq, struct{}{}
	s.mu.Unlock()
	stopped, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		err := w.run(deliver, stopped)
		s.mu.Lock()
		delete(s.watchers, w)
		s.mu.Unlock()
		if err != nil {
			lost(err)
		}
	}()
	return sync.OnceFunc(func() {
		close(stopped)
		<-ended
	})
}

func (w *watcher) run(deliver func([]*kv.Commit), stopped <-chan struct{}) error {
	s := w.store
	for poll := time.Tick(pollInterval); ; {
		select {
		case <-stopped:
			return nil
		case <-s.ctx.Done():
			return nil
		case <-poll:
			if err := s.sync(); errors.Is(err, kv.ErrCorrupt) {
				return err
			}
		case <-w.wake:
		}
		s.mu.Lock()
		queue, era, lost := w.queue, s.era, w.lost
		w.queue, w.bytes, w.largest = nil, 0, 0
		s.mu.Unlock()
		if lost != nil {
			return lost
		}
		if len(queue) == 0 {
			continue
		}
		commits := make([]*kv.Commit, len(queue))
		for i, c := range queue {
			commits[i] = &kv.Commit{Seq: c.Seq, Time: time.Unix(0, c.UnixNano), Changes: c.changes(), Read: func() (kv.Txn, error) {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.pins[c.Seq]++
				return &txn{store: s, seq: c.Seq, era: era, readOnly: true}, nil
			}}
		}
		deliver(commits)
		s.mu.Lock()
		w.delivered = queue[len(queue)-1].Seq
		s.mu.Unlock()
	}
}
