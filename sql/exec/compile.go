package exec

import (
	"fmt"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// evalFunc is a compiled expression.
type evalFunc func(*Tx) (value.Value, error)

// compiler turns trees into closures. What it makes depends on no catalog,
// identity or lifted literal, so any request may run it.
type compiler struct {
	err      error               // The first reason to refuse the whole text.
	group    *grouping           // Set inside the columns of a grouped SELECT.
	hoisted  map[syntax.Expr]int // Subqueries of the WHERE clause in hand that run once.
	retested string              // A field that the WHERE clause in hand reads more than once.
	listed   syntax.Expr         // The statement whose caller takes its rows from Tx.listed.
}

// compileValue compiles an expression that stands alone.
func compileValue(e syntax.Expr) (evalFunc, error) {
	var c compiler
	eval := c.value(e)
	return eval, c.err
}

// refuse notes an error that stops the whole text from running.
func (c *compiler) refuse(err error) evalFunc {
	if c.err == nil {
		c.err = err
	}
	return failing(err)
}

// failing is code that fails if it is reached.
func failing(err error) evalFunc {
	return func(*Tx) (value.Value, error) { return value.None, err }
}

func constant(v value.Value) evalFunc {
	return func(*Tx) (value.Value, error) { return v, nil }
}

// value compiles an expression whose RETURN gives the expression's value
// rather than leaving the block around it. It compiles nil to nil.
func (c *compiler) value(e syntax.Expr) evalFunc {
	if e == nil {
		return nil
	}
	eval := c.expr(e)
	if !analyze.Contains[*syntax.Return](e) {
		return eval
	}
	return func(t *Tx) (value.Value, error) {
		v, err := eval(t)
		if err == errReturn {
			return t.returned, nil
		}
		return v, err
	}
}

func (c *compiler) exprs(list []syntax.Expr) []evalFunc {
	evals := make([]evalFunc, len(list))
	for i, e := range list {
		evals[i] = c.expr(e)
	}
	return evals
}

func (c *compiler) expr(e syntax.Expr) evalFunc {
	if c.group != nil {
		if eval := c.groupedExpr(e); eval != nil {
			return eval
		}
	}
	if slot, ok := c.hoisted[e]; ok {
		return c.hoist(e, slot)
	}
	switch e := e.(type) {
	case *syntax.Literal:
		if slot := e.Slot - 1; slot >= 0 {
			return func(t *Tx) (value.Value, error) { return t.args[slot], nil }
		}
		return constant(e.Value)
	case *syntax.Param:
		return c.param(e)
	case *syntax.TableName:
		return constant(value.Table(e.Name))
	case *syntax.Constant:
		if v, ok := builtin.Constant(e.Name); ok {
			return constant(v)
		}
		return c.refuse(fault.Invalid("Parse error: there is no constant %s", e.Name))
	case *syntax.Array:
		return c.list(e, e.Items, value.Array)
	case *syntax.Set:
		return c.list(e, e.Items, value.Set)
	case *syntax.Object:
		return c.object(e)
	case *syntax.RecordID:
		return c.recordID(e)
	case *syntax.KeyGenerator:
		return c.keyGenerator(e)
	case *syntax.Range:
		return c.span(e)
	case *syntax.Mock:
		return c.mock(e)
	case *syntax.Unary:
		return c.unary(e)
	case *syntax.Cast:
		return counted(then(c.expr(e.Operand), func(v value.Value) (value.Value, error) { return value.Cast(v, e.Type) }))
	case *syntax.Binary:
		return c.binary(e)
	case *syntax.Match:
		return c.match(e)
	case *syntax.Nearest:
		return c.nearest(e)
	case *syntax.Call:
		return c.call(e)
	case *syntax.Script:
		return counted(c.script(e))
	case *syntax.Closure:
		return c.closure(e)
	case *syntax.Path:
		return c.path(e)
	}
	return c.statement(e)
}

func (c *compiler) statement(e syntax.Expr) evalFunc {
	switch e := e.(type) {
	case *syntax.Block:
		return c.block(e)
	case *syntax.Let:
		return c.let(e)
	case *syntax.Return:
		return c.returning(e)
	case *syntax.If:
		return c.conditional(e)
	case *syntax.For:
		return c.loop(e)
	case *syntax.Break:
		return failing(errBreak)
	case *syntax.Continue:
		return failing(errContinue)
	case *syntax.Throw:
		return then(c.expr(e.Value), func(v value.Value) (value.Value, error) { return value.None, fault.Thrown(v.RawString()) })
	case *syntax.Sleep:
		return c.call(&syntax.Call{Name: "sleep", Args: []syntax.Expr{e.Duration}})
	case *syntax.Select:
		return c.selectStatement(e)
	case *syntax.Mutation:
		return c.mutationStatement(e)
	case *syntax.Insert:
		return c.insert(e)
	case *syntax.Relate:
		return c.relate(e)
	case *syntax.Explain:
		return c.explain(e)
	case *syntax.Use:
		return c.use(e)
	case *syntax.Option:
		return c.option(e)
	case *syntax.Live:
		return c.live(e)
	case *syntax.Kill:
		return c.kill(e)
	case *syntax.ShowChanges:
		return counted(c.showChanges(e))
	case *syntax.AccessStatement:
		return func(t *Tx) (value.Value, error) { return t.engine.options.RunAccess(t, e) }
	case syntax.SchemaStatement:
		return c.schemaStatement(e)
	}
	return c.refuse(fmt.Errorf("%s cannot stand here", syntax.Print(e)))
}

// then applies a function to what operand yields.
func then(operand evalFunc, apply func(value.Value) (value.Value, error)) evalFunc {
	return func(t *Tx) (value.Value, error) {
		v, err := operand(t)
		if err != nil {
			return value.None, err
		}
		return apply(v)
	}
}

// appendEach appends the value of each expression.
func (t *Tx) appendEach(dst []value.Value, evals []evalFunc) ([]value.Value, error) {
	for _, eval := range evals {
		v, err := eval(t)
		if err != nil {
			return dst, err
		}
		dst = append(dst, v)
	}
	return dst, nil
}

// push evaluates expressions onto the stack and returns them. The caller ends
// with pop, given the stack's height before, whether or not push failed.
func (t *Tx) push(evals []evalFunc) ([]value.Value, error) {
	base := len(t.stack)
	for _, eval := range evals {
		v, err := eval(t)
		if err != nil {
			return nil, err
		}
		t.stack = append(t.stack, v)
	}
	return t.stack[base:len(t.stack):len(t.stack)], nil
}

func (t *Tx) pop(height int) {
	clear(t.stack[height:])
	t.stack = t.stack[:height]
}

// holds evaluates a condition; a nil one holds.
func (t *Tx) holds(cond evalFunc) (bool, error) {
	if cond == nil {
		return true, nil
	}
	v, err := cond(t)
	return err == nil && v.Truthy(), err
}
