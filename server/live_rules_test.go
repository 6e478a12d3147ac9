package server_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

func TestEveryWayToChangeARowNotifies(t *testing.T) {
	for name, c := range map[string]struct{ setup, live, change, action, want string }{
		"parameter": {"CREATE t:1", "* FROM t", "LET $r = t:1; UPDATE $r SET n = 1", "UPDATE", "{id: t:1, n: 1}"},
		"event":     {"DEFINE TABLE log; DEFINE EVENT e ON t THEN (CREATE log:1)", "* FROM log", "CREATE t", "CREATE", "{id: log:1}"},
		"edge":      {"CREATE a:1, a:2; RELATE a:1->e:1->a:2", "id FROM e", "DELETE a:1", "DELETE", "{id: e:1}"},
		"cascade": {
			"DEFINE FIELD up ON t TYPE record REFERENCE ON DELETE CASCADE; CREATE a:1; CREATE t:1 SET up = a:1",
			"VALUE up FROM t", "DELETE a:1", "DELETE", "a:1",
		},
		"view":   {"CREATE t:1; DEFINE TABLE v AS SELECT count() FROM t GROUP ALL", "count FROM v", "CREATE t:2", "UPDATE", "{count: 2}"},
		"import": {"DEFINE TABLE t", "* FROM t", "OPTION IMPORT; INSERT [{id: t:1}]", "CREATE", "{id: t:1}"},
		"diff":   {"CREATE t:1 SET n = 1", "DIFF FROM t", "UPDATE t:1 SET n = 2", "UPDATE", "[{op: 'replace', path: '/n', value: 2}]"},
		"fetch": {
			"DEFINE TABLE t; CREATE a:1 SET n = 1", "up FROM t FETCH up",
			"CREATE t:1 SET up = a:1; UPDATE a:1 SET n = 2", "CREATE", "{up: {id: a:1, n: 1}}",
		},
		"change variables": {"CREATE t:1 SET n = 1", "VALUE [$event, $before.n, $after.n] FROM t", "UPDATE t:1 SET n = 2", "UPDATE", "['UPDATE', 1, 2]"},
		"newly computed": {
			"DEFINE TABLE t", "VALUE room FROM t WHERE room = 2",
			"DEFINE FIELD room ON t COMPUTED n + 1; CREATE t SET n = 1", "CREATE", "2",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, server.Options{})
			p := s.root()
			id := p.query(c.setup + "; LIVE SELECT " + c.live)
			s.root().query(c.change)
			p.hear(id, c.action, c.want)
		})
	}
}

func TestLiveFollowsTheFateOfItsTransaction(t *testing.T) {
	s := serve(t, server.Options{})
	writer, p := s.root(), s.root()
	held := func() (*peer, string) {
		txn := p.call("begin", "").String()
		return p.with("txn: " + txn), txn
	}
	in, txn := held()
	id := in.query("DEFINE TABLE t; LIVE SELECT VALUE n FROM t")
	in.query("CREATE t:1 SET n = 1")
	p.send("commit", "commit", txn)
	p.hearBesideReply(id, "CREATE")

	in, txn = held()
	cancelled := in.query("KILL " + id.String() + "; LIVE SELECT * FROM t")
	p.send("cancel", "cancel", txn)
	p.hearBesideReply(cancelled, "KILLED")
	p.call("query", "'BEGIN; LIVE SELECT * FROM t; CANCEL; BEGIN; LIVE SELECT * FROM t; THROW 1; COMMIT'")
	writer.query("UPDATE t:1 SET n = 2")
	p.hear(id, "UPDATE", "2")

	// Each of these conflicts with the others, and so runs several times.
	const racers = 8
	var group sync.WaitGroup
	for range racers {
		racer := s.root()
		group.Go(func() {
			racer.query("BEGIN; LIVE SELECT * FROM t; LIVE SELECT id FROM t; UPSERT hot:1 SET n += 1; SLEEP 5ms; COMMIT")
		})
	}
	group.Wait()
	if lives := writer.query("INFO FOR TABLE t").Get("lives").Len(); lives != 1+2*racers {
		t.Errorf("there are %d live queries", lives)
	}
}

// hearBesideReply expects a notification and a reply, in either order.
func (p *peer) hearBesideReply(id value.Value, action string) {
	p.Helper()
	n, reply := p.receive(), p.receive()
	if reply.Get("id").IsNone() {
		n, reply = reply, n
	}
	expect(p, reply.Get("error"), "NONE")
	expect(p, n.Get("result").Get("id"), id.String())
	expect(p, n.Get("result").Get("action"), "'"+action+"'")
}

const accounts = `DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN (SELECT * FROM type::record('user', $name));
	CREATE user:ann, user:bob;`

func (s *site) user(name string) *peer {
	p := s.dial("/rpc", "cbor")
	p.signInAs(name)
	return p
}

func (p *peer) signInAs(name string) {
	p.call("signin", "{ns: 'test', db: 'test', ac: 'account', name: '"+name+"'}")
}

func TestEachSubscriberSeesWhatItMay(t *testing.T) {
	s := serve(t, server.Options{})
	writer, root := s.root(), s.root()
	writer.query(accounts + "DEFINE TABLE t PERMISSIONS FOR select WHERE public OR owner = $auth")
	ann, bob, mirror := s.user("ann"), s.user("bob"), s.user("bob")
	const query = "LIVE SELECT VALUE [n, secret] FROM t"
	ofAnn, ofBob, ofRoot, mirrored := ann.query(query), bob.query(query), root.query(query), mirror.query(query+" WITH SNAPSHOT")
	mirror.hearReady()

	writer.query(`CREATE t:1 SET n = 1, owner = user:ann, secret = 's'; UPDATE t:1 SET n = 2, public = true;
		UPDATE t:1 SET n = 3, public = false;
		DEFINE FIELD secret ON t PERMISSIONS FOR select WHERE owner = $auth; UPDATE t:1 SET n = 4, public = true`)
	for p, id := range map[*peer]value.Value{ann: ofAnn, root: ofRoot} {
		for n, action := range []string{"CREATE", "UPDATE", "UPDATE", "UPDATE"} {
			p.hear(id, action, fmt.Sprintf("[%d, 's']", n+1))
		}
	}
	bob.hear(ofBob, "UPDATE", "[2, 's']")
	bob.hear(ofBob, "UPDATE", "[4, NONE]")
	mirror.hear(mirrored, "CREATE", "[2, 's']")
	mirror.hear(mirrored, "DELETE", "[2, 's']")
	mirror.hearKilled(mirrored, "permissions")
}

func TestSessionsShareNothingOfTheirOwn(t *testing.T) {
	s := serve(t, server.Options{})
	writer := s.root()
	writer.query(accounts + `DEFINE TABLE t PERMISSIONS FULL; DEFINE FIELD mine ON t COMPUTED $mine;
		DEFINE TABLE u PERMISSIONS FOR select WHERE owner = $auth; DEFINE FIELD who ON u COMPUTED session::rd()`)
	peers := map[string]*peer{"ann": s.user("ann"), "bob": s.user("bob")}
	ids := map[string][2]value.Value{}
	for name, p := range peers {
		p.call("let", "'mine', '"+name+"'")
		ids[name] = [2]value.Value{p.query("LIVE SELECT VALUE mine FROM t"), p.query("LIVE SELECT VALUE who FROM u")}
	}
	writer.query("CREATE t; CREATE u SET owner = user:ann; CREATE u SET owner = user:bob")
	for name, p := range peers {
		p.hear(ids[name][0], "CREATE", "'"+name+"'")
		p.hear(ids[name][1], "CREATE", "user:"+name)
	}
}

func TestASubscriptionEndsWithWhatItRestsOn(t *testing.T) {
	for change, reason := range map[string]string{
		"REMOVE ACCESS account ON DATABASE": "removed or changed",
		"DELETE user:ann":                   "user was deleted",
		"REMOVE TABLE v":                    "table was removed",
		"REMOVE DATABASE test":              "removed",
		"DEFINE TABLE OVERWRITE v AS SELECT n FROM t PERMISSIONS FULL": "defined anew",
	} {
		s := serve(t, server.Options{})
		writer := s.root()
		writer.query(accounts + "DEFINE TABLE t; DEFINE TABLE v AS SELECT * FROM t PERMISSIONS FULL")
		p := s.user("ann")
		id := p.query("LIVE SELECT * FROM v")
		writer.query(change)
		p.hearKilled(id, reason)
	}
}

func TestRemovingAUserEndsOnlyItsSubscriptions(t *testing.T) {
	s := serve(t, server.Options{})
	writer, root, p := s.root(), s.root(), s.dial("/rpc", "cbor")
	writer.query("DEFINE TABLE t; DEFINE USER second ON ROOT PASSWORD 'hunter3' ROLES OWNER")
	p.call("signin", "{user: 'second', pass: 'hunter3'}")
	id, kept := p.query("USE NS test DB test; LIVE SELECT * FROM t"), root.query("LIVE SELECT * FROM t")
	writer.query("BEGIN; REMOVE USER second ON ROOT; CREATE t:1; COMMIT")
	p.hearKilled(id, "removed or changed")
	root.hear(kept, "CREATE", "{id: t:1}")
	root.send("out", "invalidate", "")
	root.hearBesideReply(kept, "KILLED")
}

func TestARenewedTokenExtendsASubscription(t *testing.T) {
	s := serve(t, server.Options{})
	writer := s.root()
	writer.query(`DEFINE TABLE t PERMISSIONS FULL; CREATE user:ann;
		DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNIN user:ann DURATION FOR SESSION 2s`)
	renewing, lapsing := s.user("ann"), s.user("ann")
	renewed, lapsed := renewing.query("LIVE SELECT * FROM t"), lapsing.query("LIVE SELECT * FROM t")
	writer.query("DEFINE ACCESS OVERWRITE account ON DATABASE TYPE RECORD SIGNIN user:ann DURATION FOR SESSION 1h")
	renewing.signInAs("ann")
	lapsing.hearKilled(lapsed, "expired")
	writer.query("CREATE t:1")
	renewing.hear(renewed, "CREATE", "{id: t:1}")
}

func TestASlowFilterEndsAndTheOthersGoOn(t *testing.T) {
	for _, filter := range []string{
		"sleep(1h)", "sleep(40ms)", "{ FOR $i IN 0..9999999999 { LET $x = $i } }",
	} {
		s := serve(t, server.Options{})
		slow, healthy := s.root(), s.root()
		slowID, id := slow.query("DEFINE TABLE t; LIVE SELECT * FROM t WHERE "+filter), healthy.query("LIVE SELECT VALUE 1 FROM t")
		const rows = 30
		s.root().query(fmt.Sprintf("CREATE |t:%d|", rows))
		for range rows {
			healthy.hear(id, "CREATE", "1")
		}
		slow.hearKilled(slowID, "live query")
	}
}
