package schema

import (
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

func (r *run) defineField(def syntax.DefineField) error {
	path, table := r.path(def.Name), r.text(def.Table)
	def.Name, def.Table, def.Comment = path, catalog.Literal(table), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	t, err := r.ensureTable(table)
	if err != nil {
		return err
	}
	f := &catalog.Field{Name: catalog.FieldName(path.Parts), Path: path, Def: &def}
	if err := checkField(t, f, soundnessRules); err != nil {
		return err
	}
	if !r.env.Importing() {
		if err := checkField(t, f, consistencyRules); err != nil {
			return err
		}
	}
	if err := r.putField(&def); err != nil {
		return err
	}
	return r.spreadType(t, f)
}

func (r *run) alterField(stmt *syntax.AlterField) error {
	ref := catalog.Ref{Kind: catalog.KindField, Name: catalog.FieldName(r.path(stmt.Name).Parts), Table: r.text(stmt.Table)}
	comment := r.commentChange(stmt.Comment)
	if proceed, err := r.present(ref, stmt.IfExists); !proceed {
		return err
	}
	t, err := r.table(ref.Table)
	if err != nil {
		return err
	}
	f := *t.Field(ref.Name)
	def := *f.Def
	f.Def = &def
	applyChange(&def.Type, stmt.Type)
	applyFlag(&def.Flexible, stmt.Flexible)
	applyFlag(&def.ReadOnly, stmt.ReadOnly)
	applyChange(&def.Value, stmt.Value)
	applyChange(&def.Assert, stmt.Assert)
	applyChange(&def.Default, stmt.Default)
	if stmt.Default.Set || stmt.Default.Drop {
		def.DefaultAlways = stmt.Default.Set && stmt.DefaultAlways
	}
	applyChange(&def.Reference, stmt.Reference)
	replaceIfGiven(&def.Permissions, stmt.Permissions)
	applyChange(&def.Comment, comment)
	if err := checkField(t, &f, soundnessRules); err != nil {
		return err
	}
	if err := r.putField(&def); err != nil || !stmt.Type.Set {
		return err
	}
	return r.spreadType(t, &f)
}

func applyFlag(flag *bool, change syntax.Change[struct{}]) {
	*flag = change.Set || *flag && !change.Drop
}

func (r *run) putField(def *syntax.DefineField) error {
	return r.changeField(catalog.RefOf(def), func() error { return r.catalog.Put(r.at, def) })
}

// changeField runs change, and tells the executor what became of the field.
func (r *run) changeField(ref catalog.Ref, change func() error) error {
	before, err := r.table(ref.Table)
	if err != nil {
		return err
	}
	if err := change(); err != nil {
		return err
	}
	after, err := r.table(ref.Table)
	if err != nil {
		return err
	}
	return r.env.FieldChanged(after, before.Field(ref.Name), after.Field(ref.Name))
}

// spreadType carries a field's type to what follows from it: the fields for
// its elements, and the IN or OUT of a relation.
func (r *run) spreadType(t *catalog.Table, f *catalog.Field) error {
	if f.Def.Type == nil {
		return nil
	}
	if t.Def.Type.Kind == syntax.TableRelation && (f.Name == "in" || f.Name == "out") {
		return r.retypeEnd(*t.Def, f)
	}
	parts := f.Path.Parts
	for element := elementType(f.Def.Type); element != nil; element = elementType(element) {
		parts = append(slices.Clip(parts), &syntax.AllPart{})
		if err := r.imposeType(t.Name, parts, element); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) retypeEnd(relation syntax.DefineTable, end *catalog.Field) error {
	if end.Def.Type.Kind != value.TypeRecord {
		return fault.Thrown(end.Name + " field on a relation must be a record")
	}
	if end.Name == "in" {
		relation.Type.In = end.Def.Type.Names
	} else {
		relation.Type.Out = end.Def.Type.Names
	}
	return r.catalog.Put(r.at, &relation)
}

// imposeType sets the type of a field and keeps its other clauses, or defines
// it with that type alone.
func (r *run) imposeType(table string, parts []syntax.Part, fieldType *value.Type) error {
	t, err := r.table(table)
	if err != nil {
		return err
	}
	full := syntax.Permission{Full: true}
	def := syntax.DefineField{
		Name: &syntax.Path{Parts: parts}, Table: t.Def.Name,
		Permissions: syntax.Permissions{Select: full, Create: full, Update: full, Delete: full},
	}
	if existing := t.Field(catalog.FieldName(parts)); existing != nil {
		def = *existing.Def
	}
	def.Type = fieldType
	return r.putField(&def)
}
