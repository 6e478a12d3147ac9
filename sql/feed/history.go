package feed

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/syntax"
	"github.com/varodb/varo/sql/value"
)

// History gathers the answer to SHOW CHANGES from the feeds of some tables.
type History struct {
	Since   value.Value // A versionstamp or a datetime.
	Commits int         // How many are wanted.
	// Interrupted is asked at each entry whether to stop.
	Interrupted func() error

	changes []shownChange
}

type shownChange struct {
	stamp Stamp
	value value.Value
}

// Add reads what a table's next few commits changed. def is nil if its feed has been turned off.
func (h *History) Add(tx kv.Txn, table keys.Space, def *syntax.ChangeFeed) error {
	var from Stamp
	var notBefore time.Time
	switch {
	case h.Since.Kind() == value.KindInt && h.Since.Int() >= 0:
		from = StampOf(uint64(h.Since.Int()))
	case h.Since.Kind() == value.KindDatetime:
		notBefore = h.Since.Time()
	default:
		return fmt.Errorf("SINCE needs a versionstamp or a datetime, but found %s", h.Since)
	}
	err := ReadDefinitions(tx, table, from, func(e Entry) (bool, error) {
		if !e.Time.Before(notBefore) {
			h.changes = append(h.changes, shownChange{e.Stamp, value.ObjectOf(value.Field{Name: "define_table", Value: value.Encoded(e.After)})})
		}
		return true, h.Interrupted()
	})
	if err != nil {
		return err
	}
	var seq uint64
	commits := h.Commits
	return Read(tx, table, from, func(e Entry) (bool, error) {
		if seq == 0 && e.Time.Before(notBefore) {
			return true, h.Interrupted()
		}
		if e.Stamp.Seq() != seq {
			if commits--; commits < 0 {
				return false, nil
			}
			seq = e.Stamp.Seq()
		}
		h.changes = append(h.changes, shownChange{e.Stamp, describe(e, def != nil && def.Original)})
		return true, h.Interrupted()
	})
}

func describe(e Entry, withOriginal bool) value.Value {
	switch {
	case e.After == nil:
		id := value.Field{Name: "id", Value: value.Encoded(e.Before).Get("id")}
		return value.ObjectOf(value.Field{Name: "delete", Value: value.ObjectOf(id)})
	case e.Before != nil && withOriginal:
		current := value.Encoded(e.After)
		return value.ObjectOf(value.Field{Name: "current", Value: current}, value.Field{Name: "update", Value: value.Diff(current, value.Encoded(e.Before))})
	}
	return value.ObjectOf(value.Field{Name: "update", Value: value.Encoded(e.After)})
}

// Value groups the changes by commit, and keeps the first few commits.
func (h *History) Value() value.Value {
	changes := h.changes
	slices.SortFunc(changes, func(a, b shownChange) int { return bytes.Compare(a.stamp[:], b.stamp[:]) })
	var sets []value.Value
	for len(changes) > 0 && len(sets) < h.Commits {
		var set []value.Value
		seq := changes[0].stamp.Seq()
		for ; len(changes) > 0 && changes[0].stamp.Seq() == seq; changes = changes[1:] {
			set = append(set, changes[0].value)
		}
		sets = append(sets, value.ObjectOf(value.Field{Name: "changes", Value: value.Array(set)}, value.Field{Name: "versionstamp", Value: value.Int(int64(seq))}))
	}
	return value.Array(sets)
}
