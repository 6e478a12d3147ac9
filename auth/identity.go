// Package auth says who a caller is and what they may do: identities and their
// roles, password hashes, and the capabilities that the operator grants to the
// whole server. Whatever is not granted is refused.
package auth

import (
	"strconv"
	"time"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

type identityKind uint8

const (
	kindAnonymous identityKind = iota
	kindRecord
	kindSystem
)

// Identity is an authenticated caller. Whoever constructs one may fill in
// Access, Token, Expires and Proof; once it is shared it never changes.
type Identity struct {
	// Name is a system user's name.
	Name string
	// Level is where the caller is defined. Namespace and Database name that
	// place, and are empty above it.
	Level               Level
	Namespace, Database string
	Roles               []Role
	// Access names the access method that admitted the caller, if any.
	Access string
	// Record is $auth and Token is $token.
	Record, Token value.Value
	// Expires ends the session. The zero time means never.
	Expires time.Time
	// Proof is for the sign-in code: what it needs to tell later whether the
	// definition behind this identity still stands.
	Proof any

	kind   identityKind
	grants grants
}

var (
	anonymous    = &Identity{}
	unrestricted = &Identity{kind: kindSystem, Roles: []Role{Owner}, grants: allGrants}
)

// Anonymous returns the caller who has not signed in.
func Anonymous() *Identity { return anonymous }

// Unrestricted returns the identity that may do everything. It serves internal
// work, and every caller when authentication is off.
func Unrestricted() *Identity { return unrestricted }

// SystemUser returns a user who holds roles on level and below. ns and db are
// dropped where the level is above them.
func SystemUser(name string, level Level, ns, db string, roles ...Role) *Identity {
	id := &Identity{kind: kindSystem, Name: name, Level: level, Roles: roles}
	if level >= LevelNamespace {
		id.Namespace = ns
	}
	if level >= LevelDatabase {
		id.Database = db
	}
	for _, role := range roles {
		id.grants = id.grants.union(grantsOf(role))
	}
	return id
}

// RecordUser returns a user who has no role, and so only what PERMISSIONS
// clauses in their database give them.
func RecordUser(ns, db, access string, record value.Value) *Identity {
	return &Identity{kind: kindRecord, Level: LevelDatabase, Namespace: ns, Database: db, Access: access, Record: record}
}

// IsAnonymous reports whether the caller has not signed in.
func (id *Identity) IsAnonymous() bool { return id.kind == kindAnonymous }

// IsRecord reports whether the caller signed in as a record.
func (id *Identity) IsRecord() bool { return id.kind == kindRecord }

// IsSystem reports whether the caller holds roles.
func (id *Identity) IsSystem() bool { return id.kind == kindSystem }

// Expired reports whether the caller's session has ended.
func (id *Identity) Expired() bool {
	return !id.Expires.IsZero() && !time.Now().Before(id.Expires)
}

// Allow returns an error unless the caller's roles permit action on a resource
// that is defined on level, in the namespace and database given.
func (id *Identity) Allow(action Action, resource Resource, level Level, ns, db string) error {
	if id.Level <= level && id.grants.has(action, resource) && id.Reaches(ns, db) {
		return nil
	}
	return fault.Forbidden(id.String(), action.String(), resource.String())
}

// Reaches reports whether the caller may address this database at all. An
// anonymous caller reaches every database, and holds no role in any.
func (id *Identity) Reaches(ns, db string) bool {
	return (id.Level < LevelNamespace || id.Namespace == ns) && (id.Level < LevelDatabase || id.Database == db)
}

// Bypasses reports whether a role allows action on this database's records, so
// that PERMISSIONS clauses do not apply.
func (id *Identity) Bypasses(action Action, ns, db string) bool {
	return id.grants.has(action, Record) && id.Reaches(ns, db)
}

// String names the caller for messages.
func (id *Identity) String() string {
	switch {
	case id.kind == kindAnonymous:
		return "anonymous"
	case id.kind == kindRecord:
		return id.Record.String()
	case id.Name == "":
		return "system"
	}
	return id.Name
}

// nameOf returns names[i], or the number itself when there is no such name.
func nameOf(names []string, i uint8) string {
	if int(i) < len(names) {
		return names[i]
	}
	return strconv.Itoa(int(i))
}
