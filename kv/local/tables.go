package local

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/spill"
)

const (
	// A table's writer keeps its index and filter in memory until it finishes.
	maxTableBytes = 256 << 20
	maxTableKeys  = 2 << 20
	// maxOutlineSpans bounds what other transactions validate against.
	maxOutlineSpans = 1 << 13
)

// tableSet writes one commit as table files, of which the later apply over the
// earlier.
type tableSet struct {
	ingester Ingester
	dir, id  string
	names    []string

	open        TableWriter
	keys, bytes int
}

func (s *Store) newTableSet() *tableSet {
	return &tableSet{ingester: s.ingester, dir: s.bulkDir(), id: rand.Text()}
}

func (t *tableSet) begin() (err error) {
	if t.open == nil {
		name := fmt.Sprintf("%s-%d.sst", t.id, len(t.names))
		t.names, t.keys, t.bytes = append(t.names, name), 0, 0
		t.open, err = t.ingester.CreateTable(filepath.Join(t.dir, name))
	}
	return err
}

// set takes keys that ascend from one call of end to the next.
func (t *tableSet) set(key, value []byte) error {
	if err := t.begin(); err != nil {
		return err
	}
	t.keys, t.bytes = t.keys+1, t.bytes+len(key)+len(value)
	if err := t.open.Set(key, value); err != nil || t.keys < maxTableKeys && t.bytes < maxTableBytes {
		return err
	}
	return t.end()
}

func (t *tableSet) end() error {
	open := t.open
	if t.open = nil; open == nil {
		return nil
	}
	defer open.Close()
	return open.Finish()
}

// remove deletes the files. What it cannot delete goes at the next opening.
func (t *tableSet) remove() {
	if t.open != nil {
		t.open.Close()
	}
	for _, name := range t.names {
		_ = os.Remove(filepath.Join(t.dir, name))
	}
}

// writeUnstamped writes all that does not depend on the commit's number, and
// returns spans that cover it. It gives up once stop returns an error.
func (t *tableSet) writeUnstamped(w *writeSet, stop func() error) (sortedSpans, error) {
	cleared := w.table.appendBatch(Batch{}).Cleared
	for _, span := range cleared {
		if err := t.begin(); err != nil {
			return nil, err
		}
		if err := t.open.Clear(span); err != nil {
			return nil, err
		}
	}
	if err := t.end(); err != nil {
		return nil, err
	}
	written := outline{joinAt: kv.MaxKeyBytes + 1}
	err := w.spilled.netWrites(&w.table, func(e spill.Entry) error {
		written.add(e.Key)
		return cmp.Or(stop(), t.set(e.Key, e.Value))
	})
	if err != nil {
		return nil, err
	}
	return union(written.spans, cleared, maxSpans), t.end()
}

// writeStamped writes the stamped keys of commit seq, and returns spans that
// cover them.
func (t *tableSet) writeStamped(d *spilled, seq uint64) (_ sortedSpans, err error) {
	var written spanSet
	var key, previous []byte
	scanErr := d.Scan(stampedKeys, spill.Latest, func(e spill.Entry) bool {
		prefix := stampedPrefix(e.Key)
		key = binary.BigEndian.AppendUint64(append(key[:0], prefix...), seq)
		if !bytes.HasPrefix(previous, key) {
			written.add(Span{key, kv.AppendPrefixEnd(nil, key)})
		}
		if key = binary.BigEndian.AppendUint32(key, stampedPosition(e.Key)); less(key, previous) {
			err = t.end()
		}
		err = errors.Join(err, t.set(key, e.Value))
		key, previous = previous, key
		return err == nil
	})
	if err = cmp.Or(err, scanErr); err != nil {
		return nil, err
	}
	return written.fold(maxOutlineSpans), t.end()
}

// outline covers ascending keys with a bounded number of spans.
type outline struct {
	spans sortedSpans
	// joinAt is the length of shared prefix from which a key joins the last span.
	joinAt int
}

func (o *outline) add(key []byte) {
	last := len(o.spans) - 1
	if last < 0 || sharedPrefix(o.spans[last].End, key) < o.joinAt {
		o.spans, last = append(o.spans, Span{Start: bytes.Clone(key)}), last+1
	}
	o.spans[last].End = append(append(o.spans[last].End[:0], key...), 0)
	if len(o.spans) < maxOutlineSpans {
		return
	}
	o.spans, o.joinAt = coarsen(o.spans, maxOutlineSpans/2), 0
	for i, span := range o.spans[1:] {
		o.joinAt = max(o.joinAt, 1+sharedPrefix(o.spans[i].End, span.Start))
	}
}
