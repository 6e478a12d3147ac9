// Package exec runs SurrealQL. A statement compiles once into closures that
// depend on no catalog, identity or literal, and so serve every request.
//
// Three functions carry its promises. Tx.present turns a stored row into what
// the caller may see, and every read passes it. Tx.write keeps indexes, edges,
// references, views, events and feeds in step with a record, and every change
// passes it. Request.Run gives each statement, or each BEGIN block, one
// serializable transaction, and answers only once that is durable.
//
// The files, in the order in which a statement meets them:
//
//	running      request, transact, held, batch, tx, session, memory, result
//	expressions  program, compile, operator, construct, path, call, control, variable
//	reading      select*, scan, read, present, permission, project, order, group*, count, fetch, explain
//	graph        traverse, recurse
//	search       search*
//	writing      mutate, insert, relate, data, place, writer, rule*, output
//	deriving     write, index, cascade, view*, event, changes
//	live queries live*
//	background   upkeep, cluster, indexbuild, event_queue
//	for others   host, builtinenv, schemaenv, replay
package exec

import (
	"cmp"
	"context"
	"log/slog"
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
