// Package bucket stores the files of DEFINE BUCKET, in memory or in a folder.
//
// A key is a path that starts with a slash. No key reaches outside its bucket,
// and a reader sees a file whole or not at all. Files are not transactional:
// a write stays when the statement that made it fails.
package bucket

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/value"
)

// Info describes a stored file.
type Info struct {
	Key     string
	Size    int64
	Updated time.Time
}

// A backend answers fs.ErrNotExist for a key that holds no file.
type backend interface {
	read(key string) ([]byte, error)
	stat(key string) (Info, error)
	write(key string, data []byte) error
	move(from, to string) error
	remove(key string) error
	list() ([]Info, error)
}

type store struct {
	url string
	backend
	writing sync.Mutex // Makes "unless it exists" one step.
}

// Registry keeps the contents of a server's buckets between statements.
type Registry struct {
	caps   *auth.Capabilities
	memory *budget.Pool

	mu     sync.Mutex // Guards stores.
	stores map[uint32]*store
}

// NewRegistry returns a registry whose folders must be allowed by caps, and
// whose memory buckets must fit in memory together.
func NewRegistry(caps *auth.Capabilities, memory *budget.Pool) *Registry {
	return &Registry{caps: caps, memory: memory, stores: map[uint32]*store{}}
}

// Permit decides whether an action is allowed: put, get, head, exists, delete,
// copy, rename or list. File is NONE for list, and target is NONE except for
// copy and rename.
type Permit = func(action string, file, target value.Value) error

// Open returns one caller's handle on a bucket, whose backend is "memory" or
// "file:" and a folder. A nil permit allows everything.
func (r *Registry) Open(id uint32, backendURL string, readOnly bool, permit Permit) (*Bucket, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.stores[id]
	if s == nil || s.url != backendURL {
		b, err := newBackend(r.caps, r.memory, backendURL)
		if err != nil {
			return nil, err
		}
		r.drop(id)
		s = &store{url: backendURL, backend: b}
		r.stores[id] = s
	}
	return &Bucket{store: s, readOnly: readOnly, permit: permit}, nil
}

// Drop forgets a bucket. Files in memory go with it; a folder is left alone.
func (r *Registry) Drop(id uint32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drop(id)
}

func (r *Registry) drop(id uint32) {
	if s := r.stores[id]; s != nil {
		if files, ok := s.backend.(*memory); ok {
			files.discard()
		}
	}
	delete(r.stores, id)
}

// CheckBackend returns the error that Open would give for a backend.
func CheckBackend(caps *auth.Capabilities, backendURL string) error {
	_, err := newBackend(caps, nil, backendURL)
	return err
}

func newBackend(caps *auth.Capabilities, pool *budget.Pool, backendURL string) (backend, error) {
	if backendURL == "memory" {
		return &memory{files: map[string]memoryFile{}, account: pool.Account()}, nil
	}
	u, err := url.Parse(backendURL)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Path == "" || u.RawQuery != "" {
		return nil, fmt.Errorf("the bucket backend %q is not supported: use \"memory\" or \"file:/absolute/folder\"", backendURL)
	}
	path, err := caps.AllowedPath(u.Path)
	return folder(path), err
}

// Bucket is a handle on a bucket. Its methods take file pointers.
type Bucket struct {
	store    *store
	readOnly bool
	permit   Permit
}

// Overwrite says what a write does when its target exists.
type Overwrite bool

// A write either replaces an existing file, or keeps it and does nothing.
const (
	Replace Overwrite = true
	Keep    Overwrite = false
)

func (b *Bucket) allow(action string, file, target value.Value) error {
	if b.permit == nil {
		return nil
	}
	return b.permit(action, file, target)
}

// change runs a write to the file at target, if it is allowed.
func (b *Bucket) change(action string, file, target value.Value, mode Overwrite, write func() error) error {
	name, written := file.File()
	if b.readOnly {
		return fmt.Errorf("the bucket %s is read-only", name)
	}
	if err := b.allow(action, file, target); err != nil {
		return err
	}
	if !target.IsNone() {
		written = key(target)
	}
	b.store.writing.Lock()
	defer b.store.writing.Unlock()
	if mode == Keep {
		if _, err := b.store.stat(written); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := write(); err != nil {
		return fmt.Errorf("%s %s: %w", action, file, err)
	}
	return nil
}

func key(file value.Value) string {
	_, k := file.File()
	return k
}

func present(err error) (bool, error) {
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Get returns a file's content, which the caller must not change.
func (b *Bucket) Get(file value.Value) (data []byte, found bool, err error) {
	if err = b.allow("get", file, value.None); err != nil {
		return nil, false, err
	}
	data, err = b.store.read(key(file))
	found, err = present(err)
	return data, found, err
}

// Head describes a file.
func (b *Bucket) Head(file value.Value) (info Info, found bool, err error) {
	return b.stat("head", file)
}

// Exists reports whether there is such a file.
func (b *Bucket) Exists(file value.Value) (bool, error) {
	_, found, err := b.stat("exists", file)
	return found, err
}

func (b *Bucket) stat(action string, file value.Value) (info Info, found bool, err error) {
	if err = b.allow(action, file, value.None); err != nil {
		return Info{}, false, err
	}
	info, err = b.store.stat(key(file))
	found, err = present(err)
	return info, found, err
}

// Put stores a copy of data.
func (b *Bucket) Put(file value.Value, data []byte, mode Overwrite) error {
	return b.change("put", file, value.None, mode, func() error { return b.store.write(key(file), data) })
}

// Delete removes a file, if it exists.
func (b *Bucket) Delete(file value.Value) error {
	return b.change("delete", file, value.None, Replace, func() error {
		_, err := present(b.store.remove(key(file)))
		return err
	})
}

// Copy copies a file within the bucket. With Keep, a missing file is no error.
func (b *Bucket) Copy(file, target value.Value, mode Overwrite) error {
	return b.change("copy", file, target, mode, func() error {
		data, err := b.store.read(key(file))
		if err == nil {
			return b.store.write(key(target), data)
		}
		if mode == Keep {
			_, err = present(err)
		}
		return err
	})
}

// Rename moves a file within the bucket.
func (b *Bucket) Rename(file, target value.Value, mode Overwrite) error {
	return b.change("rename", file, target, mode, func() error { return b.store.move(key(file), key(target)) })
}

// List describes, in order, the files whose keys start with prefix and come
// after the key after.
func (b *Bucket) List(prefix, after string) ([]Info, error) {
	if err := b.allow("list", value.None, value.None); err != nil {
		return nil, err
	}
	files, err := b.store.list()
	files = slices.DeleteFunc(files, func(f Info) bool { return f.Key <= after || !strings.HasPrefix(f.Key, prefix) })
	slices.SortFunc(files, func(a, b Info) int { return strings.Compare(a.Key, b.Key) })
	return files, err
}
