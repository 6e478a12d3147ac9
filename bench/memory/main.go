// Command memory runs Varo on RocksDB with far more data than memory, checks its
// answers, and fails if its resident memory ever passes the limit. It runs on
// Linux. docs/memory.md has the figures.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

type options struct {
	harness.Options
	dataMB, textBytes, rate int
	duration                time.Duration
}

func main() {
	var o options
	o.DefineFlags()
	flag.IntVar(&o.MemoryMiB, "memory", 512, "the server's memory limit, in `MiB`")
	flag.IntVar(&o.dataMB, "data", 5000, "how much to import, in `MB`")
	flag.IntVar(&o.textBytes, "text", 2400, "`bytes` of text in each row, beside about 100 of other fields")
	flag.DurationVar(&o.duration, "duration", 20*time.Minute, "how long the mixed load runs")
	flag.IntVar(&o.rate, "rate", 2000, "the most requests a second of the mixed load")
	harness.Main(run, &o)
}

func run(ctx context.Context, o *options) (err error) {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.dataMB <= 0 || o.rate <= 0 || o.duration <= 0:
		return errors.New("-data, -rate and -duration must be above zero")
	case o.textBytes < 0 || o.textBytes > o.dataMB*10:
		return errors.New("-text must leave at least 100,000 rows")
	}
	if err := o.BuildVaro(ctx); err != nil {
		return err
	}
	varo, err := harness.StartVaro(ctx, o.Options, "rocksdb")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, varo.Stop()) }()

	fmt.Printf("%d MB under --memory-limit %dMiB.\n\n", o.dataMB, o.MemoryMiB)
	fmt.Print("| Step | Done | Time | Server CPU | Peak resident memory |\n|---|---|---|---|---|\n")
	w := &work{options: o, varo: varo}
	var highest uint64
	for _, step := range steps {
		began, busy := time.Now(), harness.BusySeconds(varo.PID())
		done, err := step.run(w, ctx)
		if err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
		peak := harness.ResidentBytes(varo.PID())
		fmt.Printf("| %s | %s | %.0f s | %.0f s | %d MiB |\n", step.name, done, time.Since(began).Seconds(), harness.BusySeconds(varo.PID())-busy, peak>>20)
		// This makes the kernel count the peak anew.
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", varo.PID()), []byte("5"), 0); err != nil {
			return err
		}
		highest = max(highest, peak)
	}
	if highest > uint64(o.MemoryMiB)<<20 {
		return fmt.Errorf("the server took %d MiB", highest>>20)
	}
	return nil
}
