package aggregate

import (
	"errors"
	"math"
	"math/big"

	"github.com/cockroachdb/apd/v3"

	"github.com/varodb/varo/sql/value"
)

// What moments counts.
const (
	numbers = iota
	floats
	decimals
	nans
	infinities
	negativeInfinities
	tallies
)

// moments keeps the exact count, sum and sum of squares of numbers, and rounds
// only its result.
type moments struct {
	tally   [tallies]int64
	binary  exact  // The sum of the ints and finite floats.
	decimal exact  // The sum of the decimals.
	squares *exact // Nil unless the result needs it.
	result  func(*moments) value.Value
}

func (m *moments) Add(v value.Value) error    { return m.change(v, 1) }
func (m *moments) Remove(v value.Value) error { return m.change(v, -1) }

func (m *moments) change(v value.Value, sign int64) (err error) {
	if !v.IsNumber() {
		return nil
	}
	m.tally[numbers] += sign
	switch v.Kind() {
	case value.KindInt:
		m.binary.addInt(v.Int(), sign)
	case value.KindDecimal:
		m.tally[decimals] += sign
		err = m.decimal.addDecimal(v.Decimal(), sign)
	default:
		m.tally[floats] += sign
		if tally, special := tallyOfSpecial(v.Float()); special {
			m.tally[tally] += sign
			return nil
		}
		err = m.binary.addFloat(float64(sign) * v.Float())
	}
	if err != nil || m.squares == nil {
		return err
	}
	return m.squares.addSquare(v, sign)
}

func tallyOfSpecial(f float64) (tally int, special bool) {
	switch {
	case math.IsNaN(f):
		return nans, true
	case f < 0:
		return negativeInfinities, math.IsInf(f, 0)
	}
	return infinities, math.IsInf(f, 0)
}

// special returns the sum of the floats that are not finite, if there are any.
func (m *moments) special() (float64, bool) {
	up, down := m.tally[infinities] > 0, m.tally[negativeInfinities] > 0
	switch {
	case m.tally[nans] > 0 || up && down:
		return math.NaN(), true
	case up:
		return math.Inf(1), true
	}
	return math.Inf(-1), down
}

func (m *moments) Result() (value.Value, error) { return m.result(m), nil }

// sum has the widest type among the numbers. Ints that overflow give a decimal,
// and decimals that overflow a float.
func (m *moments) sum() value.Value {
	if f, special := m.special(); special {
		return value.Float(f)
	}
	if m.tally[decimals] == 0 {
		if m.tally[floats] > 0 {
			return value.Float(m.binary.float())
		}
		if n, fits := m.binary.smallWhole(); fits {
			return value.Int(n)
		}
	}
	if sum, err := m.decimalSum(); err == nil {
		return sum.Normalized()
	}
	f, _ := m.ratio().Float64()
	return value.Float(f)
}

// decimalSum lets the floats' sum stand for its shortest digits, as + does, so
// that 1dec and 0.1f make 1.1dec.
func (m *moments) decimalSum() (value.Value, error) {
	floatSum := exact{partials: m.binary.partials, rest: m.binary.rest}
	fromFloats, finite := value.Float(floatSum.float()).AsDecimal()
	if !finite {
		return value.None, errors.New("the sum is not finite")
	}
	total := exact{rest: apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(m.binary.whole()), 0)}
	err := total.addDecimal(fromFloats, 1)
	if err == nil && m.decimal.rest != nil {
		err = total.addDecimal(m.decimal.rest, 1)
	}
	if err != nil {
		return value.None, err
	}
	return value.Decimal(total.rest)
}

func (m *moments) ratio() *big.Rat { return new(big.Rat).Add(m.binary.ratio(), m.decimal.ratio()) }

// mean is a float, and NaN for no numbers.
func (m *moments) mean() value.Value {
	if f, special := m.special(); special {
		return value.Float(f)
	}
	if m.tally[decimals] == 0 {
		if sum := m.binary.float(); !math.IsInf(sum, 0) {
			return value.Float(sum / float64(m.tally[numbers]))
		}
	}
	f, _ := new(big.Rat).Quo(m.ratio(), big.NewRat(m.tally[numbers], 1)).Float64()
	return value.Float(f)
}

// variance is that of a sample, as a float, and 0f for fewer than two numbers.
func (m *moments) variance() value.Value {
	n := m.tally[numbers]
	if n < 2 {
		return value.Float(0)
	}
	if _, special := m.special(); special {
		return value.Float(math.NaN())
	}
	spread := m.ratio()
	spread.Mul(spread, spread).Quo(spread, big.NewRat(n, 1)).Sub(m.squares.ratio(), spread)
	f, _ := spread.Quo(spread, big.NewRat(n-1, 1)).Float64()
	return value.Float(f)
}

func (m *moments) deviation() value.Value { return value.Float(math.Sqrt(m.variance().Float())) }

func (m *moments) sums() []*exact {
	if m.squares == nil {
		return []*exact{&m.binary, &m.decimal}
	}
	return []*exact{&m.binary, &m.decimal, m.squares}
}

func (m *moments) State() value.Value {
	state := make([]value.Value, 0, tallies+3)
	for _, count := range m.tally {
		state = append(state, value.Int(count))
	}
	for _, sum := range m.sums() {
		state = append(state, sum.state())
	}
	return value.Array(state)
}

func (m *moments) Restore(state value.Value) (err error) {
	for i := range m.tally {
		m.tally[i] = state.Items()[i].Int()
	}
	for i, sum := range m.sums() {
		err = errors.Join(err, sum.restore(state.Items()[tallies+i]))
	}
	return err
}
