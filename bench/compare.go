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

// compare measures the targets and prints their tables. They take turns at each
// suite, so that a machine whose speed drifts treats them alike.
func (o *options) compare(ctx context.Context, suites []*suite) error {
	var columns []*column
	add := func(name string, start func() (harness.Target, error)) *column {
		if !slices.Contains(o.targets, name) || name == "surreal" && o.surrealURL == "" {
			return nil
		}
		c := &column{title: name, start: start, results: map[*workload]*result{}, loadTimes: map[*suite]time.Duration{}}
		columns = append(columns, c)
		return c
	}
	var tables []table
	for _, store := range o.stores {
		tables = append(tables, table{
			store: store,
			varo:  add("varo", func() (harness.Target, error) { return harness.StartVaro(ctx, o.Options, store) }),
			peers: []*column{add("postgres", func() (harness.Target, error) { return harness.StartPostgres(ctx, o.Options, store == "rocksdb") })},
		})
	}
	surreal := add("surreal", func() (harness.Target, error) {
		return harness.OpenSurreal(ctx, "SurrealDB", o.surrealURL, o.surrealPID)
	})
	databases := slices.Clip(columns)
	empty, limits := add("empty", func() (harness.Target, error) { return harness.StartEmpty(ctx, o.Options) }), limitSuite()

	var failed []error
	for i, s := range suites {
		if empty != nil && i == min(1, len(suites)-1) { // Between the first writes and the first point reads.
			failed = append(failed, empty.measureSuite(ctx, limits, o))
		}
		for _, c := range databases {
			failed = append(failed, c.measureSuite(ctx, s, o))
		}
	}
	for i, t := range tables {
		t.peers = slices.DeleteFunc(append(t.peers, surreal), func(c *column) bool { return c == nil })
		fmt.Print(t.markdown(suites))
		if t.varo != nil && t.varo.hasFailures() {
			failed = append(failed, fmt.Errorf("%s failed some workloads", t.varo.title))
		}
		if i == 0 && o.chartFile != "" && t.varo != nil && len(t.peers) > 0 {
			failed = append(failed, os.WriteFile(o.chartFile, []byte(t.chart(suites)), 0o600))
		}
	}
	if empty != nil {
		fmt.Print(table{store: "limits", peers: []*column{empty}}.markdown([]*suite{limits}))
	}
	return errors.Join(append(failed, ctx.Err())...)
}
