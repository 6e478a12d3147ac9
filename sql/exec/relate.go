package exec

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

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
		if row, err := w.rowToChange(&ch, &tb.permissions.updating, &analyze.FieldSet{}); row.IsNone() {
			return err
		}
	}
	return w.save(&ch, d, operands)
}
