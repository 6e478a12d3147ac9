package syntax

import "github.com/varodb/varo/sql/value"

// DefineUser is DEFINE USER. At most one of Password and Passhash is set.
// Roles are in upper case, and VIEWER where they were left out.
type DefineUser struct {
	Mode               DefineMode
	Name               Expr
	Level              Level
	Password, Passhash *string
	Roles              []string
	Durations          Durations
	Comment            Expr
}

// Durations is the DURATION clause, with defaults filled in: 30 days for a
// grant, an hour for a token, and no limit for a session. A NONE Literal means
// no limit. A user has no Grant.
type Durations struct{ Grant, Token, Session Expr }

// DefineAccess is DEFINE ACCESS.
type DefineAccess struct {
	Mode  DefineMode
	Name  Expr
	Level Level
	Kind  AccessKind
	// JWT is nil where a RECORD or BEARER method has no WITH JWT clause. The
	// catalog then makes up an HS512 key.
	JWT            *JWT
	SignUp, SignIn Expr // Of RECORD.
	Refresh        bool // Of RECORD.
	ForRecord      bool // BEARER FOR RECORD, and not FOR USER.
	Authenticate   Expr
	Durations      Durations
	Comment        Expr
}

// AccessKind is the TYPE of an access method.
type AccessKind uint8

// The kinds of access method.
const (
	AccessJWT AccessKind = iota
	AccessRecord
	AccessBearer
)

// JWT is ALGORITHM Algorithm KEY Key, or URL, then WITH ISSUER. Algorithms are
// in upper case. The parser fills in Issuer for HS256, HS384 and HS512, whose
// one key both signs and verifies.
type JWT struct {
	Algorithm string
	Key, URL  Expr
	Issuer    *Issuer
}

// Issuer is WITH ISSUER ALGORITHM Algorithm KEY Key.
type Issuer struct {
	Algorithm string
	Key       Expr
}

// AccessStatement is ACCESS Name ON Level, then GRANT, SHOW, REVOKE or PURGE.
// Level is nil where it was left out.
type AccessStatement struct {
	Name   string
	Level  *Level
	Action AccessAction

	// GRANT FOR USER User, or FOR RECORD Record.
	User   string
	Record *RecordID

	// SHOW and REVOKE take GRANT Grant or WHERE Where; with neither, ALL.
	Grant string
	Where Expr

	// PURGE EXPIRED, REVOKED FOR Grace. Grace is NONE where it was left out.
	Expired, Revoked bool
	Grace            value.Value
}

// AccessAction says what an AccessStatement does.
type AccessAction uint8

// The actions.
const (
	AccessGrant AccessAction = iota
	AccessShow
	AccessRevoke
	AccessPurge
)
