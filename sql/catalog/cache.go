package catalog

import (
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// maxDatabases is how many databases have versions in the cache.
	maxDatabases = 4096
	// keptVersions is how many versions of each kind a history holds.
	keptVersions = 3
)

// Cache holds recent versions of one store's catalog. It is safe for concurrent
// use, and a hit takes no lock.
type Cache struct {
	root history[Root]

	databases sync.Map   // From databaseName to *history[Database].
	mu        sync.Mutex // Guards queue, and the changes to databases.
	queue     []databaseName

	// lastSpace also counts the spaces of cancelled transactions, so that what
	// this process remembers about a space never describes something else.
	lastSpace atomic.Int64
}

type databaseName struct{ namespace, name string }

// NewCache returns an empty cache.
func NewCache() *Cache {
	c := &Cache{}
	c.root.key = rootVersionKey()
	return c
}

// history returns the history of a database, or nil.
func (c *Cache) history(name databaseName) *history[Database] {
	found, _ := c.databases.Load(name)
	h, _ := found.(*history[Database])
	if h != nil && !h.used.Load() {
		h.used.Store(true)
	}
	return h
}

// admit returns the history of a database, making room for it if it has none.
func (c *Cache) admit(name databaseName, key []byte) *history[Database] {
	if h := c.history(name); h != nil {
		return h
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if h := c.history(name); h != nil {
		return h
	}
	for len(c.queue) >= maxDatabases {
		oldest := c.queue[0]
		c.queue = c.queue[1:]
		// One that was used since its last turn gets another.
		if found, _ := c.databases.Load(oldest); found.(*history[Database]).used.Swap(false) {
			c.queue = append(c.queue, oldest)
		} else {
			c.databases.Delete(oldest)
		}
	}
	// The caller's strings may be part of a large request.
	name = databaseName{strings.Clone(name.namespace), strings.Clone(name.name)}
	h := &history[Database]{key: key}
	c.databases.Store(name, h)
	c.queue = append(c.queue, name)
	return h
}

// history is the recent versions under one version key. Drafts wait apart, so
// that a transaction with many definitions does not push out the version that
// all others read.
type history[T any] struct {
	key  []byte
	used atomic.Bool
	read atomic.Pointer[[keptVersions]version[T]]

	mu     sync.Mutex // Guards drafts and the replacement of read.
	drafts [keptVersions]version[T]
}

type version[T any] struct {
	token   string
	content *T
}

func match[T any](versions *[keptVersions]version[T], token []byte) *T {
	if versions == nil {
		return nil
	}
	for i := range versions {
		if versions[i].token == string(token) {
			return versions[i].content
		}
	}
	return nil
}

func push[T any](versions *[keptVersions]version[T], newest version[T]) {
	copy(versions[1:], versions[:])
	versions[0] = newest
}

// hit returns the version with token if it has been read before, or nil.
func (h *history[T]) hit(token []byte) *T { return match(h.read.Load(), token) }

// fetch returns the version with token. It loads only one that no draft holds,
// and once for all who wait.
func (h *history[T]) fetch(token []byte, load func() (*T, error)) (*T, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if content := h.hit(token); content != nil {
		return content, nil
	}
	content := match(&h.drafts, token)
	if content == nil {
		var err error
		if content, err = load(); err != nil {
			return nil, err
		}
	}
	var next [keptVersions]version[T]
	if read := h.read.Load(); read != nil {
		next = *read
	}
	push(&next, version[T]{string(token), content})
	h.read.Store(&next)
	return content, nil
}

// draft offers a version whose transaction may yet commit.
func (h *history[T]) draft(token string, content *T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	push(&h.drafts, version[T]{token, content})
}
