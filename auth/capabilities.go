package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/varodb/varo/sql/fault"
)

// Rule decides a family of named things. A name beats Otherwise, and among
// names a denial wins.
type Rule struct {
	Allow, Deny []string
	Otherwise   bool
}

func (r *Rule) permits(matches func(pattern string) bool) bool {
	if slices.ContainsFunc(r.Deny, matches) {
		return false
	}
	return r.Otherwise || slices.ContainsFunc(r.Allow, matches)
}

func (r *Rule) permitsName(name string) bool {
	return r.permits(func(pattern string) bool { return strings.EqualFold(pattern, name) })
}

// Capabilities is what the operator lets anyone do, whatever their role. It does
// not change once the engine has it.
type Capabilities struct {
	AllowScripting bool
	// AllowGuests lets anonymous callers run queries under PERMISSIONS clauses.
	AllowGuests bool
	// Functions takes families (http, http::*) and full names (http::get).
	Functions Rule
	// Network takes hosts, addresses and CIDR blocks; the first two with or
	// without a port.
	Network Rule
	// Methods names RPC methods, and Routes the first segment of HTTP paths.
	Methods, Routes Rule
	// Queries names who may send their own queries: guest, record, system.
	Queries Rule
	// Experiments names features, such as files.
	Experiments Rule
	// Folders are where buckets and analyzers may use files.
	Folders []string

	clientOnce sync.Once
	client     *http.Client
}

// DefaultCapabilities allows every function, method, route and query, and
// neither guests, scripts, the network, experiments nor files.
func DefaultCapabilities() *Capabilities {
	all := Rule{Otherwise: true}
	return &Capabilities{Functions: all, Methods: all, Routes: all, Queries: all}
}

// Function returns an error if the function may not be called.
func (c *Capabilities) Function(name string) error {
	inFamily := func(pattern string) bool {
		rest, found := strings.CutPrefix(name, strings.TrimSuffix(pattern, "::*"))
		return found && (rest == "" || strings.HasPrefix(rest, "::"))
	}
	return refuseUnless(c.Functions.permits(inFamily), "Function", name)
}

// Scripting returns an error if embedded scripts may not run.
func (c *Capabilities) Scripting() error { return refuseUnless(c.AllowScripting, "Scripting", "") }

// Guests reports whether anonymous callers may run queries.
func (c *Capabilities) Guests() bool { return c.AllowGuests }

// Experimental reports whether the named feature is on.
func (c *Capabilities) Experimental(name string) bool { return c.Experiments.permitsName(name) }

// RPC returns an error if the method may not be called.
func (c *Capabilities) RPC(method string) error {
	return refuseUnless(c.Methods.permitsName(method), "Method", method)
}

// Route returns an error if the HTTP route may not be used.
func (c *Capabilities) Route(name string) error {
	if c.Routes.permitsName(name) {
		return nil
	}
	return fault.NotAllowed("Method", "/"+name)
}

// ArbitraryQuery returns an error if id may call only defined APIs.
func (c *Capabilities) ArbitraryQuery(id *Identity) error {
	group := [...]string{kindAnonymous: "guest", kindRecord: "record", kindSystem: "system"}[id.kind]
	return refuseUnless(c.Queries.permitsName(group), "Method", "query")
}

func refuseUnless(allowed bool, detail, name string) error {
	if allowed {
		return nil
	}
	return fault.NotAllowed(detail, name)
}

// AllowedPath returns path with its symbolic links resolved, or an error if that
// lies outside every allowed folder. The path need not exist yet.
func (c *Capabilities) AllowedPath(path string) (string, error) {
	if resolved, err := resolvePath(path); err == nil {
		for _, folder := range c.Folders {
			folder, err := resolvePath(folder)
			if err != nil {
				return "", fmt.Errorf("resolve an allowed folder: %w", err)
			}
			if inside, err := filepath.Rel(folder, resolved); err == nil && filepath.IsLocal(inside) {
				return resolved, nil
			}
		}
	}
	return "", fmt.Errorf("access to %q is denied: it is outside the folders that --allow-folder names", path)
}

// resolvePath follows the links in as much of path as exists.
func resolvePath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	missing := ""
	for {
		_, err := os.Lstat(path)
		if !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
			break
		}
		path, missing = filepath.Dir(path), filepath.Join(filepath.Base(path), missing)
	}
	resolved, err := filepath.EvalSymlinks(path)
	return filepath.Join(resolved, missing), err
}
