package server_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/server"
)

// attempt makes one request, and returns what came back.
type attempt func(s *site, headers []string) string

func overHTTP(line, body string, more ...string) attempt {
	return func(s *site, headers []string) string { return s.do(line, body, append(more, headers...)...).body }
}

// attempts returns a request for each route and RPC method that touches data.
// A read finds "marker", and a write changes the table t or edge.
func attempts() (reads, writes map[string]attempt) {
	reads, writes = map[string]attempt{}, map[string]attempt{}
	for line, body := range map[string]string{
		"GET /key/t": "", "GET /key/t/1": "", "GET /export": "", "POST /export": "{}", "GET /api/test/test/guarded": "",
	} {
		reads[line] = overHTTP(line, body, "Content-Type: application/json")
	}
	for _, line := range []string{"POST /key/t", "PUT /key/t", "PATCH /key/t", "DELETE /key/t", "POST /key/t/2", "PUT /key/t/1", "PATCH /key/t/1", "DELETE /key/t/1"} {
		writes[line] = overHTTP(line, `{"n": 1}`)
	}
	writes["POST /import"] = overHTTP("POST /import", "CREATE t:2;")
	addSQL(reads, "SELECT * FROM t")
	addSQL(writes, "CREATE t:2")
	addRPC(reads, map[string]string{"select": `"t"`, "run": `"fn::read"`, "query": `"SELECT * FROM t"`})
	addRPC(writes, map[string]string{
		"create": `"t"`, "insert": `"t", {}`, "update": `"t", {"n": 1}`, "upsert": `"t", {"n": 1}`, "merge": `"t", {"n": 1}`, "delete": `"t"`,
		"patch": `"t", [{"op": "add", "path": "/n", "value": 1}]`, "run": `"fn::write"`, "query": `"CREATE t:2"`,
		"relate": `"t:1", "edge", "t:1"`, "insert_relation": `"edge", {"in": "t:1", "out": "t:1"}`,
	})
	return reads, writes
}

func addSQL(to map[string]attempt, text string) {
	to["POST /sql"] = overHTTP("POST /sql", text)
	to["GET /sql"] = func(s *site, headers []string) string {
		p := s.dial("/sql", "", headers...)
		p.write([]byte(text))
		return p.receive().String()
	}
}

func addRPC(to map[string]attempt, paramsByMethod map[string]string) {
	for method, params := range paramsByMethod {
		request := fmt.Sprintf(`{"id": 1, "method": %q, "params": [%s]}`, method, params)
		to["POST /rpc "+method] = overHTTP("POST /rpc", request, "Content-Type: application/json")
		to["GET /rpc "+method] = func(s *site, headers []string) string {
			return s.dial("/rpc", "json", headers...).reply(method, params).String()
		}
	}
}

func TestEachCallerAgainstEachRoute(t *testing.T) {
	s := serve(t, server.Options{})
	root := s.root()
	root.query(`DEFINE TABLE t; DEFINE TABLE edge TYPE RELATION;
		DEFINE FUNCTION fn::read() { t:1.text }; DEFINE FUNCTION fn::write() { CREATE t:2 };
		DEFINE API '/guarded' FOR get PERMISSIONS NONE THEN { { body: t:1.text } }`)

	type caller struct {
		name, token   string
		reads, writes bool
	}
	callers := []caller{{name: "anonymous"}}
	admit := func(c caller, definition, credentials string) {
		root.query(definition)
		c.token = s.dial("/rpc", "cbor").call("signin", "{"+credentials+"}").Str()
		callers = append(callers, c)
	}
	admit(caller{name: "record"}, "DEFINE ACCESS a ON DATABASE TYPE RECORD SIGNIN (user:ada)", "ns: 'test', db: 'test', ac: 'a'")
	for _, home := range []struct {
		use, level, credentials string
		reaches                 bool
	}{
		{"", "ROOT", "", true},
		{"", "NAMESPACE", "ns: 'test',", true},
		{"", "DATABASE", "ns: 'test', db: 'test',", true},
		{"USE NS other;", "NAMESPACE", "ns: 'other',", false},
		{"USE DB other;", "DATABASE", "ns: 'test', db: 'other',", false},
	} {
		for role := range auth.Owner + 1 {
			admit(caller{name: fmt.Sprintf("%s at {%s}", role, home.credentials), reads: home.reaches, writes: home.reaches && role >= auth.Editor},
				fmt.Sprintf("%s DEFINE USER %s ON %s PASSWORD 'p' ROLES %[2]s", home.use, role, home.level),
				fmt.Sprintf("%s user: '%s', pass: 'p'", home.credentials, role))
		}
	}

	reads, writes := attempts()
	const look = "SELECT * FROM t, edge"
	for _, c := range callers {
		t.Run(c.name, func(t *testing.T) {
			s := &site{TB: t, Server: s.Server, address: s.address}
			headers := []string{"Surreal-NS: test", "Surreal-DB: test"}
			if c.token != "" {
				headers = append(headers, "Authorization: Bearer "+c.token)
			}
			for name, write := range writes {
				before := root.query("DELETE t, edge; CREATE t:1 SET text = 'marker'; " + look).String()
				answer := write(s, headers)
				if changed := root.query(look).String() != before; changed != c.writes || !c.reads && strings.Contains(answer, "marker") {
					t.Errorf("%s: changed the data: %t, want %t; answered %s", name, changed, c.writes, answer)
				}
			}
			root.query("UPSERT t:1 SET text = 'marker'")
			for name, read := range reads {
				if answer := read(s, headers); strings.Contains(answer, "marker") != c.reads {
					t.Errorf("%s: may read: %t, but got %s", name, c.reads, answer)
				}
			}
		})
	}
}
