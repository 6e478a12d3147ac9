package value

import (
	"fmt"
	"slices"
)

// kindOfType has the kind of the values of each form of type that has only one.
var kindOfType = [...]Kind{
	TypeNone: KindNone, TypeNull: KindNull, TypeBool: KindBool, TypeBytes: KindBytes,
	TypeDatetime: KindDatetime, TypeDecimal: KindDecimal, TypeDuration: KindDuration, TypeFloat: KindFloat,
	TypeInt: KindInt, TypeObject: KindObject, TypeString: KindString, TypeUUID: KindUUID, TypeRegex: KindRegex,
	TypeRange: KindRange, TypeFunction: KindClosure, TypeTable: KindTable, TypeRecord: KindRecord,
	TypeGeometry: KindGeometry, TypeFile: KindFile, TypeArray: KindArray, TypeSet: KindSet,
	TypeTuple: KindArray, TypeShape: KindObject,
}

// AllowsNone reports whether a value of type t may be absent.
func (t *Type) AllowsNone() bool { return t.Accepts(None) }

// Accepts reports whether v is of type t as it is, with no conversion.
func (t *Type) Accepts(v Value) bool {
	switch t.Kind {
	case TypeAny:
		return true
	case TypeNumber:
		return v.IsNumber()
	case TypeLiteral:
		return v.kind == t.Literal.kind && Same(v, t.Literal)
	case TypeUnion:
		return slices.ContainsFunc(t.Members, func(member *Type) bool { return member.Accepts(v) })
	}
	if v.kind != kindOfType[t.Kind] {
		return false
	}
	switch t.Kind {
	case TypeTable:
		return t.allowsName(v.Str())
	case TypeRecord:
		return t.allowsName(v.Record().Table)
	case TypeFile:
		bucket, _ := v.File()
		return t.allowsName(bucket)
	case TypeGeometry:
		return t.allowsName(geometryTypes[GeometryRank(v)].name) || t.allowsName("feature")
	case TypeArray, TypeSet:
		return t.allowsLength(v.Len()) && !slices.ContainsFunc(v.Items(), func(item Value) bool { return !t.Elem.Accepts(item) })
	case TypeTuple:
		return slices.EqualFunc(t.Members, v.Items(), (*Type).Accepts)
	case TypeShape:
		return t.acceptsFields(v)
	}
	return true
}

func (t *Type) allowsName(name string) bool {
	return len(t.Names) == 0 || slices.Contains(t.Names, name)
}

func (t *Type) allowsLength(n int) bool { return t.Length == nil || n == *t.Length }

func (t *Type) acceptsFields(object Value) bool {
	present := 0
	for _, f := range t.Fields {
		v, found := object.Lookup(f.Name)
		if !f.Type.Accepts(v) {
			return false
		}
		if found {
			present++
		}
	}
	return present == object.Len()
}

// Coerce returns v as a value of type t, by the rules for fields, parameters and
// LET: it converts only between forms of the same thing, such as 1 and 1f.
func Coerce(v Value, t *Type) (Value, error) {
	if t.Accepts(v) {
		return v, nil
	}
	if converted, ok := convert(v, t, coercion); ok {
		return converted, nil
	}
	return None, fmt.Errorf("expected `%s` but found `%s`", t, brief(v))
}

// A conversion is the set of rules by which a value may change its type.
type conversion uint8

const (
	coercion conversion = iota
	casting
)

func convert(v Value, t *Type, rules conversion) (Value, bool) {
	if t.Accepts(v) {
		return v, true
	}
	switch t.Kind {
	case TypeUnion:
		for _, member := range t.Members {
			if converted, ok := convert(v, member, rules); ok {
				return converted, true
			}
		}
		return None, false
	case TypeLiteral:
		return t.Literal, Same(v, t.Literal)
	case TypeArray, TypeSet, TypeTuple:
		return convertItems(v, t, rules)
	case TypeShape:
		return convertFields(v, t, rules)
	}
	converted, ok := coerceScalar(v, t.Kind)
	if !ok && rules == casting {
		converted, ok = castScalar(v, t.Kind)
	}
	return converted, ok && t.Accepts(converted)
}

func coerceScalar(v Value, to TypeKind) (Value, bool) {
	switch {
	case to == TypeInt:
		n, whole := v.AsInt()
		return Int(n), whole
	case to == TypeFloat:
		return Float(v.AsFloat()), v.IsNumber()
	case to == TypeDecimal:
		if d, finite := v.AsDecimal(); finite {
			converted, err := Decimal(d)
			return converted, err == nil
		}
	case to == TypeGeometry:
		return GeometryFromObject(v)
	case to == TypeTable && v.kind == KindString:
		return Table(v.Str()), true
	}
	return None, false
}

func convertItems(v Value, t *Type, rules conversion) (Value, bool) {
	kind := kindOfType[t.Kind]
	if rules == casting {
		v = castToItems(v)
	} else if v.kind != kind {
		return None, false
	}
	if !v.IsList() || t.Kind == TypeTuple && v.Len() != len(t.Members) {
		return None, false
	}
	items := make([]Value, v.Len())
	for i, item := range v.Items() {
		itemType := t.Elem
		if t.Kind == TypeTuple {
			itemType = t.Members[i]
		}
		var ok bool
		if items[i], ok = convert(item, itemType, rules); !ok {
			return None, false
		}
	}
	list := listOf(kind, items)
	return list, t.allowsLength(list.Len())
}

func convertFields(v Value, t *Type, rules conversion) (Value, bool) {
	if v.kind != KindObject {
		return None, false
	}
	fields := make(Fields, 0, len(t.Fields))
	for _, f := range t.Fields {
		field, found := v.Lookup(f.Name)
		if !found && f.Type.AllowsNone() {
			continue
		}
		field, ok := convert(field, f.Type, rules)
		if !found || !ok {
			return None, false
		}
		fields = append(fields, Field{f.Name, field})
	}
	return Object(fields), len(fields) == v.Len()
}
