package postgres

import (
	"strings"
	"testing"

	"github.com/varodb/varo/kv/kvtest"
	"github.com/varodb/varo/kv/postgres/pgtest"
	"github.com/varodb/varo/kv/shared"
)

func TestStore(t *testing.T) {
	server := pgtest.ForTest(t)
	kvtest.RunShared(t, func() (func() (shared.Backend, error), error) {
		url, err := server.NewURL()
		return func() (shared.Backend, error) { return Connect(url) }, err
	})
	t.Run("ErrorsHoldNoPassword", func(t *testing.T) {
		url, err := server.NewURL()
		if err != nil {
			t.Fatal(err)
		}
		for _, bad := range []string{
			strings.Replace(url, "@", "x@", 1), strings.Replace(url, "@", "%zz@", 1), url + "&connect_timeout=soon",
			strings.Replace(url, "/postgres?", "/absent?", 1), url + "&no_such_setting=1",
		} {
			if _, err := Connect(bad); err == nil || strings.Contains(err.Error(), server.Password) {
				t.Errorf("%s: got %v", bad, err)
			}
		}
	})
}
