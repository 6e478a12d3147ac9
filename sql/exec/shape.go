package exec

import (
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// shape says which fields a value in a schemafull table may have.
type shape struct {
	fields map[string]*shape
	every  *shape // Of each element, or of each field, when defined with * or an index.
	open   bool   // Its type decides, or lets anything pass.
}

func shapeOf(table *catalog.Table) *shape {
	root := &shape{fields: map[string]*shape{"id": {open: true}}}
	if table.Def.Type.Kind != syntax.TableNormal {
		root.fields["in"], root.fields["out"] = &shape{}, &shape{}
	}
	for _, field := range table.Fields {
		at := root
		for _, part := range field.Path.Parts {
			at = at.child(part)
		}
		at.open = field.Def.Flexible || field.Def.Type != nil && !hasBareObject(field.Def.Type)
	}
	return root
}

func (s *shape) child(part syntax.Part) *shape {
	field, ok := part.(*syntax.FieldPart)
	if !ok {
		if s.every == nil {
			s.every = &shape{}
		}
		return s.every
	}
	if s.fields == nil {
		s.fields = map[string]*shape{}
	}
	if s.fields[field.Name] == nil {
		s.fields[field.Name] = &shape{}
	}
	return s.fields[field.Name]
}

// hasBareObject reports whether a type admits objects without naming their fields.
func hasBareObject(kind *value.Type) bool {
	return kind != nil && (kind.Kind == value.TypeObject || hasBareObject(kind.Elem) || slices.ContainsFunc(kind.Members, hasBareObject))
}

// unknownField returns the path of a field in v that is not defined.
func (s *shape) unknownField(v value.Value) (path string, found bool) {
	switch {
	case s == nil || s.open:
	case v.IsList():
		inner := s.every
		if inner == nil || len(inner.fields) == 0 && len(s.fields) > 0 {
			inner = s
		}
		for _, item := range v.Items() {
			if path, found = inner.unknownField(item); found {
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
			if path, found = inner.unknownField(field.Value); found {
				return field.Name + "." + path, true
			}
		}
	}
	return "", false
}
