package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// fakeEnv stands in for the executor. It evaluates literals and parameters,
// stores records as they are, and notes what it is asked to do.
type fakeEnv struct {
	t         testing.TB
	store     kv.Store
	cache     *catalog.Cache
	sequences catalog.Sequences
	tx        kv.Txn
	view      catalog.View

	ns, db    string
	identity  *auth.Identity
	importing bool
	vars      map[string]value.Value
	edges     map[string]bool
	calls     []string
}

func newEnv(t testing.TB, setup string) *fakeEnv {
	e := &fakeEnv{
		t: t, store: must(open.Store("memory", open.Options{})), cache: catalog.NewCache(),
		ns: "n", db: "d", identity: auth.Unrestricted(), vars: map[string]value.Value{}, edges: map[string]bool{},
	}
	t.Cleanup(func() { check(e.store.Close()) })
	e.exec(setup)
	return e
}

func (e *fakeEnv) Txn() kv.Txn                      { return e.tx }
func (e *fakeEnv) Catalog() *catalog.View           { return &e.view }
func (e *fakeEnv) Selection() (ns, db string)       { return e.ns, e.db }
func (e *fakeEnv) Importing() bool                  { return e.importing }
func (e *fakeEnv) Capabilities() *auth.Capabilities { return auth.DefaultCapabilities() }
func (e *fakeEnv) Nodes() []kv.Node                 { return nil }

func (e *fakeEnv) Lives(*catalog.Table) value.Value { return value.ObjectOf() }
func (e *fakeEnv) BuildView(t *catalog.Table) error { return e.note("build view %s", t.Name) }
func (e *fakeEnv) BucketRemoved(b *catalog.Bucket)  { check(e.note("remove bucket %s", b.Name)) }

func (e *fakeEnv) TableRemoved(t *catalog.Table) error { return e.note("remove table %s", t.Name) }

func (e *fakeEnv) BuildIndex(_ *catalog.Table, ix *catalog.Index) error {
	if ix.Building {
		return e.note("build index %s later", ix.Name)
	}
	return e.note("build index %s", ix.Name)
}

func (e *fakeEnv) FieldChanged(_ *catalog.Table, before, after *catalog.Field) error {
	return e.note("field from %v to %v", before != nil, after != nil)
}

func (e *fakeEnv) IndexStatus(ix *catalog.Index) (value.Value, error) {
	return value.Bool(ix.Usable()), nil
}

func (e *fakeEnv) note(format string, args ...any) error {
	e.calls = append(e.calls, fmt.Sprintf(format, args...))
	return nil
}

func (e *fakeEnv) Allow(action auth.Action, resource auth.Resource, level syntax.Level) error {
	return e.identity.Allow(action, resource, auth.Level(level), e.ns, e.db)
}

func (e *fakeEnv) Eval(expr syntax.Expr) (value.Value, error) {
	switch expr := expr.(type) {
	case *syntax.Param:
		return e.vars[expr.Name], nil
	case *syntax.Literal:
		return expr.Value, nil
	}
	return syntax.ParseValue(syntax.Print(expr))
}

// try runs each statement in a transaction of its own, until one fails.
func (e *fakeEnv) try(text string) (last value.Value, err error) {
	e.calls = nil
	for _, stmt := range must(syntax.Parse(text)) {
		err = e.store.Update(e.t.Context(), func(tx kv.Txn) (err error) {
			e.tx, e.view = tx, e.cache.Open(tx)
			last, err = e.statement(stmt)
			return err
		})
		if err != nil {
			return value.None, fmt.Errorf("%s: %w", syntax.Print(stmt), err)
		}
	}
	return last, nil
}

func (e *fakeEnv) statement(stmt syntax.Expr) (value.Value, error) {
	switch stmt := stmt.(type) {
	case *syntax.Let:
		e.vars[stmt.Name] = must(e.Eval(stmt.Value))
	case *syntax.Option:
		e.importing = stmt.Enabled
	case *syntax.Call:
		sequence := must(e.view.Database(e.ns, e.db)).Sequences[catalog.Text(stmt.Args[0])]
		return value.Int(must(e.sequences.Next(e.t.Context(), e.store, e.tx, sequence))), nil
	case *syntax.Insert:
		for _, record := range must(e.Eval(stmt.Value)).Items() {
			id := record.Get("id")
			table := must(e.view.EnsureTable(e.ns, e.db, id.Record().Table, syntax.TableAny))
			check(e.tx.Put(keys.AppendRecord(nil, table.Space, id.Record().Key), must(value.AppendCBOR(nil, record))))
			e.edges[id.String()] = stmt.Relation
		}
	default:
		return Run(e, stmt.(syntax.SchemaStatement))
	}
	return value.None, nil
}

func (e *fakeEnv) exec(text string) value.Value {
	e.t.Helper()
	v, err := e.try(text)
	if err != nil {
		e.t.Fatal(err)
	}
	return v
}

func (e *fakeEnv) database() *catalog.Database {
	tx := must(e.store.Snapshot())
	defer tx.Cancel()
	view := e.cache.Open(tx)
	return must(view.Database(e.ns, e.db))
}

// expectCalls runs text and checks what it asked of the executor.
func (e *fakeEnv) expectCalls(text, want string) {
	e.t.Helper()
	e.exec(text)
	if got := strings.Join(e.calls, ", "); got != want {
		e.t.Errorf("%s\n got calls: %s\nwant calls: %s", text, got, want)
	}
}

// expectListed checks the definitions in one part of an INFO, one on each line.
func (e *fakeEnv) expectListed(info, part string, want ...string) {
	e.t.Helper()
	listed := each(e.exec(info).Get(part).Fields(), func(f value.Field) string { return f.Value.Str() })
	if got, want := strings.Join(listed, "\n"), strings.Join(want, "\n"); got != want {
		e.t.Errorf("the %s of %s are\n%s\nwant\n%s", part, info, got, want)
	}
}
