package shell

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/varodb/varo/sql/value"
)

const (
	// minColumnWidth is the narrowest that a column is cut to fit the terminal.
	minColumnWidth = 12
	// maxColumns keeps rows that share no fields from making a vast, empty grid.
	maxColumns = 200
)

func isTabular(v value.Value) bool {
	return v.Kind() == value.KindArray && len(v.Items()) > 0 &&
		!slices.ContainsFunc(v.Items(), func(row value.Value) bool { return row.Kind() != value.KindObject || row.Len() == 0 })
}

// cell is a field as a table shows it. A missing field is empty.
type cell struct {
	text     string
	width    int
	style    style
	isNumber bool
}

func newCell(text string, style style) cell {
	text = oneLine(text)
	return cell{text: text, width: uniseg.StringWidth(text), style: style}
}

func cellOf(v value.Value) cell {
	switch {
	case v.IsNone():
		return cell{}
	case v.Kind() == value.KindString || v.Kind() == value.KindDatetime || v.Kind() == value.KindUUID:
		return newCell(v.RawString(), plain)
	case v.Kind() == value.KindNull:
		return newCell("NULL", faint)
	case v.IsNumber():
		c := newCell(strings.TrimSuffix(strings.TrimSuffix(v.String(), "dec"), "f"), cyan)
		c.isNumber = true
		return c
	}
	return newCell(v.String(), plain)
}

// fit pads the cell to width, or cuts it and marks the cut.
func (s *Shell) fit(c cell, width int) string {
	if c.width > width {
		kept, used := 0, 1
		for clusters := uniseg.NewGraphemes(c.text); clusters.Next() && used+clusters.Width() <= width; {
			kept, used = kept+len(clusters.Str()), used+clusters.Width()
		}
		c.text, c.width = c.text[:kept]+"…", used
	}
	padding := strings.Repeat(" ", width-c.width)
	if c.isNumber {
		return padding + s.paint(c.style, c.text)
	}
	return s.paint(c.style, c.text) + padding
}

// columnsOf returns the names of the rows' fields, with id first.
func columnsOf(rows []value.Value) []string {
	seen := map[string]bool{}
	for _, row := range rows {
		for _, field := range row.Fields() {
			seen[field.Name] = true
		}
	}
	names := slices.Sorted(maps.Keys(seen))
	if at := slices.Index(names, "id"); at > 0 {
		names = slices.Insert(slices.Delete(names, at, at+1), 0, "id")
	}
	return names
}

// table draws rows as a grid, or one below another if no grid fits. It says
// what it leaves out.
func (s *Shell) table(rows []value.Value) string {
	var notes []string
	if s.maxRows > 0 && len(rows) > s.maxRows {
		notes = append(notes, fmt.Sprintf(`The first %d of %d rows; \rows 0 shows all.`, s.maxRows, len(rows)))
		rows = rows[:s.maxRows]
	}
	lines, isCut := s.grid(rows)
	if lines == nil {
		lines = s.records(rows)
	} else if isCut {
		notes = append(notes, `Some values are cut to fit; \format surql shows them whole.`)
	}
	for _, note := range notes {
		lines = append(lines, s.paint(faint, note))
	}
	return strings.Join(lines, "\n")
}

// grid returns no lines if the columns cannot fit.
func (s *Shell) grid(rows []value.Value) (lines []string, isCut bool) {
	names := columnsOf(rows)
	if len(names) > maxColumns {
		return nil, false
	}
	cells, widths := make([][]cell, 1+len(rows)), make([]int, len(names))
	for column, name := range names {
		cells[0] = append(cells[0], newCell(name, bold))
		for i, row := range rows {
			cells[1+i] = append(cells[1+i], cellOf(row.Get(name)))
		}
		for _, line := range cells {
			widths[column] = max(widths[column], line[column].width)
		}
	}
	limit := math.MaxInt
	if s.width != nil {
		if limit = widestThatFits(widths, s.width()-len("| |")*len(names)-1); limit < minColumnWidth {
			return nil, false
		}
	}
	isCut = slices.Max(widths) > limit
	dashes := make([]string, len(names))
	for column := range widths {
		widths[column] = min(widths[column], limit)
		dashes[column] = strings.Repeat("─", widths[column]+2)
	}
	rule := func(left, between, right string) string {
		return s.paint(faint, left+strings.Join(dashes, between)+right)
	}
	bar := s.paint(faint, "│")
	lines = append(lines, rule("┌", "┬", "┐"))
	for i, line := range cells {
		texts := make([]string, len(line))
		for column, c := range line {
			texts[column] = s.fit(c, widths[column])
		}
		if lines = append(lines, bar+" "+strings.Join(texts, " "+bar+" ")+" "+bar); i == 0 {
			lines = append(lines, rule("├", "┼", "┤"))
		}
	}
	return append(lines, rule("└", "┴", "┘")), isCut
}

// widestThatFits returns the largest limit on each width that keeps their sum within room.
func widestThatFits(widths []int, room int) int {
	for i, width := range slices.Sorted(slices.Values(widths)) {
		if share := room / (len(widths) - i); width > share {
			return share
		}
		room -= width
	}
	return math.MaxInt
}

// records lists each row's fields, one a line.
func (s *Shell) records(rows []value.Value) (lines []string) {
	for i, row := range rows {
		lines = append(lines, s.paint(faint, fmt.Sprintf("─[ row %d ]─", i+1)))
		names, width := columnsOf(rows[i:i+1]), 0
		for _, name := range names {
			width = max(width, newCell(name, bold).width)
		}
		for _, name := range names {
			c := cellOf(row.Get(name))
			lines = append(lines, s.fit(newCell(name, bold), width)+s.paint(faint, " │ ")+s.paint(c.style, c.text))
		}
	}
	return lines
}
