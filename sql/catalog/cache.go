package catalog

import (
	"maps"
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

	mu        sync.Mutex // Serializes the replacement of databases.
	databases atomic.Pointer[map[databaseName]*history[Database]]

	// lastSpace also counts the spaces of cancelled transactions, so that what
	// this process remembers about a space never describes something else.
	lastSpace atomic.Int64
}

type databaseName struct{ namespace, name string }

// NewCache returns an empty cache.
func NewCache() *Cache {
	c := &Cache{}
	c.root.key = rootVersionKey()
	c.databases.Store(&map[databaseName]*history[Database]{})
	return c
}

// history returns the history of a database, or nil.
func (c *Cache) history(name databaseName) *history[Database] {
	h := (*c.databases.Load())[name]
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
	next := maps.Clone(*c.databases.Load())
	for len(next) >= maxDatabases {
		// Whatever was used since the last sweep gets a second chance.
		for name, h := range next {
			if !h.used.Swap(false) {
				delete(next, name)
				break
			}
		}
	}
	h := &history[Database]{key: key}
	// The caller's strings may be part of a large request.
	next[databaseName{strings.Clone(name.namespace), strings.Clone(name.name)}] = h
	c.databases.Store(&next)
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
