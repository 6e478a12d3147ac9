// Package catalog stores definitions and serves them as immutable versions
// that any number of transactions share.
//
// Each definition has a key of its own, which holds its SurrealQL and its
// numeric spaces. The root and each database also have a version key, holding
// a random token that every change replaces. A transaction reads that key
// before it uses a version, so a change of schema conflicts with the writers
// that relied on the old one, and a token whose transaction never committed is
// never found again.
//
// In a stored Def, names, comments, keys and durations are literals; Constant
// and Text read them.
package catalog

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Root is one version of all that is defined above the databases.
type Root struct {
	Version      string
	Namespaces   map[string]*Namespace
	Users        map[string]*User
	Accesses     map[string]*Access
	Defaults     *Defaults     // Nil without DEFINE CONFIG DEFAULT.
	QueryTimeout time.Duration // Set by ALTER SYSTEM; 0 for no limit.
}

// Defaults is what a session selects when it names nothing. Either may be empty.
type Defaults struct{ Namespace, Database string }

// Namespace is a namespace and what is defined on it.
type Namespace struct {
	ID        int64 // Counts the namespaces defined before; shown by INFO.
	Name      string
	Def       *syntax.DefineNamespace
	Databases map[string]*Listing
	Users     map[string]*User
	Accesses  map[string]*Access
}

// Listing is a database as its namespace lists it.
type Listing struct {
	ID    int64
	Space keys.Space
	Name  string
	Def   *syntax.DefineDatabase
}

// Memo holds what the executor compiled for one version of a database.
type Memo = atomic.Value

// Database is one version of a database's schema. The catalog uses the
// sections of its Space from ReservedSections up, and deletes all of them with
// the database.
type Database struct {
	Version         string
	Space           keys.Space
	Namespace, Name string
	Strict          bool
	ChangeFeed      *syntax.ChangeFeed
	Tables          map[string]*Table
	Functions       map[string]*Function // By name without fn::.
	Params          map[string]*Param
	Analyzers       map[string]*Analyzer
	Sequences       map[string]*Sequence
	APIs            map[string]*API // By path.
	Buckets         map[string]*Bucket
	Users           map[string]*User
	Accesses        map[string]*Access
	APIConfig       *syntax.APIConfig
	GraphQL         *syntax.GraphQLConfig
	Memo            Memo

	feed       uint64
	deriveOnce sync.Once
	bySpace    map[keys.Space]*Table
	views      map[string][]*Table
}

// ViewsOf returns the views that select from table, by name.
func (d *Database) ViewsOf(table string) []*Table {
	d.deriveOnce.Do(d.derive)
	return d.views[table]
}

// TableBySpace returns the table whose records are in space, or nil.
func (d *Database) TableBySpace(space keys.Space) *Table {
	d.deriveOnce.Do(d.derive)
	return d.bySpace[space]
}

func (d *Database) derive() {
	d.bySpace = make(map[keys.Space]*Table, len(d.Tables))
	d.views = map[string][]*Table{}
	for _, t := range d.Tables {
		d.bySpace[t.Space] = t
		for _, source := range t.Sources() {
			d.views[source] = append(d.views[source], t)
		}
	}
	for _, views := range d.views {
		slices.SortFunc(views, func(a, b *Table) int { return strings.Compare(a.Name, b.Name) })
	}
}

// successor returns a version with the same definitions and nothing derived.
func (d *Database) successor(version string) *Database {
	return &Database{
		Version: version, Space: d.Space, Namespace: d.Namespace, Name: d.Name,
		Strict: d.Strict, ChangeFeed: d.ChangeFeed, feed: d.feed,
		Tables: d.Tables, Functions: d.Functions, Params: d.Params, Analyzers: d.Analyzers,
		Sequences: d.Sequences, APIs: d.APIs, Buckets: d.Buckets,
		Users: d.Users, Accesses: d.Accesses, APIConfig: d.APIConfig, GraphQL: d.GraphQL,
	}
}

// Table is a table or a view. Its lists are sorted by name, which puts a field
// before those nested in it.
type Table struct {
	ID        int64
	Space     keys.Space
	Name      string
	Def       *syntax.DefineTable
	ViewSpace keys.Space // A view's hidden state.
	Fields    []*Field
	Indexes   []*Index
	Events    []*Event

	feed uint64
}

// Sources returns the tables that a view selects from, each once.
func (t *Table) Sources() []string {
	if t.Def == nil || t.Def.View == nil {
		return nil
	}
	var names []string
	for _, from := range t.Def.View.From {
		if table, ok := from.(*syntax.TableName); ok && !slices.Contains(names, table.Name) {
			names = append(names, table.Name)
		}
	}
	return names
}

// Field returns the field whose FieldName is name, or nil.
func (t *Table) Field(name string) *Field { return find(t.Fields, name) }

// Index returns the index called name, or nil.
func (t *Table) Index(name string) *Index { return find(t.Indexes, name) }

// Event returns the event called name, or nil.
func (t *Table) Event(name string) *Event { return find(t.Events, name) }

// Field is a field of a table.
type Field struct {
	Name string // FieldName of Path's parts.
	Path *syntax.Path
	Def  *syntax.DefineField
}

// FieldName prints the path of a field, without quoting a leading keyword.
func FieldName(parts []syntax.Part) string {
	// After a dot, a keyword is an ordinary name.
	return strings.TrimPrefix(syntax.Print(&syntax.Path{Start: &syntax.Param{Name: "this"}, Parts: parts}), "$this.")
}

// Index is an index of a table.
type Index struct {
	Space   keys.Space
	Name    string
	Columns []*syntax.Path
	Def     *syntax.DefineIndex

	Building bool   // Writers keep it up, but it is not yet complete.
	Retiring bool   // Marked by PREPARE REMOVE.
	Failure  string // Why its build stopped for good.
	Rows     int64  // How many records its build visited.
}

// Usable reports whether a reader may answer from the index.
func (ix *Index) Usable() bool { return !ix.Building && !ix.Retiring && ix.Failure == "" }

// Event is an event of a table.
type Event struct {
	Name string
	Def  *syntax.DefineEvent
}

// Function is a user's function.
type Function struct{ Def *syntax.DefineFunction }

// Param is a parameter of a database.
type Param struct {
	Value value.Value
	Def   *syntax.DefineParam
}

// Analyzer is a text analyzer.
type Analyzer struct {
	Name string
	Def  *syntax.DefineAnalyzer
}

// Sequence is a counter. Sequences hands out its values.
type Sequence struct {
	Space        keys.Space
	Name         string
	Batch, Start int64
	Timeout      time.Duration // Applies where Def has one.
	Def          *syntax.DefineSequence

	nonce string // Tells this sequence from any other that was given its space.
}

// API is a custom endpoint.
type API struct {
	Path string
	Def  *syntax.DefineAPI
}

// Bucket is a store of files. Backend is empty where it was left out.
type Bucket struct {
	Space         keys.Space
	Name, Backend string
	Def           *syntax.DefineBucket
}

// User is a system user. Def has a Passhash and no Password.
type User struct {
	Name, Hash string
	// SigningKey signs the user's tokens. Every new definition has a new one,
	// which ends the tokens issued before.
	SigningKey string
	Def        *syntax.DefineUser
}

// Access is an access method. Def.JWT is never nil, and Space is for its grants.
type Access struct {
	Space keys.Space
	Name  string
	Def   *syntax.DefineAccess
}

// Constant returns the value of a literal in a stored Def, or NONE for a clause
// that was left out.
func Constant(e syntax.Expr) value.Value {
	switch e := e.(type) {
	case *syntax.Literal:
		return e.Value
	case *syntax.Unary:
		if n := Constant(e.Operand); e.Op == '-' && n.Kind() == value.KindInt {
			return value.Int(-n.Int())
		}
	}
	return value.None
}

// Text returns the string that Constant finds, or "".
func Text(e syntax.Expr) string {
	if v := Constant(e); v.Kind() == value.KindString {
		return v.Str()
	}
	return ""
}

// Duration returns the duration that Constant finds, or 0.
func Duration(e syntax.Expr) time.Duration {
	if v := Constant(e); v.Kind() == value.KindDuration {
		return v.Dur().Std()
	}
	return 0
}

// Literal returns a string as a Def holds it.
func Literal(text string) syntax.Expr { return &syntax.Literal{Value: value.String(text)} }
