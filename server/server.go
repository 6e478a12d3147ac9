// Package server speaks SurrealDB's protocol: RPC over WebSocket and HTTP, both
// through one table of methods, and the REST routes. A bad request gets an error
// and harms nothing else, and what one client can make the server hold is bounded.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/cors"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/server/metrics"
	"github.com/varodb/varo/sql"
)

// CompatibleVersion is the SurrealDB release whose protocol the server speaks.
// SDKs choose their features by it.
const CompatibleVersion = "3.0.2"

const wireVersion = "surrealdb-" + CompatibleVersion

// Options configures a server. The zero value is usable.
type Options struct {
	// Capabilities should be those that the engine was opened with.
	Capabilities *auth.Capabilities
	Logger       *slog.Logger
	// TLS, if set, makes the server speak only HTTPS and WSS.
	TLS *tls.Config
	// AllowedOrigins limits which web pages may call the server. Empty allows all.
	AllowedOrigins []string
	// ClientIP is the source of $session.ip: "socket" (the default), "none", or
	// the name of a header that a trusted proxy sets.
	ClientIP string
	// HideIdentity leaves out the headers that name the server and its version.
	HideIdentity bool
	Limits       Limits
	// Metrics are served beside the server's own, to anyone, so they must hold no names or data.
	Metrics []prometheus.Collector
}

// Limits bounds what clients may use. A zero field takes its default.
type Limits struct {
	// The largest WebSocket message, and the largest body of each route.
	MessageBytes, RPCBytes, SQLBytes, KeyBytes, APIBytes, ImportBytes, SignInBytes, SignUpBytes int64
	// BacklogBytes is how far one connection may fall behind on notifications.
	BacklogBytes int
	// PeerTimeout closes a socket that answers no ping, or reads nothing, for so long.
	PeerTimeout time.Duration
	// TransactionIdle cancels a client's transaction that goes unused for so long.
	TransactionIdle time.Duration
	// SessionIdle ends an unused session that was attached over HTTP.
	SessionIdle time.Duration
}

// DefaultLimits returns the limits that apply unless others are set.
func DefaultLimits() Limits { return Limits{}.withDefaults() }

func (l Limits) withDefaults() Limits {
	return Limits{
		MessageBytes:    cmp.Or(l.MessageBytes, 128<<20),
		RPCBytes:        cmp.Or(l.RPCBytes, 4<<20),
		SQLBytes:        cmp.Or(l.SQLBytes, 1<<20),
		KeyBytes:        cmp.Or(l.KeyBytes, 16<<10),
		APIBytes:        cmp.Or(l.APIBytes, 4<<20),
		ImportBytes:     cmp.Or(l.ImportBytes, 1<<40),
		SignInBytes:     cmp.Or(l.SignInBytes, 1<<10),
		SignUpBytes:     cmp.Or(l.SignUpBytes, 1<<10),
		BacklogBytes:    cmp.Or(l.BacklogBytes, 32<<20),
		PeerTimeout:     cmp.Or(l.PeerTimeout, 2*time.Minute),
		TransactionIdle: cmp.Or(l.TransactionIdle, time.Minute),
		SessionIdle:     cmp.Or(l.SessionIdle, 10*time.Minute),
	}
}

// Server serves one engine.
type Server struct {
	engine       *sql.Engine
	opts         Options
	cors         *cors.Cors
	http         *http.Server
	metrics      *metrics.Set
	httpSessions sessionTable
	watchdog     watchdog
	backlog      backlog
	requests     *budget.Pool

	// ctx is the parent of every request's context.
	ctx   context.Context
	abort context.CancelFunc

	busy sync.WaitGroup // HTTP requests and sockets. Added to under mu.

	mu       sync.Mutex // Guards sockets and draining.
	sockets  map[*socket]struct{}
	draining bool
}

// New returns a server for engine, which the caller closes after Shutdown.
func New(engine *sql.Engine, opts Options) *Server {
	opts.Limits = opts.Limits.withDefaults()
	opts.Capabilities = cmp.Or(opts.Capabilities, auth.DefaultCapabilities())
	opts.Logger = cmp.Or(opts.Logger, slog.Default())
	s := &Server{engine: engine, opts: opts, sockets: make(map[*socket]struct{})}
	s.ctx, s.abort = context.WithCancel(context.Background())
	s.requests, s.backlog.limitBytes = engine.Memory().Requests, engine.Memory().Outgoing
	s.httpSessions.idle = opts.Limits.SessionIdle
	s.metrics = metrics.New(metrics.Options{Engine: engine, Methods: MethodNames(), Extra: opts.Metrics, Logger: opts.Logger})
	s.cors = cors.New(cors.Options{
		AllowedOrigins: opts.AllowedOrigins,
		AllowedMethods: []string{"GET", "PUT", "POST", "PATCH", "DELETE", "OPTIONS"},
		AllowedHeaders: []string{"*"}, // Defined APIs may read any header.
		MaxAge:         86400,
	})
	s.http = &http.Server{
		Handler:           s.handler(),
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       opts.Limits.PeerTimeout,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(opts.Logger.Handler(), slog.LevelDebug),
		BaseContext:       func(net.Listener) context.Context { return s.ctx },
	}
	return s
}

// Serve accepts connections until Shutdown, and then returns nil.
func (s *Server) Serve(listener net.Listener) error {
	if s.opts.TLS != nil {
		listener = tls.NewListener(listener, s.opts.TLS)
	}
	if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops taking requests and lets those in flight finish. When ctx ends
// it cancels them instead, and returns ctx's error. Either way, the engine is no
// longer in use when it returns.
func (s *Server) Shutdown(ctx context.Context) error {
	s.mu.Lock()
	s.draining = true
	for c := range s.sockets {
		c.drain()
	}
	s.mu.Unlock()

	stillPatient := context.AfterFunc(ctx, func() {
		s.abort()
		_ = s.http.Close() // Its listeners are closed already.
	})
	err := s.http.Shutdown(ctx)
	s.busy.Wait()
	if !stillPatient() {
		err = ctx.Err()
	}
	s.abort()
	s.httpSessions.closeAll()
	s.watchdog.running.Wait()
	return err
}

// enter counts a request as in flight, unless the server is shutting down.
func (s *Server) enter() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.busy.Add(1)
	}
	return !s.draining
}

// adopt tracks a socket that outlives the request in flight that opened it.
func (s *Server) adopt(c *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.busy.Add(1)
	s.sockets[c] = struct{}{}
	s.metrics.Sockets.Inc()
	if s.draining {
		c.drain()
	}
}

func (s *Server) forget(c *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.sockets, c)
	s.metrics.Sockets.Dec()
	s.busy.Done()
}

// recoverTo, when deferred, turns a panic into the error of one request.
func (s *Server) recoverTo(err *error) {
	switch failure := recover(); failure {
	case nil:
	case http.ErrAbortHandler:
		panic(failure)
	default:
		s.opts.Logger.Error("a request panicked", "panic", failure, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error: %v", failure)
	}
}
