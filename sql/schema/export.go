package schema

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/view"
)

// An INSERT ends at whichever of these it reaches first.
const (
	exportBatchRows  = 1000
	exportBatchBytes = 1 << 20
)

// The comments that let an import tell a whole export from a part of one.
const (
	ExportBegin = "-- A Varo export. It is whole only if it has its END OF EXPORT line."
	ExportEnd   = "-- END OF EXPORT"
)

// Export writes db, as tx sees it, as SurrealQL that restores it. It holds one
// batch of records at a time. Views come after all tables, without the rows
// that an import can derive, so that it builds each once. Grants and the files
// of buckets are not exported.
func Export(w io.Writer, tx kv.Txn, db *catalog.Database, opts ExportOptions) error {
	e := &exporter{out: bufio.NewWriterSize(w, 64<<10), tx: tx, db: db, opts: opts, done: map[string]bool{}}
	e.heading("OPTION")
	e.mark(ExportBegin)
	e.printf("OPTION IMPORT;\n\n")
	e.section("USERS", opts.SkipUsers, each(byName(db.Users), func(u *catalog.User) string { return syntax.Print(u.Def) }))
	e.section("ACCESSES", opts.SkipAccesses, each(byName(db.Accesses), e.access))
	e.section("PARAMS", opts.SkipParams, each(byName(db.Params), func(p *catalog.Param) string { return syntax.Print(p.Def) }))
	e.section("FUNCTIONS", opts.SkipFunctions, each(byName(db.Functions), func(f *catalog.Function) string { return syntax.Print(f.Def) }))
	e.section("ANALYZERS", opts.SkipAnalyzers, each(byName(db.Analyzers), func(a *catalog.Analyzer) string { return syntax.Print(a.Def) }))
	e.section("SEQUENCES", opts.SkipSequences, e.sequences())
	e.section("CONFIGS", opts.SkipConfigs, each(configs(db), func(def *syntax.DefineConfig) string { return syntax.Print(def) }))
	e.section("APIS", opts.SkipAPIs, each(byName(db.APIs), func(a *catalog.API) string { return syntax.Print(a.Def) }))
	e.section("BUCKETS", opts.SkipBuckets, each(byName(db.Buckets), func(b *catalog.Bucket) string { return syntax.Print(b.Def) }))
	tables := byName(db.Tables)
	for _, t := range tables {
		if t.Def.View == nil {
			e.table(t)
		}
	}
	for _, t := range tables {
		e.table(t)
	}
	if e.mark(ExportEnd); e.err != nil {
		return e.err
	}
	return e.out.Flush()
}

type exporter struct {
	out  *bufio.Writer
	tx   kv.Txn
	db   *catalog.Database
	opts ExportOptions
	done map[string]bool // The tables written so far.
	err  error           // The first failure; nothing is written after it.
}

func (e *exporter) printf(format string, args ...any) {
	if e.err == nil {
		_, e.err = fmt.Fprintf(e.out, format, args...)
	}
}

func (e *exporter) mark(comment string) {
	if !e.opts.SkipMarks {
		e.printf("%s\n", comment)
	}
}

func (e *exporter) heading(title string) {
	const rule = "-- ------------------------------"
	// A line break in a table's name would end the comment.
	title = strings.Map(func(c rune) rune {
		if c < ' ' || c == '\u0085' || c == '\u2028' || c == '\u2029' {
			return ' '
		}
		return c
	}, title)
	e.printf("%s\n-- %s\n%s\n\n", rule, title, rule)
}

// group writes statements, and a blank line.
func (e *exporter) group(statements []string) {
	for _, statement := range statements {
		e.printf("%s;\n", statement)
	}
	e.printf("\n")
}

func (e *exporter) section(title string, skip bool, statements []string) {
	if !skip && len(statements) > 0 {
		e.heading(title)
		e.group(statements)
	}
}

func (e *exporter) access(access *catalog.Access) string {
	if e.opts.RedactKeys {
		return syntax.Print(redact(*access.Def))
	}
	return syntax.Print(access.Def)
}

// sequences defines each sequence so that it goes on after the values that the
// exported records may hold: it draws the last of them from a stand-in, whose
// position the real definition takes over.
func (e *exporter) sequences() (statements []string) {
	for _, sequence := range byName(e.db.Sequences) {
		def := *sequence.Def
		last, used, err := sequence.LastReserved(e.tx)
		if err != nil && e.err == nil {
			e.err = err
		}
		if used && !e.opts.SkipRecords {
			standIn := syntax.DefineSequence{
				Name: def.Name, Batch: &syntax.Literal{Value: value.Int(1)}, Start: &syntax.Literal{Value: value.Int(last)},
			}
			draw := syntax.Call{Name: "sequence::nextval", Args: []syntax.Expr{def.Name}}
			statements = append(statements, syntax.Print(&standIn), syntax.Print(&draw))
			def.Mode = syntax.DefineOverwrite
		}
		statements = append(statements, syntax.Print(&def))
	}
	return statements
}

// table writes a table once, after those that it selects from.
func (e *exporter) table(t *catalog.Table) {
	if t == nil || e.done[t.Name] || !e.opts.includes(t.Name) {
		return
	}
	e.done[t.Name] = true
	for _, source := range t.Sources() {
		e.table(e.db.Tables[source])
	}
	e.heading("TABLE: " + t.Name)
	e.group([]string{syntax.Print(t.Def)})
	e.group(each(t.Fields, fieldStatements))
	indexes, lateIndexes := indexStatements(t)
	e.group(indexes)
	e.group(each(t.Events, func(event *catalog.Event) string { return syntax.Print(event.Def) }))
	if (t.Def.View == nil || OutlivesSource(e.db, t)) && !e.opts.SkipRecords {
		e.heading("TABLE DATA: " + t.Name)
		e.records(t)
		e.printf("\n")
	}
	if len(lateIndexes) > 0 {
		e.group(lateIndexes)
	}
}

func fieldStatements(f *catalog.Field) string {
	text := syntax.Print(f.Def)
	if !f.Def.Flexible {
		return text
	}
	if _, err := syntax.Parse(text); err == nil {
		return text
	}
	// Only ALTER FIELD makes a type without objects FLEXIBLE.
	plain := *f.Def
	plain.Flexible = false
	alter := syntax.AlterField{Name: plain.Name, Table: plain.Table, Flexible: syntax.Change[struct{}]{Set: true}}
	return syntax.Print(&plain) + ";\n" + syntax.Print(&alter)
}

// indexStatements defines the indexes that the records are known to fit, and
// apart those that they are not, which must not make an import refuse any.
func indexStatements(t *catalog.Table) (before, after []string) {
	for _, ix := range t.Indexes {
		def := *ix.Def
		if ix.Usable() {
			before = append(before, syntax.Print(&def))
			continue
		}
		def.Concurrently = true
		after = append(after, syntax.Print(&def))
		if ix.Retiring {
			after = append(after, syntax.Print(&syntax.AlterIndex{Name: def.Name, Table: def.Table, PrepareRemove: true}))
		}
	}
	return before, after
}

// insert is an INSERT statement that is being filled.
type insert struct {
	verb  string
	rows  []byte
	count int
}

// OutlivesSource reports whether t is a view that selects from a DROP table, and
// so holds rows that cannot be derived again.
func OutlivesSource(db *catalog.Database, t *catalog.Table) bool {
	return slices.ContainsFunc(t.Sources(), func(name string) bool { return db.Tables[name] != nil && db.Tables[name].Def.Drop })
}

func (e *exporter) records(t *catalog.Table) {
	plain, edges := &insert{verb: "INSERT"}, &insert{verb: "INSERT RELATION"}
	var err error
	if t.Def.View != nil && t.Def.View.Group != nil {
		plain.verb = "INSERT INTO " + syntax.Print(&syntax.TableName{Name: t.Name})
		err = view.Groups{Space: t.ViewSpace}.Contributions(e.tx, func(row value.Value) error { return e.add(plain, row) })
	} else {
		err = kv.Each(e.tx, keys.RecordRange(t.Space, nil), func(stored kv.Entry) error {
			record := value.Encoded(stored.Value)
			if edge, err := e.isEdge(t, record); err != nil {
				return err
			} else if edge {
				return e.add(edges, record)
			}
			return e.add(plain, record)
		})
	}
	if err != nil && e.err == nil {
		e.err = fmt.Errorf("export the table '%s': %w", t.Name, err)
	}
	e.flush(plain)
	e.flush(edges)
}

func (e *exporter) add(into *insert, row value.Value) error {
	if into.count > 0 {
		into.rows = append(into.rows, ", "...)
	}
	// A value's own text does not always parse back: a table's name reads as a field.
	into.rows = append(into.rows, syntax.Print(&syntax.Literal{Value: row})...)
	if into.count++; into.count == exportBatchRows || len(into.rows) >= exportBatchBytes {
		e.flush(into)
	}
	return e.err
}

func (e *exporter) flush(statement *insert) {
	if statement.count > 0 {
		e.printf("%s [ %s ];\n", statement.verb, statement.rows)
		statement.rows, statement.count = statement.rows[:0], 0
	}
}

func (e *exporter) isEdge(t *catalog.Table, record value.Value) (bool, error) {
	kind := t.Def.Type.Kind
	if kind == syntax.TableNormal || record.Get("in").Kind() != value.KindRecord || record.Get("out").Kind() != value.KindRecord {
		return false, nil
	}
	if e.opts.IsEdge == nil {
		return kind == syntax.TableRelation, nil
	}
	return e.opts.IsEdge(record.Get("id"))
}
