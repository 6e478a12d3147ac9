//go:build !tikv

package tikv

import (
	"errors"

	"github.com/varodb/varo/kv/shared"
)

// Open reports that this build has no TiKV client.
func Open(string, shared.Options) (*shared.Store, error) {
	return nil, errors.New("this build does not include TiKV: use a release, or build with -tags tikv")
}
