package local

import (
	"encoding/binary"
	"slices"
	"sort"
	"sync"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
)

type writeKind uint8

const (
	plainWrite writeKind = iota
	watchedWrite
	rangeWrite
	stampedWrite
)

// write is one call that wrote.
type write struct {
	kind  writeKind
	first bool // No earlier write has its key.
	clock uint64
	// node and version are those of a plain or watched write.
	node    *node
	version *version
	key     []byte // The start of a range, or a stamped key.
	// value is a watched write's before-image, the end of a range, or a stamped
	// write's value.
	value []byte
}

// writeSet is what a writing transaction has read and written.
type writeSet struct {
	reads   spanSet
	log     []write
	table   memtable
	hollows hollows
	ahead   readAhead
	// clock versions the table. It does not go back on rollback, so a running
	// scan never sees later writes.
	clock     uint64
	hadEffect bool
	scans     []uint64 // The clocks of the running scans.

	spilled      *spilled // Nil while all writes are in memory.
	reloaded     bool     // The writes are back from disk, in key order.
	imageBytes   int      // Of before-images and stamped writes.
	chargedBytes int      // To the store's write budget.

	// The net effect, from resolve. The last stamped of ops are stamped.
	ops     []commitlog.Op
	stamped int
	changes []kv.Change

	// keys is never reset: the keys live on in the store and with callers.
	keys slab[byte]
}

var writeSets = sync.Pool{New: func() any { return new(writeSet) }}

func (w *writeSet) release(budget *writeBudget) {
	if w.chargedBytes != 0 {
		w.charge(budget, 0)
	}
	w.closeSpilled()
	w.ahead.reset()
	w.scans, w.imageBytes, w.reloaded = w.scans[:0], 0, false
	w.reads.reset()
	w.table.reset()
	w.log, w.ops, w.changes = emptied(w.log), emptied(w.ops), emptied(w.changes)
	w.hollows, w.clock, w.hadEffect, w.stamped = hollows{}, 0, false, 0
	writeSets.Put(w)
}

// get returns the transaction's own value of key, or else notes the read.
func (w *writeSet) get(key []byte, hash uint64) (value []byte, own bool, err error) {
	if w.spilled != nil {
		return w.getSpilled(key, hash)
	}
	if len(w.log) > 0 {
		value, own = w.table.get(key, hash, w.clock)
	}
	if !own {
		w.reads.addKey(key)
	}
	return value, own, nil
}

func (w *writeSet) set(entry write, key []byte, hash uint64, value []byte) {
	w.clock++
	entry.clock, entry.node = w.clock, w.table.set(w.keys.clone(key), hash, w.clock, value)
	entry.version = entry.node.newest.Load()
	entry.first = entry.version.older == nil
	w.log, w.imageBytes = append(w.log, entry), w.imageBytes+len(entry.value)
	if value != nil {
		w.hollows.fill(entry.node.key)
	}
}

func (w *writeSet) clear(span Span) {
	w.clock++
	span = Span{w.keys.clone(span.Start), w.keys.clone(span.End)}
	w.table.clear(span, w.clock)
	w.log = append(w.log, write{kind: rangeWrite, clock: w.clock, key: span.Start, value: span.End})
}

func (w *writeSet) stamp(prefix, value []byte) {
	key := w.keys.take(len(prefix) + kv.StampBytes)
	copy(key, prefix)
	w.clock++
	w.log = append(w.log, write{kind: stampedWrite, clock: w.clock, key: key, value: value})
	w.imageBytes += len(key) + cap(value)
}

// savepoint ends an epoch, which tells spilling that the versions so far may be
// wanted again.
func (w *writeSet) savepoint() uint64 {
	w.clock |= epochMask
	return w.clock
}

func (w *writeSet) rollback(clock uint64) {
	if w.spilled != nil && w.spilled.DropAfter(clock) {
		w.hollows, w.spilled.stamps = hollows{}, -1
	}
	if w.spilled != nil && w.spilled.Empty() && (len(w.log) == 0 || w.log[0].clock > clock) {
		w.closeSpilled()
	}
	length := sort.Search(len(w.log), func(i int) bool { return w.log[i].clock > clock })
	for _, undone := range slices.Backward(w.log[length:]) {
		if undone.node != nil {
			undone.node.dropAfter(undone.clock - 1)
			w.hollows.fill(undone.node.key)
		} else if undone.kind == rangeWrite {
			w.hollows = hollows{}
			for piece := range w.table.cleared.within(Span{undone.key, undone.value}) {
				piece.dropAfter(undone.clock - 1)
			}
		}
	}
	clear(w.log[length:])
	w.log = w.log[:length]
}

// resolve works out the net effect, ahead of the store's lock.
func (w *writeSet) resolve() {
	// Keys whose first write was plain and a later one watched are rare.
	var lateBefore map[*node][]byte
	for i := range w.log {
		switch entry := &w.log[i]; {
		case entry.kind == rangeWrite:
			w.ops = append(w.ops, commitlog.Op{Kind: commitlog.DeleteRange, Key: entry.key, Value: entry.value})
		case entry.kind == watchedWrite && !entry.first:
			if lateBefore == nil {
				lateBefore = map[*node][]byte{}
			}
			lateBefore[entry.node] = entry.value
		case entry.kind == stampedWrite:
			w.stamped++
		}
	}
	for i := range w.log {
		if entry := &w.log[i]; entry.first {
			w.resolveKey(entry, lateBefore)
		}
	}
	for i := 0; w.stamped > 0 && i < len(w.log); i++ {
		if entry := &w.log[i]; entry.kind == stampedWrite {
			w.ops = append(w.ops, commitlog.Op{Kind: commitlog.Put, Key: entry.key, Value: entry.value})
		}
	}
}

func (w *writeSet) resolveKey(first *write, lateBefore map[*node][]byte) {
	n := first.node
	op := commitlog.Op{Kind: commitlog.Put, Key: n.key}
	if op.Value, _ = w.table.resolve(n.key, n.newest.Load(), w.clock); op.Value == nil {
		op.Kind = commitlog.Delete
	}
	w.ops = append(w.ops, op)
	before, watched := first.value, first.kind == watchedWrite
	if !watched {
		before, watched = lateBefore[n]
	}
	if watched {
		w.changes = append(w.changes, kv.Change{Key: n.key, Before: before, After: op.Value})
	}
}

// setStamps completes the stamped keys for the commit seq.
func (w *writeSet) setStamps(seq uint64) {
	for i, op := range w.ops[len(w.ops)-w.stamped:] {
		stamp := op.Key[len(op.Key)-kv.StampBytes:]
		binary.BigEndian.PutUint64(stamp, seq)
		binary.BigEndian.PutUint32(stamp[8:], uint32(i))
	}
}

// touches tells whether the resolved writes fall in spans.
func (w *writeSet) touches(spans sortedSpans) bool {
	return slices.ContainsFunc(w.ops, func(op commitlog.Op) bool {
		if op.Kind == commitlog.DeleteRange {
			return spans.overlaps(Span{op.Key, op.Value})
		}
		return spans.contains(op.Key)
	})
}
