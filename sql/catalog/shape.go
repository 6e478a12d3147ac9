package catalog

import (
	"slices"

	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// Shape says which fields a value in a schemafull table may have.
type Shape struct {
	fields map[string]*Shape
	every  *Shape // Of each element, or of each field, when defined with * or an index.
	open   bool   // Its type decides, or lets anything pass.
}

// Shape returns the fields that the table allows if it is schemafull.
func (t *Table) Shape() *Shape {
	root := &Shape{fields: map[string]*Shape{"id": {open: true}}}
	if t.Def.Type.Kind != syntax.TableNormal {
		root.fields["in"], root.fields["out"] = &Shape{}, &Shape{}
	}
	for _, field := range t.Fields {
		at := root
		for _, part := range field.Path.Parts {
			at = at.child(part)
		}
		at.open = field.Def.Flexible || field.Def.Type != nil && !hasBareObject(field.Def.Type)
	}
	return root
}

func (s *Shape) child(part syntax.Part) *Shape {
	field, ok := part.(*syntax.FieldPart)
	if !ok {
		if s.every == nil {
			s.every = &Shape{}
		}
		return s.every
	}
	if s.fields == nil {
		s.fields = map[string]*Shape{}
	}
	if s.fields[field.Name] == nil {
		s.fields[field.Name] = &Shape{}
	}
	return s.fields[field.Name]
}

// hasBareObject reports whether a type admits objects without naming their fields.
func hasBareObject(kind *value.Type) bool {
	return kind != nil && (kind.Kind == value.TypeObject || hasBareObject(kind.Elem) || slices.ContainsFunc(kind.Members, hasBareObject))
}

// UnknownField returns the path of a field in v that is not defined.
func (s *Shape) UnknownField(v value.Value) (path string, found bool) {
	switch {
	case s == nil || s.open:
	case v.IsList():
		inner := s.every
		if inner == nil || len(inner.fields) == 0 && len(s.fields) > 0 {
			inner = s
		}
		for _, item := range v.Items() {
			if path, found = inner.UnknownField(item); found {
				return path, true
			}
		}
	case v.Kind() == value.KindObject:
		for _, field := range v.Fields() {
			inner := s.fields[field.Name]
			if inner == nil {
				inner = s.every
			}
			if inner == nil {
				return field.Name, true
			}
			if path, found = inner.UnknownField(field.Value); found {
				return field.Name + "." + path, true
			}
		}
	}
	return "", false
}
