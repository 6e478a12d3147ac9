package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	searchRows    = 10
	searchClients = 8
)

// textSuite ranks the articles that hold a word.
func textSuite(o *options) *suite {
	type article struct {
		Body string `json:"body"`
	}
	const wordsEach = 55
	prose := harness.NewProse(seeded())
	articles := make([]article, o.searchSize)
	for i := range articles {
		articles[i].Body = prose(wordsEach)
	}
	// These words are each in between about 0.5% and 5% of the articles.
	term := func(n int) string { return harness.Word(100 + pick(n, 900)) }

	return &suite{
		title: fmt.Sprintf("%d articles", o.searchSize),
		load: []step{
			once("DEFINE TABLE article; DEFINE ANALYZER words TOKENIZERS blank FILTERS lowercase",
				`CREATE TABLE article (id bigint PRIMARY KEY, doc jsonb NOT NULL,
					words tsvector GENERATED ALWAYS AS (to_tsvector('simple', doc->>'body')) STORED)`),
			loadDocuments("article", encodeAll(articles)),
			once("DEFINE INDEX by_words ON article FIELDS body FULLTEXT ANALYZER words BM25", "CREATE INDEX ON article USING gin (words)"),
			once("", "VACUUM ANALYZE article"),
		},
		workloads: []*workload{{
			name: "full text top 10", clients: searchClients,
			both: both{
				func(n int) request {
					return surql("SELECT id, search::score(1) AS score FROM article WHERE body @1@ $term ORDER BY score DESC LIMIT 10").
						With(map[string]any{"term": term(n)})
				},
				func(n int) request {
					return sql(`SELECT id, ts_rank(words, query) AS score FROM article, plainto_tsquery('simple', $1) query
						WHERE words @@ query ORDER BY score DESC LIMIT 10`, term(n))
				},
			},
			// The articles are equally long, so under either formula the best are
			// those that hold the word most often.
			check: func(n int, rows []row) error {
				uses := func(id int) int { return strings.Count(articles[id].Body, term(n)) }
				var want, got []int
				for id := range articles {
					if uses(id) > 0 {
						want = append(want, uses(id))
					}
				}
				slices.SortFunc(want, func(a, b int) int { return b - a })
				want = want[:min(len(want), searchRows)]
				for _, id := range ids(rows) {
					got = append(got, uses(id))
				}
				if !slices.Equal(got, want) {
					return fmt.Errorf("the rows hold %q %v times, want %v", term(n), got, want)
				}
				return nil
			},
		}},
	}
}

// vectorSuite finds the nearest of points that lie in clusters, as embeddings do.
func vectorSuite(o *options) *suite {
	type point struct {
		Embedding []float32 `json:"embedding"`
	}
	const dimension, clusters, queryCount = 64, 100, 1000
	random := seeded()
	around := func(centre []float32) []float32 {
		v := make([]float32, dimension)
		for i := range v {
			v[i] = centre[i] + float32(random.NormFloat64())
		}
		return v
	}
	centres := make([][]float32, clusters)
	for i := range centres {
		centres[i] = around(make([]float32, dimension))
	}
	points := make([]point, o.searchSize+queryCount)
	for i := range points {
		points[i].Embedding = around(centres[random.IntN(clusters)])
	}
	points, queries := points[:o.searchSize], points[o.searchSize:]
	query := func(n int) []float32 { return queries[n%queryCount].Embedding }

	return &suite{
		title: fmt.Sprintf("%d vectors of %d dimensions", o.searchSize, dimension),
		load: []step{
			once("DEFINE TABLE point", fmt.Sprintf(`CREATE EXTENSION vector;
				ALTER ROLE bench SET hnsw.ef_search = 64;
				CREATE TABLE point (id bigint PRIMARY KEY, embedding vector(%d) NOT NULL);`, dimension)),
			{requests: batches(len(points)), both: both{
				loadDocuments("point", encodeAll(points)).surql,
				func(n int) request {
					var vectors []string
					for _, p := range batch(points, n) {
						vectors = append(vectors, strings.ReplaceAll(fmt.Sprint(p.Embedding), " ", ","))
					}
					return sql("INSERT INTO point SELECT $1::bigint + n - 1, v::vector FROM unnest($2::text[]) WITH ORDINALITY AS given (v, n)", n*loadRows, vectors)
				},
			}},
			once(fmt.Sprintf("DEFINE INDEX nearby ON point FIELDS embedding HNSW DIMENSION %d DIST EUCLIDEAN TYPE F32 M 16 EFC 64", dimension),
				"CREATE INDEX ON point USING hnsw (embedding vector_l2_ops) WITH (m = 16, ef_construction = 64)"),
			once("", "VACUUM ANALYZE point"),
		},
		workloads: []*workload{{
			name: "nearest 10", clients: searchClients,
			both: both{
				func(n int) request {
					return surql("SELECT id FROM point WHERE embedding <|10,64|> $query").With(map[string]any{"query": query(n)})
				},
				func(n int) request {
					return sql("SELECT id FROM point ORDER BY embedding <-> $1::real[]::vector LIMIT 10", query(n))
				},
			},
			check: func(_ int, rows []row) error {
				if distinct := len(slices.Compact(slices.Sorted(slices.Values(ids(rows))))); distinct != searchRows || len(rows) != searchRows {
					return fmt.Errorf("got %d rows, %d distinct, want %d", len(rows), distinct, searchRows)
				}
				return nil
			},
			recall: func(n int, rows []row) float64 {
				distances := make([]float32, len(points))
				for id, p := range points {
					for i, x := range query(n) {
						distances[id] += (x - p.Embedding[i]) * (x - p.Embedding[i])
					}
				}
				furthest := slices.Sorted(slices.Values(distances))[searchRows-1]
				near := slices.DeleteFunc(ids(rows), func(id int) bool { return distances[id] > furthest })
				return float64(len(near)) / searchRows
			},
		}},
	}
}
