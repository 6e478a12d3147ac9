package syntax

import (
	"strconv"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// candidate is a span that looks like a literal. Where the parser reads one
// candidate as a literal, it reads any other of the same class as one too.
type candidate struct {
	span
	class literalClass
}

type literalClass byte

const (
	classInt literalClass = iota
	classNegativeInt
	classFloat
	classNegativeFloat
	classString // In quotes, with no escapes.
	classKey    // A word right after the colon of a record id.
)

// maxIntDigits is how many digits always fit in an int.
const maxIntDigits = 18

// appendCandidates scans text for candidates.
func appendCandidates(found []candidate, text string) []candidate {
	for i := 0; i < len(text); {
		c := text[i]
		if !isWordByte(c) && !isQuote(c) {
			i++
			continue
		}
		next, ok := candidate{}, false
		switch before := byteAt(text, i-1); {
		case isQuote(c):
			next, ok = scanString(text, i)
		case before == ':' && isWordByte(byteAt(text, i-2)):
			next, ok = scanKey(text, i)
		case isDigit(c):
			next, ok = scanNumber(text, i)
		default:
			next.end = wordEnd(text, i)
		}
		if i = next.end; ok {
			found = append(found, next)
		}
	}
	return found
}

func scanString(text string, start int) (candidate, bool) {
	plain := !isWordByte(byteAt(text, start-1))
	for i := start + 1; i < len(text); i++ {
		switch text[i] {
		case text[start]:
			return candidate{span{start, i + 1}, classString}, plain
		case '\\':
			plain = false
			i++
		}
	}
	return candidate{span: span{start, len(text)}}, false
}

func scanKey(text string, start int) (candidate, bool) {
	end := wordEnd(text, start)
	if digitsEnd(text, start) == end {
		return scanNumber(text, start)
	}
	// Before a parenthesis or a quote, some words are not keys: rand(), u"…".
	word := text[start:end]
	ok := !isQuote(byteAt(text, end)) && (len(word) != len("rand") || !isGenerator(word))
	return candidate{span{start, end}, classKey}, ok
}

func scanNumber(text string, start int) (candidate, bool) {
	digits := func(i int) int {
		for isDigit(byteAt(text, i)) {
			i++
		}
		return i
	}
	number := candidate{span{start, digits(start)}, classInt}
	fits := number.end-start <= maxIntDigits
	if byteAt(text, number.end) == '.' && isDigit(byteAt(text, number.end+1)) {
		number.end, number.class = digits(number.end+1), classFloat
	}
	if end := wordEnd(text, number.end); end > number.end { // A suffix, a unit or an exponent.
		number.end = end
		return number, false
	}
	if byteAt(text, start-1) == '-' && expectsValue(text[:start-1]) {
		number.start--
		number.class++
	}
	return number, fits
}

// expectsValue guesses whether a minus after text is a sign.
func expectsValue(text string) bool {
	text = strings.TrimSuffix(text, " ")
	return text == "" || strings.IndexByte("=<>,:([*/+", text[len(text)-1]) >= 0
}

func (c candidate) value(text string) value.Value {
	text = text[c.start:c.end]
	switch c.class {
	case classInt, classNegativeInt:
		n, _ := strconv.ParseInt(text, 10, 64) // The scan checked the digits.
		return value.Int(n)
	case classFloat, classNegativeFloat:
		f, _ := strconv.ParseFloat(text, 64)
		return value.Float(f)
	case classString:
		return value.String(text[1 : len(text)-1])
	}
	return value.String(text)
}

func arguments(text string, lifted []candidate) []value.Value {
	args := make([]value.Value, len(lifted))
	for i, c := range lifted {
		args[i] = c.value(text)
	}
	return args
}

// appendKey appends text with a mark in place of each candidate.
func appendKey(key []byte, text string, marked []candidate) []byte {
	from := 0
	for _, c := range marked {
		key = append(append(key, text[from:c.start]...), 0xFF, byte(c.class))
		from = c.end
	}
	return append(key, text[from:]...)
}

// keep drops the candidates that are not lifted, in place.
func keep(candidates []candidate, lifted []bool) []candidate {
	kept := candidates[:0]
	for i, c := range candidates {
		if lifted[i] {
			kept = append(kept, c)
		}
	}
	return kept
}

// lift gives a Slot to each literal that is a candidate and stands for a value,
// and reports which candidates those are.
func lift(statements []Expr, spans map[*Literal]span, candidates []candidate) []bool {
	values := map[span]*Literal{}
	l := lifter{pinned: map[Expr]bool{}}
	l.walker = func(e Expr) bool {
		if l.pinned[e] {
			return false
		}
		if literal, ok := e.(*Literal); ok {
			values[spans[literal]] = literal
		}
		return l.enters(e)
	}
	l.all(statements...)

	lifted, slots := make([]bool, len(candidates)), 0
	for i, c := range candidates {
		if literal := values[c.span]; literal != nil && c.class.spells(literal.Value.Kind()) {
			slots++
			lifted[i], literal.Slot = true, slots
		}
	}
	return lifted
}

// spells keeps out what only looks like a key, as in {a:true} and {a:1e3}.
func (class literalClass) spells(kind value.Kind) bool {
	return class != classKey || kind == value.KindString
}

// lifter walks the parts of a tree that are only ever evaluated. It keeps out of
// those that may be printed, compared as text, or read while parsing or compiling.
type lifter struct {
	walker
	pinned map[Expr]bool // Children to keep out of.
}

func (l lifter) pin(nodes ...Expr) {
	for _, e := range nodes {
		l.pinned[e] = true
	}
}

// pinColumns pins the columns that take their name from their text, or all of them.
func (l lifter) pinColumns(projection Projection, all bool) {
	for _, column := range projection.Columns {
		if l.pin(column.Alias); all || column.Alias == nil {
			l.pin(column.Expr)
		}
	}
}

func (l lifter) pinOutput(output *Output) {
	if output != nil {
		l.pinColumns(output.Projection, false)
	}
}

func (l lifter) enters(e Expr) bool {
	switch e := e.(type) {
	case SchemaStatement, *AccessStatement, *Closure, *Script, *Live, *Explain, *Mock, *Use, *ShowChanges:
		return false
	case *Object:
		return !mayBeGeometry(e)
	case *Call:
		return e.Name != "type::field" && e.Name != "type::fields"
	case *Select:
		l.pinColumns(e.Projection, e.Group != nil)
		l.pin(e.Omit...)
		l.pin(e.Fetch...)
		return e.Explain == nil
	case *Return:
		l.pin(e.Fetch...)
	case *Mutation:
		l.pinOutput(e.Output)
		return e.Explain == nil
	case *Insert:
		l.pinOutput(e.Output)
	case *Relate:
		l.pinOutput(e.Output)
	case *Path:
		l.all(e.Start)
		for _, part := range e.Parts {
			switch part := part.(type) {
			case *WherePart, *MethodPart, *InvokePart:
				l.parts(part)
			case *LookupPart:
				pointers(l.walker, part.Query)
			}
		}
		return false
	}
	return true
}
