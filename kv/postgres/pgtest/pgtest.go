// Package pgtest runs a real PostgreSQL on loopback, for tests and benchmarks.
package pgtest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
)

// BinVariable names the directory of initdb and pg_ctl. If it is set, tests do not skip.
const BinVariable = "POSTGRES_BIN"

// ErrNotInstalled says that PostgreSQL was not found.
var ErrNotInstalled = errors.New("PostgreSQL is not installed: put pg_config on the PATH, or set " + BinVariable)

// Server is a running PostgreSQL in a directory of its own.
type Server struct {
	Password          string
	bin, dir, address string
	owner             *syscall.Credential
}

func findBin(given string) (string, error) {
	if given != "" {
		return filepath.Abs(given)
	}
	out, _ := exec.Command("pg_config", "--bindir").Output() // Without it there is no initdb either.
	bin := strings.TrimSpace(string(out))
	if _, err := os.Stat(filepath.Join(bin, "initdb")); err != nil {
		return "", ErrNotInstalled
	}
	return bin, nil
}

// HandOver gives paths to the named user and returns its ids, if this process is
// root's: PostgreSQL refuses to run as root.
func HandOver(name string, paths ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	u, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	var owner syscall.Credential
	if _, err := fmt.Sscan(u.Uid+" "+u.Gid, &owner.Uid, &owner.Gid); err != nil {
		return nil, err
	}
	for _, path := range paths {
		if err := os.Chown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return nil, err
		}
	}
	return &owner, nil
}

// Options says where a server comes from and goes.
type Options struct {
	// Bin holds initdb and pg_ctl. If empty, BinVariable or pg_config tells.
	Bin string
	// Dir is where the server's own directory is made. Empty means the system's for temporary files.
	Dir string
	// User runs the server when this process is root's.
	User string
}

// Start starts a new server. Settings are lines of postgresql.conf.
func (o Options) Start(settings ...string) (_ *Server, err error) {
	s := &Server{Password: rand.Text()}
	if s.bin, err = findBin(cmp.Or(o.Bin, os.Getenv(BinVariable))); err != nil {
		return nil, err
	}
	if o.Dir, err = filepath.Abs(cmp.Or(o.Dir, os.TempDir())); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.address = listener.Addr().String()
	s.dir, err = os.MkdirTemp(o.Dir, "varo-postgres-")
	if err := errors.Join(err, listener.Close()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(s.dir))
		}
	}()
	password := filepath.Join(s.dir, "password")
	if err := os.WriteFile(password, []byte(s.Password), 0o600); err != nil {
		return nil, err
	}
	if s.owner, err = HandOver(o.User, s.dir, password); err != nil {
		return nil, err
	}
	if err := s.run("initdb", "-U", "varo", "-A", "scram-sha-256", "--pwfile", password, "--locale=C", "--no-sync"); err != nil {
		return nil, err
	}
	settings = append(settings, "listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", fmt.Sprint("port = ", listener.Addr().(*net.TCPAddr).Port))
	if err := os.WriteFile(filepath.Join(s.dir, "data", "postgresql.auto.conf"), []byte(strings.Join(settings, "\n")), 0o600); err != nil {
		return nil, err
	}
	return s, s.run("pg_ctl", "start", "-l", "log")
}

// ForTest starts a server that stops with the test, or skips the test if there is none.
// It does not sync, so it survives its own crash and not the machine's.
func ForTest(t testing.TB) *Server {
	t.Helper()
	s, err := Options{User: "nobody"}.Start("fsync = off")
	if errors.Is(err, ErrNotInstalled) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s *Server) run(program string, args ...string) error {
	cmd := exec.Command(filepath.Join(s.bin, program), append(args, "-D", "data")...)
	cmd.Dir, cmd.SysProcAttr = s.dir, &syscall.SysProcAttr{Credential: s.owner}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, out)
	}
	return nil
}

// NewURL returns the URL of a new, empty schema.
func (s *Server) NewURL() (string, error) {
	ctx, schema := context.Background(), "s"+strings.ToLower(rand.Text())
	url := fmt.Sprintf("postgres://varo:%s@%s/postgres?sslmode=disable&search_path=%s", s.Password, s.address, schema)
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return "", err
	}
	_, err = conn.Exec(ctx, "CREATE SCHEMA "+schema)
	return url, errors.Join(err, conn.Close(ctx))
}

// Crash ends the server without a checkpoint or a goodbye, and starts it again.
func (s *Server) Crash() error { return s.run("pg_ctl", "restart", "-m", "immediate", "-l", "log") }

// Stop ends the server and deletes its data.
func (s *Server) Stop() error {
	return errors.Join(s.run("pg_ctl", "stop", "-m", "immediate"), os.RemoveAll(s.dir))
}
