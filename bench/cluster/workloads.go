package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	rows = 60_000
	// maxStatements keeps the workloads that read each row once from meeting.
	maxStatements = rows / 2
)

var text = strings.Repeat("lorem ipsum ", 20)

// turn is the nth statement of a pass. Each pass has new nodes.
type turn struct{ pass, client, n int }

type workload struct {
	name      string
	statement func(turn) string
}

func read(row int) string   { return fmt.Sprintf("SELECT * FROM ONLY item:%d", row) }
func update(row int) string { return fmt.Sprintf("UPDATE item:%d SET n += 1", row) }

var workloads = []workload{
	{"Point read, cached", func(turn) string { return read(0) }},
	{"Point read, not cached", func(t turn) string { return read(t.n) }},
	{"Create", func(t turn) string { return fmt.Sprintf("CREATE note SET n = %d", t.n) }},
	{"Create with a given id", func(t turn) string { return fmt.Sprintf("CREATE note:[%d, %d] SET n = 0", t.pass, t.n) }},
	{"Update, cached", func(t turn) string { return update(t.client) }},
	{"Update, not cached", func(t turn) string { return update(rows - 1 - t.n) }},
	{"Update of one hot row", func(turn) string { return update(0) }},
	{"Index lookup of 10 rows", func(t turn) string { return fmt.Sprintf("SELECT * FROM item WHERE shelf = %d", t.n%(rows/10)) }},
	{"Insert of 100 rows with given ids", func(t turn) string {
		return fmt.Sprintf("INSERT INTO note (<array> 0..100).map(|$i| { id: [%d, %d, $i] }) RETURN NONE", t.pass, t.n)
	}},
}

func (b *bench) load(ctx context.Context) error {
	const batch = 10_000
	c, err := b.loader.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Rows(ctx, harness.SurrealQL(`DEFINE TABLE note; DEFINE INDEX shelf ON item FIELDS shelf`))
	for from := 0; from < rows && err == nil; from += batch {
		_, err = c.Rows(ctx, harness.SurrealQL(`FOR $i IN %d..%d { CREATE type::record('item', $i) SET n = 0, shelf = $i %% %d, text = '%s' }`,
			from, from+batch, rows/10, text))
	}
	return err
}
