package syntax

import (
	"cmp"
	"math"
	"strings"

	"github.com/varodb/varo/sql/value"
)

var defineRules = []keywordRule{
	{"ACCESS", byGrammar[defineAccessGrammar]},
	{"ANALYZER", byGrammar[defineAnalyzerGrammar]},
	{"API", byGrammar[defineAPIGrammar]},
	{"BUCKET", byGrammar[defineBucketGrammar]},
	{"CONFIG", byGrammar[defineConfigGrammar]},
	{"DATABASE", byGrammar[defineDatabaseGrammar]},
	{"DB", byGrammar[defineDatabaseGrammar]},
	{"EVENT", byGrammar[defineEventGrammar]},
	{"FIELD", byGrammar[defineFieldGrammar]},
	{"FUNCTION", byGrammar[defineFunctionGrammar]},
	{"INDEX", byGrammar[defineIndexGrammar]},
	{"MODULE", byGrammar[defineModuleGrammar]},
	{"NAMESPACE", byGrammar[defineNamespaceGrammar]},
	{"NS", byGrammar[defineNamespaceGrammar]},
	{"PARAM", byGrammar[defineParamGrammar]},
	{"SEQUENCE", byGrammar[defineSequenceGrammar]},
	{"TABLE", byGrammar[defineTableGrammar]},
	{"TB", byGrammar[defineTableGrammar]},
	{"USER", byGrammar[defineUserGrammar]},
}

type modeGrammar struct {
	IfNotExists bool `parser:"( @'IF' 'NOT' 'EXISTS'"`
	Overwrite   bool `parser:"| @'OVERWRITE' )?"`
}

func (g modeGrammar) build() DefineMode {
	switch {
	case g.IfNotExists:
		return DefineIfNotExists
	case g.Overwrite:
		return DefineOverwrite
	}
	return DefineNew
}

// onTableGrammar names the table of a field, an index or an event.
type onTableGrammar struct {
	Table aName `parser:"'ON' ( 'TABLE' | 'TB' )? @@"`
}

func (p *parser) permission() Permission {
	if kind := p.oneOf("NONE", "FULL", "WHERE"); kind != "WHERE" {
		return Permission{Full: kind == "FULL"}
	}
	return Permission{Where: p.fieldExpr()}
}

// aPermission is one permission, for a thing that has no others.
type aPermission struct{ Permission Permission }

func (o *aPermission) Parse(t tokens) error { return handOver(t, &o.Permission, (*parser).permission) }

func (o *aPermission) orFull() Permission {
	if o == nil {
		return Permission{Full: true}
	}
	return o.Permission
}

var permissionNames = []string{"select", "create", "update", "delete"}

// each returns the permissions in the order of permissionNames.
func (all *Permissions) each() []*Permission {
	return []*Permission{&all.Select, &all.Create, &all.Update, &all.Delete}
}

func allPermissions(one Permission) *Permissions { return &Permissions{one, one, one, one} }

// permissions reads what follows PERMISSIONS. Only the actions named can be set.
func (p *parser) permissions(actions []string, leftOut Permission) *Permissions {
	all := allPermissions(leftOut)
	if kind := p.oneOf("NONE", "FULL", "FOR"); kind != "FOR" {
		for _, permission := range all.each()[:len(actions)] {
			permission.Full = kind == "FULL"
		}
		return all
	}
	for more := true; more; more = p.eatKeyword("FOR") {
		chosen := commas(p, func(p *parser) int { return p.choose(actions) })
		permission := p.permission()
		for _, action := range chosen {
			*all.each()[action] = permission
		}
		p.eat(",")
	}
	return all
}

type (
	tablePermissions struct{ All *Permissions }
	fieldPermissions struct{ All *Permissions }
)

func (o *tablePermissions) Parse(t tokens) error {
	return handOver(t, &o.All, func(p *parser) *Permissions { return p.permissions(permissionNames, Permission{}) })
}

func (o *fieldPermissions) Parse(t tokens) error {
	return handOver(t, &o.All, func(p *parser) *Permissions { return p.permissions(permissionNames[:3], Permission{Full: true}) })
}

type changeFeedGrammar struct {
	Expiry   aDuration `parser:"'CHANGEFEED' @@"`
	Original bool      `parser:"( 'INCLUDE' @'ORIGINAL' )?"`
}

func (g *changeFeedGrammar) build() *ChangeFeed {
	if g == nil {
		return nil
	}
	return &ChangeFeed{Expiry: g.Expiry.Value, Original: g.Original}
}

type defineNamespaceGrammar struct {
	Mode    modeGrammar `parser:"@@"`
	Name    aName       `parser:"@@"`
	Comment Expr        `parser:"( 'COMMENT' @@ )*"`
}

func (g *defineNamespaceGrammar) build(*parser, int) Expr {
	return &DefineNamespace{Mode: g.Mode.build(), Name: g.Name.Expr, Comment: unlessNone(g.Comment)}
}

type defineDatabaseGrammar struct {
	Mode       modeGrammar        `parser:"@@"`
	Name       aName              `parser:"@@"`
	Strict     bool               `parser:"( @'STRICT'"`
	ChangeFeed *changeFeedGrammar `parser:"| @@"`
	Comment    Expr               `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineDatabaseGrammar) build(*parser, int) Expr {
	return &DefineDatabase{
		Mode: g.Mode.build(), Name: g.Name.Expr, Strict: g.Strict,
		ChangeFeed: g.ChangeFeed.build(), Comment: unlessNone(g.Comment),
	}
}

var tableKindNames = []string{TableAny: "ANY", TableNormal: "NORMAL", TableRelation: "RELATION"}

type tableTypeGrammar struct {
	Kind     string      `parser:"'TYPE' ( @( 'ANY' | 'NORMAL' ) | @'RELATION'"`
	In       someChoices `parser:"( ( 'IN' | 'FROM' ) @@"`
	Out      someChoices `parser:"| ( 'OUT' | 'TO' ) @@ )*"`
	Enforced bool        `parser:"@'ENFORCED'? )"`
}

func (g *tableTypeGrammar) build() *TableType {
	if g == nil {
		return nil
	}
	return &TableType{Kind: TableKind(indexOf(tableKindNames, g.Kind)), In: g.In.List, Out: g.Out.List, Enforced: g.Enforced}
}

// schemaGrammar is SCHEMAFULL or SCHEMALESS. The last one written counts.
type schemaGrammar struct {
	Full bool `parser:"@( 'SCHEMAFULL' | 'SCHEMAFUL' ) | 'SCHEMALESS'"`
}

type selectViewGrammar struct {
	Projection aProjection   `parser:"'SELECT' @@"`
	From       someIdents    `parser:"'FROM' @@"`
	Where      Expr          `parser:"( 'WHERE' @@ )?"`
	Group      *groupGrammar `parser:"@@?"`
}

type defineTableGrammar struct {
	Mode        modeGrammar        `parser:"@@"`
	Name        aName              `parser:"@@"`
	Drop        bool               `parser:"( @'DROP'"`
	Schemas     []schemaGrammar    `parser:"| @@"`
	Type        *tableTypeGrammar  `parser:"| @@"`
	View        *selectViewGrammar `parser:"| 'AS' ( '(' @@ ')' | @@ )"`
	ChangeFeed  *changeFeedGrammar `parser:"| @@"`
	Permissions tablePermissions   `parser:"| 'PERMISSIONS' @@"`
	Comment     Expr               `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineTableGrammar) build(p *parser, start int) Expr {
	node := &DefineTable{
		Mode: g.Mode.build(), Name: g.Name.Expr, Drop: g.Drop, ChangeFeed: g.ChangeFeed.build(),
		Permissions: *cmp.Or(g.Permissions.All, &Permissions{}), Comment: unlessNone(g.Comment),
	}
	for _, schema := range g.Schemas {
		if node.Schemafull = schema.Full; schema.Full {
			node.Type.Kind = TableNormal
		}
	}
	if g.Type != nil {
		node.Type = *g.Type.build()
	}
	if view := g.View; view != nil {
		node.View = &Select{Projection: view.Projection.Projection, Where: view.Where, Group: view.Group.build()}
		for _, name := range view.From.List {
			node.View.From = append(node.View.From, &TableName{Name: name})
		}
		p.checkKeys(start, node.View)
	}
	return node
}

var onDeleteNames = []string{
	OnDeleteIgnore: "IGNORE", OnDeleteReject: "REJECT", OnDeleteCascade: "CASCADE", OnDeleteUnset: "UNSET", OnDeleteThen: "THEN",
}

type referenceGrammar struct {
	OnDelete string `parser:"'REFERENCE' ( 'ON' 'DELETE' ( @( 'IGNORE' | 'REJECT' | 'CASCADE' | 'UNSET' ) | @'THEN'"`
	Then     Expr   `parser:"@@ ) )?"`
}

func (g *referenceGrammar) build() *Reference {
	if g == nil {
		return nil
	}
	return &Reference{OnDelete: OnDelete(indexOf(onDeleteNames, cmp.Or(g.OnDelete, "IGNORE"))), Then: g.Then}
}

type defineFieldGrammar struct {
	Mode          modeGrammar       `parser:"@@"`
	Name          Expr              `parser:"@@"`
	On            onTableGrammar    `parser:"@@"`
	Type          aType             `parser:"( 'TYPE' @@"`
	Flexible      bool              `parser:"  @'FLEXIBLE'?"`
	StrayFlexible bool              `parser:"| @'FLEXIBLE'"`
	ReadOnly      bool              `parser:"| @'READONLY'"`
	Always        bool              `parser:"| 'DEFAULT' @'ALWAYS'?"`
	Default       Expr              `parser:"  @@"`
	Value         Expr              `parser:"| 'VALUE' @@"`
	Assert        Expr              `parser:"| 'ASSERT' @@"`
	Computed      Expr              `parser:"| 'COMPUTED' @@"`
	Reference     *referenceGrammar `parser:"| @@"`
	Permissions   fieldPermissions  `parser:"| 'PERMISSIONS' @@"`
	Comment       Expr              `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineFieldGrammar) build(p *parser, start int) Expr {
	if g.StrayFlexible {
		p.failAt(start, "FLEXIBLE comes right after the type, as in TYPE object FLEXIBLE")
	}
	if g.Flexible && !holdsObject(g.Type.Type) {
		p.failAt(start, "FLEXIBLE needs a type that holds an object")
	}
	return &DefineField{
		Mode: g.Mode.build(), Name: g.Name, Table: g.On.Table.Expr, Type: g.Type.Type, Flexible: g.Flexible,
		ReadOnly: g.ReadOnly, Default: g.Default, DefaultAlways: g.Always, Value: g.Value, Assert: g.Assert,
		Computed: g.Computed, Reference: g.Reference.build(), Comment: unlessNone(g.Comment),
		Permissions: *cmp.Or(g.Permissions.All, allPermissions(Permission{Full: true})),
	}
}

type fullTextGrammar struct {
	Analyzer   *anIdent `parser:"'FULLTEXT' ( 'ANALYZER' @@"`
	K1         *aFloat  `parser:"| 'BM25' ( '(' @@"`
	B          *aFloat  `parser:"  ',' @@ ')' )?"`
	Highlights bool     `parser:"| @'HIGHLIGHTS' )*"`
}

func (g *fullTextGrammar) build() *FullTextIndex {
	return &FullTextIndex{
		Analyzer: cmp.Or(g.Analyzer, &anIdent{"like"}).Name,
		K1:       cmp.Or(g.K1, &aFloat{1.2}).F, B: cmp.Or(g.B, &aFloat{0.75}).F, Highlights: g.Highlights,
	}
}

type vectorTypeGrammar struct {
	Name string `parser:"'TYPE' @( 'F64' | 'F32' | 'I64' | 'I32' | 'I16' )"`
}

type hnswGrammar struct {
	Dimension aCount            `parser:"'HNSW' 'DIMENSION' @@"`
	Distance  aDistance         `parser:"( ( 'DIST' | 'DISTANCE' ) @@"`
	Type      vectorTypeGrammar `parser:"| @@"`
	EFC       *aCount           `parser:"| 'EFC' @@"`
	M         *aCount           `parser:"| 'M' @@"`
	M0        *aCount           `parser:"| 'M0' @@"`
	LM        *aFloat           `parser:"| 'LM' @@"`
	Extend    bool              `parser:"| @'EXTEND_CANDIDATES'"`
	Keep      bool              `parser:"| @'KEEP_PRUNED_CONNECTIONS'"`
	Hashed    bool              `parser:"| @'HASHED_VECTOR' )*"`
}

func (o *aCount) or(otherwise int) int {
	if o == nil {
		return otherwise
	}
	return o.N
}

func (g *hnswGrammar) build(p *parser, start int) *HNSWIndex {
	m := g.M.or(12)
	index := &HNSWIndex{
		Dimension: g.Dimension.N, EFC: g.EFC.or(150), M: m, M0: g.M0.or(2 * m),
		LM:       cmp.Or(g.LM, &aFloat{1 / math.Log(float64(max(m, 2)))}).F,
		Type:     strings.ToUpper(cmp.Or(g.Type.Name, "F32")),
		Distance: cmp.Or(g.Distance.Distance, Distance{Name: "EUCLIDEAN"}),

		ExtendCandidates: g.Extend, KeepPrunedConnections: g.Keep, HashedVector: g.Hashed,
	}
	if m > math.MaxInt8 || index.M0 > math.MaxUint8 || max(index.Dimension, index.EFC) > math.MaxUint16 {
		p.failAt(start, "an HNSW index takes M up to 127, M0 up to 255, and DIMENSION and EFC up to 65535")
	}
	return index
}

// indexKindGrammar is one kind of index. The last one written counts.
type indexKindGrammar struct {
	Unique   bool             `parser:"  @'UNIQUE'"`
	Count    *CountIndex      `parser:"| @@"`
	FullText *fullTextGrammar `parser:"| @@"`
	HNSW     *hnswGrammar     `parser:"| @@"`
}

type defineIndexGrammar struct {
	Mode         modeGrammar      `parser:"@@"`
	Name         aName            `parser:"@@"`
	On           onTableGrammar   `parser:"@@"`
	Columns      someExprs        `parser:"( ( 'FIELDS' | 'COLUMNS' ) @@"`
	Kind         indexKindGrammar `parser:"| @@"`
	Concurrently bool             `parser:"| @'CONCURRENTLY'"`
	Comment      Expr             `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineIndexGrammar) build(p *parser, start int) Expr {
	node := &DefineIndex{
		Mode: g.Mode.build(), Name: g.Name.Expr, Table: g.On.Table.Expr, Columns: g.Columns.List,
		Unique: g.Kind.Unique, Count: g.Kind.Count, Concurrently: g.Concurrently, Comment: unlessNone(g.Comment),
	}
	if g.Kind.FullText != nil {
		node.FullText = g.Kind.FullText.build()
	}
	if g.Kind.HNSW != nil {
		node.HNSW = g.Kind.HNSW.build(p, start)
	}
	switch columns := len(node.Columns); {
	case node.Count != nil && columns > 0:
		p.failAt(start, "a COUNT index takes no FIELDS")
	case node.Count == nil && columns == 0:
		p.failAt(start, "expected FIELDS and the fields to index")
	case (node.FullText != nil || node.HNSW != nil) && columns > 1:
		p.failAt(start, "a FULLTEXT or HNSW index takes one field, found %d", columns)
	}
	return node
}

type defineEventGrammar struct {
	Mode     modeGrammar    `parser:"@@"`
	Name     aName          `parser:"@@"`
	On       onTableGrammar `parser:"@@"`
	Async    bool           `parser:"( @'ASYNC'"`
	Retry    *aCount        `parser:"| 'RETRY' @@"`
	MaxDepth *aCount        `parser:"| 'MAXDEPTH' @@"`
	When     Expr           `parser:"| 'WHEN' @@"`
	Then     someExprs      `parser:"| 'THEN' @@"`
	Comment  Expr           `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineEventGrammar) build(p *parser, start int) Expr {
	node := &DefineEvent{
		Mode: g.Mode.build(), Name: g.Name.Expr, Table: g.On.Table.Expr,
		When: cmp.Or[Expr](g.When, &Literal{Value: value.Bool(true)}), Then: g.Then.List, Comment: unlessNone(g.Comment),
	}
	switch {
	case node.Then == nil:
		p.expected("THEN and what the event does")
	case g.Async:
		node.Async = &AsyncEvent{Retry: g.Retry.or(1), MaxDepth: g.MaxDepth.or(3)}
	case g.Retry != nil || g.MaxDepth != nil:
		p.failAt(start, "RETRY and MAXDEPTH are for an ASYNC event")
	}
	return node
}

// detailsGrammar is the clauses that end a function or a module.
type detailsGrammar struct {
	Permission *aPermission `parser:"( 'PERMISSIONS' @@"`
	Comment    Expr         `parser:"| 'COMMENT' @@ )*"`
}

type defineFunctionGrammar struct {
	Mode    modeGrammar    `parser:"@@"`
	Name    aFunction      `parser:"@@"`
	Params  someParams     `parser:"@@"`
	Returns aResult        `parser:"@@"`
	Body    aBlock         `parser:"@@"`
	Details detailsGrammar `parser:"@@"`
}

func (g *defineFunctionGrammar) build(*parser, int) Expr {
	return &DefineFunction{
		Mode: g.Mode.build(), Name: g.Name.Name, Params: g.Params.List, Returns: g.Returns.Type, Body: g.Body.Block,
		Permission: g.Details.Permission.orFull(), Comment: unlessNone(g.Details.Comment),
	}
}

type defineModuleGrammar struct {
	Mode    modeGrammar    `parser:"@@"`
	Name    aModule        `parser:"@@"`
	Source  Expr           `parser:"'AS' @@"`
	Details detailsGrammar `parser:"@@"`
}

func (g *defineModuleGrammar) build(*parser, int) Expr {
	return &DefineModule{
		Mode: g.Mode.build(), Name: g.Name.Name, Source: g.Source,
		Permission: g.Details.Permission.orFull(), Comment: unlessNone(g.Details.Comment),
	}
}

type defineParamGrammar struct {
	Mode       modeGrammar  `parser:"@@"`
	Name       aParam       `parser:"@@"`
	Value      Expr         `parser:"( 'VALUE' @@"`
	Permission *aPermission `parser:"| 'PERMISSIONS' @@"`
	Comment    Expr         `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineParamGrammar) build(*parser, int) Expr {
	return &DefineParam{
		Mode: g.Mode.build(), Name: g.Name.Name, Value: cmp.Or[Expr](g.Value, &Literal{}),
		Permission: g.Permission.orFull(), Comment: unlessNone(g.Comment),
	}
}

type defineAnalyzerGrammar struct {
	Mode       modeGrammar    `parser:"@@"`
	Name       aName          `parser:"@@"`
	Function   aFunction      `parser:"( 'FUNCTION' @@"`
	Tokenizers someTokenizers `parser:"| 'TOKENIZERS' @@"`
	Filters    someFilters    `parser:"| 'FILTERS' @@"`
	Comment    Expr           `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineAnalyzerGrammar) build(*parser, int) Expr {
	return &DefineAnalyzer{
		Mode: g.Mode.build(), Name: g.Name.Expr, Function: g.Function.Name,
		Tokenizers: g.Tokenizers.List, Filters: g.Filters.List, Comment: unlessNone(g.Comment),
	}
}

type defineSequenceGrammar struct {
	Mode    modeGrammar `parser:"@@"`
	Name    aName       `parser:"@@"`
	Batch   Expr        `parser:"( 'BATCH' @@ )?"`
	Start   Expr        `parser:"( 'START' @@ )?"`
	Timeout Expr        `parser:"( 'TIMEOUT' @@ )?"`
}

func (g *defineSequenceGrammar) build(*parser, int) Expr {
	return &DefineSequence{
		Mode: g.Mode.build(), Name: g.Name.Expr,
		Batch: cmp.Or(g.Batch, intNode(1000)), Start: cmp.Or(g.Start, intNode(0)), Timeout: unlessNone(g.Timeout),
	}
}

type defineBucketGrammar struct {
	Mode       modeGrammar  `parser:"@@"`
	Name       aName        `parser:"@@"`
	Backend    Expr         `parser:"( 'BACKEND' @@"`
	ReadOnly   bool         `parser:"| @'READONLY'"`
	Permission *aPermission `parser:"| 'PERMISSIONS' @@"`
	Comment    Expr         `parser:"| 'COMMENT' @@ )*"`
}

func (g *defineBucketGrammar) build(*parser, int) Expr {
	return &DefineBucket{
		Mode: g.Mode.build(), Name: g.Name.Expr, Backend: g.Backend, ReadOnly: g.ReadOnly,
		Permission: g.Permission.orFull(), Comment: unlessNone(g.Comment),
	}
}
