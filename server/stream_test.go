package server_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/server"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// serveTightly serves an engine that has little memory and spills early.
func serveTightly(t *testing.T) *site {
	return serveEngine(t, "memory", server.Options{}, sql.Options{MemoryLimit: sql.MinMemoryLimit, SpillBytes: 20_000, TemporaryDirectory: t.TempDir()})
}

func TestSpilledResultsArriveWhole(t *testing.T) {
	const count = 700
	s := serveTightly(t)
	s.root().query("FOR $n IN 1..=700 { CREATE t SET id = $n, n = $n, text = string::repeat('é\"', 300) }")
	expectRows := func(rows value.Value, first, step int64) {
		t.Helper()
		if rows.Len() != count {
			t.Fatalf("got %.200s", rows.String())
		}
		for i, row := range rows.Items() {
			if row.Get("n").Int() != first+step*int64(i) || row.Get("text").Len() != 900 {
				t.Fatalf("row %d is %s", i, row)
			}
		}
	}
	const text = "SELECT * FROM t ORDER BY n DESC; RETURN 7; UPDATE t"
	expectResults := func(results value.Value) {
		t.Helper()
		expectRows(results.Items()[0].Get("result"), count, -1)
		expect(t, results.Items()[1].Get("result"), "7")
		expectRows(results.Items()[2].Get("result"), 1, 1)
	}
	expectRows(s.root().call("select", "'t'"), 1, 1)
	for _, format := range []string{"cbor", "json"} {
		p := s.dial("/rpc", format, asRoot...)
		for range 3 {
			p.send("1", "query", `"`+text+`"`)
			p.send("2", "ping", "")
		}
		for range 6 {
			if reply := p.receive(); reply.Get("id").Str() == "1" {
				expectResults(reply.Get("result"))
			}
		}
	}
	results, err := syntax.ParseJSON([]byte(s.do("POST /sql", text, asRoot...).expect(http.StatusOK).body))
	check(t, err)
	expectResults(results)
	results, err = value.DecodeCBOR([]byte(s.do("POST /sql", text, rootWith("Accept: application/cbor")...).expect(http.StatusOK).body))
	check(t, err)
	expectResults(results)

	failed := s.root().call("query", `"SELECT *, IF n = 700 { || 1 } AS f FROM t"`).Items()[0]
	expect(t, failed.Get("status"), `"ERR"`)
}

// The cleanup of the site finds any memory that these leave taken.
func TestClientThatLeavesALongReply(t *testing.T) {
	s := serveTightly(t)
	s.root().query("CREATE |t:1..=20| SET text = string::repeat('x', 1000000) RETURN NONE")
	p := s.root()
	p.send("1", "select", "'t'")
	p.send("2", "select", "'t'")
	_, _, err := p.NextReader()
	check(t, err)
	expect(t, s.root().query("RETURN 1"), "1")
	check(t, p.Close())
}

func TestRequestsBeyondMemoryAreRefused(t *testing.T) {
	s := serveTightly(t)
	p := s.root()
	for _, params := range [][]value.Value{
		{value.String("RETURN [" + strings.Repeat("1,", 400_000) + "]")},
		{value.String("RETURN 1"), value.ObjectOf(value.Field{Name: "a", Value: value.Array(make([]value.Value, 1<<20))})},
	} {
		message, err := value.AppendCBOR(nil, value.ObjectOf(value.Field{Name: "id", Value: value.Int(5)},
			value.Field{Name: "method", Value: value.String("query")}, value.Field{Name: "params", Value: value.Array(params)}))
		check(t, err)
		p.write(message)
		if reply := p.receive(); reply.Get("id").Int() != 5 || !strings.Contains(reply.Get("error").String(), "not enough memory") {
			t.Errorf("got %.200s", reply.String())
		}
	}
	s.do("POST /sql", "RETURN ["+strings.Repeat("1,", 400_000)+"]", asRoot...).expect(http.StatusRequestEntityTooLarge, "not enough memory")

	_ = p.WriteMessage(websocket.BinaryMessage, make([]byte, 24<<20)) // The server may close before it is all sent.
	_, _, err := p.ReadMessage()
	if closed, ok := errors.AsType[*websocket.CloseError](err); !ok || closed.Code != websocket.CloseMessageTooBig {
		t.Errorf("got %v", err)
	}
}
