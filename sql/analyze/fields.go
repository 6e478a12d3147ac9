package analyze

import (
	"slices"
	"strings"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/syntax"
)

// FieldSet names the top-level fields that some code may read from a row, so
// that computed fields outside it need not be evaluated.
type FieldSet struct {
	All   bool
	Names []string
}

// AllFields must not be changed.
var AllFields = &FieldSet{All: true}

// Has reports whether the field may be read.
func (s *FieldSet) Has(name string) bool { return s.All || slices.Contains(s.Names, name) }

// First returns a few of the names, each once.
func (s *FieldSet) First() []string {
	return slices.Compact(slices.Sorted(slices.Values(s.Names[:min(len(s.Names), 3)])))
}

// Repeated returns the first name that is read twice in a row, or "".
func (s *FieldSet) Repeated() string {
	for i := 1; i < len(s.Names); i++ {
		if s.Names[i] == s.Names[i-1] {
			return s.Names[i]
		}
	}
	return ""
}

// Add takes in what e may read. It errs on the side of too many.
func (s *FieldSet) Add(e syntax.Expr) {
	if e == nil {
		return
	}
	narrowed := map[syntax.Expr]bool{} // Uses of $this that only pick a field.
	syntax.Walk(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Path:
			if node.Start != nil && !IsRowParam(node.Start) {
				break
			}
			narrowed[node.Start] = true
			if name, ok := FirstField(node.Parts); ok {
				s.Names = append(s.Names, name)
			} else if len(node.Parts) == 0 || !IsLookup(node.Parts[0]) {
				s.All = true
			}
		case *syntax.Param:
			s.All = s.All || IsRowParam(node) && !narrowed[node]
		case *syntax.Call:
			s.All = s.All || builtin.Lookup(node.Name) == nil || strings.HasPrefix(node.Name, "type::field")
		case *syntax.Script:
			s.All = true
		}
		return true
	})
}

// IsRowParam reports whether e is $this, $self or $parent.
func IsRowParam(e syntax.Expr) bool {
	param, ok := e.(*syntax.Param)
	return ok && (param.Name == "this" || param.Name == "self" || param.Name == "parent")
}

// IsLookup reports whether part is a step in the graph.
func IsLookup(part syntax.Part) bool {
	_, ok := part.(*syntax.LookupPart)
	return ok
}

// FirstField returns the name of the field that parts begin with, if they do.
func FirstField(parts []syntax.Part) (string, bool) {
	if len(parts) > 0 {
		if field, ok := parts[0].(*syntax.FieldPart); ok {
			return field.Name, true
		}
	}
	return "", false
}

// FieldNames returns the names of a path that is nothing but a.b.c.
func FieldNames(e syntax.Expr) ([]string, bool) {
	path, ok := e.(*syntax.Path)
	if !ok || path.Start != nil || len(path.Parts) == 0 {
		return nil, false
	}
	names := make([]string, len(path.Parts))
	for i, part := range path.Parts {
		field, ok := part.(*syntax.FieldPart)
		if !ok {
			return nil, false
		}
		names[i] = field.Name
	}
	return names, true
}
