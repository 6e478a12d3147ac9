package schema

import (
	"fmt"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
)

// redacted stands for a secret key in INFO.
const redacted = "[REDACTED]"

func (r *run) defineUser(def syntax.DefineUser) error {
	def.Name, def.Comment, def.Durations = r.name(def.Name), r.optionalText(def.Comment), r.durations(def.Durations)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	switch {
	case def.Password != nil:
		hash, err := auth.HashPassword(*def.Password)
		if err != nil {
			return err
		}
		def.Password, def.Passhash = nil, &hash
	case def.Passhash == nil:
		def.Passhash = new("") // No password matches it.
	}
	return r.catalog.Put(r.at, &def)
}

func (r *run) defineAccess(def syntax.DefineAccess) error {
	name := r.text(def.Name)
	def.Name, def.Comment, def.Durations = catalog.Literal(name), r.optionalText(def.Comment), r.durations(def.Durations)
	def.JWT = r.jwt(def.JWT)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	actors, err := r.catalog.Actors(r.at)
	if err != nil {
		return err
	}
	old := actors.Accesses[name]
	if old == nil {
		fillRedacted(def.JWT, &syntax.JWT{})
		return r.catalog.Put(r.at, &def)
	}
	fillRedacted(def.JWT, old.Def.JWT)
	if old.Def.Kind == def.Kind && old.Def.ForRecord == def.ForRecord {
		return r.catalog.Put(r.at, &def) // Its grants stay good.
	}
	return r.catalog.Replace(r.at, &def)
}

func isSymmetric(algorithm string) bool { return strings.HasPrefix(algorithm, "HS") }

// jwt resolves a copy of a JWT clause, or makes one up where there is none.
func (r *run) jwt(written *syntax.JWT) *syntax.JWT {
	if written == nil {
		key := catalog.Literal(catalog.NewKey())
		return &syntax.JWT{Algorithm: "HS512", Key: key, Issuer: &syntax.Issuer{Algorithm: "HS512", Key: key}}
	}
	jwt := &syntax.JWT{Algorithm: written.Algorithm, Key: r.key(written.Key), URL: r.key(written.URL)}
	if issuer := written.Issuer; issuer != nil {
		jwt.Issuer = &syntax.Issuer{Algorithm: issuer.Algorithm, Key: jwt.Key}
		if issuer.Key != written.Key { // A key that the parser copied is evaluated once.
			jwt.Issuer.Key = r.key(issuer.Key)
		}
		if isSymmetric(jwt.Algorithm) && catalog.Text(jwt.Key) != catalog.Text(jwt.Issuer.Key) {
			r.fail(fmt.Errorf("%s signs and verifies with one key, so the issuer's key must be the same", jwt.Algorithm))
		}
	}
	return jwt
}

func (r *run) key(e syntax.Expr) syntax.Expr {
	key := r.optionalText(e)
	if e != nil && key == nil {
		r.fail(fmt.Errorf("expected a key or a URL, but %s is NONE", syntax.Print(e)))
	}
	return key
}

// fillRedacted keeps the placeholder, which anyone knows, from becoming a key
// when a definition is copied from INFO or from SurrealDB's export. The key
// that was there stays; without one, a secret is made up or nothing is issued.
func fillRedacted(jwt, old *syntax.JWT) {
	issuer := jwt.Issuer
	if issuer == nil || catalog.Text(issuer.Key) != redacted {
		return
	}
	switch {
	case old.Issuer != nil && old.Issuer.Algorithm == issuer.Algorithm:
		issuer.Key = old.Issuer.Key
	case isSymmetric(issuer.Algorithm):
		issuer.Key = catalog.Literal(catalog.NewKey())
	default:
		jwt.Issuer = nil
	}
	if isSymmetric(jwt.Algorithm) {
		jwt.Key = issuer.Key
	}
}

// redact returns a copy of def without its secret keys.
func redact(def syntax.DefineAccess) *syntax.DefineAccess {
	jwt := *def.JWT
	if isSymmetric(jwt.Algorithm) {
		jwt.Key = catalog.Literal(redacted)
	}
	if jwt.Issuer != nil {
		jwt.Issuer = &syntax.Issuer{Algorithm: jwt.Issuer.Algorithm, Key: catalog.Literal(redacted)}
	}
	def.JWT = &jwt
	return &def
}
