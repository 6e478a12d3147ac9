package backup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
)

var errForeign = fmt.Errorf("%w: restore this store from it, as --restore-if-empty does, or choose an empty archive", ErrConflict)

// connect finds the store's timeline, or starts one, and places the tail at its
// end. It follows every failure, since a failed write may have been stored.
func (s *Store) connect(ctx context.Context) error {
	state := s.currentState()
	timelines, err := s.archive.timelines(ctx, state.Timeline)
	if err == nil && len(timelines) == 0 {
		timelines, err = s.archive.timelines(ctx, 0)
	}
	if err != nil {
		return err
	}
	if len(timelines) == 0 {
		return s.startTimeline(ctx, Timeline{ID: 1})
	}
	if i := slices.IndexFunc(timelines, func(t Timeline) bool { return t.Token == state.Claiming }); i >= 0 {
		return s.enter(ctx, timelines[i])
	}
	own, next := timelines[0], Timeline{ID: timelines[len(timelines)-1].ID + 1}
	if own.Token != state.Token {
		return errForeign
	}
	if state.Restored != nil {
		if *state.Restored == s.opened.Seq {
			next.Parent, next.Start = own.ID, s.opened.Seq
		}
		return s.startTimeline(ctx, next)
	}
	if err = s.resume(ctx, own); !errors.Is(err, commitlog.ErrGone) {
		return errors.Join(err, s.updateURL())
	}
	if len(timelines) > 1 {
		return fmt.Errorf("%w: timeline %d has taken over, and this store cannot continue timeline %d", ErrConflict, next.ID-1, own.ID)
	}
	s.opts.Logger.Warn("the archive has missed commits, as when the store runs without a backup, so a new timeline starts", "cause", err)
	return s.startTimeline(ctx, next)
}

func (s *Store) updateURL() error {
	return s.updateState(func(state *state) { state.URL = s.archive.url })
}

// startTimeline claims t.ID. Without a parent, t starts at the latest commit.
func (s *Store) startTimeline(ctx context.Context, t Timeline) (err error) {
	t.Began, t.Kind, t.Token = time.Now(), s.kind, rand.Text()
	if t.Parent == 0 {
		head, err := s.Head()
		if err != nil {
			return err
		}
		t.Start = head.Seq
	}
	if t.Volumes, err = s.layout.VolumeID(); err != nil {
		return err
	}
	if err := s.updateState(func(state *state) { state.Claiming = t.Token }); err != nil {
		return err
	}
	if err := s.archive.createJSON(ctx, timelineName(t.ID), t); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: it has just started timeline %d", ErrConflict, t.ID)
	} else if err != nil {
		return err
	}
	return s.enter(ctx, t)
}

func (s *Store) enter(ctx context.Context, t Timeline) error {
	// Some S3 servers ignore the condition on which all safety here rests.
	if err := s.archive.createJSON(ctx, timelineName(t.ID), t); err == nil {
		return errors.New("the archive lets objects be overwritten: it must honour If-None-Match")
	} else if !errors.Is(err, fs.ErrExist) {
		return err
	}
	err := s.updateState(func(old *state) {
		next := state{URL: s.archive.url, Timeline: t.ID, Token: t.Token, Restoration: s.Restoration()}
		if t.ID > 1 {
			next.Base = old.Base
		}
		*old = next
	})
	if err != nil {
		return err
	}
	s.opts.Logger.Info("started a timeline in the archive", "timeline", t.ID, "parent", t.Parent, "after_commit", t.Start)
	return s.resume(ctx, t)
}

// resume checks that the timeline's last commit is this store's, and that the
// log goes on from it. If the log does not, it returns commitlog.ErrGone.
func (s *Store) resume(ctx context.Context, t Timeline) error {
	segments, err := s.archive.list(ctx, segmentFolder, timelinePrefix(segmentFolder, t.ID), s.currentState().Listed)
	if err == nil && len(segments) == 0 {
		segments, err = s.archive.listOf(ctx, segmentFolder, t.ID)
	}
	if err != nil {
		return err
	}
	last, durable := local.Point{Seq: t.Start}, s.Log().Durable()
	s.lastSegment = ""
	if len(segments) > 0 {
		if last, err = s.archive.lastCommit(ctx, segments[len(segments)-1]); err != nil {
			return err
		}
		s.lastSegment = segments[len(segments)-1].name
	}
	own := last.Seq <= durable
	if own && len(segments) > 0 && last != s.opened {
		unixNano, err := s.inspect(last.Seq)
		if err != nil {
			return err
		}
		own = unixNano == last.UnixNano
	}
	if !own {
		return fmt.Errorf("%w: commit %d of timeline %d is not this store's, so a copy of the store has written there", ErrConflict, last.Seq, t.ID)
	}
	if last.Seq < durable {
		unixNano, err := s.inspect(last.Seq + 1)
		if err != nil {
			return err
		}
		s.through.Store(unixNano)
	}
	if last.Seq < s.lost {
		return fmt.Errorf("commit %d: %w", s.lost, commitlog.ErrGone)
	}
	s.tail = s.Log().Tail(last.Seq + 1)
	s.archived.Store(last.Seq)
	return nil
}

// inspect returns the time of a commit in the log.
func (s *Store) inspect(seq uint64) (unixNano int64, err error) {
	tail := s.Log().Tail(seq)
	defer tail.Close()
	frame, err := tail.Next()
	if err != nil {
		return 0, err
	}
	return frame.UnixNano(), nil
}

func (s *Store) disconnect() {
	if s.tail != nil {
		s.tail.Close()
		s.tail = nil
	}
}
