package backup

import "github.com/prometheus/client_golang/prometheus"

// Collectors returns the backup's metrics. None holds a name or any data.
func (s *Store) Collectors() []prometheus.Collector {
	gauge := func(name, help string, value func() float64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "varo_backup_" + name, Help: help}, value)
	}
	counter := func(name, help string, value func() int64) prometheus.Collector {
		return prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "varo_backup_" + name, Help: help}, func() float64 { return float64(value()) })
	}
	flag := func(name, help string, isSet func() bool) prometheus.Collector {
		return gauge(name, help, func() float64 {
			if isSet() {
				return 1
			}
			return 0
		})
	}
	return []prometheus.Collector{
		gauge("lag_seconds", "Age of the oldest commit that the archive lacks.", func() float64 { return s.lag().Seconds() }),
		gauge("backlog_commits", "Commits that wait on local disk.", func() float64 { return float64(s.backlog()) }),
		gauge("base_timestamp_seconds", "When the newest base backup was taken.", func() float64 { return float64(s.lastBase.Load()) }),
		flag("failing", "1 while commits cannot be archived.", s.failing.Load),
		flag("superseded", "1 if another server has started a newer timeline.", s.superseded.Load),
		counter("failures_total", "Failed attempts to archive commits or a base.", s.failures.Load),
		counter("uploaded_bytes_total", "Bytes written to the archive.", s.archive.uploaded.Load),
	}
}
