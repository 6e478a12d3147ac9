// Package shared fulfils the kv contract for any number of nodes over one
// Backend, an engine that does its own replication.
//
// The backend keeps each value under the sequence number of its commit, so a
// snapshot is a number and holds nothing open. It also keeps a log of commits.
// Every node follows the log, which keeps its cache exact and feeds its watchers.
//
// A transaction ends as a proposal: a random id, what it read, and what it
// wrote. A node that has proposals checks them against the log and appends those
// that hold, all in one round. If other nodes' rounds keep coming first, it posts
// its proposals as notes instead, and the next round of any node takes them in. So
// under load one node runs the rounds for all, and nobody waits for a turn. It holds
// no lease: a node whose posts lie too long runs a round itself.
//
// A round is appended only after the very commit that it was checked up to, and
// refuses a proposal that the log has already. The log therefore decides each
// proposal, once, however often it is sent.
package shared

import (
	"context"

	"github.com/varodb/varo/kv"
)

// Format is the version of what a backend stores.
const Format = 2

// Backend is the engine under a Store. Each call is atomic and durable, sees all
// calls that returned before it began, and may be repeated. A failure that may
// pass wraps kv.ErrUnavailable, and the call may have taken effect.
type Backend interface {
	// Last returns the newest entry of the log, or nil if there has been none.
	Last(ctx context.Context) ([]byte, error)

	// Log returns the first entries whose numbers are above after.
	Log(ctx context.Context, after uint64, limit int) ([][]byte, error)

	// Get sets values[i] to the value that keys[i] had at seq, or nil.
	Get(ctx context.Context, seq uint64, keys, values [][]byte) (Bounds, error)

	// Scan is Get for the first keys of r. A deleted key may come with a nil value.
	Scan(ctx context.Context, seq uint64, r kv.Range, limit int) ([]kv.Entry, Bounds, error)

	// Append stores a round if the log ends with the commit that it follows.
	Append(ctx context.Context, round *Round, logLimit int) (Reply, error)

	// Notes stores changes, deleting the notes whose value is nil, and returns all
	// notes. Notes have no versions, need not be durable, and are how nodes talk to each other.
	Notes(ctx context.Context, changes []kv.Entry) ([]kv.Entry, error)

	// Post adds notes without waiting for a round that is under way, and is then Log.
	Post(ctx context.Context, notes []kv.Entry, after uint64, limit int) ([][]byte, error)

	// Trim raises the floor, and with that or afterwards deletes the log's entries
	// below it and the garbage.
	Trim(ctx context.Context, garbage *Garbage) error

	Close() error
}

// Bounds are the first and last commits that can be read at. A read below Floor is void.
type Bounds struct{ Floor, Head uint64 }

// Round is some commits with consecutive numbers.
type Round struct {
	// Follows is the id of the commit before them, which is empty in a new store.
	// Ends is the id of the last of them.
	Follows, Ends []byte
	// First is the number of the first.
	First   uint64
	Entries [][]byte
	// Clears are the ranges that the first commit deletes, ahead of its Versions.
	Clears   []kv.Range
	Versions []Version
	// Settled are the keys of notes to delete.
	Settled [][]byte
}

// Reply is the outcome of an Append.
type Reply struct {
	Appended bool
	// Log has the first entries from the round's own number on, unless it was appended.
	Log [][]byte
	// Notes are all notes, read as late as can be.
	Notes []kv.Entry
}

// Version is what a commit wrote to a key. A nil Value deletes.
type Version struct {
	Key, Value []byte
	Seq        uint64
}

// Garbage is the versions that no read at Floor or later can return.
type Garbage struct {
	Floor uint64
	// UpTo has, for some keys, the number up to which all versions go.
	UpTo map[string]uint64
	// Clears lose their versions before Seq, and their deletions at Seq.
	Clears []Clear
}

// Clear is a range that a commit deleted.
type Clear struct {
	kv.Range
	Seq uint64
}
