package sdk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
)

// session is what the server knows of a client, and forgets with its connection.
type session struct {
	identity identity
	selected selection
	// selectedFirst says that a sign-in, which may select too, followed the selection.
	selectedFirst bool
	vars          map[string]Raw // Replaced, never changed.
}

type selection struct {
	Namespace string `cbor:"namespace"`
	Database  string `cbor:"database"`
}

// identity is the ways to sign in again. Any of them may be missing.
type identity struct {
	tokens      Tokens
	credentials Raw
}

// Credentials say who signs in. A root user needs only Username and Password; a
// namespace's or a database's user also names where it is defined. A record user
// or the holder of a grant names Access, and gives what that needs in Vars.
type Credentials struct {
	Namespace, Database, Access string
	Username, Password          string
	Vars                        Vars
}

func (c Credentials) isZero() bool { return len(c.object()) == 0 }

func (c Credentials) object() Vars {
	object := Vars{}
	maps.Copy(object, c.Vars)
	for key, text := range map[string]string{"ns": c.Namespace, "db": c.Database, "ac": c.Access, "user": c.Username, "pass": c.Password} {
		if text != "" {
			object[key] = text
		}
	}
	return object
}

// Tokens are what a sign-in gives. Refresh is set by access methods WITH REFRESH.
type Tokens struct {
	Access  string `cbor:"access"`
	Refresh string `cbor:"refresh"`
}

func decodeTokens(result []byte) (tokens Tokens, err error) {
	if unmarshal(result, &tokens.Access) != nil {
		err = unmarshal(result, &tokens)
	}
	return tokens, err
}

// SignIn signs in. The client keeps the credentials in memory, to sign in again
// if it reconnects after its token has expired.
func (c *Client) SignIn(ctx context.Context, credentials Credentials) (Tokens, error) {
	object, err := marshal(credentials.object())
	if err != nil {
		return Tokens{}, err
	}
	return c.signIn(ctx, "signin", object, identity{credentials: object})
}

// SignUp makes a record user and signs in as it. It is never repeated.
func (c *Client) SignUp(ctx context.Context, credentials Credentials) (Tokens, error) {
	return c.signIn(ctx, "signup", credentials.object(), identity{})
}

// Authenticate signs in with a token.
func (c *Client) Authenticate(ctx context.Context, token string) error {
	_, err := c.signIn(ctx, "authenticate", token, identity{tokens: Tokens{Access: token}})
	return err
}

// Refresh trades tokens for new ones and signs in with those. A refresh token works once.
func (c *Client) Refresh(ctx context.Context, tokens Tokens) (Tokens, error) {
	var who identity
	c.mu.Lock()
	if c.session.identity.tokens == tokens {
		who = c.session.identity
	}
	c.mu.Unlock()
	return c.signIn(ctx, "refresh", tokens, who)
}

// Revoke makes a refresh token unusable.
func (c *Client) Revoke(ctx context.Context, tokens Tokens) error {
	_, err := c.exchange(ctx, request{method: "revoke", params: []any{tokens}}, false)
	return err
}

// Tokens returns the client's present tokens, which a reconnection may have renewed.
func (c *Client) Tokens() Tokens {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session.identity.tokens
}

func (c *Client) signIn(ctx context.Context, method string, proof any, who identity) (Tokens, error) {
	_, err := c.exchange(ctx, request{method: method, params: []any{proof}, then: func(conn *connection, result []byte) (err error) {
		if !isNothing(result) {
			who.tokens, err = decodeTokens(result)
		}
		conn.refusal.Store(nil)
		c.change(func(s *session) { s.identity, s.selectedFirst = who, true })
		if method != "refresh" {
			// The server does the same for the subscriptions that it holds.
			c.endStreams(fmt.Errorf("%w: the client signed in again", ErrKilled), (*stream).isPaused)
		}
		return err
	}}, false)
	if err != nil {
		return Tokens{}, err
	}
	return who.tokens, nil
}

// Invalidate signs out and ends all subscriptions. Even if it fails, no later
// call runs as who the client was.
func (c *Client) Invalidate(ctx context.Context) error {
	forget := func(s *session) { s.identity = identity{} }
	c.endStreams(fmt.Errorf("%w: the client signed out", ErrKilled), anyStream)
	_, err := c.exchange(ctx, request{method: "invalidate", then: func(conn *connection, _ []byte) error {
		conn.refusal.Store(nil)
		c.change(forget)
		return nil
	}}, false)
	if err != nil {
		c.change(func(s *session) {
			forget(s)
			c.newest.fail(errors.New("dropped to sign out"))
		})
	}
	return err
}

// Use selects a namespace and a database. An empty name keeps the present one,
// and with both empty and nothing selected, the server's defaults are.
func (c *Client) Use(ctx context.Context, namespace, database string) error {
	r := selection{namespace, database}.request()
	r.then = func(_ *connection, result []byte) error {
		selected, err := decode[selection](result, nil)
		c.change(func(s *session) { s.selected, s.selectedFirst = selected, false })
		return err
	}
	_, err := c.send(ctx, r)
	return err
}

func (s selection) request() request {
	params := []any{None, None}
	for i, name := range []string{s.Namespace, s.Database} {
		if name != "" {
			params[i] = name
		}
	}
	return request{method: "use", params: params}
}

// Set gives every later query the variable $name.
func (c *Client) Set(ctx context.Context, name string, v any) error {
	encoded, err := marshal(v)
	if err != nil {
		return err
	}
	_, err = c.send(ctx, request{method: "set", params: []any{name, encoded}, then: func(*connection, []byte) error {
		c.change(func(s *session) {
			vars := map[string]Raw{}
			maps.Copy(vars, s.vars)
			if vars[name] = encoded; bytes.Equal(encoded, None) {
				delete(vars, name)
			}
			s.vars = vars
		})
		return nil
	}})
	return err
}

// Unset removes a variable.
func (c *Client) Unset(ctx context.Context, name string) error { return c.Set(ctx, name, None) }

func (c *Client) change(edit func(*session)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit(&c.session)
}

// parallelRestores is how many variables or subscriptions are restored at once.
const parallelRestores = 64

// restore makes a new connection's session what the last one's was.
func (c *Client) restore(ctx context.Context, conn *connection) error {
	c.mu.Lock()
	s := c.session
	c.newest = conn
	c.mu.Unlock()

	steps := []func() error{
		func() error { return c.restoreIdentity(ctx, conn, s.identity) },
		func() (err error) {
			if s.selected != (selection{}) {
				_, err = conn.roundTrip(ctx, s.selected.request())
			}
			return err
		},
	}
	if s.selectedFirst {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(parallelRestores)
	for name, v := range s.vars {
		group.Go(func() error {
			_, err := conn.roundTrip(ctx, request{method: "set", params: []any{name, v}})
			return err
		})
	}
	if refusal := conn.refusal.Load(); refusal != nil {
		c.endStreams(*refusal, anyStream)
	}
	for _, live := range c.listStreams() {
		if !live.isPaused() {
			group.Go(func() error { return live.resume(ctx, conn) })
		}
	}
	return group.Wait()
}

// restoreIdentity tries the token first, since that hashes no password and runs
// no SIGNIN query. If the server refuses every way, conn is marked.
func (c *Client) restoreIdentity(ctx context.Context, conn *connection, who identity) error {
	var refusal error
	for _, way := range []struct {
		possible bool
		method   string
		proof    any
	}{
		{who.tokens.Access != "", "authenticate", who.tokens.Access},
		{who.tokens.Refresh != "", "refresh", who.tokens},
		{who.credentials != nil, "signin", who.credentials},
	} {
		if !way.possible {
			continue
		}
		result, err := conn.roundTrip(ctx, request{method: way.method, params: []any{way.proof}})
		if isRefusal(err) {
			refusal = fmt.Errorf("%w: %w", ErrSignedOut, err)
			continue
		}
		if err != nil || isNothing(result) {
			return err
		}
		renewed, err := decodeTokens(result)
		c.change(func(s *session) {
			if s.identity.tokens == who.tokens { // Unless the client has signed out since.
				s.identity.tokens = renewed
			}
		})
		return err
	}
	if refusal != nil {
		conn.refusal.Store(&refusal)
	}
	return nil
}
