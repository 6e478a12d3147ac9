package server_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

const (
	sessionA = `session: u'00000000-0000-4000-8000-00000000000a'`
	sessionB = `session: u'00000000-0000-4000-8000-00000000000b'`
)

func TestHandshakeAndQueryInEachFormat(t *testing.T) {
	s := serve(t, server.Options{})
	for offered, chosen := range map[string]string{"cbor.2 cbor": "cbor", "json": "json", "": ""} {
		p := s.dial("/rpc", offered)
		if p.Subprotocol() != chosen {
			t.Errorf("offered %q and got %q", offered, p.Subprotocol())
		}
		p.expect("version", "", "'surrealdb-3.0.2'")
		p.expect("use", "'test', 'test'", "{namespace: 'test', database: 'test'}")
		p.refuse("query", "'RETURN 1'", "Auth")
		p.refuse("signin", "{user: 'root', pass: 'wrong'}", "Auth")
		token := p.call("signin", "{user: 'root', pass: 'hunter2'}")
		p.expect("let", "'a', 1", "NULL")
		p.expect("set", "'b', 2", "NULL")
		results := p.call("query", `'RETURN [$a, $b]; THROW "no"', {b: 3}`).Items()
		expect(t, results[0].Without("time").Without("type"), "{status: 'OK', result: [1, 3]}")
		expect(t, results[1].Without("time").Without("type"), "{status: 'ERR', kind: 'Thrown', result: 'An error occurred: no'}")
		if elapsed := results[0].Get("time").Str(); !regexp.MustCompile(`^\d+\.\d{3}(µs|ms|s)$`).MatchString(elapsed) {
			t.Errorf("the time is %q", elapsed)
		}
		p.expect("query", "''", "[]")
		if many := p.call("query", "'"+strings.Repeat("1;", 300)+"'"); many.Len() != 300 {
			t.Errorf("300 statements gave %d results", many.Len())
		}
		p.call("unset", "'a'")
		expect(t, p.query("RETURN [$a = NONE, $b]"), "[true, 2]")
		p.call("invalidate", "")
		p.refuse("query", "'RETURN 1'", "Auth")
		p.call("authenticate", token.String())
		expect(t, p.query("RETURN $b"), "2")
		p.call("reset", "")
		p.refuse("query", "'RETURN 1'", "Auth")
	}
}

func TestRecordMethods(t *testing.T) {
	p := serve(t, server.Options{}).root()
	p.expect("create", "t:1, {n: 1}", "{id: t:1, n: 1}")
	p.refuse("create", "t:1", "Record")
	p.expect("create", "'t', {id: 2}", "{id: t:2}")
	p.expect("select", "t:1", "{id: t:1, n: 1}")
	p.expect("select", "t:9", "NONE")
	p.expect("select", "t:2..", "[{id: t:2}]")
	p.expect("update", "t:1, {m: 2}", "{id: t:1, m: 2}")
	p.expect("update", "t:9, {m: 2}", "NONE")
	p.expect("upsert", "t:3, {n: 3}", "{id: t:3, n: 3}")
	p.expect("merge", "t:3, {m: 4}", "{id: t:3, m: 4, n: 3}")
	p.expect("patch", "t:3, [{op: 'remove', path: '/m'}]", "{id: t:3, n: 3}")
	p.expect("patch", "t:3, [{op: 'remove', path: '/n'}], true", "[{op: 'remove', path: '/n'}]")
	p.expect("insert", "'t', [{id: 4}]", "[{id: t:4}]")
	p.expect("insert", "NULL, {id: u:1}", "[{id: u:1}]")
	p.expect("relate", "t:1, likes:1, t:2, {n: 1}", "{id: likes:1, in: t:1, out: t:2, n: 1}")
	if edges := p.call("relate", "[t:1, t:2], 'likes', t:3"); edges.Len() != 2 {
		t.Errorf("got %s", edges)
	}
	p.expect("insert_relation", "'likes', {id: 2, in: t:2, out: t:1}", "[{id: likes:2, in: t:2, out: t:1}]")
	p.expect("delete", "t:4", "{id: t:4}")
	p.expect("delete", "'u'", "[{id: u:1}]")
	p.query("DEFINE FUNCTION fn::add($a: int, $b: int) { $a + $b }")
	p.expect("run", "'fn::add', NONE, [1, 2]", "3")
	p.expect("run", "'string::len', NULL, ['abc']", "3")

	// What a client sends stays a name or a value.
	p.expect("create", "'x; REMOVE TABLE t', {id: 1}", "{id: `x; REMOVE TABLE t`:1}")
	for _, name := range []string{"DELETE", "fn::add(1, 2); DELETE t; fn::add"} {
		if reply := p.reply("run", "'"+name+"', NONE, [t:1]"); reply.Get("error").IsNone() {
			t.Errorf("ran %s: %s", name, reply)
		}
	}
	expect(t, p.query("SELECT VALUE id FROM t"), "[t:1, t:2, t:3]")
}

func TestRecordUser(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query(`DEFINE TABLE user PERMISSIONS FOR select WHERE id = $auth;
		DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNUP (CREATE user:1 SET name = $name) WITH REFRESH`)
	p := s.dial("/rpc", "cbor")
	p.expect("info", "", "NONE")
	first := p.call("signup", "{ns: 'test', db: 'test', ac: 'account', name: 'ann'}")
	p.expect("info", "", "{id: user:1, name: 'ann'}")
	second := p.call("refresh", first.String())
	p.expect("revoke", second.String(), "NONE")
	p.refuse("refresh", second.String(), "Auth")
}

func TestBadRequestsLeaveTheConnectionServing(t *testing.T) {
	s := serve(t, server.Options{Limits: server.Limits{MessageBytes: 64 << 10}})
	for _, format := range []string{"cbor", "json"} {
		p := s.dial("/rpc", format, asRoot...)
		for _, c := range []struct {
			message []byte
			code    int
		}{
			{nil, -32700},
			{[]byte("\xff{"), -32700},
			{[]byte(strings.Repeat("\x81", 50_000)), -32700},
			{[]byte(strings.Repeat("[", 50_000)), -32700},
			{make([]byte, 1<<20), -32600},
			{p.encode("[1]"), -32600},
			{p.encode("{id: [], method: 'ping'}"), -32600},
			{p.encode("{method: 1}"), -32600},
			{p.encode("{method: 'ping', session: 'x'}"), -32600},
			{p.encode("{method: 'ping', txn: 1}"), -32600},
			{p.encode("{method: 'ping', version: 3}"), -32600},
			{p.encode("{method: 'nothing'}"), -32601},
			{p.encode("{method: 'query', params: 'RETURN 1'}"), -32603},
			{p.encode("{method: 'query', params: ['RETURN 1', 2]}"), -32603},
			{p.encode("{method: 'ping', params: [1]}"), -32603},
			{p.encode("{method: 'query', params: ['SELECT FROM']}"), -32000},
			{p.encode("{method: 'graphql'}"), -32000},
		} {
			p.write(c.message)
			reply := p.receive()
			if !value.Same(reply.Get("error").Get("code"), value.Int(int64(c.code))) || !reply.Get("id").IsNone() {
				t.Errorf("%s %.40q: got %s, want the code %d", format, c.message, reply, c.code)
			}
		}
		expect(t, p.query("RETURN 1"), "1")
	}

	// A parameter with an unknown tag fails the call that sent it.
	p := s.root()
	p.write([]byte("\xa3\x62id\x07\x66method\x65query\x66params\x81\xcf\x00"))
	expect(t, p.receive().Get("id"), "7")
	results := p.call("query", "'RETURN || 1; RETURN 1'").Items()
	expect(t, results[0].Get("kind"), "'Serialization'")
	expect(t, results[1].Get("result"), "1")
}

func TestEveryMethodSurvivesAnyParameters(t *testing.T) {
	s := serve(t, server.Options{})
	for _, method := range server.MethodNames() {
		p := s.root()
		for _, param := range []string{"NONE,", "NULL,", "1,", "'',", "'a',", "[],", "{},", "t:1,", "true,"} {
			for count := range 5 {
				reply := p.reply(method, strings.Repeat(param, count))
				if message := reply.Get("error").Get("message").RawString(); strings.Contains(message, "internal error") {
					t.Errorf("%s(%d times %s): %s", method, count, param, message)
				}
			}
		}
	}
}

func TestAttachedSessionsAreApart(t *testing.T) {
	s := serve(t, server.Options{})
	p := s.root()
	a, b := p.with(sessionA), p.with(sessionB)
	a.refuse("ping", "", "Session")
	a.call("attach", "")
	a.refuse("attach", "", "Session")
	b.call("attach", "")
	a.refuse("query", "'RETURN 1'", "Auth")
	a.call("signin", "{user: 'root', pass: 'hunter2'}")
	a.call("let", "'x', 1")
	expect(t, a.query("RETURN $x"), "1")
	expect(t, p.query("RETURN $x"), "NONE")
	b.refuse("query", "'RETURN 1'", "Auth")
	expect(t, b.reply("ping", "").Without("id").Without("result"), "{"+sessionB+"}")
	s.root().with(sessionA).refuse("ping", "", "Session")
	b.call("detach", "")
	p.expect("sessions", "", "["+strings.TrimPrefix(sessionA, "session: ")+"]")
}

func TestHeldTransactions(t *testing.T) {
	s := serve(t, server.Options{})
	p := s.root()
	p.query("CREATE t:1 SET n = 0")
	begin := func() (string, *peer) {
		id := p.call("begin", "").String()
		return id, p.with("txn: " + id)
	}

	id, inside := begin()
	inside.call("merge", "t:1, {n: 1}")
	expect(t, inside.query("t:1.n"), "1")
	expect(t, p.query("t:1.n"), "0")
	s.root().refuse("commit", id, "Transaction")
	p.with(sessionA).call("attach", "")
	inside.with(sessionA).refuse("select", "t:1", "InvalidRequest")
	p.call("commit", id)
	p.refuse("commit", id, "Transaction")
	expect(t, p.query("t:1.n"), "1")

	id, inside = begin()
	inside.query("DELETE t")
	p.call("cancel", id)
	inside.refuse("select", "t:1", "Transaction")

	id, inside = begin()
	inside.query("UPDATE t:1 SET n += 10")
	p.query("UPDATE t:1 SET n += 1")
	p.refuse("commit", id, "TransactionConflict")
	expect(t, p.query("t:1.n"), "2")
}

func TestAnIdleTransactionIsCancelled(t *testing.T) {
	p := serve(t, server.Options{Limits: server.Limits{TransactionIdle: time.Millisecond}}).root()
	inside := p.with("txn: " + p.call("begin", "").String())
	eventually(t, func() bool {
		return inside.reply("query", "'RETURN 1'").Get("error").Get("details").Get("kind").RawString() == "Transaction"
	})
}

func TestCapabilities(t *testing.T) {
	capabilities := auth.DefaultCapabilities()
	capabilities.Methods.Deny = []string{"version"}
	capabilities.Routes.Deny = []string{"export"}
	capabilities.Queries.Deny = []string{"system"}
	s := serve(t, server.Options{Capabilities: capabilities})
	p := s.root()
	p.call("ping", "")
	for method, params := range map[string]string{"version": "", "query": "'1'", "select": "'t'", "run": "'rand'"} {
		p.refuse(method, params, "Method")
	}
	for _, line := range []string{"GET /export", "POST /sql", "POST /import", "GET /key/t"} {
		s.do(line, "", asRoot...).expect(403)
	}
	s.do("GET /version", "").expect(200)
}

func TestSQLSocketAnswersInOrder(t *testing.T) {
	p := serve(t, server.Options{}).dial("/sql", "", asRoot...)
	for i := range 20 {
		p.write(fmt.Appendf(nil, "SLEEP %dms; RETURN %d", (20-i)/10*5, i))
	}
	p.write([]byte("SELECT FROM"))
	for i := range 20 {
		expect(t, p.receive().Items()[1].Get("result"), fmt.Sprint(i))
	}
	expect(t, p.receive().Get("kind"), "'Validation'")
}
