package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // The container image has no zone files.

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/tabular"
	"github.com/varodb/varo/sql/value"
)

// readingFlags say how to read a tabular file.
type readingFlags struct {
	all, delimited *pflag.FlagSet
	given          tabular.Options
}

func newReadingFlags() *readingFlags {
	f := &readingFlags{all: pflag.NewFlagSet("all", pflag.ContinueOnError), delimited: pflag.NewFlagSet("delimited", pflag.ContinueOnError)}
	o := &f.given
	o.Types = map[string]*value.Type{}
	f.all.Func("type", "read a column as a type, as in `zip=string`; may be repeated", func(text string) (err error) {
		at := strings.LastIndexByte(text, '=')
		if at < 0 {
			return errors.New("it must be NAME=TYPE")
		}
		o.Types[text[:at]], err = syntax.ParseType(text[at+1:])
		return err
	})
	f.all.StringArrayVar(&o.Nulls, "null", nil, "a `text` that stands for no value, such as n/a; may be repeated")
	f.all.Func("decimal", "the decimal `mark`: point or comma", choice(&o.Decimal, map[string]tabular.DecimalMark{
		"point": tabular.DecimalPoint, ".": tabular.DecimalPoint, "comma": tabular.DecimalComma, ",": tabular.DecimalComma,
	}))
	f.all.Func("date-order", "the `order` of 01/02/2024: dmy, mdy or ymd", choice(&o.DateOrder, map[string]tabular.DateOrder{
		"dmy": tabular.DayFirst, "mdy": tabular.MonthFirst, "ymd": tabular.YearFirst,
	}))
	f.all.IntVar(&o.FirstYear, "first-year", 0, "the earliest `year` that a year of two digits can mean")
	f.all.Func("time-zone", "the `zone` of times that name none, such as Europe/Paris (default UTC)", func(name string) (err error) {
		o.Zone, err = time.LoadLocation(name)
		return err
	})
	f.all.Func("encoding", "the `encoding` of a file without a byte-order mark (default utf-8)", func(name string) (err error) {
		if o.Encoding, err = htmlindex.Get(name); o.Encoding == unicode.UTF8 {
			o.Encoding = nil // Its decoder would hide bytes that are not UTF-8.
		}
		return err
	})
	f.delimited.Func("delimiter", "the `character` between cells, or tab (default: found in the file)", func(text string) error {
		runes := []rune(strings.NewReplacer("tab", "\t", `\t`, "\t").Replace(text))
		if len(runes) != 1 || strings.ContainsAny(text, "\"\r\n\uFFFD") {
			return errors.New("it must be one character, other than a quote or a line break")
		}
		o.Delimiter = runes[0]
		return nil
	})
	f.delimited.IntVar(&o.HeaderLine, "header-line", 0, "the `line` of the column names (default: found in the file)")
	f.delimited.IntVar(&o.LastLine, "last-line", 0, "the last `line` of the table")
	f.delimited.BoolVar(&o.KeepNames, "keep-names", false, "keep the case and spaces of column names that match no field")
	f.delimited.BoolVar(&o.ShortRows, "short-rows", false, "let a row leave out its last cells")
	return f
}

// choice returns a flag's parser that looks its text up.
func choice[T any](into *T, choices map[string]T) func(string) error {
	return func(text string) error {
		var known bool
		if *into, known = choices[strings.ToLower(text)]; !known {
			return fmt.Errorf("it must be one of %q", slices.Sorted(maps.Keys(choices)))
		}
		return nil
	}
}

func (f *readingFlags) options(format tabular.Format) (_ tabular.Options, err error) {
	f.given.Format = format
	switch {
	case min(f.given.HeaderLine, f.given.LastLine, f.given.FirstYear) < 0:
		err = errors.New("--header-line, --last-line and --first-year cannot be negative")
	case format == "":
		err = errors.Join(refuseFlags(f.all, "SurrealQL"), refuseFlags(f.delimited, "SurrealQL"))
	case !format.IsDelimited():
		err = refuseFlags(f.delimited, "JSON")
	}
	return f.given, err
}

func importTable(cmd *cobra.Command, r *remote, name string, source io.Reader, options tabular.Options) error {
	table, err := r.describeTable(cmd.Context(), name)
	if err != nil {
		return err
	}
	if sizeOf(source) == unknownSize { // A pipe can be read only once.
		spool, err := os.CreateTemp("", "varo-import-")
		if err != nil {
			return err
		}
		defer func() { _, _ = spool.Close(), os.Remove(spool.Name()) }()
		if _, err := io.Copy(spool, source); err != nil {
			return err
		}
		source = spool
	}
	watched := &watchedFile{File: source.(*os.File), bar: newProgress(cmd, "checking", tabular.OpenPasses*sizeOf(source))}
	file, err := tabular.Open(watched, table, options)
	if watched.bar.close(); err != nil {
		return fmt.Errorf("nothing was imported: %w", err)
	}
	for _, note := range file.Notes {
		cmd.PrintErrln(note)
	}
	watched.bar = newProgress(cmd, "importing", sizeOf(source))
	err = r.importRows(cmd.Context(), file)
	if watched.bar.close(); err != nil {
		return fmt.Errorf("%w (each row of the file is one statement)", err)
	}
	cmd.PrintErrf("Imported %s into %s.\n", english.Plural(file.Rows, "row", ""), name)
	return nil
}

// watchedFile shows how much is read from a file.
type watchedFile struct {
	*os.File
	bar progress
}

func (f *watchedFile) Read(p []byte) (int, error) { return io.TeeReader(f.File, f.bar).Read(p) }

func (r *remote) importRows(ctx context.Context, file *tabular.File) error {
	statements, into := io.Pipe()
	var writing sync.WaitGroup
	writing.Go(func() {
		out := bufio.NewWriterSize(into, 64<<10)
		err := file.WriteInserts(out)
		into.CloseWithError(errors.Join(err, out.Flush()))
	})
	defer writing.Wait()
	defer statements.CloseWithError(io.ErrClosedPipe)
	return r.importStatements(ctx, statements)
}

// describeTable asks for a table's definition. One that is not defined has only a name.
func (r *remote) describeTable(ctx context.Context, name string) (tabular.Table, error) {
	table := tabular.Table{Name: name}
	query := fmt.Sprintf("(INFO FOR DB).tables[%s]; (INFO FOR TABLE %s).fields.values()", value.AppendQuoted(nil, name), syntax.Print(&syntax.TableName{Name: name}))
	results, err := r.statements(ctx, "/sql", strings.NewReader(query))
	if err != nil || len(results) != 2 {
		return table, fmt.Errorf("read the table's fields: %w", cmp.Or(err, errors.New("the answer is incomplete")))
	}
	if results[0].Kind == fault.KindNotFound || string(results[0].Result) == "null" {
		return table, nil
	}
	var definition string
	var fields []string
	if err := cmp.Or(results[0].err(), results[1].err(), json.Unmarshal(results[0].Result, &definition), json.Unmarshal(results[1].Result, &fields)); err != nil {
		return table, err
	}
	trees, err := syntax.Parse(strings.Join(append(fields, definition), ";"))
	for _, tree := range trees {
		switch def := tree.(type) {
		case *syntax.DefineTable:
			table.Kind, table.Schemafull = def.Type.Kind, def.Schemafull
		case *syntax.DefineField:
			if path, ok := def.Name.(*syntax.Path); ok {
				table.Fields = append(table.Fields, tabular.FieldOf(path, def))
			}
		}
	}
	return table, err
}
