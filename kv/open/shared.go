package open

import (
	"cmp"
	"fmt"
	"log/slog"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/postgres"
	"github.com/varodb/varo/kv/shared"
	"github.com/varodb/varo/kv/tikv"
)

// IsShared reports whether storeURL names a store that several nodes can share.
func IsShared(storeURL string) bool {
	scheme, _, found := strings.Cut(storeURL, "://")
	return found && (scheme == "postgres" || scheme == "postgresql" || scheme == "tikv")
}

// openShared keeps the URL out of its errors, as it may hold a password.
func openShared(storeURL string, opts Options) (kv.Store, error) {
	engine, connect := "PostgreSQL", postgres.Connect
	if strings.HasPrefix(storeURL, "tikv:") {
		engine = "TiKV"
		connect = func(url string) (shared.Backend, error) {
			return tikv.Connect(url, cmp.Or(opts.Logger, slog.Default()))
		}
	}
	var store *shared.Store
	backend, err := connect(storeURL)
	if err == nil {
		// A commit is copied several times on its way, and PostgreSQL takes no message above 1 GiB.
		store, err = shared.Open(backend, shared.Options{CacheBytes: opts.CacheBytes, WriteSetBytes: min(opts.WriteSetBytes/4, 256<<20)})
	}
	if err != nil {
		return nil, fmt.Errorf("open the %s store: %w", engine, err)
	}
	return store, nil
}
