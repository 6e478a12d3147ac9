package sql

import (
	"cmp"
	"context"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/access"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// SignIn signs in as a system user, a record user or the holder of a grant, and
// returns a token. A failure leaves the session as it was.
func (s *Session) SignIn(ctx context.Context, credentials value.Value) (value.Value, error) {
	return s.admit(ctx, credentials, s.engine.access.SignIn)
}

// SignUp makes a record user through an access method, and signs in as it.
func (s *Session) SignUp(ctx context.Context, credentials value.Value) (value.Value, error) {
	return s.admit(ctx, credentials, s.engine.access.SignUp)
}

// Refresh trades an {access, refresh} pair for a new one, and signs in with it.
func (s *Session) Refresh(ctx context.Context, pair value.Value) (value.Value, error) {
	return s.admit(ctx, pair, s.engine.access.Refresh)
}

func (s *Session) admit(ctx context.Context, credentials value.Value, by func(context.Context, exec.Session, value.Value) (access.Admission, error)) (value.Value, error) {
	if credentials.Kind() != value.KindObject {
		return value.None, fault.InvalidParams("the credentials must be an object")
	}
	admitted, err := by(ctx, *s.state.Load(), credentials)
	if err = s.signedIn(admitted.Identity, err); err != nil {
		return value.None, err
	}
	return admitted.Token, nil
}

// Authenticate signs in with a token.
func (s *Session) Authenticate(ctx context.Context, token string) error {
	return s.signedIn(s.engine.access.Authenticate(ctx, *s.state.Load(), token))
}

// Basic signs in as a system user of the root, or of ns or db if they are given.
func (s *Session) Basic(ctx context.Context, user, password, ns, db string) error {
	return s.signedIn(s.engine.access.Basic(ctx, *s.state.Load(), ns, db, user, password))
}

// Revoke ends the refresh key of an {access, refresh} pair.
func (s *Session) Revoke(ctx context.Context, pair value.Value) error {
	return s.engine.access.Revoke(ctx, *s.state.Load(), pair)
}

// Invalidate signs out.
func (s *Session) Invalidate() { s.become(s.engine.stranger, "the session signed out") }

func (s *Session) signedIn(id *auth.Identity, err error) error {
	if err == nil {
		s.become(id, "the session signed in as someone else")
	}
	return err
}

// become changes who the session is, and selects where that identity lives.
// Live queries end for the given reason, unless the same caller only renewed
// its token.
func (s *Session) become(id *auth.Identity, reason string) {
	s.change(func(state *exec.Session) {
		switch {
		case state.Live == nil:
		case samePrincipal(state.Identity, id):
			state.Live.Renew(id)
		default:
			state.Live = state.Live.Replace(reason)
		}
		state.Identity, state.Namespace, state.Database = id, cmp.Or(id.Namespace, state.Namespace), cmp.Or(id.Database, state.Database)
	})
}

func samePrincipal(a, b *auth.Identity) bool {
	return a.Proof != nil && b.Proof != nil && (a.Name != "" || a.IsRecord()) && a.Name == b.Name && a.Access == b.Access &&
		a.Namespace == b.Namespace && a.Database == b.Database && value.Same(a.Record, b.Record)
}
