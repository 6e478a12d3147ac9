//go:build rocksdb && linux

// Command backup measures what a backup costs a server, how fast a restore is,
// and what tiers gain. It needs the build tag rocksdb.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

type options struct {
	harness.Options
	archive, loaded                      string
	ycsbClients, warmUp                  int
	duration, baseInterval, ycsbDuration time.Duration
	clients, dataMB, hotMiB, cacheMiB    int
}

var parts = map[string]func(*options, context.Context) error{
	"sustained": (*options).sustained, "restore": (*options).restore,
	"load": (*options).loadLayouts, "ycsb": (*options).ycsb, "recovery": (*options).recovery,
}

func main() {
	log.SetFlags(log.Ltime)
	var o options
	o.DefineFlags()
	names := flag.String("parts", "sustained,restore,ycsb,recovery", "what to measure")
	flag.IntVar(&o.MemoryMiB, "memory", 512, "the server's memory limit, in `MiB`")
	flag.StringVar(&o.archive, "archive", "", "`URL` under which archives are made, and left (default: a temporary folder)")
	flag.DurationVar(&o.duration, "duration", 10*time.Minute, "how long writes are sustained, with a backup and again without")
	flag.DurationVar(&o.baseInterval, "base-interval", 2*time.Minute, "time between base backups under sustained writes")
	flag.DurationVar(&o.ycsbDuration, "ycsb-duration", 30*time.Second, "how long each YCSB workload runs on each layout")
	flag.IntVar(&o.clients, "clients", 32, "concurrent clients of sustained writes, and of a warm-up")
	flag.IntVar(&o.ycsbClients, "ycsb-clients", 4, "concurrent clients of YCSB")
	flag.IntVar(&o.warmUp, "warm-up", 200_000, "records that each YCSB workload reads before it is timed")
	flag.StringVar(&o.loaded, "loaded", "", "`directory` that keeps the loaded stores for later runs (default: a temporary folder)")
	flag.IntVar(&o.dataMB, "data", 2000, "how much text to import and restore, in `MB`")
	flag.IntVar(&o.hotMiB, "hot", 128, "the hot tier, in `MiB`; the data is ten times that")
	flag.IntVar(&o.cacheMiB, "cache", 13, "the caches of a store that is measured without a server, in `MiB`; the default is a tenth of the hot tier")
	flag.Parse()
	if err := o.run(strings.Split(*names, ",")); err != nil {
		log.Fatal(err)
	}
}

func (o *options) run(names []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if min(o.clients, o.ycsbClients, o.dataMB, o.hotMiB, o.cacheMiB) <= 0 || min(o.duration, o.baseInterval, o.ycsbDuration) <= 0 {
		return errors.New("counts, sizes and durations must be above zero")
	}
	if err := o.BuildVaro(ctx); err != nil {
		return err
	}
	if o.loaded == "" {
		if o.loaded, err = os.MkdirTemp(o.Dir, "varo-loaded-"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, os.RemoveAll(o.loaded)) }()
	}
	for _, name := range names {
		if parts[name] == nil {
			return fmt.Errorf("there is no part %q", name)
		}
		part := *o
		if part.Dir, err = os.MkdirTemp(o.Dir, "varo-backup-"); err != nil {
			return err
		}
		if err := errors.Join(parts[name](&part, ctx), os.RemoveAll(part.Dir)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (o *options) newArchiveURL() string {
	if o.archive == "" {
		return "file://" + o.Dir + "/" + rand.Text()
	}
	return o.archive + "/" + rand.Text()
}

// startVaro starts a server, with a backup unless archiveURL is empty.
func (o *options) startVaro(ctx context.Context, archiveURL string, baseInterval time.Duration) (*harness.Varo, error) {
	interval := ""
	if archiveURL != "" {
		interval = baseInterval.String()
	}
	if err := errors.Join(os.Setenv("SURREAL_BACKUP", archiveURL), os.Setenv("SURREAL_BACKUP_BASE_INTERVAL", interval)); err != nil {
		return nil, err
	}
	return harness.StartVaro(ctx, o.Options, "rocksdb")
}

// await polls until done reports true or an error.
func await(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil || ctx.Err() != nil {
			return errors.Join(err, ctx.Err())
		}
		time.Sleep(100 * time.Millisecond)
	}
}
