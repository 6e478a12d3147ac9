package syntax

import "github.com/varodb/varo/sql/value"

// Change is what an ALTER does to one clause: nothing (the zero value), Set it
// To something, or Drop it.
type Change[T any] struct {
	Set, Drop bool
	To        T
}

// AlterSystem is ALTER SYSTEM.
type AlterSystem struct {
	QueryTimeout Change[Expr]
	Compact      bool
}

// AlterNamespace is ALTER NAMESPACE, on the selected one.
type AlterNamespace struct{ Compact bool }

// AlterDatabase is ALTER DATABASE, on the selected one.
type AlterDatabase struct{ Compact bool }

// AlterTable is ALTER TABLE. Clauses that were left out are nil.
type AlterTable struct {
	IfExists    bool
	Name        Expr
	Type        *TableType
	Schemafull  *bool
	Permissions *Permissions
	ChangeFeed  Change[*ChangeFeed]
	Comment     Change[Expr]
	Compact     bool
}

// AlterField is ALTER FIELD. DefaultAlways goes with Default.
type AlterField struct {
	IfExists               bool
	Name, Table            Expr
	Type                   Change[*value.Type]
	Flexible, ReadOnly     Change[struct{}]
	Value, Assert, Default Change[Expr]
	DefaultAlways          bool
	Reference              Change[*Reference]
	Permissions            *Permissions
	Comment                Change[Expr]
}

// AlterIndex is ALTER INDEX.
type AlterIndex struct {
	IfExists      bool
	Name, Table   Expr
	PrepareRemove bool
	Comment       Change[Expr]
}

// AlterSequence is ALTER SEQUENCE. Timeout is nil where it was left out, and
// NONE takes the timeout away.
type AlterSequence struct {
	IfExists bool
	Name     Expr
	Timeout  Expr
}

// Entity is the kind of thing that a REMOVE names.
type Entity uint8

// The entities.
const (
	EntityNamespace Entity = iota
	EntityDatabase
	EntityTable
	EntityField
	EntityIndex
	EntityEvent
	EntityFunction
	EntityParam
	EntityAnalyzer
	EntitySequence
	EntityUser
	EntityAccess
	EntityAPI
	EntityBucket
	EntityConfig
	EntityModule
)

// Remove is REMOVE Entity Name. The Name of a function, parameter or module is
// a string Literal without fn::, $ or mod::, and that of a config is API,
// GRAPHQL or DEFAULT.
type Remove struct {
	Entity   Entity
	Expunge  bool // AND EXPUNGE, of a namespace, database or table.
	IfExists bool
	Name     Expr
	Table    Expr  // Of a field, index or event.
	Level    Level // Of a user or access method.
}

// Rebuild is REBUILD INDEX.
type Rebuild struct {
	IfExists     bool
	Name, Table  Expr
	Concurrently bool
}

// Info is INFO FOR Target.
type Info struct {
	Target    InfoTarget
	Name      Expr   // Of a table, user or index.
	Table     Expr   // Of an index.
	Level     *Level // Of a user; nil where it was left out.
	Version   Expr
	Structure bool
}

// InfoTarget says what an Info describes.
type InfoTarget uint8

// The targets.
const (
	InfoRoot InfoTarget = iota
	InfoNamespace
	InfoDatabase
	InfoTable
	InfoUser
	InfoIndex
)
