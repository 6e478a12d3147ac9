package commitlog

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
)

// ErrGone reports a commit that the log no longer holds.
var ErrGone = errors.New("the log no longer holds it")

// Encoded is the bytes of one frame.
type Encoded []byte

// Seq is the frame's sequence number.
func (e Encoded) Seq() uint64 { return byteOrder.Uint64(e[12:]) }

// UnixNano is the frame's time.
func (e Encoded) UnixNano() int64 { return int64(byteOrder.Uint64(e[20:])) }

// Tables returns the names of the files that the frame ingests, if any.
func (e Encoded) Tables() (names []string, err error) {
	if len(e) == frameHeaderBytes || Kind(e[frameHeaderBytes]) != Ingest {
		return nil, nil
	}
	ops, err := decodeOps(e[frameHeaderBytes:])
	for _, op := range ops {
		names = append(names, string(op.Key))
	}
	return names, err
}

// Retain lets a log that was opened with Options.Retain release the commits
// before seq.
func (l *Log) Retain(seq uint64) { l.retained.Store(seq) }

// Durable syncs a lazy log, and returns the last commit that is on disk.
func (l *Log) Durable() uint64 {
	_ = l.Sync() // The next Append reports a failure.
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.synced
}

// Tail reads retained commits back from the log's files, so a reader that falls
// behind costs disk and no memory.
type Tail struct {
	log  *Log
	next uint64
	// last is the last commit that the open segment was known to hold.
	last   uint64
	file   *os.File
	reader *bufio.Reader
	salt   [saltBytes]byte
	offset int64 // Of the next record.
	size   int64
	record []byte
	frames []byte // What is left of record.
}

// Tail returns a reader whose first commit is next.
func (l *Log) Tail(next uint64) *Tail {
	return &Tail{log: l, next: next, reader: bufio.NewReaderSize(nil, 64<<10)}
}

// Next returns the next commit, which must be durable. The bytes are valid
// until the next call.
func (t *Tail) Next() (Encoded, error) {
	for {
		if err := t.fill(); err != nil {
			return nil, fmt.Errorf("read commit %d: %w", t.next, err)
		}
		frame := Encoded(t.frames[:frameHeaderBytes+byteOrder.Uint64(t.frames[4:])])
		if t.frames = t.frames[len(frame):]; frame.Seq() == t.next {
			t.next++
			return frame, nil
		}
	}
}

func (t *Tail) fill() error {
	if t.next > t.last {
		if err := t.locate(); err != nil {
			return err
		}
	}
	if len(t.frames) > 0 {
		return nil
	}
	return t.readRecord()
}

// locate opens the segment of the next commit, and drops what was read ahead,
// which may have been written since.
func (t *Tail) locate() error {
	l := t.log
	l.mu.Lock()
	l.filesMu.Lock()
	found, last := l.current, l.synced
	if i := slices.IndexFunc(l.sealed, func(s segment) bool { return t.next < s.end }); i >= 0 {
		found, last = l.sealed[i], l.sealed[i].end-1
	}
	l.filesMu.Unlock()
	l.mu.Unlock()
	if t.next < found.first || t.next > last {
		return ErrGone
	}
	if t.file == nil || t.file.Name() != found.path {
		t.Close()
		file, err := os.Open(found.path)
		if err != nil {
			return err
		}
		t.file, t.offset, t.frames = file, segmentHeaderBytes, nil
		if _, err := file.ReadAt(t.salt[:], 0); err != nil {
			return err
		}
	}
	info, err := t.file.Stat()
	if err != nil {
		return err
	}
	t.last, t.size = last, info.Size()
	t.reader.Reset(io.NewSectionReader(t.file, t.offset, math.MaxInt64-t.offset))
	return nil
}

// readRecord finds no record where a lazy log lost its end, or the disk a block.
func (t *Tail) readRecord() error {
	room := t.size - t.offset - recordHeaderBytes
	if room < 0 {
		return ErrGone
	}
	header, err := t.reader.Peek(recordHeaderBytes)
	if err != nil {
		return err
	}
	length := byteOrder.Uint64(header[saltBytes:])
	if length > uint64(room) {
		return ErrGone
	}
	if cap(t.record) > minSegmentBytes {
		t.record = nil
	}
	size := recordHeaderBytes + int(length)
	t.record = slices.Grow(t.record[:0], size)[:size]
	if _, err := io.ReadFull(t.reader, t.record); err != nil {
		return err
	}
	frames, _, ok := parseRecord(t.record, t.salt[:])
	if !ok {
		return ErrGone
	}
	t.frames, t.offset = frames, t.offset+int64(size)
	return nil
}

// Close closes the open segment.
func (t *Tail) Close() {
	if t.file != nil {
		_ = t.file.Close() // It was only read.
		t.file = nil
	}
}
