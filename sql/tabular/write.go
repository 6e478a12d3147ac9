package tabular

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// maxColumns is the most that a spreadsheet has.
const maxColumns = 16384

// Scan passes records to visit, the same ones each time it is called.
type Scan func(visit func(record value.Value) error) error

// Write writes the records of a table.
func Write(w io.Writer, format Format, table Table, scan Scan) (err error) {
	out := bufio.NewWriterSize(w, 64<<10)
	if format.IsDelimited() {
		err = writeDelimited(out, format.delimiter(), table, scan)
	} else {
		err = writeJSON(out, format, scan)
	}
	if err != nil {
		return err
	}
	return out.Flush()
}

func writeJSON(out *bufio.Writer, format Format, scan Scan) error {
	before, between, after, end := "", "", "\n", ""
	if format == JSON {
		before, between, after, end = "[\n", ",\n", "", "[]\n"
	}
	err := scan(func(record value.Value) error {
		_, err := out.Write(append(value.AppendJSON(append(out.AvailableBuffer(), before...), record), after...))
		if before = between; format == JSON {
			end = "\n]\n"
		}
		return err
	})
	if err == nil {
		_, err = out.WriteString(end)
	}
	return err
}

// exported is a column of an export.
type exported struct {
	plain *column // How an import reads it if its heading is a bare name.
	kinds map[value.Kind]bool
	count int
	// resembles says that an import would take its name for that of a defined field.
	resembles bool
	// readers are the ways of heading it that give back every value so far, the
	// simplest first. With none left, its cells are literals.
	readers []*column
}

// writeDelimited scans three times: for the columns, for the simplest heading
// under which each reads back, and to write.
func writeDelimited(out *bufio.Writer, delimiter rune, table Table, scan Scan) error {
	record := recordColumn(table)
	reader := &cellReader{options: &Options{}, surveying: true, line: 1}
	columns, rows, err := surveyRecords(record, reader, scan)
	if err != nil {
		return err
	}
	for _, c := range columns {
		c.listReaders(c.count < rows, delimiter)
	}
	reader.surveying = false
	err = scan(func(record value.Value) error {
		for _, c := range columns {
			v := record.Get(c.plain.name)
			c.readers = slices.DeleteFunc(c.readers, func(by *column) bool { return !reader.readsBack(by, v) })
		}
		return nil
	})
	if err != nil {
		return err
	}
	writeRow := func(cell func(*exported) string) error {
		line := out.AvailableBuffer()
		for i, c := range columns {
			if i > 0 {
				line = append(line, byte(delimiter))
			}
			line = appendCell(line, defuse(cell(c)))
		}
		_, err := out.Write(append(line, '\n'))
		return err
	}
	if err := writeRow((*exported).heading); err != nil {
		return err
	}
	return scan(func(record value.Value) error {
		return writeRow(func(c *exported) string {
			v := record.Get(c.plain.name)
			if len(c.readers) == 0 && !v.IsNone() {
				return literalText(v)
			}
			return plainText(v)
		})
	})
}

// surveyRecords returns the columns, with id first, and the number of records.
func surveyRecords(record *column, reader *cellReader, scan Scan) (columns []*exported, rows int, err error) {
	byName := map[string]*exported{}
	add := func(name string) *exported {
		if byName[name] == nil {
			resembles := record.member(name) == nil && record.resembling(name) != nil
			byName[name] = &exported{plain: record.add(name), resembles: resembles, kinds: map[value.Kind]bool{}}
		}
		return byName[name]
	}
	id := add("id")
	err = scan(func(record value.Value) error {
		rows++
		for _, field := range record.Fields() {
			c := add(field.Name)
			c.count, c.kinds[field.Value.Kind()] = c.count+1, true
			_, _ = reader.read(c.plain, plainText(field.Value)) // What cannot be read does not read back either.
		}
		if len(byName) > maxColumns {
			return fmt.Errorf("the records have more than %d different fields; export them as JSON Lines", maxColumns)
		}
		return nil
	})
	delete(byName, "id")
	columns = []*exported{id}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		columns = append(columns, byName[name])
	}
	return columns, rows, err
}

func (c *exported) listReaders(optional bool, delimiter rune) {
	if c.plain.infer(false) == nil && c.plain.chooseStyles(&Options{}, evidence{}, delimiter == ',') == nil {
		c.readers = append(c.readers, c.plain)
	}
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(c.kinds)) {
		names = append(names, kind.String())
	}
	if optional {
		names = append([]string{"none"}, names...)
	}
	if t, err := syntax.ParseType(strings.Join(names, " | ")); err == nil {
		typed := *c.plain
		typed.annotate(heading{typ: t})
		typed.decimal = DecimalPoint
		// Text among numbers or dates could look like evidence of another spelling.
		if !typed.has(value.TypeString) || !typed.isNumeric() && !typed.has(value.TypeDatetime) {
			c.readers = append(c.readers, &typed)
		}
	}
}

func (r *cellReader) readsBack(c *column, v value.Value) bool {
	text := plainText(v)
	got, err := r.read(c, text)
	if v.Kind() == value.KindDecimal {
		v = v.Normalized()
	}
	// CSV parsers turn CRLF into LF, even inside quotes.
	return err == nil && value.Identical(got, v) && !strings.ContainsAny(text, "\r\x00")
}

func (c *exported) heading() string {
	name := c.plain.name
	if quoted := string(value.AppendName(nil, name)); quoted != name {
		name = quoted
	} else if fieldName(name) != name && !c.plain.defined || c.resembles {
		name = "`" + name + "`"
	}
	switch {
	case len(c.readers) == 0:
		return name + " <" + literalAnnotation + ">"
	case c.readers[0].annotated:
		return name + " <" + c.readers[0].declared.String() + ">"
	}
	return name
}

// appendCell quotes a cell that holds any delimiter, and not only its own: the
// program that opens the file may take another for it.
func appendCell(line []byte, cell string) []byte {
	if !strings.ContainsAny(cell, delimiters+"\"\n") && strings.TrimSpace(cell) == cell {
		return append(line, cell...)
	}
	return append(append(append(line, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}
