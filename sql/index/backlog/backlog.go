// Package backlog lets writers keep up an index whose parts they all share
// without ever conflicting on it.
//
// A writer only puts one entry under its record's key, blindly and in its own
// transaction. An entry overrides whatever the body of the index says about
// that record, and readers consult both, so the index is exact in every
// snapshot. A Keeper folds entries into the body in batches: it works out a
// Step from a snapshot and commits it in a short transaction. A step changes
// no answer, so it does not matter when or on which node it runs.
//
// The index's space holds, beside the sections of its body:
//
//	'b' record key → the entry; empty when the record has left the index
//	'h'            → the head, which every step replaces with a unique value
package backlog

import (
	"bytes"
	"errors"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

const (
	sectionEntries = 'b'
	sectionHead    = 'h'
)

// MinStep is the weight of entries below which a step is not worth its commit.
// Readers pay for about this many entries on each search.
const MinStep = 64

// Weight is what an entry adds to a backlog: 1, and more if it is large.
func Weight(entry []byte) int { return 1 + len(entry)/2048 }

// Put notes that the index should hold entry for a record, given as its encoded
// key, or nothing if entry is empty. It returns the entry's weight.
func Put(tx kv.Txn, space keys.Space, record, entry []byte) (int, error) {
	if entry == nil {
		entry = []byte{}
	}
	return Weight(entry), tx.Put(entryKey(space, record), entry)
}

func entryKey(space keys.Space, record []byte) []byte {
	return append(keys.AppendSpace(make([]byte, 0, 8+len(record)), space, sectionEntries), record...)
}

// Scan visits the entries in the order of their records, until visit returns false.
func Scan(tx kv.Txn, space keys.Space, visit func(record, entry []byte) (bool, error)) error {
	prefix := keys.AppendSpace(nil, space, sectionEntries)
	entries := kv.Prefix(prefix)
	entries.Expect = 2 * MinStep
	return tx.Scan(entries, func(batch []kv.Entry) (bool, error) {
		for _, e := range batch {
			if more, err := visit(e.Key[len(prefix):], e.Value); !more || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// Overrides reports whether a record has an entry.
func Overrides(tx kv.Txn, space keys.Space, record []byte) (bool, error) {
	entry, err := tx.Get(entryKey(space, record))
	return entry != nil, err
}

// Head returns the head of an index, or nil before its first step.
func Head(tx kv.Txn, space keys.Space) ([]byte, error) {
	return tx.Get(keys.AppendSpace(nil, space, sectionHead))
}

// Folder is an index that keeps a backlog.
type Folder interface {
	// Prepare works out the next step from what tx sees, and writes nothing. It
	// returns nil when no step is due.
	Prepare(tx kv.Txn) (*Step, error)
}

// Step is a change to the body of an index, with the entries that it absorbs.
type Step struct {
	// Entries are keyed by record, in ascending order.
	Entries []kv.Entry

	space  keys.Space
	head   []byte // The head that the step builds on.
	weight int
	writes []kv.Entry
}

// NewStep begins a step that absorbs entries up to maxWeight. It absorbs none
// if they weigh less than MinStep.
func NewStep(tx kv.Txn, space keys.Space, maxWeight int) (*Step, error) {
	head, err := Head(tx, space)
	if err != nil {
		return nil, err
	}
	s := &Step{space: space, head: head}
	if maxWeight > 0 {
		err = Scan(tx, space, func(record, entry []byte) (bool, error) {
			s.Entries = append(s.Entries, kv.Entry{Key: record, Value: entry})
			s.weight += Weight(entry)
			return s.weight < maxWeight, nil
		})
	}
	if s.weight < MinStep {
		s.Entries, s.weight = nil, 0
	}
	return s, err
}

// Put adds a write to the step.
func (s *Step) Put(key, value []byte) { s.writes = append(s.writes, kv.Entry{Key: key, Value: value}) }

// Delete adds a deletion to the step.
func (s *Step) Delete(key []byte) { s.Put(key, nil) }

// SetHead gives the index a head that it has never had before.
func (s *Step) SetHead(head []byte) { s.Put(keys.AppendSpace(nil, s.space, sectionHead), head) }

// errStale says that another step came first, or that the index is gone.
var errStale = errors.New("the index changed while a step was prepared")

func (s *Step) apply(tx kv.Txn) error {
	head, err := Head(tx, s.space)
	if err != nil {
		return err
	}
	if !bytes.Equal(head, s.head) {
		return errStale
	}
	entryKeys, present := make([][]byte, len(s.Entries)), make([][]byte, len(s.Entries))
	for i, e := range s.Entries {
		entryKeys[i] = entryKey(s.space, e.Key)
	}
	if err := tx.GetMany(entryKeys, present); err != nil {
		return err
	}
	for i, e := range s.Entries {
		if present[i] == nil {
			return errStale
		}
		// An entry that was rewritten meanwhile stays, and overrides this step.
		if bytes.Equal(present[i], e.Value) {
			if err := tx.Delete(entryKeys[i]); err != nil {
				return err
			}
		}
	}
	for _, w := range s.writes {
		if w.Value == nil {
			err = tx.Delete(w.Key)
		} else {
			err = tx.Put(w.Key, w.Value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Fold runs in tx itself all the steps that are due.
func Fold(tx kv.Txn, index Folder) error {
	for {
		step, err := index.Prepare(tx)
		if step == nil || err != nil {
			return err
		}
		if err := step.apply(tx); err != nil {
			return err
		}
	}
}
