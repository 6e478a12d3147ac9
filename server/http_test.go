package server_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql/value"
)

const sendsJSON = "Content-Type: application/json"

func TestStatusRoutes(t *testing.T) {
	s := serve(t, server.Options{})
	for _, line := range []string{"GET /", "GET /status", "GET /health"} {
		s.do(line, "").expect(200)
	}
	header := s.do("GET /version", "").expect(200, "surrealdb-3.0.2").Header
	if header.Get("Surreal-Version") != "surrealdb/3.0.2" || header.Get("X-Request-Id") == "" {
		t.Errorf("the headers are %v", header)
	}
	for _, line := range []string{"POST /graphql", "POST /ml/import", "GET /ml/export/a/1", "GET /sync"} {
		s.do(line, "").expect(501, `"code":501`)
	}
	s.do("GET /nothing", "").expect(404)
	s.do("GET /health", "", "Authorization: Basic cm9vdDp3cm9uZw==").expect(401)
	s.do("GET /health", "", "Authorization: Digest x").expect(401)
	s.do("GET /health", "", "Surreal-ID: x").expect(400)

	header = s.do("OPTIONS /sql", "", "Origin: https://app.test", "Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization,surreal-ns").Header
	if header.Get("Access-Control-Allow-Origin") != "*" || !strings.Contains(header.Get("Access-Control-Allow-Headers"), "surreal-ns") {
		t.Errorf("the preflight's headers are %v", header)
	}
	if header := serve(t, server.Options{HideIdentity: true}).do("GET /status", "").Header; header.Get("Server")+header.Get("Surreal-Version") != "" {
		t.Errorf("the headers are %v", header)
	}
}

func TestSQLRoute(t *testing.T) {
	s := serve(t, server.Options{ClientIP: "X-Forwarded-For"})
	s.do("POST /sql?name=a%27b", "RETURN $name; THROW 'no'", asRoot...).expect(200, `"result":"a'b","status":"OK"`, `"status":"ERR"`)
	s.do("POST /sql", "$session.ip", rootWith("X-Forwarded-For: 192.0.2.1, 192.0.2.2")...).expect(200, `"192.0.2.2"`)
	results, err := value.DecodeCBOR([]byte(s.do("POST /sql", "t:1", rootWith("Accept: application/cbor; v=2")...).body))
	check(t, err)
	expect(t, results.Items()[0].Get("result"), "t:1")
	s.do("POST /sql", "SELECT FROM", asRoot...).expect(400, `"code":400`, "^")
	s.do("POST /sql", "RETURN '\xff'", asRoot...).expect(400, "UTF-8")
	s.do("POST /sql?a=%ff", "1", asRoot...).expect(400, "UTF-8")
	s.do("POST /sql", "RETURN 1").expect(403)
	s.do("POST /sql", strings.Repeat(" ", 1<<20+1), asRoot...).expect(413)
	s.do("POST /sql", "CREATE t:1", rootWith("Accept: application/vnd.surrealdb.flatbuffers")...).expect(415, "flatbuffers")
	expect(t, s.root().query("INFO FOR DB").Get("tables"), "{}")
}

func TestRPCRoute(t *testing.T) {
	s := serve(t, server.Options{})
	post := func(body string) response { return s.do("POST /rpc", body, rootWith(sendsJSON)...) }
	post(`{"id":1,"method":"create","params":["t:1",{"n":1}]}`).expect(200, `"result":{"id":"t:1","n":1}`)
	post(`{`).expect(200, `"code":-32700`)
	post(`{"method":"begin"}`).expect(200, `"code":-32600`)
	post(`{"method":"live","params":["t"]}`).expect(200, `"code":-32604`)
	s.do("POST /rpc", "\xa1\x66method\x67version", "Content-Type: application/cbor", "Accept: application/cbor; v=2").expect(200, "\xa1\x66result\x6fsurrealdb-3.0.2")
	s.do("POST /rpc", "{}", sendsJSON, "Accept: application/cbor").expect(415)
	s.do("POST /rpc", "{}", "Content-Type: text/plain").expect(415)
}

func inSession(method string) string {
	return `{"session":"00000000-0000-4000-8000-00000000000a","method":"` + method + `"}`
}

func TestASessionAttachedOverHTTPBelongsToItsCaller(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query("DEFINE USER other ON ROOT PASSWORD 'x' ROLES OWNER")
	owner := rootWith(sendsJSON)
	s.do("POST /rpc", inSession("attach"), owner...).expect(200, `"result"`)
	s.do("POST /rpc", inSession("sessions"), owner...).expect(200, `"result":["00000000-`)
	for _, stranger := range [][]string{{sendsJSON}, {sendsJSON, "Authorization: Basic b3RoZXI6eA=="}} {
		s.do("POST /rpc", inSession("ping"), stranger...).expect(200, `"NotFound"`)
		s.do("POST /rpc", inSession("detach"), stranger...).expect(200, `"NotFound"`)
		s.do("POST /rpc", inSession("sessions"), stranger...).expect(200, `"result":[]`)
	}
	s.do("POST /rpc", inSession("detach"), owner...).expect(200, `"result"`)

	s = serve(t, server.Options{Limits: server.Limits{SessionIdle: time.Millisecond}})
	s.do("POST /rpc", inSession("attach"), sendsJSON).expect(200, `"result"`)
	eventually(t, func() bool {
		return strings.Contains(s.do("POST /rpc", inSession("ping"), sendsJSON).body, `"NotFound"`)
	})
}

func TestSignInRoutesKeepSecretsOutOfTheLog(t *testing.T) {
	var log bytes.Buffer
	s := serve(t, server.Options{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))})
	s.root().query(`DEFINE USER odd ON DATABASE PASSWORD 'hunter2:x';
		DEFINE ACCESS account ON DATABASE TYPE RECORD SIGNUP (CREATE user) WITH REFRESH`)
	s.do("POST /signin", `{"user":"odd","pass":"hunter2:x","ns":"test","db":"test"}`).expect(200, `"token":"ey`)
	s.do("POST /signup", `{"ns":"test","db":"test","ac":"account"}`).expect(200, `"token":"ey`, `"refresh":"surreal-refresh-`)
	s.do("POST /signin", `{"user":"root","pass":"hunter22"}`).expect(401)
	s.do("POST /signin", `{"user":"root","pass":"hunter2`).expect(400)
	s.do("POST /signin", `{"user":"`+strings.Repeat("x", 1024)+`"}`).expect(413)
	token := s.do("POST /signin", `{"user":"root","pass":"hunter2"}`, "Accept: text/plain").expect(200).body
	s.do("POST /sql?pass=hunter2", "RETURN 7", "Authorization: Bearer "+token).expect(200, `"result":7`)
	check(t, s.Shutdown(t.Context()))
	if text := log.String(); !strings.Contains(text, "/signin") || strings.Contains(text, "hunter2") || strings.Contains(text, token) {
		t.Errorf("the log is %s", text)
	}
}

func TestKeyRoutes(t *testing.T) {
	s := serve(t, server.Options{})
	for _, c := range []struct{ line, body, want string }{
		{"POST /key/t", `{id: 1, n: 1}`, `[{"id":"t:1","n":1}]`},
		{"POST /key/t/a", `{"n": 2}`, `[{"id":"t:a","n":2}]`},
		{"PUT /key/t/[1,2]", `{n: 3}`, `[{"id":"t:[1, 2]","n":3}]`},
		{"PATCH /key/t/1", `{m: 1}`, `[{"id":"t:1","m":1,"n":1}]`},
		{"GET /key/t/1", "", `[{"id":"t:1","m":1,"n":1}]`},
		{"GET /key/t?start=1&limit=1&fields=n", "", `[{"n":2}]`},
		{"DELETE /key/t/[1,2]", "", `[{"id":"t:[1, 2]","n":3}]`},
		{"PUT /key/t", `{n: 0}`, `[{"id":"t:1","n":0},{"id":"t:a","n":0}]`},
		{"PATCH /key/t", `{n: NONE}`, `[{"id":"t:1"},{"id":"t:a"}]`},
		{"GET /key/t/1;DELETE%20t", "", `[]`},
		{"DELETE /key/t", "", `[{"id":"t:1"},{"id":"t:a"}]`},
	} {
		s.do(c.line, c.body, asRoot...).expect(200, `[{"result":`+c.want+`,"status":"OK"`)
	}
	s.do("POST /key/t", "{n: (DELETE t)}", asRoot...).expect(400)
	s.do("GET /key/t?limit=-1", "", asRoot...).expect(400)
	s.do("TRACE /key/t", "", asRoot...).expect(405)
}

func TestExportAndImport(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query("DEFINE PARAM $p VALUE 1; CREATE |t:1..=3000| SET text = string::repeat('x', 50); DEFINE DATABASE copy")
	export := s.do("GET /export", "", asRoot...).expect(200, "OPTION IMPORT;", "DEFINE PARAM").body
	inCopy := rootWith("Surreal-DB: copy")
	if imported := s.do("POST /import", export, inCopy...).expect(200); strings.Contains(imported.body, "ERR") {
		t.Errorf("got %s", imported.body)
	}
	if again := s.do("GET /export", "", inCopy...).body; again != export {
		t.Error("the copy exports differently")
	}
	if schema := s.do("POST /export", `{"records":false}`, asRoot...).expect(200, "DEFINE TABLE t").body; strings.Contains(schema, "INSERT") {
		t.Error("the export holds records")
	}
	s.do("POST /import", "OPTION IMPORT; THROW 'no';", rootWith("Accept: application/octet-stream")...).expect(400)
	s.do("GET /export", "", rootWith("Surreal-DB: missing")...).expect(400)
	s.do("GET /export", "", asRoot[1:]...).expect(403)
	s.do("POST /import", export, asRoot[1:]...).expect(403)
}

func TestDefinedAPI(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query(`DEFINE API "/echo/:name" FOR post MIDDLEWARE api::req::body("json") THEN {
		{status: 201, headers: {"x-name": $request.params.name}, body: [$request.body, $request.query.q, $request.headers["x-in"]]}
	}`)
	r := s.do("POST /api/test/test/echo/ann?q=1", `{"a":1}`, asRoot[0], sendsJSON, "X-In: hi").expect(201, `[{"a":1},"1","hi"]`)
	if r.Header.Get("X-Name") != "ann" || r.Header.Get("X-Surreal-Request-Id") == "" {
		t.Errorf("the headers are %v", r.Header)
	}
	s.do("GET /api/test/test/nothing", "", asRoot[0]).expect(404)
}

func TestRefusalReachesAClientThatIsStillSending(t *testing.T) {
	s, body := serve(t, server.Options{}), strings.Repeat(" ", 1<<20)
	for range 10 {
		s.do("POST /sql", body, "Authorization: Bearer wrong").expect(401)
		s.do("POST /sql", body, rootWith("Accept: image/png")...).expect(415)
		s.do("POST /sql", body+" ").expect(413)
	}
}
