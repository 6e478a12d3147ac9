package sql_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

const searchIndexes = `DEFINE ANALYZER words TOKENIZERS blank FILTERS lowercase, snowball(english);
	DEFINE INDEX by_a ON t FIELDS a FULLTEXT ANALYZER words BM25 HIGHLIGHTS;
	DEFINE INDEX by_b ON t FIELDS b FULLTEXT ANALYZER words;
	DEFINE INDEX by_v ON t FIELDS v HNSW DIMENSION 2 M 4 EFC 20;
	DEFINE INDEX by_n ON t FIELDS n`

// searcher writes random SurrealQL over a table with searchIndexes.
type searcher struct{ *rand.Rand }

func (s searcher) words(most int) string {
	words := make([]string, 1+s.IntN(most))
	for i := range words {
		words[i] = fmt.Sprint("w", int(s.ExpFloat64()*6))
	}
	return "'" + strings.Join(words, " ") + "'"
}

func (s searcher) point() string { return fmt.Sprintf("[%d, %d]", s.IntN(40), s.IntN(40)) }

func (s searcher) write() string {
	id := fmt.Sprint("t:", s.IntN(600))
	switch s.IntN(10) {
	case 0:
		return "DELETE " + id
	case 1:
		return "UPDATE " + id + " UNSET a, v"
	}
	return fmt.Sprintf("UPSERT %s SET a = %s, b = [%s, %s], v = %s, n = %d", id, s.words(8), s.words(2), s.words(2), s.point(), s.IntN(20))
}

// query has a place for an index hint.
func (s searcher) query() string {
	a, b, n := "a @1,"+[]string{"AND", "OR"}[s.IntN(2)]+"@ "+s.words(2), "b @2@ "+s.words(1), fmt.Sprint("n = ", s.IntN(20))
	if s.IntN(4) == 0 { // The effort is enough for an exact answer.
		return "SELECT id, vector::distance::knn() AS d FROM t %s WHERE v <|7,1000|> " + s.point() + " AND " + []string{"true", n, a, "a @@ 'w25'", "n < 20 AND b CONTAINS 'w9'"}[s.IntN(5)]
	}
	cond := []string{a, a + " AND " + n, a + " OR " + b, b + " AND " + a, a + " OR " + n, n + " AND !(" + a + ")"}[s.IntN(6)]
	rest := []string{"ORDER BY id", "LIMIT 5", "ORDER BY s DESC LIMIT 5 START 2", "ORDER BY s DESC, id LIMIT 9", "ORDER BY s LIMIT 3"}[s.IntN(5)]
	return "SELECT id, search::score(1) AS s FROM t %s WHERE " + cond + " " + rest
}

// compare runs a query with and without indexes, in one snapshot.
func (s searcher) compare(t *testing.T, session *sql.Session) {
	query := s.query()
	both, err := sqltest.Try(session, fmt.Sprintf("[("+query+"), ("+query+")]", "", "WITH NOINDEX"))
	if err != nil {
		t.Errorf("%s: %v", query, err)
	} else if got, want := both.Items()[0], both.Items()[1]; !value.Identical(got, want) {
		t.Errorf("%s:\n got %s\nwant %s", query, got, want)
	}
}

func TestSearchIndexesChangeNoAnswerUnderConcurrentWrites(t *testing.T) {
	for kind, store := range sqltest.Stores(t) {
		t.Run(kind, func(t *testing.T) {
			engine := sqltest.Open(t, store)
			sqltest.Must(t, sqltest.Root(t, engine, "test"), searchIndexes)
			var clients sync.WaitGroup
			for seed := range uint64(3) {
				s, session := searcher{rand.New(rand.NewPCG(seed, 0))}, sqltest.Root(t, engine, "test")
				clients.Go(func() {
					for step := range 600 {
						if _, err := sqltest.Try(session, s.write()); err != nil {
							t.Error(err)
						}
						if step%10 == 0 {
							s.compare(t, session)
						}
					}
				})
			}
			clients.Wait()
		})
	}
}

func TestSearchIndexesBuildOnFilledTablesAndOutliveTheEngine(t *testing.T) {
	store, s := sqltest.Stores(t)["logged"], searcher{rand.New(rand.NewPCG(1, 0))}
	check := func(t *testing.T, session *sql.Session) {
		for range 20 {
			s.compare(t, session)
		}
	}
	t.Run("build", func(t *testing.T) {
		session := sqltest.Root(t, sqltest.Open(t, store), "test")
		for id := range 1500 {
			sqltest.Must(t, session, fmt.Sprintf("CREATE t:%d SET a = %s, b = %s, v = %s, n = %d", id, s.words(8), s.words(2), s.point(), id%20))
		}
		sqltest.Must(t, session, searchIndexes)
		check(t, session)
		sqltest.Must(t, session, "BEGIN; REBUILD INDEX by_a ON t; REBUILD INDEX by_v ON t; DELETE t:..100; COMMIT")
	})
	t.Run("reopen", func(t *testing.T) { check(t, sqltest.Root(t, sqltest.Open(t, store), "test")) })
}
