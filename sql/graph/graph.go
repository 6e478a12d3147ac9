// Package graph keeps the keys that lead from a record to the edges that touch
// it and to the records that reference it. The keys say exactly what the edge
// and referencing records say, whether or not the record they start from exists.
//
// They live in the database's space, so one scan finds all that touch a record:
//
//	link:      node table, node key, side, edge table, edge key → far table, far key
//	reference: target table, target key, source table, field, source key → nothing
package graph

import (
	"bytes"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Graph is one database's links and references, as one transaction sees them.
type Graph struct {
	Txn   kv.Txn
	Space keys.Space
}

// keyBytes is the room that most keys need.
const keyBytes = 96

func appendID(dst []byte, id *value.RecordID) []byte {
	return keys.AppendRecordKey(keys.AppendName(dst, id.Table), id.Key)
}

func decodeID(encoded []byte) (value.Value, error) {
	table, rest := keys.DecodeName(encoded)
	return decodeKey(table, rest)
}

func decodeKey(table string, encoded []byte) (value.Value, error) {
	key, _, err := keys.DecodeRecordKey(encoded)
	return value.Record(table, key), err
}

func (g Graph) appendNode(dst []byte, section byte, node *value.RecordID) []byte {
	return appendID(keys.AppendSpace(dst, g.Space, section), node)
}

// keysUnder is the range of the keys that end, after prefix, in a record key within span.
func keysUnder(prefix []byte, span *value.Span) kv.Range {
	r := kv.Prefix(prefix)
	if span == nil {
		return r
	}
	records, bounds := keys.AppendRecords(nil, 0), keys.RecordRange(0, span)
	if tail, ok := bytes.CutPrefix(bounds.Start, records); ok {
		r.Start = append(bytes.Clone(prefix), tail...)
	}
	if tail, ok := bytes.CutPrefix(bounds.End, records); ok {
		r.End = append(bytes.Clone(prefix), tail...)
	}
	return r
}
