package exec

import (
	"fmt"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Session is who is asking and what they have selected, as of one request.
type Session struct {
	// StreamsResults says that the caller reads Result.Rows, and closes its Results.
	StreamsResults bool

	Namespace, Database string
	Identity            *auth.Identity
	Vars                map[string]value.Value // Never changed once shared.
	ID, IP, Origin      value.Value
	Live                *live.Subscriber // Nil where notifications cannot be delivered.
}

// internalSession is for the engine's own work.
func internalSession(ns, db string) Session {
	return Session{Namespace: ns, Database: db, Identity: auth.Unrestricted()}
}

// value is $session.
func (s *Session) value() value.Value {
	id, expires := s.Identity, value.None
	if !id.Expires.IsZero() {
		expires = value.Int(id.Expires.Unix())
	}
	return value.Object(value.Fields{
		{Name: "ac", Value: optionalText(id.Access)}, {Name: "db", Value: optionalText(s.Database)}, {Name: "exp", Value: expires},
		{Name: "id", Value: s.ID}, {Name: "ip", Value: s.IP}, {Name: "ns", Value: optionalText(s.Namespace)},
		{Name: "or", Value: s.Origin}, {Name: "rd", Value: id.Record}, {Name: "tk", Value: id.Token},
	})
}

// Selection returns the selected namespace and database as USE shows them.
func (s *Session) Selection() value.Value {
	return value.Object(value.Fields{{Name: "database", Value: optionalText(s.Database)}, {Name: "namespace", Value: optionalText(s.Namespace)}})
}

// Use selects a namespace and a database; an empty name keeps the present one.
// It defines those that are missing if the caller's role allows that.
func (t *Tx) Use(ns, db string) (err error) {
	if ns != "" {
		t.session.Namespace = ns
	}
	if db != "" {
		if t.session.Namespace == "" {
			return fault.ErrNoNamespace
		}
		t.session.Database = db
	}
	t.db = nil
	switch {
	case db != "" && t.Allow(auth.Edit, auth.Database, syntax.LevelNamespace) == nil:
		_, err = t.catalog.EnsureDatabase(t.session.Namespace, db)
	case ns != "" && t.Allow(auth.Edit, auth.Namespace, syntax.LevelRoot) == nil:
		_, err = t.catalog.EnsureNamespace(ns)
	}
	return err
}

// UseDefaults selects what DEFINE CONFIG DEFAULT names, if anything.
func (t *Tx) UseDefaults() error {
	root, err := t.catalog.Root()
	if err != nil || root.Defaults == nil {
		return err
	}
	return t.Use(root.Defaults.Namespace, root.Defaults.Database)
}

func (c *compiler) use(e *syntax.Use) evalFunc {
	name := func(e syntax.Expr) evalFunc {
		if e == nil {
			return constant(value.String(""))
		}
		return then(c.expr(e), func(v value.Value) (value.Value, error) {
			if v.Kind() != value.KindString || v.Str() == "" {
				return value.None, fmt.Errorf("USE needs a name, but found %s", v)
			}
			return v, nil
		})
	}
	return withArgs([]evalFunc{name(e.Namespace), name(e.Database)}, func(t *Tx, names []value.Value) (_ value.Value, err error) {
		if e.Default {
			err = t.UseDefaults()
		} else {
			err = t.Use(names[0].Str(), names[1].Str())
		}
		return t.session.Selection(), err
	})
}

func (c *compiler) option(e *syntax.Option) evalFunc {
	if e.Name != "IMPORT" {
		return failing(fault.Unsupported("OPTION " + e.Name))
	}
	return func(t *Tx) (value.Value, error) {
		if err := t.Allow(auth.Edit, auth.Option, syntax.LevelDatabase); err != nil {
			return value.None, err
		}
		t.importing = e.Enabled
		return value.None, nil
	}
}
