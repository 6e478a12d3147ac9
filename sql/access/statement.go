package access

import (
	"errors"
	"fmt"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Run runs an ACCESS statement.
func Run(t *exec.Tx, e *syntax.AccessStatement) (value.Value, error) {
	m, err := methodNamedBy(t, e)
	if err != nil {
		return value.None, err
	}
	switch e.Action {
	case syntax.AccessGrant:
		return m.grantTo(e)
	case syntax.AccessPurge:
		return m.purge(e)
	}
	var shown []value.Value
	err = m.eachChosen(e, func(g value.Value) (err error) {
		if e.Action == syntax.AccessRevoke {
			if !g.Get("revocation").IsNone() {
				if e.Grant != "" {
					return fmt.Errorf("the grant '%s' has been revoked already", e.Grant)
				}
				return nil
			}
			g, err = m.revoke(g)
		}
		shown = append(shown, redacted(g))
		return err
	})
	switch {
	case err != nil:
		return value.None, err
	case e.Action == syntax.AccessRevoke:
		return value.Array([]value.Value{value.Array(shown)}), nil // Nested, as SurrealDB has it.
	case e.Grant != "":
		return shown[0], nil
	}
	return value.Array(shown), nil
}

func methodNamedBy(t *exec.Tx, e *syntax.AccessStatement) (method, error) {
	session := t.Session()
	at, err := scopeOf(session.Namespace, session.Database)
	switch {
	case err != nil || e.Level == nil:
	case *e.Level > at.Level && session.Namespace == "":
		err = fault.ErrNoNamespace
	case *e.Level > at.Level:
		err = fault.ErrNoDatabase
	default:
		at = []catalog.Scope{{}, catalog.InNamespace(at.Namespace), at}[*e.Level]
	}
	if err != nil {
		return method{}, err
	}
	action := auth.Edit
	if e.Action == syntax.AccessShow {
		action = auth.View
	}
	if err := t.Allow(action, auth.Access, at.Level); err != nil {
		return method{}, err
	}
	actors, err := t.Catalog().Actors(at)
	if err == nil && actors.Accesses[e.Name] == nil {
		err = fault.NotFound("access method", e.Name)
	}
	return method{Access: actors.Accesses[e.Name], t: t, at: at}, err
}

func (m method) grantTo(e *syntax.AccessStatement) (value.Value, error) {
	forRecords := m.Def.Refresh || m.Def.ForRecord
	switch {
	case m.Def.Kind != syntax.AccessBearer && !m.Def.Refresh:
		return value.None, errors.New("only a BEARER access method, or one WITH REFRESH, has grants")
	case forRecords != (e.Record != nil):
		return value.None, errors.New("the access method does not grant to that kind of subject")
	case forRecords:
		record, err := m.t.Eval(e.Record, nil)
		if err != nil {
			return value.None, err
		}
		return m.grant(value.Field{Name: "record", Value: record})
	}
	if _, _, err := m.subject(value.None, e.User); err != nil {
		return value.None, fault.NotFound("user", e.User)
	}
	return m.grant(value.Field{Name: "user", Value: value.String(e.User)})
}

// eachChosen visits the grants that GRANT, WHERE or ALL picks.
func (m method) eachChosen(e *syntax.AccessStatement, visit func(value.Value) error) error {
	if e.Grant != "" {
		g, err := m.load(e.Grant)
		if g.IsNone() {
			return errors.Join(fault.NotFound("grant", e.Grant), err)
		}
		return visit(g)
	}
	return m.eachGrant(func(g value.Value) error {
		if e.Where != nil {
			if verdict, err := m.t.EvalOn(redacted(g), e.Where); err != nil || !verdict.Truthy() {
				return err
			}
		}
		return visit(g)
	})
}

func (m method) purge(e *syntax.AccessStatement) (value.Value, error) {
	cutoff := time.Now()
	if !e.Grace.IsNone() {
		cutoff = cutoff.Add(-e.Grace.Dur().Std())
	}
	var purged []value.Value
	err := m.eachGrant(func(g value.Value) error {
		if e.Expired && endedBefore(g, "expiration", cutoff) || e.Revoked && endedBefore(g, "revocation", cutoff) {
			purged = append(purged, redacted(g))
			return m.t.Txn().Delete(m.grantKey(g.Get("id").Str()))
		}
		return nil
	})
	return value.Array(purged), err
}
