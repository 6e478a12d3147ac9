package sdk

import (
	"errors"
	"slices"
)

// What can happen to a connection.
var (
	// ErrClosed says that the client or subscription was closed.
	ErrClosed = errors.New("closed")
	// ErrDisconnected says that the connection broke, or could not be made again
	// in time. Unless the error is also ErrOutcomeUnknown, the call had no effect.
	ErrDisconnected = errors.New("not connected")
	// ErrOutcomeUnknown says that a call was sent, but the connection or the
	// context ended before its reply. It may or may not have taken effect.
	ErrOutcomeUnknown = errors.New("the outcome of the call is unknown")
	// ErrSignedOut says that the server refused the client's sign-in after a
	// reconnection. Calls fail until the client signs in again, or signs out.
	ErrSignedOut = errors.New("the sign-in could not be restored")
	// ErrMissedChanges marks a gap in a subscription, which then goes on.
	ErrMissedChanges = errors.New("the subscription may have missed changes")
	// ErrKilled says that the server ended a subscription.
	ErrKilled = errors.New("the live query was killed")
)

// The kinds of [Error], for errors.Is.
var (
	ErrNotFound      = kind("not found", "NotFound")
	ErrAlreadyExists = kind("already exists", "AlreadyExists")
	ErrInvalid       = kind("invalid query or value", "Validation")
	ErrThrown        = kind("thrown", "Thrown")
	ErrNotAllowed    = kind("not allowed", "NotAllowed")
	// ErrAuth is the part of ErrNotAllowed that is about who the caller is.
	ErrAuth     = kind("authentication or permission failed", "NotAllowed", "Auth")
	ErrConflict = kind("transaction conflict", "Query", "TransactionConflict")
	ErrTimedOut = kind("timed out on the server", "Query", "TimedOut")
	// ErrNotExecuted and ErrCancelled are for the statements before and after the
	// one that failed a transaction.
	ErrNotExecuted = kind("not executed", "Query", "NotExecuted")
	ErrCancelled   = kind("cancelled", "Query", "Cancelled")
)

func kind(message, kind string, details ...string) error {
	return &Error{Kind: kind, Details: details, Message: message}
}

// Error is the server's refusal of a call or a statement.
type Error struct {
	// Kind is Validation, NotFound, AlreadyExists, NotAllowed, Query,
	// Configuration, Serialization, Thrown or Internal.
	Kind string
	// Details narrows the kind, as in ["Record"] or ["Auth", "TokenExpired"].
	Details []string
	// Fields names what failed, as in {"id": "user:1"}.
	Fields map[string]any
	// Code is the RPC code. A statement's error has none.
	Code    int
	Message string
}

func (e *Error) Error() string { return e.Message }

// Is reports whether target is an *Error of the same kind, whose details e's start with.
func (e *Error) Is(target error) bool {
	t, ok := target.(*Error)
	return ok && t.Kind == e.Kind && len(t.Details) <= len(e.Details) && slices.Equal(t.Details, e.Details[:len(t.Details)])
}

func newError(kind, message string, code int, details part) *Error {
	e := &Error{Kind: kind, Message: message, Code: code}
	_ = unmarshal(details, &e.Fields) // An error without details is still the answer.
	for {
		detail, ok := e.Fields["kind"].(string)
		if !ok {
			return e
		}
		e.Details = append(e.Details, detail)
		e.Fields, _ = e.Fields["details"].(map[string]any)
	}
}

// isRefusal tells the server's answer from a failure to get one.
func isRefusal(err error) bool {
	_, ok := errors.AsType[*Error](err)
	return ok
}

// unknownOutcome is the failure of a call that was sent and not answered.
type unknownOutcome struct{ cause error }

func (e unknownOutcome) Error() string { return ErrOutcomeUnknown.Error() + ": " + e.cause.Error() }

func (e unknownOutcome) Unwrap() []error { return []error{ErrOutcomeUnknown, e.cause} }
