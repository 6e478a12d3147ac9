package live_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/live"
	"github.com/varodb/varo/sql/feed"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// rewatched is a store whose watchers get commits through pass.
type rewatched struct {
	kv.Store
	pass func(c *kv.Commit, deliver func([]*kv.Commit), lost func(error))
}

func (s rewatched) Watch(deliver func([]*kv.Commit), lost func(error)) func() {
	return s.Store.Watch(func(commits []*kv.Commit) {
		for _, c := range commits {
			s.pass(c, deliver, lost)
		}
	}, lost)
}

// create makes rows in one commit, and notes them in the feed.
func (f *fixture) create(ids ...int64) {
	f.check(f.store.Update(context.Background(), func(tx kv.Txn) (err error) {
		for _, id := range ids {
			err = errors.Join(err, put(tx, id, value.Int(id)))
			row, readErr := tx.Get(keys.AppendRecord(nil, table, value.Int(id)))
			err = errors.Join(err, readErr, feed.Append(tx, table, nil, row))
		}
		return err
	}))
}

// listenFor listens with a feed, and the channel closes when it has heard count changes.
func (f *fixture) listenFor(count int) (*listener, <-chan struct{}) {
	done := make(chan struct{})
	l, subscription := f.subscribe(query{Feed: 1})
	l.onChange = func() {
		if len(l.heard) == count {
			close(done)
		}
	}
	subscription.Start()
	return l, done
}

func TestACommitInPartsKeepsTheOrderOfTheFeed(t *testing.T) {
	f := newFixture(t)
	f.hub = live.NewHub(rewatched{f.store, func(c *kv.Commit, deliver func([]*kv.Commit), _ func(error)) {
		for _, change := range slices.SortedFunc(slices.Values(c.Changes), func(a, b kv.Change) int { return bytes.Compare(a.Key, b.Key) }) {
			deliver([]*kv.Commit{{Seq: c.Seq, Changes: []kv.Change{change}, More: true, Read: c.Read}})
		}
		deliver([]*kv.Commit{{Seq: c.Seq, Read: c.Read}})
	}})
	plain := f.listen(query{})
	fed, done := f.listenFor(3)
	f.create(3, 1, 2)
	<-done
	f.expect(fed, "CREATE t:3 3", "CREATE t:1 1", "CREATE t:2 2", "KILLED")
	f.expect(plain, "CREATE t:1 1", "CREATE t:2 2", "CREATE t:3 3", "KILLED")
}

func TestTheFeedMakesUpForALostStream(t *testing.T) {
	f := newFixture(t)
	f.hub = live.NewHub(rewatched{f.store, func(c *kv.Commit, deliver func([]*kv.Commit), lost func(error)) {
		if c.Seq == 2 {
			lost(errors.New("too far behind"))
			return
		}
		deliver([]*kv.Commit{c})
	}})
	plain := f.listen(query{})
	fed, done := f.listenFor(3)
	for id := range int64(3) {
		f.create(id)
	}
	<-done
	f.expect(fed, "CREATE t:0 0", "CREATE t:1 1", "CREATE t:2 2", "KILLED")
	f.expect(plain, "CREATE t:0 0", "KILLED changes were lost: too far behind")
}
