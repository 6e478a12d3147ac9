package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/paulmach/orb"
)

// String returns v as a SurrealQL literal.
func (v Value) String() string { return string(AppendText(nil, v)) }

// RawString returns v as a cast to string gives it: text, datetimes and UUIDs
// lose their quotes, and decimals their suffix.
func (v Value) RawString() string {
	switch v.kind {
	case KindString:
		return v.Str()
	case KindDatetime:
		return string(appendDatetime(nil, v.Time()))
	case KindUUID:
		return v.UUID().String()
	case KindDecimal:
		return v.Decimal().Text('f')
	}
	return v.String()
}

// brief returns v as a literal short enough for an error message.
func brief(v Value) string {
	const most = 200
	text := v.String()
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

// AppendText appends v as a SurrealQL literal.
func AppendText(dst []byte, v Value) []byte {
	switch v.kind {
	case KindNone:
		return append(dst, "NONE"...)
	case KindNull:
		return append(dst, "NULL"...)
	case KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case KindInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindFloat:
		if dst = appendFloat(dst, v.Float()); isFinite(v.Float()) {
			dst = append(dst, 'f')
		}
		return dst
	case KindDecimal:
		return append(v.Decimal().Append(dst, 'f'), "dec"...)
	case KindString:
		return AppendQuoted(dst, v.Str())
	case KindDuration:
		return appendDuration(dst, v.Dur())
	case KindDatetime:
		return append(appendDatetime(append(dst, "d'"...), v.Time()), '\'')
	case KindUUID:
		return append(append(append(dst, "u'"...), v.UUID().String()...), '\'')
	case KindArray:
		return append(appendItems(append(dst, '['), v.Items(), AppendText), ']')
	case KindSet:
		if dst = appendItems(append(dst, '{'), v.Items(), AppendText); v.num < 2 {
			dst = append(dst, ',')
		}
		return append(dst, '}')
	case KindObject:
		return append(appendItems(append(dst, "{ "...), v.Fields(), appendField), " }"...)
	case KindGeometry:
		if p, ok := v.Geometry().(orb.Point); ok {
			return append(appendItems(append(dst, '('), p[:], appendFloat), ')')
		}
		return appendGeoJSON(dst, v)
	case KindBytes:
		return fmt.Appendf(dst, `b"%X"`, v.Bytes())
	case KindTable:
		return AppendIdent(dst, v.Str())
	case KindRecord:
		id := v.Record()
		return AppendRecordKey(append(AppendName(dst, id.Table), ':'), id.Key)
	case KindFile:
		bucket, key := v.File()
		dst = appendFilePart(append(dst, `f"`...), bucket, "-_.")
		return append(appendFilePart(append(dst, ':'), key, "-_./"), '"')
	case KindRegex:
		return appendRegex(dst, v.Regex().String())
	case KindRange:
		return appendRange(dst, v.Range(), appendBound)
	}
	return append(dst, v.Closure().Source()...)
}

func isFinite(f float64) bool { return f-f == 0 }

func appendFloat(dst []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

func appendItems[T any](dst []byte, items []T, appendItem func([]byte, T) []byte) []byte {
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = appendItem(dst, item)
	}
	return dst
}

func appendField(dst []byte, f Field) []byte {
	return AppendText(append(AppendFieldName(dst, f.Name), ": "...), f.Value)
}

// appendGeoJSON appends a geometry, or a part of one, with its type first and no
// suffix on its numbers.
func appendGeoJSON(dst []byte, v Value) []byte {
	switch v.kind {
	case KindFloat:
		return appendFloat(dst, v.Float())
	case KindArray:
		return append(appendItems(append(dst, '['), v.Items(), appendGeoJSON), ']')
	}
	if v.kind == KindGeometry && GeometryRank(v) == rankPoint {
		return AppendText(dst, v)
	}
	content := GeometryObject(v).Fields()[0]
	dst = fmt.Appendf(dst, "{ type: '%s', %s: ", v.Geometry().GeoJSONType(), content.Name)
	return append(appendGeoJSON(dst, content.Value), " }"...)
}

// AppendRecordKey appends a key as it follows the colon of a record id.
func AppendRecordKey(dst []byte, key Value) []byte {
	switch key.kind {
	case KindString:
		return appendKeyText(dst, key.Str())
	case KindRange:
		return appendRange(dst, key.Range(), AppendRecordKey)
	}
	return AppendText(dst, key)
}

func appendRange(dst []byte, s *Span, appendEnd func([]byte, Value) []byte) []byte {
	if s.Begin.Kind != Unbounded {
		dst = appendEnd(dst, s.Begin.Value)
	}
	if s.Begin.Kind == Excluded {
		dst = append(dst, '>')
	}
	dst = append(dst, ".."...)
	if s.End.Kind == Included {
		dst = append(dst, '=')
	}
	if s.End.Kind != Unbounded {
		dst = appendEnd(dst, s.End.Value)
	}
	return dst
}

// appendBound brackets an end that would otherwise swallow the range's dots.
func appendBound(dst []byte, v Value) []byte {
	if v.kind == KindRange || v.kind == KindRecord || v.kind == KindClosure {
		return append(AppendText(append(dst, '('), v), ')')
	}
	return AppendText(dst, v)
}

func appendFilePart(dst []byte, part, punctuation string) []byte {
	for _, r := range part {
		if !plainInFile(r, punctuation) {
			dst = append(dst, '\\')
		}
		dst = append(dst, string(r)...)
	}
	return dst
}

func appendRegex(dst []byte, pattern string) []byte {
	dst = append(dst, '/')
	escaped := false
	for _, c := range []byte(pattern) {
		if c == '/' && !escaped {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
		escaped = c == '\\' && !escaped
	}
	return append(dst, '/')
}

// AppendPretty appends v as a literal, with a line for each element and field.
func AppendPretty(dst []byte, v Value) []byte { return appendPretty(dst, v, "\n") }

func appendPretty(dst []byte, v Value, newline string) []byte {
	inner := newline + "\t"
	switch {
	case v.kind == KindArray && v.Len() > 0:
		dst = append(dst, '[')
		for _, item := range v.Items() {
			dst = append(appendPretty(append(dst, inner...), item, inner), ',')
		}
		return append(append(dst[:len(dst)-1], newline...), ']')
	case v.kind == KindObject && v.Len() > 0:
		dst = append(dst, '{')
		for _, f := range v.Fields() {
			dst = append(AppendFieldName(append(dst, inner...), f.Name), ": "...)
			dst = append(appendPretty(dst, f.Value, inner), ',')
		}
		return append(append(dst[:len(dst)-1], newline...), '}')
	}
	return AppendText(dst, v)
}

var kindNames = [...]string{
	KindNone: "none", KindNull: "null", KindBool: "bool", KindInt: "int", KindFloat: "float",
	KindDecimal: "decimal", KindString: "string", KindDuration: "duration", KindDatetime: "datetime",
	KindUUID: "uuid", KindArray: "array", KindSet: "set", KindObject: "object", KindGeometry: "geometry",
	KindBytes: "bytes", KindTable: "table", KindRecord: "record", KindFile: "file", KindRegex: "regex",
	KindRange: "range", KindClosure: "function",
}

// String returns the name of the type of values of this kind.
func (k Kind) String() string { return kindNames[k] }

// TypeName returns the name of v's type, which for a geometry includes its form.
func (v Value) TypeName() string {
	if v.kind == KindGeometry {
		return "geometry<" + geometryTypes[GeometryRank(v)].name + ">"
	}
	return v.kind.String()
}

// String returns t as SurrealQL.
func (t *Type) String() string { return string(appendType(nil, t)) }

func appendType(dst []byte, t *Type) []byte {
	switch t.Kind {
	case TypeAny:
		return append(dst, "any"...)
	case TypeNumber:
		return append(dst, "number"...)
	case TypeLiteral:
		return AppendText(dst, t.Literal)
	case TypeTuple:
		return append(appendItems(append(dst, '['), t.Members, appendType), ']')
	case TypeShape:
		return append(appendItems(append(dst, "{ "...), t.Fields, func(dst []byte, f TypeField) []byte {
			return appendType(append(AppendFieldName(dst, f.Name), ": "...), f.Type)
		}), " }"...)
	case TypeUnion:
		return appendChoices(dst, t.Members, appendType)
	}
	dst = append(dst, kindOfType[t.Kind].String()...)
	switch {
	case len(t.Names) > 0:
		return append(appendChoices(append(dst, '<'), t.Names, AppendName), '>')
	case t.Length != nil:
		return fmt.Appendf(appendType(append(dst, '<'), t.Elem), ", %d>", *t.Length)
	case t.Elem != nil && t.Elem.Kind != TypeAny:
		return append(appendType(append(dst, '<'), t.Elem), '>')
	}
	return dst
}

func appendChoices[T any](dst []byte, choices []T, appendChoice func([]byte, T) []byte) []byte {
	for i, choice := range choices {
		if i > 0 {
			dst = append(dst, " | "...)
		}
		dst = appendChoice(dst, choice)
	}
	return dst
}
