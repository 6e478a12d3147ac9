package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
)

const greedyClients, greedyRounds = 100, 3

// overload asks for many times the limit at once. A request may be refused for
// want of memory, and for nothing else.
func (w *work) overload(ctx context.Context) (string, error) {
	var refused atomic.Int64
	all, running := errgroup.WithContext(ctx)
	for n := range greedyClients {
		all.Go(func() error {
			random := rand.New(rand.NewPCG(4, uint64(n)))
			for range greedyRounds {
				c, err := w.varo.Connect(running, harness.AsRoot)
				if err != nil {
					return err
				}
				request := w.drawGreedy(random)
				err = c.Send(running, request)
				if c.Close(); err != nil && !isRefusal(err) {
					return fmt.Errorf("%.60s: %w", request.Text, err)
				} else if err != nil {
					refused.Add(1)
				}
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return "", err
	}
	return fmt.Sprintf("%d requests, %d refused", greedyClients*greedyRounds, refused.Load()), w.expect(ctx, w.rows, countByView)
}

// isRefusal includes a connection that closed while its message was being sent.
func isRefusal(err error) bool {
	return strings.Contains(err.Error(), "memory limit leaves") || errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.ECONNRESET)
}

// drawGreedy returns a request that needs about 20 MB.
func (w *work) drawGreedy(random *rand.Rand) harness.Request {
	count := 20_000_000 / (w.textBytes + 100)
	first := random.IntN(w.rows)
	rows := fmt.Sprintf("item:%d..%d", first, first+count)
	switch random.IntN(7) {
	case 0:
		return harness.SurrealQL("SELECT * FROM %s ORDER BY email", rows)
	case 1:
		return harness.SurrealQL("SELECT text, count() FROM %s GROUP BY text LIMIT 1", rows)
	case 2:
		return harness.SurrealQL("{ LET $rows = SELECT * FROM %s; sleep(1s); $rows.len() }", rows)
	case 3:
		return harness.SurrealQL("{ LET $texts = (<array> 0..20).map(|$n| string::repeat('x', 1000000)); sleep(1s) }")
	case 4:
		return harness.SurrealQL("$numbers.len()").With(map[string]any{"numbers": make([]int, 600_000)})
	case 5:
		return harness.SurrealQL("$text.len()").With(map[string]any{"text": strings.Repeat("x", 15e6)})
	}
	return harness.SurrealQL("[%s].len()", strings.Repeat("{ a: 1 + 1 }, ", 40_000))
}
