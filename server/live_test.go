package server_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

// hear expects a notification, and returns all of it.
func (p *peer) hear(id value.Value, action, result string) value.Value {
	p.Helper()
	message := p.receive()
	n := message.Get("result")
	if !message.Get("id").IsNone() || !value.Same(n.Get("id"), id) || n.Get("action").RawString() != action {
		p.Fatalf("got %s, want %s for %s", message, action, id)
	}
	expect(p, n.Get("result"), result)
	return message
}

func TestNotificationsInEachFormat(t *testing.T) {
	s := serve(t, server.Options{})
	writer := s.root()
	writer.query("DEFINE TABLE t")
	peers := map[*peer]value.Value{}
	for _, format := range []string{"cbor", "json", "cbor", "json"} {
		p := s.dial("/rpc", format, asRoot...)
		peers[p] = p.call("live", "'t'")
	}
	writer.query("CREATE t:1 SET n = 1; BEGIN; UPDATE t:1 SET n = 2; COMMIT")
	writer.call("query", "'BEGIN; UPDATE t:1 SET n = 3; CANCEL; DELETE t:1; REMOVE TABLE t'")
	for p, id := range peers {
		expect(t, p.hear(id, "CREATE", "{id: t:1, n: 1}").Get("result").Get("record"), "t:1")
		p.hear(id, "UPDATE", "{id: t:1, n: 2}")
		p.hear(id, "DELETE", "{id: t:1, n: 2}")
		if last := p.receive().Get("result"); last.Get("action").RawString() != "KILLED" || last.Get("reason").IsNone() {
			t.Errorf("got %s, want KILLED with a reason", last)
		}
	}
}

func TestLiveRepliesBeforeItNotifies(t *testing.T) {
	p := serve(t, server.Options{}).root()
	results := p.call("query", "'DEFINE TABLE t; LIVE SELECT * FROM t; CREATE t:1; SLEEP 20ms'").Items()
	expect(t, results[1].Get("type"), "'live'")
	id := results[1].Get("result")
	p.hear(id, "CREATE", "{id: t:1}")

	p.send("kill", "query", "'KILL $id', {id: "+id.String()+"}")
	if first, second := p.receive(), p.receive(); first.Get("result").Get("action").IsNone() == second.Get("result").Get("action").IsNone() {
		t.Errorf("got %s and %s, want a reply and KILLED", first, second)
	}
	p.query("CREATE t:2")
	p.call("ping", "")
}

// SurrealDB's Go SDK panics on a notification that comes with the reply to kill.
func TestKillRepliesAfterTheLastNotification(t *testing.T) {
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root()
	id := p.query("DEFINE TABLE t; LIVE SELECT * FROM t")
	writer.query("CREATE t:1")
	p.send("kill", "kill", id.String())
	p.hear(id, "CREATE", "{id: t:1}")
	expect(t, p.receive(), "{id: 'kill', result: NONE}")
	writer.query("CREATE t:2")
	if reply := p.reply("kill", id.String()); reply.Get("error").IsNone() {
		t.Errorf("a second kill gave %s", reply)
	}
}

func TestNotificationsNameTheirSession(t *testing.T) {
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root().with(sessionA)
	writer.query("DEFINE TABLE t")
	p.call("attach", "")
	p.call("signin", "{user: 'root', pass: 'hunter2'}")
	p.call("use", "'test', 'test'")
	id := p.call("live", "'t', true")
	writer.query("CREATE t:1")
	message := p.hear(id, "CREATE", "[{op: 'replace', path: '', value: {id: t:1}}]")
	expect(t, message.Without("result"), "{"+sessionA+"}")
	p.send("out", "invalidate", "")
	p.hear(id, "KILLED", "NONE")
}

func TestClosingASocketEndsItsLiveQueries(t *testing.T) {
	s := serve(t, server.Options{})
	observer, p := s.root(), s.root()
	p.query("DEFINE TABLE t; LIVE SELECT * FROM t")
	lives := func() int { return observer.query("INFO FOR TABLE t").Get("lives").Len() }
	if lives() != 1 {
		t.Fatal("the live query is not listed")
	}
	check(t, p.Close())
	eventually(t, func() bool { return lives() == 0 })
}

func TestConcurrentWritesArriveOnceAndInOrder(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query("CREATE t:1 SET n = 0")
	peers := map[*peer]value.Value{}
	for range 5 {
		p := s.root()
		peers[p] = p.query("LIVE SELECT n FROM t")
	}
	const writers, writes = 4, 100
	var group sync.WaitGroup
	for range writers {
		writer := s.root()
		group.Go(func() { writer.query(strings.Repeat("UPDATE t:1 SET n += 1;", writes)) })
	}
	for p, id := range peers {
		for n := range writers * writes {
			p.hear(id, "UPDATE", fmt.Sprintf("{n: %d}", n+1))
		}
	}
	group.Wait()
}

func TestASubscriberThatFallsBehindIsTold(t *testing.T) {
	s := serve(t, server.Options{Limits: server.Limits{BacklogBytes: 256 << 10}})
	writer, p := s.root(), s.root()
	writer.query("CREATE t:1 SET n = 0, padding = string::repeat('x', 100000)")
	p.query("LIVE SELECT * FROM t")
	for writer.query("UPDATE t:1 SET n += 1 RETURN NONE; INFO FOR TABLE t").Get("lives").Len() > 0 {
		continue
	}
	for n := 1; ; n++ {
		heard := p.receive().Get("result")
		if heard.Get("action").Str() == "KILLED" {
			expect(t, heard.Get("reason"), "'the connection does not read its notifications fast enough'")
			break
		}
		expect(t, heard.Get("result").Get("n"), fmt.Sprint(n))
	}
	p.call("ping", "")
}

// BenchmarkDelivery reports the time of one delivery, to 1,000 connections.
func BenchmarkDelivery(b *testing.B) {
	const subscribers = 1000
	s := serve(b, server.Options{})
	writer := s.root()
	writer.query("CREATE t:1 SET n = 0")
	writes := b.N/subscribers + 1
	var readers sync.WaitGroup
	for range subscribers {
		p := s.root()
		p.query("LIVE SELECT * FROM t")
		readers.Go(func() {
			buffer := make([]byte, 256)
			for range writes {
				if err := p.skip(buffer); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	b.ResetTimer()
	for range writes {
		writer.query("UPDATE t:1 SET n += 1")
	}
	readers.Wait()
}
