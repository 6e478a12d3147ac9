package exec

import (
	"strconv"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// stepFunc applies the rest of a path to a value. A step owns all that follows
// it, because a field of an array applies the rest to each element.
type stepFunc func(*Tx, value.Value) (value.Value, error)

func endOfPath(_ *Tx, v value.Value) (value.Value, error) { return v, nil }

func (c *compiler) path(e *syntax.Path) evalFunc {
	steps := c.steps(e.Parts)
	if e.Start != nil {
		start := c.expr(e.Start)
		return func(t *Tx) (value.Value, error) {
			v, err := start(t)
			if err != nil {
				return value.None, err
			}
			return steps(t, v)
		}
	}
	if name, ok := analyze.FirstField(e.Parts); ok && len(e.Parts) == 1 {
		if name == c.retested && name != "" {
			return retestedField(name, steps)
		}
		return func(t *Tx) (value.Value, error) {
			if t.row.this.Kind() == value.KindObject {
				return t.row.this.Get(name), nil
			}
			return steps(t, t.row.this)
		}
	}
	return func(t *Tx) (value.Value, error) { return steps(t, t.row.this) }
}

// foundField is the field that retestedField read last.
type foundField struct {
	name       string
	row, value value.Value
}

// retestedField compiles a field that a condition tests again and again, as a range
// does, so that it is found once for each row.
func retestedField(name string, steps stepFunc) evalFunc {
	return func(t *Tx) (value.Value, error) {
		row, last := t.row.this, &t.found
		if !row.IsEncoded() {
			return steps(t, row)
		}
		if !row.SharesBytes(last.row) || last.name != name {
			*last = foundField{name, row, row.Get(name)}
		}
		return last.value, nil
	}
}

func (c *compiler) steps(parts []syntax.Part) stepFunc {
	if len(parts) == 0 {
		return endOfPath
	}
	// Expressions inside a path have rows of their own.
	defer func(group *grouping) { c.group = group }(c.group)
	if _, isMethod := parts[0].(*syntax.MethodPart); !isMethod {
		c.group = nil
	}
	switch part := parts[0].(type) {
	case *syntax.LookupPart:
		return c.traversal(parts)
	case *syntax.RecursePart:
		return c.recurse(part, parts[1:])
	case *syntax.FieldPart:
		return c.fieldSteps(parts)
	}
	next := c.steps(parts[1:])
	switch part := parts[0].(type) {
	case *syntax.AllPart:
		return allStep(parts[1:], next)
	case *syntax.DestructurePart:
		return c.destructure(part, next)
	case *syntax.OptionalPart:
		return func(t *Tx, v value.Value) (value.Value, error) {
			if v.IsNullish() {
				return v, nil
			}
			return next(t, v)
		}
	}
	step := c.step(parts[0])
	return func(t *Tx, v value.Value) (value.Value, error) {
		v, err := step(t, v)
		if err != nil {
			return value.None, err
		}
		return next(t, v)
	}
}

// step compiles a part that takes its value whole.
func (c *compiler) step(part syntax.Part) stepFunc {
	switch part := part.(type) {
	case *syntax.IndexPart:
		index := c.expr(part.Index)
		return func(t *Tx, v value.Value) (value.Value, error) {
			at, err := index(t)
			return element(v, at), err
		}
	case *syntax.LastPart:
		return func(_ *Tx, v value.Value) (value.Value, error) {
			if !v.IsList() {
				return value.None, nil
			}
			return element(v, value.Int(int64(len(v.Items())-1))), nil
		}
	case *syntax.FlattenPart:
		return func(_ *Tx, v value.Value) (value.Value, error) { return flattened(v), nil }
	case *syntax.WherePart:
		return c.filter(part)
	case *syntax.MethodPart:
		return c.method(part)
	case *syntax.InvokePart:
		return c.invocation(part)
	}
	return repeatStep
}

// mapItems applies step to each element of a list.
func (t *Tx) mapItems(list value.Value, step stepFunc) (value.Value, error) {
	if err := t.work.Made(value.Size * int64(list.Len())); err != nil {
		return value.None, err
	}
	mapped := make([]value.Value, len(list.Items()))
	for i, item := range list.Items() {
		var err error
		if mapped[i], err = step(t, item); err != nil {
			return value.None, err
		}
	}
	return value.Array(mapped), t.tick()
}

// mapResolved is mapItems with each link replaced by its record.
func (t *Tx) mapResolved(list value.Value, need *analyze.FieldSet, step stepFunc) (value.Value, error) {
	if err := t.work.Made(value.Size * int64(list.Len())); err != nil {
		return value.None, err
	}
	mapped := make([]value.Value, len(list.Items()))
	if _, err := t.eachResolved(list.Items(), need, func(i int, v value.Value) (_ bool, err error) {
		if mapped[i], err = step(t, v); isLink(list.Items()[i]) {
			// A small part of a large record would keep all of it in memory, uncounted.
			if spare := t.work.Footprint(v) / 4; spare > minPinnedBytes && mapped[i].Footprint(spare) < spare {
				mapped[i] = mapped[i].Detached()
			}
			_, err = t.made(mapped[i], err)
		}
		return true, err
	}); err != nil {
		return value.None, err
	}
	return value.Array(mapped), t.tick()
}

// objectStep makes a step that needs an object: it follows a link, and goes
// into each element of a list. apply gets NONE when there is no object.
func objectStep(need *analyze.FieldSet, apply stepFunc) stepFunc {
	var step stepFunc
	step = func(t *Tx, v value.Value) (value.Value, error) {
		switch v.Kind() {
		case value.KindObject:
		case value.KindArray, value.KindSet:
			return t.mapResolved(v, need, step)
		case value.KindGeometry:
			v = value.GeometryObject(v)
		case value.KindRecord:
			var err error
			if v, err = t.follow(v.Record(), need); err != nil {
				return value.None, err
			}
		default:
			v = value.None
		}
		return apply(t, v)
	}
	return step
}

// fieldSteps compiles parts that begin with some fields. In a stored record it
// takes those in one go, as the size of each object on the way is not needed.
func (c *compiler) fieldSteps(parts []syntax.Part) stepFunc {
	var names []string
	for name, ok := analyze.FirstField(parts); ok; name, ok = analyze.FirstField(parts) {
		names, parts = append(names, name), parts[1:]
	}
	from := make([]stepFunc, len(names)+1)
	from[len(names)] = c.steps(parts)
	for i := range names {
		from[i] = objectStep(&analyze.FieldSet{Names: names[i : i+1 : i+1]}, func(t *Tx, object value.Value) (value.Value, error) {
			v, taken := object.Descend(names[i:])
			return from[i+taken](t, v)
		})
	}
	return from[0]
}

func allStep(rest []syntax.Part, next stepFunc) stepFunc {
	need := analyze.AllFields
	if name, ok := analyze.FirstField(rest); ok {
		need = &analyze.FieldSet{Names: []string{name}}
	}
	return func(t *Tx, v value.Value) (value.Value, error) {
		if v.IsList() {
			return t.mapResolved(v, need, next)
		}
		v, err := t.resolved(v, need)
		if err != nil {
			return value.None, err
		}
		return next(t, v)
	}
}

func (c *compiler) destructure(part *syntax.DestructurePart, next stepFunc) stepFunc {
	var need analyze.FieldSet
	names, evals := make([]string, len(part.Fields)), make([]evalFunc, len(part.Fields))
	for i, field := range part.Fields {
		e := field.Value
		if e == nil {
			e = &syntax.Path{Parts: append([]syntax.Part{&syntax.FieldPart{Name: field.Name}}, field.Parts...)}
		}
		need.Add(e)
		names[i], evals[i] = field.Name, c.value(e)
	}
	build := assembled(newLayout(names).object(evals))
	return objectStep(&need, func(t *Tx, object value.Value) (v value.Value, err error) {
		if !object.IsNone() {
			if v, err = t.within(object, build); err != nil {
				return value.None, err
			}
		}
		return next(t, v)
	})
}

// within evaluates code inside a path, on a value that the path reached. There
// $parent is the enclosing statement's, or failing that the row the path is on.
func (t *Tx) within(v value.Value, eval evalFunc) (value.Value, error) {
	parent := t.row.parent
	if parent.IsNone() {
		t.row.parent = t.row.this
	}
	result, err := t.on(v, eval)
	t.row.parent = parent
	return result, err
}

func (c *compiler) filter(part *syntax.WherePart) stepFunc {
	cond := c.value(part.Cond)
	return func(t *Tx, v value.Value) (value.Value, error) {
		if v.IsNullish() {
			return value.None, nil
		}
		var kept []value.Value
		for _, item := range asItems(v) {
			mark := t.work.Mark()
			verdict, err := t.within(item, cond)
			if t.work.Rewind(mark); err == nil && verdict.Truthy() {
				err = t.work.Made(value.Size)
			}
			if err != nil {
				return value.None, err
			}
			if verdict.Truthy() {
				kept = append(kept, item)
			}
		}
		return likeList(v, kept), t.tick()
	}
}

// likeList returns items as a set if model is one, and else as an array.
func likeList(model value.Value, items []value.Value) value.Value {
	if model.Kind() == value.KindSet {
		return value.Set(items)
	}
	return value.Array(items)
}

// asItems returns the elements of a list, or any other value as one element.
func asItems(v value.Value) []value.Value {
	if v.IsList() {
		return v.Items()
	}
	return []value.Value{v}
}

// element is v[at].
func element(v, at value.Value) value.Value {
	switch {
	case v.Kind() == value.KindRecord && v.Record().Key.IsList():
		return element(v.Record().Key, at)
	case v.Kind() == value.KindGeometry:
		return element(value.GeometryObject(v), at)
	case v.Kind() == value.KindObject:
		if name, ok := fieldName(at); ok {
			return v.Get(name)
		}
	case v.IsList() && at.Kind() == value.KindRange:
		if from, to, ok := at.Range().Slice(len(v.Items())); ok {
			return value.Array(v.Items()[from:to:to])
		}
	case v.IsList():
		if i, ok := position(v.Items(), at); ok {
			return v.Items()[i]
		}
	}
	return value.None
}

// fieldName returns the name of the field that an index picks from an object.
func fieldName(at value.Value) (string, bool) {
	switch at.Kind() {
	case value.KindString:
		return at.Str(), true
	case value.KindInt:
		return strconv.FormatInt(at.Int(), 10), true
	case value.KindRecord:
		return at.String(), true
	}
	return "", false
}

// position returns the element that an index picks from items.
func position(items []value.Value, at value.Value) (int, bool) {
	if !at.IsNumber() {
		return 0, false
	}
	i, whole := at.AsInt()
	return int(i), whole && i >= 0 && i < int64(len(items))
}

// flattened takes one level of nesting out of an array.
func flattened(v value.Value) value.Value {
	if v.Kind() != value.KindArray {
		return v
	}
	var flat []value.Value
	for _, item := range v.Items() {
		if item.Kind() == value.KindArray {
			flat = append(flat, item.Items()...)
		} else {
			flat = append(flat, item)
		}
	}
	return value.Array(flat)
}
