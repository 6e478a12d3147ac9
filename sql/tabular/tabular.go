// Package tabular turns CSV, TSV, JSON and JSON Lines into the records of a
// table, and records into such files, in memory that does not grow with them.
//
// It does not guess. A file is read to its end before any record leaves it, so
// that the whole file decides what 01/02/2024 or 1.234 means; where it cannot,
// the error names the line, the value and the option that settles it. A CSV or
// TSV file that Write makes reads back as the same values.
package tabular

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Format is a kind of file, by its usual extension.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	TSV       Format = "tsv"
	JSON      Format = "json"
	JSONLines Format = "jsonl"
)

// ParseFormat returns the format that a name or an extension stands for.
func ParseFormat(name string) (Format, bool) {
	format := Format(strings.ToLower(strings.TrimPrefix(name, ".")))
	if format == "ndjson" {
		format = JSONLines
	}
	return format, slices.Contains([]Format{CSV, TSV, JSON, JSONLines}, format)
}

// MediaType returns the format's name in HTTP.
func (f Format) MediaType() string {
	return map[Format]string{CSV: "text/csv", TSV: "text/tab-separated-values", JSON: "application/json", JSONLines: "application/jsonl"}[f]
}

// IsDelimited reports whether the format is CSV or TSV.
func (f Format) IsDelimited() bool { return f == CSV || f == TSV }

func (f Format) delimiter() rune {
	if f == TSV {
		return '\t'
	}
	return ','
}

// Table is what is defined about a table.
type Table struct {
	Name       string
	Kind       syntax.TableKind
	Schemafull bool
	Fields     []Field
}

// Field is what is defined about a field.
type Field struct {
	Path *syntax.Path
	Type *value.Type // May be nil.
	// Filled says that the field gets a value when a record gives it none.
	Filled bool
}

// FieldOf returns the field that a definition describes.
func FieldOf(path *syntax.Path, def *syntax.DefineField) Field {
	return Field{Path: path, Type: def.Type, Filled: def.Default != nil || def.Value != nil || def.Computed != nil}
}

// Options say how to read a file. Errors name them by the flags of varo import.
// Only Format is required.
type Options struct {
	Format   Format
	Encoding encoding.Encoding // Of a file without a byte-order mark; nil is UTF-8.

	Delimiter            rune
	HeaderLine, LastLine int
	KeepNames            bool // Names that match no field keep their case and spaces.
	ShortRows            bool // A row may leave out its last cells.

	Types     map[string]*value.Type // By column; they win over the table's.
	Nulls     []string               // Texts that stand for no value.
	Decimal   DecimalMark
	DateOrder DateOrder
	FirstYear int            // The earliest year that two digits can stand for.
	Zone      *time.Location // Of times that name none; nil is UTC.
}

// File is a file of which every row is known to be readable.
type File struct {
	Rows int
	// Notes tell what was decided about the file's layout and types.
	Notes []string

	source  io.ReadSeeker
	table   Table
	options Options
	record  *column // Its members are the columns.
	layout  layout
	reader  cellReader
}

// OpenPasses is how often Open reads its source.
const OpenPasses = 2

// Open reads source twice: once to see how it spells things, and once to check
// every value.
func Open(source io.ReadSeeker, table Table, options Options) (*File, error) {
	f := &File{source: source, table: table, options: options, record: recordColumn(table)}
	f.reader = cellReader{options: &f.options, surveying: true}
	if !options.Format.IsDelimited() {
		f.declareTypes()
	} else if err := f.findLayout(); err != nil {
		return nil, err
	}
	if err := f.Each(func(int, value.Value) error { return nil }); err != nil {
		return nil, err
	}
	if err := f.settle(); err != nil {
		return nil, err
	}
	f.reader.surveying = false
	if err := f.Each(func(_ int, record value.Value) error { f.Rows++; return f.check(record) }); err != nil {
		return nil, err
	}
	return f, nil
}

// Each passes every record to visit, with the line on which it begins.
func (f *File) Each(visit func(line int, record value.Value) error) error {
	in, err := f.text()
	if err != nil {
		return err
	}
	if f.options.Format.IsDelimited() {
		return f.eachDelimited(in, visit)
	}
	return f.eachJSON(in, visit)
}

// check refuses what the table surely would, before anything is written.
func (f *File) check(record value.Value) error {
	for _, c := range f.record.members {
		switch missing := record.Get(c.name).IsNone(); {
		case c.name == "id":
		case missing && c.required:
			return fmt.Errorf("there is no value for the field %q, which has the type %s", c.name, c.declared)
		case !missing && !c.defined && f.table.Schemafull:
			return fmt.Errorf("the table is schemafull and has no field %q", c.name)
		}
	}
	return nil
}

// WriteInserts writes an INSERT for each record, on the line that the record has
// in the file, so that an import's errors point into the file.
func (f *File) WriteInserts(w io.Writer) error {
	into := " INTO " + syntax.Print(&syntax.TableName{Name: f.table.Name}) + " "
	at := 1
	return f.Each(func(line int, record value.Value) error {
		verb := "INSERT"
		if f.isEdge(record) {
			verb = "INSERT RELATION"
		}
		_, err := io.WriteString(w, strings.Repeat("\n", line-at)+verb+into+literalText(record)+";")
		at = line
		return err
	})
}

func (f *File) isEdge(record value.Value) bool {
	return f.table.Kind != syntax.TableNormal && record.Get("in").Kind() == value.KindRecord && record.Get("out").Kind() == value.KindRecord
}

func literalText(v value.Value) string { return syntax.Print(&syntax.Literal{Value: v}) }

func atLine(line int, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("line %d: %w", line, err)
}
