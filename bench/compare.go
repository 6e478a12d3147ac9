package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

// compare measures the targets and prints their tables.
func (o *options) compare(ctx context.Context, suites []*suite) error {
	var columns []*column
	add := func(name string, start func() (harness.Target, error)) *column {
		if !slices.Contains(o.targets, name) || name == "surreal" && o.surrealURL == "" {
			return nil
		}
		c := &column{title: name, start: start, results: map[*workload]*result{}, loadTimes: map[string]time.Duration{}, isEmpty: name == "empty"}
		columns = append(columns, c)
		return c
	}
	empty := add("empty", func() (harness.Target, error) { return harness.StartEmpty(ctx, o.Options) })
	var tables []table
	for _, store := range o.stores {
		tables = append(tables, table{
			store: store,
			varo:  add("varo", func() (harness.Target, error) { return harness.StartVaro(ctx, o.Options, store) }),
			peers: []*column{add("postgres", func() (harness.Target, error) { return harness.StartPostgres(ctx, o.Options, syncs(store)) })},
		})
	}
	surreal := add("surreal", func() (harness.Target, error) {
		return harness.OpenSurreal(ctx, "SurrealDB", o.surrealURL, o.surrealPID)
	})

	var failed []error
	for _, s := range suites {
		failed = append(failed, o.measureSuite(ctx, s, columns))
	}
	for i, t := range tables {
		t.peers = slices.DeleteFunc(append(t.peers, surreal), func(c *column) bool { return c == nil })
		fmt.Print(t.markdown(suites))
		if limited := withLimits(suites, t.store); empty != nil && len(limited) > 0 {
			fmt.Print(table{store: t.store + " and the limits of the machine", varo: t.varo, peers: []*column{empty}}.markdown(limited))
		}
		if t.varo != nil && t.varo.hasFailures() {
			failed = append(failed, fmt.Errorf("%s failed some workloads", t.varo.title))
		}
		if i == 0 && o.chartFile != "" && t.varo != nil && len(t.peers) > 0 {
			failed = append(failed, os.WriteFile(o.chartFile, []byte(t.chart(suites)), 0o600))
		}
	}
	return errors.Join(append(failed, ctx.Err())...)
}
