package tabular

import (
	"encoding/csv"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func written(format Format, table Table, records []value.Value) string {
	var out strings.Builder
	must(0, Write(&out, format, table, func(visit func(value.Value) error) error {
		for _, record := range records {
			if err := visit(record); err != nil {
				return err
			}
		}
		return nil
	}))
	return out.String()
}

func TestWrite(t *testing.T) {
	for _, c := range []struct {
		format                Format
		fields, records, want string
	}{
		{CSV, "", `[{ id: t:1, zip: '01234', n: -5, at: d'2024-01-31', tags: ['a'] }, { id: t:2, zip: '=1+1', n: 2.5 }]`,
			"id,at,n,tags,zip\nt:1,2024-01-31T00:00:00Z,-5,\"[\"\"a\"\"]\",01234\nt:2,,2.5,,'=1+1\n"},
		{CSV, "", `[{ id: t:1, Zip: '123', by: u:1, mixed: 1 }, { id: t:2, Zip: '4', by: u:2, mixed: '1' }]`,
			"id,`Zip` <string>,by <record>,mixed <literal>\nt:1,123,u:1,1\nt:2,4,u:2,'1'\n"},
		{TSV, "Zip string; by record<u>; pay decimal", `[{ id: t:1, Zip: '123', by: u:1, pay: 1.5dec }]`, "id\tZip\tby\tpay\nt:1\t123\tu:1\t1.5\n"},
		{CSV, "", "[]", "id\n"},
		{JSON, "", "[]", "[]\n"},
		{JSON, "", "[{ id: t:1 }, { id: t:2 }]", "[\n{\"id\":\"t:1\"},\n{\"id\":\"t:2\"}\n]\n"},
		{JSONLines, "", "[{ id: t:1 }, { id: t:2 }]", "{\"id\":\"t:1\"}\n{\"id\":\"t:2\"}\n"},
	} {
		if got := written(c.format, tableOf(c.fields), must(syntax.ParseValue(c.records)).Items()); got != c.want {
			t.Errorf("%s is written as\n%s\nwant\n%s", c.records, got, c.want)
		}
	}
}

func TestDelimitedFilesReadBackAndHoldNoFormula(t *testing.T) {
	lookalikes := rapid.SampledFrom([]string{
		"", " ", "1", "007", "1.234", "1,234", "-1", "=1", "'=1", "+1", " @a", "\t1", "NULL", "true", "01/02/2024", "13/01/2024", "[1]", "t:1",
		"Total", "a;b", "a|b", "a\r\nb", "a\nb ", "id", "in", "ID", "A b", "a_b", "a.b", "a <int>", "sep=;", "2024", "\uFEFFa",
	})
	texts := rapid.OneOf(lookalikes, valuetest.Text())
	thousandths := rapid.Map(rapid.IntRange(1001, 1009), func(n int) value.Value { return value.Float(float64(n) / 1000) })
	kinds := []valuetest.Generator{rapid.Map(texts, value.String), valuetest.Int(), valuetest.Number(), thousandths, valuetest.Datetime(), valuetest.Value()}
	property.Check(t, func(t *rapid.T) {
		records := make([]value.Value, rapid.IntRange(0, 4).Draw(t, "rows"))
		for i := range records {
			records[i] = value.ObjectOf(value.Field{Name: "id", Value: value.Record("t", valuetest.RecordKey().Draw(t, "key"))})
		}
		for _, name := range rapid.SliceOfN(texts, 0, 4).Draw(t, "names") {
			kind := rapid.SampledFrom(kinds).Draw(t, "kind")
			for i := range records {
				if v := kind.Draw(t, "value"); name != "id" && !v.IsNone() && rapid.IntRange(0, 5).Draw(t, "present") > 0 {
					records[i] = records[i].With(name, v)
				}
			}
		}
		want := must(syntax.ParseValue(literalText(value.Array(records))))
		format := rapid.SampledFrom([]Format{CSV, TSV}).Draw(t, "format")
		table := tableOf(rapid.SampledFrom([]string{"", "a_b any; a any"}).Draw(t, "fields"))
		text := written(format, table, want.Items())
		if got, err := read(text, table, Options{Format: format}); err != nil || !value.Identical(got, want) {
			t.Fatalf("%s\nreads back as %s, %v\nwant %s", text, got, err, want)
		}
		parser := csv.NewReader(strings.NewReader(text))
		parser.Comma = format.delimiter()
		for _, cells := range must(parser.ReadAll()) {
			for _, cell := range cells {
				start := strings.TrimLeft(cell, " ")
				if _, err := strconv.ParseFloat(cell, 64); start != "" && strings.Contains("=+-@\t\r", start[:1]) && (err != nil || strings.Contains(cell, "I")) {
					t.Fatalf("the cell %q can run as a formula", cell)
				}
			}
		}
	})
}
