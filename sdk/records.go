package sdk

import (
	"context"
	"fmt"
)

// Target is a [Table] or a [RecordID].
type Target interface{ Table | RecordID }

func invoke(ctx context.Context, db Executor, method string, params ...any) ([]byte, error) {
	return db.send(ctx, request{method: method, params: params, abortable: true})
}

// onRecord calls a method that acts on one record, which has to exist.
func onRecord[T any](ctx context.Context, db Executor, method string, id RecordID, data ...any) (record T, err error) {
	if _, many := id.Key.(Range); many || id.IsZero() {
		return record, fmt.Errorf("%w: %q is not the id of one record", ErrInvalid, id)
	}
	result, err := invoke(ctx, db, method, append([]any{id}, data...)...)
	if err == nil && isNothing(result) {
		err = &Error{
			Kind: "NotFound", Details: []string{"Record"}, Fields: map[string]any{"id": id.String()},
			Message: fmt.Sprintf("The record '%s' does not exist, or is not permitted", id),
		}
	}
	return decode[T](result, err)
}

// Get returns a record. One that is missing, or that permissions hide, is [ErrNotFound].
func Get[T any](ctx context.Context, db Executor, id RecordID) (T, error) {
	return onRecord[T](ctx, db, "select", id)
}

// Select returns the records of a table, or those that an id with a [Range] spans.
func Select[T any, W Target](ctx context.Context, db Executor, what W) ([]T, error) {
	return Query[[]T](ctx, db, "SELECT * FROM $what", Vars{"what": what})
}

// Create makes a record, and returns it. In a table, it takes data's id or a
// random one. A record that exists is [ErrAlreadyExists]. If permissions refuse
// or hide the record, the server answers nothing, which is [ErrNotAllowed].
func Create[T any, W Target](ctx context.Context, db Executor, what W, data any) (T, error) {
	return written[T](invoke(ctx, db, "create", what, data))
}

func written[T any](result []byte, err error) (T, error) {
	if err == nil && isNothing(result) {
		err = &Error{Kind: "NotAllowed", Message: "Permissions refuse the write, or hide the written record"}
	}
	return decode[T](result, err)
}

// Insert makes a record of each row, all or none, and returns them.
func Insert[T any](ctx context.Context, db Executor, table Table, rows []T) ([]T, error) {
	return decode[[]T](invoke(ctx, db, "insert", table, rows))
}

// Update replaces the content of a record that exists, and returns it.
func Update[T any](ctx context.Context, db Executor, id RecordID, data any) (T, error) {
	return onRecord[T](ctx, db, "update", id, data)
}

// Upsert replaces the content of a record or makes it, and returns it.
func Upsert[T any](ctx context.Context, db Executor, id RecordID, data any) (T, error) {
	return written[T](invoke(ctx, db, "upsert", id, data))
}

// Merge sets the given fields of a record that exists, and returns it.
func Merge[T any](ctx context.Context, db Executor, id RecordID, fields any) (T, error) {
	return onRecord[T](ctx, db, "merge", id, fields)
}

// Operation is a step of a JSON Patch. A live query with DIFF sends a []Operation.
type Operation struct {
	Op    string `cbor:"op"`
	Path  string `cbor:"path"`
	From  string `cbor:"from,omitempty"`
	Value any    `cbor:"value"`
}

// Patch applies a JSON Patch to a record that exists, and returns it.
func Patch[T any](ctx context.Context, db Executor, id RecordID, operations ...Operation) (T, error) {
	return onRecord[T](ctx, db, "patch", id, operations)
}

// Delete deletes a record that exists, and returns what it held.
func Delete[T any](ctx context.Context, db Executor, id RecordID) (T, error) {
	return onRecord[T](ctx, db, "delete", id)
}

// Relate makes an edge between two records, and returns it. data may be nil.
func Relate[T any, W Target](ctx context.Context, db Executor, from RecordID, edge W, to RecordID, data any) (T, error) {
	return written[T](invoke(ctx, db, "relate", from, edge, to, data))
}

// Run calls a built-in or a defined function, such as "fn::greet".
func Run[T any](ctx context.Context, db Executor, function string, args ...any) (T, error) {
	return decode[T](invoke(ctx, db, "run", function, None, args))
}
