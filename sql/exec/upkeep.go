package exec

import (
	"context"
	"time"

	"github.com/varodb/varo/sql/feed"
)

// upkeepInterval is how often expired change feeds are trimmed.
const upkeepInterval = 10 * time.Second

func (e *Engine) background(work func(context.Context) error) {
	e.workers.Go(func() { e.report(work(e.ctx)) })
}

func (e *Engine) report(err error) {
	if err != nil && e.ctx.Err() == nil {
		e.options.Logger.Error("background work failed", "error", err)
	}
}

// repeat runs work now, at intervals, and whenever wake has a signal.
func (e *Engine) repeat(work func(context.Context) error, interval time.Duration, wake <-chan struct{}) {
	e.workers.Go(func() {
		for ticks := time.Tick(interval); e.ctx.Err() == nil; {
			e.report(work(e.ctx))
			select {
			case <-ticks:
			case <-wake:
			case <-e.ctx.Done():
			}
		}
	})
}

// eachDatabase calls visit with each database selected in turn, on one snapshot.
func (e *Engine) eachDatabase(ctx context.Context, visit func(*Tx) error) error {
	return e.Read(ctx, internalSession("", ""), func(t *Tx) error {
		root, err := t.catalog.Root()
		if err != nil {
			return err
		}
		for ns, namespace := range root.Namespaces {
			for db := range namespace.Databases {
				t.session, t.db = internalSession(ns, db), nil
				if _, err := t.database(); err != nil {
					return err
				}
				if err := visit(t); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (e *Engine) advanceCursors(context.Context) error {
	e.hub.AdvanceCursors()
	return nil
}

// trimFeeds deletes the entries that have outlived their CHANGEFEED.
func (e *Engine) trimFeeds(ctx context.Context) error {
	var trims []func(*Tx) error
	err := e.eachDatabase(ctx, func(t *Tx) error {
		tables, err := t.tablesWithFeeds("")
		if err != nil {
			return err
		}
		for _, tb := range tables {
			last, found, err := feed.LastBefore(t.txn, tb.Space, time.Now().Add(-tb.feed.Expiry.Dur().Std()))
			if err != nil {
				return err
			}
			if found {
				trims = append(trims, func(t *Tx) error { return feed.Trim(t.txn, tb.Space, last) })
			}
		}
		return nil
	})
	for i := 0; i < len(trims) && err == nil; i++ {
		err = e.Write(ctx, internalSession("", ""), trims[i])
	}
	return err
}
