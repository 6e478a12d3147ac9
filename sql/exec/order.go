package exec

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// ordering is a compiled ORDER BY. Rows with equal keys keep the order in which
// they came, so an answer is the same whether or not an index gave the order.
type ordering struct {
	terms []orderTerm
	// projectsFirst says that a key needs a column that may not be evaluated
	// twice. Otherwise only the rows that survive LIMIT are projected.
	projectsFirst bool
	// stored is the order in terms of the source row's fields, if it has one.
	stored []syntax.OrderTerm
}

type orderTerm struct {
	syntax.OrderTerm
	key       evalFunc
	ofColumns bool // key reads the projected row.
}

func (c *compiler) ordering(e *syntax.Select, need *fieldSet) *ordering {
	if e.Order.Random {
		return &ordering{terms: []orderTerm{{key: func(*Tx) (value.Value, error) { return value.Int(rand.Int64()), nil }}}}
	}
	o := &ordering{}
	for _, term := range e.Order.Terms {
		compiled, source := orderTerm{OrderTerm: term}, sourceExpr(&e.Projection, term.Path)
		switch {
		case e.Group != nil && e.Projection.Value:
			compiled.key, compiled.ofColumns = c.param(&syntax.Param{Name: "this"}), true
		case e.Group != nil || source != term.Path && varies(source) && !e.Projection.Value:
			compiled.key, compiled.ofColumns, o.projectsFirst = c.path(term.Path), true, true
		default:
			compiled.key = c.value(source)
			need.add(source)
		}
		if path, ok := source.(*syntax.Path); ok && path.Start == nil && !compiled.ofColumns && len(e.Split) == 0 {
			term.Path = path
			o.stored = append(o.stored, term)
		}
		o.terms = append(o.terms, compiled)
	}
	if len(o.stored) < len(o.terms) {
		o.stored = nil
	}
	return o
}

func (term *orderTerm) compare(a, b value.Value) int {
	if term.Descending {
		a, b = b, a
	}
	if (term.Collate || term.Numeric) && a.Kind() == value.KindString && b.Kind() == value.KindString {
		return value.CompareText(a.Str(), b.Str(), term.Collate, term.Numeric)
	}
	return value.Compare(a, b)
}

// sorter puts rows in order. When only the first keep are wanted it holds at
// most twice that many, and turns the rest away after one comparison.
type sorter struct {
	*ordering
	keep    int
	entries []sortEntry
	cutoff  []value.Value // The keys of the last row wanted so far.
	keys    []value.Value // Room for the keys of coming rows.
	count   int
}

type sortEntry struct {
	keys    []value.Value
	row     value.Value
	arrival int
}

func (s *sorter) compareKeys(a, b []value.Value) int {
	for i := range s.terms {
		if order := s.terms[i].compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

// add takes the current row. p is nil if that is projected already.
func (s *sorter) add(t *Tx, row value.Value, p *projection) (err error) {
	if s.projectsFirst && p != nil {
		if row, err = p.apply(t, row); err != nil {
			return err
		}
	}
	width := len(s.terms)
	if len(s.keys) < width {
		s.keys = make([]value.Value, width*min(max(len(s.entries), 8), 512))
	}
	keys := s.keys[:width]
	for i := range s.terms {
		if term := &s.terms[i]; term.ofColumns {
			keys[i], err = t.on(row, term.key)
		} else {
			keys[i], err = term.key(t)
		}
		if err != nil {
			return err
		}
	}
	if s.cutoff != nil && s.compareKeys(keys, s.cutoff) >= 0 {
		return nil
	}
	s.keys, s.count = s.keys[width:], s.count+1
	s.entries = append(s.entries, sortEntry{keys, row, s.count})
	if s.keep > 0 && len(s.entries)/2 >= max(s.keep, 16) {
		s.sort()
		s.entries = s.entries[:s.keep]
		s.cutoff = s.entries[s.keep-1].keys
	}
	return nil
}

func (s *sorter) sort() {
	slices.SortFunc(s.entries, func(a, b sortEntry) int {
		if order := s.compareKeys(a.keys, b.keys); order != 0 {
			return order
		}
		return cmp.Compare(a.arrival, b.arrival)
	})
}

func (s *sorter) each(sink rowSink) error {
	s.sort()
	for _, entry := range s.entries {
		if more, err := sink(entry.row); !more || err != nil {
			return err
		}
	}
	return nil
}
