package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/varodb/varo/sql/value"
)

// Order is how a sorter ranks tuples.
type Order struct {
	Compare func(a, b []value.Value) int
	// AppendKey, if set, appends bytes that sort as Compare does. No key may be
	// another's prefix followed by zeros. Many tuples are then sorted by radix.
	AppendKey func(dst []byte, tuple []value.Value) []byte
}

// ByBytes orders tuples that begin with a byte string.
var ByBytes = &Order{Compare: func(a, b []value.Value) int { return bytes.Compare(a[0].Bytes(), b[0].Bytes()) }}

const (
	// comparisonsPerCheck is how often a sort looks whether it should stop.
	comparisonsPerCheck = 1 << 14
	minRadixTuples      = 128
	digitBytes          = 8
	// maxRadixBytes bounds how often long keys with a common prefix are encoded.
	maxRadixBytes = 8 * digitBytes
)

// ranked is a tuple's place in the buffer, and some bytes of its key.
type ranked struct {
	digit uint64
	at    int
}

// sort fills s.order. Equal tuples keep the order in which they came.
func (s *Sorter) sort() error {
	s.order = slices.Grow(s.order[:0], len(s.values)/s.width)
	for at := 0; at < len(s.values); at += s.width {
		s.order = append(s.order, ranked{at: at})
	}
	var spare []ranked
	if s.AppendKey != nil && len(s.order) >= minRadixTuples {
		spare = make([]ranked, len(s.order))
	}
	return s.sortFrom(0, s.order, spare)
}

// sortFrom sorts tuples whose keys agree in their first depth bytes.
func (s *Sorter) sortFrom(depth int, tuples, spare []ranked) error {
	if spare == nil || len(tuples) < minRadixTuples || depth == maxRadixBytes {
		return s.sortByComparing(tuples)
	}
	var key []byte
	var varying uint64
	longest := 0
	for i := range tuples {
		if i%comparisonsPerCheck == 0 {
			if err := s.room.work.interrupted(); err != nil {
				return err
			}
		}
		key = s.AppendKey(key[:0], s.tuple(tuples[i].at))
		var digit [digitBytes]byte
		copy(digit[:], key[min(depth, len(key)):])
		tuples[i].digit, longest = binary.BigEndian.Uint64(digit[:]), max(longest, len(key))
		varying |= tuples[i].digit ^ tuples[0].digit
	}
	sortByDigit(tuples, spare[:len(tuples)], varying)
	for depth += digitBytes; longest > depth && len(tuples) > 0; {
		tied := 1
		for tied < len(tuples) && tuples[tied].digit == tuples[0].digit {
			tied++
		}
		if err := s.sortFrom(depth, tuples[:tied], spare); err != nil {
			return err
		}
		tuples = tuples[tied:]
	}
	return nil
}

// sortByDigit is a stable radix sort on the bytes in which varying has bits set.
func sortByDigit(tuples, spare []ranked, varying uint64) {
	from, to := tuples, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(varying>>shift) == 0 {
			continue
		}
		var starts [256]int
		for _, t := range from {
			starts[byte(t.digit>>shift)]++
		}
		sum := 0
		for i, count := range starts {
			starts[i], sum = sum, sum+count
		}
		for _, t := range from {
			start := &starts[byte(t.digit>>shift)]
			to[*start] = t
			*start++
		}
		from, to = to, from
	}
	copy(tuples, from)
}

func (s *Sorter) sortByComparing(tuples []ranked) (err error) {
	slices.SortFunc(tuples, func(a, b ranked) int {
		if err != nil {
			return 0 // With all equal, the sort ends after one pass.
		}
		if s.comparisons++; s.comparisons%comparisonsPerCheck == 0 {
			err = s.room.work.interrupted()
		}
		if order := s.Compare(s.tuple(a.at), s.tuple(b.at)); order != 0 {
			return order
		}
		return cmp.Compare(a.at, b.at)
	})
	return err
}
