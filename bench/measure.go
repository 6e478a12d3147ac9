package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/bench/internal/harness"
)

// column is all that was measured of one target.
type column struct {
	title     string
	start     func() (harness.Target, error)
	results   map[*workload]*result    // Without the workloads that do not apply.
	loadTimes map[string]time.Duration // By the name of the suite.
	isEmpty   bool
	peakBytes uint64
}

type result struct {
	rate              float64 // Successful requests a second.
	p50, p99          time.Duration
	succeeded, failed int
	firstFailure      error
	recall            float64
	// err says that the workload could not run, or that an answer was wrong.
	err error
}

func (c *column) hasFailures() bool {
	for _, r := range c.results {
		if r.err != nil || r.failed > 0 {
			return true
		}
	}
	return false
}

// contender is a column's server while it runs one suite.
type contender struct {
	*column
	harness.Target
	loadErr error
}

// measureSuite gives each column a new server, so that none inherits a cache. They
// take turns at each workload, so a machine whose speed drifts treats them alike.
func (o *options) measureSuite(ctx context.Context, s *suite, columns []*column) (err error) {
	var contenders []contender
	for _, c := range columns {
		if ctx.Err() != nil {
			break // The run reports that once.
		}
		t, startErr := c.start()
		if startErr != nil {
			err = errors.Join(err, fmt.Errorf("start %s: %w", c.title, startErr))
			continue
		}
		defer func() { err = errors.Join(err, t.Stop()) }()
		c.title = t.Title()
		contenders = append(contenders, contender{c, t, c.load(ctx, t, s)})
	}
	for _, w := range s.workloads {
		for _, c := range contenders {
			if c.isEmpty && w.limit == "" {
				continue
			}
			if r := c.takeTurn(ctx, s, w, o); !errors.Is(r.err, harness.ErrNoTransport) {
				c.results[w] = r
				log.Printf("%s: %s: %s %s", c.title, w.name, r.cell(), r.note())
			}
		}
	}
	return err
}

func (c contender) takeTurn(ctx context.Context, s *suite, w *workload, o *options) *result {
	r := &result{err: c.loadErr}
	switch {
	case r.err != nil:
		return r
	case c.isEmpty:
		w = w.forEmptyServer()
	}
	r.err = r.measure(ctx, c.Target, w, o.timing, func(timed func()) error {
		err := o.profile(c.Target, s.name+" "+w.label(), timed)
		// Reading a hundred processes' memory takes time, so it is not done while timing.
		c.peakBytes = max(c.peakBytes, harness.ResidentBytes(c.PID()))
		return err
	})
	harness.AwaitIdle(ctx, c.PID())
	return r
}

// profile runs work, and profiles Varo meanwhile if that is asked for.
func (o *options) profile(t harness.Target, name string, work func()) error {
	var profiling errgroup.Group
	if varo, ok := t.(*harness.Varo); ok && o.Profiled {
		name = strings.NewReplacer(" ", "-", "*", "all", "%", "", ",", "", "(", "", ")", "").Replace(name)
		profiling.Go(func() error { return varo.Profile(o.duration, filepath.Join(o.profileDir, name+".pprof")) })
	}
	work()
	return profiling.Wait()
}

func (c *column) load(ctx context.Context, t harness.Target, s *suite) error {
	if c.isEmpty {
		return nil
	}
	log.Printf("%s: loading %s", c.title, s.title)
	began := time.Now()
	err := load(ctx, t, s)
	harness.AwaitIdle(ctx, t.PID())
	c.loadTimes[s.name] = time.Since(began)
	return err
}

func load(ctx context.Context, t harness.Target, s *suite) error {
	c, err := t.Connect(ctx, harness.AsRoot)
	if err != nil {
		return err
	}
	defer c.Close()
	for _, step := range s.load {
		for n := range step.requests {
			if r := step.in(t)(n); r.Text != "" {
				if _, err := c.Rows(ctx, r); err != nil {
					return fmt.Errorf("load: %w", err)
				}
			}
		}
	}
	return nil
}

// How many answers are decoded and checked before timing begins.
const (
	checkedAnswers = 3
	recallAnswers  = 50
)

type timing struct{ warmUp, duration time.Duration }

// measure checks, warms up and times a workload. observe runs the timed part.
func (r *result) measure(ctx context.Context, t harness.Target, w *workload, times timing, observe func(timed func()) error) error {
	clients := make([]harness.Client, w.clients)
	for i := range clients {
		c, err := t.Connect(ctx, w.via)
		if err != nil {
			return err
		}
		defer c.Close()
		clients[i] = c
	}
	before, err := w.readTally(ctx, t, clients[0])
	if err != nil {
		return err
	}

	checked := checkedAnswers
	if w.recall != nil {
		checked = recallAnswers
	}
	began := time.Now()
	for n := range checked {
		rows, err := clients[0].Rows(ctx, w.in(t)(n))
		if err == nil && w.readBack.sql != nil {
			rows, err = clients[0].Rows(ctx, w.readBack.in(t)(n))
		}
		if err != nil {
			return err
		}
		if err := w.check(n, rows); err != nil {
			return fmt.Errorf("wrong answer: %w", err)
		}
		if w.recall != nil {
			r.recall += w.recall(n, rows) / recallAnswers
		}
	}

	if time.Since(began) > time.Duration(checked)*times.warmUp {
		times.warmUp = 0 // The checks were warm-up enough, and a slow server's round would take minutes.
	}
	supply := cmp.Or(w.supply, math.MaxInt)
	var warmUp result
	next := warmUp.drive(ctx, clients, w.in(t), checked, supply/6, times.warmUp)
	if err := observe(func() { r.drive(ctx, clients, w.in(t), next, supply, times.duration) }); err != nil {
		return err
	}

	after, err := w.readTally(ctx, t, clients[0])
	if want := (checked + warmUp.succeeded + r.succeeded) * w.perRequest; err == nil && after-before != want {
		err = fmt.Errorf("wrong total: the acknowledged requests add %d, but the table shows %d", want, after-before)
	}
	return errors.Join(err, ctx.Err())
}

func (w *workload) readTally(ctx context.Context, t harness.Target, c harness.Client) (int, error) {
	if w.perRequest == 0 {
		return 0, nil
	}
	rows, err := c.Rows(ctx, w.tally.in(t)(0))
	if len(rows) == 0 {
		return 0, err
	}
	return rows[0].Int("total"), err
}

// drive has each client send one request after another, numbered from first,
// until duration has passed or end is reached. It returns the next number.
// Requests under way at the end are awaited, and their time counts.
func (r *result) drive(ctx context.Context, clients []harness.Client, build func(int) request, first, end int, duration time.Duration) int {
	var (
		group     sync.WaitGroup
		mu        sync.Mutex // Guards r and latencies.
		latencies []time.Duration
		taken     atomic.Int64
	)
	// pgx watches a cancellable context on every call, which the others do not.
	quiet := context.WithoutCancel(ctx)
	began := time.Now()
	for _, c := range clients {
		group.Go(func() {
			var own []time.Duration
			for sent := time.Since(began); sent < duration && ctx.Err() == nil; {
				n := first + int(taken.Add(1)) - 1
				if n >= end {
					break
				}
				err := c.Send(quiet, build(n))
				answered := time.Since(began)
				if err == nil {
					own = append(own, answered-sent)
				} else {
					mu.Lock()
					if r.failed++; r.failed == 1 {
						r.firstFailure = err
					}
					mu.Unlock()
				}
				sent = answered
			}
			mu.Lock()
			defer mu.Unlock()
			latencies = append(latencies, own...)
		})
	}
	group.Wait()
	r.succeeded = len(latencies)
	r.rate = float64(r.succeeded) / time.Since(began).Seconds()
	if r.succeeded > 0 {
		slices.Sort(latencies)
		r.p50, r.p99 = latencies[r.succeeded/2], latencies[r.succeeded*99/100]
	}
	return first + r.succeeded + r.failed
}
