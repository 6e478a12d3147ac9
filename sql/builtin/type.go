package builtin

import (
	"strconv"

	"github.com/varodb/varo/sql/value"
)

var (
	bytesType  = value.Type{Kind: value.TypeBytes}
	recordType = value.Type{Kind: value.TypeRecord}
	stringType = value.Type{Kind: value.TypeString}
)

// Conversions.
func init() {
	anything := &value.Type{Kind: value.TypeAny}
	for _, c := range []struct {
		name, example string
		to            value.Type
	}{
		{"array", "(1..3) => [1, 2]", value.Type{Kind: value.TypeArray, Elem: anything}},
		{"bool", "('true') => true", value.Type{Kind: value.TypeBool}},
		{"bytes", `('a') => b"61"`, bytesType},
		{"datetime", "('2020-01-02') => d'2020-01-02T00:00:00Z'", value.Type{Kind: value.TypeDatetime}},
		{"decimal", "('1.5') => 1.5dec", value.Type{Kind: value.TypeDecimal}},
		{"duration", "('90m') => 1h30m", value.Type{Kind: value.TypeDuration}},
		{"float", "(1) => 1f", value.Type{Kind: value.TypeFloat}},
		{"geometry", "({ type: 'Point', coordinates: [1, 2] }) => (1, 2)", value.Type{Kind: value.TypeGeometry}},
		{"int", "('12') => 12", value.Type{Kind: value.TypeInt}},
		{"number", "('1.5') => 1.5f", value.Type{Kind: value.TypeNumber}},
		{"point", "([1, 2]) => (1, 2)", value.Type{Kind: value.TypeGeometry, Names: []string{"point"}}},
		{"range", "([1, 3]) => 1..3", value.Type{Kind: value.TypeRange}},
		{"set", "([2, 1, 2]) => {1, 2}", value.Type{Kind: value.TypeSet, Elem: anything}},
		{"string", "(12) => '12'", stringType},
		{"uuid", "('00000000-0000-0000-0000-000000000001') => u'00000000-0000-0000-0000-000000000001'", value.Type{Kind: value.TypeUUID}},
	} {
		declare("type::"+c.name+"(value any) "+c.name, "Converts as the cast `<"+c.name+">` does.", c.example,
			func(_ Env, a []value.Value) (value.Value, error) { return value.Cast(a[0], &c.to) })
	}
	declare("type::string_lossy(value any) string", "Like `type::string`, with U+FFFD for bytes that are not UTF-8.",
		`(b"61ff").len() => 2`, func(_ Env, a []value.Value) (value.Value, error) {
			if a[0].Kind() == value.KindBytes {
				return lossyText(a[0].Bytes()), nil
			}
			return value.Cast(a[0], &stringType)
		})
	declare("type::table(name string|table|record) table", "The table of this name, or the table of a record id.",
		"(person:ada) == type::table('person') => true", func(_ Env, a []value.Value) (value.Value, error) {
			if a[0].Kind() == value.KindRecord {
				return value.Table(a[0].Record().Table), nil
			}
			return value.Table(a[0].Str()), nil
		})
	declare("type::record(table any, key? any) record", "The record id with a table and a key. A single argument is cast to a record id.",
		"('person', 1) => person:1", typeRecord)
	declare("type::file(bucket string, key string) file", "A pointer to a file in a bucket.",
		`('photos', 'a.png') => f"photos:/a.png"`, func(env Env, a []value.Value) (value.Value, error) {
			return value.File(a[0].Str(), a[1].Str()), requireFiles(env)
		})
	declare("type::field(path string) any", "The field of the current row at a path given as text.",
		"SELECT VALUE type::field('a.b') FROM ONLY { a: { b: 1 } } => 1", func(env Env, a []value.Value) (value.Value, error) {
			return env.Field(a[0].Str())
		}).volatile()
	declare("type::fields(paths array<string>) array", "The fields of the current row at paths given as text.",
		"SELECT VALUE type::fields(['a', 'b']) FROM { a: 1, b: 2 } => [[1, 2]]", func(env Env, a []value.Value) (_ value.Value, err error) {
			out := make([]value.Value, len(a[0].Items()))
			for i, path := range a[0].Items() {
				if out[i], err = env.Field(path.Str()); err != nil {
					return value.None, err
				}
			}
			return value.Array(out), nil
		}).volatile()
}

func lossyText(b []byte) value.Value { return value.String(string([]rune(string(b)))) }

func typeRecord(_ Env, a []value.Value) (value.Value, error) {
	if len(a) == 1 {
		return value.Cast(a[0], &recordType)
	}
	table, key := plainText(a[0]), a[1]
	switch key.Kind() {
	case value.KindInt, value.KindUUID, value.KindArray, value.KindObject:
	case value.KindRecord:
		key = key.Record().Key
	case value.KindRange:
		var err error
		if key, err = value.RecordKey(key); err != nil {
			return value.None, err
		}
	default:
		if key = value.String(plainText(key)); key.Str() == "" {
			return value.None, invalid("the key must not be empty")
		}
	}
	if table == "" {
		return value.None, invalid("the table must not be empty")
	}
	return value.Record(table, key), nil
}

// plainText is a value as text, with a table's name bare and no suffix on a number.
func plainText(v value.Value) string {
	switch v.Kind() {
	case value.KindTable:
		return v.Str()
	case value.KindFloat:
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	}
	return v.RawString()
}

// Questions about a value's type.
func init() {
	declare("type::of(value any) string", "The name of the value's type.",
		"((1, 2)) => 'geometry<point>'", func(_ Env, a []value.Value) (value.Value, error) {
			return value.String(a[0].TypeName()), nil
		})
	for name, sample := range map[string]string{
		"array": "[]", "bool": "false", "bytes": `b"00"`, "datetime": "time::now()", "decimal": "1dec", "duration": "1h",
		"float": "1.5", "geometry": "(1, 2)", "int": "1", "none": "NONE", "null": "NULL", "number": "1dec", "object": "{}",
		"range": "1..2", "set": "{1, 2}", "string": "''", "uuid": "rand::uuid()",
	} {
		kinds := kindsByName[name]
		declare("type::is_"+name+"(value any) bool", "Whether the value is of type `"+name+"`.", "("+sample+") => true",
			func(_ Env, a []value.Value) (value.Value, error) { return value.Bool(kinds.has(a[0])), nil })
	}
	for _, shape := range []string{"point", "line", "polygon", "multipoint", "multiline", "multipolygon", "collection"} {
		only := value.Type{Kind: value.TypeGeometry, Names: []string{shape}}
		answer := "false"
		if shape == "point" {
			answer = "true"
		}
		declare("type::is_"+shape+"(value any) bool", "Whether the value is of type `geometry<"+shape+">`.", "((1, 2)) => "+answer,
			func(_ Env, a []value.Value) (value.Value, error) {
				return value.Bool(a[0].Kind() == value.KindGeometry && only.Accepts(a[0])), nil
			})
	}
	declare("type::is_record(value any, table? string|table) bool", "Whether the value is a record id, of the table if one is given.",
		"(person:ada, 'post') => false", func(_ Env, a []value.Value) (value.Value, error) {
			return value.Bool(isRecordOf(a[0], a[1:])), nil
		})
}

func isRecordOf(v value.Value, table []value.Value) bool {
	return v.Kind() == value.KindRecord && (len(table) == 0 || v.Record().Table == table[0].Str())
}
