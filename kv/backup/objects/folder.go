package objects

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/varodb/varo/kv/storedir"
)

// folder is a Store in a directory. Only Prepare creates that directory, so a
// volume that has gone away is an outage, and not an empty archive.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) Prepare() error { return storedir.Create(string(f)) }

// Create links a finished file into place: unlike a rename, that fails if the
// name is taken.
func (f folder) Create(ctx context.Context, name string, data []byte) error {
	const unfinished = "tmp"
	if err := errors.Join(ctx.Err(), f.mkdir(unfinished), f.mkdir(path.Dir(name))); err != nil {
		return err
	}
	file, err := os.CreateTemp(f.path(unfinished), "")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }() // Nothing reads what is left there.
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Link(file.Name(), f.path(name)); err != nil {
		return err
	}
	return storedir.Sync(f.path(path.Dir(name)))
}

func (f folder) mkdir(name string) error {
	switch err := os.Mkdir(f.path(name), 0o700); {
	case errors.Is(err, fs.ErrExist):
		return nil
	case err != nil:
		return err
	}
	return storedir.Sync(string(f))
}

// within runs use on the open directory, so that a missing object is never
// confused with a missing directory.
func (f folder) within(use func(*os.Root) error) error {
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return fmt.Errorf("the archive's folder is out of reach: %s", err.Error())
	}
	return errors.Join(use(root), root.Close())
}

func (f folder) Read(_ context.Context, name string, dst []byte) ([]byte, error) {
	data := bytes.NewBuffer(dst)
	err := f.within(func(root *os.Root) error {
		file, err := root.Open(name)
		if err != nil {
			return err
		}
		_, err = data.ReadFrom(file)
		return errors.Join(err, file.Close())
	})
	return data.Bytes(), err
}

func (f folder) List(_ context.Context, prefix, after string) (found []Object, err error) {
	dir, _ := path.Split(prefix)
	err = f.within(func(root *os.Root) error {
		entries, err := fs.ReadDir(root.FS(), path.Clean(dir))
		if err != nil {
			return unlessMissing(err)
		}
		for _, entry := range entries {
			if name := dir + entry.Name(); name > after && strings.HasPrefix(name, prefix) {
				if info, err := entry.Info(); err == nil {
					found = append(found, Object{name, info.Size()})
				} else if unlessMissing(err) != nil {
					return err
				}
			}
		}
		return nil
	})
	return found, err
}

func (f folder) Delete(_ context.Context, name string) error {
	return f.within(func(root *os.Root) error { return unlessMissing(root.Remove(name)) })
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
