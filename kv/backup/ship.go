package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
)

const (
	// A segment ends with the commit that takes it to this size.
	segmentBytes = 4 << 20
	// tendInterval is how often the server looks for a newer timeline, and how
	// often a lasting failure is logged again.
	tendInterval = 30 * time.Second
)

func (s *Store) keepShipping(ctx context.Context) {
	var logged time.Time
	ticker := time.NewTicker(s.opts.Interval)
	defer ticker.Stop()
	for {
		err := s.ship(ctx)
		if ctx.Err() != nil {
			return
		}
		switch wasFailing := s.failing.Swap(err != nil); {
		case err == nil && wasFailing:
			s.opts.Logger.Info("the archive has caught up", "commit", s.archived.Load())
		case err != nil && (!wasFailing || time.Since(logged) > tendInterval):
			logged = time.Now()
			s.opts.Logger.Error("commits are not being archived, and wait on disk", "lag", s.lag(), "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// ship archives all commits that are durable by now. Segments go one at a time,
// so the archive never has a commit without those before it.
func (s *Store) ship(ctx context.Context) (err error) {
	defer func() {
		if err != nil {
			s.failures.Add(1)
			s.disconnect()
		}
	}()
	if s.tail == nil {
		attempt, cancel := context.WithTimeout(ctx, time.Minute)
		defer cancel()
		if err := s.connect(attempt); err != nil {
			return err
		}
	}
	began, durable := time.Now(), s.Log().Durable()
	for s.archived.Load() < durable {
		if err := s.shipSegment(ctx, durable); err != nil {
			return err
		}
	}
	s.through.Store(began.UnixNano())
	return nil
}

func (s *Store) shipSegment(ctx context.Context, durable uint64) error {
	if cap(s.segment.plain) > 2*segmentBytes {
		s.segment = buffer{}
	}
	s.segment.plain = s.segment.plain[:0]
	timeline, first := s.currentState().Timeline, s.archived.Load()+1
	last := local.Point{Seq: first - 1}
	for last.Seq < durable && len(s.segment.plain) < segmentBytes {
		frame, err := s.tail.Next()
		if err == nil {
			err = s.shipTables(ctx, timeline, frame)
		}
		if errors.Is(err, commitlog.ErrGone) {
			s.lost = last.Seq + 1
		}
		if err != nil {
			return err
		}
		s.segment.plain, last = append(s.segment.plain, frame...), local.Point{Seq: frame.Seq(), UnixNano: frame.UnixNano()}
	}
	name := entryName(segmentFolder, timeline, first, 0)
	if err := s.archive.create(ctx, name, &s.segment); err != nil {
		return err
	}
	s.archived.Store(last.Seq)
	s.through.Store(last.UnixNano)
	previous := s.lastSegment
	s.lastSegment = name
	// The last archived commit stays, for resume to compare.
	return errors.Join(s.Retain(last.Seq), s.tend(ctx, timeline, previous))
}

// shipTables archives the files that a commit ingests, ahead of the commit.
func (s *Store) shipTables(ctx context.Context, timeline int, frame commitlog.Encoded) error {
	names, err := frame.Tables()
	if err != nil || len(names) == 0 {
		return err
	}
	name := entryName(ingestFolder, timeline, frame.Seq(), frame.UnixNano())
	if err := s.archive.read(ctx, name, new(buffer)); !errors.Is(err, fs.ErrNotExist) {
		return err // An earlier attempt got this far.
	}
	var files []local.File
	for _, name := range names {
		path := s.KeptTable(frame.Seq(), name)
		info, err := os.Stat(path)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s: %w", path, commitlog.ErrGone)
		} else if err != nil {
			return err
		}
		files = append(files, local.File{Name: name, Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(path) }})
	}
	m := manifest{Taken: time.Now()}
	if m.Files, err = s.archive.upload(ctx, s.workers, timeline, frame.Seq(), files, nil); err != nil {
		return err
	}
	return s.archive.createJSON(ctx, name, m)
}

// tend notes where the next listing may start, and warns of a newer timeline.
// The older one goes on, so that a server restored by mistake loses no one's data.
func (s *Store) tend(ctx context.Context, timeline int, listed string) error {
	if time.Since(s.tended) < tendInterval {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	newer, err := s.archive.objects.List(ctx, timelineFolder, timelineName(timeline))
	if err != nil {
		return err
	}
	s.tended = time.Now()
	if s.superseded.Store(len(newer) > 0); len(newer) > 0 {
		s.opts.Logger.Error("a restored server has started a newer timeline, so this server's commits are restored only with --timeline", "timeline", timeline)
	}
	return s.updateState(func(state *state) { state.Listed = listed })
}

// lag bounds the age of the oldest commit that the archive lacks.
func (s *Store) lag() time.Duration {
	through := s.through.Load()
	if s.backlog() == 0 {
		return 0
	}
	return max(0, time.Since(time.Unix(0, through)))
}

func (s *Store) backlog() uint64 {
	archived := s.archived.Load()
	latest, err := s.Snapshot()
	if err != nil {
		return 0
	}
	defer latest.Cancel()
	return latest.Seq() - min(archived, latest.Seq())
}
