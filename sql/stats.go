package sql

// Stats are an engine's totals at one moment.
type Stats struct {
	// Commits counts the durable commits in the store's whole life.
	Commits uint64
	// Retries counts the transactions that were run again after a conflict.
	Retries uint64
	// LiveQueries is how many are open, and Notifications how many changes they were sent.
	LiveQueries   int
	Notifications uint64
}

// Stats returns the engine's totals. With an error, only Commits is missing.
func (e *Engine) Stats() (Stats, error) {
	stats := Stats{Retries: e.exec.Retries()}
	stats.LiveQueries, stats.Notifications = e.exec.Hub().Totals()
	snapshot, err := e.store.Snapshot()
	if err != nil {
		return stats, err
	}
	defer snapshot.Cancel()
	stats.Commits = snapshot.Seq()
	return stats, nil
}
