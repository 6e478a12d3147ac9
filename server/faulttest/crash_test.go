package faulttest

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/varodb/varo/sql/value"
)

const crashSchema = `
DEFINE TABLE writer; DEFINE TABLE echo; DEFINE TABLE follows TYPE RELATION; DEFINE TABLE item;
DEFINE TABLE step CHANGEFEED 1d;
DEFINE FIELD step ON item TYPE record<step> REFERENCE ON DELETE CASCADE;
DEFINE ANALYZER words TOKENIZERS blank FILTERS lowercase;
DEFINE INDEX by_writer ON item FIELDS writer, n;
DEFINE INDEX by_code ON item FIELDS code UNIQUE;
DEFINE INDEX by_text ON item FIELDS text FULLTEXT ANALYZER words BM25;
DEFINE INDEX by_point ON item FIELDS point HNSW DIMENSION 3;
DEFINE INDEX total ON item COUNT;
DEFINE TABLE touched AS SELECT writer, n FROM item WHERE touched;
DEFINE TABLE tally AS SELECT writer, count() AS items, math::sum(n) AS sum, math::min(n) AS least FROM item GROUP BY writer;
DEFINE EVENT echo ON step ASYNC WHEN $event = 'CREATE' THEN { UPSERT type::record('echo', $after.writer) SET steps += 1 };
FOR $i IN 0..6000 { CREATE type::record('ballast', $i) SET n = $i, text = 'word ' + <string> ($i %% 50), point = [$i %% 89, $i %% 97] };
`

const (
	writers      = 4
	itemsPerStep = 3
	// window is how many steps of a writer are kept. Each new one deletes the oldest.
	window = 60
)

// step returns a writer's nth transaction. What is stored after it follows from n alone.
func step(writer, n int) []string {
	id := func(n int) string { return fmt.Sprintf("step:[%d, %d]", writer, n) }
	var items []string
	for i := range itemsPerStep {
		items = append(items, fmt.Sprintf("{id: [%d, %d, %d], writer: %[1]d, n: %[2]d, code: '%[1]d-%[2]d-%[3]d', text: 'w%[1]d n%[2]d', point: [%[1]d, %[2]d, %[3]d], step: %s}",
			writer, n, i, id(n)))
	}
	return []string{
		fmt.Sprintf("CREATE %s SET writer = %d, n = %d", id(n), writer, n),
		"INSERT INTO item [" + strings.Join(items, ", ") + "]",
		fmt.Sprintf("RELATE %s->follows->%s SET writer = %d", id(n), id(n-1), writer),
		fmt.Sprintf("UPDATE item:[%d, %d, 0] SET touched = true, text += ' touched', point[2] = 9", writer, n-1),
		"DELETE " + id(n-window),
		fmt.Sprintf("UPDATE ballast:%d SET n += 10000, text = 'again', point = [%d, 1]", n*7%1500*writers+writer, n),
		fmt.Sprintf("UPSERT writer:%d SET n = %d", writer, n),
	}
}

// verifySteps requires that exactly a writer's first n transactions have happened.
func verifySteps(t *testing.T, c *client, writer, n int) {
	t.Helper()
	first, kept := max(1, n-window+1), min(n, window)
	edges := kept // The oldest step's edge goes with the step before it.
	if n > window {
		edges--
	}
	for query, want := range map[string]int{
		"count(SELECT id FROM step WHERE writer = $w)":                               kept,
		"count(SELECT id FROM step:[$w, $first]..=[$w, $n])":                         kept,
		"count(SELECT id FROM item WITH NOINDEX WHERE writer = $w)":                  kept * itemsPerStep,
		"count(SELECT id FROM item WHERE writer = $w)":                               kept * itemsPerStep,
		"count(SELECT id FROM item WHERE text @@ 'w' + <string> $w)":                 kept * itemsPerStep,
		"count(SELECT id FROM item WHERE writer = $w AND point <|500,500|> [0,0,0])": kept * itemsPerStep,
		"count((SELECT VALUE <~item FROM step WHERE writer = $w).flatten())":         kept * itemsPerStep,
		"count((SELECT VALUE ->follows FROM step WHERE writer = $w).flatten())":      edges,
		"count(SELECT id FROM touched WHERE writer = $w)":                            max(0, kept-1),
		"type::record('tally', [$w]).sum ?? 0":                                       itemsPerStep * kept * (first + n) / 2,
		"type::record('tally', [$w]).least ?? 1":                                     first,
	} {
		if got := c.must(t, "LET $w = %d; LET $first = %d; LET $n = %d; %s", writer, first, n, query); !value.Same(got, value.Int(int64(want))) {
			t.Fatalf("after %d steps of writer %d, %s gives %s, want %d", n, writer, query, got, want)
		}
	}
	await(t, c, fmt.Sprintf("(echo:%d.steps ?? 0) >= %d", writer, n))
	if got := c.must(t, "echo:%d.steps ?? 0", writer); got.Int() != int64(n) {
		t.Fatalf("the %d steps of writer %d fired %s events", n, writer, got)
	}
}

// await waits for the background work that makes a condition true.
func await(t *testing.T, c *client, condition string) {
	t.Helper()
	for patience := time.Now().Add(2 * time.Minute); !c.must(t, "%s", condition).Truthy(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(patience) {
			t.Fatalf("%s stays false", condition)
		}
	}
}

// ledger is what the clients know to have happened.
type ledger struct {
	steps [writers]int
	fed   [writers]int // The last step seen in the change feed.
	since int64
}

// verify brings the ledger up to a server that has just started. A transaction
// without an answer may have happened, but wholly or not at all.
func (l *ledger) verify(t *testing.T, c *client, unanswered int) {
	t.Helper()
	for writer, acknowledged := range l.steps {
		n := int(c.must(t, "writer:%d.n ?? 0", writer).Int())
		if n < acknowledged || n > acknowledged+unanswered {
			t.Fatalf("writer %d has made %d steps, and %d were acknowledged", writer, n, acknowledged)
		}
		l.steps[writer] = n
		verifySteps(t, c, writer, n)
	}
	for _, commit := range c.must(t, "SHOW CHANGES FOR TABLE step SINCE %d LIMIT 1000000", l.since).Items() {
		l.since = commit.Get("versionstamp").Int() + 1
		for _, change := range commit.Get("changes").Items() {
			if created := change.Get("update"); !created.IsNone() {
				writer := created.Get("writer").Int()
				if l.fed[writer]++; created.Get("n").Int() != int64(l.fed[writer]) {
					t.Fatalf("the change feed has %s where step %d is due", created, l.fed[writer])
				}
			}
		}
	}
	if l.fed != l.steps {
		t.Fatalf("the change feed ends at the steps %v, and the records at %v", l.fed, l.steps)
	}
}

// load has every writer go on until the server goes away. It calls interrupt
// once some steps have been acknowledged.
func (l *ledger) load(s *server, random *rand.Rand, interrupt func()) {
	var running sync.WaitGroup
	acknowledged := make(chan struct{}, 20+random.IntN(300))
	due := make(chan struct{})
	signalDue := sync.OnceFunc(func() { close(due) })
	for writer := range writers {
		c, style := s.dial(), styles[random.IntN(len(styles))]
		running.Go(func() {
			defer c.close()
			defer signalDue()
			for {
				if _, err := style(c, step(writer, l.steps[writer]+1)); err != nil {
					if !errors.Is(err, errGone) && !strings.Contains(err.Error(), "shutting down") {
						s.t.Errorf("writer %d: %v", writer, err)
					}
					return
				}
				l.steps[writer]++
				select {
				case acknowledged <- struct{}{}:
				default:
					signalDue()
				}
			}
		})
	}
	<-due
	interrupt()
	running.Wait()
}

var ballastIndexes = []string{"FIELDS n", "FIELDS n UNIQUE", "FIELDS text FULLTEXT ANALYZER words BM25", "FIELDS point HNSW DIMENSION 2 EFC 20", "COUNT"}

func TestKillLosesNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		random := rand.New(rand.NewPCG(*seed, 0))
		s, known, cutBuilds := start(t, store), new(ledger), 0
		c := s.dial()
		c.must(t, crashSchema)
		for range *rounds {
			known.load(s, random, func() {
				c.must(t, "DEFINE INDEX OVERWRITE building ON ballast %s CONCURRENTLY", ballastIndexes[random.IntN(len(ballastIndexes))])
				time.Sleep(time.Duration(random.IntN(30_000)) * time.Microsecond)
				s.kill()
			})
			c.close()
			// A check recovers the store, so every other time the server must do that itself.
			if random.IntN(2) == 0 {
				killWhileStarting(t, store, time.Duration(random.IntN(100))*time.Millisecond)
			} else if strings.Contains(checkStore(t, store), "build under way") {
				cutBuilds++
			}
			s = start(t, store)
			c = s.dial()
			known.verify(t, c, 1)
			await(t, c, "(INFO FOR INDEX building ON ballast).building.status = 'ready'")
		}
		s.stop()
		t.Logf("steps: %v; builds that a check found unfinished: %d; %s", known.steps, cutBuilds, checkStore(t, store))
	})
}

func killWhileStarting(t *testing.T, store string, after time.Duration) {
	cmd := startCommand(store)
	must(t, cmd.Start())
	time.Sleep(after)
	must(t, cmd.Process.Kill())
	_ = cmd.Wait() // It reports the signal.
}

// A transaction this large spills, and commits by another path than the log.
func TestKillKeepsLargeTransactionsWhole(t *testing.T) {
	const rows, rewrite = 3000, "UPDATE wide SET version += 1, text = string::repeat(rand::string(40), 100) RETURN NONE"
	onEachStore(t, func(t *testing.T, store string) {
		random, s := rand.New(rand.NewPCG(*seed, 0)), start(t, store)
		c := s.dial()
		c.must(t, `DEFINE INDEX version ON wide FIELDS version; CREATE |wide:%d| SET version = 0 RETURN NONE;
			DEFINE TABLE versions AS SELECT version, count() FROM wide GROUP BY version`, rows)
		version, unansweredKept := int64(0), 0
		for range (*rounds + 3) / 4 {
			began := time.Now()
			c.must(t, rewrite)
			version++
			time.AfterFunc(time.Duration(random.Float64()*1.5*float64(time.Since(began))), func() { _ = s.cmd.Process.Kill() })
			_, err := c.query(rewrite)
			for ; err == nil; _, err = c.query(rewrite) {
				version++
			}
			if !errors.Is(err, errGone) {
				t.Fatal(err)
			}
			s.kill()
			killWhileStarting(t, store, time.Duration(random.IntN(100))*time.Millisecond)
			s = start(t, store)
			c = s.dial()
			groups := c.must(t, "SELECT version, count() FROM wide WITH NOINDEX GROUP BY version")
			found := groups.Items()[0].Get("version").Int()
			if groups.Items()[0].Get("count").Int() != rows || found != version && found != version+1 {
				t.Fatalf("version %d was acknowledged, and the rows have %s", version, groups)
			}
			version, unansweredKept = found, unansweredKept+int(found-version)
		}
		s.stop()
		t.Logf("versions: %d, of which unanswered: %d; %s", version, unansweredKept, checkStore(t, store))
	})
}

func TestTermDrains(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		s, known := start(t, store), new(ledger)
		c, slow := s.dial(), s.dial()
		c.must(t, crashSchema+"DEFINE SEQUENCE begun")
		answered := make(chan error)
		known.load(s, rand.New(rand.NewPCG(*seed, 0)), func() {
			go func() {
				// A sequence moves outside the transaction, and so tells that it runs.
				_, err := slow.query("{ sequence::nextval('begun'); SLEEP 500ms; CREATE slow:1 }")
				answered <- err
			}()
			for mine := int64(0); c.must(t, "sequence::nextval('begun')").Int() == mine; {
				mine++
			}
			s.stop()
		})
		must(t, <-answered)
		checkStore(t, store)
		c = start(t, store).dial()
		known.verify(t, c, 0)
		if !c.must(t, "record::exists(slow:1)").Truthy() {
			t.Error("the request that was running is lost")
		}
	})
}

func expectRefusal(t *testing.T, cmd *exec.Cmd, reason string) {
	t.Helper()
	if output, err := cmd.CombinedOutput(); err == nil || !strings.Contains(string(output), reason) {
		t.Errorf("%v: got %v, %s; want a failure with %q", cmd.Args[1:], err, output, reason)
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		expectRefusal(t, exec.Command(binary, "check", store), "there is no store")
		c := start(t, store).dial()
		expectRefusal(t, startCommand(store), "in use by another process")
		expectRefusal(t, exec.Command(binary, "check", store), "in use by another process")
		c.must(t, "CREATE still:served")
	})
}

func TestCheckFindsFlippedBytes(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		s := start(t, store)
		c := s.dial()
		for range 20 {
			c.must(t, "CREATE |noise:100| SET text = rand::string(200) RETURN NONE")
		}
		s.stop()
		_, dir, _ := strings.Cut(store, "://")
		checkStore(t, dir)
		must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !slices.Contains([]string{".sst", ".log"}, filepath.Ext(path)) && entry.Name() != "checkpoint" {
				return err
			}
			content, err := os.ReadFile(path)
			if err != nil || len(content) < 100_000 {
				return err
			}
			content[50_000] ^= 1
			return os.WriteFile(path, content, 0o600)
		}))
		expectRefusal(t, exec.Command(binary, "check", store), "corrupt")
	})
}
