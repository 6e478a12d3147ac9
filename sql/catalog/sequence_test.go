package catalog

import (
	"context"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/varodb/varo/sql/fault"
)

func (f *fixture) draw(s *Sequences, v *View, count int) (values []int64) {
	seq := must(v.Database("n", "d")).Sequences["s"]
	for range count {
		values = append(values, must(s.Next(context.Background(), f.store, v.tx, seq)))
	}
	return values
}

// drawAndCancel draws in a transaction that does not commit.
func (f *fixture) drawAndCancel(s *Sequences, count int) []int64 {
	v := f.begin()
	defer v.tx.Cancel()
	return f.draw(s, v, count)
}

func expectValues(t *testing.T, got []int64, want ...int64) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("the values are %v, want %v", got, want)
	}
}

func TestSequenceNeverRepeats(t *testing.T) {
	f := newFixture(t, "DEFINE SEQUENCE s BATCH 3 START -2")
	var first, restarted Sequences
	expectValues(t, f.drawAndCancel(&first, 4), -2, -1, 0, 1)
	expectValues(t, f.drawAndCancel(&restarted, 2), 4, 5)
	f.commit(func(v *View) { put(v, inTest, "DEFINE SEQUENCE s START 0") })
	expectValues(t, f.drawAndCancel(&restarted, 2), 6, 7)
}

func TestSequenceInItsDefiningTransaction(t *testing.T) {
	f := newFixture(t, "")
	var s Sequences
	cancelled := f.begin()
	put(cancelled, inTest, "DEFINE SEQUENCE s START 100")
	expectValues(t, f.draw(&s, cancelled, 2), 100, 101)
	cancelled.tx.Cancel()
	f.commit(func(v *View) {
		put(v, inTest, "DEFINE SEQUENCE s START 5")
		expectValues(t, f.draw(&s, v, 2), 5, 6)
	})
	expectValues(t, f.drawAndCancel(&s, 1), 7)
}

func TestSequenceEndsAtTheLargestInt(t *testing.T) {
	f := newFixture(t, "DEFINE SEQUENCE s START 9223372036854775806")
	var s Sequences
	expectValues(t, f.drawAndCancel(&s, 2), math.MaxInt64-1, math.MaxInt64)
	f.commit(func(v *View) {
		if n, err := s.Next(t.Context(), f.store, v.tx, must(v.Database("n", "d")).Sequences["s"]); err == nil {
			t.Errorf("the sequence went on with %d", n)
		}
	})
}

func TestSequenceTimesOut(t *testing.T) {
	f := newFixture(t, "DEFINE SEQUENCE s TIMEOUT 0s")
	f.commit(func(v *View) {
		_, err := new(Sequences).Next(t.Context(), f.store, v.tx, must(v.Database("n", "d")).Sequences["s"])
		if err == nil || fault.From(err).Detail != "TimedOut" {
			t.Errorf("got %v, want a timeout", err)
		}
	})
}

func TestSequenceAcrossNodes(t *testing.T) {
	f := newFixture(t, "DEFINE SEQUENCE s BATCH 7")
	var nodes [2]Sequences
	var drawn [8][]int64
	var wg sync.WaitGroup
	for i := range drawn {
		wg.Go(func() { drawn[i] = f.drawAndCancel(&nodes[i%2], 100) })
	}
	wg.Wait()
	all := slices.Concat(drawn[:]...)
	slices.Sort(all)
	if distinct := len(slices.Compact(all)); distinct != 800 {
		t.Errorf("800 draws gave %d distinct values", distinct)
	}
}
