// Command storage measures reads of random keys on data ten times the server's
// memory, and the size of that data on disk beside PostgreSQL's and SurrealDB's.
// It runs on Linux. See ../README.md for the method.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

type options struct {
	harness.Options
	records, postgresRecords, surrealRecords int
	duration                                 time.Duration
	pause                                    bool
	surrealURL, surrealDir                   string
	surrealPID                               int
}

// minMemoryMiB is the least limit that the server takes.
const minMemoryMiB = 256

func main() {
	var o options
	o.DefineFlags()
	flag.IntVar(&o.records, "records", 10_000_000, "records in Varo, which is also measured at a tenth of them; 0 leaves it out")
	flag.IntVar(&o.postgresRecords, "postgres-records", 1_000_000, "records in PostgreSQL; 0 leaves it out")
	flag.IntVar(&o.surrealRecords, "surreal-records", 500_000, "records in SurrealDB, if -surreal is given")
	flag.DurationVar(&o.duration, "duration", 5*time.Second, "how long each read is timed")
	flag.BoolVar(&o.pause, "pause", false, "wait for a line of input before each timed part")
	flag.StringVar(&o.surrealURL, "surreal", "", "`URL` of an empty SurrealDB to write to, as ws://[user:pass@]host:port/rpc")
	flag.StringVar(&o.surrealDir, "surreal-dir", "", "its data `directory`")
	flag.IntVar(&o.surrealPID, "surreal-pid", 0, "its process id, to wait until it is idle after loading")
	harness.Main(run, &o)
}

// size is what a database takes on disk for some records.
type size struct {
	title   string
	records int
	bytes   int64
}

func (s size) perRecord() float64 { return float64(s.bytes) / float64(s.records) }

func run(ctx context.Context, o *options) error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.records != 0 && o.records < 10*fetchKeys || o.postgresRecords < 0 || o.surrealRecords <= 0 || o.duration <= 0:
		return fmt.Errorf("-records must be 0 or at least %d, and the other numbers above zero", 10*fetchKeys)
	case (o.surrealURL == "") != (o.surrealDir == ""):
		return errors.New("-surreal and -surreal-dir go together")
	}
	o.MemoryMiB = max(o.records*recordBytes()/10>>20, minMemoryMiB)
	var sizes []size
	for _, part := range []struct {
		wanted  bool
		measure func(context.Context, *options) (size, error)
	}{{o.records > 0, measureVaro}, {o.postgresRecords > 0, measurePostgres}, {o.surrealURL != "", measureSurreal}} {
		if part.wanted {
			s, err := part.measure(ctx, o)
			if err != nil {
				return err
			}
			sizes = append(sizes, s)
		}
	}
	fmt.Print("\n| Database | Records | On disk | For each record | The first row's share of that |\n|---|---|---|---|---|\n")
	for _, s := range sizes {
		fmt.Printf("| %s | %d | %d MiB | %.0f B | %.0f%% |\n", s.title, s.records, s.bytes>>20, s.perRecord(), 100*sizes[0].perRecord()/s.perRecord())
	}
	return nil
}

func measureVaro(ctx context.Context, o *options) (_ size, err error) {
	if err := o.BuildVaro(ctx); err != nil {
		return size{}, err
	}
	varo, err := harness.StartVaro(ctx, o.Options, "rocksdb?direct-io=true")
	if err != nil {
		return size{}, err
	}
	defer func() { err = errors.Join(err, varo.Stop()) }()
	fmt.Printf("Records of %d bytes, --memory-limit %dMiB, direct I/O, one client.\n\n", recordBytes(), o.MemoryMiB)
	fmt.Print("| Records | Operation | p50 | p95 | p99 | Server CPU for each | Peak memory so far |\n|---|---|---|---|---|---|---|\n")
	loaded, input := 0, bufio.NewScanner(os.Stdin)
	for _, records := range []int{o.records / 10, o.records} {
		busy := harness.BusySeconds(varo.PID())
		if err := load(ctx, varo, loaded, records); err != nil {
			return size{}, err
		}
		row := func(name, latencies string, operations int) {
			each := (harness.BusySeconds(varo.PID()) - busy) * 1e6 / float64(operations)
			fmt.Printf("| %d | %s | %s | %.0f µs | %d MiB |\n", records, name, latencies, each, harness.ResidentBytes(varo.PID())>>20)
		}
		row("Insert, with compaction", "| | ", records-loaded)
		if loaded = records; o.pause {
			log.Print("waiting for a line of input")
			input.Scan()
		}
		for _, r := range reads {
			busy = harness.BusySeconds(varo.PID())
			took, err := r.measure(ctx, varo, records, o.duration)
			if err != nil {
				return size{}, fmt.Errorf("%s: %w", r.name, err)
			}
			at := func(percent int) time.Duration { return took[len(took)*percent/100].Round(time.Microsecond) }
			row(r.name, fmt.Sprint(at(50), " | ", at(95), " | ", at(99)), len(took))
		}
	}
	bytes, err := directoryBytes(varo.StoreDir())
	return size{varo.Title(), o.records, bytes}, err
}

func measurePostgres(ctx context.Context, o *options) (_ size, err error) {
	postgres, err := harness.StartPostgres(ctx, o.Options, false)
	if err != nil {
		return size{}, err
	}
	defer func() { err = errors.Join(err, postgres.Stop()) }()
	c, err := postgres.Connect(ctx, harness.AsRoot)
	if err != nil {
		return size{}, err
	}
	defer c.Close()
	if err := c.Send(ctx, harness.SQL("CREATE TABLE item (id text PRIMARY KEY, doc jsonb NOT NULL)")); err != nil {
		return size{}, err
	}
	if err := load(ctx, postgres, 0, o.postgresRecords); err != nil {
		return size{}, err
	}
	rows, err := c.Rows(ctx, harness.SQL("SELECT pg_total_relation_size('item') AS bytes"))
	if err != nil {
		return size{}, err
	}
	return size{postgres.Title(), o.postgresRecords, int64(rows[0].Int("bytes"))}, nil
}

func measureSurreal(ctx context.Context, o *options) (_ size, err error) {
	surreal, err := harness.OpenSurreal(ctx, "SurrealDB", o.surrealURL, o.surrealPID)
	if err != nil {
		return size{}, err
	}
	defer func() { err = errors.Join(err, surreal.Stop()) }()
	if err := load(ctx, surreal, 0, o.surrealRecords); err != nil {
		return size{}, err
	}
	bytes, err := directoryBytes(o.surrealDir)
	return size{surreal.Title(), o.surrealRecords, bytes}, err
}

func directoryBytes(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if info, err := entry.Info(); err == nil { // A compaction may have deleted it.
			total += info.Size()
		}
		return nil
	})
	return total, err
}
