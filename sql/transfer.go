package sql

import (
	"context"
	"errors"
	"io"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/tabular"
	"github.com/varodb/varo/sql/transfer"
)

// Export writes one snapshot of the selected database as SurrealQL.
func (s *Session) Export(ctx context.Context, w io.Writer, options schema.ExportOptions) error {
	return s.readDatabase(ctx, func(t *exec.Tx, db *catalog.Database) error {
		options.IsEdge, options.RedactKeys = t.IsEdge, t.Allow(auth.Edit, auth.Access, syntax.LevelDatabase) != nil
		return schema.Export(w, t.Txn(), db, options)
	})
}

// ExportTable writes one snapshot of a table as CSV, TSV, JSON or JSON Lines.
func (s *Session) ExportTable(ctx context.Context, w io.Writer, table string, format tabular.Format) error {
	return s.readDatabase(ctx, func(t *exec.Tx, db *catalog.Database) error {
		return transfer.ExportTable(w, t.Txn(), db, table, format)
	})
}

// readDatabase runs work on a snapshot, for a caller who may see all of the database.
func (s *Session) readDatabase(ctx context.Context, work func(*exec.Tx, *catalog.Database) error) error {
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
		return work(t, db)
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
	err = transfer.Import(ctx, request, r, s.engine.memory.Requests)
	if stopped, ok := errors.AsType[*transfer.Stopped](err); ok && stopped.Ran {
		return Results{{Err: err}}, nil
	}
	return nil, err
}
