package plan

import (
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/ordered"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

const (
	// maxCombinations bounds the spans that lists on several columns multiply to.
	maxCombinations = 1024
	// maxStrays is how many irregular rows make an index worse than none.
	maxStrays = 1024
	// afterValue follows a value's key to pass all keys that go on from it, since
	// no value and no record key begins with this byte.
	afterValue = 0xFF
)

// match is how far the terms of a clause reach into the columns of an index.
type match struct {
	*lookup
	pinned   [][]value.Value // The values that each leading column may have.
	elements int             // The pinned column whose values are list elements, or -1.
	next     limit           // Bounds on the column after those.
	proven   int
}

func (c *chooser) match(l *lookup) match {
	m := match{lookup: l, elements: -1}
	combinations := 1
	for i, column := range l.columns {
		// A column that repeats an earlier one meets the same terms again.
		repeated := slices.ContainsFunc(l.columns[:i], func(earlier columnTerms) bool { return earlier.path == column.path })
		lim := limitOf(c.clause, column.terms, c.operands)
		if repeated || lim.form == unlimited || lim.form == holdsOneOf && m.elements >= 0 ||
			combinations > 1 && combinations*len(lim.points) > max(combinations, maxCombinations) {
			break
		}
		m.proven += lim.proven
		if lim.form == within {
			m.next = lim
			break
		}
		if lim.form == holdsOneOf {
			m.elements = i
		}
		m.pinned = append(m.pinned, lim.points)
		combinations *= len(lim.points)
	}
	return m
}

// isConstant reports whether path is a column that has one value on every row.
func (m *match) isConstant(path string) bool {
	for i, points := range m.pinned {
		if m.columns[i].path == path {
			return len(points) == 1 && i != m.elements && path != idPath // Two records can have equal ids.
		}
	}
	return false
}

// sortColumn returns the column from which the entries sort as order asks. The
// terms must name all that follow it, or ties would not come by id.
func (m *match) sortColumn(order []orderTerm) (first int, idsDown, ok bool) {
	if len(order) == 0 || order[0].path == "" {
		return 0, false, false
	}
	first = slices.IndexFunc(m.columns, func(c columnTerms) bool { return c.path == order[0].path })
	if first < 0 || first > len(m.pinned) || first <= m.elements {
		return 0, false, false
	}
	rest := order
	for i, column := range m.columns[first:] {
		if m.isConstant(column.path) {
			continue
		}
		if len(rest) == 0 || column.path == "" || rest[0] != (orderTerm{column.path, order[0].descending}) {
			return 0, false, false
		}
		if column.path == idPath { // Equal ids tie in the column, and only the key that follows it parts them.
			return first, order[0].descending, first+i == len(m.columns)-1
		}
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return first, false, true
	}
	return first, rest[0].descending, rest[0].path == idPath
}

func (c *chooser) indexRoute(l *lookup) (r route, ok bool, err error) {
	m := c.match(l)
	order := c.order
	if len(order) > 0 && len(m.pinned) > 0 {
		order = slices.DeleteFunc(slices.Clone(order), func(t orderTerm) bool { return m.isConstant(t.path) })
	}
	sortColumn, idsDown, sorts := m.sortColumn(order)
	r.rank = rank{pinned: len(m.pinned), ends: m.next.ends()}
	// A whole index in order costs a get for each row: more than a scan and a sort.
	narrows := r.rank != rank{}
	if !narrows && (!sorts || c.want == 0) {
		return route{}, false, nil
	}
	r.rank.few = l.index.Def.Unique && len(m.pinned) == len(l.columns) && !slices.ContainsFunc(m.pinned, holdsNullish)
	r.exact = c.provenBy(m.proven)
	fitted := m.addSpans(&r, sortColumn)

	traits, err := ordered.ReadTraits(c.tx, l.index)
	if err != nil {
		return route{}, false, err
	}
	irregular, usable, err := c.irregularSpans(&m, traits)
	if err != nil || !usable {
		return route{}, false, err
	}
	r.disjoint = m.elements < 0 && fitted && len(irregular) == 0
	if !fitted || len(irregular) > 0 {
		// These spans also hold rows on which the pinned columns differ.
		r.spans, r.exact, sorts, order = append(r.spans, irregular...), false, false, c.order
	}
	if sorts && traits&ordered.HasCutEntries == 0 {
		r.ordered, r.byColumns, r.columnsDown, r.idsDown = true, true, order[0].descending, idsDown
		r.rank.stops = c.want > 0
		return r, true, nil
	}
	r.orderByID(order)
	r.rank.stops = c.want > 0 && r.ordered && r.inIDOrder()
	return r, narrows, nil
}

func holdsNullish(points []value.Value) bool {
	return slices.ContainsFunc(points, value.Value.IsNullish)
}

// addSpans adds a span for each combination of the pinned values. It reports
// whether all bounds were short enough to be kept as they are.
func (m *match) addSpans(r *route, sortColumn int) (fitted bool) {
	prefix, role := make([]byte, 0, 64), roleValues
	if m.elements >= 0 {
		prefix, role = ordered.AppendElements(prefix, m.index, m.elements), roleElements
	} else {
		prefix = ordered.AppendWhole(prefix, m.index)
	}
	fitted = true
	combine(prefix, m.pinned, sortColumn, 0, func(prefix []byte, sortAt int) {
		s := span{index: m.index, role: role, sortAt: sortAt}
		if len(m.pinned) == len(m.columns) {
			s.idAt = len(prefix)
		}
		fitted = s.bound(prefix, m.next.bounds) && fitted
		r.add(s)
	})
	return fitted
}

// combine calls visit with prefix followed by each combination of one value a
// column, and with the offset at which the column numbered mark begins.
func combine(prefix []byte, columns [][]value.Value, mark, markAt int, visit func(prefix []byte, markAt int)) {
	if mark == 0 {
		markAt = len(prefix)
	}
	if len(columns) == 0 {
		visit(prefix, markAt)
		return
	}
	for _, v := range columns[0] {
		combine(keys.AppendValue(prefix, v), columns[1:], mark-1, markAt, visit)
	}
}

// bound makes s span the entries in which a value within bounds follows prefix.
// Where that takes more bytes than entries keep, it spans more and reports false.
func (s *span) bound(prefix []byte, bounds value.Span) (fitted bool) {
	both := append(make([]byte, 0, 2*len(prefix)+32), prefix...)
	if bounds.Begin.Kind != value.Unbounded {
		both = keys.AppendValue(both, bounds.Begin.Value)
	}
	if bounds.Begin.Kind == value.Excluded {
		both = append(both, afterValue)
	}
	split := len(both)
	both = append(both, prefix...)
	if bounds.End.Kind != value.Unbounded {
		both = keys.AppendValue(both, bounds.End.Value)
	}
	if bounds.End.Kind != value.Excluded {
		both = append(both, afterValue)
	}
	s.start, s.end = both[:split:split], both[split:]
	if len(s.start) <= ordered.CutBytes && len(s.end) <= ordered.CutBytes {
		return true
	}
	s.start, s.idAt = s.start[:min(split, ordered.CutBytes)], 0
	if len(s.end) > ordered.CutBytes {
		s.end = kv.AppendPrefixEnd(nil, s.end[:ordered.CutBytes])
	}
	return false
}

// nonLists are the values, other than lists, in which CONTAINS may find
// something: strings, objects, ranges and more. All sort below or above lists.
var nonLists = []value.Span{
	{Begin: value.Bound{Kind: value.Excluded, Value: value.Null}, End: value.Bound{Kind: value.Excluded, Value: value.Array(nil)}},
	{Begin: value.Bound{Kind: value.Included, Value: value.Object(nil)}},
}

// irregularSpans returns the spans that hold rows which may meet the terms of m
// although their entries do not say so. There are seldom any.
func (c *chooser) irregularSpans(m *match, traits ordered.Traits) (found []span, usable bool, err error) {
	var suspects []span
	if traits&ordered.HasStrays != 0 {
		suspects = append(suspects, prefixSpan(ordered.AppendStrays(nil, m.index), m.index, roleStrays))
	}
	if m.elements >= 0 {
		combine(ordered.AppendWhole(nil, m.index), m.pinned[:m.elements], 0, 0, func(prefix []byte, _ int) {
			for _, bounds := range nonLists {
				s := span{index: m.index, role: roleNonLists}
				s.bound(prefix, bounds)
				suspects = append(suspects, s)
			}
		})
	}
	room := maxStrays
	for i, s := range suspects {
		n, err := countKeys(c.tx, suspects[i:i+1], room)
		if room -= n; err != nil || room == 0 {
			return nil, false, err
		}
		if n > 0 {
			found = append(found, s)
		}
	}
	return found, true, nil
}
