package vector

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/varodb/varo/sql/keys"
)

// A version is a table of pages of nodes. A step copies the pages that it
// changes and shares the rest, so a shared page means the same in every version
// that has it, and any of their readers may fill in or drop its nodes.
const (
	pageNodes = 256
	pageBytes = 8 * pageNodes

	// keptVersions covers a step that is not yet committed, the present version,
	// and the snapshots just before it.
	keptVersions = 4
)

type page[T element] struct {
	nodes [pageNodes]atomic.Pointer[node[T]]
}

type version[T element] struct {
	stamp uint64
	pages []atomic.Pointer[page[T]]
	// held is about how many bytes the version's nodes take.
	held atomic.Int64
	// shared marks, until the version is published, the pages that it has not copied.
	shared []bool
}

func newVersion[T element](h header) *version[T] {
	return &version[T]{stamp: h.Stamp, pages: make([]atomic.Pointer[page[T]], (int(h.Limit)+pageNodes-1)/pageNodes)}
}

func (v *version[T]) cached(id uint32) *node[T] {
	if p := v.pages[id/pageNodes].Load(); p != nil {
		return p.nodes[id%pageNodes].Load()
	}
	return nil
}

// page returns the page of a node, and makes it if there is none.
func (v *version[T]) page(id uint32) *page[T] {
	slot := &v.pages[id/pageNodes]
	for {
		if p := slot.Load(); p != nil {
			return p
		}
		if slot.CompareAndSwap(nil, new(page[T])) {
			v.held.Add(pageBytes)
		}
	}
}

// derive returns an equal version with room for nodes below limit.
func (v *version[T]) derive(stamp uint64, limit uint32) *version[T] {
	next := newVersion[T](header{Stamp: stamp, Limit: limit})
	next.held.Store(v.bytes())
	next.shared = make([]bool, len(next.pages))
	for i := range min(len(v.pages), len(next.pages)) {
		p := v.pages[i].Load()
		next.pages[i].Store(p)
		next.shared[i] = p != nil
	}
	return next
}

// ownPage returns the page of a node, which no other version has.
func (v *version[T]) ownPage(id uint32) *page[T] {
	p, at := v.page(id), id/pageNodes
	if !v.shared[at] {
		return p
	}
	own := new(page[T])
	for i := range p.nodes {
		own.nodes[i].Store(p.nodes[i].Load())
	}
	v.pages[at].Store(own)
	v.shared[at] = false
	return own
}

func (v *version[T]) id() uint64   { return v.stamp }
func (v *version[T]) bytes() int64 { return v.held.Load() }

// shed drops pages, from a random one on, until it has freed enough.
func (v *version[T]) shed(enough int64) {
	first := rand.IntN(len(v.pages) + 1)
	for i := range v.pages {
		if enough <= 0 {
			return
		}
		if p := v.pages[(first+i)%len(v.pages)].Swap(nil); p != nil {
			freed := int64(pageBytes)
			for j := range p.nodes {
				if n := p.nodes[j].Load(); n != nil {
					freed += n.bytes()
				}
			}
			v.held.Add(-freed)
			enough -= freed
		}
	}
	v.held.Store(0)
}

// cachedVersion is a version of any element type.
type cachedVersion interface {
	id() uint64
	bytes() int64
	shed(enough int64)
}

// lineage is the latest versions of one graph, newest first. They share most of
// their nodes.
type lineage struct {
	versions []cachedVersion
	seq      uint64 // The latest commit known to have one of them.
	used     uint64
}

func (l *lineage) bytes() (most int64) {
	for _, v := range l.versions {
		most = max(most, v.bytes())
	}
	return most
}

// Cache holds the decoded nodes of one store's graphs, within a budget that they
// share. A graph that does not fit is read from the store as searches need it.
type Cache struct {
	maxBytes int64

	mu     sync.Mutex // Guards graphs, their lineages, and clock.
	graphs map[keys.Space]*lineage
	clock  uint64
}

// NewCache returns a cache that holds about maxBytes.
func NewCache(maxBytes int64) *Cache {
	return &Cache{maxBytes: maxBytes, graphs: map[keys.Space]*lineage{}}
}

// versionOf returns the version with the header that a transaction at seq read.
func versionOf[T element](c *Cache, space keys.Space, h header, seq uint64) *version[T] {
	if h.Stamp == 0 {
		return newVersion[T](h)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock++
	l := c.graphs[space]
	if l != nil {
		for _, v := range l.versions {
			if v.id() == h.Stamp {
				l.seq, l.used = max(l.seq, seq), c.clock
				return v.(*version[T])
			}
		}
	}
	v := newVersion[T](h)
	if l == nil || seq >= l.seq { // An old snapshot does not displace the present.
		c.graphs[space] = &lineage{versions: []cachedVersion{v}, seq: seq, used: c.clock}
	}
	return v
}

// publish adds a version that a transaction at seq derived from base. It may
// never be committed, in which case no reader asks for its stamp.
func (c *Cache) publish(space keys.Space, v, base cachedVersion, seq uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock++
	versions := []cachedVersion{v}
	if l := c.graphs[space]; l != nil {
		if i := slices.Index(l.versions, base); i >= 0 {
			versions = append(versions, l.versions[i:min(len(l.versions), i+keptVersions-1)]...)
		}
	}
	c.graphs[space] = &lineage{versions: versions, seq: seq, used: c.clock}
}

// trim brings the cache inside its budget, at the cost of the graphs that have
// been idle longest.
func (c *Cache) trim() {
	c.mu.Lock()
	defer c.mu.Unlock()
	excess := -c.maxBytes
	for _, l := range c.graphs {
		excess += l.bytes()
	}
	if excess <= 0 {
		return
	}
	excess += c.maxBytes / 16 // So that the next few searches need no trim.
	byAge := func(a, b keys.Space) int { return cmp.Compare(c.graphs[a].used, c.graphs[b].used) }
	for _, space := range slices.SortedFunc(maps.Keys(c.graphs), byAge) {
		l := c.graphs[space]
		held := l.bytes()
		if held > excess {
			// Versions that shed different pages would share less and less.
			l.versions = l.versions[:min(2, len(l.versions))]
			for _, v := range l.versions {
				v.shed(v.bytes() - (held - excess))
			}
			return
		}
		delete(c.graphs, space)
		excess -= held
	}
}
