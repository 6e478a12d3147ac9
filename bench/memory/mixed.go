package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"

	"github.com/varodb/varo/bench/internal/harness"
)

const clients = 32

// mixedLoad reads and writes random rows from many connections. It leaves as many
// rows as it found.
func (w *work) mixedLoad(ctx context.Context) (string, error) {
	pace, end := rate.NewLimiter(rate.Limit(w.rate), clients), time.Now().Add(w.duration)
	var requests atomic.Int64
	all, running := errgroup.WithContext(ctx)
	for n := range clients {
		all.Go(func() error {
			c, err := w.varo.Connect(running, harness.AsRoot)
			if err != nil {
				return err
			}
			defer c.Close()
			for random := rand.New(rand.NewPCG(3, uint64(n))); time.Now().Before(end); requests.Add(1) {
				if err := pace.Wait(running); err != nil {
					return err
				}
				request := w.draw(random)
				if err := c.Send(running, request); err != nil {
					return fmt.Errorf("%s: %w", request.Text, err)
				}
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return "", err
	}
	return fmt.Sprint(requests.Load(), " requests"), w.expect(ctx, w.rows, countByView)
}

func (w *work) draw(random *rand.Rand) harness.Request {
	id := random.IntN(w.rows)
	switch n := random.IntN(10_000); {
	case n < 1:
		return harness.SurrealQL("SELECT * FROM item:%d..%d ORDER BY email", id, id+10_000)
	case n < 20:
		return harness.SurrealQL("SELECT id, score FROM item:%d..%d ORDER BY score DESC LIMIT 10", id, id+2000)
	case n < 500:
		return harness.SurrealQL("SELECT * FROM team:[%d]", random.IntN(teams))
	case n < 1500:
		return harness.SurrealQL("SELECT * FROM item WHERE score >= %d ORDER BY score LIMIT 10", random.IntN(1e9))
	case n < 2500:
		return harness.SurrealQL("BEGIN; LET $old = DELETE ONLY item:%d RETURN BEFORE; CREATE $old.id CONTENT $old + { score: %d }; COMMIT", id, random.IntN(1e9))
	case n < 4500:
		return harness.SurrealQL("UPDATE item:%d SET visits += 1", id)
	}
	return harness.SurrealQL("SELECT * FROM item:%d", id)
}
