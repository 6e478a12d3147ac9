package exec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/index/fulltext"
	"github.com/varodb/varo/sql/index/fulltext/analysis"
	"github.com/varodb/varo/sql/value"
)

// This file answers the functions that ask about the search in the WHERE clause.

// referencedSearch is rowSearch for the match that a search function names.
func (t *Tx) referencedSearch(function string, ref int) (*textSearch, error) {
	if run := t.scope.search; run != nil {
		if m := run.referenced(ref); m != nil {
			return t.rowSearch(run, m)
		}
	}
	return nil, fmt.Errorf("%s() needs @%d@ in the WHERE clause", function, ref)
}

func (e *builtinEnv) SearchScore(ref int) (value.Value, error) {
	t := e.tx()
	s, err := t.referencedSearch("search::score", ref)
	if s == nil {
		return value.None, err
	}
	if score, _, known, err := t.lookUp(t.scope.search, s); known || err != nil {
		return value.Float(float64(score)), err
	}
	results, err := t.results(s)
	if err != nil {
		return value.None, err
	}
	doc, err := t.rowDocument(s)
	return value.Float(float64(results.Score(doc))), err
}

// markedText is one text of a field, and where the query's terms are in it.
type markedText struct {
	text  string
	spans []fulltext.Span
}

func (t *Tx) markedTexts(function string, ref int, partial bool) (marked []markedText, err error) {
	s, err := t.referencedSearch(function, ref)
	if s == nil {
		return nil, err
	}
	v, err := s.match.field(t)
	if err != nil {
		return nil, err
	}
	for _, text := range fulltext.Texts(v) {
		var spans []fulltext.Span
		if s.index.Def.FullText.Highlights {
			prepared, err := t.preparedAsSchema(s.analyzer, text)
			if err != nil {
				return nil, err
			}
			if spans, err = s.query.Spans(s.analyzer.Analyzer, prepared, partial); err != nil {
				return nil, err
			}
			// If the analyzer's function moved the words, the spans fit only its result.
			if utf8.RuneCountInString(prepared) != utf8.RuneCountInString(text) {
				text = prepared
			}
		}
		marked = append(marked, markedText{text, spans})
	}
	return marked, nil
}

func (e *builtinEnv) SearchHighlight(prefix, suffix string, ref int, partial bool) (value.Value, error) {
	marked, err := e.tx().markedTexts("search::highlight", ref, partial)
	if len(marked) == 0 {
		return value.None, err
	}
	texts, added := make([]value.Value, len(marked)), 0
	for i, m := range marked {
		if added += len(m.spans) * (len(prefix) + len(suffix)); added > maxHighlightBytes {
			return value.None, fmt.Errorf("search::highlight() would add more than %d bytes to the text", maxHighlightBytes)
		}
		texts[i] = value.String(fulltext.Highlight(m.text, m.spans, prefix, suffix))
	}
	if len(texts) == 1 {
		return texts[0], nil
	}
	return value.Array(texts), nil
}

// maxHighlightBytes bounds the markup that one call adds.
const maxHighlightBytes = 64 << 20

func (e *builtinEnv) SearchOffsets(ref int, partial bool) (value.Value, error) {
	marked, err := e.tx().markedTexts("search::offsets", ref, partial)
	var fields []value.Field
	for i, m := range marked {
		var offsets []value.Value
		for _, span := range m.spans {
			offsets = append(offsets, value.Object(value.Fields{
				{Name: "e", Value: value.Int(int64(span.End))}, {Name: "s", Value: value.Int(int64(span.Start))},
			}))
		}
		if offsets != nil {
			fields = append(fields, value.Field{Name: strconv.Itoa(i), Value: value.Array(offsets)})
		}
	}
	if fields == nil {
		return value.None, err
	}
	return value.ObjectOf(fields...), nil
}

func (e *builtinEnv) Analyze(name, text string) (terms []string, err error) {
	a, err := e.tx().analyzer(name)
	if err != nil {
		return nil, err
	}
	if text, err = e.tx().prepared(a, text); err != nil {
		return nil, err
	}
	err = a.Document(text, func(token analysis.Token) { terms = append(terms, token.Term) })
	return terms, err
}

func (e *builtinEnv) NearestDistance() (value.Value, error) {
	t, run := e.tx(), e.scope.search
	if run == nil || run.nearest == nil {
		return value.None, errors.New("vector::distance::knn() needs <|k|> in the WHERE clause")
	}
	if measured, err := t.measureRow(run); !measured {
		return value.None, err
	}
	// Between whole numbers, these two metrics give whole numbers.
	if d := run.nearest.Distance; d != nil && (d.Name == "MANHATTAN" || d.Name == "HAMMING") {
		v, err := run.nearest.field(t)
		if err != nil {
			return value.None, err
		}
		return builtin.Lookup("vector::distance::"+strings.ToLower(d.Name)).Call(e, []value.Value{v, run.vectors.target})
	}
	return value.Float(run.vectors.distance), nil
}
