package tabular

import (
	"fmt"
	"math/bits"
	"strings"

	"encoding/json/jsontext"

	"github.com/varodb/varo/sql/value"
)

// sample is a cell that an error can point to. Its line is 0 if there is none.
type sample struct {
	line int
	text string
}

func (s *sample) keepFirst(line int, text string) {
	if s.line == 0 {
		*s = sample{line, strings.Clone(text)}
	}
}

// spelling is what the cells of a column show about which of a few styles, such
// as day first or month first, they are written in.
type spelling struct {
	count     int  // Of the cells that some style can read.
	excluded  uint // A bit for each style that cannot read one of them.
	ambiguous sample
	conflict  sample // The cell that excluded the last style.
	other     sample // The first cell that no style can read.
}

// observe notes a cell's reading in each style; the empty string is none.
func (s *spelling) observe(line int, text string, readings ...string) {
	first, excluded := "", ^uint(0)<<len(readings)
	for style, reading := range readings {
		switch {
		case reading == "":
			excluded |= 1 << style
		case first == "":
			first = reading
		case reading != first:
			s.ambiguous.keepFirst(line, text)
		}
	}
	if first == "" {
		s.other.keepFirst(line, text)
		return
	}
	s.count++
	if s.excluded |= excluded; ^s.excluded == 0 {
		s.conflict.keepFirst(line, text)
	}
}

// choose returns the style, counted from 1, that the cells leave open, or 0 if
// that is not one. Each hint is a set of styles to exclude while several remain.
func (s *spelling) choose(hints ...uint) int {
	open := ^s.excluded
	for _, hint := range hints {
		if open&^hint != 0 {
			open &^= hint
		}
	}
	if open == 0 || s.ambiguous.line > 0 && bits.OnesCount(open) > 1 {
		return 0
	}
	return bits.TrailingZeros(open) + 1
}

// survey is what the first pass learns about a column.
type survey struct {
	cells, bools, nested, records int
	numbers, dates                spelling
	notBool                       sample
	firstComma                    sample // Of the numbers.
	fractions                     bool   // Some number is more than digits and .0.
	codes                         bool   // Some digits are no quantity: 007, +1555, or too many.
	recordTable                   string // Of the first record id.
}

func (c *column) observe(line int, text string) {
	inferred := c.declared == nil
	c.cells++
	if inferred && isCode(text) {
		c.codes = true
	} else if inferred || c.isNumeric() {
		withPoint, withComma := plainNumber(text, DecimalPoint), plainNumber(text, DecimalComma)
		c.numbers.observe(line, text, withPoint, withComma)
		if (withPoint != "" || withComma != "") && strings.Contains(text, ",") {
			c.firstComma.keepFirst(line, text)
		}
		c.fractions = c.fractions || !isDigits(strings.TrimSuffix(strings.TrimPrefix(text, "-"), ".0"))
	}
	if inferred || c.has(value.TypeDatetime) {
		c.dates.observe(line, text, dateReadings(text, !inferred)...)
	}
	if c.link {
		if id, ok := parseRecordID(text); ok && (c.records == 0 || !c.key || id.Record().Table == c.recordTable) {
			c.records, c.recordTable = c.records+1, id.Record().Table
		}
	}
	switch {
	case !inferred:
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		c.bools++
		return
	case isNested(text) && jsontext.Value(text).IsValid():
		c.nested++
	}
	c.notBool.keepFirst(line, text)
}

func isNested(text string) bool { return text != "" && (text[0] == '[' || text[0] == '{') }

func types(kinds ...value.TypeKind) []*value.Type {
	list := make([]*value.Type, len(kinds))
	for i, kind := range kinds {
		list[i] = &value.Type{Kind: kind}
	}
	return list
}

// infer gives the column the type that all its cells have, or else text. It
// refuses a few stray cells among many of one type: either reading would
// misrepresent some.
func (c *column) infer(textOnly bool) error {
	var kind value.TypeKind
	var count int
	var stray sample
	switch most := c.cells/2 + 1; {
	case c.link && c.records == c.cells && c.cells > 0:
		c.types = types(value.TypeRecord, value.TypeNone)
		return nil
	case c.declared != nil:
		return nil
	case c.nested == c.cells && c.cells > 0 && !textOnly:
		c.types = types(value.TypeArray, value.TypeObject, value.TypeNull, value.TypeNone)
		return nil
	case textOnly:
	case c.key:
		if c.numbers.count == c.cells && !c.fractions {
			kind, count = value.TypeInt, c.cells
		}
	case c.numbers.count >= most && !c.codes:
		kind, count, stray = value.TypeNumber, c.numbers.count, c.numbers.other
	case c.dates.count >= most:
		kind, count, stray = value.TypeDatetime, c.dates.count, c.dates.other
	case c.bools >= most:
		kind, count, stray = value.TypeBool, c.bools, c.notBool
	}
	if count == 0 {
		c.types = types(value.TypeString, value.TypeNone)
		return nil
	}
	if c.types = types(kind, value.TypeNull, value.TypeNone); count < c.cells {
		return atLine(stray.line, c.fail(stray.text, "is not a %s like most of that column; pass --null %q to leave such cells out, or %s",
			c.types[0], stray.text, c.keepAsText()))
	}
	return nil
}

func (c *column) keepAsText() string {
	return fmt.Sprintf("--type %q to keep the column as text", c.name+"=string")
}

func (c *column) isNumeric() bool {
	return c.has(value.TypeInt, value.TypeFloat, value.TypeDecimal, value.TypeNumber)
}

// settle decides each column's type and styles.
func (f *File) settle() error {
	var columns []*column
	f.record.walk(func(c *column) { columns = append(columns, c) })
	var shown evidence
	for _, c := range columns {
		if err := c.infer(!f.options.Format.IsDelimited()); err != nil {
			return err
		}
		shown.add(c)
	}
	for _, c := range columns {
		if err := c.chooseStyles(&f.options, shown, f.layout.delimiter == ','); err != nil {
			return err
		}
	}
	f.noteTypes()
	return nil
}

// evidence is the styles that some column of a file excludes.
type evidence struct{ numbers, dates uint }

func (e *evidence) add(c *column) {
	if c.isNumeric() {
		e.numbers |= c.numbers.excluded
	}
	if c.has(value.TypeDatetime) {
		e.dates |= c.dates.excluded
	}
}

func (c *column) chooseStyles(options *Options, shown evidence, commaSeparated bool) error {
	if c.decimal = options.Decimal; c.decimal == 0 && c.isNumeric() {
		// A program that separates cells by commas writes a decimal point, and so
		// does an export. That says nothing about a comma inside a cell.
		usual, commas := uint(0), c.firstComma.line > 0
		if (commaSeparated || c.annotated) && !commas {
			usual = 1 << (DecimalComma - 1)
		}
		c.decimal = DecimalMark(c.numbers.choose(shown.numbers, usual))
		if c.decimal == DecimalComma && commaSeparated && c.declared == nil && commas {
			c.decimal = 0 // "1,2" may as well be a list.
			c.numbers.ambiguous.keepFirst(c.firstComma.line, c.firstComma.text)
		}
		if c.decimal == 0 {
			return c.unsettled(&c.numbers, "--decimal point or --decimal comma")
		}
	}
	if c.order = options.DateOrder; c.order == 0 && c.has(value.TypeDatetime) {
		if c.order = DateOrder(c.dates.choose(shown.dates)); c.order == 0 {
			return c.unsettled(&c.dates, "--date-order dmy, mdy or ymd")
		}
	}
	return nil
}

func (c *column) unsettled(s *spelling, options string) error {
	if s.conflict.line > 0 {
		return atLine(s.conflict.line, c.fail(s.conflict.text, "is spelled in a way that contradicts the cells above it; correct it, or pass %s", c.keepAsText()))
	}
	return atLine(s.ambiguous.line, c.fail(s.ambiguous.text, "can be read in more than one way; pass %s, or %s", options, c.keepAsText()))
}

func (f *File) noteTypes() {
	var found []string
	for _, c := range f.record.members {
		if c.declared == nil && c.cells > 0 && f.options.Format.IsDelimited() {
			name := c.types[0].String()
			if c.has(value.TypeArray) {
				name = "JSON"
			}
			found = append(found, c.name+": "+name)
		}
		if c.key && c.has(value.TypeRecord) && c.records > 0 && c.recordTable != f.table.Name {
			f.Notes = append(f.Notes, fmt.Sprintf("The ids name the table %q; the records keep only their keys.", c.recordTable))
		}
	}
	if len(found) > 0 {
		f.Notes = append(f.Notes, "Types found in the file: "+strings.Join(found, ", ")+".")
	}
}
