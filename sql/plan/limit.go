package plan

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// limit is what the terms on one path say of its value, given their operands.
// Only one form is set: the value is one of points, or a list that holds one of
// points, or it lies within bounds.
type limit struct {
	form   form
	points []value.Value // Sorted and distinct.
	bounds value.Span
	proven int // How many terms every value within the limit meets.
}

type form uint8

const (
	unlimited form = iota
	within
	holdsOneOf
	oneOf
)

// limitOf returns the narrowest limit that the given terms of c set.
func limitOf(c *clause, terms []int, operands []value.Value) limit {
	var best, ranged limit
	for _, i := range terms {
		l := c.terms[i].limit(operands)
		switch {
		case l.form == within:
			ranged.narrow(l.bounds)
		case l.form > best.form || l.form == best.form && len(l.points) < len(best.points):
			best = l
		}
	}
	if best.form == unlimited {
		return ranged
	}
	return best
}

func (t *term) limit(operands []value.Value) limit {
	first := operands[t.operands[0] : t.operands[0]+1]
	operand := first[0]
	switch t.op {
	case opEqual:
		points := first
		for _, i := range t.operands[1:] {
			points = append(slices.Clip(points), operands[i])
		}
		return pointLimit(oneOf, points)
	case opIn:
		if operand.Kind() == value.KindRange {
			return limit{form: within, bounds: *operand.Range()}
		}
		if operand.IsList() {
			return pointLimit(oneOf, operand.Items())
		}
	case opLess:
		return limit{form: within, bounds: value.Span{End: value.Bound{Kind: value.Excluded, Value: operand}}}
	case opLessEqual:
		return limit{form: within, bounds: value.Span{End: value.Bound{Kind: value.Included, Value: operand}}}
	case opGreater:
		return limit{form: within, bounds: value.Span{Begin: value.Bound{Kind: value.Excluded, Value: operand}}}
	case opGreaterEqual:
		return limit{form: within, bounds: value.Span{Begin: value.Bound{Kind: value.Included, Value: operand}}}
	case opContains:
		return t.elementLimit(first)
	case opContainsAny:
		if operand.IsList() {
			return t.elementLimit(operand.Items())
		}
	case opContainsAll:
		if operand.IsList() && len(operand.Items()) > 0 {
			l := t.elementLimit(operand.Items()[:1])
			if len(operand.Items()) > 1 {
				l.proven = 0
			}
			return l
		}
	}
	return limit{}
}

func (t *term) elementLimit(elements []value.Value) limit {
	if !t.spread {
		return pointLimit(holdsOneOf, elements)
	}
	// .* turns links into objects or NONE, also within lists, so an index of what
	// is stored cannot find those; and a link that it does find may be gone.
	if slices.ContainsFunc(elements, func(v value.Value) bool {
		return v.IsNullish() || v.IsList() || v.Kind() == value.KindObject
	}) {
		return limit{}
	}
	l := pointLimit(holdsOneOf, elements)
	l.proven = 0
	return l
}

func pointLimit(form form, points []value.Value) limit {
	// A regex equals whatever it matches, which no key range holds.
	if slices.ContainsFunc(points, func(v value.Value) bool { return v.Kind() == value.KindRegex }) {
		return limit{}
	}
	if len(points) > 1 {
		points = value.Set(slices.Clone(points)).Items()
	}
	return limit{form: form, points: points, proven: 1}
}

// narrow adds one more term's bounds to l.
func (l *limit) narrow(by value.Span) {
	l.form = within
	l.proven++
	l.bounds.Begin = tighter(l.bounds.Begin, by.Begin, +1)
	l.bounds.End = tighter(l.bounds.End, by.End, -1)
}

// tighter returns the bound that lies further inwards, which is upwards for +1.
func tighter(a, b value.Bound, inwards int) value.Bound {
	if a.Kind == value.Unbounded {
		return b
	}
	if b.Kind == value.Unbounded {
		return a
	}
	if further := value.Compare(b.Value, a.Value) * inwards; further > 0 || further == 0 && b.Kind == value.Excluded {
		return b
	}
	return a
}

// ends counts the bounds that l has.
func (l *limit) ends() (n int) {
	for _, bound := range []value.Bound{l.bounds.Begin, l.bounds.End} {
		if bound.Kind != value.Unbounded {
			n++
		}
	}
	return n
}
