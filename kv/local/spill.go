package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/spill"
)

const (
	// maxHeldBytes keeps one commit from holding the commit lock for long.
	maxHeldBytes = 64 << 20
	// maxChargeStep is what a write set may take without asking, so small
	// transactions never touch the shared count.
	maxChargeStep = 64 << 10
	// What a write and a noted read cost beside their keys and the memtable.
	writeBytes = 160
	readBytes  = 96
	// epochMask covers the bits of a clock that count writes between savepoints.
	epochMask = 1<<24 - 1
	// maxHollows is how many hollows outlive a spill.
	maxHollows = 1024
)

// writeBudget is the memory of all open write sets together.
type writeBudget struct {
	limitBytes int
	stepBytes  int
	usedBytes  atomic.Int64
}

// mostHeld is the size of the largest write set that commits through the log.
func (b *writeBudget) mostHeld() int { return min(b.limitBytes/2, maxHeldBytes) }

// spilled is the part of a write set that is on disk. Range deletes stay in
// memory. A stamped write is kept under a key that begins with 0x00.
type spilled struct {
	spill.Stack
	// stamps counts the live stamped writes, or is -1 after a rollback.
	stamps int
}

var stampedKeys = kv.Range{End: firstUserKey}

func (w *writeSet) heldBytes() int {
	return w.table.bytes + w.imageBytes + len(w.log)*writeBytes + len(w.reads.spans)*readBytes + w.reads.keyBytes
}

// makeRoom runs before a write. One transaction cannot make another spill, so
// each keeps to half of what the others leave, and there is always room.
func (t *txn) makeRoom() error {
	w, s := t.writes, t.view.store
	held, budget := w.heldBytes(), &s.writeBudget
	if held < w.chargedBytes+budget.stepBytes {
		return nil
	}
	free := budget.limitBytes - int(budget.usedBytes.Load()) + w.chargedBytes
	switch {
	case s.ingester == nil && held > free:
		return fmt.Errorf("%w: a memory store holds up to %d bytes of uncommitted writes", kv.ErrTooLarge, budget.limitBytes)
	case s.ingester != nil && held > min(free/2, maxHeldBytes):
		if err := s.spillWrites(w); err != nil {
			return err
		}
	}
	w.charge(budget, w.heldBytes())
	return nil
}

func (w *writeSet) charge(budget *writeBudget, bytes int) {
	budget.usedBytes.Add(int64(bytes - w.chargedBytes))
	w.chargedBytes = bytes
}

// distinct implements spill.Stack.Distinct.
func (w *writeSet) distinct(older, newer uint64) bool {
	return older|epochMask != newer|epochMask ||
		slices.ContainsFunc(w.scans, func(clock uint64) bool { return older <= clock && clock < newer })
}

// spillWrites moves w's writes to disk. After an error w reads as before.
func (s *Store) spillWrites(w *writeSet) error {
	if w.spilled == nil {
		w.spilled = &spilled{Dir: s.bulkDir(), Cache: &s.spillCache, Distinct: w.distinct}
	}
	var ranges []write
	for _, entry := range w.log {
		if entry.kind == rangeWrite {
			ranges = append(ranges, entry)
		}
	}
	if len(ranges) > maxSpans {
		return fmt.Errorf("%w: it deletes more than %d ranges", kv.ErrTooLarge, maxSpans)
	}
	if err := w.spilled.push(w.log); err != nil {
		return fmt.Errorf("spill a transaction's writes: %w", err)
	}
	w.table, w.log, w.imageBytes = memtable{}, ranges, 0
	for _, entry := range ranges {
		w.table.clear(Span{entry.key, entry.value}, entry.clock)
	}
	if limit := max(w.chargedBytes/(8*readBytes), maxPooledItems); len(w.reads.spans) > limit {
		w.reads.fold(limit / 2)
	}
	if w.hollows.tree != nil && w.hollows.tree.Len() > maxHollows {
		w.hollows = hollows{}
	}
	return nil
}

func (d *spilled) push(log []write) error {
	stamps := d.stamps
	if stamps < 0 {
		stamps = 0
		if err := d.Scan(stampedKeys, spill.Latest, func(spill.Entry) bool { stamps++; return true }); err != nil {
			return err
		}
	}
	entries := make([]spill.Entry, 0, len(log))
	for _, entry := range log {
		if entry.kind == stampedWrite {
			entries = append(entries, spill.Entry{Key: hideStamped(entry.key, stamps), Value: entry.value, Clock: entry.clock})
			stamps++
		} else if entry.kind != rangeWrite {
			entries = append(entries, spill.Entry{Key: entry.node.key, Value: entry.version.value, Clock: entry.clock, Watched: entry.kind == watchedWrite})
		}
	}
	slices.SortFunc(entries, func(a, b spill.Entry) int {
		return cmp.Or(bytes.Compare(a.Key, b.Key), cmp.Compare(b.Clock, a.Clock))
	})
	err := d.Push(slices.Values(entries))
	if err == nil {
		d.stamps = stamps
	}
	return err
}

// A hidden key is 0x00, the stamped key's length, and that key with its position
// set. The writes under one prefix are then adjacent and in call order.
const hiddenHeaderBytes = 3

func hideStamped(key []byte, position int) []byte {
	hidden := binary.BigEndian.AppendUint16(make([]byte, 1, hiddenHeaderBytes+len(key)), uint16(len(key)))
	return binary.BigEndian.AppendUint32(append(hidden, key[:len(key)-4]...), uint32(position))
}

func stampedPrefix(hidden []byte) []byte {
	return hidden[hiddenHeaderBytes : len(hidden)-kv.StampBytes]
}

func stampedPosition(hidden []byte) uint32 { return binary.BigEndian.Uint32(hidden[len(hidden)-4:]) }

// getSpilled is get for a write set that is partly on disk.
func (w *writeSet) getSpilled(key []byte, hash uint64) (value []byte, own bool, err error) {
	var v *version
	if n := w.table.find(key, hash); n != nil {
		v = n.newest.Load()
	}
	if v == nil && storable(key) {
		e, found, err := w.spilled.Get(key)
		if err != nil {
			return nil, false, err
		}
		if found {
			v = &version{seq: e.Clock, value: e.Value}
		}
	}
	if value, own = w.table.resolve(key, v, w.clock); !own {
		w.reads.addKey(key)
	}
	return value, own, nil
}

// gatherSpilled reads the spilled writes of the window as of clock, and ends the
// window where they become too many.
func (s *scanner) gatherSpilled(d *spilled, clock uint64) error {
	s.gathered.reset()
	var previous []byte
	r := kv.Range{Start: s.window.Start, End: s.window.End, Reverse: s.reverse, Expect: s.limit}
	err := d.Scan(r, clock, func(e spill.Entry) bool {
		if s.gathered.index.count == s.limit || s.gathered.bytes > 2*ChunkBytes {
			s.cutBetween(previous, e.Key)
			return false
		}
		previous = s.gathered.set(e.Key, hashKey(e.Key), e.Clock, e.Value).key
		return true
	})
	s.gathered.order()
	return err
}

// netWrites passes visit the net effect on each key of a wholly spilled write
// set whose range deletes are in ranges.
func (d *spilled) netWrites(ranges *memtable, visit func(spill.Entry) error) (err error) {
	scanErr := d.Scan(kv.Range{Start: firstUserKey}, spill.Latest, func(e spill.Entry) bool {
		e.Value, _ = ranges.resolve(e.Key, &version{seq: e.Clock, value: e.Value}, spill.Latest)
		err = visit(e)
		return err == nil
	})
	return cmp.Or(err, scanErr)
}

// commitSpilled is commit for a write set that is partly on disk. One that is
// there only because others had the memory comes back, and goes through the log.
func (s *Store) commitSpilled(ctx context.Context, t *txn, held *reservation) (position, error) {
	w := t.writes
	if err := s.spillWrites(w); err != nil {
		return t.position(), err
	}
	w.charge(&s.writeBudget, w.heldBytes())
	entries, size := w.spilled.Size()
	queue, commit := s.reloadQueue, s.commitReloaded
	if size+entries*(writeBytes+nodeBytes) > int64(s.writeBudget.mostHeld()/2) {
		queue, commit = s.ingestQueue, s.commitIngested
	}
	if held != nil {
		queue = s.reservedQueue // The others' places may be waiting for held to end.
	}
	select {
	case queue <- struct{}{}:
		defer func() { <-queue }()
		return commit(ctx, t, held)
	case <-ctx.Done():
		return t.position(), ctx.Err()
	}
}

func (s *Store) commitReloaded(ctx context.Context, t *txn, held *reservation) (position, error) {
	w := t.writes
	err := w.spilled.netWrites(&w.table, func(e spill.Entry) (err error) {
		entry, hash := write{kind: plainWrite}, hashKey(e.Key)
		if e.Watched {
			entry.kind = watchedWrite
			entry.value, err = t.view.get(e.Key, hash, t.seq)
		}
		w.set(entry, e.Key, hash, bytes.Clone(e.Value))
		return err
	})
	var stamped []spill.Entry
	err = cmp.Or(err, w.spilled.Scan(stampedKeys, spill.Latest, func(e spill.Entry) bool {
		stamped = append(stamped, e)
		return true
	}))
	if err != nil {
		return t.position(), err
	}
	slices.SortFunc(stamped, func(a, b spill.Entry) int { return cmp.Compare(a.Clock, b.Clock) })
	for _, e := range stamped {
		w.stamp(stampedPrefix(e.Key), bytes.Clone(e.Value))
	}
	w.closeSpilled()
	w.reloaded = true
	w.charge(&s.writeBudget, w.heldBytes())
	return s.commit(ctx, t, held)
}

func (w *writeSet) closeSpilled() {
	if w.spilled != nil {
		w.spilled.Close()
		w.spilled = nil
	}
}
