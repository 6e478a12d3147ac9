package main

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/bench/internal/harness"
)

// The workloads are written in these words.
type (
	request = harness.Request
	row     = harness.Row
)

var surql, sql = harness.SurrealQL, harness.SQL

// both is the same request in each language. Requests are numbered from 0, and
// no number comes twice within a workload.
type both struct{ surql, sql func(n int) request }

func (b both) in(t harness.Target) func(n int) request {
	if t.SpeaksSQL() {
		return b.sql
	}
	return b.surql
}

func fixed(surrealQL, postgres string) both {
	return both{func(int) request { return request{Text: surrealQL} }, func(int) request { return sql(postgres) }}
}

// suite is a data set and the workloads on it. Those that write come last.
type suite struct {
	title     string
	load      []step
	workloads []*workload
}

// step is one kind of request in the loading of a suite.
type step struct {
	both
	requests int
}

func once(surrealQL, postgres string) step { return step{fixed(surrealQL, postgres), 1} }

// loadRows is how many rows one request loads.
const loadRows = 1000

// batches is the number of requests that load rows, and batch the rows of the nth.
func batches(rows int) int { return (rows + loadRows - 1) / loadRows }

func batch[T any](all []T, n int) []T { return all[n*loadRows : min((n+1)*loadRows, len(all))] }

type workload struct {
	name    string
	clients int
	via     harness.Transport
	both
	// check judges the rows of request n.
	check func(n int, rows []row) error
	// recall, where answers may be approximate, is the share of the true rows found.
	recall func(n int, rows []row) float64
	// tally reads a number that each successful request raises by perRequest.
	tally      both
	perRequest int
}

// pick spreads request numbers evenly over n choices, in no local order.
func pick(request, n int) int { return int((uint64(request+1) * 0x9E3779B97F4A7C15 >> 32) % uint64(n)) }

func ids(rows []row) []int {
	list := make([]int, len(rows))
	for i, r := range rows {
		list[i] = r.Int("id")
	}
	return list
}

func expectIDs(rows []row, want []int) error {
	if got := ids(rows); !slices.Equal(got, want) {
		return fmt.Errorf("got %d rows %v, want %d rows %v", len(got), got[:min(5, len(got))], len(want), want[:min(5, len(want))])
	}
	return nil
}

// expectIDSet is expectIDs for rows in any order; want ascends.
func expectIDSet(rows []row, want []int) error {
	slices.SortFunc(rows, func(a, b row) int { return a.Int("id") - b.Int("id") })
	return expectIDs(rows, want)
}

func expectRow(rows []row, want row) error {
	if len(rows) != 1 {
		return fmt.Errorf("got %d rows, want 1", len(rows))
	}
	for name, v := range want {
		if n, ok := v.(int); ok {
			v = float64(n)
		}
		if rows[0][name] != v {
			return fmt.Errorf("%s is %v, want %v", name, rows[0][name], v)
		}
	}
	return nil
}
