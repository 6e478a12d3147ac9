//go:build rocksdb

package rocksdb

/*
#include "read.h"
*/
import "C"

import (
	"errors"
	"io"
	"math"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

// PinFiles lists the live files, as RocksDB's own checkpoints refuse tiers.
func (b *backend) PinFiles() ([]local.File, func(), error) {
	if err := b.db.DisableFileDeletions(); err != nil {
		return nil, nil, classify(err)
	}
	release := func() { _ = b.db.EnableFileDeletions() } // It only lowers a count.
	options := C.rocksdb_livefiles_storage_info_options_create()
	defer C.rocksdb_livefiles_storage_info_options_destroy(options)
	C.rocksdb_livefiles_storage_info_options_set_wal_size_for_flush(options, math.MaxUint64)
	var message *C.char
	live := C.rocksdb_get_livefiles_storage_info((*C.rocksdb_t)(handle(b.db)), options, &message)
	if err := takeError(message); err != nil {
		release()
		return nil, nil, errors.Join(errors.New("list the live files"), err)
	}
	defer C.rocksdb_livefiles_storage_info_destroy(live)

	var files []local.File
	for i := range C.rocksdb_livefiles_storage_info_count(live) {
		name := C.GoString(C.rocksdb_livefiles_storage_info_relative_filename(live, i))
		dir := C.GoString(C.rocksdb_livefiles_storage_info_directory(live, i))
		file := local.File{
			Name: path.Join(dataFolder, name), Size: int64(C.rocksdb_livefiles_storage_info_size(live, i)), Fixed: path.Ext(name) == ".sst",
			Open: func() (io.ReadCloser, error) { return os.Open(filepath.Join(dir, name)) },
		}
		if b.isCold(dir) {
			file.Name = path.Join(storedir.ColdFolder, name)
		}
		// CURRENT must name the listed manifest, whatever it says by now.
		var size C.size_t
		if contents := C.rocksdb_livefiles_storage_info_replacement_contents(live, i, &size); size > 0 {
			text := C.GoStringN(contents, C.int(size))
			file.Open = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }
		}
		if path.Ext(name) != ".log" { // RocksDB's own log is off.
			files = append(files, file)
		}
	}
	return files, release, nil
}
