package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
)

// errReached ends a walk over commits early.
var errReached = errors.New("the target is reached")

// fetch is a segment on its way from the archive.
type fetch struct {
	buffer
	done chan error
}

// walk passes visit a timeline's commits from after+1 on, in order, and returns
// the last that it took. Segments are fetched ahead, in parallel.
func (a *Archive) walk(ctx context.Context, segments []entry, after uint64, progress func(int64), visit func(commitlog.Frame) error) (uint64, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var ring [downloadWorkers]fetch
	begin := func(i int) {
		if f := &ring[i%len(ring)]; i < len(segments) {
			f.done = make(chan error, 1)
			go func() { f.done <- a.read(ctx, segments[i].name, &f.buffer) }()
		}
	}
	for i := range ring {
		begin(i)
	}
	for i, segment := range segments {
		f := &ring[i%len(ring)]
		if segment.seq > after+1 {
			return after, gap(segment.timeline, after+1, segment.seq-1)
		}
		if err := errors.Join(<-f.done, ctx.Err()); err != nil {
			return after, err
		}
		err := eachFrame(f.plain, func(frame commitlog.Frame) error {
			if frame.Seq <= after {
				return nil
			}
			if frame.Seq != after+1 {
				return gap(segment.timeline, after+1, frame.Seq-1)
			}
			if err := visit(frame); err != nil {
				return err
			}
			after++
			return nil
		})
		if err != nil {
			return after, err
		}
		progress(segment.size)
		begin(i + len(ring))
	}
	return after, nil
}

func eachFrame(frames []byte, visit func(commitlog.Frame) error) error {
	return commitlog.ReadFrames(bytes.NewReader(frames), int64(len(frames)), visit)
}

// lastCommit reads a segment to learn where it ends.
func (a *Archive) lastCommit(ctx context.Context, segment entry) (last local.Point, err error) {
	var b buffer
	if err := a.read(ctx, segment.name, &b); err != nil {
		return last, err
	}
	err = eachFrame(b.plain, func(frame commitlog.Frame) error {
		last = local.Point{Seq: frame.Seq, UnixNano: frame.UnixNano}
		return nil
	})
	return last, err
}

// ingested returns the files of a commit, which are none unless it ingests.
func (a *Archive) ingested(ctx context.Context, timeline int, frame commitlog.Frame) ([]file, error) {
	if len(frame.Ops) == 0 || frame.Ops[0].Kind != commitlog.Ingest {
		return nil, nil
	}
	var m manifest
	err := a.readJSON(ctx, entryName(ingestFolder, timeline, frame.Seq, frame.UnixNano), &m)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w: the files of commit %d of timeline %d are missing", ErrGap, frame.Seq, timeline)
	}
	return m.Files, err
}
