package fulltext

import (
	"math"
	"slices"

	"github.com/varodb/varo/sql/index/topk"
)

// noDoc is greater than every document number.
const noDoc = maxSegmentDocs

// cursor walks the postings of one term.
type cursor struct {
	list
	term    int
	repeats float64 // How often the query names the term.
	pos     int

	// The block that bound describes ends before position blockEnd.
	blockEnd int
	bound    float64
	// floor is the least that a posting must score for its document to reach the
	// bar, even if the other terms reach their bounds.
	floor float64
}

// advance moves to the first document from doc on, and returns it.
func (c *cursor) advance(doc int) int {
	if c.pos = c.seek(c.pos, doc); c.pos == c.size {
		return noDoc
	}
	return c.doc(c.pos)
}

// scan finds a query's matches in one segment, in ascending order.
type scan struct {
	*Search
	segment *segment
	cursors []cursor
	// leads is how many cursors, from the first, propose documents for a query
	// that takes any term. The others cannot lift a document over the bar alone.
	leads  int
	counts []uint32 // A buffer.
}

func (s *Search) newScan(segment int) *scan {
	terms := len(s.query.terms)
	sc := &scan{Search: s, segment: &s.segments[segment], cursors: make([]cursor, terms), leads: terms, counts: make([]uint32, terms)}
	for _, t := range s.query.written {
		sc.cursors[t] = cursor{list: s.lists[segment][t], term: t, repeats: sc.cursors[t].repeats + 1}
	}
	slices.SortFunc(sc.cursors, func(a, b cursor) int { return a.size - b.size })
	return sc
}

// next returns the first live match from doc up to but not including end, or noDoc.
func (s *scan) next(doc, end int) int {
	for len(s.cursors) > 0 && doc < end {
		if s.query.anyTerm {
			first := noDoc
			for i := range s.cursors[:s.leads] {
				first = min(first, s.propose(&s.cursors[i], doc, end))
			}
			doc = first
		} else {
			doc = s.nextWithAll(doc, end)
		}
		if doc < end && !s.segment.deadDocs.has(doc) {
			return doc
		}
		doc++
	}
	return noDoc
}

func (s *scan) nextWithAll(doc, end int) int {
	for i := 0; i < len(s.cursors) && doc < end; i++ {
		if found := s.propose(&s.cursors[i], doc, end); found > doc {
			if doc = found; i > 0 {
				i = -1
			}
		}
	}
	return doc
}

// propose is advance, but before end it passes over postings below the floor.
func (s *scan) propose(c *cursor, doc, end int) int {
	if doc = c.advance(doc); c.floor <= 0 {
		return doc
	}
	// This is bm25.term >= floor, without a division.
	gain := s.rarities[c.term]*(s.bm25.k1+1) - c.floor
	base, perToken := c.floor*s.bm25.k1*(1-s.bm25.b), c.floor*s.bm25.k1*s.bm25.b/s.bm25.meanLength
	for ; c.pos < c.size; c.pos++ {
		count, length := c.at(c.pos)
		if doc = c.doc(c.pos); doc >= end || gain*damp(count) >= base+perToken*float64(length) {
			return doc
		}
	}
	return noDoc
}

func (s *scan) scoreOf(doc int) float32 {
	var length uint32
	for i := range s.cursors {
		c := &s.cursors[i]
		if s.counts[c.term] = 0; c.advance(doc) == doc {
			s.counts[c.term], length = c.at(c.pos)
		}
	}
	return s.score(s.counts, length)
}

// offerTo offers the matches that could be among the best. It goes by windows
// in which no cursor leaves its block, and skips those whose blocks together
// cannot reach the bar: block-max MaxScore.
func (s *scan) offerTo(best *topk.Heap[Hit]) error {
	// bar is the lowest score that can still enter.
	bar := float32(math.Inf(-1))
	if best.Full() {
		bar = best.Worst().Score
	}
	for from := 0; ; {
		end, ok := s.window(from)
		if !ok {
			return nil
		}
		if s.narrow(bar) {
			for doc := s.next(from, end); doc != noDoc; doc = s.next(doc+1, end) {
				score := s.scoreOf(doc)
				if score < bar {
					continue
				}
				record, err := s.record(s.segment, doc)
				if err != nil {
					return err
				}
				if entered := best.Offer(Hit{record, score}); best.Full() {
					bar = max(bar, best.Worst().Score)
					if !entered && score == bar { // The segment's later records lose this tie too.
						bar = math.Nextafter32(bar, float32(math.Inf(1)))
					}
				}
			}
		}
		from = end
	}
}

// window moves the cursors to from, bounds their blocks, and returns the end of
// the first block to end. It reports false if no match is left.
func (s *scan) window(from int) (end int, ok bool) {
	end = noDoc
	for i := range s.cursors {
		c := &s.cursors[i]
		if c.advance(from) == noDoc {
			if c.bound = 0; !s.query.anyTerm {
				return 0, false
			}
			continue
		}
		if c.pos >= c.blockEnd {
			s.boundBlock(c)
		}
		end, ok = min(end, c.doc(c.blockEnd-1)+1), true
	}
	return end, ok
}

// boundBlock finds the best score in the cursor's block.
func (s *scan) boundBlock(c *cursor) {
	rarity, best := s.rarities[c.term], 0.0
	if c.size <= blockSize {
		for i := range c.size {
			count, length := c.at(i)
			best = max(best, s.bm25.term(rarity, count, length))
		}
		c.blockEnd = c.size
	}
	for c.blockEnd <= c.pos {
		c.blockEnd = min(c.blockEnd+blockSize, c.size)
		for range c.peaks.uint() {
			if count, length := c.peaks.uint(), c.peaks.uint(); c.blockEnd > c.pos {
				best = max(best, s.bm25.term(rarity, uint32(count), uint32(length)))
			}
		}
	}
	// The margin covers the rounding of sums taken in another order.
	if c.bound = best * c.repeats * (1 + 1e-12); !s.bm25.monotonic() {
		c.bound = math.Inf(1)
	}
}

// narrow sets the floors and the leading cursors for a window, and reports whether any
// document in it can reach the bar.
func (s *scan) narrow(bar float32) bool {
	// All that rounds to the bar lies above the number before it.
	lacking := float64(math.Nextafter32(bar, 0))
	for i := range s.cursors {
		lacking -= s.cursors[i].bound
	}
	for i := range s.cursors {
		if c := &s.cursors[i]; s.bm25.monotonic() && bar > 0 {
			c.floor = (lacking + c.bound) / c.repeats
		}
	}
	sum := 0.0
	for s.leads = len(s.cursors); s.leads > 0; s.leads-- {
		if sum += s.cursors[s.leads-1].bound; float32(sum) >= bar {
			return true
		}
	}
	return false
}
