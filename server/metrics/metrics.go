// Package metrics tells Prometheus what a server does. Anyone may read them, so
// every label comes from a fixed list, and none from a query, a user or a record.
package metrics

import (
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
)

// Options says what to measure.
type Options struct {
	Engine *sql.Engine
	// Methods names the RPC methods.
	Methods []string
	// Extra holds the metrics of other parts of the program.
	Extra  []prometheus.Collector
	Logger *slog.Logger
}

// Set is the metrics of one server. As a handler, it answers a scrape.
type Set struct {
	http.Handler
	Calls *Calls
	// Sockets is the number of open WebSockets.
	Sockets prometheus.Gauge

	requests                    *prometheus.HistogramVec
	callErrors, statementErrors *prometheus.CounterVec
	conflicts                   prometheus.Counter
}

// New returns a set that starts at zero.
func New(opts Options) *Set {
	registry := prometheus.NewRegistry()
	add := promauto.With(registry)
	s := &Set{
		Handler: promhttp.HandlerFor(registry, promhttp.HandlerOpts{
			// An error's text can name files, so it goes to the log and not to the caller.
			ErrorHandling: promhttp.ContinueOnError, ErrorLog: slog.NewLogLogger(opts.Logger.Handler(), slog.LevelError),
		}),
		Calls:   newCalls(opts.Methods),
		Sockets: add.NewGauge(prometheus.GaugeOpts{Name: "varo_websockets", Help: "Open WebSocket connections."}),
		requests: add.NewHistogramVec(prometheus.HistogramOpts{
			Name: "varo_http_duration_seconds", Help: "HTTP requests, and how long they took.", Buckets: prometheus.ExponentialBuckets(100e-6, 4, 10),
		}, []string{"route", "status"}),
		callErrors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "varo_rpc_errors_total", Help: "RPC calls that were answered with an error.",
		}, []string{"kind"}),
		statementErrors: add.NewCounterVec(prometheus.CounterOpts{
			Name: "varo_statement_errors_total", Help: "Statements that failed, not counting those that their transaction took with it.",
		}, []string{"kind"}),
		conflicts: add.NewCounter(prometheus.CounterOpts{
			Name: "varo_transaction_conflicts_total", Help: "Conflicts that could not be retried, and were reported to a client.",
		}),
	}
	registry.MustRegister(s.Calls, engineCollector{opts.Engine},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	registry.MustRegister(opts.Extra...)
	return s
}

// Request counts an HTTP request by the pattern of its route.
func (s *Set) Request(route string, status int, took time.Duration) {
	s.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// CallFailed counts an RPC call's error.
func (s *Set) CallFailed(err error) { s.failed(s.callErrors, err) }

// Statements counts the errors among results.
func (s *Set) Statements(results sql.Results) {
	for i := range results {
		if err := results[i].Err; err != nil && results[i:i+1].Cause() != nil {
			s.failed(s.statementErrors, err)
		}
	}
}

func (s *Set) failed(byKind *prometheus.CounterVec, err error) {
	f := fault.From(err)
	byKind.WithLabelValues(f.Kind).Inc()
	if f.Code == fault.CodeConflict {
		s.conflicts.Inc()
	}
}
