package check

import (
	"bytes"
	"slices"

	"github.com/varodb/varo/kv"
)

// scratch is a transaction in which one range of keys starts empty and takes the
// writes. Other reads go to the snapshot.
type scratch struct {
	kv.Txn
	own     kv.Range
	written map[string][]byte
}

func newScratch(snapshot kv.Txn, own kv.Range) *scratch {
	return &scratch{snapshot, own, map[string][]byte{}}
}

func within(r kv.Range, key []byte) bool {
	return bytes.Compare(key, r.Start) >= 0 && bytes.Compare(key, r.End) < 0
}

func (s *scratch) reset() {
	// Walking a map costs what it once held, so a large one is not kept.
	if len(s.written) > 8 {
		s.written = map[string][]byte{}
	}
	clear(s.written)
}

func (s *scratch) Put(key, value []byte) error {
	s.written[string(key)] = value
	return nil
}

func (s *scratch) Get(key []byte) ([]byte, error) {
	if within(s.own, key) {
		return s.written[string(key)], nil
	}
	return s.Txn.Get(key)
}

func (s *scratch) Scan(r kv.Range, visit func([]kv.Entry) (bool, error)) error {
	if !within(s.own, r.Start) {
		return s.Txn.Scan(r, visit)
	}
	var entries []kv.Entry
	for key, value := range s.written {
		if key >= string(r.Start) && key < string(r.End) {
			entries = append(entries, kv.Entry{Key: []byte(key), Value: value})
		}
	}
	slices.SortFunc(entries, func(a, b kv.Entry) int { return bytes.Compare(a.Key, b.Key) })
	if r.Reverse {
		slices.Reverse(entries)
	}
	_, err := visit(entries)
	return err
}
