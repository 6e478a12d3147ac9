package schema

import (
	"fmt"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (r *run) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// eval returns the value of a clause, or NONE for one that was left out.
func (r *run) eval(e syntax.Expr) value.Value {
	if e == nil || r.err != nil {
		return value.None
	}
	v, err := r.env.Eval(e)
	r.fail(err)
	return v
}

// text evaluates a name.
func (r *run) text(e syntax.Expr) string { return r.textOf(r.eval(e)) }

func (r *run) textOf(v value.Value) string {
	if v.Kind() != value.KindString && v.Kind() != value.KindTable {
		r.fail(fmt.Errorf("expected a name but found %s", v))
		return ""
	}
	return v.Str()
}

// name resolves a name.
func (r *run) name(e syntax.Expr) syntax.Expr { return catalog.Literal(r.text(e)) }

// optionalText resolves a comment or the like, which NONE leaves out.
func (r *run) optionalText(e syntax.Expr) syntax.Expr {
	v := r.eval(e)
	if v.IsNone() {
		return nil
	}
	return catalog.Literal(v.RawString())
}

// cast resolves a clause of the given type.
func (r *run) cast(v value.Value, kind value.TypeKind) *syntax.Literal {
	v, err := value.Cast(v, &value.Type{Kind: kind})
	r.fail(err)
	return &syntax.Literal{Value: v}
}

// limit resolves a duration that NONE leaves out.
func (r *run) limit(e syntax.Expr) syntax.Expr {
	v := r.eval(e)
	if v.IsNone() {
		return nil
	}
	return r.cast(v, value.TypeDuration)
}

// durations resolves a DURATION clause, in which no limit is a NONE literal.
func (r *run) durations(d syntax.Durations) syntax.Durations {
	for _, e := range []*syntax.Expr{&d.Grant, &d.Token, &d.Session} {
		if *e != nil {
			*e = &syntax.Literal{Value: catalog.Constant(r.limit(*e))}
		}
	}
	return d
}

// path resolves the name of a field: a path, or an expression that gives the
// text of one.
func (r *run) path(e syntax.Expr) *syntax.Path {
	if path, ok := e.(*syntax.Path); ok && path.Start == nil {
		return r.checkPath(path)
	}
	return r.parsePath(r.eval(e))
}

func (r *run) parsePath(v value.Value) *syntax.Path {
	path, err := syntax.ParsePath(r.textOf(v))
	if r.fail(err); r.err != nil {
		return &syntax.Path{}
	}
	return r.checkPath(path)
}

func (r *run) checkPath(path *syntax.Path) *syntax.Path {
	if _, ok := firstField(path); !ok {
		r.fail(fmt.Errorf("expected the name of a field but found %s", syntax.Print(path)))
	}
	return path
}

// firstField returns the field of the current row with which a path begins.
func firstField(path *syntax.Path) (string, bool) {
	if path.Start == nil && len(path.Parts) > 0 {
		if field, ok := path.Parts[0].(*syntax.FieldPart); ok {
			return field.Name, true
		}
	}
	return "", false
}

// columns resolves the columns of an index: paths, and calls of type::field and
// type::fields.
func (r *run) columns(written []syntax.Expr) (columns []syntax.Expr) {
	for _, column := range written {
		if path, ok := column.(*syntax.Path); ok && path.Start == nil {
			columns = append(columns, path)
			continue
		}
		call, ok := column.(*syntax.Call)
		switch {
		case ok && call.Name == "type::field" && len(call.Args) == 1:
			columns = append(columns, r.parsePath(r.eval(call.Args[0])))
		case ok && call.Name == "type::fields" && len(call.Args) == 1:
			names := r.eval(call.Args[0])
			if !names.IsList() || len(names.Items()) == 0 {
				r.fail(fmt.Errorf("expected an array of field names but found %s", names))
				continue
			}
			for _, name := range names.Items() {
				columns = append(columns, r.parsePath(name))
			}
		default:
			r.fail(fmt.Errorf("an index takes fields, type::field or type::fields, not %s", syntax.Print(column)))
		}
	}
	return columns
}
