package shared

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
	"uuid"

	"github.com/varodb/varo/kv"
)

const (
	defaultCacheBytes    = 64 << 20
	defaultWriteSetBytes = 256 << 20
	// patience is how long a caller waits for a backend that is unavailable.
	patience = 20 * time.Second
	// callTimeout ends a call whose connection has gone silent.
	callTimeout = 2 * time.Minute
)

// Options bounds a store's memory. A zero picks a default.
type Options struct {
	// CacheBytes covers cached values, recent commits and the queues of watchers.
	CacheBytes int64
	// WriteSetBytes covers the writes of all open transactions.
	WriteSetBytes int64
}

// Store is one node's kv.Store and kv.Cluster.
type Store struct {
	backend Backend
	options Options
	id      uuid.UUID
	ctx     context.Context // Ends at Close.
	stop    context.CancelFunc
	workers sync.WaitGroup
	closing sync.Once
	wake    chan struct{} // Tells the committer that there may be work.

	unwritten atomic.Int64 // The bytes of open transactions' writes.
	turns     turns

	// syncMu guards syncsDone and syncErr, and is taken before mu.
	syncMu     sync.Mutex
	syncsBegun atomic.Uint64
	syncsDone  uint64
	syncErr    error

	mu   sync.RWMutex // Guards the fields below.
	head *commit      // The last that this node knows of.
	// era counts the times that this node lost its place in the log.
	era          uint64
	recent       []*commit // The commits up to head.
	recentBytes  int64
	cache        cache
	pins         map[uint64]int // The snapshots in use.
	pending      []*submission
	posted       map[string]*proposal // The proposals among the notes, by id.
	pace         pace
	reservations map[string]*sighting[reservation]
	members      map[string]*sighting[member]
	watchers     map[*watcher]struct{}
	health       error
}

// Open joins the nodes that share backend. The store closes it, also if it fails to open.
func Open(backend Backend, options Options) (*Store, error) {
	options.CacheBytes = cmp.Or(options.CacheBytes, defaultCacheBytes)
	options.WriteSetBytes = cmp.Or(options.WriteSetBytes, defaultWriteSetBytes)
	s := &Store{
		backend: backend, options: options, id: uuid.NewV7(), wake: make(chan struct{}, 1), head: &commit{},
		cache: cache{maxBytes: options.CacheBytes / 2}, pins: map[uint64]int{}, watchers: map[*watcher]struct{}{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	// The first beat keeps every version, so nobody trims the commit that this node starts from.
	err := s.beat(0)
	if err == nil {
		err = s.rejoin()
	}
	if err != nil {
		s.stop()
		return nil, errors.Join(err, backend.Close())
	}
	s.workers.Go(s.commitRounds)
	s.workers.Go(s.keepBeating)
	s.workers.Go(s.keepTrimming)
	return s, nil
}

// Close leaves the other nodes, and ends the commits that are under way.
func (s *Store) Close() (err error) {
	s.closing.Do(func() {
		s.mu.Lock()
		s.stop()
		s.mu.Unlock()
		s.workers.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), beatInterval)
		defer cancel()
		_, _ = s.backend.Notes(ctx, []kv.Entry{{Key: noteKey(memberNote, s.id[:])}}) // Or else the others find it silent.
		err = s.backend.Close()
	})
	return err
}

// Health reports whether the backend answered this node's last call.
func (s *Store) Health() error {
	if s.ctx.Err() != nil {
		return kv.ErrClosed
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.health
}

// call runs a call of the backend, again for a while if that is unavailable.
func (s *Store) call(run func(context.Context) error) error {
	began := time.Now()
	for delay := time.Millisecond; ; delay = min(2*delay, 250*time.Millisecond) {
		ctx, cancel := context.WithTimeout(s.ctx, callTimeout)
		err := run(ctx)
		cancel()
		unavailable := errors.Is(err, kv.ErrUnavailable)
		if s.ctx.Err() != nil {
			return kv.ErrClosed
		}
		if (unavailable || err == nil) && unavailable == (s.Health() == nil) {
			s.mu.Lock()
			s.health = err
			s.mu.Unlock()
		}
		if !unavailable || time.Since(began) > patience {
			return err
		}
		s.sleep(delay)
	}
}

// sleep reports whether the store is still open afterwards.
func (s *Store) sleep(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-s.ctx.Done():
		return false
	}
}

// Snapshot opens a read-only transaction on the latest commit of any node.
func (s *Store) Snapshot() (kv.Txn, error) { return s.open(true) }

// Begin opens a transaction that the caller ends.
func (s *Store) Begin() (kv.Txn, error) { return s.open(false) }

func (s *Store) open(readOnly bool) (kv.Txn, error) {
	if err := s.sync(); err != nil {
		return nil, err
	}
	t := s.atHead()
	t.readOnly = readOnly
	return t, nil
}

func (s *Store) atHead() *txn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[s.head.Seq]++
	return &txn{store: s, seq: s.head.Seq, era: s.era}
}

func (s *Store) unpin(seq uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pins[seq]--; s.pins[seq] == 0 {
		delete(s.pins, seq)
	}
}

var errSnapshotGone = fmt.Errorf("%w: the snapshot is gone, as this node was out of touch with the shared store", kv.ErrConflict)
