package exec

import (
	"context"
	"errors"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

const (
	// buildStepRows is how many records one transaction of a build indexes.
	buildStepRows = 1000
	// sectionProgress, in an index's space, holds the key of the last record built.
	sectionProgress byte = 0xE0
)

// indexBuild fills an index in short transactions, while writers keep it up for
// the records that they change. Each step stores how far it got, so a build
// that a crash cut short goes on when the store next opens.
type indexBuild struct {
	ns, db, table, name string
	space               keys.Space
}

func (t *Tx) buildIndex(def *catalog.Table, ix *catalog.Index) error {
	build := indexBuild{t.session.Namespace, t.session.Database, def.Name, ix.Name, ix.Space}
	if ix.Building {
		engine := t.engine
		t.afterCommit = append(t.afterCommit, func() error {
			engine.background(func(ctx context.Context) error { return engine.finishBuild(ctx, build) })
			return nil
		})
		return nil
	}
	for {
		if done, err := build.step(t); err != nil {
			return err
		} else if done {
			return t.foldBacklog(build)
		}
		if t.alone {
			return t.buildRestAfterCommit(build)
		}
	}
}

// buildRestAfterCommit lets a plain DEFINE INDEX on a large table block no
// writer. It still answers only when the index is whole, or has been removed.
func (t *Tx) buildRestAfterCommit(build indexBuild) error {
	_, ix, err := build.find(t)
	if err != nil {
		return err
	}
	engine, building := t.engine, *ix.Index
	building.Building = true
	t.afterCommit = append(t.afterCommit, func() error {
		err := engine.runBuild(engine.ctx, build)
		if err == nil || engine.ctx.Err() != nil {
			return err
		}
		return errors.Join(err, build.whileCurrent(engine.ctx, engine, func(t *Tx, ix *index) error {
			return t.catalog.Remove(catalog.InDatabase(build.ns, build.db), catalog.RefOf(ix.Def))
		}))
	})
	return build.store(t, building)
}

// find returns the index, or nil if it has been removed or replaced.
func (b *indexBuild) find(t *Tx) (*table, *index, error) {
	t.db = nil
	tb, err := t.existingTable(b.table)
	if tb == nil {
		return nil, nil, err
	}
	if at := slices.IndexFunc(tb.indexes, func(ix *index) bool { return ix.Space == b.space }); at >= 0 {
		return tb, tb.indexes[at], nil
	}
	return nil, nil, nil
}

func (b *indexBuild) store(t *Tx, ix catalog.Index) error {
	t.db = nil
	return t.catalog.UpdateIndex(b.ns, b.db, b.table, ix)
}

func (b *indexBuild) whileCurrent(ctx context.Context, e *Engine, work func(*Tx, *index) error) error {
	return e.Write(ctx, internalSession(b.ns, b.db), func(t *Tx) error {
		_, ix, err := b.find(t)
		if ix == nil {
			return err
		}
		return work(t, ix)
	})
}

// buildProgress is how far a build has got.
type buildProgress struct {
	rows  int64
	after value.Value // The key of the last record, or NONE.
}

func progressKey(index keys.Space) []byte { return keys.AppendSpace(nil, index, sectionProgress) }

func readProgress(txn kv.Txn, index keys.Space) (buildProgress, error) {
	stored, err := txn.Get(progressKey(index))
	if stored == nil {
		return buildProgress{}, err
	}
	fields := value.Encoded(stored)
	return buildProgress{fields.Get("rows").Int(), fields.Get("after")}, nil
}

func (p buildProgress) write(txn kv.Txn, index keys.Space) error {
	stored, err := value.AppendCBOR(nil, value.Object(value.Fields{{Name: "after", Value: p.after}, {Name: "rows", Value: value.Int(p.rows)}}))
	if err != nil {
		return err
	}
	return txn.Put(progressKey(index), stored)
}

// step indexes the next records, and marks the index complete after the last.
func (b *indexBuild) step(t *Tx) (done bool, err error) {
	tb, ix, err := b.find(t)
	if ix == nil {
		return true, err
	}
	progress, err := readProgress(t.txn, b.space)
	if err != nil {
		return false, err
	}
	rest, goal := &value.Span{}, progress.rows+buildStepRows
	if !progress.after.IsNone() {
		rest.Begin = value.Bound{Kind: value.Excluded, Value: progress.after}
	}
	err = t.scanRecords(tb, rest, buildStepRows, func(records [][]byte) (bool, error) {
		for _, record := range records {
			ch := change{table: tb, after: value.Encoded(record)}
			ch.id = ch.after.Get("id")
			if err := t.updateIndex(ix, &ch); err != nil {
				return false, err
			}
			progress = buildProgress{progress.rows + 1, ch.id.Record().Key}
		}
		return progress.rows < goal, t.interrupted()
	})
	if err != nil {
		return false, err
	}
	if progress.rows >= goal {
		return false, progress.write(t.txn, b.space)
	}
	if err := t.txn.Delete(progressKey(b.space)); err != nil {
		return false, err
	}
	complete := *ix.Index
	complete.Building, complete.Rows = false, progress.rows
	return true, b.store(t, complete)
}

func (e *Engine) runBuild(ctx context.Context, build indexBuild) (err error) {
	for done := false; !done && err == nil; {
		err = e.Write(ctx, internalSession(build.ns, build.db), func(t *Tx) error {
			// Another node may have taken the build over, and ended it.
			_, ix, err := build.find(t)
			if done = ix == nil || !ix.Building; !done {
				done, err = build.step(t)
			} else if ix != nil && ix.Failure != "" {
				err = errors.New(ix.Failure)
			}
			return err
		})
	}
	return err
}

// finishBuild runs a build that nobody waits for, and records why it failed.
func (e *Engine) finishBuild(ctx context.Context, build indexBuild) error {
	failure := e.runBuild(ctx, build)
	if failure == nil || ctx.Err() != nil {
		return nil
	}
	if errors.Is(failure, kv.ErrUnavailable) || errors.Is(failure, kv.ErrUnknownOutcome) {
		return failure // The index is not at fault, and the leading node takes it over.
	}
	return build.whileCurrent(ctx, e, func(t *Tx, ix *index) error {
		failed := *ix.Index
		failed.Building, failed.Failure = false, failure.Error()
		return build.store(t, failed)
	})
}

// resumeBuilds goes on with the builds that were under way when the store closed.
func (e *Engine) resumeBuilds(ctx context.Context) error {
	return e.eachBuild(ctx, func(_ *Tx, build indexBuild) error {
		e.background(func(ctx context.Context) error { return e.finishBuild(ctx, build) })
		return nil
	})
}

// eachBuild visits the builds that have not ended.
func (e *Engine) eachBuild(ctx context.Context, visit func(*Tx, indexBuild) error) error {
	return e.eachDatabase(ctx, func(t *Tx) error {
		for _, table := range t.db.Tables {
			for _, ix := range table.Indexes {
				if !ix.Building {
					continue
				}
				if err := visit(t, indexBuild{t.db.Namespace, t.db.Name, table.Name, ix.Name, ix.Space}); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// indexStatus is INFO FOR INDEX.
func (t *Tx) indexStatus(ix *catalog.Index) (value.Value, error) {
	status, rows := "ready", ix.Rows
	if ix.Building {
		progress, err := readProgress(t.txn, ix.Space)
		if err != nil {
			return value.None, err
		}
		status, rows = "indexing", progress.rows
	}
	building := value.ObjectOf(text("status", status), value.Field{Name: "initial", Value: value.Int(rows)},
		value.Field{Name: "pending", Value: value.Int(0)}, value.Field{Name: "updated", Value: value.Int(0)})
	if ix.Failure != "" {
		building = value.ObjectOf(text("status", "error"), text("error", ix.Failure))
	}
	return value.ObjectOf(value.Field{Name: "building", Value: building}), nil
}
