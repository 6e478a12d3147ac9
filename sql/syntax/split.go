package syntax

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// MaxStatementBytes is the most text that SplitStatements holds for one statement.
const MaxStatementBytes = 256 << 20

// Piece is the text of one statement, without the comments before it and the
// semicolon after it, and the line on which it begins.
type Piece struct {
	Text string
	Line int
}

// SplitStatements yields each top-level statement of r as soon as its semicolon
// is read, and stops after an error. It does not check the statements: text that
// is left open at the end is the last piece, and Parse says what is wrong with it.
func SplitStatements(r io.Reader) iter.Seq2[Piece, error] {
	return func(yield func(Piece, error) bool) {
		s := splitter{in: bufio.NewReaderSize(r, 64<<10), line: 1}
		for s.err == nil {
			piece := s.statement()
			if s.err != nil && !errors.Is(s.err, io.EOF) {
				yield(Piece{Line: cmp.Or(piece.Line, s.line)}, s.err)
			} else if piece.Text != "" && !yield(piece, nil) {
				return
			}
		}
	}
}

// splitter follows brackets, quotes and comments without parsing.
type splitter struct {
	in   *bufio.Reader
	err  error
	line int
	text []byte

	depth     int
	word      string // The last token, if it is a word that could be a keyword.
	operand   bool   // The last token ends a value.
	script    int    // The depth at which the next { opens JavaScript, or -1.
	condition bool   // An IF at the top level waits for its THEN or {.
	openIfs   int    // IF … THEN without their END, within which a semicolon may stand.
}

// next appends one byte to the text and returns it. At the end it returns 0.
func (s *splitter) next() byte {
	if s.err != nil {
		return 0
	}
	c, err := s.in.ReadByte()
	if len(s.text) == MaxStatementBytes {
		err = fmt.Errorf("a statement is longer than %d MiB", MaxStatementBytes>>20)
	}
	if s.err = err; err != nil {
		return 0
	}
	if c == '\n' {
		s.line++
	}
	s.text = append(s.text, c)
	return c
}

// peek returns the next byte, or 0 at the end.
func (s *splitter) peek() byte {
	if s.err != nil {
		return 0
	}
	ahead, err := s.in.Peek(1)
	if err != nil {
		s.err = err
		return 0
	}
	return ahead[0]
}

// through reads up to the end of closer. With escapes, a backslash hides the byte after it.
func (s *splitter) through(closer string, escapes bool) {
	for from := len(s.text); s.err == nil; {
		switch c := s.next(); {
		case c == '\\' && escapes:
			s.next()
			from = len(s.text)
		case c == closer[len(closer)-1] && bytes.HasSuffix(s.text[from:], []byte(closer)):
			return
		}
	}
}

func (s *splitter) statement() Piece {
	*s = splitter{in: s.in, line: s.line, text: s.text[:0], script: -1}
	var piece Piece
	for end := 0; ; {
		line, c := s.line, s.next()
		switch {
		case s.err != nil || c == ';' && s.depth <= 0 && s.openIfs <= 0:
			piece.Text = string(s.text[:end])
			return piece
		case isSpace(c) || s.comment(c):
			if end == 0 {
				s.text = s.text[:0]
			}
		default:
			if end == 0 {
				piece.Line = line
			}
			if s.token(c); c == ',' && s.depth > 0 && s.script < 0 {
				s.skipData()
			}
			end = len(s.text)
		}
	}
}

// skipData moves from one comma inside brackets to a later one, over buffered
// text that holds only words, strings and brackets. That is nearly all of an export.
func (s *splitter) skipData() {
	ahead, _ := s.in.Peek(min(s.in.Buffered(), MaxStatementBytes-len(s.text))) // It cannot fail.
	skipped, depth := 0, s.depth
	for i := 0; i < len(ahead) && depth > 0; i++ {
		switch c := ahead[i]; {
		case !mattersInData[c]:
		case c == ',':
			skipped, s.depth = i+1, depth
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		case isQuote(c):
			for i++; i < len(ahead) && ahead[i] != c; i++ {
				if ahead[i] == '\\' {
					i++
				}
			}
		case c != '-' || i+1 < len(ahead) && ahead[i+1] == '-':
			depth = 0 // The rest is for token and comment.
		}
	}
	s.text, s.line = append(s.text, ahead[:skipped]...), s.line+bytes.Count(ahead[:skipped], []byte("\n"))
	_, _ = s.in.Discard(skipped) // They are buffered.
}

var mattersInData = func() (matters [256]bool) {
	for _, c := range []byte(",[]{}()'\"`/#-⟨") {
		matters[c] = true
	}
	return matters
}()

// comment reads the rest of the comment that c begins, and reports whether
// there was a whole one.
func (s *splitter) comment(c byte) bool {
	switch {
	case c == '#' || (c == '-' || c == '/') && s.peek() == c:
		for c != '\n' && c != '\r' && s.err == nil {
			c = s.next()
		}
		return true
	case c == '/' && s.peek() == '*':
		s.next()
		s.through("*/", false)
		return s.err == nil
	}
	return false
}

// token reads the rest of the token that c begins.
func (s *splitter) token(c byte) {
	word, operand := "", true
	switch {
	case isWordByte(c):
		word = s.keyword()
	case isQuote(c) || c == '`':
		s.through(string(c), true)
	case c == "⟨"[2] && bytes.HasSuffix(s.text, []byte("⟨")):
		s.through("⟩", true)
	case c == '/' && s.atRegex():
		s.through("/", true)
	case c == '{' && s.depth == s.script:
		var script scriptScanner
		for !script.closedBy(c) && s.err == nil {
			c = s.next()
		}
		s.script = -1
	case c == '(' || c == '[' || c == '{':
		if c == '{' && s.depth == 0 && s.operand && !s.afterKeyword() {
			s.condition = false
		}
		s.depth++
		operand = false
	case c == ')' || c == ']' || c == '}':
		s.depth--
	default:
		operand = false
	}
	s.word, s.operand = word, operand
}

// keyword reads the rest of a word, and returns it unless it is surely a name.
func (s *splitter) keyword() string {
	start := len(s.text) - 1
	for isWordByte(s.peek()) {
		s.next()
	}
	if s.peek() == ':' || len(s.text)-start > len("CONTAINSNONE") || !isWordStart(s.text[start]) ||
		start > 0 && strings.IndexByte("$.:", s.text[start-1]) >= 0 {
		return ""
	}
	word := string(s.text[start:])
	switch {
	case strings.EqualFold(word, "function") && s.opensArguments():
		s.script = s.depth
	case s.depth > 0:
	case strings.EqualFold(word, "IF"):
		s.condition = !strings.EqualFold(s.word, "ELSE")
	case strings.EqualFold(word, "NOT") || strings.EqualFold(word, "EXISTS"):
		s.condition = s.condition && !strings.EqualFold(s.word, "IF")
	case strings.EqualFold(word, "THEN") && s.condition:
		s.condition = false
		s.openIfs++
	case strings.EqualFold(word, "END"):
		s.openIfs = max(s.openIfs-1, 0)
	}
	return word
}

func (s *splitter) opensArguments() bool {
	for isSpace(s.peek()) {
		s.next()
	}
	return s.peek() == '('
}

// beforeValue lists the keywords, other than operators, after which a regex can stand.
var beforeValue = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq("ALWAYS ASSERT COMPUTED DEFAULT ELSE FROM IF ONLY RETURN SELECT THEN THROW VALUE WHEN WHERE") {
		words[word] = true
	}
	return words
}()

func (s *splitter) afterKeyword() bool {
	_, isOperator := lookUp(operatorsBySpelling, s.word)
	_, isKeyword := lookUp(beforeValue, s.word)
	return isOperator || isKeyword
}

// atRegex reports whether the slash just read opens a regex. A field can have a
// keyword's name, so after one in lower case the spacing decides: value / 2 and
// value/2 divide.
func (s *splitter) atRegex() bool {
	if !s.operand || !s.afterKeyword() {
		return !s.operand
	}
	return s.word == strings.ToUpper(s.word) || isSpace(s.text[len(s.text)-2]) && !isSpace(s.peek())
}
