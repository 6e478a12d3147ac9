// Package sqltest runs SurrealQL in tests, as single calls or as scripts that
// hold their expected answers.
//
// In a script, the text up to a line that begins with --> is one call, and the
// rest of that line is the answer to its last statement: a literal, or "error:"
// and part of the message. Its other statements must succeed. A line that begins
// with --! switches caller: "--! root", or "--! signin" and the credentials.
package sqltest

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Stores returns the URL of a fresh store of each kind that this build has.
func Stores(t testing.TB) map[string]string {
	stores := map[string]string{"memory": "memory", "logged": "mem://" + t.TempDir() + "?sync=never"}
	if open.HasRocksDB {
		stores["rocksdb"] = "rocksdb://" + t.TempDir() + "?sync=never"
	}
	return stores
}

// Open opens an engine, with scripting and files allowed, that closes with the test.
func Open(t testing.TB, store string) *sql.Engine {
	t.Helper()
	capabilities := auth.DefaultCapabilities()
	capabilities.AllowScripting, capabilities.Experiments.Allow = true, []string{"files"}
	engine, err := sql.Open(store, sql.Options{Capabilities: capabilities, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = engine.Close() })
	return engine
}

// Failer is what Must needs of a test; a *rapid.T is one too.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Root returns a session that may do everything, in the database test/db.
func Root(t Failer, engine *sql.Engine, db string) *sql.Session {
	t.Helper()
	session := engine.RootSession()
	if err := session.Use(context.Background(), value.String("test"), value.String(db)); err != nil {
		t.Fatalf("%v", err)
	}
	return session
}

// Try runs text, and returns the value of its last statement or the first error.
func Try(session *sql.Session, text string, vars ...value.Field) (value.Value, error) {
	results, err := session.Execute(context.Background(), text, value.ObjectOf(vars...).Fields())
	if err != nil || len(results) == 0 {
		return value.None, err
	}
	results.Sent()
	return results[len(results)-1].Value, results.Cause()
}

// Must is Try for text that has to succeed.
func Must(t Failer, session *sql.Session, text string, vars ...value.Field) value.Value {
	t.Helper()
	v, err := Try(session, text, vars...)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return v
}

// Literal parses a value.
func Literal(t Failer, text string) value.Value {
	t.Helper()
	v, err := syntax.ParseValue(text)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return v
}

// SignIn returns a session that has signed in with credentials, a literal.
func SignIn(t Failer, engine *sql.Engine, credentials string) *sql.Session {
	t.Helper()
	session := engine.NewSession(sql.SessionOptions{})
	if _, err := session.SignIn(context.Background(), Literal(t, credentials)); err != nil {
		t.Fatalf("sign in with %s: %v", credentials, err)
	}
	return session
}

// RunScript runs a script, and returns it with each wrong answer replaced by
// the actual one. mismatch is told of each, with its line.
func RunScript(t testing.TB, engine *sql.Engine, script string, mismatch func(line int, got, want string)) string {
	session := Root(t, engine, "test")
	var call, rewritten strings.Builder
	flush := func() {
		Must(t, session, call.String())
		call.Reset()
	}
	for i, line := range strings.Split(strings.TrimSuffix(script, "\n"), "\n") {
		if want, ok := strings.CutPrefix(line, "-->"); ok {
			if got, right := answer(session, call.String(), strings.TrimSpace(want)); !right {
				mismatch(i+1, got, strings.TrimSpace(want))
				line = "--> " + got
			}
			call.Reset()
		} else if credentials, ok := strings.CutPrefix(line, "--! signin "); ok {
			flush()
			session = SignIn(t, engine, credentials)
			session.Select("test", "test")
		} else if line == "--! root" {
			flush()
			session = Root(t, engine, "test")
		} else {
			fmt.Fprintln(&call, line)
		}
		fmt.Fprintln(&rewritten, line)
	}
	flush()
	return rewritten.String()
}

func answer(session *sql.Session, text, want string) (got string, right bool) {
	v, err := Try(session, text)
	if err != nil {
		part, wantsError := strings.CutPrefix(want, "error: ")
		first, _, _ := strings.Cut(err.Error(), "\n")
		return "error: " + first, wantsError && strings.Contains(err.Error(), part)
	}
	if v.String() == want {
		return want, true
	}
	wanted, err := syntax.ParseValue(want)
	return v.String(), err == nil && value.Identical(v, wanted)
}
