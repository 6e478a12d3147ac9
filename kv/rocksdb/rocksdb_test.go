//go:build rocksdb

package rocksdb

import (
	"testing"

	"github.com/varodb/varo/kv/kvtest"
	"github.com/varodb/varo/kv/local"
)

var opener = kvtest.Local(func(opts local.Options) (*local.Store, error) { return Open(Options{Options: opts}) })

func TestContract(t *testing.T)   { kvtest.Run(t, opener) }
func TestDurable(t *testing.T)    { kvtest.RunDurable(t, opener) }
func TestSpilling(t *testing.T)   { kvtest.RunSpilling(t, opener) }
func TestFullDisk(t *testing.T)   { kvtest.RunFullDisk(t, opener) }
func BenchmarkStore(b *testing.B) { kvtest.Benchmark(b, opener) }
