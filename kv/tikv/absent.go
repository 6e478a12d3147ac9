//go:build !tikv

package tikv

import (
	"errors"
	"log/slog"

	"github.com/varodb/varo/kv/shared"
)

// Connect explains how to get a build that has TiKV.
func Connect(string, *slog.Logger) (shared.Backend, error) {
	return nil, errors.New("this build has no TiKV client: use a release, or build with -tags tikv")
}
