// Package schema runs DEFINE, ALTER, REMOVE, REBUILD and INFO, and exports a
// database. It checks the caller's role, evaluates what a statement leaves to
// expressions, and lets into the catalog only definitions that fit the rest.
// Records are the executor's business, and reached through Env.
package schema

import (
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Env is the transaction and the session in which a statement runs.
type Env interface {
	Txn() kv.Txn
	Catalog() *catalog.View
	Selection() (ns, db string)
	// Importing reports OPTION IMPORT. A DEFINE then replaces what is there, and
	// may come before the definitions that it depends on.
	Importing() bool
	Capabilities() *auth.Capabilities
	Eval(syntax.Expr) (value.Value, error)
	Allow(action auth.Action, resource auth.Resource, level syntax.Level) error

	// BuildIndex fills ix, which is in the catalog with an empty space: now, or
	// after the commit for one marked Building.
	BuildIndex(t *catalog.Table, ix *catalog.Index) error
	// IndexStatus answers INFO FOR INDEX.
	IndexStatus(ix *catalog.Index) (value.Value, error)
	// BuildView checks the query of t, which is in the catalog without rows or
	// state, fills it, and rebuilds the views over it.
	BuildView(t *catalog.Table) error
	// FieldChanged keeps reference keys in step. Either field may be nil.
	FieldChanged(t *catalog.Table, before, after *catalog.Field) error
	// Lives returns an object from the id of each live query on t to its text.
	Lives(t *catalog.Table) value.Value
	// Nodes lists the nodes that share the store, and none for a store of one.
	Nodes() []kv.Node
	// TableRemoved is called before the keys of t go, also when its database or
	// its namespace is removed, or it is overwritten with a view.
	TableRemoved(t *catalog.Table) error
	// BucketRemoved is the same for a bucket, whose files in memory go once the
	// transaction commits.
	BucketRemoved(b *catalog.Bucket)
}

// run is one statement under way.
type run struct {
	env     Env
	catalog *catalog.View
	at      catalog.Scope
	// err is the first failure to evaluate a clause. The methods in resolve.go
	// do nothing once it is set, and claim and present report it.
	err error
}

// Run runs a statement. After an error the caller undoes its writes.
func Run(env Env, stmt syntax.SchemaStatement) (value.Value, error) {
	r := &run{env: env, catalog: env.Catalog()}
	if info, ok := stmt.(*syntax.Info); ok {
		return r.info(info)
	}
	resource, level := subject(stmt)
	if err := r.enter(auth.Edit, resource, level); err != nil {
		return value.None, err
	}
	return value.None, r.change(stmt)
}

// enter checks that the session has selected level, and may act there.
func (r *run) enter(action auth.Action, resource auth.Resource, level syntax.Level) error {
	ns, db := r.env.Selection()
	switch {
	case level >= syntax.LevelNamespace && ns == "":
		return fault.ErrNoNamespace
	case level == syntax.LevelDatabase && db == "":
		return fault.ErrNoDatabase
	}
	r.at = catalog.Scope{Level: level, Namespace: ns, Database: db}
	return r.env.Allow(action, resource, level)
}

// kinds describes each kind of definition. Users and access methods name their
// own level.
var kinds = map[catalog.Kind]struct {
	noun     string
	resource auth.Resource
	level    syntax.Level
}{
	catalog.KindNamespace: {"namespace", auth.Namespace, syntax.LevelRoot},
	catalog.KindDatabase:  {"database", auth.Database, syntax.LevelNamespace},
	catalog.KindTable:     {"table", auth.Table, syntax.LevelDatabase},
	catalog.KindField:     {"field", auth.Field, syntax.LevelDatabase},
	catalog.KindIndex:     {"index", auth.Index, syntax.LevelDatabase},
	catalog.KindEvent:     {"event", auth.Event, syntax.LevelDatabase},
	catalog.KindFunction:  {"function", auth.Function, syntax.LevelDatabase},
	catalog.KindParam:     {"param", auth.Param, syntax.LevelDatabase},
	catalog.KindAnalyzer:  {"analyzer", auth.Analyzer, syntax.LevelDatabase},
	catalog.KindSequence:  {"sequence", auth.Sequence, syntax.LevelDatabase},
	catalog.KindAPI:       {"api", auth.API, syntax.LevelDatabase},
	catalog.KindBucket:    {"bucket", auth.Bucket, syntax.LevelDatabase},
	catalog.KindConfig:    {"config", auth.Config, syntax.LevelDatabase},
	catalog.KindUser:      {noun: "user", resource: auth.Actor},
	catalog.KindAccess:    {noun: "access method", resource: auth.Access},
}

// subject returns what a statement changes, and on which level that is defined.
func subject(stmt syntax.SchemaStatement) (auth.Resource, syntax.Level) {
	var kind catalog.Kind
	switch stmt := stmt.(type) {
	case *syntax.DefineUser:
		return auth.Actor, stmt.Level
	case *syntax.DefineAccess:
		return auth.Access, stmt.Level
	case *syntax.AlterSystem:
		return auth.Config, syntax.LevelRoot
	case *syntax.DefineConfig:
		if stmt.Default != nil {
			return auth.Config, syntax.LevelRoot
		}
		kind = catalog.KindConfig
	case *syntax.Remove:
		kind = removedKinds[stmt.Entity]
		switch {
		case kind == catalog.KindUser, kind == catalog.KindAccess:
			return kinds[kind].resource, stmt.Level
		case kind == catalog.KindConfig && catalog.Text(stmt.Name) == catalog.ConfigDefault:
			return auth.Config, syntax.LevelRoot
		}
	case *syntax.AlterNamespace:
		kind = catalog.KindNamespace
	case *syntax.AlterDatabase:
		kind = catalog.KindDatabase
	case *syntax.AlterTable:
		kind = catalog.KindTable
	case *syntax.DefineField, *syntax.AlterField:
		kind = catalog.KindField
	case *syntax.AlterIndex, *syntax.Rebuild:
		kind = catalog.KindIndex
	case *syntax.AlterSequence:
		kind = catalog.KindSequence
	default:
		kind = catalog.RefOf(stmt).Kind
	}
	if known, ok := kinds[kind]; ok {
		return known.resource, known.level
	}
	return auth.Any, syntax.LevelDatabase
}

// change runs any statement but INFO. Each DEFINE gets a copy to resolve.
func (r *run) change(stmt syntax.SchemaStatement) error {
	switch stmt := stmt.(type) {
	case *syntax.DefineNamespace:
		return r.defineNamespace(*stmt)
	case *syntax.DefineDatabase:
		return r.defineDatabase(*stmt)
	case *syntax.DefineTable:
		return r.defineTable(*stmt)
	case *syntax.DefineField:
		return r.defineField(*stmt)
	case *syntax.DefineIndex:
		return r.defineIndex(*stmt)
	case *syntax.DefineEvent:
		return r.defineEvent(*stmt)
	case *syntax.DefineFunction:
		return r.defineFunction(*stmt)
	case *syntax.DefineParam:
		return r.defineParam(*stmt)
	case *syntax.DefineAnalyzer:
		return r.defineAnalyzer(*stmt)
	case *syntax.DefineSequence:
		return r.defineSequence(*stmt)
	case *syntax.DefineAPI:
		return r.defineAPI(*stmt)
	case *syntax.DefineBucket:
		return r.defineBucket(*stmt)
	case *syntax.DefineConfig:
		return r.defineConfig(*stmt)
	case *syntax.DefineUser:
		return r.defineUser(*stmt)
	case *syntax.DefineAccess:
		return r.defineAccess(*stmt)
	case *syntax.AlterSystem:
		return r.alterSystem(stmt)
	case *syntax.AlterNamespace:
		return refuseCompact(stmt.Compact)
	case *syntax.AlterDatabase:
		return refuseCompact(stmt.Compact)
	case *syntax.AlterTable:
		return r.alterTable(stmt)
	case *syntax.AlterField:
		return r.alterField(stmt)
	case *syntax.AlterIndex:
		return r.alterIndex(stmt)
	case *syntax.AlterSequence:
		return r.alterSequence(stmt)
	case *syntax.Rebuild:
		return r.rebuild(stmt)
	case *syntax.Remove:
		return r.remove(stmt)
	}
	return fault.Unsupported("DEFINE MODULE")
}

// claim decides whether a resolved definition goes ahead, and defines the
// namespace and the database that it is in. mode points into def, and is reset
// because the catalog keeps plain definitions.
func (r *run) claim(def syntax.SchemaStatement, mode *syntax.DefineMode) (proceed bool, err error) {
	if r.err != nil {
		return false, r.err
	}
	switch r.at.Level {
	case syntax.LevelNamespace:
		_, err = r.catalog.EnsureNamespace(r.at.Namespace)
	case syntax.LevelDatabase:
		_, err = r.catalog.EnsureDatabase(r.at.Namespace, r.at.Database)
	}
	if err != nil {
		return false, err
	}
	ref := catalog.RefOf(def)
	taken, err := r.catalog.Has(r.at, ref)
	switch {
	case err != nil, taken && *mode == syntax.DefineIfNotExists:
		return false, err
	case taken && *mode == syntax.DefineNew && !r.env.Importing():
		return false, fault.AlreadyExists(describe(ref))
	}
	*mode = syntax.DefineNew
	return true, nil
}

// define stores a resolved definition that needs no further checks.
func (r *run) define(def syntax.SchemaStatement, mode *syntax.DefineMode) error {
	if proceed, err := r.claim(def, mode); !proceed {
		return err
	}
	return r.catalog.Put(r.at, def)
}

// present decides whether a statement about an existing definition goes ahead.
func (r *run) present(ref catalog.Ref, ifExists bool) (proceed bool, err error) {
	if r.err != nil {
		return false, r.err
	}
	found, err := r.catalog.Has(r.at, ref)
	switch {
	case err != nil && ifExists && fault.From(err).Kind == fault.KindNotFound: // Nor does what would hold it.
		return false, nil
	case found, err != nil:
		return found && err == nil, err
	case ifExists:
		return false, nil
	}
	return false, fault.NotFound(describe(ref))
}

func describe(ref catalog.Ref) (what, name string) {
	switch ref.Kind {
	case catalog.KindFunction:
		ref.Name = "fn::" + ref.Name
	case catalog.KindParam:
		ref.Name = "$" + ref.Name
	}
	return kinds[ref.Kind].noun, ref.Name
}

// database returns the selected database as it now is.
func (r *run) database() (*catalog.Database, error) {
	return r.catalog.Database(r.at.Namespace, r.at.Database)
}

// table returns a table of the selected database as it now is.
func (r *run) table(name string) (*catalog.Table, error) {
	return r.catalog.Table(r.at.Namespace, r.at.Database, name)
}

// ensureTable is table, but defines a missing one unless the database is STRICT.
func (r *run) ensureTable(name string) (*catalog.Table, error) {
	return r.catalog.EnsureTable(r.at.Namespace, r.at.Database, name, syntax.TableAny)
}

func refuseCompact(asked bool) error {
	if asked {
		return fmt.Errorf("the store reclaims space by itself: %w", fault.Unsupported("COMPACT"))
	}
	return nil
}

// applyChange does to a clause what an ALTER says.
func applyChange[T any](clause *T, change syntax.Change[T]) {
	if change.Drop {
		var none T
		*clause = none
	}
	if change.Set {
		*clause = change.To
	}
}
