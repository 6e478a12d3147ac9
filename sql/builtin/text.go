package builtin

import (
	"context"

	"github.com/varodb/varo/sql/builtin/sanitize"
	"github.com/varodb/varo/sql/builtin/similarity"
	"github.com/varodb/varo/sql/value"
)

// Distances and similarities.
func init() {
	const (
		distance = "string::distance::"
		alike    = "string::similarity::"
		twoTexts = "(a string, b string) "
	)
	declare(distance+"levenshtein"+twoTexts+"int", "The fewest insertions, deletions and substitutions from a to b.",
		"('kitten', 'sitting') => 3", comparing(similarity.Levenshtein, count))
	declare(distance+"osa"+twoTexts+"int", "Like Levenshtein, but two neighbours may swap if nothing else touches them.",
		"('ca', 'abc') => 3", comparing(similarity.OptimalAlignment, count))
	declare(distance+"damerau_levenshtein"+twoTexts+"int", "Like Levenshtein, but two neighbours may swap.",
		"('ca', 'abc') => 2", comparing(similarity.DamerauLevenshtein, count))
	declare(distance+"normalized_levenshtein"+twoTexts+"float", "1 minus the Levenshtein distance over the greater length.",
		"('abcd', 'abdc') => 0.5f", comparing(normalized(similarity.Levenshtein), value.Float))
	declare(distance+"normalized_damerau_levenshtein"+twoTexts+"float", "1 minus the Damerau-Levenshtein distance over the greater length.",
		"('abcd', 'abdc') => 0.75f", comparing(normalized(similarity.DamerauLevenshtein), value.Float))
	declare(distance+"hamming"+twoTexts+"int", "The positions at which two texts of one length differ.",
		"('cart', 'cost') => 2", func(_ Env, a []value.Value) (value.Value, error) {
			left, right := []rune(a[0].Str()), []rune(a[1].Str())
			if len(left) != len(right) {
				return value.None, invalid("the texts must have the same length")
			}
			differing := 0
			for i, r := range left {
				if r != right[i] {
					differing++
				}
			}
			return count(differing), nil
		})

	declare(alike+"jaro"+twoTexts+"float", "The Jaro similarity, from 0 to 1.", "('abcd', 'abxy') => 0.6666666666666666f", comparing(similarity.Jaro, value.Float))
	declare(alike+"jaro_winkler"+twoTexts+"float", "The Jaro similarity, raised for a common start.",
		"('dwayne', 'duane') => 0.8400000000000001f", comparing(similarity.JaroWinkler, value.Float))
	declare(alike+"fuzzy(text string, pattern string) int", "How well the pattern's characters appear in the text, in order; 0 if they do not.",
		"('fuzzy finder', 'ff') => 47", comparing(similarity.Fuzzy, count)).alias(alike + "smithwaterman")
	declare(alike+"sorensen_dice"+twoTexts+"float", "The share of pairs of neighbouring characters that both texts have.",
		"('night', 'nacht') => 0.25f", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Float(similarity.SorensenDice([]rune(a[0].Str()), []rune(a[1].Str()))), nil
		})
}

// comparing returns a body for a measure that takes quadratic time.
func comparing[T any](measure func(a, b []rune) T, wrap func(T) value.Value) body {
	return func(env Env, a []value.Value) (value.Value, error) {
		left, right := []rune(a[0].Str()), []rune(a[1].Str())
		if exceeds(int64(len(left)), int64(len(right)), similarity.MaxWork) {
			return value.None, invalid("the product of the texts' lengths must not pass %d", similarity.MaxWork)
		}
		return wrap(measure(left, right)), context.Cause(env.Context())
	}
}

func normalized(distance func(a, b []rune) int) func(a, b []rune) float64 {
	return func(a, b []rune) float64 { return 1 - float64(distance(a, b))/float64(max(len(a), len(b), 1)) }
}

// HTML.
func init() {
	declare("string::html::encode(text string) string", "Escapes text for use in an element or an attribute.", "('<a b>') => '&lt;a&#32;b&gt;'", mapsText(sanitize.Escape))
	declare("string::html::sanitize(html string) string", "Keeps only harmless elements, attributes and links.",
		"('<b onclick=f()>a</b><script>g()</script>') => '<b>a</b>'", func(_ Env, a []value.Value) (value.Value, error) {
			clean, err := sanitize.Clean(a[0].Str())
			return value.String(clean), err
		})
}
