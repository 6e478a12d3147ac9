package plan

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// fixture is a table t with indexes, and a model of it: its rows in a map, and an
// evaluator that knows nothing of indexes.
type fixture struct {
	store kv.Store
	table *catalog.Table
	rows  map[string]value.Value // By key in the store.
	// linked is what every record link leads to.
	linked value.Value
	params map[string]value.Value
}

// newFixture takes what follows ON t in each DEFINE INDEX, and names them i0, i1, ...
func newFixture(indexes ...string) *fixture {
	f := &fixture{
		store:  must(open.Store("memory", open.Options{})),
		table:  &catalog.Table{Space: 1, Name: "t"},
		rows:   map[string]value.Value{},
		params: map[string]value.Value{},
	}
	for i, text := range indexes {
		def := must(syntax.Parse("DEFINE INDEX i ON t " + text))[0].(*syntax.DefineIndex)
		ix := &catalog.Index{Space: keys.Space(2 + i), Name: fmt.Sprint("i", i), Def: def}
		for _, column := range def.Columns {
			ix.Columns = append(ix.Columns, column.(*syntax.Path))
		}
		f.table.Indexes = append(f.table.Indexes, ix)
	}
	return f
}

func (f *fixture) close() { check(f.store.Close()) }

// put stores a row with the given fields, or deletes it for NONE.
func (f *fixture) put(key, fields value.Value) error {
	id, at := value.Record("t", key), keys.AppendRecord(nil, f.table.Space, key)
	var stored []byte
	after := value.None
	if !fields.IsNone() {
		stored = must(value.AppendCBOR(nil, fields.With("id", id)))
		after = value.Encoded(stored)
	}
	err := f.store.Update(context.Background(), func(tx kv.Txn) error {
		if err := f.reindex(tx, id, f.rows[string(at)], after); err != nil {
			return err
		}
		if stored == nil {
			return tx.Delete(at)
		}
		return tx.Put(at, stored)
	})
	if err == nil {
		if f.rows[string(at)] = after; stored == nil {
			delete(f.rows, string(at))
		}
	}
	return err
}

func (f *fixture) reindex(tx kv.Txn, id, before, after value.Value) error {
	for _, ix := range f.table.Indexes {
		if err := ordered.Update(tx, ix, id, f.indexRow(ix, before), f.indexRow(ix, after)); err != nil {
			return err
		}
	}
	return nil
}

func (f *fixture) indexRow(ix *catalog.Index, row value.Value) ordered.Row {
	if row.IsNone() || ix.Def.Count != nil && !f.meets(ix.Def.Count.Where, row) {
		return ordered.Row{}
	}
	columns := []value.Value{}
	for _, path := range ix.Columns {
		columns = append(columns, f.eval(path, row))
	}
	return ordered.Row{Record: row, Columns: columns}
}

// query reads what follows FROM t in a SELECT.
func (f *fixture) query(clauses string) Query {
	s := must(syntax.Parse("SELECT * FROM t " + clauses))[0].(*syntax.Select)
	q := Query{Table: f.table, Where: s.Where, Hint: s.With, Fixed: func(e syntax.Expr) bool {
		fixed := true
		syntax.Walk(e, func(e syntax.Expr) bool {
			_, path := e.(*syntax.Path)
			fixed = fixed && !path
			return fixed
		})
		return fixed
	}}
	if s.Order != nil {
		q.Order = s.Order.Terms
	}
	return q
}

func (f *fixture) operands(p *Plan) (values []value.Value) {
	for _, e := range p.Operands() {
		values = append(values, f.eval(e, value.None))
	}
	return values
}

// answer runs q as the executor does, trusting what the access promises.
func (f *fixture) answer(tx kv.Txn, q Query, limit int) (rows []value.Value, a Access) {
	p := Build(q)
	a = p.Bind(f.operands(p), limit)
	check(a.Prepare(tx))
	stopped := false
	check(a.Scan(tx, func(records [][]byte) (bool, error) {
		if stopped {
			panic("Scan went on after it was told to stop")
		}
		for _, record := range records {
			if row := value.Encoded(record); a.Exact() || f.meets(q.Where, row) {
				rows = append(rows, row)
			}
		}
		stopped = (a.Ordered() || q.Order == nil) && limit > 0 && len(rows) >= limit
		return !stopped, nil
	}))
	if !a.Ordered() {
		f.sort(rows, q.Order)
	}
	return first(rows, limit), a
}

// expected filters all rows in id order, and sorts them stably.
func (f *fixture) expected(q Query, limit int) (rows []value.Value) {
	for _, at := range slices.Sorted(maps.Keys(f.rows)) {
		if f.meets(q.Where, f.rows[at]) {
			rows = append(rows, f.rows[at])
		}
	}
	f.sort(rows, q.Order)
	return first(rows, limit)
}

func first(rows []value.Value, limit int) []value.Value {
	if limit > 0 {
		return rows[:min(limit, len(rows))]
	}
	return rows
}

func (f *fixture) sort(rows []value.Value, order []syntax.OrderTerm) {
	slices.SortStableFunc(rows, func(a, b value.Value) int {
		for _, t := range order {
			c := value.Compare(f.eval(t.Path, a), f.eval(t.Path, b))
			if syntax.PrintParts(t.Path.Parts) == idPath {
				// Ids that are equal but not identical keep their stored order.
				c = bytes.Compare(keys.AppendRecordKey(nil, a.Get(idPath).Record().Key), keys.AppendRecordKey(nil, b.Get(idPath).Record().Key))
			}
			if t.Descending {
				c = -c
			}
			if c != 0 {
				return c
			}
		}
		return 0
	})
}

func idsOf(rows []value.Value) (ids []string) {
	for _, row := range rows {
		ids = append(ids, row.Get(idPath).String())
	}
	return ids
}

func (f *fixture) meets(where syntax.Expr, row value.Value) bool {
	return where == nil || f.eval(where, row).Truthy()
}

var operators = map[syntax.Op]func(a, b value.Value) bool{
	syntax.OpAnd:          func(a, b value.Value) bool { return a.Truthy() && b.Truthy() },
	syntax.OpOr:           func(a, b value.Value) bool { return a.Truthy() || b.Truthy() },
	syntax.OpEqual:        value.Equal,
	syntax.OpExactEqual:   value.Same,
	syntax.OpNotEqual:     func(a, b value.Value) bool { return !value.Equal(a, b) },
	syntax.OpLess:         func(a, b value.Value) bool { return value.Compare(a, b) < 0 },
	syntax.OpLessEqual:    func(a, b value.Value) bool { return value.Compare(a, b) <= 0 },
	syntax.OpGreater:      func(a, b value.Value) bool { return value.Compare(a, b) > 0 },
	syntax.OpGreaterEqual: func(a, b value.Value) bool { return value.Compare(a, b) >= 0 },
	syntax.OpContains:     value.Contains,
	syntax.OpContainsAny:  value.ContainsAny,
	syntax.OpContainsAll:  value.ContainsAll,
	syntax.OpInside:       func(a, b value.Value) bool { return value.Contains(b, a) },
	syntax.OpAnyInside:    func(a, b value.Value) bool { return value.ContainsAny(b, a) },
	syntax.OpAllInside:    func(a, b value.Value) bool { return value.ContainsAll(b, a) },
}

func (f *fixture) eval(e syntax.Expr, row value.Value) value.Value {
	switch e := e.(type) {
	case *syntax.Param:
		return f.params[e.Name]
	case *syntax.Binary:
		return value.Bool(operators[e.Op](f.eval(e.Left, row), f.eval(e.Right, row)))
	case *syntax.Path:
		return f.walk(row, e.Parts)
	}
	return must(syntax.ParseValue(syntax.Print(e)))
}

func (f *fixture) walk(v value.Value, parts []syntax.Part) value.Value {
	if len(parts) == 0 {
		return v
	}
	each := func(step func(value.Value) value.Value) value.Value {
		var items []value.Value
		for _, item := range v.Items() {
			items = append(items, step(item))
		}
		return value.Array(items)
	}
	fetch := func(v value.Value) value.Value {
		if v.Kind() == value.KindRecord {
			return f.linked
		}
		return v
	}
	field, isField := parts[0].(*syntax.FieldPart)
	switch {
	case isField && v.IsList():
		return each(func(item value.Value) value.Value { return f.walk(item, parts) })
	case isField:
		return f.walk(fetch(v).Get(field.Name), parts[1:])
	case !v.IsList():
		v = value.Array([]value.Value{v})
	}
	return each(func(item value.Value) value.Value { return f.walk(fetch(item), parts[1:]) })
}
