package value

import (
	"encoding/binary"
	"unsafe"
)

// This file reads what AppendCBOR wrote, in place and without validation. Each
// function takes the offset of an item and returns the offset after it. Damaged
// bytes fail a bounds check, and with it the query.

// storedHead reads the number in an item's head: its value, length or tag.
func storedHead(b []byte, at int) (n uint64, next int) {
	switch info := b[at] &^ majorMask; info {
	case 24:
		return uint64(b[at+1]), at + 2
	case 25:
		return uint64(binary.BigEndian.Uint16(b[at+1:])), at + 3
	case 26:
		return uint64(binary.BigEndian.Uint32(b[at+1:])), at + 5
	case 27:
		return binary.BigEndian.Uint64(b[at+1:]), at + 9
	default:
		return uint64(info), at + 1
	}
}

func storedText(b []byte, at int) (s string, next int) {
	n, at := storedHead(b, at)
	next = at + int(n)
	return aliasString(b[at:next]), next
}

func aliasString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// itemSizes has the size of each item that its first byte alone tells, else 0.
var itemSizes = func() (sizes [256]uint8) {
	for info := range uint8(28) {
		size := uint8(1)
		if info >= 24 {
			size += 1 << (info - 24)
		} else {
			sizes[majorBytes|info], sizes[majorText|info] = 1+info, 1+info
		}
		sizes[majorUnsigned|info], sizes[majorNegative|info], sizes[majorSimple|info] = size, size, size
	}
	return sizes
}()

func skipStored(b []byte, at int) int {
	for pending := 1; pending > 0; pending-- {
		first := b[at]
		if size := itemSizes[first]; size != 0 {
			at += int(size)
			continue
		}
		var n uint64
		n, at = storedHead(b, at)
		switch first & majorMask {
		case majorArray:
			pending += int(n)
		case majorMap:
			pending += 2 * int(n)
		case majorTag:
			pending++
		default:
			at += int(n)
		}
	}
	return at
}

// nestsWithin reports whether b is sure to nest no deeper than levels.
func nestsWithin(b []byte, levels int) bool {
	if len(b) <= levels || levels >= MaxDepth {
		return true
	}
	// Each level takes an array or a map, so counting them settles most cases.
	for at := 0; at < len(b) && levels >= 0; {
		switch b[at] & majorMask {
		case majorArray, majorMap:
			levels--
			fallthrough
		case majorTag:
			_, at = storedHead(b, at)
		default:
			at = skipStored(b, at)
		}
	}
	return levels >= 0
}

func lookupStored(b []byte, name string) (Value, bool) {
	at := findStored(b, name)
	if at == 0 {
		return None, false
	}
	v, _ := readStored(b, at)
	return v, true
}

// findStored returns the offset of a field's value, or 0.
func findStored(b []byte, name string) int {
	if b[0] == directoryMark {
		return findInDirectory(b, name)
	}
	count, at := storedHead(b, 0)
	for ; count > 0; count-- {
		var key string
		key, at = storedText(b, at)
		// Most names differ in their first byte, which also tells their order.
		if key != "" && name != "" && key[0] != name[0] {
			if key[0] > name[0] {
				break
			}
		} else if key == name {
			return at
		}
		if size := itemSizes[b[at]]; size != 0 {
			at += int(size)
		} else {
			at = skipStored(b, at)
		}
	}
	return 0
}

func storedFields(b []byte, extra int) Fields {
	count, at := storedHead(b, 0)
	fields := make(Fields, min(int(count), len(b)), min(int(count), len(b))+extra)
	for i := range fields {
		fields[i].Name, at = storedText(b, at)
		fields[i].Value, at = readStored(b, at)
	}
	return fields
}

func readStored(b []byte, start int) (Value, int) {
	n, at := storedHead(b, start)
	switch b[start] & majorMask {
	case majorUnsigned:
		return Int(int64(n)), at
	case majorNegative:
		return Int(^int64(n)), at
	case majorText:
		return slice(KindString, b[at:at+int(n)]), at + int(n)
	case majorBytes:
		return Bytes(b[at : at+int(n)]), at + int(n)
	case majorArray:
		items := make([]Value, min(int(n), len(b)))
		for i := range items {
			items[i], at = readStored(b, at)
		}
		return Array(items), at
	case majorMap:
		at = skipStored(b, start)
		return Encoded(b[start:at]), at
	case majorTag:
		return readStoredTag(b, start, at, n)
	}
	switch b[start] {
	case cborFloat64:
		return Value{kind: KindFloat, num: n}, at
	case cborNull:
		return Null, at
	}
	return Bool(b[start] == cborTrue), at
}

// readStoredTag reads the commonest tags itself, and leaves the rest to the
// validating decoder.
func readStoredTag(b []byte, start, at int, tag uint64) (Value, int) {
	switch tag {
	case tagNone:
		return None, at + 1
	case tagRecord:
		table, at := storedText(b, at+1)
		key, at := readStored(b, at)
		return Record(table, key), at
	case tagDatetime:
		secs, at := readStored(b, at+1)
		nanos, at := storedHead(b, at)
		return Value{kind: KindDatetime, num: secs.num, aux: uint32(nanos)}, at
	case tagUUID:
		return Value{kind: KindUUID, ptr: unsafe.Pointer((*[16]byte)(b[at+1:]))}, at + 17
	case tagSet:
		set, at := readStored(b, at)
		set.expect(set.kind == KindArray)
		set.kind = KindSet
		return set, at
	}
	d := decoder{input: b, at: start}
	v := d.value(MaxDepth)
	if d.err != nil {
		panic("value: damaged record: " + d.err.Error())
	}
	return v, d.at
}
