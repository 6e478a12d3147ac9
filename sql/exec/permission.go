package exec

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var errForbidden = fault.Auth("InvalidAuth", "not enough permissions")

// permission is a compiled NONE, FULL or WHERE.
type permission struct {
	full  bool
	where evalFunc
}

func (p *permission) none() bool { return !p.full && p.where == nil }

type permissions struct{ selecting, creating, updating, deleting permission }

func (c *compiler) permissions(def *syntax.Permissions) permissions {
	one := func(p syntax.Permission) permission { return permission{p.Full, c.value(p.Where)} }
	return permissions{one(def.Select), one(def.Create), one(def.Update), one(def.Delete)}
}

// restricted reports whether PERMISSIONS clauses apply to the running code.
func (t *Tx) restricted(action auth.Action) bool {
	return !t.trusted && !t.session.Identity.Bypasses(action, t.session.Namespace, t.session.Database)
}

// schemaAuthority is for expressions that only judge or derive from a row.
func (t *Tx) schemaAuthority() authority {
	return authority{trusted: true, readOnly: true, guardedAt: len(t.vars) + 1}
}

// permits evaluates a permission on a row. The clause sees all data, changes
// none, and has vars in place of any that the caller gave those names.
func (t *Tx) permits(p *permission, row value.Value, vars ...binding) (bool, error) {
	if p.where == nil {
		return p.full, nil
	}
	outer, callerVars := t.authority, len(t.vars)
	t.authority = t.schemaAuthority()
	t.vars = append(t.vars, vars...)
	verdict, err := t.detachedOn(row, p.where)
	t.unbind(callerVars)
	t.authority = outer
	if err != nil {
		return false, t.concealed(err)
	}
	return verdict.Truthy(), nil
}

// concealed keeps an error that may quote hidden data from the caller. What the
// schema throws on purpose passes, and so does what concerns the request.
func (t *Tx) concealed(err error) error {
	if kind := fault.From(err).Kind; kind != "Internal" && kind != "Validation" || t.ctx.Err() != nil {
		return err
	}
	t.engine.options.Logger.Debug("an error was kept from a restricted caller", "error", err)
	return errConcealed
}

var errConcealed = errors.New("an expression in the schema failed on data that you may not see; the server's debug log has the cause")

// permitsWrite is permits for a table's create, update or delete permission.
// Those are for record users: a VIEWER changes nothing.
func (t *Tx) permitsWrite(p *permission, row, before, after value.Value) (bool, error) {
	if !t.restricted(auth.Edit) {
		return true, nil
	}
	if t.session.Identity.IsSystem() {
		return false, nil
	}
	return t.permits(p, row, binding{"before", before}, binding{"after", after})
}

// Permits evaluates the PERMISSIONS clause of something other than a table.
func (t *Tx) Permits(p *syntax.Permission, vars value.Fields) (bool, error) {
	if p.Full || !t.restricted(auth.View) {
		return true, nil
	}
	db, err := t.database()
	if err != nil || p.Where == nil {
		return false, err
	}
	bindings := make([]binding, len(vars))
	for i, field := range vars {
		bindings[i] = binding{field.Name, field.Value}
	}
	return t.permits(&permission{where: db.compiled(p.Where)}, t.row.this, bindings...)
}

// require is Permits with an error for a refusal.
func (t *Tx) require(p *syntax.Permission, what, name string) error {
	ok, err := t.Permits(p, nil)
	if err == nil && !ok {
		err = fmt.Errorf("you may not use the %s%s: %w", what, name, errForbidden)
	}
	return err
}

// Allow checks the caller's role.
func (t *Tx) Allow(action auth.Action, resource auth.Resource, level syntax.Level) error {
	return t.session.Identity.Allow(action, resource, auth.Level(level), t.session.Namespace, t.session.Database)
}
