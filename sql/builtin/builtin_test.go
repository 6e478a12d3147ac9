package builtin_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

func TestEdgeCases(t *testing.T) {
	script, err := os.ReadFile("testdata/edges.surql")
	if err != nil {
		t.Fatal(err)
	}
	sqltest.RunScript(t, sqltest.Open(t, "memory"), string(script), func(line int, got, want string) {
		t.Errorf("line %d:\n got %s\nwant %s", line, got, want)
	})
}

// testEnv serves the functions that need no database.
type testEnv struct {
	builtin.Env
	ctx  context.Context
	caps *auth.Capabilities
	txn  effectCounter
}

type effectCounter struct {
	kv.Txn
	effects int
}

func (c *effectCounter) BeforeEffect() error {
	c.effects++
	return nil
}

func newEnv() *testEnv { return &testEnv{ctx: context.Background(), caps: auth.DefaultCapabilities()} }

func (e *testEnv) Context() context.Context         { return e.ctx }
func (e *testEnv) Capabilities() *auth.Capabilities { return e.caps }
func (e *testEnv) Txn() kv.Txn                      { return &e.txn }

func (e *testEnv) Invoke(closure value.Value, args ...value.Value) (value.Value, error) {
	return builtin.CallNative(closure, args)
}

var identity = value.Closure(builtin.Native(func(args []value.Value) (value.Value, error) { return args[0], nil }))

const awkwardValues = `[NONE, NULL, true, 0, 1, -1, 2, 3, 100, 9223372036854775807, -9223372036854775808, 0.5, -0f, 1e308, NaN,
	0dec, 1.25dec, -79228162514264337593543950335dec, '', 'a', 'é😀', '%', '%-', '%Y %s', '1.2.3', 'a:1', 'year', 'minmax', 'http://é:0',
	0s, 1ns, 1h, 18446744073709551615s, d'1970-01-01', d'0001-01-01', d'9999-12-31T23:59:59.9Z', u'01944ab6-c1e5-7760-ab6a-127d37eb1b94',
	[], [0], [3, 1, 2], [1.5, NaN, 2dec], [9223372036854775807, 2, 2], ['b', 'a'], [[]], [[1], [2, 3]], [[{ id: 1 }], 2], {,}, {1, 'a'},
	{}, { a: 1 }, (1, 2), { type: 'Polygon', coordinates: [[[0, 0], [1, 1], [0, 0], [0, 0]]] }, { type: 'GeometryCollection', geometries: [] },
	b"", b"ff", a:1, f"b:/a", /a*/, 1..3, -5..=9223372036854775807, 'a'..'b', ..]`

func TestNoCallPanicsOrChangesItsValues(t *testing.T) {
	samples := append(slices.Clone(sqltest.Literal(t, awkwardValues).Items()), identity)
	before := value.Array(samples).String()
	for _, f := range builtin.All() {
		if f.Volatile && !strings.HasPrefix(f.Name, "rand") {
			continue
		}
		choices := make([]*rapid.Generator[value.Value], len(f.Params))
		for i, p := range f.Params {
			fitting := slices.DeleteFunc(slices.Clone(samples), func(v value.Value) bool {
				return p.Type != "any" && !strings.Contains(p.Type, v.Kind().String()) && (p.Type != "number" || !v.IsNumber())
			})
			choices[i] = rapid.SampledFrom(fitting)
		}
		call := rapid.Custom(func(t *rapid.T) (args []value.Value) {
			short := rapid.Bool().Draw(t, "short")
			for i, p := range f.Params {
				if short && p.Optional && rapid.Bool().Draw(t, "stop") {
					break
				}
				args = append(args, choices[i].Draw(t, p.Name))
			}
			return args
		})
		for seed := range 150 {
			args := call.Example(seed)
			func() {
				defer func() {
					if cause := recover(); cause != nil {
						t.Errorf("%s%v: %v", f.Name, args, cause)
					}
				}()
				_, _ = f.Call(newEnv(), slices.Clone(args)) // An error is a fine answer.
			}()
		}
		if value.Array(samples).String() != before {
			t.Fatalf("%s changed a value that it was given", f.Name)
		}
	}
}

var hotCalls = map[string]string{
	"string::len":         `['hello']`,
	"string::starts_with": `['hello', 'he']`,
	"array::at":           `[[1, 2, 3], 1f]`,
	"array::any":          `[[1, 2, 3], 3]`,
	"math::max":           `[[1, 2.5, 3]]`,
	"math::sin":           `[0.7]`,
	"time::year":          `[d'2024-03-10']`,
	"type::is_number":     `[1]`,
}

func TestSimpleCallsDoNotAllocate(t *testing.T) {
	env := newEnv()
	for name, text := range hotCalls {
		f, args := builtin.Lookup(name), sqltest.Literal(t, text).Items()
		if n := testing.AllocsPerRun(10, func() { _, _ = f.Call(env, args) }); n != 0 {
			t.Errorf("%s allocates %v times", name, n)
		}
	}
}

func BenchmarkCall(b *testing.B) {
	env := newEnv()
	for name, text := range hotCalls {
		f, args := builtin.Lookup(name), sqltest.Literal(b, text).Items()
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := f.Call(env, args); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestLongLoopsStopWithTheContext(t *testing.T) {
	env := newEnv()
	ctx, cancel := context.WithCancel(env.ctx)
	env.ctx = ctx
	cancel()
	for _, name := range []string{"array::map", "array::filter", "array::reduce"} {
		_, err := builtin.Lookup(name).Call(env, []value.Value{value.Array(make([]value.Value, 1000)), identity})
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestHTTP(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/missing":
			http.NotFound(w, r)
		case "/endless":
			for chunk := make([]byte, 1<<20); r.Context().Err() == nil; {
				_, _ = w.Write(chunk)
			}
		default:
			w.Header().Set("Content-Type", r.Header.Get("Accept"))
			_, _ = io.Copy(w, r.Body)
		}
	}))
	defer server.Close()
	call := func(env *testEnv, name, path, rest string) (value.Value, error) {
		args := append([]value.Value{value.String(server.URL + path)}, sqltest.Literal(t, rest).Items()...)
		return builtin.Lookup(name).Call(env, args)
	}

	if _, err := call(newEnv(), "http::get", "/", "[]"); err == nil {
		t.Error("the network is open by default")
	}
	env := newEnv()
	env.caps.Network.Allow = []string{server.Listener.Addr().String()}
	cases := []struct{ name, path, args, want string }{
		{"http::post", "/", `[{ a: [1] }, { accept: 'application/json; charset=utf-8' }]`, `{ a: [1] }`},
		{"http::put", "/", `['{}', { accept: 'text/plain' }]`, `'{}'`},
		{"http::patch", "/", `[b"00FF", { accept: 'application/octet-stream' }]`, `b"00FF"`},
		{"http::delete", "/", `[{ accept: 'application/json' }]`, `NONE`},
		{"http::head", "/", `[]`, `NONE`},
		{"http::get", "/missing", `[]`, `404 Not Found`},
		{"http::get", "/endless", `[]`, `longer than`},
	}
	for _, c := range cases {
		got, err := call(env, c.name, c.path, c.args)
		if err == nil && got.String() != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %s, %v, want %s", c.name, c.path, got, err, c.want)
		}
	}
	if env.txn.effects != len(cases) {
		t.Errorf("the transaction heard of %d effects, want %d", env.txn.effects, len(cases))
	}
}
