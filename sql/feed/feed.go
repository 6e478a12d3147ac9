// Package feed stores the change feed of a table: every change to its records,
// in commit order, written in the transaction that made it.
//
// In the table's space:
//
//	'c' stamp → the time in nanoseconds (8 bytes), the length of the old record
//	            (uvarint), the old record, the new record
//	'd' stamp → the same, with the table's new definition as the new record
//	't'       → the stamp of the last entry that has expired
package feed

import (
	"encoding/binary"
	"time"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

const (
	sectionChanges     byte = 'c'
	sectionDefinitions byte = 'd'
	sectionTrimmed     byte = 't'
)

// Stamp is an entry's place in commit order. Stamps compare bytewise.
type Stamp [kv.StampBytes]byte

// StampOf returns the first stamp that the commit seq can have.
func StampOf(seq uint64) (s Stamp) {
	binary.BigEndian.PutUint64(s[:], seq)
	return s
}

// Seq returns the sequence number of the entry's commit.
func (s Stamp) Seq() uint64 { return binary.BigEndian.Uint64(s[:]) }

// Entry is one change. A nil image means that the record is absent.
type Entry struct {
	Stamp         Stamp
	Time          time.Time
	Before, After []byte
}

// Append adds a change to a table's feed.
func Append(tx kv.Txn, table keys.Space, before, after []byte) error {
	return appendTo(tx, table, sectionChanges, before, after)
}

// AppendDefinition notes in a table's feed that the table was defined.
func AppendDefinition(tx kv.Txn, table keys.Space, definition []byte) error {
	return appendTo(tx, table, sectionDefinitions, nil, definition)
}

func appendTo(tx kv.Txn, table keys.Space, section byte, before, after []byte) error {
	entry := make([]byte, 0, 8+binary.MaxVarintLen64+len(before)+len(after))
	entry = binary.BigEndian.AppendUint64(entry, uint64(time.Now().UnixNano()))
	entry = append(append(binary.AppendUvarint(entry, uint64(len(before))), before...), after...)
	return tx.PutStamped(keys.AppendSpace(nil, table, section), entry)
}

func decode(stored kv.Entry) Entry {
	e := Entry{
		Stamp: Stamp(stored.Key[len(stored.Key)-kv.StampBytes:]),
		Time:  time.Unix(0, int64(binary.BigEndian.Uint64(stored.Value))),
	}
	length, width := binary.Uvarint(stored.Value[8:])
	images := stored.Value[8+width:]
	if length > 0 {
		e.Before = images[:length]
	}
	if int(length) < len(images) {
		e.After = images[length:]
	}
	return e
}

// Read visits a table's entries from a stamp on, until visit returns false.
func Read(tx kv.Txn, table keys.Space, from Stamp, visit func(Entry) (more bool, err error)) error {
	return readFrom(tx, table, sectionChanges, from, visit)
}

// ReadDefinitions is Read for what AppendDefinition added.
func ReadDefinitions(tx kv.Txn, table keys.Space, from Stamp, visit func(Entry) (more bool, err error)) error {
	return readFrom(tx, table, sectionDefinitions, from, visit)
}

func readFrom(tx kv.Txn, table keys.Space, section byte, from Stamp, visit func(Entry) (more bool, err error)) error {
	r := kv.Prefix(keys.AppendSpace(nil, table, section))
	r.Start = append(r.Start, from[:]...)
	return tx.Scan(r, func(batch []kv.Entry) (bool, error) {
		for _, stored := range batch {
			if more, err := visit(decode(stored)); !more || err != nil {
				return false, err
			}
		}
		return true, nil
	})
}

// LastBefore returns the stamp of the last entry in the run at the start of a
// feed that is older than cutoff, if there is one.
func LastBefore(tx kv.Txn, table keys.Space, cutoff time.Time) (last Stamp, found bool, err error) {
	err = Read(tx, table, Stamp{}, func(e Entry) (bool, error) {
		if e.Time.Before(cutoff) {
			last, found = e.Stamp, true
		}
		return e.Time.Before(cutoff), nil
	})
	return last, found, err
}

// Trim deletes the entries up to and including last.
func Trim(tx kv.Txn, table keys.Space, last Stamp) error {
	for _, section := range []byte{sectionChanges, sectionDefinitions} {
		end := append(append(keys.AppendSpace(nil, table, section), last[:]...), 0)
		if err := tx.DeleteRange(keys.AppendSpace(nil, table, section), end); err != nil {
			return err
		}
	}
	return tx.Put(keys.AppendSpace(nil, table, sectionTrimmed), last[:])
}

// Trimmed returns the stamp of the last entry that Trim deleted, or the zero Stamp.
func Trimmed(tx kv.Txn, table keys.Space) (last Stamp, err error) {
	stored, err := tx.Get(keys.AppendSpace(nil, table, sectionTrimmed))
	copy(last[:], stored)
	return last, err
}
