package syntax

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/varodb/varo/internal/property"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/value/valuetest"
)

func TestPrintedTreeParsesToItself(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		for range 10 {
			tree := trees{t: t, depth: 3}.expr()
			text := Print(tree)
			parsed, err := ParseExpr(text)
			if err != nil {
				t.Fatalf("%s\n%v", text, err)
			}
			if !sameTree(tree, parsed) {
				t.Fatalf("%s\nparses to another tree:\n%s", text, Print(parsed))
			}
		}
	})
}

func TestPrintedValueParsesToItself(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		v := valuetest.Value().Draw(t, "value")
		text := Print(&Literal{Value: v})
		tree, err := ParseExpr(text)
		if err != nil {
			t.Fatalf("%s\n%v", text, err)
		}
		parsed, isConstant := constant(tree)
		if strings.Contains(text, "type::table(") { // A table is printed as a call.
			return
		}
		if !isConstant || !value.Same(v, parsed) || v.Kind() != parsed.Kind() {
			t.Fatalf("%s parses to %s", text, parsed)
		}
	})
}

func TestValuesInDefinitions(t *testing.T) {
	id := value.Record("a", value.Int(1))
	for want, tree := range map[string]Expr{
		"DEFINE NAMESPACE `a b` COMMENT 'c'": &DefineNamespace{Name: stringNode("a b"), Comment: stringNode("c")},
		"DEFINE NAMESPACE a":                 &DefineNamespace{Name: stringNode("a"), Comment: &Literal{}},
		"{(a:1),}":                           &Literal{Value: value.Set([]value.Value{id})},
		"..(|a:3|.b)":                        &Range{End: &Path{Start: &Mock{Table: "a", Count: 3}, Parts: pathOf("b").Parts}},
		"(a:1).b":                            &Path{Start: &Literal{Value: id}, Parts: pathOf("b").Parts},
		"[type::table('a')]":                 &Literal{Value: value.Array([]value.Value{value.Table("a")})},
	} {
		if got := Print(tree); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestColumnName(t *testing.T) {
	for text, want := range map[string][]string{
		"a":                   {"a"},
		"a[0].b.*.c.len()":    {"a", "b", "c"},
		"(a.b).c":             {"a", "b", "c"},
		"a.{b}":               {"a"},
		"->b->(c WHERE d).e":  {"->b", "->(c WHERE d)", "e"},
		"->(b AS z).y":        {"z"},
		"$p":                  {"p"},
		"$p.a":                {"$p", "a"},
		"string::LEN(a)":      {"string::len"},
		"time::now().year()":  {"time::now()"},
		"{a:1}.a":             {"{ a: 1 }.a"},
		"2+3":                 {"2 + 3"},
		"(SELECT * FROM [1])": {"SELECT * FROM [1]"},
	} {
		var got []string
		for _, part := range ColumnName(mustParse(t, text)).Parts {
			got = append(got, part.(*FieldPart).Name)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

// countNodes counts the Exprs in a tree by reflection, so it misses no field.
func countNodes(v reflect.Value) (n int) {
	switch v.Kind() {
	case reflect.Interface:
		return countNodes(v.Elem())
	case reflect.Pointer:
		if _, ok := reflect.TypeAssert[Expr](v); ok && !v.IsNil() {
			n++
		}
		return n + countNodes(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			n += countNodes(v.Index(i))
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && v.Type() != reflect.TypeFor[value.Value](); i++ {
			n += countNodes(v.Field(i))
		}
	}
	return n
}

func TestWalkVisitsEveryNode(t *testing.T) {
	for _, example := range examples(t, "canonical.txt") {
		tree, visited := mustParse(t, example.text), 0
		Walk(tree, func(Expr) bool { visited++; return true })
		if want := countNodes(reflect.ValueOf(tree)); visited != want {
			t.Errorf("%s: visited %d of %d nodes", example.text, visited, want)
		}
	}
}

func TestWalkSkipsChildren(t *testing.T) {
	var seen []string
	Walk(mustParse(t, "[$a, {b: $b}, $c]"), func(e Expr) bool {
		if param, ok := e.(*Param); ok {
			seen = append(seen, param.Name)
		}
		_, isObject := e.(*Object)
		return !isObject
	})
	if !slices.Equal(seen, []string{"a", "c"}) {
		t.Errorf("saw %v", seen)
	}
}
