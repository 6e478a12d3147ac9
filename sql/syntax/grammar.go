package syntax

import (
	"errors"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// Statements are participle grammars, which match keywords and hand everything
// else (expressions, names, lists) back to the parser.
//
// Participle wants its tokens before it starts, but SurrealQL can only be lexed
// as it is parsed, and a slice of all tokens would be many times the size of
// the text. So each statement runs on a short tape. The tape holds the keywords
// that come next and one token for whatever follows them. When the grammar
// hands over, the parser reads from that place in the text, uses up one token
// however much it read, and writes the next keywords after it.
//
// The grammars have no lookahead: once a clause has matched a token it must
// match to its end, so nothing is parsed twice.

const (
	tokenKeyword lexer.TokenType = iota + 1 // A bare word, a comma, a parenthesis or =.
	tokenOther
)

// tapeLength bounds the keywords and operands of one statement. A list is one operand.
const tapeLength = 128

// tape is the lexer that participle sees: tapeLength tokens, written in place.
type tape struct{ blanks int }

func (t *tape) Next() (lexer.Token, error) {
	if t.blanks++; t.blanks > tapeLength {
		return lexer.Token{Type: lexer.EOF}, nil
	}
	return lexer.Token{Type: tokenOther}, nil
}

var (
	spareTapes = sync.Pool{New: func() any {
		tokens, _ := lexer.Upgrade(&tape{}) // A tape never fails.
		return tokens
	}}
	// tapeOwners maps the first token of each tape in use to its parser, since
	// participle passes nothing but the tape to the functions it calls.
	tapeOwners sync.Map
)

// writeTape writes the tokens that come next in the text, from the cursor on.
func (p *parser) writeTape(tokens *lexer.PeekingLexer) {
	at := p.pos
	for i, free := 0, tokens.Range(tokens.RawCursor(), tapeLength); i < len(free); i++ {
		end := at
		if c := byteAt(p.src, at); isWordStart(c) {
			end = wordEnd(p.src, at)
		} else if strings.IndexByte(",()=", c) >= 0 {
			end++
		}
		// A word before a colon begins a record id or a function's name.
		if end == at || byteAt(p.src, end) == ':' {
			free[i] = lexer.Token{Type: tokenOther, Pos: lexer.Position{Offset: at}}
			return
		}
		free[i] = lexer.Token{Type: tokenKeyword, Value: p.src[at:end], Pos: lexer.Position{Offset: at}}
		at = p.spaceEnd(end)
	}
}

// catchUp moves the parser past the keywords that the grammar has matched.
func (p *parser) catchUp(tokens *lexer.PeekingLexer) {
	next := tokens.Peek()
	if next.EOF() {
		p.failAt(p.pos, "the statement has too many clauses")
	}
	if next.Pos.Offset != p.pos {
		last := tokens.Range(tokens.RawCursor()-1, tapeLength)[0]
		p.end, p.pos = last.Pos.Offset+len(last.Value), next.Pos.Offset
	}
}

// handOver lets rule read from where the grammar stands, into result.
func handOver[T any](tokens *lexer.PeekingLexer, result *T, rule func(*parser) T) error {
	owner, _ := tapeOwners.Load(&tokens.Range(0, 1)[0])
	p := owner.(*parser)
	p.catchUp(tokens)
	*result = rule(p)
	tokens.Next()
	p.writeTape(tokens)
	return nil
}

// tokenNames tells participle the kinds of token. Text never goes through it.
type tokenNames struct{ lexer.Definition }

func (tokenNames) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{"EOF": lexer.EOF, "Keyword": tokenKeyword, "Other": tokenOther}
}

// grammars holds each statement's participle parser, built on first use.
var grammars sync.Map

func grammarOf[G any]() *participle.Parser[G] {
	built, ok := grammars.Load(reflect.TypeFor[G]())
	if !ok {
		built, _ = grammars.LoadOrStore(reflect.TypeFor[G](), participle.MustBuild[G](
			participle.Lexer(tokenNames{}),
			participle.CaseInsensitive("Keyword"),
			participle.UseLookahead(0),
			participle.ParseTypeWith(func(tokens *lexer.PeekingLexer) (e Expr, err error) {
				err = handOver(tokens, &e, (*parser).fieldExpr)
				return e, err
			}),
		))
	}
	return built.(*participle.Parser[G])
}

// parseStatement reads as much as the grammar G matches. Bare names in it are
// fields, wherever it stands.
func parseStatement[G any](p *parser) *G {
	tokens := spareTapes.Get().(*lexer.PeekingLexer)
	written := tokens.Range(0, tapeLength)
	tapeOwners.Store(&written[0], p)
	outer := p.tableNames
	p.tableNames = false
	defer func() {
		p.tableNames = outer
		tapeOwners.Delete(&written[0])
		for i := range written {
			written[i].Value = "" // A spare tape must not keep the text alive.
		}
		tokens.LoadCheckpoint(lexer.Checkpoint{})
		spareTapes.Put(tokens)
	}()
	p.writeTape(tokens)
	matched, err := grammarOf[G]().ParseFromLexer(tokens, participle.AllowTrailing(true))
	p.catchUp(tokens)
	if err != nil {
		p.expected(expectation(err))
	}
	return matched
}

var ebnfToken = regexp.MustCompile(`"[^"]*"|\w+|[()|?*]`)

// expectation names what may begin the rest of the rule that participle failed in.
func expectation(err error) string {
	var rule string
	if failure, ok := errors.AsType[participle.Error](err); ok {
		_, rule, _ = strings.Cut(failure.Message(), "(expected ")
	}
	terms := ebnfToken.FindAllString(rule, -1)
	first, _ := firstOfSequence(&terms)
	if len(first) == 0 {
		return "the rest of the statement"
	}
	return alternatives(first)
}

// firstOfSequence consumes EBNF terms up to the next | or ), and returns the
// tokens that they can begin with, and whether they can match nothing.
func firstOfSequence(terms *[]string) (first []string, optional bool) {
	next := func() (term string) {
		if len(*terms) > 0 {
			term, *terms = (*terms)[0], (*terms)[1:]
		}
		return term
	}
	optional = true
	for len(*terms) > 0 && (*terms)[0] != "|" && (*terms)[0] != ")" {
		var starts []string
		switch term := next(); {
		case term == "(":
			for more := true; more; more = next() == "|" {
				branch, _ := firstOfSequence(terms)
				starts = append(starts, branch...)
			}
		case term[0] != '"':
			// A grammar that another requires is named after its first keyword.
			length := strings.IndexFunc(term[1:], unicode.IsUpper)
			starts = []string{strings.ToUpper(term[:1+max(length, 0)])}
		case isWordStart(term[1]):
			starts = []string{strings.Trim(term, `"`)}
		default:
			starts = []string{strings.ReplaceAll(term, `"`, "`")}
		}
		if optional {
			first = append(first, starts...)
		}
		if len(*terms) > 0 && ((*terms)[0] == "?" || (*terms)[0] == "*") {
			next()
		} else {
			optional = false
		}
	}
	return first, optional
}
