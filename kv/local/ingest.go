package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/storedir"
)

// bulkDir holds spilled writes, and table files on their way to the backend.
func (s *Store) bulkDir() string { return filepath.Join(s.logHome(), "bulk") }

// commitIngested commits a wholly spilled write set as table files.
//
// The bulk of them is written while other commits go on. Then a gate holds the
// others back, while the earlier ones move into the backend, the log takes a
// frame that names the files, and the backend takes the files in one step.
//
// What must stay true:
//   - The frame is the commit. The files are durable before it, so replay can
//     ingest them, and once it is written nothing undoes it.
//   - The last file moves headKey, so replay skips a frame already ingested.
//   - The earlier commits are durable in the backend before headKey passes them.
//   - Readers move to the new base with one change of view.
func (s *Store) commitIngested(ctx context.Context, t *txn, held *reservation) (position, error) {
	stop := func() error {
		if s.closed.Load() {
			return kv.ErrClosed
		}
		return ctx.Err()
	}
	s.mu.Lock()
	err := cmp.Or(stop(), s.validate(t))
	s.mu.Unlock()
	if err != nil {
		return t.position(), err
	}
	c := &bulkCommit{tables: s.newTableSet(), writes: t.writes}
	defer func() {
		if !c.logged {
			c.tables.remove()
		}
	}()
	if c.written, err = c.tables.writeUnstamped(t.writes, stop); err != nil {
		return t.position(), fmt.Errorf("write a large commit: %w", err)
	}
	if err := s.closeGate(ctx, t, held, c.written); err != nil {
		return t.position(), err
	}
	defer s.openGate()
	if err := s.flushAll(); err != nil {
		return t.position(), err
	}
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	if err := s.logIngested(c, t.position()); err != nil {
		return t.position(), err
	}
	if err := s.ingestLogged(c.frame); err != nil {
		return t.position(), err
	}
	return s.publishIngested(c), nil
}

type bulkCommit struct {
	tables  *tableSet
	writes  *writeSet
	written sortedSpans
	frame   commitlog.Frame
	logged  bool // The log may name the files.
}

// closeGate validates t, and holds back all other commits until openGate.
func (s *Store) closeGate(ctx context.Context, t *txn, held *reservation, written sortedSpans) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	touches := func(reserved sortedSpans) bool { return slices.ContainsFunc(written, reserved.overlaps) }
	if err := s.admit(ctx, t, held, touches); err != nil {
		return err
	}
	s.gate = make(chan struct{})
	return nil
}

func (s *Store) openGate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.gate)
	s.gate = nil
}

// logIngested completes the files and writes their frame. All earlier commits
// are in the backend, or else a failure of the log has discarded them.
func (s *Store) logIngested(c *bulkCommit, read position) error {
	s.mu.Lock()
	base := s.view.Load().base
	c.frame = commitlog.Frame{Seq: s.applied.Load() + 1, UnixNano: max(time.Now().UnixNano(), s.lastUnixNano)}
	err := cmp.Or(s.logFailure, read.lost())
	s.mu.Unlock()
	if err != nil {
		return err
	}
	stamped, err := c.tables.writeStamped(c.writes.spilled, c.frame.Seq)
	if err == nil {
		err = errors.Join(c.tables.set(headKey, encodeHead(c.frame.Seq, c.frame.UnixNano)), c.tables.end(),
			s.keepTables(c.frame.Seq, c.tables.names), storedir.Sync(s.bulkDir()), s.backend.Checkpoint(base.Snapshot))
	}
	if err != nil {
		return fmt.Errorf("write a large commit: %w", err)
	}
	c.written = union(c.written, stamped, maxSpans)
	for _, name := range c.tables.names {
		c.frame.Ops = append(c.frame.Ops, commitlog.Op{Kind: commitlog.Ingest, Key: []byte(name)})
	}

	s.logMu.Lock()
	defer s.logMu.Unlock()
	c.logged = true
	if err := s.log.Append(c.frame.Append(nil), c.frame.Seq); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fail(err)
		// A crash may yet bring the frame back, until the log is restarted.
		s.refusedTables = append(s.refusedTables, c.tables)
		return s.logFailure
	}
	return nil
}

// ingestLogged tries until the backend takes the files, since the commit is
// already decided. Meanwhile other writers fail.
func (s *Store) ingestLogged(frame commitlog.Frame) error {
	for {
		err := s.ingest(frame)
		s.mu.Lock()
		s.ingestFailure = err
		close(s.gate) // Those who wait look again.
		s.gate = make(chan struct{})
		s.mu.Unlock()
		if err == nil {
			return nil
		}
		select {
		case <-time.After(upkeepInterval):
		case <-s.closing:
			return fmt.Errorf("%w: the commit is in the log, and applies when the store next opens: %w", kv.ErrClosed, err)
		}
	}
}

func (s *Store) ingest(frame commitlog.Frame) error {
	paths := make([]string, len(frame.Ops))
	for i, op := range frame.Ops {
		paths[i] = filepath.Join(s.bulkDir(), filepath.Base(string(op.Key)))
	}
	if err := s.ingester.Ingest(paths); err != nil {
		return fmt.Errorf("ingest commit %d: %w", frame.Seq, err)
	}
	return nil
}

func (s *Store) publishIngested(c *bulkCommit) position {
	before := s.view.Load()
	changes := newSpilledChanges(before, c.writes)
	defer changes.release()
	at := s.adoptIngested(c.frame, c.written, changes)
	// Behind the gate no one validates, and no more writers begin on before.
	s.retiredBases, s.retiredGenerations = append(s.retiredBases, before.base), append(s.retiredGenerations, before.generations[0])
	s.addMissed(c.written)
	return at
}

// adoptIngested moves readers to the backend's new state. The view it replaces
// has one generation, which is empty.
func (s *Store) adoptIngested(frame commitlog.Frame, written sortedSpans, changes *spilledChanges) position {
	ingested := &base{Snapshot: s.backend.Snapshot(), seq: frame.Seq}
	s.cache.advance(Batch{Cleared: written}, frame.Seq)
	s.mu.Lock()
	defer s.mu.Unlock()
	next := *s.view.Load()
	next.generations, next.base = []*generation{{id: next.generations[0].id + 1}}, ingested
	s.view.Store(&next)
	s.lastUnixNano = frame.UnixNano
	s.applied.Store(frame.Seq)
	s.publish(&backlog{commits: []commitNote{{seq: frame.Seq, unixNano: frame.UnixNano, keyOrder: true, spilled: changes}}, bytes: s.watchLagBytes / 16})
	return position{next.era, frame.Seq}
}

// replayIngested repeats an ingestion that a crash cut off.
func (s *Store) replayIngested(frame commitlog.Frame) error {
	if s.ingester == nil {
		return fmt.Errorf("%w: commit %d is table files, which this kind of store does not have", kv.ErrCorrupt, frame.Seq)
	}
	if err := s.flushAll(); err != nil {
		return err
	}
	before := s.view.Load().base
	if err := s.backend.Checkpoint(before.Snapshot); err != nil {
		return err
	}
	if err := s.reviveTables(frame); err != nil {
		return err
	}
	if err := s.ingest(frame); err != nil {
		return err
	}
	s.adoptIngested(frame, nil, nil)
	s.retiredBases = append(s.retiredBases, before)
	return nil
}

// resetBulkDir removes what a crash left of commits that the log does not name.
func (s *Store) resetBulkDir() error {
	if err := os.RemoveAll(s.bulkDir()); err != nil {
		return err
	}
	return storedir.Create(s.bulkDir())
}
