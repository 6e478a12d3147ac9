package sql

import (
	"cmp"
	"fmt"
	"os"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/rocksdb"
	"github.com/varodb/varo/sql/spill"
)

// MinMemoryLimit is the smallest memory limit that an engine can work in.
const MinMemoryLimit = 256 << 20

// Memory is how a limit is divided. All sizes are in bytes. docs/memory.md gives the reasons.
type Memory struct {
	Limit int64
	// GoHeap is what the Go runtime may take, garbage included. The program that
	// embeds the engine sets it, as the runtime is the whole process's.
	GoHeap int64

	// Queries is what running queries and their results share.
	Queries *budget.Pool
	// Requests is for messages, their decoded and parsed forms, and session variables.
	Requests *budget.Pool
	// Outgoing is for the replies and notifications that wait to be sent.
	Outgoing int64

	store               open.Options
	hashing, buckets    *budget.Pool
	vectors, statements int64
}

// divideMemory divides limit, or else that of the cgroup or the machine.
func divideMemory(limit int64, onDisk bool) (m Memory, err error) {
	if limit == 0 {
		found, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
		if err != nil {
			return m, fmt.Errorf("find how much memory there is: %w", err)
		}
		limit = int64(found)
	}
	if limit < MinMemoryLimit {
		return m, fmt.Errorf("the memory limit must be at least %s", humanize.IBytes(MinMemoryLimit))
	}
	// What is left after the program's own code, stacks and allocators.
	usable := limit - 64<<20 - limit/32
	m = Memory{Limit: limit, GoHeap: usable, vectors: usable / 16, statements: min(usable/64, 32<<20)}
	m.Queries = budget.NewPool("running queries", usable/7)
	m.Requests, m.Outgoing = budget.NewPool("incoming requests", usable/8), usable/20
	m.hashing, m.buckets = budget.NewPool("hashing passwords", usable/6), budget.NewPool("memory buckets", usable/32)
	if onDisk {
		m.store.CacheBytes = usable * 46 / 100
		m.GoHeap -= rocksdb.NativeBytes(m.store.CacheBytes)
	} else {
		m.store = open.Options{CacheBytes: usable / 12, DataBytes: usable * 2 / 5, WriteSetBytes: usable / 6}
	}
	return m, nil
}

func (m Memory) space(options Options, storeURL string) *spill.Space {
	return &spill.Space{
		Pool: m.Queries, ShareBytes: cmp.Or(options.SpillBytes, m.Queries.Size()/4),
		Dir: cmp.Or(options.TemporaryDirectory, open.Dir(storeURL), os.TempDir()),
	}
}

// Pools returns the shares whose use is counted.
func (m Memory) Pools() []*budget.Pool {
	return []*budget.Pool{m.Queries, m.Requests, m.hashing, m.buckets}
}

// Memory returns how the engine has divided its limit.
func (e *Engine) Memory() Memory { return e.memory }
