package exec

import (
	"errors"
	"fmt"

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
	row, err := w.rowToChange(existing, &existing.table.permissions.updating, allFields)
	if row.IsNone() {
		return err
	}
	defer w.unbind(len(w.vars))
	w.bind("input", input)
	return w.update(existing, row, in.onDuplicate)
}

// edgeEndpoints are the in and out that a statement gives an edge.
type edgeEndpoints struct{ in, out value.Value }

func (e *edgeEndpoints) check(statement string) error {
	for _, end := range []*value.Value{&e.in, &e.out} {
		if nodeOf(*end) == nil {
			return fmt.Errorf("%s needs record ids for in and out, but found %s", statement, *end)
		}
		if end.Kind() == value.KindObject {
			*end = end.Get("id")
		}
	}
	return nil
}

func (c *compiler) relate(e *syntax.Relate) evalFunc {
	if e.Unique {
		return failing(errors.New("RELATE … UNIQUE is not supported; define a UNIQUE index on in and out"))
	}
	parts, d := c.exprs([]syntax.Expr{e.From, e.Edge, e.To}), c.data(e.Data)
	return c.bounded(e.Timeout, nil, c.writing(e, c.output(e.Output, syntax.Create), e.Only, func(w *writer) error {
		defer w.pop(len(w.stack))
		values, err := w.push(parts)
		if err != nil {
			return err
		}
		mark := w.work.Mark()
		for _, from := range asItems(values[0]) {
			for _, to := range asItems(values[2]) {
				w.work.Rewind(mark)
				if err := w.relate(&edgeEndpoints{from, to}, values[1], d); err != nil {
					return err
				}
			}
		}
		return nil
	}))
}

// relate makes one edge, or updates it if edge is the id of one that exists.
func (w *writer) relate(ends *edgeEndpoints, edge value.Value, d *data) error {
	if err := ends.check("RELATE"); err != nil {
		return err
	}
	var name string
	switch {
	case edge.Kind() == value.KindTable:
		name = edge.Str()
	case edge.Kind() == value.KindRecord && nodeOf(edge) != nil:
		name = edge.Record().Table
	default:
		return fmt.Errorf("RELATE needs a table or a record id for the edge, but found %s", edge)
	}
	tb, err := w.tableToFill(name)
	if tb == nil {
		return err
	}
	defer w.pop(len(w.stack))
	operands, err := w.operandsOn(value.ObjectOf(value.Field{Name: "in", Value: ends.in}, value.Field{Name: "out", Value: ends.out}), d)
	given := edge
	if err == nil && edge.Kind() == value.KindTable {
		given = d.given(operands, "id")
		edge, err = newID(tb.Name, given)
	}
	if err != nil {
		return err
	}
	ch, err := w.changeFrom(lookupOfNew(given), tb, edge)
	if err != nil {
		return err
	}
	if ch.ends = ends; ch.stored != nil {
		if row, err := w.rowToChange(&ch, &tb.permissions.updating, &fieldSet{}); row.IsNone() {
			return err
		}
	}
	return w.save(&ch, d, operands)
}
