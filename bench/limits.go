package main

import "github.com/varodb/varo/bench/internal/harness"

// limitSuite is for the empty server: the most that any database could reach with
// point reads, and with the durable writes of one client.
func limitSuite() *suite {
	limit := func(name string, clients int, text string) *workload {
		return &workload{
			name: name, clients: clients, check: func(_ int, rows []row) error { return expectIDs(rows, nil) },
			surql: func(n int) request { return surql("%s %d", text, n) },
		}
	}
	return &suite{name: "limits", title: "limits", workloads: []*workload{
		limit("a reply", lookupClients, "reply at once"),
		limit("a sync and a reply", 1, harness.SyncText),
	}}
}
