package exec

import (
	"slices"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

type binding struct {
	name  string
	value value.Value
}

// CheckVariableName refuses the names that only the server may set.
func CheckVariableName(name string) error {
	if slices.Contains([]string{"access", "auth", "token", "session"}, name) {
		return fault.InvalidParameter(name)
	}
	return nil
}

func (t *Tx) bind(name string, v value.Value) { t.vars = append(t.vars, binding{name, v}) }

// unbind drops the bindings made since there were count of them.
func (t *Tx) unbind(count int) {
	clear(t.vars[count:])
	t.vars = t.vars[:count]
}

func findBinding(vars []binding, name string) (value.Value, bool) {
	for _, bound := range slices.Backward(vars) {
		if bound.name == name {
			return bound.value, true
		}
	}
	return value.None, false
}

// ownSession is how an expression reads the session. Subscribers share the result
// of a live query that does not call it.
func (t *Tx) ownSession() *Session {
	t.askedWho = true
	return &t.session
}

// callerVariable looks for a name among all that the request and session set.
func (t *Tx) callerVariable(name string) (value.Value, bool) {
	if v, ok := findBinding(t.vars, name); ok {
		return v, true
	}
	if v, ok := t.request.Lookup(name); ok {
		return v, true
	}
	v, ok := t.ownSession().Vars[name]
	return v, ok
}

func (t *Tx) variable(name string) (value.Value, error) {
	if t.guardedAt > 0 {
		// A caller must not get past a permission by shadowing a defined parameter.
		if v, ok := findBinding(t.vars[t.guardedAt-1:], name); ok {
			return v, nil
		}
		if v, ok, err := t.definedParam(name); ok || err != nil {
			return v, err
		}
	}
	if v, ok := t.callerVariable(name); ok {
		return v, nil
	}
	v, _, err := t.definedParam(name)
	return v, err
}

func (t *Tx) definedParam(name string) (v value.Value, ok bool, err error) {
	db, err := t.existingDatabase()
	if db == nil {
		return value.None, false, err
	}
	param := db.Params[name]
	if param == nil {
		return value.None, false, nil
	}
	if err := t.require(&param.Def.Permission, "parameter $", name); err != nil {
		return value.None, true, err
	}
	return param.Value, true, nil
}

func (c *compiler) param(e *syntax.Param) evalFunc {
	name := e.Name
	switch name {
	case "this", "self":
		return func(t *Tx) (value.Value, error) {
			if t.row.inRow {
				return t.row.this, nil
			}
			v, _ := t.callerVariable(name)
			return v, nil
		}
	case "parent":
		return func(t *Tx) (value.Value, error) {
			if !t.row.parent.IsNone() || t.guardedAt > 0 {
				return t.row.parent, nil
			}
			v, _ := t.callerVariable(name)
			return v, nil
		}
	case "auth":
		return func(t *Tx) (value.Value, error) { return t.ownSession().Identity.Record, nil }
	case "token":
		return func(t *Tx) (value.Value, error) { return t.ownSession().Identity.Token, nil }
	case "access":
		return func(t *Tx) (value.Value, error) { return optionalText(t.ownSession().Identity.Access), nil }
	case "session":
		return func(t *Tx) (value.Value, error) { return t.ownSession().value(), nil }
	}
	return func(t *Tx) (value.Value, error) { return t.variable(name) }
}

func optionalText(s string) value.Value {
	if s == "" {
		return value.None
	}
	return value.String(s)
}
