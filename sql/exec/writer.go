package exec

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var errWriteInReadOnly = errors.New("a PERMISSIONS clause, a view, a live query or EXPLAIN cannot write")

// writer is a running statement that changes records. It decides what each
// record becomes, within the schema and the caller's permissions, and hands
// that to Tx.write.
type writer struct {
	*Tx
	output  *output
	results spill.List
}

// writing compiles a statement whose work is done by run.
func (c *compiler) writing(e syntax.Expr, out *output, only bool, run func(*writer) error) evalFunc {
	listed := c.listed == e && !only
	return func(t *Tx) (value.Value, error) {
		if t.readOnly {
			return value.None, errWriteInReadOnly
		}
		outer, w := t.enterStatement(), &writer{Tx: t, output: out, results: t.work.List(listed)}
		err := run(w)
		t.leaveStatement(outer)
		return t.shaped(&w.results, only, err)
	}
}

// writable refuses a view. An import skips one, giving nil: it fills itself.
func (t *Tx) writable(tb *table) (*table, error) {
	switch {
	case tb.Def.View == nil:
		return tb, nil
	case t.importing:
		return nil, nil
	}
	return nil, fmt.Errorf("the table '%s' is a view; write to its source instead", tb.Name)
}

// tableToFill returns the table for a new record, defining it if need be. It is
// nil if the caller can put nothing there.
func (t *Tx) tableToFill(name string) (*table, error) {
	tb, err := t.existingTable(name)
	if err != nil {
		return nil, err
	}
	if tb == nil {
		if t.restricted(auth.Edit) {
			return nil, nil // A new table would permit this caller nothing.
		}
		if t.db == nil {
			if err := t.Allow(auth.Edit, auth.Database, syntax.LevelNamespace); err != nil {
				return nil, err
			}
		}
		if _, err := t.catalog.EnsureTable(t.session.Namespace, t.session.Database, name, syntax.TableAny); err != nil {
			return nil, err
		}
		t.db = nil
		if tb, err = t.table(name); err != nil {
			return nil, err
		}
	}
	return t.writable(tb)
}

// rowToChange returns the stored row of a change as its statement's expressions
// see it, or NONE if guard refuses the change.
func (w *writer) rowToChange(ch *change, guard *permission, need *analyze.FieldSet) (value.Value, error) {
	tb := ch.table
	if !w.restricted(auth.Edit) {
		return w.withComputed(tb, ch.before, need)
	}
	whole, err := w.judged(tb, ch.before, analyze.AllFields)
	if err != nil {
		return value.None, err
	}
	if ok, err := w.permitsWrite(guard, whole, whole, whole); !ok {
		return value.None, err
	}
	// A caller may be allowed to change a row that it may not read.
	if ok, err := w.permits(&tb.permissions.selecting, whole); !ok {
		ch.visible = value.ObjectOf(value.Field{Name: "id", Value: ch.id})
		return ch.visible, err
	}
	if ch.visible, err = w.withoutHidden(tb, ch.before, whole); err != nil {
		return value.None, err
	}
	return w.masked(tb, ch.before, whole, need)
}

// operandsOn pushes the operands of d, evaluated on row.
func (w *writer) operandsOn(row value.Value, d *data) ([]value.Value, error) {
	outer := w.row
	w.row.this, w.row.inRow = row, true
	operands, err := w.push(d.operands)
	w.row = outer
	return operands, err
}

// update applies d to a record that exists. row is from rowToChange.
func (w *writer) update(ch *change, row value.Value, d *data) error {
	defer w.pop(len(w.stack))
	operands, err := w.operandsOn(row, d)
	if err != nil {
		return err
	}
	if ch.stale(w.Tx) { // An operand wrote, perhaps to this record.
		if err := ch.load(w.Tx); err != nil || ch.stored == nil {
			return err
		}
	}
	return w.save(ch, d, operands)
}

// save makes the new state of a record from its data, and writes it.
func (w *writer) save(ch *change, d *data, operands []value.Value) (err error) {
	if err := w.draft(ch, d, operands); err != nil {
		return w.concealedIfPartial(ch, err)
	}
	guard := &ch.table.permissions.updating
	if ch.stored == nil {
		guard = &ch.table.permissions.creating
	}
	if w.restricted(auth.Edit) && guard.none() {
		return nil
	}
	if err := w.checkKind(ch); err != nil {
		return err
	}
	if !w.importing {
		if err := w.applyRules(ch); err != nil {
			return w.concealedIfPartial(ch, err)
		}
	}
	if w.restricted(auth.Edit) {
		after, err := w.judged(ch.table, ch.after, analyze.AllFields)
		if err != nil {
			return err
		}
		if ok, err := w.permitsWrite(guard, after, ch.before, after); !ok {
			return err
		}
	}
	if err := w.write(ch); err != nil {
		return err
	}
	return w.emit(ch)
}

// concealedIfPartial keeps an error from quoting a row that the caller may not read.
func (w *writer) concealedIfPartial(ch *change, err error) error {
	if ch.visible.Len() == 1 && ch.before.Len() > 1 && fault.From(err).Kind != "Thrown" {
		return fmt.Errorf("the change to %s is not valid", ch.id)
	}
	return err
}

// draft sets ch.after to what the statement asks for, with its id and ends.
func (w *writer) draft(ch *change, d *data, operands []value.Value) (err error) {
	if d.kind == dataPatch && ch.hidesAny() {
		// A patch can copy and test fields, so it must not meet hidden ones.
		if _, err := d.apply(w.Tx, ch.visible, operands); err != nil {
			return err
		}
		if err := refuseReadingPatch(operands[0]); err != nil {
			return err
		}
	}
	meetsHidden := d.kind == dataPatch && ch.hidesAny()
	for _, set := range d.assignments {
		if field := set.place[0].name; ch.hides(field) {
			if set.place.filters() {
				return fmt.Errorf("a WHERE inside the field `%s` needs permission to select all of it", field)
			}
			meetsHidden = true
		}
	}
	// An index in a place, as in SET counts[kind], reads the row as an operand does.
	outer := w.row
	defer func() { w.row = outer }()
	if w.row.this, w.row.inRow = ch.before, true; w.restricted(auth.Edit) {
		w.row.this = ch.visible
	}
	if ch.after, err = d.apply(w.Tx, ch.before, operands); err != nil && meetsHidden {
		return w.concealed(err)
	} else if err != nil {
		return err
	}
	ch.keepsReadOnly = d.kind == dataContent
	if len(ch.table.events) > 0 {
		ch.input = d.input(operands, ch.after)
	}
	if given := ch.after.Get("id"); !value.Identical(given, ch.id) {
		if named, err := newID(ch.table.Name, given); !given.IsNone() && (err != nil || !value.Same(named, ch.id)) {
			return fmt.Errorf("the id of %s cannot be changed to %s", ch.id, given)
		}
		ch.after = ch.after.With("id", ch.id)
	}
	return w.pinEnds(ch)
}

func refuseReadingPatch(operations value.Value) error {
	for _, operation := range asItems(operations) {
		if op := operation.Get("op").RawString(); op == "copy" || op == "move" || op == "test" {
			return fmt.Errorf("a '%s' patch needs permission to select the whole record", op)
		}
	}
	return nil
}

// input is an event's $input: what the statement gave or, for SET, the row that it drafted.
func (d *data) input(operands []value.Value, drafted value.Value) value.Value {
	switch d.kind {
	case dataUnset:
		return value.None
	case dataSet:
		return drafted
	}
	return operands[0]
}

// pinEnds gives an edge its in and out, which never change once it exists.
func (w *writer) pinEnds(ch *change) (err error) {
	if ch.stored != nil {
		if ch.wasEdge, err = w.graph(ch.table.db).IsEdge(ch.before); err != nil {
			return err
		}
	}
	ends := ch.ends
	if ch.wasEdge {
		ends = &edgeEndpoints{ch.before.Get("in"), ch.before.Get("out")}
		if ch.ends != nil && (!value.Same(ch.ends.in, ends.in) || !value.Same(ch.ends.out, ends.out)) {
			return fmt.Errorf("the edge %s already joins other records", ch.id)
		}
	}
	if ends != nil {
		ch.ends, ch.after = ends, ch.after.With("in", ends.in).With("out", ends.out)
	}
	return nil
}

// checkKind holds a new record to the TYPE of its table.
func (w *writer) checkKind(ch *change) error {
	kind := &ch.table.Def.Type
	switch {
	case ch.wasEdge || ch.stored != nil && ch.ends == nil:
	case ch.ends == nil && kind.Kind == syntax.TableRelation:
		return fmt.Errorf("%s is not an edge, but the table '%s' holds only edges; use RELATE", ch.id, ch.table.Name)
	case ch.ends != nil && kind.Kind == syntax.TableNormal:
		return fmt.Errorf("%s is an edge, but the table '%s' holds no edges", ch.id, ch.table.Name)
	case ch.ends != nil && kind.Enforced && !w.importing:
		for _, end := range []value.Value{ch.ends.in, ch.ends.out} {
			if exists, err := w.exists(end.Record()); err != nil {
				return err
			} else if !exists {
				return fault.NotFound("record", end.String())
			}
		}
	}
	return nil
}

func (t *Tx) exists(id *value.RecordID) (bool, error) {
	tb, err := t.existingTable(id.Table)
	if tb == nil {
		return false, err
	}
	stored, err := t.stored(tb, id.Key)
	return stored != nil, err
}

func (w *writer) delete(ch *change) error {
	// The result comes first: it may follow edges that go with the record.
	if err := w.emit(ch); err != nil {
		return err
	}
	return w.remove(ch)
}
