package exec

import (
	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// defaultChangeSets is how many commits SHOW CHANGES gives without a LIMIT.
const defaultChangeSets = 100

func (c *compiler) showChanges(e *syntax.ShowChanges) evalFunc {
	since, limit := c.value(e.Since), c.value(e.Limit)
	return func(t *Tx) (value.Value, error) {
		tables, err := t.tablesWithFeeds(e.Table)
		if err != nil {
			return value.None, err
		}
		from, err := since(t)
		if err != nil {
			return value.None, err
		}
		commits, err := t.count(limit, "LIMIT", defaultChangeSets)
		if err != nil {
			return value.None, err
		}
		history := feed.History{Since: from, Commits: commits, Interrupted: t.tick}
		for _, tb := range tables {
			if err := history.Add(t.txn, tb.Space, tb.feed); err != nil {
				return value.None, err
			}
		}
		return history.Value(), nil
	}
}

// tablesWithFeeds returns the named table or, without a name, all that have a feed.
func (t *Tx) tablesWithFeeds(name string) (tables []*table, err error) {
	if err := t.Allow(auth.View, auth.Table, syntax.LevelDatabase); err != nil {
		return nil, err
	}
	if name != "" {
		tb, err := t.table(name)
		return []*table{tb}, err
	}
	db, err := t.database()
	if err != nil {
		return nil, err
	}
	for name, def := range db.Tables {
		if db.ChangeFeed != nil || def.Def.ChangeFeed != nil {
			tables = append(tables, db.table(name))
		}
	}
	return tables, nil
}
