package access

import (
	"context"
	"errors"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/auth/token"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// longClaimNames are the spellings that identity providers with namespaced claims use.
var longClaimNames = map[string]string{"NS": "namespace", "DB": "database", "AC": "access", "ID": "record", "RL": "roles"}

// presented is a token and what it claims.
type presented struct {
	text   string
	claims value.Value
	at     catalog.Scope
	// by is the key that has verified it before, if any.
	by token.Key
}

func present(text string) (p presented, err error) {
	p.text = text
	if p.claims, err = token.Claims(text); err != nil {
		return p, err
	}
	for name, long := range longClaimNames {
		short := strings.ToLower(name)
		for _, spelling := range []string{short, "https://surrealdb.com/" + short, "https://surrealdb.com/" + long} {
			if v, ok := p.claims.Lookup(spelling); ok {
				p.claims = p.claims.Without(spelling).With(name, v)
			}
		}
	}
	p.at, err = scopeOf(p.claim("NS"), p.claim("DB"))
	return p, err
}

func (p *presented) claim(name string) string { return credential(p.claims, name) }

// Authenticate admits the holder of a token.
func (s *Service) Authenticate(ctx context.Context, caller exec.Session, text string) (id *auth.Identity, err error) {
	p, known := s.verified.Get(text)
	if !known {
		if p, err = present(text); err != nil {
			return nil, err
		}
	}
	actors, err := s.actors(ctx, p.at)
	if err != nil {
		return nil, err
	}
	if p.claim("AC") == "" {
		user := actors.Users[p.claim("ID")]
		if user == nil {
			return nil, errInvalid
		}
		if err := s.verify(ctx, verifier{algorithm: userAlgorithm, key: user.SigningKey}, p); err != nil {
			return nil, s.refusal(err)
		}
		id, _ = systemUser(p.at, user, nil)
		id.Token = p.claims
		return id, nil
	}
	verified := actors.Accesses[p.claim("AC")]
	if verified == nil {
		return nil, errInvalid
	}
	// A key set may have to be fetched, which no transaction should wait for.
	by := verifierOf(verified.Def.JWT)
	if err := s.verify(ctx, by, p); err != nil {
		return nil, s.refusal(err)
	}
	err = s.withMethod(ctx, caller, p.at, verified.Name, func(m method) error {
		if m.Space != verified.Space {
			return errInvalid
		}
		var standing *proof
		if id, standing, err = m.bearerOf(&p); err != nil {
			return err
		}
		standing.verifier = &by
		return m.authenticate(id, p.claims, standing)
	})
	return id, err
}

// HTTP brings a token with every request, so the last good ones are remembered.
const rememberedTokens, maxRememberedBytes = 1024, 2 << 10

func (s *Service) verify(ctx context.Context, by verifier, p presented) error {
	if by.url != "" {
		return s.keySets.Verify(ctx, by.url, p.text)
	}
	key := token.Key{Algorithm: by.algorithm, Material: by.key}
	if p.by.Algorithm != "" && p.by == key && !token.MayHaveExpired(p.claims) {
		return nil
	}
	err := key.Verify(p.text)
	if err == nil && len(p.text) <= maxRememberedBytes {
		p.text, p.by = strings.Clone(p.text), key
		s.verified.Add(p.text, p)
	}
	return err
}

func (s *Service) refusal(cause error) error {
	if errors.Is(cause, token.ErrExpired) {
		return fault.Auth("TokenExpired", "The token has expired")
	}
	s.log.Debug("a token was refused", "error", cause)
	return errInvalid
}

// bearerOf returns who a verified token says its holder is.
func (m method) bearerOf(p *presented) (*auth.Identity, *proof, error) {
	record, err := syntax.ParseValue(p.claim("ID"))
	if err != nil || record.Kind() != value.KindRecord {
		record = value.None
	}
	switch {
	case m.Def.Kind == syntax.AccessJWT && !record.IsNone(): // A token for a record user must not get a role.
		return nil, nil, errInvalid
	case m.Def.Kind == syntax.AccessJWT:
		roles, err := claimedRoles(p.claims.Get("RL"))
		return auth.SystemUser("", auth.Level(m.at.Level), m.at.Namespace, m.at.Database, roles...), &proof{}, err
	case m.Def.Kind == syntax.AccessBearer && !m.Def.ForRecord:
		return m.subject(value.None, p.claim("ID"))
	}
	// The AUTHENTICATE clause may yet find the record for a token that names none.
	return auth.RecordUser(m.at.Namespace, m.at.Database, m.Name, record), &proof{}, nil
}

func claimedRoles(claim value.Value) (roles []auth.Role, err error) {
	if claim.IsNullish() {
		return []auth.Role{auth.Viewer}, nil
	}
	if !claim.IsList() {
		return nil, errInvalid
	}
	for _, name := range claim.Items() {
		role, ok := auth.ParseRole(name.RawString())
		if !ok {
			return nil, fault.InvalidRole(name.RawString())
		}
		roles = append(roles, role)
	}
	return roles, nil
}

// withRefreshKey runs work on the method and key of an {access, refresh} pair.
// The token, which may have expired, only says where to look.
func (s *Service) withRefreshKey(ctx context.Context, caller exec.Session, pair value.Value, work func(m method, key string) error) error {
	key := credential(pair, "refresh")
	if key == "" {
		return fault.InvalidParams("a token with a refresh key is needed")
	}
	p, err := present(credential(pair, "access"))
	if err != nil {
		return err
	}
	return s.withMethod(ctx, caller, p.at, p.claim("AC"), func(m method) error {
		if !m.Def.Refresh {
			return errInvalid
		}
		return work(m, key)
	})
}

// Refresh trades an {access, refresh} pair for a new one.
func (s *Service) Refresh(ctx context.Context, caller exec.Session, pair value.Value) (admitted Admission, err error) {
	err = s.withRefreshKey(ctx, caller, pair, func(m method, key string) (err error) {
		admitted, err = m.admitHolder(key)
		return err
	})
	return admitted, err
}

// Revoke ends the refresh key of a pair.
func (s *Service) Revoke(ctx context.Context, caller exec.Session, pair value.Value) error {
	return s.withRefreshKey(ctx, caller, pair, func(m method, key string) error {
		g, err := m.redeem(key)
		if err == nil {
			_, err = m.revoke(g)
		}
		return err
	})
}
