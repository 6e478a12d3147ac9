package syntax

import (
	linked "container/list"
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/varodb/varo/sql/value"
)

// Cache keeps what was compiled from a text, for every text that differs from it
// only in literals that stand for values. It is safe for concurrent use, and a
// hit takes no lock.
//
// A scan finds the candidates: the spans that look like simple literals. The
// parser confirms those that are a Literal in a value position. They are lifted,
// and the others are pinned. An entry's key is its text with a mark in place of
// each lifted span, so whatever the scan gets wrong stays in the key, and can
// cost a miss but never a wrong hit.
//
// A lookup cannot know what is pinned before it has parsed. It tries the key with
// all candidates marked, and if some are pinned, finds there a guide that says which.
type Cache[T any] struct {
	compile  func([]Expr) (T, error)
	maxBytes int
	seed     maphash.Seed
	entries  sync.Map // From the hash of its key to each *entry[T].

	mu    sync.Mutex  // Guards the fields below, and writes to entries.
	queue linked.List // Of *entry[T], the next to be evicted first.
	bytes int
	// refused holds the hashes of keys that were lately turned away.
	refused []uint64
}

type entry[T any] struct {
	key      string
	compiled T
	lifted   []bool // Set in a guide only: which candidates are lifted.
	used     atomic.Bool

	hash  uint64
	bytes int
	place *linked.Element
}

const (
	// maxCachedText is the longest text that is worth a scan.
	maxCachedText = 64 << 10
	// An entry's size is estimated, since what compile returns cannot be measured.
	entryOverheadBytes = 512
	bytesPerKeyByte    = 48
)

// NewCache returns a cache of about maxBytes. Trees reach compile with their
// lifted literals numbered by Slot, and what it returns is shared by all callers.
func NewCache[T any](maxBytes int, compile func([]Expr) (T, error)) *Cache[T] {
	return &Cache[T]{compile: compile, maxBytes: maxBytes, seed: maphash.MakeSeed(), refused: make([]uint64, 1+maxBytes/entryOverheadBytes/2)}
}

// Get returns the compiled form of text, and the values of its lifted literals,
// which share memory with text. Errors are not cached.
func (c *Cache[T]) Get(text string) (compiled T, args []value.Value, err error) {
	// A mark is not valid UTF-8, so no valid text can pass for a key.
	if len(text) > maxCachedText || !utf8.ValidString(text) {
		statements, err := Parse(text)
		if err != nil {
			return compiled, nil, err
		}
		compiled, err = c.compile(statements)
		return compiled, nil, err
	}

	var candidateSpace [32]candidate
	var keySpace [512]byte
	candidates := appendCandidates(candidateSpace[:0], text)
	found := c.find(appendKey(keySpace[:0], text, candidates))
	if found != nil && found.lifted != nil {
		candidates = keep(candidates, found.lifted)
		found = c.find(appendKey(keySpace[:0], text, candidates))
	}
	if found == nil || found.lifted != nil {
		return c.fill(text)
	}
	return found.compiled, arguments(text, candidates), nil
}

func (c *Cache[T]) find(key []byte) *entry[T] {
	stored, _ := c.entries.Load(maphash.Bytes(c.seed, key))
	found, _ := stored.(*entry[T])
	if found == nil || found.key != string(key) {
		return nil
	}
	if !found.used.Load() { // A store on every hit would bounce the line between cores.
		found.used.Store(true)
	}
	return found
}

func (c *Cache[T]) fill(text string) (compiled T, args []value.Value, err error) {
	// The tree outlives the request, whose buffer may be far larger than the text.
	p := parser{src: strings.Clone(text), spans: map[*Literal]span{}}
	statements, err := run(&p, (*parser).query)
	if err != nil {
		return compiled, nil, err
	}
	candidates := appendCandidates(nil, text)
	lifted := lift(statements, p.spans, candidates)
	if compiled, err = c.compile(statements); err != nil {
		return compiled, nil, err
	}

	guide := string(appendKey(nil, text, candidates))
	candidates = keep(candidates, lifted)
	if key := string(appendKey(nil, text, candidates)); c.admits(key) {
		if slices.Contains(lifted, false) {
			c.add(&entry[T]{key: guide, lifted: lifted, bytes: len(guide) + len(lifted)})
		}
		c.add(&entry[T]{key: key, compiled: compiled, bytes: len(text) + bytesPerKeyByte*len(key)})
	}
	return compiled, arguments(text, candidates), nil
}

// add stores an entry, and evicts those that were not used since their last turn.
func (c *Cache[T]) add(added *entry[T]) {
	added.hash = maphash.String(c.seed, added.key)
	if added.bytes += entryOverheadBytes; added.bytes > c.maxBytes/4 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if replaced, ok := c.entries.Swap(added.hash, added); ok {
		c.unlink(replaced.(*entry[T]))
	}
	for spared := c.queue.Len(); c.bytes+added.bytes > c.maxBytes; spared-- {
		oldest := c.queue.Front().Value.(*entry[T])
		if oldest.used.Swap(false) && spared > 0 {
			c.queue.MoveToBack(oldest.place)
			continue
		}
		c.entries.Delete(oldest.hash)
		c.unlink(oldest)
	}
	added.place = c.queue.PushBack(added)
	c.bytes += added.bytes
}

// admits takes any key while the cache is nearly empty, and later only one that
// comes again. Statements that run once then evict nothing, and give the collector
// no trees to trace.
func (c *Cache[T]) admits(key string) bool {
	hash := maphash.String(c.seed, key)
	c.mu.Lock()
	defer c.mu.Unlock()
	last := &c.refused[hash%uint64(len(c.refused))]
	if c.bytes < c.maxBytes/16 || *last == hash {
		return true
	}
	*last = hash
	return false
}

func (c *Cache[T]) unlink(e *entry[T]) {
	c.queue.Remove(e.place)
	c.bytes -= e.bytes
}
