package plan

import (
	"bytes"
	"cmp"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/ordered"
)

// route is one way to reach all rows that may meet a clause: the union of spans
// and listed. With neither, there are no such rows.
type route struct {
	spans  []span
	listed [][]byte // Record keys, ascending.
	rank   rank

	exact    bool // Every row on the route meets the clause.
	ordered  bool // Reading it gives the query's order.
	disjoint bool // No row is in two spans, and none is listed.
	// byColumns says that the spans are merged by their keys from sortAt on. Rows
	// otherwise come by id, as do ties.
	byColumns            bool
	columnsDown, idsDown bool

	counter *catalog.Index // A COUNT index that knows the number of rows.
}

// span is a range of keys that each end in a record key.
type span struct {
	start, end []byte
	index      *catalog.Index // Nil for the records themselves.
	role       string         // What the keys are, for EXPLAIN.
	// idAt is where the record key begins, if all keys agree up to there, so that
	// they are in id order. Otherwise it is 0.
	idAt   int
	sortAt int
}

const (
	roleRecords  = "records"
	roleValues   = "values"
	roleElements = "elements"
	roleNonLists = "values that are not lists"
	roleStrays   = "irregular rows"
	roleMembers  = "counted rows"
)

func (s *span) recordKeyOffset(e kv.Entry) int {
	if s.idAt > 0 {
		return s.idAt
	}
	return ordered.RecordKeyOffset(e)
}

// prefixSpan spans the keys that consist of prefix and a record key.
func prefixSpan(prefix []byte, ix *catalog.Index, role string) span {
	return span{start: prefix, end: kv.AppendPrefixEnd(nil, prefix), index: ix, role: role, idAt: len(prefix)}
}

// add leaves out a span that can hold nothing.
func (r *route) add(s span) {
	if bytes.Compare(s.start, s.end) < 0 {
		r.spans = append(r.spans, s)
	}
}

// inIDOrder reports whether every span is in id order.
func (r *route) inIDOrder() bool {
	for i := range r.spans {
		if r.spans[i].idAt == 0 {
			return false
		}
	}
	return true
}

func (r *route) isEmpty() bool { return len(r.spans) == 0 && len(r.listed) == 0 }

// rank says how few rows a route is likely to read. Earlier fields count first.
type rank struct {
	few    bool // It names its rows, by id or by a whole unique key.
	pinned int  // Columns held to given values.
	stops  bool // It is in the order asked for, and the caller wants only the first rows.
	ends   int  // Bounds on the next column.
}

func (a rank) compare(b rank) int {
	return cmp.Or(compareBools(a.few, b.few), cmp.Compare(a.pinned, b.pinned),
		compareBools(a.stops, b.stops), cmp.Compare(a.ends, b.ends))
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// countKeys counts the keys in spans, but stops once it has seen atMost.
func countKeys(tx kv.Txn, spans []span, atMost int) (n int, err error) {
	for i := 0; i < len(spans) && n < atMost && err == nil; i++ {
		err = tx.Scan(kv.Range{Start: spans[i].start, End: spans[i].end, Expect: min(atMost-n, 2*batchRows)}, func(batch []kv.Entry) (bool, error) {
			n += len(batch)
			return n < atMost, nil
		})
	}
	return min(n, atMost), err
}
