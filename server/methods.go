package server

import (
	"context"
	"maps"
	"slices"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/value"
)

// method is an RPC method.
type method struct {
	run func(*call) (value.Value, error)
	// usage names the parameters, of which required must be given.
	usage              string
	required, optional int
	// ordered methods change the session, so a socket starts on its next request
	// only after them. Clients send them without waiting for the reply.
	ordered bool
	// managesSessions methods read the envelope's session themselves.
	managesSessions bool
	// waits says that the method can take long without running a statement.
	waits bool
	// position is its place in MethodNames.
	position int
}

var methods = map[string]method{
	"ping":    {run: constant(value.None)},
	"version": {run: constant(value.String(wireVersion))},
	"query":   {run: query, usage: "text, variables?", required: 1, optional: 1},
	"abort":   {run: abort, usage: "request id", required: 1},

	"use":   {run: use, usage: "namespace, database", optional: 2, ordered: true},
	"let":   {run: set, usage: "name, value?", required: 1, optional: 1, ordered: true},
	"set":   {run: set, usage: "name, value?", required: 1, optional: 1, ordered: true},
	"unset": {run: set, usage: "name", required: 1, ordered: true},
	"reset": {run: reset, ordered: true},

	"signin":       {run: exchange((*sql.Session).SignIn), usage: "object", required: 1, ordered: true},
	"signup":       {run: exchange((*sql.Session).SignUp), usage: "object", required: 1, ordered: true},
	"refresh":      {run: exchange((*sql.Session).Refresh), usage: "{access, refresh}", required: 1, ordered: true},
	"revoke":       {run: exchange(revoke), usage: "{access, refresh}", required: 1, ordered: true},
	"authenticate": {run: authenticate, usage: "token", required: 1, ordered: true},
	"invalidate":   {run: invalidate, ordered: true},
	"info":         {run: info},

	"attach":   {run: attach, ordered: true, managesSessions: true},
	"detach":   {run: detach, ordered: true, managesSessions: true},
	"sessions": {run: listSessions, managesSessions: true},

	"begin":  {run: begin},
	"commit": {run: finish((*sql.Transaction).Commit), usage: "transaction id", required: 1, waits: true},
	"cancel": {run: finish(cancel), usage: "transaction id", required: 1},

	"live": {run: startLive, usage: "table, diff?", required: 1, optional: 1},
	"kill": {run: kill, usage: "live query id", required: 1},

	"select":          {run: selectRows.run, usage: "what", required: 1},
	"delete":          {run: deleteRows.run, usage: "what", required: 1},
	"create":          {run: create, usage: "what, data?", required: 1, optional: 1},
	"update":          {run: updateRows.run, usage: "what, data?", required: 1, optional: 1},
	"upsert":          {run: upsertRows.run, usage: "what, data?", required: 1, optional: 1},
	"merge":           {run: mergeRows.run, usage: "what, data?", required: 1, optional: 1},
	"patch":           {run: patch, usage: "what, patches?, diff?", required: 1, optional: 2},
	"insert":          {run: insert("INSERT"), usage: "table or null, data", required: 2},
	"insert_relation": {run: insert("INSERT RELATION"), usage: "table or null, data", required: 2},
	"relate":          {run: relate, usage: "from, edge, to, data?", required: 3, optional: 1},
	"run":             {run: runFunction, usage: "function name, version?, arguments?", required: 1, optional: 2},
}

// MethodNames lists the names that auth.Capabilities.Methods can hold.
func MethodNames() []string { return slices.Sorted(maps.Keys(methods)) }

func constant(v value.Value) func(*call) (value.Value, error) {
	return func(*call) (value.Value, error) { return v, nil }
}

func query(c *call) (value.Value, error) {
	text, ok := textOf(c.param(0))
	var vars value.Fields
	if given := c.param(1); given.Kind() == value.KindObject {
		vars = given.Fields()
	} else if !given.IsNullish() {
		ok = false
	}
	if !ok {
		return value.None, c.badParams()
	}
	c.isResults = true
	return value.None, c.execute(text, vars)
}

func use(c *call) (value.Value, error) {
	names := [2]value.Value{c.param(0), c.param(1)}
	for i, name := range names {
		if text, ok := textOf(name); ok {
			names[i] = value.String(text)
		} else if !name.IsNullish() {
			return value.None, c.badParams()
		}
	}
	if err := c.session.Use(c.ctx, names[0], names[1]); err != nil {
		return value.None, err
	}
	ns, db := c.session.Selection()
	return value.Object(value.Fields{
		{Name: "database", Value: optionalString(db)},
		{Name: "namespace", Value: optionalString(ns)},
	}), nil
}

func set(c *call) (value.Value, error) {
	name, ok := textOf(c.param(0))
	switch {
	case !ok:
		return value.None, c.badParams()
	case c.param(1).IsNone():
		return value.Null, c.session.Unset(name)
	}
	return value.Null, c.session.Set(name, c.param(1))
}

func reset(c *call) (value.Value, error) {
	c.transactions.cancelAll(c.session)
	c.session.Reset()
	return value.None, nil
}

// exchange adapts a session's method that takes an object of credentials.
func exchange(do func(*sql.Session, context.Context, value.Value) (value.Value, error)) func(*call) (value.Value, error) {
	return func(c *call) (value.Value, error) {
		if c.param(0).Kind() != value.KindObject {
			return value.None, c.badParams()
		}
		return do(c.session, c.ctx, restoreNames(c.param(0)))
	}
}

// restoreNames undoes JSON's conversion of a name or password that happens to
// look like a record id, a datetime or a UUID.
func restoreNames(credentials value.Value) value.Value {
	for _, key := range []string{"user", "pass", "ns", "db", "ac", "NS", "DB", "AC"} {
		if text, ok := textOf(credentials.Get(key)); ok {
			credentials = credentials.With(key, value.String(text))
		}
	}
	return credentials
}

func revoke(session *sql.Session, ctx context.Context, pair value.Value) (value.Value, error) {
	return value.None, session.Revoke(ctx, pair)
}

func authenticate(c *call) (value.Value, error) {
	token, ok := textOf(c.param(0))
	if !ok {
		return value.None, c.badParams()
	}
	return value.None, c.session.Authenticate(c.ctx, token)
}

func invalidate(c *call) (value.Value, error) {
	c.session.Invalidate()
	return value.None, nil
}

func attach(c *call) (value.Value, error) {
	if c.sessionID.IsNone() {
		return value.None, invalidRequest("attach needs a session")
	}
	return value.None, c.attached.attach(c.client, c.sessionID.UUID())
}

func detach(c *call) (value.Value, error) {
	if c.sessionID.IsNone() {
		return value.None, invalidRequest("detach needs a session")
	}
	session, err := c.attached.find(c.client, c.sessionID.UUID())
	if err != nil {
		return value.None, err
	}
	c.transactions.cancelAll(session)
	c.attached.detach(c.sessionID.UUID())
	return value.None, nil
}

func listSessions(c *call) (value.Value, error) { return c.attached.list(c.client), nil }

func begin(c *call) (value.Value, error) { return c.transactions.begin(c.session) }

func finish(end func(*sql.Transaction) error) func(*call) (value.Value, error) {
	return func(c *call) (value.Value, error) {
		id, ok := optionalUUID(c.param(0))
		if !ok || id.IsNone() {
			return value.None, c.badParams()
		}
		return value.None, c.transactions.finish(id.UUID(), end)
	}
}

func cancel(t *sql.Transaction) error {
	t.Cancel()
	return nil
}
