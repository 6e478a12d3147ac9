package commitlog

import (
	"errors"
	"os"
	"strings"

	"github.com/varodb/varo/kv/storedir"
)

// Prepare readies the next segment if it will soon be needed. Segments start
// small and grow with use. Call it often, away from the commit path.
func (l *Log) Prepare() error {
	l.mu.Lock()
	used, size := l.offset, l.current.bytes
	l.mu.Unlock()
	l.filesMu.Lock()
	ready := len(l.spares) > 0
	l.filesMu.Unlock()
	if ready || used < size/4 {
		return nil
	}
	spare, err := l.createSpare(min(4*size, maxSegmentBytes))
	if err == nil {
		l.addSpare(spare)
	}
	return err
}

func (l *Log) createSpare(size int64) (segment, error) {
	file, err := os.CreateTemp(l.opts.Dir, sparePattern)
	if err != nil {
		return segment{}, err
	}
	// Page-sized writes keep the kernel from caching the file in large folios,
	// which it would then walk whole for each small record.
	zeros := make([]byte, os.Getpagesize())
	for filled := int64(0); filled < size && err == nil; filled += int64(len(zeros)) {
		_, err = file.Write(zeros)
	}
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return segment{}, errors.Join(err, os.Remove(file.Name()))
	}
	return segment{path: file.Name(), bytes: size}, nil
}

func (l *Log) addSpare(spare segment) {
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	l.spares = append(l.spares, spare)
}

func (l *Log) takeSpare() (spare segment, ok bool) {
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	if len(l.spares) == 0 {
		return segment{}, false
	}
	spare, l.spares = l.spares[0], l.spares[1:]
	return spare, true
}

// SealedBytes is the size of the full segments that are not yet released,
// other than those that are only retained.
func (l *Log) SealedBytes() int64 {
	l.filesMu.Lock()
	defer l.filesMu.Unlock()
	var total int64
	for _, s := range l.sealed {
		if s.end > l.saved+1 {
			total += s.bytes
		}
	}
	return total
}

// Release recycles or removes the segments that hold no commit after seq, and
// none that is retained. Calls must not overlap.
func (l *Log) Release(seq uint64) error {
	for {
		l.filesMu.Lock()
		sealed, spares := l.sealed, len(l.spares)
		l.saved = seq
		l.filesMu.Unlock()
		if len(sealed) == 0 || sealed[0].end > seq+1 || l.opts.Retain && sealed[0].end > l.retained.Load() {
			return nil
		}
		old := sealed[0]
		recycle := spares < maxSpares && old.bytes >= maxSegmentBytes && old.bytes < 2*maxSegmentBytes
		spare := segment{path: strings.Replace(sparePattern, "*", old.path, 1), bytes: old.bytes}
		var err error
		if recycle {
			err = os.Rename(old.path, spare.path)
		} else {
			err = os.Remove(old.path)
		}
		if err != nil {
			return err
		}
		l.filesMu.Lock()
		l.sealed = l.sealed[1:]
		l.filesMu.Unlock()
		if recycle {
			// The old name must be gone for good before the file is overwritten.
			if err := storedir.Sync(l.opts.Dir); err != nil {
				return err
			}
			l.addSpare(spare)
		}
	}
}
