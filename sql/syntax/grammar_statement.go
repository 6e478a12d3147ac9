package syntax

import (
	"slices"
	"strings"

	"github.com/varodb/varo/sql/value"
)

// statementRule reads a statement from its first keyword on.
type statementRule func(*parser) Expr

// byGrammar is the rule that matches G and builds its tree.
func byGrammar[G any, P interface {
	*G
	build(p *parser, start int) Expr
}](p *parser) Expr {
	start := p.pos
	return P(parseStatement[G](p)).build(p, start)
}

// nestedRules are for the statements that stand anywhere, and topLevelRules for
// the others. They are set in init, because the rules refer back to them.
var nestedRules, topLevelRules map[string]statementRule

func init() {
	nestedRules = map[string]statementRule{
		"SELECT":   byGrammar[selectGrammar],
		"CREATE":   byGrammar[createGrammar],
		"UPDATE":   byGrammar[updateGrammar],
		"UPSERT":   byGrammar[updateGrammar],
		"DELETE":   byGrammar[deleteGrammar],
		"INSERT":   byGrammar[insertGrammar],
		"RELATE":   byGrammar[relateGrammar],
		"LET":      byGrammar[letGrammar],
		"RETURN":   byGrammar[returnGrammar],
		"FOR":      byGrammar[forGrammar],
		"THROW":    byGrammar[throwGrammar],
		"SLEEP":    byGrammar[sleepGrammar],
		"EXPLAIN":  byGrammar[explainGrammar],
		"REBUILD":  byGrammar[rebuildGrammar],
		"INFO":     byGrammar[infoGrammar],
		"DEFINE":   bySecondKeyword(defineRules),
		"ALTER":    bySecondKeyword(alterRules),
		"REMOVE":   byGrammar[removeGrammar],
		"IF":       (*parser).conditional,
		"BREAK":    func(p *parser) Expr { p.ident(); return &Break{} },
		"CONTINUE": func(p *parser) Expr { p.ident(); return &Continue{} },
		"FUNCTION": func(p *parser) Expr {
			p.ident()
			return &Script{Args: p.arguments(), Source: p.scriptSource()}
		},
	}
	topLevelRules = map[string]statementRule{
		"BEGIN":  byGrammar[transactionGrammar],
		"COMMIT": byGrammar[transactionGrammar],
		"CANCEL": byGrammar[transactionGrammar],
		"USE":    byGrammar[useGrammar],
		"OPTION": byGrammar[optionGrammar],
		"LIVE":   byGrammar[liveGrammar],
		"KILL":   byGrammar[killGrammar],
		"SHOW":   byGrammar[showGrammar],
	}
}

// keywordRule is one kind of DEFINE or ALTER.
type keywordRule struct {
	keyword string
	rule    statementRule
}

// bySecondKeyword reads two keywords, and then by the rule that the second names.
func bySecondKeyword(rules []keywordRule) statementRule {
	keywords := make([]string, len(rules))
	for i, r := range rules {
		keywords[i] = r.keyword
	}
	return func(p *parser) Expr {
		p.ident()
		return rules[p.choose(keywords)].rule(p)
	}
}

func (p *parser) topLevel() Expr {
	if rule, ok := lookUp(topLevelRules, p.word()); ok {
		return rule(p)
	}
	if p.atKeyword("ACCESS") {
		// ACCESS is not reserved, so it can also begin an expression.
		ahead := *p
		ahead.ident()
		if _, _, binds := ahead.infix(); ahead.atIdent() && binds == powerStatement {
			return byGrammar[accessGrammar](p)
		}
	}
	return p.statement()
}

// statement reads an expression where a statement stands.
func (p *parser) statement() Expr {
	start := p.pos
	e := p.expr()
	p.refuseAssignment(start, e)
	return e
}

func (p *parser) refuseAssignment(start int, e Expr) {
	if looksLikeAssignment(e) && p.src[start] == '$' {
		p.failAt(start, "write LET to set a parameter, or add parentheses to compare it")
	}
}

func looksLikeAssignment(e Expr) bool {
	if equal, ok := e.(*Binary); ok && equal.Op == OpEqual {
		_, ok = equal.Left.(*Param)
		return ok
	}
	return false
}

// nestedStatement reads the statement that word begins, or returns nil.
func (p *parser) nestedStatement(word string) Expr {
	rule, ok := lookUp(nestedRules, word)
	if !ok || strings.EqualFold(word, "SLEEP") && byteAt(p.src, p.spaceEnd(p.pos+len(word))) == '(' {
		return nil
	}
	if byteAt(p.src, p.pos+len(word)) == ':' {
		p.failAt(p.pos, "%s is a keyword; put it in backticks to use it as a name", word)
	}
	p.descend()
	statement := rule(p)
	p.nesting--
	return statement
}

// conditional reads IF in either spelling. It is no grammar, because its chain
// of branches has no bound and its bare names keep the meaning they have around it.
func (p *parser) conditional() Expr {
	node := &If{}
	p.expectKeyword("IF")
	cond := p.expr()
	braces := p.at("{")
	body := func() Expr {
		if braces {
			return p.block()
		}
		e := p.expr()
		p.eat(";")
		return e
	}
	for {
		if !braces && !p.eatKeyword("THEN") {
			p.expected("THEN or `{`")
		}
		node.Branches = append(node.Branches, Branch{Cond: cond, Then: body()})
		if !p.eatKeyword("ELSE") {
			break
		}
		if !p.eatKeyword("IF") {
			node.Else = body()
			break
		}
		cond = p.expr()
	}
	if !braces {
		p.expectKeyword("END")
	}
	return node
}

// unlessNone drops a clause that is set to NONE, which means the same.
func unlessNone(e Expr) Expr {
	if literal, ok := e.(*Literal); ok && literal.Value.IsNone() {
		return nil
	}
	return e
}

type hintGrammar struct {
	Names someIdents `parser:"'WITH' ( 'NOINDEX' | 'NO' 'INDEX' | 'INDEX' @@ )"`
}

func (g *hintGrammar) build() *IndexHint {
	if g == nil {
		return nil
	}
	return &IndexHint{Names: g.Names.List}
}

type groupGrammar struct {
	Keys someKeys `parser:"'GROUP' ( 'ALL' | 'BY'? @@ )"`
}

func (g *groupGrammar) build() *Group {
	if g == nil {
		return nil
	}
	return &Group{Keys: g.Keys.List}
}

// shapingGrammar is the clauses of a SELECT from WHERE to START.
type shapingGrammar struct {
	Where      Expr          `parser:"( 'WHERE' @@ )?"`
	Split      someKeys      `parser:"( 'SPLIT' 'ON'? @@ )?"`
	Group      *groupGrammar `parser:"@@?"`
	Order      anOrder       `parser:"( 'ORDER' 'BY'? @@ )?"`
	StartFirst Expr          `parser:"( 'START' 'AT'? @@ )?"`
	Limit      Expr          `parser:"( 'LIMIT' 'BY'? @@ )?"`
	Start      Expr          `parser:"( 'START' 'AT'? @@ )?"`
}

func (g *shapingGrammar) build(p *parser, start int, projection Projection) *Select {
	node := &Select{
		Projection: projection, Where: g.Where, Split: g.Split.List, Group: g.Group.build(),
		Order: g.Order.Order, Limit: g.Limit, Start: g.Start,
	}
	if g.StartFirst != nil {
		if node.Start = g.StartFirst; g.Start != nil {
			p.failAt(start, "this SELECT has two START clauses")
		}
	}
	p.checkKeys(start, node)
	return node
}

// checkKeys refuses SPLIT, GROUP and ORDER keys that the projection leaves out.
func (p *parser) checkKeys(start int, node *Select) {
	if node.Split != nil && node.Group != nil {
		p.failAt(start, "a SELECT cannot have both SPLIT and GROUP")
	}
	columns := node.Projection.Columns
	if node.Split == nil && node.Group == nil && node.Order == nil ||
		slices.ContainsFunc(columns, func(c Column) bool { return c.Expr == nil }) {
		return
	}
	selected := map[string]bool{}
	var longer []string // A GROUP key can also be the beginning of one of these paths.
	for _, column := range columns {
		if column.Alias != nil {
			selected[Print(column.Alias)] = true
		}
		switch e := column.Expr.(type) {
		case *Path:
			selected[Print(e)] = true
			if node.Group != nil {
				longer = append(longer, Print(e))
			}
		case *Literal:
			if e.Value.Kind() == value.KindString && column.Alias == nil {
				selected[Print(pathOf(e.Value.Str()))] = true
			}
		case *Call, *Param:
			selected[Print(ColumnName(e))] = true
		}
	}
	check := func(clause string, keys ...*Path) {
		for _, key := range keys {
			if name := Print(key); !selected[name] {
				p.failAt(start, "%s names `%s`, which is missing from the selection", clause, shorten(name))
			}
		}
	}
	check("SPLIT", node.Split...)
	if node.Group != nil {
		slices.Sort(longer)
		for _, key := range node.Group.Keys {
			if !beginsAny(longer, Print(key)) {
				check("GROUP BY", key)
			}
		}
	}
	if node.Order != nil {
		for _, term := range node.Order.Terms {
			check("ORDER BY", term.Path)
		}
	}
}

// beginsAny reports whether one of the sorted paths is key followed by more steps.
func beginsAny(paths []string, key string) bool {
	return slices.ContainsFunc([]string{".", "[", "-", "<", "…"}, func(step string) bool {
		i, _ := slices.BinarySearch(paths, key+step)
		return i < len(paths) && strings.HasPrefix(paths[i], key+step)
	})
}

type selectGrammar struct {
	Projection aProjection    `parser:"'SELECT' @@"`
	Omit       someExprs      `parser:"( 'OMIT' @@ )?"`
	Only       bool           `parser:"'FROM' @'ONLY'?"`
	From       someTables     `parser:"@@"`
	With       *hintGrammar   `parser:"@@?"`
	Shaping    shapingGrammar `parser:"@@"`
	Fetch      someFetches    `parser:"( 'FETCH' @@ )?"`
	Version    Expr           `parser:"( 'VERSION' @@ )?"`
	Timeout    Expr           `parser:"( 'TIMEOUT' @@ )?"`
	TempFiles  bool           `parser:"@'TEMPFILES'?"`
	Explain    *ExplainClause `parser:"@@?"`
}

func (g *selectGrammar) build(p *parser, start int) Expr {
	node := g.Shaping.build(p, start, g.Projection.Projection)
	node.Omit, node.Only, node.From, node.With = g.Omit.List, g.Only, g.From.List, g.With.build()
	node.Fetch, node.Version, node.Timeout = g.Fetch.List, g.Version, unlessNone(g.Timeout)
	node.TempFiles, node.Explain = g.TempFiles, g.Explain
	return node
}

// lookupGrammar is what stands in the parentheses of a lookup.
type lookupGrammar struct {
	Projection aProjection    `parser:"( 'SELECT' @@ 'FROM'"`
	From       someTargets    `parser:"  @@"`
	Shaping    shapingGrammar `parser:"  @@"`
	Targets    someTargets    `parser:"| @@"`
	Where      Expr           `parser:"  ( 'WHERE' @@ )?"`
	Limit      Expr           `parser:"  ( 'LIMIT' 'BY'? @@ )?"`
	Start      Expr           `parser:"  ( 'START' 'AT'? @@ )? )"`
	Alias      aPath          `parser:"( 'AS' @@ )?"`
}

func (g *lookupGrammar) fill(p *parser, part *LookupPart) {
	part.Targets, part.Alias = g.Targets.List, g.Alias.Path
	switch projection := g.Projection.Projection; {
	case projection.Columns != nil:
		part.Targets, part.Query = g.From.List, g.Shaping.build(p, p.pos, projection)
	case g.Where != nil || g.Limit != nil || g.Start != nil:
		part.Query = &Select{Where: g.Where, Limit: g.Limit, Start: g.Start}
	}
}

type dataGrammar struct {
	Set     someAssignments `parser:"  'SET' @@"`
	Unset   somePaths       `parser:"| 'UNSET' @@"`
	Content Expr            `parser:"| 'CONTENT' @@"`
	Merge   Expr            `parser:"| 'MERGE' @@"`
	Patch   Expr            `parser:"| 'PATCH' @@"`
	Replace Expr            `parser:"| 'REPLACE' @@"`
}

func (g *dataGrammar) build() *Data {
	if g == nil {
		return nil
	}
	return &Data{Set: g.Set.List, Unset: g.Unset.List, Content: g.Content, Merge: g.Merge, Patch: g.Patch, Replace: g.Replace}
}

var outputNames = []string{OutputNone: "NONE", OutputNull: "NULL", OutputDiff: "DIFF", OutputBefore: "BEFORE", OutputAfter: "AFTER"}

type outputGrammar struct {
	Kind       string      `parser:"'RETURN' ( @( 'NONE' | 'NULL' | 'DIFF' | 'BEFORE' | 'AFTER' )"`
	Projection aProjection `parser:"| @@ )"`
}

func (g *outputGrammar) build() *Output {
	if g == nil {
		return nil
	}
	return &Output{Kind: OutputKind(indexOf(outputNames, g.Kind)), Projection: g.Projection.Projection}
}

// indexOf finds a keyword that a grammar has matched, in any case.
func indexOf(keywords []string, matched string) int {
	return slices.Index(keywords, strings.ToUpper(matched))
}

var verbNames = []string{Create: "CREATE", Update: "UPDATE", Upsert: "UPSERT", Delete: "DELETE"}

type createGrammar struct {
	Only    bool           `parser:"'CREATE' @'ONLY'?"`
	Targets someTables     `parser:"@@"`
	Data    *dataGrammar   `parser:"@@?"`
	Output  *outputGrammar `parser:"@@?"`
	Version Expr           `parser:"( 'VERSION' @@ )?"`
	Timeout Expr           `parser:"( 'TIMEOUT' @@ )?"`
}

func (g *createGrammar) build(*parser, int) Expr {
	return &Mutation{
		Verb: Create, Only: g.Only, Targets: g.Targets.List, Data: g.Data.build(),
		Output: g.Output.build(), Version: g.Version, Timeout: unlessNone(g.Timeout),
	}
}

// targetsGrammar and filterGrammar are what UPDATE, UPSERT and DELETE share.
type targetsGrammar struct {
	Only    bool         `parser:"@'ONLY'?"`
	Targets someTables   `parser:"@@"`
	With    *hintGrammar `parser:"@@?"`
}

type filterGrammar struct {
	Where   Expr           `parser:"( 'WHERE' @@ )?"`
	Output  *outputGrammar `parser:"@@?"`
	Timeout Expr           `parser:"( 'TIMEOUT' @@ )?"`
	Explain *ExplainClause `parser:"@@?"`
}

func (g *filterGrammar) build(verb Verb, targets targetsGrammar, data *Data) Expr {
	return &Mutation{
		Verb: verb, Only: targets.Only, Targets: targets.Targets.List, With: targets.With.build(), Data: data,
		Where: g.Where, Output: g.Output.build(), Timeout: unlessNone(g.Timeout), Explain: g.Explain,
	}
}

type updateGrammar struct {
	Verb    string         `parser:"@( 'UPDATE' | 'UPSERT' )"`
	Targets targetsGrammar `parser:"@@"`
	Data    *dataGrammar   `parser:"@@?"`
	Filter  filterGrammar  `parser:"@@"`
}

func (g *updateGrammar) build(*parser, int) Expr {
	return g.Filter.build(Verb(indexOf(verbNames, g.Verb)), g.Targets, g.Data.build())
}

type deleteGrammar struct {
	Targets targetsGrammar `parser:"'DELETE' 'FROM'? @@"`
	Filter  filterGrammar  `parser:"@@"`
}

func (g *deleteGrammar) build(*parser, int) Expr { return g.Filter.build(Delete, g.Targets, nil) }

type insertGrammar struct {
	Relation    bool            `parser:"'INSERT' @'RELATION'?"`
	Ignore      bool            `parser:"@'IGNORE'?"`
	Into        aDestination    `parser:"( 'INTO' @@ )?"`
	Source      aSource         `parser:"@@"`
	OnDuplicate someAssignments `parser:"( 'ON' 'DUPLICATE' 'KEY' 'UPDATE' @@ )?"`
	Output      *outputGrammar  `parser:"@@?"`
	Version     Expr            `parser:"( 'VERSION' @@ )?"`
	Timeout     Expr            `parser:"( 'TIMEOUT' @@ )?"`
}

func (g *insertGrammar) build(*parser, int) Expr {
	node := &Insert{
		Relation: g.Relation, Ignore: g.Ignore, Into: g.Into.Expr, Value: g.Source.Expr,
		OnDuplicate: g.OnDuplicate.List, Output: g.Output.build(), Version: g.Version, Timeout: unlessNone(g.Timeout),
	}
	if rows, ok := node.Value.(*insertRows); ok {
		node.Value, node.Columns, node.Rows = nil, rows.columns, rows.rows
	}
	return node
}

type relateGrammar struct {
	Only     bool           `parser:"'RELATE' @'ONLY'?"`
	Relation aRelation      `parser:"@@"`
	Unique   bool           `parser:"@'UNIQUE'?"`
	Data     *dataGrammar   `parser:"@@?"`
	Output   *outputGrammar `parser:"@@?"`
	Timeout  Expr           `parser:"( 'TIMEOUT' @@ )?"`
}

func (g *relateGrammar) build(*parser, int) Expr {
	node := g.Relation.Relate
	node.Only, node.Unique, node.Data = g.Only, g.Unique, g.Data.build()
	node.Output, node.Timeout = g.Output.build(), unlessNone(g.Timeout)
	return node
}
