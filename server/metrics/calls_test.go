package metrics

import (
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func TestCallsFallInTheirBuckets(t *testing.T) {
	calls := newCalls([]string{"unused", "query"})
	durations := []time.Duration{0, 8191, 8193, time.Millisecond, time.Second, time.Hour}
	var sum time.Duration
	for _, took := range durations {
		calls.Tally().Observe(1, took)
		sum += took
	}
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(calls)
	families, err := registry.Gather()
	if err != nil || len(families[0].GetMetric()) != 1 {
		t.Fatal(families, err)
	}
	histogram := families[0].GetMetric()[0].GetHistogram()
	if off := histogram.GetSampleSum() - sum.Seconds(); histogram.GetSampleCount() != 6 || max(off, -off) > 1e-9 {
		t.Errorf("got %v", histogram)
	}
	for _, bucket := range histogram.GetBucket() {
		var want uint64
		for _, took := range durations {
			if took.Seconds() <= bucket.GetUpperBound() {
				want++
			}
		}
		if bucket.GetCumulativeCount() != want {
			t.Errorf("got %v, want a count of %d", bucket, want)
		}
	}
}

func BenchmarkObserve(b *testing.B) {
	tally := newCalls([]string{"query"}).Tally()
	for b.Loop() {
		tally.Observe(0, 20*time.Microsecond)
	}
}
