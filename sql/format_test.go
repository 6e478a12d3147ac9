package sql_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/varodb/varo/kv/local"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/kv/storedir"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
)

var writeFixtures = flag.Bool("write-fixtures", false, "write the missing stores of this format version to testdata/format")

func runFormatScript(t *testing.T, engine *sql.Engine, name string) {
	path := filepath.Join("testdata", "format", name)
	sqltest.RunScript(t, engine, readAll(t, path)[path], reporter(t, path))
}

func succeed(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Every release opens the stores that each format version wrote. A fixture is
// never rewritten: if this fails, the change needs a new version.
func TestStoresOfEveryFormatVersion(t *testing.T) {
	kinds := []storedir.Kind{storedir.Memory}
	if open.HasRocksDB {
		kinds = append(kinds, storedir.RocksDB)
	}
	for version := 1; version <= storedir.FormatVersion; version++ {
		for _, kind := range kinds {
			t.Run(fmt.Sprint(version, "/", kind), func(t *testing.T) {
				path := fmt.Sprintf("testdata/format/%d/%s.zip", version, kind)
				if _, err := os.Stat(path); err != nil && *writeFixtures && version == storedir.FormatVersion {
					writeFixture(t, path, kind)
				}
				fixture, err := zip.OpenReader(path)
				succeed(t, err)
				dir := t.TempDir()
				succeed(t, errors.Join(os.CopyFS(dir, fixture), fixture.Close()))
				url := fmt.Sprint(kind, "://", dir)
				_, err = sql.Check(t.Context(), url, sql.Options{}, func(f sql.Finding) { t.Errorf("check: %v", f) })
				succeed(t, err)
				runFormatScript(t, sqltest.Open(t, url), "read.surql")
			})
		}
	}
}

// writeFixture packs a running store, so that opening it replays a log.
func writeFixture(t *testing.T, path string, kind storedir.Kind) {
	dir := t.TempDir()
	url := fmt.Sprint(kind, "://", dir)
	engine := sqltest.Open(t, url)
	runFormatScript(t, engine, "checkpointed.surql")
	succeed(t, engine.Close())
	store, err := open.Store(url, open.Options{})
	succeed(t, err)
	succeed(t, errors.Join(store.(*local.Store).Checkpoint(), store.Close()))
	runFormatScript(t, sqltest.Open(t, url), "logged.surql")

	// RocksDB's notes on the machine it ran on are no part of the store.
	notes, err := filepath.Glob(filepath.Join(dir, "rocksdb", "[LO]*"))
	succeed(t, err)
	for _, note := range notes {
		succeed(t, os.Remove(note))
	}
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	succeed(t, errors.Join(w.AddFS(os.DirFS(dir)), w.Close(), os.MkdirAll(filepath.Dir(path), 0o755)))
	succeed(t, os.WriteFile(path, packed.Bytes(), 0o644))
}
