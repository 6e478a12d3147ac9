// Package fault gives errors the kinds, codes and details that clients branch on.
//
// An error of any other type is Internal, so only errors of another kind need a
// constructor from here. Wrapping one with %w keeps its kind.
package fault

import (
	"context"
	"errors"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/value"
)

// The kinds of error.
const (
	KindValidation    = "Validation"
	KindNotFound      = "NotFound"
	KindAlreadyExists = "AlreadyExists"
	KindNotAllowed    = "NotAllowed"
	KindQuery         = "Query"
	KindConfiguration = "Configuration"
	KindSerialization = "Serialization"
	KindThrown        = "Thrown"
	KindInternal      = "Internal"
)

// The codes of errors.
const (
	CodeGeneral         = -32000
	CodeAuth            = -32002
	CodeNotExecuted     = -32003
	CodeTimedOut        = -32004
	CodeCancelled       = -32005
	CodeThrown          = -32006
	CodeSerialization   = -32007
	CodeDeserialization = -32008
	CodeConflict        = -32009
	CodeInvalidRequest  = -32600
	CodeMethodNotFound  = -32601
	CodeNotAllowed      = -32602
	CodeInvalidParams   = -32603
	CodeNoLiveQueries   = -32604
	CodeBadLiveQuery    = -32605
	CodeBadGraphQL      = -32606
	CodeParse           = -32700
)

// Error is an error as the protocol carries it. It must not be changed.
type Error struct {
	Kind    string
	Code    int
	Message string
	Detail  string      // details.kind, or empty if there are no details.
	Fields  value.Value // details.details, or NONE.
	Cause   error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Details returns the protocol's details object, or NONE.
func (e *Error) Details() value.Value { return details(e.Detail, e.Fields) }

func details(kind string, fields value.Value) value.Value {
	if kind == "" {
		return value.None
	}
	object := field("kind", kind)
	if fields.IsNone() {
		return object
	}
	return object.With("details", fields)
}

func field(name, text string) value.Value {
	return value.Object(value.Fields{{Name: name, Value: value.String(text)}})
}

// From classifies any error, and returns nil for nil. The message is that of the
// whole chain.
func From(err error) *Error {
	if err == nil {
		return nil
	}
	e := Error{Kind: KindInternal, Code: CodeGeneral}
	if known, ok := errors.AsType[*Error](err); ok {
		if err == error(known) {
			return known
		}
		e = *known
	} else if _, ok := errors.AsType[*value.OperandError](err); ok {
		e.Kind = KindValidation
	} else if errors.Is(err, kv.ErrConflict) {
		return &Error{
			Kind: KindQuery, Code: CodeConflict, Detail: "TransactionConflict", Cause: err,
			Message: "Transaction conflict: another transaction changed what this one read. This transaction can be retried",
		}
	} else if errors.Is(err, context.Canceled) {
		e = Error{Kind: KindQuery, Code: CodeCancelled, Detail: "Cancelled"}
	}
	e.Message, e.Cause = err.Error(), err
	return &e
}
