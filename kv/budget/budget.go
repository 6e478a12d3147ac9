// Package budget shares out memory. A Pool never lends more than its size, and
// those who wait for it never wait on each other. It counts the bytes that
// callers report, and allocates nothing itself.
package budget

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
)

// Callers branch on these with errors.Is.
var (
	// ErrTooLarge refuses what would not fit even in an empty pool.
	ErrTooLarge = errors.New("not enough memory")
	// ErrBusy refuses what may fit once others are done.
	ErrBusy = errors.New("not enough memory at the moment")
)

// patience is how long anyone waits for memory.
const patience = 20 * time.Second

// Pool is a number of bytes set aside for one purpose. It is safe for concurrent use.
type Pool struct {
	purpose string
	size    int64
	used    atomic.Int64
	waiting atomic.Bool

	mu      sync.Mutex // Guards the fields below.
	waiters []*waiter
	// stuckBytes is what the waiters hold, and so will not give back.
	stuckBytes int64
}

type waiter struct {
	held, wanted int64
	granted      chan struct{}
}

// NewPool returns a pool. Its errors name its purpose, such as "running queries".
func NewPool(purpose string, size int64) *Pool { return &Pool{purpose: purpose, size: size} }

// Unlimited returns a pool that refuses nothing that could exist.
func Unlimited() *Pool { return NewPool("anything", 1<<60) }

// Purpose says what the pool is for.
func (p *Pool) Purpose() string { return p.purpose }

// Size returns how many bytes the pool has in all.
func (p *Pool) Size() int64 { return p.size }

// Used returns how many bytes are lent.
func (p *Pool) Used() int64 { return p.used.Load() }

// Refusal returns the error for one who needs bytes in all and cannot have them.
func (p *Pool) Refusal(bytes int64) error {
	size := humanize.IBytes(uint64(p.size))
	if bytes > p.size {
		return fmt.Errorf("%w: this needs more than the %s that the memory limit leaves for %s", ErrTooLarge, size, p.purpose)
	}
	return fmt.Errorf("%w: the %s that the memory limit leaves for %s are in use; try again", ErrBusy, size, p.purpose)
}

func (p *Pool) take(bytes, ceiling int64) bool {
	for {
		used := p.used.Load()
		if bytes > ceiling-used {
			return false
		}
		if p.used.CompareAndSwap(used, used+bytes) {
			return true
		}
	}
}

func (p *Pool) give(bytes int64) {
	if p.used.Add(-bytes); p.waiting.Load() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.serve()
	}
}

// serve grants each waiter's wish that fits, oldest first. It needs mu.
func (p *Pool) serve() {
	p.waiters = slices.DeleteFunc(p.waiters, func(w *waiter) bool {
		if !p.take(w.wanted, p.size) {
			return false
		}
		p.stuckBytes -= w.held
		close(w.granted)
		return true
	})
	p.waiting.Store(len(p.waiters) > 0)
}

// enqueue refuses a waiter who would need what the other waiters hold. So the
// latest can always be served once those who are running finish.
func (p *Pool) enqueue(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if total := w.held + w.wanted; total > p.size || w.held > 0 && total > p.size-p.stuckBytes {
		return false
	}
	p.waiters, p.stuckBytes = append(p.waiters, w), p.stuckBytes+w.held
	p.waiting.Store(true)
	p.serve()
	return true
}

// withdraw reports whether w was still waiting.
func (p *Pool) withdraw(w *waiter) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.Index(p.waiters, w)
	if at >= 0 {
		p.waiters, p.stuckBytes = slices.Delete(p.waiters, at, at+1), p.stuckBytes-w.held
	}
	return at >= 0
}

// Account is what one holder has from a pool. It belongs to one goroutine at a
// time. While it holds nothing, opening and closing it touch nothing shared.
type Account struct {
	pool *Pool
	held int64
}

// Account opens an empty account.
func (p *Pool) Account() Account { return Account{pool: p} }

// Held returns how many bytes the account has.
func (a *Account) Held() int64 { return a.held }

// Take adds bytes to the account, or fails at once.
func (a *Account) Take(bytes int64) error {
	if !a.TakeBelow(bytes, a.pool.size) {
		return a.pool.Refusal(a.held + bytes)
	}
	return nil
}

// TakeBelow adds bytes only if the pool's use then stays within ceiling. It is
// for holders that can do without.
func (a *Account) TakeBelow(bytes, ceiling int64) bool {
	taken := a.pool.take(bytes, min(ceiling, a.pool.size))
	if taken {
		a.held += bytes
	}
	return taken
}

// Await is Take that waits for others to give memory back.
func (a *Account) Await(ctx context.Context, bytes int64) error {
	p := a.pool
	if a.TakeBelow(bytes, p.size) {
		return nil
	}
	w := &waiter{a.held, bytes, make(chan struct{})}
	refusal := p.Refusal(a.held + bytes)
	if !p.enqueue(w) {
		return refusal
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patience, refusal)
	defer cancel()
	select {
	case <-w.granted:
	case <-ctx.Done():
		if p.withdraw(w) {
			return context.Cause(ctx)
		}
	}
	a.held += bytes
	return nil
}

// ShrinkTo gives back all but bytes.
func (a *Account) ShrinkTo(bytes int64) {
	if a.held > bytes {
		a.pool.give(a.held - bytes)
		a.held = bytes
	}
}

// Close gives everything back. The account may be used again.
func (a *Account) Close() { a.ShrinkTo(0) }
