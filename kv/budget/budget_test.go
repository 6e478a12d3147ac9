package budget

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
)

func TestTakeStaysWithinThePool(t *testing.T) {
	pool := NewPool("tests", 100)
	a, b := pool.Account(), pool.Account()
	if err := a.Take(60); err != nil {
		t.Fatal(err)
	}
	if err := b.Take(41); !errors.Is(err, ErrBusy) {
		t.Errorf("beside another: %v", err)
	}
	if err := a.Take(41); !errors.Is(err, ErrTooLarge) {
		t.Errorf("beyond the pool: %v", err)
	}
	if b.TakeBelow(11, 70) || !b.TakeBelow(10, 70) {
		t.Error("the ceiling is not where it was put")
	}
	a.ShrinkTo(5)
	if b.Close(); pool.Used() != 5 {
		t.Errorf("%d bytes are used", pool.Used())
	}
}

func TestAwait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool("tests", 100)
		a, b := pool.Account(), pool.Account()
		if err := errors.Join(a.Take(50), b.Take(50)); err != nil {
			t.Fatal(err)
		}
		if err := a.Await(t.Context(), 10); !errors.Is(err, ErrBusy) {
			t.Errorf("when nothing comes back: %v", err)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if err := a.Await(cancelled, 10); !errors.Is(err, context.Canceled) {
			t.Errorf("when cancelled: %v", err)
		}

		waited := make(chan error)
		go func() { waited <- a.Await(t.Context(), 30) }()
		synctest.Wait()
		// Each would wait for what the other holds, so the second does not wait at all.
		if err := b.Await(cancelled, 30); !errors.Is(err, ErrBusy) {
			t.Errorf("the second waiter: %v", err)
		}
		b.Close()
		if err := <-waited; err != nil || a.Held() != 80 || pool.Used() != 80 {
			t.Errorf("%v, with %d held and %d used", err, a.Held(), pool.Used())
		}
	})
}

func TestManyWaitersAreAllServed(t *testing.T) {
	pool := NewPool("tests", 100)
	var all sync.WaitGroup
	for n := range int64(20) {
		all.Go(func() {
			for range 200 {
				a := pool.Account()
				if err := a.Await(t.Context(), 30+n); err != nil || pool.Used() > pool.Size() {
					t.Errorf("%v, with %d used", err, pool.Used())
				}
				a.Close()
			}
		})
	}
	if all.Wait(); pool.Used() != 0 {
		t.Errorf("%d bytes were never given back", pool.Used())
	}
}
