package syntax

import "slices"

// fetching prints a statement that may end in a FETCH clause.
func (p *printer) fetching(fetch []Expr, before func()) {
	outer := p.beforeFetch
	p.beforeFetch = outer || fetch != nil
	before()
	p.beforeFetch = outer
	list(p, " FETCH ", fetch, p.expr)
}

func (p *printer) projection(prefix string, projection Projection) {
	p.write(prefix)
	p.writeIf(projection.Value, "VALUE ")
	join(p, ", ", projection.Columns, func(column Column) {
		p.writeIf(column.Expr == nil, "*")
		p.clause("", column.Expr)
		p.alias(column.Alias)
	})
}

// targets prints what a statement reads or writes, from ONLY on.
func (p *printer) targets(only bool, targets []Expr, with *IndexHint, keywords ...string) {
	p.writeIf(only, "ONLY ")
	p.avoiding(func() { list(p, "", targets, p.expr) }, append(keywords, "ONLY")...)
	if with != nil {
		p.writeIf(len(with.Names) == 0, " WITH NOINDEX")
		list(p, " WITH INDEX ", with.Names, p.word)
	}
}

func (p *printer) shaping(e *Select) {
	p.clause(" WHERE ", e.Where)
	list(p, " SPLIT ON ", e.Split, p.path)
	if e.Group != nil {
		p.writeIf(len(e.Group.Keys) == 0, " GROUP ALL")
		list(p, " GROUP BY ", e.Group.Keys, p.path)
	}
	if e.Order != nil {
		p.writeIf(e.Order.Random, " ORDER BY RAND()")
		list(p, " ORDER BY ", e.Order.Terms, func(term OrderTerm) {
			p.path(term.Path)
			p.writeIf(term.Collate, " COLLATE")
			p.writeIf(term.Numeric, " NUMERIC")
			p.writeIf(term.Descending, " DESC")
		})
	}
	p.clause(" LIMIT ", e.Limit)
	p.clauseAvoiding(" START ", e.Start, "AT")
}

// clauseAvoiding is clause, for a place where the grammar looks for keywords first.
func (p *printer) clauseAvoiding(prefix string, e Expr, keywords ...string) {
	if e != nil {
		p.write(prefix)
		p.avoiding(func() { p.expr(e) }, keywords...)
	}
}

func (p *printer) explain(clause *ExplainClause) {
	if clause != nil {
		p.write(" EXPLAIN")
		p.writeIf(clause.Full, " FULL")
	}
}

func (e *Select) print(p *printer) {
	p.fetching(e.Fetch, func() {
		p.projection("SELECT ", e.Projection)
		list(p, " OMIT ", e.Omit, p.expr)
		p.write(" FROM ")
		p.targets(e.Only, e.From, e.With)
		p.shaping(e)
	})
	p.clause(" VERSION ", e.Version)
	p.clause(" TIMEOUT ", e.Timeout)
	p.writeIf(e.TempFiles, " TEMPFILES")
	p.explain(e.Explain)
}

func (e *Explain) print(p *printer) {
	p.write("EXPLAIN")
	p.writeIf(e.Analyze, " ANALYZE")
	p.writeIf(e.JSON, " FORMAT JSON ")
	p.writeIf(!e.JSON, " FORMAT TEXT ")
	e.Statement.print(p)
}

func (p *printer) assignment(a Assignment) {
	p.path(a.Path)
	p.clause(" "+a.Op+" ", a.Value)
}

func (p *printer) data(data *Data) {
	if data == nil {
		return
	}
	list(p, " SET ", data.Set, p.assignment)
	list(p, " UNSET ", data.Unset, p.path)
	p.clause(" CONTENT ", data.Content)
	p.clause(" MERGE ", data.Merge)
	p.clause(" PATCH ", data.Patch)
	p.clause(" REPLACE ", data.Replace)
}

func (p *printer) output(output *Output) {
	if output == nil {
		return
	}
	p.write(" RETURN ", outputNames[output.Kind])
	start := len(p.text)
	p.projection("", output.Projection)
	// A projection that begins with NONE or NULL would read as that form of RETURN.
	first := parser{src: string(p.text[start:min(start+5, len(p.text))])}
	if first.atKeyword("NONE") || first.atKeyword("NULL") {
		p.text = slices.Insert(slices.Insert(p.text, start+len("NONE"), ')'), start, '(')
	}
}

func (e *Mutation) print(p *printer) {
	p.write(verbNames[e.Verb], " ")
	if e.Verb == Delete {
		p.targets(e.Only, e.Targets, e.With, "FROM")
	} else {
		p.targets(e.Only, e.Targets, e.With)
	}
	p.data(e.Data)
	p.clause(" WHERE ", e.Where)
	p.output(e.Output)
	p.clause(" VERSION ", e.Version)
	p.clause(" TIMEOUT ", e.Timeout)
	p.explain(e.Explain)
}

func (e *Insert) print(p *printer) {
	p.write("INSERT")
	p.writeIf(e.Relation, " RELATION")
	p.writeIf(e.Ignore, " IGNORE")
	p.clause(" INTO ", e.Into)
	p.clauseAvoiding(" ", e.Value, "RELATION", "IGNORE", "INTO")
	if e.Value == nil {
		list(p, " (", e.Columns, p.path)
		list(p, ") VALUES ", e.Rows, func(row []Expr) { p.enclosed("(", row, ")") })
	}
	list(p, " ON DUPLICATE KEY UPDATE ", e.OnDuplicate, p.assignment)
	p.output(e.Output)
	p.clause(" VERSION ", e.Version)
	p.clause(" TIMEOUT ", e.Timeout)
}

func (e *Relate) print(p *printer) {
	p.write("RELATE ")
	p.writeIf(e.Only, "ONLY ")
	p.vertex(e.From)
	p.write(" -> ")
	switch e.Edge.(type) {
	case *Param, *TableName:
		e.Edge.print(p)
	default:
		p.parenthesizedIf(true, e.Edge)
	}
	p.write(" -> ")
	p.vertex(e.To)
	p.writeIf(e.Unique, " UNIQUE")
	p.data(e.Data)
	p.output(e.Output)
	p.clause(" TIMEOUT ", e.Timeout)
}

func (p *printer) vertex(e Expr) {
	switch spelled(e).(type) {
	case *Param, *Array, *RecordID:
		e.print(p)
	default:
		p.parenthesizedIf(true, e)
	}
}

func (e *Let) print(p *printer) {
	p.write("LET ")
	p.param(e.Name)
	if e.Type != nil {
		p.write(": ", e.Type.String())
	}
	p.clause(" = ", e.Value)
}

func (e *Return) print(p *printer) { p.fetching(e.Fetch, func() { p.clause("RETURN ", e.Value) }) }

func (e *If) print(p *printer) {
	_, braces := e.Else.(*Block)
	braces = (braces || e.Else == nil) && !slices.ContainsFunc(e.Branches, func(b Branch) bool {
		_, isBlock := b.Then.(*Block)
		return !isBlock
	})
	join(p, " ELSE ", e.Branches, func(branch Branch) {
		p.clause("IF ", branch.Cond)
		if braces {
			p.branchBlock(" ", branch.Then.(*Block))
			return
		}
		p.write(" THEN ")
		switch branch.Then.(type) {
		case *If, *Explain: // Either could take the ELSE that follows.
			p.expr(branch.Then)
		default:
			branch.Then.print(p)
		}
	})
	switch {
	case !braces:
		p.clause(" ELSE ", e.Else)
		p.write(" END")
	case e.Else != nil:
		p.branchBlock(" ELSE ", e.Else.(*Block))
	}
}

// branchBlock prints a block of an IF, which has a line for each statement.
func (p *printer) branchBlock(prefix string, block *Block) {
	p.write(prefix)
	switch len(block.Body) {
	case 0:
		block.print(p)
	case 1:
		p.write("{ ")
		p.statement(block.Body[0])
		p.write(" }")
	default:
		indented := !slices.ContainsFunc(block.Body, func(e Expr) bool {
			_, isLiteral := e.(*Literal)
			return !isLiteral
		})
		p.write("{\n")
		for _, statement := range block.Body {
			p.writeIf(indented, "\t")
			p.statement(statement)
			p.write(";\n")
		}
		p.write("}")
	}
}

func (e *For) print(p *printer) {
	p.write("FOR ")
	p.param(e.Name)
	p.clause(" IN ", e.Over)
	p.clause(" ", e.Body)
}

func (*Break) print(p *printer)    { p.write("BREAK") }
func (*Continue) print(p *printer) { p.write("CONTINUE") }
func (*Begin) print(p *printer)    { p.write("BEGIN") }
func (*Commit) print(p *printer)   { p.write("COMMIT") }
func (*Cancel) print(p *printer)   { p.write("CANCEL") }
func (e *Throw) print(p *printer)  { p.clause("THROW ", e.Value) }
func (e *Sleep) print(p *printer)  { p.clause("SLEEP ", e.Duration) }
func (e *Kill) print(p *printer)   { p.clause("KILL ", e.ID) }

func (e *Use) print(p *printer) {
	p.write("USE")
	p.writeIf(e.Default, " DEFAULT")
	p.name(" NS ", e.Namespace)
	p.name(" DB ", e.Database)
}

func (e *Option) print(p *printer) {
	p.write("OPTION ")
	p.word(e.Name)
	p.writeIf(!e.Enabled, " = FALSE")
}

func (e *Live) print(p *printer) {
	p.fetching(e.Fetch, func() {
		p.projection("LIVE SELECT ", e.Projection)
		p.writeIf(e.Diff, "DIFF")
		p.clause(" FROM ", e.From)
		p.clause(" WHERE ", e.Where)
	})
	p.writeIf(e.Snapshot, " WITH SNAPSHOT")
	p.clause(" SINCE ", e.Since)
}

func (e *ShowChanges) print(p *printer) {
	if e.Table == "" {
		p.write("SHOW CHANGES FOR DATABASE")
	} else {
		p.write("SHOW CHANGES FOR TABLE ")
		p.word(e.Table)
	}
	p.clause(" SINCE ", e.Since)
	p.clause(" LIMIT ", e.Limit)
}
