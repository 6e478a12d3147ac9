package exec

import (
	"slices"
	"sync"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
)

// database is one version of a database's definitions, with their code
// compiled as it is first needed.
type database struct {
	*catalog.Database
	tables        sync.Map // Name to *table.
	code          sync.Map // syntax.Expr to evalFunc.
	analyzers     sync.Map // Name to *analyzer.
	hasReferences func() bool
}

func compiledDatabase(def *catalog.Database) *database {
	if db, ok := def.Memo.Load().(*database); ok {
		return db
	}
	def.Memo.CompareAndSwap(nil, &database{Database: def, hasReferences: sync.OnceValue(func() bool {
		for _, table := range def.Tables {
			if slices.ContainsFunc(table.Fields, func(f *catalog.Field) bool { return f.Def.Reference != nil }) {
				return true
			}
		}
		return false
	})})
	return def.Memo.Load().(*database)
}

// compiled returns the code of an expression that is part of a definition.
func (db *database) compiled(e syntax.Expr) evalFunc {
	if eval, ok := db.code.Load(e); ok {
		return eval.(evalFunc)
	}
	// Defining it checked it, and what a compiler refuses also fails when run.
	eval := new(compiler).value(e)
	db.code.Store(e, eval)
	return eval
}

// table returns a table, or nil.
func (db *database) table(name string) *table {
	if tb, ok := db.tables.Load(name); ok {
		return tb.(*table)
	}
	def := db.Tables[name]
	if def == nil {
		return nil
	}
	tb, _ := db.tables.LoadOrStore(def.Name, new(compiler).table(db, def))
	return tb.(*table)
}

// table is a table's definition, compiled.
type table struct {
	*catalog.Table
	db *database

	permissions permissions
	rules       []*fieldRule // Of stored fields.
	computed    []*fieldRule // Each after those it reads.
	hidden      []*fieldRule // Those that not everyone may select.
	// guardsRead is what the permissions to select may read from a row.
	guardsRead analyze.FieldSet
	shape      *catalog.Shape // The fields that a schemafull table allows.

	references []*referenceField
	indexes    []*index
	events     []*event
	views      []*materializedView
	feed       *syntax.ChangeFeed
}

func (c *compiler) table(db *database, def *catalog.Table) *table {
	tb := &table{Table: def, db: db, permissions: c.permissions(&def.Def.Permissions), feed: def.Def.ChangeFeed}
	if tb.feed == nil {
		tb.feed = db.ChangeFeed
	}
	tb.guardsRead.Add(def.Def.Permissions.Select.Where)
	for _, field := range def.Fields {
		rule := c.fieldRule(field, def.Fields)
		if rule.computed != nil {
			tb.computed = append(tb.computed, rule)
		} else {
			tb.rules = append(tb.rules, rule)
		}
		if !rule.permissions.selecting.full {
			tb.hidden = append(tb.hidden, rule)
			tb.guardsRead.Add(field.Def.Permissions.Select.Where)
		}
		if field.Def.Reference != nil {
			tb.references = append(tb.references, c.referenceField(field))
		}
	}
	tb.computed = inDependencyOrder(tb.computed)
	if def.Def.Schemafull {
		tb.shape = def.Shape()
	}
	for _, ix := range def.Indexes {
		tb.indexes = append(tb.indexes, c.index(ix))
	}
	for _, ev := range def.Events {
		tb.events = append(tb.events, c.event(ev))
	}
	for _, view := range db.ViewsOf(def.Name) {
		tb.views = append(tb.views, c.view(view))
	}
	return tb
}

// table returns a table of the selected database, which must exist.
func (t *Tx) table(name string) (*table, error) {
	db, err := t.database()
	if err != nil {
		return nil, err
	}
	if tb := db.table(name); tb != nil {
		return tb, nil
	}
	return nil, fault.NotFound("table", name)
}

// existingTable is table, but nil without an error if there is none.
func (t *Tx) existingTable(name string) (*table, error) {
	db, err := t.existingDatabase()
	if db == nil {
		return nil, err
	}
	return db.table(name), nil
}
