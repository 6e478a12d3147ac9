package tabular

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/varodb/varo/sql/value"
)

// row is a line of a delimited file, or more than one if a cell holds line breaks.
type row struct {
	line  int
	cells []string
}

func (r row) filled() (count int) {
	for _, cell := range r.cells {
		if cell != "" {
			count++
		}
	}
	return count
}

// delimitedRows yields the rows from firstLine on that are not blank. Space
// around a cell is dropped unless it is inside quotes.
func delimitedRows(in *textReader, firstLine int, delimiter rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		buffered := bufio.NewReader(in)
		var skipped int64
		for line := 1; line < firstLine; line++ { // A title need not be valid CSV.
			text, err := buffered.ReadBytes('\n')
			if skipped += int64(len(text)); err != nil {
				break // The parser meets it too.
			}
		}
		in.advance(skipped)
		parser := csv.NewReader(buffered)
		parser.Comma, parser.FieldsPerRecord, parser.TrimLeadingSpace = delimiter, -1, delimiter != '\t' && delimiter != ' '
		parser.LazyQuotes = in.sample
		for {
			cells, err := parser.Read()
			if err != nil {
				if err != io.EOF {
					yield(row{}, describe(err, in.line, firstLine-1))
				}
				return
			}
			sourceLine := in.line - (firstLine - 1)
			source := in.advance(skipped + parser.InputOffset())
			line, _ := parser.FieldPos(0)
			r := row{line + firstLine - 1, cells}
			if !utf8.Valid(source) {
				yield(row{}, atLine(r.line, errNotUTF8))
				return
			}
			var lines [][]byte
			for i, cell := range cells {
				if trimmed := strings.TrimSpace(cell); trimmed != cell {
					if lines == nil {
						lines = bytes.Split(source, []byte("\n"))
					}
					if line, column := parser.FieldPos(i); lines[line-sourceLine][column-1] != '"' {
						cells[i] = trimmed
					}
				}
			}
			if r.filled() > 0 && !yield(r, nil) {
				return
			}
		}
	}
}

func describe(err error, line, skippedLines int) error {
	if mistake, ok := errors.AsType[*csv.ParseError](err); ok {
		return atLine(mistake.StartLine+skippedLines, errors.New("a quote is out of place; a cell that holds one must be in quotes, with its own doubled"))
	}
	return atLine(line, err)
}

func (f *File) eachDelimited(in *textReader, visit func(line int, record value.Value) error) error {
	l := &f.layout
	var last row
	for r, err := range delimitedRows(in, l.headerLine, l.delimiter) {
		if err != nil {
			return err
		}
		if f.options.LastLine > 0 && r.line > f.options.LastLine {
			break
		}
		if slices.Equal(r.cells, l.header) && (r.line == l.headerLine || r.filled() > 1) { // Joined files repeat it.
			continue
		}
		record, err := f.recordOf(r)
		if err == nil {
			err = visit(r.line, record)
		}
		if last = r; err != nil {
			return atLine(r.line, err)
		}
	}
	if i := slices.IndexFunc(last.cells, func(cell string) bool { return cell != "" }); i >= 0 && f.options.LastLine == 0 && totalLabel.MatchString(last.cells[i]) {
		return atLine(last.line, fmt.Errorf("%q looks like a row of totals; pass --last-line %d to leave it out, or --last-line %d to keep it", last.cells[i], last.line-1, last.line))
	}
	return nil
}

var totalLabel = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|合計|合计|итого):?$`)

func (f *File) recordOf(r row) (value.Value, error) {
	l := &f.layout
	if len(r.cells) < len(l.header) && !f.options.ShortRows && (row{cells: l.header[len(r.cells):]}).filled() > 0 {
		return value.None, fmt.Errorf("the row has %d cells, but the header on line %d has %d; pass --short-rows if its last cells are empty, or --last-line %d if the table ends above it",
			len(r.cells), l.headerLine, len(l.header), r.line-1)
	}
	f.reader.line = r.line
	fields := make(value.Fields, 0, len(r.cells))
	for i, cell := range r.cells {
		if i >= len(l.places) || l.places[i] == nil {
			if cell != "" {
				return value.None, fmt.Errorf("%.60q is in column %d, which has no name on line %d; name it, quote a cell that holds %q, or pass --header-line or --delimiter if either is mistaken",
					cell, i+1, l.headerLine, l.delimiter)
			}
			continue
		}
		place := l.places[i]
		v, err := f.reader.read(place[len(place)-1], restore(cell))
		if err != nil {
			return value.None, err
		}
		if !v.IsNone() {
			fields.Set(place[0].name, within(fields.Get(place[0].name), place[1:], v))
		}
	}
	return value.Object(fields), nil
}

// within returns outer with v at the place below it.
func within(outer value.Value, place []*column, v value.Value) value.Value {
	if len(place) == 0 {
		return v
	}
	return outer.With(place[0].name, within(outer.Get(place[0].name), place[1:], v))
}
