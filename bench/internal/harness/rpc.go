package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"github.com/gorilla/websocket"
)

// rpcClient sends SurrealDB's CBOR requests, one at a time.
type rpcClient struct {
	out, in bytes.Buffer
	// exchange sends out and reads the reply into in.
	exchange func(ctx context.Context) error
	// receive reads the next message into in. It is nil over HTTP.
	receive func() error
	hangUp  func()
}

const socketBufferBytes = 64 << 10

func dialSocket(ctx context.Context, address string) (*rpcClient, error) {
	dialer := websocket.Dialer{Subprotocols: []string{"cbor"}, ReadBufferSize: socketBufferBytes, WriteBufferSize: socketBufferBytes}
	conn, _, err := dialer.DialContext(ctx, address, nil)
	if err != nil {
		return nil, err
	}
	c := &rpcClient{}
	cancel := context.AfterFunc(ctx, func() { _ = conn.Close() })
	c.hangUp = func() {
		cancel()
		_ = conn.Close()
	}
	c.receive = func() error {
		_, message, err := conn.NextReader()
		if err == nil {
			_, err = c.in.ReadFrom(message)
		}
		return err
	}
	c.exchange = func(context.Context) error {
		if err := conn.WriteMessage(websocket.BinaryMessage, c.out.Bytes()); err != nil {
			return err
		}
		return c.receive()
	}
	return c, nil
}

// dialHTTP returns a client that keeps one connection to POST /rpc.
func dialHTTP(socket *url.URL, namespace, token string) *rpcClient {
	endpoint := "http" + strings.TrimPrefix(socket.String(), "ws")
	header := http.Header{
		"Content-Type": {"application/cbor"}, "Accept": {"application/cbor"},
		"Surreal-Ns": {namespace}, "Surreal-Db": {database},
	}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	pool := &http.Transport{DisableCompression: true}
	c := &rpcClient{hangUp: pool.CloseIdleConnections}
	c.exchange = func(ctx context.Context) error {
		post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, bytes.NewReader(c.out.Bytes()))
		if err != nil {
			return err
		}
		post.Header = header
		reply, err := pool.RoundTrip(post)
		if err != nil {
			return err
		}
		_, err = c.in.ReadFrom(reply.Body)
		switch reply.StatusCode {
		case http.StatusOK:
		case http.StatusUpgradeRequired:
			err = ErrNoTransport
		default:
			err = fmt.Errorf("%s: %s", reply.Status, &c.in)
		}
		return errors.Join(err, reply.Body.Close())
	}
	return c
}

func (c *rpcClient) Close() { c.hangUp() }

// Listen passes on each message that a WebSocket client gets, until it closes.
func Listen(client Client, hear func(message []byte)) {
	c := client.(*rpcClient)
	for c.in.Reset(); c.receive() == nil; c.in.Reset() {
		hear(c.in.Bytes())
	}
}

// RawVars are variables that are in CBOR already.
type RawVars []byte

// roundTrip writes the envelope itself, as reflection would make this client
// heavier than pgx. method has under 24 bytes, and there are under 24 params.
func (c *rpcClient) roundTrip(ctx context.Context, method string, params ...any) error {
	const text, array = 0x60, 0x80
	c.out.Reset()
	c.in.Reset()
	c.out.WriteString("\xA3\x62id\x01\x66method")
	c.out.WriteByte(text | byte(len(method)))
	c.out.WriteString(method)
	c.out.WriteString("\x66params")
	c.out.WriteByte(array | byte(len(params)))
	for _, param := range params {
		if raw, ok := param.(RawVars); ok {
			c.out.Write(raw)
		} else if err := cbor.MarshalToBuffer(param, &c.out); err != nil {
			return err
		}
	}
	return c.exchange(ctx)
}

// call decodes the method's result into result, unless that is nil.
func (c *rpcClient) call(ctx context.Context, result any, method string, params ...any) error {
	if err := c.roundTrip(ctx, method, params...); err != nil {
		return err
	}
	return decodeReply(c.in.Bytes(), result)
}

func (c *rpcClient) query(ctx context.Context, r Request) error {
	if r.Vars == nil {
		return c.roundTrip(ctx, "query", r.Text)
	}
	return c.roundTrip(ctx, "query", r.Text, r.Vars)
}

func (c *rpcClient) Send(ctx context.Context, r Request) error {
	if err := c.query(ctx, r); err != nil || saysOK(c.in.Bytes()) {
		return err
	}
	_, err := decodeRows(c.in.Bytes())
	return err
}

func (c *rpcClient) Rows(ctx context.Context, r Request) ([]Row, error) {
	if err := c.query(ctx, r); err != nil {
		return nil, err
	}
	return decodeRows(c.in.Bytes())
}

// statusOK is the CBOR of status: "OK". No workload has such a field in its rows.
var statusOK = []byte("\x66status\x62OK")

// saysOK looks for the status of a lone statement, which is within envelopeBytes
// of one end of the reply, whichever side of the rows it is written on.
func saysOK(reply []byte) bool {
	const envelopeBytes = 128
	n := min(len(reply), envelopeBytes)
	return bytes.Contains(reply[len(reply)-n:], statusOK) || bytes.Contains(reply[:n], statusOK)
}

func decodeReply(reply []byte, result any) error {
	var envelope struct {
		Result cbor.RawMessage
		Error  *struct{ Message string }
	}
	if err := decoding.Unmarshal(reply, &envelope); err != nil {
		return err
	}
	if envelope.Error != nil {
		return errors.New(envelope.Error.Message)
	}
	if result == nil {
		return nil
	}
	return decoding.Unmarshal(envelope.Result, result)
}

// decodeRows returns the rows of the last statement, or the first failure.
func decodeRows(reply []byte) ([]Row, error) {
	var statements []struct {
		Status string
		Result any
	}
	if err := decodeReply(reply, &statements); err != nil {
		return nil, err
	}
	var rows []Row
	for _, s := range statements {
		if s.Status != "OK" {
			return nil, fmt.Errorf("%v", s.Result)
		}
		rows = nil
		list, _ := s.Result.([]any)
		for _, item := range list {
			fields, _ := item.(map[any]any)
			rows = append(rows, normalize(fields))
		}
	}
	return rows, nil
}

const recordIDTag = 8

// RecordID is the wire form of table:key.
func RecordID(table string, key any) cbor.Tag {
	return cbor.Tag{Number: recordIDTag, Content: []any{table, key}}
}

// normalize gives the fields that a driver decoded the types that row states.
func normalize[K comparable](fields map[K]any) Row {
	r := Row{}
	for name, v := range fields {
		if tag, ok := v.(cbor.Tag); ok && tag.Number == recordIDTag {
			if id, _ := tag.Content.([]any); len(id) == 2 {
				v = id[1]
			}
		}
		switch n := v.(type) {
		case uint64:
			v = float64(n)
		case int64:
			v = float64(n)
		case int32:
			v = float64(n)
		}
		r[fmt.Sprint(name)] = v
	}
	return r
}

// decoding takes a result of any number of rows.
var decoding = func() cbor.DecMode {
	mode, err := cbor.DecOptions{MaxArrayElements: math.MaxInt32}.DecMode()
	if err != nil {
		panic(err)
	}
	return mode
}()
