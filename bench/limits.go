package main

import (
	"slices"

	"github.com/varodb/varo/bench/internal/harness"
)

// What the empty server is asked in place of a point read, and of the durable write
// of one client. That shows the most that any database could reach with them.
const (
	socketLimit = "reply at once"
	syncLimit   = harness.SyncText
)

// forEmptyServer returns w as the empty server runs it.
func (w *workload) forEmptyServer() *workload {
	return &workload{
		name: w.name, clients: w.clients, check: func(_ int, rows []row) error { return expectIDs(rows, nil) },
		surql: func(n int) request { return surql("%s %d", w.limit, n) },
	}
}

// withLimits returns the parts of suites whose limit on a store the empty server shows.
func withLimits(suites []*suite, store string) (parts []*suite) {
	unbounded := func(w *workload) bool { return w.limit == "" || w.limit == syncLimit && !syncs(store) }
	for _, s := range suites {
		part := *s
		part.workloads = slices.DeleteFunc(slices.Clone(s.workloads), unbounded)
		if len(part.workloads) > 0 {
			parts = append(parts, &part)
		}
	}
	return parts
}

func syncs(store string) bool { return store == "rocksdb" }
