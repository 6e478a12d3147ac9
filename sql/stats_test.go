package sql_test

import (
	"errors"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/varodb/varo/sql"
)

func TestStatsCountCommitsAndRetries(t *testing.T) {
	engine, err := sql.Open("memory", sql.Options{})
	if err != nil {
		t.Fatal(err)
	}
	session := engine.RootSession()
	run := func(text string) error {
		results, err := session.Execute(t.Context(), text, nil)
		return errors.Join(err, results.Cause())
	}
	stats := func() sql.Stats {
		stats, err := engine.Stats()
		if err != nil {
			t.Fatal(err)
		}
		return stats
	}
	if err := run("USE NS n DB d; CREATE t:1 SET n = 0"); err != nil {
		t.Fatal(err)
	}
	before, writes := stats(), uint64(0)
	for ; stats().Retries == 0 && writes < 1000; writes += 2 {
		var writers errgroup.Group
		for range 2 {
			writers.Go(func() error { return run("BEGIN; UPDATE t:1 SET n += 1; SLEEP 5ms; COMMIT") })
		}
		if err := writers.Wait(); err != nil {
			t.Fatal(err)
		}
	}
	if after := stats(); before.Retries != 0 || after.Retries == 0 || after.Commits != before.Commits+writes {
		t.Errorf("%d writes led from %+v to %+v", writes, before, after)
	}
	if err := engine.Close(); err != nil {
		t.Fatal(err)
	}
}
