// Package transfer moves a database in and out as a stream, in memory that does
// not grow with its size.
//
// An import keeps a prefix of its file: every statement before the first that
// fails, and nothing from that one on. Its error says where the prefix ends.
package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/semaphore"

	"github.com/varodb/varo/kv/budget"
	"github.com/varodb/varo/sql/exec"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
)

const (
	// aheadBytes and aheadUnits bound the text that is parsed but has not run.
	aheadBytes = 2 << 20
	aheadUnits = 4096
	// batchBytes is the text after which a shared transaction takes no more.
	batchBytes = 512 << 10
)

// Stopped is the error of an import that did not reach the end of its file.
type Stopped struct {
	Line int // Of the first statement that was not kept.
	Kept int // How many statements were.
	// After says that the statement on Line was kept too, and that what failed is
	// the filling of a view, which waited for it.
	After bool
	// Ran says that the statement failed, and not the reading of the file.
	Ran   bool
	Cause error
}

func (s *Stopped) Error() string {
	kept := fmt.Sprintf("the %d statements before that one, and nothing from it on", s.Kept)
	switch {
	case s.After:
		return fmt.Sprintf("the import stopped after the statement on line %d, and kept the %d statements up to there, but could not fill a view: %v", s.Line, s.Kept, s.Cause)
	case s.Kept == 0:
		kept = "nothing"
	case s.Kept == 1:
		kept = "the statement before that one, and nothing from it on"
	}
	return fmt.Sprintf("the import stopped at the statement on line %d; it kept %s: %v", s.Line, kept, s.Cause)
}

func (s *Stopped) Unwrap() error { return s.Cause }

// unit is a statement or a BEGIN block: what is kept whole or not at all.
type unit struct {
	program    *exec.Program
	line       int
	statements int
	bytes      int64 // Its share of aheadBytes.
	// adds marks a statement that adds records. Neighbours of that kind share a
	// transaction, and so a sync.
	adds bool
	// extra marks work for a view that follows the statement on line.
	extra bool
}

// Import runs a stream of SurrealQL. It parses on the caller's goroutine, while
// another runs the statements that came before. Its error is a *Stopped.
func Import(ctx context.Context, request exec.Request, r io.Reader, memory *budget.Pool) error {
	ctx, stopReading := context.WithCancel(ctx)
	defer stopReading()
	im := &importer{request: request, units: make(chan unit, aheadUnits), room: semaphore.NewWeighted(aheadBytes)}
	metered := &meter{ctx: ctx, r: r, pool: memory, account: memory.Account()}
	defer metered.account.Close()
	ran := make(chan *Stopped, 1)
	go func() {
		defer stopReading()
		ran <- im.run()
	}()
	var unread, failed *Stopped
	func() {
		defer func() { // Even after a panic, the request must be idle when its owner closes it.
			close(im.units)
			failed = <-ran
		}()
		unread = im.read(ctx, metered)
	}()
	if failed == nil {
		if failed = unread; failed == nil {
			return nil
		}
	}
	failed.Kept = im.kept
	return failed
}

type importer struct {
	request exec.Request
	units   chan unit
	room    *semaphore.Weighted
	views   viewOrder
	kept    int // Belongs to run until that returns.
}

// read queues the units of r.
func (im *importer) read(ctx context.Context, r *meter) *Stopped {
	var next unit
	var trees []syntax.Expr
	for piece, err := range syntax.SplitStatements(&wholeExport{r: r}) {
		if len(trees) == 0 {
			next = unit{line: piece.Line}
		}
		var parsed []syntax.Expr
		if err == nil {
			err = r.admit(piece.Text, len(trees) == 0)
		}
		if err == nil {
			parsed, err = parse(piece)
		}
		next.bytes = min(next.bytes+int64(len(piece.Text)), aheadBytes)
		if trees = append(trees, parsed...); err == nil && !isOpenBlock(trees) {
			err, trees = im.admit(ctx, next, trees, piece), nil
		}
		if err != nil {
			return &Stopped{Line: next.line, Cause: err}
		}
	}
	next.statements = len(trees)
	err := im.queue(ctx, next, trees) // A block that lacks its COMMIT.
	for _, definition := range im.views.rebuilds() {
		err = cmp.Or(err, im.queue(ctx, unit{line: next.line, extra: true}, []syntax.Expr{definition}))
	}
	if err != nil {
		return &Stopped{Line: next.line, Cause: err}
	}
	return nil
}

// admit queues a unit of the file, and after it the rows that views waited to take.
func (im *importer) admit(ctx context.Context, u unit, trees []syntax.Expr, last syntax.Piece) (err error) {
	var again []syntax.Piece
	if u.statements = len(trees); len(trees) == 1 {
		again, err = im.views.observe(trees[0], last)
	} else if len(trees) > 1 {
		im.views.forget()
	}
	if err == nil {
		err = im.queue(ctx, u, trees)
	}
	for i := 0; i < len(again) && err == nil; i++ {
		if trees, err = parse(again[i]); err == nil {
			err = im.queue(ctx, unit{line: u.line, extra: true, bytes: min(int64(len(again[i].Text)), aheadBytes)}, trees)
		}
	}
	return err
}

// parse counts the lines of a mistake from the start of the file.
func parse(piece syntax.Piece) ([]syntax.Expr, error) {
	trees, err := syntax.ParseBulk(piece.Text)
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		mistake.Line += piece.Line - 1
		return nil, fault.Invalid("%w", err)
	}
	return trees, err
}

func isOpenBlock(trees []syntax.Expr) bool {
	if len(trees) == 0 {
		return false
	}
	_, begins := trees[0].(*syntax.Begin)
	switch trees[len(trees)-1].(type) {
	case *syntax.Commit, *syntax.Cancel:
		return false
	}
	return begins
}

func (im *importer) queue(ctx context.Context, u unit, trees []syntax.Expr) (err error) {
	if len(trees) == 0 {
		return nil
	}
	u.adds = len(trees) == 1 && addsRecords(trees[0]) && !u.extra
	if u.program, err = exec.Compile(trees); err != nil {
		return err
	}
	if err := im.room.Acquire(ctx, u.bytes); err != nil {
		return err
	}
	select {
	case im.units <- u:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func addsRecords(tree syntax.Expr) bool {
	switch tree := tree.(type) {
	case *syntax.Insert, *syntax.Relate:
		return true
	case *syntax.Mutation:
		return tree.Verb == syntax.Create
	}
	return false
}

// run runs the queued units in order. A batch is whatever has queued up, so a
// stream that trickles is never held back.
func (im *importer) run() *Stopped {
	var batch []unit
	var bytes int64
	for u := range im.units {
		if u.adds {
			if batch, bytes = append(batch, u), bytes+u.bytes; len(im.units) > 0 && bytes < batchBytes && len(batch) < aheadUnits {
				continue
			}
		}
		if failed := im.runBatch(batch); failed != nil {
			return failed
		}
		im.room.Release(bytes)
		if batch, bytes = nil, 0; u.adds {
			continue
		}
		if cause := im.request.Run(u.program, nil).Cause(); cause != nil {
			return &Stopped{Line: u.line, After: u.extra, Ran: true, Cause: cause}
		}
		im.kept += u.statements
		im.room.Release(u.bytes)
	}
	return nil
}

func (im *importer) runBatch(batch []unit) *Stopped {
	if len(batch) == 0 {
		return nil
	}
	programs := make([]*exec.Program, len(batch))
	for i := range batch {
		programs[i] = batch[i].program
	}
	kept, cause := im.request.RunBatch(programs)
	if im.kept += kept; cause != nil {
		return &Stopped{Line: batch[kept].line, Ran: true, Cause: cause}
	}
	return nil
}
