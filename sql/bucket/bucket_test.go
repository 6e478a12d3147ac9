package bucket

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/value"
)

func file(key string) value.Value { return value.File("b", key) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, r *Registry, backendURL string) *Bucket {
	t.Helper()
	b, err := r.Open(1, backendURL, false, nil)
	must(t, err)
	return b
}

func expect(t *testing.T, b *Bucket, prefix, after string, want ...string) {
	t.Helper()
	files, err := b.List(prefix, after)
	must(t, err)
	var got []string
	for _, f := range files {
		data, _, err := b.Get(file(f.Key))
		must(t, err)
		got = append(got, fmt.Sprintf("%s %d %s", f.Key, f.Size, data))
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestBackendsAgree(t *testing.T) {
	dir := t.TempDir()
	for _, backendURL := range []string{"memory", "file:" + dir + "/new"} {
		b := open(t, NewRegistry(&auth.Capabilities{Folders: []string{dir}}, budget.Unlimited()), backendURL)
		must(t,
			b.Put(file("a"), []byte("old"), Replace),
			b.Put(file("a"), []byte("one"), Replace),
			b.Put(file("a"), []byte("lost"), Keep),
			b.Put(file("d/e"), []byte("2"), Keep),
			b.Copy(file("a"), file("d/e"), Keep),
			b.Copy(file("a"), file("c"), Replace),
			b.Copy(file("missing"), file("x"), Keep),
			b.Rename(file("c"), file("a"), Keep),
			b.Rename(file("c"), file("f/g"), Replace),
			b.Delete(file("missing")),
			b.Delete(file("d")),
		)
		expect(t, b, "", "", "/a 3 one", "/d/e 1 2", "/f/g 3 one")
		expect(t, b, "/d", "", "/d/e 1 2")
		must(t, b.Delete(file("d/e")))
		expect(t, b, "", "/a", "/f/g 3 one")
		if b.Copy(file("missing"), file("x"), Replace) == nil || b.Rename(file("missing"), file("x"), Keep) == nil {
			t.Errorf("%s: moved a missing file", backendURL)
		}
		for _, key := range []string{"missing", "f", "a/below"} {
			if found, err := b.Exists(file(key)); found || err != nil {
				t.Errorf("%s: %s exists: %v, %v", backendURL, key, found, err)
			}
		}
	}
}

func TestNothingLeavesTheFolder(t *testing.T) {
	outer := t.TempDir()
	allowed, secret := filepath.Join(outer, "allowed"), filepath.Join(outer, "secret")
	must(t, os.Mkdir(allowed, 0o700), os.WriteFile(secret, []byte("s"), 0o600), os.Symlink(outer, filepath.Join(allowed, "link")))
	r := NewRegistry(&auth.Capabilities{Folders: []string{allowed}}, budget.Unlimited())
	for _, backendURL := range []string{"file:" + outer, "file:" + allowed + "/..", "file:" + allowed + "/link", "s3://b", ""} {
		if _, err := r.Open(1, backendURL, false, nil); err == nil {
			t.Errorf("opened %q", backendURL)
		}
	}
	b := open(t, r, "file:"+allowed)
	for _, key := range []string{"../secret", "link/secret", "/" + secret, "a/../b"} {
		if _, found, _ := b.Get(file(key)); found || b.Put(file(key), nil, Replace) == nil {
			t.Errorf("reached %s", key)
		}
	}
	expect(t, b, "", "")
}

func TestRefusedCallsChangeNothing(t *testing.T) {
	r := NewRegistry(auth.DefaultCapabilities(), budget.Unlimited())
	must(t, open(t, r, "memory").Put(file("a"), []byte("1"), Replace))
	var asked []string
	denied, err := r.Open(1, "memory", false, func(action string, file, target value.Value) error {
		asked = append(asked, fmt.Sprint(action, " ", file, " ", target))
		return errors.New("denied")
	})
	must(t, err)
	readOnly, err := r.Open(1, "memory", true, nil)
	must(t, err)
	for _, b := range []*Bucket{denied, readOnly} {
		if slices.Contains([]error{
			b.Put(file("a"), nil, Replace), b.Delete(file("a")), b.Copy(file("a"), file("c"), Keep), b.Rename(file("a"), file("c"), Replace),
		}, nil) {
			t.Error("a write was allowed")
		}
	}
	if _, found, err := denied.Get(file("a")); found || err == nil {
		t.Error("a read was allowed")
	}
	if want := `rename f"b:/a" f"b:/c"`; !slices.Contains(asked, want) {
		t.Errorf("asked %q, want %s among them", asked, want)
	}
	expect(t, readOnly, "", "", "/a 1 1")
	r.Drop(1)
	expect(t, open(t, r, "memory"), "", "")
}
