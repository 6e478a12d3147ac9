package plan

import (
	"bytes"
	"container/heap"
	"slices"

	"github.com/varodb/varo/kv"
)

// mergeKeys is about how many keys a merge holds, over all its spans.
const mergeKeys = 16 * batchRows

// mergeSpans passes the record keys of r to visit in the route's order, each
// once. Every span must be sorted in that order, but for the direction of ties.
func mergeSpans(tx kv.Txn, r *route, want int, visit func(recordKey []byte) (bool, error)) error {
	m := merger{route: r, maxBatch: max(4, min(batchRows, mergeKeys/max(1, len(r.spans))))}
	firstBatch := m.maxBatch
	if want > 0 {
		firstBatch = min(want+1, firstBatch) // One more shows that the last tie is whole.
	}
	cursors := make([]cursor, len(r.spans), len(r.spans)+1)
	for i := range cursors {
		cursors[i] = cursor{rest: r.spans[i], batch: firstBatch}
	}
	if len(r.listed) > 0 {
		listed := cursor{items: make([]item, len(r.listed))}
		for i, recordKey := range r.listed {
			listed.items[i].key = recordKey
		}
		if r.idsDown {
			slices.Reverse(listed.items)
		}
		cursors = append(cursors, listed)
	}
	for i := range cursors {
		if err := m.fill(tx, &cursors[i]); err != nil {
			return err
		}
		if !cursors[i].isDrained() {
			m.cursors = append(m.cursors, &cursors[i])
		}
	}
	heap.Init(&m)

	var last []byte
	for len(m.cursors) > 0 {
		c := m.cursors[0]
		// A row that several spans hold sorts alike in each, so its copies are adjacent.
		if next := c.items[c.at].recordKey(); !bytes.Equal(next, last) {
			if more, err := visit(next); !more || err != nil {
				return err
			}
			last = next
		}
		c.at++
		if err := m.fill(tx, c); err != nil {
			return err
		}
		if c.isDrained() {
			heap.Pop(&m)
		} else {
			heap.Fix(&m, 0)
		}
	}
	return nil
}

// item is a key and the offset of its record key.
type item struct {
	key  []byte
	idAt int
}

func (i item) recordKey() []byte { return i.key[i.idAt:] }
func (i item) columns() []byte   { return i.key[:i.idAt] }

// cursor reads one span a batch at a time.
type cursor struct {
	items []item
	at    int
	batch int
	// tie is what is left of a run of equal columns that is longer than a batch.
	// It comes before rest.
	tie, rest span
}

func (c *cursor) isDrained() bool { return c.at == len(c.items) }

// merger is a heap of cursors, by their next items.
type merger struct {
	*route
	cursors  []*cursor
	maxBatch int
}

// fill gives a drained cursor its next items, if there are any.
func (m *merger) fill(tx kv.Txn, c *cursor) error {
	for c.isDrained() && (c.tie.end != nil || c.rest.end != nil) {
		var err error
		switch {
		case c.tie.end != nil:
			err = c.read(tx, &c.tie, m.idsDown)
		case m.byColumns && m.columnsDown != m.idsDown:
			err = c.readTurningTies(tx, m.columnsDown)
		default:
			err = c.read(tx, &c.rest, m.idsDown)
		}
		if err != nil {
			return err
		}
		c.batch = min(2*c.batch, m.maxBatch)
	}
	return nil
}

// read takes one batch off s, and clears its end when that was the last.
func (c *cursor) read(tx kv.Txn, s *span, reverse bool) error {
	c.items, c.at = c.items[:0], 0
	err := tx.Scan(kv.Range{Start: s.start, End: s.end, Reverse: reverse, Expect: c.batch}, func(batch []kv.Entry) (bool, error) {
		for _, e := range batch[:min(len(batch), c.batch-len(c.items))] {
			c.items = append(c.items, item{e.Key, s.recordKeyOffset(e)})
		}
		return len(c.items) < c.batch, nil
	})
	if len(c.items) < c.batch {
		s.end = nil
	} else {
		s.passOver(c.items[len(c.items)-1].key, reverse)
	}
	return err
}

// readTurningTies reads columns in one direction and, where they tie, record
// keys in the other: ORDER BY a DESC keeps equal rows in ascending id order.
func (c *cursor) readTurningTies(tx kv.Txn, reverse bool) error {
	if err := c.read(tx, &c.rest, reverse); err != nil {
		return err
	}
	for first := 0; first < len(c.items); {
		columns, end := c.items[first].columns(), first+1
		for end < len(c.items) && bytes.Equal(c.items[end].columns(), columns) {
			end++
		}
		if end == len(c.items) && c.rest.end != nil {
			// The last tie may go on, so it is read again from its other end.
			c.items = c.items[:first]
			c.tie = span{start: columns, end: append(slices.Clip(columns), afterValue), idAt: len(columns)}
			if reverse {
				c.rest.end = c.tie.start
			} else {
				c.rest.start = c.tie.end
			}
			break
		}
		slices.Reverse(c.items[first:end])
		first = end
	}
	return nil
}

func (m *merger) Len() int      { return len(m.cursors) }
func (m *merger) Swap(i, j int) { m.cursors[i], m.cursors[j] = m.cursors[j], m.cursors[i] }
func (m *merger) Push(c any)    { m.cursors = append(m.cursors, c.(*cursor)) }

func (m *merger) Pop() any {
	last := m.cursors[len(m.cursors)-1]
	m.cursors = m.cursors[:len(m.cursors)-1]
	return last
}

func (m *merger) Less(i, j int) bool {
	a, b := m.cursors[i], m.cursors[j]
	x, y := a.items[a.at], b.items[b.at]
	if m.byColumns {
		if order := bytes.Compare(x.key[a.rest.sortAt:x.idAt], y.key[b.rest.sortAt:y.idAt]); order != 0 {
			return order < 0 != m.columnsDown
		}
	}
	order := bytes.Compare(x.recordKey(), y.recordKey())
	return order != 0 && order < 0 != m.idsDown
}
