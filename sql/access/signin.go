package access

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"uuid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/auth/token"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// decoyHash matches no password, and costs an unknown user what a known one costs.
const decoyHash = "$argon2id$v=19$m=19456,t=2,p=1$AAAAAAAAAAAAAAAAAAAAAA$AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"

// userAlgorithm signs the tokens of system users.
const userAlgorithm = "HS512"

// SignIn admits a system user by password, a record user by the SIGNIN clause or
// a refresh key, or the holder of a bearer key.
func (s *Service) SignIn(ctx context.Context, caller exec.Session, credentials value.Value) (admitted Admission, err error) {
	ns, db, name := credential(credentials, "ns"), credential(credentials, "db"), credential(credentials, "ac")
	if name == "" {
		user, pass := credentials.Get("user"), credentials.Get("pass")
		if user.Kind() != value.KindString || pass.Kind() != value.KindString {
			return admitted, fault.Auth("MissingUserOrPass", "A user name and a password are needed")
		}
		return s.signInUser(ctx, caller, ns, db, user.Str(), pass.Str())
	}
	at, err := scopeOf(ns, db)
	if err != nil {
		return admitted, err
	}
	actors, err := s.actors(ctx, at)
	if err != nil {
		return admitted, err
	}
	principal := fmt.Sprintf("%q %q %q %s", ns, db, name, claimedBy(actors.Accesses[name], credentials))
	err = s.throttle.attempt(ctx, caller.IP, principal, func() error {
		return s.withMethod(ctx, caller, at, name, func(m method) (err error) {
			admitted, err = m.signIn(credentials)
			return err
		})
	})
	return admitted, err
}

// claimedBy returns the credentials that say who a record user claims to be:
// those that SIGNIN reads, less any whose name suggests a secret.
func claimedBy(access *catalog.Access, credentials value.Value) value.Value {
	if access == nil {
		return value.None
	}
	if key, ok := keyIn(access, credentials); ok {
		return value.String(grantIDIn(key))
	}
	var claimed value.Fields
	syntax.Walk(access.Def.SignIn, func(node syntax.Expr) bool {
		if param, ok := node.(*syntax.Param); ok && !looksSecret(param.Name) {
			claimed.Set(param.Name, credentials.Get(param.Name))
		}
		return true
	})
	return value.Object(claimed)
}

func looksSecret(name string) bool {
	for _, hint := range []string{"pass", "pw", "secret", "key", "token", "code", "pin", "otp"} {
		if strings.Contains(strings.ToLower(name), hint) {
			return true
		}
	}
	return false
}

// Basic checks the password of a system user, and issues no token.
func (s *Service) Basic(ctx context.Context, caller exec.Session, ns, db, name, password string) (*auth.Identity, error) {
	id, _, err := s.checkPassword(ctx, caller, ns, db, name, password)
	return id, err
}

func (s *Service) checkPassword(ctx context.Context, caller exec.Session, ns, db, name, password string) (*auth.Identity, *catalog.User, error) {
	at, err := scopeOf(ns, db)
	if err != nil {
		return nil, nil, err
	}
	actors, err := s.actors(ctx, at)
	if err != nil {
		return nil, nil, err
	}
	user, hash := actors.Users[name], decoyHash
	if user != nil {
		hash = user.Hash
	}
	err = s.throttle.attempt(ctx, caller.IP, ns+"\x00"+db+"\x00"+name, func() error {
		if auth.VerifyPassword(hash, password) != nil || user == nil {
			return errInvalid
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	password = strings.Clone(password) // It would keep its whole request in memory.
	id, _ := systemUser(at, user, &password)
	return id, user, nil
}

func (s *Service) signInUser(ctx context.Context, caller exec.Session, ns, db, name, password string) (Admission, error) {
	id, user, err := s.checkPassword(ctx, caller, ns, db, name, password)
	if err != nil {
		return Admission{}, err
	}
	claims := newClaims(id, user.Def.Durations.Token)
	id.Token = value.Object(claims)
	signed, err := token.Key{Algorithm: userAlgorithm, Material: user.SigningKey}.Sign(claims)
	return Admission{id, value.String(signed)}, err
}

// newClaims returns the claims of a token for id.
func newClaims(id *auth.Identity, lifetime syntax.Expr) (claims value.Fields) {
	now, subject := time.Now(), id.Name
	if id.IsRecord() {
		subject = id.Record.String()
	}
	claims.Set("iat", value.Int(now.Unix()))
	claims.Set("nbf", value.Int(now.Unix()))
	if expires := after(now, lifetime); !expires.IsZero() {
		claims.Set("exp", value.Int(expires.Unix()))
	}
	for name, text := range map[string]string{"iss": "SurrealDB", "jti": uuid.New().String(), "ID": subject, "NS": id.Namespace, "DB": id.Database, "AC": id.Access} {
		if text != "" {
			claims.Set(name, value.String(text))
		}
	}
	return claims
}

// SignUp runs the SIGNUP clause of a record access method.
func (s *Service) SignUp(ctx context.Context, caller exec.Session, credentials value.Value) (admitted Admission, err error) {
	ns, db, name := credential(credentials, "ns"), credential(credentials, "db"), credential(credentials, "ac")
	if ns == "" || db == "" || name == "" {
		return admitted, fault.Auth("InvalidSignup", "Signing up needs a namespace, a database and an access method")
	}
	err = s.withMethod(ctx, caller, catalog.InDatabase(ns, db), name, func(m method) (err error) {
		admitted, err = m.admitBy("SIGNUP", m.Def.SignUp, credentials)
		return err
	})
	return admitted, err
}

// keyIn returns the key of a grant, if that is what the method will judge by.
func keyIn(access *catalog.Access, credentials value.Value) (key string, ok bool) {
	if access.Def.Kind == syntax.AccessBearer {
		return credential(credentials, "key"), true
	}
	key = credential(credentials, "refresh")
	return key, access.Def.Refresh && key != ""
}

func (m method) signIn(credentials value.Value) (Admission, error) {
	if key, ok := keyIn(m.Access, credentials); ok {
		return m.admitHolder(key)
	}
	return m.admitBy("SIGNIN", m.Def.SignIn, credentials)
}

// admitBy admits the record that a clause returns.
func (m method) admitBy(name string, clause syntax.Expr, credentials value.Value) (Admission, error) {
	if clause == nil {
		return Admission{}, fmt.Errorf("the access method has no %s clause", name)
	}
	result, err := m.evaluate(name, clause, nil, credentials.Fields())
	if err != nil {
		return Admission{}, err
	}
	record, ok := recordIn(result)
	if !ok {
		return Admission{}, errNoRecord
	}
	return m.admit(auth.RecordUser(m.at.Namespace, m.at.Database, m.Name, record), &proof{})
}

// admitHolder admits the subject of a grant. A refresh key works once.
func (m method) admitHolder(key string) (Admission, error) {
	g, err := m.redeem(key)
	if err == nil && m.Def.Kind == syntax.AccessRecord {
		_, err = m.revoke(g)
	}
	if err != nil {
		return Admission{}, err
	}
	id, standing, err := m.subject(g.Get("subject").Get("record"), credential(g.Get("subject"), "user"))
	if err != nil {
		return Admission{}, err
	}
	return m.admit(id, standing)
}

// subject returns the identity of a record, or if that is NONE of a system user.
func (m method) subject(record value.Value, userName string) (*auth.Identity, *proof, error) {
	if !record.IsNone() {
		return auth.RecordUser(m.at.Namespace, m.at.Database, m.Name, record), &proof{}, nil
	}
	actors, err := actorsOf(m.t, m.at)
	if actors.Users[userName] == nil {
		return nil, nil, errors.Join(errInvalid, err)
	}
	id, standing := systemUser(m.at, actors.Users[userName], nil)
	return id, standing, nil
}

// admit issues the method's token to an identity that its AUTHENTICATE clause accepts.
func (m method) admit(id *auth.Identity, standing *proof) (Admission, error) {
	issuer := m.Def.JWT.Issuer
	if issuer == nil {
		return Admission{}, errors.New("the access method has no ISSUER key to sign tokens with")
	}
	id.Access = m.Name
	claims := newClaims(id, m.Def.Durations.Token)
	if err := m.authenticate(id, value.Object(claims.Clone()), standing); err != nil {
		return Admission{}, err
	}
	if id.IsRecord() {
		claims.Set("ID", value.String(id.Record.String()))
		id.Token = value.Object(claims)
	}
	signed, err := token.Key{Algorithm: issuer.Algorithm, Material: catalog.Text(issuer.Key)}.Sign(claims)
	if err != nil || !m.Def.Refresh {
		return Admission{id, value.String(signed)}, err
	}
	g, err := m.grant(value.Field{Name: "record", Value: id.Record})
	pair := value.Fields{{Name: "access", Value: value.String(signed)}, {Name: "refresh", Value: g.Get("grant").Get("key")}}
	return Admission{id, value.Object(pair)}, err
}
