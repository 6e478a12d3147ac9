//go:build rocksdb

package rocksdb

/*
#cgo CXXFLAGS: -std=c++20 -DNDEBUG

#include <stdbool.h>
#include <stdlib.h>

#include "cold.h"
*/
import "C"

import (
	"errors"
	"io"
	"runtime/cgo"
	"unsafe"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv/coldcache"
)

// coldEnv joins RocksDB's reads of cold files, in cold.cc, to a local cache.
type coldEnv struct {
	env   unsafe.Pointer
	cache cgo.Handle
}

func installColdEnv(options *grocksdb.Options, coldDir string, cache *coldcache.Cache) coldEnv {
	dir, held := C.CString(coldDir), cgo.NewHandle(cache)
	defer C.free(unsafe.Pointer(dir))
	return coldEnv{C.varo_cold_install((*C.rocksdb_options_t)(handle(options)), dir, C.uintptr_t(held)), held}
}

// close follows that of the database, which closes each cold file.
func (e coldEnv) close() error {
	C.varo_cold_destroy(e.env)
	defer e.cache.Delete()
	return e.cache.Value().(*coldcache.Cache).Close()
}

// coldFile is a file that RocksDB has opened on the cold volume.
type coldFile struct{ file unsafe.Pointer }

var errColdRead = errors.New("cannot read a cold file")

func (f coldFile) ReadAt(p []byte, offset int64) (int, error) {
	switch n := int(C.varo_cold_read(f.file, chars(p), C.size_t(len(p)), C.uint64_t(offset))); {
	case n < 0:
		return 0, errColdRead
	case n < len(p):
		return n, io.EOF
	default:
		return n, nil
	}
}

//export varoColdOpen
func varoColdOpen(cache C.uintptr_t, file unsafe.Pointer, size C.uint64_t) C.uintptr_t {
	return C.uintptr_t(cgo.NewHandle(cgo.Handle(cache).Value().(*coldcache.Cache).Open(coldFile{file}, int64(size))))
}

//export varoColdRead
func varoColdRead(cached C.uintptr_t, buffer *C.char, size C.size_t, offset C.uint64_t, compacting C.bool) C.int64_t {
	read := (*coldcache.File).ReadAt
	if compacting {
		read = (*coldcache.File).StreamAt
	}
	n, err := read(cgo.Handle(cached).Value().(*coldcache.File), unsafe.Slice((*byte)(unsafe.Pointer(buffer)), size), int64(offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return -1
	}
	return C.int64_t(n)
}

//export varoColdClose
func varoColdClose(cached C.uintptr_t) {
	cgo.Handle(cached).Value().(*coldcache.File).Close()
	cgo.Handle(cached).Delete()
}
