package syntax

// DefineNamespace is DEFINE NAMESPACE.
type DefineNamespace struct {
	Mode    DefineMode
	Name    Expr
	Comment Expr
}

// DefineDatabase is DEFINE DATABASE.
type DefineDatabase struct {
	Mode       DefineMode
	Name       Expr
	Strict     bool
	ChangeFeed *ChangeFeed
	Comment    Expr
}

// DefineSequence is DEFINE SEQUENCE. Batch is 1000 and Start 0 where they were left out.
type DefineSequence struct {
	Mode                  DefineMode
	Name                  Expr
	Batch, Start, Timeout Expr
}

// DefineBucket is DEFINE BUCKET. Permission is FULL where it was left out.
type DefineBucket struct {
	Mode       DefineMode
	Name       Expr
	Backend    Expr
	ReadOnly   bool
	Permission Permission
	Comment    Expr
}

// DefineAPI is DEFINE API Path FOR any Config THEN Fallback, and its Actions.
type DefineAPI struct {
	Mode     DefineMode
	Path     Expr
	Config   APIConfig
	Fallback Expr
	Actions  []APIAction
	Comment  Expr
}

// APIAction is FOR Methods Config THEN Then. Methods are in lower case.
type APIAction struct {
	Methods []string
	Config  APIConfig
	Then    Expr
}

// APIConfig is MIDDLEWARE Middleware PERMISSIONS Permission, which is FULL
// where it was left out.
type APIConfig struct {
	Middleware []*Call
	Permission Permission
}

// DefineConfig is DEFINE CONFIG. Exactly one of API, GraphQL and Default is set.
type DefineConfig struct {
	Mode    DefineMode
	API     *APIConfig
	GraphQL *GraphQLConfig
	Default *DefaultConfig
}

// DefaultConfig names what a new session selects. Either field may be nil.
type DefaultConfig struct{ Namespace, Database Expr }

// GraphQLConfig is GRAPHQL TABLES Tables FUNCTIONS Functions and its limits.
type GraphQLConfig struct {
	Tables, Functions Exposure
	Depth, Complexity *int
	NoIntrospection   bool
}

// Exposure is NONE (the zero value), AUTO, INCLUDE Names or EXCLUDE Names.
type Exposure struct {
	Kind  ExposureKind
	Names []string
}

// ExposureKind says which tables or functions GraphQL shows.
type ExposureKind uint8

// The kinds of Exposure.
const (
	ExposeNone ExposureKind = iota
	ExposeAuto
	ExposeInclude
	ExposeExclude
)

// DefineModule is DEFINE MODULE mod::Name AS Source.
type DefineModule struct {
	Mode       DefineMode
	Name       string
	Source     Expr
	Permission Permission
	Comment    Expr
}
