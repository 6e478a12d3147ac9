package spill

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"

	"github.com/varodb/varo/sql/value"
)

// A scratch file is blocks, and a block holds whole values:
//
//	block = length[4] crc[4] item*
//	item  = length[4] cbor | (residentFlag + index)[4]
const (
	blockBytes      = 32 << 10
	blockHeadBytes  = 8
	itemHeadBytes   = 4
	residentFlag    = 1 << 31
	maxEncodedBytes = 1 << 30
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("a scratch file is damaged")
)

// tape is a scratch file that values are appended to.
type tape struct {
	room  Room // Its claim has the file.
	size  int64
	block []byte
	// largestBlock is how much a reader may have to hold.
	largestBlock int64
	// residents are the values that have no stored form, such as closures.
	residents     []value.Value
	residentBytes int64
}

func (w *Workspace) newTape() (*tape, error) {
	t := &tape{room: w.Room(), block: make([]byte, blockHeadBytes, 1<<10)}
	err := os.MkdirAll(w.space.Dir, 0o700)
	if err == nil {
		t.room.claimed().file, err = os.CreateTemp(w.space.Dir, "varo-scratch-")
	}
	if err == nil {
		err = os.Remove(t.room.claim.file.Name())
	}
	return t, diskError(err)
}

// diskError leaves out the path, as clients see the error.
func diskError(err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		err = pathError.Err
	}
	if err != nil {
		return fmt.Errorf("the query does not fit in memory, and its scratch file failed: %w", err)
	}
	return nil
}

func (t *tape) write(values ...value.Value) error {
	for _, v := range values {
		bytes := t.room.work.Footprint(v)
		if bytes > freeBytes {
			if err := t.room.Require(t.residentBytes + bytes); err != nil {
				return err
			}
		}
		if bytes > maxEncodedBytes || !t.encode(v) {
			t.block = binary.LittleEndian.AppendUint32(t.block, residentFlag+uint32(len(t.residents)))
			t.residents, t.residentBytes = append(t.residents, v), t.residentBytes+slotBytes+bytes
			if err := t.room.Require(t.residentBytes); err != nil {
				return err
			}
		}
		if len(t.block) >= blockBytes {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tape) encode(v value.Value) bool {
	at := len(t.block)
	block, err := value.AppendCBOR(append(t.block, make([]byte, itemHeadBytes)...), v)
	if err == nil {
		binary.LittleEndian.PutUint32(block[at:], uint32(len(block)-at-itemHeadBytes))
		t.block = block
	}
	return err == nil
}

func (t *tape) flush() error {
	items := t.block[blockHeadBytes:]
	if len(items) == 0 {
		return nil
	}
	binary.LittleEndian.PutUint32(t.block, uint32(len(items)))
	binary.LittleEndian.PutUint32(t.block[4:], crc32.Checksum(items, castagnoli))
	if _, err := t.room.claim.file.Write(t.block); err != nil {
		return diskError(err)
	}
	t.size, t.largestBlock = t.size+int64(len(t.block)), max(t.largestBlock, int64(len(t.block)))
	t.block = t.block[:blockHeadBytes]
	return t.room.work.interrupted()
}

// reader reads the values between two offsets at which a tape was flushed.
type reader struct {
	tape     *tape
	from, to int64
	items    []byte
}

func (r *reader) done() bool { return len(r.items) == 0 && r.from == r.to }

// next returns a value that stays valid, and how many bytes it took.
func (r *reader) next() (v value.Value, bytes int64, err error) {
	if len(r.items) == 0 {
		if err := r.load(); err != nil {
			return value.None, 0, diskError(err)
		}
	}
	head, rest := binary.LittleEndian.Uint32(r.items), r.items[itemHeadBytes:]
	if head >= residentFlag {
		r.items = rest
		return r.tape.residents[head-residentFlag], itemHeadBytes, nil
	}
	r.items = rest[head:]
	return value.Stored(rest[:head:head]), itemHeadBytes + int64(head), nil
}

func (r *reader) load() error {
	var head [blockHeadBytes]byte
	file := r.tape.room.claim.file
	if _, err := file.ReadAt(head[:], r.from); err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(head[:]))
	if length == 0 || length > r.tape.largestBlock {
		return errDamaged
	}
	items := make([]byte, length)
	if _, err := file.ReadAt(items, r.from+blockHeadBytes); err != nil {
		return err
	}
	if crc32.Checksum(items, castagnoli) != binary.LittleEndian.Uint32(head[4:]) {
		return errDamaged
	}
	r.items, r.from = items, r.from+blockHeadBytes+length
	return nil
}
