package exec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// withArgs compiles a call whose arguments live on the stack.
func withArgs(args []evalFunc, call func(t *Tx, args []value.Value) (value.Value, error)) evalFunc {
	return func(t *Tx) (v value.Value, err error) {
		height := len(t.stack)
		values, err := t.push(args)
		if err == nil {
			v, err = call(t, values)
		}
		t.pop(height)
		return v, err
	}
}

func (c *compiler) call(e *syntax.Call) evalFunc { return c.callWith(e.Name, c.exprs(e.Args)) }

func (c *compiler) callWith(name string, args []evalFunc) evalFunc {
	switch family, _, _ := strings.Cut(name, "::"); family {
	case "fn":
		return withArgs(args, func(t *Tx, args []value.Value) (value.Value, error) { return t.callDefined(name, args) })
	case "ml", "mod":
		return failing(fault.Unsupported("Calling " + family + ":: functions"))
	}
	f := builtin.Lookup(name)
	if f == nil {
		return c.refuse(fault.Invalid("Parse error: there is no function %s()", name))
	}
	return withArgs(args, func(t *Tx, args []value.Value) (value.Value, error) { return t.callBuiltin(f, args) })
}

// Call calls a built-in or a defined function by its full name.
func (t *Tx) Call(name string, args []value.Value) (value.Value, error) {
	evals := make([]evalFunc, len(args))
	for i, arg := range args {
		evals[i] = constant(arg)
	}
	return new(compiler).callWith(name, evals)(t)
}

func (t *Tx) callBuiltin(f *builtin.Func, args []value.Value) (value.Value, error) {
	if err := t.engine.options.Capabilities.Function(f.Name); err != nil {
		return value.None, err
	}
	mark := t.work.Mark()
	v, err := f.Call((*builtinEnv)(t), args)
	t.work.Rewind(mark)
	return t.made(v, err)
}

func (t *Tx) callDefined(name string, args []value.Value) (value.Value, error) {
	if err := t.engine.options.Capabilities.Function(name); err != nil {
		return value.None, err
	}
	db, err := t.database()
	if err != nil {
		return value.None, err
	}
	defined := db.Functions[strings.TrimPrefix(name, "fn::")]
	if defined == nil {
		return value.None, fault.NotFound("function", name)
	}
	def := defined.Def
	if err := t.require(&def.Permission, "function ", name); err != nil {
		return value.None, err
	}
	if len(args) > len(def.Params) {
		return value.None, fault.Invalid("%s() takes at most %d arguments, but got %d", name, len(def.Params), len(args))
	}
	f := function{name, def.Params, def.Returns, db.compiled(def.Body)}
	return f.call(t, args)
}

// function is the code of a defined function or of a closure.
type function struct {
	name    string
	params  []syntax.TypedParam
	returns *value.Type
	body    evalFunc
}

func (f *function) call(t *Tx, args []value.Value) (value.Value, error) {
	defer t.unbind(len(t.vars))
	for i, param := range f.params {
		var given value.Value
		if i < len(args) {
			given = args[i]
		}
		arg, err := coerce(given, param.Type)
		if err != nil {
			return value.None, fault.Invalid("Incorrect argument $%s for %s(): %v", param.Name, f.name, err)
		}
		t.bind(param.Name, arg)
	}
	mark := t.work.Mark()
	v, err := t.nested(f.body)
	if err != nil {
		return value.None, err
	}
	if v, err = coerce(v, f.returns); err != nil {
		return value.None, fmt.Errorf("%s() returned the wrong type: %w", f.name, err)
	}
	return v, t.keepOnly(mark, v, args...)
}

// closure is a closure value: its code, and the variables it mentions as they
// were when it was made.
type closure struct {
	*function
	tree     *syntax.Closure
	captured []binding
	// A closure has the rights of the code that made it, so one that a caller
	// slips into an event or an API handler gains nothing.
	maker   *auth.Identity
	trusted bool
}

func (c *closure) Source() string { return syntax.Print(c.tree) }

func (c *compiler) closure(e *syntax.Closure) evalFunc {
	f := &function{"closure", e.Params, e.Returns, c.ungrouped(e.Body)}
	var names []string
	syntax.Walk(e.Body, func(node syntax.Expr) bool {
		if param, ok := node.(*syntax.Param); ok && !slices.Contains(names, param.Name) {
			names = append(names, param.Name)
		}
		return true
	})
	return func(t *Tx) (value.Value, error) {
		made := &closure{function: f, tree: e, maker: t.session.Identity, trusted: t.trusted}
		// What a permission clause's caller bound stays below the defined parameters.
		visible := t.vars[max(t.guardedAt-1, 0):]
		for _, name := range names {
			if v, ok := findBinding(visible, name); ok {
				made.captured = append(made.captured, binding{name, v})
			}
		}
		return value.Closure(made), nil
	}
}

// Invoke calls a closure value.
func (t *Tx) Invoke(callee value.Value, args ...value.Value) (value.Value, error) {
	if callee.Kind() != value.KindClosure {
		return value.None, fmt.Errorf("a value of type %s cannot be called", callee.Kind())
	}
	c, ok := callee.Closure().(*closure)
	if !ok {
		return builtin.CallNative(callee, args)
	}
	outer, identity, trusted := len(t.vars), t.session.Identity, t.trusted
	t.vars, t.session.Identity, t.trusted = append(t.vars, c.captured...), c.maker, c.trusted
	v, err := c.call(t, args)
	t.unbind(outer)
	t.session.Identity, t.trusted = identity, trusted
	return v, err
}

// method compiles .name(args): a built-in of the receiver's type, or else a
// closure in the receiver's field of that name.
func (c *compiler) method(e *syntax.MethodPart) stepFunc {
	args := c.exprs(e.Args)
	return func(t *Tx, receiver value.Value) (value.Value, error) {
		height := len(t.stack)
		defer t.pop(height)
		t.stack = append(t.stack, receiver)
		values, err := t.push(args)
		if err != nil {
			return value.None, err
		}
		if f := builtin.Method(receiver, e.Name); f != nil {
			return t.callBuiltin(f, slices.Clip(t.stack[height:]))
		}
		if field := receiver.Get(e.Name); field.Kind() == value.KindClosure {
			return t.Invoke(field, values...)
		}
		return value.None, fmt.Errorf("a value of type %s has no method %s()", receiver.Kind(), e.Name)
	}
}

func (c *compiler) invocation(e *syntax.InvokePart) stepFunc {
	args := c.exprs(e.Args)
	return func(t *Tx, callee value.Value) (value.Value, error) {
		defer t.pop(len(t.stack))
		values, err := t.push(args)
		if err != nil {
			return value.None, err
		}
		return t.Invoke(callee, values...)
	}
}
