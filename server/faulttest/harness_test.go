package faulttest

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/value"
)

var (
	rounds = flag.Int("rounds", 4, "how many times to kill the server")
	seed   = flag.Uint64("seed", 1, "what the workloads are drawn from")

	binary string
)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "varo-faulttest")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	binary = filepath.Join(dir, "varo")
	tags := ""
	if open.HasRocksDB {
		tags = "rocksdb"
	}
	if output, err := exec.Command("go", "build", "-tags", tags, "-o", binary, "github.com/varodb/varo/cmd/varo").CombinedOutput(); err != nil {
		log.Panicf("build the server: %v\n%s", err, output)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// onEachStore runs test with the URL of a new store of each durable kind.
func onEachStore(t *testing.T, test func(t *testing.T, store string)) {
	kinds := []string{"mem"}
	if open.HasRocksDB {
		kinds = append(kinds, "rocksdb")
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, kind+"://"+t.TempDir()) })
	}
}

// server is a running varo start.
type server struct {
	t       *testing.T
	cmd     *exec.Cmd
	address string
	logRead chan struct{}
}

func startCommand(store string) *exec.Cmd {
	return exec.Command(binary, "start", "--unauthenticated", "--bind", "127.0.0.1:0", "--memory-limit", "512MiB", store)
}

var listening = regexp.MustCompile(`listening address=(\S+)`)

// start starts a server. An error in its log fails the test.
func start(t *testing.T, store string) *server {
	t.Helper()
	s := &server{t: t, cmd: startCommand(store), logRead: make(chan struct{})}
	output, err := s.cmd.StderrPipe()
	must(t, err)
	must(t, s.cmd.Start())
	var said []string
	lines := bufio.NewScanner(output)
	for s.address == "" && lines.Scan() {
		said = append(said, lines.Text())
		if found := listening.FindStringSubmatch(lines.Text()); found != nil {
			s.address = found[1]
		}
	}
	go func() {
		defer close(s.logRead)
		for crashed := false; lines.Scan(); {
			crashed = crashed || strings.HasPrefix(lines.Text(), "panic") || strings.HasPrefix(lines.Text(), "fatal")
			if crashed || strings.Contains(lines.Text(), "ERROR") {
				t.Errorf("the server logged: %s", lines.Text())
			}
		}
	}()
	t.Cleanup(s.kill)
	if s.address == "" {
		t.Fatalf("the server did not start: %q", said)
	}
	return s
}

func (s *server) signal(signal os.Signal) error {
	err := s.cmd.Process.Signal(signal)
	<-s.logRead
	return errors.Join(err, s.cmd.Wait())
}

func (s *server) kill() {
	if s.cmd.ProcessState == nil {
		_ = s.signal(os.Kill) // It reports the signal, or that it had been sent already.
	}
}

// stop requires a clean exit.
func (s *server) stop() { must(s.t, s.signal(syscall.SIGTERM)) }

func checkStore(t *testing.T, store string) string {
	t.Helper()
	output, err := exec.Command(binary, "check", store).CombinedOutput()
	if err != nil {
		t.Fatalf("varo check: %v\n%s", err, output)
	}
	return string(output)
}

var (
	errGone     = errors.New("the connection is gone")
	errConflict = errors.New("the transaction conflicts")
)

// client makes one call at a time over a WebSocket.
type client struct {
	conn *websocket.Conn
	txn  value.Value // The transaction that it holds, if any.
}

func (s *server) dial() *client {
	s.t.Helper()
	dialer := websocket.Dialer{Subprotocols: []string{"cbor"}}
	conn, _, err := dialer.Dial("ws://"+s.address+"/rpc", nil)
	must(s.t, err)
	c := &client{conn: conn}
	_, err = c.call("use", value.String("test"), value.String("test"))
	must(s.t, err)
	return c
}

func (c *client) close() { _ = c.conn.Close() }

func (c *client) call(method string, params ...value.Value) (value.Value, error) {
	request, err := value.AppendCBOR(nil, value.ObjectOf(
		value.Field{Name: "id", Value: value.Int(1)}, value.Field{Name: "method", Value: value.String(method)},
		value.Field{Name: "params", Value: value.Array(params)}, value.Field{Name: "txn", Value: c.txn}))
	if err != nil {
		return value.None, err
	}
	var encoded []byte
	if err = c.conn.WriteMessage(websocket.BinaryMessage, request); err == nil {
		_, encoded, err = c.conn.ReadMessage()
	}
	if err != nil {
		return value.None, fmt.Errorf("%w: %w", errGone, err)
	}
	reply, err := value.DecodeCBOR(encoded)
	if failure := reply.Get("error"); !failure.IsNone() {
		if err = errors.New(failure.String()); strings.Contains(err.Error(), "TransactionConflict") {
			err = errConflict
		}
	}
	return reply.Get("result"), err
}

// query returns the last answer that is not NONE, or all that went wrong.
func (c *client) query(format string, args ...any) (last value.Value, err error) {
	results, err := c.call("query", value.String(fmt.Sprintf(format, args...)))
	if err != nil {
		return value.None, err
	}
	for _, result := range results.Items() {
		if answer := result.Get("result"); result.Get("status").Str() != "OK" {
			err = errors.Join(err, errors.New(answer.RawString()))
		} else if !answer.IsNone() {
			last = answer
		}
	}
	return last, err
}

func (c *client) must(t *testing.T, format string, args ...any) value.Value {
	t.Helper()
	v, err := c.query(format, args...)
	must(t, err)
	return v
}

// held runs work in a transaction that the client holds open, again while it conflicts.
func (c *client) held(work func() error) (err error) {
	for err = errConflict; err == errConflict; {
		if c.txn, err = c.call("begin"); err != nil {
			return err
		}
		id, failure := c.txn, work()
		if c.txn = value.None; failure != nil {
			_, err = c.call("cancel", id)
			return errors.Join(failure, err)
		}
		_, err = c.call("commit", id)
	}
	return err
}

// styles are the ways to run statements as one transaction. Each gives the last answer.
var styles = []func(c *client, statements []string) (value.Value, error){
	func(c *client, statements []string) (value.Value, error) {
		return c.query("{ %s }", strings.Join(statements, "; "))
	},
	func(c *client, statements []string) (value.Value, error) {
		return c.query("BEGIN; %s; COMMIT", strings.Join(statements, "; "))
	},
	func(c *client, statements []string) (last value.Value, err error) {
		err = c.held(func() (err error) {
			for i := 0; i < len(statements) && err == nil; i++ {
				last, err = c.query("%s", statements[i])
			}
			return err
		})
		return last, err
	},
}
