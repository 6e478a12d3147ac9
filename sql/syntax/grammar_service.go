package syntax

import (
	"cmp"
	"strings"
	"time"

	"github.com/varodb/varo/sql/value"
)

// The grammars of what a database serves: users, access methods, APIs and configs.

type durationsGrammar struct {
	Grant   Expr `parser:"'DURATION' ( 'FOR' ( 'GRANT' @@"`
	Token   Expr `parser:"| 'TOKEN' @@"`
	Session Expr `parser:"| 'SESSION' @@ ) ','? )*"`
}

// durationsOf joins DURATION clauses. Later ones win, and Grant stays nil if none sets it.
func durationsOf(clauses []durationsGrammar) Durations {
	all := Durations{Token: &Literal{Value: value.DurationOf(time.Hour)}, Session: &Literal{}}
	for _, g := range clauses {
		all = Durations{cmp.Or(g.Grant, all.Grant), cmp.Or(g.Token, all.Token), cmp.Or(g.Session, all.Session)}
	}
	return all
}

type defineUserGrammar struct {
	Mode      modeGrammar        `parser:"@@"`
	Name      aName              `parser:"@@"`
	Level     aLevel             `parser:"'ON' @@"`
	Password  *aString           `parser:"( 'PASSWORD' @@"`
	Passhash  *aString           `parser:"| 'PASSHASH' @@"`
	Roles     *someRoles         `parser:"| 'ROLES' @@"`
	Durations []durationsGrammar `parser:"| @@"`
	Comment   Expr               `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineUserGrammar) build(p *parser, start int) Expr {
	node := &DefineUser{
		Mode: g.Mode.build(), Name: g.Name.Expr, Level: *g.Level.Level,
		Roles: cmp.Or(g.Roles, &someRoles{[]string{"VIEWER"}}).List, Durations: durationsOf(g.Durations),
		Comment: unlessNone(g.Comment),
	}
	switch {
	case node.Durations.Grant != nil:
		p.failAt(start, "a user takes a DURATION FOR TOKEN or SESSION, not for GRANT")
	case g.Password != nil && g.Passhash != nil:
		p.failAt(start, "a user takes a PASSWORD or a PASSHASH, not both")
	case g.Password != nil:
		node.Password = &g.Password.Text
	case g.Passhash != nil && g.Passhash.Text != "":
		node.Passhash = &g.Passhash.Text
	}
	return node
}

type jwtGrammar struct {
	Algorithm       anAlgorithm `parser:"'JWT' ( 'ALGORITHM' @@"`
	Key             Expr        `parser:"  'KEY' @@"`
	URL             Expr        `parser:"| 'URL' @@ )"`
	IssuerAlgorithm anAlgorithm `parser:"( (?= 'WITH' 'ISSUER' ) 'WITH' 'ISSUER' ( 'ALGORITHM' @@"`
	IssuerKey       Expr        `parser:"| 'KEY' @@ )* )?"`
}

// defaultAlgorithm signs tokens where a definition names none.
const defaultAlgorithm = "HS512"

func (g *jwtGrammar) build(p *parser, start int) *JWT {
	if g == nil {
		return nil
	}
	jwt := &JWT{Algorithm: g.Algorithm.Name, Key: g.Key, URL: g.URL}
	issuer := &Issuer{Algorithm: cmp.Or(g.IssuerAlgorithm.Name, jwt.Algorithm, defaultAlgorithm), Key: g.IssuerKey}
	if jwt.Algorithm != "" && issuer.Algorithm != jwt.Algorithm {
		p.failAt(start, "the issuer must use %s, which verifies its tokens", jwt.Algorithm)
	}
	if strings.HasPrefix(jwt.Algorithm, "HS") {
		issuer.Key = cmp.Or(issuer.Key, jwt.Key)
	}
	switch {
	case issuer.Key != nil:
		jwt.Issuer = issuer
	case g.IssuerAlgorithm.Name != "":
		p.failAt(start, "WITH ISSUER needs a KEY")
	}
	return jwt
}

type defineAccessGrammar struct {
	Mode         modeGrammar        `parser:"@@"`
	Name         aName              `parser:"@@"`
	Level        aLevel             `parser:"'ON' @@"`
	JWT          *jwtGrammar        `parser:"( 'TYPE' ( @@"`
	SignUp       Expr               `parser:"  | 'RECORD' ( 'SIGNUP' @@"`
	SignIn       Expr               `parser:"    | 'SIGNIN' @@ )*"`
	Refresh      bool               `parser:"    ( 'WITH' ( @'REFRESH'"`
	RecordJWT    *jwtGrammar        `parser:"    | @@ ) )*"`
	Bearer       bool               `parser:"  | @'BEARER'"`
	ForRecord    bool               `parser:"    'FOR' ( 'USER' | @'RECORD' )"`
	BearerJWT    *jwtGrammar        `parser:"    ( 'WITH' @@ )? )"`
	Authenticate Expr               `parser:"| 'AUTHENTICATE' @@"`
	Durations    []durationsGrammar `parser:"| @@"`
	Comment      Expr               `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineAccessGrammar) build(p *parser, start int) Expr {
	node := &DefineAccess{
		Mode: g.Mode.build(), Name: g.Name.Expr, Level: *g.Level.Level,
		Authenticate: g.Authenticate, Durations: durationsOf(g.Durations), Comment: unlessNone(g.Comment),
	}
	node.Durations.Grant = cmp.Or[Expr](node.Durations.Grant, &Literal{Value: value.DurationOf(30 * 24 * time.Hour)})
	switch {
	case g.JWT != nil:
		node.Kind, node.JWT = AccessJWT, g.JWT.build(p, start)
	case g.Bearer:
		node.Kind, node.ForRecord, node.JWT = AccessBearer, g.ForRecord, g.BearerJWT.build(p, start)
	default:
		node.Kind, node.JWT = AccessRecord, g.RecordJWT.build(p, start)
		node.SignUp, node.SignIn, node.Refresh = g.SignUp, g.SignIn, g.Refresh
	}
	if (node.Kind == AccessRecord || node.ForRecord) && node.Level != LevelDatabase {
		p.failAt(start, "access for records is defined ON DATABASE")
	}
	return node
}

var accessActionNames = []string{AccessGrant: "GRANT", AccessShow: "SHOW", AccessRevoke: "REVOKE", AccessPurge: "PURGE"}

type accessGrammar struct {
	Name   anIdent   `parser:"'ACCESS' @@"`
	Level  aLevel    `parser:"( 'ON' @@ )?"`
	User   anIdent   `parser:"( 'GRANT' 'FOR' ( 'USER' @@"`
	Record aRecord   `parser:"  | 'RECORD' @@ )"`
	Action string    `parser:"| @( 'SHOW' | 'REVOKE' )"`
	Grant  anIdent   `parser:"  ( 'ALL' | 'GRANT' @@"`
	Where  Expr      `parser:"  | 'WHERE' @@ )"`
	Purged []string  `parser:"| 'PURGE' @( 'EXPIRED' | 'REVOKED' ) ( ',' @( 'EXPIRED' | 'REVOKED' ) )*"`
	Grace  aDuration `parser:"  ( 'FOR' @@ )? )"`
}

func (g *accessGrammar) build(*parser, int) Expr {
	node := &AccessStatement{
		Name: g.Name.Name, Level: g.Level.Level, Action: AccessAction(indexOf(accessActionNames, cmp.Or(g.Action, "GRANT"))),
		User: g.User.Name, Record: g.Record.ID, Grant: g.Grant.Name, Where: g.Where, Grace: g.Grace.Value,
	}
	for _, kind := range g.Purged {
		node.Action = AccessPurge
		node.Expired = node.Expired || strings.EqualFold(kind, "EXPIRED")
		node.Revoked = node.Revoked || strings.EqualFold(kind, "REVOKED")
	}
	return node
}

type apiConfigGrammar struct {
	Middleware someCalls    `parser:"( 'MIDDLEWARE' @@"`
	Permission *aPermission `parser:"| 'PERMISSIONS' @@ )*"`
}

func (g apiConfigGrammar) build() APIConfig {
	return APIConfig{Middleware: g.Middleware.List, Permission: g.Permission.orFull()}
}

type apiActionGrammar struct {
	Methods someMethods      `parser:"@@"`
	Config  apiConfigGrammar `parser:"@@"`
	Then    Expr             `parser:"'THEN' @@"`
}

type defineAPIGrammar struct {
	Mode     modeGrammar        `parser:"@@"`
	Path     Expr               `parser:"@@"`
	Config   apiConfigGrammar   `parser:"( 'FOR' ( 'ANY' @@"`
	Fallback Expr               `parser:"  ( 'THEN' @@ )?"`
	Actions  []apiActionGrammar `parser:"| @@ ) )*"`
	Comment  Expr               `parser:"( 'COMMENT' @@ )?"`
}

func (g *defineAPIGrammar) build(*parser, int) Expr {
	node := &DefineAPI{Mode: g.Mode.build(), Path: g.Path, Config: g.Config.build(), Fallback: g.Fallback, Comment: unlessNone(g.Comment)}
	for _, action := range g.Actions {
		node.Actions = append(node.Actions, APIAction{Methods: action.Methods.List, Config: action.Config.build(), Then: action.Then})
	}
	return node
}

var exposureNames = []string{ExposeNone: "NONE", ExposeAuto: "AUTO", ExposeInclude: "INCLUDE", ExposeExclude: "EXCLUDE"}

// graphQLGrammar is one setting of GraphQL. Later ones win.
type graphQLGrammar struct {
	Both          string     `parser:"  @( 'NONE' | 'AUTO' )"`
	Tables        string     `parser:"| 'TABLES' ( @( 'NONE' | 'AUTO' ) | @( 'INCLUDE' | 'EXCLUDE' )"`
	Names         someIdents `parser:"  @@ )"`
	Functions     string     `parser:"| 'FUNCTIONS' @( 'NONE' | 'AUTO' )"`
	Depth         *aCount    `parser:"| 'DEPTH' @@"`
	Complexity    *aCount    `parser:"| 'COMPLEXITY' @@"`
	Introspection string     `parser:"| 'INTROSPECTION' @( 'NONE' | 'AUTO' )"`
}

func (g *graphQLGrammar) apply(config *GraphQLConfig) {
	if kind := cmp.Or(g.Both, g.Tables); kind != "" {
		config.Tables = Exposure{Kind: ExposureKind(indexOf(exposureNames, kind)), Names: g.Names.List}
	}
	if kind := cmp.Or(g.Both, g.Functions); kind != "" {
		config.Functions = Exposure{Kind: ExposureKind(indexOf(exposureNames, kind))}
	}
	switch {
	case g.Depth != nil:
		config.Depth = &g.Depth.N
	case g.Complexity != nil:
		config.Complexity = &g.Complexity.N
	case g.Introspection != "":
		config.NoIntrospection = strings.EqualFold(g.Introspection, "NONE")
	}
}

type defineConfigGrammar struct {
	Mode      modeGrammar       `parser:"@@"`
	API       *apiConfigGrammar `parser:"( 'API' @@"`
	GraphQL   bool              `parser:"| @'GRAPHQL'"`
	Settings  []graphQLGrammar  `parser:"  @@*"`
	Namespace aName             `parser:"| 'DEFAULT' ( ( 'NAMESPACE' | 'NS' ) @@"`
	Database  aName             `parser:"  | ( 'DATABASE' | 'DB' ) @@ )* )"`
}

func (g *defineConfigGrammar) build(p *parser, _ int) Expr {
	node := &DefineConfig{Mode: g.Mode.build()}
	switch {
	case g.API != nil:
		node.API = new(g.API.build())
	case g.GraphQL:
		node.GraphQL = &GraphQLConfig{}
		for _, setting := range g.Settings {
			setting.apply(node.GraphQL)
		}
	case g.Namespace.Expr == nil && g.Database.Expr == nil:
		p.expected("NAMESPACE or DATABASE")
	default:
		node.Default = &DefaultConfig{Namespace: g.Namespace.Expr, Database: g.Database.Expr}
	}
	return node
}
