package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/storedir"
)

// The defaults of Options.
const (
	DefaultInterval     = 500 * time.Millisecond
	DefaultBaseInterval = time.Hour
)

// patience is how long opening and closing wait for the archive.
const patience = 10 * time.Second

// Options says how a store is backed up.
type Options struct {
	// Interval is how long commits gather for a segment, and BaseInterval the
	// time between bases.
	Interval, BaseInterval time.Duration
	// RestoreIfEmpty gives an empty store the archive's latest state.
	RestoreIfEmpty bool
	// TemporaryDirectory takes the backlog of a store that has no directory.
	TemporaryDirectory string
	Logger             *slog.Logger
}

// Store is a store whose commits go to an archive.
type Store struct {
	*local.Store
	archive *Archive
	opts    Options
	kind    storedir.Kind
	layout  storedir.Layout
	scratch string      // A directory to remove on closing, or "".
	opened  local.Point // The last commit on opening.
	workers pool

	// These belong to the goroutine that ships.
	tail        *commitlog.Tail // Nil until the archive's end is found.
	segment     buffer
	lastSegment string
	lost        uint64 // A commit that could not be read back, or 0.
	tended      time.Time

	mu    sync.Mutex // Guards state and its file.
	state state

	archived   atomic.Uint64 // The archive has the commits up to this one,
	through    atomic.Int64  // and all that were made up to this time.
	lastBase   atomic.Int64  // When the newest base was taken, in Unix seconds.
	failures   atomic.Int64
	failing    atomic.Bool
	superseded atomic.Bool

	stop       context.CancelFunc
	background sync.WaitGroup
	closeOnce  func() error
}

// Open opens the store at storeURL and keeps archiving it until Close. The
// archive must answer only if the store has not written to it before.
func Open(ctx context.Context, archive *Archive, storeURL string, storeOpts open.Options, opts Options) (_ *Store, err error) {
	opts.Interval, opts.BaseInterval = cmp.Or(opts.Interval, DefaultInterval), cmp.Or(opts.BaseInterval, DefaultBaseInterval)
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	s := &Store{archive: archive, opts: opts, workers: newPool(uploadWorkers)}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.release())
		}
	}()
	if s.kind, s.layout, err = open.Describe(storeURL); err != nil {
		return nil, err
	}
	if s.layout.Dir == "" {
		// The backlog needs a log, and a base needs a checkpoint.
		if s.scratch, err = os.MkdirTemp(opts.TemporaryDirectory, "varo-backlog-"); err != nil {
			return nil, err
		}
		s.layout.Dir, storeURL = s.scratch, "mem://"+s.scratch+"?sync=never"
	}
	if opts.RestoreIfEmpty {
		if err := s.restoreIfEmpty(ctx, storeURL, storeOpts); err != nil {
			return nil, err
		}
	} else if err := s.refuseEmpty(ctx); err != nil {
		return nil, err
	}
	storeOpts.Retain = true
	if s.Store, err = open.Local(storeURL, storeOpts); err != nil {
		return nil, err
	}
	if err := s.attach(ctx); err != nil {
		return nil, fmt.Errorf("back up to %s: %w", archive.url, err)
	}
	running, stop := context.WithCancel(context.Background())
	s.stop, s.closeOnce = stop, sync.OnceValue(s.close)
	s.background.Go(func() { s.keepShipping(running) })
	s.background.Go(func() { s.keepTakingBases(running) })
	return s, nil
}

func (s *Store) restoreIfEmpty(ctx context.Context, storeURL string, storeOpts open.Options) error {
	if err := requireEmpty(s.layout); errors.Is(err, ErrNotEmpty) {
		return nil
	}
	if err := s.archive.objects.Prepare(); err != nil {
		return err
	}
	s.opts.Logger.Info("the store is empty, so it is restored from the archive", "archive", s.archive.url)
	reached, err := s.archive.Restore(ctx, storeURL, RestoreOptions{Store: storeOpts})
	if errors.Is(err, ErrNoBackup) {
		s.opts.Logger.Info("the archive is empty too, so the store is new")
		return nil
	}
	if err == nil {
		s.opts.Logger.Info("restored the store", "timeline", reached.Timeline, "commit", reached.Seq, "committed", reached.Time)
	}
	return err
}

// refuseEmpty turns a new store away from a used archive before the store is
// created, so that its directory can still be restored into.
func (s *Store) refuseEmpty(ctx context.Context) error {
	if requireEmpty(s.layout) != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	err := s.archive.objects.Prepare()
	if err == nil {
		_, err = s.archive.catalog(ctx)
	}
	if errors.Is(err, ErrNoBackup) {
		return nil
	}
	return fmt.Errorf("back up to %s: %w", s.archive.url, cmp.Or(err, errForeign))
}

func (s *Store) attach(ctx context.Context) (err error) {
	if s.opened, err = s.Head(); err != nil {
		return err
	}
	if s.state, err = loadState(s.layout); err != nil {
		return err
	}
	s.through.Store(time.Now().UnixNano())
	known := s.state.URL == s.archive.url && s.state.Restored == nil
	if !known {
		if err := s.archive.objects.Prepare(); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := s.connect(ctx); !known || errors.Is(err, ErrConflict) || errors.Is(err, ErrKey) {
		return err
	}
	return nil // If the archive is down, shipping reports it and tries again.
}

// Close archives the last commits, if the archive answers, and closes the store.
func (s *Store) Close() error { return s.closeOnce() }

func (s *Store) close() error {
	s.stop()
	s.background.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := s.ship(ctx)
	if err != nil && s.scratch == "" {
		s.opts.Logger.Warn("the last commits are not archived, and wait on disk for the next start", "error", err)
		err = nil
	} else if err != nil {
		err = fmt.Errorf("the commits after %d are not archived, and are lost: %w", s.archived.Load(), err)
	}
	return errors.Join(err, s.release())
}

func (s *Store) release() (err error) {
	s.disconnect()
	if s.Store != nil {
		err = s.Store.Close()
	}
	if s.scratch != "" {
		err = errors.Join(err, os.RemoveAll(s.scratch))
	}
	return err
}

func (s *Store) currentState() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *Store) updateState(change func(*state)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := s.state
	if change(&next); next == s.state {
		return nil
	}
	if err := next.save(s.layout); err != nil {
		return err
	}
	s.state = next
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
