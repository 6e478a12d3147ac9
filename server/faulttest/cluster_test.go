package faulttest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/kv/postgres/pgtest"
	"github.com/varodb/varo/sql/value"
)

const clusterSchema = `
DEFINE TABLE receipt; DEFINE TABLE echo; DEFINE SEQUENCE ticket BATCH 5;
DEFINE INDEX on_call ON doctor FIELDS on_call;
DEFINE INDEX ticket ON receipt FIELDS ticket UNIQUE;
DEFINE EVENT echo ON receipt ASYNC THEN { UPSERT echo:1 SET n += 1 };
FOR $i IN 0..6 { CREATE type::record('account', $i) SET balance = 100; CREATE type::record('doctor', $i) SET on_call = $i < 2 };
`

const clusterInvariants = `math::sum(SELECT VALUE balance FROM account) = 600 AND math::min(SELECT VALUE balance FROM account) >= 0
	AND count(SELECT id FROM doctor WHERE on_call = true) IN [1, 2]`

// clusterStep is a writer's nth transaction. Its receipt has a random id, so one
// that is applied twice leaves two.
func clusterStep(random *rand.Rand, writer, n int) []string {
	const onCall = "count(SELECT id FROM doctor WHERE on_call = true)"
	from, to, amount := random.IntN(6), random.IntN(6), random.IntN(120)
	return []string{
		fmt.Sprintf("IF account:%d.balance >= %d { UPDATE account:%[1]d SET balance -= %[2]d; UPDATE account:%[3]d SET balance += %[2]d }", from, amount, to),
		fmt.Sprintf("UPDATE doctor:%d SET on_call = %s < 2", writer, onCall),
		fmt.Sprintf("CREATE receipt SET writer = %d, n = %d, ticket = sequence::nextval('ticket')", writer, n),
		clusterInvariants,
	}
}

// cluster is three nodes on one PostgreSQL, with two writers at each.
type cluster struct {
	t            *testing.T
	nodes        [3]*server
	stopped      atomic.Bool
	sent         [clients]int
	acknowledged [clients][]int
	progress     [clients]atomic.Int64
	exited       [3]sync.WaitGroup
}

// write has a node's writers go on until it dies or the test stops them.
func (c *cluster) write(node int) {
	for _, writer := range []int{node, node + 3} {
		conn, random := c.nodes[node].dial(), rand.New(rand.NewPCG(*seed, uint64(writer)))
		c.exited[node].Go(func() {
			defer conn.close()
			for !c.stopped.Load() {
				c.sent[writer]++
				holds, err := styles[random.IntN(2)](conn, clusterStep(random, writer, c.sent[writer]))
				if errors.Is(err, errGone) {
					return
				} else if err != nil || !holds.Truthy() {
					c.t.Errorf("writer %d: the invariants give %s, %v", writer, holds, err)
					return
				}
				c.acknowledged[writer] = append(c.acknowledged[writer], c.sent[writer])
				c.progress[writer].Add(1)
			}
		})
	}
}

// awaitProgress waits for some more steps of every writer.
func (c *cluster) awaitProgress() {
	for writer := range c.progress {
		goal := c.progress[writer].Load() + 3
		for patience := time.Now().Add(time.Minute); c.progress[writer].Load() < goal; time.Sleep(5 * time.Millisecond) {
			if c.t.Failed() || time.Now().After(patience) {
				c.t.Fatalf("writer %d has stopped", writer)
			}
		}
	}
}

func (c *cluster) stopWriting() {
	c.stopped.Store(true)
	for node := range c.exited {
		c.exited[node].Wait()
	}
}

func startCluster(t *testing.T) (*cluster, *pgtest.Server, string) {
	database := pgtest.ForTest(t)
	store, err := database.NewURL()
	must(t, err)
	c := &cluster{t: t}
	for node := range c.nodes {
		c.nodes[node] = start(t, store)
	}
	return c, database, store
}

func TestThreeNodesOutliveKillsAndRestarts(t *testing.T) {
	t.Parallel()
	c, database, store := startCluster(t)
	defer c.stopWriting()
	// The last node stays up for the subscriber. The first, which leads, is the first to die.
	control, subscriber := c.nodes[2].dial(), c.nodes[2].dial()
	control.must(t, clusterSchema)
	control.must(t, "ALTER TABLE receipt CHANGEFEED 1h")
	subscriber.must(t, "LIVE SELECT * FROM receipt")
	for node := range c.nodes {
		c.write(node)
	}
	for round := range *rounds {
		c.awaitProgress()
		node := round % 2
		c.nodes[node].kill()
		c.exited[node].Wait()
		c.nodes[node] = start(t, store)
		c.write(node)
		if node == 1 {
			c.awaitProgress()
			must(t, database.Crash())
		}
	}
	c.awaitProgress()
	c.stopWriting()
	await(t, control, "(INFO FOR ROOT).nodes.len() = 3 AND echo:1.n >= count(SELECT id FROM receipt)")
	if !control.must(t, "%s AND echo:1.n = count(SELECT id FROM receipt)", clusterInvariants).Truthy() {
		t.Error("the invariants do not hold, or an event ran twice")
	}

	applied, last, commits := map[[2]int]bool{}, [clients]int{}, 0
	must(t, subscriber.conn.SetReadDeadline(time.Now().Add(time.Minute)))
	for _, commit := range control.must(t, "SHOW CHANGES FOR TABLE receipt SINCE 0 LIMIT 1000000").Items() {
		receipt := commit.Get("changes").Items()[0].Get("update")
		if receipt.IsNone() {
			continue
		}
		_, message, err := subscriber.conn.ReadMessage()
		must(t, err)
		notification, err := value.DecodeCBOR(message)
		must(t, err)
		if heard := notification.Get("result").Get("result"); !value.Same(heard, receipt) {
			t.Fatalf("the subscriber heard %s where %s is due", notification, receipt)
		}
		writer, n := int(receipt.Get("writer").Int()), int(receipt.Get("n").Int())
		if n <= last[writer] {
			t.Fatalf("step %d of writer %d follows step %d", n, writer, last[writer])
		}
		applied[[2]int{writer, n}], last[writer], commits = true, n, commits+1
	}
	for writer, steps := range c.acknowledged {
		for _, n := range steps {
			if !applied[[2]int{writer, n}] {
				t.Errorf("step %d of writer %d is lost", n, writer)
			}
		}
	}
	if stored := control.must(t, "count(SELECT id FROM receipt)"); stored.Int() != int64(commits) {
		t.Errorf("there are %s receipts of %d commits", stored, commits)
	}
	t.Logf("%d commits; %s", commits, checkStore(t, store))
}

// A node takes the ids and unique values of new rows to be free until it checks them.
func TestNodesSeeTakenKeys(t *testing.T) {
	t.Parallel()
	c, _, store := startCluster(t)
	first, second := c.nodes[0].dial(), c.nodes[1].dial()
	first.must(t, `DEFINE INDEX email ON user FIELDS email UNIQUE; DEFINE INDEX total ON user COUNT;
		FOR $i IN 1..=6 { CREATE type::record('user', $i) SET email = $i }; RELATE user:1->knows:1->user:2 SET n = 1`)
	for _, taken := range []string{"CREATE user:1", "INSERT INTO user [{id: 10, email: 10}, {id: 2}]", "CREATE user SET email = 3"} {
		if rows, err := second.query("%s", taken); err == nil {
			t.Errorf("%s gave %s", taken, rows)
		}
	}
	second.must(t, `INSERT IGNORE INTO user [{id: 4, email: 40}, {id: 7, email: 7}];
		INSERT INTO user {id: 5} ON DUPLICATE KEY UPDATE email = 50; UPSERT user SET email = 6, seen = true;
		RELATE user:1->knows:1->user:2 SET n += 1`)
	const want = "[[1, 2, 3, 4, 50, 6, 7], true, 2]"
	if got := first.must(t, "[(SELECT VALUE email FROM user), user:6.seen, knows:1.n]"); got.String() != want {
		t.Errorf("got %s, want %s", got, want)
	}
	checkStore(t, store)
}

func TestNodesShareDefinitionsAndBuilds(t *testing.T) {
	t.Parallel()
	c, _, store := startCluster(t)
	first, second := c.nodes[0].dial(), c.nodes[1].dial()
	for n := range 20 {
		first.must(t, "DEFINE FIELD OVERWRITE n ON note VALUE %d", n)
		if got := second.must(t, "CREATE ONLY note RETURN VALUE n"); got.Int() != int64(n) {
			t.Fatalf("definition %d is committed, and another node applies %s", n, got)
		}
	}

	first.must(t, "DEFINE USER reader ON ROOT PASSWORD 'secret' ROLES VIEWER")
	reader := c.nodes[2].dial()
	_, err := reader.call("signin", value.ObjectOf(value.Field{Name: "user", Value: value.String("reader")}, value.Field{Name: "pass", Value: value.String("secret")}))
	must(t, err)
	reader.must(t, "SELECT * FROM note")
	first.must(t, "REMOVE USER reader ON ROOT")
	if rows, err := reader.query("SELECT * FROM note"); err == nil {
		t.Errorf("a user that another node removed reads %s", rows)
	}

	first.must(t, "DEFINE INDEX point ON place FIELDS point HNSW DIMENSION 2")
	for n := range 4 {
		writer, searcher := []*client{first, second}[n%2], []*client{second, first}[n%2]
		writer.must(t, "FOR $i IN 0..100 { UPSERT type::record('place', $i) SET point = [($i + %d) %% 100, 0] }", n)
		if got := searcher.must(t, "(SELECT VALUE id.id() FROM place WHERE point <|1,100|> [50, 0])[0]"); got.Int() != int64(50-n) {
			t.Errorf("after move %d, another node finds place %s", n, got)
		}
	}

	second.must(t, "CREATE |ballast:1..=4000| SET n = 1 RETURN NONE; DEFINE INDEX n ON ballast FIELDS n CONCURRENTLY")
	c.nodes[1].kill()
	await(t, first, "(INFO FOR INDEX n ON ballast).building.status = 'ready'")
	checkStore(t, store)
}
