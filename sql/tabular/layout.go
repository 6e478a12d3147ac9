package tabular

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	// The layout is found in this much of a file's beginning.
	sampleBytes = 64 << 10
	sampleRows  = 100

	delimiters = ",;\t|"
)

var errEmpty = errors.New("the file is empty")

// layout is where the table lies in a delimited file.
type layout struct {
	delimiter       rune
	returnsEndLines bool // As on old Macs.
	headerLine      int
	header          []string
	places          [][]*column // For each cell of the header; nil if it is empty.
}

// separatorLine is how a file tells Excel its delimiter.
var separatorLine = regexp.MustCompile(`^"?sep=(.)"?\r?\n`)

func (f *File) findLayout() error {
	in, err := f.text()
	if err != nil {
		return err
	}
	head, err := io.ReadAll(io.LimitReader(in, sampleBytes))
	if err != nil {
		return err
	}
	l := &f.layout
	if l.returnsEndLines = !bytes.Contains(head, []byte("\n")); l.returnsEndLines {
		head = bytes.ReplaceAll(head, []byte("\r"), []byte("\n"))
	}
	l.delimiter, l.headerLine = f.options.Delimiter, f.options.HeaderLine
	firstLine := max(l.headerLine, 1)
	if m := separatorLine.FindSubmatch(head); m != nil {
		l.delimiter, firstLine = cmp.Or(l.delimiter, bytes.Runes(m[1])[0]), max(firstLine, 2)
	}
	if l.delimiter == 0 {
		l.delimiter = findDelimiter(head, firstLine, f.options.Format.delimiter())
	}
	if rows := sampleOf(head, firstLine, l.delimiter); l.headerLine == 0 && len(rows) > 0 {
		if l.headerLine = f.findHeader(rows).line; l.headerLine > rows[0].line {
			f.Notes = append(f.Notes, fmt.Sprintf("The header is on line %d; what stands above it is left out.", l.headerLine))
		}
	}
	if in, err = f.text(); err != nil {
		return err
	}
	for header, err := range delimitedRows(in, max(l.headerLine, firstLine), l.delimiter) {
		if err != nil {
			return err
		}
		l.headerLine, l.header = header.line, header.cells
		return atLine(header.line, f.placeColumns())
	}
	return errEmpty
}

func sampleOf(head []byte, firstLine int, delimiter rune) (rows []row) {
	for r, err := range delimitedRows(&textReader{r: bytes.NewReader(head), line: 1, sample: true}, firstLine, delimiter) {
		if err != nil || len(rows) == sampleRows {
			break
		}
		rows = append(rows, r)
	}
	return rows
}

// findDelimiter returns the delimiter that gives the most rows the same number
// of cells, provided that is more than one.
func findDelimiter(head []byte, firstLine int, usual rune) rune {
	best, bestRows, bestWidth := usual, 0, 0
	for _, delimiter := range string(usual) + delimiters {
		rowsOfWidth := map[int]int{}
		for _, r := range sampleOf(head, firstLine, delimiter) {
			width := len(r.cells)
			if rowsOfWidth[width]++; width > 1 && cmp.Or(rowsOfWidth[width]-bestRows, width-bestWidth) > 0 {
				best, bestRows, bestWidth = delimiter, rowsOfWidth[width], width
			}
		}
	}
	return best
}

// findHeader returns the first of the fullest rows, if what stands above it is
// surely no header. Otherwise it returns the first row, and a row that does not
// fit under that one is refused later.
func (f *File) findHeader(rows []row) row {
	fullest := slices.MaxFunc(rows, func(a, b row) int { return a.filled() - b.filled() })
	above := rows[:slices.IndexFunc(rows, func(r row) bool { return r.line == fullest.line })]
	named := func(r row) (count int) {
		for _, cell := range r.cells {
			if c := f.record.resembling(parseHeading(cell).name); c != nil && c.defined {
				count++
			}
		}
		return count
	}
	if best := slices.MaxFunc(rows, func(a, b row) int { return named(a) - named(b) }); 2*named(best) > best.filled() && best.filled() == fullest.filled() {
		if named(rows[0]) == 0 {
			return best
		}
	}
	if len(above) == 0 || slices.ContainsFunc(above, func(r row) bool { return named(r) == r.filled() }) {
		return rows[0]
	}
	// Above two columns, a lone cell may head one column whose cells hold the delimiter.
	titles := !slices.ContainsFunc(above, func(r row) bool {
		return r.filled() > 1 || r.cells[0] == "" || len(r.cells) == 1 && fullest.filled() < 3
	})
	if setApart := fullest.line > above[len(above)-1].line+1; titles || setApart {
		return fullest
	}
	return rows[0]
}

// placeColumns finds the column of each cell of the header.
func (f *File) placeColumns() error {
	l, seen, typed := &f.layout, map[*column]string{}, map[string]bool{}
	l.places = make([][]*column, len(l.header))
	var renamed []string
	for i, cell := range l.header {
		if cell = restore(strings.TrimSpace(cell)); cell == "" {
			continue
		}
		if strings.Contains(cell, "\x00") {
			return errors.New("the header holds NUL bytes, so this is not text in UTF-8; name its encoding, as in --encoding utf-16le")
		}
		if f.options.HeaderLine == 0 && (plainNumber(cell, DecimalPoint) != "" || dateReadings(cell, true) != nil) {
			return fmt.Errorf("%q looks like data, not like a column's name; add a header, or pass --header-line with the header's line", cell)
		}
		h := parseHeading(cell)
		l.places[i] = f.record.place(h, f.options.KeepNames)
		c := l.places[i][len(l.places[i])-1]
		if other, taken := seen[c]; taken {
			return fmt.Errorf("the columns %q and %q both name the field %q", other, cell, c.name)
		}
		if seen[c] = cell; c.name != h.name && len(l.places[i]) == 1 {
			renamed = append(renamed, fmt.Sprintf("%q is %s", h.name, c.name))
		}
		c.annotate(h)
		for _, name := range []string{h.name, c.name} {
			if t := f.options.Types[name]; t != nil {
				c.declare(t)
				c.literal, typed[name] = false, true
			}
		}
	}
	for name := range f.options.Types {
		if !typed[name] {
			return fmt.Errorf("--type names the column %q, which the header lacks", name)
		}
	}
	if len(renamed) > 0 {
		f.Notes = append(f.Notes, "Field names: "+strings.Join(renamed, ", ")+".")
	}
	return nil
}
