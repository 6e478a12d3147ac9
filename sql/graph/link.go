package graph

import (
	"bytes"
	"slices"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/keys"
	"github.com/varodb/varo/sql/value"
)

// Side says how an edge touches a node.
type Side byte

// The sides.
const (
	Incoming Side = 1 // The node is the edge's out.
	Outgoing Side = 2 // The node is the edge's in.
)

// Edge is an edge's id and its two ends.
type Edge struct{ ID, In, Out *value.RecordID }

// EdgeOf returns the edge that record would be, if it has the fields of one.
func EdgeOf(record value.Value) (Edge, bool) {
	in := record.Get("in")
	if in.Kind() != value.KindRecord {
		return Edge{}, false
	}
	id, out := record.Get("id"), record.Get("out")
	if id.Kind() != value.KindRecord || out.Kind() != value.KindRecord {
		return Edge{}, false
	}
	return Edge{id.Record(), in.Record(), out.Record()}, true
}

func (g Graph) appendSide(dst []byte, node *value.RecordID, side Side) []byte {
	return append(g.appendNode(dst, keys.SectionLinks, node), byte(side))
}

func (g Graph) linkKey(node *value.RecordID, side Side, edge *value.RecordID) []byte {
	return appendID(g.appendSide(make([]byte, 0, keyBytes), node, side), edge)
}

// Link joins an edge of the given table to its ends.
func (g Graph) Link(table keys.Space, e Edge) error {
	marked, err := g.HoldsEdges(table)
	if err == nil && !marked {
		err = g.Txn.Put(keys.AppendSpace(nil, table, keys.SectionLinks), []byte{})
	}
	if err != nil {
		return err
	}
	if err := g.Txn.Put(g.linkKey(e.In, Outgoing, e.ID), appendID(nil, e.Out)); err != nil {
		return err
	}
	return g.Txn.Put(g.linkKey(e.Out, Incoming, e.ID), appendID(nil, e.In))
}

// Unlink undoes Link, if record is an edge.
func (g Graph) Unlink(record value.Value) error {
	if isEdge, err := g.IsEdge(record); !isEdge {
		return err
	}
	e, _ := EdgeOf(record)
	if err := g.Txn.Delete(g.linkKey(e.In, Outgoing, e.ID)); err != nil {
		return err
	}
	return g.Txn.Delete(g.linkKey(e.Out, Incoming, e.ID))
}

// IsEdge reports whether a record is an edge, not one that merely has in and out.
func (g Graph) IsEdge(record value.Value) (bool, error) {
	e, ok := EdgeOf(record)
	if !ok {
		return false, nil
	}
	key := g.linkKey(e.In, Outgoing, e.ID)
	if len(key) > kv.MaxKeyBytes {
		return false, nil
	}
	far, err := g.Txn.Get(key)
	return far != nil, err
}

// HoldsEdges reports whether a table has ever held an edge.
func (g Graph) HoldsEdges(table keys.Space) (bool, error) {
	mark, err := g.Txn.Get(keys.AppendSpace(nil, table, keys.SectionLinks))
	return mark != nil, err
}

// AppendEdges appends the ids of the edges on one side of node. An empty table
// means all tables, and a nil span all keys.
func (g Graph) AppendEdges(ids []value.Value, node *value.RecordID, side Side, table string, span *value.Span) ([]value.Value, error) {
	prefix := g.appendSide(make([]byte, 0, keyBytes), node, side)
	edgeAt := len(prefix)
	if table != "" {
		prefix = keys.AppendName(prefix, table)
	}
	err := kv.Each(g.Txn, keysUnder(prefix, span), func(link kv.Entry) error {
		id, err := decodeID(link.Key[edgeAt:])
		ids = append(ids, id)
		return err
	})
	return ids, err
}

// AppendNeighbours appends, for each node, side and edge table in turn, the far
// ends that lie in one of farTables. It reads no edge record.
func (g Graph) AppendNeighbours(ids []value.Value, nodes []*value.RecordID, side Side, edgeTables, farTables []string) ([]value.Value, error) {
	names := make([][]byte, len(farTables))
	for i, table := range farTables {
		names[i] = keys.AppendName(nil, table)
	}
	var room []value.RecordID
	visit := func(batch []kv.Entry) (bool, error) {
		for _, link := range batch {
			at := slices.IndexFunc(names, func(name []byte) bool { return bytes.HasPrefix(link.Value, name) })
			if at < 0 {
				continue
			}
			key, _, err := keys.DecodeRecordKey(link.Value[len(names[at]):])
			if err != nil {
				return false, err
			}
			if len(room) == 0 {
				room = make([]value.RecordID, min(len(batch)*len(nodes), 128))
			}
			room[0] = value.RecordID{Table: farTables[at], Key: key}
			ids, room = append(ids, room[0].Value()), room[1:]
		}
		return true, nil
	}
	start, end := make([]byte, 0, keyBytes), make([]byte, 0, keyBytes)
	for _, node := range nodes {
		for _, table := range edgeTables {
			start = keys.AppendName(g.appendSide(start[:0], node, side), table)
			end = kv.AppendPrefixEnd(end[:0], start)
			if err := g.Txn.Scan(kv.Range{Start: start, End: end}, visit); err != nil {
				return nil, err
			}
		}
	}
	return ids, nil
}

// Untouched reports whether no edge touches any record of a table.
func (g Graph) Untouched(table string) (untouched bool, err error) {
	links := kv.Prefix(keys.AppendName(keys.AppendSpace(nil, g.Space, keys.SectionLinks), table))
	links.Expect, untouched = 1, true
	err = g.Txn.Scan(links, func([]kv.Entry) (bool, error) {
		untouched = false
		return false, nil
	})
	return untouched && err == nil, err
}

// Touching returns the ids of the edges on both sides of node.
func (g Graph) Touching(node *value.RecordID) (ids []value.Value, err error) {
	prefix := g.appendNode(make([]byte, 0, keyBytes), keys.SectionLinks, node)
	err = kv.Each(g.Txn, kv.Prefix(prefix), func(link kv.Entry) error {
		id, err := decodeID(link.Key[len(prefix)+1:])
		ids = append(ids, id)
		return err
	})
	return ids, err
}
