package access

import (
	"sync/atomic"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
)

var errWithdrawn = fault.Auth("InvalidAuth", "The user or access method of this session has been removed or changed; sign in again")

// proof names the definitions that an identity rests on.
type proof struct {
	at          catalog.Scope
	access      string
	accessSpace keys.Space
	// verifier is set if the session began with one of the method's tokens.
	verifier *verifier

	user string
	// password, if the session began with one, lets it outlive a new definition
	// of its user that has the same password.
	password *string
	// first is the standing at sign-in. It is kept apart from the latest because a
	// transaction may see a later definition that then never commits.
	first  standing
	latest atomic.Pointer[standing]
}

// verifier is what checks the tokens of an access method.
type verifier struct{ algorithm, key, url string }

func verifierOf(def *syntax.JWT) verifier {
	return verifier{def.Algorithm, catalog.Text(def.Key), catalog.Text(def.URL)}
}

// standing is an identity under one definition of its user.
type standing struct {
	signingKey string
	identity   *auth.Identity // Nil once the password no longer matches.
}

// systemUser returns the identity of a user, with its proof.
func systemUser(at catalog.Scope, user *catalog.User, password *string) (*auth.Identity, *proof) {
	id := auth.SystemUser(user.Name, auth.Level(at.Level), at.Namespace, at.Database, rolesOf(user)...)
	p := &proof{at: at, user: user.Name, password: password, first: standing{user.SigningKey, id}}
	id.Proof, id.Expires = p, after(time.Now(), user.Def.Durations.Session)
	return id, p
}

func rolesOf(user *catalog.User) (roles []auth.Role) {
	for _, name := range user.Def.Roles {
		if role, ok := auth.ParseRole(name); ok {
			roles = append(roles, role)
		}
	}
	return roles
}

// Recheck returns the session's identity as the definitions now have it. A
// removed user or access method ends it, as does a password or token that would
// no longer be accepted. New roles apply.
func Recheck(t *exec.Tx) (*auth.Identity, error) {
	id := t.Session().Identity
	p := id.Proof.(*proof)
	actors, err := actorsOf(t, p.at)
	if err != nil {
		return nil, err
	}
	if p.access != "" {
		method := actors.Accesses[p.access]
		if method == nil || method.Space != p.accessSpace || p.verifier != nil && *p.verifier != verifierOf(method.Def.JWT) {
			return nil, errWithdrawn
		}
	}
	if p.user == "" {
		return id, nil
	}
	user := actors.Users[p.user]
	if user == nil {
		return nil, errWithdrawn
	}
	if user.SigningKey == p.first.signingKey {
		return p.first.identity, nil
	}
	current := p.latest.Load()
	if current == nil || current.signingKey != user.SigningKey {
		current = &standing{signingKey: user.SigningKey}
		if p.access != "" || p.password != nil && auth.VerifyPassword(user.Hash, *p.password) == nil {
			renewed, _ := systemUser(p.at, user, nil)
			renewed.Access, renewed.Token, renewed.Expires, renewed.Proof = id.Access, id.Token, id.Expires, p
			current.identity = renewed
		}
		p.latest.Store(current)
	}
	if current.identity == nil {
		return nil, errWithdrawn
	}
	return current.identity, nil
}
