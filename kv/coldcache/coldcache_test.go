package coldcache

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
)

var errBadSector = errors.New("bad sector")

// slowFile counts its reads, and fails those that reach badFrom.
type slowFile struct {
	*File
	data    []byte
	badFrom int64
	reads   atomic.Int64
}

func (s *slowFile) ReadAt(p []byte, offset int64) (int, error) {
	if s.reads.Add(1); s.badFrom > 0 && offset+int64(len(p)) > s.badFrom {
		return 0, errBadSector
	}
	return bytes.NewReader(s.data).ReadAt(p, offset)
}

func newCache(t *testing.T, pages int) *Cache {
	c := New(Options{Path: filepath.Join(t.TempDir(), "cache"), Bytes: int64(pages) * PageBytes})
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c
}

func openSlow(c *Cache, seed byte, size int) *slowFile {
	s := &slowFile{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(s.data)
	s.File = c.Open(s, int64(size))
	return s
}

// compare reads through the cache, checks the result against the slow file's,
// and returns how many slow reads that took.
func (s *slowFile) compare(t *testing.T, read func([]byte, int64) (int, error), offset, size int) int64 {
	t.Helper()
	got, want, before := make([]byte, size), make([]byte, size), s.reads.Load()
	n, err := read(got, int64(offset))
	wantN, wantErr := bytes.NewReader(s.data).ReadAt(want, int64(offset))
	if !errors.Is(err, wantErr) || !bytes.Equal(got[:n], want[:wantN]) {
		t.Errorf("%d bytes at %d: got %d, %v, want %d, %v and the file's bytes", size, offset, n, err, wantN, wantErr)
	}
	return s.reads.Load() - before
}

// readPages reads pages one by one, and returns how many were not cached.
func (s *slowFile) readPages(t *testing.T, from, to int) (slowReads int64) {
	t.Helper()
	for number := from; number < to; number++ {
		slowReads += s.compare(t, s.File.ReadAt, number*PageBytes, PageBytes)
	}
	return slowReads
}

func wantCount(t *testing.T, what string, got, want int64) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %d, want %d", what, got, want)
	}
}

func TestReadsEqualTheSlowFile(t *testing.T) {
	const pages = 32
	for name, damaged := range map[string]bool{"intact": false, "damaged": true} {
		t.Run(name, func(t *testing.T) {
			c := newCache(t, pages)
			shared := openSlow(c, 0, 50*PageBytes+17)
			var readers sync.WaitGroup
			for seed := range byte(4) {
				readers.Go(func() {
					random := rand.New(rand.NewPCG(uint64(seed), 0))
					for round := range byte(20) {
						own := openSlow(c, 1+20*seed+round, 1+random.IntN(20*PageBytes))
						for range 100 {
							s := []*slowFile{shared, own}[random.IntN(2)]
							read := []func([]byte, int64) (int, error){s.File.ReadAt, s.File.ReadAt, s.StreamAt}[random.IntN(3)]
							if s.compare(t, read, random.IntN(1+random.IntN(len(s.data)+10)), random.IntN(3*PageBytes)) > 1 && s == own {
								t.Error("a read took several slow reads")
							}
						}
						if own.Close(); damaged {
							_, _ = c.disk.WriteAt([]byte("damage"), random.Int64N(pages*PageBytes-10))
							_ = c.disk.Truncate(random.Int64N(pages * PageBytes))
						}
					}
				})
			}
			readers.Wait()
			if info, err := c.disk.Stat(); err != nil || info.Size() > pages*PageBytes {
				t.Errorf("the cache outgrew its size: %v, %v", info, err)
			}
			if hits, faults := c.stats.Hits.Load(), c.stats.Faults.Load(); hits == 0 || damaged != (faults > 0) {
				t.Errorf("%d hits and %d faults", hits, faults)
			}
			shared.Close()
			wantCount(t, "pages", c.stats.Pages.Load(), 0)
			wantCount(t, "free slots", int64(len(c.index.free)), pages)
		})
	}
}

func TestTailStaysLocal(t *testing.T) {
	c := newCache(t, 16)
	busy := openSlow(c, 1, 64*PageBytes)
	for range 10 {
		busy.readPages(t, 0, 32)
	}
	s := openSlow(c, 2, 40*PageBytes)
	wantCount(t, "slow reads to open", s.compare(t, s.StreamAt, 36*PageBytes, 4*PageBytes), 1)
	for range 10 {
		busy.readPages(t, 0, 32)
	}
	wantCount(t, "slow reads of the tail", s.readPages(t, 36, 40), 0)
	wantCount(t, "slow reads of a streamed tail", s.compare(t, s.StreamAt, 37*PageBytes+1, 5000), 0)
}

func TestTailsLeaveRoomForData(t *testing.T) {
	s := openSlow(newCache(t, 16), 1, 100*PageBytes)
	s.compare(t, s.File.ReadAt, 50*PageBytes, 50*PageBytes)
	for range 5 {
		s.readPages(t, 0, 2)
	}
	wantCount(t, "slow reads of hot pages", s.readPages(t, 0, 2), 0)
	wantCount(t, "slow reads of the tail", s.readPages(t, 50, 64), 0)
}

func TestHotPagesOutlastAScanAndThenAge(t *testing.T) {
	s := openSlow(newCache(t, 64), 1, 1000*PageBytes)
	for range 20 {
		s.readPages(t, 0, 32)
	}
	s.readPages(t, 100, 900)
	if lost := s.readPages(t, 0, 32); lost > 8 { // Frequencies are estimates.
		t.Errorf("a scan evicted %d of 32 hot pages", lost)
	}
	for range 100 {
		s.readPages(t, 900, 960)
	}
	wantCount(t, "slow reads of the new hot pages", s.readPages(t, 900, 960), 0)
}

func TestStreamedAndHugeReadsAreNotCached(t *testing.T) {
	c := newCache(t, 1000)
	s := openSlow(c, 1, 2*maxCachedRead)
	s.compare(t, s.StreamAt, 0, PageBytes)
	s.compare(t, s.File.ReadAt, 0, maxCachedRead+1)
	wantCount(t, "pages", c.stats.Pages.Load(), 0)
}

func TestClosingFreesPages(t *testing.T) {
	c := newCache(t, 16)
	old, next := openSlow(c, 1, 20*PageBytes), openSlow(c, 2, 20*PageBytes)
	for range 10 {
		old.readPages(t, 0, 16)
	}
	old.Close()
	wantCount(t, "slow reads at first", next.readPages(t, 0, 16), 16)
	wantCount(t, "slow reads again", next.readPages(t, 0, 16), 0)
}

func TestDamagedPageIsReadAgainOnce(t *testing.T) {
	c := newCache(t, 16)
	s := openSlow(c, 1, 20*PageBytes)
	s.readPages(t, 0, 4)
	if _, err := c.disk.WriteAt([]byte("damage"), PageBytes); err != nil {
		t.Fatal(err)
	}
	wantCount(t, "slow reads", s.readPages(t, 0, 4), 1)
	wantCount(t, "slow reads once mended", s.readPages(t, 0, 4), 0)
}

func TestErrorsAreThoseOfTheSlowFile(t *testing.T) {
	s := openSlow(newCache(t, 16), 1, 4*PageBytes)
	s.badFrom = 100
	s.compare(t, s.File.ReadAt, 0, 100)
	if _, err := s.File.ReadAt(make([]byte, 101), 0); !errors.Is(err, errBadSector) {
		t.Errorf("got %v", err)
	}
	s.badFrom, s.data = 0, s.data[:PageBytes+10]
	if n, err := s.File.ReadAt(make([]byte, 100), PageBytes); n != 10 || !errors.Is(err, io.EOF) {
		t.Errorf("a file that was cut short gave %d, %v", n, err)
	}
}

func TestUnusableCacheCostsOnlyTime(t *testing.T) {
	readOnly := newCache(t, 16)
	writable := readOnly.disk
	readOnly.disk, _ = os.Open(readOnly.path)
	defer func() { _ = writable.Close() }()
	absent := New(Options{Path: filepath.Join(t.TempDir(), "no", "folder"), Bytes: 16 * PageBytes})
	for _, c := range []*Cache{readOnly, absent, newCache(t, 0)} {
		s := openSlow(c, 1, 40*PageBytes)
		wantCount(t, "slow reads", s.readPages(t, 0, 30)+s.readPages(t, 0, 30), 60)
		wantCount(t, "pages", c.stats.Pages.Load(), 0)
	}
	wantCount(t, "faults", readOnly.stats.Faults.Load(), 60)
	if err := absent.Close(); err != nil {
		t.Error(err)
	}
}
