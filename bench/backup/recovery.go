//go:build rocksdb && linux

package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/varodb/varo/kv"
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
	store, err := backup.Open(ctx, archive, url, o.storeOptions(), backup.Options{BaseInterval: 2 * time.Second, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	err = o.load(ctx, store)
	// One more commit asks for a base of the compacted files.
	err = errors.Join(err, store.Update(ctx, func(txn kv.Txn) error { return txn.Delete(key(0)) }))
	if err == nil {
		_, err = awaitBase(ctx, archive, store.Log().Durable())
	}
	if err := errors.Join(err, store.Close(), os.RemoveAll(o.Dir+"/lost/hot")); err != nil {
		return err
	}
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
		fmt.Printf("\nWith %d MiB of data and a fresh base, recovery took %.2f s, and replaying the log %.2f s: %.1fx.\n", 10*o.hotMiB, recovered, replayed, replayed/recovered)
	}
	return err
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
