//go:build unix

package kvtest

import (
	"syscall"
	"testing"
)

// reportCPU reports the process's CPU time until its result is called. That
// counts background work, and depends less on a busy machine than wall time.
func reportCPU(b *testing.B) func() {
	spent := func() int64 {
		var usage syscall.Rusage
		must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return usage.Utime.Nano() + usage.Stime.Nano()
	}
	start := spent()
	return func() { b.ReportMetric(float64(spent()-start)/float64(b.N), "cpu-ns/op") }
}
