// Package kv is the contract between the engine and its stores: ordered byte
// keys under serializable transactions, and one stream of durable commits.
//
// Every key and value that a store returns is immutable and stays valid for as
// long as the caller refers to it, so records can be read in place. A store
// copies the keys it is given, and takes ownership of the values.
package kv

import (
	"context"
	"errors"
	"time"
)

// MaxKeyBytes is the longest key that every backend accepts.
const MaxKeyBytes = 2048

// Callers branch on these with errors.Is.
var (
	ErrConflict   = errors.New("transaction conflict")
	ErrReadOnly   = errors.New("the transaction is read-only")
	ErrFinished   = errors.New("the transaction has finished")
	ErrKeyTooLong = errors.New("the key is longer than 2048 bytes")
	ErrCorrupt    = errors.New("the store is corrupt")
	ErrFull       = errors.New("the memory store is full")
	ErrTooLarge   = errors.New("the transaction is too large")
	ErrClosed     = errors.New("the store is closed")
)

// Store is an ordered, transactional byte store. It is safe for concurrent use.
// Keys that begin with 0x00 belong to the store itself.
type Store interface {
	// Snapshot opens a read-only transaction on the latest durable commit.
	Snapshot() (Txn, error)

	// Begin opens a transaction that the caller ends. Its Commit reports
	// ErrConflict when something it read has changed.
	Begin() (Txn, error)

	// Update runs attempt and commits its writes, again and again until they do
	// not conflict. An attempt may read commits that are not yet synced, so
	// Update returns, even attempt's own error, only once all that the last
	// attempt read and wrote is durable. attempt does not end its transaction.
	Update(ctx context.Context, attempt func(Txn) error) error

	// Watch calls deliver with every commit that becomes durable from now on,
	// in order, from one goroutine, until stop is called. Writers do not wait
	// for it. A watcher that falls too far behind gets lost, and nothing more.
	Watch(deliver func([]*Commit), lost func(error)) (stop func())

	// Health reports why the store cannot take writes, if it cannot.
	Health() error

	Close() error
}

// Restorable is a Store that a restore may have taken back to an earlier commit,
// after which sequence numbers name other commits than they did before.
type Restorable interface {
	// Restoration is a random number for the last restore, or 0 if there was none.
	Restoration() uint64
}

// Txn is a transaction. It reads its own writes, and belongs to one goroutine
// at a time. It must not be used after Commit or Cancel.
type Txn interface {
	// Get returns the value of key, or nil. An empty value is not nil.
	Get(key []byte) ([]byte, error)

	// GetMany sets values[i] to the value of keys[i], or nil. It is fastest
	// when the keys ascend.
	GetMany(keys, values [][]byte) error

	// Scan passes the entries of r to visit, in batches, until visit returns
	// false or an error. The batch slice is reused between calls. visit may read
	// and write: the scan does not see writes made after it began.
	Scan(r Range, visit func(batch []Entry) (more bool, err error)) error

	Put(key, value []byte) error
	Delete(key []byte) error

	// Replace is Put, or Delete when after is nil, for a key whose present
	// value the caller has read. Watchers see the change with its before-image.
	Replace(key, before, after []byte) error

	// DeleteRange deletes the keys from start up to but not including end.
	DeleteRange(start, end []byte) error

	// PutStamped writes value under prefix followed by StampBytes bytes that
	// sort in commit order, and within a commit in call order. The transaction
	// does not read such a write back.
	PutStamped(prefix, value []byte) error

	// Savepoint marks the present writes; RollbackTo undoes all made since.
	Savepoint() Savepoint
	RollbackTo(Savepoint)

	// BeforeEffect prepares for an effect outside the store. It waits until all
	// that the transaction read is durable, and makes Update report a conflict
	// instead of running the attempt again.
	BeforeEffect() error

	// Seq is the sequence number of the last commit that the transaction sees.
	Seq() uint64

	// Commit returns once the writes are durable.
	Commit() error

	// Cancel discards the writes. It may follow Commit, to no effect.
	Cancel()
}

// StampBytes is the length of what PutStamped appends: the commit's sequence
// number in 8 big-endian bytes, then the write's position in 4.
const StampBytes = 12

// Savepoint is a position in a transaction's writes.
type Savepoint int64

// Range names the keys from Start up to but not including End.
type Range struct {
	Start, End []byte
	Reverse    bool
	// Expect is how many entries the caller will likely want, or 0 if unknown.
	// It sizes the first batch, and so how much of the range counts as read.
	Expect int
}

// Entry is a key and its value.
type Entry struct {
	Key, Value []byte
}

// Commit is a durable transaction as watchers see it.
type Commit struct {
	Seq  uint64
	Time time.Time // Never earlier than that of the commit before.
	// Changes has one entry for each key given to Replace, in the order of
	// their first writes, or of the keys if the writes did not fit in memory.
	Changes []Change
	// More is set when Changes is only a part of a large commit's. The next
	// Commit has the same Seq and goes on from it. Changes in key order always
	// come in parts, of which the last may be empty.
	More bool
	// Read opens a read-only transaction on the state just after this commit.
	// It may be called only while the commit is being delivered.
	Read func() (Txn, error)
}

// Change is the net effect of a commit on one key. A nil image means absent.
type Change struct {
	Key, Before, After []byte
}

// Prefix returns the range of all keys that begin with prefix, which must hold
// a byte below 0xFF.
func Prefix(prefix []byte) Range {
	return Range{Start: prefix, End: AppendPrefixEnd(nil, prefix)}
}

// AppendPrefixEnd appends the first key that sorts after all keys with prefix.
func AppendPrefixEnd(dst, prefix []byte) []byte {
	last := len(prefix) - 1
	for prefix[last] == 0xFF {
		last--
	}
	return append(append(dst, prefix[:last]...), prefix[last]+1)
}
