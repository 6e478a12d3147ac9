package main

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/bench/internal/harness"
)

// counter is a target that acknowledges every increment, and adds step for it.
type counter struct {
	harness.Target
	step  int64
	total atomic.Int64
}

func (c *counter) SpeaksSQL() bool                                                    { return false }
func (c *counter) Connect(context.Context, harness.Transport) (harness.Client, error) { return c, nil }
func (c *counter) Close()                                                             {}

func (c *counter) Send(context.Context, request) error {
	c.total.Add(c.step)
	return nil
}

func (c *counter) Rows(_ context.Context, r request) ([]row, error) {
	if r.Text == "add" {
		c.total.Add(c.step)
	}
	return []row{{"total": float64(c.total.Load())}}, nil
}

func TestLostWritesAreCaught(t *testing.T) {
	w := &workload{clients: 2, both: fixed("add", ""), check: func(int, []row) error { return nil }, tally: fixed("read", ""), perRequest: 1}
	for step, wantErr := range []bool{true, false} {
		if err := new(result).measure(t.Context(), &counter{step: int64(step)}, w, timing{time.Millisecond, time.Millisecond}, func(timed func()) error { timed(); return nil }); (err != nil) != wantErr {
			t.Errorf("step %d: %v", step, err)
		}
	}
}

func TestRatios(t *testing.T) {
	a, b, c := &workload{}, &workload{}, &workload{}
	at := func(rate float64) *result { return &result{rate: rate, succeeded: 1} }
	ours := table{varo: &column{results: map[*workload]*result{a: at(20), b: at(80), c: at(1)}}}
	peer := &column{results: map[*workload]*result{a: at(10), b: at(10), c: {err: errors.New("wrong")}}}
	if got := ours.ratio(peer, []*workload{a, b, c}); got != "4.00 (2 of 3)" {
		t.Error(got)
	}
}

func TestDocumentsAreAbout400Bytes(t *testing.T) {
	for _, doc := range encodeAll(newDocuments(100)) {
		if len(doc.json) < 360 || len(doc.json) > 460 {
			t.Fatalf("%d bytes: %s", len(doc.json), doc.json)
		}
	}
}
