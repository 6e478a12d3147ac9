package sql_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

const benchRows = 100_000

func benchDocuments(from, count int) value.Field {
	rows := make([]value.Value, count)
	for i := range rows {
		n := int64(from + i)
		rows[i] = value.Object(value.Fields{
			{Name: "address", Value: value.Object(value.Fields{{Name: "street", Value: value.String("Long Road")}, {Name: "zip", Value: value.Int(n % 9000)}})},
			{Name: "age", Value: value.Int(18 + n%60)},
			{Name: "bio", Value: value.String(strings.Repeat("some words ", 22))},
			{Name: "city", Value: value.String(fmt.Sprint("city ", n*31%50))},
			{Name: "id", Value: value.Int(n)},
			{Name: "name", Value: value.String(fmt.Sprint("name ", n))},
			{Name: "rank", Value: value.Int(n * 7919 % benchRows)},
			{Name: "score", Value: value.Float(float64(n*104729%benchRows) / 7)},
			{Name: "tags", Value: value.Array([]value.Value{value.String("red"), value.String("green")})},
			{Name: "team", Value: value.Int(n * 13 % (benchRows / 20))},
		})
	}
	return value.Field{Name: "rows", Value: value.Array(rows)}
}

func benchSession(b *testing.B) *sql.Session {
	store := "memory"
	if open.HasRocksDB {
		store = sqltest.Stores(b)["rocksdb"]
	}
	engine, err := sql.Open(store, sql.Options{})
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = engine.Close() })
	session := sqltest.Root(b, engine, "bench")
	sqltest.Must(b, session, `DEFINE INDEX by_team ON doc FIELDS team; DEFINE INDEX by_rank ON doc FIELDS rank;
		DEFINE INDEX by_team ON bulk FIELDS team; DEFINE INDEX by_rank ON bulk FIELDS rank;
		DEFINE TABLE room SCHEMAFULL; DEFINE FIELD name ON room TYPE string; DEFINE FIELD users ON room TYPE int DEFAULT 0;
		DEFINE FIELD kind ON room TYPE int DEFAULT 0; DEFINE FIELD at ON room TYPE datetime DEFAULT time::now();
		DEFINE INDEX by_kind ON room FIELDS kind; DEFINE TABLE special AS SELECT * FROM room WHERE kind = 2;
		FOR $n IN 0..10000 { CREATE type::record('room', $n) SET name = 'room', kind = $n % 4 }`)
	for from := 0; from < benchRows; from += 1000 {
		sqltest.Must(b, session, "INSERT INTO doc $rows RETURN NONE", benchDocuments(from, 1000))
	}
	sqltest.Must(b, session, `FOR $n IN 0..50000 { RELATE (type::record('doc', $n / 5 * 10))->knows->(type::record('doc', ($n + 1) % 10000 * 10)) }`)
	return session
}

// BenchmarkStatements times the engine without a socket or a sync. A %d in a
// statement takes another number on each run.
func BenchmarkStatements(b *testing.B) {
	session, serial := benchSession(b), benchRows
	for _, bench := range []struct {
		name, text string
		numbers    int
	}{
		{"point", "SELECT * FROM doc:%d", benchRows},
		{"lookup", "SELECT * FROM doc WHERE team = %d", benchRows / 20},
		{"page", "SELECT * FROM doc WHERE rank >= %d ORDER BY rank LIMIT 50", benchRows},
		{"rooms", "SELECT * FROM room WHERE kind = %d", 4},
		{"scan", "SELECT * FROM doc WHERE city = 'city 7' AND age = %d", 60},
		{"group", "SELECT city, count(), math::sum(age) FROM doc WHERE age != %d GROUP BY city", 1},
		{"top", "SELECT * FROM doc ORDER BY score DESC LIMIT 2%d", 1},
		{"hops", "SELECT id, name FROM doc:%d0->knows->doc->knows->doc->knows->doc", benchRows / 10},
		{"update", "UPDATE room:%d SET name = 'other', users += 1", 10000},
		{"create", "CREATE room:%d SET name = 'new', kind = 1", 0},
		{"bulk", "INSERT INTO bulk $rows RETURN NONE -- %d", 1},
	} {
		b.Run(bench.name, func(b *testing.B) {
			b.ReportAllocs()
			var vars value.Fields
			for b.Loop() {
				n := serial
				if serial++; bench.numbers > 0 {
					n = serial * 7919 % bench.numbers
				}
				if strings.Contains(bench.text, "$rows") {
					b.StopTimer()
					vars, serial = value.Fields{benchDocuments(serial, 500)}, serial+500
					b.StartTimer()
				}
				if results, err := session.Execute(context.Background(), fmt.Sprintf(bench.text, n), vars); err != nil || results[0].Err != nil {
					b.Fatal(err, results)
				}
			}
		})
	}
}
