package fulltext

import (
	"encoding/binary"
	"math"
	"slices"
)

// posting says how often a term occurs in a document of some length. Postings
// sort by document.
type posting uint64

func newPosting(doc int, count, length uint32) posting {
	return posting(doc)<<48 | posting(count)<<24 | posting(length)
}

func (p posting) doc() int       { return int(p >> 48) }
func (p posting) count() uint32  { return uint32(p>>24) & 0xFFFFFF }
func (p posting) length() uint32 { return uint32(p) & 0xFFFFFF }

// blockSize is the number of postings that share one bound on their scores.
const blockSize = 64

// appendList encodes sorted postings, in fixed widths so that a search reads
// them in place:
//
//	2×size, plus 1 if wide
//	each document, in 2 bytes
//	each count and length, in 1 and 2 bytes, or if wide in 4 and 4
//	if there are several blocks, for each its peaks: their number, then each count and length
func appendList(dst []byte, postings []posting) []byte {
	wide := slices.ContainsFunc(postings, func(p posting) bool {
		return p.count() > math.MaxUint8 || p.length() > math.MaxUint16
	})
	header := uint64(2 * len(postings))
	if wide {
		header++
	}
	dst = binary.AppendUvarint(dst, header)
	for _, p := range postings {
		dst = binary.LittleEndian.AppendUint16(dst, uint16(p.doc()))
	}
	for _, p := range postings {
		if wide {
			dst = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, p.count()), p.length())
		} else {
			dst = binary.LittleEndian.AppendUint16(append(dst, byte(p.count())), uint16(p.length()))
		}
	}
	if len(postings) > blockSize {
		for block := range slices.Chunk(postings, blockSize) {
			dst = appendPeaks(dst, block)
		}
	}
	return dst
}

// appendPeaks encodes the postings that no other beats in both count and
// length. Whatever the statistics, the block's best score is one of theirs.
func appendPeaks(dst []byte, block []posting) []byte {
	peaks := make([]posting, 0, blockSize)
	for _, p := range block {
		if !slices.ContainsFunc(peaks, func(peak posting) bool { return peak.covers(p) }) {
			peaks = append(slices.DeleteFunc(peaks, p.covers), p)
		}
	}
	dst = append(dst, byte(len(peaks)))
	for _, p := range peaks {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.count())), uint64(p.length()))
	}
	return dst
}

func (p posting) covers(other posting) bool {
	return p.count() >= other.count() && p.length() <= other.length()
}

// list is an encoded list of postings. The zero list is empty.
type list struct {
	size         int
	docs, counts []byte
	wide         bool
	peaks        decoder
}

func decodeList(d decoder) list {
	header := d.uint()
	l := list{size: int(header / 2), wide: header%2 == 1}
	l.docs = d.take(2 * l.size)
	if l.wide {
		l.counts = d.take(8 * l.size)
	} else {
		l.counts = d.take(3 * l.size)
	}
	l.peaks = d
	return l
}

func (l *list) doc(i int) int { return int(binary.LittleEndian.Uint16(l.docs[2*i:])) }

func (l *list) at(i int) (count, length uint32) {
	if l.wide {
		return binary.LittleEndian.Uint32(l.counts[8*i:]), binary.LittleEndian.Uint32(l.counts[8*i+4:])
	}
	return uint32(l.counts[3*i]), uint32(binary.LittleEndian.Uint16(l.counts[3*i+1:]))
}

// seek returns the first position from i on whose document is at least doc.
func (l *list) seek(i, doc int) int {
	for i+blockSize < l.size && l.doc(i+blockSize) <= doc {
		i += blockSize
	}
	for i+8 < l.size && l.doc(i+8) <= doc {
		i += 8
	}
	for i < l.size && l.doc(i) < doc {
		i++
	}
	return i
}

// live counts the postings whose documents are not among the dead.
func (l *list) live(dead bitmap) int {
	n := l.size
	if dead != nil {
		for i := range l.size {
			n -= dead.bit(l.doc(i))
		}
	}
	return n
}

// bitmap is a set of documents. nil is the empty set.
type bitmap []byte

func (b bitmap) bit(doc int) int  { return int(b[doc>>3] >> (doc & 7) & 1) }
func (b bitmap) has(doc int) bool { return b != nil && b.bit(doc) == 1 }
func (b bitmap) add(doc int)      { b[doc>>3] |= 1 << (doc & 7) }
