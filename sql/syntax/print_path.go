package syntax

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

func (e *Path) print(p *printer) {
	parts := e.Parts
	if e.Start != nil {
		p.parenthesizedIf(needsParentheses(spelled(e.Start), parts), e.Start)
	} else if len(parts) > 0 {
		switch first := parts[0].(type) {
		case *FieldPart:
			p.ident(first.Name)
			parts = parts[1:]
		case *LookupPart:
		default:
			p.write("@")
		}
	}
	p.parts(parts)
}

// needsParentheses reports whether the start of a path would run into its parts.
func needsParentheses(start Expr, parts []Part) bool {
	switch start := start.(type) {
	case *Path, *RecordID, *TableName:
		return true
	case *Literal:
		if start.Value.IsNumber() && start.Value.String()[0] == '-' {
			return true
		}
	}
	return beginsWithCall(parts) || powerOf(start) < powerPath
}

func beginsWithCall(parts []Part) bool {
	if len(parts) == 0 {
		return false
	}
	_, invoked := parts[0].(*InvokePart)
	return invoked
}

func (p *printer) path(path *Path) { path.print(p) }

func (p *printer) parts(parts []Part) {
	for _, part := range parts {
		part.printPart(p)
	}
}

func (*AllPart) printPart(p *printer)      { p.write(".*") }
func (*LastPart) printPart(p *printer)     { p.write("[$]") }
func (*FlattenPart) printPart(p *printer)  { p.write("…") }
func (*OptionalPart) printPart(p *printer) { p.write(".?") }
func (*RepeatPart) printPart(p *printer)   { p.write(".@") }
func (e *InvokePart) printPart(p *printer) { p.enclosed("(", e.Args, ")") }

func (e *FieldPart) printPart(p *printer) {
	p.write(".")
	p.word(e.Name)
}

func (e *IndexPart) printPart(p *printer) {
	p.write("[")
	e.Index.print(p)
	p.write("]")
}

func (e *WherePart) printPart(p *printer) {
	p.write("[WHERE ")
	e.Cond.print(p)
	p.write("]")
}

func (e *MethodPart) printPart(p *printer) {
	p.write(".")
	p.word(e.Name)
	p.enclosed("(", e.Args, ")")
}

func (e *DestructurePart) printPart(p *printer) {
	p.write(".{ ")
	join(p, ", ", e.Fields, func(field Destructured) {
		p.word(field.Name)
		p.parts(field.Parts)
		if field.Value != nil {
			p.write(": ")
			p.operand(field.Value, powerRange)
		}
	})
	p.write(" }")
}

func (e *RecursePart) printPart(p *printer) {
	p.write(".{")
	p.optionalInt("", e.Min)
	if e.Min == nil || e.Max == nil || *e.Min != *e.Max {
		p.write("..")
		p.optionalInt("", e.Max)
	}
	if e.Instruction != RecurseLast {
		p.write("+", recurseInstructions[e.Instruction-RecursePaths])
		p.clause("=", e.Target)
		p.writeIf(e.Inclusive, "+inclusive")
	}
	p.write("}")
	if e.Body != nil {
		p.write("(")
		p.parts(e.Body)
		p.write(")")
	}
}

func (e *LookupPart) printPart(p *printer) {
	p.write(arrows[e.Direction])
	plain := e.Query == nil && e.Alias == nil && len(e.Targets) < 2 &&
		!slices.ContainsFunc(e.Targets, func(t LookupTarget) bool { return t.Field != "" || t.Keys != nil && t.Keys.End == nil })
	if plain {
		p.lookupTargets(e.Targets)
		return
	}
	p.write("(")
	if e.Query != nil && e.Query.Projection.Columns != nil {
		p.projection("SELECT ", e.Query.Projection)
		p.write(" FROM ")
	}
	p.avoiding(func() { p.lookupTargets(e.Targets) }, "SELECT")
	if e.Query != nil {
		p.shaping(e.Query)
	}
	p.alias(e.Alias)
	p.write(")")
}

func (p *printer) lookupTargets(targets []LookupTarget) {
	p.writeIf(len(targets) == 0, "?")
	join(p, ", ", targets, func(target LookupTarget) {
		p.word(target.Table)
		if target.Keys != nil {
			p.write(":")
			p.recordKey(target.Keys)
		}
		if target.Field != "" {
			p.write(" FIELD ")
			p.word(target.Field)
		}
	})
}

func (p *printer) alias(alias *Path) {
	if alias != nil {
		p.write(" AS ")
		p.path(alias)
	}
}

func pathOf(name string) *Path { return &Path{Parts: []Part{&FieldPart{Name: name}}} }

// ColumnName returns where a projection without AS puts the value of e. The
// path has only FieldParts.
func ColumnName(e Expr) *Path {
	switch e := e.(type) {
	case *Param:
		return pathOf(e.Name)
	case *Call:
		return pathOf(e.Name)
	case *Path:
		if parts := columnParts(e); len(parts) > 0 {
			return &Path{Parts: parts}
		}
	case *Literal:
		if e.Value.Kind() == value.KindTable {
			return pathOf(e.Value.Str())
		}
	}
	return pathOf(Print(e))
}

// columnParts keeps the steps of a path that name something.
func columnParts(path *Path) []Part {
	var named, names []Part
	for _, part := range path.Parts {
		switch part := part.(type) {
		case *FieldPart:
			named, names = append(named, part), append(names, part)
		case *LookupPart:
			if part.Alias != nil {
				return columnParts(part.Alias)
			}
			named, names = append(named, part), append(names, &FieldPart{Name: PrintParts([]Part{part})})
		}
	}
	switch start := path.Start.(type) {
	case nil:
		return names
	case *Path:
		return append(columnParts(start), names...)
	case *Param:
		return append([]Part{&FieldPart{Name: Print(start)}}, names...)
	}
	return []Part{&FieldPart{Name: Print(&Path{Start: path.Start, Parts: named})}}
}
