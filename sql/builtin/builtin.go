// Package builtin holds SurrealQL's built-in functions, methods and constants.
//
// Each function is declared once, with its signature, a line of documentation,
// an example and its body. Argument checks and docs/functions.md derive from
// that declaration. A body never changes the values it is given.
package builtin

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/bucket"
	"github.com/varodb/varo/sql/value"
)

// Env is what a function may ask of the statement that calls it.
type Env interface {
	Context() context.Context
	Capabilities() *auth.Capabilities
	Txn() kv.Txn

	// Invoke calls a closure, which ignores arguments beyond its parameters.
	// It must not keep args.
	Invoke(closure value.Value, args ...value.Value) (value.Value, error)
	// InvokeWithin is Invoke with a time limit, past which it fails as a
	// statement's TIMEOUT does.
	InvokeWithin(limit time.Duration, closure value.Value, args ...value.Value) (value.Value, error)

	// Session is $session: ac, db, exp, id, ip, ns, or, rd and tk.
	Session() value.Value
	// Field evaluates a path on the current row.
	Field(path string) (value.Value, error)
	// Fetch returns a record as the caller may see it, or NONE.
	Fetch(id value.Value) (value.Value, error)
	IsEdge(id value.Value) (bool, error)
	TableExists(name string) (bool, error)
	NextInSequence(name string) (int64, error)

	Analyze(analyzer, text string) ([]string, error)
	SearchScore(ref int) (value.Value, error)
	SearchHighlight(prefix, suffix string, ref int, partial bool) (value.Value, error)
	SearchOffsets(ref int, partial bool) (value.Value, error)
	NearestDistance() (value.Value, error)

	Bucket(name string) (*bucket.Bucket, error)
	// InvokeAPI runs a DEFINE API endpoint. The request is an object or NONE.
	InvokeAPI(path string, request value.Value) (value.Value, error)
}

// Func is a built-in function.
type Func struct {
	Name    string
	Params  []Param
	Result  string
	Doc     string
	Example Example

	// Volatile says that the result can differ for equal arguments: it depends
	// on the clock, chance, the session, the row or the database. What a
	// closure argument does is not counted here or in Writes.
	Volatile bool
	// Writes says that a call changes the store or the outside world.
	Writes bool
	// MethodOnly says that Lookup does not know the name.
	MethodOnly bool

	defaultsToNow    bool
	minArgs, maxArgs int
	body             body
}

// Example is SurrealQL whose last statement gives Answer, a literal.
type Example struct {
	Query, Answer string
}

// A body gets arguments that fit its signature. Optional ones that the caller
// left out are missing from the slice.
type body func(env Env, a []value.Value) (value.Value, error)

var (
	functions = make(map[string]*Func, 512)
	constants = map[string]NamedConstant{}
)

// Lookup returns the function with a full name such as "array::len", or nil.
func Lookup(name string) *Func {
	f := functions[name]
	if f == nil {
		f = functions[strings.ToLower(name)]
	}
	if f == nil || f.MethodOnly {
		return nil
	}
	return f
}

// All returns every function, in order of name.
func All() []*Func {
	return slices.SortedFunc(maps.Values(functions), func(a, b *Func) int { return strings.Compare(a.Name, b.Name) })
}

// VolatileWith is Volatile for a call with so many arguments: time::year(x)
// is not volatile, but time::year() reads the clock.
func (f *Func) VolatileWith(args int) bool { return f.Volatile || f.defaultsToNow && args == 0 }

// Call checks and coerces args, then runs the function. It may overwrite the
// elements of args and never keeps the slice. A method's receiver is args[0].
func (f *Func) Call(env Env, args []value.Value) (value.Value, error) {
	if err := f.check(args); err != nil {
		return value.None, err
	}
	result, err := f.body(env, args)
	if err != nil {
		if reason, ok := errors.AsType[badArguments](err); ok {
			err = f.reject("%s", reason)
		}
		return value.None, err
	}
	return result, nil
}

// badArguments is a body's complaint, to which Call adds the function's name.
type badArguments string

func (b badArguments) Error() string { return string(b) }

func invalid(format string, args ...any) error { return badArguments(fmt.Sprintf(format, args...)) }

func (f *Func) reject(format string, args ...any) error {
	return fmt.Errorf("%s(): %s", f.Name, fmt.Sprintf(format, args...))
}

// declare registers a function. The example reads "query => answer"; a query
// that opens with a parenthesis continues the function's name.
func declare(signature, doc, example string, run body) *Func {
	f := parseSignature(signature)
	query, answer, _ := strings.Cut(example, " => ")
	if strings.HasPrefix(query, "(") {
		query = f.Name + query
	}
	f.Doc, f.Example, f.body = doc, Example{query, answer}, run
	functions[f.Name] = f
	return f
}

// alias registers another name for f.
func (f *Func) alias(name string) *Func {
	other := *f
	other.Name, other.Doc = name, "Same as `"+f.Name+"`."
	other.Example.Query = strings.ReplaceAll(f.Example.Query, f.Name+"(", name+"(")
	functions[name] = &other
	return f
}

func (f *Func) volatile() *Func {
	f.Volatile = true
	return f
}

func (f *Func) writes() *Func {
	f.Volatile, f.Writes = true, true
	return f
}

func (f *Func) methodOnly() *Func {
	f.MethodOnly = true
	return f
}

// Native is a closure written in Go, such as the $next of API middleware.
type Native func(args []value.Value) (value.Value, error)

// Source stands in for the SurrealQL that a native closure does not have.
func (Native) Source() string { return "|| { /* built in */ }" }

// CallNative calls a closure value that holds a Native.
func CallNative(closure value.Value, args []value.Value) (value.Value, error) {
	native, ok := closure.Closure().(Native)
	if !ok {
		return value.None, errors.New("the closure cannot be called here")
	}
	return native(args)
}

// NamedConstant is a built-in constant.
type NamedConstant struct {
	Name, Doc string
	Value     value.Value
}

// Constant returns the constant with a full name such as "math::PI", in any case.
func Constant(name string) (value.Value, bool) {
	c, ok := constants[strings.ToLower(name)]
	return c.Value, ok
}

// Constants returns every constant, in order of name.
func Constants() []NamedConstant {
	return slices.SortedFunc(maps.Values(constants), func(a, b NamedConstant) int { return strings.Compare(a.Name, b.Name) })
}

func declareConstant(name, doc string, v value.Value) {
	constants[strings.ToLower(name)] = NamedConstant{name, doc, v}
}
