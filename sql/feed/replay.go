package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Change is the net effect of a commit on one record. A nil image means absent.
type Change struct {
	Before, After []byte
	// Next is the place that follows it.
	Next Cursor
}

// windowEntries is how many entries Replay takes at a time, in whole commits.
const windowEntries = 4096

// Replay visits the changes that follow a cursor, as the store's watchers saw
// them. The feed has an entry for each write, so the writes of one commit to one
// record become one change, in the place of the first, and none if they undo
// one another.
//
// It keeps no records in memory: only 8 bytes for each entry of a commit, and
// the ids of those that the commit wrote more than once.
func Replay(ctx context.Context, tx kv.Txn, table keys.Space, from Cursor, visit func(Change) error) error {
	w := window{ctx: ctx, tx: tx, table: table, end: from.Seq, seed: maphash.MakeSeed()}
	// A change waits for its successor, which tells whether it ends its commit.
	var waiting Change
	pass := func(nextSeq uint64) error {
		at := waiting.Next
		if at.Index == 0 || at.Seq == from.Seq && at.Index <= from.Index {
			return nil
		}
		if nextSeq != at.Seq {
			waiting.Next = CursorAfter(at.Feed, at.Seq)
		}
		return visit(waiting)
	}
	for {
		if err := w.advance(); err != nil {
			return err
		}
		if len(w.hashes) == 0 {
			return pass(0)
		}
		err := w.eachNet(func(e Entry) error {
			next := Cursor{from.Feed, e.Stamp.Seq(), 1}
			if next.Seq == waiting.Next.Seq {
				next.Index = waiting.Next.Index + 1
			}
			err := pass(next.Seq)
			waiting = Change{e.Before, e.After, next}
			return err
		})
		if err != nil {
			return err
		}
	}
}

// window is the commits from start up to but not including end.
type window struct {
	ctx        context.Context
	tx         kv.Txn
	table      keys.Space
	start, end uint64

	seed   maphash.Seed
	hashes []uint64 // Of each entry's name, sorted.
	name   []byte
}

// nameOf is the same for the writes of one commit to one record. It is valid
// until the next call.
func (w *window) nameOf(e Entry) []byte {
	row := e.After
	if row == nil {
		row = e.Before
	}
	w.name = keys.AppendRecord(binary.BigEndian.AppendUint64(w.name[:0], e.Stamp.Seq()), w.table, value.Encoded(row).Get("id").Record().Key)
	return w.name
}

// advance moves on to the next commits.
func (w *window) advance() error {
	w.start, w.hashes = w.end, w.hashes[:0]
	err := Read(w.tx, w.table, StampOf(w.start), func(e Entry) (bool, error) {
		if e.Stamp.Seq() >= w.end && len(w.hashes) >= windowEntries {
			return false, nil
		}
		w.end, w.hashes = e.Stamp.Seq()+1, append(w.hashes, maphash.Bytes(w.seed, w.nameOf(e)))
		return true, w.ctx.Err()
	})
	slices.Sort(w.hashes)
	return err
}

func (w *window) each(visit func(Entry) error) error {
	return Read(w.tx, w.table, StampOf(w.start), func(e Entry) (bool, error) {
		if err := w.ctx.Err(); err != nil || e.Stamp.Seq() >= w.end {
			return false, err
		}
		return true, visit(e)
	})
}

// lastWrites returns where the last write is for each name that may have several.
func (w *window) lastWrites() (map[string]Stamp, error) {
	var repeated []uint64
	for i := 1; i < len(w.hashes); i++ {
		if w.hashes[i] == w.hashes[i-1] {
			repeated = append(repeated, w.hashes[i])
		}
	}
	if repeated == nil {
		return nil, nil
	}
	last := map[string]Stamp{}
	return last, w.each(func(e Entry) error {
		name := w.nameOf(e)
		if _, found := slices.BinarySearch(repeated, maphash.Bytes(w.seed, name)); found {
			last[string(name)] = e.Stamp
		}
		return nil
	})
}

// eachNet visits each record's first write, with the After of its last.
func (w *window) eachNet(visit func(Entry) error) error {
	last, err := w.lastWrites()
	if err != nil {
		return err
	}
	return w.each(func(e Entry) error {
		if last != nil {
			name := w.nameOf(e)
			if stamp, repeated := last[string(name)]; repeated {
				if stamp == (Stamp{}) {
					return nil
				}
				last[string(name)] = Stamp{}
				key := append(keys.AppendSpace(nil, w.table, sectionChanges), stamp[:]...)
				stored, err := w.tx.Get(key)
				if err != nil {
					return err
				}
				e.After = decode(kv.Entry{Key: key, Value: stored}).After
			}
		}
		if bytes.Equal(e.Before, e.After) {
			return nil
		}
		return visit(e)
	})
}
