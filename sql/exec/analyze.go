package exec

import (
	"slices"
	"strings"

	"github.com/varodb/varo/sql/builtin"
	"github.com/varodb/varo/sql/syntax"
)

// anyNode reports whether test holds for some node of e, which may be nil.
func anyNode(e syntax.Expr, test func(syntax.Expr) bool) (found bool) {
	if e != nil {
		syntax.Walk(e, func(node syntax.Expr) bool {
			found = found || test(node)
			return !found
		})
	}
	return found
}

func contains[Node syntax.Expr](e syntax.Expr) bool {
	return anyNode(e, func(node syntax.Expr) bool {
		_, ok := node.(Node)
		return ok
	})
}

func mentions(e syntax.Expr, params ...string) bool {
	return anyNode(e, func(node syntax.Expr) bool {
		param, ok := node.(*syntax.Param)
		return ok && slices.Contains(params, param.Name)
	})
}

// mayWrite reports whether running e can change the store or the world.
func mayWrite(e syntax.Expr) bool {
	return anyNode(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Info:
			return false
		case *syntax.Mutation, *syntax.Insert, *syntax.Relate, *syntax.Script, *syntax.Use, *syntax.AccessStatement, syntax.SchemaStatement:
			return true
		case *syntax.Call:
			f := builtin.Lookup(node.Name)
			return f == nil || f.Writes
		}
		return false
	})
}

// varies reports whether two runs of e over the same data can differ. The clock
// does not count: any one reading during a statement is as right as another.
func varies(e syntax.Expr) bool {
	return mayWrite(e) || anyNode(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Call:
			return builtin.Lookup(node.Name).VolatileWith(len(node.Args)) && node.Name != "time::now" && !strings.HasPrefix(node.Name, "session::")
		case *syntax.Select:
			return node.Order != nil && node.Order.Random
		case *syntax.Path:
			return slices.ContainsFunc(node.Parts, func(part syntax.Part) bool {
				method, ok := part.(*syntax.MethodPart)
				_, invokes := part.(*syntax.InvokePart)
				return invokes || ok && method.Name == "shuffle"
			})
		case *syntax.KeyGenerator, *syntax.Mock:
			return true
		}
		return false
	})
}

// usesRow reports whether e reads the current row.
func usesRow(e syntax.Expr) (uses bool) {
	syntax.Walk(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Select:
			uses = uses || mentions(node, "parent") || slices.ContainsFunc(outerClauses(node), usesRow)
			return false
		case *syntax.Path:
			uses = uses || node.Start == nil
		case *syntax.Param:
			uses = uses || node.Name == "this" || node.Name == "self"
		case *syntax.Match, *syntax.Nearest:
			uses = true
		}
		return !uses
	})
	return uses
}

// outerClauses returns the parts of a SELECT that are evaluated before it has rows of its own.
func outerClauses(s *syntax.Select) []syntax.Expr {
	clauses := append([]syntax.Expr{s.Limit, s.Start, s.Timeout}, s.From...)
	return slices.DeleteFunc(clauses, func(e syntax.Expr) bool { return e == nil })
}

// fixed reports whether e is the same for every row of a statement.
func fixed(e syntax.Expr) bool { return !usesRow(e) && !varies(e) }

// fieldSet names the top-level fields that some code may read from a row, so
// that computed fields outside it need not be evaluated.
type fieldSet struct {
	all   bool
	names []string
}

var allFields = &fieldSet{all: true}

func (s *fieldSet) has(name string) bool { return s.all || slices.Contains(s.names, name) }

// first returns a few of the names, each once.
func (s *fieldSet) first() []string {
	return slices.Compact(slices.Sorted(slices.Values(s.names[:min(len(s.names), 3)])))
}

// add takes in what e may read. It errs on the side of too many.
func (s *fieldSet) add(e syntax.Expr) {
	if e == nil {
		return
	}
	narrowed := map[syntax.Expr]bool{} // Uses of $this that only pick a field.
	syntax.Walk(e, func(node syntax.Expr) bool {
		switch node := node.(type) {
		case *syntax.Path:
			if node.Start != nil && !isRowParam(node.Start) {
				break
			}
			narrowed[node.Start] = true
			if name, ok := firstField(node.Parts); ok {
				s.names = append(s.names, name)
			} else if len(node.Parts) == 0 || !isLookup(node.Parts[0]) {
				s.all = true
			}
		case *syntax.Param:
			s.all = s.all || isRowParam(node) && !narrowed[node]
		case *syntax.Call:
			s.all = s.all || builtin.Lookup(node.Name) == nil || strings.HasPrefix(node.Name, "type::field")
		case *syntax.Script:
			s.all = true
		}
		return true
	})
}

func isRowParam(e syntax.Expr) bool {
	param, ok := e.(*syntax.Param)
	return ok && (param.Name == "this" || param.Name == "self" || param.Name == "parent")
}

func isLookup(part syntax.Part) bool {
	_, ok := part.(*syntax.LookupPart)
	return ok
}

func firstField(parts []syntax.Part) (string, bool) {
	if len(parts) > 0 {
		if field, ok := parts[0].(*syntax.FieldPart); ok {
			return field.Name, true
		}
	}
	return "", false
}

// fieldNames returns the names of a path that is nothing but a.b.c.
func fieldNames(e syntax.Expr) ([]string, bool) {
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
