//go:build rocksdb && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"syscall"
	"time"

	"github.com/varodb/varo/kv/backup"
	"github.com/varodb/varo/kv/backup/objects"
)

// recovery loses the local disk of a tiered store, and compares its recovery
// with a restore from the log alone.
func (o *options) recovery(ctx context.Context) error {
	archiveURL, url := o.newArchiveURL(), o.tieredURL(o.Dir+"/lost")
	archive, err := backup.OpenArchive(archiveURL, "")
	if err != nil {
		return err
	}
	if err := errors.Join(o.writeHistory(ctx, archive, url), os.RemoveAll(o.Dir+"/lost/hot")); err != nil {
		return err
	}
	syscall.Sync()
	timeRestore := func(url string) (float64, error) {
		began := time.Now()
		_, err := archive.Restore(ctx, url, backup.RestoreOptions{})
		return time.Since(began).Seconds(), err
	}
	recovered, err := timeRestore(url)
	if err := errors.Join(err, deleteBases(ctx, archiveURL)); err != nil {
		return err
	}
	replayed, err := timeRestore(o.tieredURL(o.Dir + "/replayed"))
	if err == nil {
		fmt.Printf("\nWith %d MiB of data, 1%% of it rewritten since the base, recovery took %.2f s, and replaying the log %.2f s: %.1fx.\n", 10*o.hotMiB, recovered, replayed, replayed/recovered)
	}
	return err
}

// writeHistory loads a store, takes a base, and then rewrites 1% of the records.
func (o *options) writeHistory(ctx context.Context, archive *backup.Archive, url string) error {
	run := func(baseInterval time.Duration, work func(*backup.Store) error) error {
		store, err := backup.Open(ctx, archive, url, o.storeOptions(), backup.Options{BaseInterval: baseInterval, Logger: slog.New(slog.DiscardHandler)})
		if err != nil {
			return err
		}
		return errors.Join(work(store), store.Close())
	}
	err := run(time.Hour, func(store *backup.Store) error { return load(ctx, store, o.records()) })
	if err == nil {
		err = run(time.Second, func(store *backup.Store) error {
			_, err := awaitBase(ctx, archive, store.Log().Durable())
			return err
		})
	}
	if err != nil {
		return err
	}
	return run(time.Hour, func(store *backup.Store) error { return load(ctx, store, o.records()/100) })
}

func deleteBases(ctx context.Context, archiveURL string) error {
	store, err := objects.Open(archiveURL)
	if err != nil {
		return err
	}
	bases, err := store.List(ctx, "bases/", "")
	for _, base := range bases {
		err = errors.Join(err, store.Delete(ctx, base.Name))
	}
	return err
}
