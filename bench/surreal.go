package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// surreal is a server that speaks SurrealDB's protocol. The workloads run in a
// namespace of their own, which is removed afterwards.
type surreal struct {
	name      string
	url       *url.URL
	processID int
	namespace string
	// Tokens spare each connection the hashing of a password.
	rootToken, userToken string
}

const database = "bench"

func openSurreal(ctx context.Context, name, address string, pid int) (*surreal, error) {
	u, err := url.Parse(address)
	if err != nil {
		return nil, err
	}
	login := u.User
	u.User = nil
	s := &surreal{name: name, url: u, processID: pid, namespace: "bench_" + strings.ToLower(rand.Text())}
	c, err := dialSocket(ctx, u.String())
	if err != nil {
		return nil, err
	}
	defer c.close()
	if login != nil {
		password, _ := login.Password()
		if err := c.call(ctx, &s.rootToken, "signin", map[string]string{"user": login.Username(), "pass": password}); err != nil {
			return nil, err
		}
	}
	_, err = c.rows(ctx, surql("DEFINE NAMESPACE %s; USE NS %[1]s; DEFINE DATABASE %s", s.namespace, database))
	return s, err
}

func (s *surreal) title() string   { return s.name }
func (s *surreal) speaksSQL() bool { return false }
func (s *surreal) pid() int        { return s.processID }

func (s *surreal) connect(ctx context.Context, via transport) (client, error) {
	if via == overHTTP {
		return dialHTTP(s.url, s.namespace, s.rootToken), nil
	}
	c, err := dialSocket(ctx, s.url.String())
	if err != nil {
		return nil, err
	}
	switch {
	case via == asRecordUser && s.userToken == "":
		err = c.call(ctx, &s.userToken, "signin", map[string]string{"ns": s.namespace, "db": database, "ac": "account", "name": recordUser})
	case via == asRecordUser:
		err = c.call(ctx, nil, "authenticate", s.userToken)
	case s.rootToken != "":
		err = c.call(ctx, nil, "authenticate", s.rootToken)
	}
	if err == nil {
		err = c.call(ctx, nil, "use", s.namespace, database)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (s *surreal) stop() error {
	c, err := s.connect(context.Background(), asRoot)
	if err != nil {
		return err
	}
	defer c.close()
	return c.send(context.Background(), surql("REMOVE NAMESPACE %s", s.namespace))
}

// varo is a Varo that bench started.
type varo struct {
	*surreal
	server *process
}

func startVaro(ctx context.Context, o *options, store string) (target, error) {
	server, err := newProcess(o.dir)
	if err != nil {
		return nil, err
	}
	if store == "rocksdb" {
		store = "rocksdb://" + filepath.Join(server.dir, "data")
	}
	address, password := fmt.Sprintf("127.0.0.1:%d", server.port), rand.Text()
	cmd := exec.Command(o.varo, "start", "--bind", address, "--memory-limit", fmt.Sprintf("%dMiB", o.memoryMiB), store)
	cmd.Env = append(os.Environ(), "SURREAL_USER=root", "SURREAL_PASS="+password)
	v := &varo{server: server}
	err = server.start(ctx, cmd, func() (err error) {
		v.surreal, err = openSurreal(ctx, "Varo", fmt.Sprintf("ws://root:%s@%s/rpc", password, address), server.pid())
		return err
	})
	if err != nil {
		return nil, errors.Join(err, server.stop())
	}
	return v, nil
}

func (v *varo) stop() error { return v.server.stop() }
