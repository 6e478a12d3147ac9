package open

import (
	"errors"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/storedir"
)

// Existing is Store, but refuses to create a local one.
func Existing(storeURL string, opts Options) (kv.Store, error) {
	if IsShared(storeURL) {
		return openShared(storeURL, opts)
	}
	_, settings, err := parse(storeURL, opts)
	if err != nil {
		return nil, fmt.Errorf("open the store: %w", err)
	}
	if settings.Dir == "" {
		return nil, errors.New("a store without a directory holds nothing once it has stopped")
	}
	if kind, err := storedir.KindOf(settings.Dir); err != nil {
		return nil, err
	} else if kind == "" {
		return nil, fmt.Errorf("there is no store in %s", settings.Dir)
	}
	return Store(storeURL, opts)
}
