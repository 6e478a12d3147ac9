package script_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/script"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

func TestScriptsInQueries(t *testing.T) {
	text, err := os.ReadFile("testdata/scripts.surql")
	if err != nil {
		t.Fatal(err)
	}
	sqltest.RunScript(t, sqltest.Open(t, "memory"), string(text), func(line int, got, want string) {
		t.Errorf("line %d:\n got %s\nwant %s", line, got, want)
	})
}

type host struct {
	script.Host
	caps *auth.Capabilities
}

type txn struct{ kv.Txn }

func (txn) BeforeEffect() error { return nil }

func (h host) Capabilities() *auth.Capabilities { return h.caps }
func (host) Txn() kv.Txn                        { return txn{} }

func (host) Query(string, value.Fields) (value.Value, error) { return value.None, kv.ErrConflict }

func run(ctx context.Context, caps *auth.Capabilities, source string, args ...value.Value) (value.Value, error) {
	return script.Run(ctx, host{caps: caps}, source, value.None, args)
}

var scripting = &auth.Capabilities{AllowScripting: true}

func TestOffUntilAllowed(t *testing.T) {
	if got, err := run(t.Context(), auth.DefaultCapabilities(), "return 1"); err == nil {
		t.Errorf("got %s", got)
	}
}

func TestHostErrorsKeepTheirKind(t *testing.T) {
	if _, err := run(t.Context(), scripting, "await surrealdb.query('1')"); !errors.Is(err, kv.ErrConflict) {
		t.Errorf("got %v", err)
	}
}

func TestEndlessScriptsStop(t *testing.T) {
	for _, source := range []string{
		"for (;;) try { for (;;); } catch {}",
		"for (;;) await 1",
		"for (;;) await surrealdb.query('1').catch(() => {})",
		"return { get a() { for (;;); } }",
		"throw { toString() { for (;;); } }",
		"}, (() => { for (;;); })(), function() {",
	} {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		if _, err := run(ctx, scripting, source); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("%s: got %v", source, err)
		}
		cancel()
	}
}

func TestFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Seen", r.Method+" "+r.Header.Get("X-Sent"))
		w.WriteHeader(http.StatusTeapot)
		_, _ = io.Copy(w, r.Body)
	}))
	defer server.Close()
	const source = `
		const response = await fetch(arguments[0], { method: 'put', headers: { 'X-Sent': 1 }, body: '["é"]' });
		return [response.ok, response.status, response.headers.get('x-seen'), await response.json()];`

	if got, err := run(t.Context(), scripting, source, value.String(server.URL)); err == nil {
		t.Errorf("fetched %s without the network", got)
	}
	caps := &auth.Capabilities{AllowScripting: true, Network: auth.Rule{Allow: []string{server.Listener.Addr().String()}}}
	got, err := run(t.Context(), caps, source, value.String(server.URL))
	if want := `[false, 418, 'PUT 1', ['é']]`; err != nil || got.String() != want {
		t.Errorf("got %s, %v, want %s", got, err, want)
	}
}

func BenchmarkRun(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		if _, err := run(b.Context(), scripting, "return arguments[0] + 1", value.Int(1)); err != nil {
			b.Fatal(err)
		}
	}
}
