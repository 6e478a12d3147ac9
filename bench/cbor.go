package main

import (
	"encoding/binary"
	"slices"

	"github.com/varodb/varo/bench/internal/harness"
)

// CBOR's major types.
const cborUnsigned, cborText, cborArray = 0x00, 0x60, 0x80

// appendHead starts a CBOR item. Timed requests are put together by hand, as
// reflection would make this client heavier than pgx.
func appendHead(dst []byte, major byte, n int) []byte {
	const eightBytes = 27
	return binary.BigEndian.AppendUint64(append(dst, major|eightBytes), uint64(n))
}

func appendText(dst []byte, text string) []byte {
	return append(appendHead(dst, cborText, len(text)), text...)
}

// appendID appends a record id, or just its key if table is empty.
func appendID(dst []byte, table string, key int) []byte {
	if table != "" {
		dst = appendText(append(dst, "\xC8\x82"...), table)
	}
	return appendHead(dst, cborUnsigned, key)
}

// appendWithID adds an id to an object whose number of fields, once raised, takes
// as many bytes as before.
func appendWithID(dst, object []byte, table string, key int) []byte {
	const oneByteCount = 0xB8
	head := 1
	if object[0] == oneByteCount {
		head++
	}
	dst = append(dst, object[:head]...)
	dst[len(dst)-1]++
	return append(appendID(append(dst, "\x62id"...), table, key), object[head:]...)
}

// withList is a statement with one variable: a list of count items.
func withList(text, name string, count int, appendItem func(dst []byte, i int) []byte) request {
	vars := appendHead(appendText([]byte{0xA1}, name), cborArray, count)
	for i := range count {
		if vars = appendItem(vars, i); i == 0 {
			vars = slices.Grow(vars, len(vars)*(count-1)*9/8)
		}
	}
	return request{Text: text, Vars: harness.RawVars(vars)}
}
