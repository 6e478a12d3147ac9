package sdk

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// Executor runs statements: a [*Client], or a [*Tx] inside its transaction.
type Executor interface {
	Query(ctx context.Context, text string, vars Vars) ([]Result, error)
	send(ctx context.Context, r request) ([]byte, error)
}

// Result is the answer to one statement.
type Result struct {
	// Value is empty if Err, an [*Error], is set.
	Value Raw
	Err   error
	// Time is how long the statement took on the server.
	Time time.Duration

	isLive bool
}

// Decode stores the statement's value in what into points to, or returns its error.
func (r Result) Decode(into any) error {
	if r.Err != nil {
		return r.Err
	}
	return r.Value.Decode(into)
}

// Query runs statements and returns a result for each. If any fails, the error
// is that of the first that failed by its own fault, and the results come too.
func (c *Client) Query(ctx context.Context, text string, vars Vars) ([]Result, error) {
	return decodeResults(c.send(ctx, queryRequest(text, vars)))
}

// Query runs statements and decodes the value of the last. It fails if any does.
func Query[T any](ctx context.Context, db Executor, text string, vars Vars) (T, error) {
	results, err := db.Query(ctx, text, vars)
	last := None
	if len(results) > 0 {
		last = results[len(results)-1].Value
	}
	return decode[T](last, err)
}

func queryRequest(text string, vars Vars) request {
	return request{method: "query", params: []any{text, vars}, abortable: true}
}

func decodeResults(reply []byte, err error) ([]Result, error) {
	if err != nil {
		return nil, err
	}
	var statements []struct {
		Result  part   `cbor:"result"`
		Status  string `cbor:"status"`
		Time    string `cbor:"time"`
		Kind    string `cbor:"kind"`
		Details part   `cbor:"details"`
		Type    string `cbor:"type"`
	}
	if err := decoding.Unmarshal(reply, &statements); err != nil {
		return nil, fmt.Errorf("read the results: %w", err)
	}
	results := make([]Result, len(statements))
	for i, s := range statements {
		r := &results[i]
		r.Time, _ = time.ParseDuration(s.Time) // A result is not lost for the form of its timing.
		if s.Status == "OK" {
			r.Value, r.isLive = Raw(s.Result), s.Type == "live"
			continue
		}
		message, unreadable := decode[string](s.Result, nil)
		if unreadable != nil {
			return nil, unreadable
		}
		if r.Err = newError(s.Kind, message, 0, s.Details); err == nil || isBystander(err) && !isBystander(r.Err) {
			err = r.Err
		}
	}
	return results, err
}

// isBystander reports whether a statement failed only because its transaction did.
func isBystander(err error) bool {
	return errors.Is(err, ErrNotExecuted) || errors.Is(err, ErrCancelled)
}
