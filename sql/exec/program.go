package exec

import (
	"errors"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
)

// Program is a compiled list of statements. It is safe to share.
type Program struct{ statements []statement }

// Writes reports whether any statement may write.
func (p *Program) Writes() bool {
	for i := range p.statements {
		if p.statements[i].writes {
			return true
		}
	}
	return false
}

type statement struct {
	eval    evalFunc
	role    statementRole
	writes  bool
	outcome string // Result.Type.
}

type statementRole uint8

const (
	plainStatement statementRole = iota
	indexStatement               // A DEFINE INDEX that can be undone by removing the index.
	beginStatement
	commitStatement
	cancelStatement
)

var (
	errNestedBegin   = errors.New("BEGIN stands inside another transaction")
	errStrayCommit   = errors.New("COMMIT stands outside a BEGIN block")
	errStrayCancel   = errors.New("CANCEL stands outside a BEGIN block")
	errMissingCommit = errors.New("the transaction has no COMMIT, so it was cancelled")
)

// Compile compiles the statements of one request.
func Compile(trees []syntax.Expr) (*Program, error) {
	var c compiler
	p := &Program{make([]statement, len(trees))}
	closuresWrite := false // A later statement may call one.
	for i, tree := range trees {
		s := &p.statements[i]
		switch tree := tree.(type) {
		case *syntax.Begin:
			s.role, s.eval = beginStatement, failing(errNestedBegin)
		case *syntax.Commit:
			s.role, s.eval = commitStatement, failing(errStrayCommit)
		case *syntax.Cancel:
			s.role, s.eval = cancelStatement, failing(errStrayCancel)
		case *syntax.Live:
			s.outcome = "live"
		case *syntax.Kill:
			s.outcome = "kill"
		case *syntax.DefineIndex:
			if !tree.Unique || tree.Mode != syntax.DefineOverwrite {
				s.role = indexStatement
			}
		}
		if s.eval == nil {
			c.listed = tree
			s.eval, s.writes = c.expr(tree), closuresWrite || analyze.MayWrite(tree)
			closuresWrite = closuresWrite || s.writes && analyze.Contains[*syntax.Closure](tree)
		}
	}
	return p, c.err
}
