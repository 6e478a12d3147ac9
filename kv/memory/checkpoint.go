package memory

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/commitlog"
	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

// A checkpoint is every entry, as frames of puts numbered from 0. An empty
// frame ends it, so a file cut between frames is noticed too.
const (
	checkpointName  = "checkpoint"
	entriesPerFrame = 1024
)

func (b *backend) Checkpoint(s local.Snapshot) error {
	return storedir.WriteFile(filepath.Join(b.dir, checkpointName), func(w io.Writer) error {
		rest := kv.Range{End: bytes.Repeat([]byte{0xFF}, kv.MaxKeyBytes+1), Expect: entriesPerFrame}
		var chunk local.Chunk
		var frame commitlog.Frame
		var encoded []byte
		for ; ; frame.Seq++ {
			if err := s.Scan(rest, &chunk); err != nil {
				return err
			}
			frame.Ops = frame.Ops[:0]
			for _, entry := range chunk.Entries {
				frame.Ops = append(frame.Ops, commitlog.Op{Kind: commitlog.Put, Key: entry.Key, Value: entry.Value})
			}
			encoded = frame.Append(encoded[:0])
			if _, err := w.Write(encoded); err != nil || len(frame.Ops) == 0 {
				return err
			}
			rest.Start = append(slices.Clip(frame.Ops[len(frame.Ops)-1].Key), 0)
		}
	})
}

func (b *backend) loadCheckpoint() error {
	file, err := os.Open(filepath.Join(b.dir, checkpointName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := errors.Join(b.load(file), file.Close()); err != nil {
		return fmt.Errorf("load %s: %w", file.Name(), err)
	}
	return nil
}

func (b *backend) load(file *os.File) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	var next uint64
	var entries []kv.Entry
	err = commitlog.ReadFrames(bufio.NewReader(file), info.Size(), func(frame commitlog.Frame) error {
		if frame.Seq != next {
			return fmt.Errorf("%w: frame %d is missing", kv.ErrCorrupt, next)
		}
		next, entries = next+1, entries[:0]
		for _, op := range frame.Ops {
			entries = append(entries, kv.Entry{Key: op.Key, Value: op.Value})
		}
		return b.write(entries)
	})
	if err == nil && (next == 0 || len(entries) > 0) {
		return fmt.Errorf("%w: the file is cut short", kv.ErrCorrupt)
	}
	return err
}
