// Package sql is the front door of the engine, for the server and for Go
// programs that embed it: open a store, start a session, execute SurrealQL.
package sql

import (
	"cmp"
	"context"
	"log/slog"
	"strings"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/access"
	"github.com/varodb/varo/sql/api"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/syntax"
)

// Options configures an Engine. The zero value is the safe default.
type Options struct {
	Capabilities *auth.Capabilities
	// Unauthenticated lets callers who have not signed in do everything.
	Unauthenticated bool
	// QueryTimeout limits each statement, and TransactionTimeout each
	// transaction. Zero means no limit.
	QueryTimeout, TransactionTimeout time.Duration
	Logger                           *slog.Logger
	// SlowLogThreshold logs each call that runs at least so long, without its
	// values. Zero logs none.
	SlowLogThreshold time.Duration
	// MemoryLimit is the memory of the whole process, in bytes. Zero means that
	// of its cgroup, or else of the machine.
	MemoryLimit int64
	// SpillBytes is how much one sort, grouping or result keeps in memory before it
	// moves to disk. Zero means a share of MemoryLimit.
	SpillBytes int64
	// TemporaryDirectory is where it moves to. Empty means the store's directory,
	// or the system's for temporary files if the store has none.
	TemporaryDirectory string
	// OpenStore, if set, opens the store in place of open.Store, as backup.Open does.
	OpenStore func(storeURL string, options open.Options) (kv.Store, error)
}

// Engine is an open database. It is safe for concurrent use.
type Engine struct {
	store      kv.Store
	memory     Memory
	exec       *exec.Engine
	access     *access.Service
	statements *syntax.Cache[*exec.Program]
	slowLog    slowLog
	// stranger is who a session is until it signs in.
	stranger *auth.Identity
}

// Open opens the store that a URL such as memory or rocksdb://DIR names.
func Open(storeURL string, options Options) (*Engine, error) {
	memory, err := divideMemory(options.MemoryLimit, strings.HasPrefix(storeURL, "rocksdb:"))
	if err != nil {
		return nil, err
	}
	auth.LimitHashing(memory.hashing)
	if options.OpenStore == nil {
		options.OpenStore = open.Store
	}
	memory.store.Logger = options.Logger
	store, err := options.OpenStore(storeURL, memory.store)
	if err != nil {
		return nil, err
	}
	e := &Engine{store: store, memory: memory, statements: syntax.NewCache(int(memory.statements), exec.Compile), stranger: auth.Anonymous()}
	if options.Unauthenticated {
		e.stranger = auth.Unrestricted()
	}
	log := cmp.Or(options.Logger, slog.Default())
	e.slowLog = slowLog{options.SlowLogThreshold, log}
	e.exec = exec.New(store, exec.Options{
		Capabilities: cmp.Or(options.Capabilities, auth.DefaultCapabilities()), Logger: log,
		QueryTimeout: options.QueryTimeout, TransactionTimeout: options.TransactionTimeout,
		VectorCacheBytes: memory.vectors, BucketMemory: memory.buckets, Space: memory.space(options, storeURL),
		Recheck: access.Recheck, RunAccess: access.Run, InvokeAPI: api.Invoke,
	})
	e.access = access.New(e.exec, log)
	return e, nil
}

// Close stops the engine and closes its store.
func (e *Engine) Close() error {
	e.exec.Close()
	return e.store.Close()
}

// Health reports why the store cannot take writes, if it cannot.
func (e *Engine) Health() error { return e.store.Health() }

func rootSession() exec.Session { return exec.Session{Identity: auth.Unrestricted()} }

// HasRootUser reports whether any user is defined on the root.
func (e *Engine) HasRootUser(ctx context.Context) (has bool, err error) {
	err = e.exec.Read(ctx, rootSession(), func(t *exec.Tx) error {
		root, err := t.Catalog().Root()
		has = err == nil && len(root.Users) > 0
		return err
	})
	return has, err
}

// EnsureRootUser defines an owner on the root, unless some root user exists.
func (e *Engine) EnsureRootUser(ctx context.Context, name, password string) (created bool, err error) {
	err = e.exec.Write(ctx, rootSession(), func(t *exec.Tx) error {
		root, err := t.Catalog().Root()
		if created = err == nil && len(root.Users) == 0; !created {
			return err
		}
		tree, err := syntax.ParseExpr("DEFINE USER owner ON ROOT ROLES OWNER")
		if err != nil {
			return err
		}
		user := *tree.(*syntax.DefineUser)
		user.Name, user.Password = catalog.Literal(name), &password
		_, err = t.Eval(&user, nil)
		return err
	})
	return created && err == nil, err
}

// EnsureDefaults defines a namespace and a database, and makes them the
// defaults, in a store that has no namespace and no defaults.
func (e *Engine) EnsureDefaults(ctx context.Context, ns, db string) error {
	return e.exec.Write(ctx, rootSession(), func(t *exec.Tx) error {
		root, err := t.Catalog().Root()
		if err != nil || root.Defaults != nil || len(root.Namespaces) > 0 {
			return err
		}
		if err := t.Use(ns, db); err != nil {
			return err
		}
		_, err = t.Eval(&syntax.DefineConfig{Default: &syntax.DefaultConfig{Namespace: catalog.Literal(ns), Database: catalog.Literal(db)}}, nil)
		return err
	})
}
