package ordered

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/catalog"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

var shardSeed = maphash.MakeSeed()

// updateCount goes by the record's member key, not by its former state, so a
// row counts once whether a writer or the builder comes to it first.
func updateCount(tx kv.Txn, ix *catalog.Index, id value.Value, counted, counts bool) error {
	if counted == counts {
		return nil
	}
	member := keys.AppendRecordKey(AppendMembers(nil, ix), id.Record().Key)
	get := kv.Txn.Get
	if counts {
		get = kv.GetNew
	}
	present, err := get(tx, member)
	if err != nil || (present != nil) == counts {
		return err
	}
	change := int64(1)
	if counts {
		err = tx.Put(member, []byte{})
	} else {
		change, err = -1, tx.Delete(member)
	}
	if err != nil {
		return err
	}

	// A transaction keeps to one of 256 counters however many rows it writes, so
	// two that run at once seldom conflict.
	counter := append(keys.AppendSpace(nil, ix.Space, sectionCounters), byte(maphash.Comparable(shardSeed, tx)))
	stored, err := tx.Get(counter)
	if err != nil {
		return err
	}
	part, _ := binary.Varint(stored)
	return tx.Put(counter, binary.AppendVarint(nil, part+change))
}

// Count returns the number of rows in a COUNT index.
func Count(tx kv.Txn, ix *catalog.Index) (total int64, err error) {
	err = tx.Scan(kv.Prefix(keys.AppendSpace(nil, ix.Space, sectionCounters)), func(batch []kv.Entry) (bool, error) {
		for _, counter := range batch {
			part, _ := binary.Varint(counter.Value)
			total += part
		}
		return true, nil
	})
	return total, err
}
