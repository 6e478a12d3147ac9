package syntax

import (
	"strings"

	"github.com/varodb/varo/sql/value"
)

// anAnnotation is the type after a colon, or aResult that after an arrow; either
// is nil where the symbol is missing.
type (
	anAnnotation struct{ Type *value.Type }
	aResult      struct{ Type *value.Type }
)

func (o *anAnnotation) Parse(t tokens) error { return handOver(t, &o.Type, typeAfter(":")) }
func (o *aResult) Parse(t tokens) error      { return handOver(t, &o.Type, typeAfter("->")) }

func typeAfter(symbol string) func(*parser) *value.Type {
	return func(p *parser) *value.Type {
		if !p.eat(symbol) {
			return nil
		}
		return p.fullType()
	}
}

type letGrammar struct {
	Name  aParam       `parser:"'LET' @@"`
	Type  anAnnotation `parser:"@@"`
	Value Expr         `parser:"'=' @@"`
}

func (g *letGrammar) build(*parser, int) Expr {
	return &Let{Name: g.Name.Name, Type: g.Type.Type, Value: g.Value}
}

type returnGrammar struct {
	Value Expr        `parser:"'RETURN' @@"`
	Fetch someFetches `parser:"( 'FETCH' @@ )?"`
}

func (g *returnGrammar) build(*parser, int) Expr { return &Return{Value: g.Value, Fetch: g.Fetch.List} }

type forGrammar struct {
	Name aParam `parser:"'FOR' @@"`
	Over Expr   `parser:"'IN' @@"`
	Body aBlock `parser:"@@"`
}

func (g *forGrammar) build(*parser, int) Expr {
	return &For{Name: g.Name.Name, Over: g.Over, Body: g.Body.Block}
}

type throwGrammar struct {
	Value Expr `parser:"'THROW' @@"`
}

func (g *throwGrammar) build(*parser, int) Expr { return &Throw{Value: g.Value} }

type sleepGrammar struct {
	Duration aDuration `parser:"'SLEEP' @@"`
}

func (g *sleepGrammar) build(*parser, int) Expr {
	return &Sleep{Duration: &Literal{Value: g.Duration.Value}}
}

type explainGrammar struct {
	Analyze   bool `parser:"'EXPLAIN' @'ANALYZE'?"`
	JSON      bool `parser:"( 'FORMAT' ( 'TEXT' | @'JSON' ) )?"`
	Statement Expr `parser:"@@"`
}

func (g *explainGrammar) build(*parser, int) Expr {
	return &Explain{Analyze: g.Analyze, JSON: g.JSON, Statement: g.Statement}
}

type transactionGrammar struct {
	Begin  bool `parser:"( @'BEGIN'"`
	Commit bool `parser:"| @'COMMIT' | 'CANCEL' ) 'TRANSACTION'?"`
}

func (g *transactionGrammar) build(*parser, int) Expr {
	switch {
	case g.Begin:
		return &Begin{}
	case g.Commit:
		return &Commit{}
	}
	return &Cancel{}
}

type useGrammar struct {
	Default   bool  `parser:"'USE' ( @'DEFAULT'"`
	Namespace aName `parser:"| ( 'NAMESPACE' | 'NS' ) @@"`
	Database  aName `parser:"  ( ( 'DATABASE' | 'DB' ) @@ )? | ( 'DATABASE' | 'DB' ) @@ )"`
}

func (g *useGrammar) build(*parser, int) Expr {
	return &Use{Namespace: g.Namespace.Expr, Database: g.Database.Expr, Default: g.Default}
}

type optionGrammar struct {
	Name     anIdent `parser:"'OPTION' @@"`
	Disabled bool    `parser:"( '=' ( 'TRUE' | @'FALSE' ) )?"`
}

func (g *optionGrammar) build(*parser, int) Expr {
	return &Option{Name: strings.ToUpper(g.Name.Name), Enabled: !g.Disabled}
}

type liveGrammar struct {
	Diff       bool        `parser:"'LIVE' 'SELECT' ( @'DIFF'"`
	Projection aProjection `parser:"| @@ )"`
	From       aTable      `parser:"'FROM' @@"`
	Where      Expr        `parser:"( 'WHERE' @@ )?"`
	Fetch      someFetches `parser:"( 'FETCH' @@ )?"`
	Snapshot   bool        `parser:"( 'WITH' @'SNAPSHOT'"`
	Since      Expr        `parser:"| 'SINCE' @@ )*"`
}

func (g *liveGrammar) build(*parser, int) Expr {
	return &Live{
		Diff: g.Diff, Projection: g.Projection.Projection, From: g.From.Expr, Where: g.Where,
		Fetch: g.Fetch.List, Snapshot: g.Snapshot, Since: g.Since,
	}
}

type killGrammar struct {
	ID aLiveID `parser:"'KILL' @@"`
}

func (g *killGrammar) build(*parser, int) Expr { return &Kill{ID: g.ID.Expr} }

type showGrammar struct {
	Table anIdent       `parser:"'SHOW' 'CHANGES' 'FOR' ( ( 'TABLE' | 'TB' ) @@ | 'DATABASE' | 'DB' )"`
	Since aVersionstamp `parser:"'SINCE' @@"`
	Limit *aCount       `parser:"( 'LIMIT' @@ )?"`
}

func (g *showGrammar) build(*parser, int) Expr {
	node := &ShowChanges{Table: g.Table.Name, Since: g.Since.Expr}
	if g.Limit != nil {
		node.Limit = intNode(g.Limit.N)
	}
	return node
}

func intNode(n int) Expr { return &Literal{Value: value.Int(int64(n))} }
