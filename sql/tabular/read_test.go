package tabular

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// tableOf returns the table t with fields such as "age int; name string".
func tableOf(fields string) Table {
	table := Table{Name: "t"}
	for field := range strings.SplitSeq(fields, ";") {
		if name, rest, ok := strings.Cut(strings.TrimSpace(field), " "); ok {
			def := must(syntax.ParseExpr("DEFINE FIELD " + name + " ON t TYPE " + rest)).(*syntax.DefineField)
			table.Fields = append(table.Fields, FieldOf(must(syntax.ParsePath(name)), def))
		}
	}
	return table
}

func read(text string, table Table, options Options) (value.Value, error) {
	if options.Format == "" {
		options.Format = CSV
	}
	file, err := Open(strings.NewReader(text), table, options)
	if err != nil {
		return value.None, err
	}
	var records []value.Value
	err = file.Each(func(_ int, record value.Value) error {
		records = append(records, record)
		return nil
	})
	return value.Array(records), err
}

// expect checks the records of a file, or the parts of its error, which follow "error" and are separated by …
func expect(t *testing.T, text string, table Table, options Options, want string) {
	t.Helper()
	got, err := read(text, table, options)
	if parts, wantsError := strings.CutPrefix(want, "error "); wantsError {
		for part := range strings.SplitSeq(parts, "…") {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q gives %s, %v; want an error with %q", text, got, err, part)
			}
		}
	} else if err != nil || !value.Identical(got, must(syntax.ParseValue(want))) {
		t.Errorf("%q gives %s, %v; want %s", text, got, err, want)
	}
}

const (
	clean = "id,first_name,zip,born,pay,active\n1,Zoë,01234,1990-03-15,52000.5,true\n2,Bob,75001,1985-12-01,-300.75,false\n"
	staff = `[{ id: 1, first_name: 'Zoë', zip: '01234', born: d'1990-03-15', pay: 52000.5, active: true },
		{ id: 2, first_name: 'Bob', zip: '75001', born: d'1985-12-01', pay: -300.75, active: false }]`
	staffFields = "first_name string; zip string; born datetime; pay float; active bool"
)

func changed(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }

func TestVariantsGiveTheCleanResult(t *testing.T) {
	for name, text := range map[string]string{
		"clean":            clean,
		"byte-order mark":  "\uFEFF" + clean,
		"UTF-16":           must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"CRLF":             changed("\n", "\r\n"),
		"CR":               changed("\n", "\r"),
		"no last line end": strings.TrimSuffix(clean, "\n"),
		"tabs":             changed(",", "\t"),
		"decimal commas":   changed(",", ";", ".", ","),
		"sep line":         "sep=;\n" + changed(",", ";"),
		"thousands commas": changed("52000.5", `"52,000.5"`),
		"thousands points": changed(",", ";", "52000.5", "52.000,5", "300.75", "300,75"),
		"thousands spaces": changed(",", ";", "52000.5", "52\u00a0000,5", "-300.75", "−300,75"),
		"exponents":        changed("52000.5", "5.20005E+04"),
		"blank rows":       "\n" + changed("\n2", "\n,,,,,\n  \n\n2") + ",,,,,\n",
		"title":            "Staff \"2024\"\n" + clean,
		"padded title":     "Staff,,,,,\n,,,,,\n" + clean,
		"details above":    "Exported,2024-01-01\nBy,Ann\n\n" + clean,
		"header in words":  changed("id,first_name,zip", " ID ,First Name,ZIP"),
		"repeated header":  changed("\n2", "\nid,first_name,zip,born,pay,active\n2"),
		"spaces":           changed(",", " , "),
		"last delimiter":   changed("\n", ",\n"),
		"quotes":           changed("01234", `"01234"`, "52000.5", `"52000.5"`),
		"capital booleans": changed("true", "TRUE", "false", "False"),
		"day first":        changed("1990-03-15", "15/03/1990", "1985-12-01", "01/12/1985"),
		"month first":      changed("1990-03-15", "3/15/1990", "1985-12-01", "12/1/1985"),
		"dotted dates":     changed("1990-03-15", "15.03.1990", "1985-12-01", "01.12.1985"),
		"month names":      changed("1990-03-15", `"March 15th, 1990"`, "1985-12-01", "1-Dec-1985"),
		"times":            changed("1990-03-15", "1990/03/15 12:00 AM", "1985-12-01", "1985-12-01 02:00:00+02:00"),
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, text, tableOf(""), Options{}, staff)
			expect(t, text, tableOf(staffFields), Options{}, staff)
		})
	}
}

func TestDoubtsNameTheLineAndTheOption(t *testing.T) {
	asText := map[string]*value.Type{"a": {Kind: value.TypeString}}
	for _, c := range []struct {
		text, doubt string
		options     Options
		settled     string
	}{
		{"a\n\n01/02/2024", `line 3…"01/02/2024"…--date-order`, Options{DateOrder: MonthFirst}, "[{ a: d'2024-01-02' }]"},
		{"a\n13/02/2024\n02/13/2024", `line 3…"02/13/2024"…--type`, Options{Types: asText}, "[{ a: '13/02/2024' }, { a: '02/13/2024' }]"},
		{"a\n1/31/60", `line 2…"1/31/60"…--first-year`, Options{FirstYear: 1950}, "[{ a: d'1960-01-31' }]"},
		{"a;b\n1.234;x", `line 2…"1.234"…--decimal`, Options{Decimal: DecimalComma}, "[{ a: 1234, b: 'x' }]"},
		{"a\n\"1,234\"", `line 2…"1,234"…--decimal`, Options{Decimal: DecimalPoint}, "[{ a: 1234 }]"},
		{"a\n\"1,2\"", `line 2…"1,2"…--type`, Options{Types: asText}, "[{ a: '1,2' }]"},
		{"a\n1\nn/a\n2", `line 3…"n/a"…--null`, Options{Nulls: []string{"n/a"}}, "[{ a: 1 }, {}, { a: 2 }]"},
		{"a,b\nx,1\nTotal,1", "line 3…--last-line 2", Options{LastLine: 2}, "[{ a: 'x', b: 1 }]"},
		{"a,b\nx,1\ny", "line 3…--short-rows", Options{ShortRows: true}, "[{ a: 'x', b: 1 }, { a: 'y' }]"},
		{"who,,how\na,b,c\nx,y,z", "line 2…--header-line", Options{HeaderLine: 2}, "[{ a: 'x', b: 'y', c: 'z' }]"},
		{"a,2024\nx,1", `line 1…"2024"…--header-line`, Options{HeaderLine: 1}, "[{ a: 'x', '2024': 1 }]"},
		{"a\nx|y\nz|w", "line 2…--delimiter", Options{Delimiter: ','}, "[{ a: 'x|y' }, { a: 'z|w' }]"},
		{"a\nZo\xeb", "line 2…--encoding", Options{Encoding: charmap.Windows1252}, "[{ a: 'Zoë' }]"},
		{"Ab,ab\n1,2", `line 1…"Ab"`, Options{KeepNames: true}, "[{ Ab: 1, ab: 2 }]"},
	} {
		expect(t, c.text, tableOf(""), Options{}, "error "+c.doubt)
		expect(t, c.text, tableOf(""), c.options, c.settled)
	}
}

func TestCells(t *testing.T) {
	for _, c := range []struct{ fields, text, want string }{
		{"", "a,b,c,d\n9007199254740993,123456789012345678901,+15551234567,1.234", "[{ a: 9007199254740993, b: '123456789012345678901', c: '+15551234567', d: 1.234 }]"},
		{"", "a,b\n0.12345678901234567891,1.2.24", "[{ a: 0.12345678901234567891dec, b: '1.2.24' }]"},
		{"", "a;b\n1.234;2,5", "[{ a: 1234, b: 2.5 }]"},
		{"", "a,b\n01/02/2024,31/12/2024", "[{ a: d'2024-02-01', b: d'2024-12-31' }]"},
		{"", "a,b\nNULL,NULL\n1,x", "[{ a: NULL, b: 'NULL' }, { a: 1, b: 'x' }]"},
		{"", "a,b\n\" x \",'Tis\n\"two\nlines \", '=1 ", `[{ a: ' x ', b: "'Tis" }, { a: 'two\nlines ', b: '=1' }]`},
		{"", "id,in,out\nu:1,a:1,b:x", "[{ id: u:1, in: a:1, out: b:x }]"},
		{"", "id\n007\n8", "[{ id: '007' }, { id: '8' }]"},
		{"", "id\nurn:a#1", "[{ id: 'urn:a#1' }]"},
		{"", "a,weight <kg>,b <decimal>\n\"[1,{\"\"x\"\":null}]\",2,1.5", "[{ a: [1, { x: NULL }], 'weight_<kg>': 2, b: 1.5dec }]"},
		{"", "a,b", "[]"},
		{"", "", "error empty"},
		{"", "a,b\n1,2\n\"x,3\n4,5", "error line 3…quote"},
		{"", "a,b\n1,2,3", `error line 2…"3"`},
		{"firstName string; n int; d decimal; ok bool", "FIRST NAME,n,d,ok\n7,12.0,0.1,yes", "[{ firstName: '7', n: 12, d: 0.1dec, ok: true }]"},
		{"a string; b option<int>; c int DEFAULT 1; d int | null; e int", "a,b,c,d,e\n,,,,1", "[{ a: '', d: NULL, e: 1 }]"},
		{"a record<u>; b uuid; c duration; d set<datetime>", "a,b,c,d\n5,00000000-0000-0000-0000-000000000001,1h,\"[\"\"2024-01-31\"\"]\"",
			"[{ a: u:5, b: u'00000000-0000-0000-0000-000000000001', c: 1h, d: {d'2024-01-31',} }]"},
		{"home object; home.zip string; a int | string", "Home.Zip,a\n123,07\n4,7", "[{ home: { zip: '123' }, a: '07' }, { home: { zip: '4' }, a: 7 }]"},
		{"a int", "a\n1.23457E+15", `error line 2…"1.23457E+15"…int`},
		{"a int", "a\n1.5", `error line 2…"1.5"…int`},
		{"a int", "a,b\n,1", `error line 2…no value…"a"`},
		{"a datetime", "a\n45322", `error line 2…"45322"…datetime`},
		{"a datetime", "a\n2023-02-29", "error line 2…datetime"},
	} {
		expect(t, c.text, tableOf(c.fields), Options{}, c.want)
	}
	paris := Options{Zone: must(time.LoadLocation("Europe/Paris"))}
	expect(t, "a\n2024-07-01 1:30 pm\n2024-07-01T00:00:00Z", tableOf(""), paris, "[{ a: d'2024-07-01T11:30:00Z' }, { a: d'2024-07-01' }]")
	expect(t, "a\n2024-03-31 02:30", tableOf(""), paris, "error line 2…does not exist")
	expect(t, "a\n1", Table{Schemafull: true}, Options{}, `error line 2…no field "a"`)
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ fields, text, want string }{
		{"", "\uFEFF[{\"id\": \"t:1\", \"a\": \"007\", \"b\": 9007199254740993},\r\n{\"id\": \"t:2\", \"a\": 12345678901234567890123, \"b\": null}]",
			"[{ id: t:1, a: '007', b: 9007199254740993 }, { id: t:2, a: 12345678901234567890123dec, b: NULL }]"},
		{"", "{\"a\": \"x:y\"}\n\n{\"a\": \"2024-01-01\"}", "[{ a: 'x:y' }, { a: '2024-01-01' }]"},
		{"when datetime; n int; s string; o option<int>; to array<record<u>>", `[{"When": "31 Jan 2024", "n": "1200", "s": 1.10, "o": null, "to": [1, "u:x"]}]`,
			"[{ when: d'2024-01-31', n: 1200, s: '1.10', to: [u:1, u:x] }]"},
		{"a datetime", "[\n{\"a\": \"01/02/2024\"}]", `error line 2…"01/02/2024"…--date-order`},
		{"a int", "[{\"a\": 1},\n{\"a\": 1.5}]", `error line 2…"1.5"`},
		{"", "[{\"a\": 1},\n{\"a\":\n1,}]", "error line 3…JSON"},
		{"", "[{\"a\": 1},\n{\"a\": 2}", "error line 2…JSON"},
		{"", `[{"a": 1, "a": 2}]`, "error line 1…duplicate"},
		{"", "[{\"a\": \"\xeb\"}]", "error line 1…--encoding"},
		{"", `{"data": [{"a": 1}]}`, `error "data"…--format jsonl`},
		{"", "[[1]]", "error must be a JSON object"},
		{"", `{"a": ` + strings.Repeat("[", 1000), "error levels deep"},
		{"", " ", "error empty"},
	} {
		expect(t, c.text, tableOf(c.fields), Options{Format: JSON}, c.want)
	}
}

func TestInsertsStandOnTheLinesOfTheirRows(t *testing.T) {
	var out strings.Builder
	file := must(Open(strings.NewReader("in,out,a\na:1,b:1,\"x\n';\"\n,,z"), Table{Name: "my table"}, Options{Format: CSV}))
	err := file.WriteInserts(&out)
	want := "\nINSERT RELATION INTO `my table` { a: \"x\\n';\", in: a:1, out: b:1 };\n\nINSERT INTO `my table` { a: 'z' };"
	if got := fmt.Sprint(out.String(), err); got != want+"<nil>" {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzOpen(f *testing.F) {
	f.Add(clean)
	f.Add("sep=;\nT\n\n`a` <int>; b \n\" 1\n\"; 2 ")
	f.Add(`[{"born": "1/2/2024", "pay": [1]}]`)
	f.Fuzz(func(_ *testing.T, text string) {
		for _, format := range []Format{CSV, JSON} {
			_, _ = read(text, tableOf("born option<datetime>; pay option<array<int>>"), Options{Format: format}) // It must not panic.
		}
	})
}
