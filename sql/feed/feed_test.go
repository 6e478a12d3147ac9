package feed_test

import (
	"testing"

	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

func TestAFeedHoldsItsTablesDefinitionsAmongTheChanges(t *testing.T) {
	root := sqltest.Root(t, sqltest.Open(t, "memory"), "test")
	sqltest.Must(t, root, "DEFINE TABLE memo CHANGEFEED 1h; CREATE memo:1; DEFINE TABLE OVERWRITE memo CHANGEFEED 2h; CREATE memo:2")
	for clauses, want := range map[string]string{
		"SINCE 0":             "[1h, memo:1, 2h, memo:2]",
		"SINCE 0 LIMIT 2":     "[1h, memo:1]",
		"SINCE d'2999-01-01'": "[]",
	} {
		sets := value.Field{Name: "sets", Value: sqltest.Must(t, root, "SHOW CHANGES FOR TABLE memo "+clauses)}
		got := sqltest.Must(t, root, "$sets.map(|$set| $set.changes[0].update.id ?? $set.changes[0].define_table.changefeed.expiry)", sets)
		if got.String() != want {
			t.Errorf("%s: got %s, want %s", clauses, got, want)
		}
	}
}
