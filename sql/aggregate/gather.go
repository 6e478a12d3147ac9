package aggregate

import (
	"slices"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// gatherer keeps every value, for a function that needs them all.
type gatherer struct {
	items  []value.Value
	result func(items []value.Value) value.Value // Does not change items.
}

func gathering(name string, result func([]value.Value) value.Value) *Func {
	return &Func{Name: name, Gathers: true, New: func() Accumulator { return &gatherer{result: result} }}
}

func (g *gatherer) Add(v value.Value) error {
	g.items = append(g.items, v)
	return nil
}

func (g *gatherer) Result() (value.Value, error) { return g.result(g.items), nil }

func join(items []value.Value) value.Value {
	var text strings.Builder
	for _, item := range items {
		text.WriteString(item.RawString())
	}
	return value.String(text.String())
}

// median is the middle number, the float halfway between the middle two, or NONE.
func median(items []value.Value) value.Value {
	numbers := slices.DeleteFunc(slices.Clone(items), func(v value.Value) bool { return !v.IsNumber() })
	slices.SortFunc(numbers, least.compare)
	switch n := len(numbers); {
	case n == 0:
		return value.None
	case n%2 == 1:
		return numbers[n/2]
	default:
		return value.Float(numbers[n/2-1].AsFloat()/2 + numbers[n/2].AsFloat()/2)
	}
}
