package exec

import (
	"bytes"
	"context"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/analyze"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
	"github.com/varodb/varo/sql/view"
)

// This file lets a checker derive again what the write path derives from a record.

// Inspect calls visit with each database selected in turn, on one snapshot. It
// starts no background work, and writes nothing.
func Inspect(ctx context.Context, store kv.Store, options Options, visit func(*Tx) error) error {
	e := idle(store, options)
	defer e.Close()
	return e.eachDatabase(ctx, visit)
}

// A Replay writes to into what creating a record would derive from it. That is
// steady if it can be nothing else; it is not if it depends on the clock, chance,
// the caller, other records, or how far a build has got.
type Replay func(into kv.Txn, record value.Value) (steady bool, err error)

// replay makes a Replay of derive, which reports whether it was steady.
func (t *Tx) replay(tb *table, derive func(*change) (bool, error)) Replay {
	return func(into kv.Txn, record value.Value) (bool, error) {
		defer func(txn kv.Txn) { t.txn, t.afterCommit, t.backlogs = txn, nil, nil }(t.txn)
		defer t.work.Restore(t.work.Checkpoint())
		t.txn = into
		return derive(&change{table: tb, id: record.Get("id"), after: record})
	}
}

// staysInRow reports whether eval needs nothing of the database: no link,
// subquery, defined function or parameter.
func (t *Tx) staysInRow(eval func() error) (bool, error) {
	db := t.db
	defer func() { t.db = db }()
	t.db = nil
	err := eval()
	return t.db == nil, err
}

// IndexReplay replays an index of the selected database.
func (t *Tx) IndexReplay(def *catalog.Table, name string) (Replay, error) {
	tb := t.db.table(def.Name)
	ix := tb.indexes[slices.IndexFunc(tb.indexes, func(ix *index) bool { return ix.Name == name })]
	progress, err := readProgress(t.txn, ix.Space)
	if err != nil {
		return nil, err
	}
	var built []byte
	if !progress.after.IsNone() {
		built = keys.AppendRecordKey(nil, progress.after)
	}
	timeless := !slices.ContainsFunc(ix.Def.Columns, analyze.DependsOnMoment) && (ix.Def.Count == nil || !analyze.DependsOnMoment(ix.Def.Count.Where))
	if ix.Def.FullText != nil {
		a, err := t.analyzer(ix.Def.FullText.Analyzer)
		if err != nil {
			return nil, err
		}
		timeless = timeless && (a.function == "" || t.isPure(a.function))
	}
	// An ordered index keeps a row whose columns can change under its key alone.
	ordered := ix.Def.Count == nil && ix.Def.FullText == nil && ix.Def.HNSW == nil
	return t.replay(tb, func(ch *change) (bool, error) {
		if ix.Building && bytes.Compare(keys.AppendRecordKey(nil, ch.id.Record().Key), built) > 0 {
			return false, nil
		}
		defer t.pop(len(t.stack))
		inRow, err := t.staysInRow(func() error {
			_, err := t.indexed(ix, ch.after)
			return err
		})
		if err == nil {
			err = t.updateIndex(ix, ch)
		}
		return timeless && inRow || ordered && err == nil, err
	}), nil
}

// isPure reports whether a defined function plainly depends on its arguments alone.
func (t *Tx) isPure(name string) bool {
	f := t.db.Functions[name[len("fn::"):]]
	return f != nil && !analyze.DependsOnMoment(f.Def.Body) && !analyze.Contains[*syntax.Select](f.Def.Body)
}

// ReferenceReplay replays the references that a table's records make.
func (t *Tx) ReferenceReplay(def *catalog.Table) Replay {
	return t.replay(t.db.table(def.Name), func(ch *change) (bool, error) {
		for _, field := range ch.table.references {
			if err := t.updateReferences(ch.table, field, ch.id, value.None, ch.after); err != nil {
				return true, err
			}
		}
		return true, nil
	})
}

// ViewReplay replays a view on the records of one source. It writes the view's
// record or, if the view has groups, the source's contribution to them.
func (t *Tx) ViewReplay(def, source *catalog.Table) Replay {
	v, tb := new(compiler).view(def), t.db.table(source.Name)
	timeless := !analyze.DependsOnMoment(def.Def.View) && !slices.ContainsFunc(tb.computed, func(rule *fieldRule) bool {
		return v.need.Has(rule.root) && analyze.DependsOnMoment(rule.Def.Computed)
	})
	return t.replay(tb, func(ch *change) (bool, error) {
		inRow, err := t.staysInRow(func() error {
			if v.grouping != nil {
				next, err := v.contribution(t, ch)
				if next == nil || err != nil {
					return err
				}
				return v.groups.Build(t.txn).Add(ch.id, next)
			}
			row, err := v.projected(t, ch)
			if row.IsNone() || err != nil {
				return err
			}
			key := ch.id.Record().Key
			stored, err := value.EncodeRecord(&t.record, viewRecord(value.Record(v.name, key), row))
			if err != nil {
				return err
			}
			return t.txn.Put(keys.AppendRecord(nil, def.Space, key), stored)
		})
		return timeless && inRow, err
	})
}

// GroupReplay returns the state of a view with groups, and a function that gives
// the record of a group and whether that is steady.
func (t *Tx) GroupReplay(def *catalog.Table) (view.Groups, func(view.Group) (value.Value, bool, error)) {
	v := new(compiler).view(def)
	timeless := !analyze.DependsOnMoment(&syntax.Select{Projection: def.Def.View.Projection})
	return v.groups, func(group view.Group) (row value.Value, _ bool, _ error) {
		defer t.work.Restore(t.work.Checkpoint())
		inRow, err := t.staysInRow(func() (err error) {
			row, err = v.summary(t, group)
			return err
		})
		return viewRecord(value.Record(v.name, group.ID), row), timeless && inRow, err
	}
}

// Grouped reports whether a view keeps groups.
func Grouped(def *catalog.Table) bool { return new(compiler).view(def).grouping != nil }
