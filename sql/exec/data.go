package exec

import (
	"slices"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// data is a compiled SET, UNSET, CONTENT, MERGE, PATCH or REPLACE. Its
// expressions are evaluated once, on the row as it was, and then applied.
type data struct {
	kind        dataKind
	operands    []evalFunc
	assignments []assignment // One for each operand of SET, or each field of UNSET.
}

type dataKind uint8

const (
	dataSet dataKind = iota
	dataUnset
	dataContent
	dataReplace
	dataMerge
	dataPatch
)

type assignment struct {
	place   place
	combine arithmetic // Nil for =.
}

var combiners = map[string]arithmetic{"+=": value.Increment, "-=": value.Decrement, "+?=": value.Extend}

func (c *compiler) data(e *syntax.Data) *data {
	if e == nil {
		return &data{}
	}
	for kind, operand := range map[dataKind]syntax.Expr{dataContent: e.Content, dataReplace: e.Replace, dataMerge: e.Merge, dataPatch: e.Patch} {
		if operand != nil {
			return &data{kind: kind, operands: []evalFunc{c.value(operand)}}
		}
	}
	d := &data{}
	for _, set := range e.Set {
		d.operands = append(d.operands, c.value(set.Value))
		d.assignments = append(d.assignments, assignment{c.place(set.Path.Parts), combiners[set.Op]})
	}
	for _, path := range e.Unset {
		d.kind, d.assignments = dataUnset, append(d.assignments, assignment{place: c.place(path.Parts)})
	}
	return d
}

// given returns the value that the operands set a top-level field to, or NONE.
func (d *data) given(operands []value.Value, name string) (v value.Value) {
	switch d.kind {
	case dataSet:
		for i, set := range d.assignments {
			if len(set.place) == 1 && set.place[0].name == name && set.combine == nil {
				v = operands[i]
			}
		}
	case dataContent, dataReplace, dataMerge:
		v = operands[0].Get(name)
	}
	return v
}

// apply returns row, which may be NONE, as the operands change it.
func (d *data) apply(t *Tx, row value.Value, operands []value.Value) (_ value.Value, err error) {
	if row.IsNone() {
		row = value.Object(nil)
	}
	switch d.kind {
	case dataSet:
		return d.assign(t, row, operands)
	case dataUnset:
		for _, unset := range d.assignments {
			if row, err = t.editAt(row, unset.place, removing); err != nil {
				break
			}
		}
		return row, err
	case dataMerge:
		if operands[0].Kind() != value.KindObject {
			return value.None, fault.InvalidMerge(operands[0])
		}
		row = value.Merge(row, operands[0])
	case dataPatch:
		row, err = value.Patch(row, operands[0])
	default:
		row = operands[0]
	}
	if row.Kind() == value.KindGeometry {
		row = value.GeometryObject(row)
	}
	if err == nil && row.Kind() != value.KindObject {
		err = fault.InvalidContent(row)
	}
	return withoutNone(row), err
}

// spareFields is room for the id and an edge's ends.
const spareFields = 3

func (d *data) assign(t *Tx, row value.Value, operands []value.Value) (value.Value, error) {
	fields := row.CloneFields(len(operands) + spareFields)
	for i, set := range d.assignments {
		name, operand := set.place[0].name, operands[i]
		v, err := operand, error(nil)
		switch {
		case len(set.place) > 1:
			v, err = t.editAt(fields.Get(name), set.place[1:], set.edit(operand))
		case set.combine != nil:
			v, err = set.combine(fields.Get(name), operand)
		}
		if err != nil {
			return value.None, err
		}
		if v.IsNone() {
			fields.Delete(name)
		} else {
			fields.Set(name, withoutNone(v))
		}
	}
	return value.Object(fields), nil
}

func (a assignment) edit(operand value.Value) *edit {
	if a.combine == nil {
		return assigning(operand)
	}
	return &edit{creates: true, apply: func(old value.Value) (value.Value, error) { return a.combine(old, operand) }}
}

// withoutNone drops the fields that are NONE, at every depth: a record does not
// store them.
func withoutNone(v value.Value) value.Value {
	if !hasNoneField(v) {
		return v
	}
	if v.IsList() {
		items := slices.Clone(v.Items())
		for i, item := range items {
			items[i] = withoutNone(item)
		}
		return likeList(v, items)
	}
	fields := slices.DeleteFunc(v.CloneFields(0), func(field value.Field) bool { return field.Value.IsNone() })
	for i := range fields {
		fields[i].Value = withoutNone(fields[i].Value)
	}
	return value.Object(fields)
}

func hasNoneField(v value.Value) bool {
	switch {
	case v.IsList():
		return slices.ContainsFunc(v.Items(), hasNoneField)
	case v.Kind() == value.KindObject:
		return slices.ContainsFunc(v.Fields(), func(field value.Field) bool { return field.Value.IsNone() || hasNoneField(field.Value) })
	}
	return false
}
