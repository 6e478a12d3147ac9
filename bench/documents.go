package main

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	// Workloads that read the whole table get few clients, or one round of
	// requests would outlast the run on a slow server.
	lookupClients = 32
	scanClients   = 4

	pageRows = 50
	topRows  = 20
	bulkRows = 500
	friends  = 5
)

// documentSuite is schemaless documents with two indexes, a graph among a tenth
// of them, and a row permission.
func documentSuite(o *options) *suite {
	docs := newDocuments(o.size)
	stored := encodeAll(docs)
	g := newGraph(o.size)
	where := func(keep func(*document) bool) []int {
		return matching(len(docs), func(id int) bool { return keep(&docs[id]) })
	}
	pointRead := func(name string, via harness.Transport) *workload {
		id := func(n int) int { return pick(n, o.size) }
		return &workload{
			name: name, clients: lookupClients, via: via,
			both: both{
				func(n int) request { return surql("SELECT * FROM doc:%d", id(n)) },
				func(n int) request { return sql("SELECT * FROM doc WHERE id = $1", id(n)) },
			},
			check: func(n int, rows []row) error { return expectRow(rows, row{"id": id(n), "bio": docs[id(n)].Bio}) },
		}
	}
	team := func(n int) int { return pick(n, o.size/teamSize) }
	firstRank := func(n int) int { return pick(n, o.size-pageRows) }
	sample := func(n int) *document { return &docs[pick(n, o.size)] }

	return &suite{
		title: fmt.Sprintf("%d documents", o.size),
		load: []step{
			defineRecordUser,
			once(`DEFINE TABLE doc PERMISSIONS FOR select WHERE owner = $auth.id;
				DEFINE TABLE knows TYPE RELATION;
				DEFINE TABLE bulk;`+surqlIndexes("doc")+surqlIndexes("bulk"),
				`CREATE TABLE doc (id bigint PRIMARY KEY, doc jsonb NOT NULL);
				CREATE TABLE bulk (LIKE doc INCLUDING ALL);
				CREATE TABLE knows (source bigint, target bigint, PRIMARY KEY (source, target));
				CREATE INDEX ON knows (target, source);
				GRANT SELECT ON doc TO `+recordUser+`;
				ALTER TABLE doc ENABLE ROW LEVEL SECURITY;
				CREATE POLICY own ON doc FOR SELECT USING (doc->>'owner' = current_user);`+sqlIndexes("doc")+sqlIndexes("bulk")),
			loadDocuments("doc", stored),
			g.load(),
			once("", "VACUUM ANALYZE doc, knows"),
		},
		workloads: []*workload{
			pointRead("point read", harness.AsRoot).boundBy(socketLimit),
			pointRead("point read under a row permission", harness.AsRecordUser),
			pointRead("point read over HTTP", harness.OverHTTP),
			pointRead("point read through the Go SDK", harness.ThroughSDK),
			{
				name: "index lookup of 20 rows", clients: lookupClients,
				both: both{
					func(n int) request { return surql("SELECT * FROM doc WHERE team = %d", team(n)) },
					func(n int) request { return sql("SELECT * FROM doc WHERE (doc->'team')::bigint = $1", team(n)) },
				},
				check: func(n int, rows []row) error {
					return expectIDSet(rows, where(func(d *document) bool { return d.Team == team(n) }))
				},
			},
			{
				name: "ordered page of 50 rows", clients: lookupClients,
				both: both{
					func(n int) request {
						return surql("SELECT * FROM doc WHERE rank >= %d ORDER BY rank LIMIT %d", firstRank(n), pageRows)
					},
					func(n int) request {
						return sql("SELECT * FROM doc WHERE (doc->'rank')::bigint >= $1 ORDER BY (doc->'rank')::bigint LIMIT 50", firstRank(n))
					},
				},
				check: func(n int, rows []row) error {
					page := where(func(d *document) bool { return d.Rank >= firstRank(n) && d.Rank < firstRank(n)+pageRows })
					slices.SortFunc(page, func(a, b int) int { return docs[a].Rank - docs[b].Rank })
					return expectIDs(rows, page)
				},
			},
			{
				name: "filtered scan", clients: scanClients,
				both: both{
					func(n int) request {
						return surql("SELECT * FROM doc WHERE city = $city AND age = %d", sample(n).Age).With(map[string]any{"city": sample(n).City})
					},
					func(n int) request {
						return sql("SELECT * FROM doc WHERE doc->>'city' = $1 AND (doc->'age')::bigint = $2", sample(n).City, sample(n).Age)
					},
				},
				check: func(n int, rows []row) error {
					return expectIDSet(rows, where(func(d *document) bool { return d.City == sample(n).City && d.Age == sample(n).Age }))
				},
			},
			{
				name: "GROUP BY", clients: scanClients,
				both: fixed("SELECT city, count() AS people, math::sum(age) AS years FROM doc GROUP BY city",
					"SELECT doc->>'city' AS city, count(*) AS people, sum((doc->'age')::int) AS years FROM doc GROUP BY 1"),
				check: func(_ int, rows []row) error { return checkGroups(docs, rows) },
			},
			{
				name: "top 20", clients: scanClients,
				both: fixed("SELECT * FROM doc ORDER BY score DESC LIMIT 20", "SELECT * FROM doc ORDER BY (doc->'score')::float8 DESC LIMIT 20"),
				check: func(_ int, rows []row) error {
					all := where(func(*document) bool { return true })
					slices.SortFunc(all, func(a, b int) int { return cmp.Compare(docs[b].Score, docs[a].Score) })
					return expectIDs(rows, all[:topRows])
				},
			},
			g.threeHops(),
			{
				name: "bulk insert of 500 rows", clients: scanClients,
				both: insertDocuments("bulk", func(n int) (int, []encoded) {
					return n * bulkRows, stored[n%(o.size/bulkRows)*bulkRows:][:bulkRows]
				}),
				check: func(_ int, rows []row) error { return expectIDs(rows, nil) },
				tally: countRows("bulk"), perRequest: bulkRows,
			},
		},
	}
}

func surqlIndexes(table string) string {
	return fmt.Sprintf("DEFINE INDEX by_team ON %s FIELDS team; DEFINE INDEX by_rank ON %[1]s FIELDS rank;", table)
}

func sqlIndexes(table string) string {
	return fmt.Sprintf("CREATE INDEX ON %s (((doc->'team')::bigint)); CREATE INDEX ON %[1]s (((doc->'rank')::bigint));", table)
}

func checkGroups(docs []document, rows []row) error {
	people, years := map[any]int{}, map[any]int{}
	for i := range docs {
		people[docs[i].City]++
		years[docs[i].City] += docs[i].Age
	}
	if len(rows) != len(people) {
		return fmt.Errorf("got %d groups, want %d", len(rows), len(people))
	}
	for i, r := range rows {
		if err := expectRow(rows[i:i+1], row{"people": people[r["city"]], "years": years[r["city"]]}); err != nil {
			return fmt.Errorf("%v: %w", r["city"], err)
		}
	}
	return nil
}

// graph holds the document ids of its nodes, which are scattered over the table.
// Node i knows nodes 5i+1 to 5i+5, so three hops reach 125 different nodes.
type graph []int

func newGraph(documents int) graph { return seeded().Perm(documents)[:documents/10] }

func (g graph) friend(node, k int) int { return (node*friends + k + 1) % len(g) }

func (g graph) load() step {
	var sources, targets []int
	for node, id := range g {
		for k := range friends {
			sources, targets = append(sources, id), append(targets, g[g.friend(node, k)])
		}
	}
	return step{requests: batches(len(sources)), both: both{
		func(n int) request {
			var edges []map[string]cbor.Tag
			for i, source := range batch(sources, n) {
				edges = append(edges, map[string]cbor.Tag{"in": harness.RecordID("doc", source), "out": harness.RecordID("doc", batch(targets, n)[i])})
			}
			return surql("INSERT RELATION INTO knows $rows RETURN NONE").With(map[string]any{"rows": edges})
		},
		func(n int) request {
			return sql("INSERT INTO knows SELECT * FROM unnest($1::bigint[], $2::bigint[])", batch(sources, n), batch(targets, n))
		},
	}}
}

func (g graph) threeHops() *workload {
	return &workload{
		name: "three hops to 125 rows", clients: lookupClients,
		both: both{
			func(n int) request {
				return surql("SELECT id, name FROM doc:%d->knows->doc->knows->doc->knows->doc", g[pick(n, len(g))])
			},
			func(n int) request {
				return sql(`SELECT doc.id, doc->>'name' AS name FROM knows a JOIN knows b ON b.source = a.target
					JOIN knows c ON c.source = b.target JOIN doc ON doc.id = c.target WHERE a.source = $1`, g[pick(n, len(g))])
			},
		},
		check: func(n int, rows []row) error {
			var want []int
			for path := range friends * friends * friends {
				node := g.friend(g.friend(g.friend(pick(n, len(g)), path/friends/friends), path/friends%friends), path%friends)
				want = append(want, g[node])
			}
			slices.Sort(want)
			return expectIDSet(rows, want)
		},
	}
}
