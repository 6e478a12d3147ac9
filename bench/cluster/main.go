// Command cluster measures Varo nodes that share one PostgreSQL: round trips to the
// store, latency and throughput for each kind of statement, and a point read
// beside the same read through pgx.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/kv/postgres/pgtest"
)

const rows = 20_000

// workloads give the nth statement. Each starts on nodes that have not read its rows.
var workloads = []struct {
	name      string
	statement func(n int) string
}{
	{"Point read, cached", func(int) string { return "SELECT * FROM ONLY item:0" }},
	{"Point read, not cached", func(n int) string { return fmt.Sprintf("SELECT * FROM ONLY item:%d", n%rows) }},
	{"Index lookup of 10 rows", func(n int) string { return fmt.Sprintf("SELECT * FROM item WHERE shelf = %d", (rows-n%rows)%(rows/10)) }},
	{"Create", func(n int) string { return fmt.Sprintf("CREATE note SET n = %d", n) }},
	{"Update", func(n int) string { return fmt.Sprintf("UPDATE item:%d SET n += 1", rows-1-n%rows) }},
	{"Update of one hot row", func(int) string { return "UPDATE item:1 SET n += 1" }},
}

type bench struct {
	harness.Options
	statements, clients int
	store               string
	loader              *harness.Varo
}

func main() {
	b := bench{Options: harness.Options{MemoryMiB: 1024}}
	b.DefineFlags()
	flag.IntVar(&b.statements, "statements", 1000, "how many statements each figure is taken from")
	flag.IntVar(&b.clients, "clients", 48, "connections, over all nodes, while throughput is measured")
	flag.Parse()
	if b.statements < 1 || b.statements > rows/5 || b.clients < 1 || flag.NArg() > 0 {
		log.Fatalf("give no arguments, 1 to %d statements and at least one client", rows/5)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func (b *bench) run(ctx context.Context) (err error) {
	if err := b.BuildVaro(ctx); err != nil {
		return err
	}
	server, err := pgtest.Options{Bin: b.PostgresBin, Dir: b.Dir, User: b.PostgresUser}.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	if b.store, err = server.NewURL(); err != nil {
		return err
	}
	if b.loader, err = harness.StartVaro(ctx, b.Options, b.store); err != nil {
		return err
	}
	if err := errors.Join(b.load(ctx), b.loader.Stop()); err != nil {
		return err
	}
	if err := b.comparePointReads(ctx); err != nil {
		return err
	}
	fmt.Printf("\n| Nodes | Statement | Round trips | Median, 1 client | Round trips, %d clients | Statements a second, %[1]d clients |\n|---|---|---|---|---|---|\n", b.clients)
	for _, nodes := range []int{1, 3} {
		if err := b.report(ctx, nodes); err != nil {
			return err
		}
	}
	return nil
}

var text = strings.Repeat("lorem ipsum ", 20)

func (b *bench) load(ctx context.Context) error {
	c, err := b.loader.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	_, err = c.Rows(ctx, harness.SurrealQL(`DEFINE TABLE note; DEFINE INDEX shelf ON item FIELDS shelf;
		FOR $i IN 0..%d { CREATE type::record('item', $i) SET n = 0, shelf = $i %% %d, text = '%s' }`, rows, rows/10, text))
	return err
}

// figures are one workload's, from one client and then from many.
type figures struct {
	median                     time.Duration
	rate, trips, tripsTogether float64
}

// report counts round trips in a pass of its own, since the proxy costs time.
func (b *bench) report(ctx context.Context, nodes int) error {
	counter, err := startProxy(b.store)
	if err != nil {
		return err
	}
	defer func() { _ = counter.Close() }()
	counted, err := b.measure(ctx, nodes, counter.url, &counter.roundTrips)
	if err != nil {
		return err
	}
	timed, err := b.measure(ctx, nodes, b.store, new(atomic.Int64))
	for i, f := range timed {
		fmt.Printf("| %d | %s | %.1f | %d µs | %.2f | %.0f |\n", nodes, workloads[i].name, counted[i].trips, f.median.Microseconds(), counted[i].tripsTogether, f.rate)
	}
	return err
}

func (b *bench) measure(ctx context.Context, nodeCount int, store string, roundTrips *atomic.Int64) (all []figures, err error) {
	var nodes []*harness.Varo
	for range nodeCount {
		node, joinErr := b.loader.Join(ctx, b.Options, store)
		if joinErr != nil {
			return nil, joinErr
		}
		defer func() { err = errors.Join(err, node.Stop()) }()
		nodes = append(nodes, node)
	}
	clients := make([]harness.Client, max(b.clients, nodeCount))
	for i := range clients {
		if clients[i], err = nodes[i%nodeCount].Connect(ctx, harness.AsRoot); err != nil {
			return nil, err
		}
		defer clients[i].Close()
	}
	for _, w := range workloads {
		var f figures
		send := func(client, n int) error { return clients[client].Send(ctx, harness.Request{Text: w.statement(n)}) }
		// One client takes the nodes in turn, so each statement follows another node's.
		roundTrips.Store(0)
		if f.median, err = median(b.statements, func(n int) error { return send(n%nodeCount, n) }); err != nil {
			return nil, err
		}
		f.trips = float64(roundTrips.Swap(0)) / float64(b.statements)

		var group errgroup.Group
		var next atomic.Int64
		began := time.Now()
		for client := range b.clients {
			group.Go(func() (err error) {
				for n := int(next.Add(1)); n <= b.statements && err == nil; n = int(next.Add(1)) {
					err = send(client, b.statements+n)
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		f.rate, f.tripsTogether = float64(b.statements)/time.Since(began).Seconds(), float64(roundTrips.Load())/float64(b.statements)
		all = append(all, f)
	}
	return all, nil
}

func median(count int, run func(n int) error) (time.Duration, error) {
	times := make([]time.Duration, count)
	for n := range times {
		began := time.Now()
		if err := run(n); err != nil {
			return 0, err
		}
		times[n] = time.Since(began)
	}
	slices.Sort(times)
	return times[count/2], nil
}
