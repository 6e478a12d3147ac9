package schema

import (
	"fmt"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/fault"
	"github.com/varodb/varo/sql/syntax"
)

var removedKinds = map[syntax.Entity]catalog.Kind{
	syntax.EntityNamespace: catalog.KindNamespace,
	syntax.EntityDatabase:  catalog.KindDatabase,
	syntax.EntityTable:     catalog.KindTable,
	syntax.EntityField:     catalog.KindField,
	syntax.EntityIndex:     catalog.KindIndex,
	syntax.EntityEvent:     catalog.KindEvent,
	syntax.EntityFunction:  catalog.KindFunction,
	syntax.EntityParam:     catalog.KindParam,
	syntax.EntityAnalyzer:  catalog.KindAnalyzer,
	syntax.EntitySequence:  catalog.KindSequence,
	syntax.EntityUser:      catalog.KindUser,
	syntax.EntityAccess:    catalog.KindAccess,
	syntax.EntityAPI:       catalog.KindAPI,
	syntax.EntityBucket:    catalog.KindBucket,
	syntax.EntityConfig:    catalog.KindConfig,
}

// remove runs REMOVE. The store keeps no old versions, so every removal does
// what AND EXPUNGE asks for.
func (r *run) remove(stmt *syntax.Remove) error {
	kind, known := removedKinds[stmt.Entity]
	if !known {
		return fault.Unsupported("REMOVE MODULE")
	}
	ref := catalog.Ref{Kind: kind}
	switch kind {
	case catalog.KindField:
		ref.Name = catalog.FieldName(r.path(stmt.Name).Parts)
	case catalog.KindAPI:
		ref.Name = r.apiPath(stmt.Name)
	default:
		ref.Name = r.text(stmt.Name)
	}
	if stmt.Table != nil {
		ref.Table = r.text(stmt.Table)
	}
	if proceed, err := r.present(ref, stmt.IfExists); !proceed {
		return err
	}
	remove := func() error { return r.catalog.Remove(r.at, ref) }
	var err error
	switch kind {
	case catalog.KindField:
		return r.changeField(ref, remove)
	case catalog.KindNamespace:
		err = r.releaseNamespace(ref.Name)
	case catalog.KindDatabase:
		err = r.releaseDatabase(r.at.Namespace, ref.Name)
	case catalog.KindTable:
		err = r.releaseTable(ref.Name)
	case catalog.KindBucket:
		err = r.releaseBucket(ref.Name)
	case catalog.KindAnalyzer:
		err = r.releaseAnalyzer(ref.Name)
	}
	if err != nil {
		return err
	}
	return remove()
}

func (r *run) releaseNamespace(name string) error {
	ns, err := r.catalog.Namespace(name)
	if err != nil {
		return err
	}
	for _, db := range byName(ns.Databases) {
		if err := r.releaseDatabase(name, db.Name); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) releaseDatabase(ns, db string) error {
	d, err := r.catalog.Database(ns, db)
	if err != nil {
		return err
	}
	for _, t := range byName(d.Tables) {
		if err := r.env.TableRemoved(t); err != nil {
			return err
		}
	}
	for _, b := range d.Buckets {
		r.env.BucketRemoved(b)
	}
	return nil
}

func (r *run) releaseBucket(name string) error {
	d, err := r.database()
	if err == nil {
		r.env.BucketRemoved(d.Buckets[name])
	}
	return err
}

func (r *run) releaseTable(name string) error {
	d, err := r.database()
	if err != nil {
		return err
	}
	if views := d.ViewsOf(name); len(views) > 0 {
		return fmt.Errorf("the table '%s' cannot be removed while the view '%s' selects from it", name, views[0].Name)
	}
	return r.env.TableRemoved(d.Tables[name])
}

func (r *run) releaseAnalyzer(name string) error {
	d, err := r.database()
	if err != nil {
		return err
	}
	if indexes := indexesUsing(d, name); len(indexes) > 0 {
		return fmt.Errorf("the analyzer '%s' cannot be removed while the index '%s' on '%s' uses it",
			name, indexes[0].Name, catalog.Text(indexes[0].Def.Table))
	}
	return nil
}
