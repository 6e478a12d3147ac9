package fulltext

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/fulltext/analysis"
	"github.com/varodb/varo/sql/syntax"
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

func blankAnalyzer(filters ...syntax.AnalyzerFilter) *analysis.Analyzer {
	return must(analysis.New(&syntax.DefineAnalyzer{Tokenizers: []string{"BLANK"}, Filters: filters}, nil))
}

var plain = blankAnalyzer()

// model is the words of each record.
type model map[string][]string

func (m model) put(tx kv.Txn, ix Index, record string, words []string) {
	m[record] = words
	must(ix.Put(tx, []byte(record), must(NewDocument(plain, words))))
}

// search scores every record from first principles.
func (m model) search(ix Index, words []string, anyTerm bool) (hits []Hit) {
	total, withWord := 0.0, map[string]float64{}
	for _, doc := range m {
		total += float64(len(doc))
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words))) {
			if slices.Contains(doc, word) {
				withWord[word]++
			}
		}
	}
	n, k1, b := float64(len(m)), float64(float32(ix.K1)), float64(float32(ix.B))
	for record, doc := range m {
		score, found := 0.0, 0
		for _, word := range words {
			if count := len(doc) - len(slices.DeleteFunc(slices.Clone(doc), func(w string) bool { return w == word })); count > 0 {
				found++
				tf, idf := 1+math.Log(float64(count)), max(0, math.Log((n-withWord[word]+0.5)/(withWord[word]+0.5)))
				score += idf * (k1 + 1) * tf / (tf + k1*(1-b+b/(total/n)*float64(len(doc))))
			}
		}
		if found > 0 && (anyTerm || found == len(words)) {
			hits = append(hits, Hit{[]byte(record), float32(score)})
		}
	}
	slices.SortFunc(hits, byRank)
	return hits
}

func ranked(s *Search, expect, count int) (hits []Hit) {
	check(s.Ranked(expect, func(h Hit) (bool, error) {
		hits = append(hits, h)
		return len(hits) < count, nil
	}))
	return hits
}

func sameHits(a, b []Hit) bool {
	return slices.EqualFunc(a, b, func(x, y Hit) bool { return byRank(x, y) == 0 })
}

func zipfWords(random *rand.Rand, vocabulary uint64) func(n int) []string {
	zipf := rand.NewZipf(random, 1.07, 2, vocabulary)
	return func(n int) []string {
		words := make([]string, n)
		for i := range words {
			words[i] = fmt.Sprint("w", zipf.Uint64())
		}
		return words
	}
}

func TestEverySnapshotRanksAsBruteForceDoes(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ix := Index{Space: 7, K1: 1.2, B: rapid.SampledFrom([]float64{0.75, 0, 1, 1.1}).Draw(t, "b")}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		words := zipfWords(random, 30)
		store := must(open.Store("memory", open.Options{}))
		defer func() { check(store.Close()) }()

		verify := func(tx kv.Txn, m model) {
			query, anyTerm, k := words(random.IntN(4)), random.IntN(2) == 0, 1+random.IntN(12)
			want := m.search(ix, query, anyTerm)
			s := must(ix.Search(tx, must(NewQuery(plain, strings.Join(query, " "), anyTerm))))
			if got := ranked(s, k, k); !sameHits(got, want[:min(k, len(want))]) {
				t.Fatalf("the best %d for %v are %v, want the first of %v", k, query, got, want)
			}
			if got := ranked(s, k, math.MaxInt); !sameHits(got, want) {
				t.Fatalf("%v ranks as %v, want %v", query, got, want)
			}
			slices.SortFunc(want, func(a, b Hit) int { return bytes.Compare(a.Record, b.Record) })
			var got []Hit
			check(Union([]*Search{s, s}, func(hit Hit, _ int) (bool, error) {
				got = append(got, hit)
				return true, nil
			}))
			if !sameHits(got, want) {
				t.Fatalf("%v gives %v, want %v", query, got, want)
			}
			for range 20 {
				record := fmt.Sprint(random.IntN(1200))
				doc := must(NewDocument(plain, m[record]))
				isHit := slices.ContainsFunc(want, func(hit Hit) bool { return string(hit.Record) == record && hit.Score == s.Score(doc) })
				score, matches, err := s.LookUp([]byte(record))
				if err != nil || score != s.Score(doc) || matches != isHit || s.query.Matches(doc) != isHit {
					t.Fatalf("for %v, the index and the text %v disagree: %v, %v, %v", query, m[record], score, matches, err)
				}
			}
		}

		committed := model{}
		var snapshots []kv.Txn
		var models []model
		for range rapid.IntRange(1, 10).Draw(t, "transactions") {
			tx, m := must(store.Begin()), maps.Clone(committed)
			deletions := rapid.SampledFrom([]float64{0, 0, 0.3, 1}).Draw(t, "deletions")
			for range rapid.SampledFrom([]int{3, 80, 100, 400}).Draw(t, "writes") {
				record := fmt.Sprint(random.IntN(1200))
				switch {
				case random.Float64() < deletions:
					delete(m, record)
					must(ix.Delete(tx, []byte(record)))
				case random.IntN(300) == 0:
					m.put(tx, ix, record, slices.Repeat(words(1), 300))
				default:
					m.put(tx, ix, record, words(random.IntN(8)))
				}
			}
			if rapid.IntRange(0, 3).Draw(t, "fold") > 0 {
				check(backlog.Fold(tx, ix))
			}
			verify(tx, m)
			if rapid.IntRange(0, 5).Draw(t, "commit") > 0 {
				check(tx.Commit())
				committed = m
			}
			tx.Cancel()
			snapshots, models = append(snapshots, must(store.Snapshot())), append(models, committed)
		}
		for i, snapshot := range snapshots {
			verify(snapshot, models[i])
			snapshot.Cancel()
		}
	})
}

func TestScoresAreSurrealDBs(t *testing.T) {
	store, ix := must(open.Store("memory", open.Options{})), Index{Space: 7, K1: 1.2, B: 0.75}
	tx := must(store.Begin())
	for i, text := range []string{"a a a b c", "b d", "e f g h", "p q i", "j", "k l m", "n o"} {
		must(ix.Put(tx, []byte{byte(i)}, must(NewDocument(plain, []string{text}))))
	}
	for query, want := range map[string][]float32{
		"a":        {1.7037396430969238},
		"a a":      {3.4074792861938477},
		"j a b zz": {2.3070809841156006, 1.9974870681762695, 0.898759663105011},
	} {
		got := ranked(must(ix.Search(tx, must(NewQuery(plain, query, true)))), 9, 9)
		if !slices.EqualFunc(got, want, func(h Hit, score float32) bool { return h.Score == score }) {
			t.Errorf("%q gives %v, want the scores %v", query, got, want)
		}
	}
	tx.Cancel()
	check(store.Close())
}

func TestDeletingEverythingFreesTheSpace(t *testing.T) {
	store, ix, m := must(open.Store("memory", open.Options{})), Index{Space: 7, K1: 1.2, B: 0.75}, model{}
	tx, words := must(store.Begin()), zipfWords(rand.New(rand.NewPCG(1, 1)), 100)
	for n := range 1000 {
		if m.put(tx, ix, fmt.Sprint(n), words(20)); n%100 == 99 {
			check(backlog.Fold(tx, ix))
		}
	}
	for record := range m {
		must(ix.Delete(tx, []byte(record)))
	}
	check(backlog.Fold(tx, ix))
	left := 0
	check(tx.Scan(kv.Range{Start: []byte{1}, End: []byte{0xFF}}, func(batch []kv.Entry) (bool, error) {
		left += len(batch)
		return true, nil
	}))
	if left != 1 {
		t.Errorf("%d keys are left, want only the manifest", left)
	}
	tx.Cancel()
	check(store.Close())
}

func TestHighlight(t *testing.T) {
	grams := blankAnalyzer(syntax.AnalyzerFilter{Name: "LOWERCASE"}, syntax.AnalyzerFilter{Name: "NGRAM", Min: 2, Max: 3})
	stems := blankAnalyzer(syntax.AnalyzerFilter{Name: "ASCII"}, syntax.AnalyzerFilter{Name: "SNOWBALL", Arg: "english"})
	for _, c := range []struct {
		analyzer       *analysis.Analyzer
		text, query    string
		whole, partial string
	}{
		{plain, "é éé i", "i éé", "é <éé> <i>", "é <éé> <i>"},
		{grams, "Hello abab", "ab", "Hello <abab>", "Hello <ab><ab>"},
		{grams, "Hello abab", "he hel ll", "<Hello> abab", "<Hell>o abab"},
		{stems, "Running straße", "runs strasse", "<Running> <straße>", "<Run>ning <straße>"},
	} {
		q := must(NewQuery(c.analyzer, c.query, false))
		for partial, want := range map[bool]string{false: c.whole, true: c.partial} {
			if got := Highlight(c.text, must(q.Spans(c.analyzer, c.text, partial)), "<", ">"); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	store, ix := must(open.Store("memory", open.Options{})), Index{Space: 7, K1: 1.2, B: 0.75}
	random := rand.New(rand.NewPCG(1, 1))
	words := zipfWords(random, 30_000)
	b.Run("build", func(b *testing.B) {
		for range 1000 {
			tx := must(store.Begin())
			for range 100 {
				model{}.put(tx, ix, fmt.Sprint(random.Uint64()), words(20+random.IntN(80)))
			}
			check(backlog.Fold(tx, ix))
			check(tx.Commit())
		}
	})
	snapshot := must(store.Snapshot())
	for _, query := range []string{"w0", "w20", "w500", "w20 w30", "w20|w30", "w100 w200", "w15|w100|w200"} {
		b.Run(query, func(b *testing.B) {
			for b.Loop() {
				ranked(must(ix.Search(snapshot, must(NewQuery(plain, strings.ReplaceAll(query, "|", " "), strings.Contains(query, "|"))))), 10, 10)
			}
		})
	}
	snapshot.Cancel()
	check(store.Close())
}
