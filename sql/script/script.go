// Package script runs the JavaScript of `function() { … }` expressions.
//
// Each call gets a new interpreter, so nothing passes from one to the next. A
// script reaches the database and the network only through its Host, and is
// stopped when it passes MaxTime or MaxCallDepth.
package script

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/value"
)

// The limits on one script.
const (
	MaxTime      = 5 * time.Second
	MaxCallDepth = 1024
	// MaxValues is how many values a result, or the arguments of one call to the
	// database, may hold in all.
	MaxValues = 4 << 20
)

// Host is the statement in which a script runs. It is called only on the
// goroutine of Run.
type Host interface {
	// Query evaluates SurrealQL in the statement's scope, with more variables.
	Query(text string, vars value.Fields) (value.Value, error)
	// Call calls a built-in function.
	Call(name string, args []value.Value) (value.Value, error)
	Capabilities() *auth.Capabilities
	Txn() kv.Txn
}

var (
	errTooSlow = fmt.Errorf("the script ran for longer than %s", MaxTime)
	errTooDeep = fmt.Errorf("the script's calls nest more than %d deep", MaxCallDepth)
	errStuck   = errors.New("the script awaits a promise that nothing will settle")
)

// The interpreter cannot interrupt a regular expression that backtracks, so the
// library behind those gives up by itself. By then the script is out of time.
func init() { regexp2.DefaultMatchTimeout = MaxTime }

//go:embed prelude.js
var preludeSource string

var prelude = sync.OnceValues(func() (*goja.Program, error) { return compile("prelude", preludeSource) })

// compile turns source maps off, since a comment could name any file as one.
func compile(name, source string) (*goja.Program, error) {
	tree, err := goja.Parse(name, source, parser.WithDisableSourceMaps)
	if err != nil {
		return nil, err
	}
	return goja.CompileAST(tree, true)
}

// Run evaluates source as the body of an async function, and waits for its
// result. It fails unless the capabilities allow scripting.
func Run(ctx context.Context, host Host, source string, this value.Value, args []value.Value) (value.Value, error) {
	if err := host.Capabilities().Scripting(); err != nil {
		return value.None, err
	}
	program, err := compile("script", "(async function() {"+source+"\n})")
	if err != nil {
		return value.None, fmt.Errorf("the script is not valid: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, MaxTime, errTooSlow)
	defer cancel()

	r := &run{ctx: ctx, host: host, vm: goja.New(), wrapped: map[*goja.Object]value.Value{}}
	r.vm.SetParserOptions(parser.WithDisableSourceMaps)
	r.vm.SetMaxCallStackSize(MaxCallDepth)
	defer context.AfterFunc(ctx, func() { r.vm.Interrupt(nil) })()

	result, err := r.evaluate(program, this, args)
	var overflow *goja.StackOverflowError
	switch {
	case err != nil && ctx.Err() != nil:
		return value.None, context.Cause(ctx)
	case errors.As(err, &overflow):
		return value.None, errTooDeep
	}
	return result, err
}

// A run is one call of a script.
type run struct {
	ctx  context.Context
	host Host
	vm   *goja.Runtime

	classes *goja.Object                 // From the prelude.
	wrapped map[*goja.Object]value.Value // What each Record, Duration and the like stands for.
	waiting []func()                     // Queries and requests, in the order they were made.
}

// evaluate runs the function and then, one at a time, what it waits for. It
// stops at once when the function fails, so a recursive script that fans out
// does not go on to explore every branch.
func (r *run) evaluate(program *goja.Program, this value.Value, args []value.Value) (result value.Value, err error) {
	var outcome *goja.Promise
	err = r.enter(func() {
		r.install()
		function := r.function(r.must(r.vm.RunProgram(program)))
		promise, ok := r.must(function(r.toJS(this), r.allToJS(args)...)).Export().(*goja.Promise)
		if !ok {
			r.check(errors.New("the script is not the body of one function"))
		}
		outcome = promise
	})
	for err == nil && len(r.waiting) > 0 && outcome.State() != goja.PromiseStateRejected {
		next := r.waiting[0]
		r.waiting = r.waiting[1:]
		err = r.enter(next)
	}
	if err != nil {
		return value.None, err
	}
	if outcome.State() == goja.PromiseStatePending {
		return value.None, errStuck
	}
	err = r.enter(func() {
		if outcome.State() == goja.PromiseStateRejected {
			panic(outcome.Result())
		}
		result = r.fromJS(outcome.Result())
	})
	return result, err
}

// enter calls work as JavaScript would, so that work may throw by panicking,
// and then runs the promise jobs that are due.
func (r *run) enter(work func()) error {
	if err := context.Cause(r.ctx); err != nil {
		return err
	}
	var failure error
	call, _ := goja.AssertFunction(r.vm.ToValue(func(goja.FunctionCall) goja.Value {
		if thrown := r.vm.Try(work); thrown != nil {
			// Describing it can run the script's own code, so that happens in here.
			if failure = thrown.Unwrap(); failure == nil {
				failure = fmt.Errorf("the script threw %s", thrown.Value().String())
			}
		}
		return goja.Undefined()
	}))
	if _, err := call(goja.Undefined()); err != nil {
		if _, thrown := err.(*goja.Exception); thrown {
			return errors.New("the script threw a value that has no text")
		}
		return err
	}
	return failure
}

// check throws an error into the script.
func (r *run) check(err error) {
	switch err.(type) {
	case nil:
	case *goja.Exception, *goja.InterruptedError, *goja.StackOverflowError:
		panic(err)
	default:
		panic(r.vm.NewGoError(err))
	}
}

func (r *run) must(v goja.Value, err error) goja.Value {
	r.check(err)
	return v
}

func (r *run) function(v goja.Value) goja.Callable {
	function, ok := goja.AssertFunction(v)
	if !ok {
		r.check(errors.New("the script is not the body of one function"))
	}
	return function
}

// later returns a promise of work's result.
func (r *run) later(work func() goja.Value) *goja.Promise {
	promise, resolve, reject := r.vm.NewPromise()
	r.waiting = append(r.waiting, func() {
		var result goja.Value
		if thrown := r.vm.Try(func() { result = work() }); thrown != nil {
			r.check(reject(thrown.Value()))
		} else {
			r.check(resolve(result))
		}
	})
	return promise
}
