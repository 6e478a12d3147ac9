package syntax

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/varodb/varo/sql/value"
)

// The limits that keep the parser, and every later pass over a tree, from
// recursing without bound.
const (
	// MaxNesting is how deep brackets, subqueries and types may nest.
	MaxNesting = 300
	// MaxHeight is how tall a tree may be. Each operator of a chain and each
	// step of a path counts as one level.
	MaxHeight = 5000
)

// Parse parses statements that are separated by semicolons. The trees share
// memory with text.
func Parse(text string) ([]Expr, error) { return run(&parser{src: text}, (*parser).query) }

// ParseExpr parses one expression or statement.
func ParseExpr(text string) (Expr, error) { return run(&parser{src: text}, (*parser).topLevel) }

// ParseType parses a type, as written after TYPE.
func ParseType(text string) (*value.Type, error) { return run(&parser{src: text}, (*parser).fullType) }

// ParsePath parses a path into a row, such as a.b[0]. Its first name may be a keyword.
func ParsePath(text string) (*Path, error) { return run(&parser{src: text}, (*parser).fieldPath) }

// parser reads text in one pass and never goes back over what it has parsed.
// Its methods report a mistake by panicking with an *Error, which run catches.
type parser struct {
	src string
	pos int // Where the next token starts.
	end int // Where the last token ended.

	tableNames bool // A bare name is a table here, and not a field.
	nesting    int
	height     int // Of the tallest operand so far in the innermost expression.

	spans map[*Literal]span // Where literals stand; only the cache asks.
}

// span is src[start:end].
type span struct{ start, end int }

// run applies rule to the whole of the parser's text.
func run[T any](p *parser, rule func(*parser) T) (result T, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case *Error:
			var zero T
			result, err = zero, caught
		default:
			panic(caught)
		}
	}()
	p.checkEncoding()
	p.advanceTo(0)
	result = rule(p)
	if !p.atEnd() {
		p.expected("the end of the text")
	}
	return result, nil
}

func (p *parser) checkEncoding() {
	if utf8.ValidString(p.src) {
		return
	}
	for at, r := range p.src {
		if r == utf8.RuneError && !strings.HasPrefix(p.src[at:], string(utf8.RuneError)) {
			p.failAt(at, "the text is not valid UTF-8")
		}
	}
}

func (p *parser) query() []Expr {
	var statements []Expr
	for !p.atEnd() {
		if p.eat(";") {
			continue
		}
		statements = append(statements, p.topLevel())
		if !p.atEnd() && !p.at(";") {
			p.expected("`;` or the end of the query")
		}
	}
	return statements
}

// descend counts one level of nesting. The caller decrements p.nesting when done.
func (p *parser) descend() {
	if p.nesting++; p.nesting > MaxNesting {
		p.failAt(p.pos, "the query nests more than %d levels deep", MaxNesting)
	}
}

// grow counts one more level above the operands read so far.
func (p *parser) grow() {
	if p.height++; p.height > MaxHeight {
		p.failAt(p.pos, "the expression chains more than %d operators and path steps", MaxHeight)
	}
}

// separated reads one or more items with separator between them.
func separated[T any](p *parser, separator string, item func(*parser) T) []T {
	items := []T{item(p)}
	for p.eat(separator) {
		items = append(items, item(p))
	}
	return items
}

// commas reads one or more items with commas between them.
func commas[T any](p *parser, item func(*parser) T) []T { return separated(p, ",", item) }

// until reads comma-separated items and then closer. A last comma is allowed.
func until[T any](p *parser, closer string, item func(*parser) T) []T {
	var items []T
	for !p.eat(closer) {
		items = append(items, item(p))
		if !p.eat(",") && !p.at(closer) {
			p.expected("`,` or `" + closer + "`")
		}
	}
	return items
}

// Error is a mistake in the text. Line and Column count from 1, in characters.
type Error struct {
	Line, Column int
	Message      string

	before, after string // The source line on either side of the mistake.
}

// Error shows the message, the place, and the source line with a caret.
func (e *Error) Error() string {
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, e.before)
	return fmt.Sprintf("Parse error at line %d, column %d: %s\n  %s%s\n  %s^",
		e.Line, e.Column, e.Message, e.before, e.after, indent)
}

// excerptBytes is how much of a long line an error shows on either side.
const excerptBytes = 80

func (p *parser) failAt(at int, format string, args ...any) {
	before := p.src[strings.LastIndexByte(p.src[:at], '\n')+1 : at]
	after, _, _ := strings.Cut(p.src[at:], "\n")
	column := utf8.RuneCountInString(before) + 1
	if len(before) > excerptBytes {
		before = "…" + before[len(before)-excerptBytes:]
	}
	panic(&Error{
		Line:    strings.Count(p.src[:at], "\n") + 1,
		Column:  column,
		Message: fmt.Sprintf(format, args...),
		before:  strings.ToValidUTF8(before, ""),
		after:   shorten(strings.TrimSuffix(after, "\r")),
	})
}

func shorten(s string) string {
	if len(s) > excerptBytes {
		s = s[:excerptBytes] + "…"
	}
	return strings.ToValidUTF8(s, "")
}

// expected fails at the next token.
func (p *parser) expected(what string) {
	if p.atEnd() {
		p.failAt(p.end, "expected %s, but the text ends", what)
	}
	found := p.src[p.pos:wordEnd(p.src, p.pos)]
	if found == "" {
		r, _ := utf8.DecodeRuneInString(p.src[p.pos:])
		found = string(r)
	}
	p.failAt(p.pos, "expected %s, found `%s`", what, shorten(found))
}
