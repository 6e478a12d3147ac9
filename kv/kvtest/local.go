package kvtest

import (
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
)

// Local makes an Opener of a backend that is built on package local.
func Local(open func(local.Options) (*local.Store, error)) Opener {
	return func(config Config) (kv.Store, error) {
		opts := local.Options{Dir: config.Dir, CacheBytes: config.CacheBytes, WriteSetBytes: config.WriteSetBytes, BeforeSync: config.BeforeSync}
		if config.NeverSync {
			opts.SyncInterval = local.SyncNever
		}
		return open(opts)
	}
}
