// Package property runs property tests from a fixed seed, so that a run can be
// repeated. -rapid.seed and -rapid.checks explore further.
package property

import (
	"flag"

	"pgregory.net/rapid"
)

// The command line is parsed later, and so overrides these.
func init() {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
}

// Check fails t if it finds a case in which holds does.
func Check(t rapid.TB, holds func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, holds)
}
