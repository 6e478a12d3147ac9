package syntax

import "github.com/varodb/varo/sql/value"

// ParseBulk is Parse for the statements of an import. An INSERT of plain data
// holds its rows as one Literal, and so costs no tree.
func ParseBulk(text string) ([]Expr, error) {
	if insert, err := run(&parser{src: text}, (*parser).plainInsert); err == nil {
		return []Expr{insert}, nil
	}
	return Parse(text)
}

// plainInsert reads INSERT [RELATION] [INTO table] and a value that is written
// out. It refuses all else, and leaves it to Parse to say whether that is wrong.
func (p *parser) plainInsert() Expr {
	p.expectKeyword("INSERT")
	node := &Insert{Relation: p.eatKeyword("RELATION")}
	if p.eatKeyword("INTO") {
		node.Into = p.destination()
	}
	if !p.at("[") && !p.at("{") {
		p.expected("rows")
	}
	node.Value = &Literal{Value: (&dataReader{parser: p}).value()}
	return node
}

// dataReader builds values straight from text. The members of the arrays and
// objects that are open wait on its stacks, so each is allocated once.
type dataReader struct {
	*parser
	items  []value.Value
	fields []value.Field
}

func (r *dataReader) value() value.Value {
	var e Expr
	switch c, end := r.peek(), wordEnd(r.src, r.pos); {
	case end > r.pos && byteAt(r.src, end) == ':' && byteAt(r.src, end+1) != ':':
		// SurrealDB's exports leave a table named true, select or 1a unquoted here.
		table := r.src[r.pos:end]
		r.advanceTo(end)
		e = r.recordIDOf(table)
	case isQuote(c):
		return value.String(r.stringBody())
	case isDigit(c):
		return r.numberOrDuration()
	case c == '[':
		return r.array()
	case c == '{' && r.opensObject():
		return r.object()
	default:
		e = r.fieldExpr()
	}
	v, ok := constant(e)
	if !ok {
		r.expected("a literal value")
	}
	return v
}

func (r *dataReader) opensObject() bool {
	ahead := *r.parser
	ahead.advanceTo(ahead.pos + 1)
	return ahead.atObjectEntry()
}

func (r *dataReader) array() value.Value {
	first := len(r.items)
	for r.open(); !r.closes(']'); r.separator(']') {
		item := r.value()
		r.items = append(r.items, item)
	}
	return value.Array(popFrom(&r.items, first))
}

func (r *dataReader) object() value.Value {
	first := len(r.fields)
	for r.open(); !r.closes('}'); r.separator('}') {
		name := r.objectKey()
		r.expect(":")
		field := value.Field{Name: name, Value: r.value()}
		r.fields = append(r.fields, field)
	}
	object := value.ObjectOf(popFrom(&r.fields, first)...)
	if object.Len() == 2 {
		if geometry, ok := value.GeometryFromObject(object); ok {
			return geometry
		}
	}
	return object
}

func (r *dataReader) open() {
	r.descend()
	r.advanceTo(r.pos + 1)
}

func (r *dataReader) closes(closer byte) bool {
	if r.peek() != closer {
		return false
	}
	r.advanceTo(r.pos + 1)
	r.nesting--
	return true
}

func (r *dataReader) separator(closer byte) {
	if r.peek() != closer {
		r.expect(",")
	}
}

// popFrom moves the top of a stack, from first on, to a slice of its own.
func popFrom[T any](stack *[]T, first int) []T {
	top := make([]T, len(*stack)-first)
	copy(top, (*stack)[first:])
	*stack = (*stack)[:first]
	return top
}
