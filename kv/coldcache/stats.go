package coldcache

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Stats counts what a cache does.
type Stats struct {
	// Hits are served locally. Misses and StreamedReads go to the slow volume.
	Hits, Misses, StreamedReads atomic.Int64
	// Faults counts failures to write the cache's file, or to read it back intact.
	Faults atomic.Int64
	// Pages is how many the cache holds.
	Pages atomic.Int64
}

// Collectors returns the counts as metrics.
func (s *Stats) Collectors() []prometheus.Collector {
	counter := func(name, help string, value *atomic.Int64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "varo_cold_" + name, Help: help}, func() float64 { return float64(value.Load()) })
	}
	return []prometheus.Collector{
		counter("reads_total", "Reads of the cold volume that the local cache could not serve.", &s.Misses),
		counter("compaction_reads_total", "Reads of the cold volume by compactions.", &s.StreamedReads),
		counter("cache_hits_total", "Reads of cold files that were served from the local disk.", &s.Hits),
		counter("cache_faults_total", "Failures to write the local cache, or to read it back intact.", &s.Faults),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "varo_cold_cache_bytes", Help: "What the local disk holds of cold files."},
			func() float64 { return float64(s.Pages.Load() * PageBytes) }),
	}
}
