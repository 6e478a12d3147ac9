package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"
)

// baseRetry is the longest wait after a base has failed.
const baseRetry = 15 * time.Second

// keepTakingBases gives each timeline a base at once, and then one for each
// interval in which something was committed.
func (s *Store) keepTakingBases(ctx context.Context) {
	var newest baseNote
	for sleep(ctx, min(s.opts.Interval, s.opts.BaseInterval)) == nil {
		if s.failing.Load() {
			continue
		}
		if err := s.takeBaseIfDue(ctx, &newest); err != nil && ctx.Err() == nil {
			s.failures.Add(1)
			s.opts.Logger.Error("a base backup failed, and will be tried again", "error", err)
			_ = sleep(ctx, min(baseRetry, s.opts.BaseInterval)) // The loop sees its error too.
		}
	}
}

// baseNote describes a timeline's newest base. taken is zero if it has none.
type baseNote struct {
	timeline int
	seq      uint64
	taken    time.Time
}

func (s *Store) takeBaseIfDue(ctx context.Context, newest *baseNote) (err error) {
	state := s.currentState()
	if newest.timeline != state.Timeline {
		if *newest, err = s.archive.newestBase(ctx, state.Timeline); err != nil {
			return err
		}
	}
	if !newest.taken.IsZero() {
		s.lastBase.Store(newest.taken.Unix())
		if time.Since(newest.taken) < s.opts.BaseInterval || s.archived.Load() <= newest.seq {
			return nil
		}
	}
	*newest, err = s.takeBase(ctx, state)
	return err
}

func (a *Archive) newestBase(ctx context.Context, timeline int) (baseNote, error) {
	bases, err := a.listOf(ctx, baseFolder, timeline)
	if err != nil {
		return baseNote{}, err
	}
	if len(bases) == 0 {
		return baseNote{timeline: timeline}, nil
	}
	var m manifest
	newest := bases[len(bases)-1]
	if err := a.readJSON(ctx, newest.name, &m); err != nil && !errors.Is(err, ErrDamaged) {
		return baseNote{}, err
	}
	return baseNote{timeline, newest.seq, m.Taken}, nil
}

// takeBase uploads the files that the last base lacks, and then the manifest.
//
// What pruning relies on:
//   - New chunks are named after a commit later than the newest base's.
//   - A base appears only once the timeline has all of its commits.
//   - Old chunks are borrowed only from a base that is still there.
func (s *Store) takeBase(ctx context.Context, from state) (note baseNote, err error) {
	var previous manifest
	if from.Base != "" {
		if err := s.archive.readJSON(ctx, from.Base, &previous); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, ErrDamaged) {
			return note, err
		}
	}
	image, err := s.Image()
	if err != nil {
		return note, err
	}
	m := manifest{From: image.From, Taken: time.Now()}
	m.Files, err = s.archive.upload(ctx, s.workers, from.Timeline, image.To.Seq, image.Files, previous.Files)
	image.Release()
	for err == nil && s.archived.Load() < image.To.Seq {
		err = sleep(ctx, s.opts.Interval)
	}
	if err == nil && len(previous.Files) > 0 {
		err = s.archive.read(ctx, from.Base, new(buffer))
	}
	if err != nil {
		return note, err
	}
	if s.currentState().Timeline != from.Timeline {
		return note, fmt.Errorf("timeline %d has ended", from.Timeline)
	}
	name := entryName(baseFolder, from.Timeline, image.To.Seq, image.To.UnixNano)
	if err := s.archive.createJSON(ctx, name, m); err != nil {
		return note, err
	}
	s.opts.Logger.Info("took a base backup", "timeline", from.Timeline, "commit", image.To.Seq, "bytes", m.bytes(), "duration", time.Since(m.Taken))
	return baseNote{from.Timeline, image.To.Seq, m.Taken}, s.updateState(func(state *state) { state.Base = name })
}
