package kvtest

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/varodb/varo/kv"
)

const smallDiskVariable = "KVTEST_SMALL_DISK"

// RunFullDisk fills a small file system under a store. It must be all that its
// test function does: it runs that test again as a child, which mounts the file
// system in a namespace of its own.
func RunFullDisk(t *testing.T, opener Opener) {
	if dir := os.Getenv(smallDiskVariable); dir != "" {
		if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=96m"); err != nil {
			t.Skipf("cannot mount a file system: %v", err)
		}
		suite{opener}.fullDisk(t, dir)
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$", "-test.v", "-test.timeout=2m")
	child.Env = append(os.Environ(), smallDiskVariable+"="+t.TempDir())
	child.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := child.CombinedOutput()
	switch {
	case child.ProcessState == nil || bytes.Contains(output, []byte("--- SKIP")):
		t.Skipf("this system gives no namespace to mount in: %v\n%s", err, output)
	case err != nil:
		t.Fatalf("%v\n%s", err, output)
	}
}

func (s suite) fullDisk(t *testing.T, disk string) {
	config, ballast := Config{Dir: filepath.Join(disk, "store"), CacheBytes: 8 << 20}, filepath.Join(disk, "ballast")
	store, random := s.open(t, config), rand.NewChaCha8([32]byte{})
	acknowledged := 0
	write := func(rows int) error {
		err := update(store, func(txn kv.Txn) error {
			err := add(txn, []byte("n"), rows)
			for i := 0; i < rows && err == nil; i++ {
				noise := make([]byte, 32<<10)
				_, _ = random.Read(noise) // It never fails.
				err = txn.Put(numbered("r", acknowledged+i), noise)
			}
			return err
		})
		if err == nil {
			acknowledged += rows
		}
		return err
	}
	audit := func() {
		t.Helper()
		txn := begin(t, store.Snapshot)
		defer txn.Cancel()
		all, err := collect(txn, kv.Prefix([]byte("r")))
		must(t, err)
		wantEqual(t, "rows and their count", []int{len(all), counter(t, store, "n")}, []int{acknowledged, acknowledged})
	}
	// The second round leaves the log room for longer, so the backend fails first.
	for _, rowsBefore := range []int{1, 150} {
		for range rowsBefore {
			must(t, write(1))
		}
		wantError(t, os.WriteFile(ballast, make([]byte, 96<<20), 0o600), syscall.ENOSPC)
		if write(700) == nil {
			t.Fatal("a full disk took a large commit")
		}
		for write(1) == nil {
			if acknowledged > 2000 {
				t.Fatal("a full disk goes on taking commits")
			}
		}
		eventually(t, "the store reports the failure", func() bool { return write(1) != nil && store.Health() != nil })
		audit()
		must(t, os.Remove(ballast))
		// A large commit needs the backend, which may recover later than the log.
		eventually(t, "the store recovers", func() bool { return write(50) == nil && store.Health() == nil })
		must(t, write(1))
		audit()
	}
	must(t, errors.Join(write(1), store.Close()))
	store = s.open(t, config)
	audit()
}
