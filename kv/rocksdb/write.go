//go:build rocksdb

package rocksdb

// #include "rocksdb/c.h"
import "C"

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/linxGnu/grocksdb"

	"github.com/varodb/varo/kv/local"
)

// stallPoll is how often a stalled write is tried again.
const stallPoll = time.Millisecond

// The tags of RocksDB's write batch, whose format is that of its log and so is
// stable: an 8-byte sequence number, a 4-byte count, and the tagged fields.
const (
	tagDelete      = 0x0
	tagPut         = 0x1
	tagDeleteRange = 0xF
)

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// Apply encodes the batch in Go, which saves a call into C for each key.
func (b *backend) Apply(batch local.Batch) error {
	data := binary.LittleEndian.AppendUint64(b.encoded[:0], 0)
	data = binary.LittleEndian.AppendUint32(data, uint32(len(batch.Cleared)+len(batch.Entries)))
	for _, span := range batch.Cleared {
		data = appendField(appendField(append(data, tagDeleteRange), span.Start), span.End)
	}
	for _, entry := range batch.Entries {
		if entry.Value == nil {
			data = appendField(append(data, tagDelete), entry.Key)
		} else {
			data = appendField(appendField(append(data, tagPut), entry.Key), entry.Value)
		}
	}
	if cap(data) <= int(b.memtableBytes/2) {
		b.encoded = data
	}
	writes := grocksdb.WriteBatchFrom(data)
	defer writes.Destroy()
	return b.write(writes)
}

// write waits out a stall here, since inside RocksDB the wait would last for as
// long as the disk is full. A failed flush fails the next try by itself, but a
// failed compaction is only counted.
func (b *backend) write(batch *grocksdb.WriteBatch) error {
	err := b.db.Write(b.writeOptions, batch)
	if !isStall(err) {
		return classify(err)
	}
	for failures := b.backgroundFailures(); isStall(err); err = b.db.Write(b.writeOptions, batch) {
		if b.backgroundFailures() != failures {
			return fmt.Errorf("rocksdb: a compaction failed, as on a full disk: %w", err)
		}
		time.Sleep(stallPoll)
	}
	return classify(err)
}

func isStall(err error) bool {
	return err != nil && strings.HasPrefix(err.Error(), "Result incomplete:")
}

func (b *backend) backgroundFailures() string { return b.db.GetProperty("rocksdb.background-errors") }

// Checkpoint flushes RocksDB's memtables. A batch is never split between two,
// so a crash keeps whole batches.
func (b *backend) Checkpoint(local.Snapshot) error {
	// An empty write reports a standing failure. A flush asked for meanwhile can
	// take the place of the one that recovers from it, in RocksDB 11.8.
	nothing := grocksdb.NewWriteBatch()
	defer nothing.Destroy()
	if err := b.write(nothing); err != nil {
		return err
	}
	options := grocksdb.NewDefaultFlushOptions()
	defer options.Destroy()
	options.SetWait(true)
	// Near the limit a flush would wait for a compaction, which may have no room.
	if files, _ := strconv.Atoi(b.db.GetProperty("rocksdb.num-files-at-level0")); files > maxLevel0Files/2 {
		C.rocksdb_flushoptions_set_allow_write_stall((*C.rocksdb_flushoptions_t)(handle(options)), 1)
	}
	return classify(b.db.Flush(options))
}
