package metrics

import (
	"math/bits"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	// Bucket i holds the durations below 2^(firstBucketBits+i) ns, from 8 µs to
	// 17 s, so that one instruction finds it. One more holds the rest.
	firstBucketBits, buckets = 13, 22
	// stripes keeps connections on different cores from sharing counters.
	stripes = 16
)

var callsDesc = prometheus.NewDesc("varo_rpc_duration_seconds", "RPC calls, and how long they ran.", []string{"method"}, nil)

// Calls is a histogram for each RPC method. It is cheaper than Prometheus's own,
// which searches for a bucket and swaps a float.
type Calls struct {
	methods []string
	tallies [stripes]Tally
}

// Tally is a part of Calls. It is safe for concurrent use.
type Tally []struct {
	nanoseconds atomic.Uint64
	counts      [buckets + 1]atomic.Uint64
}

func newCalls(methods []string) *Calls {
	c := &Calls{methods: methods}
	for i := range c.tallies {
		c.tallies[i] = make(Tally, len(methods))
	}
	return c
}

// Tally returns where a new connection counts its calls.
func (c *Calls) Tally() Tally { return c.tallies[rand.IntN(stripes)] }

// Observe counts a call of the method that has this position in Options.Methods.
func (t Tally) Observe(method int, took time.Duration) {
	t[method].counts[min(bits.Len64(uint64(took)>>firstBucketBits), buckets)].Add(1)
	t[method].nanoseconds.Add(uint64(took))
}

// Describe implements prometheus.Collector.
func (c *Calls) Describe(out chan<- *prometheus.Desc) { out <- callsDesc }

// Collect implements prometheus.Collector. It leaves out methods that nobody has called.
func (c *Calls) Collect(out chan<- prometheus.Metric) {
	for method, name := range c.methods {
		var count uint64
		below := make(map[float64]uint64, buckets)
		for bucket := range buckets + 1 {
			for _, tally := range c.tallies {
				count += tally[method].counts[bucket].Load()
			}
			if bucket < buckets {
				below[time.Duration(1<<(firstBucketBits+bucket)).Seconds()] = count
			}
		}
		var seconds float64
		for _, tally := range c.tallies {
			seconds += float64(tally[method].nanoseconds.Load()) / 1e9
		}
		if count > 0 {
			out <- prometheus.MustNewConstHistogram(callsDesc, count, seconds, below, name)
		}
	}
}
