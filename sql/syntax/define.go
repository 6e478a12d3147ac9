package syntax

import "github.com/varodb/varo/sql/value"

// SchemaStatement is any DEFINE, ALTER, REMOVE, REBUILD or INFO statement.
//
// Where such a statement takes a name, a comment or a duration, it also takes
// an expression. A bare name is a string Literal there, and a field's name a
// Path. The catalog keeps definitions in which all of these are literals.
type SchemaStatement interface {
	Expr
	schemaStatement()
}

// DefineMode says what a DEFINE does when the name is taken.
type DefineMode uint8

// The modes.
const (
	DefineNew DefineMode = iota
	DefineIfNotExists
	DefineOverwrite
)

// Level is the root, a namespace or a database.
type Level uint8

// The levels, widest first.
const (
	LevelRoot Level = iota
	LevelNamespace
	LevelDatabase
)

// Permission is NONE (the zero value), FULL, or WHERE Where.
type Permission struct {
	Full  bool
	Where Expr
}

// Permissions is the PERMISSIONS clause of a table or a field. The parser fills
// in what was left out: NONE for a table, FULL for a field.
type Permissions struct{ Select, Create, Update, Delete Permission }

// ChangeFeed is CHANGEFEED Expiry [INCLUDE ORIGINAL].
type ChangeFeed struct {
	Expiry   value.Value
	Original bool
}

// TableKind is the TYPE of a table.
type TableKind uint8

// The table kinds.
const (
	TableAny TableKind = iota
	TableNormal
	TableRelation
)

// TableType is TYPE Kind [IN In OUT Out ENFORCED].
type TableType struct {
	Kind     TableKind
	In, Out  []string
	Enforced bool
}

// DefineTable is DEFINE TABLE.
type DefineTable struct {
	Mode             DefineMode
	Name             Expr
	Drop, Schemafull bool
	Type             TableType
	View             *Select
	ChangeFeed       *ChangeFeed
	Permissions      Permissions
	Comment          Expr
}

// DefineField is DEFINE FIELD.
type DefineField struct {
	Mode                             DefineMode
	Name, Table                      Expr
	Type                             *value.Type
	Flexible, ReadOnly               bool
	Default, Value, Assert, Computed Expr
	DefaultAlways                    bool
	Reference                        *Reference
	Permissions                      Permissions
	Comment                          Expr
}

// Reference is REFERENCE ON DELETE OnDelete.
type Reference struct {
	OnDelete OnDelete
	Then     Expr
}

// OnDelete says what happens to a record when one that it references goes.
type OnDelete uint8

// The strategies.
const (
	OnDeleteIgnore OnDelete = iota
	OnDeleteReject
	OnDeleteCascade
	OnDeleteUnset
	OnDeleteThen
)

// DefineIndex is DEFINE INDEX. At most one of Unique, Count, FullText and HNSW is set.
type DefineIndex struct {
	Mode         DefineMode
	Name, Table  Expr
	Columns      []Expr
	Unique       bool
	Count        *CountIndex
	FullText     *FullTextIndex
	HNSW         *HNSWIndex
	Concurrently bool
	Comment      Expr
}

// CountIndex is COUNT [WHERE Where].
type CountIndex struct {
	Where Expr `parser:"'COUNT' ( 'WHERE' @@ )?"`
}

// FullTextIndex is FULLTEXT ANALYZER Analyzer BM25(K1, B) [HIGHLIGHTS], with defaults filled in.
type FullTextIndex struct {
	Analyzer   string
	K1, B      float64
	Highlights bool
}

// HNSWIndex is the HNSW clause, with defaults filled in. Type is in upper case.
type HNSWIndex struct {
	Dimension, EFC, M, M0                                 int
	LM                                                    float64
	Type                                                  string
	Distance                                              Distance
	ExtendCandidates, KeepPrunedConnections, HashedVector bool
}

// DefineEvent is DEFINE EVENT. When is true where it was left out.
type DefineEvent struct {
	Mode        DefineMode
	Name, Table Expr
	Async       *AsyncEvent
	When        Expr
	Then        []Expr
	Comment     Expr
}

// AsyncEvent is ASYNC RETRY Retry MAXDEPTH MaxDepth, with defaults filled in.
type AsyncEvent struct{ Retry, MaxDepth int }

// DefineFunction is DEFINE FUNCTION fn::Name.
type DefineFunction struct {
	Mode       DefineMode
	Name       string
	Params     []TypedParam
	Returns    *value.Type
	Body       *Block
	Permission Permission
	Comment    Expr
}

// DefineParam is DEFINE PARAM $Name.
type DefineParam struct {
	Mode       DefineMode
	Name       string
	Value      Expr
	Permission Permission
	Comment    Expr
}

// DefineAnalyzer is DEFINE ANALYZER. Tokenizers are in upper case.
type DefineAnalyzer struct {
	Mode       DefineMode
	Name       Expr
	Function   string // Without fn::.
	Tokenizers []string
	Filters    []AnalyzerFilter
	Comment    Expr
}

// AnalyzerFilter is one filter, such as NGRAM(Min, Max) or SNOWBALL(Arg). Name is in upper case.
type AnalyzerFilter struct {
	Name     string
	Min, Max int
	Arg      string
}

func (*DefineNamespace) schemaStatement() {}
func (*DefineDatabase) schemaStatement()  {}
func (*DefineSequence) schemaStatement()  {}
func (*DefineBucket) schemaStatement()    {}
func (*DefineAPI) schemaStatement()       {}
func (*DefineConfig) schemaStatement()    {}
func (*DefineModule) schemaStatement()    {}
func (*DefineUser) schemaStatement()      {}
func (*DefineAccess) schemaStatement()    {}
func (*DefineTable) schemaStatement()     {}
func (*DefineField) schemaStatement()     {}
func (*DefineIndex) schemaStatement()     {}
func (*DefineEvent) schemaStatement()     {}
func (*DefineFunction) schemaStatement()  {}
func (*DefineParam) schemaStatement()     {}
func (*DefineAnalyzer) schemaStatement()  {}
func (*AlterSystem) schemaStatement()     {}
func (*AlterNamespace) schemaStatement()  {}
func (*AlterDatabase) schemaStatement()   {}
func (*AlterTable) schemaStatement()      {}
func (*AlterField) schemaStatement()      {}
func (*AlterIndex) schemaStatement()      {}
func (*AlterSequence) schemaStatement()   {}
func (*Remove) schemaStatement()          {}
func (*Rebuild) schemaStatement()         {}
func (*Info) schemaStatement()            {}
