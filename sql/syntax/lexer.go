package syntax

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// The lexer reads a token only when the parser asks for one of that kind. What
// a character means depends on where it stands: / divides or opens a regex,
// 1e3 is a number or a record key, { opens a block or JavaScript.

func isDigit(c byte) bool     { return '0' <= c && c <= '9' }
func isWordStart(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' }
func isWordByte(c byte) bool  { return isWordStart(c) || isDigit(c) }
func isSpace(c byte) bool     { return c == ' ' || '\t' <= c && c <= '\r' }
func isQuote(c byte) bool     { return c == '\'' || c == '"' }

// byteAt returns s[i], or 0 outside s.
func byteAt(s string, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// wordEnd returns the end of the run of letters, digits and underscores at i.
func wordEnd(s string, i int) int {
	for i < len(s) && isWordByte(s[i]) {
		i++
	}
	return i
}

// spaceEnd returns the end of the white space and comments at i.
func (p *parser) spaceEnd(i int) int {
	for i < len(p.src) {
		switch c := p.src[i]; {
		case isSpace(c):
			i++
		case c == '#' || (c == '-' || c == '/') && byteAt(p.src, i+1) == c:
			length := strings.IndexAny(p.src[i:], "\n\r")
			if length < 0 {
				return len(p.src)
			}
			i += length
		case c == '/' && byteAt(p.src, i+1) == '*':
			length := strings.Index(p.src[i+2:], "*/")
			if length < 0 {
				p.failAt(i, "expected `*/` to close this comment")
			}
			i += length + len("/**/")
		case c < utf8.RuneSelf:
			return i
		default:
			r, size := utf8.DecodeRuneInString(p.src[i:])
			if !unicode.IsSpace(r) && r != '\uFEFF' {
				return i
			}
			i += size
		}
	}
	return i
}

// advanceTo ends the current token at end, and moves to the next one.
func (p *parser) advanceTo(end int) { p.end, p.pos = end, p.spaceEnd(end) }

func (p *parser) atEnd() bool { return p.pos == len(p.src) }

// peek returns the first byte of the next token, or 0 at the end.
func (p *parser) peek() byte { return byteAt(p.src, p.pos) }

// adjacent reports whether the next token touches the last.
func (p *parser) adjacent() bool { return p.pos == p.end }

func (p *parser) at(symbol string) bool { return strings.HasPrefix(p.src[p.pos:], symbol) }

func (p *parser) eat(symbol string) bool {
	if !p.at(symbol) {
		return false
	}
	p.advanceTo(p.pos + len(symbol))
	return true
}

func (p *parser) expect(symbol string) {
	if !p.eat(symbol) {
		p.expected("`" + symbol + "`")
	}
}

// word returns the next token if it is a bare word.
func (p *parser) word() string {
	if !isWordStart(p.peek()) {
		return ""
	}
	return p.src[p.pos:wordEnd(p.src, p.pos)]
}

func (p *parser) atKeyword(keyword string) bool { return strings.EqualFold(p.word(), keyword) }

func (p *parser) eatKeyword(keyword string) bool {
	if !p.atKeyword(keyword) {
		return false
	}
	p.advanceTo(p.pos + len(keyword))
	return true
}

func (p *parser) expectKeyword(keyword string) {
	if !p.eatKeyword(keyword) {
		p.expected(keyword)
	}
}

// oneOf reads one of keywords, and returns it as it is spelled there.
func (p *parser) oneOf(keywords ...string) string { return keywords[p.choose(keywords)] }

// choose reads one of keywords, and returns its index.
func (p *parser) choose(keywords []string) int {
	i := slices.IndexFunc(keywords, p.eatKeyword)
	if i < 0 {
		p.expected(alternatives(keywords))
	}
	return i
}

func alternatives(words []string) string {
	last := len(words) - 1
	if last == 0 {
		return words[0]
	}
	return strings.Join(words[:last], ", ") + " or " + words[last]
}

// lookUp finds word, in any case, in a table whose keys are in upper case.
func lookUp[T any](table map[string]T, word string) (T, bool) {
	var upper [16]byte
	if len(word) > len(upper) {
		var zero T
		return zero, false
	}
	for i := range len(word) {
		if upper[i] = word[i]; 'a' <= word[i] && word[i] <= 'z' {
			upper[i] -= 'a' - 'A'
		}
	}
	found, ok := table[string(upper[:len(word)])]
	return found, ok
}

func (p *parser) atIdent() bool { return isWordStart(p.peek()) || p.at("`") || p.at("⟨") }

// ident reads a name, bare or quoted.
func (p *parser) ident() string {
	switch word := p.word(); {
	case word != "":
		p.advanceTo(p.pos + len(word))
		return word
	case p.at("`"):
		return p.quoted("`", "`")
	case !p.at("⟨"):
		p.expected("a name")
	}
	return p.quoted("⟨", "⟩")
}

func (p *parser) paramName() string {
	if !p.eat("$") {
		p.expected("a parameter")
	}
	if !p.adjacent() {
		p.failAt(p.end, "expected a name right after `$`")
	}
	return p.ident()
}

// stringPrefix returns the letter before the next token's opening quote, as in
// d"2020-01-01", or 0.
func (p *parser) stringPrefix() byte {
	if isQuote(byteAt(p.src, p.pos+1)) && strings.IndexByte("sdurbf", p.peek()) >= 0 {
		return p.peek()
	}
	return 0
}

func (p *parser) atString() bool { return isQuote(p.peek()) || p.stringPrefix() == 's' }

// str reads a plain string.
func (p *parser) str() string {
	if !p.atString() {
		p.expected("a string")
	}
	return p.stringBody()
}

// stringBody reads a string of any prefix.
func (p *parser) stringBody() string {
	if !isQuote(p.peek()) {
		p.pos++
	}
	quote := p.src[p.pos : p.pos+1]
	return p.quoted(quote, quote)
}

// quoted reads the text between opener and closer. It copies the text only if
// that has escapes.
func (p *parser) quoted(opener, closer string) string {
	var unescaped []byte
	from := p.pos + len(opener)
	for i := from; i < len(p.src); {
		switch c := p.src[i]; {
		case c == '\\' && i+1 < len(p.src):
			r, end := p.escape(i)
			unescaped = utf8.AppendRune(append(unescaped, p.src[from:i]...), r)
			from, i = end, end
		case c == closer[0] && strings.HasPrefix(p.src[i:], closer):
			p.advanceTo(i + len(closer))
			if unescaped == nil {
				return p.src[from:i]
			}
			return string(append(unescaped, p.src[from:i]...))
		default:
			i++
		}
	}
	p.failAt(p.pos, "expected a closing %s for this text", closer)
	return ""
}

// escape reads the escape whose backslash is at start.
func (p *parser) escape(start int) (r rune, end int) {
	const letters, meanings = "0bfnrt", "\x00\b\f\n\r\t"
	r, size := utf8.DecodeRuneInString(p.src[start+1:])
	switch i := strings.IndexRune(letters, r); {
	case i >= 0:
		return rune(meanings[i]), start + 2
	case strings.ContainsRune("\\/'\"`⟩", r):
		return r, start + 1 + size
	case r != 'u':
		p.failAt(start, "unknown escape `\\%c`", r)
	}
	r, end = p.codePoint(start)
	if utf16.IsSurrogate(r) && strings.HasPrefix(p.src[end:], `\u`) {
		low, pairEnd := p.codePoint(end)
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, pairEnd
		}
	}
	if !utf8.ValidRune(r) {
		p.failAt(start, "this escape is not a Unicode character")
	}
	return r, end
}

// codePoint reads \uXXXX or \u{X…} at start.
func (p *parser) codePoint(start int) (r rune, end int) {
	from, to := start+2, min(start+6, len(p.src))
	end = to
	valid := to-from == 4
	if byteAt(p.src, from) == '{' {
		from++
		to = wordEnd(p.src, from)
		end, valid = to+1, byteAt(p.src, to) == '}' && to-from <= 6
	}
	n, err := strconv.ParseUint(p.src[from:to], 16, 24)
	if err != nil || !valid {
		p.failAt(start, "expected four hexadecimal digits after `\\u`, or up to six in braces")
	}
	return rune(n), end
}

// fileSource reads f"…". It keeps the backslashes, other than those of \u,
// since they let any character into a file's name.
func (p *parser) fileSource() string {
	var source []byte
	for i, quote := p.pos+2, p.src[p.pos+1]; i < len(p.src); {
		switch c := p.src[i]; {
		case c == quote:
			p.advanceTo(i + 1)
			return string(source)
		case c != '\\' || i+1 == len(p.src):
			source, i = append(source, c), i+1
		case p.src[i+1] == 'u':
			r, end := p.escape(i)
			source, i = utf8.AppendRune(source, r), end
		default:
			source, i = append(source, c, p.src[i+1]), i+2
		}
	}
	p.failAt(p.pos, "expected a closing quote for this file")
	return ""
}

// regexSource reads /…/, in which \/ stands for a slash.
func (p *parser) regexSource() string {
	var source strings.Builder
	for i := p.pos + 1; i < len(p.src); i++ {
		switch c := p.src[i]; {
		case c == '/':
			p.advanceTo(i + 1)
			return source.String()
		case c == '\\' && i+1 < len(p.src):
			if i++; p.src[i] != '/' {
				source.WriteByte(c)
			}
		}
		source.WriteByte(p.src[i])
	}
	p.failAt(p.pos, "expected a closing / for this regex")
	return ""
}

// scriptSource reads JavaScript in braces.
func (p *parser) scriptSource() string {
	if !p.at("{") {
		p.expected("`{`")
	}
	var script scriptScanner
	for i := p.pos; i < len(p.src); i++ {
		if script.closedBy(p.src[i]) {
			source := p.src[p.pos+1 : i]
			p.advanceTo(i + 1)
			return source
		}
	}
	p.failAt(p.pos, "expected a closing } for this script")
	return ""
}

// scriptScanner finds the end of JavaScript in braces, a byte at a time. Like
// SurrealDB, it knows strings and comments but not regexes.
type scriptScanner struct {
	depth  int
	inside byte // The open quote, / in a line comment, * in a block comment, or 0.
	last   byte // The byte before, if it can still pair with the next.
}

func (s *scriptScanner) closedBy(c byte) bool {
	last := s.last
	s.last = c
	switch s.inside {
	case 0:
		switch {
		case isQuote(c) || c == '`' || last == '/' && (c == '/' || c == '*'):
			s.inside, s.last = c, 0
		case c == '{':
			s.depth++
		case c == '}':
			s.depth--
			return s.depth == 0
		}
	case '/':
		if c == '\n' || c == '\r' {
			s.inside = 0
		}
	case '*':
		if last == '*' && c == '/' {
			s.inside, s.last = 0, 0
		}
	default:
		if last == '\\' {
			s.last = 0
		} else if c == s.inside {
			s.inside = 0
		}
	}
	return false
}
