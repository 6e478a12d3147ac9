package syntax

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
)

// treeCache caches the trees themselves, and counts the misses.
type treeCache struct {
	*Cache[[]Expr]
	misses *int
}

func newTreeCache(maxBytes int) treeCache {
	misses := new(0)
	return treeCache{NewCache(maxBytes, func(statements []Expr) ([]Expr, error) {
		*misses++
		return statements, nil
	}), misses}
}

// checkCached requires that the cached tree, with its arguments put in, is what Parse gives.
func checkCached(t interface{ Fatalf(string, ...any) }, cache treeCache, text string) {
	cached, args, err := cache.Get(text)
	fresh, freshErr := Parse(text)
	if fmt.Sprint(err) != fmt.Sprint(freshErr) {
		t.Fatalf("%s: got %v, want %v", text, err, freshErr)
	}
	saved := map[*Literal]Literal{}
	Walk(&Block{cached}, func(e Expr) bool {
		if literal, ok := e.(*Literal); ok && literal.Slot > 0 {
			if saved[literal] = *literal; args[literal.Slot-1].Kind() != literal.Value.Kind() {
				t.Fatalf("%s: slot %d changes its kind", text, literal.Slot)
			}
			*literal = Literal{Value: args[literal.Slot-1]}
		}
		return true
	})
	if !sameTree(cached, fresh) || len(saved) != len(args) {
		t.Fatalf("%s\nis cached as\n%s", text, Print(&Block{cached}))
	}
	for literal, original := range saved {
		*literal = original
	}
}

func TestCacheIsInvisible(t *testing.T) {
	shapes := []string{
		"CREATE a:% SET b = %, c = [%,%]", "{a:%}", "{%:%}", "[{a:b:%}]", "a:%..%", "a:%()", "a:% ()", "% - %", "a -%", "a<%", "-%.abs()",
		"(%,%)", "{type:%,coordinates:[%,%]}", "SELECT %, % AS b FROM a ORDER BY b", "a[%][WHERE b=%]", "% -- % '\n+ %", "/%/ = %",
		"`%` + %", "|a:%|", "a.{%}", "a <|%|> %", "%%", "d%", "r'a:%'", "a:%'x'", "%s", "%.%", "a?:%", "LET $a:%=%", "<%>%",
	}
	fillers := append(strings.Fields(`0 7 007 -3 1.5 -0.0 1e3 1f 1s 1_0 9223372036854775808 -9223372036854775808 abc 1b true
		rand NaN u int 'b' "b" 'Point' 'it\'s' '' "2020-01-01" '/' $b`), "'a b'", "'\n'")
	cache := newTreeCache(1 << 20)
	property.Check(t, func(t *rapid.T) {
		shape := rapid.SampledFrom(shapes).Draw(t, "shape")
		for range 60 {
			text := shape
			for strings.Contains(text, "%") {
				text = strings.Replace(text, "%", rapid.SampledFrom(fillers).Draw(t, "filler"), 1)
			}
			checkCached(t, cache, text)
		}
		checkCached(t, cache, Print(trees{t: t, depth: 3}.expr()))
	})
}

func TestWhatIsLifted(t *testing.T) {
	for text, want := range map[string]string{
		"CREATE room:17 SET name = 'x', a = -1.5, b = c:d1, e = {f:1, g:h}": "[17 'x' -1.5f 'd1' 1]",
		"SELECT 1, 2 AS a FROM b[3] WHERE c[WHERE d = 4].e(5) LIMIT 6":      "[2 4 5 6]",
		"SELECT math::sum(a + 1) AS b FROM c WHERE d = 2 GROUP ALL":         "[2]",
		"UPDATE a SET b[0] = 1 RETURN 2, 3 AS c":                            "[1 3]",
		"SELECT * FROM a->(b WHERE c = 1) FETCH type::field('d')":           "[1]",
		"[|| 1, |a:2|, type::fields(['b']), (3, 4), 5s, 'a\\n']":            "[]",
		"{ type: 'Other', coordinates: [1, 2] }":                            "[]",
		"DEFINE PARAM $a VALUE 1; LIVE SELECT * FROM a WHERE b = 2":         "[]",
		"EXPLAIN SELECT * FROM a:1; SELECT * FROM a:1 EXPLAIN":              "[]",
	} {
		if _, args, err := newTreeCache(1 << 20).Get(text); err != nil || fmt.Sprint(args) != want {
			t.Errorf("%s: got %v, %v", text, args, err)
		}
	}
}

func TestPinnedVariantsStayCached(t *testing.T) {
	cache := newTreeCache(1 << 20)
	for i := range 100 {
		checkCached(t, cache, fmt.Sprintf("SELECT a[%d] FROM b:k%d WHERE c = '%d'", i%5, i, i))
	}
	if *cache.misses != 5 {
		t.Errorf("%d misses for 5 variants", *cache.misses)
	}
}

func TestCacheStaysInItsBudget(t *testing.T) {
	const budget = 32 << 10
	cache := newTreeCache(budget)
	for i := range 500 {
		checkCached(t, cache, "SELECT * FROM hot")
		checkCached(t, cache, fmt.Sprintf("SELECT * FROM cold%d", i))
		checkCached(t, cache, fmt.Sprintf("SELECT * FROM cold%d", i)) // Now it gets in.
	}
	checkCached(t, cache, "'"+strings.Repeat("a", maxCachedText)+"'")
	stored := 0
	cache.entries.Range(func(_, e any) bool { stored += e.(*entry[[]Expr]).bytes; return true })
	if stored != cache.bytes || stored > budget || *cache.misses > 1002 || stored < budget/2 {
		t.Errorf("holds %d bytes and counts %d, after %d misses", stored, cache.bytes, *cache.misses)
	}
}

func TestOnlyRepeatedStatementsFillTheCache(t *testing.T) {
	const budget = 1 << 20
	cache := newTreeCache(budget)
	for i := range 2000 {
		checkCached(t, cache, fmt.Sprintf("SELECT * FROM once%d", i))
	}
	if cache.bytes > budget/8 {
		t.Errorf("statements that ran once take %d bytes", cache.bytes)
	}
	*cache.misses = 0
	for i := range 10 {
		checkCached(t, cache, fmt.Sprintf("SELECT a[0] FROM late WHERE b = %d", i))
	}
	if *cache.misses != 2 {
		t.Errorf("a repeated statement missed %d times", *cache.misses)
	}
}

func TestCompileErrorsAreNotCached(t *testing.T) {
	refusal := errors.New("refused")
	cache := NewCache(1<<20, func([]Expr) (int, error) { return 1, refusal })
	if _, _, err := cache.Get("1"); !errors.Is(err, refusal) {
		t.Fatalf("got %v", err)
	}
	refusal = nil
	if _, _, err := cache.Get("1"); err != nil {
		t.Fatal(err)
	}
}

func TestCacheUnderConcurrentUse(t *testing.T) {
	cache := NewCache(16<<10, func(statements []Expr) (string, error) {
		return Print(statements[0].(*Select).Projection.Columns[0].Expr), nil
	})
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 500 {
				column := fmt.Sprintf("a[%d]", i%20)
				got, args, err := cache.Get(fmt.Sprintf("SELECT %s FROM b:%d", column, i))
				if err != nil || got != column || args[0].Int() != int64(i) {
					t.Errorf("got %s, %v, %v", got, args, err)
				}
			}
		})
	}
	group.Wait()
}

const hotText = "CREATE room:17 SET name = $name, room_type = 1"

func TestHitAllocatesOnce(t *testing.T) {
	cache := newTreeCache(1 << 20)
	if n := testing.AllocsPerRun(100, func() { _, _, _ = cache.Get(hotText) }); n != 1 {
		t.Errorf("a hit allocates %v times", n)
	}
}

func BenchmarkCacheHit(b *testing.B) {
	cache := newTreeCache(1 << 20)
	b.ReportAllocs()
	for b.Loop() {
		if _, _, err := cache.Get(hotText); err != nil {
			b.Fatal(err)
		}
	}
}
