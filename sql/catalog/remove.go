package catalog

import (
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

// Remove deletes a definition, if there is one, with all that is defined
// inside it and the keys of all their spaces.
func (v *View) Remove(at Scope, ref Ref) error {
	l, e, err := v.locate(at, ref)
	if e == nil || err != nil {
		return err
	}
	switch l.kind {
	case KindNamespace:
		err = v.emptyNamespace(v.root.Namespaces[l.name])
	case KindDatabase:
		err = v.eraseDatabase(l.parent, l.name)
	case KindTable:
		if err = v.eraseTable(l.db.Tables[l.name]); err == nil {
			err = v.deleteChildren(l.db.Space, l.name, KindField, KindIndex, KindEvent)
		}
	default:
		err = v.erase(e.Space)
	}
	if err != nil {
		return err
	}
	return v.write(l, nil)
}

func (v *View) emptyNamespace(ns *Namespace) error {
	for name := range ns.Databases {
		if err := v.Remove(InNamespace(ns.Name), Ref{Kind: KindDatabase, Name: name}); err != nil {
			return err
		}
	}
	for _, access := range ns.Accesses {
		if err := v.erase(access.Space); err != nil {
			return err
		}
	}
	if err := v.tx.Delete(counterKey(rootSpace, KindDatabase, ns.Name)); err != nil {
		return err
	}
	return v.deleteChildren(rootSpace, ns.Name, KindUser, KindAccess)
}

// deleteChildren deletes the entries of the given kinds under one parent.
func (v *View) deleteChildren(space keys.Space, parent string, kinds ...Kind) error {
	for _, kind := range kinds {
		if err := v.deleteRange(kv.Prefix(childrenPrefix(space, kind, parent))); err != nil {
			return err
		}
	}
	return nil
}

func (v *View) eraseDatabase(ns, db string) error {
	d, err := v.Database(ns, db)
	if err != nil {
		return err
	}
	for _, t := range d.Tables {
		if err := v.eraseTable(t); err != nil {
			return err
		}
	}
	spaces := []keys.Space{d.Space}
	for _, sequence := range d.Sequences {
		spaces = append(spaces, sequence.Space)
	}
	for _, bucket := range d.Buckets {
		spaces = append(spaces, bucket.Space)
	}
	for _, access := range d.Accesses {
		spaces = append(spaces, access.Space)
	}
	return v.erase(spaces...)
}

func (v *View) eraseTable(t *Table) error {
	spaces := []keys.Space{t.Space, t.ViewSpace}
	for _, ix := range t.Indexes {
		spaces = append(spaces, ix.Space)
	}
	return v.erase(spaces...)
}
