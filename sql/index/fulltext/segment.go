package fulltext

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
)

const (
	sectionLocations = 'l'
	sectionSegments  = 's'

	partKeys  = 'k'
	partTerms = 't'
	partList  = 'p'
	partDead  = 'x'

	keysPerChunk   = 32
	pageBytes      = 2048 // What a page of terms holds on average.
	maxInlineBytes = 512  // The longest list that stays in its page.
)

// segment is the manifest's entry for a set of documents.
type segment struct {
	id                 uint64
	docs, dead         int
	pages, lists, size int // size is in bytes.

	// deadDocs is loaded on demand; changed says that it is a copy with more bits.
	deadDocs bitmap
	changed  bool
}

// body is the segments of an index as one transaction sees them.
type body struct {
	tx    kv.Txn
	space keys.Space
	key   []byte // A buffer.

	nextID   uint64
	length   uint64 // Of all live documents together.
	segments []segment
}

func openBody(tx kv.Txn, space keys.Space) (*body, error) {
	head, err := backlog.Head(tx, space)
	b := &body{tx: tx, space: space}
	if head == nil {
		return b, err
	}
	d := decoder(head)
	d.uint() // What makes the head unique.
	b.nextID, b.length = d.uint(), d.uint()
	b.segments = make([]segment, d.uint())
	for i := range b.segments {
		s := &b.segments[i]
		s.id = d.uint()
		for _, n := range s.numbers() {
			*n = int(d.uint())
		}
	}
	return b, nil
}

func (s *segment) numbers() [5]*int { return [...]*int{&s.docs, &s.dead, &s.pages, &s.lists, &s.size} }

func (s *segment) live() int { return s.docs - s.dead }

func (b *body) manifest() []byte {
	var head []byte
	for _, n := range []uint64{rand.Uint64(), b.nextID, b.length, uint64(len(b.segments))} {
		head = binary.AppendUvarint(head, n)
	}
	for _, s := range b.segments {
		head = binary.AppendUvarint(head, s.id)
		for _, n := range s.numbers() {
			head = binary.AppendUvarint(head, uint64(*n))
		}
	}
	return head
}

func (b *body) appendPartKey(dst []byte, s *segment, part byte, n int) []byte {
	dst = binary.BigEndian.AppendUint64(keys.AppendSpace(dst, b.space, sectionSegments), s.id)
	return binary.BigEndian.AppendUint32(append(dst, part), uint32(n))
}

func (b *body) partKey(s *segment, part byte, n int) []byte {
	return b.appendPartKey(make([]byte, 0, 24), s, part, n)
}

func (b *body) part(s *segment, part byte, n int) (decoder, error) {
	b.key = b.appendPartKey(b.key[:0], s, part, n)
	content, err := b.tx.Get(b.key)
	if content == nil && err == nil {
		err = fmt.Errorf("a part of a full-text index is missing: %w", kv.ErrCorrupt)
	}
	return content, err
}

// loadDead fills in s.deadDocs.
func (b *body) loadDead(s *segment) error {
	if s.dead == 0 || s.deadDocs != nil {
		return nil
	}
	dead, err := b.part(s, partDead, 0)
	s.deadDocs = bitmap(dead)
	return err
}

// record returns the record key of a document.
func (b *body) record(s *segment, doc int) ([]byte, error) {
	chunk, err := b.part(s, partKeys, doc/keysPerChunk)
	if err != nil {
		return nil, err
	}
	for range doc % keysPerChunk {
		chunk.sized()
	}
	return chunk.sized(), nil
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func termHash(term []byte) uint32 { return crc32.Checksum(term, castagnoli) }

func (s *segment) pageOf(hash uint32) int { return int(uint64(hash) * uint64(s.pages) >> 32) }

// postings returns the list of a term. In a page each term is followed by its
// list, or by an empty one and the number of a list that is stored apart.
func (b *body) postings(s *segment, term []byte) (list, error) {
	page, err := b.part(s, partTerms, s.pageOf(termHash(term)))
	for len(page) > 0 {
		name, encoded, apart := nextTerm(&page)
		if string(name) == string(term) {
			return b.resolve(s, encoded, apart)
		}
	}
	return list{}, err
}

func nextTerm(page *decoder) (term, encoded []byte, apart int) {
	term, encoded = page.sized(), page.sized()
	if len(encoded) == 0 {
		apart = int(page.uint())
	}
	return term, encoded, apart
}

func (b *body) resolve(s *segment, encoded decoder, apart int) (l list, err error) {
	if len(encoded) == 0 {
		if encoded, err = b.part(s, partList, apart); err != nil {
			return list{}, err
		}
	}
	return decodeList(encoded), nil
}

func (b *body) locationKey(record []byte) []byte {
	return append(keys.AppendSpace(make([]byte, 0, 8+len(record)), b.space, sectionLocations), record...)
}

// locate decodes a location into a position in b.segments, a document and its length.
func (b *body) locate(location decoder) (at, doc int, length uint32) {
	id := location.uint()
	return slices.IndexFunc(b.segments, func(s segment) bool { return s.id == id }), int(location.uint()), uint32(location.uint())
}

// override marks as dead, in memory, the documents of records that have entries
// in the backlog. It tells for each record whether it had one.
func (b *body) override(records [][]byte) (held []bool, err error) {
	held = make([]bool, len(records))
	if len(b.segments) == 0 {
		return held, nil
	}
	locationKeys, locations := make([][]byte, len(records)), make([][]byte, len(records))
	for i, record := range records {
		locationKeys[i] = b.locationKey(record)
	}
	if err := b.tx.GetMany(locationKeys, locations); err != nil {
		return nil, err
	}
	for i, location := range locations {
		if location == nil {
			continue
		}
		held[i] = true
		at, doc, length := b.locate(location)
		s := &b.segments[at]
		if !s.changed {
			if err := b.loadDead(s); err != nil {
				return nil, err
			}
			dead := make(bitmap, (s.docs+7)/8)
			copy(dead, s.deadDocs)
			s.deadDocs, s.changed = dead, true
		}
		s.deadDocs.add(doc)
		s.dead++
		b.length -= uint64(length)
	}
	return held, nil
}

// segmentWriter adds a new segment to a step.
type segmentWriter struct {
	*body
	step    *backlog.Step
	segment segment
	terms   []byte // In the form of a page.
	ends    []termEnd
	encoded []byte // A buffer.
}

type termEnd struct {
	hash uint32
	end  int
}

func (b *body) newSegment(step *backlog.Step) *segmentWriter {
	b.nextID++
	return &segmentWriter{body: b, step: step, segment: segment{id: b.nextID}}
}

// addTerm takes the sorted postings of a term.
func (w *segmentWriter) addTerm(term []byte, postings []posting) {
	w.encoded = appendList(w.encoded[:0], postings)
	w.terms = appendSized(w.terms, term)
	if len(w.encoded) <= maxInlineBytes {
		w.terms = appendSized(w.terms, w.encoded)
	} else {
		w.terms = binary.AppendUvarint(append(w.terms, 0), uint64(w.segment.lists))
		w.put(partList, w.segment.lists, slices.Clone(w.encoded))
		w.segment.lists++
	}
	w.ends = append(w.ends, termEnd{termHash(term), len(w.terms)})
}

func (w *segmentWriter) put(part byte, n int, content []byte) {
	w.step.Put(w.partKey(&w.segment, part, n), content)
	w.segment.size += len(content)
}

// finish takes the record key and the length of each document.
func (w *segmentWriter) finish(records [][]byte, lengths []uint32) {
	s := &w.segment
	if s.docs = len(records); s.docs == 0 {
		return
	}
	s.pages = len(w.terms)/pageBytes + 1
	pages, start := make([][]byte, s.pages), 0
	for _, t := range w.ends {
		page := s.pageOf(t.hash)
		pages[page] = append(pages[page], w.terms[start:t.end]...)
		start = t.end
	}
	for n, page := range pages {
		w.put(partTerms, n, append([]byte{}, page...))
	}
	for first := 0; first < s.docs; first += keysPerChunk {
		var chunk []byte
		for _, record := range records[first:min(first+keysPerChunk, s.docs)] {
			chunk = appendSized(chunk, record)
		}
		w.put(partKeys, first/keysPerChunk, chunk)
	}
	for doc, record := range records {
		location := binary.AppendUvarint(binary.AppendUvarint(nil, s.id), uint64(doc))
		w.step.Put(w.locationKey(record), binary.AppendUvarint(location, uint64(lengths[doc])))
	}
	w.segments = append(w.segments, *s)
}

func (s *segment) chunks() int { return (s.docs + keysPerChunk - 1) / keysPerChunk }

// drop deletes the parts of a segment.
func (b *body) drop(step *backlog.Step, s *segment) {
	for part, count := range map[byte]int{partKeys: s.chunks(), partTerms: s.pages, partList: s.lists, partDead: 1} {
		for n := range count {
			step.Delete(b.partKey(s, part, n))
		}
	}
}
