// Command live measures live queries on Varo and SurrealDB: deliveries a second,
// their latency, what subscriptions cost writers, and what an idle connection
// costs in memory. It fails if a notification is missing, and runs on Linux.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"regexp"
	"strings"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

type options struct {
	harness.Options
	store, surrealURL, only                        string
	surrealPID                                     int
	connections, rooms, roomConnections, writeRate int
	duration                                       time.Duration
}

func main() {
	o := options{MemoryMiB: 4096}
	o.DefineFlags()
	flag.StringVar(&o.store, "store", "rocksdb", "Varo's store: rocksdb or memory")
	flag.StringVar(&o.only, "workloads", "", "run only the workloads whose names match this `regexp`")
	flag.IntVar(&o.connections, "connections", 1000, "connections that all hear every write")
	flag.IntVar(&o.rooms, "rooms", 10_000, "subscriptions, each to a room of its own")
	flag.IntVar(&o.roomConnections, "room-connections", 1000, "connections that those are spread over")
	flag.IntVar(&o.writeRate, "rate", 5000, "writes a second while latency is measured")
	flag.DurationVar(&o.duration, "duration", 3*time.Second, "how long each workload is timed")
	flag.StringVar(&o.surrealURL, "surreal", "", "`URL` of a SurrealDB to write to, as ws://[user:pass@]host:port/rpc")
	flag.IntVar(&o.surrealPID, "surreal-pid", 0, "its process id, to measure its memory")
	harness.Main(run, &o)
}

func run(ctx context.Context, o *options) error {
	only, err := regexp.Compile(o.only)
	switch {
	case err != nil:
		return err
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case min(o.connections, o.rooms, o.roomConnections, o.writeRate) <= 0 || o.duration <= 0:
		return errors.New("each count, the rate and the duration must be above zero")
	}
	if err := o.BuildVaro(ctx); err != nil {
		return err
	}
	fmt.Print("| Server | Workload | Result |\n|---|---|---|\n")
	// Each workload gets a new Varo, or a new namespace, so that none inherits from another.
	measure := func(start func() (harness.Target, error)) (failed error) {
		for _, w := range workloads {
			if !only.MatchString(w.name) {
				continue
			}
			target, err := start()
			if err != nil {
				return err
			}
			t := &trial{options: o, ctx: ctx, target: target}
			result, err := w.run(t)
			if t.close(); err != nil {
				result = "**failed**: " + strings.ReplaceAll(err.Error(), "\n", " ")
			}
			fmt.Printf("| %s | %s | %s |\n", target.Title(), w.name, result)
			failed = errors.Join(failed, err, target.Stop())
		}
		return failed
	}
	err = measure(func() (harness.Target, error) { return harness.StartVaro(ctx, o.Options, o.store) })
	if o.surrealURL != "" {
		peerErr := measure(func() (harness.Target, error) {
			return harness.OpenSurreal(ctx, "SurrealDB", o.surrealURL, o.surrealPID)
		})
		if peerErr != nil {
			log.Print("SurrealDB: ", peerErr)
		}
	}
	return err
}
