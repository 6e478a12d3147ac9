package harness

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
)

// Namespace is where v's clients work, in the database Database.
func (v *Varo) Namespace() string { return v.namespace }

// Database is the one that the workloads run in.
const Database = database

// Join starts another node on v's shared store, whose clients work where v's do.
// v may have stopped.
func (v *Varo) Join(ctx context.Context, o Options, store string) (*Varo, error) {
	server, err := newProcess(o.Dir)
	if err != nil {
		return nil, err
	}
	node := &Varo{surreal: new(*v.surreal), server: server}
	node.url = &url.URL{Scheme: "ws", Host: fmt.Sprintf("127.0.0.1:%d", server.port), Path: "/rpc"}
	cmd := exec.Command(o.Varo, "start", "--bind", node.url.Host, "--memory-limit", fmt.Sprintf("%dMiB", o.MemoryMiB), store)
	err = server.start(ctx, cmd, func() error {
		c, err := node.Connect(ctx, AsRoot)
		if err == nil {
			c.Close()
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, server.Stop())
	}
	node.processID = server.PID()
	return node, nil
}
