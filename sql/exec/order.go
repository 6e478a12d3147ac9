package exec

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// ordering is a compiled ORDER BY. Rows with equal keys keep the order in which
// they came, so an answer is the same whether or not an index gave the order.
type ordering struct {
	terms []orderTerm
	// projectsFirst is needed where a key reads a column that may not be evaluated
	// twice. Without it, only the rows that survive LIMIT are projected.
	projectsFirst bool
	// stored is the order in terms of the source row's fields, if it has one.
	stored []syntax.OrderTerm
	tuples spill.Order
}

type orderTerm struct {
	syntax.OrderTerm
	key       evalFunc
	ofColumns bool // key reads the projected row.
	isID      bool
}

func (c *compiler) ordering(e *syntax.Select, need *analyze.FieldSet) *ordering {
	// Without a window every row is projected, and is best so while it is at hand.
	o := &ordering{projectsFirst: e.Limit == nil && e.Start == nil && !analyze.Varies(e)}
	o.tuples.Compare = o.compareKeys
	if !slices.ContainsFunc(e.Order.Terms, func(term syntax.OrderTerm) bool { return term.Collate || term.Numeric }) {
		o.tuples.AppendKey = o.appendKey
	}
	if e.Order.Random {
		o.terms = []orderTerm{{key: func(*Tx) (value.Value, error) { return value.Int(rand.Int64()), nil }}}
		return o
	}
	for _, term := range e.Order.Terms {
		compiled, source := orderTerm{OrderTerm: term}, analyze.SourceExpr(&e.Projection, term.Path)
		switch {
		case e.Group != nil && e.Projection.Value:
			compiled.key, compiled.ofColumns = c.param(&syntax.Param{Name: "this"}), true
		case e.Group != nil || source != term.Path && analyze.Varies(source) && !e.Projection.Value:
			compiled.key, compiled.ofColumns, o.projectsFirst = c.path(term.Path), true, true
		default:
			compiled.key = c.value(source)
			need.Add(source)
		}
		if path, ok := source.(*syntax.Path); ok && path.Start == nil && !compiled.ofColumns && len(e.Split) == 0 {
			name, _ := analyze.FirstField(path.Parts)
			term.Path, compiled.isID = path, name == "id" && len(path.Parts) == 1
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
	if order := value.Compare(a, b); order != 0 || !term.isID {
		return order
	}
	return bytes.Compare(appendIDSpelling(nil, a), appendIDSpelling(nil, b))
}

// appendIDSpelling tells apart ids that are equal and yet two records, as t:[1] and
// t:[1f] are, in the order that a table has them.
func appendIDSpelling(dst []byte, id value.Value) []byte {
	if id.Kind() != value.KindRecord {
		return dst
	}
	if key := id.Record().Key; key.Kind() == value.KindArray || key.Kind() == value.KindObject {
		return keys.AppendRecordKey(dst, key)
	}
	return dst
}

// sorter puts rows in order, as tuples of their keys and then the row.
type sorter struct {
	*ordering
	sorted spill.Sorter
	tuple  []value.Value
}

// sorter returns a sorter of which only the first keep rows are wanted, or all if 0.
func (o *ordering) sorter(t *Tx, keep int) *sorter {
	width := len(o.terms) + 1
	return &sorter{o, t.work.Sorter(width, keep, &o.tuples), make([]value.Value, width)}
}

func (o *ordering) compareKeys(a, b []value.Value) int {
	for i := range o.terms {
		if order := o.terms[i].compare(a[i], b[i]); order != 0 {
			return order
		}
	}
	return 0
}

func (o *ordering) appendKey(dst []byte, tuple []value.Value) []byte {
	for i := range o.terms {
		start := len(dst)
		if dst = keys.AppendValue(dst, tuple[i]); o.terms[i].isID {
			dst = appendIDSpelling(dst, tuple[i])
		}
		if o.terms[i].Descending {
			for at := start; at < len(dst); at++ {
				dst[at] = ^dst[at]
			}
		}
	}
	return dst
}

// add takes the current row. p is nil if that is projected already.
func (s *sorter) add(t *Tx, row value.Value, p *projection) (err error) {
	if s.projectsFirst && p != nil {
		if row, err = p.apply(t, row); err != nil {
			return err
		}
	}
	for i := range s.terms {
		if term := &s.terms[i]; term.ofColumns {
			s.tuple[i], err = t.on(row, term.key)
		} else {
			s.tuple[i], err = term.key(t)
		}
		if err != nil {
			return err
		}
	}
	s.tuple[len(s.terms)] = row
	return s.sorted.Add(s.tuple)
}

func (s *sorter) each(sink rowSink) error {
	return s.sorted.Drain(func(tuple []value.Value) (bool, error) { return sink(tuple[len(s.terms)]) })
}
