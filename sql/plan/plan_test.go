package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// filled returns a table in which a has 4 values, b 125, and n a new one in each
// row, falling as the ids rise.
func filled(rows int, indexes ...string) *fixture {
	f := newFixture(indexes...)
	for i := range rows {
		row := fmt.Sprintf("{ a: %d, b: %d, n: %d, tags: ['t%d', 'u%d'], o: { x: %[2]d } }", i%4, i%125, rows-i, i%3, i%7)
		check(f.put(value.Int(int64(i)), must(syntax.ParseValue(row))))
	}
	return f
}

// summary is Explain on one line.
func summary(a Access) string {
	e := a.Explain()
	words := []string{e.Get("operation").Str()}
	for _, read := range e.Get("reads").Items() {
		if index := read.Get("index"); !index.IsNone() {
			words = append(words, fmt.Sprintf("%s %s ×%s", index.Str(), read.Get("keys").Str(), read.Get("ranges")))
		}
	}
	words = append(words, e.Get("method").Str()+" by "+e.Get("order").Str())
	for _, left := range []string{"filter", "sort"} {
		if e.Get(left).Bool() {
			words = append(words, left)
		}
	}
	return strings.Join(words, ", ")
}

// The table is large enough for ties and gathers to outgrow their batches.
func TestRoutes(t *testing.T) {
	f := filled(1500, "FIELDS a", "FIELDS n UNIQUE", "FIELDS a, b", "FIELDS tags.*, n", "FIELDS o.x", "COUNT WHERE b > 120", "COUNT WHERE b IN [1, t:1]")
	defer f.close()
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	for _, c := range []struct {
		clauses string
		limit   int
		want    string
	}{
		{"", 0, "table scan, stream by id"},
		{"ORDER BY id DESC", 3, "table scan, stream by id descending"},
		{"WHERE b = 3", 0, "table scan, stream by id, filter"},
		{"WHERE false AND b = 3", 0, "no rows, merge by id"},
		{"WHERE a IN []", 0, "no rows, merge by id"},
		{"WHERE id IN [t:9, t:2, t:9000, u:3]", 0, "id lookup, merge by id"},
		{"WHERE id > t:5 AND t:9 >= id", 0, "id lookup, stream by id"},
		{"WHERE a = 2", 0, "index scan, i0 values ×1, stream by id"},
		{"WHERE a = 2 AND n = 6", 0, "index scan, i1 values ×1, stream by id, filter"},
		{"WHERE a = 2 AND o.x = 6", 0, "index scan, i4 values ×1, stream by id, filter"},
		{"WHERE a = 1 OR a = 3", 0, "index scan, i0 values ×2, merge by id"},
		{"WHERE a = 1 AND b IN [5, 9] ORDER BY id DESC", 0, "index scan, i2 values ×2, merge by id descending"},
		{"WHERE a = 1 AND 5 < b AND b <= 9", 0, "index scan, i2 values ×1, gather by id, filter"},
		{"WHERE a = 1 AND b > 5 ORDER BY a, b", 7, "index scan, i2 values ×1, stream by columns"},
		{"WHERE a IN [1, 2] ORDER BY b DESC", 40, "index scan, i2 values ×2, merge by columns descending"},
		{"WHERE a = 1 OR n = 8 OR id = t:2", 0, "index scan, i0 values ×1, i1 values ×1, merge by id"},
		{"WHERE a = 1 AND (b = 1 OR b > 122)", 0, "index scan, i2 values ×2, gather by id, filter"},
		{"WHERE a = 1 OR b = 8", 0, "table scan, stream by id, filter"},
		{"WHERE n < 900", 5, "index scan, i1 values ×1, gather by id, filter"},
		{"WHERE n < 1000", 20, "index scan, i1 values ×1, gather by id, filter"},
		{"WHERE n > 500 ORDER BY id DESC", 20, "index scan, i1 values ×1, gather by id descending, filter"},
		{"ORDER BY a DESC", 800, "index scan, i0 values ×1, merge by columns descending"},
		{"ORDER BY a, id DESC", 800, "index scan, i0 values ×1, merge by columns"},
		{"ORDER BY a DESC, id DESC", 5, "index scan, i0 values ×1, stream by columns descending"},
		{"ORDER BY a", 0, "table scan, stream by id, sort"},
		{"ORDER BY a COLLATE", 5, "table scan, stream by id, sort"},
		{"WHERE 'u1' IN tags ORDER BY n DESC", 9, "index scan, i3 elements ×1, merge by columns descending"},
		{"WHERE tags CONTAINSANY ['t1', 'u1'] ORDER BY n", 90, "index scan, i3 elements ×2, merge by columns"},
		{"WHERE tags.* CONTAINSALL ['t1', 'u1']", 0, "index scan, i3 elements ×1, gather by id, filter"},
		{"WHERE tags = ['t1', 'u1'] AND n = 1499", 0, "index scan, i1 values ×1, stream by id, filter"},
		{"WHERE b > 120", 0, "index scan, i5 counted rows ×1, stream by id"},
		{"WHERE b IN [1, t:1]", 0, "index scan, i6 counted rows ×1, stream by id"},
		{"WHERE b > 121", 0, "table scan, stream by id, filter"},
		{"WITH NOINDEX WHERE a = 2", 0, "table scan, stream by id, filter"},
		{"WITH INDEX i2 WHERE a = 2 AND n = 6", 0, "index scan, i2 values ×1, gather by id, filter"},
	} {
		if got := summary(compare(t, f, tx, c.clauses, c.limit)); got != c.want {
			t.Errorf("%s\n got %s\nwant %s", c.clauses, got, c.want)
		}
	}
}

func TestIndexesThatMayNotBeRead(t *testing.T) {
	computed := &catalog.Field{Path: must(syntax.ParsePath("a")), Def: &syntax.DefineField{Computed: &syntax.Literal{}}}
	for name, bar := range map[string]func(*Query){
		"building": func(q *Query) { q.Table.Indexes[0].Building = true },
		"hidden":   func(q *Query) { q.Usable = func(*catalog.Index) bool { return false } },
		"computed": func(q *Query) { q.Table.Fields = []*catalog.Field{computed} },
	} {
		f := filled(8, "FIELDS a")
		tx := must(f.store.Snapshot())
		q := f.query("WHERE a = 1")
		bar(&q)
		if _, a := f.answer(tx, q, 0); summary(a) != "table scan, stream by id, filter" {
			t.Errorf("%s: %s", name, summary(a))
		}
		tx.Cancel()
		f.close()
	}
}

func TestFailedOperandsLeaveAllToTheFilter(t *testing.T) {
	f := filled(8, "FIELDS a")
	defer f.close()
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	a := Build(f.query("WHERE a = 1")).Bind(nil, 0)
	check(a.Prepare(tx))
	if got := summary(a); got != "table scan, stream by id, filter" {
		t.Error(got)
	}
}

func TestARowThatTheVisitorMovesComesOnce(t *testing.T) {
	for _, clauses := range []string{"WHERE a IN [1, 3]", "WHERE a > 0"} {
		f := filled(1200, "FIELDS a")
		q := f.query(clauses)
		var seen []value.Value
		check(f.store.Update(context.Background(), func(tx kv.Txn) error {
			p := Build(q)
			a := p.Bind(f.operands(p), 0)
			return a.Scan(tx, func(records [][]byte) (bool, error) {
				for _, record := range records {
					row := value.Encoded(record)
					seen = append(seen, row)
					check(f.reindex(tx, row.Get(idPath), row, row.With("a", value.Int(3))))
				}
				return true, nil
			})
		}))
		if want := f.expected(q, 0); !slices.Equal(idsOf(seen), idsOf(want)) {
			t.Errorf("%s: visited %d rows, want %d", clauses, len(seen), len(want))
		}
		f.close()
	}
}

func TestAGatherThatOutgrowsItsMemoryScansTheTable(t *testing.T) {
	f := newFixture("FIELDS a")
	defer f.close()
	padding := strings.Repeat("x", ordered.CutBytes-20)
	rows := maxGatheredBytes/len(padding) + 1
	for i := range rows {
		check(f.put(value.Int(int64(i)), value.ObjectOf(text("a", fmt.Sprint(rows-i, padding)))))
	}
	check(f.put(value.Int(int64(rows)), value.Object(nil)))
	tx := must(f.store.Snapshot())
	defer tx.Cancel()
	q := f.query("WHERE a > ''")
	p := Build(q)
	a, seen := p.Bind(f.operands(p), 0), 0
	check(a.Scan(tx, func(records [][]byte) (bool, error) {
		seen += len(records)
		return true, nil
	}))
	if a.Exact() || seen != rows+1 {
		t.Errorf("saw %d of %d rows, exact: %v", seen, rows+1, a.Exact())
	}
}

func BenchmarkAccess(b *testing.B) {
	f := filled(10_000, "FIELDS a", "FIELDS n UNIQUE")
	defer f.close()
	for _, c := range []struct {
		clauses string
		limit   int
	}{{"WHERE n = 5", 0}, {"WHERE a = 2", 0}, {"WHERE a IN [1, 2]", 0}, {"WHERE n > 99 ORDER BY n", 20}, {"ORDER BY n DESC", 20}} {
		p := Build(f.query(c.clauses))
		operands := f.operands(p)
		b.Run(c.clauses, func(b *testing.B) {
			tx := must(f.store.Snapshot())
			defer tx.Cancel()
			b.ReportAllocs()
			for b.Loop() {
				a, rows := p.Bind(operands, c.limit), 0
				check(a.Scan(tx, func(records [][]byte) (bool, error) {
					rows += len(records)
					return c.limit == 0 || rows < c.limit, nil
				}))
			}
		})
	}
}
