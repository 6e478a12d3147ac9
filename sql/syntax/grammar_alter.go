package syntax

import (
	"cmp"
	"strings"
)

var alterRules = []keywordRule{
	{"DATABASE", compaction(&AlterDatabase{Compact: true})},
	{"DB", compaction(&AlterDatabase{Compact: true})},
	{"FIELD", byGrammar[alterFieldGrammar]},
	{"INDEX", byGrammar[alterIndexGrammar]},
	{"NAMESPACE", compaction(&AlterNamespace{Compact: true})},
	{"NS", compaction(&AlterNamespace{Compact: true})},
	{"SEQUENCE", byGrammar[alterSequenceGrammar]},
	{"SYSTEM", byGrammar[alterSystemGrammar]},
	{"TABLE", byGrammar[alterTableGrammar]},
	{"TB", byGrammar[alterTableGrammar]},
}

// compaction is the rule for an ALTER whose one clause is COMPACT.
func compaction(statement Expr) statementRule {
	return func(p *parser) Expr {
		p.expectKeyword("COMPACT")
		return statement
	}
}

type ifExistsGrammar struct {
	Written bool `parser:"( @'IF' 'EXISTS' )?"`
}

// apply records one clause of an ALTER, if it sets or drops anything. Clauses
// apply in the order written, so the last one counts.
func (c *Change[T]) apply(set bool, to T, drop bool) {
	if set || drop {
		*c = Change[T]{Set: set, To: to, Drop: drop}
	}
}

type alterSystemGrammar struct {
	Clauses []struct {
		Compact bool `parser:"  @'COMPACT'"`
		Drop    bool `parser:"| 'DROP' @'QUERY_TIMEOUT'"`
		Timeout Expr `parser:"| 'QUERY_TIMEOUT' @@"`
	} `parser:"@@*"`
}

func (g *alterSystemGrammar) build(p *parser, _ int) Expr {
	if g.Clauses == nil {
		p.expected("COMPACT, QUERY_TIMEOUT or DROP")
	}
	node := &AlterSystem{}
	for _, c := range g.Clauses {
		node.Compact = node.Compact || c.Compact
		node.QueryTimeout.apply(c.Timeout != nil, c.Timeout, c.Drop)
	}
	return node
}

type tableChangeGrammar struct {
	Drop        string             `parser:"  'DROP' @( 'COMMENT' | 'CHANGEFEED' )"`
	Compact     bool               `parser:"| @'COMPACT'"`
	Schema      *schemaGrammar     `parser:"| @@"`
	Type        *tableTypeGrammar  `parser:"| @@"`
	ChangeFeed  *changeFeedGrammar `parser:"| @@"`
	Permissions tablePermissions   `parser:"| 'PERMISSIONS' @@"`
	Comment     aText              `parser:"| 'COMMENT' @@"`
}

type alterTableGrammar struct {
	IfExists ifExistsGrammar      `parser:"@@"`
	Name     aBareName            `parser:"@@"`
	Clauses  []tableChangeGrammar `parser:"@@*"`
}

func (g *alterTableGrammar) build(*parser, int) Expr {
	node := &AlterTable{IfExists: g.IfExists.Written, Name: g.Name.Expr}
	for _, c := range g.Clauses {
		drop := strings.ToUpper(c.Drop)
		node.Compact = node.Compact || c.Compact
		node.Type = cmp.Or(c.Type.build(), node.Type)
		node.Permissions = cmp.Or(c.Permissions.All, node.Permissions)
		node.ChangeFeed.apply(c.ChangeFeed != nil, c.ChangeFeed.build(), drop == "CHANGEFEED")
		node.Comment.apply(c.Comment.Expr != nil, c.Comment.Expr, drop == "COMMENT")
		if c.Schema != nil {
			node.Schemafull = &c.Schema.Full
		}
	}
	return node
}

type fieldChangeGrammar struct {
	Drop        string            `parser:"  'DROP' @( 'TYPE' | 'FLEXIBLE' | 'READONLY' | 'VALUE' | 'ASSERT' | 'DEFAULT' | 'COMMENT' | 'REFERENCE' )"`
	Type        aType             `parser:"| 'TYPE' @@"`
	Flexible    bool              `parser:"| @'FLEXIBLE'"`
	ReadOnly    bool              `parser:"| @'READONLY'"`
	Value       Expr              `parser:"| 'VALUE' @@"`
	Assert      Expr              `parser:"| 'ASSERT' @@"`
	Always      bool              `parser:"| 'DEFAULT' @'ALWAYS'?"`
	Default     Expr              `parser:"  @@"`
	Reference   *referenceGrammar `parser:"| @@"`
	Permissions newPermissions    `parser:"| 'PERMISSIONS' @@"`
	Comment     aText             `parser:"| 'COMMENT' @@"`
}

type alterFieldGrammar struct {
	IfExists ifExistsGrammar      `parser:"@@"`
	Name     aPath                `parser:"@@"`
	On       onTableGrammar       `parser:"@@"`
	Clauses  []fieldChangeGrammar `parser:"@@*"`
}

// newPermissions are a field's in ALTER, which allows nothing that they leave out.
type newPermissions struct{ All *Permissions }

func (o *newPermissions) Parse(t tokens) error {
	return handOver(t, &o.All, func(p *parser) *Permissions { return p.permissions(permissionNames[:3], Permission{}) })
}

func (g *alterFieldGrammar) build(*parser, int) Expr {
	node := &AlterField{IfExists: g.IfExists.Written, Name: g.Name.Path, Table: g.On.Table.Expr}
	for _, c := range g.Clauses {
		drop := strings.ToUpper(c.Drop)
		node.Type.apply(c.Type.Type != nil, c.Type.Type, drop == "TYPE")
		node.Flexible.apply(c.Flexible, struct{}{}, drop == "FLEXIBLE")
		node.ReadOnly.apply(c.ReadOnly, struct{}{}, drop == "READONLY")
		node.Value.apply(c.Value != nil, c.Value, drop == "VALUE")
		node.Assert.apply(c.Assert != nil, c.Assert, drop == "ASSERT")
		node.Default.apply(c.Default != nil, c.Default, drop == "DEFAULT")
		node.Reference.apply(c.Reference != nil, c.Reference.build(), drop == "REFERENCE")
		node.Comment.apply(c.Comment.Expr != nil, c.Comment.Expr, drop == "COMMENT")
		node.Permissions = cmp.Or(c.Permissions.All, node.Permissions)
		if c.Default != nil || drop == "DEFAULT" {
			node.DefaultAlways = c.Always
		}
	}
	return node
}

type alterIndexGrammar struct {
	IfExists ifExistsGrammar `parser:"@@"`
	Name     aBareName       `parser:"@@"`
	On       onTableGrammar  `parser:"@@"`
	Clauses  []struct {
		Prepare bool  `parser:"  @'PREPARE' 'REMOVE'"`
		Drop    bool  `parser:"| @'DROP' 'COMMENT'"`
		Comment aText `parser:"| 'COMMENT' @@"`
	} `parser:"@@*"`
}

func (g *alterIndexGrammar) build(p *parser, _ int) Expr {
	if g.Clauses == nil {
		p.expected("PREPARE REMOVE, COMMENT or DROP COMMENT")
	}
	node := &AlterIndex{IfExists: g.IfExists.Written, Name: g.Name.Expr, Table: g.On.Table.Expr}
	for _, c := range g.Clauses {
		node.PrepareRemove = node.PrepareRemove || c.Prepare
		node.Comment.apply(c.Comment.Expr != nil, c.Comment.Expr, c.Drop)
	}
	return node
}

type alterSequenceGrammar struct {
	IfExists ifExistsGrammar `parser:"@@"`
	Name     aBareName       `parser:"@@"`
	Timeout  Expr            `parser:"( 'TIMEOUT' @@ )?"`
}

func (g *alterSequenceGrammar) build(*parser, int) Expr {
	return &AlterSequence{IfExists: g.IfExists.Written, Name: g.Name.Expr, Timeout: g.Timeout}
}

var entityNames = []string{
	EntityNamespace: "NAMESPACE", EntityDatabase: "DATABASE", EntityTable: "TABLE", EntityField: "FIELD",
	EntityIndex: "INDEX", EntityEvent: "EVENT", EntityFunction: "FUNCTION", EntityParam: "PARAM",
	EntityAnalyzer: "ANALYZER", EntitySequence: "SEQUENCE", EntityUser: "USER", EntityAccess: "ACCESS",
	EntityAPI: "API", EntityBucket: "BUCKET", EntityConfig: "CONFIG", EntityModule: "MODULE",
}

// String returns the entity's keyword.
func (e Entity) String() string { return entityNames[e] }

// spelledOut returns the long form of a keyword, in upper case.
func spelledOut(keyword string) string {
	switch keyword = strings.ToUpper(keyword); keyword {
	case "KV":
		return "ROOT"
	case "NS":
		return "NAMESPACE"
	case "DB":
		return "DATABASE"
	case "TB":
		return "TABLE"
	}
	return keyword
}

type removeGrammar struct {
	Container string          `parser:"'REMOVE' ( @( 'NAMESPACE' | 'NS' | 'DATABASE' | 'DB' | 'TABLE' | 'TB' )"`
	Expunge   bool            `parser:"  ( 'AND' @'EXPUNGE' )?"`
	Other     string          `parser:"| @( 'ACCESS' | 'ANALYZER' | 'API' | 'BUCKET' | 'CONFIG' | 'EVENT' | 'FIELD' | 'FUNCTION' | 'INDEX' | 'MODULE' | 'PARAM' | 'SEQUENCE' | 'USER' ) )"`
	IfExists  ifExistsGrammar `parser:"@@"`
}

// build goes on to read the name, whose form depends on the entity.
func (g *removeGrammar) build(p *parser, _ int) Expr {
	node := &Remove{Entity: Entity(indexOf(entityNames, spelledOut(g.Container+g.Other))), Expunge: g.Expunge, IfExists: g.IfExists.Written}
	switch node.Entity {
	case EntityField, EntityAPI:
		node.Name = p.fieldExpr()
	case EntityFunction:
		if node.Name = stringNode(nameAfter("fn")(p)); p.eat("(") {
			p.expect(")")
		}
	case EntityModule:
		node.Name = stringNode(nameAfter("mod")(p))
	case EntityParam:
		node.Name = stringNode(p.paramName())
	case EntityConfig:
		node.Name = stringNode(p.oneOf("API", "GRAPHQL", "DEFAULT"))
	default:
		node.Name = p.nameExpr()
	}
	switch node.Entity {
	case EntityField, EntityIndex, EntityEvent:
		node.Table = parseStatement[onTableGrammar](p).Table.Expr
	case EntityUser, EntityAccess:
		p.expectKeyword("ON")
		node.Level = *p.level()
	}
	return node
}

type rebuildGrammar struct {
	IfExists     ifExistsGrammar `parser:"'REBUILD' 'INDEX' @@"`
	Name         aName           `parser:"@@"`
	On           onTableGrammar  `parser:"@@"`
	Concurrently bool            `parser:"@'CONCURRENTLY'?"`
}

func (g *rebuildGrammar) build(*parser, int) Expr {
	return &Rebuild{IfExists: g.IfExists.Written, Name: g.Name.Expr, Table: g.On.Table.Expr, Concurrently: g.Concurrently}
}

var infoTargetNames = []string{
	InfoRoot: "ROOT", InfoNamespace: "NAMESPACE", InfoDatabase: "DATABASE", InfoTable: "TABLE", InfoUser: "USER", InfoIndex: "INDEX",
}

type infoGrammar struct {
	Scope     string         `parser:"'INFO' 'FOR' ( @( 'ROOT' | 'KV' | 'NAMESPACE' | 'NS' | 'DATABASE' | 'DB' )"`
	Table     aName          `parser:"| ( 'TABLE' | 'TB' ) @@"`
	User      aName          `parser:"| 'USER' @@"`
	Level     aLevel         `parser:"  ( 'ON' @@ )?"`
	Index     aName          `parser:"| 'INDEX' @@"`
	On        onTableGrammar `parser:"  @@ )"`
	Version   Expr           `parser:"( 'VERSION' @@ )?"`
	Structure bool           `parser:"@'STRUCTURE'?"`
}

func (g *infoGrammar) build(p *parser, start int) Expr {
	node := &Info{Level: g.Level.Level, Table: g.On.Table.Expr, Version: g.Version, Structure: g.Structure}
	switch {
	case g.Table.Expr != nil:
		node.Target, node.Name = InfoTable, g.Table.Expr
	case g.User.Expr != nil:
		node.Target, node.Name = InfoUser, g.User.Expr
	case g.Index.Expr != nil:
		node.Target, node.Name = InfoIndex, g.Index.Expr
	default:
		node.Target = InfoTarget(indexOf(infoTargetNames, spelledOut(g.Scope)))
	}
	if g.Version != nil && node.Target != InfoDatabase && node.Target != InfoTable {
		p.failAt(start, "only INFO FOR DATABASE and INFO FOR TABLE take a VERSION")
	}
	return node
}
