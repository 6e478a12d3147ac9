package server

import "time"

func init() {
	for i, name := range MethodNames() {
		m := methods[name]
		m.position = i
		methods[name] = m
	}
}

// run answers a decoded request, and counts it. Statements time themselves, so
// the clock is read only for a method that can be slow without any.
func (c *call) run() {
	switch {
	case c.err != nil:
	case c.method.ordered || c.method.waits:
		start := time.Now()
		c.dispatch()
		c.tally.Observe(c.method.position, time.Since(start))
	default:
		c.dispatch()
		c.tally.Observe(c.method.position, c.results.Elapsed())
	}
	if c.err != nil {
		c.server.metrics.CallFailed(c.err)
	}
}

func serveMetrics(x *httpCall) error {
	x.server.metrics.ServeHTTP(x, x.request)
	return nil
}

// WriteHeader keeps the status for the log and the metrics.
func (x *httpCall) WriteHeader(status int) {
	x.status = status
	x.ResponseWriter.WriteHeader(status)
}
