package fault

import (
	"errors"
	"fmt"
	"time"

	"github.com/varodb/varo/sql/value"
)

// Errors that carry nothing.
var (
	ErrNotExecuted   = coded(KindQuery, CodeNotExecuted, "NotExecuted", "The query was not executed due to a failed transaction")
	ErrCancelled     = coded(KindQuery, CodeCancelled, "Cancelled", "The query was not executed due to a cancelled transaction")
	ErrNoNamespace   = coded(KindValidation, CodeInvalidRequest, "NamespaceEmpty", "Specify a namespace to use")
	ErrNoDatabase    = coded(KindValidation, CodeInvalidRequest, "DatabaseEmpty", "Specify a database to use")
	ErrNoLiveQueries = coded(KindConfiguration, CodeNoLiveQueries, "LiveQueryNotSupported", "This connection cannot carry live queries")
)

func coded(kind string, code int, detail, message string) error {
	return detailed(kind, code, detail, value.None, message)
}

func detailed(kind string, code int, detail string, fields value.Value, message string) error {
	return &Error{Kind: kind, Code: code, Detail: detail, Fields: fields, Message: message}
}

// Invalid refuses a query or its input. The format may wrap an error with %w.
func Invalid(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: KindValidation, Code: CodeGeneral, Message: err.Error(), Cause: errors.Unwrap(err)}
}

// Unsupported refuses a feature that Varo does not have.
func Unsupported(what string) error { return Invalid("%s is not supported", what) }

// Parse refuses a request that cannot be decoded.
func Parse(message string) error { return coded(KindValidation, CodeParse, "Parse", message) }

// InvalidRequest refuses a request with a malformed envelope.
func InvalidRequest(message string) error {
	return coded(KindValidation, CodeInvalidRequest, "InvalidRequest", message)
}

// InvalidParams refuses the parameters of a method.
func InvalidParams(message string) error {
	return coded(KindValidation, CodeInvalidParams, "InvalidParams", message)
}

// InvalidParameter refuses to set a protected variable, named without its $.
func InvalidParameter(name string) error {
	return detailed(KindValidation, CodeInvalidRequest, "InvalidParameter", field("name", name),
		fmt.Sprintf("'%s' is a protected variable and cannot be set", name))
}

// InvalidContent refuses the operand of CONTENT or REPLACE.
func InvalidContent(v value.Value) error { return invalidData("InvalidContent", "CONTENT", v) }

// InvalidMerge refuses the operand of MERGE.
func InvalidMerge(v value.Value) error { return invalidData("InvalidMerge", "MERGE", v) }

func invalidData(detail, clause string, v value.Value) error {
	text := v.String()
	return detailed(KindValidation, CodeInvalidRequest, detail, field("value", text),
		fmt.Sprintf("Cannot use %s in a %s clause", text, clause))
}

// subjects are the things that the protocol names in details, with the field
// that holds the name.
var subjects = map[string]struct{ detail, field string }{
	"method":      {"Method", "name"},
	"session":     {"Session", "id"},
	"record":      {"Record", "id"},
	"table":       {"Table", "name"},
	"namespace":   {"Namespace", "name"},
	"database":    {"Database", "name"},
	"transaction": {"Transaction", ""},
}

func existence(kind, what, name, predicate string) *Error {
	subject := subjects[what]
	e := &Error{Kind: kind, Code: CodeGeneral, Detail: subject.detail, Message: fmt.Sprintf("The %s '%s' %s", what, name, predicate)}
	if subject.field != "" {
		e.Fields = field(subject.field, name)
	}
	return e
}

// NotFound says that a table, record, index, method and so on does not exist.
func NotFound(what, name string) error {
	e := existence(KindNotFound, what, name, "does not exist")
	if what == "method" {
		e.Code = CodeMethodNotFound
	}
	return e
}

// AlreadyExists says that a table, record, index and so on exists.
func AlreadyExists(what, name string) error {
	return existence(KindAlreadyExists, what, name, "already exists")
}

// NotAllowed refuses a capability: detail is Function, Method, Target or Scripting.
func NotAllowed(detail, name string) error {
	if detail == "Scripting" {
		return coded(KindNotAllowed, CodeNotAllowed, detail, "Scripting functions are not allowed")
	}
	return detailed(KindNotAllowed, CodeNotAllowed, detail, field("name", name), fmt.Sprintf("%s '%s' is not allowed", detail, name))
}

// Auth says why authentication failed: detail is InvalidAuth, TokenExpired,
// SessionExpired, UnexpectedAuth, MissingUserOrPass, NoSigninTarget, InvalidPass,
// TokenMakingFailed or InvalidSignup.
func Auth(detail, message string) error { return auth(detail, value.None, message) }

// InvalidRole refuses a role that does not exist.
func InvalidRole(name string) error {
	return auth("InvalidRole", field("name", name), fmt.Sprintf("The role '%s' does not exist", name))
}

// Forbidden refuses an action that the actor's roles do not allow.
func Forbidden(actor, action, resource string) error {
	fields := field("actor", actor).With("action", value.String(action)).With("resource", value.String(resource))
	return auth("NotAllowed", fields, "Not enough permissions to perform this action")
}

func auth(detail string, fields value.Value, message string) error {
	code := CodeAuth
	if detail == "SessionExpired" {
		code = CodeGeneral
	}
	return detailed(KindNotAllowed, code, "Auth", details(detail, fields), message)
}

// TimedOut says that a query ran longer than d.
func TimedOut(d time.Duration) error {
	limit := value.DurationOf(d)
	return detailed(KindQuery, CodeTimedOut, "TimedOut", value.None.With("duration", limit),
		fmt.Sprintf("The query was not executed because it exceeded the timeout: %s", limit))
}

// Thrown is the error of a THROW statement.
func Thrown(text string) error { return coded(KindThrown, CodeThrown, "", "An error occurred: "+text) }

// BadLiveQuery refuses the configuration of a live query.
func BadLiveQuery(message string) error {
	return coded(KindConfiguration, CodeBadLiveQuery, "BadLiveQueryConfig", message)
}

// BadGraphQL refuses a GraphQL request that the configuration does not serve.
func BadGraphQL(message string) error {
	return coded(KindConfiguration, CodeBadGraphQL, "BadGraphqlConfig", message)
}

// Serialization says that a reply cannot be encoded.
func Serialization(cause error) error {
	return &Error{Kind: KindSerialization, Code: CodeSerialization, Detail: "Serialization", Message: cause.Error(), Cause: cause}
}

// Deserialization says that a value cannot be decoded.
func Deserialization(cause error) error {
	return &Error{Kind: KindSerialization, Code: CodeDeserialization, Detail: "Deserialization", Message: cause.Error(), Cause: cause}
}
