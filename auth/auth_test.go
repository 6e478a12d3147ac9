package auth_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

func TestRolesOnEveryLevelAndResource(t *testing.T) {
	levels := []auth.Level{auth.LevelRoot, auth.LevelNamespace, auth.LevelDatabase}
	for _, role := range []auth.Role{auth.Viewer, auth.Editor, auth.Owner} {
		for _, home := range levels {
			id := auth.SystemUser("u", home, "ns", "db", role)
			for resource := auth.Any; resource <= auth.Option; resource++ {
				mayEdit := role == auth.Owner || role == auth.Editor && resource != auth.Actor && resource != auth.Access
				for _, level := range levels {
					for action, want := range map[auth.Action]bool{auth.View: home <= level, auth.Edit: home <= level && mayEdit} {
						if err := id.Allow(action, resource, level, "ns", "db"); (err == nil) != want {
							t.Errorf("%s on %s, %s %s on %s: got %v", role, home, action, resource, level, err)
						}
					}
				}
			}
			if got := id.Bypasses(auth.Edit, "ns", "db"); got != (role != auth.Viewer) {
				t.Errorf("%s on %s bypasses write permissions: %v", role, home, got)
			}
		}
	}
}

func TestUsersStayInTheirPlace(t *testing.T) {
	record := auth.RecordUser("ns", "db", "account", value.Record("user", value.Int(1)))
	for _, c := range []struct {
		id               *auth.Identity
		ns, db           string
		reaches, allowed bool
	}{
		{auth.Unrestricted(), "x", "y", true, true},
		{auth.SystemUser("u", auth.LevelRoot, "", "", auth.Owner), "x", "y", true, true},
		{auth.SystemUser("u", auth.LevelNamespace, "ns", "", auth.Owner), "ns", "y", true, true},
		{auth.SystemUser("u", auth.LevelNamespace, "ns", "", auth.Owner), "x", "db", false, false},
		{auth.SystemUser("u", auth.LevelDatabase, "ns", "db", auth.Owner), "ns", "y", false, false},
		{auth.SystemUser("u", auth.LevelDatabase, "ns", "db", auth.Owner), "x", "db", false, false},
		{auth.SystemUser("u", auth.LevelRoot, "", ""), "ns", "db", true, false},
		{record, "ns", "db", true, false},
		{record, "ns", "y", false, false},
		{auth.Anonymous(), "ns", "db", true, false},
	} {
		allowed := c.id.Allow(auth.View, auth.Table, auth.LevelDatabase, c.ns, c.db) == nil
		if c.id.Reaches(c.ns, c.db) != c.reaches || allowed != c.allowed || c.id.Bypasses(auth.View, c.ns, c.db) != c.allowed {
			t.Errorf("%s of %s in %s/%s: want reaches %v, allowed %v", c.id, c.id.Level, c.ns, c.db, c.reaches, c.allowed)
		}
	}
	if record.Expired() {
		t.Error("a session with no expiry has expired")
	}
	if record.Expires = time.Unix(1, 0); !record.Expired() {
		t.Error("a session outlives its expiry")
	}
}

func TestPasswords(t *testing.T) {
	hash, err := auth.HashPassword("secret")
	if err != nil || !strings.HasPrefix(hash, "$argon2id$v=19$m=19456,t=2,p=1$") {
		t.Fatalf("got %q, %v", hash, err)
	}
	for range 2 { // The second round finds the right password remembered.
		if err := auth.VerifyPassword(hash, "secret"); err != nil {
			t.Errorf("the right password: %v", err)
		}
		if err := auth.VerifyPassword(hash, "Secret"); !errors.Is(err, auth.ErrWrongPassword) {
			t.Errorf("a wrong password: %v", err)
		}
	}
	for _, bad := range []string{
		"", "secret", strings.Replace(hash, "m=19456", "m=4000000000", 1), strings.Replace(hash, "t=2", "t=0", 1),
		strings.Replace(hash, "p=1", "p=0", 1), hash[:strings.LastIndex(hash, "$")+1],
	} {
		if err := auth.VerifyPassword(bad, "secret"); !errors.Is(err, auth.ErrBadHash) {
			t.Errorf("the hash %q: %v", bad, err)
		}
	}
}

func TestFunctionRules(t *testing.T) {
	c := &auth.Capabilities{Functions: auth.Rule{Allow: []string{"string", "math::*", "time::now"}, Deny: []string{"string::repeat"}}}
	for name, want := range map[string]bool{
		"string::len": true, "string::html::encode": true, "math::abs": true, "time::now": true,
		"string::repeat": false, "stringy::len": false, "time::nano": false, "rand": false,
	} {
		if err := c.Function(name); (err == nil) != want {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestNetworkRules(t *testing.T) {
	c := &auth.Capabilities{Network: auth.Rule{
		Allow: []string{"example.test", "api.test:8443", "192.0.2.0/24", "[2001:db8::1]:80"}, Deny: []string{"192.0.2.7"},
	}}
	for _, target := range []struct {
		host, port string
		want       bool
	}{
		{"Example.test.", "443", true}, {"sub.example.test", "443", false}, {"api.test", "8443", true}, {"api.test", "443", false},
		{"192.0.2.1", "80", true}, {"192.0.2.7", "80", false}, {"::ffff:192.0.2.7", "80", false}, {"2001:db8::1", "80", true},
	} {
		if err := c.Target(target.host, target.port); (err == nil) != target.want {
			t.Errorf("%+v: got %v", target, err)
		}
	}
	for pattern, want := range map[string]bool{"a.test:80": true, "::1": true, "http://a.test": false, "*.test": false, "a:b": false} {
		if err := auth.CheckNetworkPattern(pattern); (err == nil) != want {
			t.Errorf("the pattern %q: got %v", pattern, err)
		}
	}
}

func TestHTTPClientChecksRedirectsAndAddresses(t *testing.T) {
	var visits atomic.Int32
	private := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer private.Close()
	public := httptest.NewServer(http.RedirectHandler(private.URL, http.StatusFound))
	defer public.Close()
	privateURL, _ := url.Parse(private.URL)

	for name, c := range map[string]struct {
		rule    auth.Rule
		url     string
		allowed bool
	}{
		"by default":          {auth.DefaultCapabilities().Network, private.URL, false},
		"through a redirect":  {auth.Rule{Allow: []string{public.Listener.Addr().String()}}, public.URL, false},
		"by a resolved name":  {auth.Rule{Otherwise: true, Deny: []string{"127.0.0.0/8", "::1"}}, "http://localhost:" + privateURL.Port(), false},
		"when it was allowed": {auth.Rule{Allow: []string{"127.0.0.1"}}, public.URL, true},
	} {
		visits.Store(0)
		response, err := (&auth.Capabilities{Network: c.rule}).HTTPClient().Get(c.url)
		if err == nil {
			_ = response.Body.Close()
		} else if fault.From(err).Detail != "Target" {
			t.Errorf("%s: got %v", name, err)
		}
		if (err == nil) != c.allowed || (visits.Load() == 1) != c.allowed {
			t.Errorf("%s: %d visits, error %v", name, visits.Load(), err)
		}
	}
}

func TestAllowedPath(t *testing.T) {
	root := t.TempDir()
	allowed := filepath.Join(root, "allowed")
	if err := errors.Join(os.Mkdir(allowed, 0o700), os.Symlink(root, filepath.Join(allowed, "up")),
		os.Symlink(filepath.Join(root, "absent"), filepath.Join(allowed, "dangling"))); err != nil {
		t.Fatal(err)
	}
	c := &auth.Capabilities{Folders: []string{allowed}}
	for path, want := range map[string]bool{
		"allowed": true, "allowed/new/file": true, "allowed/up/allowed/file": true,
		"allowed-not": false, "allowed/../other": false, "allowed/up/other": false, "allowed/dangling": false,
	} {
		if _, err := c.AllowedPath(root + "/" + path); (err == nil) != want {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if _, err := auth.DefaultCapabilities().AllowedPath(allowed); err == nil {
		t.Error("a folder is allowed by default")
	}
}
