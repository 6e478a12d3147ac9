package exec

import (
	"context"
	"log/slog"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// This file is what a Tx offers the packages built on the executor.

// Txn returns the store's transaction.
func (t *Tx) Txn() kv.Txn { return t.txn }

// Catalog returns the definitions as the transaction sees them.
func (t *Tx) Catalog() *catalog.View { return &t.catalog }

// Session returns who is asking, and where.
func (t *Tx) Session() *Session { return &t.session }

// Context ends when the request is cancelled or out of time.
func (t *Tx) Context() context.Context { return t.ctx }

// Logger returns the engine's log.
func (t *Tx) Logger() *slog.Logger { return t.engine.options.Logger }

// Database returns the definitions of the selected database.
func (t *Tx) Database() (*catalog.Database, error) {
	db, err := t.database()
	if err != nil {
		return nil, err
	}
	return db.Database, nil
}

// IsEdge reports whether id names an edge that the caller may see.
func (t *Tx) IsEdge(id value.Value) (bool, error) {
	db, err := t.database()
	if err != nil || nodeOf(id) == nil {
		return false, err
	}
	edge, err := t.visibleEdge(db, nodeOf(id))
	return !edge.IsNone(), err
}

// Eval evaluates an expression with extra variables.
func (t *Tx) Eval(e syntax.Expr, vars value.Fields) (value.Value, error) {
	eval, err := compileValue(e)
	if err != nil {
		return value.None, err
	}
	return t.withVars(vars, eval)
}

// EvalDefined is Eval for a part of one of the selected database's definitions,
// which it compiles only once.
func (t *Tx) EvalDefined(e syntax.Expr, vars value.Fields) (value.Value, error) {
	db, err := t.database()
	if err != nil {
		return value.None, err
	}
	return t.withVars(vars, db.compiled(e))
}

// EvalOn evaluates an expression on a row.
func (t *Tx) EvalOn(row value.Value, e syntax.Expr) (value.Value, error) {
	return t.on(row, func(t *Tx) (value.Value, error) { return t.Eval(e, nil) })
}

// EvalAs evaluates the schema's code under another identity. vars come from the
// caller, so they shadow no defined parameter.
func (t *Tx) EvalAs(id *auth.Identity, e syntax.Expr, vars value.Fields) (value.Value, error) {
	return t.withVars(vars, func(t *Tx) (value.Value, error) {
		caller, outer := t.session.Identity, t.authority
		t.session.Identity, t.authority = id, authority{guardedAt: len(t.vars) + 1}
		defer func() { t.session.Identity, t.authority = caller, outer }()
		return t.Eval(e, nil)
	})
}

// Trusted runs the schema's code without permissions. If it fails, its writes are undone.
func (t *Tx) Trusted(work func(*Tx) (value.Value, error)) (v value.Value, err error) {
	outer := t.authority
	t.trusted, t.guardedAt = true, len(t.vars)+1
	defer func() { t.authority = outer }()
	err = t.undoable(func() (err error) {
		v, err = t.detachedOn(value.None, work)
		return err
	})
	return v, err
}

func (t *Tx) withVars(vars value.Fields, eval evalFunc) (value.Value, error) {
	defer t.unbind(len(t.vars))
	for _, field := range vars {
		t.bind(field.Name, field.Value)
	}
	return t.nested(eval)
}
