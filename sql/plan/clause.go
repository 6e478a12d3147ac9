package plan

import (
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/syntax"
)

// maxTerms bounds the terms that one clause offers to indexes; the rest are left
// to the filter. Each branch of an OR copies the terms around it.
const maxTerms = 32

// clause is a conjunction.
type clause struct {
	terms   []term
	guards  []int       // Operands that must be truthy.
	choices [][]*clause // The branches of each OR.
	// opaque says that some conjunct is none of the above.
	opaque bool

	lookups []lookup
	idTerms []int
}

// term compares a path of the row with operands.
type term struct {
	path string
	op   operator
	// operands has several entries only for opEqual, where any may match.
	operands []int
	// spread says that the query wrote path.* where the index has path.
	spread bool
}

type operator uint8

const (
	opEqual operator = iota
	opIn
	opLess
	opLessEqual
	opGreater
	opGreaterEqual
	opContains
	opContainsAny
	opContainsAll
)

// What an operator means with the path on its left, and on its right.
var (
	pathOnLeft = map[syntax.Op]operator{
		syntax.OpEqual: opEqual, syntax.OpExactEqual: opEqual, syntax.OpInside: opIn,
		syntax.OpLess: opLess, syntax.OpLessEqual: opLessEqual,
		syntax.OpGreater: opGreater, syntax.OpGreaterEqual: opGreaterEqual,
		syntax.OpContains: opContains, syntax.OpContainsAll: opContainsAll,
		syntax.OpContainsAny: opContainsAny, syntax.OpAnyInside: opContainsAny,
	}
	pathOnRight = map[syntax.Op]operator{
		syntax.OpEqual: opEqual, syntax.OpExactEqual: opEqual, syntax.OpContains: opIn,
		syntax.OpLess: opGreater, syntax.OpLessEqual: opGreaterEqual,
		syntax.OpGreater: opLess, syntax.OpGreaterEqual: opLessEqual,
		syntax.OpInside: opContains, syntax.OpAllInside: opContainsAll,
		syntax.OpAnyInside: opContainsAny, syntax.OpContainsAny: opContainsAny,
	}
)

// lookup pairs the columns of an index with the terms of a clause.
type lookup struct {
	index   *catalog.Index
	columns []columnTerms
}

type columnTerms struct {
	path  string
	terms []int
}

// clause reads the condition e, which holds only together with the terms outer.
func (b *builder) clause(e syntax.Expr, outer []term) *clause {
	c := &clause{terms: slices.Clone(outer)}
	var disjunctions [][]syntax.Expr
	for _, conjunct := range flatten(nil, e, syntax.OpAnd) {
		branches := flatten(nil, conjunct, syntax.OpOr)
		if b.noIndex || len(c.terms) == maxTerms {
			c.opaque = true
		} else if t, ok := b.term(branches); ok {
			c.terms = append(c.terms, t)
		} else if len(branches) > 1 {
			disjunctions = append(disjunctions, branches)
		} else if b.Fixed(conjunct) {
			c.guards = append(c.guards, b.operand(conjunct))
		} else {
			c.opaque = true
		}
	}
	for _, branches := range disjunctions {
		choice := make([]*clause, len(branches))
		for i, branch := range branches {
			choice[i] = b.clause(branch, c.terms)
		}
		c.choices = append(c.choices, choice)
	}

	c.idTerms = c.termsOn(idPath)
	for _, ix := range b.indexes {
		l := lookup{index: ix}
		for _, path := range ix.Columns {
			name, _ := b.listOrPath(path)
			l.columns = append(l.columns, columnTerms{name, c.termsOn(name)})
		}
		if len(l.columns[0].terms) > 0 || len(b.Order) > 0 {
			c.lookups = append(c.lookups, l)
		}
	}
	return c
}

const idPath = "id"

func (c *clause) termsOn(path string) (found []int) {
	for i, t := range c.terms {
		if t.path == path {
			found = append(found, i)
		}
	}
	return found
}

// flatten appends the operands of a chain of op.
func flatten(dst []syntax.Expr, e syntax.Expr, op syntax.Op) []syntax.Expr {
	if chain, ok := e.(*syntax.Binary); ok && chain.Op == op {
		return flatten(flatten(dst, chain.Left, op), chain.Right, op)
	}
	if e == nil {
		return dst
	}
	return append(dst, e)
}

// term reads one comparison, or several equalities on one path joined by OR.
func (b *builder) term(branches []syntax.Expr) (term, bool) {
	var t term
	var operands []syntax.Expr
	for _, branch := range branches {
		next, operand := b.comparison(branch)
		if operand == nil || len(branches) > 1 && next.op != opEqual || len(operands) > 0 && next.path != t.path {
			return term{}, false
		}
		t, operands = next, append(operands, operand)
	}
	if !b.isKeyed(t.path) {
		return term{}, false
	}
	for _, operand := range operands {
		t.operands = append(t.operands, b.operand(operand))
	}
	return t, true
}

// comparison returns the fixed side of e, if the other is a path of the row.
func (b *builder) comparison(e syntax.Expr) (term, syntax.Expr) {
	binary, ok := e.(*syntax.Binary)
	if !ok {
		return term{}, nil
	}
	side, operand, operators := binary.Left, binary.Right, pathOnLeft
	if b.storedPath(side) == "" {
		side, operand, operators = binary.Right, binary.Left, pathOnRight
	}
	path, spread := b.listOrPath(side)
	op, known := operators[binary.Op]
	if !known || path == "" || spread && op < opContains || !b.Fixed(operand) {
		return term{}, nil
	}
	return term{path: path, op: op, spread: spread}, operand
}

// listOrPath is storedPath, but names tags.* as tags, as indexes do.
func (b *builder) listOrPath(e syntax.Expr) (path string, spread bool) {
	if path = b.storedPath(e); path == "" {
		return "", false
	}
	if list := ordered.ListPath(e.(*syntax.Path)); list != nil {
		return syntax.PrintParts(list), true
	}
	return path, false
}

// isKeyed reports whether path is the id or a column of an index.
func (b *builder) isKeyed(path string) bool {
	for _, ix := range b.indexes {
		for _, column := range ix.Columns {
			if name, _ := b.listOrPath(column); name == path {
				return true
			}
		}
	}
	return path == idPath
}
