package shell

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/reeflective/readline"
	"github.com/reeflective/readline/inputrc"
	"github.com/rivo/uniseg"
	"golang.org/x/term"

	"github.com/varodb/varo/sdk"
)

const defaultMaxRows = 100

// Converse runs what is typed at the terminal on standard input and output,
// until the user leaves.
func (s *Shell) Converse(ctx context.Context) error {
	defer s.close()
	s.timing, s.maxRows = true, defaultMaxRows
	s.width = func() int {
		width, _ := terminalSize()
		return width
	}
	// An interrupt that falls between two inputs must not end the process.
	stray := make(chan os.Signal, 1)
	signal.Notify(stray, os.Interrupt)
	defer signal.Stop(stray)

	editor, err := s.newEditor(ctx)
	if err != nil {
		return err
	}
	if s.HistoryFile != "" {
		if h, err := openHistory(s.HistoryFile); err != nil {
			s.note("History is not kept: %v", err)
		} else {
			defer func() { _ = h.file.Close() }() // Each entry was written at once.
			editor.History.Add("history", h)
		}
	}
	// A guest may not ask, and then the prompt names no database.
	selected, _ := sdk.Query[[2]string](ctx, s.db, selectionQuery, nil)
	s.namespace, s.database = selected[0], selected[1]

	for s.writeErr == nil {
		input, err := editor.Readline()
		switch {
		case errors.Is(err, readline.ErrInterrupt):
			if input == "" && len(s.lives.running) > 0 {
				s.stopLives()
			}
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case s.answer(ctx, input) == errQuit:
			return nil
		}
	}
	return s.writeErr
}

func terminalSize() (width, height int) {
	if width, height, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		return width, height
	}
	return 80, 24 // What a terminal that does not say is taken to have.
}

// answer runs one input, which Ctrl-C stops, and prints and returns its error.
func (s *Shell) answer(ctx context.Context, input string) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	err := s.run(ctx, input)
	switch {
	case err == nil || err == errQuit:
	case ctx.Err() != nil && s.tx != nil:
		s.tx.Cancel()
		s.tx = nil
		s.complain("\nStopped, and the transaction is cancelled.")
	case ctx.Err() != nil:
		s.complain("\nStopped. What had already committed stays.")
	default:
		s.complain("Error: %v", err)
	}
	return err
}

func (s *Shell) prompt() string {
	place := strings.TrimSuffix(s.namespace+"/"+s.database, "/")
	if s.tx != nil {
		place += "*"
	}
	return s.paint(bold, oneLine(place)+">") + " "
}

// keepRoom follows the input. The editor moves down to clear the row below, and
// needs that row to exist. It would find out by asking the terminal where the
// cursor is, but that loses keys that are typed ahead.
const keepRoom = "\x1bD\x1bD\x1b[2A"

func (s *Shell) newEditor(ctx context.Context) (*readline.Shell, error) {
	editor := readline.NewShell(inputrc.WithApp("varo"))
	var failures []error
	for name, setting := range map[string]any{
		"cursor-position-probe": false, "enable-bracketed-paste": true,
		"convert-meta": false, "input-meta": true, "output-meta": true, // Keys are UTF-8.
		"completion-ignore-case": true, "menu-complete-display-prefix": true,
		"comment-begin": "--",
	} {
		failures = append(failures, editor.Config.Set(name, setting))
	}
	editor.Prompt.Primary(s.prompt)
	editor.SyntaxHighlighter = func(line []rune) string {
		// The editor itself clears the rest of a row only after a short line.
		return strings.ReplaceAll(s.colored(string(line)), "\n", "\x1b[K\n") + keepRoom
	}
	editor.PasteTransformer = printable
	editor.Completer = func(line []rune, cursor int) readline.Completions {
		word, candidates := s.complete(ctx, string(line[:cursor]), string(line[cursor:]))
		width, height := terminalSize()
		return menu(word, candidates, width, height-strings.Count(string(line), "\n")-len(line)/width-menuMargin)
	}
	editor.AcceptMultiline = func(line []rune) bool {
		if end := len(line) - 1; end > 0 && line[end] == '\\' && editor.Cursor().Pos() > end {
			editor.Line().CutRune(end)
			editor.Cursor().Dec()
			return false
		}
		return isFinished(string(line), s.Multi)
	}

	editor.Keymap.Register(map[string]func(){
		"varo-new-line": func() { editor.Cursor().InsertAt('\n') },
		"varo-announce": func() { s.announceAbove(editor) },
	})
	for _, keymap := range []string{"emacs", "vi-insert", "vi-command"} {
		for keys, action := range map[string]string{
			string(inputrc.Enmeta('\r')): "varo-new-line", string(announceKey): "varo-announce",
			`\M-[A`: "up-line-or-history", `\M-[B`: "down-line-or-history",
		} {
			failures = append(failures, editor.Config.Bind(keymap, inputrc.Unescape(keys), action, false))
		}
	}
	// Only the editor's own goroutine may draw. A notification wakes it, and as it
	// redraws it presses announceKey for itself, unless a menu or a search is open.
	s.lives.wake = editor.Keys.RequestRefresh
	editor.Hint.SetProvider(func(line []rune, _ int) []rune {
		if len(s.lives.events) > 0 && editor.Keymap.Local() == "" && editor.Keys.Empty() {
			editor.Keys.Feed(false, announceKey)
		}
		if len(line) > 0 && line[len(line)-1] == '\n' {
			return []rune(s.paint(faint, "A semicolon ends the statement; Ctrl-C drops it."))
		}
		return nil
	})
	return editor, errors.Join(failures...)
}

// announceKey is Ctrl-^, which editors leave unbound.
const announceKey = '\x1e'

// announceAbove prints the queued events above the input.
func (s *Shell) announceAbove(editor *readline.Shell) {
	editor.History.SkipSave()
	var lines []string
	for range len(s.lives.events) {
		if text, _ := s.describe(<-s.lives.events); text != "" {
			lines = append(lines, text)
		}
	}
	if len(lines) > 0 {
		_, s.writeErr = editor.PrintTransientf("%s", strings.Join(lines, "\n"))
	}
}

// menuMargin is the rows that the prompt and the menu's own notes need.
const menuMargin = 4

// menu lays candidates out in at most height rows: described, or else in a grid.
// A taller menu would push the input off the screen, so it gives way to a count.
func menu(word string, candidates []candidate, width, height int) readline.Completions {
	counts, widest := map[string]int{}, 0
	for _, c := range candidates {
		counts[c.kind]++
		widest = max(widest, uniseg.StringWidth(c.text))
	}
	columns, gridRows := max(width/(widest+2), 1), 0
	for _, count := range counts {
		gridRows += 1 + (count+columns-1)/columns
	}
	if len(candidates) > 1 && gridRows > height {
		return readline.CompleteMessage("%d completions; type more to see them", len(candidates))
	}
	values := make([]readline.Completion, len(candidates))
	for i, c := range candidates {
		values[i] = readline.Completion{Value: c.text, Display: c.text, Tag: c.kind}
		if len(candidates)+len(counts) <= height/2 {
			values[i].Description = c.description
		}
	}
	completions := readline.CompleteRaw(values)
	completions.PREFIX = word
	return completions
}
