// Package harness starts the databases that the benchmarks compare, on loopback
// and in directories of their own, and talks to each through one interface.
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/jackc/pgx/v5"
)

// Options says where the servers are and how large they may grow.
type Options struct {
	MemoryMiB int
	// Dir is where a server's own directory is made.
	Dir string
	// Varo is the path of the binary.
	Varo string
	// Profiled has Varo serve profiles.
	Profiled bool
	// PostgresBin holds initdb and postgres. If empty, pg_config tells.
	PostgresBin string
	// PostgresUser runs PostgreSQL when this process is root's.
	PostgresUser string
}

// DefineFlags defines the flags for all but MemoryMiB and Profiled.
func (o *Options) DefineFlags() {
	flag.StringVar(&o.Dir, "dir", os.TempDir(), "where the servers keep their data; it should be on a real disk")
	flag.StringVar(&o.Varo, "varo", "", "the varo `binary` (default: run make build, and take bin/varo)")
	flag.StringVar(&o.PostgresBin, "postgres-bin", "", "`directory` of initdb and postgres (default: from pg_config)")
	flag.StringVar(&o.PostgresUser, "postgres-user", "nobody", "`user` that runs PostgreSQL when bench runs as root")
}

// Main parses the flags, which must have been defined, and runs a benchmark
// until it ends or is interrupted.
func Main[O any](run func(context.Context, *O) error, options *O) {
	log.SetFlags(log.Ltime)
	if address := os.Getenv(emptyAddressVariable); address != "" {
		log.Fatal(serveEmpty(address))
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, options)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

// BuildVaro builds the binary, unless one was given.
func (o *Options) BuildVaro(ctx context.Context) error {
	if o.Varo != "" {
		return nil
	}
	build := exec.CommandContext(ctx, "make", "build")
	build.Stdout, build.Stderr = os.Stderr, os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("make build: %w", err)
	}
	o.Varo = "bin/varo"
	return nil
}

// RecordUser is the name that AsRecordUser signs in with.
const RecordUser = "reader"

// Target is a running database.
type Target interface {
	Title() string
	// SpeaksSQL tells PostgreSQL from the two that speak SurrealQL.
	SpeaksSQL() bool
	Connect(ctx context.Context, via Transport) (Client, error)
	// PID is the server's first process, or 0 if that is unknown.
	PID() int
	Stop() error
}

// Client is one connection.
type Client interface {
	// Send runs one statement and checks that it succeeded. It decodes no rows.
	Send(ctx context.Context, r Request) error
	// Rows runs statements and decodes the rows of the last.
	Rows(ctx context.Context, r Request) ([]Row, error)
	Close()
}

// Transport is how a client reaches a target, and as whom.
type Transport int

const (
	AsRoot Transport = iota
	AsRecordUser
	OverHTTP
	ThroughSDK
)

// ErrNoTransport says that a workload does not apply to a target.
var ErrNoTransport = errors.New("the target has no such transport")

// Request is a statement with its parameters: Vars for SurrealQL, Args for SQL.
type Request struct {
	Text string
	Vars any
	Args []any
}

// SurrealQL formats a statement.
func SurrealQL(format string, inline ...any) Request {
	return Request{Text: fmt.Sprintf(format, inline...)}
}

// With binds vars.
func (r Request) With(vars map[string]any) Request {
	r.Vars = vars
	return r
}

// SQL makes a request for PostgreSQL.
func SQL(text string, args ...any) Request { return Request{Text: text, Args: args} }

// AdHocSQL formats a statement that is sent once, and so is not worth preparing.
func AdHocSQL(format string, inline ...any) Request {
	return SQL(fmt.Sprintf(format, inline...), pgx.QueryExecModeExec)
}

// Row is a decoded row. Numbers are float64, and a record id is its key.
type Row map[string]any

// Int returns a number field, or 0.
func (r Row) Int(name string) int {
	n, _ := r[name].(float64)
	return int(n)
}
