// Package storedir guards a store's directory: one process at a time, one kind
// of store, and no format newer than this release can read.
package storedir

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/varodb/varo/kv"
)

// FormatVersion is the on-disk format that this release writes.
const FormatVersion = 1

// Kind names a backend by its URL scheme.
type Kind string

// The backends that keep a directory.
const (
	Memory  Kind = "mem"
	RocksDB Kind = "rocksdb"
)

// ErrLocked reports that a directory's store is already open.
var ErrLocked = errors.New("the store is in use by another process")

// RestoringName is the file that marks a store as not wholly restored.
const RestoringName = "RESTORING"

const (
	markerName   = "VARO"
	markerFormat = "varo store\nformat %d\nbackend %s\n"
	lockName     = "VARO.lock"
	tempSuffix   = ".tmp"
)

// KindOf tells which kind of store dir holds, or "" if it holds none yet. A
// directory with other files in it is an error.
func KindOf(dir string) (Kind, error) {
	marker, err := os.ReadFile(filepath.Join(dir, markerName))
	if errors.Is(err, fs.ErrNotExist) {
		return "", requireUnused(dir)
	}
	if err != nil {
		return "", err
	}
	var version int
	var kind Kind
	_, err = fmt.Sscanf(string(marker), markerFormat, &version, &kind)
	if version > FormatVersion {
		return "", fmt.Errorf("%s has format version %d, and this release reads up to version %d: upgrade Varo", dir, version, FormatVersion)
	}
	if err != nil {
		return "", fmt.Errorf("%w: read %s in %s: %w", kv.ErrCorrupt, markerName, dir, err)
	}
	return kind, nil
}

func requireUnused(dir string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !isScaffold(entry.Name()) {
			return fmt.Errorf("%s is not a Varo store and is not empty: it holds %s", dir, entry.Name())
		}
	}
	return err
}

// isScaffold tells the files that an unused directory may hold.
func isScaffold(name string) bool {
	switch name {
	case lockName, markerName + tempSuffix, tiersName + tempSuffix, RestoringName + tempSuffix, "lost+found":
		return true
	}
	return false
}

// Claim locks dir for a store of the given kind, and creates it if needed.
// Closing the result releases the lock.
func Claim(dir string, kind Kind) (io.Closer, error) {
	// Checked before the lock too, so that a refused directory stays untouched.
	if _, err := KindOf(dir); err != nil {
		return nil, err
	}
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	if err := mark(dir, kind); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// Lock creates dir if needed, and keeps other processes out of it until the
// result is closed.
func Lock(dir string) (io.Closer, error) {
	if err := Create(dir); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, lockName))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	return lock, nil
}

func mark(dir string, kind Kind) error {
	found, err := KindOf(dir)
	if err != nil || found == kind {
		return err
	}
	if found != "" {
		return fmt.Errorf("%s holds a %s store: open it as %s://%s", dir, found, found, dir)
	}
	return WriteFile(filepath.Join(dir, markerName), func(w io.Writer) error {
		_, err := fmt.Fprintf(w, markerFormat, FormatVersion, kind)
		return err
	})
}

// Create makes dir and its missing parents durably, for the owner alone.
func Create(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(filepath.Clean(dir))
	if err := Create(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	return Sync(parent)
}

// WriteFile replaces path with what write produces, wholly or not at all.
func WriteFile(path string, write func(io.Writer) error) error {
	temp := path + tempSuffix
	file, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(write(file), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Sync makes a file's contents, or a directory's names, durable.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
