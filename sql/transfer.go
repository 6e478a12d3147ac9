package sql

import (
	"context"
	"errors"
	"io"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/transfer"
)

// Export writes one snapshot of the selected database as SurrealQL.
func (s *Session) Export(ctx context.Context, w io.Writer, options schema.ExportOptions) error {
	state, err := s.admitted()
	if err != nil {
		return err
	}
	return s.engine.exec.Read(ctx, *state, func(t *exec.Tx) error {
		if err := t.Allow(auth.View, auth.Any, syntax.LevelDatabase); err != nil {
			return err
		}
		db, err := t.Database()
		if err != nil {
			return err
		}
		options.IsEdge, options.RedactKeys = t.IsEdge, t.Allow(auth.Edit, auth.Access, syntax.LevelDatabase) != nil
		return schema.Export(w, t.Txn(), db, options)
	})
}

// Import runs a stream of SurrealQL. It stops at the first statement or BEGIN
// block that fails, and returns that one's result: all before it are kept, and
// nothing from it on.
func (s *Session) Import(ctx context.Context, r io.Reader) (Results, error) {
	state, err := s.admitted()
	if err != nil {
		return nil, err
	}
	if err := s.engine.exec.Read(ctx, *state, func(t *exec.Tx) error { return t.Allow(auth.Edit, auth.Any, syntax.LevelDatabase) }); err != nil {
		return nil, err
	}
	importer := *state
	importer.Live = nil
	request := s.engine.exec.NewRequest(ctx, importer, nil)
	defer request.Close()
	request.DiscardImportedRows()
	err = transfer.Import(ctx, request, r)
	if stopped, ok := errors.AsType[*transfer.Stopped](err); ok && stopped.Ran {
		return Results{{Err: err}}, nil
	}
	return nil, err
}
