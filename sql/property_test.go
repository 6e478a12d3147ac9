package sql_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

// script runs statements on several sessions, and remembers them for a failure.
type script struct {
	generator
	lines []string
}

func (s *script) run(text string, sessions ...*sql.Session) {
	s.lines = append(s.lines, text)
	for _, session := range sessions {
		sqltest.Must(s.T, session, text)
	}
}

func (s *script) agree(text, got, want string) {
	if got != want {
		s.Fatalf("%s;\n%s;\n got %s\nwant %s", strings.Join(s.lines, ";\n"), text, got, want)
	}
}

// uncached returns text in a form that no statement cache has met.
func uncached(text string, serial *int) string {
	*serial++
	return fmt.Sprintf("LET $cold_%d = NONE; %s", *serial, text)
}

func TestIndexesBackendsAndTheStatementCacheChangeNoAnswer(t *testing.T) {
	reference := sqltest.Open(t, "memory")
	var engines []*sql.Engine
	for _, store := range sqltest.Stores(t) {
		engines = append(engines, sqltest.Open(t, store))
	}
	serial := 0
	property.Check(t, func(t *rapid.T) {
		serial++
		s, db := &script{generator: generator{t}}, fmt.Sprint("db", serial)
		plain := sqltest.Root(t, reference, db)
		var indexed []*sql.Session
		for _, engine := range engines {
			indexed = append(indexed, sqltest.Root(t, engine, db))
		}
		s.run("DEFINE TABLE t", append(indexed, plain)...)
		for step := range 60 {
			text, ordered := s.write(s.value), true
			switch {
			case step%12 == 0:
				s.run(s.index(step), indexed...)
			case step > 14 && step%4 != 0:
				text, ordered = s.query()
			}
			want := outcome(plain, uncached(text, &serial), ordered)
			for _, session := range indexed {
				s.agree(text, outcome(session, text, ordered), want)
				if strings.HasPrefix(text, "SELECT") {
					s.agree(text, outcome(session, uncached(text, &serial), ordered), want)
					s.agree(text, outcome(session, text, ordered), want)
				}
			}
			if !strings.HasPrefix(text, "SELECT") {
				s.lines = append(s.lines, text)
			}
		}
	})
}

// stored returns rows as a view stores them, in a fixed order: without ids,
// and without the fields that are NONE.
func stored(rows value.Value) string {
	var texts []value.Value
	for _, row := range rows.Items() {
		var kept value.Fields
		for _, field := range row.Fields() {
			if field.Name != "id" && !field.Value.IsNone() {
				kept = append(kept, field)
			}
		}
		texts = append(texts, value.String(value.Object(kept).String()))
	}
	return fmt.Sprint(len(texts), value.Set(texts))
}

func TestAViewEqualsItsSelect(t *testing.T) {
	engine, serial := sqltest.Open(t, "memory"), 0
	property.Check(t, func(t *rapid.T) {
		serial++
		s := &script{generator: generator{t}}
		session := sqltest.Root(t, engine, fmt.Sprint("db", serial))
		values := func() string { return s.pick(s.number(), s.number(), "NONE") }
		const aggregates = "count(), count(c > 1) AS some, math::sum(b) AS sum, math::mean(b) AS mean, math::min(b) AS min, math::max(c) AS max, " +
			"math::variance(c) AS variance, math::median(c) AS median, array::group(c) AS every"
		queries := map[string]string{}
		s.run("DEFINE TABLE t", session)
		for step := range 40 {
			if step%8 == 0 {
				name, source := s.pick("rows", "groups", "groups"), "t"
				query := "SELECT " + s.pick("*", "a, b, c, o") + " FROM t" + s.maybe(" WHERE "+s.pick("a", "b", "c")+s.pick(" > ", " != ", " <= ")+s.number())
				if name == "groups" {
					if queries["rows"] != "" {
						source = s.pick("t", "rows")
					}
					query = "SELECT a, " + aggregates + " FROM " + source + s.maybe(" WHERE b != "+s.number()) + " GROUP BY a"
				}
				queries[name] = query
				s.run("DEFINE TABLE OVERWRITE "+name+" AS "+query, session)
			}
			text := s.write(values)
			if _, err := sqltest.Try(session, text); err != nil {
				t.Fatalf("%s: %v", text, err)
			}
			s.lines = append(s.lines, text)
			for name, query := range queries {
				s.agree(query, stored(sqltest.Must(t, session, "SELECT * FROM "+name)), stored(sqltest.Must(t, session, query)))
			}
		}
	})
}

// TestARecordUserSeesWhatRootSeesOfTheirShare compares a record user's answers
// with root's on a copy that holds only the rows and fields the user may see.
// Hops ask for ends that exist, since root is also given those that do not.
func TestARecordUserSeesWhatRootSeesOfTheirShare(t *testing.T) {
	engine, serial := sqltest.Open(t, "memory"), 0
	property.Check(t, func(t *rapid.T) {
		serial++
		s, db := &script{generator: generator{t}}, fmt.Sprint("db", serial)
		whole, share := sqltest.Root(t, engine, db), sqltest.Root(t, engine, db+"_share")
		rowRule, fieldRule, edgeRule := s.condition(), s.pick("false", s.condition()), s.pick("true", "w > 0", "w = 1")
		s.run(`DEFINE TABLE t PERMISSIONS FOR select WHERE `+rowRule+`; DEFINE TABLE e PERMISSIONS FOR select WHERE `+edgeRule+`;
			DEFINE FIELD b ON t PERMISSIONS FOR select WHERE `+fieldRule+`; DEFINE ACCESS user ON DATABASE TYPE RECORD SIGNIN (user:1)`, whole)
		s.run(`DEFINE TABLE IF NOT EXISTS t; DEFINE TABLE IF NOT EXISTS e; DEFINE FIELD twin ON t COMPUTED b;
			DEFINE FIELD next ON t TYPE option<record<t>> REFERENCE`, whole, share)
		for i := range 3 {
			s.run(s.index(i), whole)
		}
		for i := range 12 {
			s.run("UPSERT "+s.id()+" CONTENT "+s.document(s.value)+" + { next: "+s.id()+" }", whole)
			s.run(fmt.Sprintf("RELATE %s->e:%d->%s SET w = %d", s.id(), i, s.id(), s.upTo(2)), whole)
		}
		rows := sqltest.Must(t, whole, "SELECT *, IF "+fieldRule+" { b } AS b OMIT twin FROM t WHERE "+rowRule)
		edges := sqltest.Must(t, whole, "SELECT * FROM e WHERE "+edgeRule)
		sqltest.Must(t, share, "INSERT INTO t $rows; INSERT RELATION INTO e $edges", value.Field{Name: "rows", Value: rows}, value.Field{Name: "edges", Value: edges})
		user := sqltest.SignIn(t, engine, "{ ns: 'test', db: '"+db+"', ac: 'user' }")
		for range 30 {
			text, ordered := s.query()
			if s.upTo(2) == 0 {
				text, ordered = s.pick("SELECT id, next.b AS v FROM t", "SELECT * FROM t FETCH next, o", "SELECT id, ->e AS v FROM t", "SELECT id, <-e.w AS v FROM t",
					"SELECT id, ->e->t[WHERE id] AS v FROM t", "SELECT id, <->e<->t[WHERE id].b AS v FROM t", "SELECT id, <~t AS v FROM t", "SELECT id, twin FROM t WHERE twin > 1",
					"SELECT * FROM e WHERE out.b", "SELECT * FROM t:1..5", "["+s.id()+".*]", "[record::exists("+s.id()+")]", "SELECT id, @.{..3+collect}.next AS v FROM t"), true
			}
			s.agree(text, outcome(user, text, ordered), outcome(share, text, ordered))
		}
	})
}
