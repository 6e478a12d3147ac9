package server_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"

	"github.com/varodb/varo/server"
)

// startSlowQuery returns once a query runs that goes on to sleep.
func (s *site) startSlowQuery(p *peer, sleep string) {
	p.send("slow", "query", "'CREATE started; SLEEP "+sleep+"; CREATE finished'")
	observer := s.root()
	eventually(s, func() bool { return observer.query("INFO FOR DB").Get("tables").Len() > 0 })
}

func TestASlowRequestHoldsUpNoOtherAndEndsWithItsClient(t *testing.T) {
	s := serve(t, server.Options{})
	p := s.root()
	s.startSlowQuery(p, "1h")
	expect(t, p.query("RETURN 1"), "1")
	check(t, p.Close())
	ctx, cancel := context.WithTimeout(t.Context(), patience/3)
	defer cancel()
	check(t, s.Shutdown(ctx))
}

func TestPipelinedRequestsAreEachAnsweredOnce(t *testing.T) {
	p := serve(t, server.Options{}).root()
	const count = 3000
	sizeOf := func(i int) int { return []int{0, 60, 5000, 70_000}[i%7%4] }
	var messages [][]byte
	for i := range count {
		messages = append(messages, p.encode(fmt.Sprintf(`{id: %d, method: 'query', params: ['RETURN string::repeat("x", %d)']}`, i, sizeOf(i))))
	}
	sent := make(chan error)
	go func() {
		var err error
		for _, message := range messages {
			err = errors.Join(err, p.WriteMessage(websocket.BinaryMessage, message))
		}
		sent <- err
	}()
	answered := map[int]bool{}
	for range count {
		reply := p.receive()
		i := int(reply.Get("id").Int())
		if text := reply.Get("result").Items()[0].Get("result").Str(); answered[i] || text != strings.Repeat("x", sizeOf(i)) {
			t.Fatalf("request %d: answered before %v, %d bytes", i, answered[i], len(text))
		}
		answered[i] = true
	}
	check(t, <-sent)
}

func TestSessionChangesApplyInTheOrderSent(t *testing.T) {
	p := serve(t, server.Options{}).dial("/rpc", "cbor")
	p.send("1", "signin", "{user: 'root', pass: 'hunter2'}")
	p.send("2", "let", "'x', 5")
	p.send("3", "query", "'RETURN $x'")
	p.receive()
	p.receive()
	expect(t, p.receive().Get("result").Items()[0].Get("result"), "5")
}

func TestShutdownAnswersRequestsInFlight(t *testing.T) {
	s := serve(t, server.Options{})
	p := s.root()
	s.startSlowQuery(p, "200ms")
	check(t, s.Shutdown(t.Context()))
	expect(t, p.receive().Get("result").Items()[2].Get("status"), "'OK'")
	if _, _, err := p.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseGoingAway) {
		t.Errorf("the socket ended with %v", err)
	}
}

func TestShutdownCancelsWhenOutOfPatience(t *testing.T) {
	s := serve(t, server.Options{})
	s.startSlowQuery(s.root(), "1h")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if err := s.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestControlFrames(t *testing.T) {
	p := serve(t, server.Options{}).root()
	var pong string
	p.SetPongHandler(func(payload string) error {
		pong = payload
		return nil
	})
	check(t, p.WriteMessage(websocket.PingMessage, []byte("hello")))
	if p.call("ping", ""); pong != "hello" {
		t.Errorf("the pong is %q", pong)
	}
	check(t, p.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, "")))
	if _, _, err := p.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseNormalClosure) {
		t.Errorf("the socket ended with %v", err)
	}
}

func TestDeadPeersAreCutOff(t *testing.T) {
	s := serve(t, server.Options{Limits: server.Limits{PeerTimeout: 400 * time.Millisecond}})

	silent := s.dial("/rpc", "cbor")
	silent.SetPingHandler(func(string) error { return nil })
	if _, _, err := silent.ReadMessage(); !websocket.IsCloseError(err, websocket.CloseAbnormalClosure) {
		t.Errorf("a peer that ignores pings: %v", err)
	}

	deaf := s.root()
	check(t, deaf.SetWriteDeadline(time.Now().Add(patience)))
	request := deaf.encode(`{method: 'query', params: ['RETURN string::repeat("x", 100000)']}`)
	var err error
	for err == nil {
		err = deaf.WriteMessage(websocket.BinaryMessage, request)
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Error("a peer that never reads keeps its connection")
	}
}

func TestIdleConnectionsAreSmall(t *testing.T) {
	s := serve(t, server.Options{})
	s.root().query("DEFINE TABLE t")
	inUse := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc + stats.StackInuse)
	}
	const count = 200
	before := inUse()
	for range count {
		s.root().query("SELECT * FROM t; LIVE SELECT * FROM t")
	}
	// This counts the clients' own buffers too.
	if each := (inUse() - before) / count; each > 50_000 {
		t.Errorf("a connection takes %d bytes", each)
	} else {
		t.Logf("a connection takes %d bytes", each)
	}
}

func TestHandshakeRefusals(t *testing.T) {
	s := serve(t, server.Options{AllowedOrigins: []string{"https://app.test"}})
	upgrade := func(header string) response {
		return s.do("GET /rpc", "", header, "Connection: Upgrade", "Upgrade: websocket", "Sec-WebSocket-Version: 13", "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==")
	}
	upgrade("Sec-WebSocket-Protocol: flatbuffers").expect(415, "flatbuffers")
	upgrade("Origin: https://other.test").expect(403)
	upgrade("Authorization: Bearer wrong").expect(401)
	s.do("GET /rpc", "").expect(400)
	p := s.dial("/rpc", "cbor", rootWith("Origin: https://app.test")...)
	expect(t, p.query("[$session.or, $session.ip]"), "['https://app.test', '127.0.0.1']")
}

func TestTLS(t *testing.T) {
	donor := httptest.NewTLSServer(http.NotFoundHandler())
	donor.Close()
	s := serve(t, server.Options{TLS: &tls.Config{Certificates: donor.TLS.Certificates}})
	dialer := websocket.Dialer{TLSClientConfig: donor.Client().Transport.(*http.Transport).TLSClientConfig}
	conn, _, err := dialer.Dial("wss://"+s.address+"/rpc", headerOf(asRoot))
	check(t, err)
	expect(t, (&peer{TB: t, Conn: conn}).query("RETURN 1"), "1")
	check(t, conn.Close())
}

// BenchmarkQuery has 100 clients that each wait for one reply at a time.
func BenchmarkQuery(b *testing.B) {
	for name, text := range map[string]string{"small": "RETURN 1", "200KB": "RETURN $big"} {
		b.Run(name, func(b *testing.B) {
			s := serve(b, server.Options{})
			var peers []*peer
			for range 100 {
				p := s.root()
				p.call("let", "'big', '"+strings.Repeat("x", 200_000)+"'")
				peers = append(peers, p)
			}
			request := peers[0].encode("{id: 1, method: 'query', params: ['" + text + "']}")
			var started atomic.Int64
			var clients sync.WaitGroup
			b.ReportAllocs()
			b.ResetTimer()
			for _, p := range peers {
				clients.Go(func() {
					buffer := make([]byte, 256<<10)
					for started.Add(1) <= int64(b.N) {
						if err := errors.Join(p.WriteMessage(websocket.BinaryMessage, request), p.skip(buffer)); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			clients.Wait()
		})
	}
}

// skip reads a message through buffer without decoding it.
func (p *peer) skip(buffer []byte) error {
	_, body, err := p.NextReader()
	for err == nil {
		_, err = body.Read(buffer)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
