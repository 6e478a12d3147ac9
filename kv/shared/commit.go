package shared

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/kv"
)

// commit is an entry of the log. It is immutable.
type commit struct {
	_           struct{} `cbor:",toarray"`
	ID, Follows []byte
	Seq         uint64
	UnixNano    int64
	Clears      spans
	Writes      []write // In key order.
}

type write struct {
	_          struct{} `cbor:",toarray"`
	Key, Value []byte
	// Place orders the changes that watchers see, from 1. Others have 0, and no Before.
	Place  int
	Before []byte
}

// proposal is a transaction that asks to be a commit.
type proposal struct {
	_  struct{} `cbor:",toarray"`
	ID []byte
	// Base is the commit up to which Reads are known to hold.
	Base          uint64
	Reads, Clears spans
	Writes        []write
	Stamped       []write // Each Key is a prefix.
	// Reservation is the id of the one that ends with this commit, if any.
	Reservation []byte
}

// overheadBytes is about what a key costs in memory beside its bytes.
const overheadBytes = 96

func sizeOf(writes []write) (size int64) {
	for _, w := range writes {
		size += int64(len(w.Key) + len(w.Value) + len(w.Before) + overheadBytes)
	}
	return size
}

func (c *commit) size() int64 { return sizeOf(c.Writes) + 2*overheadBytes }

func compareWrites(a, b write) int { return bytes.Compare(a.Key, b.Key) }

// after makes p the commit that follows last.
func (p *proposal) after(last *commit) *commit {
	c := &commit{
		ID: p.ID, Follows: last.ID, Seq: last.Seq + 1, UnixNano: max(last.UnixNano, time.Now().UnixNano()),
		Clears: p.Clears, Writes: p.Writes,
	}
	if len(p.Stamped) > 0 {
		c.Writes = slices.Clone(c.Writes)
		for i, w := range p.Stamped {
			w.Key = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(slices.Clip(w.Key), c.Seq), uint32(i))
			c.Writes = append(c.Writes, w)
		}
		slices.SortFunc(c.Writes, compareWrites)
	}
	return c
}

// touches returns a key of set that c writes, or nil.
func (c *commit) touches(set spans) []byte {
	for _, cleared := range c.Clears {
		if set.overlap(cleared) {
			return cleared.Start
		}
	}
	for _, w := range c.Writes {
		if set.contain(w.Key) {
			return w.Key
		}
	}
	return nil
}

func (c *commit) writes(key []byte) bool {
	_, found := slices.BinarySearchFunc(c.Writes, write{Key: key}, compareWrites)
	return found || c.Clears.contain(key)
}

// changes returns what watchers see.
func (c *commit) changes() (changes []kv.Change) {
	watched := slices.DeleteFunc(slices.Clone(c.Writes), func(w write) bool { return w.Place == 0 })
	slices.SortFunc(watched, func(a, b write) int { return cmp.Compare(a.Place, b.Place) })
	for _, w := range watched {
		changes = append(changes, kv.Change{Key: w.Key, Before: w.Before, After: w.Value})
	}
	return changes
}

// The options are constant and valid.
var decoding, _ = cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()

func encode(v any) []byte {
	encoded, err := cbor.Marshal(v)
	if err != nil {
		panic(err) // This package's types hold only bytes and numbers.
	}
	return encoded
}

func decode[T any](encoded []byte) (*T, error) {
	v := new(T)
	if err := decoding.Unmarshal(encoded, v); err != nil {
		return nil, fmt.Errorf("%w: %w", kv.ErrCorrupt, err)
	}
	return v, nil
}
