package transfer_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/tabular"
	"github.com/varodb/varo/sql/transfer"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func load(t *testing.T, session *sql.Session, r io.Reader) error {
	results, err := session.Import(t.Context(), r)
	return cmp.Or(err, results.Cause())
}

func export(t *testing.T, session *sql.Session) string {
	var text strings.Builder
	if err := session.Export(t.Context(), &text, schema.ExportOptions{}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func expect(t *testing.T, session *sql.Session, query, want string) {
	t.Helper()
	if got := sqltest.Must(t, session, query); !value.Identical(got, sqltest.Literal(t, want)) {
		t.Errorf("%s gives %s, want %s", query, got, want)
	}
}

func TestFailedImportKeepsAPrefix(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	const start, end = "DEFINE TABLE t;\nCREATE t:1;\n-- A comment.\nINSERT [{ id: t:2 },\n{ id: t:3 }];\n", "\nCREATE t:9;"
	for i, c := range []struct{ failing, part string }{
		{"INSERT [{ id: t:4 }, { id: t:1 }];", "already exists"},
		{"BEGIN;\nCREATE t:4;\nTHROW 'no';\nCOMMIT;", "no"},
		{"BEGIN;\nCREATE t:4;", "no COMMIT"},
		{"INSERT [{ id: t:4 },\n{ id: t:5 a }];", "at line 7"},
		{"CREATE t:4 SET a = no::such();", "no::such"},
	} {
		session := sqltest.Root(t, engine, fmt.Sprint("db", i))
		err := load(t, session, strings.NewReader(start+c.failing+end))
		if stopped, ok := errors.AsType[*transfer.Stopped](err); !ok || stopped.Line != 6 || stopped.Kept != 3 || !strings.Contains(err.Error(), c.part) {
			t.Errorf("%s gives %v, want line 6, 3 statements kept and %q", c.failing, err, c.part)
		}
		expect(t, session, "SELECT VALUE id FROM t", "[t:1, t:2, t:3]")
	}
}

func TestFailureFarIntoAFile(t *testing.T) {
	session := sqltest.Root(t, sqltest.Open(t, "memory"), "test")
	sqltest.Must(t, session, "CREATE person:9000")
	err := load(t, session, strings.NewReader(people(30_000, 1)))
	if stopped, ok := errors.AsType[*transfer.Stopped](err); !ok || stopped.Line != 9002 || stopped.Kept != 9001 {
		t.Errorf("got %v", err)
	}
	expect(t, session, "count(SELECT id FROM person)", "9001")
}

func TestExportCutShortDoesNotImport(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	source := sqltest.Root(t, engine, "source")
	sqltest.Must(t, source, "CREATE a:1, b:1")
	text := export(t, source)
	for end := strings.Index(text, "OPTION IMPORT"); end < len(text)-1; end += 7 {
		if err := load(t, sqltest.Root(t, engine, fmt.Sprint("cut", end)), strings.NewReader(text[:end])); err == nil || !strings.Contains(err.Error(), "cut short") {
			t.Fatalf("the first %d of %d bytes give %v", end, len(text), err)
		}
	}
	saved := "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") + "CREATE c:1;"
	if err := load(t, sqltest.Root(t, engine, "whole"), iotest.OneByteReader(strings.NewReader(saved))); err != nil {
		t.Error(err)
	}
}

// writerFunc lets a test act while an export is under way.
type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestExportIsOneSnapshot(t *testing.T) {
	session := sqltest.Root(t, sqltest.Open(t, "memory"), "test")
	sqltest.Must(t, session, "CREATE |a:1..=2000| SET text = 'x'.repeat(100) RETURN NONE; CREATE z:1 SET n = 1")
	before := export(t, session)
	var during strings.Builder
	err := session.Export(t.Context(), writerFunc(func(p []byte) {
		during.Write(p)
		sqltest.Must(t, session, "UPDATE z:1 SET n += 1; DELETE a:2000; DEFINE FIELD OVERWRITE n ON z")
	}), schema.ExportOptions{})
	if err != nil || during.String() != before {
		t.Errorf("an export saw writes that came after it began: %v", err)
	}
}

func TestImportedAccessMethodsWork(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	source := sqltest.Root(t, engine, "source")
	sqltest.Must(t, source, `DEFINE USER ann ON DATABASE PASSWORD 'secret' ROLES VIEWER;
		DEFINE TABLE member PERMISSIONS FOR select WHERE id = $auth; CREATE member:1 SET code = 'a'; CREATE member:2 SET code = 'b';
		DEFINE ACCESS members ON DATABASE TYPE RECORD SIGNIN (SELECT * FROM member WHERE code = $code)`)
	if err := load(t, sqltest.Root(t, engine, "copy"), strings.NewReader(export(t, source))); err != nil {
		t.Fatal(err)
	}
	expect(t, sqltest.SignIn(t, engine, "{ ns: 'test', db: 'copy', ac: 'members', code: 'b' }"), "SELECT VALUE id FROM member", "[member:2]")
	expect(t, sqltest.SignIn(t, engine, "{ ns: 'test', db: 'copy', user: 'ann', pass: 'secret' }"), "SELECT VALUE id FROM member", "[member:1, member:2]")
}

// SurrealDB lists tables by name, with the rows of views, and hides keys.
func TestImportOfViewsAndEdgesBeforeTheirSources(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	session := sqltest.Root(t, engine, "test")
	err := load(t, session, strings.NewReader(`OPTION IMPORT;
		DEFINE ACCESS buyers ON DATABASE TYPE RECORD SIGNIN (SELECT * FROM z:1) WITH JWT ALGORITHM HS512 KEY '[REDACTED]' WITH ISSUER KEY '[REDACTED]';
		DEFINE TABLE a TYPE ANY SCHEMALESS AS SELECT total FROM b WHERE total > 2;
		DEFINE TABLE b TYPE ANY SCHEMALESS AS SELECT k, math::sum(n) AS total FROM z GROUP BY k;
		INSERT [ { id: b:['x'], k: 'x', total: 3 } ];
		DEFINE TABLE e TYPE RELATION IN z OUT z ENFORCED SCHEMALESS;
		DEFINE FIELD in ON e TYPE record<z>;
		INSERT RELATION [ { id: e:1, in: z:1, out: z:2 } ];
		DEFINE TABLE z TYPE NORMAL SCHEMALESS;
		DEFINE EVENT never ON z THEN { THROW 'fired' };
		INSERT [ { id: z:1, k: 'x', n: 1 }, { id: z:2, k: 'x', n: 2 } ];`))
	if err != nil {
		t.Fatal(err)
	}
	expect(t, session, "[(SELECT VALUE total FROM a), (SELECT VALUE total FROM b), z:1->e->z, z:2<-e<-z]", "[[3], [3], [z:2], [z:1]]")
	sqltest.SignIn(t, engine, "{ ns: 'test', db: 'test', ac: 'buyers' }")
	var view strings.Builder
	if err := session.ExportTable(t.Context(), &view, "b", tabular.JSONLines); err != nil || view.String() != `{"id":"b:['x']","k":"x","total":3}`+"\n" {
		t.Errorf("the view exports as %s, %v", view.String(), err)
	}
}

func TestImportOfViewsThatNeedLaterTables(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	session := sqltest.Root(t, engine, "test")
	const file = `OPTION IMPORT;
		DEFINE TABLE a AS SELECT by.name AS name FROM post;
		INSERT [ { id: a:1, name: 'Ann' } ];
		DEFINE TABLE b AS SELECT k, count() AS n, math::sum(x) AS sum, math::mean(x) AS mean, math::max(x) AS top FROM reading GROUP BY k;
		INSERT [ { id: b:['x'], k: 'x', mean: 2f, n: 3, sum: 6, top: 3 } ];
		DEFINE TABLE c AS SELECT x FROM reading;
		INSERT [ { id: c:1, x: 3 } ];
		DEFINE TABLE post; INSERT [ { id: post:1, by: true:1, of: 1a:0 } ];
		DEFINE TABLE reading DROP;
		DEFINE TABLE ` + "`true`" + `; INSERT [ { id: true:1, name: 'Ann' } ];`
	if err := load(t, session, strings.NewReader(file)); err != nil {
		t.Fatal(err)
	}
	expect(t, session, "SELECT * FROM a, b, c", "[{ id: a:1, name: 'Ann' }, { id: b:['x'], k: 'x', mean: 2f, n: 3, sum: 6, top: 3 }, { id: c:1, x: 3 }]")
	expect(t, session, "CREATE reading SET k = 'x', x = 10; SELECT n, sum, mean, top FROM b", "[{ mean: 4f, n: 4, sum: 16, top: 10 }]")

	err := load(t, sqltest.Root(t, engine, "other"), strings.NewReader(strings.Replace(file, "math::max", "math::stddev", 1)))
	if err == nil || !strings.Contains(err.Error(), "line 9") || !strings.Contains(err.Error(), "the view 'b'") {
		t.Errorf("a view that cannot go on gives %v", err)
	}
}

var definitions = []string{
	"DEFINE TABLE a_all AS SELECT v FROM t",
	"DEFINE TABLE a_count AS SELECT count() AS n, k FROM t, u GROUP BY k",
	"DEFINE INDEX by_k ON t FIELDS k",
	"DEFINE FIELD stamp ON u VALUE rand::uuid() READONLY",
	"DEFINE FIELD twice ON t COMPUTED k * 2",
	"DEFINE FIELD owner ON t TYPE option<record<u>> REFERENCE",
	"DEFINE EVENT log ON t WHEN $event = 'CREATE' THEN (CREATE log SET of = $after.k)",
	"DEFINE FUNCTION fn::f($a: int) { RETURN $a + 1; } COMMENT 'a; b'",
	"DEFINE PARAM $p VALUE $v",
	"DEFINE TABLE sink DROP; DEFINE TABLE a_kept AS SELECT v FROM sink; DEFINE TABLE a_sum AS SELECT k, count() AS n, math::variance(k) AS s FROM sink GROUP BY k",
	"CREATE sink SET k = $k, v = $v; CREATE sink SET k = 1",
	"CREATE type::record('1a', 0) SET v = type::record('2', 'x')",
	"CREATE `odd name; --`:1 SET v = $v",
}

func TestExportThenImportPreservesTheDatabase(t *testing.T) {
	engine := sqltest.Open(t, "memory")
	// Text has no way to say 1.50dec, and a GeoJSON object is read as a geometry.
	written := func(g valuetest.Generator) valuetest.Generator {
		return rapid.Map(g, func(v value.Value) value.Value { return sqltest.Literal(t, syntax.Print(&syntax.Literal{Value: v})) })
	}
	property.Check(t, func(rt *rapid.T) {
		source, restored := sqltest.Root(rt, engine, "source"), sqltest.Root(rt, engine, "restored")
		defer sqltest.Must(rt, source, "REMOVE DATABASE restored; REMOVE DATABASE source")
		sqltest.Must(rt, source, "CREATE t:0, u:0 SET k = 0; RELATE t:0->e->u:0")
		steps := append([]string{
			"UPSERT type::record('t', $key) SET k = $k, v = $v, owner = u:0", "UPSERT type::record('u', $key) CONTENT $object + { k: $k }",
			"RELATE (type::record('t', $k))->e->(type::record('u', $key)) SET v = $v", "CREATE e SET in = t:0, out = u:0", "DELETE t WHERE k = $k",
		}, definitions...)
		for _, step := range rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(steps[:4]), rapid.SampledFrom(steps)), 0, 20).Draw(rt, "steps") {
			// Some fail, as when a name is taken, and that is a history too.
			_, _ = sqltest.Try(source, step,
				value.Field{Name: "key", Value: written(valuetest.RecordKey()).Draw(rt, "key")},
				value.Field{Name: "k", Value: value.Int(rapid.Int64Range(0, 2).Draw(rt, "k"))},
				value.Field{Name: "v", Value: written(valuetest.Value()).Draw(rt, "v")},
				value.Field{Name: "object", Value: written(valuetest.Object()).Draw(rt, "object")})
		}
		text := export(t, source)
		if err := load(t, restored, strings.NewReader(text)); err != nil {
			rt.Fatalf("%v\n%s", err, text)
		}
		queries := []string{"INFO FOR DB", "[$p]", "SELECT id, ->e AS edges, ->e->u AS ends FROM t", "SELECT id, <-e<-t AS starts, <~t AS owned FROM u", "SELECT id FROM t WHERE k = 1"}
		for _, table := range sqltest.Must(rt, source, "(INFO FOR DB).tables").Fields() {
			name := syntax.Print(&syntax.TableName{Name: table.Name})
			queries = append(queries, "INFO FOR TABLE "+name, "SELECT * FROM "+name)
		}
		for _, query := range queries {
			if got, want := sqltest.Must(rt, restored, query), sqltest.Must(rt, source, query); !value.Identical(got, want) {
				rt.Fatalf("%s gives\n%s\nwant\n%s\nafter importing\n%s", query, got, want, text)
			}
		}
	})
}
