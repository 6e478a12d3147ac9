// Package open turns a store's URL into a running store. It refuses any URL or
// parameter that it cannot honour.
package open

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/coldcache"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/memory"
	"github.com/varodb/varo/kv/rocksdb"
	"github.com/varodb/varo/kv/storedir"
)

// HasRocksDB tells whether this build includes the RocksDB backend.
const HasRocksDB = rocksdb.Available

const minSyncInterval = 100 * time.Millisecond

// Options holds what is not part of a store's URL.
type Options struct {
	// CacheBytes bounds the store's caches and write buffers. 0 picks a default.
	CacheBytes int64
	// DataBytes and WriteSetBytes bound a memory store's data, and the writes of its
	// open transactions. 0 sets no limit on the first, and a default on the second.
	DataBytes, WriteSetBytes int64
	// Sync stands in for the sync parameter of a durable store's URL that has
	// none. It is "every" if empty.
	Sync string
	// Retain and Replay are those of local.Options, for a backup and a restore.
	Retain bool
	Replay func(local.Replayer) error
	// ColdStats, if set, counts the reads of a cold tier.
	ColdStats *coldcache.Stats
	// Logger gets the warnings of a shared store's client. Nil means slog's default.
	Logger *slog.Logger
}

// Store opens the store that storeURL names: memory, mem://, mem://DIR,
// rocksdb://DIR, postgres://… or tikv://PD, with parameters after a question mark.
func Store(storeURL string, opts Options) (kv.Store, error) {
	if IsShared(storeURL) {
		return openShared(storeURL, opts)
	}
	store, err := Local(storeURL, opts)
	if err != nil {
		return nil, err
	}
	return store, nil
}

// Local is Store, with the methods that a backup needs.
func Local(storeURL string, opts Options) (*local.Store, error) {
	kind, settings, err := parse(storeURL, opts)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	if settings.Dir != "" && opts.Replay == nil {
		if _, err := os.Stat(filepath.Join(settings.Dir, storedir.RestoringName)); err == nil {
			return nil, fmt.Errorf("a restore into %s has not finished: run it again", settings.Dir)
		}
	}
	settings.Retain, settings.Replay, settings.ColdStats = opts.Retain, opts.Replay, opts.ColdStats
	var store *local.Store
	if kind == storedir.RocksDB {
		store, err = rocksdb.Open(settings)
	} else {
		settings.DataBytes, settings.WriteSetBytes = opts.DataBytes, opts.WriteSetBytes
		store, err = memory.Open(settings.Options)
	}
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", storeURL, err)
	}
	return store, nil
}

// DefaultURL names the durable store in dir: the kind that is already there, or
// else RocksDB if it is built in, or else the logged memory store.
func DefaultURL(dir string) (string, error) {
	if dir == "" || strings.Contains(dir, "?") {
		return "", fmt.Errorf("%q cannot be a store's directory", dir)
	}
	kind, err := storedir.KindOf(dir)
	if err != nil {
		return "", err
	}
	if kind == "" && HasRocksDB {
		kind = storedir.RocksDB
	}
	return string(cmp.Or(kind, storedir.Memory)) + "://" + dir, nil
}

// Dir returns the directory of the store that storeURL names, or "" if it has none.
func Dir(storeURL string) string {
	if _, settings, err := parse(storeURL, Options{}); err == nil {
		return settings.Dir
	}
	return ""
}

// Describe returns the kind and the directories of the store that storeURL names.
func Describe(storeURL string) (storedir.Kind, storedir.Layout, error) {
	if IsShared(storeURL) {
		return "", storedir.Layout{}, errors.New("a shared store is backed up and restored with its own tools")
	}
	kind, settings, err := parse(storeURL, Options{})
	return kind, settings.Layout(), err
}

// parse keeps the URL out of its errors, as another scheme's may hold a password.
func parse(storeURL string, opts Options) (kind storedir.Kind, settings rocksdb.Options, err error) {
	location, query, _ := strings.Cut(storeURL, "?")
	scheme, dir, hasScheme := strings.Cut(location, ":")
	settings.Dir, settings.CacheBytes = strings.TrimPrefix(dir, "//"), opts.CacheBytes
	switch {
	case opts.CacheBytes < 0:
		err = errors.New("the cache size is negative")
	case location == "memory", scheme == "mem" && hasScheme:
		kind = storedir.Memory
	case scheme == "rocksdb" && settings.Dir == "":
		err = errors.New("rocksdb needs a directory, as in rocksdb://data")
	case scheme == "rocksdb":
		kind = storedir.RocksDB
	case IsShared(storeURL):
		err = fmt.Errorf("a %s store is backed up and restored with its engine's own tools", scheme)
	case scheme == "surrealkv", scheme == "file":
		err = fmt.Errorf("%s stores are not supported: export the data from SurrealDB and import it into rocksdb://DIR or mem://DIR", scheme)
	default:
		err = fmt.Errorf("%q is not a supported kind of store: use memory, mem://DIR, rocksdb://DIR, postgres://… or tikv://PD", scheme)
	}
	if err == nil {
		err = applyParameters(&settings, kind, query, opts.Sync)
	}
	return kind, settings, err
}

func applyParameters(settings *rocksdb.Options, kind storedir.Kind, query, defaultSync string) error {
	params, err := url.ParseQuery(query)
	if err != nil {
		return err
	}
	durable := settings.Dir != ""
	if durable && !params.Has("sync") && defaultSync != "" {
		params.Set("sync", defaultSync)
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		switch value := params.Get(name); {
		case len(params[name]) > 1:
			err = errors.New("it is given twice")
		case name == "sync" && !durable:
			err = errors.New("a store without a directory has nothing to sync")
		case name == "sync":
			settings.SyncInterval, err = parseSync(value)
		case name == "direct-io" && kind == storedir.RocksDB:
			if settings.DirectIO, err = strconv.ParseBool(value); err != nil {
				err = fmt.Errorf("%q is not true or false", value)
			}
		case (name == "cold" || name == "wal") && value == "":
			err = errors.New("it needs a directory")
		case name == "cold" && kind == storedir.RocksDB:
			settings.ColdDir = value
		case name == "wal" && kind == storedir.RocksDB:
			settings.LogDir = value
		case name == "hot-size" && kind == storedir.RocksDB:
			settings.HotBytes, err = parseHotSize(value)
		case (name == "aol" || name == "snapshot") && kind == storedir.Memory:
			err = errors.New("mem://DIR always keeps a log and checkpoints it; use sync to say when it is synced")
		default:
			err = fmt.Errorf("a %s store does not take it", kind)
		}
		if err != nil {
			return fmt.Errorf("parameter %q: %w", name, err)
		}
	}
	if params.Has("cold") != params.Has("hot-size") {
		return errors.New(`parameters "cold" and "hot-size" go together`)
	}
	return settings.Layout().Separate()
}

func parseHotSize(value string) (int64, error) {
	size, err := humanize.ParseBytes(value)
	if err != nil || size < rocksdb.MinHotBytes || size > math.MaxInt64 {
		return 0, fmt.Errorf("%q is not a size of at least %s", value, humanize.IBytes(rocksdb.MinHotBytes))
	}
	return int64(size), nil
}

func parseSync(value string) (time.Duration, error) {
	switch value {
	case "every":
		return local.SyncEveryCommit, nil
	case "never":
		return local.SyncNever, nil
	}
	interval, err := time.ParseDuration(value)
	if err != nil || interval < minSyncInterval {
		return 0, fmt.Errorf("%q is not every, never or an interval of at least %v", value, minSyncInterval)
	}
	return interval, nil
}
