package backup

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/varodb/varo/kv/commitlog"
)

// Summary is what an archive holds of one timeline.
type Summary struct {
	Timeline
	Bases    []Base
	Segments int
	LogBytes int64
	// Last is the last archived commit, and LastTime its time. Both are zero
	// without segments.
	Last     uint64
	LastTime time.Time
}

// Base describes a base backup.
type Base struct {
	// Seq is the first commit that the base can restore, and Time its time.
	Seq         uint64
	Time, Taken time.Time
	// Bytes is the size of its files, and NewBytes of those that it uploaded.
	Bytes, NewBytes int64
}

// List describes the timelines that have not been pruned, oldest first.
func (a *Archive) List(ctx context.Context) (summaries []Summary, err error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return nil, err
	}
	for i, t := range c.timelines {
		s, err := a.summarize(ctx, t, c.basesOf(t.ID))
		if err != nil {
			return nil, err
		}
		if s.Segments > 0 || len(s.Bases) > 0 || i == len(c.timelines)-1 {
			summaries = append(summaries, s)
		}
	}
	return summaries, nil
}

func (a *Archive) summarize(ctx context.Context, t Timeline, bases []entry) (s Summary, err error) {
	s.Timeline = t
	for _, e := range bases {
		var m manifest
		if err := a.readJSON(ctx, e.name, &m); err != nil {
			return s, err
		}
		base := Base{Seq: e.seq, Time: time.Unix(0, e.tag), Taken: m.Taken, Bytes: m.bytes()}
		for _, f := range m.Files {
			if len(f.Chunks) > 0 && f.Chunks[0].Object >= entryName(chunkFolder, t.ID, e.seq, 0) {
				base.NewBytes += f.Size
			}
		}
		s.Bases = append(s.Bases, base)
	}
	segments, err := a.listOf(ctx, segmentFolder, t.ID)
	if err != nil || len(segments) == 0 {
		return s, err
	}
	for _, segment := range segments {
		s.Segments, s.LogBytes = s.Segments+1, s.LogBytes+segment.size
	}
	last, err := a.lastCommit(ctx, segments[len(segments)-1])
	s.Last, s.LastTime = last.Seq, time.Unix(0, last.UnixNano)
	return s, err
}

// Verified counts what Verify has read.
type Verified struct{ Bases, Commits, Chunks int }

// Verify reads every object that a restore could need, and checks that each
// timeline's commits have no gap from its oldest base on. It reports the first
// problem of each base and of each timeline's log.
func (a *Archive) Verify(ctx context.Context) (Verified, error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return Verified{}, err
	}
	v := verifier{archive: a, workers: newPool(downloadWorkers), seen: make(map[string]bool)}
	var problems []error
	reached := make(map[int]uint64)
	for _, t := range c.timelines {
		from, needed := t.Start, t.Start
		for i, base := range c.basesOf(t.ID) {
			var m manifest
			err := a.readJSON(ctx, base.name, &m)
			if needed = base.seq; i == 0 && err == nil {
				from = m.From
			}
			problems, v.Bases = append(problems, err, v.files(ctx, m.Files)), v.Bases+1
		}
		last, err := v.log(ctx, t, from)
		if reached[t.ID] = last; err == nil && last < needed {
			err = gap(t.ID, last+1, needed)
		}
		problems = append(problems, err)
	}
	r, err := c.route(c.timelines[len(c.timelines)-1], math.MaxInt64)
	if err == nil && !r.complete() {
		err = fmt.Errorf("%w: timeline %d has no base backup", ErrGap, r.legs[0].timeline.ID)
	}
	for _, leg := range r.legs {
		if last := reached[leg.timeline.ID]; leg.limit != noLimit && last < leg.limit {
			problems = append(problems, gap(leg.timeline.ID, last+1, leg.limit))
		}
	}
	v.Chunks = len(v.seen)
	return v.Verified, errors.Join(append(problems, err)...)
}

type verifier struct {
	Verified
	archive *Archive
	workers pool
	seen    map[string]bool
}

// log reads a timeline's segments, which must hold all commits after from.
func (v *verifier) log(ctx context.Context, t Timeline, from uint64) (last uint64, err error) {
	segments, err := v.archive.listOf(ctx, segmentFolder, t.ID)
	if err != nil {
		return from, err
	}
	start := from
	if len(segments) > 0 {
		start = min(from, segments[0].seq-1)
	}
	return v.archive.walk(ctx, segments, start, func(int64) {}, func(frame commitlog.Frame) error {
		v.Commits++
		files, err := v.archive.ingested(ctx, t.ID, frame)
		if err != nil || len(files) == 0 {
			return err
		}
		return v.files(ctx, files)
	})
}

func (v *verifier) files(ctx context.Context, files []file) (err error) {
	c := v.workers.crew(ctx)
	for _, f := range files {
		for _, chunk := range f.Chunks {
			if !v.seen[chunk.Object] && err == nil {
				v.seen[chunk.Object] = true
				err = c.start(nil, func(b *buffer) error { return v.archive.readChunk(c.ctx, chunk, b) })
			}
		}
	}
	return c.finish(err)
}
