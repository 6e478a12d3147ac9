package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var verbNames = map[syntax.Verb]string{syntax.Create: "CREATE", syntax.Update: "UPDATE", syntax.Upsert: "UPSERT", syntax.Delete: "DELETE"}

// minBatchAhead is how many listed records are worth reading before they are changed.
const minBatchAhead = 4

// mutation is a compiled CREATE, UPDATE, UPSERT or DELETE.
type mutation struct {
	query
	verb    syntax.Verb
	targets []evalFunc
	data    *data
	output  *output
	// reads is what the data clause may read from the row.
	reads analyze.FieldSet
}

func (c *compiler) mutation(e *syntax.Mutation) *mutation {
	m := &mutation{verb: e.Verb, targets: c.exprs(e.Targets)}
	defer func(group *grouping) { c.group = group }(c.group)
	c.group = nil
	c.query(&m.query, e.Where, e.With)
	m.data, m.output = c.data(e.Data), c.output(e.Output, e.Verb)
	m.reads.Add(&syntax.Mutation{Data: e.Data, Where: e.Where})
	return m
}

func (c *compiler) mutationStatement(e *syntax.Mutation) evalFunc {
	if e.Explain != nil {
		plain := *e
		plain.Explain = nil
		return c.explained(&plain, false, planAsValue)
	}
	m := c.mutation(e)
	return c.bounded(e.Timeout, e.Version, c.writing(e, m.output, e.Only, func(w *writer) error {
		defer w.pop(len(w.stack))
		targets, err := w.push(m.targets)
		if err != nil {
			return err
		}
		m.start(w.Tx)
		for _, target := range targets {
			if err := m.apply(w, target); err != nil {
				return err
			}
		}
		return nil
	}))
}

func (m *mutation) apply(w *writer, target value.Value) error {
	defer w.work.Rewind(w.work.Mark())
	if target.IsList() {
		return m.applyToEach(w, target.Items())
	}
	if target.Kind() == value.KindObject && target.Get("id").Kind() == value.KindRecord {
		target = target.Get("id")
	}
	name, ids, isTable := tableOf(target)
	switch {
	case isTable && m.verb != syntax.Create:
		return m.applyToMatches(w, name, ids)
	case isTable && ids == nil:
		return m.create(w, name)
	case !isTable && target.Kind() == value.KindRecord:
		return m.applyToRecord(w, target)
	}
	return fmt.Errorf("%s needs a table or a record id, but found %s", verbNames[m.verb], target)
}

func (m *mutation) applyToEach(w *writer, targets []value.Value) error {
	var ahead linkReader
	for batch := range slices.Chunk(targets, linkBatch) {
		// This only fills the store's cache, in one call: a change may alter the next record.
		if m.verb != syntax.Create && len(batch) >= minBatchAhead {
			if err := ahead.read(w.Tx, batch); err != nil {
				return err
			}
		}
		for _, target := range batch {
			if err := m.apply(w, target); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *mutation) table(w *writer, name string) (*table, error) {
	if m.verb == syntax.Create || m.verb == syntax.Upsert {
		return w.tableToFill(name)
	}
	tb, err := w.table(name)
	if err != nil {
		return nil, err
	}
	return w.writable(tb)
}

func (m *mutation) applyToRecord(w *writer, id value.Value) error {
	tb, err := m.table(w, id.Record().Table)
	if tb == nil {
		return err
	}
	get := lookup(kv.Txn.Get)
	if m.verb == syntax.Create {
		get = kv.GetNew
	}
	ch, err := w.changeFrom(get, tb, id)
	switch {
	case err != nil:
		return err
	case ch.stored != nil && m.verb == syntax.Create:
		return fault.AlreadyExists("record", id.String())
	case ch.stored != nil:
		return m.change(w, &ch, m.where)
	case m.verb == syntax.Update || m.verb == syntax.Delete:
		return nil
	}
	defer w.pop(len(w.stack))
	operands, err := w.operandsOn(value.None, m.data)
	if err != nil {
		return err
	}
	// An operand may itself have made the record.
	if ch.stale(w.Tx) {
		return m.createWithID(w, get, tb, id, operands)
	}
	return w.save(&ch, m.data, operands)
}

// change updates or deletes a record that exists, if it meets filter.
func (m *mutation) change(w *writer, ch *change, filter evalFunc) error {
	guard := &ch.table.permissions.updating
	if m.verb == syntax.Delete {
		guard = &ch.table.permissions.deleting
	}
	row, err := w.rowToChange(ch, guard, &m.reads)
	if row.IsNone() {
		return err
	}
	if filter != nil {
		if verdict, err := w.on(row, filter); err != nil || !verdict.Truthy() {
			return err
		}
	}
	if m.verb == syntax.Delete {
		return w.delete(ch)
	}
	return w.update(ch, row, m.data)
}

// create makes a record whose id its data gives, or else chance.
func (m *mutation) create(w *writer, name string) error {
	tb, err := m.table(w, name)
	if tb == nil {
		return err
	}
	defer w.pop(len(w.stack))
	operands, err := w.operandsOn(value.None, m.data)
	if err != nil {
		return err
	}
	given := m.data.given(operands, "id")
	id, err := newID(tb.Name, given)
	if err != nil {
		return err
	}
	if m.verb == syntax.Create {
		return m.createWithID(w, lookupOfNew(given), tb, id, operands)
	}
	// UPSERT on a table updates the record that holds its unique values.
	err = w.undoable(func() error { return m.createWithID(w, lookupOfNew(given), tb, id, operands) })
	if duplicate, ok := errors.AsType[*ordered.Duplicate](err); ok && given.IsNone() && duplicate.Record.Record().Table == name {
		if m.where != nil {
			return nil // That record has just failed the WHERE.
		}
		return m.createWithID(w, kv.Txn.Get, tb, duplicate.Record, operands)
	}
	return err
}

func (m *mutation) createWithID(w *writer, get lookup, tb *table, id value.Value, operands []value.Value) error {
	ch, err := w.changeFrom(get, tb, id)
	switch {
	case err != nil:
		return err
	case ch.stored == nil:
		return w.save(&ch, m.data, operands)
	case m.verb == syntax.Create:
		return fault.AlreadyExists("record", id.String())
	}
	if row, err := w.rowToChange(&ch, &tb.permissions.updating, &m.reads); row.IsNone() {
		return err
	}
	return w.save(&ch, m.data, operands)
}

// newID returns the id of a new record, from the value of its id field.
func newID(table string, given value.Value) (value.Value, error) {
	if given.IsNone() {
		return value.Record(table, value.RandomKey()), nil
	}
	if given.Kind() == value.KindRecord {
		given = given.Record().Key
	}
	key, err := value.RecordKey(given)
	if err == nil && (key.Kind() == value.KindRange || key.Kind() == value.KindString && key.Str() == "") {
		err = fmt.Errorf("%s cannot be the id of a record", given)
	}
	return value.Record(table, key), err
}

// applyToMatches changes the rows that match. It finds them all first, so that
// no row is met twice, and changes them in the order of their ids, so that
// neither the result nor an error depends on an index.
func (m *mutation) applyToMatches(w *writer, name string, ids *value.Span) error {
	if m.verb == syntax.Upsert && ids == nil && m.cond == nil {
		return m.create(w, name)
	}
	tb, err := m.table(w, name)
	if tb == nil {
		return err
	}
	matches := w.work.Sorter(1, 0, spill.ByBytes)
	if err := m.find(w.Tx, tb, ids, &matches); err != nil {
		return err
	}
	if matches.Empty() && m.verb == syntax.Upsert && ids == nil {
		return m.create(w, name)
	}
	mark := w.work.Mark()
	return matches.Drain(func(key []value.Value) (bool, error) {
		w.work.Rewind(mark)
		ch := change{table: tb, key: key[0].Bytes()}
		// An earlier row's event or cascade may have deleted it.
		if err := ch.load(w.Tx); err != nil || ch.stored == nil {
			return true, err
		}
		ch.id = ch.before.Get("id")
		return true, m.change(w, &ch, nil)
	})
}

// find adds the keys of the records that the caller may see and that match.
func (m *mutation) find(t *Tx, tb *table, ids *value.Span, matches *spill.Sorter) error {
	outer := t.row
	defer func() { t.row = outer }()
	var s scan
	if err := t.openScan(&s, &m.query, tb, ids, 0); err != nil {
		return err
	}
	var room []byte
	return m.nearestRows(t, func(sink rowSink) error { return s.rows(t, sink) }, func(row value.Value) (bool, error) {
		id := row.Get("id")
		if id.Kind() != value.KindRecord {
			return true, nil
		}
		t.key = keys.AppendRecord(t.key[:0], tb.Space, id.Record().Key)
		if cap(room)-len(room) < len(t.key) {
			room = make([]byte, 0, max(len(t.key), min(2*cap(room), 16<<10)))
		}
		room = append(room, t.key...)
		return true, matches.AddOwned(value.Bytes(room[len(room)-len(t.key):]))
	})
}
