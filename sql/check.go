package sql

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/check"
	"github.com/varodb/varo/sql/exec"
)

// Finding is a problem that Check found, or a note on what it could not check.
type Finding = check.Finding

// checkCacheBytes is small, because a check reads most keys once, in order.
const checkCacheBytes = 64 << 20

// Check looks for damage in a store that is not open, and changes no data. An
// error means that the check could not be finished.
func Check(ctx context.Context, storeURL string, options Options, report func(Finding)) (_ check.Summary, err error) {
	memory, err := divideMemory(options.MemoryLimit, strings.HasPrefix(storeURL, "rocksdb:"))
	if err != nil {
		return check.Summary{}, err
	}
	memory.store.CacheBytes = min(memory.store.CacheBytes, checkCacheBytes)
	store, err := open.Existing(storeURL, memory.store)
	if err != nil {
		return check.Summary{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	return check.Store(ctx, store, exec.Options{
		Capabilities: cmp.Or(options.Capabilities, auth.DefaultCapabilities()), Logger: cmp.Or(options.Logger, slog.Default()),
		Space: memory.space(options, storeURL),
	}, report)
}
