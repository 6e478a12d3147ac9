package faulttest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/varodb/varo/sql/value"
)

const clients = 6

// transact runs statements as one transaction, in a style picked at random.
type transact func(statements ...string) (value.Value, error)

// race has several clients take turns at work, all at once, while more says so.
func race(s *server, more func(turn int) bool, work func(client int, random *rand.Rand, run transact) error) {
	var running sync.WaitGroup
	for id := range clients {
		c, random := s.dial(), rand.New(rand.NewPCG(*seed, uint64(id)))
		run := func(statements ...string) (value.Value, error) {
			if len(statements) == 1 && random.IntN(2) == 0 {
				return c.query("%s", statements[0])
			}
			return styles[random.IntN(len(styles))](c, statements)
		}
		running.Go(func() {
			defer c.close()
			for turn := 0; more(turn); turn++ {
				if err := work(id, random, run); err != nil {
					s.t.Errorf("client %d, turn %d: %v", id, turn, err)
					return
				}
			}
		})
	}
	running.Wait()
	if s.t.Failed() {
		s.t.FailNow()
	}
}

func turns(count int) func(int) bool { return func(turn int) bool { return turn < count } }

// onEachServer runs test on a server with a schema, and then checks its store.
func onEachServer(t *testing.T, schema string, test func(*testing.T, *server, *client)) {
	onEachStore(t, func(t *testing.T, store string) {
		s := start(t, store)
		c := s.dial()
		c.must(t, "%s", schema)
		test(t, s, c)
		c.close()
		s.stop()
		checkStore(t, store)
	})
}

// cells is the whole database. A cell that is 0 has no record.
type cells [5]int64

// operation reads some cells, and sets one.
type operation struct {
	read      func(cells) int64
	cell      int
	to        int64 // Negative to write nothing.
	addsToOld bool
}

// Each transaction is one step on the whole state, so a history is linearizable
// exactly if it is strictly serializable.
var cellModel = porcupine.Model{
	Init: func() any { return cells{} },
	Step: func(state, input, output any) (bool, any) {
		now, op := state.(cells), input.(operation)
		if op.addsToOld {
			now[op.cell] += op.to
			return now[op.cell] == output, now
		}
		read := op.read(now)
		if op.to >= 0 {
			now[op.cell] = op.to
		}
		return read == output, now
	},
}

// drawRead returns a read by id, by a scan, through an index or through a view.
func drawRead(random *rand.Rand) (string, func(cells) int64) {
	sumAbove := func(floor int64) func(cells) int64 {
		return func(now cells) (sum int64) {
			for _, n := range now {
				if n > floor {
					sum += n
				}
			}
			return sum
		}
	}
	switch cell, floor := random.IntN(len(cells{})), random.Int64N(1000); random.IntN(4) {
	case 0:
		return fmt.Sprintf("(cell:%d.n ?? 0)", cell), func(now cells) int64 { return now[cell] }
	case 1:
		return "math::sum(SELECT VALUE n FROM cell)", sumAbove(0)
	case 2:
		return fmt.Sprintf("math::sum(SELECT VALUE n FROM cell WHERE n > %d)", floor), sumAbove(floor)
	}
	return "math::sum(SELECT VALUE sum FROM total)", sumAbove(0)
}

// drawOperation returns statements whose last answer is what op reads.
func drawOperation(random *rand.Rand, client int) (statements []string, op operation) {
	op.cell, op.to = random.IntN(len(cells{})), 1+random.Int64N(1000)
	read, model := drawRead(random)
	op.read = model
	write := fmt.Sprintf("UPSERT cell:%d SET n = %d", op.cell, op.to)
	switch random.IntN(5) {
	case 0:
		op.to = -1
		return []string{read}, op
	case 1:
		op.addsToOld = true
		return []string{fmt.Sprintf("UPSERT ONLY cell:%d SET n += %d RETURN VALUE n", op.cell, op.to)}, op
	case 2:
		op.to, write = 0, fmt.Sprintf("DELETE cell:%d", op.cell)
	}
	// A held transaction has no variables between its calls, so a record carries the read.
	return []string{fmt.Sprintf("UPSERT seen:%d SET n = %s", client, read), write, fmt.Sprintf("seen:%d.n", client)}, op
}

func TestHistoriesAreSerializable(t *testing.T) {
	for name, schema := range map[string]string{
		// Writers all conflict on a view's one group, which would hide an unnoticed read.
		"filtering view": "DEFINE TABLE total AS SELECT n AS sum FROM cell",
		"grouped view":   "DEFINE TABLE total AS SELECT math::sum(n) AS sum FROM cell GROUP ALL",
	} {
		t.Run(name, func(t *testing.T) {
			onEachServer(t, "DEFINE TABLE seen; DEFINE INDEX n ON cell FIELDS n; "+schema, testHistory)
		})
	}
}

func testHistory(t *testing.T, s *server, _ *client) {
	var clock atomic.Int64
	var histories [clients][]porcupine.Operation
	race(s, turns(200), func(client int, random *rand.Rand, run transact) error {
		statements, op := drawOperation(random, client)
		called := clock.Add(1)
		read, err := run(statements...)
		histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: op, Call: called, Output: read.Int(), Return: clock.Add(1)})
		return err
	})
	history := slices.Concat(histories[:]...)
	if !porcupine.CheckOperations(cellModel, history) {
		t.Error("no serial order explains the history")
	}
	history[50].Output = int64(-1)
	if porcupine.CheckOperations(cellModel, history) {
		t.Error("the model accepts an impossible read")
	}
}

// refused takes a failure with the given reason for a proper answer.
func refused(err error, reason string) error {
	if err != nil && strings.Contains(err.Error(), reason) {
		return nil
	}
	return err
}

// invariant runs statements, the last of which must be true.
func invariant(run transact, statements ...string) error {
	holds, err := run(statements...)
	if err == nil && !holds.Truthy() {
		err = fmt.Errorf("%q is false", statements)
	}
	return err
}

func TestTransfersKeepTheTotal(t *testing.T) {
	onEachServer(t, "FOR $i IN 0..6 { CREATE type::record('account', $i) SET balance = 100 }", func(t *testing.T, s *server, _ *client) {
		race(s, turns(100), func(_ int, random *rand.Rand, run transact) error {
			from, to, amount := random.IntN(6), random.IntN(6), random.IntN(120)
			_, err := run(fmt.Sprintf("UPDATE account:%d SET balance += %d", to, amount),
				fmt.Sprintf("IF account:%d.balance < %d { THROW 'no funds' }", from, amount),
				fmt.Sprintf("UPDATE account:%d SET balance -= %d", from, amount))
			if err = refused(err, "no funds"); err != nil {
				return err
			}
			return invariant(run, "math::sum(SELECT VALUE balance FROM account) = 600 AND math::min(SELECT VALUE balance FROM account) >= 0")
		})
	})
}

// Each client writes only its own records, so only reads can conflict.
func TestNoWriteSkew(t *testing.T) {
	const schema = "DEFINE INDEX on_call ON doctor FIELDS on_call; DEFINE TABLE books; FOR $i IN 0..6 { CREATE type::record('doctor', $i) SET on_call = $i < 2 }"
	onEachServer(t, schema, func(t *testing.T, s *server, _ *client) {
		race(s, turns(100), func(client int, _ *rand.Rand, run transact) error {
			const onCall, booked = "count(SELECT id FROM doctor WHERE on_call = true)", "count(room:1<-books)"
			for _, change := range [][]string{
				{"IF " + onCall + " < 2 { THROW 'taken' }", fmt.Sprintf("UPDATE doctor:%d SET on_call = false", client)},
				{"IF " + onCall + " > 1 { THROW 'taken' }", fmt.Sprintf("UPDATE doctor:%d SET on_call = true", client)},
				{"IF " + booked + " > 0 { THROW 'taken' }", fmt.Sprintf("RELATE doctor:%d->books->room:1", client)},
			} {
				if _, err := run(change...); refused(err, "taken") != nil {
					return err
				}
			}
			if err := invariant(run, onCall+" IN [1, 2] AND "+booked+" < 2"); err != nil {
				return err
			}
			_, err := run(fmt.Sprintf("DELETE doctor:%d->books", client))
			return err
		})
	})
}

func TestOneClientWinsEachUniqueValue(t *testing.T) {
	onEachServer(t, "DEFINE INDEX name ON user FIELDS name UNIQUE", func(t *testing.T, s *server, _ *client) {
		var winners [100]atomic.Int32
		var next [clients]int
		race(s, turns(len(winners)), func(client int, _ *rand.Rand, run transact) error {
			name := next[client]
			next[client]++
			_, err := run(fmt.Sprintf("CREATE user SET name = %d", name))
			if err == nil {
				winners[name].Add(1)
			}
			return refused(err, "already contains")
		})
		for name := range winners {
			if n := winners[name].Load(); n != 1 {
				t.Errorf("%d clients got the name %d", n, name)
			}
		}
	})
}

func TestSchemaChangesFailNoWriter(t *testing.T) {
	const rows = 20_000
	schema := fmt.Sprintf("DEFINE ANALYZER words TOKENIZERS blank; FOR $i IN 0..%d { CREATE type::record('big', $i) SET n = 0, code = $i, text = 'a b' }", rows)
	onEachServer(t, schema, func(t *testing.T, s *server, c *client) {
		var done, wroteMidway atomic.Bool
		var added atomic.Int64
		go func() {
			defer done.Store(true)
			for _, change := range []string{
				"DEFINE INDEX n ON big FIELDS n", "DEFINE INDEX code ON big FIELDS code UNIQUE", "DEFINE INDEX counted ON big COUNT",
				"DEFINE INDEX text ON big FIELDS text FULLTEXT ANALYZER words", "DEFINE FIELD owner ON big TYPE option<record> REFERENCE",
				"DEFINE TABLE total AS SELECT math::sum(n) AS sum FROM big GROUP ALL", "DEFINE TABLE changed AS SELECT n FROM big WHERE n > 0",
				"DEFINE EVENT e ON big THEN {}", "REMOVE INDEX text ON big", "REBUILD INDEX n ON big", "ALTER TABLE big COMMENT 'large'",
			} {
				if _, err := c.query("%s", change); err != nil {
					t.Errorf("%s: %v", change, err)
				}
			}
		}()
		race(s, func(int) bool { return !done.Load() }, func(client int, random *rand.Rand, run transact) error {
			// The last answer shows how far the build was when this transaction ran.
			build, err := run(fmt.Sprintf("UPDATE big:%d SET n += 1, code += %d, text = 'c', owner = user:%d", random.IntN(rows), rows, client),
				"IF (INFO FOR TABLE big).indexes.code { (INFO FOR INDEX code ON big).building.status } ELSE { 'absent' }")
			if added.Add(1); build.RawString() == "indexing" {
				wroteMidway.Store(true)
			}
			return err
		})
		if !wroteMidway.Load() {
			t.Error("no write committed while the index was being built")
		}
		for _, sum := range []string{"n FROM big WHERE n > 0", "n FROM big WITH NOINDEX", "n FROM changed", "sum FROM total"} {
			if got := c.must(t, "math::sum(SELECT VALUE %s)", sum); got.Int() != added.Load() {
				t.Errorf("the sum of %s is %s after %d increments", sum, got, added.Load())
			}
		}
	})
}
