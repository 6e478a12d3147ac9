package syntax

import (
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// literal returns the node for v, which was read from start up to the last token.
func (p *parser) literal(start int, v value.Value) *Literal {
	node := &Literal{Value: v}
	if p.spans != nil {
		p.spans[node] = span{start, p.end}
	}
	return node
}

func (p *parser) stringLiteral() *Literal {
	start := p.pos
	return p.literal(start, value.String(p.str()))
}

func (p *parser) atNumber() bool {
	i := p.pos
	if c := p.peek(); c == '-' || c == '+' {
		i++
	}
	if isDigit(byteAt(p.src, i)) {
		return true
	}
	word := p.src[i:wordEnd(p.src, i)]
	return word == "Infinity" || word == "NaN" && i == p.pos
}

func digitsEnd(s string, i int) int {
	for i < len(s) && (isDigit(s[i]) || s[i] == '_') {
		i++
	}
	return i
}

// durationEnd returns the end of the duration at i, or i if there is none.
func durationEnd(s string, i int) int {
	for isDigit(byteAt(s, i)) {
		unit := digitsEnd(s, i)
		rest := s[unit:]
		switch {
		case strings.HasPrefix(rest, "µs"):
			i = unit + len("µs")
		case byteAt(rest, 1) == 's' && strings.IndexByte("num", rest[0]) >= 0:
			i = unit + 2
		case strings.IndexByte("smhdwy", byteAt(rest, 0)) >= 0 && !strings.HasPrefix(rest, "dec"):
			i = unit + 1
		default:
			return i
		}
	}
	return i
}

// numberEnd returns the end of the digits, fraction and exponent at i.
func numberEnd(s string, i int) (end int, whole bool) {
	end = digitsEnd(s, i)
	wholeEnd := end
	if byteAt(s, end) == '.' && isDigit(byteAt(s, end+1)) {
		end = digitsEnd(s, end+1)
	}
	if byteAt(s, end)|0x20 == 'e' {
		exponent := end + 1
		if c := byteAt(s, exponent); c == '-' || c == '+' {
			exponent++
		}
		if isDigit(byteAt(s, exponent)) {
			end = digitsEnd(s, exponent)
		}
	}
	return end, end == wholeEnd
}

func (p *parser) atDuration() bool { return durationEnd(p.src, p.pos) > p.pos }

func (p *parser) duration() value.Value {
	end := durationEnd(p.src, p.pos)
	if end == p.pos || isWordByte(byteAt(p.src, end)) {
		p.expected("a duration such as 1h30m")
	}
	v, err := value.ParseDuration(strings.ReplaceAll(p.src[p.pos:end], "_", ""))
	if err != nil {
		p.failAt(p.pos, "%v", err)
	}
	p.advanceTo(end)
	return v
}

// number reads an int, a float or a decimal, with its sign.
func (p *parser) number() value.Value {
	if !p.atNumber() {
		p.expected("a number")
	}
	end, whole := numberEnd(p.src, p.pos+1)
	if !isDigit(p.peek()) && !isDigit(byteAt(p.src, p.pos+1)) { // NaN or Infinity.
		end, whole = wordEnd(p.src, p.pos+1), false
	}
	digits := strings.ReplaceAll(p.src[p.pos:end], "_", "")
	suffix := p.src[end:wordEnd(p.src, end)]

	var v value.Value
	switch {
	case suffix == "" && whole:
		n, err := strconv.ParseInt(digits, 10, 64)
		if err != nil {
			p.failAt(p.pos, "this number does not fit in 64 bits; add the suffix dec or f")
		}
		v = value.Int(n)
	case suffix == "" || suffix == "f":
		f, _ := strconv.ParseFloat(digits, 64) // Too large a number gives an infinity.
		v = value.Float(f)
	case suffix == "dec":
		var err error
		if v, err = value.ParseDecimal(digits); err != nil {
			p.failAt(p.pos, "%v", err)
		}
		v = v.Normalized()
	default:
		p.failAt(end, "unexpected `%s` after a number", shorten(suffix))
	}
	p.advanceTo(end + len(suffix))
	return v
}

func (p *parser) numberOrDuration() value.Value {
	if p.atDuration() {
		return p.duration()
	}
	return p.number()
}

// integer reads a whole number from low to high.
func (p *parser) integer(low, high int64) int64 {
	start := p.pos
	v := p.number()
	if v.Kind() != value.KindInt || v.Int() < low || v.Int() > high {
		p.failAt(start, "expected a whole number from %d to %d", low, high)
	}
	return v.Int()
}

// count reads a whole number that is not negative.
func (p *parser) count() int { return int(p.integer(0, math.MaxUint32)) }

func (p *parser) optionalCount() *int {
	if !isDigit(p.peek()) {
		return nil
	}
	return new(p.count())
}

// prefixedString reads a string whose prefix says what it holds.
func (p *parser) prefixedString() Expr {
	start, prefix := p.pos, p.stringPrefix()
	var text string
	if prefix == 'f' {
		text = p.fileSource()
	} else {
		text = p.stringBody()
	}
	var v value.Value
	var err error
	switch prefix {
	case 's':
		v = value.String(text)
	case 'd':
		v, err = value.ParseDatetime(text)
	case 'u':
		v, err = value.ParseUUID(text)
	case 'f':
		v, err = value.ParseFile(text)
	case 'b':
		var bytes []byte
		if bytes, err = hex.DecodeString(text); err != nil {
			err = errors.New("expected pairs of hexadecimal digits")
		}
		v = value.Bytes(bytes)
	case 'r':
		return p.recordString(start, text)
	}
	if err != nil {
		p.failAt(start, "%v", err)
	}
	return p.literal(start, v)
}

func (p *parser) recordString(start int, text string) Expr {
	inner := parser{src: text, nesting: p.nesting}
	id, err := run(&inner, (*parser).wholeRecordID)
	if mistake, ok := errors.AsType[*Error](err); ok {
		p.failAt(start, "in this record id, %s", mistake.Message)
	}
	p.height = max(p.height, inner.height)
	return id
}

// wholeRecordID reads a record id that has no white space or comment around it.
func (p *parser) wholeRecordID() Expr {
	if p.pos > 0 {
		p.failAt(0, "expected a table name")
	}
	id := p.recordID()
	if !p.adjacent() {
		p.failAt(p.end, "expected nothing after the key")
	}
	return id
}

func (p *parser) regex() Expr {
	start := p.pos
	v, err := value.Regex(p.regexSource())
	if err != nil {
		p.failAt(start, "%v", err)
	}
	return p.literal(start, v)
}

func (p *parser) recordID() *RecordID { return p.recordIDOf(p.ident()) }

// recordIDOf reads the colon and the key that follow the name of a table.
func (p *parser) recordIDOf(table string) *RecordID {
	if !p.adjacent() || !p.eat(":") {
		p.expected("`:` and a record key right after the table name")
	}
	var key Expr
	if !p.adjacent() || !p.atOpenRange() {
		key = p.recordKey()
	}
	if p.adjacent() && p.atRange() {
		key = p.rangeFrom(key, (*parser).atRecordKey, (*parser).recordKey)
	}
	return &RecordID{Table: table, Key: key}
}

// atOpenRange reports whether a range with no beginning follows; ... is none.
func (p *parser) atOpenRange() bool { return p.at("..") && p.atRange() }

func (p *parser) atRecordKey() bool {
	return p.atIdent() || p.atNumber() || p.at("[") || p.at("{")
}

func (p *parser) recordKey() Expr {
	if !p.adjacent() {
		p.failAt(p.end, "expected a record key, with no space before it")
	}
	start := p.pos
	switch c := p.peek(); {
	case c == '[':
		return p.array()
	case c == '{':
		p.expect("{")
		return p.objectBody()
	case p.stringPrefix() == 'u':
		return p.prefixedString()
	case isDigit(c) || c == '-' && isDigit(byteAt(p.src, start+1)):
		p.advanceTo(wordEnd(p.src, start+1))
		return p.literal(start, bareKey(p.src[start:p.end]))
	case !p.atIdent():
		p.expected("a record key")
	}
	name := p.ident()
	if p.at("(") && isGenerator(name) {
		p.expect("(")
		p.expect(")")
		return &KeyGenerator{Name: strings.ToLower(name)}
	}
	return p.literal(start, value.String(name))
}

func isGenerator(name string) bool {
	return strings.EqualFold(name, "rand") || strings.EqualFold(name, "ulid") || strings.EqualFold(name, "uuid")
}

// bareKey returns the key that starts with a digit or a minus: an int if it
// is one that fits, else a string.
func bareKey(text string) value.Value {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return value.Int(n)
	}
	return value.String(text)
}

// mock reads |table:count| or |table:range| from the name on.
func (p *parser) mock() Expr {
	bound := func(p *parser) Expr {
		return &Literal{Value: value.Int(p.integer(math.MinInt64, math.MaxInt64))}
	}
	node := &Mock{Table: p.ident()}
	p.expect(":")
	var begin Expr
	if !p.atOpenRange() {
		begin = bound(p)
	}
	if p.atRange() {
		node.Keys = p.rangeFrom(begin, (*parser).atNumber, bound)
	} else {
		node.Count = begin.(*Literal).Value.Int()
	}
	p.expect("|")
	return node
}

func init() { value.ParseLiteral = ParseValue }

// ParseValue parses a value that is written out, and evaluates nothing.
func ParseValue(text string) (value.Value, error) {
	return parseValue(text, func(v value.Value) value.Value { return v })
}

// ParseJSON parses JSON as the protocol reads it: as a SurrealQL value, in
// which a string that spells a record id, a datetime or a UUID is one.
func ParseJSON(text []byte) (value.Value, error) { return parseValue(string(text), retype) }

func parseValue(text string, convert func(value.Value) value.Value) (value.Value, error) {
	return run(&parser{src: text}, func(p *parser) value.Value {
		start := p.pos
		v, ok := fold(p.expr(), convert)
		if !ok {
			p.failAt(start, "expected a literal value")
		}
		return v
	})
}

// retype returns what a JSON string spells.
func retype(v value.Value) value.Value {
	if v.Kind() != value.KindString {
		return v
	}
	text := v.Str()
	if colon := wordEnd(text, 0); isWordStart(byteAt(text, 0)) && byteAt(text, colon) == ':' ||
		strings.HasPrefix(text, "`") || strings.HasPrefix(text, "⟨") {
		if tree, err := run(&parser{src: text}, (*parser).wholeRecordID); err == nil {
			if id, ok := constant(tree); ok {
				return id
			}
		}
		return v
	}
	if len(text) == 36 && text[8] == '-' {
		if id, err := value.ParseUUID(text); err == nil {
			return id
		}
	}
	if len(text) >= 10 && isDigit(text[1]) && strings.Contains(text[4:], "-") {
		if moment, err := value.ParseDatetime(text); err == nil {
			return moment
		}
	}
	return v
}

// constant returns the value of a tree that is made of literals only.
func constant(e Expr) (value.Value, bool) {
	return fold(e, func(v value.Value) value.Value { return v })
}

// fold is constant, with convert applied to the literals outside record ids.
func fold(e Expr, convert func(value.Value) value.Value) (value.Value, bool) {
	ok := true
	of := func(e Expr) value.Value {
		v, isConstant := fold(e, convert)
		ok = ok && isConstant
		return v
	}
	all := func(nodes []Expr) []value.Value {
		items := make([]value.Value, len(nodes))
		for i, node := range nodes {
			items[i] = of(node)
		}
		return items
	}
	bound := func(e Expr, included bool) value.Bound {
		switch {
		case e == nil:
			return value.Bound{}
		case included:
			return value.Bound{Kind: value.Included, Value: of(e)}
		}
		return value.Bound{Kind: value.Excluded, Value: of(e)}
	}

	var v value.Value
	switch e := e.(type) {
	case *Literal:
		v = convert(e.Value)
	case *Array:
		v = value.Array(all(e.Items))
	case *Set:
		v = value.Set(all(e.Items))
	case *Object:
		fields := make([]value.Field, len(e.Entries))
		for i, entry := range e.Entries {
			fields[i] = value.Field{Name: entry.Key, Value: of(entry.Value)}
		}
		v = value.ObjectOf(fields...)
	case *RecordID:
		v, ok = constant(e.Key)
		v = value.Record(e.Table, v)
	case *Range:
		v = value.Range(bound(e.Begin, !e.BeginExcluded), bound(e.End, e.EndIncluded))
	case *Call: // Print has no other way to write a table.
		if ok = e.Name == "type::table" && len(e.Args) == 1; ok {
			v, ok = constant(e.Args[0])
		}
		if ok = ok && v.Kind() == value.KindString; ok {
			v = value.Table(v.Str())
		}
	default:
		ok = false
	}
	return v, ok
}
