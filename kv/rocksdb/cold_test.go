//go:build rocksdb

package rocksdb

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/coldcache"
	"github.com/varodb/varo/kv/local"
)

const coldRows, sampleStep = 24_000, 50

// coldRig is a backend with all its rows on the cold tier.
type coldRig struct {
	*testing.T
	*backend
	opts    Options
	version byte
}

func eachColdRig(t *testing.T, test func(*coldRig)) {
	for name, directIO := range map[string]bool{"buffered": false, "direct": true} {
		t.Run(name, func(t *testing.T) {
			r := &coldRig{T: t, opts: Options{ColdDir: t.TempDir(), HotBytes: 2 * MinHotBytes, DirectIO: directIO, ColdStats: new(coldcache.Stats)}}
			r.opts.Dir = t.TempDir()
			r.start()
			defer func() { r.check(r.Close()) }()
			r.rewrite()
			test(r)
		})
	}
}

func (r *coldRig) check(err error) {
	if r.Helper(); err != nil {
		r.Fatal(err)
	}
}

func (r *coldRig) start() {
	r.backend = newBackend(4<<20, r.opts.DirectIO)
	r.options.SetDisableAutoCompactions(true)
	r.check(r.open(r.opts))
}

func coldKey(row int) []byte { return fmt.Appendf(nil, "row%06d", row) }

func (r *coldRig) value(row int) []byte {
	value := make([]byte, 500)
	_, _ = rand.NewChaCha8([32]byte{r.version, byte(row), byte(row >> 8)}).Read(value)
	return value
}

// rewrite gives each row a new value, and compacts them into new cold files.
func (r *coldRig) rewrite() {
	r.version++
	var batch local.Batch
	for row := range coldRows {
		batch.Entries = append(batch.Entries, kv.Entry{Key: coldKey(row), Value: r.value(row)})
	}
	r.check(r.Apply(batch))
	options := grocksdb.NewCompactRangeOptions()
	defer options.Destroy()
	options.SetTargetPathID(coldPathID)
	r.db.CompactRangeOpt(grocksdb.Range{}, options)
}

// sample looks up rows that share no block, or absent keys beside them, and
// returns the number of cold reads.
func (r *coldRig) sample(absent bool) int64 {
	r.Helper()
	s, before := r.Snapshot(), r.opts.ColdStats.Misses.Load()
	defer s.Release()
	for row := 0; row < coldRows; row += sampleStep {
		key, want := coldKey(row), r.value(row)
		if absent {
			key, want = append(key, '+'), nil
		}
		if got, err := s.Get(key); err != nil || !bytes.Equal(got, want) {
			r.Fatalf("%s is wrong: %v", key, err)
		}
	}
	return r.opts.ColdStats.Misses.Load() - before
}

func (r *coldRig) wantColdReads(what string, got, least, most int64) {
	if r.Helper(); got < least || got > most {
		r.Errorf("%s: %d cold reads, want %d to %d", what, got, least, most)
	}
}

func TestColdReadsPerLookup(t *testing.T) {
	const lookups = coldRows / sampleStep
	eachColdRig(t, func(r *coldRig) {
		for _, files := range []string{"new", "reopened"} {
			hits := r.opts.ColdStats.Hits.Load()
			r.wantColdReads("absent keys in "+files+" files", r.sample(true), 0, lookups/30)
			r.wantColdReads("rows in "+files+" files", r.sample(false), lookups*9/10, lookups)
			r.wantColdReads("the same rows", r.sample(false), 0, 0)
			if r.opts.ColdStats.Hits.Load() < hits+lookups/2 {
				r.Error("the block cache served the reads, so they show nothing")
			}
			r.check(r.Close())
			r.start()
		}
	})
}

func TestCompactionFreesCachedPages(t *testing.T) {
	eachColdRig(t, func(r *coldRig) {
		pages := &r.opts.ColdStats.Pages
		tails := pages.Load()
		r.sample(false)
		filled := pages.Load()
		r.rewrite()
		if after := pages.Load(); filled < 4*tails || after > 2*tails {
			r.Errorf("%d pages at first, %d after reads, and %d after a compaction", tails, filled, after)
		}
		r.sample(false)
	})
}

func TestDamagedCacheAndDamagedColdFile(t *testing.T) {
	eachColdRig(t, func(r *coldRig) {
		r.sample(false)
		r.check(os.WriteFile(filepath.Join(r.opts.Dir, cacheName), bytes.Repeat([]byte{1}, 1<<20), 0o600))
		if r.sample(false); r.opts.ColdStats.Faults.Load() == 0 {
			r.Error("the damage went unseen")
		}

		tables, err := filepath.Glob(filepath.Join(r.tiers.coldDir, "*.sst"))
		r.check(err)
		for _, path := range tables {
			r.check(os.Truncate(path, 0))
		}
		s := r.Snapshot()
		defer s.Release()
		if _, err := s.Get(coldKey(sampleStep / 2)); !errors.Is(err, kv.ErrCorrupt) {
			r.Errorf("reading a truncated cold file gave %v", err)
		}
	})
}
