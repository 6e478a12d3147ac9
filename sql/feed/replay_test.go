package feed_test

import (
	"context"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/kv/open"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

const table keys.Space = 7

func must[T any](t *testing.T) func(T, error) T {
	return func(v T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

// writeAtRandom sets or deletes a row, as the engine does.
func writeAtRandom(t *testing.T, tx kv.Txn, random *rand.Rand, rows int) error {
	id := value.Int(int64(random.IntN(rows)))
	key := keys.AppendRecord(nil, table, id)
	before, after := must[[]byte](t)(tx.Get(key)), []byte(nil)
	if n := random.IntN(4); n > 0 || before == nil {
		row := value.Fields{{Name: "id", Value: value.Record("t", id)}, {Name: "n", Value: value.Int(int64(n))}}
		after = must[[]byte](t)(value.AppendCBOR(nil, value.Object(row)))
	}
	if err := tx.Replace(key, before, after); err != nil {
		return err
	}
	return feed.Append(tx, table, before, after)
}

func TestAnAlteredCursorIsOfNoFeed(t *testing.T) {
	given := must[[]byte](t)(base64.RawURLEncoding.DecodeString(feed.CursorAfter(1, 9).Value().Str()))
	given[len(given)-2]-- // An earlier commit.
	altered := must[feed.Cursor](t)(feed.ParseCursor(value.String(base64.RawURLEncoding.EncodeToString(given)), 1))
	if altered != (feed.Cursor{Seq: 9}) {
		t.Errorf("got %v", altered)
	}
}

// Some commits are larger than a window of Replay.
func TestReplayGivesWhatWatchersSawFromAnyCursor(t *testing.T) {
	const commits = 60
	store := must[kv.Store](t)(open.Store("memory", open.Options{}))
	defer func() { must[any](t)(nil, store.Close()) }()
	var watched []string
	done := make(chan struct{})
	defer store.Watch(func(batch []*kv.Commit) {
		for _, c := range batch {
			for _, change := range c.Changes {
				if !slices.Equal(change.Before, change.After) {
					watched = append(watched, fmt.Sprintf("%x %x", change.Before, change.After))
				}
			}
			if c.Seq == commits {
				close(done)
			}
		}
	}, func(err error) { t.Error(err) })()
	random := rand.New(rand.NewPCG(1, 2))
	for commit := range commits {
		writes := 1 + random.IntN(8)
		if commit%25 == 10 {
			writes = 5000
		}
		must[any](t)(nil, store.Update(t.Context(), func(tx kv.Txn) (err error) {
			for i := 0; i < writes && err == nil; i++ {
				err = writeAtRandom(t, tx, random, 2+writes/2)
			}
			return err
		}))
	}
	<-done

	snapshot := must[kv.Txn](t)(store.Snapshot())
	defer snapshot.Cancel()
	replay := func(from feed.Cursor) (changes []string, cursors []feed.Cursor) {
		from = must[feed.Cursor](t)(feed.ParseCursor(from.Value(), 1))
		must[any](t)(nil, feed.Replay(context.Background(), snapshot, table, from, func(c feed.Change) error {
			changes, cursors = append(changes, fmt.Sprintf("%x %x", c.Before, c.After)), append(cursors, c.Next)
			return nil
		}))
		return changes, cursors
	}
	all, cursors := replay(feed.CursorAfter(1, 0))
	if !slices.Equal(all, watched) {
		t.Fatalf("the feed gives %d changes, and they are not the %d that were watched", len(all), len(watched))
	}
	for _, at := range append(random.Perm(len(all))[:10], 0, len(all)-1) {
		if rest, _ := replay(cursors[at]); !slices.Equal(rest, all[at+1:]) {
			t.Errorf("%v gives %d changes, want the last %d", cursors[at], len(rest), len(all)-at-1)
		}
	}
}
