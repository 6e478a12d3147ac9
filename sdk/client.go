package sdk

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// Options configures a client. The zero value is usable.
type Options struct {
	// Namespace and Database are selected once connected, as by [Client.Use].
	Namespace, Database string
	// Credentials or else Token, if given, sign the client in once connected.
	Credentials Credentials
	Token       string

	// ConnectTimeout limits one attempt to connect, and how long a call waits
	// while the client is reconnecting. The default is 10 seconds.
	ConnectTimeout time.Duration
	// MaxBackoff is the longest pause between attempts. The default is 5 seconds.
	MaxBackoff time.Duration
	// PeerTimeout is how long the server may answer no ping before the connection
	// counts as broken. The default is 40 seconds.
	PeerTimeout time.Duration
	// BacklogBytes bounds the unread changes of one subscription. The default is 32 MiB.
	BacklogBytes int
	// TransactionAttempts is how often [Client.Transact] runs its function before
	// it reports a conflict. The default is 20.
	TransactionAttempts int

	TLS *tls.Config
	// Header is sent with each WebSocket handshake.
	Header http.Header
	// Dial opens the network connection. The default is a net.Dialer's.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Logger hears of lost and restored connections. The default is silence.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 10*time.Second)
	o.MaxBackoff = cmp.Or(o.MaxBackoff, 5*time.Second)
	o.PeerTimeout = cmp.Or(o.PeerTimeout, 40*time.Second)
	o.BacklogBytes = cmp.Or(o.BacklogBytes, 32<<20)
	o.TransactionAttempts = cmp.Or(o.TransactionAttempts, 20)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Dial == nil {
		o.Dial = new(net.Dialer).DialContext
	}
	return o
}

// Client is one session on a server. It is safe for concurrent use; its
// sign-in, selection and variables are those of every goroutine that uses it.
type Client struct {
	endpoint string
	options  Options
	ctx      context.Context // Ends with Close.
	cancel   context.CancelFunc
	stopped  chan struct{}
	// current is the last connection on which the session was whole.
	current atomic.Pointer[connection]

	mu sync.Mutex // Guards the fields below. Taken after a stream's.
	// replaced closes, and is made anew, when current changes.
	replaced chan struct{}
	// newest is current, or the connection that is being restored.
	newest      *connection
	lastFailure error
	session     session
	streams     map[*stream]struct{}
}

// Connect opens a client on a ws, wss, http or https URL, whose path defaults to
// /rpc. It tries once, and ctx has no effect after it returns.
func Connect(ctx context.Context, endpoint string, options Options) (*Client, error) {
	address, err := socketURL(endpoint)
	if err != nil {
		return nil, err
	}
	if min(options.ConnectTimeout, options.MaxBackoff, options.PeerTimeout) < 0 || min(options.BacklogBytes, options.TransactionAttempts) < 0 {
		return nil, errors.New("an option cannot be negative")
	}
	c := &Client{
		endpoint: address, options: options.withDefaults(),
		stopped: make(chan struct{}), replaced: make(chan struct{}), streams: map[*stream]struct{}{},
	}
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	go c.stayConnected()

	if !options.Credentials.isZero() {
		_, err = c.SignIn(ctx, options.Credentials)
	} else if options.Token != "" {
		err = c.Authenticate(ctx, options.Token)
	}
	if err == nil && (options.Namespace != "" || options.Database != "") {
		err = c.Use(ctx, options.Namespace, options.Database)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func socketURL(endpoint string) (string, error) {
	u, err := url.Parse(endpoint)
	if err != nil {
		// The url.Error itself would quote a password.
		return "", fmt.Errorf("read the endpoint: %w", errors.Unwrap(err))
	}
	if u.User != nil {
		return "", errors.New("the endpoint cannot hold a user or a password")
	}
	if u.Scheme = map[string]string{"ws": "ws", "http": "ws", "wss": "wss", "https": "wss"}[u.Scheme]; u.Scheme == "" || u.Host == "" {
		return "", fmt.Errorf("the endpoint %q is not a ws, wss, http or https URL", endpoint)
	}
	u.Path = strings.TrimSuffix(strings.TrimSuffix(u.Path, "/"), "/rpc") + "/rpc"
	return u.String(), nil
}

// Close ends the connection, and with it all calls, transactions and subscriptions.
func (c *Client) Close() {
	c.cancel()
	<-c.stopped
}

// connect makes a connection, and offers it to callers once the session is whole.
func (c *Client) connect(ctx context.Context) error {
	dialing, cancel := context.WithTimeout(ctx, c.options.ConnectTimeout)
	defer cancel()
	conn, err := dial(dialing, c.endpoint, &c.options)
	if err != nil {
		return err
	}
	if err := c.restore(ctx, conn); err != nil {
		conn.fail(err)
		<-conn.finished
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current.Store(conn)
	c.lastFailure = nil
	close(c.replaced)
	c.replaced = make(chan struct{})
	return nil
}

func (c *Client) stayConnected() {
	defer close(c.stopped)
	defer c.endStreams(ErrClosed, anyStream)
	pauses := newBackoff(50*time.Millisecond, c.options.MaxBackoff)
	for c.ctx.Err() == nil {
		conn, since := c.current.Load(), time.Now()
		select {
		case <-conn.broken:
			c.options.Logger.Warn("the connection broke", "error", conn.cause)
		case <-c.ctx.Done():
			conn.fail(ErrClosed)
		}
		<-conn.finished
		// A server that accepts connections only to drop them gets no rush of them.
		if time.Since(since) > c.options.MaxBackoff {
			pauses.Reset()
		}
		for sleep(c.ctx, pauses.NextBackOff()) == nil {
			err := c.connect(c.ctx)
			if err == nil {
				c.options.Logger.Info("the connection is restored")
				break
			}
			c.options.Logger.Debug("cannot reconnect", "error", err)
			c.mu.Lock()
			c.lastFailure = err
			c.mu.Unlock()
		}
	}
	last := c.current.Load()
	last.fail(ErrClosed)
	<-last.finished
}

func newBackoff(first, longest time.Duration) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{InitialInterval: min(first, longest), MaxInterval: longest, Multiplier: 2, RandomizationFactor: 0.5}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// acquire returns a working connection, and waits for one if need be.
func (c *Client) acquire(ctx context.Context) (*connection, error) {
	if conn := c.current.Load(); !conn.isBroken() {
		return conn, nil
	}
	patience := time.NewTimer(c.options.ConnectTimeout)
	defer patience.Stop()
	for expired := false; ; {
		c.mu.Lock()
		conn, replaced, failure := c.current.Load(), c.replaced, c.lastFailure
		c.mu.Unlock()
		switch {
		case c.ctx.Err() != nil:
			return nil, ErrClosed
		case !conn.isBroken():
			return conn, nil
		case ctx.Err() != nil:
			return nil, fmt.Errorf("%w: %w", ErrDisconnected, ctx.Err())
		case expired && failure != nil:
			// As text only: what befell the attempt's own calls did not befall this one.
			return nil, fmt.Errorf("%w: %v", ErrDisconnected, failure)
		case expired:
			return nil, conn.cause
		}
		select {
		case <-replaced:
		case <-ctx.Done():
		case <-c.ctx.Done():
		case <-patience.C:
			expired = true
		}
	}
}

// send makes a call that needs the client's sign-in.
func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	return c.exchange(ctx, r, true)
}

func (c *Client) exchange(ctx context.Context, r request, needsSignIn bool) ([]byte, error) {
	for {
		conn, err := c.acquire(ctx)
		if err != nil {
			return nil, err
		}
		if refusal := conn.refusal.Load(); refusal != nil && needsSignIn {
			return nil, *refusal
		}
		result, err := conn.roundTrip(ctx, r)
		if _, unsent := err.(unsentError); !unsent {
			return result, err
		}
	}
}

// Ping checks that the server answers.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.exchange(ctx, request{method: "ping"}, false)
	return err
}

// Version returns the protocol that the server speaks, such as surrealdb-3.0.2.
func (c *Client) Version(ctx context.Context) (string, error) {
	return decode[string](c.exchange(ctx, request{method: "version"}, false))
}
