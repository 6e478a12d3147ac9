package plan

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func TestMain(m *testing.M) {
	check(flag.Set("rapid.checks", "200"))
	os.Exit(m.Run())
}

func literals(texts ...string) (values []value.Value) {
	for _, text := range texts {
		values = append(values, must(syntax.ParseValue(text)))
	}
	return values
}

// world draws rows and queries from one pool of values, so that they meet often.
type world struct {
	*rapid.T
	*fixture
	pool, recordKeys []value.Value
}

func newWorld(t *rapid.T) *world {
	long := strings.Repeat("a", ordered.CutBytes-8)
	w := &world{
		T:          t,
		pool:       literals("NONE", "0", "1", "1f", "2"),
		recordKeys: literals("1", "2", "3", "4", "5", "6", "7", "8", "9", "-300", "70000", "'a'", "'b'", "[1]", "[1f]", "{ k: 1 }"),
	}
	for _, extra := range [][]value.Value{
		literals("NULL", "true", "1.5f", "2.0dec", "-1", "1s"),
		literals("'a'", "'ab'", "''", "'b'"),
		append(literals("'ab'"), must(value.Regex("a"))),
		literals("t:1", "t:[1]", "u:1"),
		literals("{ a: 1 }", "{ x: 1 }", "[1]", "[]"),
		{value.Range(value.Bound{Kind: value.Included, Value: value.Int(0)}, value.Bound{Kind: value.Excluded, Value: value.Int(2)})},
		{value.String(long), value.String(long + "aaa"), value.String(long + "aaaa"), value.String(long + long + "b"), value.String(long + long + "c")},
	} {
		if w.oneIn(4) {
			w.pool = append(w.pool, extra...)
		}
	}
	if w.oneIn(10) {
		w.recordKeys = append(w.recordKeys, value.String(long+long[:500]))
	}
	w.fixture = newFixture(rapid.SliceOfN(rapid.SampledFrom([]string{
		"FIELDS a", "FIELDS b", "FIELDS a, b", "FIELDS b, a", "FIELDS a, b, l", "FIELDS a UNIQUE", "FIELDS a, l UNIQUE",
		"FIELDS l", "FIELDS l.*", "FIELDS l.*, a", "FIELDS a, l", "FIELDS o.x", "FIELDS o.x, a UNIQUE", "FIELDS o.*.x",
		"FIELDS a, id", "FIELDS a, a", "COUNT", "COUNT WHERE a = 1", "COUNT WHERE o.x = 1",
	}), 1, 4).Draw(t, "indexes")...)
	return w
}

func (w *world) oneIn(n int) bool { return rapid.Uint32().Draw(w.T, "chance")%uint32(n) == 1 }

func pick[T any](w *world, from ...T) T { return rapid.SampledFrom(from).Draw(w.T, "pick") }

func (w *world) scalar() value.Value { return pick(w, w.pool...) }

func (w *world) list(item func() value.Value) value.Value {
	items := make([]value.Value, pick(w, 2, 1, 3, 0))
	for i := range items {
		items[i] = item()
	}
	if w.oneIn(5) {
		return value.Set(items)
	}
	return value.Array(items)
}

func (w *world) anything() value.Value {
	if w.oneIn(8) {
		return w.list(w.scalar)
	}
	return w.scalar()
}

func (w *world) row() value.Value {
	object := func() value.Value { return value.ObjectOf(value.Field{Name: "x", Value: w.scalar()}) }
	l, o := w.list(w.scalar), object()
	if w.oneIn(15) {
		l, o = w.scalar(), w.scalar()
	} else if w.oneIn(3) {
		o = w.list(object)
	}
	return value.ObjectOf(value.Field{Name: "a", Value: w.anything()}, value.Field{Name: "b", Value: w.anything()},
		value.Field{Name: "l", Value: l}, value.Field{Name: "o", Value: o})
}

func (w *world) param(v value.Value) string {
	name := fmt.Sprint("p", len(w.params))
	w.params[name] = v
	return "$" + name
}

func (w *world) condition(depth int) string {
	if depth > 0 && !w.oneIn(3) {
		return "(" + w.condition(depth-1) + pick(w, " AND ", " AND ", " OR ") + w.condition(depth-1) + ")"
	}
	if w.oneIn(20) {
		return w.param(w.scalar())
	}
	path, operand := pick(w, "a", "b", "a", "l", "l.*", "o.x", "o.*.x", "id"), w.anything
	if path == idPath && !w.oneIn(8) {
		operand = func() value.Value { return value.Record("t", pick(w, w.recordKeys...)) }
	}
	op := pick(w, "=", "IN", "<", ">=", "=", "<=", ">", "==", "!=")
	if strings.ContainsAny(path, "l*") != w.oneIn(10) {
		op = pick(w, "CONTAINS", "CONTAINSANY", "CONTAINSALL", "ANYINSIDE", "ALLINSIDE", "IN")
	}
	v := operand()
	if (op == "IN" || len(op) > len("CONTAINS")) && !w.oneIn(6) {
		v = w.list(operand)
	}
	if w.oneIn(4) {
		return w.param(v) + " " + op + " " + path
	}
	return path + " " + op + " " + w.param(v)
}

func (w *world) clauses() string {
	text := ""
	if !w.oneIn(8) {
		text = "WHERE " + w.condition(pick(w, 1, 0, 2))
	}
	terms := strings.Fields(pick(w, "", "a", "b", "", "a b", "b a", "id", "a id", "b id", "a b id", "b l", "l", "o.x"))
	for i := range terms {
		terms[i] += pick(w, "", " DESC")
	}
	if len(terms) > 0 {
		text += " ORDER BY " + strings.Join(terms, ", ")
	}
	return text
}

func TestAnIndexNeverChangesAnAnswer(t *testing.T) {
	routes := map[string]int{}
	property.Check(t, func(t *rapid.T) {
		w := newWorld(t)
		defer w.close()
		for range 30 {
			row := value.None
			if !w.oneIn(8) {
				row = w.row()
			}
			// What links lead to changes behind the indexes' backs.
			w.linked = value.ObjectOf(value.Field{Name: "x", Value: w.scalar()})
			var duplicate *ordered.Duplicate
			if err := w.put(pick(w, w.recordKeys...), row); err != nil && !errors.As(err, &duplicate) {
				t.Fatal(err)
			}
		}
		tx := must(w.store.Snapshot())
		defer tx.Cancel()
		for range 40 {
			a := compare(t, w.fixture, tx, w.clauses(), pick(w, 0, 1, 2, 5))
			if a.operation() == "index scan" {
				routes[fmt.Sprint(a.method, a.Exact(), a.route.byColumns)]++
			}
		}
	})
	// Stream and merge, each exact or not and by columns or not; and gather.
	if len(routes) != 9 && !t.Failed() {
		t.Errorf("the queries did not take every kind of route: %v", routes)
	}
}

// compare checks a query's rows, and its count, against the model.
func compare(t rapid.TB, f *fixture, tx kv.Txn, clauses string, limit int) Access {
	t.Helper()
	q := f.query(clauses)
	rows, a := f.answer(tx, q, limit)
	if got, want := idsOf(rows), idsOf(f.expected(q, limit)); !slices.Equal(got, want) {
		t.Fatalf("%s LIMIT %d\nwith %v\nby %v\n got %v\nwant %v", clauses, limit, f.params, a.Explain(), got, want)
	}

	q.Order, q.AnyOrder = nil, true
	rows, unordered := f.answer(tx, q, 0)
	got, want := slices.Sorted(slices.Values(idsOf(rows))), slices.Sorted(slices.Values(idsOf(f.expected(q, 0))))
	if !slices.Equal(got, want) {
		t.Fatalf("%s in any order\nwith %v\nby %v\n got %v\nwant %v", clauses, f.params, unordered.Explain(), got, want)
	}
	if n, err := unordered.Count(tx, 25); unordered.Exact() != (err == nil) || err == nil && n != min(len(want), 25) {
		t.Fatalf("count of %s\nwith %v\nby %v: got %d, %v; want %d", clauses, f.params, unordered.Explain(), n, err, len(want))
	}
	return a
}
