package live

import (
	"slices"
	"time"
)

// catchUpPatience bounds CatchUp, so that a hub that lags holds up nobody for long.
const catchUpPatience = 10 * time.Millisecond

// waiter wants its channel closed once all commits up to seq are delivered.
type waiter struct {
	seq  uint64
	done chan struct{}
}

// CatchUp waits briefly for the sink to get the changes that are durable now. A
// session that calls it after each write hears of that write before the reply,
// and not in a burst with its next ones, which SurrealDB's Go SDK would reorder.
// Without a subscription it returns at once.
func (r *Subscriber) CatchUp() {
	if !r.hasSubscribed.Load() {
		return
	}
	if done := r.waitForDurable(); done != nil {
		select {
		case <-done:
		case <-time.After(catchUpPatience):
		}
	}
}

// waitForDurable returns nil if there is nothing to wait for.
func (r *Subscriber) waitForDurable() <-chan struct{} {
	h := r.hub
	h.mu.Lock()
	defer h.unlock()
	if len(r.byID) == 0 {
		return nil
	}
	seq, err := h.durableSeq()
	if err != nil || seq <= h.watch.delivered {
		return nil
	}
	done := make(chan struct{})
	h.watch.waiters = append(h.watch.waiters, waiter{seq, done})
	return done
}

func (w *watch) wakeWaiters() {
	w.waiters = slices.DeleteFunc(w.waiters, func(waiter waiter) bool {
		if waiter.seq <= w.delivered {
			close(waiter.done)
		}
		return waiter.seq <= w.delivered
	})
}
