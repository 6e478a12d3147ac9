//go:build tikv

package tikv

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/kv"
)

// noteSlots is how many keys hold the notes. A key for each note would leave TiKV
// thousands of deleted keys a second, and every read of the notes would cross them.
const noteSlots = 64

// changeNotes returns all notes. The new ones share a slot, an empty one if there
// is any, so that nodes that post do not conflict with a round that settles.
func (t *txn) changeNotes(changes []kv.Entry) (all []kv.Entry) {
	unapplied := map[string][]byte{}
	for _, change := range changes {
		unapplied[string(change.Key)] = change.Value
	}
	keys := make([][]byte, noteSlots)
	for i, slot := range rand.Perm(noteSlots) {
		keys[i] = t.key(notesKind, []byte{byte(slot)})
	}
	cells := t.get(keys...)
	var slots [noteSlots][]kv.Entry
	var changed [noteSlots]bool
	for i, c := range cells {
		t.load(c, &slots[i])
		for at, note := range slots[i] {
			if value, found := unapplied[string(note.Key)]; found {
				slots[i][at].Value, changed[i] = value, true
				delete(unapplied, string(note.Key))
			}
		}
	}
	roomy := max(slices.IndexFunc(cells, func(c []byte) bool { return c == nil }), 0)
	for key, value := range unapplied {
		if value != nil {
			slots[roomy], changed[roomy] = append(slots[roomy], kv.Entry{Key: []byte(key), Value: value}), true
		}
	}
	for i, notes := range slots {
		notes = slices.DeleteFunc(notes, func(note kv.Entry) bool { return note.Value == nil })
		switch all = append(all, notes...); {
		case changed[i] && len(notes) > 0:
			t.save(keys[i], cells[i], notes)
		case changed[i]:
			t.release(cells[i])
			t.delete(keys[i])
		}
	}
	return all
}

func (b *backend) Notes(ctx context.Context, changes []kv.Entry) (notes []kv.Entry, err error) {
	err = b.transact(ctx, func(t *txn) error {
		notes = t.changeNotes(changes)
		return nil
	})
	return notes, err
}

func (b *backend) Post(ctx context.Context, notes []kv.Entry, after uint64, limit int) ([][]byte, error) {
	if _, err := b.Notes(ctx, notes); err != nil {
		return nil, err
	}
	return b.Log(ctx, after, limit)
}
