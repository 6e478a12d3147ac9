package sql

import (
	"context"
	"fmt"
	"io"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/schema"
	"github.com/varodb/varo/sql/syntax"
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

// Import runs a stream of SurrealQL, one statement or BEGIN block at a time. It
// stops at the first that fails, and returns that one's result: all before it
// are kept, and nothing from it on.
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
	var unit []syntax.Expr
	line := 0
	for piece, err := range syntax.SplitStatements(r) {
		var trees []syntax.Expr
		if err == nil {
			trees, err = syntax.Parse(piece.Text)
		}
		if len(unit) == 0 {
			line = piece.Line
		}
		if err != nil {
			return nil, stoppedAt(line, fault.Invalid("%w", err))
		}
		if unit = append(unit, trees...); isOpenBlock(unit) {
			continue
		}
		if failed, err := runUnit(request, unit, line); failed != nil || err != nil {
			return failed, err
		}
		unit = nil
	}
	return runUnit(request, unit, line)
}

func isOpenBlock(unit []syntax.Expr) bool {
	if len(unit) == 0 {
		return false
	}
	_, begins := unit[0].(*syntax.Begin)
	switch unit[len(unit)-1].(type) {
	case *syntax.Commit, *syntax.Cancel:
		return false
	}
	return begins
}

// runUnit returns the result that says why a statement or block failed, if it did.
func runUnit(request exec.Request, unit []syntax.Expr, line int) (Results, error) {
	program, err := exec.Compile(unit)
	if err != nil {
		return nil, stoppedAt(line, err)
	}
	if cause := request.Run(program, nil).Cause(); cause != nil {
		return Results{{Err: stoppedAt(line, cause)}}, nil
	}
	return nil, nil
}

func stoppedAt(line int, cause error) error {
	return fmt.Errorf("the import stopped at line %d, and kept only the statements before it: %w", line, cause)
}
