package vector

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	kvopen "github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/metric"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newStore() kv.Store { return must(kvopen.Store("memory", kvopen.Options{})) }

func definition(dimension int, distance, elements string) *syntax.HNSWIndex {
	return &syntax.HNSWIndex{Dimension: dimension, EFC: 150, M: 12, M0: 24, LM: 1 / math.Log(12), Type: elements, Distance: syntax.Distance{Name: distance, Order: 3}}
}

func array(vector []float64) value.Value {
	items := make([]value.Value, len(vector))
	for i, n := range vector {
		items[i] = value.Float(n)
	}
	return value.Array(items)
}

// model is what an index should hold.
type model map[string][]float64

func (m model) put(tx kv.Txn, ix Index, n int, vector []float64) int {
	record := fmt.Sprintf("%06d", n)
	if vector == nil {
		delete(m, record)
		return must(ix.Put(tx, []byte(record), value.None))
	}
	m[record] = vector
	return must(ix.Put(tx, []byte(record), array(vector)))
}

func (m model) nearest(d syntax.Distance, query []float64) []Hit {
	distance := must(Metric(d))
	var hits []Hit
	for record, vector := range m {
		hits = append(hits, Hit{[]byte(record), distance(query, vector)})
	}
	slices.SortFunc(hits, byDistance)
	return hits
}

func first(tx kv.Txn, ix Index, query []float64, k, effort, count int) (hits []Hit) {
	check(must(ix.Search(tx, array(query))).Nearest(k, effort, func(h Hit) (bool, error) {
		hits = append(hits, h)
		return len(hits) < count, nil
	}))
	return hits
}

func sameHits(a, b []Hit) bool {
	return slices.EqualFunc(a, b, func(x, y Hit) bool { return byDistance(x, y) == 0 })
}

// reachable counts the nodes that a search finds if nothing stops it.
func reachable[T element](tx kv.Txn, ix *index[T]) (found, nodes int) {
	w := must(ix.newWalker(tx))
	if w.Nodes == 0 {
		return 0, 0
	}
	origin := ix.metric.point(make([]T, ix.def.Dimension))
	return len(w.searchLayer(&origin, w.descend(&origin, 0), 0, math.MaxInt)), int(w.Nodes)
}

func TestEverySnapshotHoldsItsOwnVectors(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		def := definition(3,
			rapid.SampledFrom([]string{"EUCLIDEAN", "COSINE", "MANHATTAN", "CHEBYSHEV", "HAMMING", "JACCARD", "PEARSON", "MINKOWSKI"}).Draw(t, "distance"),
			rapid.SampledFrom([]string{"F32", "F64", "I16", "I32", "I64"}).Draw(t, "type"))
		def.M, def.EFC = rapid.IntRange(1, 4).Draw(t, "m"), 6
		def.M0 = 2 * def.M
		def.ExtendCandidates, def.KeepPrunedConnections = rapid.Bool().Draw(t, "extend"), rapid.Bool().Draw(t, "keep")
		cacheBytes := rapid.SampledFrom([]int64{0, 10_000, 1 << 30}).Draw(t, "cache")
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		draw := func() []float64 {
			return []float64{float64(random.IntN(7) - 3), float64(random.IntN(7)), float64(random.IntN(3))}
		}
		store, ix := newStore(), must(Open(7, def, NewCache(cacheBytes)))
		defer func() { check(store.Close()) }()

		verify := func(tx kv.Txn, m model) {
			query := draw()
			want := m.nearest(def.Distance, query)
			if got := first(tx, ix, query, 5, 1000, 5); !sameHits(got, want[:min(5, len(want))]) {
				t.Fatalf("a wide search gives %v, want the first of %v", got, want)
			}
			all := first(tx, ix, query, 1, 1, math.MaxInt)
			if slices.SortFunc(all, byDistance); !sameHits(all, want) {
				t.Fatalf("all rounds together give %v, want %v", all, want)
			}
			var found, nodes int
			if narrow, ok := ix.(*index[float32]); ok {
				found, nodes = reachable(tx, narrow)
			} else {
				found, nodes = reachable(tx, ix.(*index[float64]))
			}
			if found != nodes {
				t.Fatalf("%d of %d nodes can be reached", found, nodes)
			}
		}

		committed := model{}
		var snapshots []kv.Txn
		var models []model
		for range rapid.IntRange(1, 5).Draw(t, "transactions") {
			tx, m := must(store.Begin()), model{}
			maps.Copy(m, committed)
			deletions := rapid.SampledFrom([]float64{0, 0.3, 1}).Draw(t, "deletions")
			for _, n := range random.Perm(150)[:rapid.SampledFrom([]int{3, 70, 150}).Draw(t, "writes")] {
				if random.Float64() < deletions {
					m.put(tx, ix, n, nil)
				} else {
					m.put(tx, ix, n, draw())
				}
			}
			if rapid.Bool().Draw(t, "fold") {
				check(backlog.Fold(tx, ix))
			}
			verify(tx, m)
			if rapid.IntRange(0, 3).Draw(t, "commit") > 0 {
				check(tx.Commit())
				committed = m
			}
			tx.Cancel()
			if rapid.IntRange(0, 3).Draw(t, "restart") == 0 {
				ix = must(Open(7, def, NewCache(cacheBytes)))
			}
			snapshots, models = append(snapshots, must(store.Snapshot())), append(models, committed)
		}
		for i, snapshot := range snapshots {
			verify(snapshot, models[i])
			snapshot.Cancel()
		}
	})
}

// embeddings draws clustered vectors that vary along few directions, as the
// output of a model does.
func embeddings(dimension int) func() []float64 {
	const latent = 16
	random := rand.New(rand.NewPCG(1, 2))
	normal := func(n int) []float64 {
		vector := make([]float64, n)
		for i := range vector {
			vector[i] = random.NormFloat64()
		}
		return vector
	}
	var axes, centres [][]float64
	for range dimension {
		axes, centres = append(axes, normal(latent)), append(centres, normal(latent))
	}
	return func() []float64 {
		place, vector := normal(latent), normal(dimension)
		for i, n := range centres[random.IntN(len(centres))] {
			place[i] += n
		}
		for i := range vector {
			vector[i] = float64(float32(vector[i]/2 + metric.Dot(place, axes[i])))
		}
		return vector
	}
}

func recall(tx kv.Txn, ix Index, def *syntax.HNSWIndex, m model, draw func() []float64, effort int) float64 {
	const queries, k = 40, 10
	found := 0
	for range queries {
		query := draw()
		bar := m.nearest(def.Distance, query)[k-1].Distance
		for _, hit := range first(tx, ix, query, k, effort, k) {
			if hit.Distance <= bar*(1+1e-5) {
				found++
			}
		}
	}
	return float64(found) / (queries * k)
}

func TestRecallSurvivesUpdatesAndDeletes(t *testing.T) {
	for _, distance := range []string{"EUCLIDEAN", "COSINE"} {
		def, draw, m := definition(32, distance, "F32"), embeddings(32), model{}
		store, ix := newStore(), must(Open(7, def, NewCache(1<<30)))
		tx := must(store.Begin())
		for round := range 4 {
			for n := range 2000 {
				switch {
				case round == 3 && n%3 > 0:
					m.put(tx, ix, n, nil)
				case round == 0 || round < 3 && n%2 == round%2:
					m.put(tx, ix, n, draw())
				}
			}
			check(backlog.Fold(tx, ix))
			if got := recall(tx, ix, def, m, draw, 40); got < 0.97 {
				t.Errorf("%s, round %d: recall is %.3f", distance, round, got)
			}
		}
		tx.Cancel()
		check(store.Close())
	}
}

func TestWritersNeverConflictWhileTheKeeperFolds(t *testing.T) {
	def, cache := definition(2, "EUCLIDEAN", "F32"), NewCache(64<<10)
	def.EFC = 10
	store, ix := newStore(), must(Open(7, def, cache))
	keeper := backlog.NewKeeper(store, slog.Default())
	models := []model{{}, {}, {}, {}}
	var writers sync.WaitGroup
	for w, m := range models {
		writers.Go(func() {
			for i := range 1500 {
				n, vector := w*1000+i%1000, []float64{float64(i), float64(w)}
				tx := must(store.Begin())
				weight := m.put(tx, ix, n, vector)
				if err := tx.Commit(); err != nil {
					t.Error(err)
				}
				keeper.Wrote(7, ix, weight)
				if i%100 == 0 {
					snapshot := must(store.Snapshot())
					if got := first(snapshot, ix, vector, 1, 100, 1); got[0].Distance != 0 {
						t.Errorf("a committed vector is not found: %v", got)
					}
					snapshot.Cancel()
				}
			}
		})
	}
	writers.Wait()
	keeper.Close()
	all := model{}
	for _, m := range models {
		maps.Copy(all, m)
	}
	snapshot, query := must(store.Snapshot()), []float64{0, 0}
	if got := first(snapshot, ix, query, 5000, 1, 5000); !sameHits(got, all.nearest(def.Distance, query)) {
		t.Errorf("the index holds %d records, which differ from the %d written", len(got), len(all))
	}
	if must(readHeader(snapshot, 7)).Nodes == 0 {
		t.Error("the keeper has folded nothing")
	}
	for _, l := range cache.graphs {
		if l.bytes() > cache.maxBytes {
			t.Errorf("the cache holds %d bytes", l.bytes())
		}
	}
	snapshot.Cancel()
	check(store.Close())
}

func TestBadVectorsAreRefused(t *testing.T) {
	for _, c := range []struct {
		elements string
		vector   value.Value
	}{
		{"F32", array([]float64{1})},
		{"F32", array([]float64{1, 2, 3})},
		{"F32", value.String("a")},
		{"F32", array([]float64{1, 1e39})},
		{"F64", array([]float64{1, math.NaN()})},
		{"I16", array([]float64{1, 32768})},
		{"I32", array([]float64{1, -1 << 32})},
	} {
		if _, err := must(Open(7, definition(2, "EUCLIDEAN", c.elements), nil)).Put(nil, nil, c.vector); err == nil {
			t.Errorf("%s takes %s", c.elements, c.vector)
		}
	}
}

func TestKernelsAgreeWithExactSums(t *testing.T) {
	var a, b []float32
	for n := range 100 {
		squared := math.Round(math.Pow(metric.Euclidean(a, b), 2))
		if cmp.Or(float64(dot32(a, b))-metric.Dot(a, b), float64(squaredDistance32(a, b))-squared) != 0 {
			t.Fatalf("the sums differ at length %d", n)
		}
		a, b = append(a, float32(n%7-3)), append(b, float32(n%11))
	}
}

func BenchmarkGraph(b *testing.B) {
	const size = 100_000
	def, draw, m := definition(128, "EUCLIDEAN", "F32"), embeddings(128), model{}
	store, ix := newStore(), must(Open(7, def, NewCache(1<<30)))
	b.Run("build", func(b *testing.B) {
		for from := 0; from < size; from += 1000 {
			tx := must(store.Begin())
			for n := range 1000 {
				m.put(tx, ix, from+n, draw())
			}
			check(backlog.Fold(tx, ix))
			check(tx.Commit())
		}
	})
	snapshot := must(store.Snapshot())
	queries := make([][]float64, 1000)
	for i := range queries {
		queries[i] = draw()
	}
	for _, effort := range []int{40, 100} {
		b.Run(fmt.Sprint("effort=", effort), func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				first(snapshot, ix, queries[i%len(queries)], 10, effort, 10)
			}
			b.ReportMetric(recall(snapshot, ix, def, m, draw, effort), "recall")
		})
	}
	snapshot.Cancel()
	check(store.Close())
}
