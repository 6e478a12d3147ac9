package live

import (
	"context"
	"errors"
	"sync"
	"time"
)

// All filters run on one goroutine, so each delays every other subscriber.
const (
	// One call is interrupted after stuckTicks. Ticks are counted, not the clock
	// read, so that a pause of the whole process is not held against a filter.
	tickTime   = 50 * time.Millisecond
	stuckTicks = 10
	// What a call takes beyond freeTime, up to maxCharge, becomes debt. Quicker
	// calls pay it off, and so does a tenth of the time that passes.
	freeTime  = 500 * time.Microsecond
	maxCharge = 100 * time.Millisecond
	maxDebt   = 500 * time.Millisecond

	// RowTimeLimit is for one row while a subscription catches up, which delays
	// no other session.
	RowTimeLimit = 5 * time.Second
)

var errTooSlow = errors.New("the live query takes too long to match a change")

// debt is how far a subscription's filter has overdrawn its time.
type debt struct{ amount, asOf time.Duration }

// charge reports whether a call that ended at now takes the debt past its limit.
func (d *debt) charge(took, now time.Duration) bool {
	d.amount = max(0, d.amount-(now-took-d.asOf)/10) + min(took, maxCharge) - freeTime
	d.asOf = now
	return d.amount > maxDebt
}

// filterTimer times the calls of Project. It is used under the lock that init is given.
type filterTimer struct {
	origin    time.Time
	ticker    *time.Timer
	ctx       context.Context
	interrupt context.CancelFunc
	running   bool
	ticks     int // Since the last call began.
}

func (f *filterTimer) init(lock sync.Locker) {
	f.origin = time.Now()
	f.ctx, f.interrupt = context.WithCancel(context.Background())
	f.ticker = time.AfterFunc(tickTime, func() {
		lock.Lock()
		defer lock.Unlock()
		if !f.running {
			return
		}
		if f.ticks++; f.ticks == stuckTicks {
			f.interrupt()
		}
		f.ticker.Reset(tickTime)
	})
	f.ticker.Stop()
}

func (f *filterTimer) start() {
	f.running = true
	f.ticker.Reset(tickTime)
}

func (f *filterTimer) stop() {
	f.running = false
	f.ticker.Stop()
}

func (f *filterTimer) enter() (ctx context.Context, began time.Duration) {
	f.ticks = 0
	return f.ctx, time.Since(f.origin)
}

// leave reports whether the call's subscription has used up its time.
func (f *filterTimer) leave(began time.Duration, d *debt) bool {
	if f.ctx.Err() != nil {
		f.ctx, f.interrupt = context.WithCancel(context.Background())
		return true
	}
	now := time.Since(f.origin)
	return d.charge(now-began, now)
}
