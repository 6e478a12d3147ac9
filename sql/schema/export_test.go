package schema

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"strings"
	"testing"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (e *fakeEnv) exportTo(w io.Writer, opts ExportOptions) error {
	tx := must(e.store.Snapshot())
	defer tx.Cancel()
	opts.IsEdge = func(id value.Value) (bool, error) { return e.edges[id.String()], nil }
	return Export(w, tx, e.database(), opts)
}

func (e *fakeEnv) export(opts ExportOptions) string {
	var text strings.Builder
	check(e.exportTo(&text, opts))
	return text.String()
}

func TestExportLayout(t *testing.T) {
	e := newEnv(t, "DEFINE PARAM $p VALUE 1; DEFINE FIELD a ON t; INSERT [{ id: t:1, a: 'x' }, { id: t:2 }]")
	heading := func(title string) string {
		return "-- ------------------------------\n-- " + title + "\n-- ------------------------------\n\n"
	}
	want := heading("OPTION") + ExportBegin + "\nOPTION IMPORT;\n\n" +
		heading("PARAMS") + "DEFINE PARAM $p VALUE 1 PERMISSIONS FULL;\n\n" +
		heading("TABLE: t") + "DEFINE TABLE t TYPE ANY SCHEMALESS PERMISSIONS NONE;\n\nDEFINE FIELD a ON t PERMISSIONS FULL;\n\n\n\n" +
		heading("TABLE DATA: t") + "INSERT [ { a: 'x', id: t:1 }, { id: t:2 } ];\n\n" + ExportEnd + "\n"
	if got := e.export(ExportOptions{}); got != want {
		t.Errorf("the export is\n%s\nwant\n%s", got, want)
	}
}

func TestImportRestoresExport(t *testing.T) {
	source := newEnv(t, everything+`
		DEFINE TABLE a_view AS SELECT * FROM totals;
		DEFINE FIELD loose ON item TYPE string; ALTER FIELD loose ON item FLEXIBLE;
		DEFINE INDEX old ON item FIELDS loose; ALTER INDEX old ON item PREPARE REMOVE;
		DEFINE TABLE `+"`two\\nlines; REMOVE TABLE item`"+`;
		INSERT [{ id: item:1, text: "it's; -- \n", n: [1, 1f, 1dec], when: d'2020-01-01T00:00:00Z' }, { id: mixed:1, in: a:1, out: b:1 }];
		INSERT RELATION [{ id: mixed:2, in: a:1, out: b:1 }, { id: likes:1, in: a:1, out: c:1 }]`)
	text := source.export(ExportOptions{})
	restored := newEnv(t, text)
	if again := restored.export(ExportOptions{}); again != text {
		t.Errorf("the restored database exports\n%s\nwant\n%s", again, text)
	}
	if !maps.Equal(restored.edges, source.edges) {
		t.Errorf("the edges are %v, want %v", restored.edges, source.edges)
	}
	if strings.Contains(text, redacted) || strings.Contains(source.export(ExportOptions{RedactKeys: true}), "private") {
		t.Error("keys should be hidden only with RedactKeys")
	}
	if strings.Index(text, "TABLE: a_view") < strings.Index(text, "TABLE: totals") {
		t.Error("a view comes before its source")
	}
}

func TestExportSpellsOutTableNames(t *testing.T) {
	e := newEnv(t, "")
	e.vars["rows"] = value.Array([]value.Value{must(syntax.ParseValue("{ id: t:1 }")).With("of", value.Table("q"))})
	e.exec("INSERT $rows")
	if text := e.export(ExportOptions{}); !strings.Contains(text, "of: type::table('q')") {
		t.Errorf("the export is\n%s", text)
	}
}

func TestImportedSequenceGoesOn(t *testing.T) {
	source := newEnv(t, "DEFINE SEQUENCE s BATCH 10 START 5; sequence::nextval('s')")
	restored := newEnv(t, source.export(ExportOptions{}))
	restored.expectListed("INFO FOR DB", "sequences", "DEFINE SEQUENCE s BATCH 10 START 5")
	if next := restored.exec("sequence::nextval('s')").Int(); next != 15 {
		t.Errorf("the next value is %d, want 15", next)
	}
}

func TestImportAcceptsViewBeforeSource(t *testing.T) {
	e := newEnv(t, "OPTION IMPORT; DEFINE TABLE a AS SELECT * FROM b; DEFINE TABLE b SCHEMAFULL")
	if d := e.database(); !d.Tables["b"].Def.Schemafull || len(d.ViewsOf("b")) != 1 {
		t.Error("the source did not replace its stand-in")
	}
}

func TestExportBatches(t *testing.T) {
	var rows []string
	for i := range 2*exportBatchRows + 1 {
		rows = append(rows, fmt.Sprintf("{ id: small:%d }", i))
	}
	for i := range 3 {
		rows = append(rows, fmt.Sprintf("{ id: large:%d, text: '%s' }", i, strings.Repeat("x", exportBatchBytes/2)))
	}
	e := newEnv(t, "INSERT ["+strings.Join(rows, ",")+"]")
	for table, want := range map[string]int{"small": 3, "large": 2} {
		if got := strings.Count(e.export(ExportOptions{Tables: []string{table}, OnlyTables: true}), "INSERT ["); got != want {
			t.Errorf("%s takes %d statements, want %d", table, got, want)
		}
	}
	_, closed := io.Pipe()
	check(closed.Close())
	if err := e.exportTo(closed, ExportOptions{}); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("a failing writer gave %v", err)
	}
}

func TestParseExportOptions(t *testing.T) {
	for text, want := range map[string]*ExportOptions{
		"NONE": {},
		"{ users: false, records: false, params: true, versions: false, marks: true }": {SkipUsers: true, SkipRecords: true},
		"{ tables: false }":              {SkipMarks: true, OnlyTables: true},
		"{ tables: ['a'] }":              {SkipMarks: true, Tables: []string{"a"}, OnlyTables: true},
		"{ tables: { exclude: ['a'] } }": {SkipMarks: true, Tables: []string{"a"}},
		"{ tables: [1] }":                nil,
		"{ users: 'no' }":                nil,
		"{ versions: true }":             nil,
		"[]":                             nil,
	} {
		got, err := ParseExportOptions(must(syntax.ParseValue(text)))
		if (err != nil) != (want == nil) || want != nil && !reflect.DeepEqual(got, *want) {
			t.Errorf("%s gave %+v, %v; want %+v", text, got, err, want)
		}
	}
}
