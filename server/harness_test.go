package server_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func TestMain(m *testing.M) {
	// buntdb's own goroutine notices a close only at its next tick.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("github.com/tidwall/buntdb.(*DB).backgroundManager"))
}

// patience ends a test that would otherwise wait for ever.
const patience = 30 * time.Second

// site is a running server with the user root and the database test/test.
type site struct {
	testing.TB
	*server.Server
	address string
	engine  *sql.Engine
	stop    func()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func serve(t testing.TB, opts server.Options) *site { return serveStore(t, "memory", opts) }

func serveStore(t testing.TB, path string, opts server.Options) *site {
	return serveEngine(t, path, opts, sql.Options{})
}

func serveEngine(t testing.TB, path string, opts server.Options, engineOptions sql.Options) *site {
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	engineOptions.Capabilities, engineOptions.Logger = opts.Capabilities, opts.Logger
	engine, err := sql.Open(path, engineOptions)
	check(t, err)
	_, err = engine.EnsureRootUser(t.Context(), "root", "hunter2")
	check(t, errors.Join(err, engine.EnsureDefaults(t.Context(), "test", "test")))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s := &site{TB: t, Server: server.New(engine, opts), address: listener.Addr().String(), engine: engine}
	served := make(chan error)
	go func() { served <- s.Serve(listener) }()
	s.stop = sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		check(t, errors.Join(s.Shutdown(ctx), <-served, engine.Close()))
		if memory := engine.Memory(); memory.Queries.Used()+memory.Requests.Used() != 0 {
			t.Errorf("%d bytes of queries and %d of requests were never given back", memory.Queries.Used(), memory.Requests.Used())
		}
	})
	t.Cleanup(s.stop)
	return s
}

// asRoot is the headers of root in test/test.
var asRoot = []string{"Authorization: Basic cm9vdDpodW50ZXIy", "Surreal-NS: test", "Surreal-DB: test"}

func rootWith(headers ...string) []string { return append(asRoot[:3:3], headers...) }

func headerOf(lines []string) http.Header {
	header := http.Header{}
	for _, line := range lines {
		name, text, _ := strings.Cut(line, ": ")
		header.Set(name, text)
	}
	return header
}

type response struct {
	testing.TB
	*http.Response
	body string
}

// do sends a request such as "GET /health".
func (s *site) do(line, body string, headers ...string) response {
	s.Helper()
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, "http://"+s.address+path, strings.NewReader(body))
	check(s, err)
	request.Header, request.Close = headerOf(headers), true
	got, err := (&http.Client{Transport: &http.Transport{}, Timeout: patience}).Do(request)
	check(s, err)
	content, err := io.ReadAll(got.Body)
	check(s, errors.Join(err, got.Body.Close()))
	return response{s, got, string(content)}
}

func (r response) expect(status int, parts ...string) response {
	r.Helper()
	if r.StatusCode != status {
		r.Errorf("%s %s: got %s %s, want %d", r.Request.Method, r.Request.URL.Path, r.Status, r.body, status)
	}
	for _, part := range parts {
		if !strings.Contains(r.body, part) {
			r.Errorf("%s %s: got %s, want it to hold %s", r.Request.Method, r.Request.URL.Path, r.body, part)
		}
	}
	return r
}

// peer is a WebSocket client. Tests write its values as SurrealQL literals.
type peer struct {
	testing.TB
	*websocket.Conn
	// envelope holds more fields for each request, such as a session.
	envelope string
}

func (s *site) dial(path, subprotocol string, headers ...string) *peer {
	s.Helper()
	dialer := websocket.Dialer{Subprotocols: strings.Fields(subprotocol)}
	conn, _, err := dialer.Dial("ws://"+s.address+path, headerOf(headers))
	check(s, err)
	check(s, conn.SetReadDeadline(time.Now().Add(patience)))
	s.Cleanup(func() { _ = conn.Close() })
	return &peer{TB: s, Conn: conn}
}

func (s *site) root() *peer { return s.dial("/rpc", "cbor", asRoot...) }

func (p peer) with(envelope string) *peer {
	p.envelope += envelope + ","
	return &p
}

func parse(t testing.TB, literal string) value.Value {
	t.Helper()
	v, err := syntax.ParseValue(literal)
	check(t, err)
	return v
}

func (p *peer) encode(literal string) []byte {
	p.Helper()
	if p.Subprotocol() != "cbor" {
		return value.AppendJSON(nil, parse(p, literal))
	}
	data, err := value.AppendCBOR(nil, parse(p, literal))
	check(p, err)
	return data
}

func (p *peer) write(data []byte) {
	p.Helper()
	check(p, p.WriteMessage(websocket.BinaryMessage, data))
}

func (p *peer) send(id, method, params string) {
	p.Helper()
	p.write(p.encode("{" + p.envelope + "id: '" + id + "', method: '" + method + "', params: [" + params + "]}"))
}

func (p *peer) receive() value.Value {
	p.Helper()
	kind, data, err := p.ReadMessage()
	check(p, err)
	decode := syntax.ParseJSON
	if kind == websocket.BinaryMessage {
		decode = value.DecodeCBOR
	}
	message, err := decode(data)
	check(p, err)
	return message
}

func (p *peer) reply(method, params string) value.Value {
	p.Helper()
	p.send("call", method, params)
	reply := p.receive()
	expect(p, reply.Get("id"), "'call'")
	return reply
}

func (p *peer) call(method, params string) value.Value {
	p.Helper()
	reply := p.reply(method, params)
	if failure := reply.Get("error"); !failure.IsNone() {
		p.Fatalf("%s(%s): %s", method, params, failure)
	}
	return reply.Get("result")
}

func (p *peer) expect(method, params, want string) {
	p.Helper()
	expect(p, p.call(method, params), want)
}

// refuse expects an error whose details have this kind.
func (p *peer) refuse(method, params, detail string) {
	p.Helper()
	reply := p.reply(method, params)
	if reply.Get("error").Get("details").Get("kind").RawString() != detail {
		p.Errorf("%s(%s): got %s, want a %s error", method, params, reply, detail)
	}
}

// query returns the value of the last statement.
func (p *peer) query(text string) (last value.Value) {
	p.Helper()
	for _, result := range p.call("query", value.String(text).String()).Items() {
		if last = result.Get("result"); result.Get("status").RawString() != "OK" {
			p.Fatalf("%s: %s", text, last)
		}
	}
	return last
}

func expect(t testing.TB, got value.Value, want string) {
	t.Helper()
	if !value.Identical(got, parse(t, want)) {
		t.Errorf("got %s, want %s", got, want)
	}
}

// eventually repeats attempt until it reports success.
func eventually(t testing.TB, attempt func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !attempt(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting")
		}
	}
}
