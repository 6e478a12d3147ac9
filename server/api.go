package server

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"uuid"

	"github.com/varodb/varo/sql/value"
)

// serveAPI passes a request to the handler that DEFINE API gave its path.
func serveAPI(x *httpCall) error {
	x.Header().Set("X-Surreal-Request-Id", uuid.New().String())
	request, err := x.apiRequest()
	if err != nil {
		return err
	}
	x.session.Select(x.request.PathValue("ns"), x.request.PathValue("db"))
	response, err := x.session.InvokeAPI(x.ctx, "/"+x.request.PathValue("path"), request)
	if err != nil {
		return err
	}
	return x.respondFromAPI(response)
}

func (x *httpCall) apiRequest() (value.Value, error) {
	query, err := x.urlParameters()
	if err != nil {
		return value.None, err
	}
	content, err := x.body()
	if err != nil {
		return value.None, err
	}
	body := value.None
	if len(content) > 0 {
		body = value.Bytes(content)
	}
	var headers []value.Field
	for name, values := range x.request.Header {
		headers = append(headers, value.Field{Name: strings.ToLower(name), Value: safeString(strings.Join(values, ", "))})
	}
	return value.Object(value.Fields{
		{Name: "body", Value: body},
		{Name: "headers", Value: value.ObjectOf(headers...)},
		{Name: "method", Value: value.String(strings.ToLower(x.request.Method))},
		{Name: "query", Value: value.Object(query)},
	}), nil
}

func (x *httpCall) respondFromAPI(response value.Value) error {
	status := int64(http.StatusOK)
	if given := response.Get("status"); !given.IsNone() {
		var whole bool
		if status, whole = given.AsInt(); !whole || status < 200 || status > 599 {
			return &httpError{http.StatusInternalServerError, fmt.Errorf("the API answered with the status %s", given)}
		}
	}
	mediaType, content, err := x.encodeAPIBody(response.Get("body"))
	if err != nil {
		return err
	}
	if headers := response.Get("headers"); headers.Kind() == value.KindObject {
		for _, header := range headers.Fields() {
			x.Header().Set(header.Name, header.Value.RawString())
		}
	}
	x.respond(int(status), cmp.Or(x.Header().Get("Content-Type"), mediaType), content)
	return nil
}

// encodeAPIBody sends bytes and text as they are, and other values as the client prefers.
func (x *httpCall) encodeAPIBody(body value.Value) (mediaType string, content []byte, err error) {
	switch body.Kind() {
	case value.KindNone:
		return mediaText, nil, nil
	case value.KindBytes:
		return mediaBinary, body.Bytes(), nil
	case value.KindString:
		return mediaText, []byte(body.Str()), nil
	default:
		if mediaType, err = x.accept(mediaJSON, mediaCBOR); err != nil {
			return "", nil, err
		}
		e := encoder{format: formatOf(mediaType)}
		err = e.value(body)
		return mediaType, e.buf, err
	}
}
