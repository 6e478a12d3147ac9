package builtin

import (
	"encoding/binary"
	"fmt"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// statusError is a refusal by API middleware. The endpoint answers with the
// status, and with the message as its body, so both are part of the protocol.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string   { return e.message }
func (e *statusError) HTTPStatus() int { return e.status }

func refusal(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

func init() {
	const middleware = "(request object, next function, "
	example := func(call, handler, invocation string) string {
		return "DEFINE API '/a' FOR any MIDDLEWARE " + call + " THEN { " + handler + " }; api::invoke('/a'" + invocation
	}
	declare("api::invoke(path string, request? object) object", "Calls an endpoint of the database. The request may have `method`, `body`, `headers` and `query`.",
		"DEFINE API '/a' FOR get THEN { { status: 201 } }; api::invoke('/a').status => 201", func(env Env, a []value.Value) (value.Value, error) {
			return env.InvokeAPI(a[0].Str(), itemOr(a, 1, value.None))
		}).writes()
	declare("api::timeout"+middleware+"limit duration) object", "Middleware: fails a request that takes longer than the limit.",
		example("api::timeout(1m)", "{ body: 1 }", ").body => 1"), func(env Env, a []value.Value) (value.Value, error) {
			return env.InvokeWithin(a[2].Dur().Std(), a[1], a[:1]...)
		}).volatile()
	declare("api::req::body"+middleware+"format? string) object", "Middleware: decodes the request's body as `'json'`, `'cbor'`, `'plain'`, `'bytes'` or `'native'`; `'auto'` follows Content-Type.",
		example("api::req::body('json')", "{ body: $request.body }", ", { body: <bytes> '[1]', headers: { 'content-type': 'application/json' } }).body => [1]"), decodeRequest).volatile()
	declare("api::res::body"+middleware+"format? string) object", "Middleware: encodes the response's body in one of those formats; `'auto'` follows Accept.",
		example("api::res::body('json')", "{ body: [1] }", ").body.to_string() => '[1]'"), responding(encodeResponse)).volatile()
	declare("api::res::status"+middleware+"status int) object", "Middleware: sets the response's status.",
		example("api::res::status(202)", "{ body: 1 }", ").status => 202"), responding(func(response value.Value, a []value.Value) (value.Value, error) {
			if status := a[2].Int(); status < 100 || status > 999 {
				return value.None, refusal(http.StatusBadRequest, "Invalid HTTP status code: %d. Must be between 100 and 599", status)
			}
			return response.With("status", a[2]), nil
		})).volatile()
	declare("api::res::header"+middleware+"name string, value? string) object", "Middleware: sets a header of the response, or removes it when there is no value.",
		example("api::res::header('X-Team', 'red')", "{ body: 1 }", ").headers['x-team'] => 'red'"), responding(func(response value.Value, a []value.Value) (value.Value, error) {
			return withHeader(response, a[2].Str(), itemOr(a, 3, value.None))
		})).volatile()
	declare("api::res::headers"+middleware+"headers object) object", "Middleware: sets headers of the response, and removes those given as NONE.",
		example("api::res::headers({ team: 'red' })", "{ body: 1 }", ").headers.team => 'red'"), responding(func(response value.Value, a []value.Value) (_ value.Value, err error) {
			for _, f := range a[2].Fields() {
				if response, err = withHeader(response, f.Name, f.Value); err != nil {
					return value.None, err
				}
			}
			return response, nil
		})).volatile()
}

// responding returns middleware that changes the response of the next step.
func responding(change func(response value.Value, a []value.Value) (value.Value, error)) body {
	return func(env Env, a []value.Value) (value.Value, error) {
		response, err := env.Invoke(a[1], a[0])
		if err != nil {
			return value.None, err
		}
		if response.Kind() != value.KindObject {
			return value.None, invalid("the response must be an object, not %s", response.Kind())
		}
		empty := value.Object(nil)
		defaults := value.Fields{{Name: "context", Value: empty}, {Name: "headers", Value: empty}, {Name: "status", Value: value.Int(http.StatusOK)}}
		return change(overlay(value.Object(defaults), response), a)
	}
}

func headerFields(message value.Value) value.Fields {
	if headers := message.Get("headers"); headers.Kind() == value.KindObject {
		return headers.Fields()
	}
	return nil
}

func header(message value.Value, name, missing string) string {
	for _, f := range headerFields(message) {
		if strings.EqualFold(f.Name, name) {
			return display(f.Value)
		}
	}
	return missing
}

func withHeader(response value.Value, name string, text value.Value) (value.Value, error) {
	if !httpguts.ValidHeaderFieldName(name) {
		return value.None, refusal(http.StatusBadRequest, "Invalid header name: %s: invalid HTTP header name", name)
	}
	name = strings.ToLower(name)
	headers := slices.DeleteFunc(headerFields(response).Clone(), func(f value.Field) bool { return strings.EqualFold(f.Name, name) })
	switch {
	case text.IsNone():
	case text.Kind() != value.KindString:
		return value.None, invalid("the header %s must be a string or NONE", name)
	case !httpguts.ValidHeaderFieldValue(text.Str()):
		return value.None, refusal(http.StatusBadRequest, "Invalid header value for %s: %s: failed to parse header value", name, text.Str())
	default:
		headers.Set(name, text)
	}
	return response.With("headers", value.Object(headers)), nil
}

const (
	mediaJSON   = "application/json"
	mediaBytes  = "application/octet-stream"
	mediaNative = "application/vnd.surrealdb.native" // Values that never leave the server.
)

type bodyFormat struct {
	name, media string
	decode      func([]byte) (value.Value, error) // Nil leaves the body as it is.
	encode      func(value.Value) (value.Value, error)
}

var (
	errUndecodable   = refusal(http.StatusBadRequest, "Failed to decode the request body")
	errNoFlatbuffers = refusal(http.StatusNotImplemented, "The flatbuffers format is not supported; use cbor or json")
)

// bodyFormats is in order of preference.
var bodyFormats = []bodyFormat{
	{"json", mediaJSON, syntax.ParseJSON, func(v value.Value) (value.Value, error) { return value.Bytes(value.AppendJSON(nil, v)), nil }},
	{"cbor", "application/cbor", value.DecodeCBOR, encodeCBOR},
	{"plain", "text/plain",
		func(b []byte) (value.Value, error) { return lossyText(b), nil },
		func(v value.Value) (value.Value, error) { return value.Bytes([]byte(display(v))), nil }},
	{"bytes", mediaBytes,
		func(b []byte) (value.Value, error) { return value.Bytes(b), nil },
		func(v value.Value) (value.Value, error) { return value.Cast(v, &bytesType) }},
	{"native", mediaNative, nil, func(v value.Value) (value.Value, error) { return v, nil }},
	{"flatbuffers", "application/vnd.surrealdb.flatbuffers", refuseFlatbuffer, func(value.Value) (value.Value, error) { return value.None, errNoFlatbuffers }},
}

// refuseFlatbuffer tells a malformed body, which has no root table, from one
// that only this server cannot read.
func refuseFlatbuffer(b []byte) (value.Value, error) {
	if len(b) < 4 || int64(binary.LittleEndian.Uint32(b)) >= int64(len(b)) {
		return value.None, errUndecodable
	}
	return value.None, errNoFlatbuffers
}

// formatsOf returns the formats that middleware may use: the one named, or all.
func formatsOf(a []value.Value) ([]bodyFormat, error) {
	if len(a) < 3 || a[2].Str() == "auto" {
		return bodyFormats, nil
	}
	i := slices.IndexFunc(bodyFormats, func(f bodyFormat) bool { return f.name == a[2].Str() })
	if i < 0 {
		return nil, invalid("there is no body format %s", a[2])
	}
	return bodyFormats[i : i+1], nil
}

func decodeRequest(env Env, a []value.Value) (value.Value, error) {
	formats, err := formatsOf(a)
	if err != nil {
		return value.None, err
	}
	request := a[0]
	contentType := header(request, "content-type", mediaNative)
	i := slices.IndexFunc(formats, func(f bodyFormat) bool { return f.media == mediaType(contentType) })
	switch body := request.Get("body"); {
	case i < 0 && len(formats) == 1:
		return value.None, refusal(http.StatusBadRequest, "Expected Content-Type to be %s", formats[0].media)
	case i < 0:
		return value.None, refusal(http.StatusUnsupportedMediaType, "Unsupported Content-Type: %s", contentType)
	case formats[i].decode == nil:
	case body.Kind() != value.KindBytes:
		return value.None, refusal(http.StatusBadRequest, "Request body must be binary data")
	default:
		if body, err = formats[i].decode(body.Bytes()); err == errNoFlatbuffers {
			return value.None, err
		} else if err != nil {
			return value.None, errUndecodable
		}
		request = request.With("body", body)
	}
	return env.Invoke(a[1], request)
}

func encodeResponse(response value.Value, a []value.Value) (value.Value, error) {
	formats, err := formatsOf(a)
	if err != nil {
		return value.None, err
	}
	format := negotiate(formats, header(a[0], "accept", "*/*"))
	if format == nil {
		return value.None, refusal(http.StatusNotAcceptable, "No output strategy was possible for this API request")
	}
	body, err := format.encode(response.Get("body"))
	if err == errNoFlatbuffers {
		return value.None, err
	} else if err != nil {
		return value.None, refusal(http.StatusInternalServerError, "Failed to encode the response body")
	}
	return withHeader(response.With("body", body), "content-type", value.String(format.media))
}

// negotiate returns the format that an Accept header likes best, or nil.
func negotiate(formats []bodyFormat, accept string) (best *bodyFormat) {
	var bestQuality float64
	for entry := range strings.SplitSeq(accept, ",") {
		media, params, _ := mime.ParseMediaType(entry) // A malformed entry matches nothing.
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		i := slices.IndexFunc(formats, func(f bodyFormat) bool {
			family, _, _ := strings.Cut(f.media, "/")
			return media == f.media || media == family+"/*" || media == "*/*"
		})
		if i >= 0 && quality > bestQuality {
			best, bestQuality = &formats[i], quality
		}
	}
	return best
}
