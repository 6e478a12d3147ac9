package shared

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"uuid"

	"github.com/tidwall/btree"

	"github.com/varodb/varo/kv"
)

// txn reads at a sequence number, and keeps its writes in memory.
type txn struct {
	store                      *Store
	seq, era                   uint64
	readOnly, ended, hadEffect bool
	assumptions

	reads   spans
	drafts  btree.Map[string, draft]
	clears  spans
	stamped []write
	undo    []func() // One for each write.
	bytes   int64
	// failure is that of a read. It fails the commit too, or a caller who goes on
	// after errors would take an outage for a fault of its own work.
	failure error
}

// draft is what a transaction has written to a key.
type draft struct {
	value, before []byte
	place         int // Orders the first writes, from 1.
	// knowsBefore is set if before is the key's value in the snapshot.
	watched, knowsBefore bool
}

var errOwnKey = errors.New("the key is empty, or belongs to the store")

func (t *txn) usable() error {
	switch {
	case t.ended:
		return kv.ErrFinished
	case t.store.ctx.Err() != nil:
		return kv.ErrClosed
	}
	return t.void
}

func (t *txn) notesReads() bool { return !t.readOnly || t.mayBeBehind }

func (t *txn) noteRead(read span) {
	if !t.notesReads() {
		return
	}
	if t.reads = append(t.reads, read); len(t.reads) > 2*maxSpans {
		t.reads = t.reads.bounded()
	}
}

func cleared(clears spans, key []byte) bool {
	return slices.ContainsFunc(clears, func(s span) bool { return s.contains(key) })
}

func (t *txn) Get(key []byte) ([]byte, error) {
	var value [1][]byte
	err := t.GetMany([][]byte{key}, value[:])
	return value[0], err
}

func (t *txn) GetMany(keys, values [][]byte) error {
	if err := t.usable(); err != nil {
		return err
	}
	wanted := make([]int, 0, len(keys))
	for i, key := range keys {
		d, drafted := t.drafts.Get(string(key))
		if values[i] = d.value; drafted || cleared(t.clears, key) {
			continue
		}
		if wanted = append(wanted, i); t.notesReads() {
			t.noteRead(point(key))
		}
	}
	return t.readKeys(keys, values, wanted)
}

// admit checks a write, and counts its memory until the transaction ends.
func (t *txn) admit(key []byte, keyBytes, valueBytes int) error {
	switch err := t.usable(); {
	case err != nil:
		return err
	case t.readOnly:
		return kv.ErrReadOnly
	case len(key) == 0 || key[0] == 0:
		return errOwnKey
	case keyBytes > kv.MaxKeyBytes:
		return kv.ErrKeyTooLong
	}
	size, limit := int64(keyBytes+valueBytes+2*overheadBytes), t.store.options.WriteSetBytes
	if t.store.unwritten.Add(size) > limit {
		t.store.unwritten.Add(-size)
		return fmt.Errorf("%w: on a shared store, a node's open transactions may write %d MiB in all", kv.ErrTooLarge, limit>>20)
	}
	t.bytes += size
	return nil
}

func present(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func (t *txn) Put(key, value []byte) error { return t.write(key, draft{value: present(value)}) }
func (t *txn) Delete(key []byte) error     { return t.write(key, draft{}) }

func (t *txn) Replace(key, before, after []byte) error {
	return t.write(key, draft{value: after, before: before, watched: true, knowsBefore: !cleared(t.clears, key)})
}

func (t *txn) write(key []byte, d draft) error {
	err := t.admit(key, len(key), len(d.value)+len(d.before))
	if err == nil {
		t.set(string(key), d)
	}
	return err
}

func (t *txn) set(key string, d draft) {
	if old, found := t.drafts.Get(key); found {
		d.place, d.before, d.knowsBefore, d.watched = old.place, old.before, old.knowsBefore, old.watched || d.watched
		t.undo = append(t.undo, func() { t.drafts.Set(key, old) })
	} else {
		t.undo = append(t.undo, func() { t.drafts.Delete(key) })
		d.place = len(t.undo)
	}
	t.drafts.Set(key, d)
}

func (t *txn) DeleteRange(start, end []byte) error {
	if err := t.admit(start, 0, len(start)+len(end)); err != nil || bytes.Compare(start, end) >= 0 {
		return err
	}
	t.drafts.Copy().Ascend(string(start), func(key string, _ draft) bool {
		if key < string(end) {
			t.set(key, draft{})
		}
		return key < string(end)
	})
	t.clears = append(t.clears, span{Start: bytes.Clone(start), End: bytes.Clone(end)})
	t.undo = append(t.undo, func() { t.clears = t.clears[:len(t.clears)-1] })
	return nil
}

func (t *txn) PutStamped(prefix, value []byte) error {
	if err := t.admit(prefix, len(prefix)+kv.StampBytes, len(value)); err != nil {
		return err
	}
	t.stamped = append(t.stamped, write{Key: bytes.Clone(prefix), Value: present(value)})
	t.undo = append(t.undo, func() { t.stamped = t.stamped[:len(t.stamped)-1] })
	return nil
}

func (t *txn) Savepoint() kv.Savepoint { return kv.Savepoint(len(t.undo)) }

func (t *txn) RollbackTo(point kv.Savepoint) {
	for last := len(t.undo) - 1; last >= int(point); last-- {
		t.undo[last]()
		t.undo = t.undo[:last]
	}
}

// BeforeEffect waits for no sync, as a snapshot holds only durable commits.
func (t *txn) BeforeEffect() error {
	if err := t.stand(t.usable()); err != nil {
		return err
	}
	t.hadEffect, t.mayGuess = true, false
	return nil
}

func (t *txn) Seq() uint64 {
	t.catchUp()
	return t.seq
}

func (t *txn) Commit() error { return t.commit(nil) }

// commit passes the reservations that are not older than own.
func (t *txn) commit(own *reservation) error {
	defer t.Cancel()
	if err := t.usable(); err != nil {
		return err
	}
	if len(t.undo) == 0 {
		return t.stand(nil)
	}
	if t.checkGuesses(); t.failure != nil || t.void != nil {
		return t.stand(t.failure)
	}
	p, err := t.propose()
	if err != nil {
		return t.stand(err)
	}
	if own != nil {
		p.Reservation = own.ID
	}
	return t.store.submit(p, t.era)
}

func (t *txn) propose() (*proposal, error) {
	id := uuid.New()
	p := &proposal{ID: id[:], Clears: t.clears.merged(), Stamped: t.stamped, Writes: make([]write, 0, t.drafts.Len())}
	var unknown [][]byte
	t.drafts.Scan(func(key string, d draft) bool {
		w := write{Key: []byte(key), Value: d.value}
		if d.watched {
			w.Place, w.Before = d.place, d.before
			t.noteRead(point(w.Key))
			if !d.knowsBefore {
				unknown = append(unknown, w.Key)
			}
		}
		p.Writes = append(p.Writes, w)
		return true
	})
	befores, err := t.readStored(unknown)
	if err != nil {
		return nil, err
	}
	for i, key := range unknown {
		at, _ := slices.BinarySearchFunc(p.Writes, write{Key: key}, compareWrites)
		p.Writes[at].Before = befores[i]
	}
	t.reads = t.reads.bounded()
	p.Base, p.Reads = t.seq, t.reads
	return p, nil
}

func (t *txn) Cancel() {
	if !t.ended {
		t.ended = true
		t.store.unwritten.Add(-t.bytes)
		t.store.unpin(t.seq)
	}
}
