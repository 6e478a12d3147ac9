package backup

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/storedir"
)

const (
	// chunkBytes is part of the format: it gives each chunk's place in its file.
	chunkBytes = 2 << 20
	// A server has few workers, as their buffers come out of its memory.
	uploadWorkers   = 4
	downloadWorkers = 8
	// chunkPatience lets a long upload outlast a short outage.
	chunkPatience = 30 * time.Second
)

// file is an archived file.
type file struct {
	Name   string
	Size   int64
	Fixed  bool `json:",omitempty"`
	Chunks []chunk
}

type chunk struct {
	Object string
	SHA256 []byte
}

func (c chunk) holds(data []byte) bool {
	sum := sha256.Sum256(data)
	return bytes.Equal(sum[:], c.SHA256)
}

// isAt tells whether a file already has the chunk, whose length b.plain has.
func (c chunk) isAt(file *os.File, offset int64, b *buffer) bool {
	_, err := file.ReadAt(b.plain, offset)
	return err == nil && c.holds(b.plain)
}

// pool is a fixed set of buffers. Taking one is what admits a worker.
type pool chan *buffer

func newPool(workers int) pool {
	p := make(pool, workers)
	for range workers {
		p <- new(buffer)
	}
	return p
}

// crew runs tasks on a pool's buffers, until one fails.
type crew struct {
	*errgroup.Group
	ctx  context.Context
	pool pool
}

func (p pool) crew(ctx context.Context) crew {
	group, ctx := errgroup.WithContext(ctx)
	return crew{group, ctx, p}
}

// start waits for a buffer, has prepare fill it, and runs task beside the caller.
func (c crew) start(prepare, task func(*buffer) error) error {
	b := <-c.pool
	err := c.ctx.Err()
	if err == nil && prepare != nil {
		err = prepare(b)
	}
	if err != nil {
		c.pool <- b
		return err
	}
	c.Go(func() error {
		defer func() { c.pool <- b }()
		return task(b)
	})
	return nil
}

// finish waits for the tasks. A task's error explains the caller's.
func (c crew) finish(err error) error {
	if failed := c.Wait(); failed != nil {
		return failed
	}
	return err
}

// upload stores files as chunks that belong to a commit of a timeline. It skips
// the fixed files that are among known.
func (a *Archive) upload(ctx context.Context, workers pool, timeline int, seq uint64, files []local.File, known []file) (stored []file, err error) {
	reusable := make(map[string]file, len(known))
	for _, f := range known {
		reusable[f.Name] = f
	}
	c := workers.crew(ctx)
	for _, source := range files {
		f := reusable[source.Name]
		if !f.Fixed || f.Size != source.Size {
			f = file{source.Name, source.Size, source.Fixed, make([]chunk, (source.Size+chunkBytes-1)/chunkBytes)}
			for i := range f.Chunks {
				f.Chunks[i].Object = entryName(chunkFolder, timeline, seq, rand.Int64())
			}
			if err = a.uploadFile(c, source, f.Chunks); err != nil {
				break
			}
		}
		stored = append(stored, f)
	}
	return stored, c.finish(err)
}

func (a *Archive) uploadFile(c crew, source local.File, chunks []chunk) error {
	reader, err := source.Open()
	if err != nil {
		return err
	}
	for i := 0; i < len(chunks) && err == nil; i++ {
		err = c.start(func(b *buffer) error {
			b.resize(source.Size, i)
			_, err := io.ReadFull(reader, b.plain)
			return err
		}, func(b *buffer) error {
			sum := sha256.Sum256(b.plain)
			chunks[i].SHA256 = sum[:]
			return a.createChunk(c.ctx, chunks[i].Object, b)
		})
	}
	return errors.Join(err, reader.Close())
}

// resize makes plain as long as chunk i of a file.
func (b *buffer) resize(fileBytes int64, i int) {
	size := int(min(chunkBytes, fileBytes-int64(i)*chunkBytes))
	b.plain = slices.Grow(b.plain[:0], size)[:size]
}

func (a *Archive) createChunk(ctx context.Context, name string, b *buffer) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		// The name is random, so only an earlier attempt can have taken it.
		if err := a.create(ctx, name, b); !errors.Is(err, fs.ErrExist) {
			return struct{}{}, err
		}
		return struct{}{}, nil
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(chunkPatience))
	return err
}

func (a *Archive) readChunk(ctx context.Context, c chunk, b *buffer) error {
	switch err := a.read(ctx, c.Object, b); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%w: %s is missing", ErrGap, c.Object)
	case err != nil:
		return err
	case !c.holds(b.plain):
		return fmt.Errorf("read %s: %w: checksum mismatch", c.Object, ErrDamaged)
	}
	return nil
}

// download writes files durably, each to the path at its index. What a path
// already holds is kept wherever its checksum is right.
func (a *Archive) download(ctx context.Context, files []file, paths []string, progress func(bytes int64)) (err error) {
	c := newPool(downloadWorkers).crew(ctx)
	for i := 0; i < len(files) && err == nil; i++ {
		err = a.downloadFile(c, files[i], paths[i], progress)
	}
	if err := c.finish(err); err != nil {
		return err
	}
	synced := make(map[string]bool)
	for _, path := range paths {
		if dir := filepath.Dir(path); !synced[dir] && err == nil {
			synced[dir], err = true, storedir.Sync(dir)
		}
	}
	return err
}

// downloadFile has the worker that finishes the file sync it, so that the disk
// writes one file while the others decode the next.
func (a *Archive) downloadFile(c crew, f file, path string, progress func(int64)) error {
	if err := storedir.Create(filepath.Dir(path)); err != nil {
		return err
	}
	var present bool
	err := withFile(path, func(out *os.File) error {
		info, err := out.Stat()
		if present = err == nil && info.Size() == f.Size; present {
			return nil
		}
		return errors.Join(err, out.Truncate(f.Size))
	})
	if err == nil && len(f.Chunks) == 0 {
		return storedir.Sync(path)
	}
	var done atomic.Int64
	for i := 0; i < len(f.Chunks) && err == nil; i++ {
		err = c.start(nil, func(b *buffer) error {
			return withFile(path, func(out *os.File) error {
				offset := int64(i) * chunkBytes
				if b.resize(f.Size, i); !present || !f.Chunks[i].isAt(out, offset, b) {
					if err := a.readChunk(c.ctx, f.Chunks[i], b); err != nil {
						return fmt.Errorf("restore %s: %w", f.Name, err)
					}
					if _, err := out.WriteAt(b.plain, offset); err != nil {
						return err
					}
				}
				if progress(int64(len(b.plain))); int(done.Add(1)) < len(f.Chunks) {
					return nil
				}
				return out.Sync()
			})
		})
	}
	return err
}

func withFile(path string, use func(*os.File) error) error {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(use(file), file.Close())
}
