package access_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/crypto/argon2"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
	"github.com/varodb/varo/sql/value"
)

// Parts of the errors that callers get.
const (
	refused   = "There was a problem with authentication"
	withdrawn = "removed or changed"
	throttled = "Too many failed sign-ins"
	forbidden = "Not enough permissions"
)

// accounts is the schema of an app whose users are records.
const accounts = `
	DEFINE TABLE user PERMISSIONS FOR select, update WHERE id = $auth;
	DEFINE FIELD pass ON user TYPE string ASSERT $value.len() > 3;
	DEFINE TABLE post PERMISSIONS FOR select FULL;
	DEFINE ACCESS account ON DATABASE TYPE RECORD
		SIGNUP (CREATE type::record('user', $name) SET pass = $pass)
		SIGNIN (SELECT * FROM type::record('user', $name) WHERE pass = $pass)`

// ada is the credentials of a record user.
const ada = `{ns: 'test', db: 'test', ac: 'account', name: 'ada', pass: 'analytical'}`

// world is an engine with the database test/test.
type world struct {
	*testing.T
	engine *sql.Engine
	root   *caller
	log    logBuffer
}

type logBuffer struct {
	sync.Mutex
	text strings.Builder
}

func (l *logBuffer) Write(line []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(line)
}

func newWorld(t *testing.T, schema string, allow ...func(*auth.Capabilities)) *world {
	t.Helper()
	w, capabilities := &world{T: t}, auth.DefaultCapabilities()
	for _, change := range allow {
		change(capabilities)
	}
	var err error
	w.engine, err = sql.Open("memory", sql.Options{
		Capabilities: capabilities, Logger: slog.New(slog.NewTextHandler(&w.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	})
	w.succeeds(err)
	t.Cleanup(func() { w.succeeds(w.engine.Close()) })
	w.root = &caller{world: w, Session: sqltest.Root(t, w.engine, "test")}
	w.root.run(schema)
	return w
}

func allowGuests(c *auth.Capabilities) { c.AllowGuests = true }

// onFakeClock runs a test in which time.Sleep takes no time, and synctest.Wait
// lets live queries catch up.
func onFakeClock(t *testing.T, schema string, test func(*world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		// The memory store's goroutine notices a close only at its next tick.
		t.Cleanup(func() { time.Sleep(time.Minute) })
		test(newWorld(t, schema))
	})
}

func (w *world) succeeds(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) fails(err error, part string) {
	w.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		w.Errorf("got the error %v, want one with %q", err, part)
	}
}

// password returns a PASSHASH clause whose hash is quick to check.
func password(text string) string {
	salt, encode := []byte("some salt"), base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf(" PASSHASH '$argon2id$v=19$m=8,t=1,p=1$%s$%s' ", encode(salt), encode(argon2.IDKey([]byte(text), salt, 1, 8, 1, 16)))
}

// mint makes a token as an outside issuer would. It names test/test and lasts
// an hour, unless claims says otherwise; a nil claim is left out.
func (w *world) mint(method jwt.SigningMethod, key any, claims jwt.MapClaims) string {
	w.Helper()
	token := jwt.NewWithClaims(method, jwt.MapClaims{"ns": "test", "db": "test", "exp": time.Now().Add(time.Hour).Unix()})
	for name, claim := range claims {
		if token.Claims.(jwt.MapClaims)[name] = claim; claim == nil {
			delete(token.Claims.(jwt.MapClaims), name)
		}
	}
	token.Header["kid"] = "first"
	signed, err := token.SignedString(key)
	w.succeeds(err)
	return signed
}

// caller is a session, with the token of its last sign-in and its notifications.
type caller struct {
	*world
	*sql.Session
	token value.Value

	mu    sync.Mutex // Guards heard.
	heard []string
}

func (c *caller) Notify(n live.Notification) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.heard = append(c.heard, n.Action)
	return nil
}

func (c *caller) Flush() {}

func (w *world) callerAt(address string) *caller {
	c := &caller{world: w}
	c.Session = w.engine.NewSession(sql.SessionOptions{IP: value.String(address), Sink: c})
	c.Select("test", "test")
	return c
}

func (w *world) stranger() *caller { return w.callerAt("127.0.0.1:1") }

func (c *caller) signIn(credentials string) (err error) {
	c.token, err = c.SignIn(c.Context(), sqltest.Literal(c, credentials))
	return err
}

func (c *caller) signUp(credentials string) (err error) {
	c.token, err = c.SignUp(c.Context(), sqltest.Literal(c, credentials))
	return err
}

func (c *caller) authenticate(token string) error { return c.Authenticate(c.Context(), token) }

func (w *world) admitted(by func(*caller, string) error, proof string) *caller {
	w.Helper()
	c := w.stranger()
	w.succeeds(by(c, proof))
	return c
}

func (w *world) signedIn(credentials string) *caller {
	w.Helper()
	return w.admitted((*caller).signIn, credentials)
}

func (w *world) signedUp(credentials string) *caller {
	w.Helper()
	return w.admitted((*caller).signUp, credentials)
}

func (w *world) holderOf(token string) *caller {
	w.Helper()
	return w.admitted((*caller).authenticate, token)
}

func (c *caller) run(text string) value.Value {
	c.Helper()
	return sqltest.Must(c, c.Session, text)
}

func (c *caller) gets(text, want string) {
	c.Helper()
	if got := c.run(text); !value.Identical(got, sqltest.Literal(c, want)) {
		c.Errorf("%s: got %s, want %s", text, got, want)
	}
}

func (c *caller) isRefused(text, part string) {
	c.Helper()
	got, err := sqltest.Try(c.Session, text)
	if err == nil {
		err = errors.New("none, but the answer " + got.String())
	}
	if !strings.Contains(err.Error(), part) {
		c.Errorf("%s: got the error %v, want one with %q", text, err, part)
	}
}

// hasHeard checks the actions of all notifications so far. It needs onFakeClock.
func (c *caller) hasHeard(want string) {
	c.Helper()
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	if got := strings.Join(c.heard, " "); got != want {
		c.Errorf("heard %q, want %q", got, want)
	}
}
