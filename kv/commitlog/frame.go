package commitlog

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/varodb/varo/kv"
)

// A frame's header is its checksum, then the length of its operations, its
// sequence number and its time.
const frameHeaderBytes = 4 + 8 + 8 + 8

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	byteOrder  = binary.LittleEndian
)

// Kind tells what an operation does.
type Kind byte

// The kinds of operation. Their numbers are part of the stored format.
const (
	Put         Kind = 1
	Delete      Kind = 2
	DeleteRange Kind = 3
	// Ingest names a table file. A frame that has one has no other kind, and
	// its files apply in order.
	Ingest Kind = 4
)

func (k Kind) hasValue() bool { return k == Put || k == DeleteRange }

// Op is one operation of a commit. Value is nil for a Delete or an Ingest, and
// is the end of the range for a DeleteRange.
type Op struct {
	Kind       Kind
	Key, Value []byte
}

// Frame is one commit. Its range deletes apply before its other operations.
type Frame struct {
	Seq      uint64
	UnixNano int64
	Ops      []Op
}

// Append appends the frame's encoding to dst.
func (f Frame) Append(dst []byte) []byte {
	start, most := len(dst), frameHeaderBytes
	for _, op := range f.Ops {
		most += 1 + 2*binary.MaxVarintLen32 + len(op.Key) + len(op.Value)
	}
	dst = append(slices.Grow(dst, most), make([]byte, frameHeaderBytes)...)
	for _, op := range f.Ops {
		dst = appendField(append(dst, byte(op.Kind)), op.Key)
		if op.Kind.hasValue() {
			dst = appendField(dst, op.Value)
		}
	}
	frame := dst[start:]
	byteOrder.PutUint64(frame[4:], uint64(len(frame)-frameHeaderBytes))
	byteOrder.PutUint64(frame[12:], f.Seq)
	byteOrder.PutUint64(frame[20:], uint64(f.UnixNano))
	byteOrder.PutUint32(frame, crc32.Checksum(frame[4:], castagnoli))
	return dst
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// ReadFrames passes visit each frame in the next size bytes of r. The keys and
// values of a frame are the visitor's to keep.
func ReadFrames(r io.Reader, size int64, visit func(Frame) error) error {
	header := make([]byte, frameHeaderBytes)
	for size > 0 {
		if size -= frameHeaderBytes; size < 0 {
			return corrupt("a frame's header is cut short")
		}
		if _, err := io.ReadFull(r, header); err != nil {
			return err
		}
		length := byteOrder.Uint64(header[4:])
		if length > uint64(size) {
			return corrupt("a frame is cut short")
		}
		size -= int64(length)
		body := make([]byte, length)
		if _, err := io.ReadFull(r, body); err != nil {
			return err
		}
		if checksum(header[4:], body) != byteOrder.Uint32(header) {
			return corrupt("a frame fails its checksum")
		}
		ops, err := decodeOps(body)
		if err != nil {
			return err
		}
		err = visit(Frame{Seq: byteOrder.Uint64(header[12:]), UnixNano: int64(byteOrder.Uint64(header[20:])), Ops: ops})
		if err != nil {
			return err
		}
	}
	return nil
}

func decodeOps(body []byte) ([]Op, error) {
	var ops []Op
	for len(body) > 0 {
		op := Op{Kind: Kind(body[0])}
		if op.Kind < Put || op.Kind > Ingest {
			return nil, corrupt("a frame has an operation of unknown kind %d", op.Kind)
		}
		op.Key, body = cutField(body[1:])
		if op.Kind.hasValue() {
			op.Value, body = cutField(body)
		}
		if body == nil {
			return nil, corrupt("an operation is cut short")
		}
		ops = append(ops, op)
	}
	return ops, nil
}

// cutField returns a nil rest if data does not begin with a whole field.
func cutField(data []byte) (field, rest []byte) {
	length, n := binary.Uvarint(data)
	if n <= 0 || length > uint64(len(data)-n) {
		return nil, nil
	}
	end := n + int(length)
	return data[n:end:end], data[end:]
}

func checksum(header, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(header, castagnoli), castagnoli, body)
}

func corrupt(format string, args ...any) error {
	return fmt.Errorf("%w: %s", kv.ErrCorrupt, fmt.Sprintf(format, args...))
}
