package schema

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/index/fulltext/analysis"
	"github.com/varodb/varo/sql/syntax"
)

func (r *run) defineIndex(def syntax.DefineIndex) error {
	name, table := r.text(def.Name), r.text(def.Table)
	def.Name, def.Table = catalog.Literal(name), catalog.Literal(table)
	def.Columns, def.Comment = r.columns(def.Columns), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	t, err := r.ensureTable(table)
	if err != nil {
		return err
	}
	for _, column := range def.Columns {
		path := column.(*syntax.Path)
		if f := t.Field(outermost(path)); isComputed(f) {
			return errIndexedComputed(name, f.Name)
		}
		if t.Def.Schemafull && !r.env.Importing() && !mayHold(t, path.Parts) {
			return fault.NotFound("field", catalog.FieldName(path.Parts))
		}
	}
	return r.buildIndex(def)
}

// mayHold reports whether the records of a SCHEMAFULL table may have a value at
// a path: it is a field, or lies inside one that has parts.
func mayHold(t *catalog.Table, parts []syntax.Part) bool {
	for depth := range parts {
		name := catalog.FieldName(parts[:depth+1])
		if f := t.Field(name); name == "id" || f != nil && (depth+1 == len(parts) || hasParts(f.Def.Type)) {
			return true
		}
	}
	return false
}

// buildIndex gives an index an empty space, and has it filled.
func (r *run) buildIndex(def syntax.DefineIndex) error {
	later := def.Concurrently
	def.Concurrently = false
	if err := r.catalog.Replace(r.at, &def); err != nil {
		return err
	}
	ref := catalog.RefOf(&def)
	if later {
		if err := r.markIndex(ref, func(ix *catalog.Index) { ix.Building = true }); err != nil {
			return err
		}
	}
	t, err := r.table(ref.Table)
	if err != nil {
		return err
	}
	return r.env.BuildIndex(t, t.Index(ref.Name))
}

func (r *run) markIndex(ref catalog.Ref, mark func(*catalog.Index)) error {
	t, err := r.table(ref.Table)
	if err != nil {
		return err
	}
	ix := *t.Index(ref.Name)
	mark(&ix)
	return r.catalog.UpdateIndex(r.at.Namespace, r.at.Database, ref.Table, ix)
}

// findIndex returns the index that a statement names, or nil if the statement
// does not go ahead.
func (r *run) findIndex(name, table syntax.Expr, ifExists bool) (*catalog.Index, error) {
	ref := catalog.Ref{Kind: catalog.KindIndex, Name: r.text(name), Table: r.text(table)}
	if proceed, err := r.present(ref, ifExists); !proceed {
		return nil, err
	}
	t, err := r.table(ref.Table)
	if err != nil {
		return nil, err
	}
	return t.Index(ref.Name), nil
}

func (r *run) rebuild(stmt *syntax.Rebuild) error {
	ix, err := r.findIndex(stmt.Name, stmt.Table, stmt.IfExists)
	if ix == nil {
		return err
	}
	def := *ix.Def
	def.Concurrently = stmt.Concurrently
	return r.buildIndex(def)
}

func (r *run) alterIndex(stmt *syntax.AlterIndex) error {
	comment := r.commentChange(stmt.Comment)
	ix, err := r.findIndex(stmt.Name, stmt.Table, stmt.IfExists)
	if ix == nil {
		return err
	}
	def := *ix.Def
	applyChange(&def.Comment, comment)
	if err := r.catalog.Put(r.at, &def); err != nil || !stmt.PrepareRemove {
		return err
	}
	return r.markIndex(catalog.RefOf(&def), func(ix *catalog.Index) { ix.Retiring = true })
}

func (r *run) defineAnalyzer(def syntax.DefineAnalyzer) error {
	name := r.text(def.Name)
	def.Name, def.Comment = catalog.Literal(name), r.optionalText(def.Comment)
	if proceed, err := r.claim(&def, &def.Mode); !proceed {
		return err
	}
	if _, err := analysis.New(&def, r.env.Capabilities().AllowedPath); err != nil {
		return err
	}
	d, err := r.database()
	if err != nil {
		return err
	}
	// Schemas are applied again at every deployment, which must not cost a
	// rebuild. The file of a MAPPER can change under the same definition.
	mapped := slices.ContainsFunc(def.Filters, func(f syntax.AnalyzerFilter) bool { return f.Name == "MAPPER" })
	if old := d.Analyzers[name]; old != nil && !mapped && syntax.Print(old.Def) == syntax.Print(&def) {
		return nil
	}
	if err := r.catalog.Put(r.at, &def); err != nil {
		return err
	}
	return r.reanalyze(d, name)
}

// reanalyze rebuilds the indexes whose terms came from an analyzer.
func (r *run) reanalyze(d *catalog.Database, analyzer string) error {
	for _, ix := range indexesUsing(d, analyzer) {
		def := *ix.Def
		def.Concurrently = ix.Building
		if err := r.buildIndex(def); err != nil {
			return fmt.Errorf("rebuild the index '%s': %w", ix.Name, err)
		}
		if ix.Retiring {
			if err := r.markIndex(catalog.RefOf(&def), func(ix *catalog.Index) { ix.Retiring = true }); err != nil {
				return err
			}
		}
	}
	return nil
}

func indexesUsing(d *catalog.Database, analyzer string) (indexes []*catalog.Index) {
	for _, t := range byName(d.Tables) {
		for _, ix := range t.Indexes {
			if ix.Def.FullText != nil && ix.Def.FullText.Analyzer == analyzer {
				indexes = append(indexes, ix)
			}
		}
	}
	return indexes
}
