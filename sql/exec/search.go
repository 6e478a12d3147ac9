package exec

import (
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

var errNoSearch = fault.Unsupported("Full-text and vector search")

// searchQuery is what a WHERE clause asks of full-text and vector indexes.
type searchQuery struct{}

// searchRun is the state of a searchQuery over one table; it lives in t.scope.search.
type searchRun struct{}

// searchQuery returns nil unless where has @@ or <|k|>.
func (c *compiler) searchQuery(syntax.Expr) *searchQuery { return nil }

// rankSearch may note that a SELECT wants only its best-scoring rows.
func (c *compiler) rankSearch(*selection, *syntax.Select) {}

func (c *compiler) match(*syntax.Match) evalFunc     { return failing(errNoSearch) }
func (c *compiler) nearest(*syntax.Nearest) evalFunc { return failing(errNoSearch) }

// searchRecords passes on the stored records that may match; s.filter is applied after.
func (t *Tx) searchRecords(*scan, recordVisitor) error { return errNoSearch }

func (t *Tx) explainSearch(*scan) planStep { return step("Search") }

// updateSearchIndex gets the evaluated columns, nil for an absent record.
func (t *Tx) updateSearchIndex(_ *table, _ *index, _ value.Value, _, _ []value.Value) error {
	return errNoSearch
}

func (e *builtinEnv) Analyze(string, string) ([]string, error) { return nil, errNoSearch }
func (e *builtinEnv) SearchScore(int) (value.Value, error)     { return value.None, errNoSearch }
func (e *builtinEnv) NearestDistance() (value.Value, error)    { return value.None, errNoSearch }

func (e *builtinEnv) SearchHighlight(string, string, int, bool) (value.Value, error) {
	return value.None, errNoSearch
}

func (e *builtinEnv) SearchOffsets(int, bool) (value.Value, error) { return value.None, errNoSearch }
