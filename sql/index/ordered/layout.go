// Package ordered keeps plain, unique, compound and COUNT indexes, so that a
// range of keys holds exactly the rows whose columns lie in that range.
//
// An index's space has these sections:
//
//	whole     columns, record key          one entry for each row
//	elements  n, columns, record key       one for each distinct element of a list in column n;
//	                                       the other columns stay whole
//	strays    record key                   in place of both, for a row that keys cannot describe
//	traits                                 whether there have been strays or cut entries
//	claims    columns                      the record that holds a unique combination
//	members   record key                   the rows that a COUNT index counts
//	counters  shard                        their number, in parts
//
// A row is a stray when a column follows a record link, so that it can change
// while the row does not; when it holds a regex, which equals what it matches;
// or when its record key leaves no room for columns. Strays are candidates for
// every lookup.
package ordered

import (
	"encoding/binary"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
)

const (
	sectionWhole    = 'w'
	sectionElements = 'e'
	sectionStrays   = 's'
	sectionTraits   = 't'
	sectionClaims   = 'u'
	sectionMembers  = 'm'
	sectionCounters = 'n'
)

// MaxEntries is the most entries that one record may have in one index.
const MaxEntries = 1 << 16

// CutBytes is where an entry's key is cut before its record key is appended.
// Entries that agree up to there sort by record key alone.
const CutBytes = kv.MaxKeyBytes / 2

// AppendWhole appends the prefix of the entries that hold every column whole.
func AppendWhole(dst []byte, ix *catalog.Index) []byte {
	return keys.AppendSpace(dst, ix.Space, sectionWhole)
}

// AppendElements appends the prefix of the entries that hold, in place of a
// list in the given column, one of its elements.
func AppendElements(dst []byte, ix *catalog.Index, column int) []byte {
	return binary.AppendUvarint(keys.AppendSpace(dst, ix.Space, sectionElements), uint64(column))
}

// AppendStrays appends the prefix that the record keys of strays follow.
func AppendStrays(dst []byte, ix *catalog.Index) []byte {
	return keys.AppendSpace(dst, ix.Space, sectionStrays)
}

// AppendMembers appends the prefix that the record keys in a COUNT index follow.
func AppendMembers(dst []byte, ix *catalog.Index) []byte {
	return keys.AppendSpace(dst, ix.Space, sectionMembers)
}

// RecordKeyOffset returns where the record key begins in a whole or element
// entry. The entry's value is that key's length.
func RecordKeyOffset(e kv.Entry) int {
	return len(e.Key) - int(binary.BigEndian.Uint16(e.Value))
}

// Traits says which irregular rows an index has held since it was built. It
// spares the lookups in all other indexes a search for them.
type Traits uint8

// The traits.
const (
	HasStrays Traits = 1 << iota
	HasCutEntries
)

func traitsKey(ix *catalog.Index) []byte {
	return keys.AppendSpace(make([]byte, 0, 8), ix.Space, sectionTraits)
}

// ReadTraits returns the traits of ix.
func ReadTraits(tx kv.Txn, ix *catalog.Index) (Traits, error) {
	stored, err := tx.Get(traitsKey(ix))
	if len(stored) == 0 {
		return 0, err
	}
	return Traits(stored[0]), err
}

// addTraits writes only what is new, so that writers do not conflict here.
func addTraits(tx kv.Txn, ix *catalog.Index, add Traits) error {
	if add == 0 {
		return nil
	}
	traits, err := ReadTraits(tx, ix)
	if err != nil || traits&add == add {
		return err
	}
	return tx.Put(traitsKey(ix), []byte{byte(traits | add)})
}
