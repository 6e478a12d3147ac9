package exec

import (
	"fmt"
	"math"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// MaxMockRecords bounds how many ids a |table:n| expression may make.
const MaxMockRecords = 1 << 24

func (c *compiler) list(e syntax.Expr, items []syntax.Expr, build func([]value.Value) value.Value) evalFunc {
	if v, ok := analyze.Folded(e); ok {
		return constant(v)
	}
	evals := c.exprs(items)
	return assembled(func(t *Tx) (value.Value, error) {
		values, err := t.appendEach(make([]value.Value, 0, len(evals)), evals)
		return build(values), err
	})
}

// layout places values, given in the order written, into sorted fields.
type layout struct {
	fields    value.Fields
	positions []int
}

func newLayout(names []string) layout {
	sorted := slices.Compact(slices.Sorted(slices.Values(names)))
	l := layout{make(value.Fields, len(sorted)), make([]int, len(names))}
	for i, name := range names {
		l.positions[i], _ = slices.BinarySearch(sorted, name)
		l.fields[l.positions[i]].Name = name
	}
	return l
}

// object compiles the object whose fields have the given values.
func (l layout) object(evals []evalFunc) evalFunc {
	return func(t *Tx) (value.Value, error) {
		fields := slices.Clone(l.fields)
		for i, eval := range evals {
			v, err := eval(t)
			if err != nil {
				return value.None, err
			}
			fields[l.positions[i]].Value = v
		}
		return value.Object(fields), nil
	}
}

func (c *compiler) object(e *syntax.Object) evalFunc {
	if v, ok := analyze.Folded(e); ok {
		return constant(v)
	}
	return then(c.plainObject(e), func(v value.Value) (value.Value, error) { return analyze.ObjectOrGeometry(v), nil })
}

func (c *compiler) plainObject(e *syntax.Object) evalFunc {
	names, evals := make([]string, len(e.Entries)), make([]evalFunc, len(e.Entries))
	for i, entry := range e.Entries {
		names[i], evals[i] = entry.Key, c.expr(entry.Value)
	}
	return assembled(newLayout(names).object(evals))
}

func (c *compiler) recordID(e *syntax.RecordID) evalFunc {
	if v, ok := analyze.Folded(e); ok {
		return constant(v)
	}
	var key evalFunc
	if object, ok := e.Key.(*syntax.Object); ok {
		key = c.plainObject(object)
	} else {
		key = c.expr(e.Key)
	}
	return then(key, func(key value.Value) (value.Value, error) { return value.Record(e.Table, key), nil })
}

func (c *compiler) keyGenerator(e *syntax.KeyGenerator) evalFunc {
	switch e.Name {
	case "ulid":
		return c.call(&syntax.Call{Name: "rand::ulid"})
	case "uuid":
		return c.call(&syntax.Call{Name: "rand::uuid::v7"})
	}
	return func(*Tx) (value.Value, error) { return value.RandomKey(), nil }
}

func (c *compiler) span(e *syntax.Range) evalFunc {
	begin, end := c.bound(e.Begin, !e.BeginExcluded), c.bound(e.End, e.EndIncluded)
	return assembled(func(t *Tx) (value.Value, error) {
		first, err := begin(t)
		if err != nil {
			return value.None, err
		}
		last, err := end(t)
		return value.Range(first, last), err
	})
}

func (c *compiler) bound(e syntax.Expr, included bool) func(*Tx) (value.Bound, error) {
	if e == nil {
		return func(*Tx) (value.Bound, error) { return value.Bound{}, nil }
	}
	eval, kind := c.expr(e), value.Excluded
	if included {
		kind = value.Included
	}
	return func(t *Tx) (value.Bound, error) {
		v, err := eval(t)
		return value.Bound{Kind: kind, Value: v}, err
	}
}

func (c *compiler) mock(e *syntax.Mock) evalFunc {
	tooMany := fmt.Errorf("|%s:…| may make at most %d records", e.Table, MaxMockRecords)
	generate := func(t *Tx, count int64, key func(int64) value.Value) (value.Value, error) {
		if count > MaxMockRecords {
			return value.None, tooMany
		}
		if err := t.work.Made(idBytes * max(count, 0)); err != nil {
			return value.None, err
		}
		ids := make([]value.Value, max(count, 0))
		for i := range ids {
			ids[i] = value.Record(e.Table, key(int64(i)))
		}
		return value.Array(ids), nil
	}
	if e.Keys == nil {
		return func(t *Tx) (value.Value, error) {
			return generate(t, e.Count, func(int64) value.Value { return value.RandomKey() })
		}
	}
	span := c.span(e.Keys)
	return func(t *Tx) (value.Value, error) {
		keys, err := span(t)
		if err != nil {
			return value.None, err
		}
		first, last, err := keys.Range().Ints()
		if err != nil || first > last {
			return value.Array(nil), err
		}
		count := int64(min(uint64(last-first), math.MaxInt32)) + 1
		return generate(t, count, func(i int64) value.Value { return value.Int(first + i) })
	}
}
