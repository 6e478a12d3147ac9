package catalog

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/varodb/varo/sql/syntax"
)

// fitFeed gives each unbroken run of a CHANGEFEED a secret id of its own.
func (e *entry) fitFeed(feed *syntax.ChangeFeed) {
	if feed == nil {
		e.Feed = 0
	} else if e.Feed == 0 {
		var id [8]byte
		_, _ = rand.Read(id[:]) // It never fails.
		e.Feed = binary.BigEndian.Uint64(id[:])
	}
}

// FeedOf identifies the present run of a table's change feed, or is 0 if it has
// none. The id is another once the feed has been off, or the table replaced.
func (d *Database) FeedOf(t *Table) uint64 {
	run := t.feed
	if t.Def.ChangeFeed == nil {
		if run = d.feed; d.ChangeFeed == nil {
			return 0
		}
	}
	return max(1, run^uint64(t.Space)<<32^uint64(t.ViewSpace))
}
