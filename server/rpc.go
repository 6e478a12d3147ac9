package server

import (
	"context"
	"fmt"
	"strings"
	"uuid"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/server/metrics"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/spill"
	"github.com/varodb/varo/sql/value"
)

// client is the far end of a socket, or of one HTTP request.
type client struct {
	server     *Server
	ctx        context.Context
	ip, origin value.Value
	tally      metrics.Tally
	// session serves the requests that name none; its id is sessionID.
	session   *sql.Session
	sessionID value.Value
	attached  *sessionTable
	// sink, transactions and aborts are nil over HTTP.
	sink         live.Sink
	transactions *transactionTable
	aborts       *abortTable
}

func (c *client) newSession(id value.Value) *sql.Session {
	return c.server.engine.NewSession(sql.SessionOptions{ID: id, IP: c.ip, Origin: c.origin, Sink: c.sink, StreamsResults: true})
}

// call is one request and, once it has run, its answer.
type call struct {
	*client
	id, sessionID, txnID value.Value
	name                 string
	method               method
	params               []value.Value
	// abortable says that the client may stop the request with abort.
	abortable bool
	// session is the one that the request names.
	session *sql.Session
	memory  budget.Account
	answer
}

// close frees what the call holds, once its reply is encoded.
func (c *call) close() {
	c.results.Close()
	c.memory.Close()
}

// answer is an error, a value, or the results of statements.
type answer struct {
	err   error
	value value.Value
	rows  *spill.List // Stands in for a value that is a long array.
	// results is set whenever statements ran, and is the answer if isResults.
	results   sql.Results
	isResults bool
}

// decode reads a request's envelope into c. A bad one sets c.err.
func (c *call) decode(f format, message []byte) {
	if c.err = admitDecoded(c.ctx, &c.memory, f, message); c.err != nil {
		c.id = f.salvageID(message)
		return
	}
	envelope, err := f.decode(message)
	if err != nil {
		c.id = f.salvageID(message)
		c.err = fault.Parse("Parse error: " + err.Error())
		return
	}
	c.err = c.readEnvelope(envelope)
}

func (c *call) readEnvelope(envelope value.Value) error {
	if envelope.Kind() != value.KindObject {
		return invalidRequest("a request must be an object")
	}
	var id, method, session, txn, version value.Value
	for _, field := range envelope.Fields() {
		switch field.Name {
		case "id":
			id = field.Value
		case "method":
			method = field.Value
		case "params":
			if field.Value.Kind() == value.KindArray {
				c.params = field.Value.Items()
			}
		case "session":
			session = field.Value
		case "txn":
			txn = field.Value
		case "abortable":
			c.abortable = field.Value.Truthy()
		case "version":
			version = field.Value
		}
	}
	if !isRequestID(id) {
		return invalidRequest("id must be a string, a number, a UUID or a datetime")
	}
	c.id = id
	var ok bool
	if c.sessionID, ok = optionalUUID(session); !ok {
		return invalidRequest("session must be a UUID")
	}
	if c.txnID, ok = optionalUUID(txn); !ok {
		return invalidRequest("txn must be a UUID")
	}
	if !version.IsNullish() && !value.Same(version, value.Int(1)) && !value.Same(version, value.Int(2)) {
		return invalidRequest("version must be 1 or 2")
	}
	if method.Kind() != value.KindString {
		return invalidRequest("method must be a string")
	}
	c.name = method.Str()
	if c.method, ok = methods[c.name]; !ok {
		return unknownMethod(c.name)
	}
	return nil
}

func (c *call) dispatch() {
	defer c.server.recoverTo(&c.err)
	if c.err = c.prepare(); c.err == nil {
		c.value, c.err = c.method.run(c)
	}
}

func (c *call) prepare() (err error) {
	if err := c.server.opts.Capabilities.RPC(c.name); err != nil {
		return err
	}
	if len(c.params) < c.method.required || len(c.params) > c.method.required+c.method.optional {
		return c.badParams()
	}
	c.session = c.client.session
	if !c.sessionID.IsNone() && !c.method.managesSessions {
		c.session, err = c.attached.find(c.client, c.sessionID.UUID())
	}
	return err
}

// execute runs statements in the request's session and transaction.
func (c *call) execute(text string, vars value.Fields) (err error) {
	if err := c.server.opts.Capabilities.ArbitraryQuery(c.session.Identity()); err != nil {
		return err
	}
	if err := c.admitQuery(text); err != nil {
		return err
	}
	if c.txnID.IsNone() {
		c.results, err = c.session.Execute(c.ctx, text, vars)
		c.server.metrics.Statements(c.results)
		return err
	}
	return c.transactions.use(c.txnID.UUID(), c.session, func(t *sql.Transaction) error {
		c.results, err = t.Execute(c.ctx, c.session, text, vars)
		c.server.metrics.Statements(c.results)
		return err
	})
}

// param returns NONE for a parameter that was left out.
func (c *call) param(i int) value.Value {
	if i < len(c.params) {
		return c.params[i]
	}
	return value.None
}

func (c *call) badParams() error {
	return fault.InvalidParams(fmt.Sprintf("Invalid params: expected %s(%s)", c.name, c.method.usage))
}

func invalidRequest(why string) error { return fault.InvalidRequest("Invalid request: " + why) }

func unknownMethod(name string) error {
	if name == "graphql" {
		return fault.Unsupported("GraphQL")
	}
	return fault.NotFound("method", name)
}

func isRequestID(v value.Value) bool {
	kind := v.Kind()
	return v.IsNullish() || v.IsNumber() || kind == value.KindString || kind == value.KindUUID || kind == value.KindDatetime
}

// optionalUUID reads a UUID or its text, and gives NONE for NULL and NONE.
func optionalUUID(v value.Value) (value.Value, bool) {
	if v.Kind() == value.KindUUID {
		return v, true
	}
	if v.Kind() == value.KindString {
		if id, err := uuid.Parse(v.Str()); err == nil {
			return value.UUID(id), true
		}
	}
	return value.None, v.IsNullish()
}

// textOf returns a string parameter. JSON input turns strings that look like a
// record id, a datetime or a UUID into one, so those count too.
func textOf(v value.Value) (string, bool) {
	switch v.Kind() {
	case value.KindString, value.KindTable:
		return v.Str(), true
	case value.KindRecord, value.KindDatetime, value.KindUUID:
		return v.RawString(), true
	default:
		return "", false
	}
}

// safeString makes a value of text that may quote a client's invalid bytes.
func safeString(text string) value.Value { return value.String(strings.ToValidUTF8(text, "\uFFFD")) }

// optionalString gives NONE for empty text.
func optionalString(text string) value.Value {
	if text == "" {
		return value.None
	}
	return safeString(text)
}

// setQuery makes c a query whose text arrived bare.
func (c *call) setQuery(text []byte) {
	c.name, c.method = "query", methods["query"]
	c.params = []value.Value{value.String(string(text))}
	c.err = checkUTF8("the query", c.params[0].Str())
}
