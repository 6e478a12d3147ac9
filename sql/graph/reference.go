package graph

import (
	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Reference says that a field of the record Source holds a record's id.
type Reference struct {
	Source value.Value
	Field  string
}

func (g Graph) referenceKey(target *value.RecordID, r Reference) []byte {
	source := r.Source.Record()
	key := g.appendNode(make([]byte, 0, keyBytes), keys.SectionReferences, target)
	return keys.AppendRecordKey(keys.AppendName(keys.AppendName(key, source.Table), r.Field), source.Key)
}

// Refer notes a reference to target.
func (g Graph) Refer(target *value.RecordID, r Reference) error {
	return g.Txn.Put(g.referenceKey(target, r), []byte{})
}

// Unrefer undoes Refer.
func (g Graph) Unrefer(target *value.RecordID, r Reference) error {
	return g.Txn.Delete(g.referenceKey(target, r))
}

// References returns the references to target. An empty table or field means
// all of them. A span, which narrows the sources' keys, needs both.
func (g Graph) References(target *value.RecordID, table, field string, span *value.Span) (found []Reference, err error) {
	prefix := g.appendNode(make([]byte, 0, keyBytes), keys.SectionReferences, target)
	sourceAt := len(prefix)
	if table != "" {
		prefix = keys.AppendName(prefix, table)
		if field != "" {
			prefix = keys.AppendName(prefix, field)
		}
	}
	err = kv.Each(g.Txn, keysUnder(prefix, span), func(entry kv.Entry) error {
		table, rest := keys.DecodeName(entry.Key[sourceAt:])
		field, rest := keys.DecodeName(rest)
		source, err := decodeKey(table, rest)
		found = append(found, Reference{source, field})
		return err
	})
	return found, err
}
