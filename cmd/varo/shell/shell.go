// Package shell is varo sql: it runs SurrealQL that is typed at a terminal or
// read from a pipe. No control character of the data reaches its output, and no
// input that may hold a secret reaches its history file.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/varodb/varo/sdk"
)

// Options configures a Shell.
type Options struct {
	Format Format
	// Pretty indents SurrealQL and JSON.
	Pretty bool
	// Multi makes Enter run only input that ends with a semicolon.
	Multi bool
	// HistoryFile keeps input between sessions. If empty, none is kept.
	HistoryFile string
	Color       bool
}

// Shell is one user's session. One goroutine does all its printing.
type Shell struct {
	Options
	db          *sdk.Client
	out, errOut io.Writer
	// writeErr is the first failure to print, which ends the session.
	writeErr error
	// width returns the terminal's columns, and is nil without one.
	width   func() int
	timing  bool
	maxRows int

	namespace, database string
	// tx is the transaction that an earlier input began.
	tx        *sdk.Tx
	variables map[string]bool
	// schema caches each table's fields, which are nil until they are needed.
	schema map[string][]string
	lives  lives

	statements, failures int
}

// New returns a shell on db, which prints results to out and errors to errOut.
func New(db *sdk.Client, out, errOut io.Writer, options Options) *Shell {
	return &Shell{Options: options, db: db, out: out, errOut: errOut, variables: map[string]bool{}, lives: newLives()}
}

// errQuit is how \quit ends a session.
var errQuit = errors.New("quit")

// RunScript runs a script, and then prints the notifications of its live
// queries until they or ctx end. It fails if any statement does.
func (s *Shell) RunScript(ctx context.Context, script string) (err error) {
	defer s.close()
	for input := range inputsOf(script) {
		if err = s.run(ctx, input); err != nil {
			break
		}
	}
	if err == nil && s.tx != nil {
		err = errors.New("the input ends inside a transaction, which is cancelled")
	}
	for err == nil && s.writeErr == nil && len(s.lives.running) > 0 {
		select {
		case event := <-s.lives.events:
			s.announce(event)
		case <-ctx.Done():
			err = errQuit
		}
	}
	switch {
	case err != nil && err != errQuit:
		return errors.New(printable(err.Error()))
	case s.writeErr != nil:
		return s.writeErr
	case s.failures > 0:
		return fmt.Errorf("%d of %d statements failed", s.failures, s.statements)
	}
	return nil
}

// inputsOf cuts a script at its lines of commands. Each stretch of SurrealQL is
// padded with newlines, so that errors name the script's own lines.
func inputsOf(script string) iter.Seq[string] {
	return func(yield func(string) bool) {
		start, end, startLine, line := 0, 0, 0, 0
		for text := range strings.Lines(script) {
			line++
			if strings.HasPrefix(text, `\`) && !isOpen(script[start:end]) {
				if !yield(padded(script[start:end], startLine)) || !yield(text) {
					return
				}
				start, startLine = end+len(text), line
			}
			end += len(text)
		}
		yield(padded(script[start:], startLine))
	}
}

func padded(text string, lines int) string {
	if text == "" {
		return ""
	}
	return strings.Repeat("\n", lines) + text
}

// run runs a command or statements. An error is about the input as a whole; the
// failures of statements are printed and counted.
func (s *Shell) run(ctx context.Context, input string) error {
	if isCommand(input) {
		return s.command(ctx, input)
	}
	return s.execute(ctx, input)
}

func (s *Shell) close() {
	if s.tx != nil {
		s.tx.Cancel()
	}
	s.lives.stop()
}

func (s *Shell) print(text string) { s.write(s.out, text) }

// note prints what is not a result.
func (s *Shell) note(format string, args ...any) {
	s.write(s.errOut, s.paint(faint, printable(fmt.Sprintf(format, args...))))
}

func (s *Shell) complain(format string, args ...any) {
	s.write(s.errOut, s.paint(red, printable(fmt.Sprintf(format, args...))))
}

func (s *Shell) write(to io.Writer, line string) {
	if _, err := io.WriteString(to, line+"\n"); s.writeErr == nil {
		s.writeErr = err
	}
}
