package value

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// ParseLiteral reads a SurrealQL literal. Package syntax, which builds on this
// one, sets it, because the key of a record id in a string can be any literal.
var ParseLiteral = func(string) (Value, error) {
	return None, errors.New("the SurrealQL parser is not linked into this program")
}

// Cast returns v as a value of type t, as <t> v does. Beyond what Coerce does, it
// reads and writes text and turns one kind of sequence into another.
func Cast(v Value, t *Type) (Value, error) {
	if converted, ok := convert(v, t, casting); ok {
		return converted, nil
	}
	return None, fmt.Errorf("cannot cast `%s` to `%s`", brief(v), t)
}

func castScalar(v Value, to TypeKind) (Value, bool) {
	switch {
	case v.kind == KindString:
		parsed, err := parseAs(v.Str(), to)
		return parsed, err == nil
	case to == TypeString && v.kind == KindBytes:
		return String(string(v.Bytes())), utf8.Valid(v.Bytes())
	case to == TypeString:
		return String(v.RawString()), true
	case to == TypeTable:
		return Table(v.RawString()), true
	case v.kind != KindArray:
	case to == TypeBytes:
		return bytesOfItems(v.Items())
	case to == TypeGeometry:
		return geometryOf(rankPoint, v)
	case to == TypeRange && v.Len() == 2:
		return Range(Bound{Included, v.Items()[0]}, Bound{Excluded, v.Items()[1]}), true
	}
	return None, false
}

var errNoCast = errors.New("no such cast")

func parseAs(s string, to TypeKind) (Value, error) {
	switch to {
	case TypeBool:
		if s == "true" || s == "false" {
			return Bool(s == "true"), nil
		}
	case TypeInt:
		n, err := strconv.ParseInt(s, 10, 64)
		return Int(n), err
	case TypeFloat:
		return parseFloat(s)
	case TypeDecimal:
		d, err := ParseDecimal(s)
		return d.Normalized(), err
	case TypeNumber:
		if n, err := parseAs(s, TypeInt); err == nil {
			return n, nil
		}
		return parseFloat(s)
	case TypeBytes:
		return Bytes([]byte(s)), nil
	case TypeDatetime:
		return ParseDatetime(s)
	case TypeDuration:
		return ParseDuration(s)
	case TypeUUID:
		return ParseUUID(s)
	case TypeRegex:
		return Regex(s)
	case TypeFile:
		return ParseFile(s)
	case TypeRecord:
		return ParseLiteral(s)
	}
	return None, errNoCast
}

func parseFloat(s string) (Value, error) {
	if strings.ContainsAny(s, "xX_") { // Go's own forms.
		return None, errNoCast
	}
	f, err := strconv.ParseFloat(s, 64)
	if errors.Is(err, strconv.ErrRange) {
		err = nil
	}
	return Float(f), err
}

func bytesOfItems(items []Value) (Value, bool) {
	content := make([]byte, len(items))
	for i, item := range items {
		n, ok := convert(item, &Type{Kind: TypeInt}, casting)
		if !ok || n.num > 255 {
			return None, false
		}
		content[i] = byte(n.num)
	}
	return Bytes(content), true
}

// castToItems returns a byte string or a range of ints as an array, and any
// other value as it is.
func castToItems(v Value) Value {
	switch v.kind {
	case KindBytes:
		return arrayOf(v.Bytes(), func(b byte) Value { return Int(int64(b)) })
	case KindRange:
		if items, err := v.Range().Items(); err == nil {
			return Array(items)
		}
	}
	return v
}
