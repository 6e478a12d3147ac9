//go:build rocksdb

package rocksdb

/*
// With a cold tier, these reads call back into Go.
#include "read.h"
*/
import "C"

import (
	"cmp"
	"errors"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/local"
)

// keysPerCall bounds the arrays that varo_get keeps on its stack.
const keysPerCall = 128

// This build of RocksDB reads a batch's blocks one after another. While keys
// take longer than diskWait each, a batch is split over lanes that wait together.
const (
	diskWait       = 25 * time.Microsecond
	maxLanes       = 8
	minKeysPerLane = 4
)

type snapshot struct {
	reader    C.varo_reader
	readsWait *atomic.Bool
}

// handle returns the C object inside a grocksdb wrapper, which has no accessor.
func handle(wrapper any) unsafe.Pointer {
	return reflect.ValueOf(wrapper).Elem().FieldByName("c").UnsafePointer()
}

func (b *backend) Snapshot() local.Snapshot {
	reader := C.varo_reader{
		db:      (*C.rocksdb_t)(handle(b.db)),
		family:  (*C.rocksdb_column_family_handle_t)(handle(b.family)),
		options: C.rocksdb_readoptions_create(),
	}
	reader.snapshot = C.rocksdb_create_snapshot(reader.db)
	C.rocksdb_readoptions_set_snapshot(reader.options, reader.snapshot)
	return &snapshot{reader, &b.readsWait}
}

func (s *snapshot) Release() {
	C.rocksdb_readoptions_destroy(s.reader.options)
	C.rocksdb_release_snapshot(s.reader.db, s.reader.snapshot)
}

// scratch is the memory of one call into C.
type scratch struct {
	keys   []byte
	sizes  []C.size_t
	values []byte
}

var scratches = sync.Pool{New: func() any { return &scratch{values: make([]byte, local.ChunkBytes)} }}

func chars(b []byte) *C.char { return (*C.char)(unsafe.Pointer(unsafe.SliceData(b))) }

func takeError(message *C.char) error {
	if message == nil {
		return nil
	}
	defer C.rocksdb_free(unsafe.Pointer(message))
	return classify(errors.New(C.GoString(message)))
}

func (s *snapshot) Get(key []byte) ([]byte, error) {
	var value [1][]byte
	err := s.getInTurn([][]byte{key}, value[:])
	return value[0], err
}

func (s *snapshot) GetMany(keys, values [][]byte) error {
	if len(keys) < 2*minKeysPerLane {
		return s.getInTurn(keys, values)
	}
	var others errgroup.Group
	own := len(keys)
	if s.readsWait.Load() {
		own = max((len(keys)+maxLanes-1)/maxLanes, minKeysPerLane)
	}
	for from := own; from < len(keys); from += own {
		to := min(from+own, len(keys))
		others.Go(func() error { return s.getInTurn(keys[from:to], values[from:to]) })
	}
	start := time.Now()
	err := s.getInTurn(keys[:own], values[:own])
	s.readsWait.Store(time.Since(start) > time.Duration(own)*diskWait)
	return cmp.Or(err, others.Wait())
}

func (s *snapshot) getInTurn(keys, values [][]byte) error {
	mem := scratches.Get().(*scratch)
	defer scratches.Put(mem)
	for from := 0; from < len(keys); from += keysPerCall {
		to := min(from+keysPerCall, len(keys))
		if err := s.get(keys[from:to], values[from:to], mem, mem.values); err != nil {
			return err
		}
	}
	return nil
}

func (s *snapshot) get(keys, values [][]byte, mem *scratch, buffer []byte) error {
	mem.keys, mem.sizes = mem.keys[:0], mem.sizes[:0]
	for _, key := range keys {
		mem.keys, mem.sizes = append(mem.keys, key...), append(mem.sizes, C.size_t(len(key)))
	}
	result := C.varo_get(s.reader, chars(mem.keys), &mem.sizes[0], C.size_t(len(keys)), chars(buffer), C.size_t(len(buffer)))
	if err := takeError(result.error); err != nil {
		return err
	}
	if result.needed > 0 {
		return s.get(keys, values, mem, make([]byte, result.needed))
	}
	for i, size := range mem.sizes {
		if values[i] = nil; size != C.VARO_ABSENT {
			values[i], buffer = append([]byte{}, buffer[:size]...), buffer[size:]
		}
	}
	return nil
}

func (s *snapshot) Scan(r kv.Range, chunk *local.Chunk) error {
	mem := scratches.Get().(*scratch)
	defer scratches.Put(mem)
	mem.keys = append(append(mem.keys[:0], r.Start...), r.End...)
	mem.sizes = slices.Grow(mem.sizes[:0], 2*r.Expect)[:2*r.Expect]
	result := C.varo_result{needed: local.ChunkBytes}
	for result.needed > 0 {
		chunk.Buffer = slices.Grow(chunk.Buffer[:0], int(result.needed))[:result.needed]
		result = C.varo_scan(s.reader, chars(mem.keys), C.size_t(len(r.Start)), C.size_t(len(r.End)), C.bool(r.Reverse),
			C.size_t(r.Expect), local.ChunkBytes, &mem.sizes[0], chars(chunk.Buffer), C.size_t(len(chunk.Buffer)))
		if err := takeError(result.error); err != nil {
			return err
		}
	}
	chunk.Entries, chunk.More = chunk.Entries[:0], bool(result.more)
	rest := chunk.Buffer
	for sizes := range slices.Chunk(mem.sizes[:2*result.count], 2) {
		keyEnd, end := sizes[0], sizes[0]+sizes[1]
		chunk.Entries = append(chunk.Entries, kv.Entry{Key: rest[:keyEnd], Value: rest[keyEnd:end]})
		rest = rest[end:]
	}
	return nil
}
