package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/storedir"
)

// RestoreOptions says what to restore. The zero value is the latest state.
type RestoreOptions struct {
	// Time leaves out the commits made after it.
	Time time.Time
	// Timeline, unless 0, is used in place of the one that was newest at Time.
	Timeline int
	Store    open.Options
	// Progress is told the most bytes that the restore will read, and returns a
	// function that is then told, from any goroutine, of each part that is done.
	Progress func(totalBytes int64) func(bytes int64)
}

// Restored is the last commit of a restored store.
type Restored struct {
	Timeline int
	Seq      uint64
	Time     time.Time
}

// plan is all that a restore will read.
type plan struct {
	route
	target   Timeline
	unixNano int64
	manifest manifest
	segments [][]entry // For each leg.
	// archived is a commit that the target is known to have reached.
	archived uint64
}

// Restore builds the store at storeURL, which must be empty. If it is a tiered
// store that has lost only its local disk, Restore keeps the cold files and
// finishes with the commits in the log. A failed restore leaves no store.
func (a *Archive) Restore(ctx context.Context, storeURL string, opts RestoreOptions) (reached Restored, err error) {
	s, err := surveySite(storeURL)
	if err != nil {
		return reached, err
	}
	if s.survivors != "" && (!opts.Time.IsZero() || opts.Timeline != 0) {
		return reached, fmt.Errorf("%w: its volumes hold later data, so restore a past moment into empty ones", ErrNotEmpty)
	}
	p, err := a.plan(ctx, opts.Time, cmp.Or(opts.Timeline, s.state.Timeline))
	if err == nil {
		err = s.accepts(p)
	}
	if err != nil {
		return reached, err
	}
	progress := func(int64) {}
	if opts.Progress != nil {
		progress = opts.Progress(p.bytes())
	}
	lock, err := s.claim()
	if err != nil {
		return reached, err
	}
	if err = errors.Join(a.restoreFiles(ctx, s.layout, p.manifest.Files, progress), lock.Close()); err == nil {
		reached, err = a.restoreCommits(ctx, s, p, opts.Store, progress)
	}
	if err != nil {
		return reached, errors.Join(err, s.erase())
	}
	return reached, s.finish()
}

func (a *Archive) plan(ctx context.Context, at time.Time, timeline int) (p plan, err error) {
	c, err := a.catalog(ctx)
	if err != nil {
		return p, err
	}
	if p.unixNano = math.MaxInt64; !at.IsZero() && at.Before(time.Unix(0, math.MaxInt64)) {
		p.unixNano = at.UnixNano()
	}
	if !at.IsZero() && at.Before(c.timelines[0].Began) {
		return p, fmt.Errorf("%s is before the archive began, at %s", formatTime(at), formatTime(c.timelines[0].Began))
	}
	for _, t := range c.timelines {
		if t.Began.UnixNano() <= p.unixNano {
			p.target = t
		}
	}
	if p.target, err = c.timeline(cmp.Or(timeline, p.target.ID)); err != nil {
		return p, err
	}
	if p.route, err = c.route(p.target, p.unixNano); err != nil {
		return p, err
	}
	if !p.complete() {
		return p, fmt.Errorf("%w: timeline %d has no base backup from before that moment; varo backup list shows what there is", ErrGap, p.target.ID)
	}
	if p.base != nil {
		if err := a.readJSON(ctx, p.base.name, &p.manifest); err != nil {
			return p, err
		}
	}
	for _, base := range c.basesOf(p.target.ID) {
		p.archived = base.seq
	}
	for _, t := range c.timelines {
		if t.Parent == p.target.ID {
			p.archived = max(p.archived, t.Start)
		}
	}
	for _, leg := range p.legs {
		segments, err := a.listOf(ctx, segmentFolder, leg.timeline.ID)
		if err != nil {
			return p, err
		}
		p.segments = append(p.segments, segmentsFor(segments, p.manifest.From, leg.limit))
	}
	// Only the first timeline may be empty because it is young.
	if p.base == nil && len(p.segments[0]) == 0 && p.legs[0].limit > 0 && len(c.timelines) > 1 {
		return p, fmt.Errorf("%w: timeline %d has been pruned", ErrGap, p.legs[0].timeline.ID)
	}
	return p, nil
}

func (p plan) bytes() int64 {
	total := p.manifest.bytes()
	for _, segment := range slices.Concat(p.segments...) {
		total += segment.size
	}
	return total
}

func (a *Archive) restoreFiles(ctx context.Context, layout storedir.Layout, files []file, progress func(int64)) (err error) {
	paths, wanted := make([]string, len(files)), make(map[string]bool)
	for i, f := range files {
		if paths[i], err = layout.Path(f.Name); err != nil {
			return err
		}
		wanted[paths[i]] = true
	}
	if layout.Cold != "" {
		// Cold files that are younger than the base belong to no manifest now.
		dir := filepath.Join(layout.Cold, storedir.ColdFolder)
		names, err := storedir.Contents(dir)
		for _, name := range names {
			if path := filepath.Join(dir, name); !wanted[path] {
				err = errors.Join(err, os.Remove(path))
			}
		}
		if err != nil {
			return err
		}
	}
	return a.download(ctx, files, paths, progress)
}

func (a *Archive) restoreCommits(ctx context.Context, s site, p plan, opts open.Options, progress func(int64)) (reached Restored, err error) {
	opts.Retain = s.keepsLog()
	restoration := rand.Uint64()
	if s.keepsLog() {
		restoration = s.state.Restoration
	}
	opts.Replay = func(r local.Replayer) error { return errors.Join(r.Label(restoration), a.replay(ctx, p, r, progress)) }
	store, err := open.Local(s.url, opts)
	if err != nil {
		return reached, err
	}
	head, err := store.Head()
	if err := errors.Join(err, store.Close()); err != nil {
		return reached, err
	}
	// The last commit lies on the first leg that reaches it.
	last := p.legs[slices.IndexFunc(p.legs, func(l leg) bool { return head.Seq <= l.limit })].timeline
	next := state{Timeline: last.ID, Token: last.Token, Restored: &head.Seq}
	if s.keepsLog() {
		next = s.state // Nothing is lost, so the timeline goes on.
	}
	if next.Base = ""; p.base != nil {
		next.Base = p.base.name
	}
	return Restored{next.Timeline, head.Seq, time.Unix(0, head.UnixNano)}, next.save(s.layout)
}

func (a *Archive) replay(ctx context.Context, p plan, r local.Replayer, progress func(int64)) (err error) {
	last := r.After
	for i, leg := range p.legs {
		if last >= leg.limit {
			continue
		}
		var late bool
		last, err = a.walk(ctx, p.segments[i], last, progress, func(frame commitlog.Frame) error {
			if late = frame.UnixNano > p.unixNano && frame.Seq <= leg.limit; late || frame.Seq > leg.limit {
				return errReached
			}
			if err := a.restoreTables(ctx, leg.timeline.ID, frame, r.TableDir); err != nil {
				return err
			}
			return r.Apply(frame)
		})
		needed := leg.limit
		if needed == noLimit {
			needed = p.archived
		}
		switch {
		case late:
			return nil
		case err != nil && !errors.Is(err, errReached):
			return err
		case last < needed:
			return gap(leg.timeline.ID, last+1, needed)
		}
	}
	return nil
}

func (a *Archive) restoreTables(ctx context.Context, timeline int, frame commitlog.Frame, dir string) error {
	files, err := a.ingested(ctx, timeline, frame)
	if err != nil || len(files) == 0 {
		return err
	}
	var paths []string
	for _, f := range files {
		paths = append(paths, filepath.Join(dir, filepath.Base(f.Name)))
	}
	return a.download(ctx, files, paths, func(int64) {})
}
