package value

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"runtime"
)

// A record with many fields is stored behind a directory of them. CBOR alone
// makes a reader step over every earlier field, and wait for memory at each.
//
//	directory = 0xFE count[2] tag[count] offset[2*count]
//
// A tag is a hash of a field's name, and an offset is where that name starts in
// the CBOR. Numbers are little-endian. No CBOR item starts with 0xFE.
const (
	directoryMark      = 0xFE
	directoryHeadBytes = 3
	// Below these, stepping over the fields is as quick.
	minDirectoryFields, minDirectoryBytes = 6, 128
)

// nameTag is part of the stored format.
func nameTag(name string) byte {
	if name == "" {
		return 0
	}
	last := len(name) - 1
	return byte(last) + 3*name[0] + 5*name[last] + 53*name[max(last-1, 0)] + 101*name[last/2]
}

// EncodeRecord returns the bytes that store an object, for Encoded to read.
// Identical objects give the same bytes. It reuses scratch.
func EncodeRecord(scratch *[]byte, object Value) (_ []byte, err error) {
	if *scratch, err = AppendCBOR((*scratch)[:0], object); err != nil {
		return nil, err
	}
	cbor := *scratch
	fields, at := storedHead(cbor, 0)
	if fields < minDirectoryFields || len(cbor) < minDirectoryBytes || len(cbor) > math.MaxUint16 {
		return bytes.Clone(cbor), nil
	}
	size := directoryHeadBytes + 3*int(fields)
	record := append(make([]byte, size, size+len(cbor)), cbor...)
	record[0] = directoryMark
	binary.LittleEndian.PutUint16(record[1:], uint16(fields))
	tags, offsets := record[directoryHeadBytes:], record[directoryHeadBytes+fields:]
	for i := range fields {
		name, next := storedText(cbor, at)
		tags[i] = nameTag(name)
		binary.LittleEndian.PutUint16(offsets[2*i:], uint16(at))
		at = skipStored(cbor, next)
	}
	return record, nil
}

// DecodeRecord reads a stored record that may be damaged.
func DecodeRecord(record []byte) (Value, error) {
	cbor := record
	if len(record) >= directoryHeadBytes && len(record) >= directoryHeadBytes+3*directoryFields(record) {
		cbor = cborOf(record)
	}
	object, err := DecodeCBOR(cbor)
	if err != nil {
		return None, err
	}
	if object.kind != KindObject {
		return None, errors.New("it is not an object")
	}
	// Fields are found in place, which relies on their order and on the directory.
	if again, err := EncodeRecord(new([]byte), object); err != nil || !bytes.Equal(again, record) {
		return None, errors.New("it is not in its stored form")
	}
	return object, nil
}

func directoryFields(record []byte) int { return int(binary.LittleEndian.Uint16(record[1:])) }

// fieldStart returns where the name of the ith of count fields starts in record.
func fieldStart(record []byte, count, i int) int {
	return directoryHeadBytes + 3*count + int(binary.LittleEndian.Uint16(record[directoryHeadBytes+count+2*i:]))
}

// cborOf returns a record without its directory.
func cborOf(record []byte) []byte {
	if record[0] != directoryMark {
		return record
	}
	return record[directoryHeadBytes+3*directoryFields(record):]
}

// findInDirectory is findStored for a record that has a directory.
func findInDirectory(record []byte, name string) int {
	count, tag := directoryFields(record), nameTag(name)
	tags := record[directoryHeadBytes:][:count]
	for i := 0; ; i++ {
		skipped := bytes.IndexByte(tags[i:], tag)
		if skipped < 0 {
			return 0
		}
		i += skipped
		if key, at := storedText(record, fieldStart(record, count, i)); key == name {
			return at
		}
	}
}

// WarmedRecords is the most records that Warm takes.
const WarmedRecords = 64

// Warm brings the start of each record, and the named fields of those with a
// directory, into the processor's cache. The loads of one loop do not depend on
// each other, so they wait for memory together, where reading row by row waits
// for each in turn.
func Warm(records [][]byte, names []string) {
	const lineBytes, usualValueBytes = 64, 10
	var touched byte
	for _, record := range records {
		touched |= record[0] | record[min(lineBytes-1, len(record)-1)]
	}
	for _, name := range names {
		var starts [WarmedRecords]int
		tag, guess := nameTag(name), 0
		for r, record := range records {
			if record[0] != directoryMark {
				continue
			}
			count := directoryFields(record)
			// Neighbours mostly have the same fields.
			if tags := record[directoryHeadBytes:][:count]; guess >= count || tags[guess] != tag {
				guess = max(bytes.IndexByte(tags, tag), 0)
			}
			starts[r] = fieldStart(record, count, guess)
		}
		for r, record := range records {
			touched |= record[starts[r]] | record[min(starts[r]+len(name)+usualValueBytes, len(record)-1)]
		}
	}
	runtime.KeepAlive(touched)
}

// WarmObjects is Warm for the start of each encoded object among values.
func WarmObjects(values []Value) {
	var touched byte
	for _, v := range values {
		if v.IsEncoded() {
			touched |= v.stored()[0]
		}
	}
	runtime.KeepAlive(touched)
}
