package graph

import (
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
)

// Links visits every link with its edge, as a table name and an encoded key.
func (g Graph) Links(visit func(table string, key, content []byte)) error {
	return g.eachAfterNode(keys.SectionLinks, func(rest []byte, link kv.Entry) {
		table, key := keys.DecodeName(rest[1:])
		visit(table, key, slices.Concat(link.Key, link.Value))
	})
}

// AllReferences visits every reference with the record that makes it.
func (g Graph) AllReferences(visit func(table string, key, content []byte)) error {
	return g.eachAfterNode(keys.SectionReferences, func(rest []byte, reference kv.Entry) {
		table, rest := keys.DecodeName(rest)
		_, key := keys.DecodeName(rest)
		visit(table, key, reference.Key)
	})
}

// eachAfterNode visits the entries of a section, with what follows the node in their keys.
func (g Graph) eachAfterNode(section byte, visit func(rest []byte, e kv.Entry)) error {
	prefix := keys.AppendSpace(nil, g.Space, section)
	return kv.Each(g.Txn, kv.Prefix(prefix), func(e kv.Entry) error {
		_, node := keys.DecodeName(e.Key[len(prefix):])
		_, rest, err := keys.DecodeRecordKey(node)
		if err == nil {
			visit(rest, e)
		}
		return err
	})
}
