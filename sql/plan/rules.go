package plan

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// A rule offers a chooser the routes of one kind.
type rule func(*chooser) error

// rules is in order of preference among routes that are otherwise equal. It is
// filled in init because uniteBranches plans each branch by all the rules.
var rules []rule

func init() { rules = []rule{readByID, readCountIndex, readIndexes, uniteBranches} }

// chooser keeps the best route for one clause.
type chooser struct {
	plan     *Plan
	operands []value.Value
	want     int
	tx       kv.Txn
	clause   *clause
	order    []orderTerm
	best     route
	found    bool // Whether best is anything but a scan of the whole table.
}

// sampleKeys is how far two routes of equal rank are read to find the shorter.
const sampleKeys = 64

func (c *chooser) choose() error {
	for _, guard := range c.clause.guards {
		if !c.operands[guard].Truthy() {
			c.best, c.found = route{exact: true, ordered: true}, true
			return nil
		}
	}
	for _, rule := range rules {
		if err := rule(c); err != nil {
			return err
		}
	}
	if !c.found {
		c.best = tableScan(c.plan, c.order)
		c.best.exact = c.provenBy(0)
	}
	return nil
}

func (c *chooser) offer(r route) error {
	if r.isEmpty() {
		r.exact, r.ordered = true, true
	}
	if c.found {
		better := cmp.Or(compareBools(r.isEmpty(), c.best.isEmpty()), r.rank.compare(c.best.rank),
			compareBools(r.exact, c.best.exact), compareBools(r.ordered, c.best.ordered))
		if better == 0 && !r.exact && !r.rank.few {
			old, err := countKeys(c.tx, c.best.spans, sampleKeys)
			if err != nil {
				return err
			}
			offered, err := countKeys(c.tx, r.spans, old)
			if err != nil {
				return err
			}
			better = old - offered
		}
		if better <= 0 {
			return nil
		}
	}
	c.best, c.found = r, true
	return nil
}

// provenBy reports whether meeting that many of the clause's terms meets it all.
func (c *chooser) provenBy(terms int) bool {
	return terms == len(c.clause.terms) && !c.clause.opaque && len(c.clause.choices) == 0
}

// orderByID makes r come in id order, and notes whether that is the order asked.
func (r *route) orderByID(order []orderTerm) {
	byID := len(order) > 0 && order[0].path == idPath
	r.ordered, r.idsDown = byID || len(order) == 0, byID && order[0].descending
}

func tableScan(p *Plan, order []orderTerm) route {
	r := route{spans: []span{p.records}}
	r.orderByID(order)
	return r
}

func recordSpan(table keys.Space, within *value.Span) span {
	all := keys.RecordRange(table, within)
	return span{start: all.Start, end: all.End, role: roleRecords, idAt: len(keys.AppendRecords(nil, table))}
}

// readByID goes straight to the records that conditions on id name.
//
//	WHERE id IN [t:1, t:7]       two gets
//	WHERE id > t:1 AND id < t:7  one range of records
func readByID(c *chooser) error {
	table := c.plan.table
	l := limitOf(c.clause, c.clause.idTerms, c.operands)
	ownKey := func(id value.Value) (value.Value, bool) {
		if id.Kind() != value.KindRecord || id.Record().Table != table.Name || id.Record().Key.Kind() == value.KindRange {
			return value.None, false
		}
		return id.Record().Key, true
	}
	r := route{exact: c.provenBy(l.proven)}
	r.orderByID(c.order)
	switch l.form {
	case oneOf:
		r.rank = rank{few: true, pinned: maxTerms}
		for _, id := range l.points {
			key, ok := ownKey(id)
			switch {
			case !ok:
			case key.Kind() == value.KindArray || key.Kind() == value.KindObject:
				// t:[5] and t:[5f] are two records, and equal.
				point := value.Bound{Kind: value.Included, Value: key}
				r.add(recordSpan(table.Space, &value.Span{Begin: point, End: point}))
			default:
				if encoded := keys.AppendRecordKey(nil, key); c.plan.records.idAt+len(encoded) <= kv.MaxKeyBytes {
					r.listed = append(r.listed, encoded)
				}
			}
		}
	case within:
		for _, bound := range []*value.Bound{&l.bounds.Begin, &l.bounds.End} {
			if key, ok := ownKey(bound.Value); ok {
				bound.Value = key
			} else if bound.Kind != value.Unbounded {
				*bound, r.exact = value.Bound{}, false
			}
		}
		r.rank = rank{ends: l.ends(), stops: c.want > 0 && r.ordered}
		if r.rank.ends == 0 {
			return nil
		}
		r.add(recordSpan(table.Space, &l.bounds))
	default:
		return nil
	}
	return c.offer(r)
}

// readCountIndex uses a COUNT index that has the query's condition.
//
//	WHERE lit = true  the index's counters, or its list of rows
func readCountIndex(c *chooser) error {
	if c.clause != c.plan.where {
		return nil
	}
	for _, counter := range c.plan.counters {
		if !counter.applies(c.operands) {
			continue
		}
		r := tableScan(c.plan, c.order)
		r.exact, r.counter = true, counter.index
		if counter.index.Def.Count.Where != nil {
			r.spans[0] = prefixSpan(ordered.AppendMembers(nil, counter.index), counter.index, roleMembers)
			r.rank.pinned = maxTerms
		}
		return c.offer(r)
	}
	return nil
}

// readIndexes reads one index, by a prefix of its columns and in their order.
//
//	WHERE a = 1 AND b > 2              one range of (a, b)
//	WHERE a IN [1, 2] ORDER BY b DESC  two ranges, merged backwards
//	WHERE tags CONTAINS 'x'            one range of the elements of tags
//	ORDER BY a LIMIT 5                 the start of (a)
func readIndexes(c *chooser) error {
	for i := range c.clause.lookups {
		r, ok, err := c.indexRoute(&c.clause.lookups[i])
		if err == nil && ok {
			err = c.offer(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// uniteBranches reads each branch of an OR by its own best route.
//
//	WHERE a = 1 OR b = 2  a range of (a) and one of (b), merged by id
func uniteBranches(c *chooser) error {
	for _, branches := range c.clause.choices {
		if c.found && c.best.rank.few {
			return nil
		}
		r, ok, err := c.union(branches)
		if err == nil && ok {
			err = c.offer(r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *chooser) union(branches []*clause) (r route, ok bool, err error) {
	r.exact = !c.clause.opaque && len(c.clause.choices) == 1
	r.orderByID(c.order)
	for _, branch := range branches {
		part := chooser{plan: c.plan, operands: c.operands, tx: c.tx, clause: branch}
		if err := part.choose(); err != nil || !part.found {
			return route{}, false, err
		}
		if part.best.isEmpty() {
			continue
		}
		if r.isEmpty() || part.best.rank.compare(r.rank) < 0 {
			r.rank = part.best.rank
		}
		r.spans, r.listed = append(r.spans, part.best.spans...), append(r.listed, part.best.listed...)
		r.exact = r.exact && part.best.exact
	}
	slices.SortFunc(r.listed, bytes.Compare)
	r.listed = slices.CompactFunc(r.listed, bytes.Equal)
	return r, true, nil
}
