package exec

import (
	"slices"
	"sync/atomic"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/plan"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// query is how a statement finds rows: its WHERE clause, and what the planner
// may use. SELECT, UPDATE, UPSERT and DELETE share it.
type query struct {
	cond     syntax.Expr
	where    evalFunc // Nil without a WHERE clause.
	hint     *syntax.IndexHint
	order    []syntax.OrderTerm // An order of stored fields that would spare a sort.
	anyOrder bool
	need     analyze.FieldSet
	// firstRead are the fields that are read from every row.
	firstRead []string
	search    *searchQuery // Nil without @@ and <|k|>.
	hoists    int

	// Plans for the tables met lately. A new catalog version has new tables.
	plans [4]atomic.Pointer[tablePlan]
}

type tablePlan struct {
	*plan.Plan
	table      *table
	restricted bool
	operands   []evalFunc
}

// hoistedValue is the result of a subquery that is the same for every row.
type hoistedValue struct {
	value value.Value
	known bool
	claim *spill.Claim
}

func (c *compiler) query(q *query, where syntax.Expr, hint *syntax.IndexHint) {
	q.cond, q.hint = where, hint
	if where == nil {
		return
	}
	q.need.Add(where)
	q.firstRead = q.need.First()
	outer, retested := c.hoisted, c.retested
	c.hoisted, c.retested = map[syntax.Expr]int{}, q.need.Repeated()
	c.findHoistable(where)
	q.hoists = len(c.hoisted)
	q.where = c.value(where)
	c.hoisted, c.retested = outer, retested
	q.search = c.searchQuery(where)
}

// findHoistable notes the operands of a condition that are costly and fixed.
func (c *compiler) findHoistable(e syntax.Expr) {
	switch node := e.(type) {
	case *syntax.Binary:
		c.findHoistable(node.Left)
		c.findHoistable(node.Right)
	case *syntax.Unary:
		c.findHoistable(node.Operand)
	case *syntax.Select, *syntax.Path, *syntax.Call, *syntax.Cast, *syntax.Array:
		if _, isConstant := analyze.Folded(e); !isConstant && analyze.Fixed(e) {
			c.hoisted[e] = len(c.hoisted)
		}
	}
}

func (c *compiler) hoist(e syntax.Expr, slot int) evalFunc {
	delete(c.hoisted, e)
	eval := c.expr(e)
	return func(t *Tx) (value.Value, error) {
		if slot >= len(t.scope.hoisted) { // A view or a live query has no run to remember it for.
			return eval(t)
		}
		hoisted := &t.scope.hoisted[slot]
		if !hoisted.known {
			mark := t.work.Mark()
			v, err := eval(t)
			if err == nil {
				bytes := int64(t.work.Mark() - mark)
				t.work.Rewind(mark)
				hoisted.claim, err = t.work.Hold(bytes)
			}
			if err != nil {
				return value.None, err
			}
			hoisted.value, hoisted.known = v, true
		}
		return hoisted.value, nil
	}
}

// start prepares the statement's scope for a run of q.
func (q *query) start(t *Tx) {
	if q.hoists > 0 {
		t.scope.hoisted = make([]hoistedValue, q.hoists)
	}
	if q.search != nil {
		t.searchRun(q.search)
	}
}

// opaque returns the fields whose stored or indexed value is not what a caller sees.
func (tb *table) opaque(restricted bool) []*fieldRule {
	if restricted {
		return slices.Concat(tb.computed, tb.hidden)
	}
	return tb.computed
}

func (q *query) planFor(tb *table, restricted bool) *tablePlan {
	slot := &q.plans[int(tb.Space)%len(q.plans)]
	if p := slot.Load(); p != nil && p.table == tb && p.restricted == restricted {
		return p
	}
	opaque := tb.opaque(restricted)
	isPlain := func(e syntax.Expr) bool {
		var reads analyze.FieldSet
		reads.Add(e)
		return !slices.ContainsFunc(opaque, func(rule *fieldRule) bool { return reads.Has(rule.root) })
	}
	request := plan.Query{Table: tb.Table, Where: q.cond, Hint: q.hint, AnyOrder: q.anyOrder, Fixed: analyze.Fixed}
	request.Usable = func(ix *catalog.Index) bool {
		if ix.Def.Count != nil {
			return isPlain(ix.Def.Count.Where)
		}
		return !slices.ContainsFunc(ix.Columns, func(column *syntax.Path) bool { return !isPlain(column) })
	}
	if !slices.ContainsFunc(q.order, func(term syntax.OrderTerm) bool { return !isPlain(term.Path) }) {
		request.Order = q.order
	}
	if !isPlain(fieldPath("id")) {
		request.Where = nil
	}
	p := &tablePlan{Plan: plan.Build(request), table: tb, restricted: restricted}
	p.operands = new(compiler).exprs(p.Operands())
	slot.Store(p)
	return p
}

// scan is one pass of a query over a table, or over a range of its ids.
type scan struct {
	*query
	table   *table
	ids     *value.Span
	want    int
	access  plan.Access
	route   *searchRoute // Set in place of access.
	filter  evalFunc     // What is left of the WHERE clause.
	ordered bool         // Rows come in the query's order.
}

// openScan chooses how to find the rows. want is how many will do, or 0 for all.
func (t *Tx) openScan(s *scan, q *query, tb *table, ids *value.Span, want int) error {
	*s = scan{query: q, table: tb, ids: ids, want: want, filter: q.where}
	if q.search != nil {
		if routed, err := t.openSearch(s); routed || err != nil {
			return err
		}
	}
	if ids != nil {
		return nil
	}
	return t.planScan(s)
}

// planScan has the planner choose among the ordinary indexes.
func (t *Tx) planScan(s *scan) error {
	q, tb, want := s.query, s.table, s.want
	p := q.planFor(tb, t.restricted(auth.View))
	operands, err := t.appendEach(make([]value.Value, 0, len(p.operands)), p.operands)
	if err != nil {
		operands = nil // The filter meets the error again, unless it stops short of it.
	}
	s.access = p.Bind(operands, want)
	if err := s.access.Prepare(t.txn); err != nil {
		return err
	}
	if s.access.Exact() && (!p.restricted || !tb.hidesID()) {
		s.filter = nil
	}
	s.ordered = len(q.order) > 0 && s.access.Ordered()
	return nil
}

func (tb *table) hidesID() bool {
	return slices.ContainsFunc(tb.hidden, func(rule *fieldRule) bool { return rule.root == "id" })
}

// recordVisitor takes a batch of stored records.
type recordVisitor = func(records [][]byte) (more bool, err error)

// records passes on the stored records that may match.
func (s *scan) records(t *Tx, visit recordVisitor) error {
	if s.search != nil {
		return t.searchRecords(s, visit)
	}
	return s.plannedRecords(t, visit)
}

// plannedRecords is records without the search indexes.
func (s *scan) plannedRecords(t *Tx, visit recordVisitor) error {
	if s.ids != nil {
		return t.scanRecords(s.table, s.ids, s.want, visit)
	}
	if s.access.Gathers() {
		room := t.work.Room()
		defer room.Close()
		s.access.Fits = func(bytes int64) bool { return room.Require(bytes) == nil }
	}
	return s.access.Scan(t.txn, visit)
}

// scanRecords passes on a table's records with keys in ids, in order.
func (t *Tx) scanRecords(tb *table, ids *value.Span, expect int, visit recordVisitor) error {
	r := keys.RecordRange(tb.Space, ids)
	r.Expect = expect
	var records [][]byte
	return t.txn.Scan(r, func(batch []kv.Entry) (bool, error) {
		records = records[:0]
		for _, entry := range batch {
			records = append(records, entry.Value)
		}
		return visit(records)
	})
}

// eachStored calls visit with every record of a table.
func (t *Tx) eachStored(tb *table, visit func(row value.Value) error) error {
	mark := t.work.Mark()
	return t.scanRecords(tb, nil, 0, func(records [][]byte) (bool, error) {
		for _, record := range records {
			if err := visit(value.Encoded(record)); err != nil {
				return false, err
			}
			t.work.Rewind(mark)
		}
		return true, t.interrupted()
	})
}

// rowSink takes the row that is current in its Tx.
type rowSink func(row value.Value) (more bool, err error)

// rows passes on the rows that the caller may see and that match.
func (s *scan) rows(t *Tx, sink rowSink) error {
	if t.restricted(auth.View) && s.table.permissions.selecting.none() {
		return nil
	}
	return s.records(t, func(records [][]byte) (bool, error) { return s.offerEach(t, records, sink) })
}

// offerEach is rows for one batch of stored records.
func (s *scan) offerEach(t *Tx, records [][]byte, sink rowSink) (more bool, err error) {
	asStored := t.presentsAsStored(s.table, &s.need)
	for i, record := range records {
		if i%value.WarmedRecords == 0 && len(records) > 1 {
			value.Warm(records[i:min(i+value.WarmedRecords, len(records))], s.firstRead)
		}
		row := value.Encoded(record)
		t.work.ReadBytes += int64(len(record))
		if !asStored {
			mark := t.work.Mark()
			if row, err = t.present(s.table, row, &s.need); err != nil {
				return false, err
			} else if t.work.Rewind(mark); row.IsNone() {
				continue
			}
		}
		if more, err = t.offer(row, s.filter, sink); !more {
			return false, err
		}
	}
	return true, nil
}

// offer makes row the current one, and passes it to sink if it meets filter.
func (t *Tx) offer(row value.Value, filter evalFunc, sink rowSink) (more bool, err error) {
	if err := t.tick(); err != nil {
		return false, err
	}
	t.row.this, t.row.inRow = row, true
	mark := t.work.Mark()
	if filter != nil {
		if verdict, err := filter(t); err != nil || !verdict.Truthy() {
			t.work.Rewind(mark)
			return err == nil, err
		}
	}
	more, err = sink(row)
	t.work.Rewind(mark)
	return more && err == nil, err
}
