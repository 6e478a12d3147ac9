package main

import (
	"strings"
	"testing"

	"github.com/varodb/varo/sql/schema"
)

func TestAnExportAsksForItsMarks(t *testing.T) {
	p := startProcess(t, t.TempDir(), nil, "--unauthenticated", "memory")
	defer p.stop()
	out, err := run(t, "", "export", p.endpoint, "--ns", "main", "--db", "main")
	if err != nil || !strings.Contains(out, schema.ExportBegin) || !strings.HasSuffix(out, schema.ExportEnd+"\n") {
		t.Errorf("got %q, %v; want an export between its marks", out, err)
	}
}
