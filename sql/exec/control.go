package exec

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// RETURN, BREAK and CONTINUE unwind as these errors, which are never wrapped.
var (
	errReturn   = errors.New("RETURN cannot stand here")
	errBreak    = errors.New("BREAK stands outside a loop")
	errContinue = errors.New("CONTINUE stands outside a loop")
)

func (c *compiler) block(e *syntax.Block) evalFunc {
	body := c.exprs(e.Body)
	return func(t *Tx) (v value.Value, err error) {
		outer := len(t.vars)
		for _, statement := range body {
			if v, err = statement(t); err != nil {
				break
			}
		}
		t.unbind(outer)
		return v, err
	}
}

func (c *compiler) let(e *syntax.Let) evalFunc {
	eval := c.expr(e.Value)
	if err := CheckVariableName(e.Name); err != nil {
		return failing(err)
	}
	return func(t *Tx) (value.Value, error) {
		mark := t.work.Mark()
		v, err := eval(t)
		if err != nil {
			return value.None, err
		}
		if v, err = coerce(v, e.Type); err != nil {
			return value.None, fmt.Errorf("cannot set $%s: %w", e.Name, err)
		}
		t.bind(e.Name, v)
		return value.None, t.keepOnly(mark, v)
	}
}

// coerce is value.Coerce for a type that may have been left out.
func coerce(v value.Value, to *value.Type) (value.Value, error) {
	if to == nil {
		return v, nil
	}
	return value.Coerce(v, to)
}

func (c *compiler) returning(e *syntax.Return) evalFunc {
	eval, fetch := constant(value.None), c.placeList(e.Fetch, "FETCH")
	if e.Value != nil {
		eval = c.expr(e.Value)
	}
	return func(t *Tx) (value.Value, error) {
		v, err := eval(t)
		if err != nil {
			return value.None, err
		}
		places, err := fetch.resolve(t)
		if err != nil {
			return value.None, err
		}
		if t.returned, err = t.fetch(v, places); err != nil {
			return value.None, err
		}
		return value.None, errReturn
	}
}

func (c *compiler) conditional(e *syntax.If) evalFunc {
	eval := constant(value.None)
	if e.Else != nil {
		eval = c.expr(e.Else)
	}
	for _, branch := range slices.Backward(e.Branches) {
		cond, taken, otherwise := c.expr(branch.Cond), c.expr(branch.Then), eval
		eval = func(t *Tx) (value.Value, error) {
			switch ok, err := t.holds(cond); {
			case err != nil:
				return value.None, err
			case ok:
				return taken(t)
			}
			return otherwise(t)
		}
	}
	return eval
}

func (c *compiler) loop(e *syntax.For) evalFunc {
	over, body := c.expr(e.Over), c.block(e.Body)
	if err := CheckVariableName(e.Name); err != nil {
		return failing(err)
	}
	return func(t *Tx) (value.Value, error) {
		v, err := over(t)
		if err != nil {
			return value.None, err
		}
		slot, mark := len(t.vars), t.work.Mark()
		t.bind(e.Name, value.None)
		defer t.unbind(slot)
		err = forEach(v, func(item value.Value) error {
			t.vars[slot].value = item
			if _, err := body(t); err != nil && err != errContinue {
				return err
			}
			t.work.Rewind(mark)
			return t.tick()
		})
		if err == errBreak {
			err = nil
		}
		return value.None, err
	}
}

func forEach(v value.Value, visit func(value.Value) error) error {
	switch {
	case v.IsList():
		for _, item := range v.Items() {
			if err := visit(item); err != nil {
				return err
			}
		}
		return nil
	case v.Kind() == value.KindRange:
		first, last, err := v.Range().Ints()
		for n := first; err == nil && n <= last; n++ {
			if err = visit(value.Int(n)); n == last {
				break
			}
		}
		return err
	}
	return fmt.Errorf("FOR needs an array, a set or a range, but found %s", v)
}

// bounded gives a statement its TIMEOUT, and refuses VERSION.
func (c *compiler) bounded(timeout, version syntax.Expr, statement evalFunc) evalFunc {
	if version != nil {
		return failing(fault.Unsupported("The VERSION clause"))
	}
	if timeout == nil {
		return statement
	}
	limit := c.expr(timeout)
	return func(t *Tx) (value.Value, error) {
		v, err := limit(t)
		switch {
		case err != nil:
			return value.None, err
		case v.IsNone():
			return statement(t)
		case v.Kind() != value.KindDuration:
			return value.None, fmt.Errorf("TIMEOUT needs a duration, but found %s", v)
		}
		return t.withinTime(v.Dur().Std(), statement)
	}
}

// withinTime runs code that fails once it has taken longer than limit.
func (t *Tx) withinTime(limit time.Duration, eval evalFunc) (value.Value, error) {
	outer := t.ctx
	ctx, cancel := context.WithTimeoutCause(outer, limit, fault.TimedOut(limit))
	defer func() { t.ctx = outer; cancel() }()
	t.ctx = ctx
	v, err := eval(t)
	if late := t.interrupted(); late != nil {
		return value.None, late
	}
	return v, err
}
