package fulltext

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/varodb/varo/sql/index/fulltext/analysis"
)

// Span is a stretch of a text, in characters.
type Span struct{ Start, End int }

// Spans returns where the query's terms occur in a text, in order: whole words,
// or with partial only as much of each as the term covers.
func (q *Query) Spans(a *analysis.Analyzer, text string, partial bool) ([]Span, error) {
	var spans []Span
	err := a.Document(text, func(t analysis.Token) {
		if _, wanted := q.places[t.Term]; !wanted {
			return
		}
		span := Span{t.Start, t.End}
		if partial { // A filter may have made the term longer than its word.
			span.Start = min(t.Start+t.Skip, t.End-1)
			span.End = min(span.Start+utf8.RuneCountInString(t.Term), t.End)
		}
		spans = append(spans, span)
	})
	// Of the spans that start together, the longest stays.
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return b.End - a.End
	})
	return slices.CompactFunc(spans, func(a, b Span) bool { return a.Start == b.Start }), err
}

// Highlight wraps each span of a text in prefix and suffix. Spans that overlap
// become one.
func Highlight(text string, spans []Span, prefix, suffix string) string {
	var out strings.Builder
	chars := 0
	copyTo := func(end int) {
		size := 0
		for ; chars < end && size < len(text); chars++ {
			_, n := utf8.DecodeRuneInString(text[size:])
			size += n
		}
		out.WriteString(text[:size])
		text = text[size:]
	}
	for i := 0; i < len(spans); {
		span := spans[i]
		for i++; i < len(spans) && spans[i].Start < span.End; i++ {
			span.End = max(span.End, spans[i].End)
		}
		copyTo(span.Start)
		out.WriteString(prefix)
		copyTo(span.End)
		out.WriteString(suffix)
	}
	out.WriteString(text)
	return out.String()
}
