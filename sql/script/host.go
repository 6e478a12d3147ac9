package script

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"

	"github.com/dop251/goja"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/value"
)

// install runs the prelude, which builds the script's globals out of the
// functions below and keeps those to itself.
func (r *run) install() {
	program, err := prelude()
	r.check(err)
	natives := r.vm.ToValue(map[string]any{
		"adopt":  r.adopt,
		"text":   func(o *goja.Object) string { return r.wrapped[o].RawString() },
		"part":   r.part,
		"query":  r.query,
		"call":   r.call,
		"send":   r.send,
		"log":    func(level int, text string) { slog.Log(r.ctx, slog.Level(level), "script output", "text", text) },
		"encode": func(text string) goja.ArrayBuffer { return r.vm.NewArrayBuffer([]byte(text)) },
		"decode": func(b goja.ArrayBuffer) string { return strings.ToValidUTF8(string(b.Bytes()), "\uFFFD") },
	})
	setUp := r.function(r.must(r.vm.RunProgram(program)))
	r.classes = r.must(setUp(goja.Undefined(), natives)).ToObject(r.vm)
}

func (r *run) answer(v value.Value, err error) goja.Value {
	r.check(err)
	return r.toJS(v)
}

// adopt makes a new object stand for what a type:: function makes of args.
func (r *run) adopt(o *goja.Object, kind string, args goja.Value) {
	v, err := r.host.Call("type::"+kind, r.fromJS(args).Items())
	r.check(err)
	r.wrapped[o] = v
}

// part returns the first or second half of a record id or a file pointer.
func (r *run) part(o *goja.Object, which int) goja.Value {
	switch v := r.wrapped[o]; v.Kind() {
	case value.KindRecord:
		return r.toJS([]value.Value{value.String(v.Record().Table), v.Record().Key}[which])
	case value.KindFile:
		bucket, key := v.File()
		return r.vm.ToValue([]string{bucket, key}[which])
	}
	return goja.Undefined()
}

func (r *run) query(text string, variables goja.Value) *goja.Promise {
	vars := r.fromJS(variables)
	if vars.Kind() != value.KindObject {
		panic(r.vm.NewTypeError("a query's variables must be a plain object"))
	}
	return r.later(func() goja.Value { return r.answer(r.host.Query(text, vars.Fields())) })
}

func (r *run) call(name string, args goja.Value) goja.Value {
	if builtin.Lookup(name) == nil {
		panic(r.vm.NewTypeError("there is no built-in function %s", name))
	}
	return r.answer(r.host.Call(name, r.fromJS(args).Items()))
}

// send promises the status and its text, the final URL, the headers and the body.
func (r *run) send(method, url string, headers [][]string, body goja.ArrayBuffer) *goja.Promise {
	req, err := http.NewRequestWithContext(r.ctx, method, url, bytes.NewReader(bytes.Clone(body.Bytes())))
	r.check(err)
	for _, pair := range headers {
		if len(pair) != 2 {
			r.check(fmt.Errorf("a header has %d parts", len(pair)))
		}
		req.Header.Add(pair[0], pair[1])
	}
	return r.later(func() goja.Value {
		response, content, err := builtin.Send(r.host.Capabilities(), r.host.Txn(), req)
		r.check(err)
		var pairs []any
		for name, texts := range response.Header {
			pairs = append(pairs, r.vm.NewArray(name, strings.Join(texts, ", ")))
		}
		return r.vm.NewArray(response.StatusCode, http.StatusText(response.StatusCode), response.Request.URL.String(),
			r.vm.NewArray(pairs...), r.vm.NewArrayBuffer(content))
	})
}
