// Command bench runs the same workloads against Varo, PostgreSQL and SurrealDB,
// checks their answers, and prints a Markdown table of rates, latencies, memory
// and ratios. It runs on Linux. See README.md for what is measured and how.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

type options struct {
	suites, targets, stores []string
	workloads               *regexp.Regexp
	timing
	rooms, size, searchSize int
	harness.Options
	profileDir string
	chartFile  string
	surrealURL string
	surrealPID int
}

var suites = map[string]func(*options) *suite{
	"rooms": roomSuite, "documents": documentSuite, "crud": crudSuite, "indexed": indexedSuite,
	"shapes": shapeSuite, "shop": shopSuite, "text": textSuite, "vectors": vectorSuite,
}

const minSize = 2000

func main() {
	o := options{
		suites:    []string{"rooms", "documents", "crud", "indexed", "shapes", "shop", "text", "vectors"},
		targets:   []string{"varo", "postgres", "surreal", "empty"},
		stores:    []string{"rocksdb"},
		workloads: regexp.MustCompile(""),
	}
	subsetFlag("suites", &o.suites, o.suites, "suites to run")
	subsetFlag("targets", &o.targets, o.targets, "servers to measure; surreal needs -surreal, and empty shows the limits of the socket and the disk")
	subsetFlag("stores", &o.stores, []string{"rocksdb", "memory"}, "Varo's stores; PostgreSQL syncs commits beside rocksdb, and not beside memory")
	flag.Func("workloads", "run only the workloads whose names match this `regexp`", func(s string) (err error) {
		o.workloads, err = regexp.Compile(s)
		return err
	})
	flag.DurationVar(&o.duration, "duration", 2*time.Second, "how long each workload is timed")
	flag.DurationVar(&o.warmUp, "warm-up", 500*time.Millisecond, "how long each workload runs before that")
	flag.IntVar(&o.rooms, "rooms", 10_000, "rows in the rooms suite")
	flag.IntVar(&o.size, "size", 100_000, "rows in the documents, crud, indexed and shop suites; shapes has a tenth")
	flag.IntVar(&o.searchSize, "search-size", 100_000, "rows in the text and vectors suites")
	flag.IntVar(&o.MemoryMiB, "memory", 4096, "memory that Varo and PostgreSQL are sized for, in `MiB`")
	flag.StringVar(&o.profileDir, "profiles", "", "write a CPU profile of Varo for each workload to this `directory`")
	flag.StringVar(&o.chartFile, "chart", "", "draw the first store's ratios to the first peer in this SVG `file`")
	o.DefineFlags()
	flag.StringVar(&o.surrealURL, "surreal", "", "`URL` of a SurrealDB to write to, as ws://[user:pass@]host:port/rpc")
	flag.IntVar(&o.surrealPID, "surreal-pid", 0, "its process id, to report its memory and to wait until it is idle after loading")
	harness.Main(run, &o)
}

// subsetFlag defines a flag that sets list to some of all, given with commas.
func subsetFlag(name string, list *[]string, all []string, usage string) {
	flag.Func(name, fmt.Sprintf("%s (default %s)", usage, strings.Join(*list, ",")), func(s string) error {
		*list = strings.Split(s, ",")
		for _, item := range *list {
			if !slices.Contains(all, item) {
				return fmt.Errorf("%q is not one of %s", item, strings.Join(all, ", "))
			}
		}
		return nil
	})
}

func run(ctx context.Context, o *options) error {
	if flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if min(o.rooms, o.size/10, o.searchSize) < minSize || o.duration <= 0 {
		return fmt.Errorf("-size must be at least %d, the other sizes %d, and the duration above zero", 10*minSize, minSize)
	}
	if o.Profiled = o.profileDir != ""; o.Profiled {
		if err := os.MkdirAll(o.profileDir, 0o750); err != nil {
			return err
		}
	}
	var chosen []*suite
	for _, name := range o.suites {
		s := suites[name](o)
		s.name = name
		s.workloads = slices.DeleteFunc(s.workloads, func(w *workload) bool { return !o.workloads.MatchString(w.name) })
		if len(s.workloads) > 0 {
			chosen = append(chosen, s)
		}
	}
	if len(chosen) == 0 {
		return errors.New("no workload matches")
	}
	if slices.Contains(o.targets, "varo") {
		if err := o.BuildVaro(ctx); err != nil {
			return err
		}
	}

	return o.compare(ctx, chosen)
}
