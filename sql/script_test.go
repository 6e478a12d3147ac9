package sql_test

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/sqltest"
)

var update = flag.Bool("update", false, "rewrite the answers in testdata")

func readAll(t *testing.T, pattern string) map[string]string {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("%s matches nothing: %v", pattern, err)
	}
	texts := map[string]string{}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		texts[path] = string(text)
	}
	return texts
}

func reporter(t *testing.T, path string) func(int, string, string) {
	return func(line int, got, want string) { t.Errorf("%s:%d:\n got %s\nwant %s", path, line, got, want) }
}

func TestScripts(t *testing.T) {
	for path, script := range readAll(t, "testdata/*.surql") {
		for kind, store := range sqltest.Stores(t) {
			t.Run(filepath.Base(path)+"/"+kind, func(t *testing.T) {
				if !*update {
					sqltest.RunScript(t, sqltest.Open(t, store), script, reporter(t, path))
					return
				}
				rewritten := sqltest.RunScript(t, sqltest.Open(t, store), script, func(int, string, string) {})
				if err := os.WriteFile(path, []byte(rewritten), 0o644); err != nil {
					t.Fatal(err)
				}
			})
		}
	}
}

// examplesIn blanks all lines of a page but those in its surql blocks.
func examplesIn(page string) string {
	lines, inside := strings.Split(page, "\n"), false
	for i, line := range lines {
		if fence := strings.HasPrefix(line, "```"); fence || !inside {
			lines[i], inside = "", line == "```surql"
		}
	}
	return strings.Join(lines, "\n")
}

func TestExamplesInTheDocs(t *testing.T) {
	for path, page := range readAll(t, "../docs/*.md") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			sqltest.RunScript(t, sqltest.Open(t, "memory"), examplesIn(page), reporter(t, path))
		})
	}
}

func TestExamplesOfFunctions(t *testing.T) {
	for _, f := range builtin.All() {
		if f.Example.Answer == "" {
			continue
		}
		t.Run(f.Name, func(t *testing.T) {
			sqltest.RunScript(t, sqltest.Open(t, "memory"), f.Example.Query+"\n--> "+f.Example.Answer, reporter(t, f.Name))
		})
	}
}
