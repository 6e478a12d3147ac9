package fulltext

import (
	"bytes"
	"slices"
)

// stream gives hits in the order of their records, and then one without a record.
type stream struct {
	next   func() (Hit, error)
	source int
	hit    Hit
}

// streams returns one for the backlog and one for each segment.
func (s *Search) streams(source int) []*stream {
	recent := s.recent
	streams := []*stream{{source: source, next: func() (hit Hit, _ error) {
		if len(recent) > 0 {
			hit, recent = recent[0], recent[1:]
		}
		return hit, nil
	}}}
	for i := range s.segments {
		scan, doc := s.newScan(i), -1
		streams = append(streams, &stream{source: source, next: func() (Hit, error) {
			if doc = scan.next(doc+1, noDoc); doc == noDoc {
				return Hit{}, nil
			}
			record, err := scan.record(scan.segment, doc)
			return Hit{record, scan.scoreOf(doc)}, err
		}})
	}
	return streams
}

// Union visits, in order and once, each record that is a hit of any of the
// searches, until visit returns false. source is the search that gave the score.
func Union(searches []*Search, visit func(hit Hit, source int) (bool, error)) error {
	var waiting []*stream // Sorted so that the last has the first record.
	advance := func(s *stream) (err error) {
		if s.hit, err = s.next(); s.hit.Record != nil {
			place, _ := slices.BinarySearchFunc(waiting, s, func(a, b *stream) int { return bytes.Compare(b.hit.Record, a.hit.Record) })
			waiting = slices.Insert(waiting, place, s)
		}
		return err
	}
	for source, search := range searches {
		for _, s := range search.streams(source) {
			if err := advance(s); err != nil {
				return err
			}
		}
	}
	for previous := []byte(nil); len(waiting) > 0; {
		s := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		if !bytes.Equal(s.hit.Record, previous) {
			if more, err := visit(s.hit, s.source); !more || err != nil {
				return err
			}
		}
		previous = s.hit.Record
		if err := advance(s); err != nil {
			return err
		}
	}
	return nil
}
