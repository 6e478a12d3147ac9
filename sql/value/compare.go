package value

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strings"
)

// Compare orders all values totally, and returns -1, 0 or 1. Numbers compare by
// what they stand for (see AsDecimal): -0 equals 0, and NaN equals itself and
// follows every other number.
func Compare(a, b Value) int {
	if a.kind != b.kind {
		if a.IsNumber() && b.IsNumber() {
			return compareMixedNumbers(a, b)
		}
		return cmp.Compare(a.kind, b.kind)
	}
	switch a.kind {
	case KindInt, KindBool:
		return cmp.Compare(a.Int(), b.Int())
	case KindFloat:
		return compareFloats(a.Float(), b.Float())
	case KindString, KindTable:
		return strings.Compare(a.Str(), b.Str())
	case KindDatetime:
		return cmp.Or(cmp.Compare(a.Int(), b.Int()), cmp.Compare(a.aux, b.aux))
	case KindDuration:
		return cmp.Or(cmp.Compare(a.num, b.num), cmp.Compare(a.aux, b.aux))
	}
	return compareBoxed(a, b)
}

func compareBoxed(a, b Value) int {
	switch a.kind {
	case KindDecimal:
		return a.Decimal().Cmp(b.Decimal())
	case KindUUID:
		x, y := a.UUID(), b.UUID()
		return bytes.Compare(x[:], y[:])
	case KindBytes:
		return bytes.Compare(a.Bytes(), b.Bytes())
	case KindArray, KindSet:
		return slices.CompareFunc(a.Items(), b.Items(), Compare)
	case KindObject:
		return slices.CompareFunc(a.Fields(), b.Fields(), func(x, y Field) int {
			return compareNamed(x.Name, y.Name, x.Value, y.Value)
		})
	case KindRecord:
		x, y := a.Record(), b.Record()
		return compareNamed(x.Table, y.Table, x.Key, y.Key)
	case KindGeometry:
		return cmp.Or(cmp.Compare(GeometryRank(a), GeometryRank(b)), Compare(GeometryObject(a), GeometryObject(b)))
	case KindFile:
		x, y := (*file)(a.ptr), (*file)(b.ptr)
		return cmp.Or(strings.Compare(x.bucket, y.bucket), strings.Compare(x.key, y.key))
	case KindRegex:
		return strings.Compare(a.Regex().String(), b.Regex().String())
	case KindRange:
		if order := compareBounds(a.Range().Begin, b.Range().Begin); order != 0 {
			return order
		}
		return compareBounds(a.Range().End, b.Range().End)
	case KindClosure:
		return strings.Compare(a.Closure().Source(), b.Closure().Source())
	}
	return 0
}

func compareNamed(nameA, nameB string, a, b Value) int {
	if nameA != nameB {
		return strings.Compare(nameA, nameB)
	}
	return Compare(a, b)
}

func compareBounds(a, b Bound) int {
	if a.Kind != b.Kind || a.Kind == Unbounded {
		return cmp.Compare(a.Kind, b.Kind)
	}
	return Compare(a.Value, b.Value)
}

// compareFloats negates both sides because cmp.Compare puts NaN first.
func compareFloats(a, b float64) int { return cmp.Compare(-b, -a) }

func compareMixedNumbers(a, b Value) int {
	if a.kind > b.kind {
		return -compareMixedNumbers(b, a)
	}
	if b.kind == KindFloat {
		// Rounding keeps order, so only a tie needs the int's low bits.
		if order := compareFloats(float64(a.Int()), b.Float()); order != 0 {
			return order
		}
		if whole, ok := b.AsInt(); ok {
			return cmp.Compare(a.Int(), whole)
		}
		return -1
	}
	if d, finite := a.AsDecimal(); finite {
		return d.Cmp(b.Decimal())
	}
	return compareFloats(a.Float(), 0)
}

// Same reports whether a and b sort together. It is the == operator.
func Same(a, b Value) bool {
	if a.kind == b.kind {
		switch a.kind {
		case KindInt, KindBool:
			return a.num == b.num
		case KindString:
			return a.Str() == b.Str()
		}
	}
	return Compare(a, b) == 0
}

// Equal is the = operator: Same, except that a regex equals the strings that it
// matches.
func Equal(a, b Value) bool {
	switch {
	case a.kind == KindString && b.kind == KindRegex:
		return b.Regex().MatchString(a.Str())
	case a.kind == KindRegex && b.kind == KindString:
		return a.Regex().MatchString(b.Str())
	}
	return Same(a, b)
}

// Identical reports whether nothing can tell a from b: unlike Same, it tells 1
// from 1f, 0f from -0f and 1dec from 1.0dec, at any depth.
func Identical(a, b Value) bool {
	if a.kind != b.kind {
		return false
	}
	switch a.kind {
	case KindFloat:
		return a.num == b.num || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
	case KindDecimal:
		return a.Decimal().CmpTotal(b.Decimal()) == 0
	case KindArray, KindSet:
		return slices.EqualFunc(a.Items(), b.Items(), Identical)
	case KindObject:
		if a.aux == objectEncoded && b.aux == objectEncoded {
			return bytes.Equal(a.encoded(), b.encoded())
		}
		return a.Len() == b.Len() && slices.EqualFunc(a.Fields(), b.Fields(), func(x, y Field) bool {
			return x.Name == y.Name && Identical(x.Value, y.Value)
		})
	case KindRecord:
		return a.Record().Table == b.Record().Table && Identical(a.Record().Key, b.Record().Key)
	case KindRange:
		return identicalBounds(a.Range().Begin, b.Range().Begin) && identicalBounds(a.Range().End, b.Range().End)
	case KindGeometry:
		return Identical(GeometryObject(a), GeometryObject(b))
	}
	return Same(a, b)
}

func identicalBounds(a, b Bound) bool {
	return a.Kind == b.Kind && (a.Kind == Unbounded || Identical(a.Value, b.Value))
}
