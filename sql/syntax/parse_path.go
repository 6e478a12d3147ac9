package syntax

import (
	"fmt"
	"strings"

	"github.com/varodb/varo/sql/value"
)

func (p *parser) atLookup() bool { return p.at("->") || p.at("<-") || p.at("<~") }

// atPart reports whether a step of a path comes next. A call is not one.
func (p *parser) atPart() bool {
	switch p.peek() {
	case '.':
		return !p.atRange()
	case '[':
		return true
	case '-', '<':
		return p.atLookup()
	}
	return p.at("…")
}

// pathAfter reads the steps and calls that follow a value, if there are any.
func (p *parser) pathAfter(start Expr) Expr {
	switch {
	case p.atPart():
		return p.pathFrom(&Path{Start: start})
	case p.at("("):
		return p.pathFrom(p.invocation(start))
	}
	return start
}

// pathFrom adds the steps and calls that follow to path.
func (p *parser) pathFrom(path *Path) Expr {
	for {
		if path.Parts = p.parts(path.Parts); !p.at("(") {
			return path
		}
		path = p.invocation(path)
	}
}

func (p *parser) invocation(callee Expr) *Path {
	path := &Path{Start: callee, Parts: []Part{&InvokePart{Args: p.arguments()}}}
	p.grow()
	return path
}

// currentRow reads a path that begins with @.
func (p *parser) currentRow() Expr {
	p.expect("@")
	path := &Path{}
	if !p.atPart() {
		path.Parts = []Part{p.dotted()}
	}
	return p.pathFrom(path)
}

// fieldPath reads a path that begins with a name or a lookup, as after SET or AS.
func (p *parser) fieldPath() *Path {
	if p.atLookup() {
		return &Path{Parts: p.parts(nil)}
	}
	return &Path{Parts: p.parts([]Part{&FieldPart{Name: p.ident()}})}
}

// keyPath reads a path of names and fixed indexes, as after ORDER BY.
func (p *parser) keyPath() *Path {
	parts := []Part{&FieldPart{Name: p.ident()}}
	for {
		var part Part
		switch {
		case p.at("..") || !p.at(".") && !p.at("["):
			return &Path{Parts: parts}
		case p.eat("."):
			if part = (&AllPart{}); !p.eat("*") {
				part = &FieldPart{Name: p.ident()}
			}
		default:
			part = p.bracketed(func(p *parser) Part { return &IndexPart{Index: &Literal{Value: p.number()}} })
		}
		parts = append(parts, part)
		p.checkLength(parts)
	}
}

func (p *parser) checkLength(parts []Part) {
	if len(parts) > MaxHeight {
		p.failAt(p.pos, "the path has more than %d steps", MaxHeight)
	}
}

// parts appends the steps that come next.
func (p *parser) parts(parts []Part) []Part {
	// Steps add to the height of this path alone, not to that of its siblings.
	siblings := p.height
	p.height = 0
	steps := 0
	for ; p.atPart(); steps++ {
		parts = append(parts, p.part())
		p.checkLength(parts)
	}
	p.height = max(p.height+steps, siblings)
	return parts
}

func (p *parser) part() Part {
	switch {
	case p.eat("...") || p.eat("…"):
		return &FlattenPart{}
	case p.eat("."):
		return p.dotted()
	case p.at("["):
		return p.bracketed(func(p *parser) Part {
			if p.eat("?") || p.eatKeyword("WHERE") {
				return &WherePart{Cond: p.fieldExpr()}
			}
			return &IndexPart{Index: p.expr()}
		})
	}
	return p.lookup()
}

// bracketed reads [*], [$], or brackets around what other reads.
func (p *parser) bracketed(other func(*parser) Part) Part {
	p.expect("[")
	var part Part
	switch {
	case p.eat("*"):
		part = &AllPart{}
	case p.at("$") && byteAt(p.src, p.spaceEnd(p.pos+1)) == ']':
		p.expect("$")
		part = &LastPart{}
	default:
		part = other(p)
	}
	p.expect("]")
	return part
}

// dotted reads the step that follows a dot.
func (p *parser) dotted() Part {
	switch {
	case p.eat("*"):
		return &AllPart{}
	case p.eat("?"):
		return &OptionalPart{}
	case p.eat("@"):
		return &RepeatPart{}
	case p.eat("{"):
		if isDigit(p.peek()) || p.at("..") {
			return p.recursion()
		}
		return p.destructure()
	}
	name := p.ident()
	if p.at("(") {
		return &MethodPart{Name: name, Args: p.arguments()}
	}
	return &FieldPart{Name: name}
}

func (p *parser) destructure() Part {
	p.descend()
	part := &DestructurePart{Fields: until(p, "}", (*parser).destructured)}
	p.nesting--
	return part
}

func (p *parser) destructured() Destructured {
	field := Destructured{Name: p.ident()}
	switch {
	case p.eat(":"):
		field.Value = p.fieldExpr()
	case !p.eat("."):
	case p.eat("*"):
		field.Parts = []Part{&AllPart{}}
	case p.eat("{"):
		field.Parts = []Part{p.destructure()}
	default:
		p.expected("`*` or `{`")
	}
	return field
}

var recurseInstructions = []string{"path", "collect", "shortest"} // From RecursePaths on.

func (p *parser) recursion() Part {
	p.descend()
	part := &RecursePart{Min: p.optionalCount()}
	if part.Max = part.Min; p.eat("..") {
		part.Max = p.optionalCount()
	}
	if p.eat("+") {
		part.Instruction = RecursePaths + RecurseInstruction(p.choose(recurseInstructions))
		if part.Instruction == RecurseShortest {
			p.expect("=")
			part.Target = p.paramOr(func(p *parser) Expr { return p.recordID() })
		}
		for p.eat("+") {
			p.expectKeyword("inclusive")
			part.Inclusive = true
		}
	}
	p.expect("}")
	if p.eat("(") {
		part.Body = p.parts([]Part{})
		p.expect(")")
	}
	p.nesting--
	return part
}

func (p *parser) paramOr(other func(*parser) Expr) Expr {
	if p.at("$") {
		return &Param{Name: p.paramName()}
	}
	return other(p)
}

var arrows = [...]string{Out: "->", In: "<-", Both: "<->", Referenced: "<~"}

func (p *parser) lookup() Part {
	part := &LookupPart{}
	for _, part.Direction = range [...]Direction{Both, Out, In, Referenced} {
		if p.eat(arrows[part.Direction]) {
			break
		}
	}
	switch {
	case p.eat("?"):
	case p.eat("("):
		p.descend()
		parseStatement[lookupGrammar](p).fill(p, part)
		p.nesting--
		p.expect(")")
	case p.atIdent():
		part.Targets = []LookupTarget{p.lookupTable()}
	default:
		p.expected("a table, `?` or `(`")
	}
	return part
}

func (p *parser) lookupTable() LookupTarget {
	target := LookupTarget{Table: p.ident()}
	if p.at(":") {
		keys, ok := p.recordIDOf(target.Table).Key.(*Range)
		if !ok {
			p.expected("`..`, since a lookup takes a range of keys")
		}
		target.Keys = keys
	}
	return target
}

func (p *parser) lookupTargets() []LookupTarget {
	if p.eat("?") {
		return nil
	}
	return commas(p, func(p *parser) LookupTarget {
		target := p.lookupTable()
		if p.eatKeyword("FIELD") {
			target.Field = p.ident()
		}
		return target
	})
}

// qualifiedName reads names that are joined by ::.
func (p *parser) qualifiedName() string {
	return strings.Join(separated(p, "::", (*parser).nameSegment), "::")
}

func (p *parser) nameSegment() string {
	start := p.pos
	return p.checkSegment(start, p.ident())
}

// checkSegment refuses a quoted name that would print as several segments.
func (p *parser) checkSegment(at int, name string) string {
	if strings.Contains(name, ":") {
		p.failAt(at, "the name of a function cannot hold a colon")
	}
	return name
}

// callOrConstant reads on from the first segment of a function's or constant's name.
func (p *parser) callOrConstant(first string) Expr {
	name, rest := strings.ToLower(p.checkSegment(p.end, first)), ""
	if p.eat("::") {
		rest = "::" + p.qualifiedName()
	}
	switch {
	case rest != "" && (name == "ml" || name == "silo"):
		node := &Call{Name: name + rest, Version: p.version()}
		if name == "silo" && p.eat("::") {
			node.Name += "::" + p.qualifiedName()
		}
		node.Args = p.arguments()
		return node
	case rest != "" && (name == "fn" || name == "mod"):
		return &Call{Name: name + rest, Args: p.arguments()}
	case p.at("("):
		return &Call{Name: name + strings.ToLower(rest), Args: p.arguments()}
	}
	return &Constant{Name: name + strings.ToLower(rest)}
}

// version reads <major.minor.patch>.
func (p *parser) version() string {
	p.expect("<")
	var numbers [3]int64
	for i := range numbers {
		if i > 0 {
			p.expect(".")
		}
		end := digitsEnd(p.src, p.pos)
		number := bareKey(p.src[p.pos:end])
		if number.Kind() != value.KindInt {
			p.expected("a version such as 1.0.0")
		}
		numbers[i] = number.Int()
		p.advanceTo(end)
	}
	p.expect(">")
	return fmt.Sprintf("%d.%d.%d", numbers[0], numbers[1], numbers[2])
}

func (p *parser) arguments() []Expr {
	p.expect("(")
	return until(p, ")", (*parser).expr)
}
