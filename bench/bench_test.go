package main

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
)

func TestSendSeesEveryFailure(t *testing.T) {
	statement := func(status string, result any) map[string]any {
		return map[string]any{"result": []any{map[string]any{"status": status, "result": result, "time": "1ms"}}}
	}
	for want, reply := range map[string]any{
		"":         statement("OK", []any{map[string]any{"bio": strings.Repeat("x", 1000)}}),
		"conflict": statement("ERR", "conflict"),
		"refused":  map[string]any{"error": map[string]any{"message": "refused"}},
	} {
		c := &rpcClient{}
		c.exchange = func(context.Context) error { return cbor.MarshalToBuffer(reply, &c.in) }
		if err := c.send(t.Context(), surql("RETURN 1")); (err == nil) != (want == "") || err != nil && err.Error() != want {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// counter is a target that acknowledges every increment, and adds step for it.
type counter struct {
	target
	step  int64
	total atomic.Int64
}

func (c *counter) speaksSQL() bool                                    { return false }
func (c *counter) connect(context.Context, transport) (client, error) { return c, nil }
func (c *counter) close()                                             {}

func (c *counter) send(context.Context, request) error {
	c.total.Add(c.step)
	return nil
}

func (c *counter) rows(_ context.Context, r request) ([]row, error) {
	if r.text == "add" {
		c.total.Add(c.step)
	}
	return []row{{"total": float64(c.total.Load())}}, nil
}

func TestLostWritesAreCaught(t *testing.T) {
	w := &workload{clients: 2, both: fixed("add", ""), check: func(int, []row) error { return nil }, tally: fixed("read", ""), perRequest: 1}
	for step, wantErr := range []bool{true, false} {
		if err := new(result).measure(t.Context(), &counter{step: int64(step)}, w, time.Millisecond, func() {}); (err != nil) != wantErr {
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
