package plan

import (
	"errors"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/value"
)

// Access is one run of a plan. It belongs to one transaction.
type Access struct {
	plan     *Plan
	operands []value.Value
	want     int

	// Fits, if set, is asked before the run keeps so many bytes in all.
	Fits func(bytes int64) bool

	method method
	route  route
}

// method is how the spans of a route become one sequence of rows.
type method uint8

const (
	unprepared method = iota
	stream            // Read the spans in turn, as they lie.
	merge             // Read sorted spans side by side.
	gather            // Collect the record keys, and sort them.
)

// Gathers reports whether a prepared run keeps keys in memory.
func (a *Access) Gathers() bool { return a.method == gather }

// Prepare chooses the route. It needs the transaction to see whether an index
// holds irregular rows. Until it has run, Exact and Ordered promise nothing.
func (a *Access) Prepare(tx kv.Txn) error {
	if a.method != unprepared {
		return nil
	}
	if len(a.operands) < len(a.plan.operands) {
		a.route = tableScan(a.plan, a.plan.order)
	} else {
		c := chooser{plan: a.plan, operands: a.operands, want: a.want, tx: tx, clause: a.plan.where, order: a.plan.order}
		if err := c.choose(); err != nil {
			return err
		}
		a.route = c.best
	}

	r := &a.route
	alone := len(r.spans) == 1 && len(r.listed) == 0
	switch {
	case r.byColumns && (!alone || r.columnsDown != r.idsDown):
		a.method = merge
	case alone && (r.byColumns || r.inIDOrder() || a.plan.anyOrder):
		a.method = stream
	case r.inIDOrder():
		a.method = merge
	case r.disjoint && a.plan.anyOrder:
		a.method = stream
	default:
		// Gathering may turn to the table when the index does not narrow enough.
		a.method, r.exact = gather, false
	}
	return nil
}

// Exact reports whether every row that Scan yields meets the condition.
func (a *Access) Exact() bool { return a.route.exact }

// Ordered reports whether the query has an Order, and Scan yields rows in it.
func (a *Access) Ordered() bool { return a.route.ordered && len(a.plan.order) > 0 }

// Scan passes the stored records to visit in batches, each record once, until
// visit returns false or an error. The batch slice is reused between calls.
func (a *Access) Scan(tx kv.Txn, visit func(records [][]byte) (more bool, err error)) error {
	if err := a.Prepare(tx); err != nil {
		return err
	}
	f := newFetcher(tx, a.plan.records.start[:a.plan.records.idAt], a.want, visit)
	defer f.release()
	var err error
	switch a.method {
	case stream:
		for i := 0; i < len(a.route.spans) && err == nil && !f.stopped; i++ {
			err = f.stream(&a.route.spans[i], a.route.idsDown)
		}
	case merge:
		err = mergeSpans(tx, &a.route, a.want, f.add)
	default:
		err = a.gather(tx, f)
	}
	if err != nil {
		return err
	}
	_, err = f.flush()
	return err
}

// Count returns the number of rows on an exact route, or atMost if that is less.
// It reads records only where the route is a part of the table itself.
func (a *Access) Count(tx kv.Txn, atMost int) (n int, err error) {
	if err := a.Prepare(tx); err != nil {
		return 0, err
	}
	switch r := &a.route; {
	case !r.exact:
		return 0, errors.New("plan: the rows must be filtered before they are counted")
	case r.counter != nil:
		var counted int64
		counted, err = ordered.Count(tx, r.counter)
		n = int(counted)
	case a.method == stream || r.disjoint:
		n, err = countKeys(tx, r.spans, atMost)
	case len(r.listed) > 0:
		err = a.Scan(tx, func(records [][]byte) (bool, error) { n += len(records); return n < atMost, nil })
	default:
		err = mergeSpans(tx, r, 0, func([]byte) (bool, error) { n++; return n < atMost, nil })
	}
	return min(n, atMost), err
}
