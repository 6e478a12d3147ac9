package exec

import (
	"fmt"
	"slices"

	"github.com/varodb/varo/auth"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/graph"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// referenceField is a field defined with REFERENCE.
type referenceField struct {
	*catalog.Field
	root   string
	action evalFunc // Of ON DELETE THEN.
}

func (c *compiler) referenceField(field *catalog.Field) *referenceField {
	root, _ := analyze.FirstField(field.Path.Parts)
	return &referenceField{field, root, c.value(field.Def.Reference.Then)}
}

// reference returns the REFERENCE field that a reference key names, or nil.
func (tb *table) reference(root string) *referenceField {
	for _, field := range tb.references {
		if field.root == root {
			return field
		}
	}
	return nil
}

// targets returns the records that a row references through the field, by their encoded ids.
func (f *referenceField) targets(row value.Value) map[string]*value.RecordID {
	v := row.Get(f.root)
	if v.IsNone() {
		return nil
	}
	targets := map[string]*value.RecordID{}
	for _, item := range asItems(v) {
		if item.Kind() == value.KindRecord && nodeOf(item) != nil {
			id := item.Record()
			targets[string(keys.AppendRecordKey(keys.AppendName(nil, id.Table), id.Key))] = id
		}
	}
	return targets
}

func (t *Tx) updateReferences(tb *table, field *referenceField, id, before, after value.Value) error {
	if value.Identical(before.Get(field.root), after.Get(field.root)) {
		return nil
	}
	g, reference := t.graph(tb.db), graph.Reference{Source: id, Field: field.root}
	old, current := field.targets(before), field.targets(after)
	for key, target := range old {
		if current[key] == nil {
			if err := g.Unrefer(target, reference); err != nil {
				return err
			}
		}
	}
	for key, target := range current {
		if old[key] == nil {
			if err := g.Refer(target, reference); err != nil {
				return err
			}
		}
	}
	return nil
}

// cascade queues deleted records whose edges and references are yet to be dealt
// with. A queue, unlike recursion, takes a chain of any length.
type cascade struct {
	running bool
	deleted []value.Value
}

// remove deletes a record, its edges, and what ON DELETE says.
func (t *Tx) remove(ch *change) error {
	if err := t.write(ch); err != nil {
		return err
	}
	if t.cascade.deleted = append(t.cascade.deleted, ch.id); t.cascade.running {
		return nil
	}
	restricted, trusted := t.restricted(auth.View), t.trusted
	t.cascade.running, t.trusted = true, true
	defer func() { t.cascade, t.trusted = cascade{deleted: t.cascade.deleted[:0]}, trusted }()
	var rejecting []rejection
	for next := 0; next < len(t.cascade.deleted); next++ {
		id := t.cascade.deleted[next]
		if err := t.removeEdgesOf(id); err != nil {
			return err
		}
		rejections, err := t.resolveReferencesTo(id)
		if err != nil {
			return err
		}
		rejecting = append(rejecting, rejections...)
	}
	// A reference does not hold its target back if it went in the same cascade.
	for _, r := range rejecting {
		if exists, err := t.exists(r.source.Record()); err != nil {
			return err
		} else if exists && restricted {
			return fmt.Errorf("%s cannot be deleted while it is referenced with ON DELETE REJECT", ch.id)
		} else if exists {
			return fmt.Errorf("%s cannot be deleted while %s references it with ON DELETE REJECT", r.target, r.source)
		}
	}
	return nil
}

type rejection struct{ source, target value.Value }

// existing starts a change to a record that a key points at. Its stored is nil
// if the record went earlier in the same cascade.
func (t *Tx) existing(id value.Value) (change, error) {
	tb, err := t.table(id.Record().Table)
	if err != nil {
		return change{}, err
	}
	return t.changeOf(tb, id)
}

// unlinkedTable spares a long run of deletes from one table the search for each
// record's edges, once it has seen that none of that table's records has any.
// Linking, and undoing writes, must reset it.
type unlinkedTable struct {
	space    keys.Space
	name     string
	deletes  int
	unlinked bool
}

// deletesBeforeProbing keeps a small delete from reading, and so conflicting on, more than it must.
const deletesBeforeProbing = 8

func (u *unlinkedTable) has(g graph.Graph, table string) (_ bool, err error) {
	if u.name != table || u.space != g.Space {
		*u = unlinkedTable{space: g.Space, name: table}
	}
	if u.deletes++; u.deletes == deletesBeforeProbing {
		u.unlinked, err = g.Untouched(table)
	}
	return u.unlinked, err
}

func (t *Tx) removeEdgesOf(id value.Value) error {
	db, err := t.database()
	if err != nil {
		return err
	}
	if unlinked, err := t.unlinked.has(t.graph(db), id.Record().Table); unlinked || err != nil {
		return err
	}
	edges, err := t.graph(db).Touching(id.Record())
	if err != nil {
		return err
	}
	for _, edge := range edges {
		ch, err := t.existing(edge)
		if err == nil && ch.stored != nil {
			err = t.remove(&ch)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) resolveReferencesTo(id value.Value) (rejections []rejection, err error) {
	db, err := t.database()
	if err != nil || !db.hasReferences() {
		return nil, err
	}
	references, err := t.graph(db).References(id.Record(), "", "", nil)
	if err != nil {
		return nil, err
	}
	for _, reference := range references {
		ch, err := t.existing(reference.Source)
		if err != nil {
			return nil, err
		}
		// What an earlier reference set off may have taken this one away.
		field := ch.table.reference(reference.Field)
		if field == nil || ch.table.Def.View != nil || !slices.ContainsFunc(asItems(ch.before.Get(field.root)), func(held value.Value) bool { return value.Same(held, id) }) {
			continue
		}
		switch field.Def.Reference.OnDelete {
		case syntax.OnDeleteReject:
			rejections = append(rejections, rejection{reference.Source, id})
		case syntax.OnDeleteCascade:
			err = t.remove(&ch)
		case syntax.OnDeleteUnset:
			err = t.unsetReference(&ch, field, id)
		case syntax.OnDeleteThen:
			outer := len(t.vars)
			t.bind("reference", id)
			_, err = t.detachedOn(ch.before, field.action)
			t.unbind(outer)
		}
		if err != nil {
			return nil, err
		}
	}
	return rejections, nil
}

func (t *Tx) unsetReference(ch *change, field *referenceField, target value.Value) error {
	var left value.Value
	if held := ch.before.Get(field.root); held.IsList() {
		left = likeList(held, slices.DeleteFunc(slices.Clone(held.Items()), func(item value.Value) bool { return value.Same(item, target) }))
	}
	w := writer{Tx: t, output: &output{kind: syntax.OutputNone}}
	return w.save(ch, &data{assignments: []assignment{{place: fieldPlace(field.root)}}}, []value.Value{left})
}
