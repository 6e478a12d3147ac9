package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/storedir"
)

// site is the directories that a restore fills.
type site struct {
	url    string
	kind   storedir.Kind
	layout storedir.Layout
	// survivors is the ID of volumes that have outlived the local disk, or "".
	survivors string
	// state is what a surviving log knows of the archive.
	state state
}

// unfinished marks a store as being restored, so that nothing opens it and the
// next restore may erase it.
type unfinished struct {
	// Created is the ID of volumes that hold only what the restore put there.
	Created string
}

func markPath(layout storedir.Layout) string {
	return filepath.Join(layout.Dir, storedir.RestoringName)
}

// requireEmpty counts the remains of a restore as nothing.
func requireEmpty(layout storedir.Layout) error {
	names, err := storedir.Contents(layout.Dir)
	if err == nil && len(names) > 0 && !slices.Contains(names, storedir.RestoringName) {
		return fmt.Errorf("%w: %s holds %s", ErrNotEmpty, layout.Dir, names[0])
	}
	return err
}

func surveySite(storeURL string) (s site, err error) {
	s.url = storeURL
	if s.kind, s.layout, err = open.Describe(storeURL); err != nil {
		return s, err
	}
	if s.layout.Dir == "" {
		return s, errors.New("a store without a directory keeps nothing: restore into mem://DIR, or use varo start --restore-if-empty")
	}
	if err := requireEmpty(s.layout); err != nil {
		return s, err
	}
	var mark unfinished
	if err := storedir.ReadJSON(markPath(s.layout), &mark); err != nil {
		return s, err
	}
	if s.survivors, err = s.layout.VolumeID(); err != nil {
		return s, err
	}
	if s.survivors == mark.Created {
		s.survivors = ""
	}
	if s.survivors != "" && s.layout.Log != "" {
		s.state, err = loadState(s.layout)
	}
	return s, err
}

func (s site) keepsLog() bool { return s.state.Timeline != 0 }

func (s site) accepts(p plan) error {
	if p.target.Kind != s.kind {
		return fmt.Errorf("the archive holds a %s store: restore it as %[1]s://DIR", p.target.Kind)
	}
	if s.survivors != "" && s.survivors != p.target.Volumes {
		return fmt.Errorf("%w: its volumes are not those of timeline %d", ErrNotEmpty, p.target.ID)
	}
	for _, f := range p.manifest.Files {
		if _, err := s.layout.Path(f.Name); err != nil {
			return err
		}
	}
	return nil
}

// claim locks the directories, clears what an earlier restore left, and marks
// the store as unfinished.
func (s site) claim() (io.Closer, error) {
	lock, err := storedir.Lock(s.layout.Dir)
	if err != nil {
		return nil, err
	}
	if err = requireEmpty(s.layout); err == nil {
		err = s.erase()
	}
	if err := errors.Join(err, lock.Close()); err != nil {
		return nil, err
	}
	if lock, err = s.layout.Adopt(s.kind, s.survivors); err != nil {
		return nil, err
	}
	var mark unfinished
	if s.survivors == "" {
		mark.Created, err = s.layout.VolumeID()
	}
	if err == nil {
		err = storedir.WriteJSON(markPath(s.layout), mark)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// erase removes what a restore has written, but nothing from surviving volumes.
func (s site) erase() error {
	for _, volume := range []string{s.layout.Cold, s.layout.Log} {
		if volume != "" && s.survivors == "" {
			if err := storedir.Erase(volume, ""); err != nil {
				return err
			}
		}
	}
	return storedir.Erase(s.layout.Dir, storedir.RestoringName)
}

func (s site) finish() error {
	if err := os.Remove(markPath(s.layout)); err != nil {
		return err
	}
	return storedir.Sync(s.layout.Dir)
}
