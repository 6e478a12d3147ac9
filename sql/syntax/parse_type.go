package syntax

import (
	"maps"
	"slices"

	"github.com/varodb/varo/sql/value"
)

var typeKinds = map[string]value.TypeKind{
	"NONE": value.TypeNone, "NULL": value.TypeNull, "BOOL": value.TypeBool, "BYTES": value.TypeBytes,
	"DATETIME": value.TypeDatetime, "DECIMAL": value.TypeDecimal, "DURATION": value.TypeDuration,
	"FLOAT": value.TypeFloat, "INT": value.TypeInt, "NUMBER": value.TypeNumber, "OBJECT": value.TypeObject,
	"STRING": value.TypeString, "UUID": value.TypeUUID, "REGEX": value.TypeRegex, "RANGE": value.TypeRange,
	"FUNCTION": value.TypeFunction, "TABLE": value.TypeTable, "RECORD": value.TypeRecord,
	"GEOMETRY": value.TypeGeometry, "FILE": value.TypeFile, "ARRAY": value.TypeArray, "SET": value.TypeSet,
}

// fullType reads any, or a union whose first member may be option<…>.
func (p *parser) fullType() *value.Type {
	if p.eatKeyword("any") {
		return &value.Type{Kind: value.TypeAny}
	}
	if !p.atKeyword("option") {
		return union(p.unionMembers())
	}
	members := p.optionMembers()
	if p.eat("|") {
		members = append(members, p.unionMembers()...)
	}
	return union(members)
}

func (p *parser) unionMembers() []*value.Type { return separated(p, "|", (*parser).singleType) }

func (p *parser) optionMembers() []*value.Type {
	p.expectKeyword("option")
	p.expect("<")
	members := append([]*value.Type{{Kind: value.TypeNone}}, p.unionMembers()...)
	p.expect(">")
	return members
}

// union joins types, and drops those that repeat.
func union(members []*value.Type) *value.Type {
	if len(members) > 1 {
		seen := map[string]bool{}
		members = slices.DeleteFunc(members, func(member *value.Type) bool {
			text := member.String()
			repeated := seen[text]
			seen[text] = true
			return repeated
		})
	}
	if len(members) == 1 {
		return members[0]
	}
	return &value.Type{Kind: value.TypeUnion, Members: members}
}

func (p *parser) singleType() *value.Type {
	p.descend()
	t := &value.Type{Kind: value.TypeLiteral}
	switch {
	case p.atString():
		t.Literal = value.String(p.str())
	case p.atNumber():
		t.Literal = p.numberOrDuration()
	case p.atKeyword("true") || p.atKeyword("false"):
		t.Literal, _ = lookUp(keywordValues, p.ident())
	case p.eat("["):
		t.Kind, t.Members = value.TypeTuple, until(p, "]", (*parser).fullType)
	case p.eat("{"):
		t.Kind, t.Fields = value.TypeShape, p.shapeFields()
	case p.eatKeyword("point"):
		t.Kind, t.Names = value.TypeGeometry, []string{"point"}
	default:
		t = p.namedType()
	}
	p.nesting--
	return t
}

func (p *parser) shapeFields() []value.TypeField {
	byName := map[string]*value.Type{}
	fields := until(p, "}", func(p *parser) value.TypeField {
		name := p.objectKey()
		p.expect(":")
		return value.TypeField{Name: name, Type: p.fullType()}
	})
	for _, field := range fields {
		byName[field.Name] = field.Type
	}
	fields = fields[:0]
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		fields = append(fields, value.TypeField{Name: name, Type: byName[name]})
	}
	return fields
}

func (p *parser) namedType() *value.Type {
	kind, ok := lookUp(typeKinds, p.word())
	if !ok {
		p.expected("a type")
	}
	p.ident()
	t := &value.Type{Kind: kind}
	var parameters func()
	switch kind {
	case value.TypeTable, value.TypeRecord, value.TypeFile:
		parameters = func() { t.Names = separated(p, "|", (*parser).ident) }
	case value.TypeGeometry:
		parameters = func() { t.Names = separated(p, "|", (*parser).geometryName) }
	case value.TypeArray, value.TypeSet:
		t.Elem = &value.Type{Kind: value.TypeAny}
		parameters = func() {
			if t.Elem = p.fullType(); p.eat(",") {
				t.Length = new(p.count())
			}
		}
	}
	if parameters != nil && p.eat("<") {
		parameters()
		p.expect(">")
	}
	return t
}

func (p *parser) geometryName() string {
	return p.oneOf("point", "line", "polygon", "multipoint", "multiline", "multipolygon", "collection")
}

// holdsObject reports whether a value of type t can be or hold an object by name.
func holdsObject(t *value.Type) bool {
	return t.Kind == value.TypeObject || t.Kind == value.TypeShape ||
		t.Elem != nil && holdsObject(t.Elem) || slices.ContainsFunc(t.Members, holdsObject)
}
