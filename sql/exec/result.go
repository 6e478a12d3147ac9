package exec

import (
	"time"

	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// Result is the answer to one statement.
type Result struct {
	Value value.Value
	// Rows stands in for a Value that is a long array, if the session streams results.
	Rows *spill.List
	Err  error
	Time time.Duration
	Type string // "live", "kill" or empty.

	lives []*live.Subscription
	claim *spill.Claim
}

// Results are the answers to one request.
type Results []Result

// Sent lets the live queries that the request started deliver. Call it once the
// reply is queued, so that no notification overtakes it.
func (r Results) Sent() {
	for i := range r {
		for _, subscription := range r[i].lives {
			subscription.Start()
		}
	}
}

// Elapsed returns how long the statements ran.
func (r Results) Elapsed() (total time.Duration) {
	for i := range r {
		total += r[i].Time
	}
	return total
}

// Cause returns the first error that is not merely the echo of another, or nil.
func (r Results) Cause() error {
	for _, result := range r {
		if result.Err != nil && result.Err != fault.ErrNotExecuted && result.Err != fault.ErrCancelled {
			return result.Err
		}
	}
	return nil
}

// Large reports whether the results hold memory or files that Close frees.
func (r Results) Large() bool {
	for i := range r {
		if r[i].claim != nil {
			return true
		}
	}
	return false
}

// Close ends the results of a session that streams them.
func (r Results) Close() {
	for i := range r {
		r[i].claim.Close()
	}
}
