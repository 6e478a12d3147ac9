package exec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/index/fulltext"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// match is a compiled @@.
type match struct {
	*syntax.Match
	field, query evalFunc
	fixed        bool   // The query is the same for every row.
	column       string // The field as an index names it.
	links        []matchLink
}

// matchLink reads a field as a link to records, and a column of theirs.
type matchLink struct {
	records evalFunc
	column  string
}

func (c *compiler) newMatch(e *syntax.Match) *match {
	m := &match{Match: e, field: c.expr(e.Left), query: c.expr(e.Right), fixed: analyze.Fixed(e.Right), column: columnName(e.Left)}
	if path, ok := e.Left.(*syntax.Path); ok {
		for i, part := range path.Parts {
			if _, isField := part.(*syntax.FieldPart); isField && (i > 0 || path.Start != nil) {
				records := c.expr(&syntax.Path{Start: path.Start, Parts: path.Parts[:i]})
				m.links = append(m.links, matchLink{records, columnName(&syntax.Path{Parts: path.Parts[i:]})})
			}
		}
	}
	return m
}

// columnName returns the name that an index on e has for it, or "".
func columnName(e syntax.Expr) string {
	if path, ok := e.(*syntax.Path); ok && path.Start == nil {
		return syntax.PrintParts(path.Parts)
	}
	return ""
}

func (c *compiler) match(e *syntax.Match) evalFunc {
	if _, ok := e.Left.(*syntax.Path); !ok {
		return failing(errors.New("the left side of @@ must be a field with a FULLTEXT index"))
	}
	alone := &searchQuery{matches: []*match{c.newMatch(e)}}
	return func(t *Tx) (value.Value, error) {
		run := t.scope.search
		if run == nil || run.compiled(e) == nil { // It is not in the WHERE clause in hand.
			run = &searchRun{searchQuery: alone}
		}
		search, err := t.rowSearch(run, run.compiled(e))
		if search == nil {
			return value.Bool(false), err
		}
		if _, matches, known, err := t.lookUp(run, search); known || err != nil {
			return value.Bool(matches), err
		}
		doc, err := t.rowDocument(search)
		return value.Bool(search.query.Matches(doc)), err
	}
}

// compiled returns the query's match for e, or nil.
func (q *searchQuery) compiled(e *syntax.Match) *match {
	if i := slices.IndexFunc(q.matches, func(m *match) bool { return m.Match == e }); i >= 0 {
		return q.matches[i]
	}
	return nil
}

// referenced returns the match that a search function names, or nil. A match
// without a reference has 0, and a query's only match answers to any.
func (q *searchQuery) referenced(ref int) (found *match) {
	for _, m := range slices.Backward(q.matches) {
		if m.Ref != nil && *m.Ref == ref {
			return m
		}
		if found == nil && (m.Ref == nil && ref == 0 || len(q.matches) == 1) {
			found = m
		}
	}
	return found
}

// textSearch is a match with its query analysed for one index.
type textSearch struct {
	match    *match
	index    *index
	analyzer *analyzer
	query    *fulltext.Query

	results *fulltext.Search // Nil until needed.
	writes  uint64           // Tx.writes when results began.
	answers *table           // The table whose stored rows results may answer for.
	hit     fulltext.Hit     // The latest that results proposed.
}

func (t *Tx) textSearch(run *searchRun, m *match, ix *index) (*textSearch, error) {
	for _, s := range run.texts {
		if s.match == m && s.index == ix {
			return s, nil
		}
	}
	a, err := t.analyzer(ix.Def.FullText.Analyzer)
	if err != nil {
		return nil, err
	}
	v, err := m.query(t)
	if err != nil {
		return nil, err
	}
	s, words := &textSearch{match: m, index: ix, analyzer: a}, ""
	if !v.IsNullish() {
		if words, err = t.preparedAsSchema(a, v.RawString()); err != nil {
			return nil, err
		}
	}
	if s.query, err = fulltext.NewQuery(a.Analyzer, words, m.AnyTerm); err != nil {
		return nil, err
	}
	if m.fixed {
		run.texts = append(run.texts, s)
	}
	return s, nil
}

// results begins the search of the index, once.
func (t *Tx) results(s *textSearch) (_ *fulltext.Search, err error) {
	if s.results != nil {
		return s.results, nil
	}
	if !s.index.whole() {
		return nil, fmt.Errorf("the index `%s` gives no scores while it is being built or removed", s.index.Name)
	}
	ix := s.index.fullText()
	if s.results, err = ix.Search(t.txn, s.query); err != nil {
		return nil, err
	}
	s.writes = t.writes
	t.engine.backlogs.Saw(ix.Space, ix, s.results.Backlog)
	return s.results, nil
}

// rowSearch returns the search of m for the current row: by an index of the
// row's table, or of a table that the field links to. Without one it is nil.
func (t *Tx) rowSearch(run *searchRun, m *match) (*textSearch, error) {
	tb, err := t.rowTable(run)
	if err != nil {
		return nil, err
	}
	ix := tb.textIndex(m.column)
	for i := 0; ix == nil && i < len(m.links); i++ {
		records, err := m.links[i].records(t)
		if err != nil {
			return nil, err
		}
		if ix, err = t.linkedTextIndex(records, m.links[i].column); err != nil {
			return nil, err
		}
	}
	if ix == nil {
		return nil, nil
	}
	return t.textSearch(run, m, ix)
}

// rowTable returns the table of the current row, or nil.
func (t *Tx) rowTable(run *searchRun) (*table, error) {
	if run.scanned != nil {
		return run.scanned, nil
	}
	return t.tableOfRow(t.row.this)
}

// tableOfRow returns the table of a record or of its id, or nil.
func (t *Tx) tableOfRow(v value.Value) (*table, error) {
	if v.Kind() == value.KindObject {
		v = v.Get("id")
	}
	if v.Kind() != value.KindRecord {
		return nil, nil
	}
	return t.existingTable(v.Record().Table)
}

func (t *Tx) linkedTextIndex(records value.Value, column string) (*index, error) {
	if !records.IsList() {
		tb, err := t.tableOfRow(records)
		return tb.textIndex(column), err
	}
	for _, item := range records.Items() {
		if ix, err := t.linkedTextIndex(item, column); ix != nil || err != nil {
			return ix, err
		}
	}
	return nil, nil
}

// lookUp asks the index about the current row, which spares analysing its text.
// It does not know unless the row is a stored record that the index speaks for.
func (t *Tx) lookUp(run *searchRun, s *textSearch) (score float32, matches, known bool, err error) {
	if run.scanned == nil || s.answers != run.scanned {
		return 0, false, false, nil
	}
	id := t.row.this.Get("id")
	if id.Kind() != value.KindRecord || id.Record().Table != s.answers.Name {
		return 0, false, false, nil
	}
	results, err := t.results(s)
	if err != nil || s.writes != t.writes {
		return 0, false, false, err
	}
	if t.key = keys.AppendRecordKey(t.key[:0], id.Record().Key); bytes.Equal(t.key, s.hit.Record) {
		return s.hit.Score, true, true, nil
	}
	score, matches, err = results.LookUp(t.key)
	return score, matches, true, err
}

func (t *Tx) rowDocument(s *textSearch) (fulltext.Document, error) {
	v, err := s.match.field(t)
	if err != nil {
		return fulltext.Document{}, err
	}
	return t.document(s.analyzer, v)
}
