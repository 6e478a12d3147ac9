package main

import (
	"fmt"
	"strings"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	wideFields  = 200
	nestedDepth = 12
	leafValues  = 1000
)

// shapeSuite is documents that are unusually wide or deep, a tenth as many as in
// the other suites.
func shapeSuite(o *options) *suite {
	size := o.size / 10
	field := func(i int) string { return fmt.Sprintf("field_%03d", i) }
	number := func(id, i int) int { return pick(id*wideFields+i, 1_000_000) }
	wide, nested := make([]encoded, size), make([]encoded, size)
	for id := range size {
		flat, deep := map[string]any{}, map[string]any{"value": id % leafValues}
		for i := range wideFields {
			if flat[field(i)] = number(id, i); i%2 == 1 {
				flat[field(i)] = harness.Word(number(id, i))
			}
		}
		for level := range nestedDepth {
			deep = map[string]any{
				"about": harness.Word(number(id, level)), "inner": deep,
				"parts": []any{map[string]any{"size": level}, map[string]any{"size": id}},
			}
		}
		wide[id], nested[id] = encode(flat), encode(deep)
	}
	id := func(n int) int { return pick(n, size) }
	read := func(table, known string, want func(id int) any) *workload {
		return &workload{
			name: "read a " + table + " document", clients: lookupClients,
			both: both{
				func(n int) request { return surql("SELECT * FROM %s:%d", table, id(n)) },
				func(n int) request { return sql("SELECT * FROM "+table+" WHERE id = $1", id(n)) },
			},
			check: func(n int, rows []row) error { return expectRow(rows, row{"id": id(n), known: want(id(n))}) },
		}
	}
	path, jsonPath := strings.Repeat("inner.", nestedDepth)+"value", "'{"+strings.Repeat("inner,", nestedDepth)+"value}'"

	return &suite{
		title: fmt.Sprintf("%d wide and %[1]d nested documents", size),
		load: []step{
			once("DEFINE TABLE wide; DEFINE TABLE nested",
				"CREATE TABLE wide (id bigint PRIMARY KEY, doc jsonb NOT NULL); CREATE TABLE nested (LIKE wide INCLUDING ALL);"),
			loadDocuments("wide", wide), loadDocuments("nested", nested),
			once("", "VACUUM ANALYZE wide, nested"),
		},
		workloads: []*workload{
			read("wide", field(0), func(id int) any { return number(id, 0) }),
			read("nested", "about", func(id int) any { return harness.Word(number(id, nestedDepth-1)) }),
			{
				name: "read 3 of 200 fields", clients: lookupClients,
				both: both{
					func(n int) request { return surql("SELECT field_004, field_101, field_198 FROM wide:%d", id(n)) },
					func(n int) request {
						return sql("SELECT doc->'field_004' AS field_004, doc->'field_101' AS field_101, doc->'field_198' AS field_198 FROM wide WHERE id = $1", id(n))
					},
				},
				check: func(n int, rows []row) error { return expectRow(rows, row{field(198): number(id(n), 198)}) },
			},
			{
				name: "scan by the 151st field", clients: scanClients,
				both: both{
					func(n int) request { return surql("SELECT id FROM wide WHERE field_150 = %d", number(id(n), 150)) },
					func(n int) request {
						return sql("SELECT id FROM wide WHERE (doc->'field_150')::bigint = $1", number(id(n), 150))
					},
				},
				check: func(n int, rows []row) error {
					return expectIDSet(rows, matching(size, func(other int) bool { return number(other, 150) == number(id(n), 150) }))
				},
			},
			{
				name: "scan by a field 12 levels down", clients: scanClients,
				both: both{
					func(n int) request { return surql("SELECT id FROM nested WHERE %s = %d", path, pick(n, leafValues)) },
					func(n int) request {
						return sql("SELECT id FROM nested WHERE (doc #> "+jsonPath+")::bigint = $1", pick(n, leafValues))
					},
				},
				check: func(n int, rows []row) error {
					return expectIDSet(rows, matching(size, func(id int) bool { return id%leafValues == pick(n, leafValues) }))
				},
			},
			{
				name: "update 1 of 200 fields", clients: lookupClients,
				both: both{
					func(n int) request { return surql("UPDATE wide:%d SET field_100 = %d RETURN field_100", id(n), n) },
					func(n int) request {
						return sql("UPDATE wide SET doc = jsonb_set(doc, '{field_100}', to_jsonb($2::bigint)) WHERE id = $1 RETURNING doc->'field_100' AS field_100", id(n), n)
					},
				},
				check: func(n int, rows []row) error { return expectRow(rows, row{field(100): n}) },
			},
			{
				name: "update a field 12 levels down", clients: lookupClients,
				both: both{
					func(n int) request { return surql("UPDATE nested:%d SET %s = %d RETURN %[2]s AS leaf", id(n), path, n) },
					func(n int) request {
						return sql("UPDATE nested SET doc = jsonb_set(doc, "+jsonPath+", to_jsonb($2::bigint)) WHERE id = $1 RETURNING doc #> "+jsonPath+" AS leaf", id(n), n)
					},
				},
				check: func(n int, rows []row) error { return expectRow(rows, row{"leaf": n}) },
			},
		},
	}
}
