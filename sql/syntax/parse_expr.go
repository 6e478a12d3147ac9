package syntax

import (
	"math"
	"slices"
	"strings"

	"github.com/paulmach/orb"

	"github.com/varodb/varo/sql/value"
)

// power is how tightly an operator binds.
type power uint8

const (
	powerStatement power = iota
	powerOr
	powerAnd
	powerEquality
	powerRelation
	powerSum
	powerProduct
	powerExponent
	powerCoalesce
	powerPrefix
	powerRange
	powerPath
)

// chains reports whether operators of this power may follow one another. Those
// that do group to the left.
func (b power) chains() bool { return b != powerEquality && b != powerRelation }

// operators gives each Op its power and its spellings, the canonical one first.
var operators = [...]struct {
	power     power
	spellings []string
}{
	OpOr:             {powerOr, []string{"OR", "||"}},
	OpAnd:            {powerAnd, []string{"AND", "&&"}},
	OpNullCoalesce:   {powerCoalesce, []string{"??"}},
	OpTruthyCoalesce: {powerCoalesce, []string{"?:"}},
	OpAdd:            {powerSum, []string{"+"}},
	OpSubtract:       {powerSum, []string{"-"}},
	OpMultiply:       {powerProduct, []string{"*", "×"}},
	OpDivide:         {powerProduct, []string{"/", "÷"}},
	OpRemainder:      {powerProduct, []string{"%"}},
	OpPower:          {powerExponent, []string{"**"}},
	OpEqual:          {powerEquality, []string{"=", "IS"}},
	OpExactEqual:     {powerEquality, []string{"=="}},
	OpNotEqual:       {powerEquality, []string{"!="}},
	OpAllEqual:       {powerEquality, []string{"*="}},
	OpAnyEqual:       {powerEquality, []string{"?="}},
	OpLess:           {powerRelation, []string{"<"}},
	OpLessEqual:      {powerRelation, []string{"<="}},
	OpGreater:        {powerRelation, []string{">"}},
	OpGreaterEqual:   {powerRelation, []string{">="}},
	OpContains:       {powerRelation, []string{"CONTAINS", "∋"}},
	OpContainsNot:    {powerRelation, []string{"CONTAINSNOT", "∌"}},
	OpContainsAll:    {powerRelation, []string{"CONTAINSALL", "⊇"}},
	OpContainsAny:    {powerRelation, []string{"CONTAINSANY", "⊃"}},
	OpContainsNone:   {powerRelation, []string{"CONTAINSNONE", "⊅"}},
	OpInside:         {powerRelation, []string{"INSIDE", "IN", "∈"}},
	OpNotInside:      {powerRelation, []string{"NOTINSIDE", "NOT", "∉"}},
	OpAllInside:      {powerRelation, []string{"ALLINSIDE", "⊆"}},
	OpAnyInside:      {powerRelation, []string{"ANYINSIDE", "⊂"}},
	OpNoneInside:     {powerRelation, []string{"NONEINSIDE", "⊄"}},
	OpOutside:        {powerRelation, []string{"OUTSIDE"}},
	OpIntersects:     {powerRelation, []string{"INTERSECTS"}},
}

// String returns the operator's canonical spelling.
func (op Op) String() string { return operators[op].spellings[0] }

var operatorsBySpelling = func() map[string]Op {
	table := map[string]Op{}
	for op, operator := range operators {
		for _, spelling := range operator.spellings {
			table[spelling] = Op(op)
		}
	}
	return table
}()

// infix looks at the next token. If that is an operator, it returns its power,
// and for a Binary its Op and length.
func (p *parser) infix() (op Op, length int, binds power) {
	switch c := p.peek(); {
	case c == ',' || c == ']' || c == '}' || c == ')' || c == ';':
		return 0, 0, powerStatement
	case isWordStart(c):
		word := p.word()
		if op, ok := lookUp(operatorsBySpelling, word); ok {
			return op, len(word), operators[op].power
		}
		return 0, 0, powerStatement
	case p.atRange():
		return 0, 0, powerRange
	case c == '@':
		return 0, 0, powerEquality
	case p.at("<|"):
		return 0, 0, powerRelation
	}
	for length := min(len("∈"), len(p.src)-p.pos); length > 0; length-- {
		if op, ok := operatorsBySpelling[p.src[p.pos:p.pos+length]]; ok {
			return op, length, operators[op].power
		}
	}
	return 0, 0, powerStatement
}

// expr reads an expression, in which a bare name means what it does around it.
func (p *parser) expr() Expr { return p.operand(powerStatement) }

// fieldExpr reads an expression in which a bare name is a field.
func (p *parser) fieldExpr() Expr { return p.exprNaming(false) }

// tableExpr reads an expression in which a bare name is a table.
func (p *parser) tableExpr() Expr { return p.exprNaming(true) }

func (p *parser) exprNaming(tables bool) Expr {
	outer := p.tableNames
	p.tableNames = tables
	e := p.expr()
	p.tableNames = outer
	return e
}

// operand reads an expression whose operators all bind tighter than floor.
func (p *parser) operand(floor power) Expr {
	p.descend()
	siblings := p.height
	p.height = 0
	left := p.prefixed()
	for {
		p.grow()
		op, length, binds := p.infix()
		if binds <= floor {
			break
		}
		switch {
		case length > 0:
			left = p.binary(left, op, length)
		case binds == powerRange:
			left = p.rangeExpr(left)
		case p.at("@"):
			left = p.match(left)
		default:
			left = p.nearest(left)
		}
	}
	p.height = max(p.height, siblings)
	p.nesting--
	return left
}

func (p *parser) binary(left Expr, op Op, length int) Expr {
	switch {
	case p.eatKeyword("NOT"):
		p.expectKeyword("IN")
	case p.eatKeyword("IS"):
		if p.eatKeyword("NOT") {
			op = OpNotEqual
		}
	default:
		p.advanceTo(p.pos + length)
	}
	return &Binary{Op: op, Left: left, Right: p.rightOperand(operators[op].power)}
}

func (p *parser) rightOperand(binds power) Expr {
	right := p.operand(binds)
	if !binds.chains() && !p.at("@") {
		if _, _, next := p.infix(); next == binds {
			p.failAt(p.pos, "comparisons do not chain; add parentheses to say which comes first")
		}
	}
	return right
}

func (p *parser) match(left Expr) Expr {
	node := &Match{Left: left}
	p.expect("@")
	if isDigit(p.peek()) {
		node.Ref = new(int(p.integer(0, math.MaxUint8)))
	}
	if node.Ref == nil && !p.at("@") || node.Ref != nil && p.eat(",") {
		node.AnyTerm = p.oneOf("AND", "OR") == "OR"
	}
	p.expect("@")
	node.Right = p.rightOperand(powerRelation)
	return node
}

func (p *parser) nearest(left Expr) Expr {
	p.expect("<|")
	node := &Nearest{Left: left, K: p.count()}
	if p.eat(",") {
		if isDigit(p.peek()) {
			node.Effort = p.count()
		} else {
			node.Distance = new(p.distance())
		}
	}
	p.expect("|>")
	node.Right = p.rightOperand(powerRelation)
	return node
}

func (p *parser) distance() Distance {
	d := Distance{Name: p.oneOf("CHEBYSHEV", "COSINE", "EUCLIDEAN", "HAMMING", "JACCARD", "MANHATTAN", "MINKOWSKI", "PEARSON")}
	if d.Name == "MINKOWSKI" {
		d.Order = p.finiteFloat()
	}
	return d
}

func (p *parser) atRange() bool { return p.at(">..") || p.at("..") && !p.at("...") }

func (p *parser) rangeExpr(begin Expr) Expr {
	startsValue := func(p *parser) bool {
		return p.atIdent() || isDigit(p.peek()) || strings.IndexByte(`$'"([{-+<@/`, p.peek()) >= 0
	}
	return p.rangeFrom(begin, startsValue, func(p *parser) Expr { return p.operand(powerRange) })
}

// rangeFrom reads a range from its dots on. Only what touches them is its end.
func (p *parser) rangeFrom(begin Expr, atBound func(*parser) bool, bound func(*parser) Expr) *Range {
	node := &Range{Begin: begin, BeginExcluded: p.eat(">")}
	p.expect("..")
	node.EndIncluded = p.adjacent() && p.eat("=")
	if node.EndIncluded || p.adjacent() && atBound(p) {
		node.End = bound(p)
	}
	return node
}

// prefixed reads a prefix operator with its operand, or a value with its path.
func (p *parser) prefixed() Expr {
	switch c := p.peek(); {
	case c == '<' && !p.atLookup():
		p.expect("<")
		node := &Cast{Type: p.fullType()}
		p.expect(">")
		node.Operand = p.operand(powerPrefix)
		return node
	case c == '!' || (c == '-' || c == '+') && !p.atLookup() && !p.atSignedNumber():
		p.advanceTo(p.pos + 1)
		return &Unary{Op: c, Operand: p.operand(powerPrefix)}
	case c == '.' && p.atRange():
		return p.rangeExpr(nil)
	}
	return p.primary()
}

// atSignedNumber reports whether the sign that comes next is part of a number.
func (p *parser) atSignedNumber() bool {
	return p.atNumber() && durationEnd(p.src, p.pos+1) == p.pos+1
}

func (p *parser) primary() Expr {
	start := p.pos
	var e Expr
	switch c := p.peek(); {
	case isQuote(c):
		e = p.stringLiteral()
	case p.atNumber():
		e = p.literal(start, p.numberOrDuration())
	case p.stringPrefix() != 0:
		e = p.prefixedString()
	case p.atIdent():
		return p.named()
	case c == '$':
		e = &Param{Name: p.paramName()}
	case c == '[':
		e = p.array()
	case c == '{':
		e = p.braced()
	case c == '(':
		e = p.parenthesized()
	case c == '/':
		e = p.regex()
	case c == '|':
		e = p.barred()
	case c == '@':
		return p.currentRow()
	case p.atLookup():
		return p.pathFrom(&Path{})
	default:
		p.expected("an expression")
	}
	return p.pathAfter(e)
}

var keywordValues = map[string]value.Value{
	"NONE": value.None, "NULL": value.Null, "TRUE": value.Bool(true), "FALSE": value.Bool(false),
}

// named reads what begins with a name or a keyword.
func (p *parser) named() Expr {
	start, word := p.pos, p.word()
	// A value prints the table of a record id bare, even if that is a keyword.
	if after := start + len(word); byteAt(p.src, after) == ':' && byteAt(p.src, after+1) != ':' {
		return p.pathAfter(p.recordID())
	}
	if v, ok := lookUp(keywordValues, word); ok {
		p.ident()
		return p.pathAfter(p.literal(start, v))
	}
	if statement := p.nestedStatement(word); statement != nil {
		return p.pathAfter(statement)
	}
	name := p.ident()
	switch {
	case p.at("::") || p.at("("):
		return p.pathAfter(p.callOrConstant(name))
	case p.at(":"):
		return p.pathAfter(p.recordIDOf(name))
	case p.tableNames && !p.atPart():
		return &TableName{Name: name}
	}
	return p.pathFrom(&Path{Parts: []Part{&FieldPart{Name: name}}})
}

func (p *parser) array() Expr {
	p.expect("[")
	return &Array{Items: until(p, "]", (*parser).expr)}
}

// parenthesized reads (expression) or the point (x, y).
func (p *parser) parenthesized() Expr {
	start := p.pos
	p.expect("(")
	numberFirst := p.atNumber()
	e := p.expr()
	if x, ok := e.(*Literal); ok && numberFirst && isCoordinate(x.Value) && p.eat(",") {
		at, y := p.pos, p.number()
		if !isCoordinate(y) {
			p.failAt(at, "expected an int or a float as a coordinate")
		}
		p.expect(")")
		return p.literal(start, value.Geometry(orb.Point{x.Value.AsFloat(), y.AsFloat()}))
	}
	p.expect(")")
	return e
}

func isCoordinate(v value.Value) bool {
	return v.Kind() == value.KindInt || v.Kind() == value.KindFloat
}

// braced reads an object, a set or a block.
func (p *parser) braced() Expr {
	start := p.pos
	p.expect("{")
	switch {
	case p.at("}") || p.atObjectEntry():
		return p.geometryOr(start, p.objectBody())
	case p.eat(","):
		p.expect("}")
		return &Set{}
	case p.at(";"):
		return p.blockBody(nil)
	}
	firstStart := p.pos
	first := p.expr()
	if p.eat(",") {
		return &Set{Items: append([]Expr{first}, until(p, "}", (*parser).expr)...)}
	}
	p.refuseAssignment(firstStart, first)
	return p.blockBody([]Expr{first})
}

func (p *parser) atObjectEntry() bool {
	if !p.atIdent() && !p.atString() && !isDigit(p.peek()) {
		return false
	}
	ahead := *p
	ahead.objectKey()
	return ahead.at(":") && !ahead.at("::")
}

func (p *parser) objectKey() string {
	start := p.pos
	switch {
	case p.atString():
		return p.str()
	case isDigit(p.peek()):
		p.numberOrDuration()
		return p.src[start:p.end]
	case !p.atIdent():
		p.expected("the key of an object")
	}
	return p.ident()
}

func (p *parser) objectBody() *Object {
	return &Object{Entries: until(p, "}", func(p *parser) ObjectEntry {
		key := p.objectKey()
		p.expect(":")
		return ObjectEntry{Key: key, Value: p.expr()}
	})}
}

// geometryOr returns the geometry that an object of literals spells, or else the object.
func (p *parser) geometryOr(start int, object *Object) Expr {
	if !mayBeGeometry(object) {
		return object
	}
	if v, ok := constant(object); ok {
		if geometry, ok := value.GeometryFromObject(v); ok {
			return p.literal(start, geometry)
		}
	}
	return object
}

func mayBeGeometry(object *Object) bool {
	has := func(key string) bool {
		return slices.ContainsFunc(object.Entries, func(entry ObjectEntry) bool { return entry.Key == key })
	}
	return len(object.Entries) == 2 && has("type") && (has("coordinates") || has("geometries"))
}

func (p *parser) block() *Block {
	p.expect("{")
	return p.blockBody(nil)
}

func (p *parser) blockBody(body []Expr) *Block {
	for !p.eat("}") {
		if p.eat(";") {
			continue
		}
		body = append(body, p.statement())
		if !p.at(";") && !p.at("}") {
			p.expected("`;` or `}`")
		}
	}
	return &Block{Body: body}
}

// barred reads a closure or a mock.
func (p *parser) barred() Expr {
	p.expect("|")
	if p.atIdent() {
		return p.mock()
	}
	node := &Closure{Params: until(p, "|", (*parser).closureParam)}
	if p.eat("->") {
		node.Returns = p.fullType()
		node.Body = p.block()
	} else {
		node.Body = p.expr()
	}
	return node
}

func (p *parser) closureParam() TypedParam {
	param := TypedParam{Name: p.paramName()}
	switch {
	case !p.eat(":") || p.eatKeyword("any"):
	case p.eat("<"):
		param.Type = p.fullType()
		p.expect(">")
	case p.atKeyword("option"):
		param.Type = union(p.optionMembers())
	default:
		param.Type = p.singleType()
	}
	if param.Type != nil && param.Type.Kind == value.TypeAny {
		param.Type = nil
	}
	return param
}
