package check

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// database is the check of one database.
type database struct {
	*checker
	def     *catalog.Database
	tx      *exec.Tx
	txn     kv.Txn
	tables  []*catalog.Table
	damaged map[*catalog.Table]bool // Those with records that cannot be read.
}

func (c *checker) database(t *exec.Tx) error {
	def, err := t.Database()
	if err != nil {
		return err
	}
	db := &database{checker: c, def: def, tx: t, txn: t.Txn(), damaged: map[*catalog.Table]bool{}}
	for _, name := range slices.Sorted(maps.Keys(def.Tables)) {
		db.tables = append(db.tables, def.Tables[name])
	}
	db.ownSpaces()
	where := def.Namespace + "/" + def.Name
	for _, table := range db.tables {
		c.Tables++
		c.examine(where+", table "+table.Name, func(s *subject) error { return db.records(s, table) })
		c.examine(where+", change feed of "+table.Name, func(*subject) error { return db.feed(table) })
	}
	for _, table := range db.tables {
		for _, ix := range table.Indexes {
			c.Indexes++
			c.examine(where+", index "+ix.Name+" on "+table.Name, func(s *subject) error { return db.index(s, table, ix) })
		}
		if table.Def.View != nil {
			c.Views++
			c.examine(where+", view "+table.Name, func(s *subject) error { return db.view(s, table) })
		}
	}
	c.examine(where+", graph", db.links)
	c.examine(where+", references", db.references)
	return c.ctx.Err()
}

func (db *database) ownSpaces() {
	db.owned[db.def.Space] = true
	db.ownAccesses(db.def.Accesses)
	for _, sequence := range db.def.Sequences {
		db.owned[sequence.Space] = true
	}
	for _, bucket := range db.def.Buckets {
		db.owned[bucket.Space] = true
	}
	for _, table := range db.tables {
		db.owned[table.Space], db.owned[table.ViewSpace] = true, true
		for _, ix := range table.Indexes {
			db.owned[ix.Space] = true
		}
	}
}

func (db *database) records(s *subject, table *catalog.Table) error {
	all := keys.RecordRange(table.Space, nil)
	return kv.Each(db.txn, all, func(e kv.Entry) error {
		db.Records++
		if err := validRecord(table, e); err != nil {
			db.damaged[table] = true
			s.problem("%s: %v", record{table: table.Name, key: e.Key[len(all.Start):]}, err)
		}
		return db.ctx.Err()
	})
}

func validRecord(table *catalog.Table, e kv.Entry) error {
	row, err := value.DecodeRecord(e.Value)
	if err != nil {
		return fmt.Errorf("the record cannot be decoded: %w", err)
	}
	id := row.Get("id")
	if id.Kind() != value.KindRecord {
		return errors.New("the record has no id")
	}
	if id.Record().Table != table.Name || !bytes.Equal(keys.AppendRecord(nil, table.Space, id.Record().Key), e.Key) {
		return fmt.Errorf("the record has the id %s", id)
	}
	return nil
}

func (db *database) readable(table *catalog.Table, e kv.Entry) bool {
	return !db.damaged[table] || validRecord(table, e) == nil
}

// eachRecord visits the records that can be read.
func (db *database) eachRecord(table *catalog.Table, visit func(row value.Value) error) error {
	return kv.Each(db.txn, keys.RecordRange(table.Space, nil), func(e kv.Entry) error {
		if err := db.ctx.Err(); err != nil || !db.readable(table, e) {
			return err
		}
		return visit(value.Encoded(e.Value))
	})
}

func (db *database) feed(table *catalog.Table) error {
	return feed.Read(db.txn, table.Space, feed.Stamp{}, func(e feed.Entry) (bool, error) {
		for _, image := range [][]byte{e.Before, e.After} {
			if _, err := value.DecodeCBOR(image); image != nil && err != nil {
				return false, fmt.Errorf("a change at versionstamp %d cannot be decoded: %w", e.Stamp.Seq(), err)
			}
		}
		return true, db.ctx.Err()
	})
}
