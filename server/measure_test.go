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
	s.do("POST /console/value", "['text']").expect(200, "text")
	s.do("POST /console/value", "(DELETE t)").expect(422, "expected a literal")
}
