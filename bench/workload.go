package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// target is a running database.
type target interface {
	title() string
	// speaksSQL tells PostgreSQL from the two that speak SurrealQL.
	speaksSQL() bool
	connect(ctx context.Context, via transport) (client, error)
	// pid is the server's first process, or 0 if that is unknown.
	pid() int
	stop() error
}

// client is one connection.
type client interface {
	// send runs one statement and checks that it succeeded. It decodes no rows.
	send(ctx context.Context, r request) error
	// rows runs statements and decodes the rows of the last.
	rows(ctx context.Context, r request) ([]row, error)
	close()
}

type transport int

const (
	asRoot transport = iota
	asRecordUser
	overHTTP
)

// errNoTransport says that a workload does not apply to a target.
var errNoTransport = errors.New("the target has no such transport")

// request is a statement with its parameters: vars for SurrealQL, args for SQL.
type request struct {
	text string
	vars any
	args []any
}

func surql(format string, inline ...any) request {
	return request{text: fmt.Sprintf(format, inline...)}
}

func (r request) with(vars map[string]any) request {
	r.vars = vars
	return r
}

func sql(text string, args ...any) request { return request{text: text, args: args} }

// row is a decoded row. Numbers are float64, and a record id is its key.
type row map[string]any

func (r row) int(name string) int {
	n, _ := r[name].(float64)
	return int(n)
}

// both is the same request in each language. Requests are numbered from 0, and
// no number comes twice within a workload.
type both struct{ surql, sql func(n int) request }

func (b both) in(t target) func(n int) request {
	if t.speaksSQL() {
		return b.sql
	}
	return b.surql
}

func fixed(surrealQL, postgres string) both {
	return both{func(int) request { return request{text: surrealQL} }, func(int) request { return sql(postgres) }}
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
	via     transport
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
		list[i] = r.int("id")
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
	slices.SortFunc(rows, func(a, b row) int { return a.int("id") - b.int("id") })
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
