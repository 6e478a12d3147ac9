package shell

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/varodb/varo/sdk"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// execute runs statements as one query, except for those that outlive a query:
// LIVE, and the ends of a transaction that spans inputs.
func (s *Shell) execute(ctx context.Context, input string) error {
	statements, err := parse(input)
	if err != nil || len(statements) == 0 {
		return err
	}
	s.schema = nil
	began, rows := time.Now(), -1
	for len(statements) > 0 && err == nil {
		n := s.batchLength(statements)
		if n > 0 {
			rows, err = s.query(ctx, statements[:n])
		} else {
			rows, err = -1, s.control(ctx, statements[0])
		}
		statements = statements[max(n, 1):]
	}
	if err == nil && s.timing {
		s.note("(%s)", summary(rows, time.Since(began)))
	}
	return err
}

func summary(rows int, elapsed time.Duration) string {
	text := fmt.Sprintf("%.2f ms", elapsed.Seconds()*1000)
	if elapsed >= time.Second {
		text = fmt.Sprintf("%.2f s", elapsed.Seconds())
	}
	if rows < 0 {
		return text
	}
	return plural(rows, "row") + ", " + text
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func endsTransaction(s statement) bool {
	switch s.tree.(type) {
	case *syntax.Commit, *syntax.Cancel:
		return true
	}
	return false
}

// batchLength counts the statements at the front that one query can run.
func (s *Shell) batchLength(statements []statement) (n int) {
	for ; n < len(statements); n++ {
		switch statements[n].tree.(type) {
		case *syntax.Live:
			return n
		case *syntax.Commit, *syntax.Cancel:
			if s.tx != nil {
				return n
			}
		case *syntax.Begin:
			length := slices.IndexFunc(statements[n:], endsTransaction)
			if length < 0 || s.tx != nil {
				return n
			}
			n += length
		}
	}
	return n
}

// control runs a statement that batchLength stops at.
func (s *Shell) control(ctx context.Context, st statement) (err error) {
	result := value.None
	switch st.tree.(type) {
	case *syntax.Begin, *syntax.Live:
		if s.tx != nil {
			err = &sdk.Error{Message: "End the open transaction first, with COMMIT or CANCEL"}
		} else if _, isLive := st.tree.(*syntax.Live); isLive {
			result, err = s.lives.start(ctx, s.db, st.text)
		} else {
			s.tx, err = s.db.Begin(ctx)
		}
	case *syntax.Commit:
		err, s.tx = s.tx.Commit(ctx), nil
	case *syntax.Cancel:
		s.tx.Cancel()
		s.tx = nil
	}
	if _, refused := errors.AsType[*sdk.Error](err); err != nil && !refused {
		return err
	}
	s.report(result, err)
	return nil
}

const selectionQuery = "[$session.ns, $session.db]"

// query runs a batch, and returns the rows of its last result, or -1. USE and
// LET last only for their query, so it also asks what they did, and keeps that.
func (s *Shell) query(ctx context.Context, batch []statement) (rows int, err error) {
	var texts, probes []string
	var names []string
	for _, st := range batch {
		texts = append(texts, st.text)
		if let, ok := st.tree.(*syntax.Let); ok {
			names = append(names, let.Name)
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	for _, name := range names {
		probes = append(probes, string(value.AppendName([]byte("$"), name)))
	}
	if slices.ContainsFunc(batch, func(st statement) bool { _, ok := st.tree.(*syntax.Use); return ok }) {
		probes = append(probes, selectionQuery)
	}

	results, err := s.await(ctx, strings.Join(append(texts, probes...), ";\n"))
	if results == nil {
		return 0, err
	}
	own := max(len(results)-len(probes), 0)
	for _, result := range results[:own] {
		v, err := valueOf(result)
		if rows = -1; v.Kind() == value.KindArray {
			rows = len(v.Items())
		}
		s.report(v, err)
	}
	for i, probe := range results[own:] {
		if i < len(names) {
			s.keepVariable(ctx, names[i], probe)
		} else if err := s.keepSelection(ctx, probe); err != nil {
			return 0, err
		}
	}
	return rows, nil
}

func valueOf(result sdk.Result) (value.Value, error) {
	if result.Err != nil {
		return value.None, result.Err
	}
	return value.DecodeCBOR(result.Value)
}

func (s *Shell) executor() sdk.Executor {
	if s.tx != nil {
		return s.tx
	}
	return s.db
}

// await runs a query, and prints notifications meanwhile.
func (s *Shell) await(ctx context.Context, text string) (results []sdk.Result, err error) {
	done, db := make(chan struct{}), s.executor()
	go func() {
		defer close(done)
		results, err = db.Query(ctx, text, nil)
	}()
	for {
		select {
		case event := <-s.lives.events:
			s.announce(event)
		case <-done:
			return results, err
		}
	}
}

func (s *Shell) keepVariable(ctx context.Context, name string, probe sdk.Result) {
	err := probe.Err
	if err == nil {
		err = s.db.Set(ctx, name, probe.Value)
	}
	if s.variables[name] = err == nil; err != nil {
		_ = s.db.Unset(ctx, name) // If this fails too, the name is protected and was never set.
		if s.width != nil {
			s.note("$%s lasts only for this input: %v", name, err)
		}
	}
}

func (s *Shell) keepSelection(ctx context.Context, probe sdk.Result) error {
	var names [2]string
	if probe.Decode(&names) != nil {
		return nil // The USE failed with its transaction, and has said so.
	}
	s.namespace, s.database = names[0], names[1]
	return s.db.Use(ctx, s.namespace, s.database)
}

func (s *Shell) report(v value.Value, err error) {
	s.statements++
	switch {
	case err == nil && v.IsNone() && s.Format == Table:
	case err == nil:
		s.print(s.render(v))
	case s.width != nil:
		s.complain("Error: %v", err)
	default:
		s.failures++
		s.complain("statement %d: %v", s.statements, err)
	}
}
