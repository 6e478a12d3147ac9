package exec

import (
	"context"
	"slices"
	"time"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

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
