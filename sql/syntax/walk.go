package syntax

// Walk calls visit on e, and then on everything below it in the order written.
// It skips the children of a node for which visit returns false. The clauses of
// a lookup appear as a *Select.
func Walk(e Expr, visit func(Expr) bool) { walker(visit).all(e) }

type walker func(Expr) bool

func (w walker) all(nodes ...Expr) {
	for _, e := range nodes {
		if e != nil && w(e) {
			w.children(e)
		}
	}
}

// pointers visits the nodes that are not nil.
func pointers[T any, P interface {
	*T
	Expr
}](w walker, nodes ...P) {
	for _, e := range nodes {
		if e != nil {
			w.all(e)
		}
	}
}

func (w walker) children(e Expr) {
	switch e := e.(type) {
	case *Array:
		w.all(e.Items...)
	case *Set:
		w.all(e.Items...)
	case *Object:
		for _, entry := range e.Entries {
			w.all(entry.Value)
		}
	case *RecordID:
		w.all(e.Key)
	case *Range:
		w.all(e.Begin, e.End)
	case *Mock:
		pointers(w, e.Keys)
	case *Unary:
		w.all(e.Operand)
	case *Cast:
		w.all(e.Operand)
	case *Binary:
		w.all(e.Left, e.Right)
	case *Match:
		w.all(e.Left, e.Right)
	case *Nearest:
		w.all(e.Left, e.Right)
	case *Call:
		w.all(e.Args...)
	case *Script:
		w.all(e.Args...)
	case *Closure:
		w.all(e.Body)
	case *Block:
		w.all(e.Body...)
	case *Path:
		w.all(e.Start)
		w.parts(e.Parts...)
	case SchemaStatement:
		w.schemaChildren(e)
	default:
		w.statementChildren(e)
	}
}

func (w walker) parts(parts ...Part) {
	for _, part := range parts {
		switch part := part.(type) {
		case *IndexPart:
			w.all(part.Index)
		case *WherePart:
			w.all(part.Cond)
		case *MethodPart:
			w.all(part.Args...)
		case *InvokePart:
			w.all(part.Args...)
		case *DestructurePart:
			for _, field := range part.Fields {
				w.all(field.Value)
				w.parts(field.Parts...)
			}
		case *RecursePart:
			w.all(part.Target)
			w.parts(part.Body...)
		case *LookupPart:
			for _, target := range part.Targets {
				pointers(w, target.Keys)
			}
			pointers(w, part.Query)
			pointers(w, part.Alias)
		}
	}
}

func (w walker) projection(projection Projection) {
	for _, column := range projection.Columns {
		w.all(column.Expr)
		pointers(w, column.Alias)
	}
}

func (w walker) assignments(assignments []Assignment) {
	for _, assignment := range assignments {
		w.all(assignment.Path, assignment.Value)
	}
}

func (w walker) data(data *Data) {
	if data != nil {
		w.assignments(data.Set)
		pointers(w, data.Unset...)
		w.all(data.Content, data.Merge, data.Patch, data.Replace)
	}
}

func (w walker) output(output *Output) {
	if output != nil {
		w.projection(output.Projection)
	}
}

func (w walker) selectChildren(e *Select) {
	w.projection(e.Projection)
	w.all(e.Omit...)
	w.all(e.From...)
	w.all(e.Where)
	pointers(w, e.Split...)
	if e.Group != nil {
		pointers(w, e.Group.Keys...)
	}
	if e.Order != nil {
		for _, term := range e.Order.Terms {
			w.all(term.Path)
		}
	}
	w.all(e.Limit, e.Start)
	w.all(e.Fetch...)
	w.all(e.Version, e.Timeout)
}

func (w walker) statementChildren(e Expr) {
	switch e := e.(type) {
	case *Select:
		w.selectChildren(e)
	case *Explain:
		w.all(e.Statement)
	case *Mutation:
		w.all(e.Targets...)
		w.data(e.Data)
		w.all(e.Where)
		w.output(e.Output)
		w.all(e.Version, e.Timeout)
	case *Insert:
		w.all(e.Into, e.Value)
		pointers(w, e.Columns...)
		for _, row := range e.Rows {
			w.all(row...)
		}
		w.assignments(e.OnDuplicate)
		w.output(e.Output)
		w.all(e.Version, e.Timeout)
	case *Relate:
		w.all(e.From, e.Edge, e.To)
		w.data(e.Data)
		w.output(e.Output)
		w.all(e.Timeout)
	case *Let:
		w.all(e.Value)
	case *Return:
		w.all(e.Value)
		w.all(e.Fetch...)
	case *If:
		for _, branch := range e.Branches {
			w.all(branch.Cond, branch.Then)
		}
		w.all(e.Else)
	case *For:
		w.all(e.Over, e.Body)
	case *Throw:
		w.all(e.Value)
	case *Sleep:
		w.all(e.Duration)
	case *Use:
		w.all(e.Namespace, e.Database)
	case *Live:
		w.projection(e.Projection)
		w.all(e.From, e.Where)
		w.all(e.Fetch...)
		w.all(e.Since)
	case *Kill:
		w.all(e.ID)
	case *ShowChanges:
		w.all(e.Since, e.Limit)
	case *AccessStatement:
		pointers(w, e.Record)
		w.all(e.Where)
	}
}

func (w walker) permissions(all *Permissions) {
	if all != nil {
		w.all(all.Select.Where, all.Create.Where, all.Update.Where, all.Delete.Where)
	}
}

func (w walker) reference(reference *Reference) {
	if reference != nil {
		w.all(reference.Then)
	}
}

func (w walker) apiConfig(config *APIConfig) {
	if config != nil {
		pointers(w, config.Middleware...)
		w.all(config.Permission.Where)
	}
}

func (w walker) schemaChildren(e SchemaStatement) {
	switch e := e.(type) {
	case *DefineNamespace:
		w.all(e.Name, e.Comment)
	case *DefineDatabase:
		w.all(e.Name, e.Comment)
	case *DefineTable:
		w.all(e.Name, e.Comment)
		pointers(w, e.View)
		w.permissions(&e.Permissions)
	case *DefineField:
		w.all(e.Name, e.Table, e.Default, e.Value, e.Assert, e.Computed)
		w.reference(e.Reference)
		w.all(e.Comment)
		w.permissions(&e.Permissions)
	case *DefineIndex:
		w.all(e.Name, e.Table)
		w.all(e.Columns...)
		if e.Count != nil {
			w.all(e.Count.Where)
		}
		w.all(e.Comment)
	case *DefineEvent:
		w.all(e.Name, e.Table, e.When)
		w.all(e.Then...)
		w.all(e.Comment)
	case *DefineFunction:
		w.all(e.Body, e.Comment, e.Permission.Where)
	case *DefineModule:
		w.all(e.Source, e.Comment, e.Permission.Where)
	case *DefineParam:
		w.all(e.Value, e.Comment, e.Permission.Where)
	case *DefineAnalyzer:
		w.all(e.Name, e.Comment)
	case *DefineSequence:
		w.all(e.Name, e.Batch, e.Start, e.Timeout)
	case *DefineBucket:
		w.all(e.Name, e.Backend, e.Permission.Where, e.Comment)
	case *DefineAPI:
		w.all(e.Path)
		w.apiConfig(&e.Config)
		w.all(e.Fallback)
		for _, action := range e.Actions {
			w.apiConfig(&action.Config)
			w.all(action.Then)
		}
		w.all(e.Comment)
	case *DefineConfig:
		if w.apiConfig(e.API); e.Default != nil {
			w.all(e.Default.Namespace, e.Default.Database)
		}
	case *DefineUser:
		w.all(e.Name, e.Durations.Token, e.Durations.Session, e.Comment)
	case *DefineAccess:
		if w.all(e.Name, e.SignUp, e.SignIn); e.JWT != nil {
			if w.all(e.JWT.Key, e.JWT.URL); e.JWT.Issuer != nil {
				w.all(e.JWT.Issuer.Key)
			}
		}
		w.all(e.Authenticate, e.Durations.Grant, e.Durations.Token, e.Durations.Session, e.Comment)
	case *AlterSystem:
		w.all(e.QueryTimeout.To)
	case *AlterTable:
		w.all(e.Name, e.Comment.To)
		w.permissions(e.Permissions)
	case *AlterField:
		w.all(e.Name, e.Table, e.Value.To, e.Assert.To, e.Default.To)
		w.permissions(e.Permissions)
		w.all(e.Comment.To)
		w.reference(e.Reference.To)
	case *AlterIndex:
		w.all(e.Name, e.Table, e.Comment.To)
	case *AlterSequence:
		w.all(e.Name, e.Timeout)
	case *Remove:
		w.all(e.Name, e.Table)
	case *Rebuild:
		w.all(e.Name, e.Table)
	case *Info:
		w.all(e.Name, e.Table, e.Version)
	}
}
