package server_test

import (
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/varodb/varo/server"
)

func TestMetricsCountWorkAndNameNothing(t *testing.T) {
	extra := prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "varo_extra"}, func() float64 { return 7 })
	s := serve(t, server.Options{Metrics: []prometheus.Collector{extra}})
	s.do("POST /rpc", `{"method": "query", "params": ["CREATE hidden:1; BEGIN; CREATE hidden:2; THROW 'hidden'; COMMIT"]}`, rootWith(sendsJSON)...).expect(200)
	s.do("POST /rpc", `{"method": "hidden"}`, sendsJSON).expect(200)
	s.do("GET /key/hidden", "").expect(403)
	body := s.do("GET /metrics", "").expect(200,
		`varo_rpc_duration_seconds_count{method="query"} 1`,
		`varo_rpc_errors_total{kind="NotFound"} 1`,
		`varo_statement_errors_total{kind="Thrown"} 1`,
		`varo_http_duration_seconds_count{route="/key/{table}",status="403"} 1`,
		"varo_store_writable 1", "varo_commits_total ", "varo_memory_limit_bytes ", "go_goroutines ", "varo_extra 7").body
	if strings.Contains(body, "hidden") || strings.Contains(body, `kind="Query"`) {
		t.Errorf("the metrics hold too much:\n%s", body)
	}
}

func TestMetricsCountLiveQueriesAndConflicts(t *testing.T) {
	s := serve(t, server.Options{})
	listener, writer := s.root(), s.root()
	writer.query("CREATE t:1 SET n = 0")
	listener.query("LIVE SELECT * FROM t")
	id := writer.call("begin", "").String()
	writer.with("txn: " + id).query("UPDATE t:1 SET n += 1")
	writer.query("UPDATE t:1 SET n += 1")
	writer.refuse("commit", id, "TransactionConflict")
	listener.receive()
	s.do("GET /metrics", "").expect(200, "varo_websockets 2\n", "varo_live_queries 1\n", "varo_live_notifications_total 1\n",
		"varo_transaction_conflicts_total 1\n", `varo_rpc_duration_seconds_count{method="commit"} 1`)
}

func TestAStoreThatCannotWriteIsAliveAndNotReady(t *testing.T) {
	s := serve(t, server.Options{})
	check(t, s.engine.Close())
	s.do("GET /status", "").expect(200)
	s.do("GET /health", "").expect(500, "cannot take writes")
	s.do("GET /metrics", "").expect(200, "varo_store_writable 0\n")
}

func TestConsoleIsServedUnderAPolicy(t *testing.T) {
	s := serve(t, server.Options{})
	header := s.do("GET /", "").expect(200, "<!doctype html>").Header
	if !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") {
		t.Errorf("the headers are %v", header)
	}
	s.do("GET /", "", "If-None-Match: "+header.Get("ETag")).expect(304)
	s.do("GET /console/nothing.js", "").expect(404)
	s.do("GET /console/functions", "").expect(200, "array::len")
	s.do("POST /console/check", "THROW 'not run'").expect(200)
	s.do("POST /console/check", "SELECT 1;").expect(422, "expected FROM")
	s.do("POST /console/check", strings.Repeat("[", 1<<16)).expect(422, "nests")
	s.do("POST /console/value", "['text']").expect(200, "text")
	s.do("POST /console/value", "(DELETE t)").expect(422, "expected a literal")
}
