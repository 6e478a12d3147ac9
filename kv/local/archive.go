package local

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/storedir"
)

// This file is what a backup needs of a store. None of it is on the commit
// path: the archive is fed from the log's files.

// Point names a commit.
type Point struct {
	Seq      uint64
	UnixNano int64
}

// File is one of a backend's files.
type File struct {
	// Name is what storedir.Layout.Path takes.
	Name string
	Size int64
	// Fixed promises that the store never has other contents under this name.
	Fixed bool
	// Open may be called once. Only the first Size bytes count.
	Open func() (io.ReadCloser, error)
}

// Copier is a Backend that can be copied while it runs.
type Copier interface {
	// PinFiles returns files that hold the last checkpoint or a later state, and
	// keeps them readable until release.
	PinFiles() (files []File, release func(), err error)
}

// Image is a backend's files as of some commit from From to To.
type Image struct {
	Files   []File
	From    uint64
	To      Point
	Release func()
}

// Replayer takes commits from outside the log, while a store opens.
type Replayer struct {
	// After is the last commit that the store has.
	After uint64
	// TableDir is where Apply expects the files that a frame ingests.
	TableDir string
	// Apply takes the next commit.
	Apply func(commitlog.Frame) error
	// Label sets what Restoration returns from the next opening on.
	Label func(restoration uint64) error
}

// restorationKey is written outside any commit, and reaches an archive in bases.
var restorationKey = []byte("\x00restoration")

// Restoration implements kv.Restorable.
func (s *Store) Restoration() uint64 { return s.restoration }

func (s *Store) label(restoration uint64) error {
	return s.backend.Apply(Batch{Entries: []kv.Entry{{Key: restorationKey, Value: binary.AppendUvarint(nil, restoration)}}})
}

func (s *Store) loadRestoration() error {
	value, err := s.view.Load().base.Get(restorationKey)
	s.restoration, _ = binary.Uvarint(value)
	return err
}

// Log returns the store's log, or nil if it has no directory.
func (s *Store) Log() *commitlog.Log { return s.log }

// Head moves all commits into the backend, and returns the last.
func (s *Store) Head() (Point, error) {
	if err := s.Flush(); err != nil {
		return Point{}, err
	}
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	values, err := s.view.Load().readBase([][]byte{headKey})
	if err != nil || values[0] == nil {
		return Point{}, err
	}
	return Point{binary.BigEndian.Uint64(values[0]), int64(binary.BigEndian.Uint64(values[0][8:]))}, nil
}

// Image checkpoints a store that has a directory, and pins its files while
// commits go on. The caller releases the image before it closes the store.
func (s *Store) Image() (image Image, err error) {
	if err := s.Checkpoint(); err != nil {
		return image, err
	}
	s.checkpointMu.Lock()
	image.From = s.checkpointed
	s.checkpointMu.Unlock()
	if image.Files, image.Release, err = s.backend.(Copier).PinFiles(); err != nil {
		return image, err
	}
	if image.To, err = s.Head(); err != nil {
		image.Release()
	}
	return image, err
}

func (s *Store) logHome() string { return cmp.Or(s.opts.LogDir, s.opts.Dir) }

// keptDir has a second link to each ingested file of a retained commit, as the
// backend may compact its own away at any time.
func (s *Store) keptDir() string { return filepath.Join(s.logHome(), "kept") }

func keptPrefix(seq uint64) string { return fmt.Sprintf("%016x-", seq) }

// KeptTable is the path of a file that a retained commit ingested.
func (s *Store) KeptTable(seq uint64, name string) string {
	return filepath.Join(s.keptDir(), keptPrefix(seq)+filepath.Base(name))
}

// Retain lets a store that was opened with Options.Retain drop the log and the
// ingested files of the commits before seq.
func (s *Store) Retain(seq uint64) error {
	s.log.Retain(seq)
	kept, err := os.ReadDir(s.keptDir())
	for _, entry := range kept {
		if entry.Name() < keptPrefix(seq) {
			err = errors.Join(err, os.Remove(filepath.Join(s.keptDir(), entry.Name())))
		}
	}
	return err
}

func (s *Store) prepareKeptDir() error {
	if s.opts.Retain {
		return storedir.Create(s.keptDir())
	}
	return os.RemoveAll(s.keptDir())
}

func (s *Store) keepTables(seq uint64, names []string) error {
	if !s.opts.Retain {
		return nil
	}
	for _, name := range names {
		if err := os.Link(filepath.Join(s.bulkDir(), name), s.KeptTable(seq, name)); err != nil {
			return err
		}
	}
	return storedir.Sync(s.keptDir())
}

// reviveTables brings back the files of a commit that a backend, since lost,
// had already taken.
func (s *Store) reviveTables(frame commitlog.Frame) error {
	for _, op := range frame.Ops {
		name := filepath.Base(string(op.Key))
		err := os.Link(s.KeptTable(frame.Seq, name), filepath.Join(s.bulkDir(), name))
		if err != nil && !errors.Is(err, fs.ErrExist) && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// replayOutside runs Options.Replay, and checkpoints what it applied, which no
// log holds.
func (s *Store) replayOutside() error {
	if s.ingester != nil {
		if err := storedir.Create(s.bulkDir()); err != nil {
			return err
		}
	}
	if err := s.opts.Replay(Replayer{After: s.applied.Load(), TableDir: s.bulkDir(), Apply: s.replay, Label: s.label}); err != nil {
		return err
	}
	if err := s.flushAll(); err != nil {
		return err
	}
	all := s.backend.Snapshot()
	defer all.Release()
	s.checkpointed = s.applied.Load()
	return s.backend.Checkpoint(all)
}

// releaseLog drops what has stopped being retained since the last checkpoint.
func (s *Store) releaseLog() error {
	s.checkpointMu.Lock()
	defer s.checkpointMu.Unlock()
	return s.log.Release(s.checkpointed)
}
