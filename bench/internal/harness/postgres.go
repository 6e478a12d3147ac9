package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/varodb/varo/kv/postgres/pgtest"
)

type postgres struct {
	*process
	password string
	version  string
}

// StartPostgres starts a new cluster, which syncs commits if durable.
func StartPostgres(ctx context.Context, o Options, durable bool) (_ Target, err error) {
	bin := o.PostgresBin
	if bin == "" {
		out, err := exec.CommandContext(ctx, "pg_config", "--bindir").Output()
		if err != nil {
			return nil, fmt.Errorf("give -postgres-bin, or leave postgres out of -targets: %w", err)
		}
		bin = strings.TrimSpace(string(out))
	}
	if bin, err = filepath.Abs(bin); err != nil {
		return nil, err
	}
	proc, err := newProcess(o.Dir)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, proc.Stop())
		}
	}()
	p := &postgres{process: proc, password: rand.Text()}
	passwordFile, data := filepath.Join(p.dir, "password"), filepath.Join(p.dir, "data")
	if err := os.WriteFile(passwordFile, []byte(p.password), 0o600); err != nil {
		return nil, err
	}
	owner, err := pgtest.HandOver(o.PostgresUser, p.dir, passwordFile)
	if err != nil {
		return nil, err
	}
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.SysProcAttr = p.dir, &syscall.SysProcAttr{Credential: owner}
		return cmd
	}

	initdb := command("initdb", "-D", data, "-U", "bench", "-A", "scram-sha-256", "--pwfile", passwordFile, "-E", "UTF8", "--locale=C", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	server := command("postgres", "-D", data, "-h", "127.0.0.1", "-p", strconv.Itoa(p.port), "-k", "")
	for name, setting := range map[string]any{
		"max_connections":      250,
		"shared_buffers":       fmt.Sprintf("%dMB", o.MemoryMiB/2),
		"maintenance_work_mem": fmt.Sprintf("%dMB", o.MemoryMiB/4),
		"work_mem":             "32MB",
		"max_wal_size":         "8GB",
		"random_page_cost":     1.1,
		"jit":                  false,
		"synchronous_commit":   durable,
		"fsync":                durable,
	} {
		server.Args = append(server.Args, "-c", fmt.Sprintf("%s=%v", name, setting))
	}
	return p, p.start(ctx, server, func() error {
		conn, err := p.dial(ctx)
		if err != nil {
			return err
		}
		p.version, _, _ = strings.Cut(conn.PgConn().ParameterStatus("server_version"), ".")
		return conn.Close(ctx)
	})
}

func (p *postgres) Title() string   { return "PostgreSQL " + p.version }
func (p *postgres) SpeaksSQL() bool { return true }

// dial leaves pgx in its default mode, which prepares each statement once.
func (p *postgres) dial(ctx context.Context) (*pgx.Conn, error) {
	return pgx.Connect(ctx, fmt.Sprintf("postgres://bench:%s@127.0.0.1:%d/postgres?sslmode=disable", p.password, p.port))
}

func (p *postgres) Connect(ctx context.Context, via Transport) (Client, error) {
	if via == OverHTTP {
		return nil, ErrNoTransport
	}
	conn, err := p.dial(ctx)
	if err != nil {
		return nil, err
	}
	if via == AsRecordUser {
		if _, err := conn.Exec(ctx, "SET ROLE "+RecordUser); err != nil {
			return nil, errors.Join(err, conn.Close(ctx))
		}
	}
	return postgresClient{conn}, nil
}

type postgresClient struct{ conn *pgx.Conn }

func (c postgresClient) Send(ctx context.Context, r Request) error {
	rows, err := c.conn.Query(ctx, r.Text, r.Args...)
	if err != nil {
		return err
	}
	rows.Close() // Reads the rows and drops them, with no copy.
	return rows.Err()
}

func (c postgresClient) Rows(ctx context.Context, r Request) ([]Row, error) {
	if strings.Contains(r.Text, ";") { // A script cannot be prepared.
		_, err := c.conn.Exec(ctx, r.Text)
		return nil, err
	}
	rows, err := c.conn.Query(ctx, r.Text, r.Args...)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, func(r pgx.CollectableRow) (Row, error) {
		columns, err := pgx.RowToMap(r)
		if doc, ok := columns["doc"].(map[string]any); ok {
			maps.Copy(columns, doc)
		}
		return normalize(columns), err
	})
}

func (c postgresClient) Close() { _ = c.conn.Close(context.Background()) }
