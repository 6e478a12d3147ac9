package objects

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/varodb/varo/kv/backup/backuptest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStore(t *testing.T) {
	ctx, place := t.Context(), backuptest.New(t)
	store, err := Open(place.URL)
	check(t, err)
	check(t, store.Prepare())
	wantList := func(prefix, after string, want ...Object) {
		t.Helper()
		if got, err := store.List(ctx, prefix, after); err != nil || !slices.Equal(got, want) {
			t.Errorf("List(%q, %q) = %v, %v; want %v", prefix, after, got, err, want)
		}
	}
	wantList("a/", "")
	for _, name := range []string{"a/12", "a/11", "a/2", "ab/1"} {
		check(t, store.Create(ctx, name, []byte(name)))
	}
	wantList("a/", "", Object{"a/11", 4}, Object{"a/12", 4}, Object{"a/2", 3})
	wantList("a/1", "a/11", Object{"a/12", 4})

	if err := store.Create(ctx, "a/2", []byte("other")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("overwriting: %v", err)
	}
	if got, err := store.Read(ctx, "a/2", []byte(">")); err != nil || string(got) != ">a/2" {
		t.Errorf("Read = %q, %v", got, err)
	}
	check(t, store.Delete(ctx, "a/2"))
	check(t, store.Delete(ctx, "a/2"))
	if _, err := store.Read(ctx, "a/2", nil); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading what is deleted: %v", err)
	}

	var winners atomic.Int64
	var racers sync.WaitGroup
	for i := range 8 {
		racers.Go(func() {
			if store.Create(ctx, "race/1", fmt.Append(nil, i)) == nil {
				winners.Add(1)
			}
		})
	}
	if racers.Wait(); winners.Load() != 1 {
		t.Errorf("%d writers created one object", winners.Load())
	}

	place.Interrupt()
	defer place.Resume()
	if _, err := store.Read(ctx, "a/11", nil); err == nil || errors.Is(err, fs.ErrNotExist) {
		t.Errorf("reading in an outage: %v", err)
	}
	if _, err := store.List(ctx, "a/", ""); err == nil {
		t.Error("an outage passes for an empty archive")
	}
}

func TestBadURLs(t *testing.T) {
	for _, url := range []string{"", "dir", "file://", "s3://", "gs://b", "s3://b/p?x=1", "s3://key:secret@b"} {
		if _, err := Open(url); err == nil {
			t.Errorf("%q is accepted", url)
		}
	}
}

// No provider is run, so nothing is asked of any address.
func TestRoleKeysAreOptIn(t *testing.T) {
	for _, name := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		t.Setenv(name, "")
	}
	for disabled, want := range map[string]bool{"": false, "true": false, "false": true} {
		t.Setenv("AWS_EC2_METADATA_DISABLED", disabled)
		got := slices.ContainsFunc(providers(), func(p credentials.Provider) bool { _, is := p.(*credentials.IAM); return is })
		if got != want {
			t.Errorf("with AWS_EC2_METADATA_DISABLED=%s, asking for a role's keys is %v", disabled, got)
		}
	}
}
