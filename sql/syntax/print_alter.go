package syntax

func (p *printer) ifExists(statement string, written bool) {
	p.write(statement)
	p.writeIf(written, " IF EXISTS")
}

// change prints DROP keyword, or the clause that set prints.
func change[T any](p *printer, keyword string, c Change[T], set func(T)) {
	p.writeIf(c.Drop, " DROP "+keyword)
	if c.Set {
		set(c.To)
	}
}

func (p *printer) changeExpr(keyword string, c Change[Expr]) {
	change(p, keyword, c, func(e Expr) { p.clause(" "+keyword+" ", e) })
}

func (p *printer) changeFlag(keyword string, c Change[struct{}]) {
	change(p, keyword, c, func(struct{}) { p.write(" ", keyword) })
}

func (e *AlterSystem) print(p *printer) {
	p.write("ALTER SYSTEM")
	p.changeExpr("QUERY_TIMEOUT", e.QueryTimeout)
	p.writeIf(e.Compact, " COMPACT")
}

func (e *AlterNamespace) print(p *printer) {
	p.write("ALTER NAMESPACE")
	p.writeIf(e.Compact, " COMPACT")
}

func (e *AlterDatabase) print(p *printer) {
	p.write("ALTER DATABASE")
	p.writeIf(e.Compact, " COMPACT")
}

func (e *AlterTable) print(p *printer) {
	p.ifExists("ALTER TABLE", e.IfExists)
	p.name(" ", e.Name)
	if e.Type != nil {
		p.tableType(*e.Type)
	}
	if e.Schemafull != nil {
		p.schemafull(*e.Schemafull)
	}
	p.changeExpr("COMMENT", e.Comment)
	change(p, "CHANGEFEED", e.ChangeFeed, p.changeFeed)
	if e.Permissions != nil {
		p.permissions(*e.Permissions, permissionNames)
	}
	p.writeIf(e.Compact, " COMPACT")
}

func (e *AlterField) print(p *printer) {
	p.ifExists("ALTER FIELD", e.IfExists)
	p.clause(" ", e.Name)
	p.onTable(e.Table)
	p.writeIf(e.Type.Drop, " DROP TYPE")
	if e.Type.Set {
		p.write(" TYPE ", e.Type.To.String())
	}
	p.changeFlag("FLEXIBLE", e.Flexible)
	p.changeFlag("READONLY", e.ReadOnly)
	p.changeExpr("VALUE", e.Value)
	p.changeExpr("ASSERT", e.Assert)
	change(p, "DEFAULT", e.Default, func(to Expr) { p.fieldDefault(to, e.DefaultAlways) })
	if e.Permissions != nil {
		p.permissions(*e.Permissions, permissionNames[:3])
	}
	p.changeExpr("COMMENT", e.Comment)
	change(p, "REFERENCE", e.Reference, p.reference)
}

func (e *AlterIndex) print(p *printer) {
	p.ifExists("ALTER INDEX", e.IfExists)
	p.name(" ", e.Name)
	p.onTable(e.Table)
	p.writeIf(e.PrepareRemove, " PREPARE REMOVE")
	p.changeExpr("COMMENT", e.Comment)
}

func (e *AlterSequence) print(p *printer) {
	p.ifExists("ALTER SEQUENCE", e.IfExists)
	p.name(" ", e.Name)
	p.clause(" TIMEOUT ", e.Timeout)
}

func (e *Remove) print(p *printer) {
	p.write("REMOVE ", e.Entity.String())
	p.writeIf(e.Expunge, " AND EXPUNGE")
	p.ifExists("", e.IfExists)
	p.write(" ")
	switch name, _ := stringOf(e.Name); e.Entity {
	case EntityField, EntityAPI:
		p.expr(e.Name)
	case EntityFunction:
		p.qualified("fn::" + name)
	case EntityModule:
		p.qualified("mod::" + name)
	case EntityParam:
		p.param(name)
	case EntityConfig:
		p.write(name)
	default:
		p.name("", e.Name, "AND")
	}
	p.onTable(e.Table)
	if e.Entity == EntityUser || e.Entity == EntityAccess {
		p.level(&e.Level)
	}
}

func (e *Rebuild) print(p *printer) {
	p.ifExists("REBUILD INDEX", e.IfExists)
	p.name(" ", e.Name)
	p.onTable(e.Table)
	p.writeIf(e.Concurrently, " CONCURRENTLY")
}

func (e *Info) print(p *printer) {
	p.write("INFO FOR ", infoTargetNames[e.Target])
	p.name(" ", e.Name)
	p.onTable(e.Table)
	p.level(e.Level)
	p.clause(" VERSION ", e.Version)
	p.writeIf(e.Structure, " STRUCTURE")
}

func (e *AccessStatement) print(p *printer) {
	p.write("ACCESS ")
	if _, isOperator := lookUp(operatorsBySpelling, e.Name); isOperator {
		p.avoiding(func() { p.word(e.Name) }, e.Name)
	} else {
		p.word(e.Name)
	}
	p.level(e.Level)
	p.write(" ", accessActionNames[e.Action])
	switch {
	case e.Record != nil:
		p.clause(" FOR RECORD ", e.Record)
	case e.Action == AccessGrant:
		p.write(" FOR USER ")
		p.word(e.User)
	case e.Action == AccessPurge:
		p.writeIf(e.Expired, " EXPIRED")
		p.writeIf(e.Expired && e.Revoked, ",")
		p.writeIf(e.Revoked, " REVOKED")
		p.clause(" FOR ", unlessNone(&Literal{Value: e.Grace}))
	case e.Where != nil:
		p.clause(" WHERE ", e.Where)
	case e.Grant != "":
		p.write(" GRANT ")
		p.word(e.Grant)
	default:
		p.write(" ALL")
	}
}
