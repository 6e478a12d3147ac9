package exec

import (
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/value"
)

// Held is a transaction that a client keeps open across requests. It takes one
// call at a time.
type Held struct {
	txn         kv.Txn
	catalog     catalog.View
	afterCommit []func() error
	lives       []*live.Subscription
}

// Hold begins a transaction that the caller ends.
func (e *Engine) Hold() (*Held, error) {
	txn, err := e.store.Begin()
	if err != nil {
		return nil, err
	}
	return &Held{txn: txn, catalog: e.catalog.Open(txn)}, nil
}

// RunIn is Run inside a held transaction. A statement that fails leaves no
// trace, and the transaction goes on.
func (r Request) RunIn(h *Held, p *Program, args []value.Value) Results {
	t := r.t
	t.args, t.txn, t.catalog, t.db, t.afterCommit, t.lives = args, h.txn, h.catalog, nil, h.afterCommit, h.lives
	results := make(Results, len(p.statements))
	for i := range results {
		began := time.Now()
		err := t.undoable(func() error {
			return t.guarded(func(t *Tx) error {
				t.run(&p.statements[i], &results[i])
				return results[i].Err
			})
		})
		if err != nil {
			results[i] = Result{Err: err}
		}
		results[i].Time = time.Since(began)
	}
	h.catalog, h.afterCommit, h.lives, t.backlogs = t.catalog, t.afterCommit, t.lives, nil
	return t.handOver(results)
}

// Commit ends the transaction and keeps its writes, or reports a conflict.
func (h *Held) Commit() error {
	if err := h.txn.Commit(); err != nil {
		h.Cancel()
		return err
	}
	return runAll(h.afterCommit)
}

// Cancel ends the transaction and discards its writes.
func (h *Held) Cancel() {
	h.txn.Cancel()
	for _, subscription := range h.lives {
		subscription.Cancel()
	}
}
