// Package aggregate holds the functions that fold a group of rows into one value.
// SELECT … GROUP and views both use them, and so always agree.
//
// Except for the functions that gather values into an array or a string, a result
// and its type depend only on which values were added, never on their order. A
// function over numbers or datetimes skips values of other kinds.
package aggregate

import (
	"fmt"
	"math"

	"github.com/varodb/varo/sql/value"
)

// Accumulator folds the values of one group. Add may follow Result.
type Accumulator interface {
	Add(value.Value) error
	Result() (value.Value, error)
}

// Reversible is an Accumulator that can take a value back, and whose state can be
// stored and does not grow with the group.
type Reversible interface {
	Accumulator
	// Remove undoes the Add of an identical value.
	Remove(value.Value) error
	State() value.Value
	// Restore gives a new accumulator what State returned.
	Restore(value.Value) error
}

// Ranking is an Accumulator whose result is the first of its values in an order.
type Ranking interface {
	Accumulator
	// AppendRank appends bytes that sort as v does in that order, or reports that
	// v is skipped. Only identical values have equal ranks.
	AppendRank(dst []byte, v value.Value) ([]byte, bool)
}

// Func is an aggregate function.
type Func struct {
	Name string
	// New returns an accumulator for an empty group.
	New func() Accumulator
	// Gathers says that its accumulator keeps every value, and so grows with the group.
	Gathers bool

	takes *value.Type // Nil takes anything.
}

// Check refuses a value that is present and that f would skip for its kind.
func (f *Func) Check(v value.Value) error {
	if f.takes == nil || v.IsNullish() || f.takes.Accepts(v) {
		return nil
	}
	return fmt.Errorf("%s() takes a %s, not a value of type %s", f.Name, f.takes, v.TypeName())
}

var (
	number   = &value.Type{Kind: value.TypeNumber}
	datetime = &value.Type{Kind: value.TypeDatetime}
)

// Collect gathers values into an array.
var Collect = gathering("array::group", value.Array)

var funcs = []*Func{
	{Name: "count", New: func() Accumulator { return new(counter) }},
	{Name: "math::sum", takes: number, New: func() Accumulator { return &moments{result: (*moments).sum} }},
	{Name: "math::mean", takes: number, New: func() Accumulator { return &moments{result: (*moments).mean} }},
	{Name: "math::variance", takes: number, New: func() Accumulator { return &moments{result: (*moments).variance, squares: new(exact)} }},
	{Name: "math::stddev", takes: number, New: func() Accumulator { return &moments{result: (*moments).deviation, squares: new(exact)} }},
	ranking("math::min", number, least, value.Float(math.Inf(1))),
	ranking("math::max", number, greatest, value.Float(math.Inf(-1))),
	ranking("time::min", datetime, least, value.LastDatetime),
	ranking("time::max", datetime, greatest, value.FirstDatetime),
	Collect,
	gathering("array::distinct", func(items []value.Value) value.Value { return value.Array(value.Distinct(items)) }),
	gathering("array::join", join),
	gathering("math::median", median),
}

// Lookup returns the aggregate form of a built-in function, or nil if it has none.
// count() without an argument is fed true. array::join has no separator here: a
// call that gives one applies the built-in to what Collect gathers.
func Lookup(name string) *Func {
	for _, f := range funcs {
		if f.Name == name {
			return f
		}
	}
	return nil
}

// counter counts truthy values.
type counter int64

func (c *counter) Add(v value.Value) error    { return c.change(v, 1) }
func (c *counter) Remove(v value.Value) error { return c.change(v, -1) }

func (c *counter) change(v value.Value, by counter) error {
	if v.Truthy() {
		*c += by
	}
	return nil
}

func (c *counter) Result() (value.Value, error) { return c.State(), nil }
func (c *counter) State() value.Value           { return value.Int(int64(*c)) }

func (c *counter) Restore(state value.Value) error {
	*c = counter(state.Int())
	return nil
}
