package ordered

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type fixture struct {
	*testing.T
	store kv.Store
	ix    *catalog.Index
}

func newFixture(t *testing.T, definition string) fixture {
	def := must(syntax.Parse("DEFINE INDEX i ON t " + definition))[0].(*syntax.DefineIndex)
	f := fixture{t, must(open.Store("memory", open.Options{})), &catalog.Index{Space: 2, Name: "i", Def: def}}
	for _, column := range def.Columns {
		f.ix.Columns = append(f.ix.Columns, column.(*syntax.Path))
	}
	t.Cleanup(func() { f.succeed(f.store.Close()) })
	return f
}

func (f fixture) succeed(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// row reads a record whose columns are its fields a and b.
func (f fixture) row(text string) Row {
	record := must(syntax.ParseValue(text))
	return Row{record, []value.Value{record.Get("a"), record.Get("b")}[:len(f.ix.Columns)]}
}

func id(n int64) value.Value { return value.Record("t", value.Int(n)) }

func (f fixture) update(n int64, before, after Row) error {
	return f.store.Update(context.Background(), func(tx kv.Txn) error { return Update(tx, f.ix, id(n), before, after) })
}

// expectEmpty checks that only the traits are left.
func (f fixture) expectEmpty() {
	f.Helper()
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	f.succeed(tx.Scan(keys.SpaceRange(f.ix.Space), func(batch []kv.Entry) (bool, error) {
		for _, e := range batch {
			if string(e.Key) != string(traitsKey(f.ix)) {
				f.Errorf("%q is left behind", e.Key)
			}
		}
		return true, nil
	}))
}

func (f fixture) expectDuplicate(err error, values string, owner int64) {
	f.Helper()
	var d *Duplicate
	if !errors.As(err, &d) || d.Index != "i" || d.Values.String() != values || !value.Same(d.Record, id(owner)) {
		f.Errorf("got %v, want a duplicate of %s in t:%d", err, values, owner)
	}
}

func TestUnique(t *testing.T) {
	long := "'" + strings.Repeat("x", 3*kv.MaxKeyBytes)
	for _, c := range []struct{ columns, first, second, duplicate string }{
		{"a", "{ a: 1 }", "{ a: 1dec }", "1dec"},
		{"a", "{ a: 1 }", "{ a: '1' }", ""},
		{"a", "{}", "{}", ""},
		{"a", "{ a: NULL }", "{ a: NULL }", ""},
		{"a", "{ a: [] }", "{ a: [] }", ""},
		{"a", "{ a: [1, 2] }", "{ a: [2, 3] }", "2"},
		{"a", "{ a: [1, 2] }", "{ a: 2 }", "2"},
		{"a", "{ a: [NULL, 1] }", "{ a: [NULL, 2] }", ""},
		{"a", "{ a: {1, 2} }", "{ a: {2, 3} }", ""},
		{"a.*", "{ a: [u:1] }", "{ a: [u:2, u:1] }", "u:1"},
		{"a...", "{ a: [1, 2] }", "{ a: [2, 3] }", ""},
		{"a...", "{ a: [1, 2] }", "{ a: [1, 2] }", "[1, 2]"},
		{"a, b", "{ a: 1 }", "{ a: 1 }", ""},
		{"a, b", "{ a: 1, b: 2 }", "{ a: 1, b: 3 }", ""},
		{"a, b", "{ a: [1, 2], b: [3, 4] }", "{ a: 1, b: [5, 4] }", "[1, 4]"},
		{"a", "{ a: " + long + "1' }", "{ a: " + long + "2' }", ""},
		{"a", "{ a: " + long + "' }", "{ a: " + long + "' }", long + "'"},
	} {
		f := newFixture(t, "FIELDS "+c.columns+" UNIQUE")
		first, second := f.row(c.first), f.row(c.second)
		f.succeed(f.update(1, Row{}, first))
		if err := f.update(2, Row{}, second); c.duplicate == "" {
			f.succeed(err)
			f.succeed(f.update(1, first, Row{}))
		} else {
			f.expectDuplicate(err, c.duplicate, 1)
			f.succeed(f.update(1, first, Row{}))
			f.succeed(f.update(2, Row{}, second))
		}
		f.succeed(f.update(2, second, Row{}))
		f.expectEmpty()
	}
}

func TestUniqueElementsWithinOneRecord(t *testing.T) {
	f := newFixture(t, "FIELDS a UNIQUE")
	f.succeed(f.update(1, Row{}, f.row("{ a: [1, 2] }")))
	f.succeed(f.update(1, f.row("{ a: [1, 2] }"), f.row("{ a: [3, 2] }")))
	f.succeed(f.update(2, Row{}, f.row("{ a: 1 }")))
	f.expectDuplicate(f.update(1, f.row("{ a: [3, 2] }"), f.row("{ a: [3, 3] }")), "3", 1)
}

func TestAColumnBehindALinkGivesUpWhatItClaimed(t *testing.T) {
	f := newFixture(t, "FIELDS a.name UNIQUE")
	linked := func(name string) Row {
		return Row{must(syntax.ParseValue("{ a: u:1 }")), []value.Value{value.String(name)}}
	}
	f.succeed(f.update(1, Row{}, linked("old")))
	f.expectDuplicate(f.update(2, Row{}, linked("old")), "'old'", 1)
	f.succeed(f.update(1, linked("new"), Row{}))
	f.expectEmpty()
}

func TestWhichColumnsMayLeaveTheRow(t *testing.T) {
	row := must(syntax.ParseValue("{ id: t:[1, u:1], link: u:{ k: 1 }, o: { x: 1, link: u:1 }, items: [{ sku: 1, link: u:1 }], links: [u:1] }"))
	for path, want := range map[string]bool{
		"link": false, "o.x": false, "o.link": false, "missing.x": false, "id[1]": false, "link.id().k": false,
		"items.*.sku": false, "items.sku": false, "items[0].link": false, "links[0]": false, "links...": false,
		"link.x": true, "o.link.x": true, "id.x": true, "id[1].x": true, "items.*.link.x": true,
		"links.x": true, "links[0].x": true, "links[$].x": true, "o.x.fn()": true, "items[WHERE sku = $x]": true,
	} {
		if got := mayLeaveRow(row, must(syntax.ParsePath(path)).Parts, false); got != want {
			t.Errorf("%s: got %v", path, got)
		}
	}
}

func TestWritersDuringABuild(t *testing.T) {
	f := newFixture(t, "FIELDS a UNIQUE")
	f.ix.Building = true
	row := f.row("{ a: 1 }")
	f.succeed(f.update(1, Row{}, row)) // A writer,
	f.succeed(f.update(1, Row{}, row)) // then the builder.
	f.succeed(f.update(2, row, Row{})) // A duplicate goes before the builder sees it.
	f.expectDuplicate(f.update(3, Row{}, row), "1", 1)
}

func TestTooManyEntries(t *testing.T) {
	items := make([]value.Value, MaxEntries)
	for i := range items {
		items[i] = value.Int(int64(i))
	}
	for definition, columns := range map[string][]value.Value{
		"FIELDS a":           {value.Array(items)},
		"FIELDS a, b UNIQUE": {value.Array(items[:300]), value.Array(items[:300])},
	} {
		f := newFixture(t, definition)
		row := Row{value.Object(nil), columns}
		if err := f.update(1, Row{}, row); err == nil || !strings.Contains(err.Error(), "at most 65536 entries") {
			t.Errorf("%s: got %v", definition, err)
		}
		f.succeed(f.update(1, row, Row{}))
		f.expectEmpty()
	}
}

func TestCount(t *testing.T) {
	f := newFixture(t, "COUNT")
	counted := Row{Columns: []value.Value{}}
	const writers = 32
	var open []kv.Txn
	for n := range int64(writers) {
		tx := must(f.store.Begin())
		f.succeed(Update(tx, f.ix, id(n), Row{}, counted))
		open = append(open, tx)
	}
	conflicts := 0
	for n, tx := range open {
		if err := tx.Commit(); errors.Is(err, kv.ErrConflict) {
			conflicts++
			f.succeed(f.update(int64(n), Row{}, counted))
		} else {
			f.succeed(err)
		}
	}
	if conflicts > writers/2 {
		t.Errorf("%d of %d writers conflict", conflicts, writers)
	}
	f.succeed(f.update(0, Row{}, counted))  // Counted already.
	f.succeed(f.update(99, counted, Row{})) // Never counted.
	f.succeed(f.update(1, counted, Row{}))
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	if got := must(Count(tx, f.ix)); got != writers-1 {
		t.Errorf("got %d, want %d", got, writers-1)
	}
}
