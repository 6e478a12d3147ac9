package server

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

const defaultKeyLimit = 100

// keyStatements gives, for each HTTP method, the statement on a table and on a record.
var keyStatements = map[string]struct{ table, record rowStatement }{
	http.MethodPost:   {createRows, createRows},
	http.MethodPut:    {updateRows, upsertRows},
	http.MethodPatch:  {mergeRows, upsertMerge},
	http.MethodDelete: {deleteRows, deleteRows},
}

// serveKey answers /key/{table} and /key/{table}/{id}.
func serveKey(x *httpCall) error {
	what, err := keyTarget(x.request.PathValue("table"), x.request.PathValue("id"))
	if err != nil {
		return err
	}
	if x.request.Method == http.MethodGet {
		return x.selectKeys(what)
	}
	statements, ok := keyStatements[x.request.Method]
	if !ok {
		x.Header().Set("Allow", "GET, POST, PUT, PATCH, DELETE")
		return &httpError{http.StatusMethodNotAllowed, errors.New("/key does not take this method")}
	}
	statement := statements.table
	if what.Kind() == value.KindRecord {
		statement = statements.record
	}
	var data value.Value
	if statement.withData != "" {
		if data, err = x.keyBody(); err != nil {
			return err
		}
	}
	return x.respondToStatements(statement.bind(what, data))
}

func keyTarget(table, id string) (value.Value, error) {
	if id == "" {
		return value.Table(table), nil
	}
	key := value.String(id)
	if parsed, err := syntax.ParseJSON([]byte(id)); err == nil && json.Valid([]byte(id)) {
		if key, err = value.RecordKey(parsed); err != nil {
			return value.None, err
		}
	}
	return value.Record(table, key), nil
}

// keyBody reads a record's content: CBOR, or a SurrealQL literal such as JSON.
func (x *httpCall) keyBody() (value.Value, error) {
	if x.contentType() == mediaCBOR {
		return x.decodeBody()
	}
	body, err := x.body()
	if err != nil || len(body) == 0 {
		return value.None, err
	}
	if err := admitDecoded(x.ctx, &x.memory, formatJSON, body); err != nil {
		return value.None, err
	}
	text := string(body)
	if err := checkUTF8("the body", text); err != nil {
		return value.None, err
	}
	return syntax.ParseValue(text)
}

func (x *httpCall) selectKeys(what value.Value) error {
	parameters := x.request.URL.Query()
	_, vars := selectRows.bind(what, value.None)
	for name, number := range map[string]uint64{"limit": defaultKeyLimit, "start": 0} {
		if parameters.Has(name) {
			var err error
			if number, err = strconv.ParseUint(parameters.Get(name), 10, 63); err != nil {
				return invalidRequest(name + " must be a whole number that is not negative")
			}
		}
		vars.Set("rpc_"+name, value.Int(int64(number)))
	}
	if !parameters.Has("fields") {
		return x.respondToStatements("SELECT * FROM $rpc_what LIMIT $rpc_limit START $rpc_start", vars)
	}
	var fields []value.Value
	for _, field := range parameters["fields"] {
		fields = append(fields, safeString(field))
	}
	vars.Set("rpc_data", value.Array(fields))
	return x.respondToStatements("SELECT type::fields($rpc_data) FROM $rpc_what LIMIT $rpc_limit START $rpc_start", vars)
}
