package schema

import (
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
)

func (r *run) defineNamespace(def syntax.DefineNamespace) error {
	def.Name, def.Comment = r.name(def.Name), r.optionalText(def.Comment)
	return r.define(&def, &def.Mode)
}

func (r *run) defineDatabase(def syntax.DefineDatabase) error {
	def.Name, def.Comment = r.name(def.Name), r.optionalText(def.Comment)
	return r.define(&def, &def.Mode)
}

func (r *run) defineConfig(def syntax.DefineConfig) error {
	if def.API != nil {
		def.API = new(r.apiConfig(*def.API))
	}
	if def.Default != nil {
		defaults := *def.Default
		for _, name := range []*syntax.Expr{&defaults.Namespace, &defaults.Database} {
			if v := r.eval(*name); v.IsNone() {
				*name = nil
			} else {
				*name = catalog.Literal(r.textOf(v))
			}
		}
		def.Default = &defaults
	}
	return r.define(&def, &def.Mode)
}

func (r *run) alterSystem(stmt *syntax.AlterSystem) error {
	change := stmt.QueryTimeout
	if stmt.Compact || !change.Set && !change.Drop {
		return refuseCompact(stmt.Compact)
	}
	timeout := r.limit(change.To)
	if r.err != nil {
		return r.err
	}
	setting := &syntax.AlterSystem{QueryTimeout: syntax.Change[syntax.Expr]{Set: true, To: timeout}}
	if timeout == nil {
		return r.catalog.Remove(r.at, catalog.RefOf(setting))
	}
	return r.catalog.Put(r.at, setting)
}
