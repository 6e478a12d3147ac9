package exec

import (
	"fmt"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/fulltext"
	"github.com/varodb/varo/sql/index/fulltext/analysis"
	"github.com/varodb/varo/sql/index/vector"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// defaultVectorCacheBytes holds about 350,000 vectors of 128 dimensions.
const defaultVectorCacheBytes = 256 << 20

// whole reports whether an index holds every record, and is open to readers.
func (ix *index) whole() bool { return !ix.Building && !ix.Retiring && ix.Failure == "" }

func (ix *index) fullText() fulltext.Index {
	return fulltext.Index{Space: ix.Space, K1: ix.Def.FullText.K1, B: ix.Def.FullText.B}
}

func (t *Tx) hnsw(ix *index) (vector.Index, error) {
	return vector.Open(ix.Space, ix.Def.HNSW, t.engine.vectors)
}

// textIndex and vectorIndex return an index on a column, or nil. tb may be nil.
func (tb *table) textIndex(column string) *index {
	return tb.searchIndex(column, func(ix *index) bool { return ix.Def.FullText != nil })
}

func (tb *table) vectorIndex(column string) *index {
	return tb.searchIndex(column, func(ix *index) bool { return ix.Def.HNSW != nil })
}

func (tb *table) searchIndex(column string, ofKind func(*index) bool) (found *index) {
	if tb == nil {
		return nil
	}
	for _, ix := range tb.indexes {
		if ofKind(ix) && ix.firstColumn == column && (found == nil || !found.whole() && ix.whole()) {
			found = ix
		}
	}
	return found
}

// analyzer is a compiled DEFINE ANALYZER.
type analyzer struct {
	*analysis.Analyzer
	function string // With its fn::, or "".
}

func (t *Tx) analyzer(name string) (*analyzer, error) {
	db, err := t.database()
	if err != nil {
		return nil, err
	}
	if a, ok := db.analyzers.Load(name); ok {
		return a.(*analyzer), nil
	}
	defined := db.Analyzers[name]
	if defined == nil {
		return nil, fault.NotFound("analyzer", name)
	}
	a := &analyzer{}
	if a.Analyzer, err = analysis.New(defined.Def, t.engine.options.Capabilities.AllowedPath); err != nil {
		return nil, err
	}
	if defined.Def.Function != "" {
		a.function = "fn::" + defined.Def.Function
	}
	db.analyzers.Store(defined.Name, a)
	return a, nil
}

// prepared applies an analyzer's function to a text.
func (t *Tx) prepared(a *analyzer, text string) (string, error) {
	if a.function == "" {
		return text, nil
	}
	row, scope := t.row, t.scope
	t.row, t.scope = rowScope{}, queryScope{}
	v, err := t.callDefined(a.function, []value.Value{value.String(text)})
	if t.row, t.scope = row, scope; err != nil {
		return "", err
	}
	if v.Kind() != value.KindString {
		return "", fmt.Errorf("%s() must return a string to its analyzer, but returned a value of type %s", a.function, v.Kind())
	}
	return v.Str(), nil
}

// preparedAsSchema is prepared for an index, whose terms depend on no caller.
func (t *Tx) preparedAsSchema(a *analyzer, text string) (string, error) {
	outer := t.authority
	t.authority = t.schemaAuthority()
	text, err := t.prepared(a, text)
	t.authority = outer
	return text, err
}

func (t *Tx) document(a *analyzer, v value.Value) (_ fulltext.Document, err error) {
	texts := fulltext.Texts(v)
	for i, text := range texts {
		if texts[i], err = t.preparedAsSchema(a, text); err != nil {
			return fulltext.Document{}, err
		}
	}
	return fulltext.NewDocument(a.Analyzer, texts)
}

// updateSearchIndex takes the evaluated columns, which are nil for an absent record.
func (t *Tx) updateSearchIndex(ix *index, id value.Value, before, after []value.Value) error {
	if before != nil && after != nil && value.Identical(before[0], after[0]) {
		return nil
	}
	record := keys.AppendRecordKey(nil, id.Record().Key)
	if ix.Def.HNSW != nil {
		return t.putVector(ix, record, firstOrNone(before), firstOrNone(after))
	}
	return t.putText(ix, record, after)
}

func firstOrNone(columns []value.Value) value.Value {
	if columns == nil {
		return value.None
	}
	return columns[0]
}

func (t *Tx) putVector(ix *index, record []byte, before, after value.Value) error {
	if before.IsNullish() && after.IsNullish() {
		return nil
	}
	graph, err := t.hnsw(ix)
	if err != nil {
		return err
	}
	weight, err := graph.Put(t.txn, record, after)
	if err != nil {
		return fmt.Errorf("index `%s`: %w", ix.Name, err)
	}
	t.noteBacklog(ix.Space, graph, weight)
	return nil
}

func (t *Tx) putText(ix *index, record []byte, columns []value.Value) error {
	terms := ix.fullText()
	if columns == nil {
		weight, err := terms.Delete(t.txn, record)
		t.noteBacklog(ix.Space, terms, weight)
		return err
	}
	a, err := t.analyzer(ix.Def.FullText.Analyzer)
	if err != nil {
		return err
	}
	doc, err := t.document(a, columns[0])
	if err != nil {
		return err
	}
	weight, err := terms.Put(t.txn, record, doc)
	t.noteBacklog(ix.Space, terms, weight)
	return err
}

// backlogGrowth is what a transaction has added to the backlog of one index.
type backlogGrowth struct {
	space  keys.Space
	weight int
}

// noteBacklog has the keeper told of the transaction's entries once it commits.
func (t *Tx) noteBacklog(space keys.Space, index backlog.Folder, weight int) {
	for _, growth := range t.backlogs {
		if growth.space == space {
			growth.weight += weight
			return
		}
	}
	growth, engine := &backlogGrowth{space, weight}, t.engine
	t.backlogs = append(t.backlogs, growth)
	t.afterCommit = append(t.afterCommit, func() error {
		engine.backlogs.Wrote(space, index, growth.weight)
		return nil
	})
}

// foldBacklog readies for searches an index that this transaction has built.
func (t *Tx) foldBacklog(build indexBuild) error {
	_, ix, err := build.find(t)
	switch {
	case ix == nil:
		return err
	case ix.Def.FullText != nil:
		return backlog.Fold(t.txn, ix.fullText())
	case ix.Def.HNSW == nil:
		return nil
	}
	graph, err := t.hnsw(ix)
	if err != nil {
		return err
	}
	return backlog.Fold(t.txn, graph)
}
