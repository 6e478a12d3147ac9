package ordered

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Row is one state of a record. The zero Row is an absent record.
type Row struct {
	// Record is the row as it is stored.
	Record value.Value
	// Columns holds the index's columns, evaluated on Record. For a COUNT index
	// it is empty when the row meets the condition, and nil when it does not.
	Columns []value.Value
}

// Update moves the entries of the record id from one state to the next. It
// finds a *Duplicate before it writes. While the index is being built, before
// need not have been indexed yet, and after may have been already.
func Update(tx kv.Txn, ix *catalog.Index, id value.Value, before, after Row) error {
	if ix.Def.Count != nil {
		return updateCount(tx, ix, id, before.Columns != nil, after.Columns != nil)
	}
	was, is := describe(ix, before), describe(ix, after)
	if was.stable && is.stable && slices.EqualFunc(was.values, is.values, value.Same) {
		return nil
	}
	recordKey := keys.AppendRecordKey(make([]byte, 0, 32), id.Record().Key)
	if len(recordKey) > kv.MaxKeyBytes-CutBytes {
		was.stray, is.stray = was.values != nil, is.values != nil
	}
	stale, _, err := was.entries(ix, recordKey)
	if err != nil {
		// The builder, too, refuses a row that is over the limit, so it has no entries.
		stale = nil
	}
	fresh, traits, err := is.entries(ix, recordKey)
	if err != nil {
		return err
	}

	entryValue := binary.BigEndian.AppendUint16(nil, uint16(len(recordKey)))
	var claims [][]byte
	if ix.Def.Unique {
		if claims, err = moveClaims(tx, ix, id, recordKey, was, is); err != nil {
			return err
		}
	}
	if is.stray {
		// A stray's columns may evaluate differently next time, so it notes its claims.
		entryValue = packClaims(claims)
	}
	for _, key := range stale {
		if !holds(fresh, key) {
			if err := tx.Delete(key); err != nil {
				return err
			}
		}
	}
	for _, key := range fresh {
		if !holds(stale, key) || is.stray && ix.Def.Unique {
			if err := tx.Put(key, entryValue); err != nil {
				return err
			}
		}
	}
	return addTraits(tx, ix, traits)
}

// state is a Row as an index sees it.
type state struct {
	values        []value.Value // Nil for an absent record.
	stable, stray bool
}

func describe(ix *catalog.Index, row Row) state {
	if row.Columns == nil {
		return state{stable: true}
	}
	values, stable := columnValues(ix.Columns, row)
	return state{values: values, stable: stable, stray: !stable || slices.ContainsFunc(values, matchesOthers)}
}

// entries returns the keys that lookups find s by, sorted.
func (s state) entries(ix *catalog.Index, recordKey []byte) (entries [][]byte, traits Traits, err error) {
	if s.values == nil {
		return nil, 0, nil
	}
	if s.stray {
		return [][]byte{append(AppendStrays(nil, ix), recordKey...)}, HasStrays, nil
	}
	finish := func(key []byte) []byte {
		if len(key) > CutBytes {
			key, traits = slices.Clone(key[:CutBytes]), HasCutEntries
		}
		return append(key, recordKey...)
	}

	whole := AppendWhole(make([]byte, 0, 64), ix)
	columnsAt := len(whole)
	for _, v := range s.values {
		whole = keys.AppendValue(whole, v)
	}
	if slices.ContainsFunc(s.values, value.Value.IsList) {
		at := columnsAt
		for column, v := range s.values {
			next := at + len(keys.AppendValue(nil, v))
			if v.IsList() {
				if len(entries)+len(v.Items()) >= MaxEntries {
					return nil, 0, tooManyEntries(ix)
				}
				head := append(AppendElements(nil, ix, column), whole[columnsAt:min(at, columnsAt+CutBytes)]...)
				tail := whole[next:min(len(whole), next+CutBytes)]
				for _, item := range v.Items() {
					entries = append(entries, finish(append(keys.AppendValue(slices.Clip(head), item), tail...)))
				}
			}
			at = next
		}
	}
	entries = append(entries, finish(whole))
	slices.SortFunc(entries, bytes.Compare)
	return slices.CompactFunc(entries, bytes.Equal), traits, nil
}

func tooManyEntries(ix *catalog.Index) error {
	return fmt.Errorf("a record may have at most %d entries in the index %s", MaxEntries, ix.Name)
}

func holds(sorted [][]byte, key []byte) bool {
	_, found := slices.BinarySearchFunc(sorted, key, bytes.Compare)
	return found
}
