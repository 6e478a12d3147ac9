package builtin

import (
	"bytes"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// The examples have no answer, which would depend on the other server.
func init() {
	const answer = " A JSON response is parsed, `application/octet-stream` stays bytes, and any other is text."
	declare("http::head(url string, headers? object) none", "Sends a HEAD request, and fails unless the status is 2xx.",
		"('https://example.com/')", request(http.MethodHead, 1)).writes()
	declare("http::get(url string, headers? object) any", "Sends a GET request, and fails unless the status is 2xx."+answer,
		"('https://example.com/items', { accept: 'application/json' })", request(http.MethodGet, 1)).writes()
	declare("http::delete(url string, headers? object) any", "Sends a DELETE request, and answers as `http::get` does.",
		"('https://example.com/items/1')", request(http.MethodDelete, 1)).writes()
	for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodPatch} {
		declare("http::"+strings.ToLower(method)+"(url string, body? any, headers? object) any",
			"Sends a "+method+" request, and answers as `http::get` does. Bytes and text go as they are, any other body as JSON.",
			"('https://example.com/items/1', { done: true })", request(method, 2)).writes()
	}
}

// Send makes a request for a statement, if the capabilities allow its target.
// It returns the response with its whole body, which has been closed.
func Send(caps *auth.Capabilities, txn kv.Txn, req *http.Request) (*http.Response, []byte, error) {
	if err := txn.BeforeEffect(); err != nil {
		return nil, nil, err
	}
	if req.UserAgent() == "" {
		req.Header.Set("User-Agent", "Varo")
	}
	response, err := caps.HTTPClient().Do(req)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }() // Nothing is lost once it is read.
	body, err := io.ReadAll(io.LimitReader(response.Body, MaxResponseBytes+1))
	if len(body) > MaxResponseBytes {
		return nil, nil, fmt.Errorf("the response from %s is longer than %d bytes", req.URL.Host, MaxResponseBytes)
	}
	return response, body, err
}

// request returns the body of a function whose headers are at a[headersAt],
// with any content before them.
func request(method string, headersAt int) body {
	return func(env Env, a []value.Value) (value.Value, error) {
		content, header := encodeContent(itemOr(a[:min(headersAt, len(a))], 1, value.None))
		req, err := http.NewRequestWithContext(env.Context(), method, a[0].Str(), bytes.NewReader(content))
		if err != nil {
			return value.None, invalid("%v", err)
		}
		req.Header = header
		if len(a) > headersAt {
			for _, f := range a[headersAt].Fields() {
				req.Header.Set(f.Name, display(f.Value))
			}
		}
		response, content, err := Send(env.Capabilities(), env.Txn(), req)
		switch {
		case err != nil:
			return value.None, err
		case response.StatusCode/100 != 2:
			return value.None, fmt.Errorf("%s answered %d %s", req.URL.Host, response.StatusCode, http.StatusText(response.StatusCode))
		case method == http.MethodHead:
			return value.None, nil
		}
		return decodeContent(response.Header.Get("Content-Type"), content)
	}
}

func encodeContent(v value.Value) ([]byte, http.Header) {
	switch v.Kind() {
	case value.KindNone:
		return nil, http.Header{}
	case value.KindBytes:
		return v.Bytes(), http.Header{}
	case value.KindString:
		return []byte(v.Str()), http.Header{}
	}
	return value.AppendJSON(nil, v), http.Header{"Content-Type": {mediaJSON}}
}

func decodeContent(contentType string, content []byte) (value.Value, error) {
	switch media := mediaType(contentType); {
	case media == mediaBytes:
		return value.Bytes(content), nil
	case len(content) == 0 && !strings.HasPrefix(media, "text/"):
		return value.None, nil
	case media == mediaJSON || strings.HasSuffix(media, "+json"):
		return syntax.ParseJSON(content)
	}
	return lossyText(content), nil
}

// mediaType drops parameters such as the charset; it is empty when malformed.
func mediaType(contentType string) string {
	media, _, _ := mime.ParseMediaType(contentType)
	return media
}
