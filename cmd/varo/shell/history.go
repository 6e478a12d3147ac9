package shell

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/reeflective/readline"
)

const (
	maxHistoryEntries = 2000
	// maxEntryBytes keeps pasted data out of the file.
	maxEntryBytes = 16 << 10
)

// secretPattern matches input that may hold a password, a key or a token, by the
// words around one or by its own form.
var secretPattern = regexp.MustCompile(`(?i)pass(?:word|hash|phrase|code|wd)|(?:\b|_)(?:pass|pwd?)(?:\b|_)|key(?:\b|_)` +
	`|secret|token(?:\b|_)|credential|authorization|bearer|crypto::|surreal-refresh-|eyJ[\w-]{10}|://[^\s/]*:[^\s/]*@`)

// history recalls all of a session's input, and appends to a file, as one JSON
// string a line, what is safe to keep.
type history struct {
	readline.History
	file *os.File
}

func openHistory(path string) (*history, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	h := &history{readline.NewInMemoryHistory(), file}
	if err := h.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), file.Close())
	}
	return h, nil
}

// load changes the file only once it has read all of it as a history.
func (h *history) load() error {
	if info, err := h.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return cmp.Or(err, errors.New("not a regular file"))
	}
	content, err := io.ReadAll(h.file)
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(string(content)))
	entries := make([]string, len(lines))
	for i, line := range lines {
		if json.Unmarshal([]byte(line), &entries[i]) != nil {
			return fmt.Errorf("line %d is not a history entry", i+1)
		}
	}
	old := max(len(lines)-maxHistoryEntries, 0)
	for _, entry := range entries[old:] {
		_, _ = h.History.Write(printable(entry)) // Memory takes every entry.
	}
	if err := h.file.Chmod(0o600); err != nil || old < maxHistoryEntries {
		return err
	}
	if err := h.file.Truncate(0); err != nil {
		return err
	}
	_, err = h.file.WriteString(strings.Join(lines[old:], ""))
	return err
}

// Write implements readline.History.
func (h *history) Write(entry string) (int, error) {
	count, err := h.History.Write(entry)
	if err != nil || secretPattern.MatchString(entry) || len(entry) > maxEntryBytes {
		return count, err
	}
	encoder := json.NewEncoder(h.file)
	encoder.SetEscapeHTML(false)
	return count, encoder.Encode(entry)
}
