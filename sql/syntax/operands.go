package syntax

import (
	"math"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/varodb/varo/sql/value"
)

// tokens is what participle passes to the operands below, each of which hands
// one place in a grammar over to the parser.
type tokens = *lexer.PeekingLexer

type (
	aTable        struct{ Expr Expr }
	aName         struct{ Expr Expr } // A bare name is a string.
	aBareName     struct{ Expr Expr } // A name and nothing else.
	aText         struct{ Expr Expr } // A string and nothing else.
	aSource       struct{ Expr Expr } // What INSERT inserts.
	aDestination  struct{ Expr Expr } // What INSERT inserts into.
	aLiveID       struct{ Expr Expr }
	aVersionstamp struct{ Expr Expr }
	anIdent       struct{ Name string }
	aParam        struct{ Name string }
	aFunction     struct{ Name string }
	aModule       struct{ Name string }
	aString       struct{ Text string }
	anAlgorithm   struct{ Name string }
	aCount        struct{ N int }
	aFloat        struct{ F float64 }
	aDuration     struct{ Value value.Value }
	aType         struct{ Type *value.Type }
	aBlock        struct{ Block *Block }
	aPath         struct{ Path *Path }
	aRecord       struct{ ID *RecordID }
	aLevel        struct{ Level *Level }
	aDistance     struct{ Distance Distance }
	aProjection   struct{ Projection Projection }
	anOrder       struct{ Order *Order }
	aRelation     struct{ Relate *Relate }

	someExprs       struct{ List []Expr }
	someTables      struct{ List []Expr }
	someFetches     struct{ List []Expr }
	someIdents      struct{ List []string }
	someChoices     struct{ List []string } // a | b
	someRoles       struct{ List []string }
	someMethods     struct{ List []string }
	someTokenizers  struct{ List []string }
	somePaths       struct{ List []*Path }
	someKeys        struct{ List []*Path }
	someAssignments struct{ List []Assignment }
	someTargets     struct{ List []LookupTarget }
	someParams      struct{ List []TypedParam }
	someFilters     struct{ List []AnalyzerFilter }
	someCalls       struct{ List []*Call }
)

func (o *aTable) Parse(t tokens) error        { return handOver(t, &o.Expr, (*parser).tableExpr) }
func (o *aName) Parse(t tokens) error         { return handOver(t, &o.Expr, (*parser).nameExpr) }
func (o *aBareName) Parse(t tokens) error     { return handOver(t, &o.Expr, (*parser).bareName) }
func (o *aText) Parse(t tokens) error         { return handOver(t, &o.Expr, (*parser).text) }
func (o *aSource) Parse(t tokens) error       { return handOver(t, &o.Expr, (*parser).insertSource) }
func (o *aDestination) Parse(t tokens) error  { return handOver(t, &o.Expr, (*parser).destination) }
func (o *aLiveID) Parse(t tokens) error       { return handOver(t, &o.Expr, (*parser).liveID) }
func (o *aVersionstamp) Parse(t tokens) error { return handOver(t, &o.Expr, (*parser).versionstamp) }
func (o *anIdent) Parse(t tokens) error       { return handOver(t, &o.Name, (*parser).ident) }
func (o *aParam) Parse(t tokens) error        { return handOver(t, &o.Name, (*parser).paramName) }
func (o *aFunction) Parse(t tokens) error     { return handOver(t, &o.Name, nameAfter("fn")) }
func (o *aModule) Parse(t tokens) error       { return handOver(t, &o.Name, nameAfter("mod")) }
func (o *aString) Parse(t tokens) error       { return handOver(t, &o.Text, (*parser).str) }
func (o *anAlgorithm) Parse(t tokens) error   { return handOver(t, &o.Name, keywordIn(algorithms...)) }
func (o *aCount) Parse(t tokens) error        { return handOver(t, &o.N, (*parser).count) }
func (o *aFloat) Parse(t tokens) error        { return handOver(t, &o.F, (*parser).finiteFloat) }
func (o *aDuration) Parse(t tokens) error     { return handOver(t, &o.Value, (*parser).duration) }
func (o *aType) Parse(t tokens) error         { return handOver(t, &o.Type, (*parser).fullType) }
func (o *aBlock) Parse(t tokens) error        { return handOver(t, &o.Block, (*parser).block) }
func (o *aPath) Parse(t tokens) error         { return handOver(t, &o.Path, (*parser).fieldPath) }
func (o *aRecord) Parse(t tokens) error       { return handOver(t, &o.ID, (*parser).recordID) }
func (o *aLevel) Parse(t tokens) error        { return handOver(t, &o.Level, (*parser).level) }
func (o *aDistance) Parse(t tokens) error     { return handOver(t, &o.Distance, (*parser).distance) }
func (o *aProjection) Parse(t tokens) error   { return handOver(t, &o.Projection, (*parser).projection) }
func (o *anOrder) Parse(t tokens) error       { return handOver(t, &o.Order, (*parser).order) }
func (o *aRelation) Parse(t tokens) error     { return handOver(t, &o.Relate, (*parser).relation) }

func (o *someExprs) Parse(t tokens) error   { return handOverList(t, &o.List, (*parser).fieldExpr) }
func (o *someTables) Parse(t tokens) error  { return handOverList(t, &o.List, (*parser).tableExpr) }
func (o *someFetches) Parse(t tokens) error { return handOverList(t, &o.List, (*parser).fetch) }
func (o *someIdents) Parse(t tokens) error  { return handOverList(t, &o.List, (*parser).ident) }
func (o *somePaths) Parse(t tokens) error   { return handOverList(t, &o.List, (*parser).fieldPath) }
func (o *someKeys) Parse(t tokens) error    { return handOverList(t, &o.List, (*parser).keyPath) }
func (o *someFilters) Parse(t tokens) error { return handOverList(t, &o.List, (*parser).filter) }
func (o *someCalls) Parse(t tokens) error   { return handOverList(t, &o.List, (*parser).middleware) }
func (o *someTargets) Parse(t tokens) error { return handOver(t, &o.List, (*parser).lookupTargets) }
func (o *someParams) Parse(t tokens) error  { return handOver(t, &o.List, (*parser).functionParams) }

func (o *someAssignments) Parse(t tokens) error {
	return handOverList(t, &o.List, (*parser).assignment)
}

func (o *someChoices) Parse(t tokens) error {
	return handOver(t, &o.List, func(p *parser) []string { return separated(p, "|", (*parser).ident) })
}

func (o *someRoles) Parse(t tokens) error {
	return handOverList(t, &o.List, keywordIn("OWNER", "EDITOR", "VIEWER"))
}

func (o *someMethods) Parse(t tokens) error {
	return handOverList(t, &o.List, keywordIn("get", "post", "put", "patch", "delete", "trace"))
}

func (o *someTokenizers) Parse(t tokens) error {
	return handOverList(t, &o.List, keywordIn("BLANK", "CAMEL", "CLASS", "PUNCT"))
}

func handOverList[T any](t tokens, list *[]T, item func(*parser) T) error {
	return handOver(t, list, func(p *parser) []T { return commas(p, item) })
}

func keywordIn(keywords ...string) func(*parser) string {
	return func(p *parser) string { return p.oneOf(keywords...) }
}

// nameAfter returns the rule for prefix::name.
func nameAfter(prefix string) func(*parser) string {
	return func(p *parser) string {
		p.expectKeyword(prefix)
		p.expect("::")
		return p.qualifiedName()
	}
}

var algorithms = strings.Fields("EDDSA ES256 ES384 ES512 HS256 HS384 HS512 PS256 PS384 PS512 RS256 RS384 RS512")

func stringNode(s string) Expr { return &Literal{Value: value.String(s)} }

func (p *parser) bareName() Expr { return stringNode(p.ident()) }

func (p *parser) text() Expr { return stringNode(p.str()) }

func (p *parser) nameExpr() Expr {
	e := p.fieldExpr()
	if path, ok := e.(*Path); ok && path.Start == nil && len(path.Parts) == 1 {
		if field, ok := path.Parts[0].(*FieldPart); ok {
			return stringNode(field.Name)
		}
	}
	return e
}

func (p *parser) finiteFloat() float64 {
	start, f := p.pos, p.number().AsFloat()
	if math.IsNaN(f) || math.IsInf(f, 0) {
		p.failAt(start, "expected a finite number")
	}
	return f
}

// levelNames has the long names, then the short ones in the same order.
var levelNames = []string{LevelRoot: "ROOT", LevelNamespace: "NAMESPACE", LevelDatabase: "DATABASE", "KV", "NS", "DB"}

func (p *parser) level() *Level { return new(Level(p.choose(levelNames) % 3)) }

func (p *parser) projection() Projection {
	if p.atKeyword("VALUE") && byteAt(p.src, p.pos+len("VALUE")) != ':' {
		p.ident()
		return Projection{Value: true, Columns: []Column{p.column()}}
	}
	return Projection{Columns: commas(p, func(p *parser) Column {
		if p.eat("*") {
			return Column{}
		}
		return p.column()
	})}
}

func (p *parser) column() Column {
	column := Column{Expr: p.fieldExpr()}
	if p.eatKeyword("AS") {
		column.Alias = p.fieldPath()
	}
	return column
}

func (p *parser) order() *Order {
	if p.eatKeyword("RAND") {
		p.expect("(")
		p.expect(")")
		return &Order{Random: true}
	}
	return &Order{Terms: commas(p, func(p *parser) OrderTerm {
		term := OrderTerm{Path: p.keyPath(), Collate: p.eatKeyword("COLLATE"), Numeric: p.eatKeyword("NUMERIC")}
		if !p.eatKeyword("ASC") && !p.eatKeyword("ASCENDING") {
			term.Descending = p.eatKeyword("DESC") || p.eatKeyword("DESCENDING")
		}
		return term
	})}
}

// fetch reads a path, a parameter, or a call such as type::field(…).
func (p *parser) fetch() Expr {
	return p.paramOr(func(p *parser) Expr {
		if p.atKeyword("type") && byteAt(p.src, p.pos+len("type")) == ':' {
			return p.fieldExpr()
		}
		return p.fieldPath()
	})
}

func (p *parser) assignment() Assignment {
	path := p.fieldPath()
	for _, op := range [...]string{"=", "+=", "-=", "+?="} {
		if p.eat(op) {
			return Assignment{Path: path, Op: op, Value: p.fieldExpr()}
		}
	}
	p.expected("`=`, `+=`, `-=` or `+?=`")
	return Assignment{}
}

func (p *parser) destination() Expr {
	return p.paramOr(func(p *parser) Expr { return &TableName{Name: p.ident()} })
}

// insertSource reads what INSERT inserts. It returns (columns) VALUES (…) as an
// *insertRows.
func (p *parser) insertSource() Expr {
	if !p.atColumns() {
		return p.fieldExpr()
	}
	p.expect("(")
	rows := &insertRows{columns: until(p, ")", (*parser).fieldPath)}
	p.expectKeyword("VALUES")
	rows.rows = commas(p, func(p *parser) []Expr {
		start := p.pos
		p.expect("(")
		row := until(p, ")", (*parser).fieldExpr)
		if len(row) != len(rows.columns) {
			p.failAt(start, "expected %d values, one for each column, found %d", len(rows.columns), len(row))
		}
		return row
	})
	return rows
}

// insertRows never leaves the parser.
type insertRows struct {
	Expr
	columns []*Path
	rows    [][]Expr
}

// atColumns reports whether a list of paths in parentheses, and then VALUES, come next.
func (p *parser) atColumns() bool {
	ahead := *p
	if !ahead.eat("(") || !ahead.atIdent() {
		return false
	}
	for !ahead.eat(")") {
		switch c := ahead.peek(); {
		case ahead.atString():
			ahead.str()
		case ahead.atIdent():
			ahead.ident()
		case isDigit(c) || strings.IndexByte(",.*$[]", c) >= 0:
			ahead.advanceTo(ahead.pos + 1)
		default:
			return false
		}
	}
	return ahead.atKeyword("VALUES")
}

// relation reads from->edge->to, or to<-edge<-from.
func (p *parser) relation() *Relate {
	first := p.vertex()
	arrow := "->"
	if p.at("<-") {
		arrow = "<-"
	}
	p.expect(arrow)
	edge := p.edge()
	p.expect(arrow)
	if arrow == "<-" {
		return &Relate{To: first, Edge: edge, From: p.vertex()}
	}
	return &Relate{From: first, Edge: edge, To: p.vertex()}
}

// vertex reads an end of a relation, which takes no path: an arrow follows it.
func (p *parser) vertex() Expr {
	if p.at("[") {
		return p.array()
	}
	if statement := p.nestedStatement(p.word()); statement != nil {
		return statement
	}
	return p.closedOr(func(p *parser) Expr { return p.recordID() })
}

func (p *parser) edge() Expr {
	return p.closedOr(func(p *parser) Expr {
		name := p.ident()
		if p.at(":") {
			return p.recordIDOf(name)
		}
		return &TableName{Name: name}
	})
}

// closedOr reads a parameter, an expression in parentheses, or what other reads.
func (p *parser) closedOr(other func(*parser) Expr) Expr {
	if !p.eat("(") {
		return p.paramOr(other)
	}
	e := p.fieldExpr()
	p.expect(")")
	return e
}

func (p *parser) liveID() Expr {
	if p.stringPrefix() == 'u' {
		return p.prefixedString()
	}
	if !p.at("$") {
		p.expected("a UUID or a parameter")
	}
	return &Param{Name: p.paramName()}
}

func (p *parser) functionParams() []TypedParam {
	p.expect("(")
	return until(p, ")", func(p *parser) TypedParam {
		name := p.paramName()
		p.expect(":")
		return TypedParam{Name: name, Type: p.fullType()}
	})
}

func (p *parser) middleware() *Call {
	start := p.pos
	call, ok := p.callOrConstant(p.ident()).(*Call)
	if !ok {
		p.failAt(start, "expected a function call")
	}
	return call
}

// languages lists each stemmer's name, then its ISO 639 codes.
var languages = strings.Fields(`ARABIC ARA AR  DANISH DAN DA  DUTCH NLD NL  ENGLISH ENG EN  FINNISH FIN FI
	FRENCH FRA FR  GERMAN DEU DE  GREEK ELL EL  HUNGARIAN HUN HU  ITALIAN ITA IT  NORWEGIAN NOR NO
	PORTUGUESE POR PT  ROMANIAN RON RO  RUSSIAN RUS RU  SPANISH SPA ES  SWEDISH SWE SV  TAMIL TAM TA  TURKISH TUR TR`)

func (p *parser) filter() AnalyzerFilter {
	filter := AnalyzerFilter{Name: p.oneOf("ASCII", "LOWERCASE", "UPPERCASE", "NGRAM", "EDGENGRAM", "SNOWBALL", "MAPPER")}
	switch filter.Name {
	case "NGRAM", "EDGENGRAM":
		p.expect("(")
		filter.Min = int(p.integer(0, math.MaxUint16))
		p.expect(",")
		filter.Max = int(p.integer(0, math.MaxUint16))
	case "SNOWBALL":
		p.expect("(")
		filter.Arg = languages[p.choose(languages)/3*3]
	case "MAPPER":
		p.expect("(")
		filter.Arg = p.str()
	default:
		return filter
	}
	p.expect(")")
	return filter
}

// versionstamp reads the number or datetime after SHOW CHANGES … SINCE.
func (p *parser) versionstamp() Expr {
	if p.stringPrefix() == 'd' {
		return p.prefixedString()
	}
	if !isDigit(p.peek()) {
		p.expected("a versionstamp or a datetime")
	}
	return &Literal{Value: value.Int(p.integer(0, math.MaxInt64))}
}
