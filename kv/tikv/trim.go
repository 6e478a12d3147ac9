//go:build tikv

package tikv

import (
	"context"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/shared"
)

// sweepBatch is how many keys one transaction of a sweep looks at.
const sweepBatch = 512

// Trim needs only the floor, since rounds have listed what they made garbage. It
// raises the floor first and deletes in small transactions. What a failure leaves
// goes with the next call.
func (b *backend) Trim(ctx context.Context, garbage *shared.Garbage) error {
	f, err := b.changeFloor(ctx, func(f *floor) { f.Seq = max(f.Seq, garbage.Floor) })
	if err != nil {
		return err
	}
	if err := b.sweep(ctx, logKind, f.Swept, f.Seq, (*txn).dropEntries); err != nil {
		return err
	}
	if err := b.sweep(ctx, garbageKind, f.Swept+1, f.Seq+1, (*txn).dropVersions); err != nil {
		return err
	}
	if _, err := b.changeFloor(ctx, func(now *floor) { now.Swept = max(now.Swept, f.Seq) }); err != nil {
		return err
	}
	for more := true; more && err == nil; {
		err = b.transact(ctx, func(t *txn) error {
			more = t.sweepCleared()
			return nil
		})
	}
	return err
}

func (b *backend) changeFloor(ctx context.Context, change func(*floor)) (f floor, err error) {
	err = b.transact(ctx, func(t *txn) error {
		s, _ := t.readState()
		f = s.floor
		change(&f)
		t.save(t.key(floorKind), nil, f)
		return nil
	})
	return f, err
}

// sweep passes drop the keys of a kind whose numbers are from up to but not including to.
func (b *backend) sweep(ctx context.Context, kind byte, from, to uint64, drop func(*txn, []kv.Entry)) error {
	for r := (kv.Range{Start: b.key(kind, number(from)), End: b.key(kind, number(to))}); ; {
		var batch []kv.Entry
		err := b.transact(ctx, func(t *txn) error {
			batch = t.scan(r, sweepBatch)
			drop(t, batch)
			return nil
		})
		if err != nil || len(batch) < sweepBatch {
			return err
		}
		r.Start = batch[sweepBatch-1].Key
	}
}

func (t *txn) dropEntries(log []kv.Entry) {
	for _, e := range log {
		t.release(e.Value)
		t.delete(e.Key)
	}
}

// dropVersions keeps a newest version, unless it is a deletion that is below the floor.
func (t *txn) dropVersions(garbage []kv.Entry) {
	keys := make([][]byte, len(garbage))
	for i, e := range garbage {
		keys[i] = e.Value
		t.delete(e.Key)
	}
	s, versions := t.readState(keys...)
	for i, key := range keys {
		if v := version(versions[i]); v != nil && (key[len(t.prefix)] == olderKind || !v.live() && v.seq() <= s.floor.Seq) {
			t.release(v.cell())
			t.delete(key)
		}
	}
}

// sweepCleared deletes the first keys of the oldest deleted range, if the floor has reached it.
func (t *txn) sweepCleared() (swept bool) {
	s, _ := t.readState()
	if len(s.clears) == 0 || s.clears[0].Seq > s.floor.Seq {
		return false
	}
	c := &s.clears[0]
	batch := t.scan(kv.Range{Start: t.key(newestKind, c.Start), End: t.key(newestKind, c.End)}, sweepBatch)
	for _, e := range batch {
		if v := version(e.Value); v.seq() < c.Seq {
			t.release(v.cell())
			t.delete(e.Key)
		}
	}
	if len(batch) == sweepBatch {
		c.Start = slices.Clone(t.userKey(batch[sweepBatch-1].Key))
	} else {
		s.clears = s.clears[1:]
	}
	t.save(t.key(clearsKind), s.clearsCell, s.clears)
	return true
}
