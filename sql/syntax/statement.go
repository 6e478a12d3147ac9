package syntax

import "github.com/varodb/varo/sql/value"

// Select is the SELECT statement. Clauses that were left out are nil.
type Select struct {
	Projection Projection
	Omit       []Expr
	Only       bool
	From       []Expr
	With       *IndexHint
	Where      Expr
	Split      []*Path
	Group      *Group
	Order      *Order
	Limit      Expr
	Start      Expr
	Fetch      []Expr
	Version    Expr
	Timeout    Expr
	TempFiles  bool
	Explain    *ExplainClause
}

// Projection is the list after SELECT or RETURN. With Value it has one column.
type Projection struct {
	Value   bool
	Columns []Column
}

// Column is Expr AS Alias, or * when Expr is nil.
type Column struct {
	Expr  Expr
	Alias *Path
}

// IndexHint is WITH INDEX Names, or WITH NOINDEX when Names is empty.
type IndexHint struct{ Names []string }

// Group is GROUP BY Keys, or GROUP ALL when Keys is empty.
type Group struct{ Keys []*Path }

// Order is ORDER BY Terms, or ORDER BY RAND().
type Order struct {
	Random bool
	Terms  []OrderTerm
}

// OrderTerm is one key of an Order.
type OrderTerm struct {
	Path                         *Path
	Collate, Numeric, Descending bool
}

// ExplainClause is a trailing EXPLAIN [FULL].
type ExplainClause struct {
	Full bool `parser:"'EXPLAIN' @'FULL'?"`
}

// Explain is EXPLAIN [ANALYZE] [FORMAT TEXT|JSON] Statement.
type Explain struct {
	Analyze, JSON bool
	Statement     Expr
}

// Verb tells the statements apart that share Mutation.
type Verb uint8

// The verbs.
const (
	Create Verb = iota
	Update
	Upsert
	Delete
)

// Mutation is CREATE, UPDATE, UPSERT or DELETE.
type Mutation struct {
	Verb    Verb
	Only    bool
	Targets []Expr
	With    *IndexHint
	Data    *Data
	Where   Expr
	Output  *Output
	Version Expr
	Timeout Expr
	Explain *ExplainClause
}

// Data is the clause that changes a record. Exactly one field is set.
type Data struct {
	Set                            []Assignment
	Unset                          []*Path
	Content, Merge, Patch, Replace Expr
}

// Assignment is Path Op Value, where Op is one of = += -= +?=.
type Assignment struct {
	Path  *Path
	Op    string
	Value Expr
}

// Output is the RETURN clause of a write.
type Output struct {
	Kind       OutputKind
	Projection Projection
}

// OutputKind says what a write returns for each record.
type OutputKind uint8

// The forms of RETURN.
const (
	OutputProjection OutputKind = iota
	OutputNone
	OutputNull
	OutputDiff
	OutputBefore
	OutputAfter
)

// Insert is the INSERT statement. It has either Value, or Columns and Rows.
type Insert struct {
	Relation, Ignore bool
	Into             Expr
	Value            Expr
	Columns          []*Path
	Rows             [][]Expr
	OnDuplicate      []Assignment
	Output           *Output
	Version          Expr
	Timeout          Expr
}

// Relate is RELATE From->Edge->To, whichever way the arrows were written.
type Relate struct {
	Only           bool
	From, Edge, To Expr
	Unique         bool
	Data           *Data
	Output         *Output
	Timeout        Expr
}

// Let is LET $Name: Type = Value.
type Let struct {
	Name  string
	Type  *value.Type
	Value Expr
}

// Return is RETURN Value FETCH Fetch.
type Return struct {
	Value Expr
	Fetch []Expr
}

// If is a chain of conditions, in either spelling.
type If struct {
	Branches []Branch
	Else     Expr
}

// Branch is one condition of an If, and its result.
type Branch struct{ Cond, Then Expr }

// For is FOR $Name IN Over Body.
type For struct {
	Name string
	Over Expr
	Body *Block
}

// Break is BREAK.
type Break struct{}

// Continue is CONTINUE.
type Continue struct{}

// Throw is THROW Value.
type Throw struct{ Value Expr }

// Sleep is SLEEP Duration.
type Sleep struct{ Duration Expr }

// Begin is BEGIN. It and the statements below stand only at the top level.
type Begin struct{}

// Commit is COMMIT.
type Commit struct{}

// Cancel is CANCEL.
type Cancel struct{}

// Use is USE NS Namespace DB Database, or USE DEFAULT.
type Use struct {
	Namespace, Database Expr
	Default             bool
}

// Option is OPTION Name = Enabled. Name is in upper case.
type Option struct {
	Name    string
	Enabled bool
}

// Live is LIVE SELECT.
type Live struct {
	Diff       bool
	Projection Projection
	From       Expr
	Where      Expr
	Fetch      []Expr
	Snapshot   bool // WITH SNAPSHOT
	Since      Expr
}

// Kill is KILL ID.
type Kill struct{ ID Expr }

// ShowChanges is SHOW CHANGES FOR TABLE Table, or FOR DATABASE when Table is empty.
type ShowChanges struct {
	Table string
	Since Expr
	Limit Expr
}
