package exec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/view"
)

// materializedView is the compiled SELECT of a view. It is the same code that a
// SELECT runs, applied to one source row at a time.
type materializedView struct {
	*selection
	name    string
	sources []string
	groups  view.Groups
}

func (c *compiler) view(def *catalog.Table) *materializedView {
	v := &materializedView{selection: c.selection(def.Def.View), name: def.Name, sources: def.Sources()}
	if v.grouping != nil {
		v.groups = view.Groups{Space: def.ViewSpace, Funcs: v.grouping.funcs}
	}
	return v
}

// derive runs code of a view on its own, with the schema's authority.
func (t *Tx) derive(eval evalFunc) (value.Value, error) {
	scope, authority := t.scope, t.authority
	t.scope, t.authority = queryScope{}, t.schemaAuthority()
	v, err := t.detachedOn(value.None, eval)
	if t.scope, t.authority = scope, authority; err != nil && t.callerIsRestricted() {
		err = t.concealed(err)
	}
	return v, err
}

// selected evaluates use on the new state of a source row, if the view takes it.
func (v *materializedView) selected(t *Tx, source *change, use evalFunc) (value.Value, error) {
	if source.after.IsNone() {
		return value.None, nil
	}
	return t.derive(func(t *Tx) (_ value.Value, err error) {
		if t.row.this, err = t.withComputed(source.table, source.after, &v.need); err != nil {
			return value.None, err
		}
		if matches, err := t.holds(v.where); !matches {
			return value.None, err
		}
		return use(t)
	})
}

// projected returns what a view without groups makes of a source row, or NONE.
func (v *materializedView) projected(t *Tx, source *change) (value.Value, error) {
	return v.selected(t, source, func(t *Tx) (value.Value, error) { return v.projection.apply(t, t.row.this) })
}

func (t *Tx) updateView(v *materializedView, source *change) error {
	if v.grouping != nil {
		return t.updateGroups(v, source)
	}
	row, err := v.projected(t, source)
	if err != nil || row.IsNone() && source.stored == nil && !source.table.Def.Drop {
		return err
	}
	key := source.id.Record().Key
	if owned, err := t.ownsViewRow(v, source, row); !owned {
		return err
	}
	return t.writeViewRow(v, key, row)
}

// ownsViewRow keeps records of two sources that have the same key from sharing
// one row of a view.
func (t *Tx) ownsViewRow(v *materializedView, source *change, row value.Value) (bool, error) {
	for _, name := range v.sources {
		if name == source.table.Name {
			continue
		}
		twin, err := t.existing(value.Record(name, source.id.Record().Key))
		if err != nil {
			return false, err
		}
		twin.after = twin.before
		taken, err := v.selected(t, &twin, constant(value.Bool(true)))
		if err == nil && taken.Truthy() && !row.IsNone() {
			err = fmt.Errorf("%s and %s would have the same id in the view '%s'", source.id, twin.id, v.name)
		}
		if err != nil || taken.Truthy() {
			return false, err
		}
	}
	return true, nil
}

func (t *Tx) writeViewRow(v *materializedView, key, row value.Value) error {
	ch, err := t.existing(value.Record(v.name, key))
	if err != nil {
		return err
	}
	ch.after = viewRecord(ch.id, row)
	return t.write(&ch)
}

// viewRecord returns a row of a view, which may be NONE, as it is stored.
func viewRecord(id, row value.Value) value.Value {
	if row.IsNone() {
		return row
	}
	return withoutNone(row.With("id", id))
}

// contribution returns what a source row adds to a grouped view, or nil.
func (v *materializedView) contribution(t *Tx, source *change) (next *view.Contribution, err error) {
	_, err = v.selected(t, source, func(t *Tx) (_ value.Value, err error) {
		next = &view.Contribution{}
		if next.Key, err = t.appendEach(nil, v.grouping.keys); err == nil {
			next.Args, err = t.appendEach(nil, v.grouping.args)
		}
		return value.None, err
	})
	return next, err
}

func (t *Tx) updateGroups(v *materializedView, source *change) error {
	next, err := v.contribution(t, source)
	if err != nil {
		return err
	}
	changed, err := v.groups.Move(t.txn, source.id, next)
	return t.writeGroups(v, changed, err)
}

// summary returns the row of a group, or NONE.
func (v *materializedView) summary(t *Tx, group view.Group) (value.Value, error) {
	if group.Empty {
		return value.None, nil
	}
	return t.derive(func(t *Tx) (value.Value, error) { return v.grouping.row(t, groupValues{group.Key, group.Results}) })
}

func (t *Tx) writeGroup(v *materializedView, group view.Group) error {
	row, err := v.summary(t, group)
	if err != nil {
		return err
	}
	return t.writeViewRow(v, group.ID, row)
}

func checkView(query *syntax.Select, compiled *materializedView) error {
	switch {
	case query.Projection.Value:
		return errors.New("a view needs rows with fields, so it cannot SELECT VALUE")
	case compiled.grouping != nil:
		return compiled.grouping.err
	}
	return nil
}

// buildView fills an empty view, and builds anew the views over it.
func (t *Tx) buildView(def *catalog.Table) error {
	if err := checkView(def.Def.View, new(compiler).view(def)); err != nil {
		return err
	}
	emptied, err := t.emptyViewsOver(def.Name)
	if err != nil {
		return err
	}
	defer func(importing bool) { t.importing = importing }(t.importing)
	t.importing = true // Rows that were there all along fire no events.
	for _, name := range emptied {
		tb, err := t.table(name)
		if err != nil {
			return err
		}
		v := new(compiler).view(tb.Table)
		// The rows of a source that was emptied too arrive as that fills.
		filled := slices.DeleteFunc(slices.Clone(v.sources), func(source string) bool { return slices.Contains(emptied, source) })
		if v.grouping != nil && len(filled) == len(v.sources) {
			err = t.fillGroups(v)
		} else {
			err = t.eachSourceRow(filled, func(source *change) error { return t.updateView(v, source) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// emptyViewsOver empties all views that depend on one, and returns their names after its own.
func (t *Tx) emptyViewsOver(name string) ([]string, error) {
	names := []string{name}
	for next := 0; next < len(names); next++ {
		db, err := t.database()
		if err != nil {
			return nil, err
		}
		for _, dependent := range db.ViewsOf(names[next]) {
			if slices.Contains(names, dependent.Name) {
				continue
			}
			if _, err := t.catalog.Empty(db.Namespace, db.Name, dependent.Name); err != nil {
				return nil, err
			}
			names, t.db = append(names, dependent.Name), nil
		}
	}
	return names, nil
}

func (t *Tx) fillGroups(v *materializedView) error {
	builder := v.groups.Build(t.txn)
	err := t.eachSourceRow(v.sources, func(source *change) error {
		next, err := v.contribution(t, source)
		if next == nil || err != nil {
			return err
		}
		return builder.Add(source.id, next)
	})
	if err != nil {
		return err
	}
	return builder.Finish(func(group view.Group) error { return t.writeGroup(v, group) })
}

// eachSourceRow presents each record of some tables as if it had just been created.
func (t *Tx) eachSourceRow(names []string, visit func(*change) error) error {
	for _, name := range names {
		source, err := t.table(name)
		if err == nil {
			err = t.eachStored(source, func(row value.Value) error { return visit(&change{table: source, id: row.Get("id"), after: row}) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}
