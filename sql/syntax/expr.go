// Package syntax turns SurrealQL text into a tree and back. A printed tree
// parses to the same tree. Trees are immutable once returned.
package syntax

import "github.com/varodb/varo/sql/value"

// Expr is any expression. Every statement is one too, so that blocks and
// subqueries need no wrapper. All nodes are pointers.
type Expr interface{ print(*printer) }

// Literal is a value written out: NONE, NULL, a bool, number, string, duration,
// datetime, UUID, bytes, regex, file or point.
type Literal struct {
	Value value.Value
	// Slot, when above 0, says that the statement cache lifted this literal out:
	// its value is argument Slot-1 of each run, and Value only shows its kind.
	Slot int
}

// Param is $Name.
type Param struct{ Name string }

// TableName is a bare name where a table is expected, as after FROM or CREATE.
type TableName struct{ Name string }

// Constant is a built-in constant such as math::pi. Name is in lower case.
type Constant struct{ Name string }

// Array is [Items].
type Array struct{ Items []Expr }

// Set is {Items,}.
type Set struct{ Items []Expr }

// Object is { Key: Value }, in the order written.
type Object struct{ Entries []ObjectEntry }

// ObjectEntry is one key of an Object.
type ObjectEntry struct {
	Key   string
	Value Expr
}

// RecordID is Table:Key. Key is a Literal, Array, Object, Range or KeyGenerator.
type RecordID struct {
	Table string
	Key   Expr
}

// KeyGenerator is rand(), ulid() or uuid() as the key of a RecordID.
type KeyGenerator struct{ Name string }

// Range is Begin..End and its variants. An open end is nil.
type Range struct {
	Begin, End    Expr
	BeginExcluded bool
	EndIncluded   bool
}

// Mock is |Table:Count|, or |Table:Keys| when Keys is not nil.
type Mock struct {
	Table string
	Count int64
	Keys  *Range
}

// Unary is !Operand, -Operand or +Operand.
type Unary struct {
	Op      byte
	Operand Expr
}

// Cast is <Type> Operand.
type Cast struct {
	Type    *value.Type
	Operand Expr
}

// Binary is Left Op Right.
type Binary struct {
	Op          Op
	Left, Right Expr
}

// Op is a binary operator. Spellings that mean the same share one Op.
type Op uint8

// The binary operators.
const (
	OpOr Op = iota
	OpAnd
	OpNullCoalesce   // ??
	OpTruthyCoalesce // ?:
	OpAdd
	OpSubtract
	OpMultiply
	OpDivide
	OpRemainder
	OpPower
	OpEqual      // = IS
	OpExactEqual // ==
	OpNotEqual
	OpAllEqual // *=
	OpAnyEqual // ?=
	OpLess
	OpLessEqual
	OpGreater
	OpGreaterEqual
	OpContains
	OpContainsNot
	OpContainsAll
	OpContainsAny
	OpContainsNone
	OpInside // IN
	OpNotInside
	OpAllInside
	OpAnyInside
	OpNoneInside
	OpOutside
	OpIntersects
)

// Match is the full-text operator: Left @@ Right, or @Ref,OR@.
type Match struct {
	Left, Right Expr
	Ref         *int
	AnyTerm     bool
}

// Nearest is the vector operator: Left <|K|> Right, <|K,Effort|> or <|K,Distance|>.
type Nearest struct {
	Left, Right Expr
	K, Effort   int
	Distance    *Distance
}

// Distance is a vector metric. Name is in upper case; Order is Minkowski's.
type Distance struct {
	Name  string
	Order float64
}

// Call calls a function by name. A built-in's Name is in lower case; a user's
// keeps its prefix: fn::, mod:: or ml::.
type Call struct {
	Name    string
	Version string // Of an ml:: model.
	Args    []Expr
}

// Script is function(Args) { Source }, in JavaScript.
type Script struct {
	Args   []Expr
	Source string
}

// Closure is |Params| -> Returns Body.
type Closure struct {
	Params  []TypedParam
	Returns *value.Type
	Body    Expr
}

// TypedParam is $Name: Type. Type is nil where it was left out.
type TypedParam struct {
	Name string
	Type *value.Type
}

// Block is { Body; }.
type Block struct{ Body []Expr }

// Path is an idiom: Parts applied in turn to Start, or to the current row when
// Start is nil. Parentheses end a path: in (a.b)[0], Start is the Path a.b.
type Path struct {
	Start Expr
	Parts []Part
}

// Part is one step of a Path.
type Part interface{ printPart(*printer) }

// FieldPart is .Name.
type FieldPart struct{ Name string }

// IndexPart is [Index].
type IndexPart struct{ Index Expr }

// AllPart is .* or [*].
type AllPart struct{}

// LastPart is [$].
type LastPart struct{}

// FlattenPart is ... or ….
type FlattenPart struct{}

// OptionalPart is .?, which ends the path at NONE.
type OptionalPart struct{}

// WherePart is [WHERE Cond] or [?Cond].
type WherePart struct{ Cond Expr }

// MethodPart is .Name(Args).
type MethodPart struct {
	Name string
	Args []Expr
}

// InvokePart is (Args) after something that yields a closure.
type InvokePart struct{ Args []Expr }

// DestructurePart is .{ Fields }.
type DestructurePart struct{ Fields []Destructured }

// Destructured is Name alone, Name: Value, or Name followed by Parts, which is
// one AllPart or one DestructurePart.
type Destructured struct {
	Name  string
	Value Expr
	Parts []Part
}

// RecursePart is .{Min..Max+instruction}(Body). Without parentheses Body is
// nil, and the rest of the path is repeated. Min and Max are nil when open;
// {N} sets both.
type RecursePart struct {
	Min, Max    *int
	Instruction RecurseInstruction
	Inclusive   bool
	Target      Expr // Of +shortest.
	Body        []Part
}

// RecurseInstruction says what a recursion returns.
type RecurseInstruction uint8

// The recursion instructions.
const (
	RecurseLast RecurseInstruction = iota
	RecursePaths
	RecurseCollect
	RecurseShortest
)

// RepeatPart is .@, the place where a recursion goes on. A leading @ that
// stands for the current row leaves no part.
type RepeatPart struct{}

// LookupPart is one graph or reference step: ->edge, <-?, <~(table FIELD f) or
// ->(SELECT … FROM edge WHERE …).
type LookupPart struct {
	Direction Direction
	Targets   []LookupTarget // Empty for ?.
	// Query holds the clauses, if there are any. Its From is empty, and so is its
	// Projection unless the step begins with SELECT.
	Query *Select
	Alias *Path
}

// LookupTarget is a table that a lookup visits.
type LookupTarget struct {
	Table string
	Keys  *Range
	Field string // The referencing field, for <~.
}

// Direction is the arrow of a lookup.
type Direction uint8

// The directions.
const (
	Out        Direction = iota // ->
	In                          // <-
	Both                        // <->
	Referenced                  // <~
)
