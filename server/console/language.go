package console

import (
	"errors"
	"io"
	"net/http"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// These routes lend the page the server's own parser. They run nothing, and read no data.

func serveFunctions(w http.ResponseWriter, _ *http.Request) {
	var functions []value.Value
	for _, f := range builtin.All() {
		if !f.MethodOnly {
			functions = append(functions, value.Array([]value.Value{value.String(f.Name), value.String(f.Signature()), value.String(f.Doc)}))
		}
	}
	respond(w, http.StatusOK, value.Array(functions))
}

func countStatements(text string) (value.Value, error) {
	statements, err := syntax.Parse(text)
	return value.Int(int64(len(statements))), err
}

// parseWith answers with what parse makes of the body, or with 422 and where the mistake is.
func parseWith(parse func(string) (value.Value, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		text, err := io.ReadAll(r.Body)
		var parsed value.Value
		if err == nil {
			parsed, err = parse(string(text))
		}
		if mistake, ok := errors.AsType[*syntax.Error](err); ok {
			respond(w, http.StatusUnprocessableEntity, value.ObjectOf(
				value.Field{Name: "line", Value: value.Int(int64(mistake.Line))},
				value.Field{Name: "column", Value: value.Int(int64(mistake.Column))},
				value.Field{Name: "message", Value: value.String(mistake.Message)}))
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			respond(w, http.StatusOK, parsed)
		}
	}
}

func respond(w http.ResponseWriter, status int, v value.Value) {
	body, err := value.AppendReplyCBOR(nil, v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/cbor")
	w.WriteHeader(status)
	_, _ = w.Write(body) // If the client has left, there is nobody to tell.
}
