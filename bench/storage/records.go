package main

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"log"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/varodb/varo/bench/internal/harness"
)

const (
	loadRows  = 1000
	fetchKeys = 100
	// checkedAnswers are decoded and compared before timing begins.
	checkedAnswers = 20
)

type record struct {
	ID string `json:"id"`
	harness.Document
}

// key is the nth record's id: a hash, in 64 hexadecimal digits.
func key(n int) string {
	sum := sha256.Sum256(strconv.AppendInt(nil, int64(n), 10))
	return hex.EncodeToString(sum[:])
}

func newRecords(from, to int) []record {
	random := rand.New(rand.NewPCG(1, uint64(from)))
	prose := harness.NewProse(random)
	records := make([]record, 0, to-from)
	for n := from; n < to; n++ {
		doc := harness.NewDocument(n, random, prose)
		doc.Team, doc.Rank = random.IntN(to), n
		records = append(records, record{key(n), doc})
	}
	return records
}

// recordBytes is the mean size of a record on the wire, with its id.
func recordBytes() int {
	encoded, _ := cbor.Marshal(newRecords(0, loadRows)) // Every field has an encoding.
	return len(encoded) / loadRows
}

// load inserts records, and waits for the work that this leaves the server.
func load(ctx context.Context, t harness.Target, from, to int) error {
	c, err := t.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	for ; from < to; from += loadRows {
		if from%(1000*loadRows) == 0 {
			log.Printf("%s: loading from record %d", t.Title(), from)
		}
		records := newRecords(from, min(from+loadRows, to))
		r := harness.SurrealQL("INSERT INTO item $rows RETURN NONE").With(map[string]any{"rows": records})
		if t.SpeaksSQL() {
			r = harness.SQL("INSERT INTO item SELECT r->>'id', r - 'id' FROM jsonb_array_elements($1::jsonb) r", records)
		}
		if err := c.Send(ctx, r); err != nil {
			return fmt.Errorf("load %s: %w", t.Title(), err)
		}
	}
	harness.AwaitIdle(ctx, t.PID())
	return ctx.Err()
}

// read asks for some records, each chosen uniformly.
type read struct {
	name string
	keys int
}

var reads = []read{{"Point read", 1}, {"Fetch of 100 keys", fetchKeys}}

func (r read) draw(random *rand.Rand, records int) (harness.Request, []int) {
	chosen, ids := make([]int, r.keys), make([]cbor.Tag, r.keys)
	for i := range chosen {
		chosen[i] = random.IntN(records)
		ids[i] = harness.RecordID("item", key(chosen[i]))
	}
	var from any = ids
	if r.keys == 1 {
		from = ids[0]
	}
	return harness.SurrealQL("SELECT * FROM $from").With(map[string]any{"from": from}), chosen
}

// measure returns the time of each request, in ascending order.
func (r read) measure(ctx context.Context, t harness.Target, records int, duration time.Duration) ([]time.Duration, error) {
	c, err := t.Connect(ctx, harness.AsRoot)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	random := rand.New(rand.NewPCG(uint64(r.keys), uint64(records)))
	for range checkedAnswers {
		request, chosen := r.draw(random, records)
		rows, err := c.Rows(ctx, request)
		if err != nil {
			return nil, err
		}
		if !slices.EqualFunc(rows, chosen, func(row harness.Row, n int) bool { return row["id"] == key(n) && row.Int("rank") == n }) {
			return nil, fmt.Errorf("wrong answer for the records %v", chosen)
		}
	}
	var took []time.Duration
	for began := time.Now(); len(took) == 0 || time.Since(began) < duration; {
		request, _ := r.draw(random, records)
		sent := time.Now()
		if err := c.Send(ctx, request); err != nil {
			return nil, err
		}
		took = append(took, time.Since(sent))
	}
	slices.Sort(took)
	return took, nil
}
