package sql_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/sqltest"
)

type countingSink struct{ atomic.Int32 }

func (s *countingSink) Notify(live.Notification) error { s.Add(1); return nil }
func (s *countingSink) Flush()                         {}

func TestASessionHearsOfItsOwnWriteBeforeTheReply(t *testing.T) {
	// On a fake clock, a busy machine cannot use up the session's patience.
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Minute) }) // The store's goroutine ends at its next tick.
		engine, sink := sqltest.Open(t, "memory"), &countingSink{}
		sqltest.Must(t, sqltest.Root(t, engine, "test"), "DEFINE TABLE t PERMISSIONS FULL; DEFINE ACCESS a ON DATABASE TYPE RECORD SIGNIN (user:ada)")
		session := engine.NewSession(sql.SessionOptions{Sink: sink})
		if _, err := session.SignIn(t.Context(), sqltest.Literal(t, "{ns: 'test', db: 'test', ac: 'a'}")); err != nil {
			t.Fatal(err)
		}
		sqltest.Must(t, session, "LIVE SELECT * FROM t")
		for written := int32(1); written <= 50; written++ {
			if sqltest.Must(t, session, "CREATE t"); sink.Load() != written {
				t.Fatalf("heard of %d writes out of %d", sink.Load(), written)
			}
		}
	})
}
