package syntax

import (
	"slices"

	"github.com/varodb/varo/sql/value"
)

// stringOf returns the text of a string Literal.
func stringOf(e Expr) (string, bool) {
	if literal, ok := e.(*Literal); ok && literal.Value.Kind() == value.KindString {
		return literal.Value.Str(), true
	}
	return "", false
}

// name prints prefix and a name that may be an expression, unless that is nil.
func (p *printer) name(prefix string, e Expr, keywords ...string) {
	if name, ok := stringOf(e); ok {
		e = pathOf(name)
	}
	p.clauseAvoiding(prefix, e, keywords...)
}

var modeTexts = [...]string{DefineIfNotExists: " IF NOT EXISTS", DefineOverwrite: " OVERWRITE"}

func (p *printer) define(entity Entity, mode DefineMode) {
	p.write("DEFINE ", entity.String(), modeTexts[mode])
}

func (p *printer) defineNamed(entity Entity, mode DefineMode, name Expr) {
	p.define(entity, mode)
	p.name(" ", name, "OVERWRITE")
}

func (p *printer) onTable(table Expr) { p.name(" ON ", table, "TB") }

func (p *printer) comment(e Expr) { p.clause(" COMMENT ", unlessNone(e)) }

func (p *printer) permission(prefix string, permission Permission) {
	p.write(prefix)
	switch {
	case permission.Where != nil:
		p.clause(" WHERE ", permission.Where)
	case permission.Full:
		p.write(" FULL")
	default:
		p.write(" NONE")
	}
}

// permissions prints the permissions for actions, and joins those that are the same.
func (p *printer) permissions(all Permissions, actions []string) {
	type group struct {
		actions []string
		text    string
	}
	var groups []group
	for i, action := range actions {
		var one printer
		one.permission("", *all.each()[i])
		text := string(one.text)
		if same := slices.IndexFunc(groups, func(g group) bool { return g.text == text }); same >= 0 {
			groups[same].actions = append(groups[same].actions, action)
		} else {
			groups = append(groups, group{[]string{action}, text})
		}
	}
	// NONE is short for all four actions only, and a field has three.
	if len(groups) == 1 && all.Select.Where == nil && (all.Select.Full || len(actions) == len(permissionNames)) {
		p.write(" PERMISSIONS", groups[0].text)
		return
	}
	list(p, " PERMISSIONS ", groups, func(g group) {
		p.keywords("FOR ", g.actions)
		p.write(g.text)
	})
}

func (p *printer) keywords(prefix string, keywords []string) {
	list(p, prefix, keywords, func(keyword string) { p.write(keyword) })
}

func (p *printer) changeFeed(feed *ChangeFeed) {
	if feed != nil {
		p.write(" CHANGEFEED ")
		p.value(feed.Expiry)
		p.writeIf(feed.Original, " INCLUDE ORIGINAL")
	}
}

func (e *DefineNamespace) print(p *printer) {
	p.defineNamed(EntityNamespace, e.Mode, e.Name)
	p.comment(e.Comment)
}

func (e *DefineDatabase) print(p *printer) {
	p.defineNamed(EntityDatabase, e.Mode, e.Name)
	p.writeIf(e.Strict, " STRICT")
	p.comment(e.Comment)
	p.changeFeed(e.ChangeFeed)
}

func (p *printer) tableType(t TableType) {
	p.write(" TYPE ", tableKindNames[t.Kind])
	p.writeIf(len(t.In) > 0, " IN ")
	join(p, " | ", t.In, p.word)
	p.writeIf(len(t.Out) > 0, " OUT ")
	join(p, " | ", t.Out, p.word)
	p.writeIf(t.Enforced, " ENFORCED")
}

func (p *printer) schemafull(full bool) {
	p.writeIf(full, " SCHEMAFULL")
	p.writeIf(!full, " SCHEMALESS")
}

func (e *DefineTable) print(p *printer) {
	p.defineNamed(EntityTable, e.Mode, e.Name)
	p.tableType(e.Type)
	p.writeIf(e.Drop, " DROP")
	p.schemafull(e.Schemafull)
	p.comment(e.Comment)
	if e.View != nil {
		p.write(" AS ")
		e.View.print(p)
	}
	p.changeFeed(e.ChangeFeed)
	p.permissions(e.Permissions, permissionNames)
}

func (p *printer) fieldDefault(e Expr, always bool) {
	if always {
		p.clause(" DEFAULT ALWAYS ", e)
	} else {
		p.clauseAvoiding(" DEFAULT ", e, "ALWAYS")
	}
}

func (p *printer) reference(reference *Reference) {
	if reference != nil {
		p.write(" REFERENCE ON DELETE ", onDeleteNames[reference.OnDelete])
		p.clause(" ", reference.Then)
	}
}

func (e *DefineField) print(p *printer) {
	p.define(EntityField, e.Mode)
	p.clauseAvoiding(" ", e.Name, "OVERWRITE")
	p.onTable(e.Table)
	if e.Type != nil {
		p.write(" TYPE ", e.Type.String())
		p.writeIf(e.Flexible, " FLEXIBLE")
	}
	p.fieldDefault(e.Default, e.DefaultAlways)
	p.writeIf(e.ReadOnly, " READONLY")
	p.clause(" VALUE ", e.Value)
	p.clause(" ASSERT ", e.Assert)
	p.clause(" COMPUTED ", e.Computed)
	p.reference(e.Reference)
	p.comment(e.Comment)
	p.permissions(e.Permissions, permissionNames[:3])
}

func (e *DefineIndex) print(p *printer) {
	p.defineNamed(EntityIndex, e.Mode, e.Name)
	p.onTable(e.Table)
	list(p, " FIELDS ", e.Columns, p.expr)
	p.writeIf(e.Unique, " UNIQUE")
	if e.Count != nil {
		p.write(" COUNT")
		p.clause(" WHERE ", e.Count.Where)
	}
	if index := e.FullText; index != nil {
		p.write(" FULLTEXT ANALYZER ")
		p.word(index.Analyzer)
		p.write(" BM25(")
		p.number(index.K1, "")
		p.write(",")
		p.number(index.B, "")
		p.write(")")
		p.writeIf(index.Highlights, " HIGHLIGHTS")
	}
	if index := e.HNSW; index != nil {
		p.optionalInt(" HNSW DIMENSION ", &index.Dimension)
		p.write(" DIST ")
		p.distance(index.Distance)
		p.write(" TYPE ", index.Type)
		p.optionalInt(" EFC ", &index.EFC)
		p.optionalInt(" M ", &index.M)
		p.optionalInt(" M0 ", &index.M0)
		p.write(" LM ")
		p.value(value.Float(index.LM))
		p.writeIf(index.ExtendCandidates, " EXTEND_CANDIDATES")
		p.writeIf(index.KeepPrunedConnections, " KEEP_PRUNED_CONNECTIONS")
		p.writeIf(index.HashedVector, " HASHED_VECTOR")
	}
	p.comment(e.Comment)
	p.writeIf(e.Concurrently, " CONCURRENTLY")
}

func (e *DefineEvent) print(p *printer) {
	p.defineNamed(EntityEvent, e.Mode, e.Name)
	p.onTable(e.Table)
	if e.Async != nil {
		p.optionalInt(" ASYNC RETRY ", &e.Async.Retry)
		p.optionalInt(" MAXDEPTH ", &e.Async.MaxDepth)
	}
	p.clause(" WHEN ", e.When)
	list(p, " THEN ", e.Then, p.expr)
	p.comment(e.Comment)
}

func (e *DefineFunction) print(p *printer) {
	p.define(EntityFunction, e.Mode)
	p.write(" ")
	p.qualified("fn::" + e.Name)
	p.write("(")
	join(p, ", ", e.Params, func(param TypedParam) {
		p.param(param.Name)
		p.write(": ", param.Type.String())
	})
	p.write(")")
	if e.Returns != nil {
		p.write(" -> ", e.Returns.String())
	}
	p.clause(" ", e.Body)
	p.comment(e.Comment)
	p.permission(" PERMISSIONS", e.Permission)
}

func (e *DefineModule) print(p *printer) {
	p.define(EntityModule, e.Mode)
	p.write(" ")
	p.qualified("mod::" + e.Name)
	p.clause(" AS ", e.Source)
	p.comment(e.Comment)
	p.permission(" PERMISSIONS", e.Permission)
}

func (e *DefineParam) print(p *printer) {
	p.define(EntityParam, e.Mode)
	p.write(" ")
	p.param(e.Name)
	p.clause(" VALUE ", e.Value)
	p.comment(e.Comment)
	p.permission(" PERMISSIONS", e.Permission)
}

func (e *DefineAnalyzer) print(p *printer) {
	p.defineNamed(EntityAnalyzer, e.Mode, e.Name)
	if e.Function != "" {
		p.write(" FUNCTION ")
		p.qualified("fn::" + e.Function)
	}
	p.writeIf(len(e.Tokenizers) > 0, " TOKENIZERS ")
	join(p, ",", e.Tokenizers, func(name string) { p.write(name) })
	list(p, " FILTERS ", e.Filters, func(filter AnalyzerFilter) {
		switch p.write(filter.Name); filter.Name {
		case "NGRAM", "EDGENGRAM":
			p.optionalInt("(", &filter.Min)
			p.optionalInt(",", &filter.Max)
			p.write(")")
		case "SNOWBALL":
			p.write("(", filter.Arg, ")")
		case "MAPPER":
			p.write("(")
			p.quoted(filter.Arg)
			p.write(")")
		}
	})
	p.comment(e.Comment)
}

func (e *DefineSequence) print(p *printer) {
	p.defineNamed(EntitySequence, e.Mode, e.Name)
	p.clause(" BATCH ", e.Batch)
	p.clause(" START ", e.Start)
	p.clause(" TIMEOUT ", unlessNone(e.Timeout))
}

func (e *DefineBucket) print(p *printer) {
	p.defineNamed(EntityBucket, e.Mode, e.Name)
	p.writeIf(e.ReadOnly, " READONLY")
	p.clause(" BACKEND ", e.Backend)
	p.permission(" PERMISSIONS", e.Permission)
	p.comment(e.Comment)
}

func (p *printer) apiConfig(config APIConfig) {
	list(p, " MIDDLEWARE ", config.Middleware, func(call *Call) { call.print(p) })
	p.permission(" PERMISSIONS", config.Permission)
}

func (e *DefineAPI) print(p *printer) {
	p.define(EntityAPI, e.Mode)
	p.clauseAvoiding(" ", e.Path, "OVERWRITE")
	p.write(" FOR any")
	p.apiConfig(e.Config)
	p.clause(" THEN ", e.Fallback)
	for _, action := range e.Actions {
		p.keywords(" FOR ", action.Methods)
		p.apiConfig(action.Config)
		p.clause(" THEN ", action.Then)
	}
	p.comment(e.Comment)
}

func (e *DefineConfig) print(p *printer) {
	p.define(EntityConfig, e.Mode)
	switch {
	case e.API != nil:
		p.write(" API")
		p.apiConfig(*e.API)
	case e.GraphQL != nil:
		p.write(" GRAPHQL TABLES ", exposureNames[e.GraphQL.Tables.Kind])
		list(p, " ", e.GraphQL.Tables.Names, p.word)
		p.write(" FUNCTIONS ", exposureNames[e.GraphQL.Functions.Kind])
		p.optionalInt(" DEPTH ", e.GraphQL.Depth)
		p.optionalInt(" COMPLEXITY ", e.GraphQL.Complexity)
		p.writeIf(e.GraphQL.NoIntrospection, " INTROSPECTION NONE")
	default:
		p.write(" DEFAULT")
		p.name(" NAMESPACE ", e.Default.Namespace)
		p.name(" DATABASE ", e.Default.Database)
	}
}

func (p *printer) level(level *Level) {
	if level != nil {
		p.write(" ON ", levelNames[*level])
	}
}

// durations prints the durations that are not nil. Session never is.
func (p *printer) durations(d Durations) {
	p.write(" DURATION")
	p.clause(" FOR GRANT ", d.Grant)
	p.writeIf(d.Grant != nil, ",")
	p.clause(" FOR TOKEN ", d.Token)
	p.writeIf(d.Token != nil, ",")
	p.clause(" FOR SESSION ", d.Session)
}

func (e *DefineUser) print(p *printer) {
	p.defineNamed(EntityUser, e.Mode, e.Name)
	p.level(&e.Level)
	switch {
	case e.Password != nil:
		p.clause(" PASSWORD ", stringNode(*e.Password))
	case e.Passhash != nil:
		p.clause(" PASSHASH ", stringNode(*e.Passhash))
	default:
		p.write(" PASSHASH ''")
	}
	p.keywords(" ROLES ", e.Roles)
	p.durations(e.Durations)
	p.comment(e.Comment)
}

func (p *printer) jwt(prefix string, jwt *JWT) {
	if jwt == nil {
		return
	}
	p.write(prefix)
	p.clause(" ALGORITHM "+jwt.Algorithm+" KEY ", jwt.Key)
	p.clause(" URL ", jwt.URL)
	if issuer := jwt.Issuer; issuer != nil {
		p.write(" WITH ISSUER")
		p.writeIf(jwt.URL != nil && issuer.Algorithm != defaultAlgorithm, " ALGORITHM "+issuer.Algorithm)
		p.clause(" KEY ", issuer.Key)
	}
}

// usedDurations leaves out the durations of what an access method never hands out.
func (e *DefineAccess) usedDurations() Durations {
	used := e.Durations
	if e.Kind != AccessBearer && !e.Refresh {
		used.Grant = nil
	}
	if e.Kind == AccessJWT && e.JWT.Issuer == nil {
		used.Token = nil
	}
	return used
}

func (e *DefineAccess) print(p *printer) {
	p.defineNamed(EntityAccess, e.Mode, e.Name)
	p.level(&e.Level)
	switch e.Kind {
	case AccessJWT:
		p.jwt(" TYPE JWT", e.JWT)
	case AccessRecord:
		p.write(" TYPE RECORD")
		p.clause(" SIGNUP ", e.SignUp)
		p.clause(" SIGNIN ", e.SignIn)
		p.writeIf(e.Refresh, " WITH REFRESH")
		p.jwt(" WITH JWT", e.JWT)
	case AccessBearer:
		p.writeIf(e.ForRecord, " TYPE BEARER FOR RECORD")
		p.writeIf(!e.ForRecord, " TYPE BEARER FOR USER")
		p.jwt(" WITH JWT", e.JWT)
	}
	p.clause(" AUTHENTICATE ", e.Authenticate)
	p.durations(e.usedDurations())
	p.comment(e.Comment)
}
