package bucket

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"syscall"
)

// folder keeps each file under its key in a directory. Every access goes
// through os.Root, which lets no path or link lead out of it.
type folder string

// partialPrefix starts the name of a file that is still being written.
const partialPrefix = ".varo-partial-"

// fileName refuses keys with "." or ".." in them, under which one file would
// have two names and so could slip past a bucket's permissions.
func fileName(key string) (string, error) {
	name := strings.TrimPrefix(key, "/")
	if !fs.ValidPath(name) || name == "." || strings.HasPrefix(path.Base(name), partialPrefix) {
		return "", fmt.Errorf("%q is not a valid key in a folder", key)
	}
	return name, nil
}

func (f folder) open(use func(root *os.Root) error) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(f))
	if err != nil {
		return err
	}
	return errors.Join(use(root), root.Close())
}

// existing calls use if the key names a regular file.
func (f folder) existing(key string, use func(root *os.Root, name string, info fs.FileInfo) error) error {
	name, err := fileName(key)
	if err != nil {
		return err
	}
	return f.open(func(root *os.Root) error {
		info, err := root.Stat(name)
		if errors.Is(err, syscall.ENOTDIR) || err == nil && !info.Mode().IsRegular() {
			return fs.ErrNotExist
		} else if err != nil {
			return err
		}
		return use(root, name, info)
	})
}

func (f folder) read(key string) (data []byte, err error) {
	err = f.existing(key, func(root *os.Root, name string, _ fs.FileInfo) error {
		data, err = root.ReadFile(name)
		return err
	})
	return data, err
}

func (f folder) stat(key string) (file Info, err error) {
	err = f.existing(key, func(_ *os.Root, _ string, info fs.FileInfo) error {
		file = Info{key, info.Size(), info.ModTime()}
		return nil
	})
	return file, err
}

func (f folder) write(key string, data []byte) error {
	return f.open(func(root *os.Root) error {
		partial := partialPrefix + rand.Text()
		file, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.Write(data)
		if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
			err = place(root, partial, key)
		}
		if err != nil {
			_ = root.Remove(partial) // The first error is the one to report.
		}
		return err
	})
}

// place renames a file to a key, and syncs each directory on the way to it.
func place(root *os.Root, from, key string) error {
	name, err := fileName(key)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	if err := root.Rename(from, name); err != nil {
		return err
	}
	for name != "." && err == nil {
		name = path.Dir(name)
		err = syncDirectory(root, name)
	}
	return err
}

func syncDirectory(root *os.Root, name string) error {
	dir, err := root.Open(name)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (f folder) move(from, to string) error {
	return f.existing(from, func(root *os.Root, name string, _ fs.FileInfo) error { return place(root, name, to) })
}

func (f folder) remove(key string) error {
	return f.existing(key, func(root *os.Root, name string, _ fs.FileInfo) error {
		if err := root.Remove(name); err != nil {
			return err
		}
		return syncDirectory(root, path.Dir(name))
	})
}

func (f folder) list() (files []Info, err error) {
	err = f.open(func(root *os.Root) error {
		return fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), partialPrefix) {
				return err
			}
			info, err := entry.Info()
			found, err := present(err) // A file may go while the walk runs.
			if found {
				files = append(files, Info{"/" + name, info.Size(), info.ModTime()})
			}
			return err
		})
	})
	return files, err
}
