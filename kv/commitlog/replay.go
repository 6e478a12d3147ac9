package commitlog

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/varodb/varo/kv/storedir"
)

// Open passes replay each logged commit later than saved, in order, and returns
// the log ready for the next. A torn last record is dropped whole.
func Open(opts Options, saved uint64, replay func(Frame) error) (*Log, error) {
	if err := storedir.Create(opts.Dir); err != nil {
		return nil, err
	}
	segments, err := listSegments(opts.Dir)
	if err != nil {
		return nil, err
	}
	l := &Log{opts: opts, written: saved}
	for i, s := range segments {
		if s.end > saved+1 {
			if err := l.replaySegment(s, replay); err != nil {
				return nil, fmt.Errorf("replay %s: %w", s.path, err)
			}
		}
		if i < len(segments)-1 {
			l.sealed = append(l.sealed, s)
			continue
		}
		// What a killed process wrote may still be only in the page cache.
		if err := storedir.Sync(s.path); err != nil {
			return nil, err
		}
		l.current = s
	}
	if err := l.Restart(); err != nil {
		return nil, err
	}
	if err := l.Release(saved); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// listSegments returns the segments in order, and removes leftover spares.
func listSegments(dir string) ([]segment, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var segments []segment
	for _, entry := range entries {
		s := segment{path: filepath.Join(dir, entry.Name()), end: math.MaxUint64}
		if filepath.Ext(s.path) == filepath.Ext(sparePattern) {
			if err := os.Remove(s.path); err != nil {
				return nil, err
			}
			continue
		}
		_, err := fmt.Sscanf(entry.Name(), segmentPattern, &s.first)
		if err != nil || entry.Name() != fmt.Sprintf(segmentPattern, s.first) {
			continue
		}
		info, err := entry.Info()
		if err != nil {
			return nil, err
		}
		s.bytes = info.Size()
		if len(segments) > 0 {
			segments[len(segments)-1].end = s.first
		}
		segments = append(segments, s)
	}
	return segments, nil
}

func (l *Log) replaySegment(s segment, replay func(Frame) error) error {
	if s.first > l.written+1 {
		return corrupt("commits %d to %d are missing", l.written+1, s.first-1)
	}
	data, err := os.ReadFile(s.path)
	if err != nil {
		return err
	}
	if len(data) < segmentHeaderBytes || checksum(data[:saltBytes], nil) != byteOrder.Uint32(data[saltBytes:]) {
		return corrupt("the segment's header is damaged")
	}
	salt, rest := data[:saltBytes], data[segmentHeaderBytes:]
	for {
		frames, _, ok := parseRecord(rest, salt)
		if !ok {
			return l.requireTornTail(rest, salt)
		}
		rest = rest[recordHeaderBytes+len(frames):]
		err := ReadFrames(bytes.NewReader(frames), int64(len(frames)), func(f Frame) error {
			// A frame past the segment's end is one whose sync failed.
			if f.Seq <= l.written || f.Seq >= s.end {
				return nil
			}
			if f.Seq != l.written+1 {
				return corrupt("commit %d follows commit %d", f.Seq, l.written)
			}
			l.written = f.Seq
			return replay(f)
		})
		if err != nil {
			return err
		}
	}
}

func parseRecord(data, salt []byte) (frames []byte, synced uint64, ok bool) {
	if len(data) < recordHeaderBytes || !bytes.HasPrefix(data, salt) {
		return nil, 0, false
	}
	const checksumAt = recordHeaderBytes - 4
	length := byteOrder.Uint64(data[saltBytes:])
	if length > uint64(len(data)-recordHeaderBytes) {
		return nil, 0, false
	}
	frames = data[recordHeaderBytes:][:length]
	ok = checksum(data[:checksumAt], frames) == byteOrder.Uint32(data[checksumAt:])
	return frames, byteOrder.Uint64(data[saltBytes+8:]), ok
}

// requireTornTail tells an unfinished write from damage: it is damage if a
// later record shows that the unreadable one had been synced.
func (l *Log) requireTornTail(tail, salt []byte) error {
	for {
		at := bytes.Index(tail, salt)
		if at < 0 {
			return nil
		}
		if _, synced, ok := parseRecord(tail[at:], salt); ok && synced > l.written {
			return corrupt("commit %d was synced but cannot be read", l.written+1)
		}
		tail = tail[at+1:]
	}
}
