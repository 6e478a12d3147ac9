package local

import (
	"bytes"

	"github.com/varodb/varo/kv"
)

const (
	// minStreak is how many ascending keys in a row are unlikely to be chance.
	minStreak = 8
	// Keys are of one kind if they share kindBytes, as a table's or an index's do.
	kindBytes = 3
)

// readAhead turns a transaction's ascending reads of the backend into short
// scans, so a bulk insert learns in one call that its next ids are free.
type readAhead struct {
	streams [4]readStream
	begun   int
}

func (r *readAhead) get(v *view, key []byte, hash uint64) ([]byte, error) {
	prefix := key[:min(len(key), kindBytes)]
	for i := range min(r.begun, len(r.streams)) {
		if a := &r.streams[i]; bytes.HasPrefix(a.last, prefix) {
			return a.get(v, key, hash)
		}
	}
	a := &r.streams[r.begun%len(r.streams)]
	r.begun, a.streak, a.wasted, a.leaf = r.begun+1, 0, 0, nil
	return a.get(v, key, hash)
}

func (r *readAhead) reset() {
	for i := range min(r.begun, len(r.streams)) {
		r.streams[i].leaf = nil
	}
	r.begun = 0
}

type readStream struct {
	// The streak of ascending keys.
	first, last []byte
	streak      int
	// wasted counts the last scans that did not pay, and doubles the streak needed.
	wasted int

	leaf   *leaf
	served int // Reads answered by leaf.
}

func (a *readStream) get(v *view, key []byte, hash uint64) ([]byte, error) {
	if a.leaf == nil || !a.leaf.leads(Span{Start: key}, false) {
		end := a.follow(key)
		if end == nil {
			return v.load(key, hash)
		}
		s := scanners.Get().(*scanner)
		defer s.release()
		var err error
		if a.leaf, err = v.loadLeaf(Span{key, end}, false, defaultFirstBatch, &s.chunk); err != nil {
			return nil, err
		}
	}
	a.served++
	return a.leaf.unpinned(a.leaf.value(key)), nil
}

// follow notes a read, and returns where a scan from it should end, if one is
// due. That is the end of the streak's shared prefix, which keeps the scan from
// crossing a table's worth of deleted keys.
func (a *readStream) follow(key []byte) (end []byte) {
	if a.streak == 0 || !less(a.last, key) {
		a.first, a.streak = append(a.first[:0], key...), 0
	}
	if a.last, a.streak = append(a.last[:0], key...), a.streak+1; a.streak < minStreak<<a.wasted {
		return nil
	}
	if a.leaf != nil && a.served < minStreak {
		a.wasted++
	} else {
		a.wasted = 0
	}
	a.streak, a.served = 0, 0
	prefix := key[:sharedPrefix(a.first, key)]
	if len(key)-len(prefix) > 2 || len(bytes.Trim(prefix, "\xff")) == 0 {
		return nil // The keys are too far apart.
	}
	return kv.AppendPrefixEnd(nil, prefix)
}
