package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"sync"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql"
)

// privateServer serves a store to this process alone: it is a listener whose
// connections are pipes in memory.
type privateServer struct {
	engine  *sql.Engine
	server  *server.Server
	served  chan error
	pipes   chan net.Conn
	closed  chan struct{}
	closing sync.Once
}

// serveInProcess opens the store at r's endpoint. Whoever can open its files
// owns it, so only a caller who gives credentials is held to them.
func serveInProcess(ctx context.Context, r *remote, logTo io.Writer) (*privateServer, error) {
	log, err := newLogger(logTo, "warn", "text")
	if err != nil {
		return nil, err
	}
	engine, err := sql.Open(r.endpoint, sql.Options{Unauthenticated: r.username == "" && r.token == "", Logger: log})
	if err != nil {
		return nil, err
	}
	limitHeap(engine.Memory().GoHeap)
	err = engine.EnsureDefaults(ctx, cmp.Or(r.namespace, "main"), cmp.Or(r.database, "main"))
	if err == nil && r.username != "" && cmp.Or(r.authLevel, "root") == "root" {
		_, err = engine.EnsureRootUser(ctx, r.username, r.password)
	}
	if err != nil {
		return nil, errors.Join(err, engine.Close())
	}
	p := &privateServer{
		engine: engine, server: server.New(engine, server.Options{Logger: log, ClientIP: "none"}),
		served: make(chan error), pipes: make(chan net.Conn), closed: make(chan struct{}),
	}
	go func() { p.served <- p.server.Serve(p) }()
	return p, nil
}

func (p *privateServer) stop() error {
	return errors.Join(p.server.Shutdown(context.Background()), <-p.served, p.engine.Close())
}

func (p *privateServer) dial(context.Context, string, string) (net.Conn, error) {
	ours, theirs := net.Pipe()
	select {
	case p.pipes <- theirs:
		return ours, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *privateServer) Accept() (net.Conn, error) {
	select {
	case conn := <-p.pipes:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

func (p *privateServer) Close() error {
	p.closing.Do(func() { close(p.closed) })
	return nil
}

func (p *privateServer) Addr() net.Addr { return &net.UnixAddr{Net: "pipe"} }
