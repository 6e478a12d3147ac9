package value

// Picker makes objects of some fields of encoded ones, which it copies without
// decoding them. Its objects share blocks of memory. The zero Picker is ready.
type Picker struct {
	block     []byte
	lastBytes int
}

// A picker's blocks grow up to maxPickedBlockBytes.
const maxPickedBlockBytes = 16 << 10

// Pick returns an object of just the named fields, which are sorted and unique,
// with NONE for one that is missing. It reports false unless v is encoded.
func (p *Picker) Pick(v Value, names []string) (Value, bool) {
	if !v.IsEncoded() {
		return None, false
	}
	const firstBlockBytes = 128
	if cap(p.block)-len(p.block) <= p.lastBytes && p.lastBytes < maxPickedBlockBytes/4 {
		p.block = make([]byte, 0, min(max(8*cap(p.block), firstBlockBytes), maxPickedBlockBytes))
	}
	free := p.block[len(p.block):]
	picked := appendHead(free, majorMap, uint64(len(names)))
	if record := v.stored(); record[0] == directoryMark {
		picked = appendFromDirectory(picked, record, names)
	} else {
		picked = appendInOnePass(picked, record, names)
	}
	// What outgrew the block has memory of its own.
	if p.lastBytes = len(picked); len(picked) <= cap(free) {
		p.block = p.block[:len(p.block)+len(picked)]
	}
	return Encoded(picked), true
}

func appendFromDirectory(dst, record []byte, names []string) []byte {
	for _, name := range names {
		if start := findInDirectory(record, name); start > 0 {
			dst = append(appendCBORText(dst, name), record[start:skipStored(record, start)]...)
		} else {
			dst = appendMissing(dst, name)
		}
	}
	return dst
}

func appendInOnePass(dst, object []byte, names []string) []byte {
	count, at := storedHead(object, 0)
	for ; count > 0 && len(names) > 0; count-- {
		key, next := storedText(object, at)
		for len(names) > 0 && sortsBefore(names[0], key) {
			dst, names = appendMissing(dst, names[0]), names[1:]
		}
		end := skipStored(object, next)
		if len(names) > 0 && names[0] == key {
			dst, names = append(dst, object[at:end]...), names[1:]
		}
		at = end
	}
	for _, name := range names {
		dst = appendMissing(dst, name)
	}
	return dst
}

// sortsBefore is a < b, without a call for the many names that differ in their first byte.
func sortsBefore(a, b string) bool {
	if a != "" && b != "" && a[0] != b[0] {
		return a[0] < b[0]
	}
	return a < b
}

func appendMissing(dst []byte, name string) []byte {
	return append(appendCBORText(dst, name), majorTag|tagNone, cborNull)
}
