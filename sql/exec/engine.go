// Package exec runs SurrealQL. A statement compiles once into closures that
// depend on no catalog, identity or literal, and so serve every request.
//
// Three functions carry its promises. Tx.present turns a stored row into what
// the caller may see, and every read passes it. Tx.write keeps indexes, edges,
// references, views, events and feeds in step with a record, and every change
// passes it. Request.Run gives each statement, or each BEGIN block, one
// serializable transaction, and answers only once that is durable.
package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/bucket"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/index/vector"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Options configures an Engine. Only the timeouts may be left zero.
type Options struct {
	Capabilities *auth.Capabilities
	Logger       *slog.Logger
	// QueryTimeout limits each statement, and TransactionTimeout each BEGIN block.
	QueryTimeout, TransactionTimeout time.Duration
	// Space is the memory and the scratch files of running queries. Nil sets no limit.
	Space *spill.Space
	// BucketMemory holds the files of memory buckets. Nil sets no limit.
	BucketMemory *budget.Pool
	// VectorCacheBytes bounds the HNSW nodes kept in memory. 0 picks a default.
	VectorCacheBytes int64

	// Recheck returns the session's identity as the definitions now have it, or
	// an error if it no longer stands. It begins each transaction of an identity
	// that has a Proof.
	Recheck func(*Tx) (*auth.Identity, error)
	// RunAccess runs an ACCESS statement.
	RunAccess func(*Tx, *syntax.AccessStatement) (value.Value, error)
	// InvokeAPI runs an endpoint of DEFINE API.
	InvokeAPI func(t *Tx, path string, request value.Value) (value.Value, error)
}

// upkeepInterval is how often expired change feeds are trimmed.
const upkeepInterval = 10 * time.Second

// Engine runs statements on one store. It is safe for concurrent use.
type Engine struct {
	store     kv.Store
	cluster   kv.Cluster // Set if the store is shared.
	options   Options
	catalog   *catalog.Cache
	hub       *live.Hub
	sequences catalog.Sequences
	buckets   *bucket.Registry
	backlogs  *backlog.Keeper
	vectors   *vector.Cache
	spareTxs  sync.Pool
	retries   atomic.Uint64

	ctx          context.Context // Ends at Close.
	stop         context.CancelFunc
	workers      sync.WaitGroup
	eventsQueued chan struct{}
}

// New starts an engine, and with it the work that the store has left to do.
func New(store kv.Store, options Options) *Engine {
	e := idle(store, options)
	e.cluster, _ = store.(kv.Cluster)
	e.repeat(e.advanceCursors, upkeepInterval, nil)
	if e.cluster != nil {
		e.shareUpkeep()
		return e
	}
	e.background(e.resumeBuilds)
	e.repeat(e.runQueuedEvents, upkeepInterval, e.eventsQueued)
	e.repeat(e.trimFeeds, upkeepInterval, nil)
	return e
}

// idle returns an engine that does nothing unasked.
func idle(store kv.Store, options Options) *Engine {
	options.Space = cmp.Or(options.Space, spill.Unlimited)
	e := &Engine{
		store: store, options: options, catalog: catalog.NewCache(), hub: live.NewHub(store),
		buckets: bucket.NewRegistry(options.Capabilities, cmp.Or(options.BucketMemory, budget.Unlimited())), eventsQueued: make(chan struct{}, 1),
		backlogs: backlog.NewKeeper(store, options.Logger), vectors: vector.NewCache(cmp.Or(options.VectorCacheBytes, defaultVectorCacheBytes)),
	}
	e.ctx, e.stop = context.WithCancel(context.Background())
	return e
}

// Close stops the background work and the live queries. The store stays open.
func (e *Engine) Close() {
	e.stop()
	e.backlogs.Close()
	e.workers.Wait()
	e.hub.Close()
}

// Store returns the store.
func (e *Engine) Store() kv.Store { return e.store }

// Hub returns the hub of live queries.
func (e *Engine) Hub() *live.Hub { return e.hub }

// Retries counts the transactions that were run again after a conflict.
func (e *Engine) Retries() uint64 { return e.retries.Load() }

// Capabilities returns what the operator allows.
func (e *Engine) Capabilities() *auth.Capabilities { return e.options.Capabilities }

func (e *Engine) background(work func(context.Context) error) {
	e.workers.Go(func() { e.report(work(e.ctx)) })
}

func (e *Engine) report(err error) {
	if err != nil && e.ctx.Err() == nil {
		e.options.Logger.Error("background work failed", "error", err)
	}
}

// repeat runs work now, at intervals, and whenever wake has a signal.
func (e *Engine) repeat(work func(context.Context) error, interval time.Duration, wake <-chan struct{}) {
	e.workers.Go(func() {
		for ticks := time.Tick(interval); e.ctx.Err() == nil; {
			e.report(work(e.ctx))
			select {
			case <-ticks:
			case <-wake:
			case <-e.ctx.Done():
			}
		}
	})
}

// eachDatabase calls visit with each database selected in turn, on one snapshot.
func (e *Engine) eachDatabase(ctx context.Context, visit func(*Tx) error) error {
	return e.Read(ctx, internalSession("", ""), func(t *Tx) error {
		root, err := t.catalog.Root()
		if err != nil {
			return err
		}
		for ns, namespace := range root.Namespaces {
			for db := range namespace.Databases {
				t.session, t.db = internalSession(ns, db), nil
				if _, err := t.database(); err != nil {
					return err
				}
				if err := visit(t); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// Read runs work on a snapshot, once.
func (e *Engine) Read(ctx context.Context, s Session, work func(*Tx) error) error {
	t := e.newTx(ctx, s)
	defer t.release()
	return t.conclude(t.work.Checkpoint(), t.onSnapshot(work))
}

// Write runs work in a transaction, again if it conflicts, and commits it.
func (e *Engine) Write(ctx context.Context, s Session, work func(*Tx) error) error {
	t := e.newTx(ctx, s)
	defer t.release()
	return t.transact(true, work)
}

func (e *Engine) newTx(ctx context.Context, s Session) *Tx {
	t, _ := e.spareTxs.Get().(*Tx)
	if t == nil {
		t = &Tx{engine: e}
		t.work = e.options.Space.Workspace(t.interrupted)
	}
	t.ctx, t.session = ctx, s
	return t
}

// maxSpareBytes bounds the scratch space that a pooled Tx keeps.
const maxSpareBytes = 64 << 10

func (t *Tx) release() {
	t.unbind(0)
	t.pop(0)
	t.work.Restore(spill.Checkpoint{})
	t.picked.Reset()
	if cap(t.record) <= maxSpareBytes {
		*t = Tx{engine: t.engine, work: t.work, vars: t.vars, stack: t.stack, key: t.key, record: t.record, picked: t.picked}
		t.engine.spareTxs.Put(t)
	}
}

// transact runs work in one transaction, and then what it left for after the commit.
// Work that writes, or that reads a shared store, may be run again.
func (t *Tx) transact(writes bool, work func(*Tx) error) error {
	start := t.work.Checkpoint()
	if cluster := t.engine.cluster; writes || cluster != nil {
		ns, db, vars, importing := t.session.Namespace, t.session.Database, len(t.vars), t.importing
		attempts := 0
		attempt := func(txn kv.Txn) error {
			if attempts++; attempts > 1 && writes {
				t.engine.retries.Add(1)
			}
			t.session.Namespace, t.session.Database, t.importing = ns, db, importing
			t.unbind(vars)
			t.work.Restore(start)
			return t.attempt(txn, work)
		}
		if writes {
			return t.conclude(start, t.engine.store.Update(t.ctx, attempt))
		}
		return t.conclude(start, cluster.View(attempt))
	}
	return t.conclude(start, t.onSnapshot(work))
}

func (t *Tx) onSnapshot(work func(*Tx) error) error {
	snapshot, err := t.engine.store.Snapshot()
	if err != nil {
		return err
	}
	defer snapshot.Cancel()
	return t.attempt(snapshot, work)
}

func (t *Tx) conclude(start spill.Checkpoint, err error) error {
	if err != nil {
		t.cancelLives(0)
		t.work.Restore(start)
		return err
	}
	return runAll(t.afterCommit)
}

func runAll(actions []func() error) (err error) {
	for _, action := range actions {
		err = errors.Join(err, action())
	}
	return err
}

// attempt runs work in txn.
func (t *Tx) attempt(txn kv.Txn, work func(*Tx) error) error {
	t.begin(txn)
	return t.guarded(work)
}

// guarded runs work for a caller who still stands. A panic fails only the work.
func (t *Tx) guarded(work func(*Tx) error) (err error) {
	ctx, identity, vars, stack, outer := t.ctx, t.session.Identity, len(t.vars), len(t.stack), t.authority
	defer func() {
		if cause := recover(); cause != nil {
			t.unbind(min(vars, len(t.vars)))
			t.pop(min(stack, len(t.stack)))
			t.ctx, t.session.Identity, t.authority = ctx, identity, outer
			t.row, t.scope, t.depth, t.cascade, t.recursion, t.listed = rowScope{}, queryScope{}, 0, nil, nil, nil
			if err = value.ErrTooDeep; cause != err {
				t.Logger().Error("a statement panicked", "cause", cause, "stack", string(debug.Stack()))
				err = fmt.Errorf("internal error: %v", cause)
			}
		}
	}()
	if identity.Proof != nil {
		current, err := t.engine.options.Recheck(t)
		if err != nil {
			return err
		}
		t.session.Identity = current
	}
	return work(t)
}
