package fulltext

import (
	"bytes"
	"math/bits"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
)

const (
	maxStepWeight = 1 << 13

	// A segment stays small enough for 16-bit document numbers, and for a merge
	// to hold it in memory.
	maxSegmentDocs  = 1 << 16
	maxSegmentBytes = 32 << 20

	// mergeWidth segments of about one size merge into one.
	mergeWidth = 4
)

// Prepare works out the next step: a merge if one is due, or else a new segment
// from the backlog.
func (ix Index) Prepare(tx kv.Txn) (*backlog.Step, error) {
	b, err := openBody(tx, ix.Space)
	if err != nil {
		return nil, err
	}
	merging, maxWeight := b.dueForMerge(), maxStepWeight
	if merging != nil {
		maxWeight = 0
	}
	step, err := backlog.NewStep(tx, ix.Space, maxWeight)
	switch {
	case err != nil:
	case merging != nil:
		err = b.merge(step, merging)
	case len(step.Entries) > 0:
		err = b.flush(step)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	step.SetHead(b.manifest())
	return step, nil
}

// flush turns the step's entries into a segment.
func (b *body) flush(step *backlog.Step) error {
	records := make([][]byte, len(step.Entries))
	for i, e := range step.Entries {
		records[i] = e.Key
	}
	held, err := b.override(records)
	if err != nil {
		return err
	}
	for i := range b.segments {
		if s := &b.segments[i]; s.changed {
			step.Put(b.partKey(s, partDead, 0), s.deadDocs)
		}
	}

	records = records[:0]
	var lengths []uint32
	var terms termTable[posting]
	for i, e := range step.Entries {
		if len(e.Value) == 0 {
			if held[i] {
				step.Delete(b.locationKey(e.Key))
			}
			continue
		}
		d := decoder(e.Value)
		length := uint32(d.uint())
		for len(d) > 0 {
			term := d.sized()
			terms.add(term, newPosting(len(records), uint32(d.uint()), length))
		}
		records, lengths = append(records, e.Key), append(lengths, length)
		b.length += uint64(length)
	}
	w := b.newSegment(step)
	for i, term := range terms.names {
		w.addTerm(term, terms.items[i])
	}
	w.finish(records, lengths)
	return nil
}

// termTable gathers items under their terms.
type termTable[T any] struct {
	places map[string]int
	names  [][]byte
	items  [][]T
}

func (t *termTable[T]) add(term []byte, item T) {
	place, known := t.places[string(term)]
	if !known {
		if t.places == nil {
			t.places = map[string]int{}
		}
		place = len(t.names)
		t.places[string(term)] = place
		t.names, t.items = append(t.names, term), append(t.items, nil)
	}
	t.items[place] = append(t.items[place], item)
}

// dueForMerge picks segments of one size class, or one that is a third dead.
func (b *body) dueForMerge() []segment {
	bySize := slices.SortedFunc(slices.Values(b.segments), func(x, y segment) int { return x.live() - y.live() })
	class := func(s segment) int { return bits.Len(uint(s.live())) / 2 }
	for i, s := range bySize {
		if 3*s.dead > s.docs {
			return bySize[i : i+1]
		}
		end, docs, size := i, 0, 0
		for ; end < len(bySize) && class(bySize[end]) == class(s); end++ {
			docs, size = docs+bySize[end].live(), size+bySize[end].size
			if docs > maxSegmentDocs || size > maxSegmentBytes {
				break
			}
		}
		if end-i >= mergeWidth {
			return bySize[i:end]
		}
	}
	return nil
}

// merge replaces segments with one that holds their live documents.
func (b *body) merge(step *backlog.Step, sources []segment) error {
	records, numbers, err := b.renumber(sources)
	if err != nil {
		return err
	}
	type sourceList struct {
		source  int
		encoded []byte
		apart   int
	}
	var terms termTable[sourceList]
	for i := range sources {
		s := &sources[i]
		for n := range s.pages {
			page, err := b.part(s, partTerms, n)
			if err != nil {
				return err
			}
			for len(page) > 0 {
				term, encoded, apart := nextTerm(&page)
				terms.add(term, sourceList{i, encoded, apart})
			}
		}
		b.drop(step, s)
		b.segments = slices.DeleteFunc(b.segments, func(other segment) bool { return other.id == s.id })
	}

	w, lengths := b.newSegment(step), make([]uint32, len(records))
	var postings []posting
	for t, term := range terms.names {
		postings = postings[:0]
		for _, from := range terms.items[t] {
			l, err := b.resolve(&sources[from.source], from.encoded, from.apart)
			if err != nil {
				return err
			}
			for i := range l.size {
				if doc := numbers[from.source][l.doc(i)]; doc >= 0 {
					count, length := l.at(i)
					postings, lengths[doc] = append(postings, newPosting(doc, count, length)), length
				}
			}
		}
		if len(postings) > 0 {
			slices.Sort(postings)
			w.addTerm(term, postings)
		}
	}
	w.finish(records, lengths)
	return nil
}

// renumber returns the sorted record keys of the live documents, and for each
// source the new number of each document, or -1.
func (b *body) renumber(sources []segment) (records [][]byte, numbers [][]int, err error) {
	type origin struct {
		record      []byte
		source, doc int
	}
	var origins []origin
	for i := range sources {
		s := &sources[i]
		if err := b.loadDead(s); err != nil {
			return nil, nil, err
		}
		numbers = append(numbers, slices.Repeat([]int{-1}, s.docs))
		for n := range s.chunks() {
			chunk, err := b.part(s, partKeys, n)
			if err != nil {
				return nil, nil, err
			}
			for doc := n * keysPerChunk; len(chunk) > 0; doc++ {
				if record := chunk.sized(); !s.deadDocs.has(doc) {
					origins = append(origins, origin{record, i, doc})
				}
			}
		}
	}
	slices.SortFunc(origins, func(x, y origin) int { return bytes.Compare(x.record, y.record) })
	for doc, o := range origins {
		records, numbers[o.source][o.doc] = append(records, o.record), doc
	}
	return records, numbers, nil
}
