package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Varo is a Varo that bench started.
type Varo struct {
	*surreal
	server *process
	// profiles is where it serves them, if it does.
	profiles string
}

// StartVaro starts Varo on a new store: memory, or rocksdb with any parameters
// after a question mark.
func StartVaro(ctx context.Context, o Options, store string) (*Varo, error) {
	server, err := newProcess(o.Dir)
	if err != nil {
		return nil, err
	}
	if parameters, ok := strings.CutPrefix(store, "rocksdb"); ok {
		store = "rocksdb://" + filepath.Join(server.dir, "data") + parameters
	}
	address, password := fmt.Sprintf("127.0.0.1:%d", server.port), rand.Text()
	cmd := exec.Command(o.Varo, "start", "--bind", address, "--memory-limit", fmt.Sprintf("%dMiB", o.MemoryMiB), store)
	cmd.Env = append(os.Environ(), "SURREAL_USER=root", "SURREAL_PASS="+password)
	v := &Varo{server: server}
	if o.Profiled {
		port, err := freePort()
		if err != nil {
			return nil, errors.Join(err, server.Stop())
		}
		v.profiles = fmt.Sprintf("127.0.0.1:%d", port)
		cmd.Args = append(cmd.Args, "--pprof", v.profiles)
	}
	err = server.start(ctx, cmd, func() (err error) {
		v.surreal, err = OpenSurreal(ctx, "Varo", fmt.Sprintf("ws://root:%s@%s/rpc", password, address), server.PID())
		return err
	})
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	return v, nil
}

// Address is where the server listens.
func (v *Varo) Address() string { return v.url.Host }

// StoreDir is the directory of a store that has one.
func (v *Varo) StoreDir() string { return filepath.Join(v.server.dir, "data") }

// Stop ends the server and deletes its data.
func (v *Varo) Stop() error { return v.server.Stop() }

// Profile writes a profile of the server's CPU time, over whole seconds, to a file.
func (v *Varo) Profile(duration time.Duration, path string) error {
	reply, err := http.Get(fmt.Sprintf("http://%s/debug/pprof/profile?seconds=%d", v.profiles, max(duration/time.Second, 1)))
	if err != nil {
		return err
	}
	profile, err := io.ReadAll(reply.Body)
	if err = errors.Join(err, reply.Body.Close()); err != nil {
		return err
	}
	if reply.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", reply.Status, profile)
	}
	return os.WriteFile(path, profile, 0o600)
}
