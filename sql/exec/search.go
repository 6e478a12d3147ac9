package exec

import (
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// searchQuery is what a WHERE clause asks of full-text and vector indexes. Its
// operators are also evaluated on each row, so an index only proposes rows.
type searchQuery struct {
	matches []*match
	nearest *nearest
	// rankedBy is the reference whose score alone orders the rows, descending.
	rankedBy evalFunc
}

// searchRun is the state of a searchQuery in one run of its statement.
type searchRun struct {
	*searchQuery
	texts   []*textSearch
	vectors nearestRun

	// scanned is the table whose stored records are being visited, if any.
	scanned *table
}

// searchQuery returns nil unless where has @@ or <|k|>.
func (c *compiler) searchQuery(where syntax.Expr) *searchQuery {
	q := &searchQuery{}
	syntax.Walk(where, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Match:
			q.matches = append(q.matches, c.newMatch(node))
		case *syntax.Nearest:
			if q.nearest == nil && isConjunct(where, node) {
				q.nearest = c.newNearest(node)
			}
		case *syntax.Select, *syntax.Mutation, *syntax.Path, *syntax.Closure: // They have rows of their own.
			return false
		}
		return true
	})
	if len(q.matches) == 0 && q.nearest == nil {
		return nil
	}
	return q
}

// isConjunct reports whether cond can hold only if e does.
func isConjunct(cond, e syntax.Expr) bool {
	and, ok := cond.(*syntax.Binary)
	return cond == e || ok && and.Op == syntax.OpAnd && (isConjunct(and.Left, e) || isConjunct(and.Right, e))
}

// rankSearch notes whether an index could give a SELECT its rows in their order.
func (c *compiler) rankSearch(s *selection, e *syntax.Select) {
	if s.search.nearest != nil {
		s.order, s.anyOrder = nil, false
		return
	}
	if e.Order == nil || e.Order.Random || e.Group != nil || analyze.MayWrite(e) {
		return
	}
	// Equal scores come in the order of their ids.
	terms := e.Order.Terms
	if last := terms[len(terms)-1]; len(terms) == 2 && !last.Descending && syntax.Print(analyze.SourceExpr(&e.Projection, last.Path)) == "id" {
		terms = terms[:1]
	}
	score, ok := analyze.SourceExpr(&e.Projection, terms[0].Path).(*syntax.Call)
	if ok && len(terms) == 1 && terms[0].Descending && score.Name == "search::score" && len(score.Args) == 1 && analyze.Fixed(score.Args[0]) {
		s.search.rankedBy = c.value(score.Args[0])
	}
}

// searchRun returns the state of q, which belongs to the innermost statement.
func (t *Tx) searchRun(q *searchQuery) *searchRun {
	if t.scope.search == nil || t.scope.search.searchQuery != q {
		t.scope.search = &searchRun{searchQuery: q}
	}
	return t.scope.search
}

// searchRoute is a way to a table's rows through search indexes. Exactly one
// field is set.
type searchRoute struct {
	nearest *index
	ranked  *textSearch
	// anyOf are searches such that every matching row is a hit of one of them.
	anyOf []*textSearch
}

// openSearch gives s a route, and reports false if the search indexes have none.
func (t *Tx) openSearch(s *scan) (bool, error) {
	run := t.searchRun(s.search)
	if run.nearest != nil {
		ix, err := t.openNearest(run, s.table)
		if err != nil {
			return false, err
		}
		if ix != nil && s.ids == nil && t.mayRead(s, ix) {
			s.route = &searchRoute{nearest: ix}
			return true, nil
		}
	}
	if s.ids != nil {
		return false, nil
	}
	if ranked := t.rankedSearch(run, s); ranked != nil {
		s.route, s.ordered = &searchRoute{ranked: ranked}, true
	} else if anyOf := t.covering(run, s, s.cond); anyOf != nil {
		s.route = &searchRoute{anyOf: anyOf}
	}
	return s.route != nil, nil
}

// mayRead reports whether an index is whole, allowed, and holds what the caller sees.
func (t *Tx) mayRead(s *scan, ix *index) bool {
	if !ix.whole() || s.hint != nil && !slices.Contains(s.hint.Names, ix.Name) {
		return false
	}
	var reads analyze.FieldSet
	reads.Add(ix.Columns[0])
	return !slices.ContainsFunc(s.table.opaque(t.restricted(auth.View)), func(rule *fieldRule) bool {
		return reads.Has(rule.root) || rule.root == "id"
	})
}

// indexedSearch returns the search that can answer m for a scan, or nil. The
// filter meets any error again, unless it stops short of it.
func (t *Tx) indexedSearch(run *searchRun, s *scan, m *match) *textSearch {
	ix := s.table.textIndex(m.column)
	if ix == nil || !m.fixed || !t.mayRead(s, ix) {
		return nil
	}
	search, err := t.textSearch(run, m, ix)
	if err != nil {
		return nil
	}
	return search
}

func (t *Tx) rankedSearch(run *searchRun, s *scan) *textSearch {
	if run.rankedBy == nil || s.want == 0 {
		return nil
	}
	ref, err := run.rankedBy(t)
	if err != nil || ref.Kind() != value.KindInt {
		return nil
	}
	if m := run.referenced(int(ref.Int())); m != nil && isConjunct(s.cond, m.Match) {
		return t.indexedSearch(run, s, m)
	}
	return nil
}

// covering returns searches whose hits together hold all rows that meet cond.
func (t *Tx) covering(run *searchRun, s *scan, cond syntax.Expr) []*textSearch {
	switch cond := cond.(type) {
	case *syntax.Match:
		if search := t.indexedSearch(run, s, run.compiled(cond)); search != nil {
			return []*textSearch{search}
		}
	case *syntax.Binary:
		if cond.Op != syntax.OpAnd && cond.Op != syntax.OpOr {
			return nil
		}
		left, right := t.covering(run, s, cond.Left), t.covering(run, s, cond.Right)
		switch {
		case cond.Op == syntax.OpAnd && left != nil:
			return left
		case cond.Op == syntax.OpAnd:
			return right
		case left != nil && right != nil:
			return append(left, right...)
		}
	}
	return nil
}

// searchRecords passes on the stored records that may match.
func (t *Tx) searchRecords(s *scan, visit recordVisitor) error {
	run := t.searchRun(s.search)
	run.scanned = s.table
	for _, m := range run.matches {
		if search := t.indexedSearch(run, s, m); search != nil {
			search.answers = s.table
		}
	}
	defer func() { run.scanned = nil }()
	switch {
	case s.route == nil:
		return s.plannedRecords(t, visit)
	case s.route.nearest != nil:
		return t.nearestRecords(run, s, visit)
	case s.route.ranked != nil:
		return t.rankedRecords(s, visit)
	}
	return t.matchingRecords(s, visit)
}

func (r *searchRoute) explain(tb *table) planStep {
	operation, indexes := "full-text scan", []value.Value{}
	switch {
	case r.nearest != nil:
		operation, indexes = "vector index search", append(indexes, value.String(r.nearest.Name))
	case r.ranked != nil:
		operation, indexes = "full-text top-k", append(indexes, value.String(r.ranked.index.Name))
	}
	for _, search := range r.anyOf {
		indexes = append(indexes, value.String(search.index.Name))
	}
	return step(operation, value.Field{Name: "indexes", Value: value.Array(indexes)}, text("table", tb.Name))
}
