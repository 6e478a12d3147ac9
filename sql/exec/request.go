package exec

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Program is a compiled list of statements. It is safe to share.
type Program struct{ statements []statement }

// Writes reports whether any statement may write.
func (p *Program) Writes() bool {
	for i := range p.statements {
		if p.statements[i].writes {
			return true
		}
	}
	return false
}

type statement struct {
	eval    evalFunc
	role    statementRole
	writes  bool
	outcome string // Result.Type.
}

type statementRole uint8

const (
	plainStatement statementRole = iota
	indexStatement               // A DEFINE INDEX that can be undone by removing the index.
	beginStatement
	commitStatement
	cancelStatement
)

var (
	errNestedBegin   = errors.New("BEGIN stands inside another transaction")
	errStrayCommit   = errors.New("COMMIT stands outside a BEGIN block")
	errStrayCancel   = errors.New("CANCEL stands outside a BEGIN block")
	errMissingCommit = errors.New("the transaction has no COMMIT, so it was cancelled")
)

// Compile compiles the statements of one request.
func Compile(trees []syntax.Expr) (*Program, error) {
	var c compiler
	p := &Program{make([]statement, len(trees))}
	closuresWrite := false // A later statement may call one.
	for i, tree := range trees {
		s := &p.statements[i]
		switch tree := tree.(type) {
		case *syntax.Begin:
			s.role, s.eval = beginStatement, failing(errNestedBegin)
		case *syntax.Commit:
			s.role, s.eval = commitStatement, failing(errStrayCommit)
		case *syntax.Cancel:
			s.role, s.eval = cancelStatement, failing(errStrayCancel)
		case *syntax.Live:
			s.outcome = "live"
		case *syntax.Kill:
			s.outcome = "kill"
		case *syntax.DefineIndex:
			if !tree.Unique || tree.Mode != syntax.DefineOverwrite {
				s.role = indexStatement
			}
		}
		if s.eval == nil {
			c.listed = tree
			s.eval, s.writes = c.expr(tree), closuresWrite || mayWrite(tree)
			closuresWrite = closuresWrite || s.writes && contains[*syntax.Closure](tree)
		}
	}
	return p, c.err
}

// Result is the answer to one statement.
type Result struct {
	Value value.Value
	// Rows stands in for a Value that is a long array, if the session streams results.
	Rows *spill.List
	Err  error
	Time time.Duration
	Type string // "live", "kill" or empty.

	lives []*live.Subscription
	claim *spill.Claim
}

// Results are the answers to one request.
type Results []Result

// Sent lets the live queries that the request started deliver. Call it once the
// reply is queued, so that no notification overtakes it.
func (r Results) Sent() {
	for i := range r {
		for _, subscription := range r[i].lives {
			subscription.Start()
		}
	}
}

// Elapsed returns how long the statements ran.
func (r Results) Elapsed() (total time.Duration) {
	for i := range r {
		total += r[i].Time
	}
	return total
}

// Cause returns the first error that is not merely the echo of another, or nil.
func (r Results) Cause() error {
	for _, result := range r {
		if result.Err != nil && result.Err != fault.ErrNotExecuted && result.Err != fault.ErrCancelled {
			return result.Err
		}
	}
	return nil
}

// Request runs programs one after another for one caller. What one sets with
// LET, USE and OPTION holds for the next.
type Request struct{ t *Tx }

// NewRequest starts a request, which must be closed.
func (e *Engine) NewRequest(ctx context.Context, s Session, vars value.Fields) Request {
	t := e.newTx(ctx, s)
	t.request = vars
	return Request{t}
}

// Session returns the session as the request's USE statements have left it.
func (r Request) Session() *Session { return &r.t.session }

// DiscardImportedRows spares writes under OPTION IMPORT from returning their rows.
func (r Request) DiscardImportedRows() { r.t.quiet = true }

// Close ends the request.
func (r Request) Close() { r.t.release() }

// Run runs a program with the literals that were lifted out of its text.
func (r Request) Run(p *Program, args []value.Value) Results {
	t, rest := r.t, p.statements
	t.args = args
	results := make(Results, 0, len(rest))
	for len(rest) > 0 {
		if rest[0].role != beginStatement {
			results, rest = append(results, t.runAlone(&rest[0])), rest[1:]
			continue
		}
		end := slices.IndexFunc(rest, func(s statement) bool { return s.role == commitStatement || s.role == cancelStatement })
		if end < 0 {
			return t.handOver(t.runBlock(results, rest[1:], errMissingCommit))
		}
		var verdict error
		if rest[end].role == cancelStatement {
			verdict = fault.ErrCancelled
		}
		results, rest = t.runBlock(results, rest[1:end], verdict), rest[end+1:]
	}
	return t.handOver(results)
}

// run evaluates a top-level statement, and reports whether it met RETURN.
func (t *Tx) run(s *statement, result *Result) (returned bool) {
	lives, vars, start := len(t.lives), len(t.vars), t.work.Checkpoint()
	result.Rows, result.claim = nil, nil
	limit, err := t.queryTimeout()
	switch {
	case err != nil:
		*result = Result{Err: err}
		return false
	case limit > 0:
		result.Value, result.Err = t.withinTime(limit, s.eval)
	default:
		result.Value, result.Err = s.eval(t)
	}
	if returned = result.Err == errReturn; returned {
		result.Value, result.Err = t.returned, nil
	}
	t.holdResult(result, start, len(t.vars) > vars)
	result.Type, result.lives = s.outcome, slices.Clone(t.lives[lives:])
	return returned
}

func (t *Tx) queryTimeout() (time.Duration, error) {
	if err := t.interrupted(); err != nil {
		return 0, err
	}
	root, err := t.catalog.Root()
	if err != nil || root.QueryTimeout == 0 {
		return t.engine.options.QueryTimeout, err
	}
	return root.QueryTimeout, nil
}

// runAlone runs a statement in a transaction of its own.
func (t *Tx) runAlone(s *statement) (result Result) {
	began := time.Now()
	t.alone = s.role == indexStatement
	err := t.transact(s.writes, func(t *Tx) error {
		t.run(s, &result)
		return result.Err
	})
	if err != nil {
		result = Result{Err: err, Type: s.outcome}
	}
	t.alone, t.lives, result.Time = false, nil, time.Since(began)
	return result
}

// runBlock runs the body of a BEGIN block, and appends the block's results. A
// verdict is why it must not commit.
func (t *Tx) runBlock(results Results, body []statement, verdict error) Results {
	if limit := t.engine.options.TransactionTimeout; limit > 0 {
		outer := t.ctx
		ctx, cancel := context.WithTimeoutCause(outer, limit, fault.TimedOut(limit))
		defer func() { t.ctx = outer; cancel() }()
		t.ctx = ctx
	}
	var ran Results
	failed, opened := false, time.Now()
	err := t.transact(slices.ContainsFunc(body, func(s statement) bool { return s.writes }), func(t *Tx) error {
		ran, failed = ran[:0], false
		for i := range body {
			var result Result
			began := time.Now()
			returned := t.run(&body[i], &result)
			result.Time = time.Since(began)
			if ran, failed = append(ran, result), result.Err != nil; failed {
				return result.Err
			}
			if returned {
				break
			}
		}
		return verdict
	})
	// One result takes the time that no other has, such as that of retries and the commit.
	took := time.Since(opened)
	t.lives, results = nil, append(results, Result{})
	if err == nil {
		return append(append(results, ran...), Result{Time: took - ran.Elapsed()})
	}
	if failed {
		results = appendFailed(results, len(ran)-1, fault.ErrNotExecuted)
		return appendFailed(append(results, Result{Err: err, Time: took}), len(body)-len(ran), fault.ErrCancelled)
	}
	results[len(results)-1].Time = took
	switch err {
	case fault.ErrCancelled:
		return append(appendFailed(results, len(ran), err), Result{})
	case errMissingCommit:
		return appendFailed(results, max(len(ran), 1), err)
	}
	return appendFailed(results, len(body)+1, err)
}

func appendFailed(results Results, count int, err error) Results {
	return append(results, slices.Repeat(Results{{Err: err}}, count)...)
}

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
