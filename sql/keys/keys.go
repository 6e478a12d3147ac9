// Package keys encodes values so that byte order equals SurrealQL order, and lays
// out the store's keys. No encoding is a prefix of another, so encodings can be
// joined, and kv.Prefix finds all keys that go on from one.
//
// Decoded strings may refer to the key they came from. docs/format.md gives the
// bytes.
package keys

import (
	"bytes"
	"math/bits"
	"strings"
	"unsafe"

	"github.com/varodb/varo/kv"
)

// Space is the id of a database, table, index or other owner of keys. It is
// unique in the store and never reused; 0 is the root's.
type Space uint32

// The sections of a table's space.
const (
	SectionRecords    byte = 'r'
	SectionLinks      byte = 'l'
	SectionReferences byte = 'f'
)

// AppendSpace appends what every key starts with: its space, and a section that
// the space's owner picks.
func AppendSpace(dst []byte, s Space, section byte) []byte {
	return append(appendSpace(dst, s), section)
}

// appendSpace starts at 1, because keys that start with 0 are the store's own.
func appendSpace(dst []byte, s Space) []byte {
	size := byteLength(uint64(s))
	return appendBigEndian(append(dst, byte(1+size)), uint64(s), size)
}

// SpaceRange returns the keys of all sections of a space.
func SpaceRange(s Space) kv.Range { return kv.Prefix(appendSpace(nil, s)) }

func byteLength(n uint64) int { return (bits.Len64(n) + 7) / 8 }

func appendBigEndian(dst []byte, n uint64, size int) []byte {
	for shift := 8 * (size - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(n>>shift))
	}
	return dst
}

func bigEndian(b []byte) (n uint64) {
	for _, c := range b {
		n = n<<8 | uint64(c)
	}
	return n
}

// A name ends with nameEnd. Within it, that byte and nameEscape become
// nameEscape followed by the byte plus one.
const (
	nameEnd    = 0x00
	nameEscape = 0x01
)

// AppendName appends any bytes so that they keep their order.
func AppendName(dst []byte, name string) []byte {
	start := 0
	for i := range len(name) {
		if name[i] <= nameEscape {
			dst, start = append(append(dst, name[start:i]...), nameEscape, name[i]+1), i+1
		}
	}
	return append(append(dst, name[start:]...), nameEnd)
}

var unescapeName = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

// DecodeName reads what AppendName wrote. rest is nil if the name has no end.
func DecodeName(b []byte) (name string, rest []byte) {
	escaped, rest, _ := bytes.Cut(b, []byte{nameEnd})
	name = unsafe.String(unsafe.SliceData(escaped), len(escaped))
	if bytes.IndexByte(escaped, nameEscape) >= 0 {
		name = unescapeName.Replace(name)
	}
	return name, rest
}
