package tabular

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxRowBytes stops a quote that is never closed from filling the memory.
const maxRowBytes = 64 << 20

var (
	errRowTooLong = fmt.Errorf("the row is longer than %d MiB", maxRowBytes>>20)
	errNotUTF8    = errors.New("the text is not UTF-8; name its encoding, as in --encoding windows-1252")
)

// text returns the file from its start, as UTF-8.
func (f *File) text() (*textReader, error) {
	var decoder transform.Transformer = transform.Nop
	if f.options.Encoding != nil {
		decoder = f.options.Encoding.NewDecoder()
	}
	_, err := f.source.Seek(0, io.SeekStart)
	return &textReader{r: transform.NewReader(f.source, unicode.BOMOverride(decoder)), line: 1, returnsEndLines: f.layout.returnsEndLines}, err
}

// textReader remembers what a parser has read ahead, and so can tell the line
// and the source text of what the parser returns.
type textReader struct {
	r               io.Reader
	returnsEndLines bool
	sample          bool // It is read only for the layout, so stray quotes may pass.
	pending         bytes.Buffer
	offset          int64 // Of the first pending byte.
	line            int   // Of the first pending byte.
}

func (t *textReader) Read(p []byte) (int, error) {
	if t.pending.Len() > maxRowBytes {
		return 0, errRowTooLong
	}
	n, err := t.r.Read(p)
	if t.returnsEndLines {
		copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	}
	t.pending.Write(p[:n])
	return n, err
}

// advance moves to offset, and returns the text up to there, which is valid
// until the next Read.
func (t *textReader) advance(offset int64) []byte {
	passed := t.pending.Next(int(max(offset-t.offset, 0)))
	t.offset += int64(len(passed))
	t.line += bytes.Count(passed, []byte("\n"))
	return passed
}
