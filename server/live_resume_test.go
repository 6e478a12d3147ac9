package server_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

// hearReady expects the ready marker, and returns its cursor.
func (p *peer) hearReady() value.Value {
	p.Helper()
	n := p.receive().Get("result")
	expect(p, n.Get("record"), "`$live`:ready")
	expect(p, n.Get("result").Get("cursor"), n.Get("cursor").String())
	return n.Get("cursor")
}

func (p *peer) hearKilled(id value.Value, reason string) {
	p.Helper()
	if got := p.hear(id, "KILLED", "NONE").Get("result").Get("reason").RawString(); !strings.Contains(got, reason) {
		p.Errorf("got the reason %q, want %q", got, reason)
	}
}

func (p *peer) refuseCursor(table string, cursor value.Value, detail string) {
	p.Helper()
	result := p.call("query", "'LIVE SELECT * FROM "+table+" SINCE $c', {c: "+cursor.String()+"}").Items()[0]
	if result.Get("details").Get("kind").RawString() != detail {
		p.Errorf("got %s, want a %s error", result, detail)
	}
}

func TestASnapshotIsFollowedByWhatEntersAndLeaves(t *testing.T) {
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root()
	writer.query("DEFINE INDEX room ON t FIELDS room; INSERT INTO t [{id: 1, room: 'a', n: 1}, {id: 2, room: 'b', n: 2}]")
	id := p.query("LET $r = 'a'; LIVE SELECT n FROM t WHERE room = $r WITH SNAPSHOT")
	p.hear(id, "CREATE", "{n: 1}")
	expect(t, p.hearReady(), "NONE")
	writer.query("UPDATE t:2 SET n = 3; UPDATE t:2 SET room = 'a'; UPDATE t:2 SET n = 4; UPDATE t:1 SET room = 'c', n = 5; DELETE t")
	p.hear(id, "CREATE", "{n: 3}")
	p.hear(id, "UPDATE", "{n: 4}")
	p.hear(id, "DELETE", "{n: 1}")
	p.hear(id, "DELETE", "{n: 4}")
	writer.query("DEFINE FIELD n ON t TYPE int; DEFINE FIELD twice ON t COMPUTED n * 2")
	p.hearKilled(id, "the snapshot no longer holds")
}

func TestEveryCursorOfACommitResumesJustAfterItself(t *testing.T) {
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root()
	writer.query("DEFINE TABLE t CHANGEFEED 1h; CREATE t:4 SET n = 0; CREATE t:5 SET n = 0")
	const query = "LIVE SELECT n, $cursor AS at FROM t SINCE "
	p.query(query + "NONE")
	cursors := []value.Value{p.hearReady()}
	writer.query(`BEGIN; CREATE t:3 SET n = 1; CREATE t:9; CREATE t:1 SET n = 2; UPDATE t:3 SET n = 3; DELETE t:9;
		UPDATE t:4 SET n = 1; UPDATE t:4 SET n = 0; DELETE t:5; CREATE t:5 SET n = 5; COMMIT; DELETE t:1`)
	changes := [][2]string{{"CREATE", "3"}, {"CREATE", "2"}, {"UPDATE", "5"}, {"DELETE", "2"}}
	for range changes {
		cursors = append(cursors, p.receive().Get("result").Get("cursor"))
	}
	for from, cursor := range cursors {
		resumed := s.root()
		id := resumed.query(query + cursor.String())
		for i := from; i < len(changes); i++ {
			resumed.hear(id, changes[i][0], fmt.Sprintf("{n: %s, at: %s}", changes[i][1], cursors[i+1]))
		}
		expect(t, resumed.hearReady(), cursors[len(changes)].String())
	}
}

func TestACursorThatCannotBeHonouredIsRefused(t *testing.T) {
	s := serve(t, server.Options{})
	writer := s.root()
	cursorOf := func(s *site) value.Value {
		p := s.root()
		p.query("DEFINE TABLE OVERWRITE t CHANGEFEED 1h; LIVE SELECT * FROM t SINCE NULL")
		return p.hearReady()
	}
	for _, ddl := range []string{
		"ALTER TABLE t DROP CHANGEFEED",
		"BEGIN; DEFINE TABLE OVERWRITE t; CREATE t; ALTER TABLE t CHANGEFEED 1h; COMMIT",
		"REMOVE TABLE t; DEFINE TABLE t CHANGEFEED 1h",
	} {
		cursor := cursorOf(s)
		writer.query(ddl)
		writer.refuseCursor("t", cursor, "CursorExpired")
	}
	cursor := cursorOf(s)
	writer.query("DEFINE TABLE other CHANGEFEED 1h; ALTER TABLE t CHANGEFEED 2h")
	writer.refuseCursor("other", cursor, "CursorExpired")
	writer.refuseCursor("t", cursorOf(serve(t, server.Options{})), "CursorExpired")
	for _, bad := range []string{"5", "''", "'not a cursor'", "'AAAAAAAAAAH_'", cursor.String()[:10] + "'"} {
		writer.refuseCursor("t", parse(t, bad), "CursorInvalid")
	}
	writer.query("LIVE SELECT * FROM t SINCE " + cursor.String())
}

// The client has not answered the ping that the marker waits for.
func TestChangesBehindTheMarkerPrecedeTheEnd(t *testing.T) {
	s := serve(t, server.Options{})
	p := s.root()
	id := p.query("DEFINE TABLE t; LIVE SELECT * FROM t SINCE NONE")
	s.root().query("CREATE t:1; REMOVE TABLE t")
	s.awaitNoLiveQueries()
	p.hearReady()
	p.hear(id, "CREATE", "{id: t:1}")
	p.hearKilled(id, "table was removed")
}

func (s *site) awaitNoLiveQueries() {
	eventually(s, func() bool {
		stats, err := s.engine.Stats()
		return err == nil && stats.LiveQueries == 0
	})
}

func heapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// The snapshot is 200 MB and the changes as much again, from a few small rows.
func TestAReaderThatStopsCostsLittleAndMissesNothing(t *testing.T) {
	const rows, rowBytes = 2000, 100_000
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root()
	writer.query(fmt.Sprintf("DEFINE TABLE t CHANGEFEED 1h; FOR $i IN 0..%d { CREATE t SET id = $i, n = 0 }", rows))
	before := heapBytes()
	query := fmt.Sprintf("LIVE SELECT n, string::repeat('x', %d) AS padding FROM t", rowBytes)
	p.query(query + " WITH SNAPSHOT")
	expect(t, p.receive().Get("result").Get("record"), "t:0")
	steady := s.root()
	steady.query(query)
	for i := range rows {
		writer.query(fmt.Sprintf("UPDATE t:%d SET n = %d", i, i+1))
	}
	if grown := heapBytes() - before; grown > 48<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	expectRun := func(p *peer, action string, first int, n func(i int) int) {
		for i := first; i < rows; i++ {
			heard := p.receive().Get("result")
			if got := fmt.Sprint(heard.Get("action").Str(), heard.Get("record"), heard.Get("result").Get("n")); got != fmt.Sprintf("%st:%d %d", action, i, n(i)) {
				t.Fatalf("notification %d is %s %s", i, got, heard.Get("reason"))
			}
		}
	}
	expectRun(p, "CREATE", 1, func(int) int { return 0 })
	p.hearReady()
	expectRun(p, "UPDATE", 0, func(i int) int { return i + 1 })
	expectRun(steady, "UPDATE", 0, func(i int) int { return i + 1 })
}

// The goroutines that served them are checked by TestMain.
func TestClosingSocketsDropsSubscriptionsInEveryState(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query("DEFINE TABLE t CHANGEFEED 1h; CREATE |t:500|")
	for _, query := range []string{
		"LIVE SELECT * FROM t",
		"LIVE SELECT string::repeat('x', 100000) AS padding FROM t WITH SNAPSHOT",
		"LIVE SELECT * FROM t WHERE sleep(1h) WITH SNAPSHOT",
	} {
		p := s.root()
		p.query(query + ";" + query)
		check(t, p.Close())
	}
	s.awaitNoLiveQueries()
}
