// Package commitlog keeps commits as checksummed frames, so that reopening
// finds every synced commit, never part of one, and reports any damage to them.
//
// The log is a series of segment files, each named by the first commit it may
// hold. Segments are filled with zeros ahead of time or recycled, because a
// sync that only overwrites blocks needs no file system journal commit.
// docs/storage.md gives the bytes.
package commitlog

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/varodb/varo/kv/storedir"
)

const (
	// A segment opens with a random salt and its checksum. Each record repeats
	// the salt, which tells it from what an earlier use left in the file.
	saltBytes          = 8
	segmentHeaderBytes = saltBytes + 4
	// A record is one write of frames. Its header is the salt, the frames'
	// length, the last commit then known to be synced, and a checksum.
	recordHeaderBytes = saltBytes + 8 + 8 + 4

	minSegmentBytes = 1 << 20
	maxSegmentBytes = 16 << 20
	maxSpares       = 4

	segmentPattern = "%016x.log"
	sparePattern   = "*.spare"
)

// Options says where and how a log writes.
type Options struct {
	Dir string
	// Lazy makes Append return without a sync.
	Lazy bool
	// Retain keeps every commit until Log.Retain lets it go.
	Retain bool
	// BeforeSync, if set, runs before each sync of records and fails it by
	// returning an error. Tests inject faults with it.
	BeforeSync func() error
}

// Log is an open commit log. It is safe for concurrent use.
type Log struct {
	opts Options
	// retained is the first commit that Release must spare.
	retained atomic.Uint64

	// syncMu keeps the file from being swapped during Sync. It comes before mu.
	syncMu sync.Mutex

	mu      sync.Mutex // Guards all below.
	file    *os.File
	current segment
	salt    [saltBytes]byte
	offset  int64
	written uint64 // The last commit appended.
	synced  uint64
	failure error // Set from a failed write or sync until Restart.
	scratch []byte

	// filesMu guards the lists, which upkeep uses without waiting for a sync.
	// It comes after mu.
	filesMu sync.Mutex
	sealed  []segment
	spares  []segment
	saved   uint64 // What Release was last given.
}

type segment struct {
	path  string
	first uint64
	end   uint64 // The first commit of the next segment, once sealed.
	bytes int64
}

// Append writes frames, whose last commit is last, and syncs them unless the
// log is lazy. After an error the log takes nothing more until Restart.
func (l *Log) Append(frames []byte, last uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failure == nil {
		l.failure = l.rotateIfFull(int64(recordHeaderBytes + len(frames)))
	}
	if l.failure != nil {
		return l.failure
	}
	err := l.writeRecord(frames)
	if err == nil && !l.opts.Lazy {
		err = l.sync(l.file)
	}
	if err != nil {
		// Refused commits should not come back on reopening.
		l.failure = errors.Join(err, l.file.Truncate(l.offset))
		return l.failure
	}
	l.offset += int64(recordHeaderBytes + len(frames))
	l.written = last
	if !l.opts.Lazy {
		l.synced = last
	}
	return nil
}

func (l *Log) writeRecord(frames []byte) error {
	record := append(l.scratch[:0], l.salt[:]...)
	record = byteOrder.AppendUint64(record, uint64(len(frames)))
	record = byteOrder.AppendUint64(record, l.synced)
	record = byteOrder.AppendUint32(record, checksum(record, frames))
	// One write for most records, without keeping a copy of a huge one.
	head := min(len(frames), minSegmentBytes)
	l.scratch = append(record, frames[:head]...)
	if _, err := l.file.WriteAt(l.scratch, l.offset); err != nil {
		return err
	}
	_, err := l.file.WriteAt(frames[head:], l.offset+int64(len(l.scratch)))
	return err
}

func (l *Log) sync(file *os.File) error {
	if l.opts.BeforeSync != nil {
		if err := l.opts.BeforeSync(); err != nil {
			return err
		}
	}
	return syncData(file)
}

// Sync makes what a lazy log has appended durable, while Append goes on.
func (l *Log) Sync() error {
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	file, written := l.file, l.written
	if written == l.synced || l.failure != nil {
		return l.failure
	}
	l.mu.Unlock()
	err := l.sync(file)
	l.mu.Lock()
	if err != nil {
		l.failure = err
		return err
	}
	l.synced = written
	return nil
}

// rotateIfFull moves to a spare segment. Without one the current file grows,
// which is slower to sync but spares the writer from preparing one.
func (l *Log) rotateIfFull(recordBytes int64) error {
	if l.offset+recordBytes <= l.current.bytes || l.written < l.current.first || !l.syncMu.TryLock() {
		return nil
	}
	defer l.syncMu.Unlock()
	spare, ok := l.takeSpare()
	if !ok {
		return nil
	}
	if l.synced < l.written {
		if err := l.sync(l.file); err != nil {
			return err
		}
	}
	return l.startSegment(spare)
}

// Restart moves to a fresh segment after a failure. A lazy log may have lost
// what it had not synced, so the caller first saves those commits elsewhere.
func (l *Log) Restart() error {
	spare, ok := l.takeSpare()
	if !ok {
		var err error
		if spare, err = l.createSpare(minSegmentBytes); err != nil {
			return err
		}
	}
	l.syncMu.Lock()
	defer l.syncMu.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failure = l.startSegment(spare)
	return l.failure
}

// startSegment makes spare the current segment. The new salt is durable before
// the name is, so a crash never presents the spare's old records as new.
func (l *Log) startSegment(spare segment) error {
	file, err := os.OpenFile(spare.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	var salt [saltBytes]byte
	_, _ = rand.Read(salt[:]) // Documented never to fail.
	next := segment{first: l.written + 1, bytes: spare.bytes}
	next.path = filepath.Join(l.opts.Dir, fmt.Sprintf(segmentPattern, next.first))
	_, err = file.Write(byteOrder.AppendUint32(salt[:], checksum(salt[:], nil)))
	if err == nil {
		err = l.sync(file)
	}
	if err == nil {
		err = os.Rename(spare.path, next.path)
	}
	if err != nil {
		return errors.Join(err, file.Close(), os.Remove(spare.path))
	}
	if l.file != nil {
		_ = l.file.Close() // Its commits are synced or saved elsewhere.
	}
	if l.current.path != "" && l.current.path != next.path {
		l.current.end, l.current.bytes = next.first, max(l.current.bytes, l.offset)
		l.filesMu.Lock()
		l.sealed = append(l.sealed, l.current)
		l.filesMu.Unlock()
	}
	l.file, l.current, l.salt, l.offset, l.synced = file, next, salt, segmentHeaderBytes, l.written
	return storedir.Sync(l.opts.Dir)
}

// Close syncs the log and closes it.
func (l *Log) Close() error {
	errs := []error{l.Sync(), l.file.Close()}
	for _, spare := range l.spares {
		errs = append(errs, os.Remove(spare.path))
	}
	return errors.Join(errs...)
}
