package open

import (
	"fmt"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/postgres"
	"github.com/varodb/varo/kv/shared"
	"github.com/varodb/varo/kv/tikv"
)

var sharedStores = map[string]func(string, shared.Options) (*shared.Store, error){
	"postgres": postgres.Open, "postgresql": postgres.Open, "tikv": tikv.Open,
}

// IsShared reports whether storeURL names a store that several nodes can share.
func IsShared(storeURL string) bool {
	scheme, _, found := strings.Cut(storeURL, "://")
	return found && sharedStores[scheme] != nil
}

// openShared keeps the URL out of its errors, as it may hold a password.
func openShared(storeURL string, opts Options) (kv.Store, error) {
	scheme, _, _ := strings.Cut(storeURL, "://")
	store, err := sharedStores[scheme](storeURL, shared.Options{CacheBytes: opts.CacheBytes, WriteSetBytes: opts.WriteSetBytes})
	if err != nil {
		return nil, fmt.Errorf("open the %s store: %w", scheme, err)
	}
	return store, nil
}
