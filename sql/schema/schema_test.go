package schema

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
)

func TestEveryKindIsDefinedOnceAndRemoved(t *testing.T) {
	for _, c := range []struct{ kind, name, rest string }{
		{"NAMESPACE", "x", ""},
		{"DATABASE", "x", ""},
		{"TABLE", "x", ""},
		{"FIELD", "x.y ON t", ""},
		{"INDEX", "x ON t", "FIELDS a"},
		{"EVENT", "x ON t", "THEN {}"},
		{"FUNCTION", "fn::x", "() {}"},
		{"PARAM", "$x", "VALUE 1"},
		{"ANALYZER", "x", ""},
		{"SEQUENCE", "x", ""},
		{"API", "'/x/'", ""},
		{"BUCKET", "x", "BACKEND 'memory'"},
		{"USER", "x ON ROOT", "PASSHASH 'h'"},
		{"USER", "x ON NAMESPACE", "PASSHASH 'h'"},
		{"ACCESS", "x ON DATABASE", "TYPE RECORD"},
		{"CONFIG", "GRAPHQL", "AUTO"},
		{"CONFIG", "DEFAULT", "NAMESPACE a"},
	} {
		t.Run(c.kind+" "+c.name, func(t *testing.T) {
			e := newEnv(t, "")
			define := func(mode string) string { return fmt.Sprintf("DEFINE %s %s %s %s;", c.kind, mode, c.name, c.rest) }
			remove := func(mode string) string { return fmt.Sprintf("REMOVE %s %s %s;", c.kind, mode, c.name) }
			e.exec(define("") + define("IF NOT EXISTS") + define("OVERWRITE"))
			if _, err := e.try(define("")); strings.Contains(fmt.Sprint(err), "already exists") == (c.kind == "API") {
				t.Errorf("a second definition gave %v", err)
			}
			e.exec(remove("") + remove("IF EXISTS"))
			if _, err := e.try(remove("")); err == nil || !strings.Contains(err.Error(), "does not exist") {
				t.Errorf("a second removal gave %v", err)
			}
		})
	}
}

// In each script only the last statement fails, with the given words.
func TestRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{"DEFINE TABLE $missing", "expected a name"},
		{"DEFINE DATABASE ``", "needs a name"},
		{"DEFINE TABLE v AS SELECT * FROM gone", "'gone' does not exist"},
		{"DEFINE TABLE v AS SELECT * FROM v", "depend on itself"},
		{"DEFINE TABLE a; DEFINE TABLE b AS SELECT * FROM a; DEFINE TABLE OVERWRITE a AS SELECT * FROM b", "depend on itself"},
		{"DEFINE TABLE a; DEFINE TABLE b AS SELECT * FROM a; REMOVE TABLE a", "the view 'b'"},
		{"DEFINE DATABASE d STRICT; DEFINE EVENT e ON t THEN {}", "'t' does not exist"},
		{"DEFINE FIELD id ON t DEFAULT 1", "DEFAULT clause"},
		{"DEFINE FIELD id ON t TYPE int | 'a'; ALTER FIELD id ON t TYPE option<int>", "record's key"},
		{"DEFINE FIELD a ON t COMPUTED 1 ASSERT true", "COMPUTED and ASSERT"},
		{"DEFINE FIELD a.b ON t COMPUTED 1", "top level"},
		{"DEFINE FIELD a ON t COMPUTED {}; DEFINE FIELD a.b ON t", "inside the COMPUTED"},
		{"DEFINE FIELD a.b ON t; DEFINE FIELD a ON t COMPUTED {}", "defined inside it"},
		{"DEFINE FIELD a ON t COMPUTED (SELECT a FROM u) + $this.b; DEFINE FIELD b ON t COMPUTED c.add(a)", "b -> a -> b"},
		{"DEFINE FIELD a ON t COMPUTED 1; DEFINE INDEX i ON t FIELDS a.b", "cannot cover"},
		{"DEFINE INDEX i ON t FIELDS a.b; DEFINE FIELD a ON t COMPUTED 1", "cannot cover"},
		{"DEFINE FIELD a ON t TYPE option<set<record>> REFERENCE; DEFINE FIELD b ON t TYPE record | int REFERENCE", "unless its type"},
		{"DEFINE FIELD a.b ON t TYPE record REFERENCE", "top level"},
		{"DEFINE FIELD a ON t TYPE object FLEXIBLE", "SCHEMAFULL"},
		{"DEFINE FIELD a ON t TYPE option<{ x: int }>; DEFINE FIELD a.x ON t TYPE int; DEFINE FIELD a.y ON t TYPE int", "does not fit"},
		{"DEFINE FIELD a ON t TYPE array<int, 1>; DEFINE FIELD a[0] ON t TYPE int; DEFINE FIELD a[1] ON t TYPE int", "does not fit"},
		{"DEFINE FIELD a ON t TYPE [int, bool]; DEFINE FIELD a[1] ON t TYPE bool; DEFINE FIELD a.* ON t TYPE int", "does not fit"},
		{"DEFINE TABLE r TYPE RELATION; DEFINE FIELD OVERWRITE in ON r TYPE int", "must be a record"},
		{"DEFINE TABLE t SCHEMAFULL; DEFINE FIELD o ON t TYPE object; DEFINE INDEX i ON t FIELDS o.x, id; DEFINE INDEX j ON t FIELDS x", "'x' does not exist"},
		{"DEFINE INDEX i ON t FIELDS string::len(a)", "an index takes fields"},
		{"DEFINE ANALYZER a; DEFINE INDEX i ON t FIELDS b FULLTEXT ANALYZER a; REMOVE ANALYZER a", "the index 'i'"},
		{"DEFINE ANALYZER a FILTERS mapper('words.txt')", "mapper file"},
		{"DEFINE SEQUENCE s BATCH -1", "BATCH must be"},
		{"DEFINE BUCKET b BACKEND 'tape'", "not supported"},
		{"DEFINE API 'a'", "begin with /"},
		{"DEFINE API '/:a<int>/*b'; DEFINE API '/*a/b'", "must come last"},
		{"DEFINE API '/:'", "needs a name"},
		{"DEFINE ACCESS a ON DB TYPE JWT ALGORITHM HS256 KEY $missing", "is NONE"},
		{"LET $k = 'b'; DEFINE ACCESS a ON DB TYPE JWT ALGORITHM HS256 KEY 'a' WITH ISSUER KEY $k", "must be the same"},
		{"ALTER DATABASE COMPACT", "not supported"},
	} {
		e := newEnv(t, c[0][:strings.LastIndex(c[0], ";")+1])
		if _, err := e.try(c[0][strings.LastIndex(c[0], ";")+1:]); err == nil || !strings.Contains(errors.Unwrap(err).Error(), c[1]) {
			t.Errorf("%s\ngave %v, want an error with %q", c[0], err, c[1])
		}
	}
}

func TestSelectionIsRequired(t *testing.T) {
	e := newEnv(t, "")
	e.db = ""
	if _, err := e.try("DEFINE DATABASE x; DEFINE TABLE t"); !errors.Is(err, fault.ErrNoDatabase) {
		t.Errorf("without a database: %v", err)
	}
	e.ns = ""
	if _, err := e.try("INFO FOR ROOT; INFO FOR NS"); !errors.Is(err, fault.ErrNoNamespace) {
		t.Errorf("without a namespace: %v", err)
	}
}

func TestRoles(t *testing.T) {
	user := func(level auth.Level, role auth.Role) *auth.Identity {
		return auth.SystemUser("u", level, "n", "d", role)
	}
	ranked := []*auth.Identity{
		auth.Anonymous(), user(auth.LevelDatabase, auth.Viewer), user(auth.LevelDatabase, auth.Editor),
		user(auth.LevelDatabase, auth.Owner), user(auth.LevelNamespace, auth.Owner), user(auth.LevelRoot, auth.Owner),
	}
	for text, weakest := range map[string]int{
		"INFO FOR DB":                           1,
		"INFO FOR TABLE t":                      1,
		"DEFINE FIELD a ON t":                   2,
		"ALTER TABLE t SCHEMAFULL":              2,
		"REBUILD INDEX IF EXISTS i ON t":        2,
		"REMOVE TABLE t":                        2,
		"DEFINE USER u ON DB PASSHASH 'h'":      3,
		"REMOVE ACCESS IF EXISTS a ON DB":       3,
		"INFO FOR NS":                           4,
		"DEFINE USER u ON NS PASSHASH 'h'":      4,
		"REMOVE DATABASE d":                     4,
		"REMOVE USER IF EXISTS u ON ROOT":       5,
		"DEFINE CONFIG DEFAULT NAMESPACE other": 5,
		"REMOVE CONFIG IF EXISTS DEFAULT":       5,
		"ALTER SYSTEM QUERY_TIMEOUT 1s":         5,
	} {
		e := newEnv(t, "DEFINE TABLE t")
		for rank, identity := range ranked[:weakest+1] {
			e.identity = identity
			if _, err := e.try(text); (err == nil) != (rank == weakest) {
				t.Errorf("%s as %s gave %v", text, identity, err)
			}
		}
	}
}

func TestExpressionsAreResolved(t *testing.T) {
	e := newEnv(t, `LET $t = 'my table'; LET $f = 'a.b'; LET $more = ['c', 'd']; LET $n = 7;
		DEFINE FIELD $f ON $t DEFAULT $n COMMENT $n;
		DEFINE INDEX $f ON $t FIELDS type::field($f), type::fields($more) COMMENT $missing;
		DEFINE SEQUENCE $f BATCH $n START -3 TIMEOUT '5s';
		DEFINE CONFIG API MIDDLEWARE fn::limit($n, $more)`)
	e.expectListed("INFO FOR DB", "configs", "API MIDDLEWARE fn::limit(7, ['c', 'd']) PERMISSIONS FULL")
	e.expectListed("INFO FOR TABLE $t", "fields", "DEFINE FIELD a.b ON `my table` DEFAULT $n COMMENT '7' PERMISSIONS FULL")
	e.expectListed("INFO FOR TABLE $t", "indexes", "DEFINE INDEX `a.b` ON `my table` FIELDS a.b, c, d")
	e.expectListed("INFO FOR DB", "sequences", "DEFINE SEQUENCE `a.b` BATCH 7 START -3 TIMEOUT 5s")
}

func TestKeywordFieldIsListedByItsPlainName(t *testing.T) {
	e := newEnv(t, "DEFINE FIELD `value` ON t")
	if fields := e.exec("INFO FOR TABLE t").Get("fields"); fields.Get("value").IsNone() {
		t.Errorf("the fields are %s", fields)
	}
}

func TestTypesSpread(t *testing.T) {
	e := newEnv(t, `DEFINE FIELD a.* ON t ASSERT true;
		DEFINE FIELD a ON t TYPE option<array<set<int> | string>>;
		DEFINE FIELD b ON t TYPE array;
		DEFINE FIELD c ON t TYPE array<int>; ALTER FIELD c ON t TYPE array<bool>;
		DEFINE TABLE r TYPE RELATION IN a; DEFINE FIELD OVERWRITE out ON r TYPE record<b>`)
	e.expectListed("INFO FOR TABLE t", "fields",
		"DEFINE FIELD a ON t TYPE none | array<set<int> | string> PERMISSIONS FULL",
		"DEFINE FIELD a.* ON t TYPE set<int> | string ASSERT true PERMISSIONS FULL",
		"DEFINE FIELD a.*.* ON t TYPE int PERMISSIONS FULL",
		"DEFINE FIELD b ON t TYPE array PERMISSIONS FULL",
		"DEFINE FIELD c ON t TYPE array<bool> PERMISSIONS FULL",
		"DEFINE FIELD c.* ON t TYPE bool PERMISSIONS FULL")
	e.expectListed("INFO FOR TABLE r", "fields",
		"DEFINE FIELD in ON r TYPE record<a> PERMISSIONS FULL",
		"DEFINE FIELD out ON r TYPE record<b> PERMISSIONS FULL")
	e.expectListed("INFO FOR DB", "tables",
		"DEFINE TABLE r TYPE RELATION IN a OUT b SCHEMALESS PERMISSIONS NONE",
		"DEFINE TABLE t TYPE ANY SCHEMALESS PERMISSIONS NONE")
}

func TestAlterChangesOnlyWhatItNames(t *testing.T) {
	e := newEnv(t, `DEFINE TABLE t CHANGEFEED 1h COMMENT 'kept'; ALTER TABLE t SCHEMAFULL DROP CHANGEFEED;
		DEFINE FIELD a ON t TYPE int DEFAULT ALWAYS 1 READONLY ASSERT true; ALTER FIELD a ON t DEFAULT 2 DROP READONLY COMMENT 'new';
		DEFINE INDEX i ON t FIELDS a; ALTER INDEX i ON t PREPARE REMOVE; ALTER INDEX i ON t COMMENT 'going'`)
	e.expectListed("INFO FOR DB", "tables", "DEFINE TABLE t TYPE ANY SCHEMAFULL COMMENT 'kept' PERMISSIONS NONE")
	e.expectListed("INFO FOR TABLE t", "fields", "DEFINE FIELD a ON t TYPE int DEFAULT 2 ASSERT true COMMENT 'new' PERMISSIONS FULL")
	if e.exec("INFO FOR INDEX i ON t").Bool() || !e.exec("REBUILD INDEX i ON t; INFO FOR INDEX i ON t").Bool() {
		t.Error("the index is not out of use from PREPARE REMOVE until REBUILD")
	}
}

func TestExecutorIsToldWhatToRedo(t *testing.T) {
	e := newEnv(t, "DEFINE ANALYZER a FUNCTION fn::f; DEFINE FUNCTION fn::f($s: string) { $s }; DEFINE BUCKET b BACKEND 'memory'")
	e.expectCalls("DEFINE INDEX i ON t FIELDS x FULLTEXT ANALYZER a", "build index i")
	e.expectCalls("DEFINE INDEX j ON t FIELDS x CONCURRENTLY", "build index j later")
	e.expectCalls("DEFINE ANALYZER OVERWRITE a FUNCTION fn::f; DEFINE TABLE OVERWRITE t SCHEMAFULL", "")
	e.expectCalls("DEFINE ANALYZER OVERWRITE a FUNCTION fn::f TOKENIZERS blank", "build index i")
	e.expectCalls("DEFINE FUNCTION OVERWRITE fn::f($s: string) { $s + 's' }", "build index i")
	e.expectCalls("DEFINE FIELD x ON t; ALTER FIELD x ON t READONLY; REMOVE FIELD x ON t",
		"field from false to true, field from true to true, field from true to false")
	e.expectCalls("DEFINE TABLE v AS SELECT * FROM t", "build view v")
	e.expectCalls("DEFINE TABLE u; DEFINE TABLE OVERWRITE u AS SELECT * FROM t", "remove table u, build view u")
	e.expectCalls("REMOVE NAMESPACE n", "remove table t, remove table u, remove table v, remove bucket b")
}

func TestOverwriteKeepsATableAndEmptiesAView(t *testing.T) {
	e := newEnv(t, `DEFINE INDEX i ON t FIELDS a; DEFINE TABLE v AS SELECT * FROM t; DEFINE INDEX i ON v FIELDS a;
		INSERT [{ id: t:1 }, { id: v:1 }]`)
	before := e.database().Tables
	e.exec("DEFINE TABLE OVERWRITE t COMMENT 'x'; DEFINE TABLE OVERWRITE v AS SELECT a FROM t; DEFINE TABLE OVERWRITE v")
	after := e.database().Tables
	if after["t"].Indexes[0].Space != before["t"].Indexes[0].Space || after["v"].Indexes[0].Space == before["v"].Indexes[0].Space {
		t.Error("only the view's index should have been emptied")
	}
	if text := e.export(ExportOptions{}); !strings.Contains(text, "t:1") || strings.Contains(text, "v:1") {
		t.Errorf("only the table should have kept its row:\n%s", text)
	}
}

func TestUserSecrets(t *testing.T) {
	e := newEnv(t, "DEFINE USER u ON DB PASSWORD 'secret'")
	first := e.database().Users["u"]
	if first.Def.Password != nil || auth.VerifyPassword(first.Hash, "secret") != nil {
		t.Error("the password is not stored as its hash alone")
	}
	e.exec("DEFINE USER OVERWRITE u ON DB PASSHASH '" + first.Hash + "'")
	if key := e.database().Users["u"].SigningKey; key == first.SigningKey || len(key) < 64 {
		t.Errorf("the signing key %q is not a new long one", key)
	}
}

func TestAccessKeys(t *testing.T) {
	e := newEnv(t, "DEFINE ACCESS a ON DB TYPE RECORD WITH REFRESH")
	key := func(name string) string { return catalog.Text(e.database().Accesses[name].Def.JWT.Key) }
	first, space := key("a"), e.database().Accesses["a"].Space
	shown := e.exec("INFO FOR DB").Get("accesses").Get("a").Str()
	if len(first) < 64 || strings.Contains(shown+e.exec("INFO FOR DB STRUCTURE").String(), first) {
		t.Errorf("the key %q is short or shown", first)
	}
	e.exec(strings.Replace(shown, "ACCESS a", "ACCESS OVERWRITE a", 1) + ";" + strings.Replace(shown, "ACCESS a", "ACCESS b", 1))
	if key("a") != first || e.database().Accesses["a"].Space != space {
		t.Error("writing back what INFO showed lost the key or the grants")
	}
	if key("b") == redacted || key("b") == first {
		t.Errorf("a copy of what INFO showed has the key %q", key("b"))
	}
	if e.exec("DEFINE ACCESS OVERWRITE a ON DB TYPE BEARER FOR USER"); e.database().Accesses["a"].Space == space {
		t.Error("grants passed to a method of another type")
	}
}

func BenchmarkDefine5000(b *testing.B) {
	for name, format := range map[string]string{"tables": "DEFINE TABLE t%d;", "fields": "DEFINE FIELD f%d ON t TYPE int;"} {
		var script strings.Builder
		for i := range 5000 {
			fmt.Fprintf(&script, format, i)
		}
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				newEnv(b, script.String())
			}
		})
	}
}
