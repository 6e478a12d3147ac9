package exec

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// insertion is a compiled INSERT.
type insertion struct {
	*syntax.Insert
	into, rows  evalFunc
	onDuplicate *data
}

// asContent makes a record of its one operand.
var asContent = &data{kind: dataContent}

func (c *compiler) insert(e *syntax.Insert) evalFunc {
	in := &insertion{Insert: e, into: c.value(e.Into), rows: c.value(e.Value)}
	if in.rows == nil {
		in.rows = c.insertedRows(e)
	}
	if len(e.OnDuplicate) > 0 {
		in.onDuplicate = c.data(&syntax.Data{Set: e.OnDuplicate})
	}
	return c.bounded(e.Timeout, e.Version, c.writing(e, c.output(e.Output, syntax.Create), false, in.run))
}

// insertedRows compiles (columns) VALUES (…), (…) to an array of objects.
func (c *compiler) insertedRows(e *syntax.Insert) evalFunc {
	columns := &data{}
	for _, path := range e.Columns {
		columns.assignments = append(columns.assignments, assignment{place: c.place(path.Parts)})
	}
	rows := make([]evalFunc, len(e.Rows))
	for i, row := range e.Rows {
		rows[i] = withArgs(c.exprs(row), func(t *Tx, cells []value.Value) (value.Value, error) { return columns.apply(t, value.None, cells) })
	}
	return func(t *Tx) (value.Value, error) {
		objects, err := t.appendEach(make([]value.Value, 0, len(rows)), rows)
		return value.Array(objects), err
	}
}

func (in *insertion) run(w *writer) error {
	var into string
	if in.into != nil {
		name, err := in.into(w.Tx)
		if err != nil {
			return err
		}
		if name.Kind() != value.KindTable && name.Kind() != value.KindString {
			return fmt.Errorf("INSERT needs a table, but found %s", name)
		}
		into = name.Str()
	}
	rows, err := in.rows(w.Tx)
	if err != nil {
		return err
	}
	mark := w.work.Mark()
	for _, row := range asItems(rows) {
		w.work.Rewind(mark)
		if err := in.insertRow(w, into, row); err != nil {
			return err
		}
	}
	return nil
}

func (in *insertion) insertRow(w *writer, into string, row value.Value) error {
	if row.Kind() != value.KindObject {
		return fmt.Errorf("INSERT needs objects, but found %s", row)
	}
	given := row.Get("id")
	if into == "" {
		if given.Kind() != value.KindRecord {
			return fmt.Errorf("INSERT without INTO needs a record id in each row, but found %s", given)
		}
		into = given.Record().Table
	}
	var ends *edgeEndpoints
	if in.Relation {
		ends = &edgeEndpoints{row.Get("in"), row.Get("out")}
		if err := ends.check("INSERT RELATION"); err != nil {
			return err
		}
	}
	tb, err := w.tableToFill(into)
	if tb == nil && err == nil && w.importing {
		return w.importViewRow(into, row)
	}
	if tb == nil {
		return err
	}
	id, err := newID(tb.Name, given)
	if err != nil {
		return err
	}
	ch, err := w.changeFrom(lookupOfNew(given), tb, id)
	if err != nil {
		return err
	}
	ch.ends = ends
	save := func() error { return w.save(&ch, asContent, []value.Value{row}) }
	switch {
	case ch.stored != nil && (in.Ignore || in.onDuplicate != nil):
		return in.resolve(w, &ch, row)
	case ch.stored != nil:
		return fault.AlreadyExists("record", id.String())
	case !in.Ignore && in.onDuplicate == nil:
		return save()
	}
	err = w.undoable(save)
	duplicate, ok := errors.AsType[*ordered.Duplicate](err)
	if !ok || duplicate.Record.Record().Table != tb.Name {
		return err
	}
	if ch, err = w.changeOf(tb, duplicate.Record); err != nil {
		return err
	}
	return in.resolve(w, &ch, row)
}

// resolve deals with an input whose id or unique values a record already has.
func (in *insertion) resolve(w *writer, existing *change, input value.Value) error {
	if in.Ignore {
		return nil
	}
	row, err := w.rowToChange(existing, &existing.table.permissions.updating, analyze.AllFields)
	if row.IsNone() {
		return err
	}
	defer w.unbind(len(w.vars))
	w.bind("input", input)
	return w.update(existing, row, in.onDuplicate)
}
