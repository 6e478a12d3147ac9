package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
)

// figures are what a number of clients measured.
type figures struct {
	times      []time.Duration // Sorted.
	took       time.Duration
	roundTrips int64
}

func (f figures) micros(percentile int) int64 {
	return f.times[len(f.times)*percentile/100].Microseconds()
}
func (f figures) rate() float64  { return float64(len(f.times)) / f.took.Seconds() }
func (f figures) trips() float64 { return float64(f.roundTrips) / float64(len(f.times)) }

// drive has each client run statements, numbered from first, until limit or the time is reached.
func drive(clients, first, limit int, duration time.Duration, run func(client, n int) error) (figures, error) {
	var group errgroup.Group
	var next atomic.Int64
	times, began := make([][]time.Duration, clients), time.Now()
	for client := range clients {
		group.Go(func() error {
			for n := first + int(next.Add(1)) - 1; n < limit; n = first + int(next.Add(1)) - 1 {
				sent := time.Now()
				err := run(client, n)
				if times[client] = append(times[client], time.Since(sent)); err != nil || time.Since(began) > duration {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	f := figures{took: time.Since(began), times: slices.Concat(times...)}
	slices.Sort(f.times)
	return f, err
}

// outcome is one workload's figures, from one client and from many.
type outcome struct{ alone, together figures }

// reportStatements counts round trips in a pass of its own, since the proxy costs time.
func (b *bench) reportStatements(ctx context.Context, nodes int) error {
	counter, err := startProxy(b.store)
	if err != nil {
		return err
	}
	defer func() { _ = counter.Close() }()
	counted, err := b.measure(ctx, nodes, counter.url, &counter.roundTrips, b.duration/4)
	if err != nil {
		return err
	}
	timed, err := b.measure(ctx, nodes, b.store, new(atomic.Int64), b.duration)
	for i, o := range timed {
		fmt.Printf("| %s | %d | %.1f | %d | %.2f | %d | %d | %.0f |\n", b.workloads[i].name, nodes, counted[i].alone.trips(), o.alone.micros(50),
			counted[i].together.trips(), o.together.micros(50), o.together.micros(99), o.together.rate())
	}
	return err
}

func (b *bench) measure(ctx context.Context, nodeCount int, store string, roundTrips *atomic.Int64, duration time.Duration) (all []outcome, err error) {
	b.pass++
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
	// The nodes open their connections to the store before anything is timed.
	if _, err := drive(b.clients, 0, 40*b.clients, time.Minute, func(client, n int) error {
		return clients[client].Send(ctx, harness.SurrealQL("SELECT * FROM note:%d", n))
	}); err != nil {
		return nil, err
	}
	for _, w := range b.workloads {
		var o outcome
		send := func(client, n int) error {
			return clients[client].Send(ctx, harness.Request{Text: w.statement(turn{b.pass, client, n})})
		}
		// One client takes the nodes in turn, so each statement follows another node's.
		roundTrips.Store(0)
		if o.alone, err = drive(1, 0, b.statements, duration, func(_, n int) error { return send(n%nodeCount, n) }); err != nil {
			return nil, err
		}
		o.alone.roundTrips = roundTrips.Swap(0)
		if o.together, err = drive(b.clients, b.statements, maxStatements, duration, send); err != nil {
			return nil, err
		}
		o.together.roundTrips = roundTrips.Load()
		all = append(all, o)
	}
	return all, nil
}
