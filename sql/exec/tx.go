package exec

import (
	"context"
	"errors"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/graph"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// MaxDepth bounds how deeply functions, closures, events, computed fields and
// permission clauses may call one another.
const MaxDepth = 120

var errTooDeep = fmt.Errorf("functions, events or computed fields are nested more than %d deep", MaxDepth)

// Tx is the state of one request as it runs in a transaction. Compiled code is
// shared and immutable; all that changes is here. Code that changes the row,
// the variables or the authority puts back what it found before it returns.
type Tx struct {
	engine  *Engine
	ctx     context.Context
	session Session
	txn     kv.Txn
	catalog catalog.View
	db      *database // The selected database; nil until needed and after DDL.

	args    []value.Value // Literals that the statement cache lifted out.
	request value.Fields  // Variables sent with the request.
	vars    []binding     // Innermost last.
	row     rowScope
	scope   queryScope
	authority

	returned    value.Value // Travels beside errReturn.
	recursion   *recursionState
	searched    searchedLists
	found       foundField
	depth       int
	ticks       uint
	writes      uint64 // How many records have changed.
	quiet       bool   // Nobody reads the rows that an import returns.
	importing   bool
	askedWho    bool // The code has read something that only this session has.
	alone       bool // The transaction holds only a DEFINE INDEX, which may finish in the background.
	eventDepth  int  // How many asynchronous events led to this transaction.
	cascade     cascade
	unlinked    unlinkedTable
	afterCommit []func() error
	wakesEvents bool                 // An action in afterCommit does.
	backlogs    []*backlogGrowth     // Each has an action in afterCommit.
	lives       []*live.Subscription // Started by the attempt in hand.

	work   spill.Workspace
	listed *spill.List // The rows of a statement that has just ended; see shaped.

	stack  []value.Value // Arguments of the calls in progress.
	key    []byte        // Scratch for one record key.
	record []byte        // Scratch for one encoded record.
	picked value.Picker
}

// rowScope is what a field name, $this and $parent refer to.
type rowScope struct {
	this, parent value.Value
	inRow        bool
}

// queryScope belongs to the innermost statement that reads rows.
type queryScope struct {
	hoisted []hoistedValue
	group   *groupValues
	search  *searchRun
}

// authority says how permissions apply to the code that is running.
type authority struct {
	trusted   bool // Schema code, such as an event, to which permissions do not apply.
	readOnly  bool
	guardedAt int // In the schema's code, 1 + how many bindings the caller made.
}

// begin starts an attempt in txn.
func (t *Tx) begin(txn kv.Txn) {
	t.txn, t.catalog, t.db = txn, t.engine.catalog.Open(txn), nil
	t.afterCommit, t.backlogs, t.wakesEvents, t.unlinked = nil, nil, false, unlinkedTable{}
	t.cancelLives(0)
}

// undoable runs work, and takes its writes back if it fails.
func (t *Tx) undoable(work func() error) error {
	savepoint, pending, lives := t.txn.Savepoint(), len(t.afterCommit), len(t.lives)
	err := work()
	if err != nil {
		t.txn.RollbackTo(savepoint)
		t.catalog.Reset()
		t.cancelLives(lives)
		t.unlinked = unlinkedTable{}
		t.db, t.afterCommit, t.backlogs, t.wakesEvents = nil, t.afterCommit[:pending], nil, false
	}
	return err
}

// tick is called for each row and each turn of a loop, and now and then looks
// whether the request should stop.
func (t *Tx) tick() error {
	if t.ticks++; t.ticks%256 != 0 {
		return nil
	}
	return t.interrupted()
}

func (t *Tx) interrupted() error {
	if t.ctx.Err() == nil {
		return nil
	}
	return context.Cause(t.ctx)
}

// nested runs code that the schema or a closure supplied, and so may recurse.
func (t *Tx) nested(eval evalFunc) (value.Value, error) {
	if t.depth >= MaxDepth {
		return value.None, errTooDeep
	}
	if err := t.tick(); err != nil {
		return value.None, err
	}
	t.depth++
	v, err := eval(t)
	t.depth--
	if err == errBreak || err == errContinue {
		err = errors.New(err.Error()) // It must not reach a loop of the caller.
	}
	return v, err
}

// on evaluates code with row as the current row.
func (t *Tx) on(row value.Value, eval evalFunc) (value.Value, error) {
	outer := t.row
	t.row.this, t.row.inRow = row, true
	v, err := eval(t)
	t.row = outer
	return v, err
}

// detachedOn evaluates the schema's code on row, out of reach of the rows of
// the statement that caused it.
func (t *Tx) detachedOn(row value.Value, eval evalFunc) (value.Value, error) {
	outer := t.row
	t.row = rowScope{this: row, inRow: true}
	v, err := t.nested(eval)
	t.row = outer
	return v, err
}

// statementScope is what a statement that reads rows sets aside.
type statementScope struct {
	row   rowScope
	scope queryScope
}

// enterStatement makes the current row the $parent.
func (t *Tx) enterStatement() statementScope {
	outer := statementScope{t.row, t.scope}
	if t.row.inRow {
		t.row.parent = t.row.this
	}
	t.scope = queryScope{}
	return outer
}

func (t *Tx) leaveStatement(outer statementScope) {
	for i := range t.scope.hoisted {
		t.scope.hoisted[i].claim.Close()
	}
	t.row, t.scope = outer.row, outer.scope
}

func (t *Tx) selection() (ns, db string, err error) {
	switch ns, db = t.session.Namespace, t.session.Database; {
	case ns == "":
		err = fault.ErrNoNamespace
	case db == "":
		err = fault.ErrNoDatabase
	case !t.session.Identity.Reaches(ns, db):
		err = fmt.Errorf("you may not use the database '%s' of the namespace '%s': %w", db, ns, errForbidden)
	}
	return ns, db, err
}

// existingDatabase returns the selected database, or nil if it is not defined.
func (t *Tx) existingDatabase() (*database, error) {
	if t.db != nil {
		return t.db, nil
	}
	ns, name, err := t.selection()
	if err != nil {
		return nil, err
	}
	def, err := t.catalog.FindDatabase(ns, name)
	if def != nil {
		t.db = compiledDatabase(def)
	}
	return t.db, err
}

// database returns the selected database.
func (t *Tx) database() (*database, error) {
	db, err := t.existingDatabase()
	if db == nil && err == nil {
		_, err = t.catalog.Database(t.session.Namespace, t.session.Database) // It says which level is missing.
	}
	return db, err
}

func (t *Tx) graph(db *database) graph.Graph { return graph.Graph{Txn: t.txn, Space: db.Space} }
