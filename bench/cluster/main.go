// Command cluster measures Varo nodes that share one PostgreSQL: round trips to the
// store, latency and throughput for each kind of statement, and a point read
// beside the same read through pgx.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
	"github.com/varodb/varo/kv/postgres/pgtest"
)

type bench struct {
	harness.Options
	statements, clients   int
	duration, commitDelay time.Duration
	workloads             []workload
	pass                  int
	store                 string
	loader                *harness.Varo
}

func main() {
	b := bench{MemoryMiB: 1024, workloads: workloads}
	b.DefineFlags()
	flag.IntVar(&b.statements, "statements", 1000, "the most statements that one client is timed on")
	flag.IntVar(&b.clients, "clients", 48, "connections, over all nodes, while throughput is measured")
	flag.DurationVar(&b.duration, "duration", time.Second, "the longest that each figure is measured for")
	flag.DurationVar(&b.commitDelay, "commit-delay", 0, "time that PostgreSQL adds to each sync, as a store does that waits for replicas")
	flag.Func("only", "run only the statements whose names match this `regexp`", func(pattern string) error {
		names, err := regexp.Compile(pattern)
		if err == nil {
			b.workloads = slices.DeleteFunc(b.workloads, func(w workload) bool { return !names.MatchString(w.name) })
		}
		return err
	})
	harness.Main(func(ctx context.Context, b *bench) error { return b.run(ctx) }, &b)
}

func (b *bench) run(ctx context.Context) (err error) {
	if b.statements < 1 || b.statements > maxStatements/2 || b.clients < 1 || flag.NArg() > 0 {
		return fmt.Errorf("give no arguments, 1 to %d statements and at least one client", maxStatements/2)
	}
	if err := b.BuildVaro(ctx); err != nil {
		return err
	}
	server, err := pgtest.Options{Bin: b.PostgresBin, Dir: b.Dir, User: b.PostgresUser}.Start(
		"commit_siblings = 0", fmt.Sprint("commit_delay = ", b.commitDelay.Microseconds()))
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
	fmt.Printf("\n| Statement | Nodes | 1 client: round trips | Median µs | %d clients: round trips | Median µs | p99 µs | A second |\n|---|---|---|---|---|---|---|---|\n", b.clients)
	for _, nodes := range []int{1, 3} {
		if err := b.reportStatements(ctx, nodes); err != nil {
			return err
		}
	}
	return nil
}
