package access_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

// furniture has one of each kind of definition. Every read below finds "marker".
const furniture = `
	DEFINE NAMESPACE IF NOT EXISTS marker; DEFINE DATABASE IF NOT EXISTS marker;
	DEFINE USER IF NOT EXISTS marker ON ROOT; DEFINE USER IF NOT EXISTS marker ON NAMESPACE; DEFINE USER marker ON DATABASE;
	DEFINE ACCESS IF NOT EXISTS marker ON ROOT TYPE BEARER FOR USER; DEFINE ACCESS IF NOT EXISTS marker ON NAMESPACE TYPE BEARER FOR USER;
	DEFINE ACCESS marker ON DATABASE TYPE BEARER FOR USER;
	ACCESS marker ON ROOT GRANT FOR USER marker; ACCESS marker ON NAMESPACE GRANT FOR USER marker; ACCESS marker ON DATABASE GRANT FOR USER marker;
	DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (user:ada);
	DEFINE TABLE t CHANGEFEED 1h; DEFINE FIELD marker ON t; DEFINE INDEX i ON t FIELDS marker; DEFINE EVENT e ON t THEN {};
	DEFINE TABLE edge TYPE RELATION; CREATE t:1 SET marker = 'marker';
	DEFINE FUNCTION fn::f() { 'marker' } PERMISSIONS NONE; DEFINE PARAM $p VALUE 'marker' PERMISSIONS NONE;
	DEFINE ANALYZER a; DEFINE SEQUENCE s; DEFINE BUCKET b BACKEND 'memory'; DEFINE CONFIG API PERMISSIONS FULL;
	DEFINE API '/a' FOR get PERMISSIONS NONE THEN { { body: 'marker' } }`

// state shows all that the statements below can change.
const state = `(INFO FOR ROOT).{ namespaces, users, accesses, defaults, config }; INFO FOR NAMESPACE; INFO FOR DATABASE; INFO FOR TABLE t;
	SELECT * FROM t, edge; ACCESS marker ON ROOT SHOW ALL; ACCESS marker ON NAMESPACE SHOW ALL; ACCESS marker ON DATABASE SHOW ALL`

// right is the narrowest level and the weakest role that may run a statement.
type right struct {
	level auth.Level
	role  auth.Role
}

var levels = []auth.Level{auth.LevelRoot, auth.LevelNamespace, auth.LevelDatabase}

func statementsByRight() map[right][]string {
	statements := map[right][]string{
		{auth.LevelDatabase, auth.Viewer}: {
			"SELECT * FROM t", "SELECT * FROM t WHERE marker = 'marker'", "t:1.marker", "RETURN t:1.*", "LET $x = t:1.marker; $x",
			"IF true { t:1.marker }", "FOR $x IN [t:1] { RETURN $x.marker }", "fn::f()", "$p", "api::invoke('/a')",
			"INFO FOR TABLE t", "INFO FOR INDEX i ON t; 'marker'", "SHOW CHANGES FOR TABLE t SINCE 0", "SHOW CHANGES FOR DATABASE SINCE 0",
		},
		{auth.LevelDatabase, auth.Editor}: {
			"CREATE t:2", "CREATE fresh", "INSERT INTO t {}", "INSERT INTO t { id: 1 } ON DUPLICATE KEY UPDATE n = 1",
			"INSERT RELATION INTO edge { in: t:1, out: t:1 }", "UPDATE t SET n = 1", "UPSERT t:2", "DELETE t", "RELATE t:1->edge->t:1",
			"SELECT * FROM (CREATE t:2)", "[1].map(|$n| { CREATE t:2 })", "OPTION IMPORT; CREATE t:2",
			"DEFINE TABLE x", "DEFINE TABLE x AS SELECT * FROM t", "DEFINE FIELD x ON t", "DEFINE INDEX x ON t FIELDS x", "DEFINE EVENT x ON t THEN {}",
			"DEFINE FUNCTION fn::x() {}", "DEFINE PARAM $x VALUE 1", "DEFINE ANALYZER x", "DEFINE SEQUENCE x", "DEFINE BUCKET x BACKEND 'memory'",
			"DEFINE API '/x' FOR get THEN {}", "DEFINE CONFIG OVERWRITE API PERMISSIONS NONE",
			"ALTER TABLE t COMMENT 'x'", "ALTER FIELD marker ON t COMMENT 'x'", "ALTER INDEX i ON t COMMENT 'x'", "ALTER SEQUENCE s TIMEOUT 1s",
			"REMOVE TABLE t", "REMOVE FIELD marker ON t", "REMOVE INDEX i ON t", "REMOVE EVENT e ON t", "REMOVE FUNCTION fn::f", "REMOVE PARAM $p",
			"REMOVE ANALYZER a", "REMOVE SEQUENCE s", "REMOVE BUCKET b", "REMOVE API '/a'", "REBUILD INDEX i ON t; 'marker'",
		},
		{auth.LevelNamespace, auth.Editor}: {"DEFINE DATABASE x", "REMOVE DATABASE marker", "USE DB x"},
		{auth.LevelRoot, auth.Editor}: {
			"DEFINE NAMESPACE x", "REMOVE NAMESPACE marker", "USE NS x", "DEFINE CONFIG DEFAULT NAMESPACE marker", "ALTER SYSTEM QUERY_TIMEOUT 1h",
		},
	}
	for _, level := range levels {
		for role, texts := range map[auth.Role][]string{
			auth.Viewer: {"INFO FOR %s", "INFO FOR %s STRUCTURE", "INFO FOR USER marker ON %s", "ACCESS marker ON %s SHOW ALL"},
			auth.Owner: {
				"DEFINE USER x ON %s", "DEFINE USER OVERWRITE marker ON %s ROLES OWNER", "REMOVE USER marker ON %s",
				"DEFINE ACCESS x ON %s TYPE BEARER FOR USER", "REMOVE ACCESS marker ON %s",
				"ACCESS marker ON %s GRANT FOR USER marker", "ACCESS marker ON %s REVOKE ALL", "ACCESS marker ON %s PURGE REVOKED; 'marker'",
			},
		} {
			for _, text := range texts {
				statements[right{level, role}] = append(statements[right{level, role}], fmt.Sprintf(text, level))
			}
		}
	}
	return statements
}

// effect runs a statement in a transaction that it then cancels, and reports
// whether that changed or showed anything.
func (c *caller) effect(text string) (had bool, err error) {
	held, err := c.root.Begin()
	c.succeeds(err)
	defer held.Cancel()
	observe := func() string {
		results, err := held.Execute(c.Context(), c.root.Session, state, nil)
		c.succeeds(err)
		var seen []value.Value
		for _, result := range results {
			seen = append(seen, result.Value)
		}
		return value.Array(seen).String()
	}
	before := observe()
	results, err := held.Execute(c.Context(), c.Session, text, nil)
	if err == nil {
		err = results.Cause()
	}
	if err != nil {
		return false, err
	}
	return strings.Contains(results[len(results)-1].Value.String(), "marker") || observe() != before, nil
}

func TestEachCallerAgainstEachStatement(t *testing.T) {
	w := newWorld(t, "", allowGuests, func(c *auth.Capabilities) { c.Experiments.Allow = []string{"files"} })
	// The callers live in test/test. Each place names the narrowest level that reaches it from there.
	places := map[auth.Level][2]string{auth.LevelDatabase: {"test", "test"}, auth.LevelNamespace: {"test", "other"}, auth.LevelRoot: {"other", "test"}}
	for _, place := range places {
		w.root.Select(place[0], place[1])
		w.root.run(furniture)
	}
	w.root.Select("test", "test")
	callers := map[*caller]*right{w.stranger(): nil, w.signedIn(ada): nil}
	for _, level := range levels {
		for role := range auth.Owner + 1 {
			w.root.run(fmt.Sprintf("DEFINE USER %s ON %s %s ROLES %[1]s", role, level, password("pass")))
			place := []string{"", "ns: 'test', ", "ns: 'test', db: 'test', "}[level]
			callers[w.signedIn(fmt.Sprintf("{%suser: '%s', pass: 'pass'}", place, role))] = &right{level, role}
		}
	}

	for reach, place := range places {
		w.root.Select(place[0], place[1])
		for c, has := range callers {
			c.Select(place[0], place[1])
			for needs, texts := range statementsByRight() {
				allowed := has != nil && has.level <= min(reach, needs.level) && has.role >= needs.role
				for _, text := range texts {
					had, err := c.effect(text)
					if had != allowed || err != nil && fault.From(err).Kind != fault.KindNotAllowed {
						t.Errorf("%s of the %s in %v: %s: had an effect: %t, want %t (%v)", c.Identity(), c.Identity().Level, place, text, had, allowed, err)
					}
				}
			}
		}
	}
}

func TestALiveQueryTellsOnlyWhatItsCallerMaySelect(t *testing.T) {
	onFakeClock(t, accounts+"; DEFINE USER sam ON DATABASE"+password("first")+"ROLES VIEWER", func(w *world) {
		record, viewer := w.signedUp(ada), w.signedIn("{ns: 'test', db: 'test', user: 'sam', pass: 'first'}")
		record.run("LIVE SELECT * FROM user")
		record.isRefused("KILL "+viewer.run("LIVE SELECT * FROM user").String(), "no live query")
		w.root.run("CREATE user:bo SET pass = 'other'; UPDATE user:ada SET n = 1")
		record.hasHeard("UPDATE")
		viewer.hasHeard("CREATE UPDATE")

		sqltest.Must(w, sqltest.Root(w, w.engine, "other"), "DEFINE TABLE user PERMISSIONS FULL")
		for _, c := range []*caller{record, viewer, w.stranger()} {
			c.Select("test", "other")
			c.isRefused("LIVE SELECT * FROM user", "enough permissions")
		}
	})
}
