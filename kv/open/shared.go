package open

import (
	"fmt"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/postgres"
	"github.com/varodb/varo/kv/shared"
)

// IsShared reports whether storeURL names a store that several nodes can share.
func IsShared(storeURL string) bool {
	return strings.HasPrefix(storeURL, "postgres://") || strings.HasPrefix(storeURL, "postgresql://")
}

// openShared keeps the URL out of its errors, as it may hold a password.
func openShared(storeURL string, opts Options) (kv.Store, error) {
	// A commit is copied several times on its way, and PostgreSQL takes no message above 1 GiB.
	options := shared.Options{CacheBytes: opts.CacheBytes, WriteSetBytes: min(opts.WriteSetBytes/4, 256<<20)}
	store, err := postgres.Open(storeURL, options)
	if err != nil {
		return nil, fmt.Errorf("open the PostgreSQL store: %w", err)
	}
	return store, nil
}
