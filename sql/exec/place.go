package exec

import (
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// place is a path compiled for changing what it leads to, as in SET, UNSET,
// OMIT, FETCH, SPLIT and AS.
type place []placeStep

// placeStep is one of: a field, an index, a filter, the last element, several
// places at once, or (with nothing set) every element.
type placeStep struct {
	name        string
	isField     bool
	index, cond evalFunc
	last        bool
	branches    []place
}

func fieldPlace(names ...string) place {
	p := make(place, len(names))
	for i, name := range names {
		p[i] = placeStep{name: name, isField: true}
	}
	return p
}

// filters reports whether p runs a condition on what it passes through.
func (p place) filters() bool {
	return slices.ContainsFunc(p, func(step placeStep) bool {
		return step.cond != nil || slices.ContainsFunc(step.branches, place.filters)
	})
}

func (c *compiler) place(parts []syntax.Part) place {
	var p place
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.FieldPart:
			p = append(p, fieldPlace(part.Name)...)
		case *syntax.IndexPart:
			p = append(p, placeStep{index: c.expr(part.Index)})
		case *syntax.WherePart:
			p = append(p, placeStep{cond: c.value(part.Cond)})
		case *syntax.LastPart:
			p = append(p, placeStep{last: true})
		case *syntax.AllPart:
			p = append(p, placeStep{})
		case *syntax.DestructurePart:
			var step placeStep
			for _, field := range part.Fields {
				step.branches = append(step.branches, append(fieldPlace(field.Name), c.place(field.Parts)...))
			}
			p = append(p, step)
		case *syntax.FlattenPart, *syntax.OptionalPart:
		default: // A graph step names the column that it was selected into.
			p = append(p, fieldPlace(syntax.PrintParts([]syntax.Part{part}))...)
		}
	}
	return p
}

// edit is a change to make at a place.
type edit struct {
	apply       func(old value.Value) (value.Value, error) // Nil removes.
	creates     bool                                       // Missing objects on the way are made.
	followLinks bool                                       // Record ids on the way become their records.
}

func assigning(v value.Value) *edit {
	return &edit{apply: func(value.Value) (value.Value, error) { return v, nil }, creates: true}
}

var removing = &edit{}

// editAt returns v with e made at p.
func (t *Tx) editAt(v value.Value, p place, e *edit) (_ value.Value, err error) {
	if len(p) == 0 {
		return e.apply(v)
	}
	if e.followLinks {
		if v, err = t.resolved(v, analyze.AllFields); err != nil {
			return value.None, err
		}
	}
	step, rest := &p[0], p[1:]
	switch {
	case step.branches != nil:
		for _, branch := range step.branches {
			if v, err = t.editAt(v, slices.Concat(branch, rest), e); err != nil {
				return value.None, err
			}
		}
		return v, nil
	case v.IsList() && step.isField:
		return t.editItems(v, p, e, everyItem)
	case v.IsList():
		picks, err := t.picker(step, v.Items())
		if err != nil {
			return value.None, err
		}
		if step.cond != nil && len(rest) > 0 && rest[0].index != nil {
			return t.editNthPick(v, rest, e, picks)
		}
		return t.editItems(v, rest, e, picks)
	case step.isField:
		return t.editField(v, step.name, rest, e)
	case step.index != nil:
		at, err := step.index(t)
		if name, ok := fieldName(at); ok && err == nil {
			return t.editField(v, name, rest, e)
		}
		return v, err
	case v.Kind() == value.KindObject && step.cond == nil && !step.last:
		return t.editEveryField(v, rest, e)
	}
	return v, nil
}

func (t *Tx) editEveryField(object value.Value, rest place, e *edit) (_ value.Value, err error) {
	if len(rest) == 0 && e.apply == nil {
		return value.Object(nil), nil
	}
	fields := object.CloneFields(0)
	for i := range fields {
		if fields[i].Value, err = t.editAt(fields[i].Value, rest, e); err != nil {
			return value.None, err
		}
	}
	return value.Object(fields), nil
}

func (t *Tx) editField(v value.Value, name string, rest place, e *edit) (value.Value, error) {
	old, present := v.Lookup(name)
	switch {
	case !present && !e.creates:
		return v, nil
	case len(rest) == 0 && e.apply == nil:
		return v.Without(name), nil
	case v.Kind() == value.KindGeometry:
		v = value.GeometryObject(v)
	case v.IsNullish() || v.Kind() == value.KindRecord:
		v = value.Object(nil)
	case v.Kind() != value.KindObject:
		return v, nil
	}
	edited, err := t.editAt(old, rest, e)
	return v.With(name, edited), err
}

type picker func(i int, item value.Value) (bool, error)

func everyItem(int, value.Value) (bool, error) { return true, nil }

func (t *Tx) picker(step *placeStep, items []value.Value) (picker, error) {
	from, to := 0, len(items)
	switch {
	case step.cond != nil:
		return func(_ int, item value.Value) (bool, error) {
			verdict, err := t.within(item, step.cond)
			return verdict.Truthy(), err
		}, nil
	case step.last:
		from = to - 1
	case step.index != nil:
		at, err := step.index(t)
		if err != nil {
			return nil, err
		}
		var ok bool
		if at.Kind() == value.KindRange {
			from, to, ok = at.Range().Slice(len(items))
		} else {
			from, ok = position(items, at)
			to = from + 1
		}
		if !ok {
			to = from
		}
	}
	return func(i int, _ value.Value) (bool, error) { return i >= from && i < to, nil }, nil
}

func (t *Tx) editItems(list value.Value, rest place, e *edit, picks picker) (value.Value, error) {
	edited := make([]value.Value, 0, len(list.Items()))
	for i, item := range list.Items() {
		picked, err := picks(i, item)
		if picked && err == nil {
			if len(rest) == 0 && e.apply == nil {
				continue
			}
			item, err = t.editAt(item, rest, e)
		}
		if err != nil {
			return value.None, err
		}
		edited = append(edited, item)
	}
	return likeList(list, edited), nil
}

// editNthPick handles [WHERE …][n], where n counts the elements that pass.
func (t *Tx) editNthPick(list value.Value, rest place, e *edit, passes picker) (value.Value, error) {
	among, err := t.picker(&rest[0], list.Items())
	if err != nil {
		return value.None, err
	}
	passed := 0
	return t.editItems(list, rest[1:], e, func(i int, item value.Value) (bool, error) {
		if ok, err := passes(i, item); !ok || err != nil {
			return false, err
		}
		passed++
		return among(passed-1, item)
	})
}
