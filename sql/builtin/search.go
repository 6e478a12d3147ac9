package builtin

import (
	"cmp"
	"math"
	"slices"

	"github.com/varodb/varo/sql/value"
)

func init() {
	const (
		analyzer = "DEFINE ANALYZER words TOKENIZERS blank FILTERS lowercase; "
		indexed  = analyzer + "DEFINE INDEX text ON note FIELDS text FULLTEXT ANALYZER words BM25 HIGHLIGHTS; " +
			"INSERT INTO note [{ text: 'Red fox' }, { text: 'Owl' }, { text: 'Elk' }]; SELECT VALUE "
		matched = " FROM note WHERE text @1@ 'fox'"
	)
	declare("search::analyze(analyzer string, text string) array<string>", "The terms that an analyzer makes of a text.",
		analyzer+"search::analyze('words', 'Red fox') => ['red', 'fox']", func(env Env, a []value.Value) (value.Value, error) {
			terms, err := env.Analyze(a[0].Str(), a[1].Str())
			return mapItems(terms, value.String), err
		}).volatile()
	declare("search::score(reference int) float", "The current row's BM25 score for the `@reference@` operator.",
		indexed+"search::score(1) > 0"+matched+" => [true]", func(env Env, a []value.Value) (value.Value, error) {
			return env.SearchScore(int(a[0].Int()))
		}).volatile()
	declare("search::highlight(prefix any, suffix any, reference int, partial? bool) any", "The matched field with marks around each matching term, or only around its matching part.",
		indexed+"search::highlight('[', ']', 1)"+matched+" => ['Red [fox]']", func(env Env, a []value.Value) (value.Value, error) {
			return env.SearchHighlight(display(a[0]), display(a[1]), int(a[2].Int()), len(a) > 3 && a[3].Bool())
		}).volatile()
	declare("search::offsets(reference int, partial? bool) object", "Where the matching terms start and end in the matched field.",
		indexed+"search::offsets(1)"+matched+" => [{ '0': [{ e: 7, s: 4 }] }]", func(env Env, a []value.Value) (value.Value, error) {
			return env.SearchOffsets(int(a[0].Int()), len(a) > 1 && a[1].Bool())
		}).volatile()

	declare("search::rrf(lists array, limit int, k? int) array<object>", "Merges ranked lists by `id`. A row scores 1 / (k + rank) in each; k is 60 unless given.",
		"([[{ id: 1 }, { id: 2 }], [{ id: 2 }]], 1, 0) => [{ id: 2, rrf_score: 1.5f }]", searchRRF)
	declare("search::linear(lists array, weights array<number>, limit int, norm string) array<object>",
		"Merges lists by `id`, adding up weighted scores that are scaled by `'minmax'` or `'zscore'`. A row's score comes from `distance`, `ft_score`, `score` or else its rank.",
		"([[{ id: 1, score: 3 }, { id: 2, score: 7 }]], [2], 1, 'minmax') => [{ id: 2, linear_score: 2f, score: 7 }]", searchLinear)
}

// A hit is a row with an id, and its score.
type hit struct {
	id, row value.Value
	score   float64
}

// hitsOf skips what is not a row with an id, though that still takes up a rank.
func hitsOf(list value.Value, score func(row value.Value, rank int) float64) (hits []hit) {
	if list.Kind() != value.KindArray {
		return nil
	}
	for i, row := range list.Items() {
		if id, ok := row.Lookup("id"); ok {
			hits = append(hits, hit{id, row, score(row, i+1)})
		}
	}
	return hits
}

// fuse adds up the scores of each id, and returns the best rows with their
// total in the named field. Equal totals come in order of id.
func fuse(hits []hit, limit int64, field string) (value.Value, error) {
	if limit < 1 {
		return value.None, invalid("limit must be at least 1")
	}
	slices.SortStableFunc(hits, func(a, b hit) int { return value.Compare(a.id, b.id) })
	var merged []hit
	for _, h := range hits {
		if last := len(merged) - 1; last >= 0 && value.Same(merged[last].id, h.id) {
			merged[last] = hit{h.id, overlay(merged[last].row, h.row), merged[last].score + h.score}
		} else {
			merged = append(merged, h)
		}
	}
	slices.SortStableFunc(merged, func(a, b hit) int { return cmp.Compare(b.score, a.score) })
	return mapItems(merged[:min(limit, int64(len(merged)))], func(h hit) value.Value {
		return h.row.With(field, value.Float(h.score))
	}), nil
}

func searchRRF(_ Env, a []value.Value) (value.Value, error) {
	k := itemOr(a, 2, value.Int(60)).AsFloat()
	if k < 0 {
		return value.None, invalid("k must not be negative")
	}
	var hits []hit
	for _, list := range a[0].Items() {
		hits = append(hits, hitsOf(list, func(_ value.Value, rank int) float64 { return 1 / (k + float64(rank)) })...)
	}
	return fuse(hits, a[1].Int(), "rrf_score")
}

func searchLinear(_ Env, a []value.Value) (value.Value, error) {
	lists, weights := a[0].Items(), a[1].Items()
	if len(lists) != len(weights) {
		return value.None, invalid("each list needs one weight")
	}
	norm := norms[a[3].Str()]
	if norm == nil {
		return value.None, invalid("norm must be 'minmax' or 'zscore'")
	}
	var all []hit
	for i, list := range lists {
		hits := hitsOf(list, ownScore)
		origin, unit := norm(hits)
		for _, h := range hits {
			if h.score -= origin; unit > 0 {
				h.score = weights[i].AsFloat() * (h.score / unit)
			}
			all = append(all, h)
		}
	}
	return fuse(all, a[2].Int(), "linear_score")
}

func ownScore(row value.Value, rank int) float64 {
	if distance := row.Get("distance"); distance.IsNumber() {
		return 1 / (1 + distance.AsFloat())
	}
	for _, name := range [...]string{"ft_score", "score"} {
		if score := row.Get(name); score.IsNumber() {
			return score.AsFloat()
		}
	}
	return 1 / float64(rank)
}

// norms give the origin and the unit of the scale that a list's scores go on.
var norms = map[string]func([]hit) (origin, unit float64){
	"minmax": func(hits []hit) (float64, float64) {
		low, high := math.Inf(1), math.Inf(-1)
		for _, h := range hits {
			low, high = min(low, h.score), max(high, h.score)
		}
		return low, high - low
	},
	"zscore": func(hits []hit) (mean, deviation float64) {
		for _, h := range hits {
			mean += h.score
		}
		mean /= float64(len(hits))
		for _, h := range hits {
			deviation += float64((h.score - mean) * (h.score - mean))
		}
		return mean, math.Sqrt(deviation / float64(len(hits)))
	},
}
