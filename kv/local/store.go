// Package local makes a kv.Store of a Backend: serializable transactions, group
// commit, retries, a cache and the stream of durable commits.
//
// A commit goes to the commit log and to a memtable. Memtables move to the
// backend in large sorted batches, in the background, so the backend is never on
// the commit path. A read looks at the transaction's own writes, the memtables,
// the cache and the backend, in that order, and takes no lock before the last.
//
// A transaction that outgrows its share of memory spills to disk, and commits as
// table files that the backend ingests.
package local

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/spill"
)

// DefaultCacheBytes is the budget of a store whose Options give none.
const DefaultCacheBytes = 256 << 20

// The values of Options.SyncInterval that are not intervals.
const (
	SyncEveryCommit time.Duration = 0
	SyncNever       time.Duration = -1
)

const (
	// upkeepInterval bounds how long scans pay for merging a memtable.
	upkeepInterval     = 200 * time.Millisecond
	maxGenerationBytes = 4 << 20
	minWatchLagBytes   = 1 << 20
	// The least budget for write sets, where they can spill and where they cannot.
	minWriteSetBytes     = 1 << 20
	minHeldWriteSetBytes = 64 << 20
)

var afterAllKeys = bytes.Repeat([]byte{0xFF}, kv.MaxKeyBytes+1)

// Options tunes a store.
type Options struct {
	// Dir is the store's directory. Without one, there is no log.
	Dir string
	// LogDir, if set, takes the log and the files of large commits in Dir's place.
	LogDir string
	// Retain keeps every commit on disk until Store.Retain lets it go.
	Retain bool
	// Replay, if set, adds commits to the backend before the log is read.
	Replay func(Replayer) error
	// CacheBytes bounds the cache and the memtables, and with an Ingester the
	// write sets too.
	CacheBytes int64
	// WriteSetBytes bounds all open write sets together. If 0, it is a quarter
	// of CacheBytes with an Ingester, and otherwise as much again as CacheBytes.
	WriteSetBytes int64
	// DataBytes bounds the data of a Resident backend, unless it is 0.
	DataBytes int64
	// SyncInterval says when the log is synced. A commit reaches the operating
	// system before its reply in any case.
	SyncInterval time.Duration
	// BeforeSync is commitlog.Options.BeforeSync.
	BeforeSync func() error
}

// Store is a kv.Store in this process.
//
// Its locks come in this order: flushMu, logMu, mu.
type Store struct {
	opts            Options
	opened          time.Time
	backend         Backend
	ingester        Ingester       // Nil if the backend is not one.
	resident        Resident       // Nil unless the backend is one.
	log             *commitlog.Log // Nil without a directory.
	generationBytes int
	watchLagBytes   int
	restoration     uint64

	// These change under mu and are read without it. Update's attempts see the
	// commits up to applied, and everyone else those up to durable.
	view    atomic.Pointer[view]
	applied atomic.Uint64
	durable atomic.Uint64
	closed  atomic.Bool

	cache       cache
	spillCache  spill.Cache
	writeBudget writeBudget

	// mu is the commit lock. It guards writes to the newest generation, and:
	mu                sync.Mutex
	lastUnixNano      int64
	pending           backlog
	gathering         *group // Waits for pending.
	writing           *group // Waits for inFlight.
	reserved          *reservation
	gate              chan struct{} // Set while a commit is being ingested.
	refusedTables     []*tableSet
	watchers          []*watcher
	flushed           chan struct{} // Closed and replaced after each flush.
	logFailure        error
	flushFailure      error
	ingestFailure     error
	checkpointFailure error

	// logMu admits one group to the log, and guards:
	logMu    sync.Mutex
	inFlight backlog
	crowded  bool // The last group had several commits.

	// flushMu admits one writer to the backend, and guards:
	flushMu            sync.Mutex
	retiredBases       []*base
	retiredGenerations []*generation

	// checkpointMu admits one checkpoint, and guards:
	checkpointMu sync.Mutex
	checkpointed uint64

	// backendMu is held to read the backend, and exclusively to close it.
	backendMu     sync.RWMutex
	backendClosed bool

	keyQueue         [keyQueues]chan struct{}
	reservationQueue chan struct{}
	// Each admits one spilled write set to its kind of commit.
	reloadQueue, ingestQueue, reservedQueue chan struct{}

	flushWanted chan struct{}
	closing     chan struct{}
	background  sync.WaitGroup
}

// Open replays the log into backend and returns the running store. The store
// owns the backend, and closes it even if Open fails.
func Open(backend Backend, opts Options) (*Store, error) {
	budget := int(cmp.Or(opts.CacheBytes, DefaultCacheBytes))
	s := &Store{
		opts:             opts,
		opened:           time.Now(),
		backend:          backend,
		generationBytes:  min(budget/16, maxGenerationBytes),
		watchLagBytes:    max(budget/4, minWatchLagBytes),
		flushed:          make(chan struct{}),
		reservationQueue: make(chan struct{}, 1),
		reloadQueue:      make(chan struct{}, 1),
		reservedQueue:    make(chan struct{}, 1),
		ingestQueue:      make(chan struct{}, 1),
		flushWanted:      make(chan struct{}, 1),
		closing:          make(chan struct{}),
	}
	for i := range s.keyQueue {
		s.keyQueue[i] = make(chan struct{}, 1)
	}
	s.ingester, _ = backend.(Ingester)
	s.resident, _ = backend.(Resident)
	s.divide(budget)
	if err := s.recover(); err != nil {
		return nil, errors.Join(err, s.closeBackend())
	}

	s.background.Go(s.runFlusher)
	if s.log != nil {
		s.every(upkeepInterval, s.tendLog)
		// Without a spare segment the log only syncs more slowly, and a disk too
		// full for one soon fails a commit.
		s.every(upkeepInterval/2, func() { _ = s.log.Prepare() })
		if opts.SyncInterval > 0 {
			s.every(opts.SyncInterval, s.syncLog)
		}
	}
	return s, nil
}

// divide gives the cache what the memtables and write sets leave of budget.
func (s *Store) divide(budget int) {
	cacheBytes, writeSetBytes := budget-maxGenerations*s.generationBytes, max(budget, minHeldWriteSetBytes)
	if s.ingester != nil {
		s.spillCache.BudgetBytes, writeSetBytes = min(budget/16, maxHeldBytes), min(max(budget/4, minWriteSetBytes), 8*maxHeldBytes)
		cacheBytes -= s.spillCache.BudgetBytes + min(budget/4, writeSetBytes)
	}
	s.writeBudget.limitBytes = cmp.Or(int(s.opts.WriteSetBytes), writeSetBytes)
	s.writeBudget.stepBytes = min(s.writeBudget.limitBytes/16, maxChargeStep)
	s.cache.init(cacheBytes)
}

func (s *Store) recover() error {
	saved := &base{Snapshot: s.backend.Snapshot()}
	s.view.Store(&view{store: s, generations: []*generation{{}}, base: saved, era: new(era)})
	head, err := saved.Get(headKey)
	if err != nil {
		return err
	}
	if head != nil {
		if len(head) != headBytes {
			return fmt.Errorf("%w: the last commit's number is unreadable", kv.ErrCorrupt)
		}
		saved.seq, s.lastUnixNano = binary.BigEndian.Uint64(head), int64(binary.BigEndian.Uint64(head[8:]))
	}
	s.checkpointed = saved.seq
	s.applied.Store(saved.seq)
	s.durable.Store(saved.seq)
	s.cache.latest.Store(saved.seq)
	if s.opts.Dir == "" {
		return nil
	}
	if err := errors.Join(s.loadRestoration(), s.prepareKeptDir()); err != nil {
		return err
	}
	if s.opts.Replay != nil {
		if err := s.replayOutside(); err != nil {
			return err
		}
	}
	logOpts := commitlog.Options{
		Dir:        filepath.Join(s.logHome(), "log"),
		Retain:     s.opts.Retain,
		Lazy:       s.opts.SyncInterval != SyncEveryCommit,
		BeforeSync: s.opts.BeforeSync,
	}
	s.log, err = commitlog.Open(logOpts, s.checkpointed, s.replay)
	if err != nil || s.ingester == nil {
		return err
	}
	if err := s.resetBulkDir(); err != nil {
		return errors.Join(err, s.log.Close())
	}
	return nil
}

func (s *Store) replay(frame commitlog.Frame) error {
	if len(frame.Ops) > 0 && frame.Ops[0].Kind == commitlog.Ingest {
		return s.replayIngested(frame)
	}
	s.apply(frame)
	s.durable.Store(frame.Seq)
	return s.flushFrozen()
}

// runFlusher leaves its errors in flushFailure, and tries again each tick.
func (s *Store) runFlusher() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-s.flushWanted:
			_ = s.flushFrozen()
			ticker.Reset(upkeepInterval)
		case <-ticker.C:
			_ = s.flushAll()
		case <-s.closing:
			return
		}
	}
}

func (s *Store) every(interval time.Duration, task func()) {
	s.background.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				task()
			case <-s.closing:
				return
			}
		}
	})
}

// Snapshot implements kv.Store.
func (s *Store) Snapshot() (kv.Txn, error) {
	if s.closed.Load() {
		return nil, kv.ErrClosed
	}
	v, seq := s.pin(&s.durable, 0)
	return &txn{view: v, seq: seq}, nil
}

// Begin implements kv.Store. The caller may show what it reads to anyone, so it
// sees durable commits only.
func (s *Store) Begin() (kv.Txn, error) {
	t, err := s.begin(&s.durable)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (s *Store) begin(upTo *atomic.Uint64) (*txn, error) {
	if s.closed.Load() {
		return nil, kv.ErrClosed
	}
	v, seq := s.pin(upTo, 1)
	return &txn{view: v, seq: seq, writes: writeSets.Get().(*writeSet)}, nil
}

// Health implements kv.Store.
func (s *Store) Health() error {
	if s.closed.Load() {
		return kv.ErrClosed
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(s.logFailure, s.flushFailure, s.ingestFailure, s.checkpointFailure)
}

// Flush moves every commit made so far into the backend, which the store
// otherwise does by itself a few times a second.
func (s *Store) Flush() error {
	if err := s.enterBackend(); err != nil {
		return err
	}
	defer s.leaveBackend()
	return s.flushAll()
}

// Checkpoint makes the backend durable up to the latest commit, so that opening
// replays no earlier one. The store otherwise does so as its log grows.
func (s *Store) Checkpoint() error {
	if err := s.enterBackend(); err != nil {
		return err
	}
	defer s.leaveBackend()
	if err := s.flushAll(); err != nil || s.log == nil {
		return err
	}
	return s.checkpoint()
}

// Close makes all commits durable and frees the store. Open transactions then
// fail with kv.ErrClosed wherever they need more than memory.
func (s *Store) Close() error {
	s.mu.Lock()
	alreadyClosed := s.closed.Swap(true)
	last := position{s.view.Load().era, s.applied.Load()}
	s.mu.Unlock()
	if alreadyClosed {
		return nil
	}
	err := s.awaitDurable(last)
	close(s.closing)
	for _, queue := range []chan struct{}{s.ingestQueue, s.reservedQueue} {
		queue <- struct{}{} // An ingestion uses the backend until it leaves.
		defer func() { <-queue }()
	}
	s.background.Wait()
	if s.log != nil {
		err = errors.Join(err, s.log.Close(), s.flushAll())
	}
	return errors.Join(err, s.closeBackend())
}

func (s *Store) closeBackend() error {
	s.backendMu.Lock()
	defer s.backendMu.Unlock()
	s.backendClosed = true
	for _, b := range append(s.retiredBases, s.view.Load().base) {
		b.Release()
	}
	return s.backend.Close()
}
