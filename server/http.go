package server

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
	"uuid"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/value"
)

// httpCall is one HTTP request and its response.
type httpCall struct {
	http.ResponseWriter
	request *http.Request
	status  int
	wrote   bool // Part of the body has been written.
	memory  budget.Account
	client
}

// newCall starts a call, which takes over the request's memory and must be closed.
func (x *httpCall) newCall() *call {
	c := &call{client: &x.client, session: x.session, memory: x.memory}
	x.memory = x.server.requests.Account()
	return c
}

// route is an HTTP endpoint.
type route struct {
	pattern string
	// capability is its name for --allow-http and --deny-http, if they apply.
	capability string
	bodyBytes  int64
	serve      func(*httpCall) error
}

const rpcSocketPattern, sqlSocketPattern = "GET /rpc", "GET /sql"

// RouteNames lists the names that auth.Capabilities.Routes can hold.
func RouteNames() []string {
	var names []string
	for _, route := range routes(Limits{}) {
		if route.capability != "" {
			names = append(names, route.capability)
		}
	}
	return slices.Compact(names)
}

func routes(limits Limits) []route {
	return []route{
		{"GET /{$}", "console", 0, serveConsole},
		{"/console/", "console", limits.RPCBytes, serveConsole},
		{"GET /metrics", "metrics", 0, serveMetrics},
		{"GET /status", "", 0, func(*httpCall) error { return nil }},
		{"GET /health", "health", 0, serveHealth},
		{"GET /version", "version", 0, serveVersion},
		{rpcSocketPattern, "rpc", 0, serveSocket},
		{"POST /rpc", "rpc", limits.RPCBytes, serveRPC},
		{sqlSocketPattern, "sql", 0, serveSQLSocket},
		{"POST /sql", "sql", limits.SQLBytes, serveSQL},
		{"POST /signin", "signin", limits.SignInBytes, serveCredentials((*sql.Session).SignIn)},
		{"POST /signup", "signup", limits.SignUpBytes, serveCredentials((*sql.Session).SignUp)},
		{"/key/{table}", "key", limits.KeyBytes, serveKey},
		{"/key/{table}/{id}", "key", limits.KeyBytes, serveKey},
		{"POST /import", "import", limits.ImportBytes, serveImport},
		{"GET /export", "export", 0, serveExport},
		{"POST /export", "export", limits.SQLBytes, serveExport},
		{"/api/{ns}/{db}/{path...}", "api", limits.APIBytes, serveAPI},
		{"/graphql", "graphql", 0, notBuilt("GraphQL")},
		{"/ml/", "ml", 0, notBuilt("machine learning")},
		{"/sync", "sync", 0, notBuilt("/sync")},
	}
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	for _, route := range routes(s.opts.Limits) {
		mux.HandleFunc(route.pattern, func(w http.ResponseWriter, r *http.Request) { s.serveRoute(&route, w, r) })
	}
	return s.cors.Handler(mux)
}

func (s *Server) serveRoute(route *route, w http.ResponseWriter, r *http.Request) {
	if !s.opts.HideIdentity {
		w.Header().Set("Server", "Varo")
		w.Header().Set("Surreal-Version", "surrealdb/"+CompatibleVersion)
	}
	w.Header().Set("X-Request-Id", cmp.Or(r.Header.Get("X-Request-Id"), uuid.New().String()))
	w.Header().Set("X-Content-Type-Options", "nosniff")
	x := &httpCall{ResponseWriter: w, request: r, status: http.StatusOK}
	x.client = client{server: s, ctx: r.Context(), attached: &s.httpSessions, tally: s.metrics.Calls.Tally()}
	if !s.enter() {
		x.fail(&httpError{http.StatusServiceUnavailable, errDraining})
		return
	}
	defer s.busy.Done()
	start := time.Now()
	if err := s.runRoute(route, x); err != nil {
		x.fail(err)
	}
	s.metrics.Request(route.pattern, x.status, time.Since(start))
	// Paths, headers and error messages can all hold secrets, so none is logged.
	if s.opts.Logger.Enabled(r.Context(), slog.LevelDebug) {
		s.opts.Logger.Debug("request", "route", route.pattern, "status", x.status, "peer", r.RemoteAddr)
	}
}

func (s *Server) runRoute(route *route, x *httpCall) (err error) {
	defer s.recoverTo(&err)
	x.memory = s.requests.Account()
	defer x.memory.Close()
	r := x.request
	if r.ContentLength != 0 {
		// net/http waits for the body of a refused request too.
		if err := x.controller().SetReadDeadline(x.deadline()); err != nil {
			return err
		}
	}
	if route.capability != "" {
		if err := s.opts.Capabilities.Route(route.capability); err != nil {
			return err
		}
	}
	if route.bodyBytes > 0 && r.ContentLength > route.bodyBytes {
		return &http.MaxBytesError{Limit: route.bodyBytes}
	}
	r.Body = http.MaxBytesReader(x.ResponseWriter, r.Body, route.bodyBytes)
	if err := checkUTF8("the path", r.URL.Path); err != nil {
		return err
	}
	id := uuid.New()
	if given := r.Header.Get("Surreal-ID"); given != "" {
		if id, err = uuid.Parse(given); err != nil {
			return invalidRequest("Surreal-ID must be a UUID")
		}
	}
	x.sessionID, x.ip, x.origin = value.UUID(id), optionalString(s.clientIP(r)), optionalString(r.Header.Get("Origin"))
	// A socket makes a session of its own, which outlives the request.
	if route.pattern == rpcSocketPattern || route.pattern == sqlSocketPattern {
		return route.serve(x)
	}
	x.session = x.newSession(x.sessionID)
	defer x.session.Close()
	if err := x.applyHeaders(x.session); err != nil {
		return err
	}
	return route.serve(x)
}

func (s *Server) clientIP(r *http.Request) string {
	switch s.opts.ClientIP {
	case "none":
		return ""
	case "", "socket":
		host, _, _ := net.SplitHostPort(r.RemoteAddr) // Empty unless the peer has an address.
		return host
	}
	// Only the last entry is the trusted proxy's; the client may have sent the others.
	list := strings.Join(r.Header.Values(s.opts.ClientIP), ",")
	return strings.TrimSpace(list[strings.LastIndexByte(list, ',')+1:])
}

// applyHeaders signs session in and selects its database, as the request asks.
func (x *httpCall) applyHeaders(session *sql.Session) error {
	header := x.request.Header
	ns, db := header.Get("Surreal-NS"), header.Get("Surreal-DB")
	if err := checkUTF8("Surreal-NS and Surreal-DB", ns, db); err != nil {
		return err
	}
	if err := x.signIn(session); err != nil {
		return &credentialsError{err}
	}
	session.Select(ns, db)
	return nil
}

func (x *httpCall) signIn(session *sql.Session) error {
	header := x.request.Header
	if user, pass, ok := x.request.BasicAuth(); ok {
		return session.Basic(x.ctx, user, pass, header.Get("Surreal-Auth-NS"), header.Get("Surreal-Auth-DB"))
	}
	switch scheme, token, _ := strings.Cut(header.Get("Authorization"), " "); {
	case scheme == "":
		return nil
	case strings.EqualFold(scheme, "Bearer"):
		return session.Authenticate(x.ctx, strings.TrimSpace(token))
	}
	return errors.New("the Authorization header must hold Basic or Bearer credentials")
}

func checkUTF8(what string, texts ...string) error {
	for _, text := range texts {
		if !utf8.ValidString(text) {
			return invalidRequest(what + " must be UTF-8")
		}
	}
	return nil
}

// urlParameters returns the parameters of the URL as strings.
func (x *httpCall) urlParameters() (value.Fields, error) {
	parameters, err := url.ParseQuery(x.request.URL.RawQuery)
	if err != nil {
		return nil, invalidRequest(err.Error())
	}
	var fields []value.Field
	for name, values := range parameters {
		last := values[len(values)-1]
		if err := checkUTF8("URL parameters", name, last); err != nil {
			return nil, err
		}
		fields = append(fields, value.Field{Name: name, Value: value.String(last)})
	}
	return value.ObjectOf(fields...).Fields(), nil
}

// Read reads the request's body, and gives up on a peer that stops sending.
func (x *httpCall) Read(p []byte) (int, error) {
	if err := x.controller().SetReadDeadline(x.deadline()); err != nil {
		return 0, err
	}
	n, err := x.request.Body.Read(p)
	if errors.Is(err, io.EOF) {
		// A deadline left in place would cancel the request while it runs.
		err = cmp.Or(x.controller().SetReadDeadline(time.Time{}), err)
	}
	return n, err
}

func (x *httpCall) controller() *http.ResponseController {
	return http.NewResponseController(x.ResponseWriter)
}

func (x *httpCall) deadline() time.Time { return time.Now().Add(x.server.opts.Limits.PeerTimeout) }

// Write writes the response's body, and gives up on a peer that stops reading.
func (x *httpCall) Write(p []byte) (int, error) {
	if err := x.controller().SetWriteDeadline(x.deadline()); err != nil {
		return 0, err
	}
	x.wrote = true
	return x.ResponseWriter.Write(p)
}

func (x *httpCall) respond(status int, mediaType string, body []byte) {
	if mediaType == mediaText {
		mediaType += "; charset=utf-8"
	}
	x.Header().Set("Content-Type", mediaType)
	x.Header().Set("Content-Length", strconv.Itoa(len(body)))
	x.WriteHeader(status)
	_, _ = x.Write(body) // If the client has left, there is nobody to tell.
}

// mediaTypes lists the types that a header names, without their parameters.
func mediaTypes(header string) []string {
	var types []string
	for item := range strings.SplitSeq(header, ",") {
		name, _, _ := strings.Cut(item, ";")
		types = append(types, strings.ToLower(strings.TrimSpace(name)))
	}
	return types
}

// accept returns the first offer that the client accepts.
func (x *httpCall) accept(offers ...string) (string, error) {
	wanted := mediaTypes(x.request.Header.Get("Accept"))
	for _, want := range wanted {
		for _, offer := range offers {
			if want == offer || want == "" || want == "*/*" {
				return offer, nil
			}
		}
	}
	return "", unsupportedMedia(wanted[0])
}

// formatOf returns CBOR for its media type, and otherwise JSON.
func formatOf(mediaType string) format {
	if mediaType == mediaCBOR {
		return formatCBOR
	}
	return formatJSON
}

func (x *httpCall) contentType() string { return mediaTypes(x.request.Header.Get("Content-Type"))[0] }

// httpError is an error with its own status.
type httpError struct {
	status int
	error
}

// credentialsError is a refused Authorization header.
type credentialsError struct{ error }

func unsupportedMedia(name string) error {
	if strings.HasSuffix(name, "flatbuffers") {
		return &httpError{http.StatusUnsupportedMediaType, fault.Unsupported("the flatbuffers format")}
	}
	return &httpError{http.StatusUnsupportedMediaType, fmt.Errorf("the format %q is not supported here; use JSON or CBOR", name)}
}

func notBuilt(what string) func(*httpCall) error {
	return func(*httpCall) error { return &httpError{http.StatusNotImplemented, fault.Unsupported(what)} }
}

// fail answers with err.
func (x *httpCall) fail(err error) {
	if x.request.Close && x.request.ContentLength != 0 {
		x.lingerOnClose()
	}
	if _, refused := errors.AsType[*credentialsError](err); refused {
		x.respond(http.StatusUnauthorized, mediaText, []byte(err.Error()))
		return
	}
	status, information := statusOf(err), err.Error()
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		status, information = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body may have at most %d bytes", tooLarge.Limit)
	}
	x.respondIn(status, formatJSON, func(e *encoder) {
		e.object(4)
		e.field("code", value.Int(int64(status)))
		e.field("details", value.String(http.StatusText(status)))
		e.field("description", value.String("The request failed; information says why."))
		e.field("information", safeString(information))
		e.mark('}')
	})
}

func statusOf(err error) int {
	if known, ok := errors.AsType[*httpError](err); ok {
		return known.status
	}
	f := fault.From(err)
	switch {
	case errors.Is(err, budget.ErrBusy):
		return http.StatusServiceUnavailable
	case errors.Is(err, budget.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case f.Kind != fault.KindNotAllowed:
		return http.StatusBadRequest
	case f.Detail == "Auth" && !value.Same(f.Fields.Get("kind"), value.String("NotAllowed")):
		return http.StatusUnauthorized
	}
	return http.StatusForbidden
}

// lingerOnClose has net/http wait before it closes the connection, or an unread body
// would cause a reset that can overtake the reply. It does so by itself unless the
// client asked to close, and its only switch is an exceeded MaxBytesReader.
func (x *httpCall) lingerOnClose() {
	_, _ = io.Copy(io.Discard, http.MaxBytesReader(x.ResponseWriter, io.NopCloser(strings.NewReader(" ")), 0))
}
