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
		return Same(v, t.Literal)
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
		return slices.EqualFunc(t.Members, v.Items(), (*Type).couldHold)
	case TypeShape:
		return t.acceptsFields(v)
	}
	return true
}

func (t *Type) allowsName(name string) bool {
	return len(t.Names) == 0 || slices.Contains(t.Names, name)
}

func (t *Type) allowsLength(n int) bool { return t.Length == nil || n == *t.Length }

// couldHold is the test for a member of a tuple or a shape, which need only be
// coercible and is left as it is.
func (t *Type) couldHold(v Value) bool {
	_, ok := convert(v, t, coercion)
	return ok
}

func (t *Type) acceptsFields(object Value) bool {
	present := 0
	for _, f := range t.Fields {
		v, found := object.Lookup(f.Name)
		if !f.Type.couldHold(v) {
			return false
		}
		if found {
			present++
		}
	}
	return present == object.Len()
}

// Coerce returns v as a value of type t, by the rules for fields, parameters and
// LET: it converts only between forms of the same thing, such as 1 and 1f. A union
// takes its first member that can hold v. A value that fits costs no allocation.
func Coerce(v Value, t *Type) (Value, error) {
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
	switch t.Kind {
	case TypeUnion:
		for _, member := range t.Members {
			if converted, ok := convert(v, member, rules); ok {
				return converted, true
			}
		}
		return None, false
	case TypeArray, TypeSet:
		return convertItems(v, t, rules)
	}
	if t.Accepts(v) {
		return v, true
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
	}
	if v.kind != kind && (rules == coercion || !v.IsList()) {
		return None, false
	}
	var changed []Value // A copy, made when first needed.
	if v.kind != kind {
		changed = slices.Clone(v.Items())
	}
	if t.Elem.Kind != TypeAny {
		for i, item := range v.Items() {
			converted, ok := convert(item, t.Elem, rules)
			if !ok {
				return None, false
			}
			if converted != item { // The very same value comes back if it fits.
				if changed == nil {
					changed = slices.Clone(v.Items())
				}
				changed[i] = converted
			}
		}
	}
	if changed != nil || v.kind != kind {
		v = listOf(kind, changed)
	}
	return v, t.allowsLength(v.Len())
}
