package spill

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"testing"

	"github.com/varodb/varo/kv"
)

func key(n int) []byte { return fmt.Appendf(nil, "k%05d", n) }

func newStack(t *testing.T) *Stack {
	s := &Stack{Dir: t.TempDir(), Cache: &Cache{BudgetBytes: 64 << 10}, Distinct: func(_, _ uint64) bool { return true }}
	t.Cleanup(s.Close)
	return s
}

func push(t *testing.T, s *Stack, entries []Entry) {
	sorted := slices.SortedFunc(slices.Values(entries), func(a, b Entry) int {
		return cmp.Or(bytes.Compare(a.Key, b.Key), cmp.Compare(b.Clock, a.Clock))
	})
	if err := s.Push(slices.Values(sorted)); err != nil {
		t.Fatal(err)
	}
}

// latest is the model: the last write of each key as of clock.
func latest(history []Entry, clock uint64) map[string]Entry {
	state := map[string]Entry{}
	for _, e := range history {
		if e.Clock <= clock {
			state[string(e.Key)] = e
		}
	}
	return state
}

// The runs merge, and grow to several sections with versions that span blocks.
func TestStackEqualsItsHistory(t *testing.T) {
	const keys = 3000
	s, random := newStack(t), rand.New(rand.NewPCG(1, 2))
	var history []Entry
	var clock uint64
	for round := range 3 * fanIn {
		from := len(history)
		for range 400 {
			clock++
			e := Entry{Key: key(random.IntN(1 + random.IntN(2)*keys)), Clock: clock}
			if random.IntN(4) > 0 {
				e.Value = bytes.Repeat([]byte{byte(clock)}, random.IntN(60))
			}
			history = append(history, e)
		}
		if push(t, s, history[from:]); round%7 == 6 {
			history = history[:len(history)-random.IntN(900)]
			s.DropAfter(history[len(history)-1].Clock)
		}
		r := kv.Range{Start: key(random.IntN(keys/2) - 300), End: key(random.IntN(2 * keys)), Reverse: round%2 == 0, Expect: round % 3}
		asOf := clock - random.Uint64N(clock/2)
		var got, want []Entry
		state := latest(history, asOf)
		for _, k := range slices.Sorted(maps.Keys(state)) {
			if string(r.Start) <= k && k < string(r.End) {
				want = append(want, state[k])
			}
		}
		if r.Reverse {
			slices.Reverse(want)
		}
		if err := s.Scan(r, asOf, func(e Entry) bool { got = append(got, e); return true }); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("round %d: got %d entries, want %d: %v", round, len(got), len(want), err)
		}
	}
	state := latest(history, Latest)
	for n := range keys + 10 {
		want, present := state[string(key(n))]
		if got, found, err := s.Get(key(n)); err != nil || found != present || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v, want %v: %v", got, want, err)
		}
	}
	if left, err := os.ReadDir(s.Dir); err != nil || len(left) > 0 || len(s.runs) >= 2*fanIn {
		t.Fatalf("%d files have names, and there are %d runs: %v", len(left), len(s.runs), err)
	}
}

func TestDamageIsAnError(t *testing.T) {
	s := newStack(t)
	push(t, s, []Entry{{Key: key(1), Value: []byte("value"), Clock: 1}})
	if _, err := s.runs[0].file.WriteAt([]byte("V"), 9); err != nil {
		t.Fatal(err)
	}
	if _, _, err := s.Get(key(1)); !errors.Is(err, kv.ErrCorrupt) {
		t.Fatalf("got %v", err)
	}
}
