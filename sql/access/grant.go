package access

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strings"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// A grant is the object that ACCESS … SHOW gives. It is stored under its id in
// the method's space, with a digest in place of its key.
const sectionGrants byte = 'g'

const (
	grantIDChars = 12
	secretChars  = 24
)

func (m method) grantKey(id string) []byte {
	return append(keys.AppendSpace(nil, m.Space, sectionGrants), id...)
}

// grantIDIn returns the id within a key such as surreal-bearer-ID-SECRET.
func grantIDIn(key string) string {
	if parts := strings.Split(key, "-"); len(parts) == 4 && len(parts[2]) == grantIDChars {
		return parts[2]
	}
	return ""
}

func digest(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:])
}

func withKey(g value.Value, key string) value.Value {
	return g.With("grant", g.Get("grant").With("key", value.String(key)))
}

func redacted(g value.Value) value.Value { return withKey(g, "[REDACTED]") }

// grant makes a grant, and returns it with its key, which is never shown again.
func (m method) grant(subject value.Field) (value.Value, error) {
	id, kind := "G"+rand.Text()[:grantIDChars-1], "bearer" // A letter first, so that statements can name it.
	if m.Def.Kind == syntax.AccessRecord {
		kind = "refresh"
	}
	key, now, expiration := "surreal-"+kind+"-"+id+"-"+rand.Text()[:secretChars], time.Now(), value.None
	if expires := after(now, m.Def.Durations.Grant); !expires.IsZero() {
		expiration = value.Datetime(expires)
	}
	g := value.Object(value.Fields{
		{Name: "ac", Value: value.String(m.Name)},
		{Name: "creation", Value: value.Datetime(now)},
		{Name: "expiration", Value: expiration},
		{Name: "grant", Value: value.ObjectOf(value.Field{Name: "id", Value: value.String(id)})},
		{Name: "id", Value: value.String(id)},
		{Name: "revocation", Value: value.None},
		{Name: "subject", Value: value.ObjectOf(subject)},
		{Name: "type", Value: value.String("bearer")},
	})
	return withKey(g, key), m.store(withKey(g, digest(key)))
}

func (m method) store(g value.Value) error {
	encoded, err := value.AppendCBOR(nil, g)
	if err != nil {
		return err
	}
	return m.t.Txn().Put(m.grantKey(g.Get("id").Str()), encoded)
}

// load returns a grant, or NONE.
func (m method) load(id string) (value.Value, error) {
	stored, err := m.t.Txn().Get(m.grantKey(id))
	if stored == nil {
		return value.None, err
	}
	return value.Encoded(stored), nil
}

// endedBefore reports whether the grant's expiration or revocation lies before a time.
func endedBefore(g value.Value, field string, cutoff time.Time) bool {
	ended := g.Get(field)
	return !ended.IsNone() && ended.Time().Before(cutoff)
}

// redeem returns the grant that a key belongs to, if it is still in force.
func (m method) redeem(key string) (value.Value, error) {
	g, err := m.load(grantIDIn(key))
	if err != nil {
		return value.None, err
	}
	if g.IsNone() || subtle.ConstantTimeCompare([]byte(digest(key)), []byte(g.Get("grant").Get("key").Str())) != 1 ||
		!g.Get("revocation").IsNone() || endedBefore(g, "expiration", time.Now()) {
		return value.None, errInvalid
	}
	return g, nil
}

func (m method) revoke(g value.Value) (value.Value, error) {
	g = g.With("revocation", value.Datetime(time.Now()))
	return g, m.store(g)
}

func (m method) eachGrant(visit func(g value.Value) error) error {
	return m.t.Txn().Scan(kv.Prefix(m.grantKey("")), func(batch []kv.Entry) (bool, error) {
		for _, entry := range batch {
			if err := visit(value.Encoded(entry.Value)); err != nil {
				return false, err
			}
		}
		return true, m.t.Context().Err()
	})
}
