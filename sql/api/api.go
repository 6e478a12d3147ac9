// Package api runs the endpoints of DEFINE API. An endpoint's PERMISSIONS
// decide who may call it; its middleware and handler then run without table
// permissions. A request that fails changes nothing, and its response says no
// more than the handler meant it to.
package api

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"uuid"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

const (
	nativeMedia     = "application/vnd.surrealdb.native"
	requestIDHeader = "x-surreal-request-id"
)

var errNotResponse = errors.New("a handler must return an object with a status, headers and a body")

// thrownByHandler marks text that is meant for the caller.
type thrownByHandler struct{ error }

// Invoke is api::invoke: a request from inside a query, whose body is a value.
func Invoke(t *exec.Tx, path string, request value.Value) (value.Value, error) {
	if request.IsNone() {
		request = value.Object(nil)
	}
	headers := lowerCased(request.Get("headers"))
	for name, otherwise := range map[string]string{"accept": nativeMedia + ";q=0.9, */*;q=0.8", "content-type": nativeMedia} {
		if headers.Get(name).IsNone() {
			headers = headers.With(name, value.String(otherwise))
		}
	}
	return Serve(t, path, request.With("headers", headers))
}

// Serve answers {method, headers, query, body} with {status, headers, body}.
func Serve(t *exec.Tx, path string, request value.Value) (value.Value, error) {
	id, method := value.String(uuid.New().String()), "get"
	if given := request.Get("method"); !given.IsNone() {
		method = strings.ToLower(given.RawString())
	}
	request = value.Object(value.Fields{
		{Name: "body", Value: request.Get("body")},
		{Name: "context", Value: objectOr(request.Get("context"))},
		{Name: "headers", Value: lowerCased(request.Get("headers")).With(requestIDHeader, id)},
		{Name: "method", Value: value.String(method)},
		{Name: "query", Value: objectOr(request.Get("query"))},
		{Name: "request_id", Value: id},
	})
	response, err := dispatch(t, path, method, request)
	if err != nil {
		return value.None, err
	}
	return value.Object(value.Fields{
		{Name: "body", Value: response.Get("body")},
		{Name: "headers", Value: response.Get("headers").With(requestIDHeader, id)},
		{Name: "request_id", Value: id},
		{Name: "status", Value: response.Get("status")},
	}), nil
}

func dispatch(t *exec.Tx, path, method string, request value.Value) (value.Value, error) {
	db, err := t.Database()
	if err != nil {
		return value.None, err
	}
	r, found := find(db, path)
	if !found {
		return refusal(http.StatusNotFound, "Not found"), nil
	}
	configs, handler := []*syntax.APIConfig{&r.Def.Config}, r.Def.Fallback
	if db.APIConfig != nil {
		configs = slices.Insert(configs, 0, db.APIConfig)
	}
	if at := slices.IndexFunc(r.Def.Actions, func(a syntax.APIAction) bool { return slices.Contains(a.Methods, method) }); at >= 0 {
		configs, handler = append(configs, &r.Def.Actions[at].Config), r.Def.Actions[at].Then
	}
	if handler == nil {
		return refusal(http.StatusNotFound, "Not found"), nil
	}
	request = request.With("params", value.Object(r.params))
	var middleware []*syntax.Call
	for _, config := range configs {
		if ok, err := t.Permits(&config.Permission, value.Fields{{Name: "request", Value: request}}); !ok {
			return refusal(http.StatusForbidden, "Permission denied: You are not allowed to access this resource"), err
		}
		middleware = append(middleware, config.Middleware...)
	}
	response, err := t.Trusted(func(t *exec.Tx) (value.Value, error) { return chain(t, middleware, handler)([]value.Value{request}) })
	if err != nil {
		return failure(t, r.Path, err)
	}
	return response, nil
}

// chain returns $next for the middleware that comes before the given ones.
func chain(t *exec.Tx, middleware []*syntax.Call, handler syntax.Expr) builtin.Native {
	return func(args []value.Value) (response value.Value, err error) {
		if len(args) == 0 || args[0].Kind() != value.KindObject {
			return value.None, errors.New("$next needs the request")
		}
		if len(middleware) == 0 {
			response, err = t.EvalDefined(handler, value.Fields{{Name: "request", Value: args[0]}})
			if err != nil && fault.From(err).Kind == fault.KindThrown {
				err = thrownByHandler{err}
			}
		} else {
			response, err = callMiddleware(t, middleware[0], args[0], chain(t, middleware[1:], handler))
		}
		if err != nil {
			return value.None, err
		}
		return completed(response)
	}
}

func callMiddleware(t *exec.Tx, call *syntax.Call, request value.Value, next builtin.Native) (value.Value, error) {
	args := []value.Value{request, value.Closure(next)}
	for _, e := range call.Args {
		arg, err := t.EvalDefined(e, nil)
		if err != nil {
			return value.None, err
		}
		args = append(args, arg)
	}
	return t.Call(call.Name, args)
}

// completed fills in what a response leaves out.
func completed(response value.Value) (value.Value, error) {
	status := response.Get("status")
	if status.IsNone() {
		status = value.Int(http.StatusOK)
	}
	if response.Kind() != value.KindObject || status.Kind() != value.KindInt {
		return value.None, errNotResponse
	}
	return response.With("status", status).With("headers", lowerCased(response.Get("headers"))).With("context", objectOr(response.Get("context"))), nil
}

func failure(t *exec.Tx, path string, cause error) (value.Value, error) {
	if err := t.Context().Err(); err != nil {
		return value.None, cause
	}
	var withStatus interface {
		error
		HTTPStatus() int
	}
	known := fault.From(cause)
	switch {
	case errors.As(cause, &withStatus):
		return refusal(withStatus.HTTPStatus(), withStatus.Error()), nil
	case known.Detail == "TimedOut":
		return refusal(http.StatusInternalServerError, "deadline has elapsed"), nil
	case errors.As(cause, new(thrownByHandler)) || cause == errNotResponse:
		return refusal(http.StatusInternalServerError, cause.Error()), nil
	}
	// The message can quote the request, and with it a password.
	t.Logger().Warn("an API handler failed", "path", path, "kind", known.Kind, "detail", known.Detail)
	return refusal(http.StatusInternalServerError, "").Without("body"), nil
}

func refusal(status int, body string) value.Value {
	return value.Object(value.Fields{
		{Name: "body", Value: value.String(body)}, {Name: "headers", Value: value.Object(nil)}, {Name: "status", Value: value.Int(int64(status))},
	})
}

func objectOr(v value.Value) value.Value {
	if v.Kind() != value.KindObject {
		return value.Object(nil)
	}
	return v
}

func lowerCased(headers value.Value) value.Value {
	fields := objectOr(headers).CloneFields(0)
	for i := range fields {
		fields[i].Name = strings.ToLower(fields[i].Name)
	}
	return value.ObjectOf(fields...)
}
