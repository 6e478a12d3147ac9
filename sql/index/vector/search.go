package vector

import (
	"bytes"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/topk"
	"github.com/varodb/varo/sql/value"
)

// maxWidth is the widest search of the graph. Keeping more candidates in order
// costs more than measuring every node.
const maxWidth = 1 << 13

type search[T element] struct {
	*walker[T]
	query point[T]

	weight     int
	overridden [][]byte // The records in the backlog, in order.
	recent     []Hit    // Those of them that have a vector.
}

func (ix *index[T]) Search(tx kv.Txn, query value.Value) (Search, error) {
	vector, err := ix.convert(query)
	if err != nil {
		return nil, err
	}
	w, err := ix.newWalker(tx)
	if err != nil {
		return nil, err
	}
	s := &search[T]{walker: w, query: ix.metric.point(vector)}
	other := make([]T, len(vector))
	return s, backlog.Scan(tx, ix.space, func(record, entry []byte) (bool, error) {
		s.weight += backlog.Weight(entry)
		s.overridden = append(s.overridden, record)
		if len(entry) == 0 {
			return true, nil
		}
		_, err := decodeVector(other, entry)
		s.recent = append(s.recent, Hit{record, ix.metric.distance(vector, other)})
		return true, err
	})
}

func (s *search[T]) Backlog() int { return s.weight }

func (s *search[T]) Distance(v value.Value) (float64, bool) {
	vector, err := s.convert(v)
	if err != nil {
		return 0, false
	}
	return s.metric.distance(s.query.vector, vector), true
}

func byDistance(a, b Hit) int {
	if order := CompareDistances(a.Distance, b.Distance); order != 0 {
		return order
	}
	return bytes.Compare(a.Record, b.Record)
}

func (s *search[T]) Nearest(k, effort int, visit func(Hit) (bool, error)) error {
	defer func() {
		if s.loaded {
			s.cache.trim()
		}
	}()
	total := int(s.Nodes) + len(s.recent)
	want := max(1, min(k, total))
	width := max(want, effort)
	var seen map[string]bool
	for {
		hits := s.round(want, width)
		if s.err != nil {
			return s.err
		}
		for _, hit := range hits {
			if seen[string(hit.Record)] {
				continue
			}
			if more, err := visit(hit); !more || err != nil {
				return err
			}
		}
		if want >= total {
			return nil
		}
		if seen == nil {
			seen = map[string]bool{}
		}
		for _, hit := range hits {
			seen[string(hit.Record)] = true
		}
		want *= 4
		width = max(width, 2*want)
	}
}

// round returns the want nearest records that a search of some width finds.
func (s *search[T]) round(want, width int) []Hit {
	best := topk.New(want, byDistance)
	for _, hit := range s.recent {
		best.Offer(hit)
	}
	if width > maxWidth || width >= int(s.Nodes)/8 {
		for id := range s.Limit {
			s.offer(best, s.node(id))
		}
		return best.Sorted()
	}
	nearest := s.searchLayer(&s.query, s.descend(&s.query, 0), 0, width)
	offered := 0
	for i, c := range nearest {
		// Ranks that tie are settled by distance and record.
		if offered >= want && c.rank > nearest[i-1].rank {
			break
		}
		if s.offer(best, s.node(c.id)) {
			offered++
		}
	}
	if offered < want && len(nearest) == width { // The backlog overrides too many of them.
		return s.round(want, 2*width)
	}
	return best.Sorted()
}

// offer reports whether the node stands for its record.
func (s *search[T]) offer(best *topk.Heap[Hit], n *node[T]) bool {
	if _, overridden := slices.BinarySearchFunc(s.overridden, n.record, bytes.Compare); overridden || !n.isOn(0) {
		return false
	}
	best.Offer(Hit{n.record, s.metric.distance(s.query.vector, n.vector)})
	return true
}
