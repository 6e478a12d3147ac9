package local

import (
	"context"
	"errors"

	"github.com/varodb/varo/kv"
)

var errReservedKey = errors.New("the key is empty or begins with 0x00")

// txn is small and never reused, so a stale handle can only find itself
// finished. The bulky part, writes, is pooled.
type txn struct {
	view   *view // Nil once finished.
	seq    uint64
	writes *writeSet // Nil if read-only.
}

func storable(key []byte) bool { return checkKey(key, 0) == nil }

func checkKey(key []byte, suffixBytes int) error {
	if len(key) == 0 || key[0] == 0 {
		return errReservedKey
	}
	if len(key)+suffixBytes > kv.MaxKeyBytes {
		return kv.ErrKeyTooLong
	}
	return nil
}

// userStart keeps a range clear of the store's own keys.
func userStart(start []byte) []byte {
	if less(start, firstUserKey) {
		return firstUserKey
	}
	return start
}

func (t *txn) Seq() uint64 { return t.seq }

func (t *txn) Get(key []byte) ([]byte, error) {
	if t.view == nil {
		return nil, kv.ErrFinished
	}
	hash := hashKey(key)
	if t.writes != nil {
		if value, own, err := t.writes.get(key, hash); own || err != nil {
			return value, err
		}
		if value, ok := t.view.peek(key, hash, t.seq); ok || !storable(key) {
			return value, nil
		}
		return t.writes.ahead.get(t.view, key, hash)
	}
	return t.view.get(key, hash, t.seq)
}

func (t *txn) GetMany(keys, values [][]byte) error {
	if t.view == nil {
		return kv.ErrFinished
	}
	var missing []int
	var hashes [warmedKeys]uint64
	for i, key := range keys {
		if i%warmedKeys == 0 {
			t.view.warm(keys[i:min(i+warmedKeys, len(keys))], &hashes)
		}
		hash := hashes[i%warmedKeys]
		var value []byte
		var ok bool
		if t.writes != nil {
			var err error
			if value, ok, err = t.writes.get(key, hash); err != nil {
				return err
			}
		}
		if !ok {
			value, ok = t.view.peek(key, hash, t.seq)
		}
		if ok || !storable(key) {
			values[i] = value
		} else {
			missing = append(missing, i)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return t.view.fetch(keys, values, missing)
}

func (t *txn) prepareWrite() error {
	if t.view == nil {
		return kv.ErrFinished
	}
	if t.writes == nil {
		return kv.ErrReadOnly
	}
	return t.makeRoom()
}

func (t *txn) checkWrite(key []byte, suffixBytes int) error {
	if err := t.prepareWrite(); err != nil {
		return err
	}
	return checkKey(key, suffixBytes)
}

func nonNil(value []byte) []byte {
	if value == nil {
		return []byte{}
	}
	return value
}

func (t *txn) Put(key, value []byte) error { return t.set(key, nonNil(value)) }

func (t *txn) Delete(key []byte) error { return t.set(key, nil) }

func (t *txn) set(key, value []byte) error {
	if err := t.checkWrite(key, 0); err != nil {
		return err
	}
	t.writes.set(write{kind: plainWrite}, key, hashKey(key), value)
	return nil
}

func (t *txn) Replace(key, before, after []byte) error {
	if err := t.checkWrite(key, 0); err != nil {
		return err
	}
	w, hash := t.writes, hashKey(key)
	if w.spilled != nil {
		before = nil // It is read again if anyone wants it.
		w.reads.addKey(key)
	} else if _, own := w.table.get(key, hash, w.clock); own {
		// The caller read its own write, but watchers want the committed image.
		w.reads.addKey(key)
		var err error
		if before, err = t.view.get(key, hash, t.seq); err != nil {
			return err
		}
	}
	w.set(write{kind: watchedWrite, value: before}, key, hash, after)
	return nil
}

func (t *txn) DeleteRange(start, end []byte) error {
	if err := t.prepareWrite(); err != nil {
		return err
	}
	if span := (Span{userStart(start), end}); !span.empty() {
		t.writes.clear(span)
	}
	return nil
}

func (t *txn) PutStamped(prefix, value []byte) error {
	if err := t.checkWrite(prefix, kv.StampBytes); err != nil {
		return err
	}
	t.writes.stamp(prefix, nonNil(value))
	return nil
}

func (t *txn) Savepoint() kv.Savepoint {
	if t.writes == nil {
		return 0
	}
	return kv.Savepoint(t.writes.savepoint())
}

func (t *txn) RollbackTo(point kv.Savepoint) {
	if t.writes != nil {
		t.writes.rollback(uint64(max(point, 0)))
	}
}

func (t *txn) BeforeEffect() error {
	if t.view == nil {
		return kv.ErrFinished
	}
	if t.writes != nil {
		t.writes.hadEffect = true
	}
	return t.view.store.awaitDurable(t.position())
}

func (t *txn) position() position { return position{t.view.era, t.seq} }

func (t *txn) Commit() error {
	if t.view == nil {
		return kv.ErrFinished
	}
	s := t.view.store
	at, err := s.commit(context.Background(), t, nil)
	t.Cancel()
	if err != nil {
		return err
	}
	return s.awaitDurable(at)
}

func (t *txn) Cancel() {
	if t.view == nil {
		return
	}
	if t.writes == nil {
		t.view.hold(-1, 0)
	} else {
		t.view.hold(-1, -1)
		t.writes.release(&t.view.store.writeBudget)
	}
	t.view, t.writes = nil, nil
}
