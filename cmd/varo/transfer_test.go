package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/schema"
)

func startForTransfer(t *testing.T) process {
	p := startProcess(t, t.TempDir(), nil, "--unauthenticated", "memory")
	t.Setenv("SURREAL_NAMESPACE", "main")
	t.Setenv("SURREAL_DATABASE", "main")
	return p
}

func TestTablesGoInAndOut(t *testing.T) {
	p := startForTransfer(t)
	defer p.stop()
	load := func(table, format string, flags ...string) []string {
		return append([]string{"import", p.endpoint, "--table", table, "--format", format, "-"}, flags...)
	}
	dump := func(table string) []string {
		return []string{"export", p.endpoint, "--table", table, "--format", "jsonl"}
	}
	expectOutput(t, "", "DEFINE FIELD zip ON `a b` TYPE string; DEFINE FIELD n ON `a b` TYPE int ASSERT $value < 9;", "import", p.endpoint, "-")

	const dated = "ID;Zip;n;day\n1;123;1;01/02/2024\n"
	expectError(t, `line 2: "01/02/2024"`, dated, load("a b", "csv")...)
	expectOutput(t, "", "", dump("a b")...)
	expectError(t, "line 4; it kept the statement before", dated+"\n2;456;9;\n3;789;1;\n", load("a b", "csv", "--date-order", "dmy")...)
	expectOutput(t, "{\"day\":\"2024-02-01T00:00:00Z\",\"id\":\"`a b`:1\",\"n\":1,\"zip\":\"123\"}\n", "", dump("a b")...)

	file := filepath.Join(t.TempDir(), "rows.CSV")
	expectOutput(t, "", "", "export", p.endpoint, "--table", "a b", file)
	expectOutput(t, "", "", "import", p.endpoint, "--table", "copy", "--type", "zip=string", file)
	expectOutput(t, `{"day":"2024-02-01T00:00:00Z","id":"copy:1","n":1,"zip":"123"}`+"\n", "", dump("copy")...)

	expectOutput(t, "", `[{"in": "copy:1", "out": "copy:2"}]`, load("knows", "json")...)
	expectOutput(t, "", "IF copy:1->knows.out != [copy:2] { THROW 'no edge' }", "import", p.endpoint, "-")
	expectOutput(t, "", "a\n1", load("t", "csv", "--db", "new")...)
	expectError(t, "does not exist", "", dump("missing")...)
}

func TestImportReportsAFailureWhileItStillSends(t *testing.T) {
	p := startForTransfer(t)
	defer p.stop()
	expectError(t, "line 2; it kept the statement before", "CREATE t:1;\nCREATE t:1;\n"+strings.Repeat("CREATE t;\n", 2<<20), "import", p.endpoint, "-")
}

func TestExportSwitches(t *testing.T) {
	p := startForTransfer(t)
	defer p.stop()
	expectOutput(t, "", "CREATE t:1", "import", p.endpoint, "-")
	text, err := run(t, "", "export", p.endpoint, "--records", "false", "--versions", "false")
	if err != nil || !strings.Contains(text, "DEFINE TABLE t") || strings.Contains(text, "INSERT") || !strings.HasSuffix(text, schema.ExportEnd+"\n") {
		t.Errorf("the export is %q, %v", text, err)
	}
	expectError(t, "versions", "", "export", p.endpoint, "--versions")
}

func TestTransferRefusesFlagsThatDoNotApply(t *testing.T) {
	for args, part := range map[string]string{
		"import a.csv":                           "--table",
		"import --table t a.surql":               "--format",
		"import --format xml a":                  "--format",
		"import --decimal comma a.surql":         "--decimal does not apply",
		"import --table t --short-rows a.json":   "--short-rows does not apply",
		"import --table t --date-order x a.csv":  "dmy",
		"export --table t --records=false a.csv": "--records does not apply",
		"export --tables --records":              "--tables needs",
	} {
		expectError(t, part, "", strings.Fields(args)...)
	}
}

func TestBrokenExportKeepsTheOldFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, strings.Repeat("CREATE t;\n", 10_000))
		panic(http.ErrAbortHandler)
	}))
	defer server.Close()
	dir := t.TempDir()
	file := filepath.Join(dir, "backup.surql")
	check(t, os.WriteFile(file, []byte("good"), 0o600))
	expectError(t, "incomplete", "", "export", "-e", server.URL, file)
	expectError(t, "incomplete", "", "export", "-e", server.URL)
	kept, err := os.ReadFile(file)
	check(t, err)
	if files, err := os.ReadDir(dir); err != nil || len(files) != 1 || string(kept) != "good" {
		t.Errorf("the folder holds %v and the file %q: %v", files, kept, err)
	}
}
