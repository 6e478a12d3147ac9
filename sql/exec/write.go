package exec

import (
	"bytes"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/graph"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// change takes one record from one state to another. NONE is the state of a
// record that does not exist.
type change struct {
	table         *table
	id            value.Value
	key           []byte
	stored        []byte // The encoding of before.
	before, after value.Value
	loadedAt      uint64 // The transaction's count of writes when stored was read.

	visible       value.Value    // What a restricted caller may see of before.
	input         value.Value    // The fields that the statement gave.
	ends          *edgeEndpoints // Set if after is an edge.
	wasEdge       bool
	keepsReadOnly bool // Leaving a read-only field out does not remove it.
}

// changeOf starts a change to a record, which need not exist.
func (t *Tx) changeOf(tb *table, id value.Value) (change, error) {
	return t.changeFrom(kv.Txn.Get, tb, id)
}

// lookup reads the stored form of a record.
type lookup func(tx kv.Txn, key []byte) ([]byte, error)

// lookupOfNew is for the id that newID makes of given. No record has a random one.
func lookupOfNew(given value.Value) lookup {
	if given.IsNone() {
		return func(kv.Txn, []byte) ([]byte, error) { return nil, nil }
	}
	return kv.GetNew
}

func (t *Tx) changeFrom(get lookup, tb *table, id value.Value) (change, error) {
	t.key = keys.AppendRecord(t.key[:0], tb.Space, id.Record().Key)
	if len(t.key) > kv.MaxKeyBytes {
		return change{}, fmt.Errorf("the id of a record of '%s' takes more than %d bytes", tb.Name, kv.MaxKeyBytes)
	}
	ch := change{table: tb, id: id, key: bytes.Clone(t.key)}
	err := ch.loadFrom(get, t)
	return ch, err
}

func (ch *change) load(t *Tx) error { return ch.loadFrom(kv.Txn.Get, t) }

func (ch *change) loadFrom(get lookup, t *Tx) (err error) {
	if err := t.tick(); err != nil {
		return err
	}
	ch.before, ch.loadedAt = value.None, t.writes
	if ch.stored, err = get(t.txn, ch.key); ch.stored != nil {
		ch.before = value.Encoded(ch.stored)
		t.work.ReadBytes += int64(len(ch.stored))
	}
	return err
}

// hides reports whether the caller may not see all of a top-level field as it is stored.
func (ch *change) hides(field string) bool {
	return !ch.visible.IsNone() && !value.Identical(ch.visible.Get(field), ch.before.Get(field))
}

// hidesAny is hides for the whole record.
func (ch *change) hidesAny() bool {
	return !ch.visible.IsNone() && !value.Identical(ch.visible, ch.before)
}

// stale reports whether any record has been written since the change was loaded.
func (ch *change) stale(t *Tx) bool { return ch.loadedAt != t.writes }

// write makes a change, and keeps all that derives from the record in step with
// it. Every change to a record passes through here: a statement's, an import's,
// a cascade's and a view's.
func (t *Tx) write(ch *change) (err error) {
	if err := t.refresh(ch); err != nil {
		return err
	}
	var encoded []byte
	if !ch.after.IsNone() {
		if encoded, err = value.EncodeRecord(&t.record, ch.after); err != nil {
			return fmt.Errorf("cannot store %s: %w", ch.id, err)
		}
	}
	if bytes.Equal(encoded, ch.stored) && (ch.ends == nil || ch.wasEdge) {
		return nil
	}
	t.writes++
	if !ch.table.Def.Drop {
		if err := t.store(ch, encoded); err != nil {
			return err
		}
	}
	for _, view := range ch.table.views {
		if err := t.updateView(view, ch); err != nil {
			return err
		}
	}
	if t.importing {
		return nil
	}
	return t.fireEvents(ch)
}

// refresh catches up with what the code that drafted a change may have done:
// defined something, or written the very record.
func (t *Tx) refresh(ch *change) (err error) {
	if ch.table.db != t.db {
		space := ch.table.Space
		if ch.table, err = t.table(ch.table.Name); err != nil {
			return err
		}
		if ch.table.Space != space {
			return fmt.Errorf("the table '%s' was replaced while a statement wrote to it", ch.table.Name)
		}
	}
	if !ch.stale(t) {
		return nil
	}
	drafted := ch.stored
	if err := ch.load(t); err != nil || ch.after.IsNone() || bytes.Equal(drafted, ch.stored) {
		return err
	}
	return fmt.Errorf("a field's clause wrote to %s while that record was being written", ch.id)
}

// store writes the record and the keys that derive from it alone.
func (t *Tx) store(ch *change, encoded []byte) error {
	tb := ch.table
	for _, ix := range tb.indexes {
		if err := t.updateIndex(ix, ch); err != nil {
			return err
		}
	}
	if err := t.txn.Replace(ch.key, ch.stored, encoded); err != nil {
		return err
	}
	if err := t.updateLinks(ch); err != nil {
		return err
	}
	for _, field := range tb.references {
		if err := t.updateReferences(tb, field, ch.id, ch.before, ch.after); err != nil {
			return err
		}
	}
	if tb.feed != nil {
		return feed.Append(t.txn, tb.Space, ch.stored, encoded)
	}
	return nil
}

func (t *Tx) updateLinks(ch *change) error {
	g := t.graph(ch.table.db)
	if ch.after.IsNone() {
		return g.Unlink(ch.before)
	}
	if ch.ends == nil || ch.wasEdge {
		return nil
	}
	edge, ok := graph.EdgeOf(ch.after)
	if !ok {
		return fmt.Errorf("the in and out of the edge %s must be record ids", ch.id)
	}
	t.unlinked = unlinkedTable{}
	return g.Link(ch.table.Space, edge)
}
