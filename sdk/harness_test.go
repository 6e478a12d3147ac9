package sdk_test

import (
	"context"
	"errors"
	"log"
	"log/slog"
	"net"
	"os/exec"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/varodb/varo/sdk"
	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql"
)

// endpoint is a running server, which the tests and the examples share.
var endpoint string

var root = sdk.Credentials{Username: "root", Password: "secret"}

// rootToken spares each test the hashing of a password.
var rootToken string

type site struct {
	address string
	stop    func()
}

func serve(store, address string) site {
	quiet := slog.New(slog.DiscardHandler)
	engine := must(sql.Open(store, sql.Options{Logger: quiet}))
	must(engine.EnsureRootUser(context.Background(), root.Username, root.Password))
	listener := must(net.Listen("tcp", address))
	s := server.New(engine, server.Options{Logger: quiet})
	served := make(chan error)
	go func() { served <- s.Serve(listener) }()
	return site{listener.Addr().String(), func() {
		must(0, errors.Join(s.Shutdown(context.Background()), <-served, engine.Close()))
	}}
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return v
}

type withServer struct{ *testing.M }

func (m withServer) Run() int {
	s := serve("memory", "127.0.0.1:0")
	defer s.stop()
	endpoint = "ws://" + s.address
	db := must(sdk.Connect(context.Background(), endpoint, sdk.Options{Credentials: root}))
	rootToken = db.Tokens().Access
	db.Close()
	return m.M.Run()
}

func TestMain(m *testing.M) {
	// buntdb's own goroutine notices a close only at its next tick.
	goleak.VerifyTestMain(withServer{m}, goleak.IgnoreAnyFunction("github.com/tidwall/buntdb.(*DB).backgroundManager"))
}

func TestImportsNeitherTheEngineNorC(t *testing.T) {
	list := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}} {{len .CgoFiles}}{{end}}", ".")
	for line := range strings.Lines(string(must(list.Output()))) {
		path, cgoFiles, _ := strings.Cut(strings.TrimSpace(line), " ")
		if cgoFiles != "0" || strings.HasPrefix(path, "github.com/varodb/varo/") && path != "github.com/varodb/varo/sdk" {
			t.Errorf("sdk imports %s, with %s cgo files", path, cgoFiles)
		}
	}
}

// link is a network that a test can break.
type link struct {
	mu    sync.Mutex
	conns []net.Conn
	down  bool
	// deaf makes the present connection drop what it receives.
	deaf atomic.Bool
}

type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Read(p []byte) (int, error) {
	for {
		if n, err := c.Conn.Read(p); err != nil || !c.link.deaf.Load() {
			return n, err
		}
	}
}

func (l *link) dial(ctx context.Context, network, address string) (net.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.down {
		return nil, errors.New("the link is down")
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	l.conns = append(l.conns, conn)
	l.deaf.Store(false)
	return linkConn{conn, l}, nil
}

// cut breaks the connection, and lets no other be made until mend.
func (l *link) cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.conns, l.down = nil, true
}

func (l *link) mend() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.down = false
}

// fixture is a client in a database of its own, behind a link.
type fixture struct {
	*testing.T
	link
	ctx      context.Context
	db       *sdk.Client
	database string
}

var databases atomic.Int64

func newFixture(t *testing.T, options sdk.Options) *fixture {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, database: "a `db` " + strconv.FormatInt(databases.Add(1), 10)}
	options.Dial = f.dial
	f.db = f.connect(options)
	return f
}

func (f *fixture) connect(options sdk.Options) *sdk.Client {
	options.Token, options.Namespace, options.Database, options.MaxBackoff = rootToken, "test", f.database, 5*time.Millisecond
	db := must(sdk.Connect(f.ctx, endpoint, options))
	f.Cleanup(db.Close)
	return db
}

func (f *fixture) run(db sdk.Executor, text string) {
	f.Helper()
	if _, err := db.Query(f.ctx, text, nil); err != nil {
		f.Fatalf("%s: %v", text, err)
	}
}

// reconnect breaks the connection, runs meanwhile, and waits for the next connection.
func (f *fixture) reconnect(meanwhile func()) {
	f.cut()
	meanwhile()
	f.mend()
	f.until(func() bool { return f.db.Ping(f.ctx) == nil })
}

func (f *fixture) until(condition func() bool) {
	f.Helper()
	for !condition() {
		if time.Sleep(2 * time.Millisecond); f.ctx.Err() != nil {
			f.Fatal("the condition never held")
		}
	}
}

func (f *fixture) expect(text string, want any) {
	f.Helper()
	got, err := sdk.Query[any](f.ctx, f.db, text, nil)
	f.is(err, nil)
	f.same(got, want)
}

func (f *fixture) same(got, want any) {
	f.Helper()
	if !reflect.DeepEqual(got, want) {
		f.Errorf("got %#v, want %#v", got, want)
	}
}

func (f *fixture) is(err, want error) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Fatalf("got the error %v, want %v", err, want)
	}
}

func errorOf[T any](_ T, err error) error { return err }
