package exec

import (
	"bytes"
	"fmt"
	"slices"
	"time"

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
		var changes []feedChange
		for _, tb := range tables {
			if changes, err = t.appendChanges(changes, tb, from, commits); err != nil {
				return value.None, err
			}
		}
		return changeSets(changes, commits), nil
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

type feedChange struct {
	stamp feed.Stamp
	value value.Value
}

// appendChanges appends what a table's next few commits changed.
func (t *Tx) appendChanges(changes []feedChange, tb *table, since value.Value, commits int) ([]feedChange, error) {
	var from feed.Stamp
	var notBefore time.Time
	switch {
	case since.Kind() == value.KindInt && since.Int() >= 0:
		from = feed.StampOf(uint64(since.Int()))
	case since.Kind() == value.KindDatetime:
		notBefore = since.Time()
	default:
		return nil, fmt.Errorf("SINCE needs a versionstamp or a datetime, but found %s", since)
	}
	err := feed.ReadDefinitions(t.txn, tb.Space, from, func(e feed.Entry) (bool, error) {
		if !e.Time.Before(notBefore) {
			changes = append(changes, feedChange{e.Stamp, value.ObjectOf(value.Field{Name: "define_table", Value: value.Encoded(e.After)})})
		}
		return true, t.tick()
	})
	if err != nil {
		return nil, err
	}
	var seq uint64
	err = feed.Read(t.txn, tb.Space, from, func(e feed.Entry) (bool, error) {
		if seq == 0 && e.Time.Before(notBefore) {
			return true, t.tick()
		}
		if e.Stamp.Seq() != seq {
			if commits--; commits < 0 {
				return false, nil
			}
			seq = e.Stamp.Seq()
		}
		changes = append(changes, feedChange{e.Stamp, describeChange(e, tb.feed != nil && tb.feed.Original)})
		return true, t.tick()
	})
	return changes, err
}

func describeChange(e feed.Entry, withOriginal bool) value.Value {
	switch {
	case e.After == nil:
		id := value.Field{Name: "id", Value: value.Encoded(e.Before).Get("id")}
		return value.ObjectOf(value.Field{Name: "delete", Value: value.ObjectOf(id)})
	case e.Before != nil && withOriginal:
		current := value.Encoded(e.After)
		return value.ObjectOf(value.Field{Name: "current", Value: current}, value.Field{Name: "update", Value: value.Diff(current, value.Encoded(e.Before))})
	}
	return value.ObjectOf(value.Field{Name: "update", Value: value.Encoded(e.After)})
}

// changeSets groups changes by commit, and keeps the first few commits.
func changeSets(changes []feedChange, commits int) value.Value {
	slices.SortFunc(changes, func(a, b feedChange) int { return bytes.Compare(a.stamp[:], b.stamp[:]) })
	var sets []value.Value
	for len(changes) > 0 && len(sets) < commits {
		var set []value.Value
		seq := changes[0].stamp.Seq()
		for ; len(changes) > 0 && changes[0].stamp.Seq() == seq; changes = changes[1:] {
			set = append(set, changes[0].value)
		}
		sets = append(sets, value.ObjectOf(value.Field{Name: "changes", Value: value.Array(set)}, value.Field{Name: "versionstamp", Value: value.Int(int64(seq))}))
	}
	return value.Array(sets)
}
