package vector

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/varodb/varo/kv"
	"github.com/varodb/varo/sql/index/backlog"
	"github.com/varodb/varo/sql/keys"
)

func (ix *index[T]) Entries(tx kv.Txn, visit func(record, content []byte)) error {
	err := backlog.Scan(tx, ix.space, func(record, entry []byte) (bool, error) {
		if len(entry) > 0 {
			visit(record, entry)
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	size := ix.def.Dimension * binary.Size(T(0))
	return kv.Each(tx, ix.section(sectionVectors), func(e kv.Entry) error {
		overridden, err := backlog.Overrides(tx, ix.space, e.Value[size:])
		if !overridden {
			visit(e.Value[size:], e.Value[:size])
		}
		return err
	})
}

func (ix *index[T]) section(section byte) kv.Range {
	return kv.Prefix(keys.AppendSpace(nil, ix.space, section))
}

func (ix *index[T]) Verify(tx kv.Txn) error {
	h, err := readHeader(tx, ix.space)
	if err != nil {
		return err
	}
	for section, want := range map[byte]uint32{sectionVectors: h.Nodes, sectionEdges: h.Nodes, sectionLocations: h.Nodes, sectionFree: h.Limit - h.Nodes} {
		if n, err := kv.Count(tx, ix.section(section)); err != nil {
			return err
		} else if n != int(want) {
			return fmt.Errorf("its section '%c' has %d keys where the header accounts for %d", section, n, want)
		}
	}
	id, previous, last := h.Entry, uint32(0), uint32(0)
	for i := range h.Nodes {
		n, err := ix.verifiedNode(tx, id, h.Limit)
		if err != nil {
			return err
		}
		if i == 0 {
			last = n.prev
		}
		if closes := i == h.Nodes-1; i > 0 && n.prev != previous || (n.next == h.Entry) != closes || closes && id != last {
			return errors.New("the ring does not pass through every node")
		}
		id, previous = n.next, id
	}
	return nil
}

// verifiedNode reads a node that must exist, without the cache.
func (ix *index[T]) verifiedNode(tx kv.Txn, id, limit uint32) (*node[T], error) {
	parts := make([][]byte, 3)
	if err := tx.GetMany([][]byte{ix.nodeKey(sectionEdges, id), ix.nodeKey(sectionFree, id), ix.nodeKey(sectionVectors, id)}, parts); err != nil {
		return nil, err
	}
	n, err := ix.decodeNode(parts[2], parts[0])
	if err != nil {
		return nil, err
	}
	if !n.isOn(0) || parts[1] != nil {
		return nil, fmt.Errorf("the node %d is on the ring, but its number is free", id)
	}
	for layer := range len(n.upper) + 1 {
		for _, link := range n.links(layer) {
			if link >= limit {
				return nil, fmt.Errorf("the node %d has a link that leads out of the graph", id)
			}
		}
	}
	location, err := tx.Get(append(keys.AppendSpace(nil, ix.space, sectionLocations), n.record...))
	if err == nil && (len(location) != 4 || binary.BigEndian.Uint32(location) != id) {
		err = fmt.Errorf("the record of the node %d does not lead to it", id)
	}
	return n, err
}
