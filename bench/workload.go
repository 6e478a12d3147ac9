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

// none is for a step that one side does not need.
func none(int) request { return request{} }

// either is a for the requests that choose accepts, and b for the others.
func either(choose func(n int) bool, a, b both) both {
	between := func(a, b func(int) request) func(int) request {
		return func(n int) request {
			if choose(n) {
				return a(n)
			}
			return b(n)
		}
	}
	return both{between(a.surql, b.surql), between(a.sql, b.sql)}
}

// suite is a data set and the workloads on it. Those that write come last.
type suite struct {
	name      string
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
	// supply is how many requests there are, or 0 if they never run out.
	supply int
	// readBack, for a write that returns nothing, reads what request n wrote.
	readBack both
	// check judges the rows of request n, or those of its readBack.
	check func(n int, rows []row) error
	// recall, where answers may be approximate, is the share of the true rows found.
	recall func(n int, rows []row) float64
	// tally reads a number that each successful request raises by perRequest.
	tally      both
	perRequest int
	// limit is socketLimit or syncLimit, if that bounds the workload.
	limit string
}

func (w *workload) boundBy(limit string) *workload {
	w.limit = limit
	return w
}

func (w *workload) label() string {
	if w.clients == 1 {
		return w.name + " (1 client)"
	}
	return fmt.Sprintf("%s (%d clients)", w.name, w.clients)
}

// pick spreads request numbers evenly over n choices, in no local order.
func pick(request, n int) int { return int((uint64(request+1) * 0x9E3779B97F4A7C15 >> 32) % uint64(n)) }

func consecutive(first, count int) []int {
	list := make([]int, count)
	for i := range list {
		list[i] = first + i
	}
	return list
}

// matching returns the ids below size that keep accepts.
func matching(size int, keep func(id int) bool) []int {
	return slices.DeleteFunc(consecutive(0, size), func(id int) bool { return !keep(id) })
}
