package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
)

func TestSecretsComeFromFiles(t *testing.T) {
	dir := t.TempDir()
	secret, empty := filepath.Join(dir, "secret"), filepath.Join(dir, "empty")
	check(t, os.WriteFile(secret, []byte("two words\n"), 0o600))
	check(t, os.WriteFile(empty, []byte("\n"), 0o600))
	p := startProcess(t, dir, []string{"SURREAL_USER=admin", "SURREAL_PASS_FILE=" + secret}, "memory")
	defer p.stop()
	expectOutput(t, "1\n", "RETURN 1", "sql", p.endpoint, "--user=admin", "--pass=two words")

	for path, want := range map[string]string{empty: "is empty", filepath.Join(dir, "missing"): "SURREAL_PASS_FILE: open"} {
		t.Setenv("SURREAL_PASS_FILE", path)
		expectError(t, want, "RETURN 1", "sql", p.endpoint, "--user=admin")
	}
	t.Setenv("SURREAL_PASS", "another")
	expectError(t, "not both", "RETURN 1", "sql", p.endpoint, "--user=admin")
}

func TestLogFormats(t *testing.T) {
	var out bytes.Buffer
	log, err := newLogger(&out, "info", "json")
	check(t, err)
	log.Info("two\nlines")
	var entry struct{ Msg string }
	if check(t, json.Unmarshal(out.Bytes(), &entry)); entry.Msg != "two\nlines" {
		t.Errorf("the log holds %s", &out)
	}
	expectError(t, "--log-format", "", "start", "--bind=127.0.0.1:0", "--log-format=xml", "memory")
}
