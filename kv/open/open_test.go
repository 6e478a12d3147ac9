package open

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/rocksdb"
	"github.com/varodb/varo/kv/storedir"
)

func TestParse(t *testing.T) {
	in := func(dir string, sync time.Duration) rocksdb.Options {
		return rocksdb.Options{Dir: dir, SyncInterval: sync}
	}
	for _, c := range []struct {
		url, defaultSync string
		kind             storedir.Kind
		want             rocksdb.Options
	}{
		{"memory", "never", storedir.Memory, in("", 0)},
		{"mem://", "", storedir.Memory, in("", 0)},
		{"mem:data", "never", storedir.Memory, in("data", local.SyncNever)},
		{"mem:///a b/c?sync=every", "never", storedir.Memory, in("/a b/c", 0)},
		{"rocksdb:/data?sync=2s", "", storedir.RocksDB, in("/data", 2*time.Second)},
		{"rocksdb://data?direct-io=true", "", storedir.RocksDB, rocksdb.Options{Dir: "data", DirectIO: true}},
	} {
		kind, got, err := parse(c.url, Options{Sync: c.defaultSync})
		if err != nil || kind != c.kind || got.Dir != c.want.Dir || got.SyncInterval != c.want.SyncInterval || got.DirectIO != c.want.DirectIO {
			t.Errorf("%s: got %s, %+v, %v", c.url, kind, got, err)
		}
	}
}

func wantRefusal(t *testing.T, url, reason string) {
	t.Helper()
	if _, err := Store(url, Options{}); err == nil || !strings.Contains(err.Error(), reason) {
		t.Errorf("%s: got %v, want an error with %q", url, err, reason)
	}
}

func TestRefusedURLs(t *testing.T) {
	t.Chdir(t.TempDir())
	for url, reason := range map[string]string{
		"":                              "not a supported kind",
		"data":                          "not a supported kind",
		"redis://127.0.0.1:6379":        "not a supported kind",
		"surrealkv://data":              "export the data",
		"file:data":                     "export the data",
		"rocksdb://":                    "needs a directory",
		"memory?sync=every":             "nothing to sync",
		"memory?versioned=true":         "does not take it",
		"mem://d?aol=async":             "always keeps a log",
		"mem://d?direct-io=true":        "does not take it",
		"mem://d?sync=5ms":              "at least 100ms",
		"mem://d?sync=every&sync=never": "twice",
		"rocksdb://d?direct-io=maybe":   "not true or false",
	} {
		wantRefusal(t, url, reason)
	}
	if !HasRocksDB {
		wantRefusal(t, "rocksdb://d", "no RocksDB")
	}
	if entries, err := os.ReadDir("."); err != nil || len(entries) > 0 {
		t.Errorf("a refused URL left %v, %v", entries, err)
	}
}

func dirWith(t *testing.T, name, contents string) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(contents), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestRefusedDirectories(t *testing.T) {
	wantRefusal(t, "mem://"+dirWith(t, "VARO", "varo store\nformat 2\nanything"), "format version 2")
	wantRefusal(t, "mem://"+dirWith(t, "VARO", "varo store\nformat 1\nbackend rocksdb\n"), "holds a rocksdb store")
	wantRefusal(t, "mem://"+dirWith(t, "VARO", "nonsense"), "corrupt")
	wantRefusal(t, "mem://"+dirWith(t, "CURRENT", ""), "not a Varo store")
}

func TestDefaultURLKeepsTheKind(t *testing.T) {
	fresh := "mem"
	if HasRocksDB {
		fresh = "rocksdb"
	}
	dir := filepath.Join(t.TempDir(), "new", "store")
	for range 2 {
		url, err := DefaultURL(dir)
		if err != nil || url != fresh+"://"+dir {
			t.Fatalf("got %s, %v", url, err)
		}
		store, err := Store(url+"?sync=100ms", Options{})
		if err != nil {
			t.Fatal(err)
		}
		if err := store.Close(); err != nil {
			t.Fatal(err)
		}
	}
	for _, kind := range []string{"mem", "rocksdb"} {
		dir := dirWith(t, "VARO", "varo store\nformat 1\nbackend "+kind+"\n")
		if url, err := DefaultURL(dir); err != nil || url != kind+"://"+dir {
			t.Errorf("got %s, %v", url, err)
		}
	}
}
