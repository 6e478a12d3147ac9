package main

import (
	"cmp"
	"fmt"
	"slices"
)

// search is one of the conditions in crud-bench's configuration.
type search struct {
	name       string
	surql, sql string // The condition; sql is empty if it is the same.
	keep       func(*item) bool
	limited    bool // Only the first searchLimit rows are wanted.
	newest     bool // They are the newest, in order.
}

const searchLimit = 1000

var searches = []search{
	{name: "=", surql: "number = 21", keep: func(i *item) bool { return i.Number == 21 }},
	{name: "OR", surql: "number = 21 OR number = 22", keep: func(i *item) bool { return i.Number == 21 || i.Number == 22 }},
	{name: "a range", surql: "number >= 18 AND number <= 21", keep: func(i *item) bool { return i.Number >= 18 && i.Number <= 21 }},
	{
		name: "IN", surql: "number IN [18, 21, 30, 40, 50, 60]", sql: "number IN (18, 21, 30, 40, 50, 60)", limited: true,
		keep: func(i *item) bool { return slices.Contains([]int{18, 21, 30, 40, 50, 60}, i.Number) },
	},
	{name: "=, newest 1000", surql: "status = 'published'", limited: true, newest: true, keep: func(i *item) bool { return i.Status == "published" }},
	{
		name: "IN, newest 1000", surql: "http_status IN [200, 201]", sql: "http_status IN (200, 201)", limited: true, newest: true,
		keep: func(i *item) bool { return i.HTTPStatus <= 201 },
	},
	{
		name: "CONTAINS, newest 1000", surql: "tags CONTAINS 'omicron'", sql: `tags @> '["omicron"]'`, limited: true, newest: true,
		keep: func(i *item) bool { return slices.Contains(i.Tags, "omicron") },
	},
}

var textSearches = []search{
	{name: "a word", surql: "words @@ 'hello'", sql: matchesWords("hello"), limited: true, keep: func(i *item) bool { return i.hasWord("hello") }},
	{
		name: "two words", surql: "words @@ 'hello' AND words @@ 'world'", sql: matchesWords("hello & world"), limited: true,
		keep: func(i *item) bool { return i.hasWord("hello") && i.hasWord("world") },
	},
	{
		name: "either word", surql: "words @@ 'foo' OR words @@ 'bar'", sql: matchesWords("foo | bar"), limited: true,
		keep: func(i *item) bool { return i.hasWord("foo") || i.hasWord("bar") },
	},
}

func matchesWords(query string) string {
	return fmt.Sprintf("to_tsvector('simple', words) @@ to_tsquery('simple', '%s')", query)
}

func (s search) from(t *itemTable, ordered bool) (surrealQL, postgres string) {
	var rest string
	if ordered {
		rest = " ORDER BY created_at DESC"
	}
	if s.limited {
		rest += fmt.Sprint(" LIMIT ", searchLimit)
	}
	return " FROM " + t.name + " WHERE " + s.surql + rest, " FROM " + t.name + " WHERE " + cmp.Or(s.sql, s.surql) + rest
}

func (s search) size(matches []int) int {
	if s.limited {
		return min(len(matches), searchLimit)
	}
	return len(matches)
}

func (s search) selecting(t *itemTable, clients int) *workload {
	surrealQL, postgres := s.from(t, s.newest)
	return &workload{
		name: "select where " + s.name, clients: clients, both: fixed("SELECT *"+surrealQL, "SELECT *"+postgres),
		check: func(_ int, rows []row) error {
			want := t.where(s.keep)
			if !s.newest {
				return expectSomeOf(rows, want, s.size(want))
			}
			slices.SortFunc(want, func(a, b int) int { return cmp.Compare(t.items[b].CreatedAt, t.items[a].CreatedAt) })
			return expectIDs(rows, want[:s.size(want)])
		},
	}
}

func (s search) counting(t *itemTable, clients int) *workload {
	surrealQL, postgres := s.from(t, false)
	if s.limited {
		surrealQL, postgres = " FROM (SELECT 1"+surrealQL+")", " FROM (SELECT 1"+postgres+") found"
	}
	return &workload{
		name: "count where " + s.name, clients: clients,
		both:  fixed("SELECT count() AS total"+surrealQL+" GROUP ALL", "SELECT count(*) AS total"+postgres),
		check: func(_ int, rows []row) error { return expectRow(rows, row{"total": s.size(t.where(s.keep))}) },
	}
}

func searching(t *itemTable, clients int) (all []*workload) {
	for _, s := range searches {
		all = append(all, s.selecting(t, clients), s.counting(t, clients))
	}
	return all
}

func (t *itemTable) page(columns string, start int) *workload {
	const rows = 100
	start = min(start, len(t.items)-rows)
	return &workload{
		name: fmt.Sprintf("select %s, %d rows from row %d", columns, rows, start), clients: lookupClients,
		both: fixed(fmt.Sprintf("SELECT %s FROM %s LIMIT %d START %d", columns, t.name, rows, start),
			fmt.Sprintf("SELECT %s FROM %s LIMIT %d OFFSET %d", columns, t.name, rows, start)),
		check: func(_ int, got []row) error { return expectSomeOf(got, consecutive(0, len(t.items)), rows) },
	}
}

// crudSuite is crud-bench's work on a table without indexes.
func crudSuite(o *options) *suite {
	t := newItemTable("item", o.size)
	workloads := []*workload{
		{
			name: "count", clients: scanClients, both: countRows(t.name),
			check: func(_ int, rows []row) error { return expectRow(rows, row{"total": o.size}) },
		},
		t.page("id", 0), t.page("*", 0), t.page("id", 5000), t.page("*", 5000),
	}
	workloads = append(workloads, searching(t, scanClients)...)
	sizes := []int{1, 100, 1000}
	for _, operation := range []func(rows int) *workload{t.reading, t.updating, t.creating} {
		for _, rows := range sizes {
			workloads = append(workloads, operation(rows))
		}
	}
	for i, rows := range sizes {
		share := o.size / len(sizes)
		workloads = append(workloads, t.deleting(rows, i*share, share))
	}
	return &suite{title: fmt.Sprintf("%d items", o.size), load: append(t.load(), once("", "VACUUM ANALYZE item")), workloads: workloads}
}

// indexedSuite is crud-bench's searches with their indexes, alone and among writes.
func indexedSuite(o *options) *suite {
	t := newItemTable("listing", o.size)
	workloads := searching(t, lookupClients)
	for _, s := range textSearches {
		workloads = append(workloads, s.selecting(t, searchClients))
	}
	for _, percent := range []int{15, 50} {
		workloads = append(workloads, t.mixing(searches[0].selecting(t, lookupClients), percent))
	}
	return &suite{
		title: fmt.Sprintf("%d indexed items", o.size), workloads: workloads,
		load: append(t.load(),
			once(`DEFINE INDEX by_number ON listing FIELDS number;
				DEFINE INDEX by_status ON listing FIELDS status, created_at;
				DEFINE INDEX by_http_status ON listing FIELDS http_status, created_at;
				DEFINE INDEX by_tag ON listing FIELDS tags.*, created_at;
				DEFINE ANALYZER plain TOKENIZERS blank, class FILTERS lowercase, ascii;
				DEFINE INDEX by_words ON listing FIELDS words FULLTEXT ANALYZER plain BM25`,
				`CREATE INDEX ON listing (number);
				CREATE INDEX ON listing (status, created_at);
				CREATE INDEX ON listing (http_status, created_at);
				CREATE INDEX ON listing USING gin (tags);
				CREATE INDEX ON listing (created_at);
				CREATE INDEX ON listing USING gin (to_tsvector('simple', words));`),
			once("", "VACUUM ANALYZE listing")),
	}
}

// mixing turns some of a read's requests into updates of the indexed number.
func (t *itemTable) mixing(read *workload, percent int) *workload {
	writes := func(n int) bool { return n >= checkedAnswers && pick(n, 100) < percent }
	id, number := func(n int) int { return pick(n*31, len(t.items)) }, func(n int) int { return 1 + n%5000 }
	return &workload{
		name: fmt.Sprintf("%s, with %d%% writes", read.name, percent), clients: read.clients,
		both: either(writes, both{
			func(n int) request {
				return surql("UPDATE %s:%d SET number = %d RETURN NONE", t.name, id(n), number(n))
			},
			func(n int) request { return sql("UPDATE "+t.name+" SET number = $2 WHERE id = $1", id(n), number(n)) },
		}, read.both),
		check: func(_ int, rows []row) error { return expectEach(rows, "number", 21) },
	}
}

func batchName(verb string, rows int) (name string, clients int) {
	if rows == 1 {
		return verb, lookupClients
	}
	return fmt.Sprintf("%s %d", verb, rows), scanClients
}

// scattered returns different ids in ascending order, so that no two requests deadlock.
func (t *itemTable) scattered(n, rows int) []int {
	ids, stride := make([]int, rows), len(t.items)/rows
	for i := range ids {
		ids[i] = i*stride + pick(n*rows+i, stride)
	}
	return ids
}

func (t *itemTable) reading(rows int) *workload {
	w := &workload{
		both: both{
			func(n int) request { return t.withIDs("SELECT * FROM $ids", t.scattered(n, rows)) },
			func(n int) request { return sql("SELECT * FROM "+t.name+" WHERE id = ANY ($1)", t.scattered(n, rows)) },
		},
		check: func(n int, got []row) error { return expectIDSet(got, t.scattered(n, rows)) },
	}
	if rows == 1 {
		w.sql = func(n int) request { return sql("SELECT * FROM "+t.name+" WHERE id = $1", t.scattered(n, 1)[0]) }
	}
	w.name, w.clients = batchName("read", rows)
	return w
}

func (t *itemTable) updating(rows int) *workload {
	text := t.updateSQL(rows)
	w := &workload{
		both: both{
			func(n int) request {
				return t.withRows("FOR $row IN $rows { UPDATE $row.id CONTENT $row RETURN NONE }", n, t.scattered(n, rows))
			},
			func(n int) request { return sql(text, t.args(n, t.scattered(n, rows))...) },
		},
		readBack: t.reading(rows).both,
		check: func(n int, got []row) error {
			if err := expectIDSet(got, t.scattered(n, rows)); err != nil {
				return err
			}
			return expectRow(got[:1], row{"text": t.items[t.source(n, got[0].Int("id"))].Text})
		},
	}
	w.name, w.clients = batchName("update", rows)
	return w
}

func (t *itemTable) creating(rows int) *workload {
	text, ids := t.insertSQL(rows), func(n int) []int { return consecutive(rows*1_000_000_000+n*rows, rows) }
	w := &workload{
		both: both{
			func(n int) request { return t.withRows("INSERT $rows RETURN NONE", n, ids(n)) },
			func(n int) request { return sql(text, t.args(n, ids(n))...) },
		},
		check: func(_ int, got []row) error { return expectIDs(got, nil) },
		tally: countRows(t.name), perRequest: rows,
	}
	w.name, w.clients = batchName("create", rows)
	return w
}

// deleting deletes up to count rows, from the id first on.
func (t *itemTable) deleting(rows, first, count int) *workload {
	ids := func(n int) []int { return consecutive(first+n*rows, rows) }
	w := &workload{
		both: both{
			func(n int) request { return t.withIDs("DELETE $ids", ids(n)) },
			func(n int) request { return sql("DELETE FROM "+t.name+" WHERE id = ANY ($1)", ids(n)) },
		},
		check: func(_ int, got []row) error { return expectIDs(got, nil) },
		tally: countRows(t.name), perRequest: -rows, supply: count / rows,
	}
	w.name, w.clients = batchName("delete", rows)
	return w
}
