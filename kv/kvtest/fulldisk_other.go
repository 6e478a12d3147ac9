//go:build !linux

package kvtest

import "testing"

// RunFullDisk needs Linux, to mount a small file system.
func RunFullDisk(t *testing.T, _ Opener) { t.Skip("only Linux can mount a small file system") }
