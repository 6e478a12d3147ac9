package metrics

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/varodb/varo/sql"
)

var (
	poolSize = prometheus.NewDesc("varo_memory_share_bytes", "The part of the memory limit that is for a purpose.", []string{"purpose"}, nil)
	poolUsed = prometheus.NewDesc("varo_memory_share_used_bytes", "How much of that part is in use.", []string{"purpose"}, nil)
)

// engineCollector reads the totals that the engine keeps itself.
type engineCollector struct{ engine *sql.Engine }

func (c engineCollector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c engineCollector) Collect(out chan<- prometheus.Metric) {
	report := func(kind prometheus.ValueType, name, help string, n float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), kind, n)
	}
	stats, err := c.engine.Stats()
	writable := 0.0
	if err == nil {
		report(prometheus.CounterValue, "varo_commits_total", "Durable commits since the store was created.", float64(stats.Commits))
		if c.engine.Health() == nil {
			writable = 1
		}
	}
	report(prometheus.GaugeValue, "varo_store_writable", "1 if the store takes writes, and else 0.", writable)
	report(prometheus.CounterValue, "varo_transaction_retries_total", "Transactions that the server ran again after a conflict.", float64(stats.Retries))
	report(prometheus.GaugeValue, "varo_live_queries", "Open live queries.", float64(stats.LiveQueries))
	report(prometheus.CounterValue, "varo_live_notifications_total", "Changes that were queued for a live query.", float64(stats.Notifications))
	report(prometheus.GaugeValue, "varo_memory_limit_bytes", "The memory that the process may use.", float64(c.engine.Memory().Limit))
	for _, pool := range c.engine.Memory().Pools() {
		out <- prometheus.MustNewConstMetric(poolSize, prometheus.GaugeValue, float64(pool.Size()), pool.Purpose())
		out <- prometheus.MustNewConstMetric(poolUsed, prometheus.GaugeValue, float64(pool.Used()), pool.Purpose())
	}
}
