package exec

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// Read runs work on a snapshot, once.
func (e *Engine) Read(ctx context.Context, s Session, work func(*Tx) error) error {
	t := e.newTx(ctx, s)
	defer t.release()
	return t.conclude(t.work.Checkpoint(), t.onSnapshot(work))
}

// Write runs work in a transaction, again if it conflicts, and commits it.
func (e *Engine) Write(ctx context.Context, s Session, work func(*Tx) error) error {
	t := e.newTx(ctx, s)
	defer t.release()
	return t.transact(true, work)
}

func (e *Engine) newTx(ctx context.Context, s Session) *Tx {
	t, _ := e.spareTxs.Get().(*Tx)
	if t == nil {
		t = &Tx{engine: e}
		t.work = e.options.Space.Workspace(t.interrupted)
	}
	t.ctx, t.session = ctx, s
	return t
}

// maxSpareBytes bounds the scratch space that a pooled Tx keeps.
const maxSpareBytes = 64 << 10

func (t *Tx) release() {
	t.unbind(0)
	t.pop(0)
	t.work.Restore(spill.Checkpoint{})
	if cap(t.record) <= maxSpareBytes {
		*t = Tx{engine: t.engine, work: t.work, vars: t.vars, stack: t.stack, key: t.key, record: t.record}
		t.engine.spareTxs.Put(t)
	}
}

// transact runs work in one transaction, and then what it left for after the commit.
// Work that writes, or that reads a shared store, may be run again.
func (t *Tx) transact(writes bool, work func(*Tx) error) error {
	start := t.work.Checkpoint()
	if cluster := t.engine.cluster; writes || cluster != nil {
		ns, db, vars, importing := t.session.Namespace, t.session.Database, len(t.vars), t.importing
		attempts := 0
		attempt := func(txn kv.Txn) error {
			if attempts++; attempts > 1 && writes {
				t.engine.retries.Add(1)
			}
			t.session.Namespace, t.session.Database, t.importing = ns, db, importing
			t.unbind(vars)
			t.work.Restore(start)
			return t.attempt(txn, work)
		}
		if writes {
			return t.conclude(start, t.engine.store.Update(t.ctx, attempt))
		}
		return t.conclude(start, cluster.View(attempt))
	}
	return t.conclude(start, t.onSnapshot(work))
}

func (t *Tx) onSnapshot(work func(*Tx) error) error {
	snapshot, err := t.engine.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Cancel()
	return t.attempt(snapshot, work)
}

func (t *Tx) conclude(start spill.Checkpoint, err error) error {
	if err != nil {
		t.cancelLives(0)
		t.work.Restore(start)
		return err
	}
	return runAll(t.afterCommit)
}

func runAll(actions []func() error) (err error) {
	for _, action := range actions {
		err = errors.Join(err, action())
	}
	return err
}

// attempt runs work in txn.
func (t *Tx) attempt(txn kv.Txn, work func(*Tx) error) error {
	t.begin(txn)
	return t.guarded(work)
}

// guarded runs work for a caller who still stands. A panic fails only the work.
func (t *Tx) guarded(work func(*Tx) error) (err error) {
	ctx, identity, vars, stack, outer := t.ctx, t.session.Identity, len(t.vars), len(t.stack), t.authority
	defer func() {
		if cause := recover(); cause != nil {
			t.unbind(min(vars, len(t.vars)))
			t.pop(min(stack, len(t.stack)))
			t.ctx, t.session.Identity, t.authority = ctx, identity, outer
			t.row, t.scope, t.depth, t.cascade, t.recursion, t.listed = rowScope{}, queryScope{}, 0, cascade{}, nil, nil
			if err = value.ErrTooDeep; cause != err {
				t.Logger().Error("a statement panicked", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("internal error: %v", cause)
			}
		}
	}()
	if identity.Proof != nil {
		current, err := t.engine.options.Recheck(t)
		if err != nil {
			return err
		}
		t.session.Identity = current
	}
	return work(t)
}
