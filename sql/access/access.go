// Package access turns credentials into identities: passwords of system users,
// the SIGNIN and SIGNUP clauses of record access, tokens, and grants. It also
// keeps an identity honest while a session lasts.
//
// A caller who fails learns only that, or what the schema threw on purpose. The
// cause goes to the debug log.
package access

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/auth/token"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var (
	errInvalid  = fault.Auth("InvalidAuth", "There was a problem with authentication")
	errNoRecord = errors.New("No record was returned") //nolint:staticcheck // Clients look for this text.
	errNoAccess = errors.New("the access method does not exist")
)

// Service signs callers in. It is safe for concurrent use.
type Service struct {
	engine   *exec.Engine
	log      *slog.Logger
	keySets  token.KeySets
	throttle throttle
	verified *lru.Cache[string, presented]
}

// New returns the service of an engine.
func New(engine *exec.Engine, log *slog.Logger) *Service {
	verified, _ := lru.New[string, presented](rememberedTokens) // Only a size below 1 fails.
	return &Service{engine: engine, log: log, verified: verified, keySets: token.KeySets{Client: engine.Capabilities().HTTPClient()}}
}

// Admission is the outcome of a sign-in.
type Admission struct {
	Identity *auth.Identity
	// Token is a JWT, or {access, refresh} for a method WITH REFRESH.
	Token value.Value
}

// credential returns a text field, whose name may be in either case.
func credential(object value.Value, name string) string {
	for _, spelling := range []string{name, strings.ToUpper(name)} {
		if v := object.Get(spelling); v.Kind() == value.KindString {
			return v.Str()
		}
	}
	return ""
}

// scopeOf returns the narrowest scope that the names give.
func scopeOf(ns, db string) (catalog.Scope, error) {
	switch {
	case ns == "" && db != "":
		return catalog.Scope{}, fault.Auth("NoSigninTarget", "A database needs its namespace")
	case db != "":
		return catalog.InDatabase(ns, db), nil
	case ns != "":
		return catalog.InNamespace(ns), nil
	}
	return catalog.Scope{}, nil
}

// actorsOf returns who may sign in at a scope: nobody, if it does not exist.
func actorsOf(t *exec.Tx, at catalog.Scope) (catalog.Actors, error) {
	actors, err := t.Catalog().Actors(at)
	if err != nil && fault.From(err).Kind == fault.KindNotFound {
		return catalog.Actors{}, nil
	}
	return actors, err
}

// sessionAt is the caller's session as the clauses of a scope's access methods see it.
func sessionAt(caller exec.Session, at catalog.Scope) exec.Session {
	return exec.Session{Namespace: at.Namespace, Database: at.Database, Identity: auth.Anonymous(), ID: caller.ID, IP: caller.IP, Origin: caller.Origin}
}

func (s *Service) actors(ctx context.Context, at catalog.Scope) (actors catalog.Actors, err error) {
	err = s.engine.Read(ctx, sessionAt(exec.Session{}, at), func(t *exec.Tx) (err error) {
		actors, err = actorsOf(t, at)
		return err
	})
	return actors, err
}

// method is an access method, where it is defined, in a transaction.
type method struct {
	*catalog.Access
	t   *exec.Tx
	at  catalog.Scope
	log *slog.Logger
}

// withMethod runs work in one transaction, so a failed sign-up leaves no record.
func (s *Service) withMethod(ctx context.Context, caller exec.Session, at catalog.Scope, name string, work func(method) error) error {
	return s.engine.Write(ctx, sessionAt(caller, at), func(t *exec.Tx) error {
		actors, err := actorsOf(t, at)
		if err != nil {
			return err
		}
		if actors.Accesses[name] == nil {
			return errNoAccess
		}
		return work(method{actors.Accesses[name], t, at, s.log})
	})
}

// evaluate runs a clause of the method as an editor of its scope. subject, if
// not nil, gives $auth and $token.
func (m method) evaluate(name string, clause syntax.Expr, subject *auth.Identity, vars value.Fields) (value.Value, error) {
	editor := auth.SystemUser("", auth.Level(m.at.Level), m.at.Namespace, m.at.Database, auth.Editor)
	if editor.Access = m.Name; subject != nil {
		editor.Record, editor.Token = subject.Record, subject.Token
	}
	v, err := m.t.EvalAs(editor, clause, vars)
	if err == nil || fault.From(err).Kind == fault.KindThrown {
		return v, err
	}
	m.log.Debug("a clause of an access method failed", "access", m.Name, "clause", name, "kind", fault.From(err).Kind)
	return value.None, errors.New("the " + name + " clause of the access method failed")
}

// recordIn returns the record that the result of a clause names.
func recordIn(v value.Value) (value.Value, bool) {
	if v.IsList() && len(v.Items()) == 1 {
		v = v.Items()[0]
	}
	if v.Kind() == value.KindObject {
		v = v.Get("id")
	}
	return v, v.Kind() == value.KindRecord
}

// authenticate completes an identity, and lets the AUTHENTICATE clause refuse
// it or, for a record user, name another record.
func (m method) authenticate(id *auth.Identity, claims value.Value, standing *proof) error {
	standing.at, standing.access, standing.accessSpace = m.at, m.Name, m.Space
	id.Access, id.Token, id.Proof, id.Expires = m.Name, claims, standing, after(time.Now(), m.Def.Durations.Session)
	if m.Def.Authenticate != nil {
		verdict, err := m.evaluate("AUTHENTICATE", m.Def.Authenticate, id, nil)
		switch {
		case err != nil:
			return err
		case m.Def.Kind == syntax.AccessRecord:
			id.Record, _ = recordIn(verdict)
		case !verdict.IsNone():
			return errInvalid
		}
	}
	if id.IsRecord() && id.Record.Kind() != value.KindRecord {
		return errInvalid
	}
	return nil
}

// after returns the time that a DURATION clause from start ends, or the zero time.
func after(start time.Time, duration syntax.Expr) time.Time {
	if catalog.Constant(duration).IsNone() {
		return time.Time{}
	}
	return start.Add(catalog.Duration(duration))
}
