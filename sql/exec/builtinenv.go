package exec

import (
	"context"
	"fmt"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/bucket"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/script"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// builtinEnv is a Tx as built-in functions and scripts see it.
type builtinEnv Tx

func (e *builtinEnv) tx() *Tx                          { return (*Tx)(e) }
func (e *builtinEnv) Context() context.Context         { return e.ctx }
func (e *builtinEnv) Txn() kv.Txn                      { return e.txn }
func (e *builtinEnv) Capabilities() *auth.Capabilities { return e.engine.options.Capabilities }
func (e *builtinEnv) Session() value.Value             { return e.tx().ownSession().value() }

func (e *builtinEnv) Invoke(closure value.Value, args ...value.Value) (value.Value, error) {
	return e.tx().Invoke(closure, args...)
}

func (e *builtinEnv) InvokeWithin(limit time.Duration, closure value.Value, args ...value.Value) (value.Value, error) {
	return e.tx().withinTime(limit, func(t *Tx) (value.Value, error) { return t.Invoke(closure, args...) })
}

func (e *builtinEnv) Field(text string) (value.Value, error) {
	path, err := syntax.ParsePath(text)
	if err != nil {
		return value.None, err
	}
	return e.tx().Eval(path, nil)
}

func (e *builtinEnv) Fetch(id value.Value) (value.Value, error) {
	return e.tx().resolved(id, analyze.AllFields)
}

func (e *builtinEnv) IsEdge(id value.Value) (bool, error) { return e.tx().IsEdge(id) }

func (e *builtinEnv) TableExists(name string) (bool, error) {
	if err := e.tx().Allow(auth.View, auth.Table, syntax.LevelDatabase); err != nil && !e.trusted {
		return false, err
	}
	tb, err := e.tx().existingTable(name)
	return tb != nil, err
}

func (e *builtinEnv) NextInSequence(name string) (int64, error) {
	db, err := e.tx().database()
	if err != nil {
		return 0, err
	}
	sequence := db.Sequences[name]
	if sequence == nil {
		return 0, fault.NotFound("sequence", name)
	}
	return e.engine.sequences.Next(e.ctx, e.engine.store, e.txn, sequence)
}

func (e *builtinEnv) Bucket(name string) (*bucket.Bucket, error) {
	db, err := e.tx().database()
	if err != nil {
		return nil, err
	}
	b := db.Buckets[name]
	if b == nil {
		return nil, fault.NotFound("bucket", name)
	}
	return e.engine.buckets.Open(uint32(b.Space), b.Backend, b.Def.ReadOnly, func(action string, file, target value.Value) error {
		vars := value.Fields{text("action", action), {Name: "file", Value: file}, {Name: "target", Value: target}}
		ok, err := e.tx().Permits(&b.Def.Permission, vars)
		if err == nil && !ok {
			err = fmt.Errorf("you may not %s in the bucket '%s': %w", action, name, errForbidden)
		}
		return err
	})
}

func (e *builtinEnv) InvokeAPI(path string, request value.Value) (value.Value, error) {
	return e.tx().nested(func(t *Tx) (value.Value, error) { return t.engine.options.InvokeAPI(t, path, request) })
}

// Query runs a script's SurrealQL.
func (e *builtinEnv) Query(text string, vars value.Fields) (value.Value, error) {
	for _, field := range vars {
		if err := CheckVariableName(field.Name); err != nil {
			return value.None, err
		}
	}
	statements, err := syntax.Parse(text)
	if err != nil {
		return value.None, err
	}
	return e.tx().Eval(&syntax.Block{Body: statements}, vars)
}

// Call runs a function for a script.
func (e *builtinEnv) Call(name string, args []value.Value) (value.Value, error) {
	return e.tx().Call(name, args)
}

func (c *compiler) script(e *syntax.Script) evalFunc {
	return withArgs(c.exprs(e.Args), func(t *Tx, args []value.Value) (value.Value, error) {
		return script.Run(t.ctx, (*builtinEnv)(t), e.Source, t.row.this, args)
	})
}
