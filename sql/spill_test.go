package sql_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

func openWith(t *testing.T, options sql.Options) *sql.Engine {
	t.Helper()
	options.Unauthenticated, options.TemporaryDirectory = true, t.TempDir()
	engine, err := sql.Open("memory", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		for _, pool := range engine.Memory().Pools() {
			if used := pool.Used(); used != 0 {
				t.Errorf("%d bytes for %s were never given back", used, pool.Purpose())
			}
		}
		if left, err := os.ReadDir(options.TemporaryDirectory); len(left) > 0 || err != nil {
			t.Errorf("scratch files are left: %v, %v", left, err)
		}
		_ = engine.Close()
	})
	return engine
}

// streamed runs text as a server does, and returns its last result whole.
func streamed(engine *sql.Engine, db, text string) (v value.Value, spilled bool, err error) {
	session := engine.NewSession(sql.SessionOptions{StreamsResults: true})
	session.Select("test", db)
	results, err := session.Execute(context.Background(), text, nil)
	if err != nil {
		return v, false, err
	}
	defer results.Close()
	last := results[len(results)-1]
	if last.Rows == nil {
		return last.Value, false, results.Cause()
	}
	var all []value.Value
	err = last.Rows.Batches(7, func(rows []value.Value) (bool, error) {
		all = append(all, rows...)
		return true, nil
	})
	return value.Array(all), last.Rows.Spilled(), cmp.Or(err, results.Cause())
}

var spillingStatements = []string{
	"SELECT * FROM t",
	"SELECT * FROM t ORDER BY a",
	"SELECT id, b FROM t WHERE n % 3 = 0 ORDER BY b DESC",
	"SELECT id, a, b FROM t ORDER BY a COLLATE NUMERIC, b DESC LIMIT 17 START 5",
	"SELECT VALUE a FROM t ORDER BY a DESC LIMIT 3",
	"SELECT id, a, || 1 AS f FROM t ORDER BY a",
	"SELECT * OMIT b, link.a FROM t ORDER BY n FETCH link",
	"SELECT a, count(), math::sum(n), math::max(n) FROM t GROUP BY a",
	"SELECT a, b, n, array::distinct(link) AS links FROM t GROUP BY a, b LIMIT 9 START 2",
	"SELECT n, array::group(a) AS all, count() AS c FROM t GROUP BY n ORDER BY c DESC",
	"SELECT a, math::median(n) FROM t GROUP ALL",
	"SELECT count() FROM (SELECT * FROM t ORDER BY b) GROUP ALL",
	"SELECT n FROM (SELECT VALUE link FROM (SELECT * FROM t ORDER BY a)) ORDER BY n",
	"SELECT id, (SELECT id, b FROM t WHERE n = $parent.n ORDER BY b) AS twins FROM t LIMIT 5",
	"SELECT * FROM t WHERE id IN (SELECT VALUE link FROM t ORDER BY link DESC LIMIT 20)",
	"UPDATE t SET n += 1 WHERE a != NONE",
	"SELECT a FROM (UPDATE t SET a = b, b = a RETURN BEFORE) ORDER BY a",
	"DELETE t WHERE n = 2 RETURN BEFORE",
	"BEGIN; UPDATE t SET n += 1; THROW 'no'; COMMIT; SELECT * FROM t",
}

func TestSpillingChangesNoAnswer(t *testing.T) {
	roomy := openWith(t, sql.Options{})
	var tight []*sql.Engine
	for _, share := range []int64{1, 700, 5000} {
		tight = append(tight, openWith(t, sql.Options{SpillBytes: share}))
	}
	cell := rapid.SampledFrom([]string{
		"NONE", "NULL", "true", "1", "1f", "1dec", "1.50dec", "-0f", "2.5", "'a10'", "'a9'", "'É'", "''", "1h", "d'2020-01-01T00:00:00Z'", "[]", "[1, [NONE]]",
		"{1, 2}", "{x: 1, y: {z: 'q'}}", "t:1", "t:[1, 'a']", "(1.5, 2.5)", "1..3", "b\"00FF\"", "/a+/", "u'0190d9df-ac1a-7000-8000-000000000000'", "string::repeat('x', 3000)",
	})
	cases, spills := 0, 0
	property.Check(t, func(t *rapid.T) {
		cases++
		db, engine := fmt.Sprint("db", cases), rapid.SampledFrom(tight).Draw(t, "engine")
		fill := "DEFINE TABLE t; DEFINE INDEX n ON t FIELDS n;"
		for i := range rapid.IntRange(0, 6).Draw(t, "dozens") * 12 {
			fill += fmt.Sprintf("CREATE t:%d SET a = %s, b = %s, n = %d, link = t:%d;", i, cell.Draw(t, "a"), cell.Draw(t, "b"), rapid.IntRange(0, 5).Draw(t, "n"), i/2)
		}
		reference, subject := sqltest.Root(t, roomy, db), sqltest.Root(t, engine, db)
		sqltest.Must(t, reference, fill)
		sqltest.Must(t, subject, fill)
		for _, text := range rapid.SliceOfN(rapid.SampledFrom(spillingStatements), 1, 4).Draw(t, "statements") {
			want, wantErr := sqltest.Try(reference, text)
			var got value.Value
			var err error
			spilled := false
			if rapid.Bool().Draw(t, "streams") {
				got, spilled, err = streamed(engine, db, text)
			} else {
				got, err = sqltest.Try(subject, text)
			}
			if spilled {
				spills++
			}
			if (wantErr != nil) != strings.Contains(text, "THROW") || fmt.Sprint(err) != fmt.Sprint(wantErr) || got.String() != want.String() {
				t.Fatalf("%s\n got %v, %v\nwant %v, %v", text, got, err, want, wantErr)
			}
		}
	})
	if spills == 0 {
		t.Error("no result spilled")
	}
}

func TestQueryThatCannotFitFailsAlone(t *testing.T) {
	session := sqltest.Root(t, openWith(t, sql.Options{MemoryLimit: sql.MinMemoryLimit}), "test")
	sqltest.Must(t, session, "RELATE t:1->e->[t:1, t:1, t:1]")
	for n := range 40 {
		sqltest.Must(t, session, fmt.Sprintf("CREATE t:%d SET text = string::repeat('x', 1000000), links = [t:1, t:2] RETURN NONE", n))
	}
	for name, text := range map[string]string{
		"variable":       "LET $all = SELECT * FROM t",
		"result":         "SELECT * FROM t",
		"subquery":       "SELECT count() FROM t WHERE id IN (SELECT * FROM t) GROUP ALL",
		"one group":      "SELECT array::group(text) FROM t GROUP ALL",
		"mock":           "|m:10000000|",
		"map":            "(1..100).map(|$i| string::repeat('x', 1000000)).len()",
		"doubled text":   "LET $s = 'xx';" + strings.Repeat("LET $s = $s + $s;", 60),
		"shared parts":   "LET $a = [1];" + strings.Repeat("LET $a = [$a, $a];", 30),
		"shared fields":  "{a: 1}" + strings.Repeat(".{a: $this, b: $this}", 60) + " = 1",
		"shared in fold": "(1..60).fold([1], |$a, $i| {x: $a, y: $a}) = 1",
		"shared by call": "(1..60).fold([1], |$a, $i| array::repeat($a, 2)) = 1",
		"shared in args": "DEFINE FUNCTION fn::f($a: any, $n: int) { IF $n = 0 { ($a = $a) } ELSE { fn::f([$a, $a], $n - 1) } }; fn::f([1], 60)",
		"shared columns": "SELECT * FROM " + strings.Repeat("(SELECT $this AS a, $this AS b FROM ", 28) + "[{a: 1}]" + strings.Repeat(")", 28),
		"many results":   strings.Repeat("string::repeat('x', 50000);", 1000),
		"links":          "t:1.{30}.links",
		"traversal":      "t:1.{30}(->e->t)",
		"write's result": "UPDATE t:..5 SET changed = true RETURN VALUE array::repeat(text, 10)",
	} {
		t.Run(name, func(t *testing.T) {
			text = strings.ReplaceAll(text, "(1..", "(<array> 1..")
			if _, err := sqltest.Try(session, text); !errors.Is(err, budget.ErrTooLarge) {
				t.Errorf("got %.200v", err)
			}
		})
	}
	if got := sqltest.Must(t, session, "SELECT VALUE id FROM t WHERE changed"); got.Len() != 0 {
		t.Errorf("a write that failed left %s", got)
	}
}

// Each of these makes far more than the pool holds, but never at once.
func TestMemoryIsReused(t *testing.T) {
	session := sqltest.Root(t, openWith(t, sql.Options{MemoryLimit: sql.MinMemoryLimit}), "test")
	for n := range 60 {
		sqltest.Must(t, session, fmt.Sprintf("CREATE t:%d SET text = string::repeat('x', 700000) RETURN NONE", n+1))
	}
	for text, want := range map[string]string{
		"FOR $i IN 0..60 { LET $s = string::repeat('x', 1000000) }":                "NONE",
		"(<array> 0..3000).fold([], |$all, $i| $all.append($i)).len()":             "3000",
		"(<array> 0..60)[WHERE string::repeat('x', 1000000) != ''].len()":          "60",
		"count(SELECT id FROM t WHERE (text + 'y').len() > 0)":                     "60",
		"count(SELECT id, text + 'y' AS text OMIT text FROM t LIMIT 10)":           "10",
		"count(SELECT VALUE id FROM (SELECT * FROM t ORDER BY text, id DESC))":     "60",
		"count(UPDATE t SET size = (text + 'y').len() WHERE id > t:55 RETURN id)":  "5",
		"SELECT count() FROM (SELECT id, text FROM t GROUP BY id, text) GROUP ALL": "[{ count: 60 }]",
	} {
		if got := sqltest.Must(t, session, text); got.String() != want {
			t.Errorf("%s gave %s", text, got)
		}
	}
}

func TestFullMemoryStoreTakesDeletes(t *testing.T) {
	session := sqltest.Root(t, openWith(t, sql.Options{MemoryLimit: sql.MinMemoryLimit}), "test")
	sqltest.Must(t, session, `DEFINE TABLE t CHANGEFEED 1h; DEFINE INDEX n ON t FIELDS n; CREATE t:1, t:2, other:1 SET n = 1;
		DEFINE TABLE total AS SELECT count() FROM t GROUP ALL`)
	const add = "CREATE big SET text = string::repeat('x', 1000000) RETURN NONE"
	var err error
	for added := 0; err == nil && added < 100; added++ {
		_, err = sqltest.Try(session, add)
	}
	if !errors.Is(err, kv.ErrFull) {
		t.Fatalf("100 MB of data gave %v", err)
	}
	if got := sqltest.Must(t, session, "DELETE t:1; REMOVE INDEX n ON t; REMOVE TABLE other; SELECT VALUE id FROM t"); got.String() != "[t:2]" {
		t.Errorf("got %s", got)
	}
	sqltest.Must(t, session, "DELETE (SELECT VALUE id FROM big LIMIT 15);"+add)
}

func TestLastingMemoryIsBounded(t *testing.T) {
	capabilities := auth.DefaultCapabilities()
	capabilities.Experiments.Allow = []string{"files"}
	engine := openWith(t, sql.Options{MemoryLimit: sql.MinMemoryLimit, Capabilities: capabilities})
	session, text := sqltest.Root(t, engine, "test"), value.String(strings.Repeat("x", 4<<20))
	put := func(name string) error {
		_, err := sqltest.Try(session, "DEFINE BUCKET IF NOT EXISTS b BACKEND 'memory'; f'b:/"+name+"'.put($text)", value.Field{Name: "text", Value: text})
		return err
	}
	if err := errors.Join(put("a"), put("a"), session.Set("a", text), session.Set("a", text), session.Set("b", text)); err != nil {
		t.Fatal(err)
	}
	_, hashErr := sqltest.Try(session, "crypto::scrypt::generate('secret')")
	_, importErr := session.Import(t.Context(), strings.NewReader("RETURN ["+strings.Repeat("1,", 1<<20)+"]"))
	for what, err := range map[string]error{"file": put("b"), "variable": session.Set("c", text), "hash": hashErr, "import": importErr} {
		if !errors.Is(err, budget.ErrTooLarge) {
			t.Errorf("one %s too many gave %v", what, err)
		}
	}
	sqltest.Must(t, session, "REMOVE BUCKET b")
	session.Close()
}
