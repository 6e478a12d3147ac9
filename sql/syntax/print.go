package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// Print returns the canonical text of a tree, which is what SurrealDB prints,
// except where that text would parse to something else.
func Print(e Expr) string {
	var p printer
	p.statement(e)
	return string(p.text)
}

// PrintClause is Print for an expression that follows a keyword, where a
// comparison with a parameter cannot be taken for an assignment.
func PrintClause(e Expr) string {
	var p printer
	p.parenthesizedIf(false, e)
	return string(p.text)
}

// PrintParts returns the text of a path from the current row.
func PrintParts(parts []Part) string { return Print(&Path{Parts: parts}) }

type printer struct {
	text []byte
	// beforeFetch is set within a statement that has a FETCH clause, which a
	// nested RETURN must not take for its own.
	beforeFetch bool
}

func (p *printer) write(pieces ...string) {
	for _, piece := range pieces {
		p.text = append(p.text, piece...)
	}
}

func (p *printer) writeIf(condition bool, text string) {
	if condition {
		p.write(text)
	}
}

func (p *printer) int(n int) { p.text = strconv.AppendInt(p.text, int64(n), 10) }

func (p *printer) optionalInt(prefix string, n *int) {
	if n != nil {
		p.write(prefix)
		p.int(*n)
	}
}

func (p *printer) value(v value.Value) { p.text = value.AppendText(p.text, v) }

func (p *printer) quoted(s string) { p.text = value.AppendQuoted(p.text, s) }

// word prints a name in a place where no word is reserved.
func (p *printer) word(name string) { p.text = value.AppendName(p.text, name) }

// ident prints a name in a place where an expression can begin.
func (p *printer) ident(name string) {
	p.avoiding(func() { p.text = value.AppendIdent(p.text, name) }, "EXPLAIN")
}

func (p *printer) param(name string) {
	p.write("$")
	p.word(name)
}

func (p *printer) qualified(name string) { join(p, "::", strings.Split(name, "::"), p.word) }

// avoiding keeps what print writes from beginning with one of keywords, which
// the grammar would read as its own in that place.
func (p *printer) avoiding(print func(), keywords ...string) {
	start := len(p.text)
	print()
	end := start
	for end < len(p.text) && isWordByte(p.text[end]) {
		end++
	}
	first := string(p.text[start:end])
	if slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(keyword, first) }) {
		p.text = slices.Insert(slices.Insert(p.text, end, '`'), start, '`')
	}
}

func join[T any](p *printer, separator string, items []T, print func(T)) {
	for i, item := range items {
		p.writeIf(i > 0, separator)
		print(item)
	}
}

// list prints prefix and the items, if there are any.
func list[T any](p *printer, prefix string, items []T, print func(T)) {
	p.writeIf(len(items) > 0, prefix)
	join(p, ", ", items, print)
}

// clause prints prefix and e, unless e is nil.
func (p *printer) clause(prefix string, e Expr) {
	if e != nil {
		p.write(prefix)
		p.expr(e)
	}
}

func (p *printer) enclosed(opener string, items []Expr, closer string) {
	p.write(opener)
	join(p, ", ", items, p.expr)
	p.write(closer)
}

func (p *printer) parenthesizedIf(condition bool, e Expr) {
	p.writeIf(condition, "(")
	e.print(p)
	p.writeIf(condition, ")")
}

// statement prints e where a statement stands.
func (p *printer) statement(e Expr) { p.parenthesizedIf(looksLikeAssignment(e), e) }

// expr prints e where a value stands.
func (p *printer) expr(e Expr) {
	switch e := e.(type) {
	case *Closure, *Break, *Continue, *Throw:
		e.print(p)
	case *Return:
		p.parenthesizedIf(p.beforeFetch || e.Fetch != nil, e)
	default:
		p.parenthesizedIf(isStatement(e), e)
	}
}

// operand prints e beside an operator, in parentheses unless it binds tighter than floor.
func (p *printer) operand(e Expr, floor power) {
	e = spelled(e)
	_, isRecord := e.(*RecordID)
	p.parenthesizedIf(isRecord || powerOf(e) <= floor, e)
}

func isStatement(e Expr) bool {
	switch e.(type) {
	case *Literal, *Param, *TableName, *Constant, *Array, *Set, *Object, *RecordID, *KeyGenerator, *Range, *Mock,
		*Unary, *Cast, *Binary, *Match, *Nearest, *Call, *Script, *Block, *Path:
		return false
	}
	return true
}

// powerOf returns how tightly the text of e holds together.
func powerOf(e Expr) power {
	switch e := e.(type) {
	case *Binary:
		return operators[e.Op].power
	case *Match:
		return powerEquality
	case *Nearest:
		return powerRelation
	case *Unary, *Cast:
		return powerPrefix
	case *Range:
		if e.End == nil {
			return powerStatement
		}
		return powerRange
	case *Literal:
		if e.Value.Kind() == value.KindClosure {
			return powerStatement
		}
	}
	if isStatement(e) {
		return powerStatement
	}
	return powerPath
}

// spelled returns a Literal of a compound value as the nodes that its text
// parses to, one level deep. It returns any other node as it is.
func spelled(e Expr) Expr {
	literal, ok := e.(*Literal)
	if !ok {
		return e
	}
	nodes := func(items []value.Value) []Expr {
		nodes := make([]Expr, len(items))
		for i, item := range items {
			nodes[i] = &Literal{Value: item}
		}
		return nodes
	}
	bound := func(b value.Bound) Expr {
		if b.Kind == value.Unbounded {
			return nil
		}
		return &Literal{Value: b.Value}
	}
	switch v := literal.Value; v.Kind() {
	case value.KindArray:
		return &Array{Items: nodes(v.Items())}
	case value.KindSet:
		return &Set{Items: nodes(v.Items())}
	case value.KindObject:
		object := &Object{}
		for _, field := range v.Fields() {
			object.Entries = append(object.Entries, ObjectEntry{field.Name, &Literal{Value: field.Value}})
		}
		return object
	case value.KindRecord:
		return &RecordID{Table: v.Record().Table, Key: &Literal{Value: v.Record().Key}}
	case value.KindRange:
		begin, end := v.Range().Begin, v.Range().End
		return &Range{bound(begin), bound(end), begin.Kind == value.Excluded, end.Kind == value.Included}
	case value.KindTable: // Its bare name would read as a field.
		return &Call{Name: "type::table", Args: []Expr{stringNode(v.Str())}}
	}
	return e
}

func (e *Literal) print(p *printer) {
	switch nodes := spelled(e); {
	case nodes != Expr(e):
		nodes.print(p)
	case e.Value.Kind() == value.KindGeometry:
		p.geometry(e.Value)
	default:
		p.value(e.Value)
	}
}

// geometry prints coordinates as floats, which the text of a value does not.
func (p *printer) geometry(v value.Value) {
	fields := value.GeometryObject(v).Fields()
	content, kind := fields[0], fields[1]
	if kind.Value.Str() == "Point" {
		p.enclosed("(", spelled(&Literal{Value: content.Value}).(*Array).Items, ")")
		return
	}
	p.clause("{ type: ", &Literal{Value: kind.Value})
	p.clause(", "+content.Name+": ", &Literal{Value: content.Value})
	p.write(" }")
}

func (e *Param) print(p *printer)        { p.param(e.Name) }
func (e *TableName) print(p *printer)    { p.ident(e.Name) }
func (e *KeyGenerator) print(p *printer) { p.write(e.Name, "()") }
func (e *Array) print(p *printer)        { p.enclosed("[", e.Items, "]") }

func (e *Constant) print(p *printer) {
	first, rest, _ := strings.Cut(e.Name, "::")
	p.functionName(first + "::" + strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, rest))
}

func (p *printer) functionName(name string) {
	first, rest, qualified := strings.Cut(name, "::")
	if p.ident(first); qualified {
		p.write("::")
		p.qualified(rest)
	}
}

// leading prints the first expression in braces, where table:key would read as
// the start of an object.
func (p *printer) leading(e Expr, print func(Expr)) {
	if _, isRecord := spelled(e).(*RecordID); isRecord {
		p.parenthesizedIf(true, e)
	} else {
		print(e)
	}
}

func (e *Set) print(p *printer) {
	p.write("{")
	if len(e.Items) > 0 {
		p.leading(e.Items[0], p.expr)
		list(p, ", ", e.Items[1:], p.expr)
	}
	p.writeIf(len(e.Items) < 2, ",")
	p.write("}")
}

func (e *Object) print(p *printer) {
	p.write("{ ")
	join(p, ", ", e.Entries, func(entry ObjectEntry) {
		p.text = value.AppendFieldName(p.text, entry.Key)
		p.clause(": ", entry.Value)
	})
	p.write(" }")
}

func (e *RecordID) print(p *printer) {
	p.ident(e.Table)
	p.write(":")
	p.recordKey(e.Key)
}

func (p *printer) recordKey(key Expr) {
	switch key := spelled(key).(type) {
	case *Literal:
		p.text = value.AppendRecordKey(p.text, key.Value)
	case *Range:
		p.bounds(key, p.recordKey)
	default:
		key.print(p)
	}
}

func (p *printer) bounds(r *Range, bound func(Expr)) {
	if r.Begin != nil {
		bound(r.Begin)
		p.writeIf(r.BeginExcluded, ">")
	}
	p.write("..")
	if r.End != nil {
		p.writeIf(r.EndIncluded, "=")
		bound(r.End)
	}
}

func (e *Range) print(p *printer) {
	p.bounds(e, func(bound Expr) {
		if beginsWithBar(bound) { // After the dots, that does not begin an end.
			p.parenthesizedIf(true, bound)
		} else {
			p.operand(bound, powerRange)
		}
	})
}

func beginsWithBar(e Expr) bool {
	if path, ok := e.(*Path); ok {
		e = path.Start
	}
	_, isMock := e.(*Mock)
	return isMock
}

func (e *Mock) print(p *printer) {
	p.write("|")
	p.word(e.Table)
	p.write(":")
	if e.Keys != nil {
		e.Keys.print(p)
	} else {
		p.value(value.Int(e.Count))
	}
	p.write("|")
}

func (e *Unary) print(p *printer) {
	p.text = append(p.text, e.Op)
	start := len(p.text)
	p.operand(e.Operand, powerPrefix-1)
	// A sign would join a number, and a minus another minus or an arrow.
	next := parser{src: string(p.text[start-1 : min(start+32, len(p.text))])}
	if e.Op != '!' && (next.atSignedNumber() || next.at("--")) {
		p.text = append(slices.Insert(p.text, start, '('), ')')
	}
}

// angled prints <t>.
func (p *printer) angled(t *value.Type) {
	text := t.String()
	p.write("<")
	p.writeIf(strings.HasPrefix(text, "-"), " ")
	p.write(text, ">")
}

func (e *Cast) print(p *printer) {
	p.angled(e.Type)
	p.write(" ")
	p.operand(e.Operand, powerPrefix-1)
}

func (e *Binary) print(p *printer) {
	binds := powerOf(e)
	if binds.chains() {
		p.operand(e.Left, binds-1)
	} else {
		p.operand(e.Left, binds)
	}
	p.write(" ", e.Op.String(), " ")
	p.operand(e.Right, binds)
}

func (e *Match) print(p *printer) {
	p.operand(e.Left, powerRelation)
	p.write(" @")
	p.optionalInt("", e.Ref)
	p.writeIf(e.Ref != nil && e.AnyTerm, ",")
	p.writeIf(e.AnyTerm, "OR")
	p.write("@ ")
	p.operand(e.Right, powerRelation)
}

func (e *Nearest) print(p *printer) {
	p.operand(e.Left, powerRelation)
	p.optionalInt(" <|", &e.K)
	if e.Distance != nil {
		p.write(",")
		p.distance(*e.Distance)
	} else if e.Effort != 0 {
		p.optionalInt(",", &e.Effort)
	}
	p.write("|> ")
	p.operand(e.Right, powerRelation)
}

func (p *printer) distance(d Distance) {
	if p.write(d.Name); d.Name != "MINKOWSKI" {
		return
	}
	p.write(" ")
	p.number(d.Order, "f")
}

// number prints f as an int if it is one. A fraction gets suffix.
func (p *printer) number(f float64, suffix string) {
	if whole, ok := value.Float(f).AsInt(); ok {
		p.value(value.Int(whole))
	} else if text := value.Float(f).String(); strings.Contains(text, ".") {
		p.write(strings.TrimSuffix(text, "f"), suffix)
	} else {
		p.write(text)
	}
}

func (e *Call) print(p *printer) {
	name, member := e.Name, ""
	if segments := strings.SplitN(name, "::", 4); len(segments) == 4 && segments[0] == "silo" {
		name, member = strings.Join(segments[:3], "::"), segments[3]
	}
	p.functionName(name)
	p.writeIf(e.Version != "", "<"+e.Version+">")
	if name != e.Name {
		p.write("::")
		p.qualified(member)
	}
	p.enclosed("(", e.Args, ")")
}

func (e *Script) print(p *printer) {
	p.enclosed("function(", e.Args, ") ")
	p.write("{", e.Source, "}")
}

func (e *Closure) print(p *printer) {
	p.write("|")
	join(p, ", ", e.Params, func(param TypedParam) {
		p.param(param.Name)
		p.write(": ")
		switch {
		case param.Type == nil:
			p.write("any")
		case param.Type.Kind == value.TypeUnion:
			p.angled(param.Type)
		default:
			p.write(param.Type.String())
		}
	})
	p.write("| ")
	if e.Returns != nil {
		p.write("-> ", e.Returns.String(), " ")
	}
	if beginsWithPath(e.Body) { // It could be taken for the type of the result, as in || ->a.
		p.parenthesizedIf(true, e.Body)
	} else {
		p.expr(e.Body)
	}
}

func beginsWithPath(e Expr) bool {
	switch e := e.(type) {
	case *Binary:
		return beginsWithPath(e.Left)
	case *Match:
		return beginsWithPath(e.Left)
	case *Nearest:
		return beginsWithPath(e.Left)
	case *Range:
		return beginsWithPath(e.Begin)
	case *Path:
		return !beginsWithCall(e.Parts)
	}
	return false
}

func (e *Block) print(p *printer) {
	if len(e.Body) == 0 {
		p.write("{;}")
		return
	}
	p.write("{ ")
	p.leading(e.Body[0], p.statement)
	for _, statement := range e.Body[1:] {
		p.write("; ")
		p.statement(statement)
	}
	p.writeIf(len(e.Body) > 1, ";")
	p.write(" }")
}
