package schema

import (
	"fmt"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (r *run) defineTable(def syntax.DefineTable) error {
	name := r.text(def.Name)
	def.Name, def.Comment = catalog.Literal(name), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	if err := r.checkSources(name, &def); err != nil {
		return err
	}
	d, err := r.database()
	if err != nil {
		return err
	}
	if old := d.Tables[name]; old != nil && old.Def.View == nil && def.View != nil {
		// Its records go, and with them the links and references that they made.
		if err := r.env.TableRemoved(old); err != nil {
			return err
		}
	}
	if err := r.catalog.Put(r.at, &def); err != nil {
		return err
	}
	if err := r.defineEnds(name, def.Type); err != nil {
		return err
	}
	if def.View == nil {
		return r.announce(name)
	}
	view, err := r.catalog.Empty(r.at.Namespace, r.at.Database, name)
	if err == nil {
		err = r.announce(name)
	}
	if err != nil {
		return err
	}
	return r.env.BuildView(view)
}

// announce puts a table's definition into its change feed, if it has its own.
func (r *run) announce(name string) error {
	t, err := r.table(name)
	if err != nil || t.Def.ChangeFeed == nil {
		return err
	}
	definition, err := value.AppendCBOR(nil, showTable(t).structure().value())
	if err != nil {
		return err
	}
	return feed.AppendDefinition(r.env.Txn(), t.Space, definition)
}

// checkSources requires that a view's sources exist and do not depend on it.
func (r *run) checkSources(view string, def *syntax.DefineTable) error {
	for _, source := range (&catalog.Table{Def: def}).Sources() {
		d, err := r.database()
		if err != nil {
			return err
		}
		switch {
		case selectsFrom(d, source, view, map[string]bool{}):
			return fmt.Errorf("the view '%s' cannot select from '%s', since it would depend on itself", view, source)
		case d.Tables[source] != nil:
		case !r.env.Importing():
			return fault.NotFound("table", source)
		default: // SurrealDB's exports list tables by name, so it may follow.
			if err := r.catalog.Put(r.at, &syntax.DefineTable{Name: catalog.Literal(source)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// selectsFrom reports whether table is target, or a view that depends on it.
func selectsFrom(d *catalog.Database, table, target string, seen map[string]bool) bool {
	if table == target {
		return true
	}
	if seen[table] || d.Tables[table] == nil {
		return false
	}
	seen[table] = true
	for _, source := range d.Tables[table].Sources() {
		if selectsFrom(d, source, target, seen) {
			return true
		}
	}
	return false
}

// defineEnds gives the in and out fields of a relation the types that it names.
func (r *run) defineEnds(table string, kind syntax.TableType) error {
	if kind.Kind != syntax.TableRelation {
		return nil
	}
	for end, tables := range map[string][]string{"in": kind.In, "out": kind.Out} {
		parts := []syntax.Part{&syntax.FieldPart{Name: end}}
		if err := r.imposeType(table, parts, &value.Type{Kind: value.TypeRecord, Names: tables}); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) alterTable(stmt *syntax.AlterTable) error {
	name, comment := r.text(stmt.Name), r.commentChange(stmt.Comment)
	if proceed, err := r.present(catalog.Ref{Kind: catalog.KindTable, Name: name}, stmt.IfExists); !proceed {
		return err
	}
	if err := refuseCompact(stmt.Compact); err != nil {
		return err
	}
	t, err := r.table(name)
	if err != nil {
		return err
	}
	def := *t.Def
	replaceIfGiven(&def.Type, stmt.Type)
	replaceIfGiven(&def.Schemafull, stmt.Schemafull)
	replaceIfGiven(&def.Permissions, stmt.Permissions)
	applyChange(&def.ChangeFeed, stmt.ChangeFeed)
	applyChange(&def.Comment, comment)
	if err := r.catalog.Put(r.at, &def); err != nil || stmt.Type == nil {
		return err
	}
	return r.defineEnds(name, def.Type)
}

func (r *run) commentChange(change syntax.Change[syntax.Expr]) syntax.Change[syntax.Expr] {
	change.To = r.optionalText(change.To)
	return change
}

func replaceIfGiven[T any](clause, given *T) {
	if given != nil {
		*clause = *given
	}
}

func (r *run) defineEvent(def syntax.DefineEvent) error {
	table := r.text(def.Table)
	def.Name, def.Table, def.Comment = r.name(def.Name), catalog.Literal(table), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	if _, err := r.ensureTable(table); err != nil {
		return err
	}
	return r.catalog.Put(r.at, &def)
}
