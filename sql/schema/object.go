package schema

import (
	"strings"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// object is a part of INFO under construction. Its set methods leave out what
// the definition leaves out.
type object map[string]value.Value

func (o object) value() value.Value {
	fields := make([]value.Field, 0, len(o))
	for name, v := range o {
		fields = append(fields, value.Field{Name: name, Value: v})
	}
	return value.ObjectOf(fields...)
}

func (o object) setText(name, text string) {
	if text != "" {
		o[name] = value.String(text)
	}
}

func (o object) setTexts(name string, texts []string) {
	if len(texts) > 0 {
		o[name] = array(texts, value.String)
	}
}

func (o object) setFlag(name string, set bool) {
	if set {
		o[name] = value.Bool(true)
	}
}

func (o object) setInt(name string, n *int) {
	if n != nil {
		o[name] = value.Int(int64(*n))
	}
}

func (o object) setSource(name string, e syntax.Expr) {
	if e != nil {
		o[name] = source(e)
	}
}

func (o object) setType(name string, t *value.Type) {
	if t != nil {
		o[name] = value.String(t.String())
	}
}

func (o object) withComment(comment syntax.Expr) object {
	if comment != nil {
		o["comment"] = catalog.Constant(comment)
	}
	return o
}

func array[T any](items []T, convert func(T) value.Value) value.Value {
	return value.Array(each(items, convert))
}

func source(e syntax.Expr) value.Value { return value.String(syntax.PrintClause(e)) }

// permission is true for FULL, false for NONE, or the text of the condition.
func permission(p syntax.Permission) value.Value {
	if p.Where != nil {
		return source(p.Where)
	}
	return value.Bool(p.Full)
}

// textAfter prints a definition and returns what follows marker. The printer
// has no entry point for a single clause.
func textAfter(marker string, def syntax.Expr) string {
	_, rest, _ := strings.Cut(syntax.Print(def), marker)
	return strings.TrimSpace(rest)
}
