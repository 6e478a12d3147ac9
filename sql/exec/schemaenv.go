package exec

import (
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (c *compiler) schemaStatement(e syntax.SchemaStatement) evalFunc {
	// A definition's code compiles when it is first used, but a misspelt name
	// should be refused now.
	syntax.Walk(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Call:
			if builtin.Lookup(node.Name) == nil && !strings.HasPrefix(node.Name, "api::") { // Middleware is looked up when it runs.
				c.callWith(node.Name, nil)
			}
		case *syntax.Constant:
			c.expr(node)
		}
		return true
	})
	writes := analyze.MayWrite(e)
	return func(t *Tx) (value.Value, error) {
		if t.readOnly && writes {
			return value.None, errWriteInReadOnly
		}
		v, err := schema.Run(schemaEnv{t}, e)
		t.db = nil
		return v, err
	}
}

// schemaEnv is a Tx as DEFINE and its kin see it. The catalog changes between
// its calls, so each looks the database up afresh.
type schemaEnv struct{ *Tx }

func (e schemaEnv) fresh() *Tx {
	e.db = nil
	return e.Tx
}

func (e schemaEnv) Selection() (ns, db string)       { return e.session.Namespace, e.session.Database }
func (e schemaEnv) Importing() bool                  { return e.importing }
func (e schemaEnv) Capabilities() *auth.Capabilities { return e.engine.options.Capabilities }

func (e schemaEnv) Eval(expr syntax.Expr) (value.Value, error) { return e.fresh().Eval(expr, nil) }

func (e schemaEnv) BuildIndex(table *catalog.Table, ix *catalog.Index) error {
	return e.fresh().buildIndex(table, ix)
}

func (e schemaEnv) IndexStatus(ix *catalog.Index) (value.Value, error) { return e.indexStatus(ix) }
func (e schemaEnv) BuildView(table *catalog.Table) error               { return e.fresh().buildView(table) }
func (e schemaEnv) Lives(table *catalog.Table) value.Value             { return e.engine.hub.List(table.Space) }

// BucketRemoved frees the files that a bucket holds in memory.
func (e schemaEnv) BucketRemoved(b *catalog.Bucket) {
	buckets := e.engine.buckets
	e.afterCommit = append(e.afterCommit, func() error {
		buckets.Drop(uint32(b.Space))
		return nil
	})
}

// FieldChanged adds or drops the reference keys of the records already stored.
func (e schemaEnv) FieldChanged(def *catalog.Table, before, after *catalog.Field) error {
	had, has := before != nil && before.Def.Reference != nil, after != nil && after.Def.Reference != nil
	if had == has {
		return nil
	}
	tb, err := e.fresh().table(def.Name)
	if err != nil {
		return err
	}
	if had {
		after = before
	}
	field := new(compiler).referenceField(after)
	return e.eachStored(tb, func(row value.Value) error {
		if had {
			return e.updateReferences(tb, field, row.Get("id"), row, value.None)
		}
		return e.updateReferences(tb, field, row.Get("id"), value.None, row)
	})
}

// TableRemoved drops the links and references that the table's records made.
func (e schemaEnv) TableRemoved(def *catalog.Table) error {
	if e.session.Database == "" {
		return nil
	}
	db, err := e.fresh().existingDatabase()
	if db == nil || db.TableBySpace(def.Space) == nil {
		return err // It goes with another database, and so do those keys.
	}
	tb, g := db.table(def.Name), e.graph(db)
	if holdsEdges, err := g.HoldsEdges(tb.Space); err != nil || !holdsEdges && len(tb.references) == 0 {
		return err
	}
	return e.eachStored(tb, func(row value.Value) error {
		for _, field := range tb.references {
			if err := e.updateReferences(tb, field, row.Get("id"), row, value.None); err != nil {
				return err
			}
		}
		return g.Unlink(row)
	})
}
